"""Episodes under a policy."""

from typing import Annotated

from mdpdsl import solvers
from mdpdsl.analysis.simulation.sampling import Design, draw_sample, sized
from mdpdsl.analysis.starts import choose_origin
from mdpdsl.api.loading import Params, revised
from mdpdsl.api.options import Option, as_label, checks_options
from mdpdsl.api.policies import GivenPolicy, resolve_policy
from mdpdsl.api.solve import StartOption, Tolerance
from mdpdsl.api.warnings import warns
from mdpdsl.model.mdp import MDP
from mdpdsl.report.results.simulation import Simulation
from mdpdsl.solvers.policies import policy_of
from mdpdsl.solvers.settings import Settings

_MOST = 10**10


@warns
@checks_options
def simulate(
    mdp: MDP,
    policy: Annotated[
        GivenPolicy | None,
        Option("A declared policy, `uniform` or a table. By default the optimal.", kind="policy"),
    ] = None,
    *,
    params: Params | None = None,
    discount: float | None = None,
    episodes: Annotated[
        int | None, Option("By default 10,000, and fewer if they are long.", least=1, most=_MOST)
    ] = None,
    steps: Annotated[
        int | None, Option("Cut off an episode after this many steps.", least=1, most=_MOST)
    ] = None,
    burn_in: Annotated[
        int | None,
        Option("Under `average`, first steps that do not count.", least=0, most=_MOST),
    ] = None,
    seed: Annotated[
        int, Option("The same seed gives the same result.", least=0, most=2**63 - 1)
    ] = 0,
    start: StartOption = None,
    confidence: Annotated[
        float, Option("The chance that the interval holds the value.", least=0.5, most=0.999999)
    ] = 0.99,
    trajectories: Annotated[
        int, Option("List this many episodes step by step.", least=0, most=1000)
    ] = 0,
    tolerance: Tolerance = None,
) -> Simulation:
    """Run the optimal or a given policy, and estimate its value and spread.

    Each step draws a real outcome with its own reward. A model without a start begins in a
    uniformly random state, unless `start` names one.
    """
    mdp = revised(mdp, params, discount)
    origin = choose_origin(mdp, as_label(start))
    design = Design(episodes, steps, burn_in, seed, confidence, trajectories)
    sized(mdp, design)  # too much work is refused before the model is solved
    settings = Settings(tolerance=tolerance)
    if policy is None:
        worth = solvers.solve(mdp, settings)
        followed, name = policy_of(worth), "optimal"
    else:
        followed = resolve_policy(mdp, policy)
        worth, name = solvers.policy_values(mdp, followed, settings), followed.name
    sample = draw_sample(worth, followed, origin.start, design)
    return Simulation(worth, name, origin, design, sample)
