"""The best action in one state, for a model too large to sweep."""

import math
from typing import Annotated

from mdpdsl.analysis.planning.listed import ListedSource
from mdpdsl.analysis.planning.planner import Algorithm, Request, plan_from
from mdpdsl.api.loading import Params, revised
from mdpdsl.api.options import Option, State, as_label, checks_options
from mdpdsl.api.warnings import warns
from mdpdsl.core.diagnostics import bad_option, fault
from mdpdsl.core.doors import option
from mdpdsl.model.mdp import MDP
from mdpdsl.model.ranges import Interval
from mdpdsl.model.source import StateSource
from mdpdsl.report.results.plan import Plan
lazy from mdpdsl.compiler.backends.on_demand import Explorer


@warns
@checks_options
def plan(
    mdp: "MDP | Explorer",  # noqa: UP037  # or reading the options would import the compiler
    *,
    params: Params | None = None,
    discount: float | None = None,
    state: Annotated[
        State | None,
        Option("The state to plan from. By default the start.", kind="state", flag="from"),
    ] = None,
    step: Annotated[int, Option("With a horizon: the step to plan from.", least=0)] = 0,
    algorithm: Annotated[
        Algorithm | None, Option("By default real-time, or look-ahead if a depth is given.")
    ] = None,
    depth: Annotated[
        int | None,
        Option("The steps to look ahead. By default, until the action is certain.", least=1),
    ] = None,
    tolerance: Annotated[
        float | None,
        Option("The interval's width to reach. By default 1e-6, less for small values.", above=0),
    ] = None,
    budget: Annotated[int, Option("Stop after touching this many states.", least=1)] = 250_000,
    seconds: Annotated[float, Option("Stop searching after this long.", above=0)] = 20.0,
    lower: Annotated[
        float | None, Option("A value that you know no state to be below, terminal ones aside.")
    ] = None,
    upper: Annotated[
        float | None, Option("A value that you know no state to be above, terminal ones aside.")
    ] = None,
) -> Plan:
    """Find the best action in one state, visiting only the states that matter to it.

    The state's optimal value lies in the interval that is returned, also where the search was cut
    short. Load the model with `lazy=True`, and its states are never listed.
    """
    given = Interval(-math.inf if lower is None else lower, math.inf if upper is None else upper)
    if given.low > given.high:
        message = f"{option('lower')} must not be above {option('upper')}"
        raise bad_option(message)
    if depth and algorithm == "real-time":
        hint = f"limit real-time with {option('budget')} or {option('seconds')}"
        raise bad_option(f"{option('depth')} is for look-ahead", hint)
    source = _source(mdp, params, discount)
    horizon = source.objective.horizon
    if step >= (horizon or 1):
        reason = f"its steps are 0..{horizon - 1}" if horizon else "it has no horizon"
        raise fault("unknown-step", f"the model has no step {step}: {reason}")
    algorithm = algorithm or ("look-ahead" if depth else "real-time")
    request = Request(as_label(state), step, algorithm, depth, tolerance, budget, seconds, given)
    return Plan(plan_from(source, request))


def _source(mdp: MDP | Explorer, params: Params | None, discount: float | None) -> StateSource:
    if not isinstance(mdp, Explorer):
        return ListedSource(revised(mdp, params, discount))
    return mdp.recompile(params or {}, discount) if params or discount is not None else mdp
