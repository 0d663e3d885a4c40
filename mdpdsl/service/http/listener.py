"""The socket, and waitress on it, with its loop in our hands: its own `run` cannot drain."""

import socket
import sys
import tempfile
from http import HTTPStatus
from typing import Any, cast

from flask import Flask
from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.server import create_server
from waitress.task import ErrorTask, ThreadedTaskDispatcher

from mdpdsl.service.http.access import is_loopback
from mdpdsl.service.http.app import new_request_id, record_request
from mdpdsl.service.problems import PROBLEM_TYPE, HttpProblem, body_too_large
from mdpdsl.service.settings import MIB, ServiceSettings, StartError

_SPARE_CONNECTIONS = 400  # for health checks, polls and refusals while the pool is full


def listen(host: str, port: int, token: str | None) -> socket.socket:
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


class HttpServer:
    def __init__(
        self, app: Flask, listener: socket.socket, settings: ServiceSettings, requests: int
    ) -> None:
        """`requests` is the most that can be with a worker or waiting for one."""
        self._sockets: dict[int, Any] = {}
        self._server = cast(Any, create_server)(
            app,
            map=self._sockets,
            sockets=[listener],
            _dispatcher=_GrowingDispatcher(),
            ident="mdpdsl",
            # waitress counts the framing of chunks too, so the application checks the exact size.
            max_request_body_size=settings.max_body_bytes * 9 // 8 + MIB,
            connection_limit=requests + _SPARE_CONNECTIONS,
            channel_request_lookahead=1,  # so that we notice a client leaving
            recv_bytes=2**16,
            log_socket_errors=False,
            **_buffer_sizes(),
        )
        self._server.channel_class = _channel_class(settings)

    def tick(self, seconds: float) -> None:
        wasyncore.loop(seconds, use_poll=True, map=self._sockets, count=1)

    def stop_listening(self) -> None:
        wasyncore.dispatcher.close(self._server)  # the server's own `close` would end its wake-ups

    @property
    def is_idle(self) -> bool:
        channels = self._server.active_channels.values()
        return not any(each.request or each.requests or each.total_outbufs_len for each in channels)


class _GrowingDispatcher(ThreadedTaskDispatcher):
    """Starts a thread when none is idle, so that no request waits for one that is held up."""

    def add_task(self, task: Any) -> None:
        super().add_task(task)
        with self.lock:
            needed = self.active_count + len(self.queue)
        if needed > len(self.threads):
            self.set_thread_count(needed)


def _buffer_sizes() -> dict[str, int]:
    """waitress keeps large bodies in temporary files, which a read-only container cannot make."""
    try:
        tempfile.gettempdir()
    except FileNotFoundError:
        return {"inbuf_overflow": sys.maxsize, "outbuf_overflow": sys.maxsize}
    return {}


def _channel_class(settings: ServiceSettings) -> type[HTTPChannel]:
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
