"""The policy in the model's own words."""

from typing import Annotated

import numpy as np

from mdpdsl import solvers
from mdpdsl.analysis.rules.search import MOST_RULES, find_rules
from mdpdsl.analysis.starts import Origin, choose_origin
from mdpdsl.api.loading import Params, revised
from mdpdsl.api.options import Option, State, as_label, checks_options
from mdpdsl.api.solve import AlgorithmOption, MaxIterations, StartOption, Tolerance
from mdpdsl.api.warnings import warns
from mdpdsl.core.diagnostics import ModelError, bad_option, fault
from mdpdsl.core.doors import option
from mdpdsl.model.answer import Answer
from mdpdsl.model.mdp import MDP
from mdpdsl.report.results.explanation import Explanation
from mdpdsl.solvers.settings import DEFAULT_MAX_ITERATIONS, Settings
lazy from mdpdsl.analysis.backup import back_up
lazy from mdpdsl.analysis.occupancy.measures import discounted_share, occupancy_of


@warns
@checks_options
def explain(
    mdp: MDP,
    *,
    params: Params | None = None,
    discount: float | None = None,
    state: Annotated[
        State | None, Option("Show this state's Bellman backup instead.", kind="state")
    ] = None,
    step: Annotated[
        int | None, Option("With a horizon, the step of that backup. By default 0.", least=0)
    ] = None,
    max_rules: Annotated[
        int | None,
        Option(
            "Use at most this many rules, and report what that loses.", least=1, most=MOST_RULES
        ),
    ] = None,
    declaration: Annotated[
        bool, Option("Print only the rules, as a `policy` declaration for the model.")
    ] = False,
    start: StartOption = None,
    algorithm: AlgorithmOption = "auto",
    tolerance: Tolerance = None,
    max_iterations: MaxIterations = DEFAULT_MAX_ITERATIONS,
) -> Explanation:
    """Say the optimal policy as rules, or show one state's backup.

    The rules come with what they lose, by evaluation, and with where the process spends its time.
    """
    state, start = as_label(state), as_label(start)
    if state is None and step is not None:
        raise bad_option(f"{option('step')} needs {option('state')}", "rules cover all steps")
    if state is not None and (max_rules or declaration or start is not None):
        for_rules = f"{option('max_rules')}, {option('declaration')} or {option('start')}"
        message = f"{option('state')} shows a backup, which takes no {for_rules}"
        raise bad_option(message, f"leave out {option('state')} to get rules")
    mdp = revised(mdp, params, discount)
    settings = Settings(algorithm=algorithm, tolerance=tolerance, max_iterations=max_iterations)
    if state is not None:
        index = mdp.states.index(state)
        _check_step(mdp, step)
        answer = solvers.solve(mdp, settings)
        return Explanation(answer, backup=back_up(answer, index, step or 0))
    origin = choose_origin(mdp, start)
    explanation = _by_rules(solvers.solve(mdp, settings), origin, max_rules, declaration)
    if declaration and explanation.declaration is None:
        message = "the rules read the built-in `step`, which a name of the model hides"
        raise fault("hidden-step", message, hint="rename the model's `step`")
    return explanation


def _by_rules(answer: Answer, origin: Origin, max_rules: int | None, declares: bool) -> Explanation:
    notes = []
    occupancy = occupancy_of(answer, origin.start)
    if occupancy is None:
        notes.append("Some moves are too rare for doubles to tell where the time is spent.")
    time_share = discounted = discounted_share(answer, origin.start)
    if time_share is None:
        time_share = occupancy.time_share if occupancy else np.zeros(len(answer.values))
    try:
        rules = find_rules(answer, origin.start, time_share, max_rules)
    except ModelError as error:
        if max_rules or declares:
            raise
        rules = None  # the rest is still worth having
        notes.append(f"No rules: {error.diagnostics[0].message}.")
    if rules and not rules.is_optimal and max_rules is None:
        notes.append(f"The optimal policy takes more than {MOST_RULES:,} rules: these sum it up.")
    return Explanation(
        answer,
        found=rules,
        occupancy=occupancy,
        discounted_share=discounted,
        start=origin.description,
        notes=tuple(notes),
        declares=declares,
    )


def _check_step(mdp: MDP, step: int | None) -> None:
    horizon = mdp.objective.horizon
    if horizon is None and step:
        raise fault("unknown-step", "the model has no horizon", hint=f"leave out {option('step')}")
    if horizon is not None and (step or 0) >= horizon:
        raise fault("unknown-step", f"there is no step {step}", hint=f"they are 0..{horizon - 1}")
