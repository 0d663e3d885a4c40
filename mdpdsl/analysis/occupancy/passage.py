"""How often a Markov chain arrives in each state before it stops."""

from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import EPSILON, Floats, largest
from mdpdsl.solvers.linalg.chain import Chain
from mdpdsl.solvers.linalg.system import LinearSolverState, LinearSystem

_ROUGH_GOAL = 0.01  # expected times to within 1%
_SHRINK = 1e-12  # of the residual, in each refinement
_MOST_REFINEMENTS = 3
_WANTED_ERROR = 1e-10  # relative
_LARGEST_ERROR = 1e-5


class Passage(NamedTuple):
    arrivals: Floats  # (states,) expected
    steps: Floats  # (states,) roughly, until the process stops


class PassageSolver:
    """For chains that are alike: once one has needed factorising, the others go straight to it."""

    def __init__(self) -> None:
        self._solver_states: list[LinearSolverState] = []

    def passage(self, chain: Chain, first: Floats) -> Passage | None:
        """For a process that begins by `first` and surely stops. None if doubles cannot tell.

        What the residual leaves unexplained in a state goes on for that state's expected time, so
        those times bound the error. A small residual alone would miss a trap that is as hard to
        leave as to enter.
        """
        if not len(chain.successor):
            return Passage(first, np.zeros(len(first)))
        time = self._expected_time(chain)
        if time is None:
            return None
        backwards = self._system(chain.transposed(), 1.0)
        arrivals, residual = np.zeros(len(first)), first
        for _ in range(_MOST_REFINEMENTS):
            arrivals = arrivals + backwards.solve(residual, goal=_SHRINK * largest(residual))
            residual = backwards.residual(first, arrivals)
            unexplained = np.abs(residual) + EPSILON * np.abs(arrivals)
            total = max(np.abs(arrivals).sum(), first.sum())
            error = max(
                float(unexplained.sum() / first.sum()), float(2 * unexplained @ time / total)
            )
            if error <= _WANTED_ERROR:
                break
        return Passage(np.maximum(arrivals, 0.0), time - 1) if error <= _LARGEST_ERROR else None

    def discounted_arrivals(
        self, chain: Chain, first: Floats, discount: float, goal: float
    ) -> Floats:
        return self._system(chain.transposed(), discount).solve(first, goal=goal)

    def _expected_time(self, chain: Chain) -> Floats | None:
        """The states that are passed from each state on: at least half of the true number."""
        ones, system = np.ones(chain.state_count), self._system(chain, 1.0)
        time = system.solve(ones, goal=_ROUGH_GOAL)
        return (
            time if largest(system.residual(ones, time)) + EPSILON * largest(time) < 0.5 else None
        )

    def _system(self, chain: Chain, discount: float) -> LinearSystem:
        is_direct = any(each.method == "direct" for each in self._solver_states)
        self._solver_states.append(
            LinearSolverState("direct") if is_direct else LinearSolverState()
        )
        order = chain.graph.strong_components().order
        return LinearSystem(chain, discount, order, self._solver_states[-1])
