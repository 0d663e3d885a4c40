"""Compiling kernels with numba, and keeping the machine code for the next process.

numba's own cache looks only at the file of a kernel, though the helpers and constants of other
files are compiled into it, and it lets any trouble with its files end the solve. This one is keyed
on all of a kernel's sources, and whatever goes wrong with it costs only the time to compile.
"""

import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import numba.extending
import numpy as np
from numba.core import caching, event, serialize

from mdpdsl.core.progress import COMPILING_KERNELS, report_progress

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"\n(?:lazy )?(?:from|import) (mdpdsl[\w.]*)(?: import (\([^)]*\)|.*))?")


def register_helper(function: Callable[..., Any], options: dict[str, Any]) -> None:
    register = cast(Any, numba.extending.register_jitable)
    register(error_model="numpy", **options)(function)


def compile_kernel[**P, R](function: Callable[P, R], imported_at: float) -> Callable[P, R]:
    """A dispatcher for `function`, whose sources were read no earlier than `imported_at`."""
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(Exception):  # such as no folder that can be written
        sources = _sources(function.__module__)
        stored = _OptionalCache(function, sources)
        # After an upgrade under a running process, the files no longer describe its kernels.
        is_current = all(path.stat().st_ctime < imported_at for path in sources)
        if is_current and Path(function.__globals__["__file__"]) in sources:
            dispatcher._cache = stored
    return cast(Callable[P, R], dispatcher)


@cache
def _sources(module: str) -> list[Path]:
    """The file of a module, and of every module of ours that it imports, directly or not."""
    found: set[str] = set()
    waiting = {module, __name__}
    while waiting:
        found |= waiting
        waiting = {imported for name in waiting for imported in _imports(name)} - found
    return [path for name in sorted(found) if (path := _file(name))]


@cache
def _imports(module: str) -> list[str]:
    """Names that may be modules. The top package imports everything, and only for users."""
    path, names = _file(module), []
    for parent, members in _IMPORT.findall("\n" + path.read_text("utf-8")) if path else ():
        names += [parent] if "." in parent else []
        if os.path.isdir(_stem(parent)):
            names += [f"{parent}.{member}" for member in re.findall(r"\w+", members)]
    return names


@cache
def _file(module: str) -> Path | None:
    paths = (Path(_stem(module) + ending) for ending in ("/__init__.py", ".py"))
    return next(filter(Path.is_file, paths), None)


def _stem(module: str) -> str:
    return os.path.join(_ROOT, *module.split("."))


class _OptionalCache(caching.FunctionCache):
    """Keeps numba's choice of folder and its way to serialise, in a file for each signature."""

    def __init__(self, function: Callable[..., Any], sources: list[Path]) -> None:
        cast(Any, super()).__init__(function)
        name = f"{function.__module__}.{function.__name__}"
        files: Any = _CacheFiles(Path(self.cache_path, name), sources)
        self._cache_file = files

    def _guard_against_spurious_io_errors(self) -> Any:
        return suppress(Exception)


class _CacheFiles:
    """Each file begins with a hash of the sources, of its own name and of the rest of the file.

    So one that is stale, cut short or written by two processes at once is never run.
    """

    def __init__(self, stem: Path, sources: list[Path]) -> None:
        self._stem = stem
        versions = f"{numba.__version__} {np.__version__} {sys.version}".encode()
        self._stamp = hashlib.sha256(b"\0".join([versions, *map(Path.read_bytes, sources)]))

    def load(self, key: object) -> object:
        path = self._path(key)
        stored = path.read_bytes()
        seal, code = stored[: self._stamp.digest_size], stored[self._stamp.digest_size :]
        return pickle.loads(code) if seal == self._seal(path, code) else None

    def save(self, key: object, compiled: object) -> None:
        path, code = self._path(key), cast(Any, serialize).dumps(compiled)
        path.write_bytes(self._seal(path, code) + code)

    def _path(self, key: Any) -> Path:
        signature, machine, _ = key
        digest = hashlib.sha256(repr((signature, machine)).encode()).hexdigest()
        return Path(f"{self._stem}.{digest[:16]}.nbc")

    def _seal(self, path: Path, code: bytes) -> bytes:
        seal = self._stamp.copy()
        seal.update(path.name.encode() + code)
        return seal.digest()


class _Announcer(event.Listener):
    def on_start(self, event: object) -> None:
        report_progress(COMPILING_KERNELS)

    def on_end(self, event: object) -> None:
        pass


cast(Any, event).register("numba:compile", _Announcer())
