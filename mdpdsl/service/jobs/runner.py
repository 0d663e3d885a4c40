"""The threads that look after jobs: the same in `serve` and in `worker`."""

import threading
from collections.abc import Callable
from functools import partial

from mdpdsl.service.jobs.attempts import run_next
from mdpdsl.service.jobs.janitor import Janitor
from mdpdsl.service.jobs.lifecycle import Jobs
from mdpdsl.service.jobs.store import STORE_ERRORS, describe_trouble
from mdpdsl.service.logs import describe_fault, log
from mdpdsl.service.shutdown import Shutdown
from mdpdsl.service.workers.slots import WorkerFactory, WorkerSlot

_POLL_SECONDS = 0.2
_PAUSE_AFTER_FAULT = 2.0


class JobRunner:
    """Starts a thread for each job worker, and one for the janitor. Without a store it has none."""

    def __init__(self, jobs: Jobs | None, factory: WorkerFactory, shutdown: Shutdown) -> None:
        self._shutdown = shutdown
        self._threads: list[threading.Thread] = []
        if jobs:
            self._repeat(Janitor(jobs).tidy, pause=jobs.settings.stall_seconds / 3)
            for _ in range(jobs.settings.job_workers or 0):
                self._repeat(partial(self._take_ticket, jobs, factory.slot(for_jobs=True)))

    @property
    def has_stopped(self) -> bool:
        return not any(thread.is_alive() for thread in self._threads)

    def _repeat(self, step: Callable[[], None], pause: float = 0) -> None:
        draining = self._shutdown.draining

        def repeat() -> None:
            while not draining.is_set():
                try:
                    step()
                    draining.wait(pause)
                except Exception as error:  # the janitor revives whatever this left behind
                    if isinstance(error, STORE_ERRORS):
                        log(describe_trouble(error), error=type(error).__name__)
                    else:
                        log("fault", fault=describe_fault(error))
                    draining.wait(_PAUSE_AFTER_FAULT)

        self._threads.append(threading.Thread(target=repeat, daemon=True))
        self._threads[-1].start()

    def _take_ticket(self, jobs: Jobs, slot: WorkerSlot) -> None:
        jobs.has_work.clear()
        if not run_next(jobs, slot, self._shutdown.halted):
            jobs.has_work.wait(_POLL_SECONDS)
