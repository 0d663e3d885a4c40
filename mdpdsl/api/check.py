"""A model's faults and outline, without solving it."""

from mdpdsl.api.loading import Params, revised
from mdpdsl.api.options import checks_options
from mdpdsl.api.warnings import warns
from mdpdsl.core.progress import report_progress
from mdpdsl.model.mdp import MDP
from mdpdsl.report.results.outline import Outline
lazy from mdpdsl.solvers.operators import operator_of


@warns
@checks_options
def check(mdp: MDP, *, params: Params | None = None, discount: float | None = None) -> Outline:
    """Find a model's faults and describe it, without solving it."""
    mdp = revised(mdp, params, discount)
    # Later steps and declared policies are built on demand, so their faults show only now.
    for policy in mdp.policies.values():
        policy.weights(0)
    changing = [policy for policy in mdp.policies.values() if policy.reads_step]
    steps = (mdp.objective.horizon or 1) if mdp.build_step or changing else 1
    for step in range(1, steps):
        report_progress("checking steps", step, steps)
        operator_of(mdp, step)
        for policy in changing:
            policy.weights(step)
    return Outline(mdp)
