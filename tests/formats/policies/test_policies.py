import pickle

import pytest

import mdpdsl
from tests.formats.internals import policy_from_mapping, read_policy_file
from tests.formats.support import ROBOT, refusal

MODEL = """
state value: -1..1
state action: bool
state step_name: {"=a", b}
terminal value == 1
action up(n: 1..2) when value + n <= 1 { value' = value + n; reward n * n }
action "-wait" { reward if action then 0.9 else 0 }
"""


@pytest.fixture(scope="module")
def robot():
    return mdpdsl.loads(ROBOT, discount=0.9)


@pytest.mark.parametrize("objective", ["discount 0.9", "horizon 3"])
@pytest.mark.parametrize("form", ["csv", "spreadsheet", "json", "columns"])
def test_what_solve_writes_is_an_optimal_policy(objective, form):
    mdp = mdpdsl.loads(objective + MODEL)
    solution = mdpdsl.solve(mdp, include="q,ties", **{"layout": form} if form == "columns" else {})
    text = solution.to_json() if form in ("json", "columns") else solution.to_csv()
    if form == "spreadsheet":
        text = "\ufeffPlan\n\n" + text.replace(",", ";").replace(".", ",").replace("true", "TRUE")
    evaluation = mdpdsl.evaluate(mdp, read_policy_file(text))
    assert evaluation.values == pytest.approx(solution.values)


@pytest.mark.parametrize(
    "text",
    [
        '{"high": "search", "low": {"wait": 0.25, "recharge": 0.75}}',
        "State;Action;Probability\nhigh;search;\nlow;wait;25%\n\nlow; Recharge ;0,75\n",
        "State,Action,Prob,\n# draft\nhigh,search,,why not\nlow,wait,1/4\nlow,recharge,.75",
    ],
)
def test_a_stochastic_policy(robot, text):
    policy = policy_from_mapping(robot, read_policy_file(text), "mixed")
    assert pickle.loads(pickle.dumps(policy)).weights(0).tolist() == [1, 0, 0, 0.25, 0.75]


def test_states_may_be_given_as_python_values():
    mdp = mdpdsl.loads("discount 0.5\nstate x: 0..1\nstate on: bool\naction a {}\naction b {}")
    policy = {(0, False): "a", (0, True): "b", "on=false, x=1": "b", "x=1,on=true": "a"}
    assert policy_from_mapping(mdp, policy, "p").weights(0).tolist() == [1, 0, 0, 1, 0, 1, 1, 0]
    numbered = mdpdsl.from_arrays([[[1]], [[1]]], [0], discount=0.5)
    assert policy_from_mapping(numbered, {0: 1}, "p").weights(0).tolist() == [0, 1]


def test_a_state_may_be_called_policy():
    mdp = mdpdsl.from_arrays([[[1]], [[1]]], [0], discount=0.5, states=["policy"])
    for mapping in ({"policy": {"1": 1}}, {"policy": {"policy": "1"}, "values": {"policy": 0}}):
        assert policy_from_mapping(mdp, mapping, "p").weights(0).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"high": "search"}', "no action for `low`"),
        ('{"high": "recharge", "low": "wait"}', "`recharge` in `high`, where it is not available"),
        ('{"high": "serch", "low": "wait"}', "did you mean `search`"),
        ('{"hihg": "search", "low": "wait"}', "did you mean `high`"),
        ('{"high": {"search": 0.5}, "low": "wait"}', "sum to 0.5"),
        ('{"high": {"search": 2, "wait": -1}, "low": "wait"}', "from 0 to 1"),
        ('{"high": "wait", "high": "search", "low": "wait"}', "`high` twice"),
        ('{"high": ["wait"]}', "not an action"),
        ('{"high": "wait",\nlow}', "2:1"),
        ('{"a":' * 100_000, "too deeply"),
        ('{"stages": [{"policy": {}}]}', "no horizon"),
        ("state,action\nhigh,wait\nlow,sleep", "line 3 of the policy"),
        ("state,action\nhigh,wait\nlow,wait\nhigh,search", "`high` more than once"),
        ("state,action,probability\nhigh,wait,1\n\nlow,wait,some", "line 4 of the policy: `some`"),
        ("state,action,probability\nhigh,wait,1\nlow,wait,0,5", "3:12: error: this row has more"),
        ("where,action\nhigh,wait", "no column `state`"),
        ("high,wait\nlow,wait", "no header"),
    ],
    ids=range(17),
)
def test_a_faulty_policy(robot, text, words):
    assert words in str(refusal(lambda: policy_from_mapping(robot, read_policy_file(text), "p")))


def test_a_policy_as_r_and_pandas_write_it():
    mdp = mdpdsl.loads("""discount 0; state lit: bool; state done: bool; terminal done
        action dim { reward 1 }
        action glow { reward 2 }""")
    text = "lit,done,action\n0,0,dim\n1,0,glow\n0,1,NA\n1,1,NA\n"
    evaluation = mdpdsl.evaluate(mdp, read_policy_file(text))
    assert [evaluation.value({"lit": lit, "done": False}) for lit in (False, True)] == [1, 2]
    numbered = mdpdsl.from_arrays([[[1]], [[1]]], [[1, 2]], discount=0)
    assert mdpdsl.evaluate(numbered, read_policy_file("state,action\n0,1.0\n")).values == [2]
