"""Prioritized sweeping: always back up the state whose value may be the most out of date.

An iteration is as many backups as there are states. It starts from the exact Bellman errors; a
change then raises each predecessor's priority by as much as it could raise its error.
"""

from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Floats, Indices
from mdpdsl.core.kernels import kernel, kernel_helper
from mdpdsl.model.sparse import Dynamics
from mdpdsl.solvers.bounds.problem import Iterate, Iterates, Problem
from mdpdsl.solvers.linalg.chain import Chain
from mdpdsl.solvers.operators.loops import best_value
from mdpdsl.solvers.operators.mixture import merge_choices
from mdpdsl.solvers.settings import Settings


class TournamentTree(NamedTuple):
    """A tournament tree: node i holds the winner of nodes 2i and 2i + 1; the leaves are states."""

    priority: Floats
    winner: Indices


def prioritized_sweeping(problem: Problem, settings: Settings) -> Iterates:
    bellman = problem.bellman
    dynamics = bellman.dynamics
    influence = merge_choices(dynamics, np.ones(len(dynamics.reward)), greatest=True).transposed()
    backup = bellman.backup(problem.zero_values)
    while True:
        values = backup.values.copy()
        queue = TournamentTree(
            np.abs(backup.improved - values), np.empty(2 * len(values), np.uint32)
        )
        run = _back_up_by_priority.for_work(4 * bellman.transition_count)
        run(dynamics, bellman.discount, influence, queue, values)
        backup = bellman.backup(values)
        # States left waiting in the queue have not changed yet, but they still would.
        yield Iterate(backup, meets_theta=backup.residual < (settings.theta or 0.0))


@kernel_helper
def _play(queue: TournamentTree, node: int) -> None:
    left, right = queue.winner[2 * node], queue.winner[2 * node + 1]
    queue.winner[node] = left if queue.priority[left] >= queue.priority[right] else right


@kernel
def _back_up_by_priority(
    dynamics: Dynamics, discount: float, influence: Chain, queue: TournamentTree, values: Floats
) -> None:
    count = len(values)
    for leaf in range(count):
        queue.winner[count + leaf] = leaf
    for node in range(count - 1, 0, -1):
        _play(queue, node)
    for _ in range(count):
        state = queue.winner[1]
        if queue.priority[state] == 0:
            break
        best = best_value(dynamics, discount, values, state)
        change, values[state] = discount * abs(best - values[state]), best
        queue.priority[state] = 0.0
        node = (count + int(state)) // 2
        while node:
            _play(queue, node)
            node //= 2
        for edge in range(influence.start[state], influence.start[state + 1]):
            source = influence.successor[edge]
            queue.priority[source] += change * influence.probability[edge]
            node = (count + int(source)) // 2
            while node and queue.priority[queue.winner[node]] <= queue.priority[source]:
                queue.winner[node] = source
                node //= 2
