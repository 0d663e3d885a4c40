"""Bellman backups of both bounds. They round outward, so bounds that held before still hold."""

import math

import numpy as np

from mdpdsl.analysis.planning.envelope import ExplicitGraph
from mdpdsl.core.arrays import EPSILON, Floats, Indices
from mdpdsl.core.kernels import kernel, kernel_helper
from mdpdsl.model.operator import q_value


@kernel_helper
def q_bound(graph: ExplicitGraph, choice: int, values: Floats, outward: float) -> float:
    """A bound on a choice's worth: from below if `outward` is -1, from above if it is 1."""
    if graph.reward[choice] == -math.inf:  # whatever follows
        return -math.inf
    first, end = graph.outcome_start[choice], graph.outcome_start[choice + 1]
    mean = size = 0.0
    if graph.discount > 0:
        for outcome in range(first, end):
            term = graph.probability[outcome] * values[graph.successor[outcome]]
            mean += term
            size += abs(term)
    reward = graph.reward_weight * graph.reward[choice]
    q: float = q_value(reward, graph.discount, mean)
    if math.isfinite(q):
        q += outward * EPSILON * (float(end - first) + 4) * (abs(reward) + size)
    return outward * math.inf if math.isnan(q) else q


@kernel_helper
def back_up(graph: ExplicitGraph, node: int) -> int:
    """Tighten an expanded node's bounds, and give its choice with the highest upper bound.

    Of equal upper bounds, the choice with the widest interval has the most to tell.
    """
    best = first = int(graph.first_choice[node])
    highest, lowest_of_best = -math.inf, math.inf
    for choice in range(first, first + int(graph.choice_count[node])):
        low = q_bound(graph, choice, graph.lower, -1.0)
        high = q_bound(graph, choice, graph.upper, 1.0)
        graph.lower[node] = max(graph.lower[node], low)
        if high > highest or (high == highest and low < lowest_of_best):
            best, highest, lowest_of_best = choice, high, low
    graph.upper[node] = min(graph.upper[node], highest)
    return best


@kernel
def sweep(graph: ExplicitGraph, order: Indices) -> None:
    for node in order:
        back_up(graph, node)


@kernel
def root_q_bounds(graph: ExplicitGraph) -> tuple[Floats, Floats]:
    """The bounds of the root's choices, which are the first."""
    count = graph.choice_count[0]
    low, high = np.empty(count), np.empty(count)
    for choice in range(int(count)):
        low[choice] = q_bound(graph, choice, graph.lower, -1.0)
        high[choice] = q_bound(graph, choice, graph.upper, 1.0)
    return low, high
