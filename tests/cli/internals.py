"""All that these tests know of the package's inside."""

from mdpdsl import solvers
from mdpdsl.cli.app import commands, run
from mdpdsl.core.files import replacing

__all__ = ["commands", "replacing", "run", "solvers"]
