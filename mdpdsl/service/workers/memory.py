"""A worker's memory cap: a limit on its address space, which holds inside kernels too."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
lazy import resource

from mdpdsl.service.settings import GIB, MIB

_COMPILER_ROOM = 2 * GIB  # LLVM ends the process if an allocation fails
_NEARLY_FULL = 48 * MIB
_MOST_GROWTH = 256 * MIB
_IS_ENFORCED = sys.platform == "linux"  # no other system enforces such a limit


def _size(name: bytes = b"VmSize") -> int:
    if not _IS_ENFORCED:
        return 0
    with open("/proc/self/status", "rb", buffering=0) as status:
        _, found, rest = status.read().partition(name + b":")
    return int(rest.split(None, 1)[0]) * 1024 if found else 0


def _restrict(size: int | None) -> None:
    if _IS_ENFORCED:
        _, hard = resource.getrlimit(resource.RLIMIT_AS)
        most = sys.maxsize if hard == resource.RLIM_INFINITY else hard
        resource.setrlimit(resource.RLIMIT_AS, (hard if size is None else min(size, most), hard))


class MemoryCap:
    """Lets work take `budget` bytes beyond what the idle process and its compiled kernels hold."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._idle_size = _size()
        self._size_before_compiling = 0

    @contextmanager
    def enforced(self) -> Iterator[None]:
        _restrict(self._idle_size + self._budget)
        try:
            yield
        finally:
            _restrict(None)

    def make_room_for_compiler(self) -> None:
        self._size_before_compiling = _size()
        _restrict(self._idle_size + self._budget + _COMPILER_ROOM)

    def take_room_back(self) -> None:
        self._idle_size += max(_size() - self._size_before_compiling, 0)
        _restrict(self._idle_size + self._budget)

    def was_nearly_met(self) -> bool:
        """Libraries report a failed allocation in many ways: as a thread that cannot start, say."""
        return _size(b"VmPeak") > self._idle_size + self._budget - _NEARLY_FULL

    def has_grown(self) -> bool:
        """Whether the idle process holds so much that the next request would get less."""
        return _size() - self._idle_size > min(_MOST_GROWTH, self._budget // 4)
