"""An array [state, action, next state] that is filled by entries, of which the last one counts."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Floats, Integers
from mdpdsl.core.diagnostics import Span
from mdpdsl.core.limits import Limits

ANY = -1


class MatrixEntry(NamedTuple):
    state: int  # each of the three is an index or ANY
    action: int
    target: int
    numbers: Sequence[float] | None  # one, a row or a matrix; None for the identity matrix
    span: Span


Entries = dict[tuple[int, int, int], MatrixEntry]  # by their places, oldest first


def overwrite(entries: Entries, entry: MatrixEntry) -> None:
    """An entry hides an earlier one for the same places, so repeats cost nothing."""
    entries.pop(entry[:3], None)
    entries[entry[:3]] = entry


class Overwrites:
    """Cells are numbered in the order of the array, and never all listed."""

    def __init__(self, entries: Entries, states: int, actions: int) -> None:
        self.entries = list(entries.values())
        self._shape = (states, actions, states)
        self._places = np.array(list(entries), np.int64).reshape(-1, 3)
        self._sizes = np.array([len(entry.numbers or ()) for entry in self.entries], np.int64)
        self._numbers = np.array([x for entry in self.entries for x in entry.numbers or ()] + [0.0])
        self._offsets = np.cumsum(self._sizes) - self._sizes

    def touched(self, limits: Limits) -> Integers:
        """In order, the cells to which some entry gives a number other than 0."""
        states, actions, _ = self._shape
        is_single = (self._places != ANY).all(axis=1)
        cells = [np.ravel_multi_index(tuple(self._places[is_single].T), self._shape)]
        count = 0
        for at in np.flatnonzero(~is_single).tolist():
            entry = self.entries[at]
            if entry.numbers is not None and not any(entry.numbers):
                continue
            state, target = self._support(entry)
            action = _indices(entry.action, actions)
            count += np.broadcast(state, target).size * len(action)
            limits.check("list_size", count, entry.span, "use fewer `*` and `uniform`")
            cells.append((state * actions * states + target).reshape(-1, 1) + action * states)
        return np.unique(np.concatenate([part.ravel() for part in cells]))

    def _support(self, entry: MatrixEntry) -> tuple[Integers, Integers]:
        """States and next states, to be broadcast against each other."""
        states = self._shape[0]
        if entry.numbers is None:
            return np.arange(states), np.arange(states)
        if len(entry.numbers) > states:
            return np.divmod(np.flatnonzero(entry.numbers), states)
        is_row = len(entry.numbers) > 1
        target = np.flatnonzero(entry.numbers) if is_row else _indices(entry.target, states)
        return _indices(entry.state, states)[:, None], target

    def last_entries(self, cells: Integers) -> Integers:
        """For each cell, the position in `entries` of the last one that covers it, or -1."""
        found = np.full(len(cells), -1)
        coordinates = np.unravel_index(cells, self._shape)
        strides = np.array([self._shape[1] * self._shape[2], self._shape[2], 1])
        is_given = self._places != ANY
        for pattern in map(np.array, product((False, True), repeat=3)):
            members = np.flatnonzero((is_given == pattern).all(axis=1))
            if not len(members):
                continue
            keys = self._places[members] @ (strides * pattern)
            order = np.argsort(keys)
            wanted = np.zeros(len(cells), np.int64)
            for axis in np.flatnonzero(pattern):
                wanted += coordinates[axis] * strides[axis]
            match = order.take(np.searchsorted(keys[order], wanted), mode="clip")
            np.maximum(found, members[match], out=found, where=keys[match] == wanted)
        return found

    def values(self, cells: Integers) -> Floats:
        """0 where no entry covers the cell."""
        if not self.entries:
            return np.zeros(len(cells))
        states, actions, _ = self._shape
        entry, state, target = self.last_entries(cells), cells // (actions * states), cells % states
        size = self._sizes[entry]
        position = self._offsets[entry] + (state * states + target) % np.maximum(size, 1)
        values = np.where(size == 0, state == target, self._numbers[position])
        return np.where(entry < 0, 0.0, values)


def _indices(index: int, count: int) -> Integers:
    return np.arange(count) if index == ANY else np.array([index])
