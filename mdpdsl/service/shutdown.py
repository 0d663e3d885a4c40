"""How a process stops: first it takes no new work, and then it stops the work that is left."""

import signal
import threading
import time
from collections.abc import Callable

from mdpdsl.service.logs import log

_TICK_SECONDS = 0.1
_HALT_SECONDS = 3  # for handing jobs back, and for the last answers


class Shutdown:
    """SIGTERM lets running work finish for a while. Ctrl-C, or a second SIGTERM, does not."""

    def __init__(self, drain_seconds: float) -> None:
        self.draining = threading.Event()
        self.halted = threading.Event()
        self._drain_seconds = drain_seconds
        self._halt_at = 0.0
        signal.signal(signal.SIGTERM, self._note)
        signal.signal(signal.SIGINT, self._note)

    def _note(self, number: int, frame: object) -> None:
        is_patient = number == signal.SIGTERM and not self._halt_at
        self._halt_at = time.monotonic() + (self._drain_seconds if is_patient else 0)

    def wait_for_signal(self, tick: Callable[[float], None]) -> None:
        while not self._halt_at:
            tick(_TICK_SECONDS)

    def drain(self, tick: Callable[[float], None], is_idle: Callable[[], bool]) -> None:
        self.draining.set()
        log("draining")
        while not is_idle() and time.monotonic() < self._halt_at:
            tick(_TICK_SECONDS)
        self.halted.set()
        give_up_at = time.monotonic() + _HALT_SECONDS
        while not is_idle() and time.monotonic() < give_up_at:
            tick(_TICK_SECONDS)
        log("stopped")
