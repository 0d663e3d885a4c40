"""The tasks by name: the one call that the command line and the service make."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from inspect import unwrap
from typing import Any, NamedTuple

from mdpdsl.api.loading import loads
from mdpdsl.api.options import Parameter, options_of
from mdpdsl.core.diagnostics import Diagnostic, ModelError, OptionError, did_you_mean
from mdpdsl.core.limits import DEFAULT_LIMITS, Limits
from mdpdsl.core.progress import report_progress
from mdpdsl.report.results.base import Report
lazy from mdpdsl.analysis.sweep.axes import EvenRange, read_axes
lazy from mdpdsl.api.check import check
lazy from mdpdsl.api.evaluate import evaluate
lazy from mdpdsl.api.explain import explain
lazy from mdpdsl.api.plan import plan
lazy from mdpdsl.api.simulate import simulate
lazy from mdpdsl.api.solve import solve
lazy from mdpdsl.api.sweep import sweep


class Task(NamedTuple):
    """A line of `TASKS` makes a command, a route and a kind of job.

    Their options follow from the function's signature, and their outputs from its return type.
    """

    load: Callable[[], Callable[..., Report]]  # so that a command imports only its own task
    example: Mapping[str, Any] = {}  # options that suit the bundled `recycling_robot`
    is_lazy: bool = False  # whether it takes a model whose states are not listed


TASKS = {
    "solve": Task(lambda: solve, {"algorithm": "policy-iteration", "include": ["q"]}),
    "check": Task(lambda: check),
    "evaluate": Task(lambda: evaluate, {"policy": {"high": "search", "low": "wait"}}),
    "plan": Task(lambda: plan, is_lazy=True),
    "explain": Task(lambda: explain, {"state": "low"}),
    "simulate": Task(lambda: simulate, {"episodes": 100, "seed": 1}),
    "sweep": Task(lambda: sweep, {"vary": {"discount": [0.5, 0.7, 0.9]}}),
}
TASK_NAMES = tuple(TASKS)


def task_function(name: str) -> Callable[..., Report]:
    """The Python function of a task, imported only now."""
    if name not in TASK_NAMES:
        hint = did_you_mean(name, TASK_NAMES) or f"the tasks are {', '.join(TASK_NAMES)}"
        raise OptionError(Diagnostic("unknown-task", f"there is no task `{name}`", hint=hint))
    return TASKS[name].load()


def task_result(name: str) -> type[Report]:
    result: type[Report] = unwrap(task_function(name)).__annotations__["return"]
    return result


def task_options(name: str) -> tuple[Parameter, ...]:
    """The options that say how to read the model, then the task's own."""
    return options_of(loads) + options_of(task_function(name))


def run_task(
    name: str,
    model: str | bytes,
    options: Mapping[str, Any],
    limits: Limits = DEFAULT_LIMITS,
    file_name: str | None = None,
    warn: Callable[[Sequence[Diagnostic]], None] | None = None,
) -> Report:
    """Load `model` and run a task on it. No file is read: `file_name` only tells the format.

    `warn` is given the model's warnings before the work starts.
    """
    own = _checked(name, options)
    reading = {each.name: own.pop(each.name) for each in options_of(loads) if each.name in own}
    load = partial(
        loads, model, limits=limits, lazy=TASKS[name].is_lazy, file_name=file_name, **reading
    )
    try:
        mdp = load()
    except ModelError as error:
        # A table carries no objective, but a sweep over the discount gives it one.
        lacks_objective = error.diagnostics[0].code == "no-objective"
        if not lacks_objective or (discount := _first_discount(own.get("vary"))) is None:
            raise
        mdp = load(discount=discount)
    if warn:
        warn(mdp.warnings)
    report_progress("working")  # until the task says more
    return task_function(name)(mdp, **own)


def _first_discount(vary: Mapping[str, Any] | None) -> Any:
    if not vary:
        return None
    axis = read_axes(vary).get("discount", [None])
    return axis.low if isinstance(axis, EvenRange) else axis[0]


def _checked(task: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Wrong options are refused before the model is compiled, which may take long."""
    known = {each.name: each for each in task_options(task)}
    for name in options:
        if name not in known:
            message = f"`{task}` has no option `{name}`"
            raise OptionError(Diagnostic("unknown-option", message, hint=did_you_mean(name, known)))
    for name, parameter in known.items():
        if parameter.required and options.get(name) is None:
            raise OptionError(Diagnostic("missing-option", f"`{task}` needs the option `{name}`"))
    return {name: known[name].read(value) for name, value in options.items()}
