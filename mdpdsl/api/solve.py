"""The optimal values and policy, and the options that other tasks share with `solve`."""

from collections.abc import Sequence
from typing import Annotated

from mdpdsl import solvers
from mdpdsl.api.loading import Params, revised
from mdpdsl.api.options import Option, State, checks_options
from mdpdsl.api.policies import GivenPolicy, resolve_policy
from mdpdsl.api.warnings import warns
from mdpdsl.model.mdp import MDP
from mdpdsl.report.data.tables import Extra, Layout, snapshots_for
from mdpdsl.report.results.solution import Solution
from mdpdsl.solvers.algorithms.registry import Algorithm
from mdpdsl.solvers.settings import DEFAULT_MAX_ITERATIONS, DEFAULT_SWEEPS, Evaluation, Settings

AlgorithmOption = Annotated[
    Algorithm, Option("A textbook's method, or the fastest that suits the model.")
]
Tolerance = Annotated[
    float | None,
    Option("The absolute error to prove. By default 1e-6, and less for small values.", above=0),
]
Theta = Annotated[
    float | None,
    Option("Stop once a sweep changes no value by this much. It proves nothing.", above=0),
]
MaxIterations = Annotated[int, Option("Stop after this many iterations.", least=1)]
EvaluationOption = Annotated[
    Evaluation, Option("Find a policy's values by a linear solve or by sweeps.")
]
InPlace = Annotated[bool, Option("Let a sweep use each new value at once, in state order.")]
Include = Annotated[Sequence[Extra], Option("What to add to the result.")]
StartOption = Annotated[
    State | None,
    Option("The state to start in, in place of the model's start.", kind="state", flag="from"),
]
LayoutOption = Annotated[
    Layout, Option("JSON as objects keyed by state, or as parallel arrays for a large model.")
]


@warns
@checks_options
def solve(
    mdp: MDP,
    *,
    params: Params | None = None,
    discount: float | None = None,
    algorithm: AlgorithmOption = "auto",
    tolerance: Tolerance = None,
    theta: Theta = None,
    max_iterations: MaxIterations = DEFAULT_MAX_ITERATIONS,
    sweeps: Annotated[
        int, Option("Evaluation sweeps per improvement in truncated policy iteration.", least=1)
    ] = DEFAULT_SWEEPS,
    initial_policy: Annotated[
        GivenPolicy | None,
        Option("Where policy iteration starts. By default the first actions.", kind="policy"),
    ] = None,
    evaluation: EvaluationOption = "exact",
    in_place: InPlace = False,
    include: Include = (),
    layout: LayoutOption = "labels",
) -> Solution:
    """Find the optimal values and policy, with a proved error bound.

    Each value is within `error_bound` of the optimum, and the policy earns within it of the
    values, also where the result has not `converged`.
    """
    mdp = revised(mdp, params, discount)
    settings = Settings(
        algorithm=algorithm,
        tolerance=tolerance,
        theta=theta,
        max_iterations=max_iterations,
        sweeps=sweeps,
        initial_policy=None if initial_policy is None else resolve_policy(mdp, initial_policy),
        evaluation=evaluation,
        in_place=in_place,
        snapshots=snapshots_for(include),
    )
    return Solution(solvers.solve(mdp, settings), include, layout, theta)
