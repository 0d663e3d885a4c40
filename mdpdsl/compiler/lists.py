"""Lists: literals, comprehensions, indexing and the functions that take a list."""

from collections.abc import Sequence
from math import inf, prod
from typing import Any

import numpy as np

from mdpdsl.compiler import operations
from mdpdsl.compiler.arithmetic import GUARD_IT, OVERFLOW, Arithmetic
from mdpdsl.compiler.frames import Frame, Framed, Tape
from mdpdsl.compiler.graph import constant_list, hull
from mdpdsl.compiler.nodes import LARGEST, SMALLEST, Kind, Node, ancestry
from mdpdsl.compiler.values import (
    MOST_LANES,
    Array,
    Data,
    Flaw,
    Flawed,
    Oversize,
    Problem,
    Ragged,
    common_shape,
    filled,
    lane_arrays,
    only_in,
    rearranged,
    rearranged_flaws,
)
from mdpdsl.core.diagnostics import Span
from mdpdsl.core.doors import raise_limit
from mdpdsl.core.limits import Limits

_BAD_INDEX = Problem(
    "bad-index",
    "the index {} is outside a list of length {}",
    "indices start at 0, and a negative one does not count from the end",
)
_EMPTY = Problem("empty-list", "an empty list has no least or greatest entry", GUARD_IT)
_NO_SUM = Problem("not-a-number", "the sum of this list is not a number", GUARD_IT)
_NO_SCALE = Problem("division-by-zero", "a list whose sum is {} cannot be normalized", GUARD_IT)


class Lists(Arithmetic):
    def __init__(self, limits: Limits) -> None:
        super().__init__()
        self._most = limits.list_size
        self._listing = _Listing(limits)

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
        kind, bounds = hull(entries)
        nesting = (entries[0].depth + 1, max(len(entries), *(each.longest for each in entries)))
        args = tuple(entries)
        return self.make(
            self._listing, args, kind, bounds, span, nesting=nesting, twinned=len(args)
        )

    def comprehension(self, counter: Node, entry: Node, ends: Sequence[Node], span: Span) -> Node:
        """`[entry for counter in ends]`."""
        own = counter.loops
        inside = ancestry([entry], lambda node: node.loops & own)
        captured = [node for node in inside if not node.loops & own and not node.is_constant]
        op = _Comprehension(counter, Tape([entry], set(captured)), span, self._most)
        node = Node(op, (*ends, *captured), entry.kind, entry.low, entry.high)
        most = max(ends[1].high - ends[0].low + 1, 0)
        node.depth, node.longest = entry.depth + 1, max(min(most, self._most), entry.longest)
        node.fallible |= entry.fallible or most * max(entry.longest, 1) ** entry.depth > self._most
        if all(arg.is_constant for arg in node.args):
            node = self.holding(op(node, *(end.value for end in ends)), node)
        if entry.twin:
            node.twin = self.comprehension(counter, entry.twin, ends, span)
        return node

    def length(self, entries: Node) -> Node:
        return self.make(_length, (entries,), "int", (0, entries.longest))

    def entry(self, entries: Node, position: Node, span: Span) -> Node:
        length = self.length(entries)
        inside = self.both(
            self.compare(">=", position, self.zero), self.compare("<", position, length)
        )
        bounds = (0, max(length.high - 1, 0))
        position = self.require(position, inside, _BAD_INDEX, span, [position, length], bounds)
        if entries.is_constant and entries.depth == 1 and length.low:
            return self.look_up(entries, position)
        nesting = (entries.depth - 1, entries.longest if entries.depth > 1 else 0)
        bounds = (entries.low, entries.high)
        return self.make(
            _entry, (entries, position), entries.kind, bounds, nesting=nesting, twinned=1
        )

    def extreme_entry(self, which: str, entries: Node, span: Span) -> Node:
        if entries.op is self._listing:
            return self.extreme(which, entries.args)
        kind: Kind = "real" if entries.kind == "real" else "int"
        ufunc = np.minimum if which == "min" else np.maximum
        node = self.make(_reduced, (entries,), kind, (entries.low, entries.high), ufunc, twinned=1)
        return self.require(node, self.compare(">", self.length(entries), self.zero), _EMPTY, span)

    def sum_of(self, entries: Node, span: Span) -> Node:
        if entries.op is self._listing:  # as a chain, so that outcomes merge after each draw
            return self.total(entries.args, "+" * len(entries.args), span)
        count = max(entries.longest, 1) * (2 if entries.kind == "real" else 1)  # 2: for rounding
        low, high = min(entries.low * count, 0), max(entries.high * count, 0)
        if entries.kind == "real":
            node = self.make(_reduced, (entries,), "real", (low, high), np.add, twinned=1)
            if low < 0 < high:
                twin = self.make(_cancelled_sum, (entries.cancelling,), "real", (low, high))
                node = self.paired(node, twin)
            return self._a_number(node, span, _NO_SUM) if (low, high) == (-inf, inf) else node
        if low >= SMALLEST and high <= LARGEST:
            return self.make(_reduced, (entries,), "int", (low, high), np.add)
        node = self.make(_reduced, (entries,), "int", (SMALLEST, LARGEST), np.add)
        return self.require(node, self.make(_sum_fits, (entries,), "bool"), OVERFLOW, span)

    def normalized(self, entries: Node, span: Span) -> Node:
        bounds = (0.0, 1.0) if entries.low >= 0 else (-inf, inf)
        nesting = (1, entries.longest)
        node = self.make(_normalized, (entries,), "real", bounds, span, nesting=nesting, twinned=1)
        for each in (node, node.cancelling):
            each.fallible |= not each.is_constant
        return node


def _too_long(most: int) -> Problem:
    return Problem(
        "limit-list-size",
        lambda size: f"too many elements in a list: {size:,.0f}, and the limit is {most:,}",
        raise_limit("list_size"),
    )


def _element_counts(data: Data) -> Array:
    """Innermost entries in each lane, as reals. A row counts each time that it is repeated."""
    if not isinstance(data, Ragged):
        return np.float64(1)
    if not isinstance(data.items, Ragged):
        return np.maximum(data.length, 1.0)
    before = np.concatenate(([0.0], _element_counts(data.items).cumsum()))
    ends = (before.take(end, mode="clip") for end in (data.start + data.length, data.start))
    return np.maximum(np.subtract(*ends), 1.0)


class _Listing(Framed):
    """`[a, b, c]`."""

    strict_arguments = None

    def __init__(self, limits: Limits) -> None:
        self.limits = limits

    def run(self, node: Node, frame: Frame) -> Data:
        entries = [frame.data[arg] for arg in node.args]
        lanes = prod(common_shape(array for each in entries for array in lane_arrays(each)))
        if frame.divisible and lanes > 1 and lanes * len(entries) > MOST_LANES:
            raise Oversize(lanes * len(entries))
        if node.depth > 1:
            elements = np.max(sum(map(_element_counts, entries)))
            self.limits.check("list_size", elements, node.value)
        return _listing(node, *entries)


class _Comprehension(Framed):
    """Runs the entry's own tape with the counter along a further axis."""

    strict_arguments = 2

    def __init__(self, counter: Node, tape: Tape, span: Span, most: int) -> None:
        self.counter, self.tape, self.entry, self.most = counter, tape, tape.roots[0], most
        self.too_long = (_too_long(most), span)

    def run(self, node: Node, frame: Frame) -> Data:
        arrays = [array for arg in node.args for array in lane_arrays(frame.data[arg])]
        shape = common_shape(arrays + [flaw.lanes for flaw in frame.flaws_of(node.args).values()])
        lanes = prod(shape)

        def column(array: Array) -> Array:
            return filled(array, shape).reshape(-1, 1) if array.ndim else array

        low, high = (column(frame.data[end]) for end in node.args[:2])
        wanted = range_sizes(low, high)
        too_long = wanted > self.most
        width = int(np.where(too_long, 0, wanted).max())
        if frame.divisible and lanes > 1 and lanes * width > MOST_LANES:
            raise Oversize(lanes * width)
        if not frame.divisible and lanes * width > self.most:
            too_long, wanted, width = wanted > 0, wanted * lanes, 0
        length = np.where(too_long, 0, wanted).astype(np.int64)

        inner = Frame({}, frame.divisible)
        for arg in node.args[2:]:
            inner.data[arg] = rearranged(frame.data[arg], column)
            if arg in frame.flaws:
                inner.flaws[arg] = rearranged_flaws(frame.flaws[arg], column)
        width = max(width, 1)
        counted = np.clip(low + np.arange(width), self.counter.low, self.counter.high)
        inner.data[self.counter] = counted.astype(self.counter.dtype)
        inner.run(self.tape)

        def per_lane(array: Array) -> Array:
            return filled(array, (lanes, 1)).reshape(shape)

        items = rearranged(inner.data[self.entry], lambda a: filled(a, (lanes, width)).ravel())
        result = Ragged(np.arange(lanes).reshape(shape) * width, per_lane(length), items)
        flaws = {}
        for site, flaw in only_in(inner.flaws_of([self.entry]), np.arange(width) < length).items():
            failed = filled(flaw.lanes, (lanes, width))
            first = (np.arange(lanes), failed.argmax(axis=1))
            details = (filled(each, failed.shape)[first].reshape(shape) for each in flaw.details)
            flaws[site] = Flaw(failed[first].reshape(shape), tuple(details))
        if node.depth > 1 and not too_long.any():
            wanted = _element_counts(result).reshape(-1, 1)
            if (too_long := wanted > self.most).any():
                result = result._replace(length=np.where(per_lane(too_long), 0, result.length))
        if too_long.any():
            flaws[self.too_long] = Flaw(per_lane(too_long), (per_lane(wanted),))
        return Flawed(result, flaws) if flaws else result


def range_sizes(low: Array, high: Array) -> Array:
    """How many integers lie in `low..high`. As reals, since that may not fit 64 bits."""
    if low.dtype == high.dtype == np.int32:
        return np.maximum(np.subtract(high, low, dtype=np.float64) + 1, 0)
    distance = np.subtract(high, low, dtype=np.int64).astype(np.uint64)
    return np.where(high < low, 0.0, distance + 1.0)


def _listing(node: Node, *entries: Data) -> Ragged:
    if node.depth == 1:
        stack = items = operations.stacked(entries, node.dtype, last=True)
    else:
        shifts = np.cumsum([0, *(operations.item_count(each.items) for each in entries)])
        starts = [each.start + shift for each, shift in zip(entries, shifts, strict=False)]
        lanes = operations.stacked((*starts, *(each.length for each in entries)), np.int64, True)
        stack = lanes[..., : len(entries)]
        inner = operations.joined([each.items for each in entries], node.dtype)
        items = Ragged(stack, lanes[..., len(entries) :], inner)
    start = np.arange(0, stack.size, len(entries)).reshape(stack.shape[:-1])
    return Ragged(start, np.int64(len(entries)), rearranged(items, np.ravel))


def _length(node: Node, entries: Ragged) -> Array:
    return operations.typed(node, entries.length)


def _entry(node: Node, entries: Ragged, position: Array) -> Data:
    at, items = entries.start + position, entries.items
    if operations.item_count(items):
        return rearranged(items, lambda array: array.take(at, mode="clip"))
    return Ragged(np.int64(0), np.int64(0), items.items) if node.depth else node.filler


def _distinct(entries: Ragged) -> tuple[Array, Array, Array]:
    """The entries of each distinct list end to end, their lengths, and which each lane holds."""
    shape = common_shape(lane_arrays(entries))
    start, length = (filled(array, shape).ravel() for array in lane_arrays(entries))
    if (start[1:] > start[:-1]).all():
        which = np.arange(len(start))
    else:
        named = np.where(length > 0, start, -1)
        _, first, which = np.unique(named, return_index=True, return_inverse=True)
        start, length = start[first], length[first]
    shift = start - (length.cumsum() - length)
    if shift.any():
        items = entries.items[shift.repeat(length) + np.arange(length.sum())]
    else:
        items = entries.items[: length.sum()]
    return items, length, which.reshape(shape)


def _each(ufunc: Any, items: Array, length: Array, dtype: Any, empty: Any = 0) -> Array:
    results = np.full(len(length), empty, dtype)
    results[length > 0] = ufunc.reduceat(items, (length.cumsum() - length)[length > 0], dtype=dtype)
    return results


def _reduced(node: Node, entries: Ragged) -> Array:
    items, length, which = _distinct(entries)
    empty = 0 if node.value is np.add else node.filler
    return _each(node.value, items, length, node.dtype, empty)[which]


def _cancelled_sum(node: Node, entries: Ragged) -> Array:
    items, length, which = _distinct(entries)
    largest = _each(np.maximum, np.abs(items), length, np.float64)
    return operations.cancelled(_each(np.add, items, length, np.float64), largest)[which]


def _sum_fits(node: Node, entries: Ragged) -> Array:
    items, length, which = _distinct(entries)
    wrapped, rough = (_each(np.add, items, length, dtype) for dtype in (np.int64, np.float64))
    return (np.abs(wrapped - rough) < 2.0**63)[which]


def _normalized(node: Node, entries: Ragged) -> Data:
    items, length, which = _distinct(entries)
    total = _each(np.add, items, length, np.float64)
    failed = (total == 0) | ~np.isfinite(total)
    scaled = items / total.repeat(length)
    result = Ragged((length.cumsum() - length)[which], length[which], scaled)
    if not failed.any():
        return result
    scaled[failed.repeat(length)] = 1.0
    return Flawed(result, {(_NO_SCALE, node.value): Flaw(failed[which], (total[which],))})
