"""Cutting work into a part for each core."""

from itertools import pairwise

import numpy as np

from mdpdsl.arrays import Indices
from mdpdsl.kernels import core_count

WORTH_A_THREAD = 100_000  # inner-loop steps


def even_parts(count: int, work: int) -> list[tuple[int, int]]:
    """Equal ranges of `count` things: one for each core that the work is worth."""
    parts = max(min(core_count(), work // WORTH_A_THREAD), 1)
    return list(pairwise(count * part // parts for part in range(parts + 1)))


def balanced_parts(starts: Indices, weight: int = 1) -> list[tuple[int, int]]:
    """Ranges of runs with about equal work: one for each core that the work is worth.

    `weight` is the inner-loop steps that one element of a run stands for.
    """
    runs, elements = len(starts) - 1, int(starts[-1])
    if len(parts := even_parts(elements, weight * elements)) == 1:
        return [(0, runs)]
    cuts = np.searchsorted(starts, np.array([first for first, _ in parts[1:]], starts.dtype))
    return list(pairwise([0, *cuts.tolist(), runs]))
