"""A given policy's values: the optimum of the model in which it has already made every choice."""

from dataclasses import replace
from functools import partial

import numpy as np

from mdpdsl.core.arrays import finite_part
from mdpdsl.model.answer import Answer, PolicyAnswer
from mdpdsl.model.mdp import MDP, Policy
from mdpdsl.model.sparse import CANCELLATION
from mdpdsl.solvers.accuracy import OWN_DIGITS, Accuracy
from mdpdsl.solvers.dispatch import resolved, solve, solve_horizon
from mdpdsl.solvers.lookahead import greedy_actions
from mdpdsl.solvers.operators.mixture import induced_model
from mdpdsl.solvers.operators.sparse import NO_NOISE, Noise, SparseOperator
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
        return solve_horizon(mdp, resolved(mdp, settings), at_step if varies else at_step(0))
    dynamics, noise = induced_model(mdp.dynamics, policy.weights(0))
    chain, settings = replace(mdp, dynamics=dynamics), replace(settings, initial_policy=None)
    answer = solve(chain, settings, noise)
    if answer.at_floor and not answer.converged and noise != NO_NOISE and settings.theta is None:
        closer = _without_noise(mdp, policy, chain, settings, noise)
        answer = closer if closer.converged or closer.error_bound < answer.error_bound else answer
    return replace(answer, mdp=mdp, algorithm="exact" if exact else answer.algorithm)


def _without_noise(
    mdp: MDP, policy: Policy, chain: MDP, settings: Settings, noise: Noise
) -> Answer:
    """Solve the mixture as if it were exact, and then allow for the rounding of mixing it.

    By the matrix-tree theorem, a chain's visits to a state are a ratio of sums of products of n
    chances. So that rounding moves a value by at most 2 n times its share of the gross rewards.
    """
    answer, whole = solve(chain, settings), mdp.dynamics
    reward, worth = (np.abs(finite_part(each)) for each in (whole.reward, whole.terminal_value))
    unsigned = whole._replace(reward=reward, terminal_value=worth)
    gross = solve(
        replace(chain, dynamics=induced_model(unsigned, policy.weights(0))[0]), Settings()
    )
    share = 3 * (len(mdp.states) + 1) * noise.probability
    if whole.reward.min() < 0 < whole.reward.max():
        share += 2 * CANCELLATION  # a mixed reward that small counts as zero
    moved = share * (np.abs(gross.values) + gross.errors)
    errors = answer.errors + np.where(np.isinf(answer.values) | mdp.is_terminal, 0.0, moved)
    accuracy, bound = Accuracy(chain, settings.tolerance), float(errors.max())
    accuracy.accepts_cancelling = True
    converged = accuracy.shortfall(answer.values, errors, OWN_DIGITS) <= 1
    tolerance = settings.tolerance or max(answer.tolerance, bound if converged else 0.0)
    return replace(
        answer,
        converged=converged and bound <= tolerance,
        tolerance=tolerance,
        error_bound=bound,
        own_errors=errors,
        at_floor=True,
    )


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
