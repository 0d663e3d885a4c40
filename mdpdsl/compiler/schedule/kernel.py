"""The distribution of some values for each (state, action): the random part of a body.

Draws fall into groups that have nothing to do with each other. Each is run alone, and the whole
distribution is their product.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.distributions.tabulated import LEAST_TAIL
from mdpdsl.compiler.evaluate.batch import POSITION, Batch
from mdpdsl.compiler.evaluate.faults import FaultLog
from mdpdsl.compiler.evaluate.merging import on_one_axis, picked, without_padding
from mdpdsl.compiler.graph.arithmetic import ArithmeticBuilder
from mdpdsl.compiler.graph.data import Array, Oversize, with_axes
from mdpdsl.compiler.graph.deferred import failed_mask
from mdpdsl.compiler.graph.nodes import Node
from mdpdsl.compiler.graph.packing import added
from mdpdsl.compiler.graph.tape import Tape
from mdpdsl.compiler.lower.rewards import Expectation
from mdpdsl.compiler.lower.tails import TailRule
from mdpdsl.compiler.schedule.forward import Factor, KernelRun, run_forward
from mdpdsl.compiler.schedule.order import independent_sets, schedule
from mdpdsl.compiler.schedule.outcomes import OutcomeTable, end_to_end
from mdpdsl.core.diagnostics import Span
from mdpdsl.core.limits import Limits


class Goals(NamedTuple):
    key_columns: Sequence[Sequence[Node]]  # each as addends, from which its value can be read back
    averaged: Sequence[Node]
    checks: Sequence[Node]
    tail_rule: TailRule | None = None  # without it, tails are carried on


class TransitionKernel:
    """From each row of a batch to the distribution of the goals' key columns."""

    def __init__(
        self,
        graph: ArithmeticBuilder,
        draws: Sequence[Node],
        goals: Goals,
        span: Span,
        limits: Limits,
    ) -> None:
        self._averaged, self._tail_rule = goals.averaged, goals.tail_rule
        if goals.tail_rule:
            weighed = [node for _, node in goals.tail_rule.weights]
            goals = goals._replace(averaged=list(dict.fromkeys([*goals.averaged, *weighed])))
        self.underflow: Span | None = None  # a draw that has lost a successor in some run
        self._span, self._limits = span, limits
        addends = [addend for column in goals.key_columns for addend in column]
        self._groups = []
        for bits in independent_sets([*addends, *goals.averaged, *goals.checks, *draws]):

            def own(nodes: Sequence[Node], bits: int = bits) -> list[Node]:
                return [node for node in nodes if node.draws & bits]

            key_columns = [added(graph, own(column)) for column in goals.key_columns]
            self._groups.append(
                schedule(own(draws), key_columns, own(goals.averaged), own(goals.checks))
            )
        self._fixed_addends = [node for node in addends if not node.draws]
        self._offsets = [
            added(graph, [node for node in column if not node.draws])
            for column in goals.key_columns
        ]
        # Adding a group's share to another's may need a wider type than either has.
        self._types = [added(graph, column).dtype for column in goals.key_columns]
        self._fixed = [
            *self._offsets,
            *(node for node in (*goals.checks, *goals.averaged) if not node.draws),
        ]
        self._reads = [node for group in self._groups for node in group.reads]
        self._tape = Tape([*self._fixed, *self._reads])

    @property
    def reads(self) -> list[Node]:
        """The values without draws that settle the result: the post-decision state."""
        return [*self._reads, *self._fixed_addends, *self._fixed[len(self._offsets) :]]

    def run(self, batch: Batch, log: FaultLog, merges_tails: bool = True) -> OutcomeTable:
        """Raises `Oversize` if the rows are of several states and too many to do at once."""
        rule = self._tail_rule if merges_tails else None
        try:
            table, unsafe = self._at_once(batch, log, rule)
        except Oversize as oversize:
            sizes = oversize.sizes
            needed = oversize.elements if sizes is None else float(sizes.mean()) * batch.size
            if needed > batch.sizes.most and not _is_one_state(batch):
                raise Oversize(needed) from None
            return self._in_pieces(batch, log, _pieces(batch, oversize), merges_tails)
        if not len(unsafe):
            return table
        return table.replacing(unsafe, self.run(batch.take(unsafe), log, merges_tails=False))

    def _in_pieces(
        self, batch: Batch, log: FaultLog, pieces: list[Array], merges_tails: bool
    ) -> OutcomeTable:
        is_one_state = _is_one_state(batch)
        tables, stored, left = [], 0, batch.size
        for rows in pieces:
            tables.append(self.run(batch.take(rows), log, merges_tails))
            stored, left = stored + len(tables[-1].chances), left - len(rows)
            if is_one_state:  # the pieces grow, so the rest is at least like this one
                rest = left * len(tables[-1].chances) / len(rows)
                self._limits.check("transitions", stored + rest, self._span)
            elif stored > 2 * batch.sizes.most:
                raise Oversize(stored * batch.size / (batch.size - left))
        table, order = end_to_end(tables), np.concatenate(pieces)
        return table if (order[1:] > order[:-1]).all() else table.take(order.argsort())

    def in_blocks(self, batch: Batch, log: FaultLog) -> Iterator[tuple[Batch, OutcomeTable]]:
        """For any number of rows, in a grid of height 1."""
        done, size = 0, max(batch.sizes.block // 8, 1)
        while done < batch.size:
            part = batch.columns(slice(done, done + size))
            try:
                yield part, self.run(part, log)
                done += size
            except Oversize as oversize:
                size = part.size // part.piece_count(oversize)

    def _at_once(
        self, batch: Batch, log: FaultLog, rule: TailRule | None
    ) -> tuple[OutcomeTable, Array]:
        """Also gives the rows whose rewards are too small for the rule."""
        run = KernelRun(batch, log, self._limits, rule.tail if rule else LEAST_TAIL)
        fixed = batch.registers().run(self._tape)
        run.log.record(fixed.errors_of(self._fixed), batch)
        factors = [run_forward(group, run, fixed) for group in self._groups]
        key_columns, chances = self._product([each for each in factors if each.key_columns], run)
        if errors := fixed.errors_of(self._offsets):
            chances = chances * ~failed_mask(errors)
        offsets = [fixed.data[node] for node in self._offsets]
        key_columns = [
            column if node.is_constant and not offset else np.add(column, offset, dtype=dtype)
            for column, node, offset, dtype in zip(
                key_columns, self._offsets, offsets, self._types, strict=True
            )
        ]
        self.underflow = self.underflow or run.underflow

        def expected(node: Node) -> Expectation:
            mean, size = run.expectations[node] if node.draws else (fixed.data[node] * 1.0,) * 2
            return Expectation(batch.flat(mean), batch.flat(size))

        unsafe = np.zeros(0, np.intp)
        if rule:
            size = sum(weight * expected(node).size for weight, node in rule.weights)
            unsafe = np.flatnonzero(size < rule.enough)
        counts, key_columns, chances = _row_by_row(batch, key_columns, chances)
        expectations = list(map(expected, self._averaged))
        return OutcomeTable(counts, key_columns, chances, expectations, run.work), unsafe

    def _product(self, factors: list[Factor], run: KernelRun) -> Factor:
        if not factors:
            return Factor([np.zeros((1, 1, 1), dtype) for dtype in self._types], np.ones((1, 1, 1)))
        key_columns, chances = factors[0]
        run.reserve(np.int64(len(chances)), 1, self._span)
        for factor in factors[1:]:
            if len(chances) * len(factor.chances) > 8:
                key_columns, chances = _tightened(Factor(key_columns, chances))
                factor = _tightened(factor)
            sizes = (chances > 0).sum(axis=0) * (factor.chances > 0).sum(axis=0)
            run.reserve(sizes, 1, self._span)
            run.reserve(np.int64(len(chances) * len(factor.chances)), 1, self._span)
            outcomes = (len(chances), len(factor.chances))
            key_columns = [
                on_one_axis(np.add(first[:, None], second, dtype=dtype), outcomes)
                for first, second, dtype in zip(
                    key_columns, factor.key_columns, self._types, strict=True
                )
            ]
            chances = on_one_axis(chances[:, None] * factor.chances, outcomes)
        return Factor(key_columns, chances)


def _is_one_state(batch: Batch) -> bool:
    positions = batch.inputs.get(POSITION, np.int64(0))
    return bool(positions.min() == positions.max())


def _tightened(factor: Factor) -> Factor:
    picks, chances = without_padding(factor.chances)
    return Factor([picked(column, picks) for column in factor.key_columns], chances)


def _pieces(batch: Batch, oversize: Oversize) -> list[Array]:
    """Rows in groups that fit. Rows of like size go together, so that little is padding."""
    rows = np.arange(batch.size)
    if oversize.sizes is None:
        return np.array_split(rows, batch.piece_count(oversize))
    sizes = batch.flat(oversize.sizes)
    classes = np.frexp(np.minimum(sizes, 2.0**62))[1]
    pieces = []
    for size_class in np.flatnonzero(np.bincount(classes)):
        alike = rows[classes == size_class]
        count = min(sizes[alike].max() * len(alike) / batch.sizes.block / 2 + 1, len(alike))
        pieces += np.array_split(alike, int(count))
    return pieces if len(pieces) > 1 else np.array_split(rows, 2)


def _row_by_row(
    batch: Batch, key_columns: list[Array], chances: Array
) -> tuple[Array, list[Array], Array]:
    count = len(chances)

    def turned(array: Array) -> Array:
        rows = np.empty((batch.width, batch.height, count), array.dtype)
        if count * batch.height < 8 and batch.width > 256:  # numpy is slow over short rows
            array = np.broadcast_to(array, rows.T.shape)
            for outcome, action in np.ndindex(count, batch.height):
                rows[:, action, outcome] = array[outcome, action]
        else:
            rows.T[...] = with_axes(array, 3)
        return rows.ravel()

    possible = chances > 0
    if possible.all():
        return (
            np.full(batch.size, count, np.uint32),
            list(map(turned, key_columns)),
            turned(chances),
        )
    counts = batch.flat(possible.sum(axis=0, dtype=np.uint32))
    chances = turned(chances)
    possible = chances > 0
    return counts, [turned(column)[possible] for column in key_columns], chances[possible]
