"""Arrays large enough for the compiled loops, and models whose rows are stored as runs."""

import numpy as np
import pytest
from scipy import sparse

import mdpdsl
from mdpdsl import Limits, from_arrays
from tests.formats.support import assert_sound, dense, refusal, values, without_runs

STATES, ACTIONS = 240, 12
FORMS = {
    "dense": np.asarray,
    "transposed": np.asfortranarray,
    "sparse": sparse.csr_array,
    "sparse with its zeros": lambda P: sparse.csr_array(
        (P.ravel(), np.tile(np.arange(STATES), len(P)), np.arange(0, P.size + 1, STATES)), P.shape
    ),
}
RUNS = {"full": True, "bands": True, "one hole": False, "holes": False, "scattered": False}


def chances(shape):
    rng = np.random.default_rng(3)
    P = rng.random((STATES * ACTIONS, STATES))
    if shape == "bands":
        first, last = rng.integers(40, size=(2, len(P), 1))
        P *= (np.arange(STATES) >= first) & (np.arange(STATES) < STATES - last)
    elif shape == "one hole":
        P[-1, 100] = 0
    elif shape != "full":
        P *= rng.random(P.shape) < (0.7 if shape == "holes" else 0.1)
    return P / P.sum(axis=1, keepdims=True)


def read(P, **options):
    pairs = np.arange(STATES * ACTIONS)
    R = -np.random.default_rng(4).random(len(pairs))
    indices = {"s_indices": pairs // ACTIONS, "a_indices": pairs % ACTIONS}
    return from_arrays(P, R, layout="pairs", **indices, **(options or {"discount": 0.9}))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", RUNS)
def test_the_rows_arrive_rescaled_in_memory_of_their_own(shape, form):
    expected = chances(shape)
    given = FORMS[form](expected * np.linspace(1 - 9e-7, 1 + 9e-7, len(expected))[:, None])
    mdp = read(given)
    (given.data if sparse.issparse(given) else given).fill(np.nan)
    assert_sound(mdp)
    assert mdp.dynamics.has_runs == RUNS[shape]
    assert mdp.summary["transitions"] == np.count_nonzero(expected)
    np.testing.assert_allclose(dense(mdp), expected, rtol=1e-14)


@pytest.mark.parametrize("form", ["dense", "sparse"])
@pytest.mark.parametrize("shape", ["bands", "scattered"])
@pytest.mark.parametrize(
    ("where", "chance", "code"),
    [
        (0, -1e-9, "bad-probability"),
        (120, np.nan, "bad-probability"),
        (-1, np.inf, "bad-probability"),
        (120, 0.5, "probability-sum"),
        (slice(None), 0.0, "probability-sum"),
    ],
)
def test_a_fault_is_found_and_placed(shape, form, where, chance, code):
    P = chances(shape)
    P[200 * ACTIONS + 7, where] = chance
    found = refusal(read, FORMS[form](P))
    assert found.code == code and "action `7` in state `200`" in found.message


@pytest.mark.parametrize("shift", [1, -1])
def test_a_run_that_leaves_the_states_is_refused(shift):
    P = sparse.csr_array(chances("full"))
    P.indices[-STATES:] += shift
    assert refusal(read, P).code == "unknown-state"


def test_successors_in_another_order_make_no_run():
    P = sparse.csr_array(chances("full"))
    P.indices[[5, 6]] = 6, 5
    mdp = read(P)
    assert not mdp.dynamics.has_runs
    np.testing.assert_allclose(dense(mdp), P.toarray(), rtol=1e-14)


@pytest.mark.parametrize("shape", ["bands", "scattered"])
def test_zeros_do_not_count_against_the_limit(shape):
    P = chances(shape)
    count = int(np.count_nonzero(P))
    assert read(P, discount=0.9, limits=Limits(transitions=count)).summary["transitions"] == count
    tight = Limits(transitions=count - 1)
    assert refusal(read, P, discount=0.9, limits=tight).code == "limit-transitions"


@pytest.mark.parametrize("shape", ["full", "scattered"])
def test_equal_rows_are_shared_among_many_distinct_ones(shape):
    P = np.tile(chances(shape), (2, 1)).reshape(STATES, 2 * ACTIONS, STATES)
    mdp = from_arrays(P, np.zeros(P.shape[:2]), discount=0.9, layout="product")
    assert len(mdp.dynamics.outcome_start) - 1 == STATES * ACTIONS


def with_and_without_runs(**options):
    mdp = read(chances("bands"), start=0, **options)
    return mdp, without_runs(mdp)


@pytest.mark.parametrize(
    ("options", "algorithms"),
    [
        ({"discount": 0.6}, "auto value-iteration gauss-seidel truncated-policy-iteration"),
        ({"discount": 0.2}, "policy-iteration prioritized-sweeping q-iteration"),
        ({"discount": 1, "terminal": list(range(90, 130))}, "auto gauss-seidel policy-iteration"),
        ({"average": True}, "auto value-iteration policy-iteration"),
        ({"horizon": 5}, "auto"),
    ],
)
def test_runs_are_solved_as_lists_are(options, algorithms):
    runs, lists = with_and_without_runs(**options)
    expected = mdpdsl.solve(lists)
    for algorithm in algorithms.split():
        found = mdpdsl.solve(runs, algorithm=algorithm)
        assert found.converged and found.policy == expected.policy
        assert found.values == pytest.approx(expected.values, abs=2e-6)
    found, expected = (mdpdsl.evaluate(mdp, "uniform") for mdp in (runs, lists))
    assert found.values == pytest.approx(expected.values, abs=2e-6)


def test_runs_are_simulated_planned_and_saved_as_lists_are(tmp_path):
    runs, lists = with_and_without_runs(discount=0.5)
    played, expected = (mdpdsl.simulate(mdp, episodes=50, seed=1) for mdp in (runs, lists))
    assert played.to_dict()["mean"] == expected.to_dict()["mean"]
    assert mdpdsl.plan(runs).to_dict()["action"] == mdpdsl.solve(lists).policy[0]
    mdpdsl.save(runs, tmp_path / "runs.npz")
    assert values(mdpdsl.load(tmp_path / "runs.npz")) == pytest.approx(values(lists), abs=2e-6)


def test_model_text_is_stored_as_runs_too():
    mdp = mdpdsl.loads(
        "discount 0.9; state x: 0..199\n"
        "action a(k: 0..19) { x' ~ normal(x / 2 + k, 50 + k, k..199); reward x / 200 - k / 50 }"
    )
    assert mdp.dynamics.has_runs
    assert_sound(mdp)
    assert np.array_equal((dense(mdp) > 0).argmax(axis=1), np.tile(np.arange(20), 200))
