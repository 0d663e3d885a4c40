"""Every algorithm, objective and task, through every door, on models that nothing was tuned to."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, get_args

import requests

import mdpdsl
from benchmarks.service import serving
from benchmarks.timing import (
    MDPDSL,
    ROOT,
    Unfinished,
    best_of,
    in_child,
    print_table,
    run_command,
    seconds_text,
    stop_after,
    timed,
)
from mdpdsl.api.tasks import run_task
from mdpdsl.core.progress import COMPILING_KERNELS, Progress, listening
from mdpdsl.solvers.algorithms.registry import Algorithm

TIME_LIMIT = 2.0
DOOR_ALLOWANCE = 20.0  # beyond what the job took in Python
NOT_CONVERGED_STATUS = 3


class Model(NamedTuple):
    objective: str
    name: str
    larger: dict[str, int]  # params
    start: str | None = None  # where the model has no single start

    @property
    def path(self) -> Path:
        return ROOT / "models" / f"{self.name}.mdp"


class Job(NamedTuple):
    task: str
    options: dict[str, Any]


MODELS = (
    Model("discounted", "car_rental", {"lot": 40}, "first=10,second=10"),
    Model("total", "gambler", {"goal": 1001}),
    Model("horizon", "seat_pricing", {"seats": 5000}),
    Model("average", "maintenance", {"worst": 1000}),
)
JOBS = {
    **{name: Job("solve", {"algorithm": name}) for name in get_args(Algorithm)},
    "evaluate": Job("evaluate", {"policy": "uniform"}),
    "evaluate by sweeps": Job("evaluate", {"policy": "uniform", "evaluation": "sweeps"}),
    "plan": Job("plan", {}),
    "plan to depth 3": Job("plan", {"depth": 3}),
}


def main() -> None:
    for model in MODELS:  # starts numba and loads most kernels, for every child to inherit
        mdp = mdpdsl.load(model.path)
        mdpdsl.solve(mdp)
        mdpdsl.plan(mdp, state=model.start)
    with serving() as url:
        for size in ("small", "large"):
            header = ["Job", *(_heading(model, size) for model in MODELS)]
            title = f"Wide, {size} models: seconds from text to JSON, Python / HTTP / command line"
            print_table(title, header, _rows(size, url))


def _params(model: Model, size: str) -> dict[str, int]:
    return model.larger if size == "large" else {}


def _heading(model: Model, size: str) -> str:
    sizes = mdpdsl.load(model.path, params=_params(model, size)).summary
    return f"{model.objective}: {model.name}, {sizes['transitions']:,} transitions"


def _rows(size: str, url: str) -> Iterator[list[str]]:
    for name, job in JOBS.items():
        yield [name, *(_cell(model, _params(model, size), job, url) for model in MODELS)]


def _cell(model: Model, params: dict[str, int], job: Job, url: str) -> str:
    options = {**job.options, "params": params}
    if job.task == "plan" and model.start:
        options["state"] = model.start
    text = model.path.read_text()
    try:
        outcome = in_child(partial(_in_python, job.task, text, options), 60)
    except Unfinished as reason:
        return f"over {TIME_LIMIT:g}" if str(reason) == "cut off" else str(reason)
    if outcome is None:
        return "refused"
    seconds, converged = outcome
    limit = seconds + DOOR_ALLOWANCE
    doors = (
        partial(_post, f"{url}/v1/{job.task}", {"model": text, **options}, limit),
        partial(_command, job.task, model.path, options, limit),
    )
    cells = [seconds_text(seconds)]
    for door in doors:
        try:
            cells.append(seconds_text(best_of(door, runs=2, budget=0.2).seconds))
        except (Unfinished, requests.RequestException) as reason:
            cells.append(f"{reason!s:.60}")
    return " / ".join(cells) + ("" if converged else ", not converged")


def _in_python(task: str, text: str, options: dict[str, Any]) -> tuple[float, bool] | None:
    """None if the job does not suit the model."""

    def work() -> bool:
        report = run_task(task, text, options)
        report.to_json()
        return report.converged

    def allow_for_numba(progress: Progress) -> None:
        if progress.phase == COMPILING_KERNELS:
            stop_after(30)

    try:
        stop_after(TIME_LIMIT)
        with listening(allow_for_numba):
            first = timed(work)
        stop_after(0)
        return first if first.seconds > TIME_LIMIT / 2 else best_of(work, runs=3, budget=0.1)
    except mdpdsl.ModelError:
        return None


def _post(url: str, body: dict[str, Any], limit: float) -> None:
    requests.post(url, json=body, timeout=limit).raise_for_status()


def _command(task: str, path: Path, options: dict[str, Any], limit: float) -> None:
    flags = [f"--set={name}={value}" for name, value in options["params"].items()]
    for name, value in options.items():
        if name != "params":
            flags.append(f"--{'from' if name == 'state' else name}={value}")
    command = [*MDPDSL, task, str(path), "--format=json", *flags]
    run_command(command, limit, statuses=(0, NOT_CONVERGED_STATUS))
