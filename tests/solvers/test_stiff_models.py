"""Queues whose poor policies take longer to get anywhere than doubles can count."""

import itertools
import os

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import mdpdsl
from tests.solvers import stiff
from tests.solvers.internals import Settings, solve

SERVER = """
param arrive = 0.1
param room = 15
minimize
state jobs: 0..room
state on: bool
action serve(working: bool) {
  let rate = if working then 0.5 else 0
  event ~ {1: arrive, -1: rate, 0: 1 - arrive - rate}
  jobs' = clamp(jobs + event, 0, room)
  on' = working
  cost 0.5 * jobs + working + 5 * (working and not on)
}
"""
WALK = """
param arrive = 0.1
param room = 15
minimize
state jobs: 0..room
action serve(effort: 0..2) {
  let rate = [0.01, 0.2, 0.55][effort]
  event ~ {1: arrive, -1: rate, 0: 1 - arrive - rate}
  jobs' = clamp(jobs + event, 0, room)
  cost 0.1 + effort ** 2
}
"""
MODELS = {
    "average server": SERVER + "average",
    "average walk": WALK + "average; always { cost jobs / 10 }",
    "total server": SERVER + "discount 1; terminal jobs == 0",
    "total walk": WALK + "discount 1; terminal jobs == 0",
    "reaching walk": WALK.replace("cost 0.1 +", "cost 0 *")
    + "discount 1; terminal jobs == 0 value -1",
    "either end": WALK.replace("cost 0.1 +", "cost 0 *")
    + "discount 1; terminal jobs == 0 value 1; terminal jobs == room",
    "discounted server": SERVER + "discount 0.99999",
}


@pytest.mark.parametrize("name", MODELS)
def test_policy_iterations_agree_and_converge(name):
    for case in itertools.product([0.02, 0.1, 0.25, 0.4], [15, 40, 150]):
        mdp = mdpdsl.loads(MODELS[name], params={"arrive": case[0], "room": case[1]})
        first, second = (
            mdpdsl.solve(mdp, algorithm=algorithm, max_iterations=400)
            for algorithm in ("auto", "policy-iteration")
        )
        assert first.converged and second.converged, case
        slack = first.error_bound + second.error_bound
        assert slack < 1e-8 * abs(first.values).max() + 2e-6, case
        assert first.values == pytest.approx(second.values, abs=slack, rel=0), case


@pytest.mark.parametrize("algorithm", ["auto", "policy-iteration"])
def test_the_better_of_two_wells_is_found(algorithm):
    mdp = mdpdsl.loads("""minimize; average; state x: 0..60
        action idle { x' ~ {min(x + 1, 60): 0.4, x: 0.6}; cost 0.1 }
        action work { x' ~ {min(x + 1, 60): 0.01, max(x - 1, 0): 0.45, x: 0.54}; cost 3 }
        always { cost min(x, 20) / 10 }""")
    found, swept = (mdpdsl.solve(mdp, algorithm=name) for name in (algorithm, "value-iteration"))
    assert found.converged and found.values.max() < 2
    assert found.values == pytest.approx(swept.values, abs=1e-6)


@pytest.mark.parametrize("spread", [2, 2.7])
def test_a_goal_that_is_certain_but_takes_for_ever(spread):
    mdp = mdpdsl.loads(f"""discount 1; state x: 0..30; terminal x == 30 value 1
        action draw {{ x' ~ normal(10, {spread}, 0..30) }}""")
    for result in (mdpdsl.solve(mdp), mdpdsl.evaluate(mdp, "uniform")):
        assert result.converged and result.error_bound < 1e-12
        assert result.values == pytest.approx(1, abs=result.error_bound, rel=0)


def test_the_linear_program_of_a_fishery_that_the_simplex_method_fails_on():
    mdp = mdpdsl.loads("""average; state x: 1..600
        action harvest(k: 0..3) {
          let birth = 0.5 * x / 600 * (1.2 - x / 600) * (x < 600)
          let death = (0.1 + 0.1 * k) * x / 600 * (x > 1)
          x' ~ {x + 1: birth, x - 1: death, x: 1 - birth - death}
          reward 0.1 * k * x
        }""")
    program, iterated = (mdpdsl.solve(mdp, algorithm=name) for name in ("linear-program", "auto"))
    assert program.converged and program.values == pytest.approx(iterated.values, abs=2e-6)


def test_the_text_says_whether_more_iterations_would_help():
    mdp = mdpdsl.loads(SERVER + "discount 0.9")
    with pytest.warns(mdpdsl.ConvergenceWarning):
        too_close = mdpdsl.solve(mdp, tolerance=1e-30)
        cut_short = mdpdsl.evaluate(mdp, "uniform", evaluation="sweeps", max_iterations=3)
    assert "More iterations would not help" in too_close.to_text()
    assert "More iterations would not help" not in cut_short.to_text()
    assert "Optimal to within" not in cut_short.to_text()


@pytest.mark.parametrize("algorithm", ["auto", "policy-iteration"])
def test_small_stiff_models_against_exact_fractions(algorithm):
    for seed in [*range(200), 1149, 2799, 3414]:  # in the last three, systems cannot be solved
        mdp = stiff.stiff_model(seed, 24)
        answer = solve(mdp, Settings(algorithm))
        assert answer.converged, seed
        stiff.assert_proved(mdp, answer, seed)
        assert_accurate(answer)


@pytest.mark.parametrize("seed", [1, 2, 6, 7, 11, 12])
def test_long_stiff_chains_against_exact_fractions(seed):
    mdp = stiff.stiff_model(seed, 200)
    answer = solve(mdp, Settings())
    assert answer.converged
    stiff.assert_proved(mdp, answer, seed)


@pytest.mark.parametrize("seed", [0, 1, 2, 4, 5, 97, 1065, 1238])
def test_tangled_models_against_exact_fractions(seed):
    """The last three have loops that lose so little that, once refined, they seem to cancel."""
    mdp = stiff.tangled_model(seed, 260)
    answer = solve(mdp, Settings())
    assert answer.converged
    stiff.assert_proved(mdp, answer, seed)


def test_stiff_models_of_up_to_a_thousand_states_converge():
    for seed in range(int(os.environ.get("MDPDSL_TEST_STIFF", "15"))):
        answer = solve(stiff.stiff_model(seed, 1000), Settings())
        assert answer.converged, seed
        assert_accurate(answer)


def assert_accurate(answer):
    start = abs(answer.start_value)
    assert answer.start_error_bound <= 1e-6 * start or start < 1e-250
    usual = 1e-6 * (min(start, 1) if start > 1e-250 else 1)
    assert (answer.errors <= np.maximum(usual, 1e-9 * np.abs(answer.values))).all()


@pytest.mark.parametrize(("side", "seed"), [(24, 0), (24, 1), (32, 2), (32, 3)])
def test_random_lakes_on_which_one_can_wander_for_very_long(side, seed):
    lake = gymnasium.make("FrozenLake-v1", desc=generate_random_map(side, 0.9, seed))
    mdp = mdpdsl.from_gymnasium(lake, discount=1)
    solution = mdpdsl.solve(mdp)
    earned = mdpdsl.evaluate(mdp, solution)
    assert solution.converged and earned.converged and earned.max_loss <= 2e-6
    # Value iteration from zero rises to the optimum, so it is a bound from below.
    assert (mdpdsl.solve(mdp, theta=1e-4).values <= solution.values + 1e-6).all()


def test_a_random_policy_in_a_stiff_model():
    mdp = mdpdsl.loads("""discount 1; states both, one, none; start both; terminal none
        action run { both -> one prob 2e-8 reward 1; both -> both prob 1 - 2e-8 reward 1 }
        action mend { one -> both prob 0.5 reward 1; one -> one prob 0.5 reward 1 }
        action wait { one -> none prob 2e-8 reward 1; one -> one prob 1 - 2e-8 reward 1 }""")
    result = mdpdsl.evaluate(mdp, "uniform")
    # Each stay in `one` ends in failure with the chance 1e-8 / (0.25 + 1e-8).
    cycles = (0.25 + 1e-8) / 1e-8
    assert result.answer.converged
    assert result.start_value == pytest.approx(cycles / 2e-8 + 1e8, rel=1e-9)


def test_a_lattice_on_which_the_cheapest_action_takes_for_ever():
    mdp = mdpdsl.loads("""minimize; discount 1; state a: 0..100; state b: 0..100
        terminal a + b == 0
        action serve(fast: bool) {
          e ~ {0: 0.1, 1: 0.02 + 0.4 * fast, 2: 0.3, 3: 0.58 - 0.4 * fast}
          let passes = e == 1 and a > 0 and b < 100
          a' = min(a + (e == 0), 100) - passes
          b' = max(b - (e == 2), 0) + passes
          cost 0.01 + fast
        }""")
    solution = mdpdsl.solve(mdp)
    earned = mdpdsl.evaluate(mdp, solution)
    assert solution.converged and earned.values == pytest.approx(solution.values, abs=2e-6)
    # Each of the 100 jobs takes at least 1 / 0.42 steps of fast service, or far more of slow.
    assert solution.value("a=100,b=0") > 100 / 0.42
