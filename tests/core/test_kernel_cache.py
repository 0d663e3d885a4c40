"""Each test runs real processes on a copy of the package, to which it has added some kernels."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import mdpdsl

KERNELS = """
from mdpdsl.core.kernels import kernel
from mdpdsl.planted.near import scaled

@kernel
def first(x): return scaled(x)
@kernel
def second(x): return scaled(x) + 1
@kernel
def third(x): return scaled(x) + 2
@kernel
def fourth(x): return scaled(x) + 3
"""
NEAR = """
from mdpdsl.core.kernels import kernel_helper
lazy from mdpdsl.planted import (
    far,
)

FACTOR = far.FACTOR

@kernel_helper
def scaled(x): return FACTOR * x
"""
PROGRAM = """
import json, os
from mdpdsl.core.kernels import use_compiled_kernels
from mdpdsl.core.progress import listening
from mdpdsl.planted.loops import first, second, third, fourth

use_compiled_kernels()
{before}
found = []
for loop in (first, second, third, fourth)[:{count}]:
    reports = []
    with listening(reports.append):
        found.append([loop(10), "compiled" if reports else "loaded"])
print(json.dumps(found))
"""
posix = pytest.mark.skipif(os.name != "posix", reason="needs users and resource limits")


class Installation:
    def __init__(self, root):
        self.root, self.planted = root, root / "mdpdsl" / "planted"
        core = Path(mdpdsl.__file__).parent / "core"
        shutil.copytree(core, root / "mdpdsl/core", ignore=shutil.ignore_patterns("__pycache__"))
        self.planted.mkdir()
        for name, text in {"loops": KERNELS, "near": NEAR, "far": "FACTOR = 2"}.items():
            (self.planted / f"{name}.py").write_text(text)
        (root / "mdpdsl/__init__.py").touch()

    def run(self, before="", count=1):
        """What each kernel makes of 10, and where its machine code came from."""
        names = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
        home = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(self.root / "home"))
        command = [sys.executable, "-B", "-c", PROGRAM.format(before=before, count=count)]
        done = subprocess.run(
            command, cwd=self.root, env=names | home, capture_output=True, text=True, timeout=120
        )
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    def cached(self, kernel=""):
        return sorted(self.root.rglob(f"*{kernel}*.nb?"))


@pytest.fixture
def installed():
    with tempfile.TemporaryDirectory() as folder:  # `tmp_path` is closed to other users
        yield Installation(Path(folder))


def test_an_upgrade_of_another_file_is_noticed(installed):
    assert installed.run() == [[20, "compiled"]]
    (installed.planted / "near.py").write_text(NEAR.replace("FACTOR * x", "FACTOR + x"))
    assert installed.run() == [[12, "compiled"]]
    (installed.planted / "far.py").write_text("FACTOR = 3")
    assert installed.run() == [[13, "compiled"]]
    assert installed.run() == [[13, "loaded"]]
    assert len(installed.cached()) == 1


def test_a_process_that_outlives_an_upgrade_does_not_store_its_old_kernels(installed):
    upgrade = "with open('mdpdsl/planted/far.py', 'w') as file: file.write('FACTOR = 3')"
    assert installed.run(upgrade) == [[20, "compiled"]]
    assert installed.run() == [[30, "compiled"]]


def test_damaged_files_are_replaced(installed):
    installed.run(count=4)
    (empty,), (short,), (flipped,), (mixed_up,) = map(
        installed.cached, ["first", "second", "third", "fourth"]
    )
    whole = bytearray(flipped.read_bytes())
    mixed_up.write_bytes(whole)
    whole[len(whole) // 3] ^= 1
    flipped.write_bytes(whole)
    short.write_bytes(short.read_bytes()[:1000])
    empty.write_bytes(b"")
    assert installed.run(count=4) == [[value, "compiled"] for value in range(20, 24)]
    assert installed.run(count=4) == [[value, "loaded"] for value in range(20, 24)]


@posix
def test_a_write_that_fails_costs_nothing(installed):
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert installed.run(full_disk) == [[20, "compiled"]]
    assert [path.stat().st_size for path in installed.cached()] == [100]


@posix
def test_a_user_who_may_write_nowhere_needs_no_cache(installed):
    for path in [installed.root, *installed.root.rglob("*")]:
        path.chmod(0o555)
    # Python itself may lie where only root can read, so numba is loaded in full beforehand.
    as_nobody = "import numba; numba.njit(lambda: 1)(); os.getuid() or os.setuid(65534)"
    assert installed.run(as_nobody) == [[20, "compiled"]]
    assert not installed.cached()


@posix
def test_the_users_folder_serves_where_the_packages_cannot(installed):
    (installed.planted / "__pycache__").touch()
    assert installed.run() == [[20, "compiled"]]
    assert [path.is_relative_to(installed.root / "home") for path in installed.cached()] == [True]
