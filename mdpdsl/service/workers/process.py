"""The start and end of a worker process. The server imports this, so it loads nothing heavy."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from mdpdsl.service.settings import ServiceSettings
from mdpdsl.service.workers.protocol import READING, DeadlineExceeded, WorkCancelled
lazy from mdpdsl.service.workers.worker import Worker

POLL_SECONDS = 0.05
_JOB_NICENESS = 5

# Starting a process reaps all that have ended, which must not happen while one is being joined.
_CHILDREN = threading.Lock()


class WorkerProcess:
    """The server's end."""

    def __init__(self, method: str, settings: ServiceSettings, for_jobs: bool) -> None:
        context: Any = multiprocessing.get_context(method)
        self.is_warm = method == "forkserver"
        self.is_ready = False
        self.phase = READING
        self.pipe, far_end = context.Pipe()
        with far_end, _CHILDREN:
            arguments = (far_end, settings, for_jobs)
            self._process = context.Process(target=_serve_orders, args=arguments, daemon=True)
            self._process.start()
        self.pid = self._process.pid

    def has_died(self) -> bool:
        """For an idle process, which says that it is ready and then nothing."""
        try:
            while self.pipe.poll():
                self.pipe.recv_bytes()
                self.is_ready = True
        except EOFError, OSError:
            return True
        return False

    def receive(self, deadline: float, is_cancelled: Callable[[], bool]) -> bytes:
        while not is_cancelled():
            left = deadline - time.monotonic()
            if left <= 0:
                raise DeadlineExceeded
            if self.pipe.poll(min(left, POLL_SECONDS)):
                return bytes(self.pipe.recv_bytes())
        raise WorkCancelled

    def end(self) -> int | None:
        """Kill it, and give its exit code."""
        self._process.kill()
        self.pipe.close()
        with _CHILDREN:
            self._process.join()
            code: int | None = self._process.exitcode
            self._process.close()
        return code


def _serve_orders(pipe: Connection, settings: ServiceSettings, for_jobs: bool) -> None:
    """The process's main function."""
    ignore_stop_signals()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if for_jobs and hasattr(os, "nice"):
        os.nice(_JOB_NICENESS)  # requests get the cores first
    with suppress(EOFError, OSError):  # the service hung up
        Worker(pipe, settings, for_jobs).serve()


def ignore_stop_signals() -> None:
    """Terminals and init systems signal the whole group, but the service drains its workers."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
