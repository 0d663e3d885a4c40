"""The Flask application, and what happens around every request."""

import re
import secrets
import time
from typing import Any

from flask import Flask, Response, g, request
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound

from mdpdsl.service.http.access import check_access
from mdpdsl.service.http.openapi import publish
from mdpdsl.service.http.pages import add_pages
from mdpdsl.service.http.routes import ServiceBackend, api_blueprints
from mdpdsl.service.jobs.lifecycle import FREE_SPACE
from mdpdsl.service.jobs.store import STORE_ERRORS, is_full
from mdpdsl.service.logs import describe_fault, log
from mdpdsl.service.metrics import LIMITS_MET, REQUEST_SECONDS, REQUESTS
from mdpdsl.service.problems import PROBLEM_TYPE, HttpProblem, body_too_large, internal_error
from mdpdsl.service.workers.protocol import WorkCancelled

# A preference (RFC 7240) for pages: browsers log every 4xx as an error, even a typo in a draft.
QUIET_ERRORS = "errors-as-200"

_REQUEST_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
_CLIENT_LEFT = 499  # only for the log and the metrics, as in nginx
_METHODS = ("GET", "HEAD", "POST", "DELETE", "OPTIONS")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_HEADERS_OF_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}


def create_app(backend: ServiceBackend, token: str | None) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.url_map.merge_slashes = False

    @app.before_request
    def admit() -> None:
        g.started = time.perf_counter()
        given = request.environ.get("HTTP_X_REQUEST_ID", "")
        g.request_id = given if _REQUEST_ID.fullmatch(given) else new_request_id()
        g.facts = {}
        check_access(request, token)
        if (request.content_length or 0) > backend.settings.max_body_bytes:
            raise body_too_large(backend.settings)

    app.after_request(_finish)
    publish(app, api_blueprints(backend), with_token=token is not None)
    add_pages(app)
    for errors in (Exception, HTTPException):  # the second replaces flask-smorest's handler
        app.register_error_handler(errors, _answer_error)
    return app


def new_request_id() -> str:
    return secrets.token_hex(8)


def record_request(request_id: str, method: str, route: str, status: int, **facts: Any) -> None:
    """Count and log a request. Its path and query stay out: they hold job ids and params."""
    method = method if method in _METHODS else "other"
    REQUESTS.labels(method, route, status).inc()
    log("request", id=request_id, method=method, route=route, status=status, **facts)


def _finish(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    response.headers["X-Request-Id"] = g.request_id
    route = request.url_rule.rule if request.url_rule else "unknown"
    seconds = time.perf_counter() - g.started
    REQUEST_SECONDS.labels(route).observe(seconds)
    facts = {"seconds": round(seconds, 4), "bytes": response.content_length, **g.facts}
    record_request(g.request_id, request.method, route, response.status_code, **facts)
    if 400 <= response.status_code < 500 and QUIET_ERRORS in request.environ.get("HTTP_PREFER", ""):
        response.status_code = 200
        response.headers["Preference-Applied"] = QUIET_ERRORS
    return response


def _answer_error(error: Exception) -> Response:
    if isinstance(error, WorkCancelled) and request.environ["waitress.client_disconnected"]():
        return Response(status=_CLIENT_LEFT)
    problem = _as_problem(error)
    g.facts["problem"] = problem.code
    if limit := problem.document.get("limit"):
        g.facts["limit"] = limit["name"]
        LIMITS_MET.labels(limit["name"]).inc()
    response = Response(
        problem.to_json(request_id=g.request_id),
        problem.status,
        _HEADERS_OF_STATUS.get(problem.status),
        content_type=PROBLEM_TYPE,
    )
    if isinstance(error, MethodNotAllowed):
        response.headers["Allow"] = ", ".join(sorted(error.valid_methods or ()))
    return response


def _as_problem(error: Exception) -> HttpProblem:
    if isinstance(error, HttpProblem):
        return error
    if isinstance(error, NotFound):
        return HttpProblem("not-found", "nothing is at this path; /docs lists what there is")
    if isinstance(error, MethodNotAllowed):
        return HttpProblem("method-not-allowed", "the `Allow` header lists this path's methods")
    if isinstance(error, HTTPException):
        return HttpProblem("malformed-request", error.name, status=error.code)
    if isinstance(error, WorkCancelled):
        return HttpProblem(
            "stopping", "the service stopped before the work was done; send it again"
        )
    if is_full(error):
        return HttpProblem("busy", f"the job store has no room: {FREE_SPACE}")
    g.facts["fault"] = describe_fault(error)
    if isinstance(error, STORE_ERRORS):
        return HttpProblem("store-unreachable", "try again shortly, with the same Idempotency-Key")
    return internal_error()
