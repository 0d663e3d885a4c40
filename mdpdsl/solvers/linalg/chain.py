"""A Markov chain as a sparse matrix."""

from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Flags, Floats, Indices, owners, starts_of
from mdpdsl.core.kernels import kernel, kernel_helper
from mdpdsl.solvers.graph.digraph import Digraph, count_ends

_ONE, _TWO, _THREE, _FOUR = (np.uint64(count) for count in (1, 2, 3, 4))


class Chain(NamedTuple):
    """A square matrix in compressed rows. A state where the process ends has an empty row."""

    start: Indices
    successor: Indices
    probability: Floats

    @property
    def state_count(self) -> int:
        return len(self.start) - 1

    @property
    def graph(self) -> Digraph:
        return Digraph(self.start, self.successor)

    def expected(self, values: Floats) -> Floats:
        """The matrix times `values`."""
        return _multiply(self, values)

    def pushed(self, shares: Floats) -> Floats:
        """`shares` times the matrix."""
        flow = shares.repeat(np.diff(self.start)) * self.probability
        return np.bincount(self.successor, flow, len(shares)).astype(np.float64, copy=False)

    def only(self, states: Flags) -> Chain:
        """The chain that ends in every other state."""
        lengths = np.diff(self.start)
        kept = np.repeat(states, lengths)
        return Chain(starts_of(lengths * states), self.successor[kept], self.probability[kept])

    def transposed(self) -> Chain:
        return Chain(*_transpose(self))

    def dense(self) -> Floats:
        count = self.state_count
        cells = owners(self.start) * np.int64(count) + self.successor
        sums = np.bincount(cells, self.probability, count * count)
        return sums.astype(np.float64, copy=False).reshape(count, count)


@kernel_helper
def row_mean(
    successor: Indices, probability: Floats, first: int, last: int, values: Floats
) -> float:
    """Four running sums keep the processor's adders busy on a long row."""
    at, end = np.uint64(first), np.uint64(last)
    total = 0.0
    if at + _FOUR <= end:
        second = third = fourth = 0.0
        while at + _FOUR <= end:
            total += probability[at] * values[successor[at]]
            second += probability[at + _ONE] * values[successor[at + _ONE]]
            third += probability[at + _TWO] * values[successor[at + _TWO]]
            fourth += probability[at + _THREE] * values[successor[at + _THREE]]
            at += _FOUR
        total = (total + second) + (third + fourth)
    while at < end:
        total += probability[at] * values[successor[at]]
        at += _ONE
    return total


@kernel
def _multiply(chain: Chain, values: Floats) -> Floats:
    product = np.empty(len(values))
    for state in range(len(values)):
        first, last = chain.start[state], chain.start[state + 1]
        product[state] = row_mean(chain.successor, chain.probability, first, last, values)
    return product


@kernel
def _transpose(chain: Chain) -> tuple[Indices, Indices, Floats]:
    start = np.zeros(len(chain.start), np.uint32)
    source, probability = np.empty_like(chain.successor), np.empty_like(chain.probability)
    count_ends(chain.successor, start)
    for state in range(len(start) - 2, -1, -1):
        for entry in range(np.uint64(chain.start[state]), np.uint64(chain.start[state + 1])):
            target = chain.successor[entry]
            start[target] -= 1
            source[start[target]], probability[start[target]] = state, chain.probability[entry]
    return start, source, probability
