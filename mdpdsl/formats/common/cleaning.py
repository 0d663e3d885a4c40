"""Checks rows of probabilities from outside while it copies them into the form of a model."""

import math

import numpy as np

from mdpdsl.core.arrays import Floats, Indices, starts_of
from mdpdsl.core.kernels import kernel, kernel_helper, reordering_helper
from mdpdsl.core.limits import Limits
from mdpdsl.core.parallel import balanced_parts, in_parallel
from mdpdsl.formats.common.rows import CsrRows, listed_at, row_parts
from mdpdsl.model.runs import measure_row, room_for_moments, runs_pay
from mdpdsl.model.sparse import NO_INDICES, Distributions

_ROUNDING = 4 * 2.0**-52  # a row that is this close to summing to 1 keeps its bits
_LOW_HALF = np.uint32(2**32 - 1)


def clean_rows(
    rows: CsrRows, wanted: Indices, state_count: int, limits: Limits
) -> tuple[Distributions, Floats]:
    """Copies of the wanted rows without zeros or repeats, summing to 1, and their old sums.

    The sum is NaN where a row has a successor out of range or a probability that is not one.
    """
    totals = np.empty(len(wanted))
    runs = _as_runs(rows, wanted, state_count, limits, totals)
    return runs or _as_lists(rows, wanted, state_count, limits, totals), totals


def _as_runs(
    rows: CsrRows, wanted: Indices, state_count: int, limits: Limits, totals: Floats
) -> Distributions | None:
    """None unless each row, but for zeros at its ends, is a faultless run of states."""
    if not runs_pay(len(rows.probability), rows.row_count):
        return None
    firsts, ends = rows.start.take(wanted), rows.start[1:].take(wanted)
    parts = row_parts(len(wanted), entries := int((ends - firsts).sum()))
    trim = _trim.for_work(entries)
    in_parallel(lambda part: trim(rows.probability, firsts[part], ends[part]), parts)
    start = starts_of(ends - firsts)
    if not runs_pay(int(start[-1]), len(wanted)) or start[-1] > limits.transitions:
        return None
    moments = room_for_moments(int(start[-1]), len(wanted), state_count)
    copy = Distributions(start, NO_INDICES, np.empty(start[-1]), np.empty_like(wanted), moments)
    run, arguments = _copy_runs.for_work(entries), (rows, wanted, firsts, copy, totals, state_count)
    are_runs = in_parallel(lambda part: run(*arguments, *part), balanced_parts(start))
    return copy if all(are_runs) else None


def _as_lists(
    rows: CsrRows, wanted: Indices, state_count: int, limits: Limits, totals: Floats
) -> Distributions:
    lengths = np.diff(rows.start).take(wanted)
    parts = row_parts(len(wanted), entries := int(lengths.sum()))
    if rows.is_dense:  # zeros are to be expected, and closing the gaps later is another copy
        count = _count_nonzero.for_work(entries)
        in_parallel(lambda part: count(rows, wanted[part], lengths[part]), parts)
    room = starts_of(lengths)
    limits.check("transitions", int(room[-1]))
    copy = Distributions(room, np.empty(room[-1], np.uint32), np.empty(room[-1]))

    def clean(part: slice) -> slice:
        first = int(room[part.start])
        work = 3 * (int(room[part.stop]) - first + part.stop - part.start)
        seen_at = np.zeros(state_count, np.uint32)
        end = _clean.for_work(work)(
            rows, wanted[part], copy, first, seen_at, lengths[part], totals[part]
        )
        return slice(first, end)

    filled = in_parallel(clean, parts)
    if sum(part.stop - part.start for part in filled) == room[-1]:
        return copy
    listed = np.concatenate([copy.listed[part] for part in filled])
    probability = np.concatenate([copy.probability[part] for part in filled])
    return Distributions(starts_of(lengths), listed, probability)


@kernel_helper
def _extent(start: Indices, row: int) -> tuple[int, int]:
    """A row's first entry and its length, signed: numba makes a float of a mix."""
    first = np.int64(start[row])
    return int(first), int(np.int64(start[row + 1]) - first)


@kernel
def _trim(probability: Floats, firsts: Indices, ends: Indices) -> None:
    for i in range(len(firsts)):
        first, end = np.int64(firsts[i]), np.int64(ends[i])
        while first < end and probability[np.uint64(first)] == 0:
            first += 1
        while first < end and probability[np.uint64(end - 1)] == 0:
            end -= 1
        firsts[i], ends[i] = first, end


@kernel
def _copy_runs(
    rows: CsrRows,
    wanted: Indices,
    firsts: Indices,
    copy: Distributions,
    totals: Floats,
    state_count: int,
    first_row: int,
    last_row: int,
) -> bool:
    """Gives up at the first row that is no run."""
    for i in range(first_row, last_row):
        target, length = _extent(copy.outcome_start, i)
        first, whole = int(firsts[i]), _extent(rows.start, wanted[i])[0]
        listed = listed_at(whole, rows.successor, rows.probability) + first - whole
        if not length or rows.successor[listed] > state_count - length:
            return False
        copy.run_from[i], stray = rows.successor[listed], np.uint64(0)
        if len(rows.successor) == len(rows.probability):
            for k in range(length):
                stray |= rows.successor[np.uint64(listed + k)] ^ np.uint64(copy.run_from[i] + k)
        totals[i], is_positive = _copy_and_add(rows.probability, first, length, copy, target)
        if stray or not is_positive:
            return False
        _rescale(copy.probability, target, length, totals[i])
        if len(copy.moments):  # now, while the row is in the cache
            measure_row(copy, i)
    return True


@reordering_helper
def _copy_and_add(
    source: Floats, first: int, length: int, copy: Distributions, target: int
) -> tuple[float, bool]:
    """The sum of what was copied, and whether all of it is positive."""
    total, is_positive = 0.0, True
    for k in range(length):
        chance = source[np.uint64(first + k)]
        copy.probability[np.uint64(target + k)] = chance
        total += chance
        is_positive &= chance > 0
    return total, is_positive


@kernel_helper
def _rescale(probability: Floats, first: int, length: int, total: float) -> None:
    if abs(total - 1) > _ROUNDING:
        for k in range(length):
            probability[np.uint64(first + k)] /= total


@kernel
def _count_nonzero(rows: CsrRows, wanted: Indices, lengths: Indices) -> None:
    for i in range(len(wanted)):
        first, count = int(rows.start[wanted[i]]), 0
        for k in range(lengths[i]):
            count += rows.probability[np.uint64(first + k)] != 0
        lengths[i] = count


@kernel
def _clean(
    rows: CsrRows,
    wanted: Indices,
    copy: Distributions,
    target: int,
    seen_at: Indices,
    lengths: Indices,
    totals: Floats,
) -> int:
    """Copy rows end to end from `target` on, and return where they end.

    `lengths` has the room for each row, and is left with what the row took.
    """
    for i in range(len(wanted)):
        first, length = _extent(rows.start, wanted[i])
        kept, total, previous, is_tidy = int(np.int64(lengths[i])), 0.0, np.int64(-1), True
        if kept < length:
            _copy_nonzero(rows.probability, first, kept, copy, target)
            total, is_tidy = _add(copy.probability, target, kept)
        else:
            listed = listed_at(first, rows.successor, rows.probability)
            for k in range(length):
                chance = rows.probability[np.uint64(first + k)]
                state, place = rows.successor[np.uint64(listed + k)], np.uint64(target + k)
                copy.listed[place], copy.probability[place] = state & _LOW_HALF, chance
                is_tidy &= (chance > 0) & (np.int64(state) > previous)
                total += chance
                previous = np.int64(state)
        if not is_tidy or previous >= len(seen_at):
            kept = _merge(rows, first, length, copy, target, seen_at)
            if kept < 0:
                total, kept = math.nan, 0
        lengths[i], totals[i] = kept, total
        _rescale(copy.probability, target, kept, total)
        target += kept
    return target


@kernel_helper
def _copy_nonzero(source: Floats, first: int, count: int, copy: Distributions, target: int) -> None:
    """Of a dense row. A zero is written too, and then overwritten: a test would be mispredicted."""
    place, end, state = np.uint64(target), np.uint64(target + count), np.uint64(0)
    while place < end:
        chance = source[np.uint64(first) + state]
        copy.listed[place], copy.probability[place] = state, chance
        place += np.uint64(chance != 0)
        state += np.uint64(1)


@kernel_helper
def _add(probability: Floats, first: int, length: int) -> tuple[float, bool]:
    """The sum of some entries, and whether all are positive."""
    total, is_positive = 0.0, True
    for k in range(length):
        total += probability[np.uint64(first + k)]
        is_positive &= probability[np.uint64(first + k)] > 0
    return total, is_positive


@kernel_helper
def _merge(
    rows: CsrRows, first: int, length: int, copy: Distributions, target: int, seen_at: Indices
) -> int:
    """Copy one row, adding up repeats and leaving out zeros. Its new length, or -1 if faulty."""
    end, listed = target, listed_at(first, rows.successor, rows.probability)
    for k in range(length):
        chance, state = rows.probability[first + k], rows.successor[listed + k]
        if state >= len(seen_at) or not chance >= 0:
            return -1
        if seen_at[state] > target:  # one past its place in this row
            copy.probability[seen_at[state] - 1] += chance
        elif chance > 0:
            copy.listed[end], copy.probability[end] = state, chance
            end += 1
            seen_at[state] = end
    return end - target
