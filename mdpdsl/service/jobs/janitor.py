"""Finds work that a dead process left behind, and deletes expired jobs. Every process has one."""

import time
from collections.abc import Iterator, Mapping

from mdpdsl.service.jobs.lifecycle import Jobs, short_id
from mdpdsl.service.jobs.records import Attempt, JobRecord, Ticket, attempts_at
from mdpdsl.service.logs import log

_EXPIRY_SECONDS = 60
_SLOWEST_LINK = 2**16  # bytes a second


class Janitor:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._store = jobs.store
        # Since when each step has looked the same, by our own clock: those of machines differ.
        self._unchanged_since: dict[tuple[Ticket, bytes], float] = {}
        self._next_expiry = 0.0

    def tidy(self) -> None:
        try:
            if time.monotonic() > self._next_expiry:  # first, since it makes room
                pause = min(_EXPIRY_SECONDS, self._jobs.settings.keep_seconds)
                self._next_expiry = time.monotonic() + pause
                self._expire()
            self._revive()
        except BaseException:
            self._unchanged_since = {}  # while the store is away or full, nobody can show life
            raise

    def _revive(self) -> None:
        """Queue each step again that is neither in the queue nor showing signs of life."""
        attempts = self._store.attempts.items()  # before the jobs, so that none seems orphaned
        open_jobs = self._store.open.items()
        queued = self._store.queued()
        if open_jobs:
            self._store.try_writing()
        now, unchanged_since = time.monotonic(), {}
        for job in map(JobRecord.from_json, open_jobs.values()):
            for ticket, latest in _unfinished_steps(job, attempts):
                if ticket.to_json() in queued:
                    continue
                since = self._unchanged_since.get((ticket, latest), now)
                if not self._has_stalled(job, now - since):
                    unchanged_since[ticket, latest] = since
                elif job.id in self._store.ended:
                    self._jobs.close(job)
                else:
                    log("job stalled", job=short_id(job), step=ticket.step)
                    self._jobs.retry(job, ticket.step)
        self._unchanged_since = unchanged_since
        for key in attempts:
            if key.partition("/")[0] not in open_jobs:
                self._store.attempts.delete(key)

    def _has_stalled(self, job: JobRecord, silence: float) -> bool:
        """A job whose model is still on its way to the store has no worker to show life."""
        overdue = silence - self._jobs.settings.stall_seconds
        return overdue >= 0 and (
            overdue > job.size / _SLOWEST_LINK or f"{job.id}/input" in self._store.blobs
        )

    def _expire(self) -> None:
        size = 0
        for job in map(JobRecord.from_json, self._store.ended.items().values()):
            if job.expires and job.expires < time.time():
                self._jobs.delete(job)
            else:
                size += job.size
        size += sum(JobRecord.from_json(each).size for each in self._store.open.items().values())
        self._store.count_bytes(size - self._store.count_bytes())  # a crash leaves it a little off


def _unfinished_steps(
    job: JobRecord, attempts: Mapping[str, bytes]
) -> Iterator[tuple[Ticket, bytes]]:
    """For each step that could run now, the ticket of its next attempt, and its latest one."""
    parts_are_done = True
    for step in range(job.last_step + 1):
        if step == job.last_step and not parts_are_done:
            return
        tried = attempts_at(job.id, step, attempts.get)
        if not any(Attempt.from_json(each).state == "done" for each in tried):
            parts_are_done = False
            yield Ticket(job.id, step, len(tried)), tried[-1] if tried else b""
