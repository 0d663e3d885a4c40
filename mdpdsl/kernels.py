"""Loops that run as plain Python while the work is small, and through numba once it is not.

Starting numba costs more than solving a textbook model, so a process interprets its kernels until
that has cost about as much. Both ways do the same arithmetic in the same order, so the results are
identical.
"""

import os
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar, cast

import numpy as np

from mdpdsl.progress import COMPILING_KERNELS, report_progress

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

# Inner-loop steps that plain Python gets through while numba would be starting.
NEVER_INTERPRETED = 400_000
CALL_WORK = 10_000  # compiled inner-loop steps that take as long as a call from Python
_interpreter_budget = NEVER_INTERPRETED
_unregistered_helpers: dict[Callable[..., Any], dict[str, Any]] = {}


def use_compiled_kernels() -> None:
    """Stop interpreting: for a long-lived process, in which starting numba always pays."""
    global _interpreter_budget
    _interpreter_budget = -1


def kernel_helper(function: F) -> F:
    """Mark a plain function that kernels may call."""
    _unregistered_helpers[function] = {}
    return function


def reordering_helper(function: F) -> F:
    """A helper whose sums the compiler may reorder, for vector instructions.

    Its last digits then differ from the interpreter's: keep it for work past `NEVER_INTERPRETED`.
    """
    _unregistered_helpers[function] = {"fastmath": {"reassoc"}}
    return function


class Kernel(Generic[P, R]):
    """A function in numba's subset of Python. Decorate with `@kernel`."""

    def __init__(self, function: Callable[P, R]) -> None:
        self._function = function
        self._dispatcher: Callable[P, R] | None = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run it, taking the work to be one pass over the arrays that it is given."""
        work = _elements(args) if _interpreter_budget > 0 else 0
        return self.for_work(work)(*args, **kwargs)

    def for_work(self, steps: int) -> Callable[P, R]:
        """The form to call for about this many inner-loop steps."""
        global _interpreter_budget
        _interpreter_budget -= steps
        if _interpreter_budget > 0:
            return self._interpreted
        if self._dispatcher is None:
            self._dispatcher = _compile(self._function)
        return self._dispatcher

    def _interpreted(self, *args: P.args, **kwargs: P.kwargs) -> R:
        with np.errstate(all="ignore"):  # compiled arithmetic does not warn either
            return self._function(*args, **kwargs)


kernel = Kernel


def _elements(values: tuple[Any, ...]) -> int:
    return sum(
        _elements(value) if isinstance(value, tuple) else getattr(value, "size", 0)
        for value in values
    )


def _compile(function: F) -> F:
    numba = _numba()
    while _unregistered_helpers:
        helper, options = _unregistered_helpers.popitem()
        numba.extending.register_jitable(forceinline=True, error_model="numpy", **options)(helper)
    # Where the package's folder is read-only, numba caches in the user's cache folder.
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


@cache
def _numba() -> Any:
    import numba
    import numba.extending
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, event: object) -> None:
            report_progress(COMPILING_KERNELS)

        def on_end(self, event: object) -> None:
            pass

    cast(Any, event).register("numba:compile", Announcer())
    return numba


@cache
def core_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_parallel(work: Callable[[T], R], parts: Sequence[T]) -> list[R]:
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
def _threads(process: int) -> "ThreadPoolExecutor":
    """One pool for each process, since threads do not survive a fork."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(max(core_count() - 1, 1))
