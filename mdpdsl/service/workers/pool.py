"""The workers that answer requests, and the queue in front of them.

Long requests could hold every worker until their deadlines. So one more worker, the express, takes
a request only on trial: work that is not done in a moment is stopped, and waits for a regular one.

Regular workers take the oldest request. The express takes the newest, which therefore waits for no
backlog of trials. After a trial that fails, it spends a while on far shorter ones, to find the
short requests that came in the midst of long ones.
"""

import threading
import time
from bisect import insort
from collections.abc import Callable
from dataclasses import dataclass, field

from mdpdsl.service.metrics import WAITING_REQUESTS
from mdpdsl.service.problems import JOBS_PATH, busy, out_of_time
from mdpdsl.service.workers.process import POLL_SECONDS
from mdpdsl.service.workers.protocol import (
    DeadlineExceeded,
    WorkCallbacks,
    WorkCancelled,
    WorkOrder,
)
from mdpdsl.service.workers.slots import WorkerFactory, WorkerSlot

_TRIAL_SECONDS = 0.5
_SHORT_TRIAL_SECONDS = 0.04  # about what it takes to replace the worker afterwards
_SCREENING_SECONDS = 0.8  # with two full trials, the newest request is answered within 2 s
_ADVICE = f"try again shortly, or submit it to {JOBS_PATH}"


@dataclass(eq=False)
class _Waiter:
    arrived: float = field(default_factory=time.monotonic)
    seconds: float = 0.0  # what it has been given with a worker, the last time
    served: threading.Event = field(default_factory=threading.Event)
    slot: WorkerSlot | None = None


class RequestPool:
    def __init__(self, factory: WorkerFactory) -> None:
        self._settings = factory.settings
        self._express = factory.slot(for_jobs=False)
        regular = [factory.slot(for_jobs=False) for _ in range(self._settings.workers or 0)]
        self._idle = [self._express, *regular]  # the last is taken first: its caches are hot
        self._waiters: list[_Waiter] = []  # in the order of arrival
        self._screening_until = 0.0
        self._lock = threading.Lock()
        # The most requests that can be inside `run` at once.
        self.capacity = len(self._idle) + self._settings.max_queued_requests
        WAITING_REQUESTS.set_function(lambda: len(self._waiters))

    def run(
        self, order: WorkOrder, read_body: Callable[[], bytes], callbacks: WorkCallbacks
    ) -> bytes:
        """The order's result. Raises `HttpProblem` or `WorkCancelled`.

        The body is read only for a worker, so that waiting requests hold no memory.
        """
        waiter = _Waiter()
        while True:
            slot = self._acquire(waiter, callbacks)
            try:
                return slot.run(order, [read_body()], waiter.seconds, callbacks)
            except DeadlineExceeded:
                if waiter.seconds == self._settings.max_seconds:
                    raise out_of_time(self._settings, job=False) from None
                if waiter.seconds == _TRIAL_SECONDS:
                    self._screening_until = time.monotonic() + _SCREENING_SECONDS
            finally:
                with self._lock:
                    self._idle.insert(0 if slot is self._express else len(self._idle), slot)
                    self._assign()

    def _acquire(self, waiter: _Waiter, callbacks: WorkCallbacks) -> WorkerSlot:
        with self._lock:
            waiter.slot = None
            waiter.served.clear()
            insort(self._waiters, waiter, key=lambda each: each.arrived)
            self._assign()
            if len(self._waiters) > self._settings.max_queued_requests:
                self._waiters.remove(waiter)
                raise busy(self._settings, "queued_requests", "the queue is full", _ADVICE)
        deadline = waiter.arrived + self._settings.max_seconds
        while not waiter.served.wait(POLL_SECONDS):
            if callbacks.is_cancelled() or time.monotonic() > deadline:
                break
        with self._lock:
            if waiter.slot:
                return waiter.slot
            self._waiters.remove(waiter)
        if callbacks.is_cancelled():
            raise WorkCancelled
        raise busy(self._settings, "seconds", "no worker came free in time", _ADVICE)

    def _assign(self) -> None:
        """Give the idle workers to waiting requests."""
        while self._idle and self._waiters:
            if self._idle[-1] is not self._express:
                waiter, seconds = self._waiters[0], self._settings.max_seconds
            elif trial := self._next_trial():
                waiter, seconds = trial
            else:
                return
            self._waiters.remove(waiter)
            waiter.slot, waiter.seconds = self._idle.pop(), min(seconds, self._settings.max_seconds)
            waiter.served.set()

    def _next_trial(self) -> tuple[_Waiter, float] | None:
        """The newest request that has not had so long a trial yet, and the trial's length."""
        has_backlog = any(each.seconds == 0 for each in self._waiters[:-1])
        is_screening = has_backlog and time.monotonic() < self._screening_until
        seconds = _SHORT_TRIAL_SECONDS if is_screening else _TRIAL_SECONDS
        waiter = next((each for each in reversed(self._waiters) if each.seconds < seconds), None)
        return (waiter, seconds) if waiter else None
