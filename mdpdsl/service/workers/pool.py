"""The workers that answer requests, and the queue in front of them.

Long requests could hold every worker until their deadlines. So one more worker, the express, takes
a request only on trial: work that is not done in a moment is stopped, and waits for a regular one.
"""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from mdpdsl.service.metrics import WAITING_REQUESTS
from mdpdsl.service.problems import JOBS_PATH, busy, out_of_time
from mdpdsl.service.workers.protocol import WorkOrder
from mdpdsl.service.workers.slots import (
    POLL_SECONDS,
    DeadlineExceeded,
    WorkCallbacks,
    WorkCancelled,
    WorkerFactory,
    WorkerSlot,
)

_TRIAL_SECONDS = 0.5
_ADVICE = f"try again shortly, or submit it to {JOBS_PATH}"


@dataclass(eq=False)
class _Waiter:
    takes_express: bool
    served: threading.Event = field(default_factory=threading.Event)
    slot: WorkerSlot | None = None


class RequestPool:
    def __init__(self, factory: WorkerFactory, workers: int) -> None:
        self._settings = factory.settings
        self._express = factory.slot(for_jobs=False)
        self._idle = [self._express, *(factory.slot(for_jobs=False) for _ in range(workers))]
        self._waiters: list[_Waiter] = []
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
        allowed = self._settings.max_seconds
        takes_express = True
        while True:
            slot = self._acquire(takes_express, callbacks)
            seconds = min(allowed, _TRIAL_SECONDS) if slot is self._express else allowed
            try:
                return slot.run(order, [read_body()], seconds, callbacks)
            except DeadlineExceeded:
                if seconds == allowed:
                    raise out_of_time(self._settings, job=False) from None
                takes_express = False
            finally:
                self._release(slot)

    def _suits(self, slot: WorkerSlot, waiter: _Waiter) -> bool:
        return waiter.takes_express or slot is not self._express

    def _acquire(self, takes_express: bool, callbacks: WorkCallbacks) -> WorkerSlot:
        waiter = _Waiter(takes_express)
        with self._lock:
            if self._idle and self._suits(self._idle[-1], waiter):
                return self._idle.pop()
            if len(self._waiters) >= self._settings.max_queued_requests:
                raise busy(self._settings, "queued_requests", "the queue is full", _ADVICE)
            self._waiters.append(waiter)
        deadline = time.monotonic() + self._settings.max_seconds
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

    def _release(self, slot: WorkerSlot) -> None:
        with self._lock:
            waiter = next((each for each in self._waiters if self._suits(slot, each)), None)
            if waiter:
                self._waiters.remove(waiter)
                waiter.slot = slot
                waiter.served.set()
            else:  # the express is taken last; of the others, the one whose caches are hot
                self._idle.insert(0 if slot is self._express else len(self._idle), slot)
