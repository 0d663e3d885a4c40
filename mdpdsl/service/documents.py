"""The service's own answers, for the OpenAPI document. orjson writes them."""

from typing import Any

from marshmallow import INCLUDE, Schema, fields

from mdpdsl.api.tasks import TASK_NAMES
from mdpdsl.service.problems import CODES

# Fragments of JSON Schema.
TEXT = {"type": "string"}
COUNT = {"type": "integer"}
FLAG = {"type": "boolean"}
NUMBER = {"anyOf": [{"type": "number"}, {"enum": ["Infinity", "-Infinity"]}]}
MOMENT = {"type": "string", "format": "date-time"}


def or_null(schema: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [*schema.get("anyOf", [schema]), {"type": "null"}]}


def one_of(*words: str) -> dict[str, Any]:
    return {"type": "string", "enum": list(words)}


def member(schema: dict[str, Any], description: str = "", *, always: bool = True) -> Any:
    """A member of an answer, given as JSON Schema."""
    described = {"description": description} if description else {}
    return fields.Raw(required=always, metadata={**schema, **described})


def nested(
    schema: type[Schema], description: str = "", *, always: bool = True, **options: Any
) -> Any:
    described = {"description": description} if description else {}
    return fields.Nested(schema, required=always, metadata=described, **options)


class Document(Schema):
    class Meta:
        unknown = INCLUDE  # later releases may add members


class Diagnostic(Document):
    severity = member(one_of("error", "warning"))
    code = member(TEXT, "Stable from release to release.")
    message = member(TEXT)
    line = member(or_null(COUNT), "From 1. Null if the fault is at no place in the text.")
    column = member(or_null(COUNT))
    end_line = member(or_null(COUNT))
    end_column = member(or_null(COUNT), "Just past the end.")
    hint = member(or_null(TEXT))


class Limit(Document):
    name = member(TEXT, "As the flag of `mdpdsl serve`, such as `max-states`.")
    value = member({"type": "number"})


class Problem(Document):
    type = member(TEXT)
    title = member(TEXT)
    status = member(COUNT)
    code = member(one_of(*CODES))
    detail = member(TEXT)
    request_id = member(TEXT, "As in the header `X-Request-Id` and in the log.", always=False)
    diagnostics = nested(Diagnostic, always=False, many=True)
    limit = nested(Limit, "The limit that was met.", always=False)
    jobs = member(TEXT, "Where to submit work that is too large for a request.", always=False)


class Progress(Document):
    phase = member(TEXT)
    iteration = member(or_null(COUNT))
    total = member(or_null(COUNT), "The number of iterations, where it is known.")
    error_bound = member(or_null(NUMBER), "What has been proved so far.")


class Job(Document):
    id = member(TEXT)
    task = member(one_of(*TASK_NAMES))
    status = member(one_of("queued", "running", "succeeded", "failed", "cancelled"))
    progress = nested(Progress, "While it runs.", allow_none=True)
    attempts = member(COUNT, "How often it has been started.")
    created_at = member(MOMENT)
    finished_at = member(or_null(MOMENT))
    expires_at = member(or_null(MOMENT), "When the job and its result will be deleted.")
    error = nested(Problem, "Why it failed.", allow_none=True)


class ExampleSummary(Document):
    name = member(TEXT)
    summary = member(TEXT)


class Example(ExampleSummary):
    model = member(TEXT)


class Examples(Document):
    examples = nested(ExampleSummary, many=True)


class Health(Document):
    status = member(one_of("ok", "degraded"), "`degraded` while jobs, or new workers, fail.")
    store = member(one_of("ok", "full", "unreachable", "missing"), "The state of the job store.")
    version = member(TEXT)
    warm = member(FLAG, "Whether new workers start with their kernels loaded.")
