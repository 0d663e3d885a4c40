"""`python -m benchmarks [SECTION...] [--only WORKLOAD,...]` prints Markdown tables."""

import argparse
import platform
import subprocess
import sys
import time
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from benchmarks.workloads import WORKLOADS, keep_only
from mdpdsl.core.kernels import use_compiled_kernels
from mdpdsl.core.parallel import core_count

SECTIONS = (
    "solve",
    "compile",
    "start-up",
    "scale",
    "bandwidth",
    "wide",
    "service",
    "formats",
    "analysis",
    "playground",
)
PACKAGES = ("numpy", "numba", "scipy", "quantecon", "stormpy")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--only", default="", metavar="WORKLOAD,...", help=", ".join(WORKLOADS))
    arguments = parser.parse_args()
    only = [name for name in arguments.only.split(",") if name]
    for names, known in ((arguments.sections, SECTIONS), (only, WORKLOADS)):
        if unknown := [name for name in names if name not in known]:
            parser.error(f"`{unknown[0]}` is none of {', '.join(known)}")
    if len(arguments.sections) != 1:
        # A process each, so that no section inherits another's memory, threads or failure.
        command = [sys.executable, "-m", "benchmarks", "--only", arguments.only]
        statuses = [subprocess.call([*command, name]) for name in arguments.sections or SECTIONS]
        return int(any(statuses))
    (section,) = arguments.sections
    keep_only(only)
    use_compiled_kernels()
    began = time.perf_counter()
    import_module(f"benchmarks.{section.replace('-', '')}").main()
    print(f"\n`{section}` took {time.perf_counter() - began:.0f} s on {_machine()}.")
    return 0


def _machine() -> str:
    processor = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    name = processor.strip("\t :") or platform.machine()
    versions = ", ".join(f"{package} {version(package)}" for package in PACKAGES)
    return f"{core_count()} cores of {name}, Python {platform.python_version()}, {versions}"


if __name__ == "__main__":
    sys.exit(main())
