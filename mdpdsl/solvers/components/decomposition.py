"""Solves the strongly connected components of a model in order, each after all that it leads to."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import EPSILON, UNDERFLOW, Floats, Indices, Position
from mdpdsl.core.kernels import kernel, kernel_routine, uncounted_helper
from mdpdsl.model.operator import TIE
from mdpdsl.model.sparse import Dynamics
from mdpdsl.solvers.components.component import (
    ONE,
    Arithmetic,
    Component,
    PartialSolution,
    extract,
    on_leaving,
)
from mdpdsl.solvers.components.elimination import NEVER_ENDS, SOLVED, TOO_DENSE
from mdpdsl.solvers.components.iteration import gauss_seidel, policy_iteration
from mdpdsl.solvers.components.proof import doubts, raise_errors, solve_for_errors
from mdpdsl.solvers.components.qualitative import settle_from_graph
from mdpdsl.solvers.graph.digraph import StrongComponents
from mdpdsl.solvers.operators.sparse import Noise

_FIRST_SWEEPS = 32  # take about as long as policy iteration by elimination
_CYCLE_PASSES = 30  # about what a component with cycles takes, in passes over it


class Effort(NamedTuple):
    """How hard to try on a component before giving it back unproved."""

    sweeps: int  # where elimination would fill the matrix
    improvements: int
    dense_states: int  # that may be eliminated whatever the cost
    both_ways: bool  # whether sweeps alternate in direction, as suits a lattice


def in_doubles(noise: Noise) -> Arithmetic:
    return Arithmetic(EPSILON, TIE, noise.probability, noise.reward + UNDERFLOW)


class Decomposition:
    """A solution in the making. The arrays of `dynamics` hold doubles, or objects."""

    def __init__(
        self,
        dynamics: Dynamics,
        discount: float,
        arithmetic: Arithmetic,
        components: StrongComponents,
    ) -> None:
        self._model, self._components = (dynamics, discount, arithmetic), components
        values = dynamics.terminal_value.copy()
        self.solution = PartialSolution(
            values, np.zeros_like(values), dynamics.choice_start[:-1].copy()
        )

    def unproved(self, effort: Effort, passed_over: Indices) -> Iterator[Indices]:
        """Solve, pausing with the states of each component that is passed over or not proved.

        They have an infinite error, and the caller may give them a better solution.
        """
        dynamics, (order, start, _) = self._model[0], self._components
        cyclic = len(order) - (len(start) - 1)  # about how many states are on cycles
        cyclic -= int((start[1:][passed_over] - start[passed_over] - 1).sum())
        solver = _solve_components if cyclic else _solve_acyclic
        run = solver.interpreted
        if dynamics.reward.dtype != object:
            passes = 3 + _CYCLE_PASSES * cyclic // len(order)
            run = solver.for_work(passes * (len(dynamics.probability) + len(dynamics.reward)))
        at = 0
        for end in [*passed_over.tolist(), len(start) - 1]:
            while at <= min(end, len(start) - 2):
                at = run(*self._model, effort, self._components, self.solution, at, end)
                if at < len(start) - 1:
                    states = order[start[at] : start[at + 1]]
                    self.solution.errors[states] = np.inf
                    yield states
                at += 1


@kernel
def _solve_components(
    dynamics: Dynamics,
    discount: float,
    arithmetic: Arithmetic,
    effort: Effort,
    components: StrongComponents,
    solved: PartialSolution,
    first: int,
    last: int,
) -> int:
    """Returns the first component that it cannot prove, or `last`."""
    while True:
        first = _back_up_all(
            dynamics, discount, arithmetic, effort, components, solved, first, last
        )
        if first == last:
            return first
        states = components.order[components.start[first] : components.start[first + 1]]
        if len(states) == 1 or not _solve_cycles(
            dynamics, discount, arithmetic, effort, states, components.position, solved
        ):
            return first
        first += 1


@uncounted_helper
def _back_up_all(
    dynamics: Dynamics,
    discount: float,
    arithmetic: Arithmetic,
    effort: Effort,
    components: StrongComponents,
    solved: PartialSolution,
    first: int,
    last: int,
) -> int:
    """As `_solve_components`, for as long as each has one state."""
    for component in range(first, last):
        begin, end = components.start[component], components.start[component + 1]
        state = components.order[begin]
        if end - begin > 1 or not _back_up(dynamics, discount, arithmetic, solved, state):
            return component
    return last


# A model without cycles is spared compiling all the rest.
_solve_acyclic = kernel(_back_up_all)


@uncounted_helper
def _back_up(
    dynamics: Dynamics,
    discount: float,
    arithmetic: Arithmetic,
    solved: PartialSolution,
    state: Position,
) -> bool:
    """A state alone in its component is solved by one backup."""
    first, last = dynamics.choice_start[state], dynamics.choice_start[state + ONE]
    if first == last:
        return True
    value = highest = -np.inf
    own_error, chosen = 0.0, np.uint64(first)
    for choice in range(np.uint64(first), np.uint64(last)):
        q, size, error, _ = on_leaving(dynamics, discount, arithmetic, solved, state, choice)
        if q - value > arithmetic.tie * size:
            value, own_error, chosen = q, error, np.uint64(choice)
        if not q + error <= highest:
            highest = q + error if q + error < np.inf else np.inf
    if not abs(value) < 1e300:
        return False
    solved.values[state], solved.choices[state] = value, chosen
    solved.errors[state] = max(own_error, highest - value)
    return True


@kernel_routine
def _solve_cycles(
    dynamics: Dynamics,
    discount: float,
    arithmetic: Arithmetic,
    effort: Effort,
    states: Indices,
    position: Indices,
    solved: PartialSolution,
) -> bool:
    part = extract(dynamics, discount, arithmetic, solved, states, position)
    values = np.zeros(len(states), part.reward.dtype)
    errors, policy = np.zeros_like(values), part.choice_start[:-1].copy()
    has_exact_rewards = arithmetic.reward_noise <= UNDERFLOW
    proved = (
        has_exact_rewards and settle_from_graph(part, arithmetic.tie, values, errors, policy)
    ) or _solve_by_numbers(part, arithmetic, effort, values, errors, policy)
    for place in range(len(states)):
        state, is_finite = states[place], abs(values[place]) < 1e300
        solved.values[state] = values[place] if is_finite else 0.0
        solved.errors[state], solved.choices[state] = errors[place], part.origin[policy[place]]
        proved = proved and is_finite
    return proved


@kernel_routine
def _solve_by_numbers(
    part: Component,
    arithmetic: Arithmetic,
    effort: Effort,
    values: Floats,
    errors: Floats,
    policy: Indices,
) -> bool:
    _, most, dense_states, both_ways = effort
    sweeps, tie = _FIRST_SWEEPS, arithmetic.tie
    if not gauss_seidel(part, values, policy, tie, sweeps, both_ways):
        status = policy_iteration(part, part.reward, values, policy, tie, most, dense_states)
        sweeps = _FIRST_SWEEPS // 4 if status == SOLVED else effort.sweeps
        if status == NEVER_ENDS or (
            status == TOO_DENSE and not gauss_seidel(part, values, policy, tie, sweeps, both_ways)
        ):
            return False
    doubt, slack = doubts(part, arithmetic, values, policy)
    return raise_errors(part, doubt, slack, errors, sweeps, both_ways) or solve_for_errors(
        part, doubt, slack, errors, policy, tie, most, dense_states
    )
