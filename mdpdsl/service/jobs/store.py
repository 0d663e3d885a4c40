"""The job store: huey's queue and key-value tables, on SQLite or on Redis.

Format 1. Nothing is pickled. A table is a huey storage named `mdpdsl_<table>`.

    table     key                     value
    meta      format                  {"version": 1}; also the queue of tickets, and a byte count
    open      JOB                     a `JobRecord` that is queued or running
    ended     JOB                     a `JobRecord` with its outcome
    attempts  JOB/STEP/NUMBER         an `Attempt`
    keys      SHA-256 of the key      the JOB submitted with that idempotency key
    blobs     JOB/input               what `execution._job_input` writes
              JOB/result, JOB/STEP    the result; that of a part of a sweep
              JOB/problem             why it failed
"""

import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import orjson
import platformdirs
import redis
from huey.constants import EmptyData
from huey.storage import RedisStorage, SqliteStorage

from mdpdsl.service.settings import StartError

FORMAT_VERSION = 1
STORE_ERRORS = (sqlite3.Error, redis.RedisError)

_REDIS_SCHEMES = ("redis://", "rediss://", "unix://")
_PATIENCE_SECONDS = 10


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
        meta.claim("format", orjson.dumps({"version": FORMAT_VERSION}))
        version = orjson.loads(meta.get("format") or b"")["version"]
        if version > FORMAT_VERSION:
            raise StartError(
                f"the job store has format {version}, and this release reads up to"
                f" {FORMAT_VERSION}: upgrade mdpdsl, or choose another store with --store"
            )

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


def open_store(address: str | None) -> JobStore:
    """The store at a Redis URL or in an SQLite file; by default, in the user's data folder."""
    address = address or str(platformdirs.user_data_path("mdpdsl", False) / "jobs.sqlite3")
    shown = "the given address"
    try:
        if address.startswith(_REDIS_SCHEMES):
            parts = urlsplit(address)
            shown = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"  # no password
            return _redis_store(address)
        file = address.removeprefix("sqlite://")
        if "://" in file:
            raise ValueError("it must be a file's path or a redis:// URL")
        shown = file
        return _sqlite_store(Path(file).expanduser())
    except (*STORE_ERRORS, OSError, ValueError) as error:
        raise StartError(
            f"cannot open the job store at {shown}: {str(error).rstrip('.')} (see --store)"
        ) from None


def _redis_store(url: str) -> JobStore:
    pool = redis.ConnectionPool.from_url(
        url, socket_timeout=_PATIENCE_SECONDS, socket_connect_timeout=_PATIENCE_SECONDS
    )
    return JobStore(lambda name: RedisStorage(name, blocking=False, connection_pool=pool))


def _sqlite_store(path: Path) -> JobStore:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)  # it holds users' models
    return JobStore(
        lambda name: SqliteStorage(name, str(path), fsync=True, timeout=_PATIENCE_SECONDS)
    )
