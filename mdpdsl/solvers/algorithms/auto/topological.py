"""Decompose first: solve each strongly connected component on its own, after its successors.

The kernel proves most components. One that it cannot prove is solved as a model of its own.
"""

from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np

from mdpdsl.core.arrays import Floats, Indices, gather_runs, starts_of
from mdpdsl.core.kernels import kernel
from mdpdsl.model.sparse import NO_INDICES, Dynamics, successor_of
from mdpdsl.solvers.bounds.problem import Estimate
from mdpdsl.solvers.components.component import PartialSolution
from mdpdsl.solvers.components.decomposition import Decomposition, Effort, in_doubles
from mdpdsl.solvers.graph.digraph import StrongComponents
from mdpdsl.solvers.graph.model_graph import strong_components
from mdpdsl.solvers.operators.restriction import select
from mdpdsl.solvers.operators.sparse import SparseOperator

# Solves the dynamics of one component, whose ways out end in terminal states.
type ComponentSolver = Callable[[Dynamics], Estimate]

_EFFORT = Effort(sweeps=256, improvements=50, dense_states=0, both_ways=False)
# On a lattice, a choice has a successor or more that lie ahead in any order, and both sweeps and
# elimination are slow. In a protocol or a countdown, most choices have none.
_MOST_BACKWARD = 0.75
_LARGE = 2000  # states: trying the kernel on fewer costs less than handing them over
_SAMPLED_STATES = 200
_NEARLY_ALL = 0.9


class Topological:
    """The decomposition of one model, run as far as the kernel alone can take it."""

    def __init__(self, bellman: SparseOperator) -> None:
        self.bellman, dynamics = bellman, bellman.dynamics
        components = strong_components(dynamics)
        large = np.flatnonzero(np.diff(components.start) >= _LARGE).astype(np.uint32)
        tangled = large[_backward_moves(dynamics, components, large) > _MOST_BACKWARD]
        arithmetic = in_doubles(bellman.noise)
        decomposition = Decomposition(dynamics, bellman.discount, arithmetic, components)
        self._solved = decomposition.solution
        self._unproved: Iterator[Indices] = decomposition.unproved(_EFFORT, tangled)
        self._stuck = next(self._unproved, NO_INDICES)

    @property
    def is_solved(self) -> bool:
        return not len(self._stuck)

    @property
    def is_one_component(self) -> bool:
        """Whether what is left is so nearly the whole model that taking it out would not pay."""
        return len(self._stuck) >= _NEARLY_ALL * int((~self.bellman.is_terminal).sum())

    def finish(self, solve_component: ComponentSolver) -> Estimate:
        for states in () if self.is_solved else chain([self._stuck], self._unproved):
            _solve_apart(self.bellman.dynamics, np.sort(states), self._solved, solve_component)
        values, errors, choices = self._solved
        return Estimate(values, choices, float(errors.max()), errors)


def _solve_apart(
    dynamics: Dynamics, states: Indices, solved: PartialSolution, solve_component: ComponentSolver
) -> None:
    choice_start, origin = gather_runs(dynamics.choice_start, states)
    part = select(dynamics, origin, choice_start)
    successor = part.successor
    members, numbers = np.unique(np.append(states, successor), return_inverse=True)
    own = numbers[: len(states)]
    counts, terminal_value = np.zeros(len(members), np.uint32), solved.values[members]
    counts[own], terminal_value[own], solved.errors[states] = np.diff(choice_start), 0.0, 0.0
    found = solve_component(
        part._replace(
            choice_start=starts_of(counts),
            listed=numbers[len(states) :].astype(np.uint32),
            run_from=NO_INDICES,
            terminal_value=terminal_value,
        )
    )
    # A value is a mean over the ways out, so it inherits no more than their largest error.
    solved.errors[states] = found.errors_or_bound[own] + solved.errors[members].max()
    solved.values[states], solved.choices[states] = found.values[own], origin[found.choices[own]]


@kernel
def _backward_moves(dynamics: Dynamics, components: StrongComponents, asked: Indices) -> Floats:
    """How many successors of a choice a sweep has yet to reach, on average over a sample."""
    moves = np.zeros(len(asked))
    for at in range(len(asked)):
        begin, end = components.start[asked[at]], components.start[asked[at] + 1]
        choices = 0
        for place in range(begin, end, (end - begin) // _SAMPLED_STATES):
            state = components.order[place]
            for choice in range(dynamics.choice_start[state], dynamics.choice_start[state + 1]):
                row, choices = dynamics.distribution[choice], choices + 1
                for outcome in range(dynamics.outcome_start[row], dynamics.outcome_start[row + 1]):
                    if components.position[successor_of(dynamics, row, outcome)] > place:
                        moves[at] += 1
        moves[at] /= choices
    return moves
