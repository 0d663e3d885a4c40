"""The bytes a second that a plain sweep gets through, beside what the memory can give."""

import warnings
from collections.abc import Iterator

import numpy as np

import mdpdsl
from benchmarks.timing import best_of, print_table, seconds_text
from benchmarks.workloads import chosen_workloads, torus
from mdpdsl.core.parallel import core_count, in_parallel
from mdpdsl.model.mdp import MDP

SWEEPS = 12
LARGE_STATES = 3_000_000  # far more than any cache holds
STREAM_BYTES = 2**30


def main() -> None:
    warnings.simplefilter("ignore", mdpdsl.ConvergenceWarning)  # the sweeps are cut short
    header = ["What", "Megabytes", "Seconds", "Gigabytes a second", "Share of memory's"]
    print_table("Bandwidth", header, _rows())


def sweep_seconds(mdp: MDP) -> float:
    """The median sweep of synchronous value iteration, its error bound included."""
    run = mdpdsl.solve(mdp, algorithm="value-iteration", theta=1e-300, max_iterations=SWEEPS)
    return float(np.median(np.diff([row.seconds for row in run.answer.trace])))


def _sweep_bytes(mdp: MDP) -> int:
    """The least that a sweep must move: the stored model once, the old values and the new."""
    arrays = mdp.dynamics._asdict()
    unread = ("action", "terminal_value")
    return sum(array.nbytes for name, array in arrays.items() if name not in unread) + 16 * len(
        mdp.states
    )


def _reading_seconds(threads: int) -> float:
    parts = np.array_split(np.ones(STREAM_BYTES // 4, np.int32), threads)
    return best_of(lambda: in_parallel(np.max, parts)).seconds


def _rows() -> Iterator[list[str]]:
    reading = {threads: _reading_seconds(threads) for threads in sorted({1, core_count()})}
    limit = STREAM_BYTES / min(reading.values())

    def row(name: str, size: int, seconds: float) -> list[str]:
        rate = size / seconds
        figures = [f"{size / 1e6:,.1f}", seconds_text(seconds), f"{rate / 1e9:.1f}"]
        return [name, *figures, f"{rate / limit:.0%}"]

    for threads, seconds in reading.items():
        yield row(f"Reading memory, threads: {threads}", STREAM_BYTES, seconds)
    large = torus(LARGE_STATES)
    yield row(
        f"A sweep of torus, {LARGE_STATES:,} states", _sweep_bytes(large), sweep_seconds(large)
    )
    for workload in chosen_workloads():
        mdp = workload.load()
        if mdp.objective.criterion == "discounted":
            yield row(f"A sweep of {workload.name}", _sweep_bytes(mdp), sweep_seconds(mdp))
