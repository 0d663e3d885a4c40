"""Picking some of a model's distributions."""

from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Floats, Indices, starts_of
from mdpdsl.core.diagnostics import fault
from mdpdsl.core.kernels import kernel
from mdpdsl.core.parallel import balanced_parts, in_parallel
from mdpdsl.model.runs import runs_pay
from mdpdsl.model.sparse import LONG_ROW, NO_INDICES, Distributions, Dynamics, successor_of

HUGE = 50_000_000  # transitions, from which memory counts for more than what a copy would save
MOST_WRITTEN_OUT = 500_000_000
_SPARE = 1.3


class CachedRows(NamedTuple):
    """The distribution that was wanted in place i is row `rows[i]` of `source`."""

    rows: Indices
    source: Distributions


class RowCache:
    """Holds one policy's distributions after another. Only those that differ are copied anew."""

    def __init__(self, dynamics: Dynamics) -> None:
        self._dynamics = dynamics
        self._wanted = self._rows = NO_INDICES
        self._copy = Distributions(np.zeros(1, np.uint32), NO_INDICES, np.zeros(0))

    def pick(self, wanted: Indices) -> CachedRows:
        dynamics = self._dynamics
        if len(dynamics.probability) >= min(LONG_ROW * (len(dynamics.outcome_start) - 1), HUGE):
            own = (dynamics.outcome_start, dynamics.listed, dynamics.probability, dynamics.run_from)
            return CachedRows(wanted, Distributions(*own))
        earlier, self._wanted = self._wanted, wanted
        start, successor, probability = self._copy[:3]
        if len(earlier) == len(wanted):
            changed = np.flatnonzero(earlier != wanted)
            added, end = row_starts(dynamics, wanted[changed]), int(start[-1])
            if end + int(added[-1]) <= len(successor):
                _copy_into(dynamics, wanted[changed], added, successor[end:], probability[end:])
                self._rows[changed] = len(start) - 1 + np.arange(len(changed))
                self._copy = self._copy._replace(outcome_start=np.append(start, end + added[1:]))
                return CachedRows(self._rows, self._copy)
        start = row_starts(dynamics, wanted)
        if start[-1] > len(successor):
            room = int(_SPARE * start[-1])
            successor, probability = np.empty(room, np.uint32), np.empty(room)
        _copy_into(dynamics, wanted, start, successor, probability)
        self._rows = np.arange(len(wanted), dtype=np.uint32)
        self._copy = Distributions(start, successor, probability)
        return CachedRows(self._rows, self._copy)


def renumbered(dynamics: Dynamics, used: Indices) -> tuple[Indices, Indices]:
    """Number the distributions in order of first use: each use's number, and each number's row."""
    if (used[1:] > used[:-1]).all():  # nothing is shared
        return np.arange(len(used), dtype=np.uint32), used
    return _renumber(used, np.zeros(len(dynamics.outcome_start) - 1, np.uint32))


def row_starts(dynamics: Dynamics, rows: Indices) -> Indices:
    """Where these distributions would start if they were laid end to end."""
    lengths = dynamics.outcome_start[1:].take(rows) - dynamics.outcome_start.take(rows)
    check_written_out(int(lengths.sum(dtype=np.int64)))
    return starts_of(lengths)


def check_written_out(transitions: int) -> None:
    """A small model can hold a vast matrix, if many states share a wide distribution."""
    if transitions > MOST_WRITTEN_OUT:
        raise fault(
            "too-large-for-algorithm",
            f"a policy's matrix would have {transitions:,} entries, "
            f"and the limit is {MOST_WRITTEN_OUT:,}",
            hint="narrow the widest distribution, or solve with a discount below 1 and `auto`",
        )


def copy_rows(dynamics: Dynamics, rows: Indices, keep_runs: bool = False) -> Distributions:
    """These distributions laid end to end."""
    start = row_starts(dynamics, rows)
    entries = int(start[-1])
    if keep_runs and dynamics.has_runs and runs_pay(entries, len(rows)):
        copy = Distributions(start, NO_INDICES, np.empty(entries), dynamics.run_from[rows])
    else:
        copy = Distributions(start, np.empty(entries, np.uint32), np.empty(entries))
    _copy_into(dynamics, rows, start, copy.listed, copy.probability)
    return copy


def _copy_into(
    dynamics: Dynamics, rows: Indices, start: Indices, successor: Indices, probability: Floats
) -> None:
    run, copy = _copy.for_work(int(start[-1])), (start, successor, probability)
    in_parallel(lambda part: run(dynamics, rows, *copy, *part), balanced_parts(start, weight=4))


@kernel
def _renumber(used: Indices, number_from_one: Indices) -> tuple[Indices, Indices]:
    numbers, rows = np.empty_like(used), np.empty_like(used)
    count = 0
    for use in range(len(used)):
        row = used[use]
        if not number_from_one[row]:
            rows[count] = row
            count += 1
            number_from_one[row] = count
        numbers[use] = number_from_one[row] - 1
    return numbers, rows[:count]


@kernel
def _copy(
    dynamics: Dynamics,
    rows: Indices,
    start: Indices,
    successor: Indices,
    probability: Floats,
    first: int,
    last: int,
) -> None:
    """With an empty `successor`, only the probabilities are copied."""
    for place in range(first, last):
        row, at = rows[place], np.uint64(start[place])
        source, length = np.uint64(dynamics.outcome_start[row]), start[place + 1] - start[place]
        for step in range(np.uint64(length)):
            probability[at + step] = dynamics.probability[source + step]
            if len(successor):
                successor[at + step] = successor_of(dynamics, row, source + step)
