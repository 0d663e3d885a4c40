"""Infinitely bad rewards and values, and `endless value`, against every policy of small models."""

import random
from dataclasses import replace

import numpy as np
import pytest

import mdpdsl
from tests.solvers import oracle
from tests.solvers.internals import SUITABLE, ModelError, Settings, look_ahead, named_policy, solve
from tests.solvers.test_brute_force import assert_within, settings_to_try

KINDS = [*((criterion, 0) for criterion in SUITABLE), ("total", np.inf), ("total", -np.inf)]
each_kind = pytest.mark.parametrize(("criterion", "endless"), KINDS)
pytestmark = pytest.mark.filterwarnings("ignore::mdpdsl.ConversionWarning", "error::RuntimeWarning")


def ruined_model(seed, criterion, endless):
    mdp, rng = oracle.random_model(seed, criterion), random.Random(seed)

    def ruined(numbers, where):
        return np.where([rng.random() < 0.2 for _ in numbers] & where, -np.inf, numbers)

    ends = ruined(mdp.terminal_value, mdp.is_terminal)
    reward = ruined(mdp.dynamics.reward, np.True_)
    sense = rng.choice(["max", "min"])
    endless = endless if sense == "max" else -endless
    return replace(
        mdp,
        objective=replace(mdp.objective, sense=sense, endless=endless),
        dynamics=mdp.dynamics._replace(reward=reward, terminal_value=ends),
        final_value=ruined(ends, ~mdp.is_terminal) if criterion == "horizon" else None,
    )


def with_numbers(mdp, change):
    """The model with a function of each of its rewards and values."""
    dynamics = mdp.dynamics
    return replace(
        mdp,
        dynamics=dynamics._replace(
            reward=change(dynamics.reward), terminal_value=change(dynamics.terminal_value)
        ),
        final_value=None if mdp.final_value is None else change(mdp.final_value),
    )


def worth(mdp, weights_by_step):
    """As a reward. A policy is ruined where its count of infinities has a positive mean."""
    finite = with_numbers(mdp, lambda numbers: np.where(np.isinf(numbers), 0, numbers))
    counting = with_numbers(mdp, lambda numbers: np.isinf(numbers) * 1.0)
    if mdp.objective.horizon:
        values, risk = (oracle.staged_worth(each, weights_by_step) for each in (finite, counting))
        return np.where(risk > 0, -np.inf, values)
    values = oracle.worth(finite, weights_by_step[0])
    matrix, risk = oracle.chain_of(counting, weights_by_step[0])
    _, reach, recurrent = oracle.limit_matrix(matrix)
    if endless := mdp.objective.endless_reward:
        values[reach @ recurrent] = endless
    return np.where((reach @ risk if mdp.objective.discount else risk) > 0, -np.inf, values)


def best(mdp):
    """And whether the solver may refuse the model."""
    every = [oracle.weights_of(mdp, policy) for policy in oracle.policies(mdp)]
    if mdp.objective.horizon:
        for _ in range(mdp.objective.horizon):
            mdp = replace(mdp, final_value=np.max([worth(mdp, [w]) for w in every], axis=0))
        return mdp.final_value, False
    worths = np.array([worth(mdp, [weights]) for weights in every])
    finite = with_numbers(mdp, lambda numbers: np.where(np.isinf(numbers), 0, numbers))
    plain = oracle.every_worth(finite)
    gains = mdp.objective.endless_reward < 0 and (plain == np.inf).any()
    return np.where(np.isnan(worths), -np.inf, worths).max(axis=0), np.isnan(plain).any() or gains


def solvable_models(count, criterion, endless):
    for seed in range(count):
        mdp = ruined_model(seed, criterion, endless)
        values, may_be_refused = best(mdp)
        if not may_be_refused:
            yield seed, mdp, mdp.objective.sign * values


@each_kind
def test_values_and_policy_are_within_the_bound(criterion, endless):
    infinite = 0
    for seed in range(150):
        mdp = ruined_model(seed, criterion, endless)
        truth, may_be_refused = best(mdp)
        for settings in settings_to_try(mdp, seed):
            try:
                answer = solve(mdp, settings)
            except ModelError as error:
                assert may_be_refused and error.diagnostics[0].code == "total-has-no-limit", seed
                break
            values = mdp.objective.sign * answer.values
            policies = answer.stages.policy if answer.stages else [answer.policy]
            earned = worth(mdp, [oracle.weights_of(mdp, each) for each in policies])
            assert_within(values, truth, answer.error_bound, seed)
            assert_within(values, earned, answer.error_bound, seed)
            assert answer.converged or settings.max_iterations < 100, seed
            infinite += np.isinf(values).any() and np.isfinite(values).any()
    assert infinite > 30


@each_kind
def test_q_values_and_given_policies(criterion, endless):
    for seed, mdp, _ in solvable_models(100, criterion, endless):
        answer = solve(mdp, Settings())
        rows = look_ahead(answer)
        assert not np.isnan(rows.q).any(), seed
        assert rows.ties[mdp.dynamics.taking(answer.policy)].all(), seed
        weights = named_policy(mdp, "uniform").weights(0)
        truth = mdp.objective.sign * worth(mdp, [weights] * (mdp.objective.horizon or 1))
        if not np.isnan(truth).any():
            assert_within(mdpdsl.evaluate(mdp, "uniform").values, truth, 2e-6, seed)


@each_kind
def test_every_task_takes_them(criterion, endless):
    for seed, mdp, truth in solvable_models(25, criterion, endless):
        plan = mdpdsl.plan(mdp, state="0").to_dict()
        low, high = float(plan["lower"]), float(plan["upper"])
        assert low - 1e-9 <= truth[0] <= high + 1e-9 and (low == high or high - low < 1e-5), seed
        simulation = mdpdsl.simulate(mdp, start="0", episodes=50, confidence=0.9999, trajectories=1)
        assert simulation.interval[0] <= truth[0] <= simulation.interval[1], seed
        explanation = mdpdsl.explain(mdp)
        assert explanation.to_dict()["optimal"], seed
        backup, solution = mdpdsl.explain(mdp, state="0"), mdpdsl.solve(mdp, include="q,snapshots")
        for result in (simulation, explanation, backup, solution):
            assert "nan" not in result.to_text().lower(), seed
        assert None not in [each["q"] for each in backup.to_dict()["backup"]["actions"]], seed


@each_kind
@pytest.mark.parametrize("suffix", ["mdp", "csv", "npz", "umb"])
def test_every_export_keeps_them(criterion, endless, suffix, tmp_path):
    for seed, mdp, truth in solvable_models(15, criterion, endless):
        objective, options = mdp.objective, {}
        mdpdsl.save(mdp, path := tmp_path / f"model.{suffix}")
        if suffix in ("csv", "umb"):
            options = {"discount": objective.discount, "horizon": objective.horizon}
            options = {"average": True} if criterion == "average" else options
            options["endless"] = objective.endless or None
        again = mdpdsl.solve(mdpdsl.load(path, **options))
        values = np.array([again.value(label) for label in mdp.states.labels])
        assert_within(values, truth, 2e-6, seed)


def test_a_state_of_arrays_whose_rewards_are_all_minus_infinity():
    moves = np.array([[[0, 0, 0], [0.5, 0.5, 0], [0, 1, 0]], [[0, 0, 0], [0, 0, 0], [0, 0, 1]]])
    rewards = [[-np.inf, -np.inf], [9, -np.inf], [9, 1]]
    solution = mdpdsl.solve(mdpdsl.from_arrays(moves, rewards, discount=0.5))
    assert solution.values == pytest.approx([-np.inf, -np.inf, 2], abs=1e-6)
