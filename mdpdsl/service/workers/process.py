"""A worker process: it carries out one order after another, and ends with its parent."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import orjson

from mdpdsl.core.progress import Progress, listening
from mdpdsl.report.base import json_number
from mdpdsl.service.logs import describe_fault
from mdpdsl.service.problems import HttpProblem, out_of_memory
from mdpdsl.service.settings import Settings
from mdpdsl.service.workers.memory import MemoryCap
from mdpdsl.service.workers.protocol import READING, WORKING, WRITING, Reply, WorkOrder

_PROGRESS_SECONDS = 0.1
_JOB_NICENESS = 5


def serve_orders(pipe: Connection, settings: Settings, for_jobs: bool) -> None:
    """The process's main function."""
    ignore_stop_signals()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if for_jobs and hasattr(os, "nice"):
        os.nice(_JOB_NICENESS)  # requests get the cores first
    with suppress(EOFError, OSError):  # the service hung up
        _Worker(pipe, settings, for_jobs).serve()


def ignore_stop_signals() -> None:
    """Terminals and init systems signal the whole group, but the service drains its workers."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def load_libraries() -> None:
    """Map all that work needs, so that none of it counts against the memory cap."""
    import numba  # noqa: F401
    import numpy as np
    import scipy.linalg
    import scipy.sparse.csgraph
    import scipy.sparse.linalg

    from mdpdsl.service.workers import execution as work  # noqa: F401

    # Each copy of OpenBLAS takes its buffer on first use, and ends the process if it cannot.
    matrix = np.eye(200) + 1
    np.linalg.solve(matrix @ matrix, matrix)
    scipy.linalg.lu_factor(matrix)


class _Worker:
    def __init__(self, pipe: Connection, settings: Settings, for_jobs: bool) -> None:
        from mdpdsl.core.parallel import core_count, in_parallel

        load_libraries()
        in_parallel(time.sleep, [0.002] * core_count())  # the threads' stacks, likewise
        self._pipe = pipe
        self._for_jobs = for_jobs
        self._sending = threading.Lock()
        self._settings = settings
        self._cap = MemoryCap(int(settings.limit("memory_bytes", job=for_jobs)[1]))
        self._reported = ("", 0.0)
        _watch_compiler(self._compiler_started, self._compiler_ended)

    def serve(self) -> None:
        self._send(Reply.READY)
        while True:
            self._serve_one()

    def _serve_one(self) -> None:
        count, *fields = orjson.loads(self._pipe.recv_bytes())
        order = WorkOrder(*fields)
        self._reported = ("", 0.0)
        payloads = [self._pipe.recv_bytes() for _ in range(count)]
        try:
            reply, content = Reply.RESULT, self._result(order, payloads)
        except HttpProblem as problem:
            reply, content = Reply.PROBLEM, problem.to_json()
        if self._cap.has_grown():
            self._send(Reply.RETIRING)
        self._send(reply)
        self._pipe.send_bytes(content)

    def _result(self, order: WorkOrder, payloads: list[bytes]) -> bytes:
        from mdpdsl.service.workers.execution import execute

        try:
            with self._cap.enforced(), listening(self._report):
                return execute(order, payloads, self._settings)
        except HttpProblem:
            raise
        except Exception as error:
            self._send(Reply.RETIRING)
            if isinstance(error, MemoryError) or self._cap.was_nearly_met():
                raise out_of_memory(self._settings, job=order.is_job) from None
            self._send(Reply.FAULT + describe_fault(error).encode())
            raise HttpProblem("internal-error", "the service's log says where it failed") from None

    def _report(self, progress: Progress) -> None:
        if not self._for_jobs and progress.phase not in (READING, WORKING, WRITING):
            return
        phase, then = self._reported
        now = time.monotonic()
        if progress.phase != phase or now - then > _PROGRESS_SECONDS:
            self._reported = (progress.phase, now)
            fields = progress._asdict() | {"error_bound": json_number(progress.error_bound)}
            self._send(Reply.PROGRESS + orjson.dumps(fields, default=int))

    def _compiler_started(self) -> None:
        self._cap.make_room_for_compiler()
        self._send(Reply.COMPILING)

    def _compiler_ended(self) -> None:
        self._cap.take_room_back()
        self._send(Reply.COMPILED)

    def _send(self, message: bytes) -> None:
        with self._sending:
            self._pipe.send_bytes(message)


def _watch_compiler(started: Callable[[], None], ended: Callable[[], None]) -> None:
    """Call back around each stretch in which any thread compiles a kernel or loads one."""
    from numba.core import event

    class Watcher(event.Listener):
        depth = 0
        counting = threading.Lock()

        def on_start(self, event: Any) -> None:
            with self.counting:
                self.depth += 1
                if self.depth == 1:
                    started()

        def on_end(self, event: Any) -> None:
            with self.counting:
                self.depth -= 1
                if self.depth == 0:
                    ended()

    register: Any = event.register
    register("numba:compiler_lock", Watcher())
