"""All that tests of the core know of the package's inside."""

from mdpdsl.cli.app import run
from mdpdsl.core.machine import usable_cores, usable_memory
from mdpdsl.core.parallel import core_count, in_parallel

__all__ = ["core_count", "in_parallel", "run", "usable_cores", "usable_memory"]
