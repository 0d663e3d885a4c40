"""The log: one line of JSON for each event, on standard error. It never holds what clients sent."""

import logging
import traceback
from datetime import UTC, datetime
from typing import Any

import orjson

_logger = logging.getLogger("mdpdsl.service")


def log(event: str, **facts: Any) -> None:
    _logger.info(event, extra={"facts": facts})


def describe_fault(error: BaseException) -> str:
    """An error's type and where it arose, without its message, which may quote a model."""
    frames = traceback.walk_tb(error.__traceback__)
    places = [f"{frame.f_globals.get('__name__')}:{line}" for frame, line in frames]
    return f"{type(error).__name__} at {' < '.join(reversed(places[-20:]))}"


def timestamp(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": timestamp(record.created), "event": record.getMessage()}
        if record.exc_info and record.exc_info[1]:
            line |= {"event": "fault", "fault": describe_fault(record.exc_info[1])}
        return orjson.dumps(line | getattr(record, "facts", {})).decode()


def log_to_standard_error() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    _logger.setLevel(logging.INFO)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # the pool does the queueing
