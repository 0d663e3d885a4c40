"""One attempt at a step of a job: claim it, have a worker run it, and store what it gives."""

import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mdpdsl.core.progress import Progress
from mdpdsl.service.jobs.lifecycle import Jobs, short_id
from mdpdsl.service.jobs.records import WAITING, Attempt, JobRecord, Ticket
from mdpdsl.service.jobs.store import STORE_ERRORS, describe_trouble
from mdpdsl.service.logs import log
from mdpdsl.service.problems import HttpProblem, out_of_time
from mdpdsl.service.workers.protocol import (
    DeadlineExceeded,
    WorkCallbacks,
    WorkCancelled,
    WorkOrder,
)
from mdpdsl.service.workers.slots import WorkerSlot

_BEAT_SECONDS = 0.25
_LONGEST_PAUSE = 8.0  # between two offers of a result, each of which sends all of it


def run_next(jobs: Jobs, slot: WorkerSlot, halted: threading.Event) -> bool:
    """Deal with the next ticket of the queue. False if there is none."""
    ticket = jobs.dequeue()
    if ticket is None:
        return False
    job = jobs.find(ticket.job)
    if job and not job.outcome:
        with suppress(WorkCancelled):
            _RunningAttempt(jobs, job, ticket, halted).run(slot)
    return True


class _RunningAttempt:
    """A thread of its own beats, so a slow store never delays a deadline.

    Trouble with the store is no crash: the attempt keeps what it has, and waits.
    """

    def __init__(self, jobs: Jobs, job: JobRecord, ticket: Ticket, halted: threading.Event) -> None:
        self._jobs, self._job, self._ticket = jobs, job, ticket
        self._store = jobs.store
        self._halted = halted
        self._is_closed = False
        self._progress: dict[str, Any] | None = None
        self._over = threading.Event()

    def run(self, slot: WorkerSlot) -> None:
        job, ticket = self._job, self._ticket
        if not self._patiently(self._claim, Attempt(owner=secrets.token_hex(8)).to_json()):
            return
        log("job started", job=short_id(job), step=ticket.step, attempt=ticket.attempt + 1)
        heart = threading.Thread(target=self._beat, daemon=True)
        heart.start()
        try:
            attempt = self._attempt(slot)
        except WorkCancelled:
            attempt = Attempt("released") if self._halted.is_set() else None
        finally:
            self._over.set()
            heart.join()
        if attempt is None:
            return
        self._patiently(self._store.attempts.put, ticket.key, attempt.to_json())
        if attempt.state != "done":
            self._jobs.retry(job, ticket.step)
        elif all(f"{job.id}/{part}" in self._store.blobs for part in range(job.parts)):
            self._jobs.enqueue(Ticket(job.id, job.last_step))

    def _claim(self, record: bytes) -> bool:
        attempts, key = self._store.attempts, self._ticket.key
        return attempts.claim(key, record) or attempts.get(key) == record

    def _attempt(self, slot: WorkerSlot) -> Attempt | None:
        """Run the step and store what it gives. Says how it went, if the job goes on."""
        job = self._job
        try:
            result = self._result(slot)
        except HttpProblem as problem:
            if problem.code == "worker-died":
                return Attempt("crashed")
            self._patiently(self._jobs.finish, job, "failed", problem.to_json())
            return None
        if self._ticket.step == job.last_step:
            self._patiently(self._jobs.finish, job, "succeeded", result)
            return None
        return self._patiently(self._store_part, result)

    def _store_part(self, result: bytes) -> Attempt | None:
        job, blobs = self._job, self._store.blobs
        if (name := f"{job.id}/{self._ticket.step}") not in blobs:
            blobs.claim(name, result)
        if job.id in self._store.open:
            return Attempt("done")
        self._jobs.clear_work(job)
        return None

    def _patiently[*Ts, R](self, use_store: Callable[[*Ts], R], *arguments: *Ts) -> R:
        """Try until the store does it, or until the job is cancelled or the process must stop."""
        pause = _BEAT_SECONDS
        while True:
            is_last_try = self._is_cancelled()  # which clears away what a cancelled job has left
            try:
                return use_store(*arguments)
            except STORE_ERRORS as error:
                log("job waits", job=short_id(self._job), reason=describe_trouble(error))
            self._note(Progress(WAITING)._asdict())
            if is_last_try:
                raise WorkCancelled
            self._halted.wait(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _is_cancelled(self) -> bool:
        return self._is_closed or self._halted.is_set()

    def _result(self, slot: WorkerSlot) -> bytes:
        job, step, settings = self._job, self._ticket.step, self._jobs.settings
        joins = step == job.parts
        names = range(job.parts) if joins else ["input"]
        payloads = [
            self._patiently(self._store.blobs.get, f"{job.id}/{name}") or b"" for name in names
        ]
        if not all(payloads):  # the job has just ended, or its submission was cut short
            raise WorkCancelled
        callbacks = WorkCallbacks(
            is_cancelled=self._is_cancelled,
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
