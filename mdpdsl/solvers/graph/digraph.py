"""Directed graphs in compressed rows: node i points to `target[start[i]:start[i + 1]]`."""

from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Flags, Indices, Integers, owners
from mdpdsl.core.kernels import kernel, kernel_helper

_ONE = np.uint32(1)
_SAMPLED_NODES = 64


class StrongComponents(NamedTuple):
    """No edge leads to a later component. Inside one, a node comes after most of its targets."""

    order: Indices  # the nodes, a component at a time
    start: Indices  # (components + 1,) where each begins in `order`
    position: Indices  # of each node in `order`

    @property
    def component(self) -> Indices:
        """Of each node."""
        return owners(self.start)[self.position]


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

    def strong_components(self) -> StrongComponents:
        return StrongComponents(*_tarjan(self))

    def closed_classes(self) -> Integers:
        """Each node's strongly connected component if no edge leaves it, or else -1."""
        component = self.strong_components().component.astype(np.int32)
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
def _tarjan(graph: Digraph) -> tuple[Indices, Indices, Indices]:
    """Tarjan's algorithm. A node waits once its search has finished, as in Pearce's form of it.

    A node's mark is 0, then its number in the order of discovery, then `placed` plus its position.
    """
    count = len(graph.start) - 1
    mark, placed = np.zeros(count, np.uint32), np.uint32(count + 1)
    order, start = np.empty(count, np.uint32), np.zeros(count + 1, np.uint32)
    path, waiting = np.empty((count, 3), np.uint32), np.empty(count, np.uint32)
    visits = components = depth = size = 0
    leads_up = _leads_up(graph)
    for root in range(count):
        node = np.uint32(count - 1 - root if leads_up else root)
        if mark[node]:
            continue
        visits += 1
        mark[node] = lowest = np.uint32(visits)
        edge = graph.start[node]
        while True:
            if edge < graph.start[node + _ONE]:
                target, edge = graph.target[edge], np.uint32(edge + _ONE)
                if mark[target]:
                    lowest = min(lowest, mark[target])
                    continue
                path[depth, 0], path[depth, 1], path[depth, 2] = node, edge, lowest
                depth, visits = depth + 1, visits + 1
                node, edge = target, graph.start[target]
                mark[node] = lowest = np.uint32(visits)
                continue
            waiting[size] = node
            size += 1
            if lowest == mark[node]:
                first, position = size - 1, start[components]
                while first and mark[waiting[first - 1]] > lowest:
                    first -= 1
                for at in range(first, size):
                    order[position], mark[waiting[at]] = waiting[at], placed + position
                    position = np.uint32(position + _ONE)
                components, size = components + 1, first
                start[components] = position
            if not depth:
                break
            depth -= 1
            node, edge, lowest = path[depth, 0], path[depth, 1], min(lowest, path[depth, 2])
    for each in range(count):
        mark[each] -= placed
    return order, start[: components + 1], mark


@kernel_helper
def _leads_up(graph: Digraph) -> bool:
    """Whether most edges do, by a sample. Searching from the far end then reads memory in order."""
    count, balance = len(graph.start) - 1, 0
    for node in range(0, count, count // _SAMPLED_NODES + 1):
        for edge in range(graph.start[node], graph.start[node + 1]):
            balance += 1 if graph.target[edge] > node else -1
    return balance > 0
