"""Loops that run as plain Python while the work is small, and through numba once it is not.

Starting numba costs more than solving a textbook model, so a process interprets its kernels until
that has cost about as much. Both ways do the same arithmetic in the same order, so the results are
identical.
"""

import time
from collections.abc import Callable
from threading import Lock
from typing import Any

import numpy as np

lazy from mdpdsl.core.jit import compile_kernel, register_helper

# Inner-loop steps that plain Python gets through while numba would be starting.
NEVER_INTERPRETED = 400_000
CALL_WORK = 10_000  # compiled inner-loop steps that take as long as a call from Python
_interpreter_budget = NEVER_INTERPRETED
_unregistered_helpers: dict[Callable[..., Any], dict[str, Any]] = {}
_compiling = Lock()
_IMPORTED_AT = time.time()


def use_compiled_kernels() -> None:
    """Stop interpreting: for a long-lived process, in which starting numba always pays."""
    global _interpreter_budget
    _interpreter_budget = -1


def kernel_helper[F: Callable[..., Any]](function: F) -> F:
    """Mark a plain function that kernels may call."""
    _unregistered_helpers[function] = {"forceinline": True}
    return function


def kernel_routine[F: Callable[..., Any]](function: F) -> F:
    """A helper that is too long to be copied into each of its callers."""
    _unregistered_helpers[function] = {}
    return function


def uncounted_helper[F: Callable[..., Any]](function: F) -> F:
    """A helper that makes no array, and so is spared numba's counting of references.

    That counting is not optimised away in a loop with many branches, and can triple its time.
    """
    _unregistered_helpers[function] = {"forceinline": True, "_nrt": False}
    return function


def reordering_helper[F: Callable[..., Any]](function: F) -> F:
    """A helper whose sums the compiler may reorder, for vector instructions.

    Its last digits then differ from the interpreter's: keep it for work past `NEVER_INTERPRETED`.
    """
    _unregistered_helpers[function] = {"forceinline": True, "fastmath": {"reassoc"}}
    return function


class Kernel[**P, R]:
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
            return self.interpreted
        if self._dispatcher is None:
            self._dispatcher = _compile(self._function)
        return self._dispatcher

    def interpreted(self, *args: P.args, **kwargs: P.kwargs) -> R:
        with np.errstate(all="ignore"):  # compiled arithmetic does not warn either
            return self._function(*args, **kwargs)


kernel = Kernel


def _elements(values: tuple[Any, ...]) -> int:
    return sum(
        _elements(value) if isinstance(value, tuple) else getattr(value, "size", 0)
        for value in values
    )


def _compile[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    with _compiling:  # or a second thread could compile while a helper is not yet registered
        while _unregistered_helpers:
            register_helper(*_unregistered_helpers.popitem())
        return compile_kernel(function, _IMPORTED_AT)
