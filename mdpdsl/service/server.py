"""The two kinds of process, `serve` and `worker`: how they start, and how they stop."""

import gc
import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Any, cast

from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.server import create_server
from waitress.task import ErrorTask

from mdpdsl.core.parallel import core_count
from mdpdsl.service.http.access import is_loopback
from mdpdsl.service.http.app import create_app, new_request_id, record_request
from mdpdsl.service.http.routes import ServiceBackend
from mdpdsl.service.jobs.lifecycle import Jobs
from mdpdsl.service.jobs.runner import JobRunner
from mdpdsl.service.jobs.store import open_store
from mdpdsl.service.logs import log, log_to_standard_error
from mdpdsl.service.problems import PROBLEM_TYPE, HttpProblem, body_too_large
from mdpdsl.service.settings import MIB, Settings, StartError
from mdpdsl.service.workers.pool import RequestPool
from mdpdsl.service.workers.slots import WorkerFactory

_TICK_SECONDS = 0.1
_HALT_SECONDS = 3
_SPARE_THREADS = 8  # for health checks, polls and refusals while the pool is full


def serve(settings: Settings, store: str | None, host: str, port: int) -> None:
    """Answer requests and run jobs until a signal says to stop."""
    token = _take_token()
    listener = _listen(host, port, token)
    jobs, factory, runner = _job_side(settings, store)
    pool = RequestPool(factory, settings.workers or core_count())
    backend = ServiceBackend(settings, factory, pool, jobs)
    stop = _StopSignals(settings.drain_seconds)
    factory.open()
    http = _Http(create_app(backend, token), listener, settings, pool.capacity + _SPARE_THREADS)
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
    _, factory, runner = _job_side(settings, store)
    stop = _StopSignals(settings.drain_seconds)
    factory.open()
    runner.start()
    print("mdpdsl waits for jobs (Ctrl-C stops it)", file=sys.stderr, flush=True)
    stop.run_until_stopped(
        lambda: time.sleep(_TICK_SECONDS), runner.drain, runner.halt, lambda: runner.has_stopped
    )
    factory.close()


def _job_side(settings: Settings, store: str | None) -> tuple[Jobs, WorkerFactory, JobRunner]:
    log_to_standard_error()
    gc.set_threshold(1000)  # the command line collects seldom, which suits only a short life
    jobs = Jobs(open_store(store), settings)
    for secret in ("MDPDSL_TOKEN", "MDPDSL_STORE"):  # workers have no use for them
        os.environ.pop(secret, None)
    factory = WorkerFactory(settings)
    workers = core_count() if settings.job_workers is None else settings.job_workers
    return jobs, factory, JobRunner(jobs, factory, workers)


def _take_token() -> str | None:
    token = os.environ.get("MDPDSL_TOKEN", "").strip()
    if not (token.isascii() and token.isprintable()):
        raise StartError("MDPDSL_TOKEN must be printable ASCII, to fit in a header")
    return token or None


def _listen(host: str, port: int, token: str | None) -> socket.socket:
    try:
        found = socket.getaddrinfo(
            host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )
        family, _, _, _, address = min(found, key=lambda each: each[0])  # IPv4 first
        if token is None and not is_loopback(str(address[0])):
            raise StartError(
                f"other machines could reach {host or 'every address'}, so a token is needed:"
                " set MDPDSL_TOKEN to a long random text, such as `openssl rand -hex 32` prints"
            )
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise StartError(
            f"cannot listen on {host}, port {port}: {reason} (see --host and --port)"
        ) from None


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
        tick: Callable[[], None],
        drain: Callable[[], None],
        halt: Callable[[], None],
        is_idle: Callable[[], bool],
    ) -> None:
        while self._halt_at is None:
            tick()
        log("draining")
        drain()
        while not is_idle() and time.monotonic() < self._halt_at:
            tick()
        halt()
        give_up_at = time.monotonic() + _HALT_SECONDS
        while not is_idle() and time.monotonic() < give_up_at:
            tick()
        log("stopped")


class _Http:
    """waitress, with its loop in our hands: its own `run` cannot drain."""

    def __init__(self, app: Any, listener: socket.socket, settings: Settings, threads: int) -> None:
        self._sockets: dict[int, Any] = {}
        self._server = cast(Any, create_server)(
            app,
            map=self._sockets,
            sockets=[listener],
            threads=threads,
            ident="mdpdsl",
            # waitress counts the framing of chunks too, so the application checks the exact size.
            max_request_body_size=settings.max_body_bytes * 9 // 8 + MIB,
            connection_limit=threads + 400,
            channel_request_lookahead=1,  # so that we notice a client leaving
            recv_bytes=2**16,
            log_socket_errors=False,
        )
        self._server.channel_class = _channel_class(settings)

    def tick(self) -> None:
        wasyncore.loop(_TICK_SECONDS, use_poll=True, map=self._sockets, count=1)

    def stop_listening(self) -> None:
        wasyncore.dispatcher.close(self._server)  # the server's own `close` would end its wake-ups

    @property
    def is_idle(self) -> bool:
        channels = self._server.active_channels.values()
        return not any(each.request or each.requests or each.total_outbufs_len for each in channels)


def _channel_class(settings: Settings) -> type[HTTPChannel]:
    """Makes problem documents of the errors that waitress answers itself."""

    class ProblemTask(ErrorTask):
        def execute(self) -> None:
            task: Any = self
            status, request_id = task.request.error.code, new_request_id()
            if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
                problem = body_too_large(settings)
            else:
                code = "internal-error" if status == 500 else "malformed-request"
                problem = HttpProblem(code, task.request.error.body, status=status)
            method = getattr(task.request, "command", "")
            record_request(request_id, method, "unknown", status, problem=problem.code)
            body = problem.to_json(request_id=request_id)
            task.status = f"{status} {HTTPStatus(status).phrase}"
            task.response_headers += [("Content-Type", PROBLEM_TYPE), ("X-Request-Id", request_id)]
            task.set_close_on_finish()
            task.content_length = len(body)
            task.write(body)

    class Channel(HTTPChannel):
        error_task_class = ProblemTask

        def send_continue(self) -> None:  # waitress would invite a body that it has refused
            channel: Any = super()
            if not getattr(self.request, "error", None):
                channel.send_continue()

    return Channel
