"""How the operations on numbers and bools are carried out. None of them warns or raises."""

from collections.abc import Callable
from functools import reduce
from itertools import accumulate

import numpy as np

from mdpdsl.compiler.graph.data import Array, Data, Ragged, common_shape, filled
from mdpdsl.compiler.graph.deferred import DeferredError, PartlyFailed
from mdpdsl.compiler.graph.nodes import LARGEST, SMALLEST, Node
from mdpdsl.model.sparse import CANCELLATION

_WORTH_TRICKS = 2048  # elements from which three quick passes beat one slow one


def typed(node: Node, data: Array) -> Array:
    return data.astype(node.dtype, copy=False)


def wrapping(node: Node, *args: Array) -> Array:
    """A ufunc in the result's own type: right even if an argument does not fit that type."""
    return node.value(*args, dtype=node.dtype)


def widened(node: Node, *args: Array) -> Array:
    """A ufunc in a type that holds both the arguments and the result."""
    return typed(node, node.value(*args, dtype=np.result_type(node.dtype, *args)))


def plain(node: Node, *args: Array) -> Array:
    return node.value(*args).astype(node.dtype, copy=False)


def remainder(node: Node, dividend: Array, divisor: Array) -> Array:
    if node.kind == "int" and not divisor.ndim and dividend.size > _WORTH_TRICKS:
        multiple = dividend // divisor  # numpy vectorises this, but not the remainder
        multiple *= divisor
        return typed(node, np.subtract(dividend, multiple, out=multiple))
    return typed(node, np.remainder(dividend, divisor))


def round_half_up(values: Array) -> Array:
    below = np.floor(values)
    return below + (values - below >= 0.5)


def both(node: Node, first: Array, second: Array) -> Array:
    return first & second


def either(node: Node, first: Array, second: Array) -> Array:
    return first | second


def choose(node: Node, condition: Array, then: Data, otherwise: Data) -> Data:
    if node.depth:
        start = np.where(condition, then.start, otherwise.start + item_count(then.items))
        items = joined([then.items, otherwise.items], node.dtype)
        return Ragged(start, np.where(condition, then.length, otherwise.length), items)
    if node.kind == "real" or max(condition.size, then.size, otherwise.size) < _WORTH_TRICKS:
        return typed(node, np.where(condition, then, otherwise))
    if node.kind == "bool":
        return (condition & then) | (~condition & otherwise)
    change = np.subtract(then, otherwise, dtype=node.dtype) * condition.astype(node.dtype)
    return np.add(change, otherwise, out=change, dtype=node.dtype)


def require(node: Node, data: Array, holds: Array, *details: Array) -> Array:
    if holds.all():
        return typed(node, data)
    harmless = choose(node, holds, data, node.filler)
    return PartlyFailed(harmless, {node.value: DeferredError(~holds, details)})


def first_of(node: Node, data: Array, *others: Array) -> Array:
    """The first argument, with the errors of all."""
    return data


def has_failed(node: Node, *args: Array) -> Array:
    """True in the elements in which an argument has failed: the frame knows which those are."""
    return np.False_


def fits(node: Node, *args: Array) -> Array:
    """Whether an operation on integers stays within 64 bits."""
    operation: Callable[..., Array] = node.value
    size = np.abs(operation(*(arg.astype(np.float64) for arg in args)))
    holds = np.asarray(size < 2.0**62)
    close = ~holds & (size < 2.0**64)
    if close.any():
        exact = operation(*(filled(arg, holds.shape)[close].astype(object) for arg in args))
        holds[close] = (exact >= SMALLEST) & (exact <= LARGEST)
    return holds


def cancel(node: Node, total: Array, *terms: Array) -> Array:
    return cancelled(total, reduce(np.maximum, map(np.abs, terms)))


def cancelled(total: Array, largest_term: Array) -> Array:
    vanishes = np.abs(total) < CANCELLATION * largest_term
    return np.where(vanishes, 0.0, total) if vanishes.any() else total


def look_up(node: Node, table: Array, position: Array) -> Array:
    return table.items.take(position)


def among(node: Node, data: Array, members: Array) -> Array:
    """`members` is a sorted list."""
    return members.items.take(members.items.searchsorted(data), mode="clip") == data


def stacked(arrays: tuple[Array, ...], dtype: type, last: bool = False) -> Array:
    """The arrays along a new first axis, or a new last one."""
    shape = common_shape(arrays)
    if not shape:
        return np.array(arrays, dtype)
    stack: Array = np.empty((*shape, len(arrays)) if last else (len(arrays), *shape), dtype)
    for position, array in enumerate(arrays):
        stack[(..., position) if last else position] = array
    return stack


def item_count(items: Data) -> int:
    return len(items.start if isinstance(items, Ragged) else items)


def joined(parts: list[Data], dtype: type) -> Data:
    """One-dimensional data laid end to end."""
    if not isinstance(parts[0], Ragged):
        return np.concatenate(parts).astype(dtype, copy=False)
    offsets = accumulate((item_count(part.items) for part in parts), initial=0)
    return Ragged(
        np.concatenate([part.start + shift for part, shift in zip(parts, offsets, strict=False)]),
        np.concatenate([part.length for part in parts]),
        joined([part.items for part in parts], dtype),
    )
