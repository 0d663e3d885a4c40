"""A given policy's values: the optimum of the model in which it has already made every choice."""

from dataclasses import replace
from functools import partial

import numpy as np

from mdpdsl.model.answer import Answer, PolicyAnswer
from mdpdsl.model.mdp import MDP, Policy
from mdpdsl.solvers.algorithms.backward_induction import backward_induction
from mdpdsl.solvers.dispatch import resolved, solve
from mdpdsl.solvers.lookahead import greedy_actions
from mdpdsl.solvers.monitor import Monitor
from mdpdsl.solvers.operators.mixture import induced_model
from mdpdsl.solvers.operators.sparse import SparseOperator
from mdpdsl.solvers.settings import Settings


def policy_values(mdp: MDP, policy: Policy, settings: Settings) -> Answer:
    """Exact, unless the settings ask for sweeps in any way."""
    by_sweeps = settings.evaluation == "sweeps" or settings.in_place or settings.theta is not None
    exact = settings.algorithm == "auto" and not by_sweeps
    if settings.algorithm == "auto" and by_sweeps:
        settings = replace(settings, algorithm="value-iteration")
    elif exact and mdp.objective.criterion != "horizon":
        settings = replace(settings, algorithm="policy-iteration")
    if mdp.objective.criterion == "horizon":
        at_step = partial(_operator, mdp, policy)
        varies = policy.reads_step or mdp.build_step
        return backward_induction(
            Monitor(mdp, resolved(mdp, settings)), at_step if varies else at_step(0)
        )
    dynamics, noise = induced_model(mdp.dynamics, policy.weights(0))
    answer = solve(replace(mdp, dynamics=dynamics), replace(settings, initial_policy=None), noise)
    return replace(answer, mdp=mdp, algorithm="exact" if exact else answer.algorithm)


def evaluate(mdp: MDP, policy: Policy, settings: Settings) -> PolicyAnswer:
    own = policy_values(mdp, policy, settings)
    optimum = solve(mdp, Settings(tolerance=settings.tolerance))
    with np.errstate(invalid="ignore"):
        loss = mdp.objective.sign * (optimum.values - own.values)
    loss = np.where(optimum.values == own.values, 0.0, np.maximum(loss, 0.0))
    return PolicyAnswer(policy.name, own, optimum, loss, greedy_actions(own))


def _operator(mdp: MDP, policy: Policy, step: int) -> SparseOperator:
    dynamics, noise = induced_model(mdp.dynamics_at(step), policy.weights(step))
    return SparseOperator(dynamics, mdp.objective.discount, noise)
