"""Rows of probabilities from outside: their form, and finding the identical ones."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdpdsl.core.arrays import Floats, Indices, Integers, starts_of
from mdpdsl.core.kernels import kernel, kernel_helper
from mdpdsl.core.parallel import core_count, in_parallel

Words = NDArray[np.uint64]

_PARALLEL_FROM = 400_000  # entries
_SAMPLED_FROM = 4096  # rows
MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio
_HALF = np.uint64(32)
_MOST_PROBES = 64  # crafted collisions cost some sharing, not quadratic time


class CsrRows(NamedTuple):
    """A matrix, row by row. Until it is cleaned, only `start` can be trusted.

    In a dense one, `successor` is as long as one row, and serves them all.
    """

    start: Indices  # (rows + 1,), rising from 0 to the number of entries
    successor: Integers  # (entries,), unsigned, so that a negative one is out of range
    probability: Floats  # (entries,)

    @classmethod
    def of(cls, start: Integers, successor: Integers, probability: Floats) -> CsrRows:
        """Read-only views in few types, so that numba compiles few versions of each kernel."""
        if successor.dtype not in (np.int32, np.uint32, np.uint64):
            successor = successor.astype(np.int64, copy=False)
        unsigned = np.ascontiguousarray(successor).view(f"u{successor.itemsize}")
        typed = ((start, np.uint32), (unsigned, unsigned.dtype), (probability, np.float64))
        views: list[Any] = [np.require(array, dtype, ["C", "A"]).view() for array, dtype in typed]
        for view in views:
            view.flags.writeable = False
        return cls(*views)

    @property
    def row_count(self) -> int:
        return len(self.start) - 1

    @property
    def is_dense(self) -> bool:
        return len(self.successor) != len(self.probability)

    def successors(self, entries: Integers) -> Integers:
        return self.successor[entries % max(len(self.successor), 1)]


def distinct_rows(rows: CsrRows, wanted: Indices) -> tuple[Indices, Indices]:
    """Some of the `wanted` rows, and for each wanted row the position of its equal among them."""
    if not _sharing_pays(rows, wanted):
        return wanted, np.arange(len(wanted), dtype=np.uint32)
    parts = [wanted[part] for part in row_parts(len(wanted), len(rows.probability))]
    found = in_parallel(lambda part: _group(rows, part), parts)
    if len(found) == 1:
        return found[0]
    distinct, merged = _group(rows, np.concatenate([own for own, _ in found]))
    offsets = starts_of(np.array([len(own) for own, _ in found]))
    positions = [merged[at:].take(group) for at, (_, group) in zip(offsets, found, strict=False)]
    return distinct, np.concatenate(positions)


def _sharing_pays(rows: CsrRows, wanted: Indices) -> bool:
    """Whether a sample has as many repeats as it would if a row had half an equal on average."""
    if len(wanted) <= _SAMPLED_FROM:
        return True
    size = 12 * math.isqrt(len(wanted))
    sample = wanted[np.sort(np.random.default_rng(0).choice(len(wanted), size, replace=False))]
    most_distinct = size - size * size / (4 * len(wanted))
    # One entry of each row often tells them apart, and spares reading the rest.
    middles = (rows.start[sample].astype(np.int64) + rows.start[1:][sample]) // 2
    if len(np.unique(rows.probability[middles[middles < len(rows.probability)]])) > most_distinct:
        return False
    return len(_group(rows, sample)[0]) <= most_distinct


def row_parts(count: int, entries: int) -> list[slice]:
    """Several for each core, since rows may differ in length."""
    pieces = 2 * core_count() if entries >= _PARALLEL_FROM and core_count() > 1 else 1
    return [slice(a, b) for a, b in pairwise(count * i // pieces for i in range(pieces + 1))]


def _group(rows: CsrRows, wanted: Indices) -> tuple[Indices, Indices]:
    slots = np.zeros(1 << (2 * len(wanted)).bit_length(), np.uint32)
    hashes = np.empty(len(wanted), np.uint64)
    distinct, group = np.empty_like(wanted), np.empty_like(wanted)
    bits = rows.probability.view(np.uint64)
    entries = len(wanted) * (1 + len(rows.probability) // max(rows.row_count, 1))
    count = _group_equal.for_work(8 * entries)(
        rows.start, rows.successor, bits, wanted, slots, hashes, distinct, group
    )
    return distinct[:count], group


@kernel
def _group_equal(
    start: Indices,
    successor: Integers,
    bits: Words,
    wanted: Indices,
    slots: Indices,
    hashes: Words,
    distinct: Indices,
    group: Indices,
) -> int:
    """Hash each row and, while it is still in the cache, compare it with its likely equal."""
    count, mask = 0, len(slots) - 1
    for i in range(len(wanted)):
        first, last = start[wanted[i]], start[wanted[i] + 1]
        digest, listed = np.uint64(0), listed_at(first, successor, bits)
        for k in range(last - first):
            mixed = (bits[np.uint64(first + k)] + successor[np.uint64(listed + k)]) * MIXER
            digest += mixed ^ (mixed >> _HALF)
        slot = int((digest * MIXER) >> _HALF) & mask
        found = count
        for _ in range(_MOST_PROBES):
            if slots[slot] == 0:
                slots[slot] = count + 1
                break
            seen = int(slots[slot]) - 1
            if hashes[seen] == digest and _equal(start, successor, bits, wanted[i], distinct[seen]):
                found = seen
                break
            slot = (slot + 1) & mask
        group[i] = found
        if found == count:
            hashes[count], distinct[count] = digest, wanted[i]
            count += 1
    return count


@kernel_helper
def listed_at(first: int, successor: Integers, values: Words | Floats) -> int:
    """Where the successors of the row that starts at `first` are."""
    return int(first) if len(successor) == len(values) else 0


@kernel_helper
def _equal(start: Indices, successor: Integers, bits: Words, row: int, other: int) -> bool:
    here, there = start[row], start[other]
    length = start[row + 1] - here
    if length != start[other + 1] - there:
        return False
    differs = np.uint64(0)
    mine, theirs = listed_at(here, successor, bits), listed_at(there, successor, bits)
    for k in range(length):
        differs |= bits[np.uint64(here + k)] ^ bits[np.uint64(there + k)]
        differs |= successor[np.uint64(mine + k)] ^ successor[np.uint64(theirs + k)]
    return bool(differs == 0)
