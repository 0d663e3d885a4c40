"""The OpenAPI document: requests from the tasks' options, and answers from their declarations."""

from collections.abc import Callable, Iterable, Mapping
from importlib.metadata import version
from typing import Any

from flask import Flask
from flask_smorest import Api, Blueprint

from mdpdsl.api.examples import example_text
from mdpdsl.api.options import Parameter
from mdpdsl.api.tasks import TASK_NAMES, TASKS, task_function, task_options, task_result
from mdpdsl.core.shapes import DEFINITIONS, FLAG, TEXT, Shape, array, member, one_of, record
from mdpdsl.service.jobs.records import JOB
from mdpdsl.service.problems import CODES, PROBLEM, PROBLEM_TYPE
from mdpdsl.service.workers.schemas import DEFAULT_TASK, MAPPING_KINDS, json_schema, request_schema

JOB_ID_PATTERN = "^[0-9a-f]{32}$"
LONGEST_KEY = 255
JOB_ID = {"in": "path", "name": "id", "schema": {"type": "string", "pattern": JOB_ID_PATTERN}}
EXAMPLE_NAME = {"in": "path", "name": "name", "schema": {"type": "string"}, "example": "gambler"}

_DESCRIPTION = """Send a Markov decision process as text, and get its values and policy with a \
proved error bound.

A body is JSON, with the model's text in `model` beside the options. Under any other content type \
it is the model itself, with the options in the query. Every error is a problem document \
(RFC 9457) with a stable `code`."""

_EXAMPLE_MODEL = "recycling_robot"
_OF_ANY_REQUEST = (400, 401, 403, 413, 500, 503)

_ANY_RESULT = Shape({"anyOf": [task_result(task).JSON.schema for task in TASK_NAMES]})
_EXAMPLE = record("Example", name=TEXT, summary=TEXT, model=TEXT)
_EXAMPLES = record("Examples", examples=array(record("ExampleSummary", name=TEXT, summary=TEXT)))
_HEALTH = record(
    "Health",
    status=member(one_of("ok", "degraded"), "`degraded` while jobs, or new workers, fail."),
    store=member(one_of("ok", "full", "unreachable", "missing"), "The state of the job store."),
    version=TEXT,
    warm=member(FLAG, "Whether new workers start with their kernels loaded."),
)


def publish(app: Flask, blueprints: Iterable[Blueprint], *, with_token: bool) -> None:
    """Add the routes to `app`, and their description at /openapi.json."""
    app.config.update(
        API_TITLE="mdpdsl",
        API_VERSION=version("mdpdsl"),
        OPENAPI_VERSION="3.1.0",
        OPENAPI_URL_PREFIX="/",
        API_SPEC_OPTIONS={
            "info": {"description": _DESCRIPTION},
            "security": [{"token": []}] if with_token else [],
        },
    )
    api = _Api(app)
    api.spec.components.security_scheme("token", {"type": "http", "scheme": "bearer"})
    for name, schema in DEFINITIONS.items():
        api.spec.components.schema(name, schema)
    for status in sorted({status for status, _ in CODES.values()}):
        api.spec.components.response(f"Problem{status}", _problem_response(status))
    for blueprint in blueprints:
        api.register_blueprint(blueprint)


class _Api(Api):  # type: ignore[misc]
    DEFAULT_ERROR_RESPONSE_NAME = None  # ours are problem documents


def _problem_response(status: int) -> dict[str, Any]:
    titles = [f"`{code}`: {title}." for code, (own, title) in CODES.items() if own == status]
    response = _response(" ".join(titles), PROBLEM, PROBLEM_TYPE)
    if status == 503:
        wait = {"description": "Seconds to wait.", "schema": {"type": "integer"}, "required": True}
        response["headers"] = {"Retry-After": wait}
    return response


def _response(description: str, shape: Shape, kind: str = "application/json") -> dict[str, Any]:
    return {"description": description, "content": {kind: {"schema": shape.schema}}}


def _operation[View: Callable[..., Any]](
    name: str,
    summary: str,
    answers: Mapping[int, Any],
    problems: Iterable[int] = (),
    **rest: Any,
) -> Callable[[View], View]:
    refusals = {status: f"Problem{status}" for status in (*problems, *_OF_ANY_REQUEST)}
    responses = {str(status): each for status, each in sorted({**answers, **refusals}.items())}
    describe: Callable[[View], View] = Blueprint.doc(
        operationId=name, summary=summary, responses=responses, **rest
    )
    return describe


def _query_parameter(name: str, alternatives: list[Parameter]) -> dict[str, Any]:
    """An option in the query. For a job, several tasks may each have their own of this name."""
    first = alternatives[0]
    description = first.option.help
    schemas: list[dict[str, Any]] = []
    for each in alternatives:
        schema = json_schema(each)
        schema.pop("default", None)  # or Swagger UI would send it, beside the body's own
        if each.kind in (*MAPPING_KINDS, "choices"):
            schema = {"type": "array", "items": schema.get("items", {"type": "string"})}
        elif each.kind in ("policy", "state"):
            schema = {"type": "string"}
        if schema not in schemas:
            schemas.append(schema)
    if first.kind in MAPPING_KINDS:
        description += " In the query: NAME=VALUE, repeated, or a JSON object."
    schema = schemas[0] if len(schemas) == 1 else {"anyOf": schemas}
    return {"in": "query", "name": name, "description": description, "schema": schema}


def _query_parameters(tasks: Iterable[str]) -> list[dict[str, Any]]:
    by_name: dict[str, list[Parameter]] = {}
    for task in tasks:
        for parameter in task_options(task):
            by_name.setdefault(parameter.name, []).append(parameter)
    return [_query_parameter(name, alternatives) for name, alternatives in by_name.items()]


def _request_body(schema: Any, examples: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    model = example_text(_EXAMPLE_MODEL)
    shown = {name: {"value": {"model": model, **fields}} for name, fields in examples.items()}
    content = {
        "application/json": {"schema": schema, "examples": shown},
        "text/plain": {"schema": {"type": "string"}, "example": model},
        "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
    }
    return {"required": True, "content": content}


def task_operation[View: Callable[..., Any]](task: str) -> Callable[[View], View]:
    return _operation(
        task,
        (task_function(task).__doc__ or task).splitlines()[0],
        {200: _response("The result, whether or not it converged.", task_result(task).JSON)},
        (415, 422),
        parameters=_query_parameters([task]),
        requestBody=_request_body(request_schema(task), {task: TASKS[task].example}),
    )


def submit_operation[View: Callable[..., Any]]() -> Callable[[View], View]:
    accepted = _response("The job is stored, and will run.", JOB)
    accepted["headers"] = {"Location": {"schema": {"type": "string"}, "required": True}}
    accepted["links"] = {
        name: {"operationId": name, "parameters": {"id": "$response.body#/id"}}
        for name in ("getJob", "getJobResult", "deleteJob")
    }
    task = {
        "in": "query",
        "name": "task",
        "description": f"The task to run (default: {DEFAULT_TASK}).",
        "schema": {"type": "string", "enum": list(TASK_NAMES)},
    }
    key = {
        "in": "header",
        "name": "Idempotency-Key",
        "description": "A repeated submission with the same key gives the same job.",
        "schema": {"type": "string", "minLength": 1, "maxLength": LONGEST_KEY},
    }
    return _operation(
        "submitJob",
        "Submit any task as a job.",
        {202: accepted},
        (415, 422),
        parameters=[key, task, *_query_parameters(TASK_NAMES)],
        requestBody=_request_body(
            {"oneOf": [request_schema(name, job=True) for name in TASK_NAMES]},
            {name: {"task": name, **TASKS[name].example} for name in TASK_NAMES},
        ),
    )


STATUS = _operation(
    "getJob",
    "A job's status and progress.",
    {200: _response("The job.", JOB)},
    [404, 422],
)
RESULT = _operation(
    "getJobResult",
    "A job's result, or the problem with which it failed.",
    {200: _response("The task's result.", _ANY_RESULT)},
    (404, 409, 422),
)
DELETE = _operation(
    "deleteJob",
    "Cancel a job, or delete one that has finished.",
    {200: _response("The job, now ended.", JOB), 204: {"description": "Deleted."}},
    [404, 422],
)
EXAMPLES = _operation(
    "listExamples",
    "The bundled models.",
    {200: _response("Their names.", _EXAMPLES)},
    [422],
)
EXAMPLE = _operation(
    "getExample", "A bundled model.", {200: _response("Its text.", _EXAMPLE)}, [404, 422]
)
HEALTH = _operation(
    "health",
    "Whether the service takes requests.",
    {200: _response("It does.", _HEALTH)},
    security=[],
)
METRICS = _operation(
    "metrics",
    "Metrics for Prometheus.",
    {200: _response("The text format.", TEXT, "text/plain")},
)
