"""Rows of integers as keys that sort as the rows do, and numbering the distinct keys."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.arithmetic import Arithmetic
from mdpdsl.compiler.nodes import Node, dtype_for
from mdpdsl.compiler.values import Array
from mdpdsl.core.diagnostics import Span

NOWHERE = Span(1, 1, 1, 1)  # for arithmetic that cannot fail
_WORD = 2**62
_MOST_DENSE = 1 << 24
_MOST_COPIED = 1 << 24  # bytes
_SIGN = np.uint64(1 << 63)


class _Digit(NamedTuple):
    column: int
    low: int
    stride: int


class Packing:
    """Columns with known bounds as the digits of a few words: one, unless they are very many."""

    def __init__(self, bounds: Sequence[tuple[int, int]]) -> None:
        self.bounds = bounds
        self.size = prod(high - low + 1 for low, high in bounds)
        self._words: list[list[_Digit]] = [[]]
        stride = 1
        for column in reversed(range(len(bounds))):
            low, high = bounds[column]
            size = high - low + 1
            if self._words[0] and stride * size > _WORD:
                self._words.insert(0, [])
                stride = 1
            self._words[0].insert(0, _Digit(column, low if size <= _WORD else 0, stride))
            stride *= size

    def addends(self, graph: Arithmetic, columns: Sequence[Node]) -> list[list[Node]]:
        """For each word, the nodes that add up to it."""

        def addend(digit: _Digit) -> Node:
            node = graph.number(columns[digit.column])
            node = graph.combine(np.subtract, node, graph.constant(digit.low), NOWHERE)
            return graph.combine(np.multiply, node, graph.constant(digit.stride), NOWHERE)

        return [list(map(addend, word)) for word in self._words]

    def words(self, graph: Arithmetic, columns: Sequence[Node]) -> list[Node]:
        return [added(graph, addends) for addends in self.addends(graph, columns)]

    def pack(self, columns: Sequence[Array]) -> Array:
        return as_keys(
            [
                sum((columns[at].astype(np.int64) - low) * stride for at, low, stride in word)
                for word in self._words
            ]
        )

    @property
    def no_keys(self) -> Array:
        return self.pack([np.zeros(0, np.int64)] * len(self.bounds))

    def unpack(self, keys: Array) -> list[Array]:
        words = [keys]
        if keys.dtype.kind == "S":
            unsigned = np.ascontiguousarray(keys).view(">u8").reshape(len(keys), len(self._words))
            words = list((unsigned.T ^ _SIGN).astype(np.int64))
        columns = []
        for rest, digits in zip(words, self._words, strict=True):
            rest = rest if self.size < 2**31 else rest.astype(np.int64, copy=False)
            for at, low, stride in digits:
                digit = rest // stride if stride > 1 else rest
                if at != digits[-1].column:
                    rest = rest - digit * stride
                dtype = dtype_for("int", *self.bounds[at])
                columns.append((digit + np.int64(low) if low else digit).astype(dtype))
        return columns


def added(graph: Arithmetic, addends: Sequence[Node]) -> Node:
    if len(addends) < 2:
        return addends[0] if addends else graph.zero
    return graph.total(addends, "+" * len(addends), NOWHERE)


def as_keys(words: Sequence[Array]) -> Array:
    """The only word itself, or several as strings of bytes."""
    if len(words) == 1:
        return words[0]
    unsigned = np.stack(words, axis=1).astype(np.int64).view(np.uint64) ^ _SIGN
    return unsigned.astype(">u8").view(f"S{8 * len(words)}").ravel()


class Buffer:
    """An array that grows at its end, in place once it is large."""

    def __init__(self, dtype: type | None = None) -> None:
        self._array: Array = None if dtype is None else np.empty(0, dtype)
        self.size = 0

    @property
    def filled(self) -> Array:
        """A view, which is good only until the next change."""
        return self._array[: self.size]

    def reserve(self, size: int, expected: float = 0) -> None:
        """Make room for `size` entries, or for more if more are `expected`."""
        if size <= len(self._array):
            return
        if self._array.nbytes < _MOST_COPIED:
            room = max(size, 2 * len(self._array), int(min(expected, 8 * size)))
            grown = np.empty(room, self._array.dtype)
            grown[: self.size] = self.filled
            self._array = grown
        else:  # the system moves the pages instead of copying them
            self._array.resize(max(size, len(self._array) * 17 // 16), refcheck=False)

    def extend(self, values: Array) -> None:
        if self._array is None:
            self._array = np.empty(0, np.int64 if values.dtype.kind == "i" else values.dtype)
        self.reserve(self.size + len(values))
        self._array[self.size : self.size + len(values)] = values
        self.size += len(values)

    def finish(self) -> Array:
        self._array.resize(self.size, refcheck=False)
        return self._array


class Numbering:
    """Gives each distinct key the next number: by a table if the keys are few, else by search."""

    def __init__(self, possible_keys: int) -> None:
        self.keys = Buffer()
        is_dense = possible_keys <= _MOST_DENSE
        self._table: Array = np.zeros(possible_keys, np.int32) if is_dense else None  # number + 1
        self._runs: list[tuple[Array, Array]] = []  # sorted keys and their numbers, longest first

    def __len__(self) -> int:
        return self.keys.size

    def find(self, keys: Array) -> Array:
        """The number of each key, or -1."""
        if self._table is not None:
            return self._table.take(keys) - 1
        numbers = np.full(len(keys), -1, np.int32)
        for known, known_numbers in self._runs:
            places = np.minimum(known.searchsorted(keys), len(known) - 1)
            np.copyto(numbers, known_numbers[places], where=known[places] == keys)
        return numbers

    def add(self, keys: Array) -> tuple[Array, Array]:
        """The number of each key, and a place in `keys` of each new one, in order of number."""
        if self._table is None:
            return self._add_by_search(keys)
        numbers = self.find(keys)
        places = np.flatnonzero(numbers < 0)
        missing = keys[places]
        self._table[missing[::-1]] = places[::-1]
        fresh = places[self._table[missing] == places]
        self._table[keys[fresh]] = np.arange(len(self) + 1, len(self) + 1 + len(fresh))
        self.keys.extend(keys[fresh])
        numbers[places] = self._table[missing] - 1
        return numbers, fresh

    def _add_by_search(self, keys: Array) -> tuple[Array, Array]:
        distinct, first, which = np.unique(keys, return_index=True, return_inverse=True)
        numbers = self.find(distinct)
        new = np.flatnonzero(numbers < 0)
        in_order = new[first[new].argsort()]
        numbers[in_order] = np.arange(len(self), len(self) + len(new))
        self.keys.extend(distinct[in_order])
        if len(new):
            self._add_run(self.keys.filled[numbers[new]], numbers[new])
        return numbers[which], first[in_order]

    def _add_run(self, keys: Array, numbers: Array) -> None:
        while self._runs and len(self._runs[-1][0]) < max(4 * len(keys), 4096):
            keys, numbers = map(np.concatenate, zip(self._runs.pop(), (keys, numbers), strict=True))
            order = keys.argsort(kind="stable")
            keys, numbers = keys[order], numbers[order]
        self._runs.append((keys, numbers))

    def forget_from(self, count: int) -> None:
        """Keep only the first `count` keys."""
        if count == len(self):
            return
        if self._table is not None:
            self._table[self.keys.filled[count:]] = 0
        runs = [(keys[numbers < count], numbers[numbers < count]) for keys, numbers in self._runs]
        self._runs = [run for run in runs if len(run[0])]
        self.keys.size = count
