"""The life of a job in the store.

Any process may die between any two writes. So each decision is one atomic claim, what follows it
can be done again, and the janitor completes whatever was left half done.
"""

import hashlib
import secrets
import threading
import time
from dataclasses import replace
from typing import Any

import orjson

from mdpdsl.service.jobs.records import WAITING, Attempt, JobOutcome, JobRecord, Ticket, attempts_at
from mdpdsl.service.jobs.store import STORE_ERRORS, JobStore, unless_full
from mdpdsl.service.logs import log, timestamp
from mdpdsl.service.metrics import JOBS_ENDED
from mdpdsl.service.problems import HttpProblem, busy
from mdpdsl.service.settings import ServiceSettings

_BLOB_OF_OUTCOME = {"succeeded": "result", "failed": "problem"}
FREE_SPACE = "delete finished jobs, or wait until they expire"


class Jobs:
    def __init__(self, store: JobStore, settings: ServiceSettings) -> None:
        self.store = store
        self.settings = settings
        self.has_work = threading.Event()  # spares this process's workers the wait for a poll
        self._admitting = threading.Lock()

    def submit(self, job_input: bytes, key: str | None) -> JobRecord:
        """Store a job, or give the one that was submitted with this idempotency key before."""
        summary = orjson.loads(job_input[: job_input.index(b"\n")])
        job = JobRecord(secrets.token_hex(16), **summary, created=time.time(), size=len(job_input))
        if key is not None:
            job = replace(job, key=_hash(key.encode()), digest=_hash(job_input))
        if earlier := self._submitted_before(job):
            return earlier
        with self._admitting:
            self.check_room(job.size)
            self.store.open.put(job.id, job.to_json())
            with unless_full():
                self.store.count_bytes(job.size)
        try:
            self.store.blobs.put(f"{job.id}/input", job_input)
            is_first = not job.key or self.store.keys.claim(job.key, job.id.encode())
        except STORE_ERRORS:
            self._forget(job)
            raise
        if not is_first:
            self._forget(job)  # a retry overtook us
            return self.submit(job_input, key)
        for part in range(job.parts):
            self.enqueue(Ticket(job.id, part))
        return job

    def _submitted_before(self, job: JobRecord) -> JobRecord | None:
        if not job.key or not (earlier_id := self.store.keys.get(job.key)):
            return None
        earlier = self.find(earlier_id.decode())
        if earlier is None:
            self._release_key(job.key, earlier_id.decode())
        elif earlier.digest != job.digest:
            raise HttpProblem(
                "key-reused", "this Idempotency-Key came with another model or options"
            )
        return earlier

    def _release_key(self, key: str, job_id: str) -> None:
        if self.store.keys.get(key) == job_id.encode():
            self.store.keys.delete(key)

    def check_room(self, size: int = 0) -> None:
        """A full store refuses new jobs: a result is never dropped before its time."""
        settings = self.settings
        if len(self.store.open) >= settings.max_queued_jobs:
            raise busy(settings, "queued_jobs", "the queue of jobs is full")
        if len(self.store.ended) >= settings.max_stored_jobs:
            raise busy(settings, "stored_jobs", "the job store is full", FREE_SPACE)
        if self.store.count_bytes() + size > settings.max_stored_bytes:
            raise busy(settings, "stored_bytes", "the job store is full", FREE_SPACE)

    def enqueue(self, ticket: Ticket) -> None:
        self.store.enqueue(ticket.to_json())
        self.has_work.set()

    def dequeue(self) -> Ticket | None:
        """The next ticket. While results overfill the store, jobs wait, and none is lost."""
        if (
            not self.store.has_tickets()
            or self.store.count_bytes() > self.settings.max_stored_bytes
        ):
            return None
        entry = self.store.dequeue()
        return Ticket.from_json(entry) if entry else None

    def find(self, job_id: str) -> JobRecord | None:
        still_open = self.store.open.get(job_id)  # first, since a job moves from here to there
        record = self.store.ended.get(job_id) or still_open
        job = JobRecord.from_json(record) if record else None
        return None if job and job.expires and job.expires < time.time() else job

    def attempts(self, job: JobRecord, step: int) -> list[Attempt]:
        return [*map(Attempt.from_json, attempts_at(job.id, step, self.store.attempts.get))]

    def _history(self, job: JobRecord) -> list[list[Attempt]]:
        return [self.attempts(job, step) for step in range(job.last_step + 1)]

    def has_waiting_result(self) -> bool:
        """Whether any worker, in any process, holds a result that the store has not taken."""
        attempts = self.store.attempts.items()
        for key, record in attempts.items():
            if (Attempt.from_json(record).progress or {}).get("phase") == WAITING:
                job_id, step, number = key.split("/")
                is_latest = Ticket(job_id, int(step), int(number) + 1).key not in attempts
                if is_latest and job_id in self.store.open:
                    return True
        return False

    def describe(self, job: JobRecord) -> dict[str, Any]:
        """The job as clients see it."""
        history = [] if job.outcome else self._history(job)
        if not job.outcome:  # had it ended meanwhile, its attempts would be gone
            job = self.find(job.id) or job
        latest = [each[-1] for each in history if each and not job.outcome]
        running = [each for each in latest if each.state == "running"]
        done = sum(each.state == "done" for each in latest)
        progress = running[0].progress if running else None
        if job.parts > 1 and (running or done) and (progress or {}).get("phase") != WAITING:
            progress = {"phase": "sweeping", "iteration": done, "total": job.parts}
            progress["error_bound"] = None
        problem = self.content(job) if job.outcome == "failed" else None
        return {
            "id": job.id,
            "task": job.task,
            "status": job.outcome or ("running" if running or done else "queued"),
            "progress": progress,
            "attempts": max([job.attempts, *map(len, history)]),
            "created_at": timestamp(job.created),
            "finished_at": job.finished and timestamp(job.finished),
            "expires_at": job.expires and timestamp(job.expires),
            "error": problem and orjson.loads(problem),
        }

    def content(self, job: JobRecord) -> bytes | None:
        """The result of a job that succeeded, or the problem of one that failed."""
        return self.store.blobs.get(f"{job.id}/{_BLOB_OF_OUTCOME[job.outcome or '']}")

    def finish(self, job: JobRecord, outcome: JobOutcome, content: bytes = b"") -> None:
        """End a job, unless it has ended: the first outcome, and the first result, stand.

        If the store fails on the way, it can be called again.
        """
        blob = f"{job.id}/{_BLOB_OF_OUTCOME.get(outcome)}"
        if content and job.id in self.store.open and blob not in self.store.blobs:
            self.store.blobs.claim(blob, content)
        now = time.time()
        ended = replace(
            job,
            outcome=outcome,
            size=len(content),
            attempts=max(map(len, self._history(job))),
            finished=now,
            expires=now + self.settings.keep_seconds,
        )
        if job.id in self.store.open and self.store.ended.claim(job.id, ended.to_json()):
            self.store.count_bytes(ended.size - job.size)
            JOBS_ENDED.labels(outcome).inc()
            log("job ended", job=short_id(job), task=job.task, status=outcome)
        elif content and not ((winner := self.find(job.id)) and winner.outcome == outcome):
            self.store.blobs.delete(blob)
        self.close(job)

    def cancel(self, job: JobRecord) -> bool:
        """False if the store has no room to record that: the job is then deleted instead."""
        with unless_full():
            self.finish(job, "cancelled")
            return True
        self._forget(job)
        return False

    def fail_after_crashes(self, job: JobRecord) -> None:
        crashes = self.settings.max_job_attempts
        detail = f"the job crashed in each of its attempts (max-job-attempts = {crashes})"
        limit = {"name": "max-job-attempts", "value": crashes}
        self.finish(job, "failed", HttpProblem("worker-died", detail, limit=limit).to_json())

    def retry(self, job: JobRecord, step: int) -> None:
        """Queue the next attempt at a step, unless it has crashed too often."""
        attempts = self.attempts(job, step)
        if sum(each.state != "released" for each in attempts) >= self.settings.max_job_attempts:
            self.fail_after_crashes(job)
        else:
            self.enqueue(Ticket(job.id, step, len(attempts)))

    def close(self, job: JobRecord) -> None:
        """Drop what an ended job no longer needs. Its workers see that it is not open, and stop."""
        self.store.open.delete(job.id)
        self.clear_work(job)

    def clear_work(self, job: JobRecord) -> None:
        """Delete the model and the parts' results. The janitor deletes the attempts."""
        for name in ["input", *range(job.last_step)]:
            self.store.blobs.delete(f"{job.id}/{name}")

    def delete(self, job: JobRecord) -> None:
        """Forget an ended job. It reads as expired from the first write on."""
        with unless_full():
            self.store.ended.put(job.id, replace(job, expires=1.0).to_json())
        self._forget(job)

    def _forget(self, job: JobRecord) -> None:
        """Needs no room in the store, since it is the way to make some."""
        was_open = self.store.open.delete(job.id)
        self.clear_work(job)
        for name in _BLOB_OF_OUTCOME.values():
            self.store.blobs.delete(f"{job.id}/{name}")
        if job.key:
            self._release_key(job.key, job.id)
        if self.store.ended.delete(job.id) or was_open:
            with unless_full():  # or else the janitor corrects the count
                self.store.count_bytes(-job.size)


def short_id(job: JobRecord) -> str:
    """Enough to find a job in the log, and too little to fetch it."""
    return job.id[:8]


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
