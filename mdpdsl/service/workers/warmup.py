"""Importing this warms a process up. The fork server does so once, for every worker to come."""

import gc
import os
import threading

from mdpdsl.service.workers.process import ignore_stop_signals
lazy from mdpdsl.api.tasks import TASK_NAMES
lazy from mdpdsl.core.kernels import use_compiled_kernels
lazy from mdpdsl.service.workers.schemas import request_schema
lazy from mdpdsl.service.workers.worker import rehearse


def _warm_up() -> None:
    """The linear program is left out: its solver starts threads, which a fork would lose."""
    use_compiled_kernels()
    for task in TASK_NAMES:  # imports each task
        request_schema(task)
    rehearse("solve", "slippery_grid", include=["q", "ties"])
    rehearse("solve", "slippery_grid", algorithm="value-iteration", include=["snapshots"])
    rehearse("solve", "slippery_grid", algorithm="policy-iteration")
    for example in ("gambler", "maintenance", "seat_pricing"):
        rehearse("solve", example)
    rehearse("check", "recycling_robot")
    rehearse("explain", "slippery_grid")
    gc.collect()
    gc.freeze()  # or each worker's first collection would copy every page


def _end_with(parent: int) -> None:
    """The fork server itself looks for its parent only once it is warm."""
    is_last_look = False
    while not is_last_look:
        is_last_look = _done.wait(0.1)
        if os.getppid() != parent:
            os._exit(1)


ignore_stop_signals()
_done = threading.Event()
_watchdog = threading.Thread(target=_end_with, args=[os.getppid()], daemon=True)
_watchdog.start()
_warm_up()
_done.set()
_watchdog.join()
