"""Models too large for brute force, chosen to take each of `auto`'s paths or to strain doubles."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mdpdsl
from tests.solvers import oracle
from tests.solvers.internals import (
    SUITABLE,
    LinearSolverState,
    LinearSystem,
    Objective,
    Settings,
    SparseOperator,
    chain_of,
    solve,
)


def shaped_model(seed, shape, criterion):
    """A few hundred states whose moves are near, far, onward or on a grid."""
    rng = np.random.default_rng(seed)
    count, actions = 256, int(rng.choice([2, 3, 9]))
    moves = {"near": [-2, -1, 0, 1, 2], "onward": [0, 1, 2, 3], "grid": [-16, -1, 1, 16]}
    rewards = [[-1.0, -2.0, -0.5], [0.0, -1.0], [0.0, 0.0, 0.0, -1.0]][seed % 3]

    def choice(state):
        steps = rng.choice(moves.get(shape, np.arange(count) - state), 3, replace=False)
        outcomes = {}
        for step, chance in zip(
            steps, [(0.75, 0.125, 0.125), (0.5, 0.25, 0.25)][seed % 2], strict=True
        ):
            successor = int(np.clip(state + step, 0, count - 1))
            outcomes[successor] = outcomes.get(successor, 0) + chance
        return rng.choice(rewards) if criterion == "total" else rng.normal(), outcomes

    table = [[choice(state) for _ in range(actions)] for state in range(count)]
    ends = np.zeros(count)
    if criterion == "total" or (criterion == "discounted" and seed % 2):
        table[-1], ends[-1] = [], 5.0
    discount = float(rng.choice([0.9, 0.999])) if criterion == "discounted" else 1.0
    return oracle.build(table, ends, Objective(criterion, discount))


@pytest.mark.parametrize("criterion", ["discounted", "total", "average"])
@pytest.mark.parametrize("shape", ["near", "far", "onward", "grid"])
@pytest.mark.parametrize("seed", range(3))
def test_medium_models_against_dense_algebra(seed, shape, criterion):
    mdp = shaped_model(seed, shape, criterion)
    answer = solve(mdp, Settings())
    assert answer.converged and answer.error_bound <= 1e-6
    earned = oracle.worth(mdp, oracle.weights_of(mdp, answer.policy))
    assert earned == pytest.approx(answer.values, abs=answer.error_bound + 1e-9)
    other = solve(mdp, Settings("policy-iteration"))
    assert other.values == pytest.approx(answer.values, abs=answer.error_bound + other.error_bound)


@given(
    st.floats(0, 1 - 1e-9),
    st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=2),
    st.lists(st.integers(1, 1023), min_size=2, max_size=2),
    st.sampled_from(SUITABLE["discounted"]),
    st.integers(1, 200),
)
def test_the_bound_covers_rounding_in_exact_arithmetic(discount, rewards, moves, algorithm, most):
    p, q = (move / 1024 for move in moves)
    table = [[(rewards[0], {0: 1 - p, 1: p})], [(rewards[1], {0: q, 1: 1 - q})]]
    mdp = oracle.build(table, [0, 0], Objective("discounted", discount))
    try:
        answer = solve(mdp, Settings(algorithm, tolerance=1e-300, max_iterations=most))
    except mdpdsl.ModelError as error:
        assert error.diagnostics[0].code == "linear-program-failed"
        return
    g, p, q, r, s = map(Fraction, (discount, p, q, *rewards))
    a, b, c, d = 1 - g * (1 - p), -g * p, -g * q, 1 - g * (1 - q)
    exact = [(d * r - b * s) / (a * d - b * c), (a * s - c * r) / (a * d - b * c)]
    for value, truth in zip(answer.values, exact, strict=True):
        assert abs(Fraction(value) - truth) <= answer.error_bound


COIN = """
param prize = 1
state x: 0..1
action flip { x' ~ uniform(0..1); reward prize * x }
"""


def test_an_unreachable_tolerance_ends_promptly():
    for algorithm in SUITABLE["discounted"]:
        solution = mdpdsl.solve(
            mdpdsl.loads(COIN + "discount 0.9"), algorithm=algorithm, tolerance=1e-30
        )
        assert not solution.converged and solution.iterations < 500


def test_huge_values_need_only_nine_digits():
    solution = mdpdsl.solve(mdpdsl.loads(COIN + "discount 0.9", params={"prize": 1e12}))
    assert solution.converged and 1e-6 < solution.error_bound <= solution.tolerance < 1


def test_a_discount_very_near_one():
    solution = mdpdsl.solve(mdpdsl.loads(COIN + "discount 0.999999"))
    assert solution.converged and solution.error_bound <= 1e-6
    assert solution.values[0] == pytest.approx(0.999999 / (1 - 0.999999) / 2, abs=1e-6)


def test_values_that_overflow_are_refused():
    with pytest.raises(mdpdsl.ModelError, match="too large"):
        mdpdsl.solve(mdpdsl.loads(COIN + "discount 0.99", params={"prize": 1e307}))


def test_a_long_trace_is_thinned_evenly():
    mdp = mdpdsl.loads(COIN + "discount 0.99999")
    trace = mdpdsl.solve(mdp, algorithm="value-iteration", max_iterations=25_001).to_dict()["trace"]
    assert [row["iteration"] for row in trace] == list(range(1, 25_002, 4))


def test_a_long_fair_walk_matches_its_closed_form():
    text = "state x: 0..3000; discount 1; minimize; terminal x == 0, x == 3000\n"
    solution = mdpdsl.solve(
        mdpdsl.loads(text + "action go { x' ~ {x - 1: 0.5, x + 1: 0.5}; cost 1 }")
    )
    x = np.arange(3001)
    assert solution.converged
    assert solution.values == pytest.approx(x * (3000 - x), abs=solution.error_bound)


LOOP = """
discount 1
param exit = 5
states a, b, out
terminal out
action turn { a -> b reward 1; b -> a reward -1 }
action leave { a -> out reward exit }
"""


def test_a_cancelling_loop_is_left_if_that_is_as_good():
    result = mdpdsl.solve(mdpdsl.loads(LOOP)).to_dict()
    assert result["values"] == pytest.approx({"a": 5, "b": 4, "out": 0})
    assert result["policy"]["a"] == "leave"


def test_a_total_without_a_limit_names_the_states():
    with pytest.raises(mdpdsl.ModelError, match=r"no limit from .*`b`(.|\n)*average"):
        mdpdsl.solve(mdpdsl.loads(LOOP, params={"exit": 0}))


def test_a_horizon_that_reads_the_step():
    text = "horizon 3; state x: 0..0\naction early { reward 2 - step }\naction late { reward step }"
    stages = mdpdsl.solve(mdpdsl.loads(text)).to_dict()["stages"]
    assert [stage["values"]["x=0"] for stage in stages] == [5, 3, 2]
    assert [stage["policy"]["x=0"] for stage in stages] == ["early", "early", "late"]


FLOOR = """
state x: 0..39; state y: 0..39
param dx = [0, 1, 0, -1]; param dy = [-1, 0, 1, 0]
action go(h: 0..3) {
  way ~ {h: 0.8, (h + 1) % 4: 0.1, (h + 3) % 4: 0.1}
  x' = clamp(x + dx[way], 0, 39); y' = clamp(y + dy[way], 0, 39)
}
"""
DEEP_MODELS = {
    "far prize": FLOOR + "discount 0.999; always { reward x + y == 78 }",
    "far prize, centred": FLOOR + "discount 0.99999; always { reward 100 + (x + y == 78) }",
    "far prize on average": FLOOR + "average; always { reward x + y == 78 }",
    "bumps": FLOOR + "discount 0.999; always { reward (31 * x + 17 * y + x * y) % 101 / 100 }",
    "holes": FLOOR
    + "discount 1; terminal x + y == 78 value 1; terminal (7 * x + 13 * y) % 23 == 5",
    "shaped": FLOOR + "discount 1; terminal x + y == 78; always { reward x' + y' - x - y - 0.1 }",
    "absorbing": FLOOR.replace("  x' =", "  if x + y < 78 { cost 1; x' =").replace(
        "39)\n}", "39) }\n}"
    )
    + "discount 0.999",
    "lock": """discount 0.9999; state q: 0..5000
        action reset { q' = 0; reward 0.001 }
        action go { q' = min(q + 1, 5000); reward q == 5000 }""",
}


@pytest.mark.parametrize("name", DEEP_MODELS)
def test_news_from_far_away_takes_few_iterations(name):
    mdp = mdpdsl.loads(DEEP_MODELS[name])
    solution = mdpdsl.solve(mdp, max_iterations=40)
    assert solution.converged and solution.error_bound <= 1e-6
    textbook = mdpdsl.solve(
        mdp, algorithm="policy-iteration" if "average" in name else "linear-program"
    )
    slack = solution.error_bound + textbook.error_bound
    assert textbook.converged
    assert solution.values == pytest.approx(textbook.values, abs=slack, rel=0)


@pytest.mark.parametrize("gap", [1e-13, 1e-12, 3e-12, 1e-11])
def test_gains_that_differ_by_about_the_rounding_do_not_cycle(gap):
    for seed in range(150):
        mdp = oracle.random_model(seed, "average")
        reward = mdp.dynamics.reward
        reward += gap * np.random.default_rng(seed).integers(-1, 2, len(reward))
        answer = solve(mdp, Settings(max_iterations=60))
        assert answer.converged and answer.iterations < 60, seed
        assert answer.values == pytest.approx(oracle.every_worth(mdp).max(axis=0), abs=1e-9), seed


def test_a_loop_that_is_better_by_a_hair_does_not_cycle():
    worse = -2.00000000000202
    table = [
        [(0, {1: 0.9, 0: 0.1}), (0, {0: 0.5, 2: 0.5})],
        [(-1, {3: 0.5, 4: 0.5}), (0, {3: 0.9, 2: 0.1})],
        [(worse, {2: 1.0})],
        [(0, {1: 0.9, 3: 0.1}), (0, {4: 1.0})],
        [(-1.5, {0: 1.0}), (-2, {4: 1.0})],
    ]
    mdp = oracle.build(table, [0] * 5, Objective("average"))
    answer = solve(mdp, Settings(max_iterations=60))
    assert answer.converged
    assert answer.values == pytest.approx(oracle.every_worth(mdp).max(axis=0), abs=1e-9)


def test_skipping_outclassed_choices_changes_no_digit():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(np.full(100, 0.3), (24, 100))
    rewards = rng.normal(size=(100, 24))
    mdp = mdpdsl.from_arrays(chances, rewards, discount=0.95)
    skipping, values, keep = SparseOperator(mdp.dynamics, 0.95), np.zeros(100), None
    assert skipping.skips_outclassed
    for sweep in range(40):
        found = skipping.backup(values, keep, margin=0.01)
        wanted = SparseOperator(mdp.dynamics, 0.95).backup(values, keep, margin=0.01)
        assert all(np.array_equal(*pair) for pair in zip(found, wanted, strict=True))
        values = found.improved
        keep = skipping.first_choices + np.uint32(sweep % 24) if sweep % 3 else None
    assert np.array_equal(
        skipping.q_values(found.values), SparseOperator(mdp.dynamics, 0.95).q_values(found.values)
    )


@pytest.mark.parametrize("objective", ["discount 0.9", "average"])
@pytest.mark.parametrize("algorithm", ["linear-program", "policy-iteration"])
def test_shared_distributions(objective, algorithm):
    mdp = mdpdsl.loads(f"""{objective}; state stock: 0..70; state side: bool
        action order(units: 0..70 - stock) {{
          demand ~ poisson(9)
          stock' = max(stock + units - demand, 0)
          reward (4 + side) * min(stock + units, demand) - units - 0.1 * stock - 9 * (units > 0)
        }}""")
    found, swept = (mdpdsl.solve(mdp, algorithm=name) for name in (algorithm, "value-iteration"))
    assert found.converged and found.iterations <= 9
    assert found.values == pytest.approx(swept.values, abs=2e-6, rel=0)


@pytest.mark.parametrize(("end", "step"), [(0, -1), (30, 1)])
def test_time_as_a_variable_takes_one_sweep_and_equals_a_horizon(end, step):
    body = "state w: 0..19; action a(i: 0..2) { w' ~ {(3 * w + i) % 20: 0.6, w: 0.4}; cost w }"
    clock = f"\ndiscount 1; state t: 0..30; terminal t == {end}; always {{ t' = t + {step} }}"
    timed, staged = (
        mdpdsl.solve(mdpdsl.loads(rest + "\n" + body)) for rest in (clock, "\nhorizon 30")
    )
    assert timed.converged and timed.iterations == 1
    assert timed.values.reshape(31, 20)[30 - end] == pytest.approx(staged.values, abs=1e-9)


@pytest.mark.parametrize("gap", [None, 0, 70, 149])
def test_dense_rows_with_and_without_a_gap(gap):
    rng = np.random.default_rng(1)
    chances = rng.random((20, 150, 150))
    if gap is not None:
        chances[-1, -1, gap] = 0
    chances /= chances.sum(axis=2, keepdims=True)
    mdp = mdpdsl.from_arrays(chances, rng.normal(size=(150, 20)), discount=0.99)
    assert mdp.dynamics.has_runs == (gap != 70)
    answer = solve(mdp, Settings())
    earned = oracle.worth(mdp, oracle.weights_of(mdp, answer.policy))
    q = mdp.dynamics.reward + 0.99 * oracle.dense(mdp) @ earned
    assert q.reshape(150, 20).max(axis=1) == pytest.approx(earned, abs=1e-9)
    assert answer.values == pytest.approx(earned, abs=answer.error_bound + 1e-11, rel=0)


@pytest.mark.parametrize("method", ["smoothing", "multigrid"])
def test_meeting_a_loose_goal_is_no_reason_for_a_dearer_method(method):
    """Factorising the matrix of a lattice in three dimensions takes a hundred times as long."""
    dynamics = mdpdsl.loads("""discount 0.99; state a: 0..15; state b: 0..15; state c: 0..15
        action serve {
          e ~ {0: 0.15, 1: 0.12, 2: 0.1, 3: 0.63}
          a' = clamp(a + (e == 0) - (e == 3), 0, 15)
          b' = clamp(b + (e == 1) - (e == 3 and a == 0), 0, 15)
          c' = clamp(c + (e == 2) - (e == 3 and a + b == 0), 0, 15)
          reward a + 2 * b + c ** 2
        }""").dynamics
    chain = chain_of(dynamics, dynamics.choice_start[:-1], ~dynamics.is_terminal)
    for share in np.linspace(0.6, 0.99, 14):
        experience, goal = LinearSolverState(method), share * dynamics.reward.max()
        system = LinearSystem(chain, 0.99, solver_state=experience)
        solution = system.solve(dynamics.reward, goal=goal)
        assert np.abs(system.residual(dynamics.reward, solution)).max() <= goal
        assert experience.method == method
