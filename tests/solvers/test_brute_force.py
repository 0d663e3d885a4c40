"""The promise, on thousands of small models full of free loops, against every policy."""

import os

import numpy as np
import pytest

from tests.solvers import oracle
from tests.solvers.internals import (
    SUITABLE,
    ModelError,
    Settings,
    evaluate,
    look_ahead,
    named_policy,
    solve,
)

MODELS = int(os.environ.get("MDPDSL_TEST_MODELS", "2000"))
ORACLE_ERROR = 2e-13  # relative: the oracle works in doubles too


def assert_within(values, truth, bound, context):
    finite = np.isfinite(truth)
    assert np.array_equal(values[~finite], truth[~finite]) or bound == np.inf, context
    slack = ORACLE_ERROR * (1 + np.abs(truth[finite]).max(initial=0))
    assert (np.abs(values[finite] - truth[finite]) <= bound + slack).all(), context


def earned(mdp, answer):
    if answer.stages:
        return oracle.staged_worth(mdp, [oracle.weights_of(mdp, p) for p in answer.stages.policy])
    return oracle.worth(mdp, oracle.weights_of(mdp, answer.policy))


def settings_to_try(mdp, seed):
    """`auto` on every model, and in turn each named algorithm, whole and cut short."""
    named = SUITABLE[mdp.objective.criterion][1:]
    algorithm = named[seed % len(named)]
    start = named_policy(mdp, "uniform") if seed % 3 == 0 else None
    yield Settings()
    yield Settings(max_iterations=1 + seed % 2)
    yield Settings(algorithm, max_iterations=1 + seed % 5, initial_policy=start)
    if mdp.objective.discount != 0.99 or seed % 16 == 0:
        yield Settings(algorithm, initial_policy=start)


@pytest.mark.parametrize("criterion", list(SUITABLE))
def test_values_and_policy_are_within_the_bound(criterion):
    solved = 0
    for seed in range(MODELS):
        mdp = oracle.random_model(seed, criterion)
        if criterion == "horizon":
            best, undefined = oracle.best_over_horizon(mdp), False
        else:
            worths = oracle.every_worth(mdp)
            best = np.where(np.isnan(worths), -np.inf, worths).max(axis=0)
            undefined = np.isnan(worths).any()
        for settings in settings_to_try(mdp, seed):
            context = (seed, settings)
            try:
                answer = solve(mdp, settings)
            except ModelError as error:
                assert undefined, context
                assert error.diagnostics[0].code == "total-has-no-limit"
                break
            assert_within(answer.values, best, answer.error_bound, context)
            assert_within(answer.values, earned(mdp, answer), answer.error_bound, context)
            if settings.max_iterations > 100:
                assert answer.converged and answer.error_bound <= 1e-6, context
                solved += 1
    assert solved > MODELS


def test_a_cancelling_loop_is_accepted_only_if_leaving_is_as_good():
    accepted = refused = 0
    for seed in range(2000):
        mdp = oracle.random_model(seed, "total")
        if not (mdp.dynamics.reward.min() < 0 < mdp.dynamics.reward.max()):
            continue
        chains = [oracle.chain_of(mdp, oracle.weights_of(mdp, p)) for p in oracle.policies(mdp)]
        totals = [oracle.total_of(*chain) for chain in chains]
        if not any(undefined.any() for _, undefined in totals):
            continue
        try:
            values = solve(mdp, Settings()).values
        except ModelError:
            refused += 1
            continue
        accepted += 1
        assert all((total <= values + 1e-9).all() for total, _ in totals), seed
    assert accepted and refused


def test_the_bias_is_the_policys_own_and_the_policy_is_greedy_for_it():
    for seed in range(MODELS // 4):
        mdp = oracle.random_model(seed, "average")
        answer = solve(mdp, Settings(SUITABLE["average"][seed % 4]))
        weights = oracle.weights_of(mdp, answer.policy)
        _, bias = oracle.gain_and_bias(*oracle.chain_of(mdp, weights))
        assert answer.bias == pytest.approx(bias, abs=1e-9), seed
        assert look_ahead(answer).ties[weights > 0].all(), seed


@pytest.mark.parametrize("criterion", ["discounted", "total"])
def test_the_first_tied_actions_are_taken_if_they_earn_the_values(criterion):
    checked = 0
    for seed in range(MODELS // 4):
        mdp = oracle.random_model(seed, criterion)
        worths = oracle.every_worth(mdp)
        if not np.isfinite(best := worths.max(axis=0)).all():
            continue
        q = mdp.dynamics.reward + mdp.objective.discount * oracle.dense(mdp) @ best
        by_state = zip(np.split(q, mdp.dynamics.choice_start[1:-1]), best, strict=True)
        first = [(own > value - 1e-10).argmax() if len(own) else -1 for own, value in by_state]
        if np.allclose(oracle.worth(mdp, oracle.weights_of(mdp, first)), best, rtol=0, atol=1e-10):
            assert solve(mdp, Settings()).policy.tolist() == first, seed
            checked += 1
    assert checked > MODELS // 20


@pytest.mark.parametrize("criterion", list(SUITABLE))
def test_evaluating_the_uniform_policy(criterion):
    for seed in range(MODELS // 8):
        mdp = oracle.random_model(seed, criterion)
        policy = named_policy(mdp, "uniform")
        by_sweeps = seed % 2 and mdp.objective.discount != 0.99
        try:
            result = evaluate(mdp, policy, Settings(evaluation="sweeps" if by_sweeps else "exact"))
        except ModelError as error:
            assert error.diagnostics[0].code == "total-has-no-limit"
            continue
        if criterion == "horizon":
            truth = oracle.staged_worth(mdp, [policy.weights(0)] * mdp.objective.horizon)
        else:
            truth = oracle.worth(mdp, policy.weights(0))
        assert result.own.converged, seed
        assert_within(result.own.values, truth, result.own.error_bound, seed)
        assert (result.loss >= 0).all()
