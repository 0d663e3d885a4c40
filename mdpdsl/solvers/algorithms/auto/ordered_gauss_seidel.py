"""In-place sweeps in a band that moves outward from where the values come from.

In a deep model a plain sweep carries news one step. Here each state is backed up several times
while the band passes over it, with those before it already settled, and all of it in the cache.
"""

from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Flags, Floats, Indices, starts_of
from mdpdsl.core.kernels import kernel
from mdpdsl.core.parallel import balanced_parts, in_parallel
from mdpdsl.model.sparse import Dynamics, successor_of
from mdpdsl.solvers.graph.model_graph import ModelGraph, Paths
from mdpdsl.solvers.operators.rows import HUGE
from mdpdsl.solvers.operators.sparse import SparseOperator

DEEP = 20  # steps from the goals
_MOST_SHARING = 4  # a sweep in place cannot share distributions
_ONE = np.uint64(1)


class _Unrolled(NamedTuple):
    """The choices in the order of the sweep, each repeated until it leaves its state.

    The discount is in the weights. A choice that never leaves has the reward -inf.
    """

    choice_start: Indices
    reward: Floats
    steps: Floats  # the discounted number of repeats
    outcome_start: Indices
    successor: Indices  # by position in the order
    weight: Floats


class OrderedSweeps:
    def __init__(self, bellman: SparseOperator, order: Indices, layer_start: Indices) -> None:
        """`order` lists every state; those past the last layer are not swept."""
        self._bellman, self._order, self._layer_start = bellman, order, layer_start
        self._unrolled = _unrolled(bellman, order)

    def pessimistic(self) -> Floats:
        """Values so low that no state is tempted by a successor that the band has yet to reach."""
        bellman, dynamics = self._bellman, self._bellman.dynamics
        best = bellman.backup(np.zeros(bellman.state_count)).low
        steps = 1 / max(1 - bellman.discount, 0.1 / len(self._layer_start))
        floor = min(best, 0.0) * steps + min(float(dynamics.terminal_value.min()), 0.0)
        return np.where(bellman.is_terminal, dynamics.terminal_value, floor)

    def sweep(self, values: Floats, width: int, level: float = 0.0) -> Floats:
        """One pass of a band that is `width` steps wide, with `level` taken off every reward."""
        unrolled, moved = self._unrolled, values[self._order]
        if level:
            unrolled = unrolled._replace(reward=unrolled.reward - level * unrolled.steps)
        _move_band.for_work(width * len(unrolled.weight))(unrolled, moved, self._layer_start, width)
        swept = np.empty_like(moved)
        swept[self._order] = moved
        return swept


def outward_from(bellman: SparseOperator, goals: Paths | Flags | None) -> OrderedSweeps | None:
    """The band, unless the model is shallow or too dear to sweep in place.

    The goals are by default the states that cannot be left.
    """
    goals = absorbing_states(bellman) if goals is None else goals
    if not ((isinstance(goals, Paths) or goals.any()) and suits_sweeps_in_place(bellman)):
        return None
    if not isinstance(goals, Paths):
        structure = ModelGraph(bellman.dynamics)
        goals = structure.paths_to(goals, structure.every_choice)
    layer_start = starts_of(np.bincount(goals.distance[goals.order]))
    if len(layer_start) <= DEEP:
        return None
    order = np.append(goals.order, np.flatnonzero(goals.distance < 0)).astype(np.uint32)
    return OrderedSweeps(bellman, order, layer_start)


def downhill(bellman: SparseOperator, values: Floats, level: float) -> Floats:
    """A sweep from the best state to the worst: the order in which news travels to a good one."""
    if not suits_sweeps_in_place(bellman):
        return values
    order = np.argsort(-values).astype(np.uint32)
    return OrderedSweeps(bellman, order, np.array([0, len(order)], np.uint32)).sweep(
        values, 2, level
    )


def absorbing_states(bellman: SparseOperator) -> Flags:
    """Those that cannot be left."""
    return _absorbing.for_work(bellman.state_count)(bellman.dynamics)


def suits_sweeps_in_place(bellman: SparseOperator) -> bool:
    return bellman.transition_count <= min(_MOST_SHARING * bellman.work, HUGE)


def _unrolled(bellman: SparseOperator, order: Indices) -> _Unrolled:
    dynamics, choices = bellman.dynamics, len(bellman.dynamics.reward)
    position = np.empty_like(order)
    position[order] = np.arange(len(order), dtype=np.uint32)
    unrolled = _Unrolled(
        starts_of(np.diff(dynamics.choice_start)[order]),
        np.empty(choices),
        np.empty(choices),
        np.zeros(choices + 1, np.uint32),
        np.empty(bellman.transition_count, np.uint32),
        np.empty(bellman.transition_count),
    )
    first_outcome = starts_of(_count_outcomes(dynamics)[order])
    run = _unroll.for_work(bellman.transition_count)
    arguments = (dynamics, bellman.discount, position, first_outcome, unrolled)
    in_parallel(lambda part: run(*arguments, *part), balanced_parts(first_outcome))
    return unrolled


@kernel
def _absorbing(dynamics: Dynamics) -> Flags:
    absorbing = np.ones(len(dynamics.choice_start) - 1, np.bool_)
    for state in range(len(absorbing)):
        for choice in range(dynamics.choice_start[state], dynamics.choice_start[state + 1]):
            row = dynamics.distribution[choice]
            first, last = dynamics.outcome_start[row], dynamics.outcome_start[row + 1]
            if last - first > 1 or successor_of(dynamics, row, first) != state:
                absorbing[state] = False
                break
    return absorbing


@kernel
def _count_outcomes(dynamics: Dynamics) -> Indices:
    counts = np.zeros(len(dynamics.choice_start) - 1, np.uint32)
    for state in range(len(counts)):
        for choice in range(dynamics.choice_start[state], dynamics.choice_start[state + 1]):
            row = dynamics.distribution[choice]
            counts[state] += dynamics.outcome_start[row + 1] - dynamics.outcome_start[row]
    return counts


@kernel
def _unroll(
    dynamics: Dynamics,
    discount: float,
    position: Indices,
    first_outcome: Indices,
    unrolled: _Unrolled,
    first_state: int,
    last_state: int,
) -> None:
    for state in range(first_state, last_state):
        new = np.uint64(unrolled.choice_start[position[state]])
        at = np.uint64(first_outcome[position[state]])
        first, last = dynamics.choice_start[state], dynamics.choice_start[state + 1]
        for choice in range(np.uint64(first), np.uint64(last)):
            row = dynamics.distribution[choice]
            begin, end = dynamics.outcome_start[row], dynamics.outcome_start[row + 1]
            leaving = 1 - discount
            for outcome in range(np.uint64(begin), np.uint64(end)):
                if successor_of(dynamics, row, outcome) != state:
                    leaving += discount * dynamics.probability[outcome]
            steps = 1 / leaving if leaving > 1e-100 else 0.0
            for outcome in range(np.uint64(begin), np.uint64(end)):
                target, weight = successor_of(dynamics, row, outcome), dynamics.probability[outcome]
                unrolled.successor[at] = position[target]
                unrolled.weight[at] = discount * weight * steps if target != state else 0.0
                at += _ONE
            unrolled.reward[new] = dynamics.reward[choice] * steps if steps else -np.inf
            unrolled.steps[new] = steps
            new += _ONE
            unrolled.outcome_start[new] = at


@kernel
def _move_band(unrolled: _Unrolled, values: Floats, layer_start: Indices, width: int) -> None:
    depth = len(layer_start) - 1
    successor, weight = unrolled.successor, unrolled.weight
    for front in range(1, depth + width):
        first, last = layer_start[max(front - width, 0)], layer_start[min(front, depth)]
        choice = np.uint64(unrolled.choice_start[first])
        at = np.uint64(unrolled.outcome_start[choice])
        for state in range(np.uint64(first), np.uint64(last)):
            best, last_choice = -np.inf, np.uint64(unrolled.choice_start[state + _ONE])
            while choice < last_choice:
                q = unrolled.reward[choice]
                choice += _ONE
                end = np.uint64(unrolled.outcome_start[choice])
                while at < end:
                    q += weight[at] * values[successor[at]]
                    at += _ONE
                if q > best:
                    best = q
            if best > -np.inf:
                values[state] = best
