"""A sweep refuses a param that cannot change its result, and only such a one."""

import pytest

import mdpdsl

pytestmark = pytest.mark.filterwarnings("ignore::mdpdsl.ModelWarning")

HEAD = "param p = 1\ndiscount 0.5\nstate x: 0..2\n"
STAY = "action a { reward x }\n"
DERIVED = "param twice = 2 * p\naction a { reward twice }"


@pytest.mark.parametrize(
    ("rest", "options", "why"),
    [
        (STAY, {}, "nothing"),
        (STAY + "let unused = 2 * p", {}, "nothing"),
        (STAY + "param twice = 2 * p", {}, "nothing"),
        ("action a { let k = p; d ~ uniform(0..k); reward x }", {}, "nothing"),
        (DERIVED, {"params": {"twice": 5}}, "nothing"),
        (DERIVED, {"vary": {"p": [1, 2], "twice": [1, 2]}}, "the other param"),
        (STAY + "start x == p", {"start": "x=0"}, "`start`"),
        (STAY + "action b { }\npolicy mine = if x > p then a else b", {}, "only a policy"),
        (
            STAY + "action b { }\nparam q = p\npolicy mine = if x > q then a else b",
            {},
            "only a policy",
        ),
    ],
)
def test_refused(rest, options, why):
    with pytest.raises(mdpdsl.ModelError, match=f"varying `p` cannot change.*{why}") as error:
        mdpdsl.sweep(mdpdsl.loads(HEAD + rest), **{"vary": {"p": [1, 2]}} | options)
    assert error.value.diagnostics[0].code == "idle-param"


@pytest.mark.parametrize(
    "model",
    [
        HEAD + DERIVED,
        HEAD + "let gain = p\naction a { reward gain }",
        HEAD + "action a { let k = p; d ~ uniform(0..k); x' = d; reward x }",
        HEAD + "action a { let k = p; if x < k { reward 1 } }",
        HEAD + "action a(n: 0..p) { reward n }",
        HEAD + "action a { }\naction b when x < p { reward 1 }",
        HEAD + STAY + "always { cost p }",
        HEAD + STAY + "where x <= p",
        HEAD + STAY + "start x == p",
        HEAD + STAY + "start { x = p }",
        HEAD + STAY + "terminal x == 2 value p",
        "param p = 1; discount 0.5; state x: 0..p; action a { reward x }",
        "param p = 1; discount p / 4; state x: 0..1; action a { reward 1 }",
        "param p = 1; horizon p; state x: 0..1; action a { reward 1 }",
        "param p = 1; horizon 2 value p; state x: 0..1; action a { }",
        "param p = 1; discount 0.5; states s; action a { s -> s reward p }",
    ],
)
def test_every_part_of_a_model_counts_as_a_reader(model):
    swept = mdpdsl.sweep(mdpdsl.loads(model), {"p": [1, 2]})
    first, second = (getattr(run, swept.measure) for run in swept.runs)
    assert abs(first - second) > 0.1
