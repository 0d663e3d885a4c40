"""Bounded real-time dynamic programming (McMahan, Likhachev and Gordon, 2005), in batches.

A trial walks from the root. It backs up each node, takes the choice with the highest upper bound,
and draws a successor in proportion to its chance times its uncertainty. Expanding has a cost for
each call, so many trials walk to the fringe, and the nodes that they reach are expanded together.
"""

import numpy as np

from mdpdsl.analysis.planning.backups import back_up
from mdpdsl.analysis.planning.budget import Budget
from mdpdsl.analysis.planning.envelope import Envelope, ExplicitGraph
from mdpdsl.analysis.planning.proof import width
from mdpdsl.core.arrays import GOLDEN, Integers
from mdpdsl.core.kernels import kernel, kernel_helper

# Between two proofs, trials may back up about this many times as many nodes as are expanded.
_PATIENCE = 20
_WIDEST = 1e300  # stands for an infinite interval, in weights only
_ENDED = -1


def run_trials(envelope: Envelope, budget: Budget, tolerance: float) -> None:
    """Run trials until the budget is spent, the root's interval closes, or they find too little."""
    steps_left = _PATIENCE * envelope.expanded
    count = 1 + envelope.expanded // 64
    while steps_left > 0 and width(envelope.graph) > tolerance and not budget.is_spent(envelope):
        nodes, lengths = _walk_from(envelope, np.zeros(count, np.int64), steps_left)
        steps_left -= int(lengths.sum())
        # Past the fringe a trial has little to steer by, so it goes on for only part of its length.
        onward = lengths // 8
        while (nodes != _ENDED).any() and not budget.is_spent(envelope):
            budget.expand(envelope, np.unique(nodes[nodes != _ENDED]))
            going = (nodes != _ENDED) & (onward > 0)
            nodes, lengths = _walk_from(envelope, nodes[going], steps_left)
            steps_left -= int(lengths.sum())
            onward = onward[going] - lengths


def _walk_from(envelope: Envelope, nodes: Integers, steps: int) -> tuple[Integers, Integers]:
    """Where each trial met the fringe, or `_ENDED`, and after how many steps."""
    lengths = np.zeros(len(nodes), np.int64)
    path = np.empty(2 * envelope.expanded, np.int64)  # a longer trial is going round in a loop
    # A function of the search so far, so that a plan can be repeated.
    seed = (envelope.outcome_count + steps) * GOLDEN % 1
    outcomes_per_node = envelope.outcome_count // envelope.expanded
    work = min(20 * len(nodes), max(steps, 0)) * 4 * outcomes_per_node
    _walk.for_work(work)(envelope.graph, nodes, lengths, path, steps, seed)
    return nodes, lengths


@kernel
def _walk(
    graph: ExplicitGraph,
    nodes: Integers,
    lengths: Integers,
    path: Integers,
    steps: int,
    seed: float,
) -> None:
    state = 1 + int(seed * 2147483645)
    for trial in range(len(nodes)):
        node, length = int(nodes[trial]), 0
        while node != _ENDED and graph.choice_count[node] and length < min(len(path), steps):
            path[length] = node
            length += 1
            state = state * 48271 % 2147483647  # Park and Miller's generator
            node = _draw(graph, back_up(graph, node), state / 2147483647)
        for visited in path[:length][::-1]:
            back_up(graph, visited)
        steps -= length
        nodes[trial] = node if node != _ENDED and graph.on_fringe[node] else _ENDED
        lengths[trial] = length


@kernel_helper
def _draw(graph: ExplicitGraph, choice: int, chance: float) -> int:
    first, end = graph.outcome_start[choice], graph.outcome_start[choice + 1]
    total = 0.0
    for outcome in range(first, end):
        total += _weight(graph, outcome)
    left = chance * total
    for outcome in range(first, end):
        left -= _weight(graph, outcome)
        if left < 0:
            return int(graph.successor[outcome])
    return _ENDED


@kernel_helper
def _weight(graph: ExplicitGraph, outcome: int) -> float:
    low, high = graph.lower[graph.successor[outcome]], graph.upper[graph.successor[outcome]]
    return float(graph.probability[outcome] * min(high - low, _WIDEST)) if low < high else 0.0
