"""Look ahead level by level, past only those choices that may still be the best."""

import numpy as np

from mdpdsl.analysis.planning.backups import q_bound
from mdpdsl.analysis.planning.budget import Budget
from mdpdsl.analysis.planning.envelope import Envelope, ExplicitGraph
from mdpdsl.core.arrays import Integers
from mdpdsl.core.kernels import kernel

_UNREACHED = -1


def open_levels(envelope: Envelope, depth: float) -> dict[int, Integers]:
    """The fringe that can still change the root's bounds, by distance, nearer than `depth`."""
    graph = envelope.graph
    distances = _distances(graph)
    nodes = np.flatnonzero(graph.on_fringe & (distances != _UNREACHED) & (distances < depth))
    nodes = nodes[np.argsort(distances[nodes], kind="stable")]
    levels, firsts = np.unique(distances[nodes], return_index=True)
    return dict(zip(levels.tolist(), np.split(nodes, firsts)[1:], strict=True))


def deepen(envelope: Envelope, budget: Budget, depth: float) -> None:
    """Expand the nearest open level, then the next, until the budget is spent."""
    if budget.is_spent(envelope):
        return
    levels = open_levels(envelope, depth)
    while levels and not budget.is_spent(envelope):
        level = min(levels)
        known = envelope.outcome_count
        budget.expand(envelope, levels.pop(level))
        successors = envelope.graph.successor[known:]
        if level + 1 < depth and len(successors):
            levels[level + 1] = np.union1d(successors, levels.get(level + 1, successors[:0]))


@kernel
def _distances(graph: ExplicitGraph) -> Integers:
    """Breadth first from the root. A choice is pruned where it cannot reach its node's bound."""
    distances = np.full(len(graph.lower), _UNREACHED, np.int64)
    queue = np.zeros(len(distances), np.int64)
    distances[0], done, queued = 0, 0, 1
    while done < queued:
        node = queue[done]
        done += 1
        first = int(graph.first_choice[node])
        for choice in range(first, first + int(graph.choice_count[node])):
            if q_bound(graph, choice, graph.upper, 1.0) < graph.lower[node]:
                continue
            for outcome in range(graph.outcome_start[choice], graph.outcome_start[choice + 1]):
                successor = graph.successor[outcome]
                is_open = graph.lower[successor] < graph.upper[successor]
                if is_open and distances[successor] == _UNREACHED:
                    distances[successor] = distances[node] + 1
                    queue[queued] = successor
                    queued += 1
    return distances
