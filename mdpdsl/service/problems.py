"""Errors as problem documents (RFC 9457)."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import orjson

from mdpdsl.core.diagnostics import DIAGNOSTIC, Diagnostic, ModelError, OptionError
from mdpdsl.core.limits import LIMIT_CODE_PREFIX
from mdpdsl.core.shapes import COUNT, FINITE, TEXT, array, member, one_of, optional, record
from mdpdsl.service.settings import ServiceSettings

PROBLEM_TYPE = "application/problem+json"
JOBS_PATH = "/v1/jobs"

# The status and the title of each code. Clients rely on the codes.
CODES = {
    "malformed-request": (400, "The request cannot be read"),
    "token-needed": (401, "A bearer token is needed"),
    "foreign-request": (403, "The request comes from another site"),
    "not-found": (404, "Not found"),
    "method-not-allowed": (405, "Method not allowed"),
    "job-unfinished": (409, "The job has not finished"),
    "job-cancelled": (409, "The job was cancelled"),
    "body-too-large": (413, "The body is too large"),
    "encoded-body": (415, "The body is compressed or wrapped"),
    "bad-request": (422, "The request is faulty"),
    "faulty-model": (422, "The model is faulty"),
    "limit-exceeded": (422, "A limit was met"),
    "key-reused": (422, "The idempotency key belongs to another request"),
    "worker-died": (500, "The worker died"),
    "internal-error": (500, "The service has a fault"),
    "busy": (503, "The service is busy"),
    "stopping": (503, "The service is stopping"),
    "store-unreachable": (503, "The job store cannot be reached"),
}

_LIMIT = record(
    "Limit", name=member(TEXT, "As the flag of `mdpdsl serve`, such as `max-states`."), value=FINITE
)
PROBLEM = record(
    "Problem",
    type=TEXT,
    title=TEXT,
    status=COUNT,
    code=one_of(*CODES),
    detail=TEXT,
    request_id=optional(TEXT, "As in the header `X-Request-Id` and in the log."),
    diagnostics=optional(array(DIAGNOSTIC)),
    limit=optional(_LIMIT, "The limit that was met."),
    jobs=optional(TEXT, "Where to submit work that is too large for a request."),
)

_FLAG_ADVICE = re.compile(r"(, or )?ask the service's operator to raise \S+$")


class HttpProblem(Exception):
    """An error to answer with. `members` join the document."""

    def __init__(self, code: str, detail: str, **members: Any) -> None:
        super().__init__(code)  # never the detail: it may quote a model, and errors get logged
        status, title = CODES[code]
        self.code = code
        self.document: dict[str, Any] = {
            "type": f"urn:mdpdsl:problem:{code}",
            "title": title,
            "status": status,
            "code": code,
            "detail": detail,
            **members,
        }

    @classmethod
    def from_json(cls, data: bytes) -> HttpProblem:
        return cls(**orjson.loads(data))

    def to_json(self, **members: Any) -> bytes:
        return orjson.dumps({**self.document, **members})

    @property
    def status(self) -> int:
        return int(self.document["status"])


def limit_member(settings: ServiceSettings, name: str, *, job: bool = False) -> dict[str, Any]:
    setting, value = settings.limit(name, job=job)
    return {"name": setting.replace("_", "-"), "value": value}


def _sentence(limit: dict[str, Any]) -> str:
    return f"{limit['name']} = {limit['value']:,}".removesuffix(".0")


def past_limit(
    settings: ServiceSettings,
    name: str,
    what: str,
    *,
    job: bool,
    diagnostics: Sequence[Diagnostic] = (),
) -> HttpProblem:
    """Name the limit that was met, and say whether a job would get further."""
    limit = limit_member(settings, name, job=job)
    for_jobs = limit_member(settings, name, job=True)
    if for_jobs["value"] is None:  # other machines run the jobs, each with a share of its memory
        advice = f"submit it to {JOBS_PATH}, whose workers may have more"
    elif for_jobs["value"] > limit["value"]:
        advice = f"submit it to {JOBS_PATH}, which has {_sentence(for_jobs)}"
    else:
        advice = f"{JOBS_PATH} allows no more; the service's operator can raise the limit"

    def advised(diagnostic: Diagnostic) -> Diagnostic:
        own = _FLAG_ADVICE.sub("", diagnostic.hint or "")
        return replace(diagnostic, hint=f"{own}; or {advice}" if own else advice)

    code = LIMIT_CODE_PREFIX + name.replace("_", "-")
    return HttpProblem(
        "body-too-large" if name == "body_bytes" else "limit-exceeded",
        f"{what} ({_sentence(limit)}): {advice}",
        limit=limit,
        jobs=JOBS_PATH,
        diagnostics=[
            (advised(each) if each.code == code else each).to_dict()
            for each in diagnostics or [Diagnostic(code, what)]
        ],
    )


def body_too_large(settings: ServiceSettings) -> HttpProblem:
    return past_limit(settings, "body_bytes", "the body is too large", job=False)


def out_of_memory(settings: ServiceSettings, *, job: bool) -> HttpProblem:
    return past_limit(settings, "memory_bytes", "the work ran out of memory", job=job)


def out_of_time(settings: ServiceSettings, *, job: bool) -> HttpProblem:
    return past_limit(settings, "seconds", "the work ran out of time", job=job)


def internal_error() -> HttpProblem:
    return HttpProblem("internal-error", "the service's log says where it failed")


def busy(
    settings: ServiceSettings, name: str, what: str, advice: str = "try again shortly"
) -> HttpProblem:
    """The service is full, for now."""
    limit = limit_member(settings, name)
    return HttpProblem("busy", f"{what} ({_sentence(limit)}): {advice}", limit=limit)


def problem_of(error: ModelError, settings: ServiceSettings, *, job: bool) -> HttpProblem:
    diagnostics = error.diagnostics
    errors = [each for each in diagnostics if each.severity == "error"]
    for each in errors:
        name = each.code.removeprefix(LIMIT_CODE_PREFIX).replace("-", "_")
        if each.code.startswith(LIMIT_CODE_PREFIX) and hasattr(settings.shared_limits, name):
            return past_limit(settings, name, each.message, job=job, diagnostics=diagnostics)
    first = (errors or diagnostics)[0]
    place = f"line {first.span.line}, column {first.span.column}: " if first.span else ""
    others = f" (and {len(errors) - 1} more)" if len(errors) > 1 else ""
    code = "bad-request" if isinstance(error, OptionError) else "faulty-model"
    return HttpProblem(
        "limit-exceeded" if first.code.startswith(LIMIT_CODE_PREFIX) else code,  # a fixed one
        place + first.message + others,
        diagnostics=[each.to_dict() for each in diagnostics],
    )
