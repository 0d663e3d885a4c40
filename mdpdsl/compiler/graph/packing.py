"""Rows of integers as keys that sort as the rows do."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.graph.arithmetic import ArithmeticBuilder
from mdpdsl.compiler.graph.data import Array
from mdpdsl.compiler.graph.nodes import Node, dtype_for
from mdpdsl.core.diagnostics import Span

NOWHERE = Span(1, 1, 1, 1)  # for arithmetic that cannot fail
_MOST_PER_COLUMN = 2**62
_SIGN = np.uint64(1 << 63)


class _Digit(NamedTuple):
    column: int
    low: int
    stride: int


class Packing:
    """Columns with known bounds as the digits of one key column, or of several if need be."""

    def __init__(self, bounds: Sequence[tuple[int, int]]) -> None:
        self.bounds = bounds
        self.size = prod(high - low + 1 for low, high in bounds)
        self._key_columns: list[list[_Digit]] = [[]]
        stride = 1
        for column in reversed(range(len(bounds))):
            low, high = bounds[column]
            size = high - low + 1
            if self._key_columns[0] and stride * size > _MOST_PER_COLUMN:
                self._key_columns.insert(0, [])
                stride = 1
            self._key_columns[0].insert(
                0, _Digit(column, low if size <= _MOST_PER_COLUMN else 0, stride)
            )
            stride *= size

    def addends(self, graph: ArithmeticBuilder, columns: Sequence[Node]) -> list[list[Node]]:
        """For each key column, the nodes that add up to it."""

        def addend(digit: _Digit) -> Node:
            node = graph.number(columns[digit.column])
            node = graph.combine(np.subtract, node, graph.constant(digit.low), NOWHERE)
            return graph.combine(np.multiply, node, graph.constant(digit.stride), NOWHERE)

        return [list(map(addend, key_column)) for key_column in self._key_columns]

    def key_columns(self, graph: ArithmeticBuilder, columns: Sequence[Node]) -> list[Node]:
        return [added(graph, addends) for addends in self.addends(graph, columns)]

    def pack(self, columns: Sequence[Array]) -> Array:
        """Columns of the shape (rows,), each within its bounds, as keys of that shape."""
        return as_keys(
            [
                sum((columns[at].astype(np.int64) - low) * stride for at, low, stride in key_column)
                for key_column in self._key_columns
            ]
        )

    @property
    def no_keys(self) -> Array:
        return self.pack([np.zeros(0, np.int64)] * len(self.bounds))

    def unpack(self, keys: Array) -> list[Array]:
        """The inverse of `pack`. Each column has the narrowest type that its bounds allow."""
        key_columns = [keys]
        if keys.dtype.kind == "S":
            unsigned = (
                np.ascontiguousarray(keys).view(">u8").reshape(len(keys), len(self._key_columns))
            )
            key_columns = list((unsigned.T ^ _SIGN).astype(np.int64))
        columns = []
        for rest, digits in zip(key_columns, self._key_columns, strict=True):
            rest = rest if self.size < 2**31 else rest.astype(np.int64, copy=False)
            for at, low, stride in digits:
                digit = rest // stride if stride > 1 else rest
                if at != digits[-1].column:
                    rest = rest - digit * stride
                dtype = dtype_for("int", *self.bounds[at])
                columns.append((digit + np.int64(low) if low else digit).astype(dtype))
        return columns


def added(graph: ArithmeticBuilder, addends: Sequence[Node]) -> Node:
    if len(addends) < 2:
        return addends[0] if addends else graph.zero
    return graph.total(addends, "+" * len(addends), NOWHERE)


def as_keys(key_columns: Sequence[Array]) -> Array:
    """The only key column itself, or several as strings of bytes."""
    if len(key_columns) == 1:
        return key_columns[0]
    unsigned = np.stack(key_columns, axis=1).astype(np.int64).view(np.uint64) ^ _SIGN
    return unsigned.astype(">u8").view(f"S{8 * len(key_columns)}").ravel()
