"""Clocks, child processes with time limits, and Markdown tables."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
MDPDSL = [sys.executable, "-m", "mdpdsl"]


class Timed[T](NamedTuple):
    seconds: float
    result: T


class Unfinished(Exception):
    """Work in a child process failed or was cut off; the text says which."""


def timed[T](work: Callable[[], T]) -> Timed[T]:
    began = time.perf_counter()
    result = work()
    return Timed(time.perf_counter() - began, result)


def fastest[T](run: Callable[[], Timed[T]], runs: int = 7, budget: float = 1.5) -> Timed[T]:
    """The fastest of several runs: as many as begin within `budget` seconds."""
    deadline = time.perf_counter() + budget
    best = run()
    for _ in range(runs - 1):
        if time.perf_counter() > deadline:
            break
        best = min(best, run(), key=lambda each: each.seconds)
    return best


def best_of[T](work: Callable[[], T], runs: int = 7, budget: float = 1.5) -> Timed[T]:
    return fastest(lambda: timed(work), runs, budget)


def stop_after(limit: float) -> None:
    """Inside `in_child`: end this process in `limit` seconds, even in native code. 0 cancels."""
    signal.setitimer(signal.ITIMER_REAL, limit)


def in_child[T](work: Callable[[], T], limit: float = 0) -> T:
    """The result of `work` in a forked process, which ends after `limit` seconds unless 0."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def run() -> None:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what peers print is no part of a table
        stop_after(limit)
        try:
            outcome: T | Unfinished = work()
        except Exception as error:
            reason = str(error).partition("\n")[0]
            outcome = Unfinished(f"failed: {type(error).__name__}: {reason:.200}")
        stop_after(0)
        sender.send(outcome)

    sys.stdout.flush()
    child = context.Process(target=run)
    child.start()
    sender.close()
    try:
        outcome: T | Unfinished = receiver.recv()
    except EOFError:
        child.join()
        cut_off = child.exitcode == -signal.SIGALRM
        outcome = Unfinished("cut off" if cut_off else f"crashed with status {child.exitcode}")
    finally:
        receiver.close()
    child.join()
    if isinstance(outcome, Unfinished):
        raise outcome
    return outcome


def run_command(
    command: Sequence[str | Path],
    limit: float = 300,
    cwd: Path = ROOT,
    statuses: Sequence[int] = (0,),
) -> str:
    """The standard output of a command, which must end with one of `statuses`."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=limit, cwd=cwd)
    except subprocess.TimeoutExpired:
        raise Unfinished("cut off") from None
    if done.returncode not in statuses:
        raise Unfinished(f"status {done.returncode}: {done.stderr.strip()[-300:]}")
    return done.stdout


def peak_memory() -> int:
    """The most bytes that this process has held. (`ru_maxrss` would count its parent's too.)"""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def seconds_text(seconds: float) -> str:
    return f"{seconds:.3g}" if seconds >= 0.001 else f"{seconds:.5f}"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as it comes, so that a generator shows its progress."""
    print(f"\n### {title}\n")
    print("|", " | ".join(header), "|")
    print("|" + "---|" * len(header), flush=True)
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
