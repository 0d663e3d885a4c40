"""How the answer depends on a param or on the discount."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import Annotated, Any, Literal

import orjson

from mdpdsl.analysis.sweep.axes import EvenRange, read_axes, run_count
from mdpdsl.analysis.sweep.parameter_sweep import SweepDesign, block_count, parameter_sweep
from mdpdsl.analysis.sweep.warm_start import Point
from mdpdsl.api.loading import Params, revised
from mdpdsl.api.options import Option, as_label, checks_options
from mdpdsl.api.solve import AlgorithmOption, MaxIterations, StartOption, Tolerance
from mdpdsl.api.warnings import warns
from mdpdsl.core.diagnostics import (
    ModelError,
    bad_option,
    did_you_mean,
    fault,
)
from mdpdsl.core.doors import option
from mdpdsl.core.parallel import core_count
from mdpdsl.model.mdp import MDP
from mdpdsl.report.results.sweep import Sweep
from mdpdsl.solvers.settings import DEFAULT_MAX_ITERATIONS, Settings


@warns
@checks_options
def sweep(
    mdp: MDP,
    vary: Annotated[
        Mapping[str, Any],
        Option("A param or `discount`, with LOW:HIGH:COUNT or A,B,C. At most two.", kind="named"),
    ],
    *,
    params: Params | None = None,
    discount: float | None = None,
    start: StartOption = None,
    max_changes: Annotated[
        int, Option("List at most this many of each run's policy changes.", least=0)
    ] = 100,
    include: Annotated[
        Sequence[Literal["values"]], Option("Add each run's values and policy to the JSON.")
    ] = (),
    algorithm: AlgorithmOption = "auto",
    tolerance: Tolerance = None,
    max_iterations: MaxIterations = DEFAULT_MAX_ITERATIONS,
    part: Annotated[
        str | None, Option("K/N: do only the K-th of N shares of the runs, to spread the work.")
    ] = None,
) -> Sweep:
    """Solve for many values of one or two params, or of the discount.

    `vary` maps a name to a list of values, or to text such as `"0:1:11"` or `"2,5,10"`. A value
    with which the model is faulty gives a run with diagnostics, and the others are still solved.
    """
    start = as_label(start)
    asked, share = read_axes(vary), _read_part(part)
    mdp = revised(mdp, params, discount)
    axes = {name: _values(mdp, name, axis) for name, axis in asked.items()}
    _refuse_idle_params(mdp, axes, start)
    design = SweepDesign(
        points=[dict(zip(axes, values, strict=True)) for values in product(*axes.values())],
        model_at=_Models(mdp, () if "discount" in mdp.params else axes.get("discount", ())).at,
        settings=Settings(algorithm=algorithm, tolerance=tolerance, max_iterations=max_iterations),
        start=start,
        most_changes=max_changes,
        keeps_values="values" in include,
    )
    runs = parameter_sweep(design, *share)
    has_start = mdp.start is not None or start is not None
    return Sweep(
        mdp, axes, runs, "start_value" if has_start else "mean_value", "values" in include, part
    )


def split_sweep(options: Mapping[str, Any], parts: int) -> list[dict[str, Any]]:
    """The options of at most `parts` sweeps that together do the work of one."""
    count = min(parts, block_count(run_count(read_axes(options.get("vary")))))
    if count < 2 or options.get("part") is not None:
        return [dict(options)]
    return [{**options, "part": f"{number}/{count}"} for number in range(1, count + 1)]


def join_sweeps(results: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The result of the whole sweep, from those of `split_sweep`'s parts in any order."""
    if len(results) == 1:
        return dict(results[0])
    ordered = sorted(results, key=lambda result: _read_part(result["part"]))
    joined = {key: value for key, value in ordered[0].items() if key != "part"}
    joined["converged"] = all(result["converged"] for result in ordered)
    joined["runs"] = [run for result in ordered for run in result["runs"]]
    return joined


def _read_part(part: str | None) -> tuple[int, int]:
    """The part counted from 0, and how many there are."""
    match = re.fullmatch(r"\s*([0-9]{1,4})\s*/\s*([0-9]{1,4})\s*", part or "1/1")
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        message = f"{option('part')} must be K/N with K from 1 to N, not {part!r:.60}"
        raise bad_option(message)
    return int(match[1]) - 1, int(match[2])


def _values(mdp: MDP, name: str, axis: EvenRange | list[Any]) -> list[Any]:
    if name not in mdp.params and name != "discount":
        known = [*mdp.params, "discount"]
        hint = did_you_mean(name, known) or f"you can vary {', '.join(known[:20])}"
        raise fault("unknown-param", f"the model has no param `{name}`", hint=hint)
    if isinstance(axis, list):
        return axis

    def accepts(value: float) -> bool:
        try:
            revised(mdp, {name: value}, None)
        except ModelError:
            return False
        return True

    return axis.values(type(mdp.params.get(name)) is int, accepts)


def _refuse_idle_params(mdp: MDP, varied: Collection[str], start: str | None) -> None:
    """Runs that all gave one value would look as if the param did not matter."""
    read = mdp.params_read

    def reach(names: frozenset[str], cut_at: Collection[str] = varied) -> frozenset[str]:
        # A param that is varied no longer reads what its default does.
        for name, further in reversed(list(read.by_param.items())):
            if name in names and name not in cut_at:
                names |= further
        return names

    solved = read.by_process | read.by_start if start is None else read.by_process
    for name in varied:
        if name not in mdp.params or name in reach(solved):
            continue
        if name in reach(solved, cut_at=()):
            why, hint = "only the other param that is varied reads it", "vary one of the two"
        elif name in reach(read.by_start):
            why, hint = "only the model's `start` reads it", f"leave out {option('start')}"
        elif name in reach(read.by_policies):
            why = "only a policy reads it, and a sweep finds the optimum"
            hint = f"evaluate the policy for each value, with {option('params')}"
        else:
            why = "nothing that is solved reads it"
            hint = "use it in the model, and override no param that is computed from it"
        raise fault("idle-param", f"varying `{name}` cannot change the result: {why}", hint=hint)


class _Models:
    """The model at each point. Those that differ only in a discount below 1 are compiled once.

    That is done for the greatest of them, under which a draw's tail reaches furthest.
    """

    def __init__(self, mdp: MDP, discounts: Sequence[Any]) -> None:
        # This is refused if the discount reads a param.
        self._mdp = revised(mdp, None, mdp.objective.discount) if discounts else mdp
        below_one = (each for each in discounts if isinstance(each, int | float) and 0 <= each < 1)
        self._greatest = max(below_one, default=0.0)
        self._compiled = lru_cache(2 * core_count() if discounts else 0)(self._compile)

    def at(self, point: Point) -> MDP:
        params = {name: value for name, value in point.items() if name in self._mdp.params}
        if len(params) == len(point):
            return self._compiled(orjson.dumps(params), None)
        discount = point["discount"]
        mdp = self._compiled(orjson.dumps(params), 1.0 if discount == 1 else self._greatest)
        return revised(replace(mdp, recompile=None), None, discount)

    def _compile(self, params: bytes, discount: float | None) -> MDP:
        return revised(self._mdp, orjson.loads(params), discount)
