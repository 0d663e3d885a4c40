"""`from_arrays` and `solve` against QuantEcon on the same arrays, and the loading of UMB."""

import gzip
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from quantecon.markov import DiscreteDP

import mdpdsl
from benchmarks.peers import quantecon
from benchmarks.peers.matrices import Matrices, Method, matrices_of
from benchmarks.timing import (
    Timed,
    Unfinished,
    best_of,
    fastest,
    in_child,
    print_table,
    run_command,
    seconds_text,
    timed,
)
from benchmarks.workloads import TOLERANCE, WORKLOADS, Workload, chosen_workloads
from mdpdsl.core.arrays import Floats
from mdpdsl.core.kernels import use_compiled_kernels
from mdpdsl.formats.registry import write_model

_LONGEST = 60.0  # seconds that one of QuantEcon's methods may take
_MILLION_STATES = {"tandem": {"room": 999}, "maze": {"n": 1043}}
_LOAD_ONCE = """
import sys, time, mdpdsl
began = time.perf_counter()
mdpdsl.load(sys.argv[1], discount=0.9, reward=sys.argv[2])
print(time.perf_counter() - began)
"""


def main() -> None:
    use_compiled_kernels()
    print_table(
        "From the same arrays to values, in seconds",
        ["workload", "entries", "from_arrays", "with solve", "QuantEcon", "its method", "ratio"],
        filter(None, map(_arrays_row, chosen_workloads())),
    )
    print_table(
        "Loading a UMB file, in seconds",
        ["model", "states", "branches", "file", "MB", "load", "in a new process"],
        _umb_rows(),
    )


def _arrays_row(workload: Workload) -> list[str] | None:
    mdp = workload.load()
    if mdp.objective.criterion != "discounted":
        return None
    matrices = matrices_of(mdp)
    name, (solving, expected) = _best_method(workload, matrices)
    arguments = quantecon.constructor_arguments(matrices, dense=name.endswith("dense"))
    theirs = best_of(lambda: DiscreteDP(*arguments)).seconds + solving
    R, P, discount, states, actions = arguments
    read = partial(
        mdpdsl.from_arrays,
        P,
        R,
        discount=discount,
        layout="pairs",
        s_indices=states,
        a_indices=actions,
    )
    mdpdsl.solve(read(), tolerance=TOLERANCE)  # loads the kernels, as was done for QuantEcon
    ours, solution = best_of(lambda: mdpdsl.solve(read(), tolerance=TOLERANCE))
    if not solution.converged or np.abs(solution.values - expected).max() > 2 * TOLERANCE:
        raise AssertionError(f"the values of {workload.name} differ from QuantEcon's")
    seconds = map(seconds_text, (best_of(read).seconds, ours, theirs))
    return [workload.name, f"{matrices.transitions.nnz:,}", *seconds, name, f"{theirs / ours:.1f}x"]


def _best_method(workload: Workload, matrices: Matrices) -> tuple[str, Timed[Floats]]:
    """A method is cut off as soon as it cannot be the fastest."""
    methods = quantecon.methods(matrices)
    found: dict[str, Timed[Floats]] = {}
    for name in sorted(methods, key=lambda each: each != workload.favourite[1]):
        limit = min((3 + 2 * each.seconds for each in found.values()), default=_LONGEST)
        try:
            found[name] = in_child(partial(_fastest_run, methods[name]), limit)
        except Unfinished:
            continue
    return min(found.items(), key=lambda item: item[1].seconds)


def _fastest_run(method: Method) -> Timed[Floats]:
    return fastest(lambda: method(timed))


def _umb_rows() -> Iterator[list[str]]:
    for name, params in _MILLION_STATES.items():
        mdp = WORKLOADS[name].load(**params)
        reward = "reward" if mdp.objective.sense == "max" else "cost"
        sizes = [f"{len(mdp.states):,}", f"{mdp.dynamics.transition_count:,}"]
        packed = write_model(mdp, ".umb").data
        for kind, data in (("gzip", packed), ("tar", gzip.decompress(packed))):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "model.umb")
                path.write_bytes(data)
                load: Callable[[], Any] = partial(mdpdsl.load, path, discount=0.9, reward=reward)
                warm = best_of(load, budget=4).seconds
                command = [sys.executable, "-c", _LOAD_ONCE, str(path), reward]
                cold = min(float(run_command(command)) for _ in range(3))
            yield [name, *sizes, kind, f"{len(data) / 1e6:.0f}", *map(seconds_text, (warm, cold))]


if __name__ == "__main__":
    main()
