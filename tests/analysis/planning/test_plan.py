import math
import random

import numpy as np
import orjson
import pytest

import mdpdsl
from tests.analysis.helpers import ROOT
from tests.analysis.internals import q_values, run

BUNDLED = sorted([*ROOT.glob("models/*.mdp"), *ROOT.glob("tests/models/traps/*.mdp")])
SEARCHES = [
    {},
    {"budget": 3},
    {"algorithm": "look-ahead"},
    {"depth": 2},
]

PLAIN = """
discount 0.9
state x: 0..999999
state y: 0..999999
start x == 500000 and y == 500000
terminal x == 500006 and y == 500000 value 10
action east { x' = min(x + 1, 999999); reward -1 }
action west { x' = max(x - 1, 0); reward -1 }
action north { y' = min(y + 1, 999999); reward -1 }
action south { y' = max(y - 1, 0); reward -1 }
"""
QUEUE = """
param room = 10**12
discount 0.95
minimize
state waiting: 0..room
start waiting == 3
action serve(fast: bool) {
  change ~ {1: 0.4, -1: 0.3 + 0.3 * fast, 0: 0.3 - 0.3 * fast}
  waiting' = clamp(waiting + change, 0, room)
  cost waiting ** 2 + 5 * fast
}
"""


def assert_holds(plan, solution, state):
    """The interval holds the value, and the action loses no more than is claimed."""
    value, margin = solution.values[state], solution.error_bound
    assert plan.lower <= value + margin and value - margin <= plan.upper
    mdp = solution.mdp
    q = q_values(solution, state)
    assert list(plan.findings.q) == list(q)
    if plan.action is None or mdp.objective.criterion == "average" or not math.isfinite(value):
        return
    margin += 1e-12 * max(abs(value), 1e-3)
    assert abs(value - q[plan.action]) <= plan.loss_bound + 2 * margin
    for action, (low, high) in plan.findings.q.items():
        assert low - margin <= q[action] <= high + margin


def assert_narrow(plan):
    assert plan.converged
    assert plan.lower == plan.upper or plan.upper - plan.lower <= plan.findings.tolerance <= 1e-5


@pytest.mark.parametrize("path", BUNDLED, ids=lambda path: path.stem)
def test_bundled_models_agree_with_a_full_solve(path):
    mdp, lazy = mdpdsl.load(path), mdpdsl.load(path, lazy=True)
    solution = mdpdsl.solve(mdp, tolerance=1e-9)
    state = int(mdp.start.states[0]) if mdp.start else len(mdp.states) // 2
    for search in SEARCHES:
        for model in (lazy, mdp):
            plan = mdpdsl.plan(model, state=mdp.states.label(state), **search)
            assert_holds(plan, solution, state)
            if not search:
                assert_narrow(plan)


def random_model(seed, objective):
    """Sparse, with many free loops; each state's successors are near, so that the fringe lasts."""
    draw, count = random.Random(seed), 12
    signs = draw.choice([(0, 0, -1, -2), (0, 0, 0, 1), (0,), (0, -1, 2)])
    minimize = any(signs) and draw.random() < 0.3
    lines = [objective, "states " + ", ".join(f"s{s}" for s in range(count)), "start s5"]
    ends = [] if objective == "average" else draw.sample([0, 2, 8, 11], draw.randint(0, 3))
    lines += [f"terminal s{end} value {draw.randint(-3, 5)}" for end in ends]
    lines += ["minimize"] * minimize
    for action in range(3):
        lines.append(f"action a{action} {{")
        for s in range(count):
            if s not in ends and (action == 0 or s == 5 or draw.random() < 0.6):
                for chance in draw.choice([(1,), (0.5, 0.5), (0.9, 0.1)]):
                    to = min(max(s + draw.randint(-2, 2), 0), count - 1)
                    word = "cost" if minimize else "reward"
                    lines.append(f"s{s} -> s{to} prob {chance} {word} {draw.choice(signs)}")
        lines.append("}")
    return "\n".join(lines)


@pytest.mark.parametrize(
    "objective",
    [
        "discount 0.9",
        "discount 0",
        "discount 1",
        "horizon 6 value 2",
        "horizon 4\ndiscount 0.5",
        "average",
    ],
)
def test_random_models_agree_with_a_full_solve(objective, seeds=range(25)):
    compared = 0
    for seed in seeds:
        text = random_model(seed, objective)
        try:
            solution = mdpdsl.solve(mdpdsl.loads(text), tolerance=1e-10)
        except mdpdsl.ModelError:
            continue  # a total without a limit
        compared += 1
        lazy = mdpdsl.loads(text, lazy=True)
        for search in [*SEARCHES, {"budget": 7}]:
            plan = mdpdsl.plan(lazy, **search)
            assert_holds(plan, solution, 5)
            if not search:
                assert_narrow(plan)
    assert compared > len(seeds) / 2


@pytest.mark.parametrize("extra", ["", "reachable"])
@pytest.mark.parametrize("algorithm", ["real-time", "look-ahead"])
def test_a_trillion_declared_states(algorithm, extra):
    plan = mdpdsl.plan(mdpdsl.loads(PLAIN + extra, lazy=True), algorithm=algorithm)
    value = -(1 - 0.9**6) / 0.1 + 10 * 0.9**6
    assert plan.converged and plan.action == "east" and plan.loss_bound <= 1e-6
    assert plan.lower <= value <= plan.upper
    assert plan.states_touched < 500


def test_a_shortest_path_needs_no_lower_bound():
    plan = mdpdsl.plan(mdpdsl.loads(PLAIN, lazy=True), discount=1)
    assert_narrow(plan)
    assert plan.action == "east" and plan.lower <= 4 <= plan.upper


def test_huge_costs_far_away_do_not_blur_the_bounds():
    plan = mdpdsl.plan(mdpdsl.loads(QUEUE, lazy=True), tolerance=1e-6)
    assert_narrow(plan)
    near = mdpdsl.solve(mdpdsl.loads(QUEUE, params={"room": 600}), tolerance=1e-6)
    assert_holds(plan, near, 3)
    assert plan.states_touched < 2000


def test_a_free_wait_is_not_the_plan():
    text = """discount 1; states here, won; start here; terminal won value 1
    action wait { here -> here }
    action go { here -> won }"""
    for search in SEARCHES:
        assert mdpdsl.plan(mdpdsl.loads(text, lazy=True), **search).action == "go"


def test_look_ahead_to_the_horizon_is_exact_and_less_is_wider():
    lazy = mdpdsl.load(ROOT / "models/seat_pricing.mdp", lazy=True)
    plans = [mdpdsl.plan(lazy, depth=depth) for depth in (1, 5, 15)]
    widths = [plan.upper - plan.lower for plan in plans]
    assert widths[0] > widths[1] > 1e-6 > widths[2]
    assert [plan.findings.stop for plan in plans] == ["depth", "depth", "tolerance"]


def test_look_ahead_prunes_what_cannot_win():
    text = """discount 0.5; state path: 0..2**40; start path == 1
    action turn(way: 0..1) { path' = min(2 * path + way, 2**40); reward way }"""
    plan = mdpdsl.plan(mdpdsl.loads(text, lazy=True), depth=18)
    assert plan.action == "turn(1)" and plan.lower <= 2 <= plan.upper
    assert plan.upper - plan.lower < 2 * 0.5**17 and plan.states_touched < 300


def test_a_later_step_of_a_model_that_reads_it():
    text = """horizon 5 value x; state x: 0..9; start x == 0
    action rest { reward step / 4 }
    action climb when x < 9 { x' ~ {x + 1: 0.7, x: 0.3} }"""
    mdp = mdpdsl.loads(text)
    stages = mdpdsl.solve(mdp).answer.stages
    for model in (mdp, mdpdsl.loads(text, lazy=True)):
        for step in range(5):
            plan = mdpdsl.plan(model, state="x=2", step=step)
            assert plan.lower == pytest.approx(stages.values[step, 2]) == plan.upper
            assert plan.action == ("rest" if step >= 3 else "climb")


SLIPPERY = """discount 1; minimize; state x: 0..10**12; start x == 4; terminal x == 0
action walk { x' ~ {x - 1: 0.8, min(x + 1, 10**12): 0.2}; cost 1 }"""


def test_an_unbounded_side_stays_infinite_until_the_user_bounds_it():
    lazy, value = mdpdsl.loads(SLIPPERY, lazy=True), 4 / 0.6
    alone = mdpdsl.plan(lazy, budget=100)
    assert not alone.converged and alone.upper == math.inf
    assert value - 1e-5 < alone.lower <= value
    assert "with `upper`" in alone.to_text() and alone.to_dict()["upper"] == "Infinity"
    bounded = mdpdsl.plan(lazy, upper=2e12)
    assert_narrow(bounded)
    assert bounded.lower <= value <= bounded.upper


def test_a_tolerance_past_doubles_ends_unconverged():
    plan = mdpdsl.plan(mdpdsl.loads(QUEUE, lazy=True), tolerance=1e-30)
    assert not plan.converged and plan.findings.stop == "rounding"
    assert plan.states_touched < 20_000


def test_a_terminal_state_has_no_action():
    plan = mdpdsl.plan(mdpdsl.loads(PLAIN, lazy=True), state="y=500000, x=500006")
    assert (plan.action, plan.lower, plan.upper, plan.converged) == (None, 10, 10, True)
    assert "terminal" in plan.to_text()


def test_a_model_from_arrays():
    transitions = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]]], float)
    mdp = mdpdsl.from_arrays(transitions, np.array([[0.0, 0.0], [1.0, 0.0]]), discount=0.5)
    plan = mdpdsl.plan(mdp, state="0")
    assert plan.lower <= 1 <= plan.upper and plan.action == mdp.actions.label(1)


@pytest.mark.parametrize(
    ("text", "options", "code"),
    [
        (PLAIN, {"state": "x=1"}, "unknown-state"),
        (PLAIN + "where y > 0", {"state": "x=1,y=0"}, "unknown-state"),
        (PLAIN, {"step": 1}, "unknown-step"),
        (PLAIN, {"depth": 2, "algorithm": "real-time"}, "bad-option"),
        (PLAIN, {"lower": 1, "upper": 0}, "bad-option"),
        (SLIPPERY, {"upper": 1.5}, "wrong-bounds"),
        ("discount 0.5; state x: 0..3; action stay {}", {}, "no-start"),
        ("discount 0.5; state x: 0..3; start x < 2; action stay {}", {}, "several-starts"),
    ],
)
def test_refusals(text, options, code):
    with pytest.raises(mdpdsl.ModelError) as caught:
        mdpdsl.plan(mdpdsl.loads(text, lazy=True), **options)
    assert caught.value.diagnostics[0].code == code


def test_the_command_line(tmp_path, capfd):
    path = tmp_path / "plain.mdp"
    path.write_text(PLAIN)
    assert run(["plan", str(path), "--from", "x=500007,y=500000", "--format", "json"]) == 0
    result = orjson.loads(capfd.readouterr().out)
    assert result["action"] == "west" and result["lower"] <= 8 <= result["upper"]
    assert run(["plan", str(path), "--budget", "10"]) == 3
    assert "--budget" in capfd.readouterr().out
