"""`python -m benchmarks [SECTION...] [--only WORKLOAD,...] [--prism FOLDER]` prints tables."""

import argparse
import platform
import subprocess
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from benchmarks.workloads import WORKLOADS, keep_only
from mdpdsl.core.kernels import use_compiled_kernels
from mdpdsl.core.parallel import core_count
lazy import benchmarks.analysis as analysis
lazy import benchmarks.bandwidth as bandwidth
lazy import benchmarks.compile as compiling
lazy import benchmarks.formats as formats
lazy import benchmarks.playground as playground
lazy import benchmarks.qvbs as qvbs
lazy import benchmarks.scale as scale
lazy import benchmarks.service as service
lazy import benchmarks.solve as solve
lazy import benchmarks.startup as startup
lazy import benchmarks.wide as wide

# Lambdas, so that a section imports only its own peers.
SECTIONS: dict[str, Callable[[argparse.Namespace], None]] = {
    "solve": lambda _: solve.main(),
    "qvbs": lambda arguments: qvbs.main(arguments.prism),
    "compile": lambda _: compiling.main(),
    "start-up": lambda _: startup.main(),
    "scale": lambda _: scale.main(),
    "bandwidth": lambda _: bandwidth.main(),
    "wide": lambda _: wide.main(),
    "service": lambda _: service.main(),
    "formats": lambda _: formats.main(),
    "analysis": lambda _: analysis.main(),
    "playground": lambda _: playground.main(),
}
PACKAGES = ("numpy", "numba", "scipy", "quantecon", "stormpy")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--only", default="", metavar="WORKLOAD,...", help=", ".join(WORKLOADS))
    parser.add_argument("--prism", type=Path, metavar="FOLDER", help="the models for qvbs")
    arguments = parser.parse_args()
    only = [name for name in arguments.only.split(",") if name]
    for names, known in ((arguments.sections, SECTIONS), (only, WORKLOADS)):
        if unknown := [name for name in names if name not in known]:
            parser.error(f"`{unknown[0]}` is none of {', '.join(known)}")
    if len(arguments.sections) != 1:
        # A process each, so that no section inherits another's memory, threads or failure.
        command = [sys.executable, "-m", "benchmarks", "--only", arguments.only]
        command += ["--prism", str(arguments.prism)] if arguments.prism else []
        statuses = [subprocess.call([*command, name]) for name in arguments.sections or SECTIONS]
        return int(any(statuses))
    (section,) = arguments.sections
    keep_only(only)
    use_compiled_kernels()
    began = time.perf_counter()
    SECTIONS[section](arguments)
    print(f"\n`{section}` took {time.perf_counter() - began:.0f} s on {_machine()}.")
    return 0


def _machine() -> str:
    processor = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    name = processor.strip("\t :") or platform.machine()
    versions = ", ".join(f"{package} {version(package)}" for package in PACKAGES)
    return f"{core_count()} cores of {name}, Python {platform.python_version()}, {versions}"


if __name__ == "__main__":
    sys.exit(main())
