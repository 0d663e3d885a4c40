"""Whether jobs can be taken and finished, found out without waiting for a store that hangs."""

import threading
from typing import Literal

from mdpdsl.service.jobs.lifecycle import Jobs
from mdpdsl.service.jobs.store import STORE_ERRORS, is_full
from mdpdsl.service.metrics import STORE
from mdpdsl.service.problems import HttpProblem

type StoreState = Literal["ok", "full", "unreachable"]

_PATIENCE_SECONDS = 1.0


class StoreProbe:
    """Looks at the store in a thread, which all who ask meanwhile share."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._lock = threading.Lock()
        self._thread = threading.Thread()
        self._found: StoreState = "unreachable"

    def state(self) -> StoreState:
        """Also brings the store's metrics up to date."""
        with self._lock:
            if not self._thread.is_alive():
                self._thread = threading.Thread(target=self._look, daemon=True)
                self._thread.start()
            thread = self._thread
        thread.join(_PATIENCE_SECONDS)
        state = "unreachable" if thread.is_alive() else self._found
        STORE.labels("reachable").set(state != "unreachable")
        STORE.labels("full").set(state == "full")
        return state

    def _look(self) -> None:
        jobs, store = self._jobs, self._jobs.store
        try:
            STORE.labels("open_jobs").set(len(store.open))
            STORE.labels("finished_jobs").set(len(store.ended))
            STORE.labels("bytes").set(store.count_bytes())
            store.try_writing()
            jobs.check_room()
            self._found = "full" if jobs.has_waiting_result() else "ok"
        except HttpProblem:
            self._found = "full"
        except STORE_ERRORS as error:
            self._found = "full" if is_full(error) else "unreachable"
