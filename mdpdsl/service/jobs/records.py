"""What the store holds about a job, as JSON. A new field needs a default, for older stores."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Literal, Self, get_args

import orjson

from mdpdsl.api.tasks import TASK_NAMES
from mdpdsl.core.shapes import COUNT, NUMBER, TEXT, Shape, member, one_of, or_null, record
from mdpdsl.service.problems import PROBLEM

JobOutcome = Literal["succeeded", "failed", "cancelled"]

# The phase of an attempt whose result the store has not taken yet.
WAITING = "waiting for the job store"


@dataclass(frozen=True)
class _Record:
    def to_json(self) -> bytes:
        return orjson.dumps(self)

    @classmethod
    def from_json(cls, data: bytes) -> Self:
        stored = orjson.loads(data)
        return cls(**{each.name: stored[each.name] for each in fields(cls) if each.name in stored})


@dataclass(frozen=True)
class JobRecord(_Record):
    id: str
    task: str
    parts: int
    created: float
    size: int  # of the input while it is open, and then of the result or problem
    key: str | None = None  # the idempotency key's hash
    digest: str | None = None  # the input's hash, if there is a key
    outcome: JobOutcome | None = None
    attempts: int = 0
    finished: float | None = None
    expires: float | None = None

    @property
    def last_step(self) -> int:
        """The step that gives the result. Steps are the parts, and a join if there are several."""
        return self.parts if self.parts > 1 else 0


@dataclass(frozen=True)
class Ticket(_Record):
    """An entry of the queue. It may be there twice: only one worker can claim the attempt."""

    job: str
    step: int
    attempt: int = 0

    @property
    def key(self) -> str:
        return f"{self.job}/{self.step}/{self.attempt}"


def attempts_at(job: str, step: int, get: Callable[[str], bytes | None]) -> list[bytes]:
    """The stored attempts at a step, oldest first."""
    found: list[bytes] = []
    while stored := get(Ticket(job, step, len(found)).key):
        found.append(stored)
    return found


@dataclass(frozen=True)
class Attempt(_Record):
    """One try at a step, written only by the worker that claimed it.

    A `released` step was handed back by a worker that had to stop, which is no crash.
    """

    state: Literal["running", "done", "crashed", "released"] = "running"
    beat: int = 0
    progress: dict[str, Any] | None = None
    owner: str | None = None  # random: tells a worker whether a claim without an answer was its own


_MOMENT = Shape({"type": "string", "format": "date-time"})
_PROGRESS = record(
    "Progress",
    phase=TEXT,
    iteration=or_null(COUNT),
    total=member(or_null(COUNT), "The number of iterations, where it is known."),
    error_bound=member(or_null(NUMBER), "What has been proved so far."),
)
# What a client is told of a job.
JOB = record(
    "Job",
    id=TEXT,
    task=one_of(*TASK_NAMES),
    status=one_of("queued", "running", *get_args(JobOutcome)),
    progress=member(or_null(_PROGRESS), "While it runs."),
    attempts=member(COUNT, "How often it has been started."),
    created_at=_MOMENT,
    finished_at=or_null(_MOMENT),
    expires_at=member(or_null(_MOMENT), "When the job and its result will be deleted."),
    error=member(or_null(PROBLEM), "Why it failed."),
)
