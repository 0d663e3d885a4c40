"""Long work on a terminal: a line that says how far it is, and a Ctrl-C that always stops it."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from mdpdsl.core.progress import COMPILING_KERNELS, Progress, listening
from mdpdsl.report.text.numbers import bound_text

_QUIET_SECONDS = 0.5  # work that ends sooner shows nothing
_REDRAW_SECONDS = 0.1


class _StatusLine:
    """Drawn by a thread of its own, so that the clock runs on while a kernel does."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._drawn = 0  # the length of what is on the screen
        self._latest = Progress("reading the model")
        self._announced = False

    def listen(self, progress: Progress) -> None:
        self._latest = progress
        if progress.phase == COMPILING_KERNELS and not self._announced:
            self._announced = True
            self.draw(f"mdpdsl: {COMPILING_KERNELS}", end="\n")

    def redraw_until(self, done: threading.Event) -> None:
        began = time.monotonic()
        done.wait(_QUIET_SECONDS)
        while not done.wait(_REDRAW_SECONDS):
            columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            self.draw(
                f"{_described(self._latest)} ({time.monotonic() - began:.0f} s)"[: columns - 1]
            )

    def draw(self, text: str, end: str = "") -> None:
        with self._lock:
            if text or self._drawn:
                sys.stderr.write(f"\r{' ' * self._drawn}\r{text}{end}")
                sys.stderr.flush()
            self._drawn = 0 if end else len(text)


_line = _StatusLine()


def clear_progress() -> None:
    """Make room on the terminal for something else."""
    _line.draw("")


@contextmanager
def working() -> Iterator[None]:
    """Around work that writes no file: show its progress, and let Ctrl-C end the process at once.

    Python's own handler would wait for a running kernel or factorisation to return.
    """
    is_ours = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if is_ours:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        with _status_line():
            yield
    finally:
        if is_ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def _status_line() -> Iterator[None]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield
        return
    done = threading.Event()
    painter = threading.Thread(target=_line.redraw_until, args=(done,), daemon=True)
    painter.start()
    try:
        with listening(_line.listen):
            yield
    finally:
        done.set()
        painter.join()
        clear_progress()


def _described(progress: Progress) -> str:
    text = progress.phase
    if progress.iteration is not None:
        text += f": {progress.iteration:,}" + (f" of {progress.total:,}" if progress.total else "")
    if progress.error_bound is not None:
        text += f", error bound {bound_text(progress.error_bound)}"
    return text
