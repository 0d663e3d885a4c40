"""How fast `simulate`, `sweep` and `explain` are."""

from collections.abc import Iterator

import orjson

import mdpdsl
from benchmarks.timing import MDPDSL, best_of, print_table, run_command, seconds_text, timed
from benchmarks.workloads import WORKLOADS

_POINTS = 50
_SWEEPS = {"interest": (0.0, 0.04), "discount": (0.9, 0.98)}


def main() -> None:
    header: tuple[str, ...] = (
        "model",
        "steps",
        "seconds, solve included",
        "million steps a second",
    )
    print_table("simulate", header, _simulations())
    header = ("varied", "run as", "sweep, s", "separate solves, s", "ratio")
    print_table(f"A {_POINTS}-point sweep of savings, compilation included", header, _sweeps())
    header = ("model", "whole process, s", "result")
    print_table("explain", header, _explanations())


def _simulations() -> Iterator[tuple[str, ...]]:
    for name in ("inventory", "savings", "scramble", "maze", "tandem"):
        mdp = WORKLOADS[name].load()
        seconds, simulation = best_of(lambda: mdpdsl.simulate(mdp), runs=3, budget=10)  # noqa: B023
        steps = int(simulation.lengths.sum())
        yield name, f"{steps:,}", seconds_text(seconds), f"{steps / seconds / 1e6:.1f}"


def _sweeps() -> Iterator[tuple[str, ...]]:
    for name, (low, high) in _SWEEPS.items():
        values = f"{low}:{high}:{_POINTS}"
        for way, compare in (("commands", _as_commands), ("calls in one process", _as_calls)):
            swept, apart = compare(name, values)
            yield name, way, seconds_text(swept), seconds_text(apart), f"{apart / swept:.1f}"


def _as_commands(name: str, values: str) -> tuple[float, float]:
    path = WORKLOADS["savings"].path
    command = [*MDPDSL, "sweep", str(path), "--vary", f"{name}={values}", "--format", "json"]
    swept = best_of(lambda: run_command(command), runs=3, budget=20)
    points = orjson.loads(swept.result)["vary"][name]
    flags = [f"--discount={at}" if name == "discount" else f"--set={name}={at}" for at in points]
    apart = timed(lambda: [run_command([*MDPDSL, "solve", path, flag]) for flag in flags])
    return swept.seconds, apart.seconds


def _as_calls(name: str, values: str) -> tuple[float, float]:
    """Both sides start from the file, in a process whose kernels are loaded."""
    savings = WORKLOADS["savings"]
    mdpdsl.solve(savings.load())
    swept = best_of(lambda: mdpdsl.sweep(savings.load(), {name: values}), runs=3, budget=20)

    def solve_at(value: float) -> float | None:
        if name == "discount":
            return mdpdsl.solve(mdpdsl.load(savings.path, discount=value)).start_value
        return mdpdsl.solve(savings.load(**{name: value})).start_value

    runs = swept.result.runs
    apart = best_of(lambda: [solve_at(run.params[name]) for run in runs], runs=3, budget=20)
    for run, alone in zip(runs, apart.result, strict=True):
        if run.start_value is None or alone is None or abs(run.start_value - alone) > 2e-6:
            raise AssertionError(f"at {run.params} the sweep has {run.start_value}, not {alone}")
    return swept.seconds, apart.seconds


def _explanations() -> Iterator[tuple[str, ...]]:
    for name in ("tandem", "inventory", "savings", "maze", "scramble"):
        command = [*MDPDSL, "explain", str(WORKLOADS[name].path)]
        seconds, text = best_of(lambda: run_command(command), runs=3, budget=15)  # noqa: B023
        yield name, seconds_text(seconds), text.split("\n\n")[1].partition("\n")[0]
