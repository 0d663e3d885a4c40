"""The cores and the memory that this process may use, which in a container are not the host's.

Linux states a container's share in control groups (cgroups), of version 1 or 2. The limit of each
group above the process's own holds as well.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress

_SELF = "/proc/self"


def usable_cores(process: str = _SELF) -> int:
    """The cores that the process may run on, or its CPU quota, rounded up, if that is less."""
    cores = os.process_cpu_count() or 1
    for group in _groups("cpu", process):
        match _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                cores = min(cores, math.ceil(quota / period))
    return cores


def usable_memory(process: str = _SELF) -> int | None:
    """The bytes of the machine's memory, or of the container's limit. None on Windows."""
    if not hasattr(os, "sysconf"):
        return None
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for group in _groups("memory", process):
        limits += _numbers(group, "memory.max", "memory.limit_in_bytes")
    return min(limits)


def _groups(controller: str, process: str) -> Iterator[str]:
    """The folders of the process's group and of those above it, as far up as they are mounted."""
    # A line is `ID:CONTROLLERS:PATH`, and that of version 2 names no controller.
    paths = {}
    for line in _text(process, "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            paths["cgroup" if controllers else "cgroup2"] = path
    for line in _text(process, "mountinfo").splitlines():
        _, _, _, root, mount_point, *_, kind, _, options = line.split(" ")
        if kind in paths and (kind == "cgroup2" or controller in options.split(",")):
            # A container often has only its own group mounted, under a path that it cannot see.
            steps = os.path.relpath(paths[kind], root).split("/")
            steps = [] if steps[0] in (".", "..") else steps
            for depth in range(len(steps) + 1):
                yield os.path.join(mount_point, *steps[:depth])


def _numbers(group: str, *files: str) -> list[int]:
    """What these files hold, if they exist. `max` and -1, which mean no limit, are left out."""
    return [int(word) for name in files for word in _text(group, name).split() if word.isdecimal()]


def _text(folder: str, name: str) -> str:
    with suppress(OSError), open(os.path.join(folder, name), "rb") as file:
        return os.fsdecode(file.read())
    return ""
