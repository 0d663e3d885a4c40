"""Our `auto` beside the fastest method of any peer."""

from collections.abc import Iterator
from functools import partial
from statistics import geometric_mean

import numpy as np

import mdpdsl
from benchmarks.peers.matrices import matrices_of
from benchmarks.peers.race import PEERS, Entry, race, winner
from benchmarks.timing import Unfinished, best_of, in_child, print_table, seconds_text
from benchmarks.workloads import TOLERANCE, chosen_workloads
from mdpdsl.core.arrays import Floats
from mdpdsl.model.mdp import MDP

REFERENCE_TOLERANCE = 1e-9
TIME_LIMIT = 120


def main() -> None:
    races: dict[str, list[Entry]] = {}
    header = ["Workload", "States", "Transitions", "Fastest peer", "Its seconds", "Its error"]
    header += ["Our method", "Our seconds", "Our error", "Our bound", "Speed-up"]
    print_table("Solve", header, _rows(races))
    rows = ([name, *(_summary(peer, races[name]) for peer in PEERS)] for name in races)
    print_table("Each peer's best: method, seconds, error", ["Workload", *PEERS], rows)


def _rows(races: dict[str, list[Entry]]) -> Iterator[list[object]]:
    ratios = []
    for workload in chosen_workloads():
        mdp = workload.load()
        row: list[object] = [workload.name]
        row += [f"{mdp.summary[size]:,}" for size in ("states", "transitions")]
        try:
            ours, bound, reference = in_child(partial(_time_ours, mdp), TIME_LIMIT)
        except Unfinished as reason:
            yield [*row, "", "", "", reason, "", "", "", ""]
            continue
        races[workload.name] = race(matrices_of(mdp), reference, workload.favourite)
        if best := winner(races[workload.name]):
            ratios.append(best.seconds / ours.seconds)
            row += [f"{best.peer}, {best.method}", *_figures(best)]
        else:
            row += ["none finished", "", ""]
        ratio = f"{ratios[-1]:.1f}x" if best else ""
        yield [*row, ours.method, *_figures(ours), f"{bound:.0e}", ratio]
    if ratios:
        yield [
            f"**Geometric mean of {len(ratios)}**",
            *[""] * 9,
            f"**{geometric_mean(ratios):.1f}x**",
        ]


def _time_ours(mdp: MDP) -> tuple[Entry, float, Floats]:
    """Our result, its proved bound, and the reference values with more being better."""
    reference = mdpdsl.solve(mdp, tolerance=REFERENCE_TOLERANCE).values  # warms the kernels too
    seconds, solution = best_of(lambda: mdpdsl.solve(mdp, tolerance=TOLERANCE), budget=0.7)
    if not solution.converged:
        raise Unfinished(f"proved only {solution.error_bound:.0e}")
    error = float(np.abs(solution.values - reference).max())
    ours = Entry("mdpdsl", solution.answer.algorithm, seconds, error)
    return ours, solution.error_bound, mdp.objective.sign * reference


def _figures(entry: Entry) -> list[str]:
    return [seconds_text(entry.seconds), f"{entry.error:.0e}"]


def _summary(peer: str, entries: list[Entry]) -> str:
    own = [entry for entry in entries if entry.peer == peer]
    if not own:
        return "no method for this objective"
    best = winner(own)
    notes = [", ".join([best.method, *_figures(best)]) if best else "none finished in time"]
    for entry in own:
        if entry.failure == "wrong":
            notes.append(f"{entry.method} was off by {entry.error:.0e}")
        elif entry.failure not in (None, "cut off"):
            notes.append(f"{entry.method} {entry.failure}")
    return "; ".join(notes)
