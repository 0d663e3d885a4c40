"""The start of a worker process. The server imports this, so it loads nothing heavy itself."""

import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from mdpdsl.service.settings import Settings
lazy from mdpdsl.service.workers.worker import Worker

_JOB_NICENESS = 5


def serve_orders(pipe: Connection, settings: Settings, for_jobs: bool) -> None:
    """The process's main function."""
    ignore_stop_signals()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if for_jobs and hasattr(os, "nice"):
        os.nice(_JOB_NICENESS)  # requests get the cores first
    with suppress(EOFError, OSError):  # the service hung up
        Worker(pipe, settings, for_jobs).serve()


def ignore_stop_signals() -> None:
    """Terminals and init systems signal the whole group, but the service drains its workers."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
