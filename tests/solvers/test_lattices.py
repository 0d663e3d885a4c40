"""Walks with drift on lattices, whose linear systems are the hardest, against dense algebra."""

import numpy as np
import pytest
from scipy.sparse import csr_array

import mdpdsl
from tests.solvers.internals import (
    Chain,
    LinearSolverState,
    LinearSystem,
    Settings,
    direct,
    listening,
    narrow_band,
    solve,
)


def lattice(seed, shape, actions=1, edges="clip"):
    """Each action steps to the neighbours with chances of its own. Returns P and R."""
    rng, count = np.random.default_rng(seed), int(np.prod(shape))
    places = np.array(np.unravel_index(np.arange(count), shape))
    units = np.eye(len(shape), dtype=int)
    steps = [0 * units[0], *units, *-units]
    successors = [np.ravel_multi_index(places + step[:, None], shape, edges) for step in steps]
    cells = (np.tile(np.arange(count), len(steps)), np.concatenate(successors))
    chances = rng.dirichlet(np.full(len(steps), 3.0), actions)
    matrices = [csr_array((np.repeat(each, count), cells)) for each in chances]
    return matrices, rng.normal(size=(count, actions))


def chain_of(matrix):
    return Chain(matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32), matrix.data)


@pytest.mark.parametrize("method", ["smoothing", "multigrid", "direct"])
@pytest.mark.parametrize("discount", [0.9, 0.9999])
@pytest.mark.parametrize(
    ("shape", "edges"),
    [
        ((700,), "clip"),
        ((700,), "wrap"),
        ((130, 5), "clip"),
        ((20, 20), "wrap"),
        ((9,) * 3, "clip"),
    ],
)
def test_each_method_solves_the_system(method, discount, shape, edges):
    (matrix,), rewards = lattice(1, shape, edges=edges)
    exact = np.linalg.solve(np.eye(len(rewards)) - discount * matrix.toarray(), rewards[:, 0])
    system = LinearSystem(chain_of(matrix), discount, solver_state=LinearSolverState(method))
    assert system.solve(rewards[:, 0]) == pytest.approx(exact, abs=1e-10 * np.abs(exact).max())


def test_only_short_moves_make_a_band():
    def band(*arguments):
        return narrow_band(chain_of(lattice(0, *arguments)[0][0]))

    assert (band((700,)), band((130, 5))) == ((1, 1), (5, 5))
    assert band((700,), 1, "wrap") is band((30, 30)) is None


def test_drift_in_three_dimensions_is_left_to_smoothing():
    """Multigrid takes several times as long there, and factorising a hundred times."""
    (matrix,), rewards = lattice(2, (16,) * 3)
    system = LinearSystem(chain_of(matrix), 0.999, solver_state=(experience := LinearSolverState()))
    solution = system.solve(rewards[:, 0], goal=1e-8)
    assert np.abs(rewards[:, 0] + 0.999 * (matrix @ solution) - solution).max() <= 2e-8
    assert experience.method == "smoothing"


@pytest.mark.parametrize(
    ("seed", "objective"),
    [(3, {"discount": 0.999999}), (9, {"discount": 0.999999}), (7, {"average": True})],
)
def test_rough_evaluations_do_not_run_away(seed, objective):
    """Each of these diverges if every evaluation may leave a fixed share of the residual."""
    matrices, rewards = lattice(seed, (600,), actions=20, edges="wrap")
    answer = solve(mdpdsl.from_arrays(matrices, rewards, **objective), Settings())
    assert answer.converged and answer.error_bound < 1e-3
    states, chances = np.arange(len(rewards)), np.array([each.toarray() for each in matrices])
    system = np.eye(len(states)) - objective.get("discount", 1) * chances[answer.policy, states]
    system[:, 0] = 1  # the first unknown is the reward per step, and the rest are relative values
    rate, *relative = np.linalg.solve(system, rewards[states, answer.policy])
    q = rewards.T + objective.get("discount", 1) * chances @ np.array([0, *relative])
    assert q.max(axis=0) == pytest.approx(q[answer.policy, states], abs=1e-6)
    expected = rate / (1 - objective.get("discount", 0))
    assert answer.values[0] == pytest.approx(expected, rel=1e-8, abs=answer.error_bound)


def test_the_digits_do_not_depend_on_the_number_of_cores(monkeypatch):
    rng = np.random.default_rng(0)
    chances = rng.random((2, 1111, 1111)) ** 8
    dense = (chances / chances.sum(axis=2, keepdims=True), rng.random((1111, 2)))
    for arrays in (dense, lattice(0, (36,) * 3, actions=2)):
        mdp, found = mdpdsl.from_arrays(*arrays, discount=0.95), set()
        for cores in (1, 2, 3):
            monkeypatch.setattr("mdpdsl.core.parallel.core_count", lambda cores=cores: cores)
            found.add(solve(mdp, Settings()).values.tobytes())
        assert len(found) == 1


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("SUPERLU_MALLOC fails for buf")])
def test_factors_that_do_not_fit_give_way_to_multigrid(error, monkeypatch):
    def refuse(*arguments, **options):
        raise error

    monkeypatch.setattr(direct, "splu", refuse)
    (matrix,), rewards = lattice(1, (30, 30))
    exact = np.linalg.solve(np.eye(len(rewards)) - 0.999 * matrix.toarray(), rewards[:, 0])
    system = LinearSystem(chain_of(matrix), 0.999, solver_state=LinearSolverState("direct"))
    assert system.solve(rewards[:, 0]) == pytest.approx(exact, abs=1e-10 * np.abs(exact).max())


@pytest.mark.parametrize("objective", [{"discount": 0.999}, {"average": True}])
def test_a_solve_that_runs_out_of_memory_returns_what_it_had_proved(objective):
    def run_out(progress):
        if progress.iteration == 2:
            raise MemoryError

    mdp = mdpdsl.from_arrays(*lattice(0, (30, 30), actions=3), **objective)
    with listening(run_out), pytest.warns(mdpdsl.ConvergenceWarning, match="Memory ran out"):
        cut_short = mdpdsl.solve(mdp)
    assert not cut_short.converged and "Memory ran out" in cut_short.to_text()
    assert np.abs(cut_short.values - mdpdsl.solve(mdp).values).max() <= cut_short.error_bound < 1e5
