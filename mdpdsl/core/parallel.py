"""Cutting work into a part for each core, and running the parts side by side."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np

from mdpdsl.core.arrays import Indices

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


@cache
def core_count() -> int:
    """The cores that this process may use."""
    return os.process_cpu_count() or 1


def in_parallel[T, R](work: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    """`work` of each part, side by side: kernels and most of numpy release the GIL.

    The calling thread takes the first part, and any other that no thread has started by then.
    """
    if len(parts) < 2:
        return [work(part) for part in parts]
    threads = _threads(os.getpid())
    pending = [(part, threads.submit(work, part)) for part in parts[1:]]
    try:
        first = work(parts[0])
        # Waiting comes last, or a busy thread would be left with every part that follows its own.
        taken = {job: work(part) for part, job in pending if job.cancel()}
        return [first, *(taken[job] if job in taken else job.result() for _, job in pending)]
    finally:
        for _, job in pending:
            job.cancel()


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(max(core_count() - 1, 1))
