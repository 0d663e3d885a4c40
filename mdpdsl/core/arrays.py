"""The array types of the IR, and operations on arrays that are cut into runs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.uint32]  # unsigned, so that kernels skip the test for a negative index
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
ActionIds = NDArray[np.int32]  # positions in `MDP.actions`, or NO_ACTION
Position = int | np.uint64  # unsigned in compiled loops

NO_ACTION = -1
EPSILON = 2.0**-52  # the spacing of doubles at 1
UNDERFLOW = 1e-280  # far above what underflow loses, so that no error is a slow subnormal number
GOLDEN = (5**0.5 - 1) / 2  # its multiples, modulo 1, spread evenly and in step with no pattern


def starts_of(lengths: Integers) -> Indices:
    """Where each run starts, then where the last one ends: [2, 0, 1] gives [0, 2, 2, 3]."""
    starts = np.zeros(len(lengths) + 1, np.uint32)
    np.cumsum(lengths, out=starts[1:])
    return starts


def owners(starts: Integers) -> Indices:
    """The run that each element is in: [0, 2, 2, 3] gives [0, 0, 2]."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.uint32), np.diff(starts))


def gather_runs(starts: Integers, runs: Integers) -> tuple[Indices, Integers]:
    """The given runs laid end to end: their new starts, and each element's old position."""
    first = starts[runs].astype(np.int64)
    lengths = starts[1:][runs] - first
    new_starts = starts_of(lengths)
    return new_starts, np.repeat(first - new_starts[:-1], lengths) + np.arange(new_starts[-1])


def greatest_per_group(group: Integers, values: Floats, size: int) -> Floats:
    """The greatest of the values in each of `size` groups; -inf for an empty one."""
    greatest = np.full(size, -np.inf)
    np.maximum.at(greatest, group, values)
    return greatest


def finite_part(values: Floats) -> Floats:
    """With 0 in place of each infinity."""
    return np.where(np.isfinite(values), values, 0.0)


def largest(values: Floats) -> float:
    """The largest absolute value."""
    return float(max(values.max(initial=0.0), -values.min(initial=0.0)))
