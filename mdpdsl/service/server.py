"""The two kinds of process, `serve` and `worker`, put together from their parts."""

import gc
import os
import sys
import time

from mdpdsl.core.machine import usable_cores, usable_memory
from mdpdsl.service.http.app import create_app
from mdpdsl.service.http.listener import HttpServer, listen
from mdpdsl.service.http.routes import ServiceBackend
from mdpdsl.service.jobs.addresses import open_store
from mdpdsl.service.jobs.lifecycle import Jobs
from mdpdsl.service.jobs.runner import JobRunner
from mdpdsl.service.logs import log, log_to_standard_error
from mdpdsl.service.settings import ServiceSettings, StartError
from mdpdsl.service.shutdown import Shutdown
from mdpdsl.service.workers.pool import RequestPool
from mdpdsl.service.workers.slots import WorkerFactory


def serve(settings: ServiceSettings, store: str | None, host: str, port: int) -> None:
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
    shutdown, factory = Shutdown(settings.drain_seconds), WorkerFactory(settings)
    pool = RequestPool(factory)
    app = create_app(ServiceBackend(settings, factory, pool, jobs, shutdown), token)
    http = HttpServer(app, listener, settings, pool.capacity)
    runner = JobRunner(jobs, factory, shutdown)
    factory.open()
    address, port = listener.getsockname()[:2]
    address = f"[{address}]" if ":" in address else address
    print(f"mdpdsl serves http://{address}:{port}/ (Ctrl-C stops it)", file=sys.stderr, flush=True)
    shutdown.wait_for_signal(http.tick)
    http.stop_listening()
    shutdown.drain(http.tick, lambda: http.is_idle and runner.has_stopped)
    factory.close()


def work(settings: ServiceSettings, store: str | None) -> None:
    """Run jobs until a signal says to stop."""
    if settings.job_workers == 0:
        raise StartError("with --job-workers 0 a worker has nothing to do")
    settings = _prepare_process(settings, answers_requests=False)
    jobs = Jobs(open_store(store), settings)
    shutdown, factory = Shutdown(settings.drain_seconds), WorkerFactory(settings)
    runner = JobRunner(jobs, factory, shutdown)
    factory.open()
    print("mdpdsl waits for jobs (Ctrl-C stops it)", file=sys.stderr, flush=True)
    shutdown.wait_for_signal(time.sleep)
    shutdown.drain(time.sleep, lambda: runner.has_stopped)
    factory.close()


def _prepare_process(settings: ServiceSettings, *, answers_requests: bool) -> ServiceSettings:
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
