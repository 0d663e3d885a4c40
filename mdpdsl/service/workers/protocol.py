"""What the service and a worker process say to each other, over one pipe, and how work ends."""

from collections.abc import Callable
from enum import Enum
from typing import Any, Literal, NamedTuple

# The phases of every order, which a worker always reports. Tasks report finer ones to jobs.
READING, WORKING, WRITING = "reading the request", "working", "writing the result"


class WorkOrder(NamedTuple):
    """A piece of work. It is sent as JSON, and then its payloads.

    answer  Run `task` on a request. The payload is the body.
    admit   Check a request for a job and give what to store. The payload is the body.
    run     Run a part of a job. The payload is what `admit` gave.
    join    Make one result of a sweep's parts, which are the payloads.
    """

    verb: Literal["answer", "admit", "run", "join"]
    task: str | None = None
    query: str = ""
    is_json: bool = False
    part: int = 0

    @property
    def is_job(self) -> bool:
        return self.verb in ("run", "join")


class Reply(bytes, Enum):
    """The first byte of a worker's message. Some are followed by a message with their content."""

    READY = b"r"
    PROGRESS = b"p"  # the rest is JSON
    COMPILING = b"c"  # numba is at work: stop the clock
    COMPILED = b"d"
    FAULT = b"f"  # the rest is a fault of ours, for the log
    RETIRING = b"x"  # replace this worker once it has answered
    RESULT = b"="
    PROBLEM = b"!"


class DeadlineExceeded(Exception):
    """The work met its deadline, and was stopped."""


class WorkCancelled(Exception):
    """Nobody waits for the work any more, and it was stopped."""


class WorkCallbacks(NamedTuple):
    """How the caller follows its work."""

    is_cancelled: Callable[[], bool]
    on_progress: Callable[[dict[str, Any]], None] = lambda progress: None
    on_fault: Callable[[str], None] = lambda fault: None
