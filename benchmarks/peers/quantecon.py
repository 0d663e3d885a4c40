"""QuantEcon's DiscreteDP: discounted models and finite horizons."""

import sys
import warnings
from functools import partial
from typing import Any

import numpy as np
from quantecon.markov import DiscreteDP, backward_induction
from scipy.sparse import csr_matrix

from benchmarks.peers.matrices import Clock, Matrices, Method
from benchmarks.timing import Timed
from benchmarks.workloads import TOLERANCE
from mdpdsl.core.arrays import Floats

# Above this share of non-zero entries, its dense form is tried as well.
DENSE_SHARE = 0.1
_SETTINGS: dict[str, dict[str, Any]] = {
    "policy iteration": {"method": "pi"},
    "modified policy iteration": {"method": "mpi"},
    "modified policy iteration, k=100": {"method": "mpi", "k": 100},
    "value iteration": {"method": "vi"},
}


def constructor_arguments(matrices: Matrices, dense: bool = False) -> tuple[Any, ...]:
    """The arguments of `DiscreteDP`, in its form with a row for each state and action."""
    states = matrices.state_of_choice
    actions = np.arange(len(states)) - matrices.choice_start[states]
    rows = matrices.transitions.toarray() if dense else csr_matrix(matrices.transitions)
    return matrices.reward, rows, matrices.objective.discount, states, actions


def methods(matrices: Matrices) -> dict[str, Method]:
    criterion, horizon = matrices.objective.criterion, matrices.objective.horizon
    if criterion not in ("discounted", "horizon"):
        return {}
    warnings.filterwarnings("ignore", "infinite horizon solution methods are disabled")
    share = matrices.transitions.nnz / (len(matrices.reward) * matrices.state_count)
    found: dict[str, Method] = {}
    for dense in (False, True) if share > DENSE_SHARE else (False,):
        problem = DiscreteDP(*constructor_arguments(matrices, dense))
        form = ", dense" if dense else ""
        # One step of each kind compiles its numba kernels.
        backward_induction(problem, 1)
        if horizon:
            found["backward induction" + form] = partial(_induct, problem, horizon)
            continue
        problem.solve("mpi", max_iter=1)
        for name, settings in _SETTINGS.items():
            found[name + form] = partial(_solve, problem, settings)
    return found


def _solve(problem: Any, settings: dict[str, Any], clock: Clock) -> Timed[Floats]:
    return clock(lambda: problem.solve(epsilon=TOLERANCE, max_iter=sys.maxsize, **settings).v)


def _induct(problem: Any, horizon: int, clock: Clock) -> Timed[Floats]:
    return clock(lambda: backward_induction(problem, horizon)[0][0])
