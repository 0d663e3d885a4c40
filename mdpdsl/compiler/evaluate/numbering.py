"""Numbering distinct keys as they come, and the growing arrays that hold them."""

import numpy as np

from mdpdsl.compiler.graph.data import Array
from mdpdsl.compiler.sizes import BlockSizes

_MOST_COPIED = 1 << 24  # bytes
_HEAD = 4096  # keys: few beside a block, but enough for all the actions of a typical state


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

    def __init__(self, possible_keys: int, sizes: BlockSizes) -> None:
        self.keys = Buffer()
        is_dense = possible_keys <= sizes.numbering_table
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
        if not len(self) and len(keys) > _HEAD:  # keys tend to repeat, and known ones cost far less
            early = self.add(keys[:_HEAD])[1]
            numbers, later = self.add(keys)
            return numbers, np.concatenate([early, later])
        numbers = self.find(keys)
        places = np.flatnonzero(numbers < 0)
        missing = keys.take(places).astype(np.intp, copy=False)  # or each use would convert them
        self._table[missing[::-1]] = places[::-1].astype(np.int32)
        fresh = places[self._table.take(missing) == places]
        self._table[keys[fresh]] = np.arange(len(self) + 1, len(self) + 1 + len(fresh))
        self.keys.extend(keys[fresh])
        numbers[places] = self._table.take(missing) - 1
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
