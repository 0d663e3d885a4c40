"""How the operations on lists are carried out."""

from math import prod
from typing import Any

import numpy as np

from mdpdsl.compiler.graph import operations
from mdpdsl.compiler.graph.arithmetic import GUARD_IT
from mdpdsl.compiler.graph.data import (
    Array,
    Data,
    Oversize,
    Ragged,
    common_shape,
    element_arrays,
    filled,
    rearranged,
)
from mdpdsl.compiler.graph.deferred import (
    DeferredError,
    ErrorKind,
    PartlyFailed,
    only_in,
    rearranged_errors,
)
from mdpdsl.compiler.graph.nodes import Node
from mdpdsl.compiler.graph.tape import RegisterOperation, Registers, Tape
from mdpdsl.core.diagnostics import Span
from mdpdsl.core.doors import raise_limit
from mdpdsl.core.limits import Limits

_NO_SCALE = ErrorKind("division-by-zero", "a list whose sum is {} cannot be normalized", GUARD_IT)


def _too_long(most: int) -> ErrorKind:
    return ErrorKind(
        "limit-list-size",
        lambda size: f"too many elements in a list: {size:,.0f}, and the limit is {most:,}",
        raise_limit("list_size"),
    )


def _element_counts(data: Data) -> Array:
    """Innermost entries in each element, as reals. A row counts each time that it is repeated."""
    if not isinstance(data, Ragged):
        return np.float64(1)
    if not isinstance(data.items, Ragged):
        return np.maximum(data.length, 1.0)
    before = np.concatenate(([0.0], _element_counts(data.items).cumsum()))
    ends = (before.take(end, mode="clip") for end in (data.start + data.length, data.start))
    return np.maximum(np.subtract(*ends), 1.0)


class ListDisplay(RegisterOperation):
    """`[a, b, c]`."""

    strict_arguments = None

    def __init__(self, limits: Limits) -> None:
        self.limits = limits

    def run(self, node: Node, registers: Registers) -> Data:
        entries = [registers.data[arg] for arg in node.args]
        elements = prod(common_shape(array for each in entries for array in element_arrays(each)))
        if registers.most and elements > 1 and elements * len(entries) > registers.most:
            raise Oversize(elements * len(entries))
        if node.depth > 1:
            elements = np.max(sum(map(_element_counts, entries)))
            self.limits.check("list_size", elements, node.value)
        return _listing(node, *entries)


class Comprehension(RegisterOperation):
    """Runs the entry's own tape with the counter along a further axis."""

    strict_arguments = 2

    def __init__(self, counter: Node, tape: Tape, span: Span, most: int) -> None:
        self.counter, self.tape, self.entry, self.most = counter, tape, tape.roots[0], most
        self.too_long = (_too_long(most), span)

    def run(self, node: Node, registers: Registers) -> Data:
        arrays = [array for arg in node.args for array in element_arrays(registers.data[arg])]
        shape = common_shape(
            arrays + [error.mask for error in registers.errors_of(node.args).values()]
        )
        elements = prod(shape)

        def column(array: Array) -> Array:
            return filled(array, shape).reshape(-1, 1) if array.ndim else array

        low, high = (column(registers.data[end]) for end in node.args[:2])
        wanted = range_sizes(low, high)
        too_long = wanted > self.most
        width = int(np.where(too_long, 0, wanted).max())
        if registers.most and elements > 1 and elements * width > registers.most:
            raise Oversize(elements * width)
        if not registers.most and elements * width > self.most:
            too_long, wanted, width = wanted > 0, wanted * elements, 0
        length = np.where(too_long, 0, wanted).astype(np.int64)

        inner = Registers({}, registers.most)
        for arg in node.args[2:]:
            inner.data[arg] = rearranged(registers.data[arg], column)
            if arg in registers.errors:
                inner.errors[arg] = rearranged_errors(registers.errors[arg], column)
        width = max(width, 1)
        counted = np.clip(low + np.arange(width), self.counter.low, self.counter.high)
        inner.data[self.counter] = counted.astype(self.counter.dtype)
        inner.run(self.tape)

        def per_element(array: Array) -> Array:
            return filled(array, (elements, 1)).reshape(shape)

        items = rearranged(inner.data[self.entry], lambda a: filled(a, (elements, width)).ravel())
        result = Ragged(np.arange(elements).reshape(shape) * width, per_element(length), items)
        errors = {}
        for site, error in only_in(
            inner.errors_of([self.entry]), np.arange(width) < length
        ).items():
            failed = filled(error.mask, (elements, width))
            first = (np.arange(elements), failed.argmax(axis=1))
            details = (filled(each, failed.shape)[first].reshape(shape) for each in error.details)
            errors[site] = DeferredError(failed[first].reshape(shape), tuple(details))
        if node.depth > 1 and not too_long.any():
            wanted = _element_counts(result).reshape(-1, 1)
            if (too_long := wanted > self.most).any():
                result = result._replace(length=np.where(per_element(too_long), 0, result.length))
        if too_long.any():
            errors[self.too_long] = DeferredError(per_element(too_long), (per_element(wanted),))
        return PartlyFailed(result, errors) if errors else result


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
        elements = operations.stacked((*starts, *(each.length for each in entries)), np.int64, True)
        stack = elements[..., : len(entries)]
        inner = operations.joined([each.items for each in entries], node.dtype)
        items = Ragged(stack, elements[..., len(entries) :], inner)
    start = np.arange(0, stack.size, len(entries)).reshape(stack.shape[:-1])
    return Ragged(start, np.int64(len(entries)), rearranged(items, np.ravel))


def length_of(node: Node, entries: Ragged) -> Array:
    return operations.typed(node, entries.length)


def entry_at(node: Node, entries: Ragged, position: Array) -> Data:
    at, items = entries.start + position, entries.items
    if operations.item_count(items):
        return rearranged(items, lambda array: array.take(at, mode="clip"))
    return Ragged(np.int64(0), np.int64(0), items.items) if node.depth else node.filler


def _distinct(entries: Ragged) -> tuple[Array, Array, Array]:
    """The entries of each distinct list end to end, their lengths, and which each element holds."""
    shape = common_shape(element_arrays(entries))
    start, length = (filled(array, shape).ravel() for array in element_arrays(entries))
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


def reduced(node: Node, entries: Ragged) -> Array:
    items, length, which = _distinct(entries)
    empty = node.filler if node.value.identity is None else node.value.identity
    return _each(node.value, items, length, node.dtype, empty)[which]


def cancelled_sum(node: Node, entries: Ragged) -> Array:
    items, length, which = _distinct(entries)
    largest = _each(np.maximum, np.abs(items), length, np.float64)
    return operations.cancelled(_each(np.add, items, length, np.float64), largest)[which]


def reduction_fits(node: Node, entries: Ragged) -> Array:
    """A result that has wrapped around is at least 2^64 from the one in doubles."""
    items, length, which = _distinct(entries)
    wrapped, rough = (_each(node.value, items, length, dtype) for dtype in (np.int64, np.float64))
    return (np.abs(wrapped - rough) < 2.0**63)[which]


def true_positions(node: Node, conditions: Ragged) -> Ragged:
    items, length, which = _distinct(conditions)
    counts = _each(np.add, items, length, np.int64)
    positions = np.flatnonzero(items) - (length.cumsum() - length).repeat(counts)
    return Ragged((counts.cumsum() - counts)[which], counts[which], positions.astype(node.dtype))


def normalize(node: Node, entries: Ragged) -> Data:
    items, length, which = _distinct(entries)
    total = _each(np.add, items, length, np.float64)
    failed = (total == 0) | ~np.isfinite(total)
    scaled = items / total.repeat(length)
    result = Ragged((length.cumsum() - length)[which], length[which], scaled)
    if not failed.any():
        return result
    scaled[failed.repeat(length)] = 1.0
    return PartlyFailed(
        result, {(_NO_SCALE, node.value): DeferredError(failed[which], (total[which],))}
    )
