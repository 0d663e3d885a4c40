"""Directed graphs in compressed rows: node i points to `target[start[i]:start[i + 1]]`."""

from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Flags, Indices, Integers, owners
from mdpdsl.core.kernels import kernel, kernel_helper


class Digraph(NamedTuple):
    start: Indices
    target: Indices

    @property
    def node_count(self) -> int:
        return len(self.start) - 1

    def reversed(self, target_count: int | None = None) -> Digraph:
        """Every edge turned round. Give `target_count` if the targets are another kind of node."""
        count = self.node_count if target_count is None else target_count
        turned = Digraph(np.zeros(count + 1, np.uint32), np.empty(len(self.target), np.uint32))
        _reverse(self, turned)
        return turned

    def strong_components(self) -> Integers:
        """Each node's component, numbered so that no edge leads to a higher number."""
        return _strong_components(self)

    def closed_classes(self) -> Integers:
        """Each node's strongly connected component if no edge leaves it, or else -1."""
        component = self.strong_components()
        source = component[owners(self.start)]
        leaks = np.zeros(self.node_count, np.bool_)
        leaks[source[source != component[self.target]]] = True
        return np.where(leaks[component], -1, component)

    def reaching(self, goals: Flags) -> Flags:
        """The nodes from which some path leads to a goal."""
        reached = goals.copy()
        _spread(self.reversed(), reached)
        return reached


@kernel_helper
def count_ends(targets: Indices, ends: Indices) -> None:
    """Where each node's incoming edges will end. Filling them in backwards leaves the starts."""
    for edge in range(len(targets)):
        ends[targets[edge]] += 1
    total = np.int64(0)
    for node in range(len(ends)):
        total += np.int64(ends[node])
        ends[node] = total


@kernel
def _reverse(graph: Digraph, turned: Digraph) -> None:
    count_ends(graph.target, turned.start)
    for node in range(len(graph.start) - 2, -1, -1):
        for edge in range(graph.start[node], graph.start[node + 1]):
            target = graph.target[edge]
            turned.start[target] -= 1
            turned.target[turned.start[target]] = node


@kernel
def _spread(graph: Digraph, reached: Flags) -> None:
    stack = np.empty(len(reached), np.uint32)
    size = 0
    for node in range(len(reached)):
        if reached[node]:
            stack[size] = node
            size += 1
    while size:
        size -= 1
        source = stack[size]
        for edge in range(graph.start[source], graph.start[source + 1]):
            target = graph.target[edge]
            if not reached[target]:
                reached[target] = True
                stack[size] = target
                size += 1


@kernel
def _strong_components(graph: Digraph) -> Integers:
    """Tarjan's algorithm, with an explicit stack."""
    count = len(graph.start) - 1
    component = np.full(count, -1, np.int32)
    visit = np.zeros(count, np.uint32)  # from 1, in the order of discovery
    lowest = np.zeros(count, np.uint32)
    next_edge = graph.start.copy()
    path = np.empty(count, np.uint32)
    waiting = np.empty(count, np.uint32)
    visits = components = waiting_size = 0
    for root in range(count):
        if visit[root]:
            continue
        path[0] = root
        depth = 1
        while depth:
            node = path[depth - 1]
            if not visit[node]:
                visits += 1
                visit[node] = lowest[node] = visits
                waiting[waiting_size] = node
                waiting_size += 1
            if next_edge[node] < graph.start[node + 1]:
                target = graph.target[next_edge[node]]
                if not visit[target]:  # the edge is looked at again on the way back
                    path[depth] = target
                    depth += 1
                    continue
                if component[target] < 0:
                    lowest[node] = min(lowest[node], lowest[target])
                next_edge[node] += 1
                continue
            depth -= 1
            if lowest[node] == visit[node]:
                while component[node] < 0:
                    waiting_size -= 1
                    component[waiting[waiting_size]] = components
                components += 1
    return component
