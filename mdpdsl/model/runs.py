"""Distributions over runs of consecutive states, as in a dense or a banded model.

Only a run's first successor is stored. A long run also has its moments: for each block of states
that it meets, the probability there and its first moment about the block's start. These give the
mean of any function that is linear on each block, so lines above the values bound their mean
without reading the row.
"""

import numpy as np

from mdpdsl.core.arrays import Floats
from mdpdsl.core.kernels import NEVER_INTERPRETED, kernel, kernel_helper, reordering_helper
from mdpdsl.model.sparse import LONG_ROW, NO_INDICES, Distributions, Dynamics

_BLOCK = 64  # states
_OFFSETS = np.arange(float(_BLOCK))


def runs_pay(entries: int, rows: int) -> bool:
    """Runs are summed with vector instructions, whose digits the interpreter would not match."""
    return entries >= max(NEVER_INTERPRETED, LONG_ROW * rows)


def room_for_moments(entries: int, rows: int, state_count: int) -> Floats:
    """None unless the rows are long, and so many that most could be passed over."""
    pays = entries >= 2 * _BLOCK * rows and rows > 2 * state_count
    return np.zeros(2 * (entries // _BLOCK + 2 * rows) if pays else 0)


def compacted(dynamics: Dynamics) -> Dynamics:
    """The same dynamics as runs, if they are runs and that pays."""
    firsts, ends, listed = dynamics.outcome_start[:-1], dynamics.outcome_start[1:], dynamics.listed
    if dynamics.has_runs or not runs_pay(len(listed), len(firsts)):
        return dynamics
    run_from = listed[firsts]
    if (listed[ends - 1] - run_from != ends - firsts - 1).any():
        return dynamics
    # No successor repeats, so a row that spans no more than its length need only be in order.
    descends = listed[1:] < listed[:-1]
    descends[firsts[1:] - 1] = False
    if descends.any():
        return dynamics
    moments = room_for_moments(len(listed), len(firsts), dynamics.state_count)
    dynamics = dynamics._replace(listed=NO_INDICES, run_from=run_from, moments=moments)
    if len(moments):
        _measure_rows.for_work(len(listed))(dynamics)
    return dynamics


@kernel_helper
def moments_of(rows: Dynamics | Distributions, row: int) -> tuple[int, int, int]:
    """Where a row's moments begin and end, and where the lines of its blocks begin."""
    first, last = np.int64(rows.outcome_start[row]), np.int64(rows.outcome_start[row + 1])
    lowest = np.int64(rows.run_from[row])
    blocks = (lowest + last - first - 1) // _BLOCK - lowest // _BLOCK + 1
    begin = first // _BLOCK + 2 * np.int64(row)  # a run meets at most two blocks in part
    return int(2 * begin), int(2 * (begin + blocks)), int(2 * (lowest // _BLOCK))


@reordering_helper
def measure_row(rows: Dynamics | Distributions, row: int) -> None:
    """Fill in a row's moments."""
    begin, end, _ = moments_of(rows, row)
    at, last = np.int64(rows.outcome_start[row]), np.int64(rows.outcome_start[row + 1])
    offset = np.int64(rows.run_from[row]) % _BLOCK
    for place in range(begin, end, 2):
        count, mass, moment = min(_BLOCK - offset, last - at), 0.0, 0.0
        for step in range(count):
            chance = rows.probability[np.uint64(at + step)]
            mass += chance
            moment += chance * _OFFSETS[np.uint64(offset + step)]
        rows.moments[place], rows.moments[place + 1] = mass, moment
        at, offset = at + count, np.int64(0)


@kernel
def _measure_rows(dynamics: Dynamics) -> None:
    for row in range(len(dynamics.run_from)):
        measure_row(dynamics, row)


@kernel
def lines_above(values: Floats, clearance: float) -> Floats:
    """For each block, the height at its start and the slope of a line above its values."""
    lines = np.empty(2 * ((len(values) + _BLOCK - 1) // _BLOCK))
    for block in range(len(lines) // 2):
        own = values[block * _BLOCK : (block + 1) * _BLOCK]
        slope, height = (own[-1] - own[0]) / max(len(own) - 1, 1), own[0]
        for offset in range(len(own)):
            height = max(height, own[offset] - slope * offset)
        lines[2 * block], lines[2 * block + 1] = height + clearance, slope
    return lines
