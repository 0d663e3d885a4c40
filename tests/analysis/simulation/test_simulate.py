import math

import numpy as np
import pytest
from hypothesis import given, settings

import mdpdsl
from tests.analysis.helpers import EXAMPLES, STEP_DEPENDENT, TRAPS, any_small_model, as_json, model
from tests.analysis.internals import kernels, walk

COIN = """discount 1; states before, after; start before; terminal after
param p = 0.5
action flip { before -> after prob p reward 1; before -> after prob 1 - p reward -1 }"""


def covers(simulation, value):
    low, high = simulation.interval
    return low <= value <= high


# The reward of `long_tail` has no finite variance, which no interval from a sample can allow for.
SAMPLED = [path for path in EXAMPLES + TRAPS if path.stem != "long_tail"]


@pytest.mark.parametrize("path", SAMPLED, ids=lambda path: path.stem)
def test_the_interval_holds_the_solved_value(path):
    mdp = mdpdsl.load(path)
    solution = mdpdsl.solve(mdp)
    value = solution.start_value if mdp.start else solution.values[~mdp.dynamics.is_terminal].mean()
    is_long = path in TRAPS and mdp.objective.criterion != "discounted"
    simulation = mdpdsl.simulate(mdp, episodes=1000, steps=500 if is_long else None)
    assert covers(simulation, value)
    assert float(as_json(simulation)["solved_value"]) == pytest.approx(value)
    if path in EXAMPLES:  # and it is the spread, not an allowance, that makes it wide
        assert np.ptp(simulation.interval) <= 0.4 * simulation.std + 1e-5


def test_a_coin_flip_has_a_standard_deviation_of_one():
    result = as_json(mdpdsl.simulate(mdpdsl.loads(COIN)))
    assert result["std"] == pytest.approx(1, abs=1e-3)
    assert (result["quantiles"]["0.25"], result["quantiles"]["0.75"]) == (-1, 1)
    assert (result["lengths"]["mean"], result["cut_off"]) == (1, 0)


@pytest.mark.parametrize("p", [0.5, 0.02, 0.001])
def test_the_interval_covers_as_often_as_it_says(p):
    mdp = mdpdsl.loads(COIN, params={"p": p})
    runs = [mdpdsl.simulate(mdp, episodes=100, seed=seed, confidence=0.9) for seed in range(150)]
    assert sum(covers(run, 2 * p - 1) for run in runs) >= 0.87 * len(runs)


def test_successive_draws_are_independent():
    text = "horizon 100; state x: 0..0; action flip { up ~ bernoulli(0.5); reward 2 * up - 1 }"
    assert mdpdsl.simulate(mdpdsl.loads(text)).std == pytest.approx(10, rel=0.03)


def test_the_seed_alone_decides(monkeypatch):
    def returns(seed, episodes=30):
        return mdpdsl.simulate(
            model("slippery_grid"), "uniform", episodes=episodes, seed=seed
        ).returns

    monkeypatch.setattr(kernels, "_interpreter_budget", 10**9)
    interpreted = returns(1)
    monkeypatch.setattr(kernels, "_interpreter_budget", -1)
    monkeypatch.setattr(walk, "_STEPS_WORTH_A_THREAD", 1)
    monkeypatch.setattr(walk, "_MOST_OUTCOMES_KEPT", 40)
    monkeypatch.setattr(walk, "_OUTCOMES_PER_EXPANSION", 10)
    assert returns(1, episodes=40)[:30].tolist() == interpreted.tolist()
    assert returns(2).tolist() != interpreted.tolist()


@pytest.mark.parametrize(
    ("name", "policy"),
    [("gambler", "timid"), ("maintenance", "at_failure"), ("slippery_grid", "uniform")],
)
def test_a_given_policy_earns_what_evaluate_says(name, policy):
    simulation = mdpdsl.simulate(model(name), policy, episodes=300)
    assert covers(simulation, mdpdsl.evaluate(model(name), policy).start_value)
    assert not covers(simulation, mdpdsl.solve(model(name)).start_value) or name == "gambler"


@pytest.mark.parametrize("policy", [None, "late", "uniform"])
def test_dynamics_and_policies_that_read_the_step(policy):
    simulation = mdpdsl.simulate(mdpdsl.loads(STEP_DEPENDENT), policy)
    assert simulation.mean == pytest.approx(simulation.solved_value, abs=0.04 * simulation.std)
    assert simulation.cut_off == 0


@pytest.mark.parametrize("name", ["recycling_robot", "seat_pricing", "corner_grid"])
def test_episodes_that_are_cut_short_are_counted_and_allowed_for(name):
    simulation = mdpdsl.simulate(model(name), episodes=2000, steps=2)
    result = simulation.to_dict()
    assert result["cut_off"] > 1900 and covers(simulation, result["solved_value"])
    assert result["mean"] + result["remainder"] == pytest.approx(result["solved_value"], rel=0.02)


def test_a_short_average_allows_for_its_start():
    simulation = mdpdsl.simulate(model("maintenance"), steps=3, burn_in=0)
    assert simulation.mean < simulation.solved_value / 2 and covers(
        simulation, simulation.solved_value
    )


def test_endless_loops_are_cut_off_early():
    free = mdpdsl.simulate(model("better_to_stay"), episodes=10)
    assert (free.mean, free.cut_off) == (0, 10) and free.lengths.max() < 5000
    assert mdpdsl.simulate(model("dead_end"), start="pit", episodes=10).interval[1] == math.inf


def test_a_trajectory_adds_up_to_its_return():
    simulation = mdpdsl.simulate(model("slippery_grid"), episodes=5, trajectories=3)
    trajectories = as_json(simulation)["trajectories"]
    assert len(trajectories) == 3
    for each in trajectories:
        assert each["states"][0] == "row=4,col=0" and each["ended"]
        assert each["states"][-1] in ("row=0,col=6", "row=1,col=6")
        assert set(each["rewards"]) <= {-0.04, 1, -1}
        earned = sum(0.9**step * reward for step, reward in enumerate(each["rewards"]))
        assert earned == pytest.approx(each["return"])


def test_one_episode_proves_nothing():
    result = as_json(mdpdsl.simulate(mdpdsl.loads(COIN), episodes=1))
    assert (result["interval"], result["std"]) == (["-Infinity", "Infinity"], None)


def test_episodes_that_start_at_their_end():
    mdp = mdpdsl.loads("discount 1\nstate x: 0..1\nterminal true value x\naction a {}")
    simulation = mdpdsl.simulate(mdp, trajectories=1)
    assert covers(simulation, 0.5) and as_json(simulation)["lengths"]["max"] == 0


def test_a_model_from_arrays_takes_a_start():
    mdp = mdpdsl.from_arrays([np.eye(2)], np.array([[1], [3]]), discount=0.5)
    assert mdpdsl.simulate(mdp, start="1", episodes=5).mean == pytest.approx(6)
    assert covers(mdpdsl.simulate(mdp, episodes=200), 4)


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"episodes": 10**6, "steps": 10**6}, "limit-simulated-steps"),
        ({"episodes": 10**9, "steps": 1}, "limit-result-values"),
        ({"burn_in": 5}, "bad-option"),
        ({"start": "flat"}, "unknown-state"),
    ],
)
def test_refusals(options, code):
    with pytest.raises(mdpdsl.ModelError) as caught:
        mdpdsl.simulate(model("recycling_robot"), **options)
    assert caught.value.diagnostics[0].code == code


@settings(max_examples=40)
@given(any_small_model)
def test_random_models_agree_with_their_values(text):
    options = {"episodes": 200, "steps": 60, "confidence": 0.9999}
    for policy in (None, "uniform"):
        simulation = mdpdsl.simulate(mdpdsl.loads(text), policy, **options)
        assert as_json(simulation) and covers(simulation, simulation.solved_value)
