"""Control groups as Docker, Kubernetes and systemd lay them out."""

import os
import sys

import pytest

from tests.core.internals import usable_cores, usable_memory

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="control groups are Linux's")

MIB = 2**20
V2 = "30 23 0:26 / {top} rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
V1 = (
    "36 27 0:32 {root} {top}/cpuset ro - cgroup cgroup rw,cpuset\n"
    "37 27 0:33 {root} {top}/cpu,cpuacct ro master:9 - cgroup cgroup rw,cpu,cpuacct\n"
    "38 27 0:34 {root} {top}/memory ro - cgroup cgroup rw,memory\n"
    "39 27 0:35 / {top}/unified rw - cgroup2 cgroup2 rw\n"
)
V1_GROUPS = "4:memory:/docker/a\n3:cpuset:/\n2:cpu,cpuacct:/docker/a\n0::/\n"


def v1_files(folder, quota, memory):
    return {
        f"cpu,cpuacct/{folder}cpu.cfs_quota_us": quota,
        f"cpu,cpuacct/{folder}cpu.cfs_period_us": 100000,
        f"memory/{folder}memory.limit_in_bytes": memory,
    }


LAYOUTS = {
    "v2 in a container": (
        ("0::/\n", V2, "/", {"cpu.max": "250000 100000", "memory.max": 300 * MIB}),
        (3, 300 * MIB),
    ),
    "v2 with the limits further up": (
        (
            "0::/pod/a:b\n",
            V2,
            "/",
            {
                "pod/cpu.max": "20000 100000",
                "pod/memory.max": 200 * MIB,
                "pod/a:b/cpu.max": "max 100000",
                "pod/a:b/memory.max": 300 * MIB,
            },
        ),
        (1, 200 * MIB),
    ),
    "v2 without limits": (
        ("0::/\n", V2, "/", {"cpu.max": "max 100000", "memory.max": "max"}),
        (64, None),
    ),
    "v1 in a container": (
        (V1_GROUPS, V1, "/docker/a", v1_files("", 400000, 300 * MIB)),
        (4, 300 * MIB),
    ),
    "v1 on the host": (
        (V1_GROUPS, V1, "/", v1_files("docker/a/", 200000, 300 * MIB)),
        (2, 300 * MIB),
    ),
    "v1 without limits": ((V1_GROUPS, V1, "/docker/a", v1_files("", -1, 2**63 - 4096)), (64, None)),
    "no groups": (("", "", "/", {}), (64, None)),
}


@pytest.mark.parametrize(("layout", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_the_tightest_limit_holds(tmp_path, monkeypatch, layout, expected):
    groups, mounts, root, files = layout
    files = files | {"cgroup": groups, "mountinfo": mounts.format(top=tmp_path, root=root)}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n".replace("\n\n", "\n").lstrip())
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    cores, memory = expected
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert (usable_cores(str(tmp_path)), usable_memory(str(tmp_path))) == (
        cores,
        memory or physical,
    )
