"""How time and memory grow with the model. Each size runs in a process of its own."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

import mdpdsl
from benchmarks.bandwidth import sweep_seconds
from benchmarks.timing import (
    Unfinished,
    in_child,
    peak_memory,
    print_table,
    seconds_text,
    timed,
)
from benchmarks.workloads import TOLERANCE, torus
from mdpdsl.model.mdp import MDP
from mdpdsl.report.data.tables import Layout
from mdpdsl.report.results.solution import Solution

SIZES = (100_000, 1_000_000, 10_000_000)
WRITTEN_STATES = 1_000_000
TABLE_BYTES = 10_000_000
TIME_LIMIT = 180
OUTPUTS: tuple[tuple[str, str, Layout], ...] = (
    ("JSON", "json", "labels"),
    ("JSON, `layout=columns`", "json", "columns"),
    ("CSV", "csv", "labels"),
)


class Cost(NamedTuple):
    compile: float
    sweep: float
    solve: float
    gigabytes: float  # the peak of the whole process


def main() -> None:
    small = torus(SIZES[0])  # starts numba, so that no size pays for it
    _solved(small)
    sweep_seconds(small)
    del small
    header = ["States", "Transitions", "Compile, s", "One sweep, s", "Solve, s", "Peak memory, GB"]
    print_table("Scale, with the growth from the row above", header, _growth_rows())
    header = ["Format", "Megabytes", "Seconds"]
    print_table(f"Writing the result of {WRITTEN_STATES:,} states", header, _writing_rows())
    header = ["Megabytes", "Rows", "Seconds", "Peak memory, GB"]
    print_table("A table of rows, from text to answer", header, [in_child(_table_row, TIME_LIMIT)])


def _solved(mdp: MDP) -> Solution:
    solution = mdpdsl.solve(mdp, tolerance=TOLERANCE)
    if not solution.converged:
        raise Unfinished(f"proved only {solution.error_bound:.0e}")
    return solution


def _growth_rows() -> Iterator[list[str]]:
    before = None
    for states in SIZES:
        transitions, cost = in_child(partial(_cost, states), TIME_LIMIT)
        cells = [seconds_text(amount) for amount in cost]
        if before:
            growth = zip(cells, cost, before, strict=True)
            cells = [f"{cell} ({now / then:.1f}x)" for cell, now, then in growth]
        yield [f"{states:,}", f"{transitions:,}", *cells]
        before = cost


def _cost(states: int) -> tuple[int, Cost]:
    compiling, mdp = timed(lambda: torus(states))
    solving = timed(lambda: _solved(mdp)).seconds
    peak = peak_memory() / 1e9
    return mdp.summary["transitions"], Cost(compiling, sweep_seconds(mdp), solving, peak)


def _writing_rows() -> Iterator[list[str]]:
    for name, form, layout in OUTPUTS:
        seconds, size = in_child(partial(_write, form, layout), TIME_LIMIT)
        yield [name, f"{size / 1e6:.0f}", seconds_text(seconds)]


def _write(form: str, layout: Layout) -> tuple[float, int]:
    """From a fresh result, whose labels are not yet spelt, to a file."""
    solution = mdpdsl.solve(torus(WRITTEN_STATES), tolerance=TOLERANCE, layout=layout)
    write = solution.to_json if form == "json" else lambda: solution.to_csv().encode()
    with TemporaryDirectory() as folder:
        return timed(lambda: (Path(folder) / "result").write_bytes(write()))


def _table_text() -> str:
    """Four actions with three outcomes each, in as many states as fill the size."""
    random, count = Random(0), TABLE_BYTES // 500
    lines = ["discount 0.95", "states " + ", ".join(f"s{state}" for state in range(count))]
    for action in range(4):
        lines.append(f"action a{action} {{")
        lines += [
            f"  s{state} -> s{random.randrange(count)} prob {chance} reward {random.random():.4f}"
            for state in range(count)
            for chance in (0.5, 0.3, 0.2)
        ]
        lines.append("}")
    return "\n".join(lines)


def _table_row() -> list[str]:
    text = _table_text()
    seconds = timed(lambda: _solved(mdpdsl.loads(text)).to_json()).seconds
    sizes = [f"{len(text) / 1e6:.1f}", f"{text.count('->'):,}"]
    return [*sizes, seconds_text(seconds), f"{peak_memory() / 1e9:.2f}"]
