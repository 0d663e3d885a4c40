"""The outcomes of some choices, as a kernel returns them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.graph.data import Array
from mdpdsl.compiler.lower.rewards import Expectation
from mdpdsl.core.arrays import gather_runs, starts_of


class OutcomeTable(NamedTuple):
    """The outcomes of each row of a batch, laid end to end.

    A row's chances are positive and sum to 1, and its keys differ, unless a fault was logged.
    """

    counts: Array  # (rows,)
    key_columns: list[Array]  # each (outcomes,)
    chances: Array  # (outcomes,)
    expectations: list[Expectation]  # each (rows,), in the order of `Goals.averaged`
    work: int  # elements that it took

    def take(self, rows: Array) -> OutcomeTable:
        _, places = gather_runs(starts_of(self.counts), rows)
        expectations = [Expectation(mean[rows], size[rows]) for mean, size in self.expectations]
        key_columns = [column.take(places, axis=0) for column in self.key_columns]
        return OutcomeTable(
            self.counts[rows], key_columns, self.chances.take(places), expectations, self.work
        )

    def replacing(self, rows: Array, others: OutcomeTable) -> OutcomeTable:
        order = np.arange(len(self.counts))
        order[rows] = len(order) + np.arange(len(rows))
        return end_to_end([self, others]).take(order)


def end_to_end(tables: Sequence[OutcomeTable]) -> OutcomeTable:
    if len(tables) == 1:
        return tables[0]
    counts, key_columns, chances, expectations, work = zip(*tables, strict=True)
    return OutcomeTable(
        np.concatenate(counts),
        [np.concatenate(column) for column in zip(*key_columns, strict=True)],
        np.concatenate(chances),
        [
            Expectation(*map(np.concatenate, zip(*each, strict=True)))
            for each in zip(*expectations, strict=True)
        ],
        sum(work),
    )
