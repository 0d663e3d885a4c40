import os
import subprocess
import sys
from threading import Event

import pytest

from tests.core.internals import core_count, in_parallel, run

# Prints the threads of Python, and the most of any BLAS.
REPORT = """
import scipy.linalg, threading, threadpoolctl
libraries = threadpoolctl.threadpool_info()
print(threading.active_count(), max(each["num_threads"] for each in libraries))
"""
MODEL = "discount 0.5; state x: 0..299999; action go { x' = (x + 1) % 300000; reward x % 7 }"
SOLVE = f"mdpdsl.solve(mdpdsl.loads({MODEL!r}))"
COMMAND = f"from {run.__module__} import run; run(['solve', '-', '--rows=1', '--threads=1'])"

two_cores = pytest.mark.skipif(core_count() < 2, reason="needs two cores")


def python(code, **variables):
    inherited = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    command = [sys.executable, "-c", f"import mdpdsl\n{code}"]
    return subprocess.run(
        command, input=MODEL, env=inherited | variables, text=True, capture_output=True
    )


@two_cores
@pytest.mark.parametrize(
    ("code", "variables", "is_limited"),
    [
        (SOLVE, {}, False),
        (SOLVE, {"MDPDSL_THREADS": "1"}, True),
        (f"mdpdsl.set_threads(1); {SOLVE}", {"MDPDSL_THREADS": "2"}, True),
        (COMMAND, {}, True),
    ],
    ids=["default", "variable", "python", "flag"],
)
def test_a_limit_on_threads_holds_for_blas_too(code, variables, is_limited):
    ours, blas = map(int, python(code + REPORT, **variables).stdout.split()[-2:])
    assert (ours == 1, blas == 1) == (is_limited, is_limited)


def test_a_faulty_limit_on_threads_is_named():
    assert "MDPDSL_THREADS must be" in python(SOLVE, MDPDSL_THREADS="all").stderr


@two_cores
def test_the_caller_takes_later_parts_while_a_thread_is_busy():
    started, released = Event(), Event()
    steps = [
        lambda: started.wait(30),
        lambda: started.set() or released.wait(30),
        lambda: released.set() or "last",
    ]
    assert in_parallel(lambda step: step(), steps) == [True, True, "last"]
