"""`auto` fills in the stages of a long horizon once they have settled."""

from dataclasses import replace
from math import comb

import numpy as np
import pytest

import mdpdsl
from tests.solvers import oracle
from tests.solvers.internals import backward_induction as horizon


@pytest.fixture
def leaps(monkeypatch):
    """The leaps that were offered, with a look after every few steps."""
    offered, turnpike = [], horizon.turnpike

    def noting(*arguments):
        if found := turnpike(*arguments):
            offered.append(found)
        return found

    monkeypatch.setattr(horizon, "turnpike", noting)
    monkeypatch.setattr(horizon, "_BATCH_WORK", 60)
    return offered


def test_every_stage_keeps_the_promise(leaps):
    for seed in range(150):
        mdp = oracle.random_model(seed, "horizon")
        mdp = replace(mdp, objective=replace(mdp.objective, horizon=400))
        answer, dynamics = mdpdsl.solve(mdp).answer, mdp.dynamics
        assert answer.converged and answer.error_bound < 1e-8
        assert [row.iteration for row in answer.trace] == list(range(1, 401))
        rows, acting = oracle.dense(mdp).astype(np.longdouble), ~dynamics.is_terminal
        rows *= mdp.objective.discount / rows.sum(axis=1, keepdims=True)
        firsts = dynamics.choice_start[:-1][acting]
        best, earned = (mdp.final_value.astype(np.longdouble) for _ in range(2))
        for values, policy in zip(*(each[::-1] for each in answer.stages), strict=True):
            best[acting] = np.maximum.reduceat(dynamics.reward + rows @ best, firsts)
            earned[acting] = (dynamics.reward + rows @ earned)[dynamics.taking(policy)]
            assert max(*abs(values - best), *abs(values - earned)) <= answer.error_bound, seed
    assert len(leaps) > 75 and sum(leap.added.any() for leap in leaps) > 15


def test_a_long_horizon_equals_its_closed_form(leaps):
    text = """horizon 50000; states a, b
        action go { a -> b; b -> a prob 0.5 reward 1; b -> b prob 0.5 reward 1 }"""
    solution = mdpdsl.solve(mdpdsl.loads(text))
    assert leaps and solution.trace[-1].residual == pytest.approx(2 / 3)
    exact = 50000 * 2 / 3 + np.array([-4 / 9, 2 / 9])
    assert solution.values == pytest.approx(exact, abs=solution.error_bound, rel=0)


def test_the_chance_of_a_rare_event_keeps_its_digits(leaps):
    text = """horizon 90; state x: 0..3; start x == 0; terminal x == 3 value 1
        action stay { x' = x }
        action try { up ~ bernoulli(1e-20); x' = x + up }"""
    solution = mdpdsl.solve(mdpdsl.loads(text))
    assert solution.start_value == pytest.approx(comb(90, 3) * 1e-60, rel=1e-9, abs=0)


def test_no_leap_misses_a_tolerance_that_the_steps_would_meet(leaps):
    mdp = mdpdsl.loads("horizon 900; discount 0.5; states a; action wait { a -> a reward 1 }")
    stepped = mdpdsl.solve(mdp, algorithm="value-iteration")
    assert not leaps
    assert mdpdsl.solve(mdp, tolerance=stepped.error_bound).converged and leaps
