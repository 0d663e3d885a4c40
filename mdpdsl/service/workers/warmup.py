"""Importing this warms a process up. The fork server does so once, for every worker to come."""

import gc
import os
import threading
from contextlib import suppress
from typing import Any

import orjson

from mdpdsl.service.settings import Settings
from mdpdsl.service.workers.process import ignore_stop_signals, load_libraries
from mdpdsl.service.workers.protocol import WorkOrder

# The linear program is left out: its solver starts threads, which a fork would lose.
_REHEARSALS: list[tuple[str, str, dict[str, Any]]] = [
    ("solve", "slippery_grid", {"include": ["q", "ties"]}),
    ("solve", "slippery_grid", {"algorithm": "value-iteration", "include": ["snapshots"]}),
    ("solve", "slippery_grid", {"algorithm": "policy-iteration"}),
    ("solve", "gambler", {}),
    ("solve", "maintenance", {}),
    ("solve", "seat_pricing", {}),
    ("check", "recycling_robot", {}),
    ("explain", "slippery_grid", {}),
]


def _rehearse() -> None:
    from mdpdsl.api.examples import example_text
    from mdpdsl.api.tasks import TASK_NAMES
    from mdpdsl.core.kernels import use_compiled_kernels
    from mdpdsl.service.workers.execution import execute
    from mdpdsl.service.workers.schemas import request_schema

    use_compiled_kernels()
    for task in TASK_NAMES:  # imports each task
        request_schema(task)
    for task, example, options in _REHEARSALS:
        # A fault here would cost every worker. It will show in the request that meets it.
        with suppress(Exception):
            body = orjson.dumps({"model": example_text(example), **options})
            execute(WorkOrder("answer", task, is_json=True), [body], Settings())


def _warm_up() -> None:
    ignore_stop_signals()
    parent, done = os.getppid(), threading.Event()

    def end_with_parent() -> None:  # the fork server looks only once it is warm
        while not done.wait(0.1):
            if os.getppid() != parent:
                os._exit(1)

    watchdog = threading.Thread(target=end_with_parent, daemon=True)
    watchdog.start()
    load_libraries()
    _rehearse()
    done.set()
    watchdog.join()
    gc.collect()
    gc.freeze()  # or each worker's first collection would copy every page


_warm_up()
