"""Run every method of every peer on one model, cutting off those that cannot win."""

from collections.abc import Callable
from functools import partial
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from benchmarks.peers.matrices import Matrices, Method
from benchmarks.timing import Timed, Unfinished, fastest, in_child, stop_after, timed
from mdpdsl.core.arrays import Floats
lazy from benchmarks.peers import quantecon, storm

# Lambdas, so that each peer is imported only in its own process.
PEERS: dict[str, Callable[[Matrices], dict[str, Method]]] = {
    "QuantEcon": lambda matrices: quantecon.methods(matrices),
    "Storm": lambda matrices: storm.methods(matrices),
}
TIME_LIMIT = 30.0
# A method that misses the reference by this share of the largest value has not solved the model.
WRONG_SHARE = 1e-3


class Entry(NamedTuple):
    """How one method did. With a `failure`, it does not count."""

    peer: str
    method: str
    seconds: float = float("inf")
    error: float = float("nan")
    failure: str | None = None


def race(matrices: Matrices, reference: Floats, favourite: tuple[str, str]) -> list[Entry]:
    """Each peer builds its model in a process of its own, and forks once for each method."""
    entries: list[Entry] = []
    for peer in sorted(PEERS, key=lambda peer: peer != favourite[0]):
        try:
            entries = in_child(partial(_run_peer, peer, matrices, reference, favourite[1], entries))
        except Unfinished as reason:
            entries.append(Entry(peer, "building the model", failure=str(reason)))
    return entries


def winner(entries: list[Entry]) -> Entry | None:
    finished = (entry for entry in entries if not entry.failure)
    return min(finished, key=lambda entry: entry.seconds, default=None)


def _run_peer(
    peer: str, matrices: Matrices, reference: Floats, first: str, entries: list[Entry]
) -> list[Entry]:
    methods = PEERS[peer](matrices)
    for name in sorted(methods, key=lambda name: name != first):
        best = winner(entries)
        # The margin covers a first run's cold memory.
        limit = min(1.15 * best.seconds + 0.1, TIME_LIMIT) if best else TIME_LIMIT
        try:
            seconds, values = in_child(partial(_repeat, methods[name], limit))
        except Unfinished as reason:
            entries.append(Entry(peer, name, failure=str(reason)))
            continue
        error = float(np.abs(values - reference).max())
        is_right = error <= WRONG_SHARE * np.abs(reference).max()
        entries.append(Entry(peer, name, seconds, error, None if is_right else "wrong"))
    return entries


def _repeat(method: Method, limit: float) -> Timed[Floats]:
    """Only the first run can be cut off, so that a slow repeat never costs a peer its result."""
    limits = chain([limit], repeat(0.0))

    def clock(work: Callable[[], Any]) -> Timed[Any]:
        stop_after(next(limits))
        result = timed(work)
        stop_after(0)
        return result

    return fastest(lambda: method(clock), budget=0.7)
