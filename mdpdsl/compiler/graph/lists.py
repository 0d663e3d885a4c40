"""Lists: literals, comprehensions, indexing and the functions that take a list."""

from collections.abc import Sequence
from functools import partial, reduce
from math import inf
from typing import Any

import numpy as np

from mdpdsl.compiler.graph import operations
from mdpdsl.compiler.graph.arithmetic import GUARD_IT, OVERFLOW, ArithmeticBuilder
from mdpdsl.compiler.graph.builder import common_type, constant_list
from mdpdsl.compiler.graph.data import Data, Ragged
from mdpdsl.compiler.graph.deferred import ErrorKind
from mdpdsl.compiler.graph.list_operations import (
    Comprehension,
    ListDisplay,
    cancelled_sum,
    entry_at,
    length_of,
    normalize,
    reduced,
    reduction_fits,
    true_positions,
)
from mdpdsl.compiler.graph.nodes import LARGEST, SMALLEST, Kind, Node, ancestry
from mdpdsl.compiler.graph.tape import Tape
from mdpdsl.core.diagnostics import Span
from mdpdsl.core.limits import Limits

BAD_INDEX = ErrorKind(
    "bad-index",
    "the index {} is outside a list of length {}",
    "indices start at 0, and a negative one does not count from the end",
)
_EMPTY = ErrorKind("empty-list", "an empty list has no least or greatest entry", GUARD_IT)
_NO_SUM = ErrorKind("not-a-number", "the sum of this list is not a number", GUARD_IT)


class ListBuilder(ArithmeticBuilder):
    def __init__(self, limits: Limits) -> None:
        super().__init__()
        self.limits = limits
        self._most = limits.list_size
        self._listing = ListDisplay(limits)

    def literal(self, values: Sequence[Any], depth: int, kind: str) -> Node:
        """A constant list from nested tuples."""
        levels = []
        for _ in range(depth - 1):
            levels.append(np.fromiter(map(len, values), np.int64, len(values)))
            values = [entry for row in values for entry in row]
        items: Data = np.array(values) if values else np.zeros(0, np.int64)
        if (kind == "bool") != (items.dtype == np.bool_) and items.dtype != np.float64:
            items = items.astype(np.bool_ if kind == "bool" else np.int64)
        for lengths in reversed(levels):
            items = Ragged(lengths.cumsum() - lengths, lengths, items)
        return constant_list(Ragged(np.int64(0), np.int64(operations.item_count(items)), items))

    def listing(self, entries: Sequence[Node], span: Span) -> Node:
        entries = self.alike(entries)
        kind, bounds = common_type(entries)
        nesting = (entries[0].depth + 1, max(len(entries), *(each.longest for each in entries)))
        args = tuple(entries)
        return self.make(
            self._listing, args, kind, bounds, span, nesting=nesting, snapped_args=len(args)
        )

    def comprehension(self, counter: Node, entry: Node, ends: Sequence[Node], span: Span) -> Node:
        """`[entry for counter in ends]`."""
        own = counter.loops
        inside = ancestry([entry], lambda node: node.loops & own)
        captured = [node for node in inside if not node.loops & own and not node.is_constant]
        op = Comprehension(counter, Tape([entry], set(captured)), span, self._most)
        node = Node(op, (*ends, *captured), entry.kind, entry.low, entry.high)
        most = max(ends[1].high - ends[0].low + 1, 0)
        node.infinity = entry.infinity
        node.depth, node.longest = entry.depth + 1, max(min(most, self._most), entry.longest)
        node.fallible |= entry.fallible or most * max(entry.longest, 1) ** entry.depth > self._most
        if all(arg.is_constant for arg in node.args):
            node = self.holding(op(node, *(end.value for end in ends)), node)
        if entry.zero_snapped:
            node.zero_snapped = self.comprehension(counter, entry.zero_snapped, ends, span)
        return node

    def length(self, entries: Node) -> Node:
        return self.make(length_of, (entries,), "int", (0, entries.longest))

    def entry(self, entries: Node, position: Node, span: Span) -> Node:
        length = self.length(entries)
        inside = self.both(
            self.compare(">=", position, self.zero), self.compare("<", position, length)
        )
        bounds = (0, max(length.high - 1, 0))
        position = self.require(position, inside, BAD_INDEX, span, [position, length], bounds)
        if entries.is_constant and entries.depth == 1 and length.low:
            return self.look_up(entries, position)
        nesting = (entries.depth - 1, entries.longest if entries.depth > 1 else 0)
        bounds = (entries.low, entries.high)
        return self.make(
            entry_at, (entries, position), entries.kind, bounds, nesting=nesting, snapped_args=1
        )

    def extreme_entry(self, which: str, entries: Node, span: Span) -> Node:
        if entries.op is self._listing:
            return self.extreme(which, entries.args)
        kind: Kind = "real" if entries.kind == "real" else "int"
        ufunc = np.minimum if which == "min" else np.maximum
        node = self.make(
            reduced, (entries,), kind, (entries.low, entries.high), ufunc, snapped_args=1
        )
        return self.require(node, self.compare(">", self.length(entries), self.zero), _EMPTY, span)

    def sum_of(self, entries: Node, span: Span) -> Node:
        if entries.op is self._listing:  # as a chain, so that outcomes merge after each draw
            return self.total(entries.args, "+" * len(entries.args), span)
        count = max(entries.longest, 1) * (2 if entries.kind == "real" else 1)  # 2: for rounding
        low, high = min(entries.low * count, 0), max(entries.high * count, 0)
        if entries.kind == "real":
            node = self.make(reduced, (entries,), "real", (low, high), np.add, snapped_args=1)
            if low < 0 < high:
                zero_snapped = self.make(cancelled_sum, (entries.snapped,), "real", (low, high))
                node = self.paired(node, zero_snapped)
            return self._a_number(node, span, _NO_SUM) if (low, high) == (-inf, inf) else node
        if low >= SMALLEST and high <= LARGEST:
            return self.make(reduced, (entries,), "int", (low, high), np.add)
        return self._reduced_exactly(np.add, entries, span)

    def product_of(self, entries: Node, span: Span) -> Node:
        if entries.op is self._listing:
            return reduce(partial(self.combine, np.multiply, span=span), entries.args, self.one)
        if entries.kind == "real":
            bounds = (0.0 if entries.low >= 0 else -inf, 1.0 if entries.magnitude <= 1 else inf)
            node = self.make(reduced, (entries,), "real", bounds, np.multiply, snapped_args=1)
            return self._a_number(node, span) if entries.magnitude > 1 else node
        most = max(entries.magnitude, 1) ** min(entries.longest, 64)
        if most <= LARGEST:
            return self.make(reduced, (entries,), "int", (-most, most), np.multiply)
        return self._reduced_exactly(np.multiply, entries, span)

    def _reduced_exactly(self, ufunc: Any, entries: Node, span: Span) -> Node:
        node = self.make(reduced, (entries,), "int", (SMALLEST, LARGEST), ufunc)
        fits = self.make(reduction_fits, (entries,), "bool", value=ufunc)
        return self.require(node, fits, OVERFLOW, span)

    def quantified(self, which: str, entries: Node, span: Span) -> Node:
        """`any` or `all`. Like every function of a list, it has the errors of each entry."""
        count = self.sum_of(entries, span)
        if which == "any":
            return self.compare(">", count, self.zero)
        is_written = entries.op is self._listing
        length = self.constant(len(entries.args)) if is_written else self.length(entries)
        return self.compare("==", count, length)

    def kept(self, conditions: Node) -> Node:
        """The positions of the conditions that hold."""
        bounds, nesting = (0, max(conditions.longest - 1, 0)), (1, conditions.longest)
        return self.make(true_positions, (conditions,), "int", bounds, nesting=nesting)

    def normalized(self, entries: Node, span: Span) -> Node:
        bounds = (0.0, 1.0) if entries.low >= 0 else (-inf, inf)
        nesting = (1, entries.longest)
        node = self.make(
            normalize, (entries,), "real", bounds, span, nesting=nesting, snapped_args=1
        )
        for each in (node, node.snapped):
            each.fallible |= not each.is_constant
        return node
