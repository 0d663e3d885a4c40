"""The distribution of some values for each (state, action): the random part of a body.

Draws fall into chains that have nothing to do with each other. Each is run alone, and the whole
distribution is their product.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.arithmetic import Arithmetic
from mdpdsl.compiler.chains import Chain, Factor, Job
from mdpdsl.compiler.faults import FaultLog
from mdpdsl.compiler.frames import Tape
from mdpdsl.compiler.keys import added
from mdpdsl.compiler.lanes import POSITION, Lanes
from mdpdsl.compiler.merging import on_one_axis, picked, without_padding
from mdpdsl.compiler.nodes import Node
from mdpdsl.compiler.probabilities import LEAST_TAIL
from mdpdsl.compiler.rewards import Expectation
from mdpdsl.compiler.tails import TailRule
from mdpdsl.compiler.values import (
    BLOCK_LANES,
    MOST_LANES,
    Array,
    Oversize,
    flawed_lanes,
    with_axes,
)
from mdpdsl.core.arrays import gather_runs, starts_of
from mdpdsl.core.diagnostics import Span
from mdpdsl.core.limits import Limits


class Spread(NamedTuple):
    """The outcomes of each row, laid end to end. No two of a row have the same words."""

    counts: Array
    words: list[Array]
    chances: Array
    expectations: list[Expectation]
    work: int  # lanes that it took

    def take(self, rows: Array) -> Spread:
        _, places = gather_runs(starts_of(self.counts), rows)
        expectations = [Expectation(mean[rows], size[rows]) for mean, size in self.expectations]
        words = [word.take(places, axis=0) for word in self.words]
        return Spread(self.counts[rows], words, self.chances.take(places), expectations, self.work)

    def replacing(self, rows: Array, others: Spread) -> Spread:
        order = np.arange(len(self.counts))
        order[rows] = len(order) + np.arange(len(rows))
        return end_to_end([self, others]).take(order)


def end_to_end(spreads: Sequence[Spread]) -> Spread:
    if len(spreads) == 1:
        return spreads[0]
    counts, words, chances, expectations, work = zip(*spreads, strict=True)
    return Spread(
        np.concatenate(counts),
        [np.concatenate(word) for word in zip(*words, strict=True)],
        np.concatenate(chances),
        [
            Expectation(*map(np.concatenate, zip(*each, strict=True)))
            for each in zip(*expectations, strict=True)
        ],
        sum(work),
    )


class Goals(NamedTuple):
    words: Sequence[Sequence[Node]]  # each as addends, from which its value can be read back
    averaged: Sequence[Node]
    checks: Sequence[Node]
    tail_rule: TailRule | None = None  # without it, tails are carried on


class Process:
    def __init__(
        self, graph: Arithmetic, draws: Sequence[Node], goals: Goals, span: Span, limits: Limits
    ) -> None:
        self._averaged, self._tail_rule = goals.averaged, goals.tail_rule
        if goals.tail_rule:
            weighed = [node for _, node in goals.tail_rule.weights]
            goals = goals._replace(averaged=list(dict.fromkeys([*goals.averaged, *weighed])))
        self.underflow: Span | None = None  # a draw that has lost a successor in some run
        self._span, self._limits = span, limits
        addends = [addend for word in goals.words for addend in word]
        self._chains = []
        for group in _groups([*addends, *goals.averaged, *goals.checks, *draws]):

            def own(nodes: Sequence[Node], group: int = group) -> list[Node]:
                return [node for node in nodes if node.draws & group]

            words = [added(graph, own(word)) for word in goals.words]
            self._chains.append(Chain(own(draws), words, own(goals.averaged), own(goals.checks)))
        self._fixed_addends = [node for node in addends if not node.draws]
        self._offsets = [
            added(graph, [node for node in word if not node.draws]) for word in goals.words
        ]
        # Adding a chain's share to another's may need a wider type than either has.
        self._types = [added(graph, word).dtype for word in goals.words]
        self._fixed = [
            *self._offsets,
            *(node for node in (*goals.checks, *goals.averaged) if not node.draws),
        ]
        self._reads = [node for chain in self._chains for node in chain.reads]
        self._tape = Tape([*self._fixed, *self._reads])

    @property
    def reads(self) -> list[Node]:
        """The values without draws that settle the result: the post-decision state."""
        return [*self._reads, *self._fixed_addends, *self._fixed[len(self._offsets) :]]

    def run(self, lanes: Lanes, log: FaultLog, merges_tails: bool = True) -> Spread:
        """Raises `Oversize` if the rows are of several states and too many to do at once."""
        rule = self._tail_rule if merges_tails else None
        try:
            spread, unsafe = self._at_once(lanes, log, rule)
        except Oversize as oversize:
            sizes = oversize.sizes
            needed = oversize.lanes if sizes is None else float(sizes.mean()) * lanes.size
            if needed > MOST_LANES and not _is_one_state(lanes):
                raise Oversize(needed) from None
            return self._in_pieces(lanes, log, _pieces(lanes, oversize), merges_tails)
        if not len(unsafe):
            return spread
        return spread.replacing(unsafe, self.run(lanes.take(unsafe), log, merges_tails=False))

    def _in_pieces(
        self, lanes: Lanes, log: FaultLog, pieces: list[Array], merges_tails: bool
    ) -> Spread:
        is_one_state = _is_one_state(lanes)
        spreads, stored, left = [], 0, lanes.size
        for rows in pieces:
            spreads.append(self.run(lanes.take(rows), log, merges_tails))
            stored, left = stored + len(spreads[-1].chances), left - len(rows)
            if is_one_state:  # the pieces grow, so the rest is at least like this one
                rest = left * len(spreads[-1].chances) / len(rows)
                self._limits.check("transitions", stored + rest, self._span)
            elif stored > 2 * MOST_LANES:
                raise Oversize(stored * lanes.size / (lanes.size - left))
        spread, order = end_to_end(spreads), np.concatenate(pieces)
        return spread if (order[1:] > order[:-1]).all() else spread.take(order.argsort())

    def in_blocks(self, lanes: Lanes, log: FaultLog) -> Iterator[tuple[Lanes, Spread]]:
        """For any number of rows, in a grid of height 1."""
        done, size = 0, BLOCK_LANES // 8
        while done < lanes.size:
            part = lanes.columns(slice(done, done + size))
            try:
                yield part, self.run(part, log)
                done += size
            except Oversize as oversize:
                size = part.size // part.piece_count(oversize)

    def _at_once(self, lanes: Lanes, log: FaultLog, rule: TailRule | None) -> tuple[Spread, Array]:
        """Also gives the rows whose rewards are too small for the rule."""
        job = Job(lanes, log, self._limits, rule.tail if rule else LEAST_TAIL)
        fixed = lanes.frame().run(self._tape)
        job.log.record(fixed.flaws_of(self._fixed), lanes)
        factors = [chain.run(job, fixed) for chain in self._chains]
        words, chances = self._product([each for each in factors if each.words], job)
        if flaws := fixed.flaws_of(self._offsets):
            chances = chances * ~flawed_lanes(flaws)
        offsets = [fixed.data[node] for node in self._offsets]
        words = [
            word if node.is_constant and not offset else np.add(word, offset, dtype=dtype)
            for word, node, offset, dtype in zip(
                words, self._offsets, offsets, self._types, strict=True
            )
        ]
        self.underflow = self.underflow or job.underflow

        def expected(node: Node) -> Expectation:
            mean, size = job.expectations[node] if node.draws else (fixed.data[node] * 1.0,) * 2
            return Expectation(lanes.flat(mean), lanes.flat(size))

        unsafe = np.zeros(0, np.intp)
        if rule:
            size = sum(weight * expected(node).size for weight, node in rule.weights)
            unsafe = np.flatnonzero(size < rule.enough)
        counts, words, chances = _row_by_row(lanes, words, chances)
        expectations = list(map(expected, self._averaged))
        return Spread(counts, words, chances, expectations, job.widest * lanes.size), unsafe

    def _product(self, factors: list[Factor], job: Job) -> Factor:
        if not factors:
            return Factor([np.zeros((1, 1, 1), dtype) for dtype in self._types], np.ones((1, 1, 1)))
        words, chances = factors[0]
        for factor in factors[1:]:
            if len(chances) * len(factor.chances) > 8:
                words, chances = _tightened(Factor(words, chances))
                factor = _tightened(factor)
            sizes = (chances > 0).sum(axis=0) * (factor.chances > 0).sum(axis=0)
            job.reserve(sizes, 1, self._span)
            job.reserve(np.int64(len(chances) * len(factor.chances)), 1, self._span)
            outcomes = (len(chances), len(factor.chances))
            words = [
                on_one_axis(np.add(first[:, None], second, dtype=dtype), outcomes)
                for first, second, dtype in zip(words, factor.words, self._types, strict=True)
            ]
            chances = on_one_axis(chances[:, None] * factor.chances, outcomes)
        return Factor(words, chances)


def _is_one_state(lanes: Lanes) -> bool:
    positions = lanes.inputs.get(POSITION, np.int64(0))
    return bool(positions.min() == positions.max())


def _groups(nodes: Sequence[Node]) -> list[int]:
    """The sets of draws that some node needs together."""
    groups: list[int] = []
    for draws in dict.fromkeys(node.draws for node in nodes if node.draws):
        joined = draws | sum(group for group in groups if group & draws)
        groups = [*(group for group in groups if not group & draws), joined]
    return sorted(groups)


def _tightened(factor: Factor) -> Factor:
    picks, chances = without_padding(factor.chances)
    return Factor([picked(word, picks) for word in factor.words], chances)


def _pieces(lanes: Lanes, oversize: Oversize) -> list[Array]:
    """Rows in groups that fit. Rows of like size go together, so that little is padding."""
    rows = np.arange(lanes.size)
    if oversize.sizes is None:
        return np.array_split(rows, lanes.piece_count(oversize))
    sizes = lanes.flat(oversize.sizes)
    classes = np.frexp(np.minimum(sizes, 2.0**62))[1]
    pieces = []
    for size_class in np.flatnonzero(np.bincount(classes)):
        alike = rows[classes == size_class]
        count = min(sizes[alike].max() * len(alike) / BLOCK_LANES / 2 + 1, len(alike))
        pieces += np.array_split(alike, int(count))
    return pieces if len(pieces) > 1 else np.array_split(rows, 2)


def _row_by_row(
    lanes: Lanes, words: list[Array], chances: Array
) -> tuple[Array, list[Array], Array]:
    count = len(chances)

    def turned(array: Array) -> Array:
        rows = np.empty((lanes.width, lanes.height, count), array.dtype)
        if count * lanes.height < 8 and lanes.width > 256:  # numpy is slow over short rows
            array = np.broadcast_to(array, rows.T.shape)
            for outcome, action in np.ndindex(count, lanes.height):
                rows[:, action, outcome] = array[outcome, action]
        else:
            rows.T[...] = with_axes(array, 3)
        return rows.ravel()

    possible = chances > 0
    if possible.all():
        return np.full(lanes.size, count, np.uint32), list(map(turned, words)), turned(chances)
    counts = lanes.flat(possible.sum(axis=0, dtype=np.uint32))
    chances = turned(chances)
    possible = chances > 0
    return counts, [turned(word)[possible] for word in words], chances[possible]
