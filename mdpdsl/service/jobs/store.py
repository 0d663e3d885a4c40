"""The job store: huey's queue and key-value tables, on SQLite or on Redis.

Format 1. Nothing is pickled. A table is a huey storage named `mdpdsl_<table>`.

    table     key                     value
    meta      format                  {"version": 1}; also the queue of tickets, and counters
    open      JOB                     a `JobRecord` that is queued or running
    ended     JOB                     a `JobRecord` with its outcome
    attempts  JOB/STEP/NUMBER         an `Attempt`
    keys      SHA-256 of the key      the JOB submitted with that idempotency key
    blobs     JOB/input               what `execution._job_input` writes
              JOB/result, JOB/STEP    the result; that of a part of a sweep
              JOB/problem             why it failed
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import orjson
import redis
from huey.constants import EmptyData

from mdpdsl.service.settings import StartError

FORMAT_VERSION = 1
STORE_ERRORS = (sqlite3.Error, redis.RedisError)
_SQLITE_HAS_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR_WRITE")  # a quota shows as a failed write


def is_full(error: BaseException) -> bool:
    """Whether the store refused a write for lack of room."""
    name = getattr(error, "sqlite_errorname", None)
    return name in _SQLITE_HAS_NO_ROOM or isinstance(error, redis.OutOfMemoryError)


def describe_trouble(error: BaseException) -> str:
    return "store full" if is_full(error) else "store unreachable"


@contextmanager
def unless_full() -> Iterator[None]:
    """Skips the rest of a block for which the store has no room."""
    try:
        yield
    except STORE_ERRORS as error:
        if not is_full(error):
            raise


class KeyValueTable:
    """One of huey's key-value storages. Each operation is atomic."""

    def __init__(self, storage: Any) -> None:
        self._storage = storage

    def get(self, key: str) -> bytes | None:
        value = self._storage.peek_data(key)
        return None if value is EmptyData else bytes(value)

    def put(self, key: str, value: bytes) -> None:
        self._storage.put_data(key, value)

    def claim(self, key: str, value: bytes) -> bool:
        """Put it unless the key is taken. Of any number of rivals, one succeeds."""
        return bool(self._storage.put_if_empty(key, value))

    def delete(self, key: str) -> bool:
        return bool(self._storage.delete_data(key))

    def items(self) -> dict[str, bytes]:
        return dict(self._storage.result_items())

    def __contains__(self, key: str) -> bool:
        return bool(self._storage.has_data_for_key(key))

    def __len__(self) -> int:
        return int(self._storage.result_store_size())


class JobStore:
    def __init__(self, storage: Callable[[str], Any]) -> None:
        self._meta = storage("mdpdsl_meta")
        self._check_format()
        self.open = KeyValueTable(storage("mdpdsl_open"))
        self.ended = KeyValueTable(storage("mdpdsl_ended"))
        self.attempts = KeyValueTable(storage("mdpdsl_attempts"))
        self.keys = KeyValueTable(storage("mdpdsl_keys"))
        self.blobs = KeyValueTable(storage("mdpdsl_blobs"))

    def _check_format(self) -> None:
        meta = KeyValueTable(self._meta)
        if "format" not in meta:  # a full store must open too, or nobody could empty it
            meta.claim("format", orjson.dumps({"version": FORMAT_VERSION}))
        version = orjson.loads(meta.get("format") or b"")["version"]
        if version > FORMAT_VERSION:
            raise StartError(
                f"the job store has format {version}, and this release reads up to"
                f" {FORMAT_VERSION}: upgrade mdpdsl, or choose another store with --store"
            )

    def try_writing(self) -> None:
        """Raises if the store takes no writes. SQLite would skip one that changes nothing."""
        self._meta.incr("probes")

    def enqueue(self, ticket: bytes) -> None:
        self._meta.enqueue(ticket)

    def dequeue(self) -> bytes | None:
        ticket = self._meta.dequeue()
        return None if ticket is None else bytes(ticket)

    def has_tickets(self) -> bool:
        return bool(self._meta.enqueued_items(limit=1))

    def queued(self) -> set[bytes]:
        return set(map(bytes, self._meta.enqueued_items()))

    def count_bytes(self, change: int = 0) -> int:
        """Change the running count of the blobs' bytes, and give it."""
        return int(self._meta.incr("bytes", change))
