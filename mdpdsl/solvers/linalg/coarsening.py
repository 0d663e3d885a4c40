"""Ever smaller versions of a chain's linear system, made by merging strongly coupled states."""

from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Floats, Indices
from mdpdsl.core.kernels import kernel
from mdpdsl.solvers.graph.digraph import Digraph
from mdpdsl.solvers.linalg.chain import Chain

_ONE = np.uint64(1)
_LEAST_LEAK = 1e-14  # relative: keeps a chain that all but never ends from being singular


class Level(NamedTuple):
    """The matrix D - L - U. Each row has the weights of L up to `middle`, then those of U.

    The weights of the two adjacent rows, if any, are next to the middle.
    The diagonal is the sum of the row's weights and its `leak`, so it never comes from cancelling.
    """

    start: Indices
    middle: Indices
    column: Indices
    weight: Floats
    leak: Floats
    reciprocal: Floats  # 1 / D

    @property
    def size(self) -> int:
        return len(self.leak)

    @property
    def work(self) -> int:
        return len(self.column) + self.size

    @property
    def weights(self) -> Chain:
        return Chain(self.start, self.column, self.weight)


def finest_level(chain: Chain, discount: float, order: Indices) -> Level:
    """I - discount * P, with the states renumbered by their position in `order`."""
    count = chain.state_count
    position = np.empty(count, np.uint32)
    position[order] = np.arange(count, dtype=np.uint32)
    sums = chain.expected(np.ones(count))
    leak = 1 - discount * np.where(np.abs(sums - 1) < 1e-13, 1.0, sums)
    return _merge(
        chain, discount, leak, position, Digraph(np.arange(count + 1, dtype=np.uint32), order)
    )


def grouping(level: Level) -> tuple[Indices, Level]:
    """Pair the states twice. A state that needs no coarse help gets the group past the last."""
    first, halved = _paired(level)
    second, quartered = _paired(halved)
    return np.append(second, np.uint32(quartered.size))[first], quartered


def _paired(level: Level) -> tuple[Indices, Level]:
    group, count = _pair(level, level.weights.transposed())
    return group, merged(level, group, count)


def merged(level: Level, group: Indices, count: int) -> Level:
    members = Digraph(np.arange(level.size + 1, dtype=np.uint32), group).reversed(count + 1)
    return _merge(
        level.weights, 1.0, level.leak, group, Digraph(members.start[:-1], members.target)
    )


@kernel
def _pair(level: Level, incoming: Chain) -> tuple[Indices, int]:
    """Each state takes its strongest free neighbour, or else joins a neighbour's pair."""
    size = len(level.leak)
    free, left_out = np.uint32(size + 1), np.uint32(size)
    group = np.empty(size, np.uint32)
    for row in range(size):
        group[row] = left_out if level.leak[row] * level.reciprocal[row] > 0.8 else free
    members = np.zeros(size + 1, np.uint8)
    members[left_out] = 3
    count = 0
    for row in range(size):
        if group[row] != free:
            continue
        partner = host = np.uint32(row)
        partner_weight = host_weight = 0.0
        for side in (Chain(level.start, level.column, level.weight), incoming):
            for entry in range(np.uint64(side.start[row]), np.uint64(side.start[row + 1])):
                other, weight = side.successor[entry], side.probability[entry]
                if group[other] == free:
                    if weight > 1.001 * partner_weight:
                        partner, partner_weight = other, weight
                elif weight > host_weight and members[group[other]] < 3:
                    host, host_weight = other, weight
        if host_weight > 4 * partner_weight:
            group[row] = group[host]
            members[group[host]] += 1
        else:
            group[row] = group[partner] = count
            members[count] = 2 if partner_weight else 1
            count += 1
    for row in range(size):
        group[row] = min(group[row], count)
    return group, count


@kernel
def _merge(weights: Chain, scale: float, leak: Floats, group: Indices, members: Digraph) -> Level:
    """Add up the rows and the columns of each group."""
    count = len(members.start) - 1
    start, middle = np.zeros(count + 1, np.uint32), np.empty(count, np.uint32)
    column, weight = np.empty(len(weights.successor), np.uint32), np.empty(len(weights.successor))
    new_leak, reciprocal = np.empty(count), np.empty(count)
    total, touched = np.zeros(count + 1), np.empty(count + 1, np.uint32)
    size = np.uint64(0)
    for row in range(count):
        lost, found = 0.0, np.uint64(0)
        for slot in range(np.uint64(members.start[row]), np.uint64(members.start[row + 1])):
            member = members.target[slot]
            lost += leak[member]
            for at in range(np.uint64(weights.start[member]), np.uint64(weights.start[member + 1])):
                target = group[weights.successor[at]]
                if target == count:
                    lost += scale * weights.probability[at]
                elif target != row and scale * weights.probability[at] > 0:
                    if total[target] == 0 and target != row - 1 and target != row + 1:
                        touched[found] = target
                        found += _ONE
                    total[target] += scale * weights.probability[at]
        for adjacent in (row - 1, row + 1):  # last, to be placed in the middle
            if adjacent >= 0 and total[adjacent] > 0:
                touched[found] = adjacent
                found += _ONE
        below, above, moving = size, size + found, 0.0
        for slot in range(np.uint64(0), found):
            target = touched[slot]
            if target < row:
                place = below
                below += _ONE
            else:
                above -= _ONE
                place = above
            column[place], weight[place] = target, total[target]
            moving += total[target]
            total[target] = 0.0
        size += found
        start[row + 1], middle[row], new_leak[row] = size, below, lost
        diagonal = lost + moving * (1 + _LEAST_LEAK)
        reciprocal[row] = 1 / diagonal if diagonal > 0 else 1.0
    return Level(start, middle, column[:size], weight[:size], new_leak, reciprocal)
