"""Takes jobs from the store and runs them: the same code in `serve` and in `worker`."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mdpdsl.service.jobs.janitor import Janitor
from mdpdsl.service.jobs.lifecycle import Jobs, short_id
from mdpdsl.service.jobs.records import Attempt, JobRecord, Ticket
from mdpdsl.service.jobs.store import STORE_ERRORS
from mdpdsl.service.logs import describe_fault, log
from mdpdsl.service.problems import HttpProblem, out_of_time
from mdpdsl.service.workers.protocol import WorkOrder
from mdpdsl.service.workers.slots import (
    DeadlineExceeded,
    WorkCallbacks,
    WorkCancelled,
    WorkerFactory,
    WorkerSlot,
)

_POLL_SECONDS = 0.2
_BEAT_SECONDS = 0.25
_PAUSE_AFTER_FAULT = 2.0


class JobRunner:
    """A thread for each job worker, and one for the janitor."""

    def __init__(self, jobs: Jobs, factory: WorkerFactory, workers: int) -> None:
        self._jobs = jobs
        self._janitor = Janitor(jobs)
        self._draining = threading.Event()
        self._halted = threading.Event()
        slots = [factory.slot(for_jobs=True) for _ in range(workers)]
        self._threads = [
            self._repeating(self._tidy),
            *(self._repeating(self._take_ticket, slot) for slot in slots),
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def drain(self) -> None:
        """Take no more jobs."""
        self._draining.set()

    def halt(self) -> None:
        """Stop the running jobs and hand them back to the queue."""
        self._draining.set()
        self._halted.set()

    @property
    def has_stopped(self) -> bool:
        return not any(thread.is_alive() for thread in self._threads)

    def _repeating(self, step: Callable[..., None], *arguments: Any) -> threading.Thread:
        def repeat() -> None:
            while not self._draining.is_set():
                try:
                    step(*arguments)
                except Exception as error:  # the janitor revives whatever this left behind
                    if isinstance(error, STORE_ERRORS):
                        log("store unreachable", error=type(error).__name__)
                    else:
                        log("fault", fault=describe_fault(error))
                    self._draining.wait(_PAUSE_AFTER_FAULT)

        return threading.Thread(target=repeat, daemon=True)

    def _tidy(self) -> None:
        self._janitor.tidy()
        self._draining.wait(self._jobs.settings.stall_seconds / 3)

    def _take_ticket(self, slot: WorkerSlot) -> None:
        self._jobs.has_work.clear()
        if not run_next(self._jobs, slot, self._halted):
            self._jobs.has_work.wait(_POLL_SECONDS)


def run_next(jobs: Jobs, slot: WorkerSlot, halted: threading.Event) -> bool:
    """Deal with the next ticket of the queue. False if there is none."""
    ticket = jobs.dequeue()
    if ticket is None:
        return False
    job = jobs.find(ticket.job)
    if job and not job.outcome and jobs.store.attempts.claim(ticket.key, Attempt().to_json()):
        log("job started", job=short_id(job), step=ticket.step, attempt=ticket.attempt + 1)
        _RunningAttempt(jobs, job, ticket, halted).execute(slot)
    return True


class _RunningAttempt:
    """One claimed attempt. A thread of its own beats, so a slow store never delays a deadline."""

    def __init__(self, jobs: Jobs, job: JobRecord, ticket: Ticket, halted: threading.Event) -> None:
        self._jobs, self._job, self._ticket = jobs, job, ticket
        self._store = jobs.store
        self._halted = halted
        self._is_closed = False
        self._progress: dict[str, Any] | None = None
        self._over = threading.Event()

    def execute(self, slot: WorkerSlot) -> None:
        heart = threading.Thread(target=self._beat, daemon=True)
        heart.start()
        try:
            attempt = self._attempt(slot)
        finally:
            self._over.set()
            heart.join()
        if attempt is None:
            return
        self._store.attempts.put(self._ticket.key, attempt.to_json())
        job = self._job
        if attempt.state != "done":
            self._jobs.retry(job, self._ticket.step)
        elif all(f"{job.id}/{part}" in self._store.blobs for part in range(job.parts)):
            self._jobs.enqueue(Ticket(job.id, job.last_step))

    def _attempt(self, slot: WorkerSlot) -> Attempt | None:
        """Run the step and store what it gives. Says how it went, if the job goes on."""
        job, step = self._job, self._ticket.step
        try:
            result = self._result(slot)
        except WorkCancelled:
            return Attempt("released") if self._halted.is_set() else None
        except HttpProblem as problem:
            if problem.code == "worker-died":
                return Attempt("crashed")
            self._jobs.finish(job, "failed", problem.to_json())
            return None
        if step == job.last_step:
            self._jobs.finish(job, "succeeded", result)
            return None
        self._store.blobs.claim(f"{job.id}/{step}", result)
        if job.id not in self._store.open:
            self._jobs.clear_work(job)
            return None
        return Attempt("done")

    def _result(self, slot: WorkerSlot) -> bytes:
        job, step, settings = self._job, self._ticket.step, self._jobs.settings
        joins = step == job.parts
        names = range(job.parts) if joins else ["input"]
        payloads = [self._store.blobs.get(f"{job.id}/{name}") or b"" for name in names]
        if not all(payloads):  # the job has just ended, or its submission was cut short
            raise WorkCancelled
        callbacks = WorkCallbacks(
            is_cancelled=lambda: self._is_closed or self._halted.is_set(),
            on_progress=self._note,
            on_fault=lambda fault: log("fault", job=short_id(job), fault=fault),
        )
        order = WorkOrder("join" if joins else "run", part=step)
        try:
            return slot.run(order, payloads, settings.max_job_seconds, callbacks)
        except DeadlineExceeded:
            raise out_of_time(settings, job=True) from None

    def _note(self, progress: dict[str, Any]) -> None:
        self._progress = progress

    def _beat(self) -> None:
        attempt = Attempt()
        while not self._over.wait(_BEAT_SECONDS):
            attempt = replace(attempt, beat=attempt.beat + 1, progress=self._progress)
            with suppress(*STORE_ERRORS):  # go on working: the store may be back in time
                self._is_closed = self._job.id not in self._store.open
                self._store.attempts.put(self._ticket.key, attempt.to_json())
