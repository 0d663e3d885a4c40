"""Opening the store that an address names. No message shows a password, however it is mistyped."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import platformdirs
import redis
from huey.storage import RedisStorage, SqliteStorage
from redis.connection import SSLConnection, parse_url

from mdpdsl.service.jobs.store import STORE_ERRORS, JobStore
from mdpdsl.service.settings import StartError

_PATIENCE_SECONDS = 10
_PIECE_BYTES = 2**16
# Fewer than the server has for its clients, so that a Redis that hangs cannot take up all of those.
_MOST_CONNECTIONS = 256

_REDIS_URL = re.compile(r"(rediss?|unix)://(.*)", re.IGNORECASE | re.DOTALL)
_OPTION_WITH_TEXT = re.compile(r"[?&](password|username|client_name|ssl_\w+)=")
_MISTYPED_URL = re.compile(r".*://|rediss?:|(?![a-z]:[/\\])[^/\\]*:.*@", re.IGNORECASE)
_REDIS_FORM = "redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE][?OPTION=VALUE]"


def open_store(address: str | None) -> JobStore:
    """The store at a Redis URL or in an SQLite file; by default, in the user's data folder."""
    address = address or str(platformdirs.user_data_path("mdpdsl", False) / "jobs.sqlite3")
    if url := _REDIS_URL.fullmatch(address.strip()):
        return _redis_store(_redis_options(url[1].lower(), url[2]))
    file = address.removeprefix("sqlite://")
    if _MISTYPED_URL.match(file):
        raise _refusal(f"it must be a file's path, or {_REDIS_FORM}")
    try:
        path = Path(file).expanduser()
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)  # it holds users' models
        return JobStore(
            lambda name: SqliteStorage(name, str(path), fsync=True, timeout=_PATIENCE_SECONDS)
        )
    except (*STORE_ERRORS, OSError, RuntimeError, ValueError) as error:
        raise _refusal(str(error), file) from None


def _refusal(reason: str, place: str = "the given address") -> StartError:
    return StartError(f"cannot open the job store at {place}: {reason.rstrip('.')} (see --store)")


def _redis_options(scheme: str, rest: str) -> dict[str, Any]:
    """What a URL says. Its password ends at the last `@`, so it may hold `/`, `#` and `?`."""
    before_options = _OPTION_WITH_TEXT.split(rest)[0]
    login = "" if rest.startswith("/") else before_options.rpartition("@")[0]
    url = f"{scheme}://{quote(login, safe=':%')}{rest.removeprefix(login)}"
    try:
        options: dict[str, Any] = parse_url(url)  # type: ignore[no-untyped-call]
        if urlsplit(url).fragment:
            raise ValueError
    except ValueError:  # its message may quote a password that was taken for a port
        raise _refusal(f"it must have the form {_REDIS_FORM}") from None
    if options.pop("ssl", "0").lower() not in ("0", "false", "no"):  # others' `rediss://`
        options.setdefault("connection_class", SSLConnection)
    return options


def _redis_store(given: dict[str, Any]) -> JobStore:
    options = {
        "socket_timeout": _PATIENCE_SECONDS,
        "socket_connect_timeout": _PATIENCE_SECONDS,
        "max_connections": _MOST_CONNECTIONS,
        **given,
        "decode_responses": False,
        "connection_class": _sending_in_pieces(given.get("connection_class", redis.Connection)),
    }
    try:
        pool = redis.ConnectionPool(**options)
        return JobStore(lambda name: RedisStorage(name, blocking=False, connection_pool=pool))
    except (*STORE_ERRORS, OSError) as error:
        reason = str(error)
        if password := given.get("password"):  # an old Redis quotes the command that it refuses
            reason = reason.replace(password, "***")
        place = given.get("path") or f"{given.get('host', 'localhost')}:{given.get('port', 6379)}"
        raise _refusal(reason, place) from None
    except TypeError, ValueError, AttributeError, LookupError:  # it may be a password's tail
        raise _refusal("redis-py does not know an option after `?`, or its value") from None


def _sending_in_pieces(connection_class: Any) -> type:
    """A socket's timeout is for the whole of what it is given, which a slow link cannot meet."""

    class PiecewiseConnection(connection_class):  # type: ignore[misc]
        def send_packed_command(self, command: Iterable[bytes], check_health: bool = True) -> None:
            pieces = [
                memoryview(part)[start : start + _PIECE_BYTES]
                for part in command
                for start in range(0, len(part), _PIECE_BYTES)
            ]
            super().send_packed_command(pieces, check_health)

    return PiecewiseConnection
