"""The Markov chain that a policy makes of a model."""

from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Flags, Floats, Indices, owners, starts_of
from mdpdsl.core.kernels import kernel
from mdpdsl.model.sparse import Dynamics
from mdpdsl.solvers.bellman_loops import row_mean
from mdpdsl.solvers.graph import Graph, count_ends
from mdpdsl.solvers.rows import copy_rows


class Chain(NamedTuple):
    """A square matrix in compressed rows. A state where the process ends has an empty row."""

    start: Indices
    successor: Indices
    probability: Floats

    @classmethod
    def of(cls, dynamics: Dynamics, choices: Indices, acting: Flags) -> Chain:
        """The chain in which the `acting` states take their `choices`."""
        rows = dynamics.distribution[choices[acting]]
        start, successor, probability = copy_rows(dynamics, rows)[:3]
        if len(start) <= len(acting):
            start = start[starts_of(acting.view(np.uint8))]
        return cls(start, successor, probability)

    @property
    def state_count(self) -> int:
        return len(self.start) - 1

    @property
    def graph(self) -> Graph:
        return Graph(self.start, self.successor)

    def expected(self, values: Floats) -> Floats:
        """The matrix times `values`."""
        return _multiply(self, values)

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


def rewards_of(dynamics: Dynamics, choices: Indices, acting: Flags) -> Floats:
    """The reward of each acting state's choice, and the terminal value of the others."""
    if not len(dynamics.reward):
        return dynamics.terminal_value.copy()
    return np.where(acting, dynamics.reward.take(choices, mode="clip"), dynamics.terminal_value)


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
