"""All that tests of the service know of the package's inside."""

from mdpdsl.api.examples import example_names, example_text
from mdpdsl.api.tasks import TASK_NAMES, run_task
from mdpdsl.cli.serve import serve, worker
from mdpdsl.service.jobs.addresses import open_store
from mdpdsl.service.jobs.attempts import run_next
from mdpdsl.service.jobs.janitor import Janitor
from mdpdsl.service.jobs.lifecycle import Jobs
from mdpdsl.service.jobs.store import JobStore, KeyValueTable
from mdpdsl.service.problems import CODES, HttpProblem
from mdpdsl.service.settings import ServiceSettings, StartError
from mdpdsl.service.workers.execution import execute
from mdpdsl.service.workers.protocol import WorkOrder

__all__ = [
    "CODES",
    "TASK_NAMES",
    "HttpProblem",
    "Janitor",
    "JobStore",
    "Jobs",
    "KeyValueTable",
    "ServiceSettings",
    "StartError",
    "WorkOrder",
    "example_names",
    "example_text",
    "execute",
    "open_store",
    "run_next",
    "run_task",
    "serve",
    "worker",
]
