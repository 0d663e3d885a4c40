"""Compiling kernels with numba, and keeping the machine code for the next process.

numba's own cache looks only at the file of a kernel, though the helpers and constants of other
files are compiled into it, and it lets any trouble with its files end the solve. This one is keyed
on all of a kernel's sources, and whatever goes wrong with it costs only the time to compile.
"""

import hashlib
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
_IMPORT = re.compile(r"^(?:from|import) (mdpdsl[\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE)


def register_helper(function: Callable[..., Any], options: dict[str, Any]) -> None:
    register = cast(Any, numba.extending.register_jitable)
    register(forceinline=True, error_model="numpy", **options)(function)


def compile_kernel[**P, R](function: Callable[P, R], imported_at: float) -> Callable[P, R]:
    """A dispatcher for `function`, whose sources were read no earlier than `imported_at`."""
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(OSError, RuntimeError):  # no sources, or no folder that can be written
        sources = _sources(function.__module__)
        # After an upgrade under a running process, the files no longer describe its kernels.
        if sources and all(path.stat().st_ctime < imported_at for path in sources):
            dispatcher._cache = _OptionalCache(function, sources)
    return cast(Callable[P, R], dispatcher)


@cache
def _sources(module: str) -> list[Path]:
    """The file of a module, and of every module of ours that it imports, directly or not."""
    found: set[Path] = set()
    waiting = [module, __name__]
    while waiting:
        stem = _ROOT.joinpath(*waiting.pop().split("."))
        for path in {stem.with_suffix(".py"), stem / "__init__.py"} - found:
            if path.is_file():
                found.add(path)
                for parent, names in _IMPORT.findall(path.read_text("utf-8")):
                    waiting.append(parent)
                    if _ROOT.joinpath(*parent.split(".")).is_dir():  # the names may be modules
                        waiting += [f"{parent}.{name}" for name in re.findall(r"\w+", names)]
    return sorted(found)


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
    """Each file begins with a hash of the sources and of the rest of the file.

    So one that is stale, cut short or written by two processes at once is never run.
    """

    def __init__(self, stem: Path, sources: list[Path]) -> None:
        self._stem = stem
        versions = f"{numba.__version__} {np.__version__} {sys.version}".encode()
        self._stamp = hashlib.sha256(b"\0".join([versions, *map(Path.read_bytes, sources)]))

    def load(self, key: object) -> object:
        stored = self._path(key).read_bytes()
        seal, code = stored[: self._stamp.digest_size], stored[self._stamp.digest_size :]
        return pickle.loads(code) if seal == self._seal(code) else None

    def save(self, key: object, compiled: object) -> None:
        code = cast(Any, serialize).dumps(compiled)
        self._path(key).write_bytes(self._seal(code) + code)

    def _path(self, key: Any) -> Path:
        signature, machine, _ = key
        digest = hashlib.sha256(repr((signature, machine)).encode()).hexdigest()
        return Path(f"{self._stem}.{digest[:16]}.nbc")

    def _seal(self, code: bytes) -> bytes:
        seal = self._stamp.copy()
        seal.update(code)
        return seal.digest()


class _Announcer(event.Listener):
    def on_start(self, event: object) -> None:
        report_progress(COMPILING_KERNELS)

    def on_end(self, event: object) -> None:
        pass


cast(Any, event).register("numba:compile", _Announcer())
