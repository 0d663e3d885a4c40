"""What a given policy is worth."""

from typing import Annotated, Literal

from mdpdsl import solvers
from mdpdsl.api.loading import Params, revised
from mdpdsl.api.options import Option, checks_options
from mdpdsl.api.policies import GivenPolicy, resolve_policy
from mdpdsl.api.solve import (
    EvaluationOption,
    Include,
    InPlace,
    LayoutOption,
    MaxIterations,
    Theta,
    Tolerance,
)
from mdpdsl.api.warnings import warns
from mdpdsl.model.mdp import MDP
from mdpdsl.report.data.tables import snapshots_for
from mdpdsl.report.results.evaluation import PolicyEvaluation
from mdpdsl.solvers.settings import DEFAULT_MAX_ITERATIONS, Settings


@warns
@checks_options
def evaluate(
    mdp: MDP,
    policy: Annotated[
        GivenPolicy,
        Option("A declared policy, `uniform`, or a table such as solve writes.", kind="policy"),
    ],
    *,
    params: Params | None = None,
    discount: float | None = None,
    algorithm: Annotated[
        Literal["auto", "value-iteration", "gauss-seidel"],
        Option("Other names for evaluation by sweeps: synchronous, or in place."),
    ] = "auto",
    evaluation: EvaluationOption = "exact",
    in_place: InPlace = False,
    tolerance: Tolerance = None,
    theta: Theta = None,
    max_iterations: MaxIterations = DEFAULT_MAX_ITERATIONS,
    include: Include = (),
    layout: LayoutOption = "labels",
) -> PolicyEvaluation:
    """Find a policy's values, its loss and its greedy improvement.

    `policy` is the name of a declared policy or `uniform`, a mapping `{state: action}` or
    `{state: {action: chance}}`, or a result of `solve`.
    """
    mdp = revised(mdp, params, discount)
    settings = Settings(
        algorithm=algorithm,
        tolerance=tolerance,
        theta=theta,
        max_iterations=max_iterations,
        evaluation=evaluation,
        in_place=in_place,
        snapshots=snapshots_for(include),
    )
    resolved = resolve_policy(mdp, policy)
    compared = solvers.evaluate(mdp, resolved, settings)
    return PolicyEvaluation(compared, resolved, include, layout, theta)
