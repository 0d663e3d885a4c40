"""The moments of long rows, and the backups that pass over rows because of them."""

from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mdpdsl
from tests.formats.support import without_runs
from tests.solvers import oracle
from tests.solvers.internals import SparseOperator, compacted, largest, lines_above, moments_of

STATES, ACTIONS = 321, 10  # the last block of states has one member
X = np.arange(STATES) / STATES


@cache
def model():
    """Bands that start and end anywhere in a block, some of one state, under close rewards."""
    rng = np.random.default_rng(2)
    centre = 0.7 * X[:, None, None] + np.arange(ACTIONS)[:, None] / 40
    first, last = rng.integers(80, size=(2, STATES, ACTIONS, 1))
    P = (
        np.exp(-8 * (X - centre) ** 2)
        * (np.arange(STATES) >= first)
        * (np.arange(STATES)[::-1] >= last)
    )
    P[::7, 3] = np.eye(STATES)[::-7]
    R = np.sqrt(X)[:, None] - (np.arange(ACTIONS) / 20) ** 2
    P /= P.sum(axis=2, keepdims=True)
    return mdpdsl.from_arrays(P, R, discount=0.95, layout="product")


@st.composite
def value_vectors(draw):
    shapes = [
        X,
        -np.sqrt(X),
        X**2,
        np.sin(40 * X),
        X > 0.4,
        np.random.default_rng(0).random(STATES),
    ]
    weights = st.sampled_from([0, 0, 0, 1e-13, 1e-3, 1, -1, 30, 1e9])
    return draw(st.sampled_from([0.0, -0.5, 1e12])) + sum(draw(weights) * each for each in shapes)


def test_imported_and_compiled_rows_have_the_same_moments():
    dynamics = model().dynamics
    assert len(dynamics.moments)
    again = compacted(without_runs(model()).dynamics)
    assert again.moments == pytest.approx(dynamics.moments, rel=1e-13)


@settings(max_examples=40)
@given(value_vectors(), st.integers(0, STATES * ACTIONS - 1))
def test_the_lines_bound_the_exact_mean(values, choice):
    dynamics = model().dynamics
    lines = lines_above(values, 4 * SparseOperator(dynamics, 0.95).rounding(largest(values)))
    begin, end, line = moments_of(dynamics, dynamics.distribution[choice])
    _, successor, probability = dynamics.gather([choice])
    chances = [Fraction(each) for each in probability]
    mean = sum(p * Fraction(v) for p, v in zip(chances, values[successor], strict=True)) / sum(
        chances
    )
    assert dynamics.moments[begin:end] @ lines[line : line + end - begin] >= mean


@settings(max_examples=60)
@given(st.lists(value_vectors(), min_size=2, max_size=4))
def test_passing_over_rows_changes_no_digit(vectors):
    skipping = SparseOperator(model().dynamics, 0.95)
    for values in vectors:
        whole = SparseOperator(model().dynamics, 0.95)
        found, expected = (each.with_first_ties(each.backup(values)) for each in (skipping, whole))
        assert np.array_equal(found.improved, expected.improved)
        assert np.array_equal(found.choices, expected.choices)
        assert (found.low, found.high) == (expected.low, expected.high)


def test_the_answer_is_that_of_dense_algebra():
    mdp = model()
    answer = mdpdsl.solve(mdp).answer
    earned = oracle.worth(mdp, oracle.weights_of(mdp, answer.policy))
    q = mdp.dynamics.reward + 0.95 * oracle.dense(mdp) @ earned
    assert q.reshape(STATES, ACTIONS).max(axis=1) == pytest.approx(earned, abs=1e-9)
    assert answer.values == pytest.approx(earned, abs=answer.error_bound + 1e-11, rel=0)
