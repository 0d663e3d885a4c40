"""The API's routes. `openapi` describes them."""

import re
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, cast

import flask_smorest
import orjson
from flask import Blueprint, Response, g, request
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from mdpdsl.api.examples import example_names, example_summary, example_text
from mdpdsl.api.tasks import TASK_NAMES
from mdpdsl.core.diagnostics import Diagnostic, OptionError
from mdpdsl.service.http import openapi
from mdpdsl.service.jobs.health import StoreProbe
from mdpdsl.service.jobs.lifecycle import Jobs, short_id
from mdpdsl.service.jobs.records import JobRecord
from mdpdsl.service.problems import JOBS_PATH, HttpProblem, problem_of
from mdpdsl.service.settings import ServiceSettings
from mdpdsl.service.shutdown import Shutdown
from mdpdsl.service.workers.pool import RequestPool
from mdpdsl.service.workers.protocol import WorkCallbacks, WorkOrder
from mdpdsl.service.workers.slots import WorkerFactory


@dataclass(frozen=True)
class ServiceBackend:
    """What the routes work with."""

    settings: ServiceSettings
    factory: WorkerFactory
    pool: RequestPool
    jobs: Jobs | None  # None where there is no folder for the default store
    shutdown: Shutdown

    def refuse_if_stopping(self) -> None:
        if self.shutdown.draining.is_set():
            raise HttpProblem("stopping", "the service takes no new work; try again shortly")


def api_blueprints(backend: ServiceBackend) -> list[Blueprint]:
    def refuse_options() -> None:
        """Only a request with a model has options, and a worker reads those."""
        if request.method != "POST" and (name := next(iter(request.args), None)) is not None:
            fault = Diagnostic("unknown-option", f"this route has no option `{name:.60}`")
            raise problem_of(OptionError(fault), backend.settings, job=False)

    versioned = [_tasks(backend), _jobs(backend), _examples()]
    for routes in versioned:
        routes.before_request(refuse_options)
    return [*versioned, _operations(backend)]


def _blueprint(name: str, description: str) -> Blueprint:
    routes: Blueprint = flask_smorest.Blueprint(name, __name__, description=description)
    return routes


def _json(content: Any, status: int = 200) -> Response:
    data = content if isinstance(content, bytes) else orjson.dumps(content)
    return Response(data, status, content_type="application/json")


def _hand_to_worker(backend: ServiceBackend, task: str | None) -> bytes:
    """Have a worker read this request and run `task` on it or, without one, admit it as a job."""
    backend.refuse_if_stopping()
    environ = request.environ
    if environ.get("HTTP_CONTENT_ENCODING", "identity").lower() != "identity":
        raise HttpProblem("encoded-body", "send the body without a Content-Encoding")
    if request.mimetype.startswith("multipart/"):
        detail = "send the model itself as the body, not a form: `curl --data-binary @FILE`"
        raise HttpProblem("encoded-body", detail)
    client_has_left = environ["waitress.client_disconnected"]
    callbacks = WorkCallbacks(
        is_cancelled=lambda: backend.shutdown.halted.is_set() or client_has_left(),
        on_fault=lambda fault: g.facts.update(fault=fault),
    )

    def read_body() -> bytes:  # waitress has all of it by now, in memory or in a file
        stream = environ["wsgi.input"]
        stream.seek(0)
        return bytes(stream.read())

    query = request.query_string.decode(errors="replace")
    order = WorkOrder("answer" if task else "admit", task, query, request.is_json)
    return backend.pool.run(order, read_body, callbacks)


def _tasks(backend: ServiceBackend) -> Blueprint:
    routes = _blueprint("tasks", "Send a model and wait for the result.")
    for name in TASK_NAMES:

        def answer(task: str = name) -> Response:
            return _json(_hand_to_worker(backend, task))

        routes.post(f"/v1/{name}", endpoint=name)(openapi.task_operation(name)(answer))
    return routes


def _jobs(backend: ServiceBackend) -> Blueprint:
    routes = _blueprint("jobs", "Long work, which survives a crash.")
    jobs = cast(Jobs, backend.jobs)

    @routes.before_request
    def need_store() -> None:
        if backend.jobs is None:
            detail = "the service has no folder to keep jobs in; its operator must give --store"
            raise HttpProblem("store-unreachable", detail)

    def find(job_id: str) -> JobRecord:
        job = jobs.find(job_id) if re.fullmatch(openapi.JOB_ID_PATTERN, job_id) else None
        if job is None:
            raise HttpProblem("not-found", "there is no such job; it may have expired")
        g.facts["job"] = short_id(job)
        return job

    @routes.post(JOBS_PATH)
    @openapi.submit_operation()
    def submit() -> Response:
        key = request.headers.get("Idempotency-Key")
        if key is not None and not 0 < len(key) <= openapi.LONGEST_KEY:
            detail = f"an Idempotency-Key has 1 to {openapi.LONGEST_KEY} characters"
            raise HttpProblem("malformed-request", detail)
        job = jobs.submit(_hand_to_worker(backend, None), key)
        g.facts["job"] = short_id(job)
        response = _json(jobs.describe(job), 202)
        response.headers["Location"] = f"{JOBS_PATH}/{job.id}"
        return response

    @routes.get(f"{JOBS_PATH}/<id>", parameters=[openapi.JOB_ID])
    @openapi.STATUS
    def status(id: str) -> Response:
        return _json(jobs.describe(find(id)))

    @routes.get(f"{JOBS_PATH}/<id>/result", parameters=[openapi.JOB_ID])
    @openapi.RESULT
    def result(id: str) -> Response:
        job = find(id)
        if job.outcome is None:
            raise HttpProblem("job-unfinished", f"poll {JOBS_PATH}/ID until it has succeeded")
        if job.outcome == "cancelled":
            raise HttpProblem("job-cancelled", "a cancelled job has no result")
        content = jobs.content(job)
        if content is None:
            raise HttpProblem("not-found", "the job has just been deleted")
        if job.outcome == "failed":
            raise HttpProblem.from_json(content)
        return _json(content)

    @routes.delete(f"{JOBS_PATH}/<id>", parameters=[openapi.JOB_ID])
    @openapi.DELETE
    def delete(id: str) -> Response:
        job = find(id)
        if job.outcome:
            jobs.delete(job)
        elif jobs.cancel(job):
            return _json(jobs.describe(job))
        return Response(status=204)

    return routes


def _examples() -> Blueprint:
    routes = _blueprint("examples", "The bundled models.")
    summaries = {name: example_summary(name) for name in example_names()}

    @routes.get("/v1/examples")
    @openapi.EXAMPLES
    def examples() -> Response:
        listed = [{"name": name, "summary": summary} for name, summary in summaries.items()]
        return _json({"examples": listed})

    @routes.get("/v1/examples/<name>", parameters=[openapi.EXAMPLE_NAME])
    @openapi.EXAMPLE
    def example(name: str) -> Response:
        if name not in summaries:
            raise HttpProblem("not-found", f"the examples are {', '.join(summaries)}")
        return _json({"name": name, "summary": summaries[name], "model": example_text(name)})

    return routes


def _operations(backend: ServiceBackend) -> Blueprint:
    routes = _blueprint("operations", "For load balancers and monitoring.")
    release = version("mdpdsl")
    probe = backend.jobs and StoreProbe(backend.jobs)

    @routes.get("/healthz")
    @openapi.HEALTH
    def health() -> Response:
        backend.refuse_if_stopping()
        store, factory = probe.state() if probe else "missing", backend.factory
        # Trouble with the store is no reason for a restart: requests are still answered.
        status = "ok" if store == "ok" and factory.can_start_workers else "degraded"
        return _json(
            {"status": status, "store": store, "version": release, "warm": factory.is_warm}
        )

    @routes.get("/metrics")
    @openapi.METRICS
    def metrics() -> Response:
        if probe:
            probe.state()
        return Response(generate_latest(), content_type=CONTENT_TYPE_LATEST)

    return routes
