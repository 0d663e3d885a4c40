"""Inside a worker process: it carries out one order after another, and reports on each."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, cast

import numpy as np
import orjson
import scipy.linalg
import scipy.sparse.csgraph
import scipy.sparse.linalg
from numba.core import event

from mdpdsl.api.examples import example_text
from mdpdsl.core.parallel import core_count, in_parallel
from mdpdsl.core.progress import Progress, listening
from mdpdsl.core.shapes import json_number
from mdpdsl.service.logs import describe_fault
from mdpdsl.service.problems import HttpProblem, internal_error, out_of_memory
from mdpdsl.service.settings import ServiceSettings
from mdpdsl.service.workers.execution import execute
from mdpdsl.service.workers.memory import MemoryCap
from mdpdsl.service.workers.protocol import READING, WORKING, WRITING, Reply, WorkOrder

_PROGRESS_SECONDS = 0.1


def rehearse(task: str, example: str, **options: Any) -> None:
    """Run a task for the sake of what it imports and compiles."""
    with suppress(Exception):  # it would cost every worker, and shows in the request that meets it
        body = orjson.dumps({"model": example_text(example), **options})
        execute(WorkOrder("answer", task, is_json=True), [body], ServiceSettings())


# What is loaded on import counts against neither the time nor the memory of a request.
# Each copy of OpenBLAS takes its buffer on first use, and ends the process if it cannot.
_matrix = np.eye(200) + 1
np.linalg.solve(_matrix @ _matrix, _matrix)
scipy.linalg.lu_factor(_matrix)
rehearse("solve", "recycling_robot")


class Worker:
    def __init__(self, pipe: Connection, settings: ServiceSettings, for_jobs: bool) -> None:
        in_parallel(time.sleep, [0.002] * core_count())  # the cap is not for the threads' stacks
        self._pipe = pipe
        self._for_jobs = for_jobs
        self._sending = threading.Lock()
        self._settings = settings
        self._cap = MemoryCap(int(settings.limit("memory_bytes", job=for_jobs)[1]))
        self._reported = ("", 0.0)
        watcher = _CompilerWatcher(self._compiler_started, self._compiler_ended)
        cast(Any, event).register("numba:compiler_lock", watcher)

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
            raise internal_error() from None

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


class _CompilerWatcher(event.Listener):
    """Calls back around each stretch in which any thread compiles a kernel or loads one."""

    def __init__(self, started: Callable[[], None], ended: Callable[[], None]) -> None:
        self._started, self._ended = started, ended
        self._depth = 0
        self._counting = threading.Lock()

    def on_start(self, event: object) -> None:
        with self._counting:
            self._depth += 1
            if self._depth == 1:
                self._started()

    def on_end(self, event: object) -> None:
        with self._counting:
            self._depth -= 1
            if self._depth == 0:
                self._ended()
