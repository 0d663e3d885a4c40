"""All that these tests know of the package's inside."""

from mdpdsl.api.examples import example_summary
from mdpdsl.api.loading import LoadOptions, read_source
from mdpdsl.api.options import options_of
from mdpdsl.api.tasks import TASK_NAMES, run_task, task_options

__all__ = [
    "TASK_NAMES",
    "LoadOptions",
    "example_summary",
    "options_of",
    "read_source",
    "run_task",
    "task_options",
]
