"""Cutting work into a part for each core, and running the parts side by side."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from numbers import Integral
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np
lazy from threadpoolctl import threadpool_limits

from mdpdsl.core.arrays import Indices
from mdpdsl.core.diagnostics import bad_option
from mdpdsl.core.machine import usable_cores

WORTH_A_THREAD = 100_000  # inner-loop steps
THREADS_VARIABLE = "MDPDSL_THREADS"

# What the user has told each kind of BLAS, before we tell it anything.
_BLAS_LIMITS = {
    name: os.environ.get(name, "")
    for name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
}
_threads_allowed = 0  # until it is set, or first asked for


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


def core_count() -> int:
    """The threads that work may use: one for each usable core, unless they have been limited."""
    if not _threads_allowed:
        set_threads(None)
    return _threads_allowed


def set_threads(count: int | None) -> None:
    """Let this process's work, and its BLAS, use at most `count` threads.

    None gives the default: `MDPDSL_THREADS`, or else the cores that a container's quota allows.
    """
    global _threads_allowed
    name = "the number of threads"
    given: object = count
    if count is None and (text := os.environ.get(THREADS_VARIABLE, "").strip()):
        name, given, count = THREADS_VARIABLE, text, int(text) if text.isdecimal() else 0
    if count is not None and not (isinstance(count, Integral) and count >= 1):
        message = f"{name} must be a whole number of at least 1, not {given!r:.60}"
        raise bad_option(message)
    cores, before = usable_cores(), _threads_allowed or os.process_cpu_count()
    _threads_allowed = int(min(count or cores, cores))
    if _threads_allowed != before:  # BLAS starts with a thread for each core, whatever the quota
        _limit_blas(_threads_allowed)


def _limit_blas(count: int) -> None:
    asked = [*_BLAS_LIMITS.values(), os.environ.get("OMP_NUM_THREADS", "")]
    count = min([count, *(int(each) or count for each in asked if each.isdecimal())])
    threadpool_limits(count, "blas")
    os.environ.update(dict.fromkeys(_BLAS_LIMITS, str(count)))  # for scipy's, which loads later


def in_parallel[T, R](work: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    """`work` of each part, side by side: kernels and most of numpy release the GIL.

    The calling thread takes the first part, and any other that no thread has started by then.
    """
    if len(parts) < 2 or core_count() == 1:
        return [work(part) for part in parts]
    threads = _threads(os.getpid(), core_count())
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
def _threads(process: int, count: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(count - 1)
