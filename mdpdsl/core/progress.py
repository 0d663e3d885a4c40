"""Long work says how far it is; a door that cares listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

COMPILING_KERNELS = "compiling kernels (once per installation)"


class Progress(NamedTuple):
    phase: str
    iteration: int | None = None
    total: int | None = None
    error_bound: float | None = None


_listener: ContextVar[Callable[[Progress], None] | None] = ContextVar("listener", default=None)


def report_progress(
    phase: str,
    iteration: int | None = None,
    total: int | None = None,
    error_bound: float | None = None,
) -> None:
    """Cheap enough for every iteration: it is the listener that throttles."""
    if listener := _listener.get():
        listener(Progress(phase, iteration, total, error_bound))


@contextmanager
def listening(listener: Callable[[Progress], None] | None) -> Iterator[None]:
    """Send the progress of the work inside the block to `listener`; None silences it."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
