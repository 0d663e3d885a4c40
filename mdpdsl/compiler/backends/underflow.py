"""Successors whose chances are too small for a double, in a model that may run for ever.

Such a successor is missing from the arrays. That changes no digit if the process soon ends or
forgets where it was. It may change everything if it is the only way out of an end component, or
leads to an infinite value.
"""

import numpy as np
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import connected_components

from mdpdsl.core.arrays import Flags, Floats, Integers, owners
from mdpdsl.core.diagnostics import ModelError, Span, fault
from mdpdsl.core.kernels import kernel
from mdpdsl.model.sparse import Dynamics, successor_of

_MOST_SWEEPS = 8  # together they take less time than building the graph does


def refusal(span: Span) -> ModelError:
    return fault(
        "chance-underflow",
        "this draw has outcomes with chances below 1e-300, too small to compute, "
        "and over an endless run, or beside an infinite value, the answer may depend on them",
        span,
        "bound the draw with `min` or a narrower range, or give the model a discount or a horizon",
    )


def has_ruin(dynamics: Dynamics, final_value: Floats | None) -> bool:
    """Whether some state is infinitely bad."""
    ends = dynamics.terminal_value if final_value is None else final_value
    is_sound = dynamics.is_terminal
    is_sound[owners(dynamics.choice_start)[dynamics.reward > -np.inf]] = True
    return bool(ends.min() == -np.inf or not is_sound.all())


def sensitive_choices(dynamics: Dynamics, is_average: bool, has_all_states: bool) -> Integers:
    """The choices in which a missing successor may change a value, wherever it leads."""
    if is_average and has_all_states and _soon_communicates(dynamics):
        return np.zeros(0, np.int64)
    graph, everything = _ChoiceGraph(dynamics), np.ones(len(dynamics.reward), np.bool_)
    if not has_all_states:
        return np.flatnonzero(everything)
    if is_average:  # with one end component, every state has the same gain
        inside, component = graph.end_components(everything)
        is_single = len(np.unique(component[graph.owner[inside]])) == 1
        return np.flatnonzero(inside & (not is_single))
    inside, _ = graph.end_components(dynamics.reward >= 0)
    is_safe = dynamics.is_terminal
    is_safe[graph.owner[inside]] = True
    if (dynamics.reward[inside] > 0).any() or not graph.all_reach(is_safe):
        return np.flatnonzero(everything)  # some value is infinite
    return np.flatnonzero(inside)


def _soon_communicates(dynamics: Dynamics) -> bool:
    """Whether a few sweeps show that all states reach each other. They copy nothing."""
    from_first, to_first = (np.arange(dynamics.state_count) == 0 for _ in range(2))
    for sweep in range(_MOST_SWEEPS):
        _sweep_reach(dynamics, from_first, to_first, sweep % 2 == 1)
        if from_first.all() and to_first.all():
            return True
    return False


@kernel
def _sweep_reach(dynamics: Dynamics, from_first: Flags, to_first: Flags, backward: bool) -> None:
    for place in range(len(to_first)):
        state = len(to_first) - 1 - place if backward else place
        for choice in range(dynamics.choice_start[state], dynamics.choice_start[state + 1]):
            row = dynamics.distribution[choice]
            for outcome in range(dynamics.outcome_start[row], dynamics.outcome_start[row + 1]):
                successor = successor_of(dynamics, row, outcome)
                from_first[successor] |= from_first[state]
                to_first[state] |= to_first[successor]


class _ChoiceGraph:
    """Its vertices are the states, then the distributions. A choice is an edge between the two."""

    def __init__(self, dynamics: Dynamics) -> None:
        self.states = dynamics.state_count
        self.size = self.states + len(dynamics.outcome_start) - 1
        self.owner = owners(dynamics.choice_start).astype(np.int64)
        self.target = dynamics.distribution + np.int64(self.states)
        self.source = owners(dynamics.outcome_start) + np.int64(self.states)
        self.successor = dynamics.successor.astype(np.int64)

    def _reversed(self, choices: Flags) -> csr_array:
        heads = np.concatenate((self.target[choices], self.successor))
        tails = np.concatenate((self.owner[choices], self.source))
        return csr_array((np.ones(len(heads), np.bool_), (heads, tails)), (self.size, self.size))

    def end_components(self, allowed: Flags) -> tuple[Flags, Integers]:
        """The allowed choices that lie in a maximal end component, and each vertex's component."""
        while True:
            edges = self._reversed(allowed)
            component = connected_components(edges, connection="strong")[1]
            # A state is removed with its last choice, a distribution with its first successor.
            left = np.bincount(edges.indices, minlength=self.size)
            left[self.states :] = 1
            left[self.source[component[self.source] != component[self.successor]]] = 0
            _remove_predecessors(edges.indptr, edges.indices, left, np.zeros(self.size, np.int64))
            kept = (
                allowed
                & (left[self.target] > 0)
                & (component[self.owner] == component[self.target])
            )
            if np.array_equal(kept, allowed):
                return kept, component
            allowed = kept

    def all_reach(self, is_goal: Flags) -> bool:
        edges = self._reversed(np.ones(len(self.owner), np.bool_))
        left = np.ones(self.size, np.int64)
        left[np.flatnonzero(is_goal)] = 0
        _remove_predecessors(edges.indptr, edges.indices, left, np.zeros(self.size, np.int64))
        return bool((left <= 0).all())


@kernel
def _remove_predecessors(
    start: Integers, listed: Integers, left: Integers, stack: Integers
) -> None:
    """A vertex with nothing `left` is removed, which takes one from each of its predecessors."""
    count = 0
    for vertex in range(len(left)):
        if left[vertex] == 0:
            stack[count] = vertex
            count += 1
    while count:
        count -= 1
        vertex = stack[count]
        for earlier in listed[start[vertex] : start[vertex + 1]]:
            left[earlier] -= 1
            if left[earlier] == 0:
                stack[count] = earlier
                count += 1
