"""The two kinds of process, `serve` and `worker`: how they start, and how they stop."""

import gc
import os
import signal
import sys
import time
from collections.abc import Callable

from mdpdsl.core.machine import usable_cores, usable_memory
from mdpdsl.service.http.app import create_app
from mdpdsl.service.http.listener import HttpServer, listen
from mdpdsl.service.http.routes import ServiceBackend
from mdpdsl.service.jobs.addresses import open_store
from mdpdsl.service.jobs.lifecycle import Jobs
from mdpdsl.service.jobs.runner import JobRunner
from mdpdsl.service.logs import log, log_to_standard_error
from mdpdsl.service.settings import Settings, StartError
from mdpdsl.service.workers.pool import RequestPool
from mdpdsl.service.workers.slots import WorkerFactory

_TICK_SECONDS = 0.1
_HALT_SECONDS = 3


def serve(settings: Settings, store: str | None, host: str, port: int) -> None:
    """Answer requests and run jobs until a signal says to stop."""
    token = _take_token()
    listener = listen(host, port, token)
    settings = _prepare_process(settings, answers_requests=True)
    try:
        jobs = Jobs(open_store(store), settings)
    except StartError as error:
        if store:
            raise
        # A container may have no home folder. A temporary one would lose the jobs that it took.
        jobs = None
        log("jobs are refused", reason=str(error))
    factory = WorkerFactory(settings)
    runner, pool = JobRunner(jobs, factory), RequestPool(factory)
    backend = ServiceBackend(settings, factory, pool, jobs)
    stop = _StopSignals(settings.drain_seconds)
    factory.open()
    http = HttpServer(create_app(backend, token), listener, settings, pool.capacity)
    runner.start()
    address, port = listener.getsockname()[:2]
    address = f"[{address}]" if ":" in address else address
    print(f"mdpdsl serves http://{address}:{port}/ (Ctrl-C stops it)", file=sys.stderr, flush=True)

    def drain() -> None:
        http.stop_listening()
        backend.draining.set()
        runner.drain()

    def halt() -> None:
        backend.halted.set()
        runner.halt()

    stop.run_until_stopped(http.tick, drain, halt, lambda: http.is_idle and runner.has_stopped)
    factory.close()


def work(settings: Settings, store: str | None) -> None:
    """Run jobs until a signal says to stop."""
    if settings.job_workers == 0:
        raise StartError("with --job-workers 0 a worker has nothing to do")
    settings = _prepare_process(settings, answers_requests=False)
    factory = WorkerFactory(settings)
    runner = JobRunner(Jobs(open_store(store), settings), factory)
    stop = _StopSignals(settings.drain_seconds)
    factory.open()
    runner.start()
    print("mdpdsl waits for jobs (Ctrl-C stops it)", file=sys.stderr, flush=True)
    stop.run_until_stopped(time.sleep, runner.drain, runner.halt, lambda: runner.has_stopped)
    factory.close()


def _prepare_process(settings: Settings, *, answers_requests: bool) -> Settings:
    """Gives the settings with the defaults that depend on the machine."""
    log_to_standard_error()
    gc.set_threshold(1000)  # the command line collects seldom, which suits only a short life
    for secret in ("MDPDSL_TOKEN", "MDPDSL_STORE"):  # workers have no use for them
        os.environ.pop(secret, None)
    settings = settings.fitted(usable_cores(), usable_memory(), answers_requests=answers_requests)
    shown = ["workers", "max_memory_bytes"] if answers_requests else []
    shown += ["job_workers", "max_job_memory_bytes"]
    log("settings", **{name: getattr(settings, name) for name in shown})
    return settings


def _take_token() -> str | None:
    token = os.environ.get("MDPDSL_TOKEN", "").strip()
    if not (token.isascii() and token.isprintable()):
        raise StartError("MDPDSL_TOKEN must be printable ASCII, to fit in a header")
    return token or None


class _StopSignals:
    """SIGTERM lets running work finish for a while. Ctrl-C, or a second SIGTERM, does not."""

    def __init__(self, drain_seconds: float) -> None:
        self._drain_seconds = drain_seconds
        self._halt_at: float | None = None
        signal.signal(signal.SIGTERM, self._note)
        signal.signal(signal.SIGINT, self._note)

    def _note(self, number: int, frame: object) -> None:
        is_patient = number == signal.SIGTERM and self._halt_at is None
        self._halt_at = time.monotonic() + (self._drain_seconds if is_patient else 0)

    def run_until_stopped(
        self,
        tick: Callable[[float], None],
        drain: Callable[[], None],
        halt: Callable[[], None],
        is_idle: Callable[[], bool],
    ) -> None:
        while self._halt_at is None:
            tick(_TICK_SECONDS)
        log("draining")
        drain()
        while not is_idle() and time.monotonic() < self._halt_at:
            tick(_TICK_SECONDS)
        halt()
        give_up_at = time.monotonic() + _HALT_SECONDS
        while not is_idle() and time.monotonic() < give_up_at:
            tick(_TICK_SECONDS)
        log("stopped")
