"""Truncated (modified) policy iteration: a fixed number of evaluation sweeps per improvement."""

from mdpdsl.core.arrays import largest
from mdpdsl.solvers.algorithms.policy_steps import (
    CurrentPolicy,
    count_changes,
    evaluate_by_sweeps,
    improvement,
    initial_policy,
)
from mdpdsl.solvers.bounds.problem import Iterate, Iterates, Problem
from mdpdsl.solvers.settings import Settings


def truncated_policy_iteration(problem: Problem, settings: Settings) -> Iterates:
    current, values = initial_policy(problem, settings), problem.zero_values
    while True:
        earlier = values
        values = yield from evaluate_by_sweeps(
            problem, settings, current, values, settings.sweeps, theta=0.0
        )
        backup = improvement(problem, current, values)
        change = largest(values - earlier)
        # A poor policy's values may stand still too, so the improvement must be small as well.
        settled = max(change, backup.residual) < (settings.theta or 0.0)
        yield Iterate(backup, change, count_changes(problem, current, backup), meets_theta=settled)
        current = CurrentPolicy.taking(problem, backup.choices)
