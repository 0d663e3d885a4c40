"""A slot holds one worker process, stops it when it must, and replaces it."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

import orjson

from mdpdsl.core.parallel import THREADS_VARIABLE, core_count
from mdpdsl.service.logs import log
from mdpdsl.service.metrics import BUSY_WORKERS, WORKERS_ENDED
from mdpdsl.service.problems import HttpProblem, out_of_memory
from mdpdsl.service.settings import ServiceSettings
from mdpdsl.service.workers.process import WorkerProcess
from mdpdsl.service.workers.protocol import (
    READING,
    WRITING,
    DeadlineExceeded,
    Reply,
    WorkCallbacks,
    WorkCancelled,
    WorkOrder,
)

_WORKER_ENVIRONMENT = {
    # Workers run side by side already, and each further thread or arena takes address space.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
    "PYTHONSAFEPATH": "1",  # import nothing from the current folder
}


class WorkerFactory:
    """Starts worker processes: by forking a warm one, and from scratch until there is one.

    Warming up takes a while when no kernel is compiled yet, and requests should not wait for it.
    """

    def __init__(self, settings: ServiceSettings) -> None:
        self.settings = settings
        self.is_warm = False
        self.can_start_workers = True  # as far as the latest one shows
        self._slots: list[WorkerSlot] = []
        self._closed = threading.Event()
        os.environ.update(_WORKER_ENVIRONMENT | {THREADS_VARIABLE: str(core_count())})

    def slot(self, *, for_jobs: bool) -> WorkerSlot:
        self._slots.append(WorkerSlot(self, for_jobs))
        return self._slots[-1]

    def open(self) -> None:
        if sys.platform == "linux":  # elsewhere it is not safe to fork after numerical work
            threading.Thread(target=self._keep_slots_filled, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        for slot in self._slots:
            slot.close()

    def _keep_slots_filled(self) -> None:
        multiprocessing.set_forkserver_preload(["mdpdsl.cli", f"{__package__}.warmup"])
        try:
            probe = multiprocessing.get_context("forkserver").Process(daemon=True)
            probe.start()  # returns once the fork server has imported its modules
            probe.join()
        except OSError, EOFError:
            log("the fork server did not start; each worker starts from scratch")
            return
        self.is_warm = True
        log("warm")
        while self.is_warm and not self._closed.is_set():
            for slot in self._slots:
                slot.refill_if_idle()
            self._closed.wait(0.5)

    def start_worker(self, *, for_jobs: bool) -> WorkerProcess:
        if self._closed.is_set():
            raise WorkCancelled
        if self.is_warm:
            with suppress(OSError, EOFError):
                return WorkerProcess("forkserver", self.settings, for_jobs)
            self.is_warm = False
            log("the fork server is gone; each worker starts from scratch")
        return WorkerProcess("spawn", self.settings, for_jobs)


class WorkerSlot:
    def __init__(self, factory: WorkerFactory, for_jobs: bool) -> None:
        self._factory = factory
        self._for_jobs = for_jobs
        self._pool = "jobs" if for_jobs else "requests"
        self._busy = BUSY_WORKERS.labels(self._pool)
        self._in_use = threading.Lock()
        self._process: WorkerProcess | None = None

    def run(
        self, order: WorkOrder, payloads: Sequence[bytes], seconds: float, callbacks: WorkCallbacks
    ) -> bytes:
        """The order's result. Raises `HttpProblem`, `DeadlineExceeded` or `WorkCancelled`."""
        with self._in_use, self._busy.track_inprogress():
            process = self._filled()
            try:
                reply, content = self._exchange(process, order, payloads, seconds, callbacks)
            except EOFError, OSError:
                raise self._cause_of_death(process, self._end("died")) from None
            except BaseException as error:
                self._end("deadline" if isinstance(error, DeadlineExceeded) else "cancelled")
                raise
        if reply == Reply.PROBLEM:
            raise HttpProblem.from_json(content)
        return content

    def refill_if_idle(self) -> None:
        if self._in_use.acquire(blocking=False):
            try:
                with suppress(WorkCancelled, OSError):
                    self._filled()
            finally:
                self._in_use.release()

    def close(self) -> None:
        with self._in_use:
            if self._process:
                self._process.end()
                self._process = None

    def _cause_of_death(self, process: WorkerProcess, code: int | None) -> HttpProblem:
        # Where an allocation fails, orjson crashes instead of raising MemoryError.
        if process.phase in (READING, WRITING) and code in (-signal.SIGSEGV, -signal.SIGABRT):
            return out_of_memory(self._factory.settings, job=self._for_jobs)
        detail = f"the worker process ended (exit code {code}) and has been replaced"
        return HttpProblem("worker-died", detail)

    def _filled(self) -> WorkerProcess:
        if self._process and self._process.has_died():
            self._end("died")
        elif self._process and self._factory.is_warm and not self._process.is_warm:
            self._end("cold")
        elif self._process and self._process.is_ready:
            self._factory.can_start_workers = True
        if self._process is None:
            self._process = self._factory.start_worker(for_jobs=self._for_jobs)
            log("worker started", pool=self._pool, pid=self._process.pid)
        return self._process

    def _end(self, reason: str) -> int | None:
        assert self._process is not None
        process, self._process = self._process, None
        code = process.end()
        if reason == "died":
            self._factory.can_start_workers = process.is_ready
        WORKERS_ENDED.labels(reason).inc()
        log("worker ended", pool=self._pool, pid=process.pid, reason=reason, exit_code=code)
        return code

    def _exchange(
        self,
        process: WorkerProcess,
        order: WorkOrder,
        payloads: Sequence[bytes],
        seconds: float,
        callbacks: WorkCallbacks,
    ) -> tuple[bytes, bytes]:
        if not process.is_ready:
            process.receive(float("inf"), callbacks.is_cancelled)
            process.is_ready = self._factory.can_start_workers = True
        for message in (orjson.dumps([len(payloads), *order]), *payloads):
            process.pipe.send_bytes(message)
        deadline, retiring = time.monotonic() + seconds, False
        while True:
            message = process.receive(deadline, callbacks.is_cancelled)
            match reply := Reply(message[:1]):
                case Reply.PROGRESS:
                    progress = orjson.loads(message[1:])
                    process.phase = progress["phase"]
                    callbacks.on_progress(progress)
                case Reply.FAULT:
                    callbacks.on_fault(message[1:].decode())
                case Reply.COMPILING:  # once for each installation, and no fault of this caller
                    seconds, deadline = deadline - time.monotonic(), float("inf")
                case Reply.COMPILED:
                    deadline = time.monotonic() + seconds
                case Reply.RETIRING:
                    retiring = True
                case _:
                    content = process.pipe.recv_bytes()
                    if retiring:
                        self._end("retired")
                    return reply, content
