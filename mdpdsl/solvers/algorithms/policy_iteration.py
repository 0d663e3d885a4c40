"""Howard's policy iteration: evaluate the policy, improve it, and stop when it stays the same."""

import numpy as np

from mdpdsl.core.arrays import Floats
from mdpdsl.solvers.algorithms.policy_steps import (
    CurrentPolicy,
    count_changes,
    evaluate_by_sweeps,
    improvement,
    initial_policy,
)
from mdpdsl.solvers.bounds.problem import Iterate, Iterates, Problem
from mdpdsl.solvers.linalg.system import DENSE_STATES, LinearSolverState, LinearSystem
from mdpdsl.solvers.operators.restriction import chain_of, rewards_of
from mdpdsl.solvers.operators.rows import RowCache
from mdpdsl.solvers.operators.sparse import SparseOperator
from mdpdsl.solvers.policy_evaluation.sweeps import sweep_policy
from mdpdsl.solvers.settings import DEFAULT_MAX_ITERATIONS, RELATIVE_TOLERANCE, Settings

_RETRIES = 3  # of a linear system that the solver could not finish


def policy_iteration(problem: Problem, settings: Settings) -> Iterates:
    return improve_from(problem, settings, initial_policy(problem, settings), problem.zero_values)


def improve_from(
    problem: Problem, settings: Settings, current: CurrentPolicy, values: Floats
) -> Iterates:
    exact = settings.evaluation == "exact"
    theta = settings.theta or (settings.tolerance or RELATIVE_TOLERANCE)
    solver_state, unsolved = LinearSolverState(), 0
    while True:
        guess = values
        if exact:
            if (evaluated := _evaluate(problem, current, values, solver_state)) is None:
                yield Iterate(problem.bellman.backup(values), meets_theta=False, exhausted=True)
                return
            values = evaluated
            if settings.snapshots == "sweeps":
                yield Iterate(problem.bellman.backup(values), followed=current.choices)
        else:
            most = DEFAULT_MAX_ITERATIONS
            values = yield from evaluate_by_sweeps(problem, settings, current, values, most, theta)
        backup = improvement(problem, current, values)
        changes = count_changes(problem, current, backup)
        stable = changes == 0
        solved = backup.residual <= 100 * backup.rounding
        unsolved = unsolved + 1 if (stable or np.array_equal(values, guess)) and not solved else 0
        yield Iterate(
            backup,
            None,
            changes,
            meets_theta=stable and (solved or (not exact and backup.residual < theta)),
            exhausted=exact and ((stable and solved) or unsolved > _RETRIES),
        )
        if stable:  # only a closer evaluation can tighten the bound
            theta /= 10
            if exact and not solved:
                values = backup.improved
        fallback = None if current.is_stochastic else current.choices
        current = CurrentPolicy.taking(problem, problem.ending(backup.choices, fallback))


def _evaluate(
    problem: Problem, current: CurrentPolicy, guess: Floats, solver_state: LinearSolverState
) -> Floats | None:
    dynamics, acting = current.dynamics, ~problem.bellman.is_terminal
    only_choices = dynamics.choice_start[:-1]
    if solver_state.mixes_fast and len(guess) > DENSE_STATES:
        guess, solver_state.mixes_fast = _swept_to_rounding(problem, current, guess)
        if solver_state.mixes_fast:
            return problem.plausible(guess)
    chain = chain_of(dynamics, only_choices, acting)
    system = LinearSystem(chain, problem.bellman.discount, problem.order, solver_state)
    return problem.plausible(system.solve(rewards_of(dynamics, only_choices, acting), guess))


def _swept_to_rounding(
    problem: Problem, current: CurrentPolicy, guess: Floats
) -> tuple[Floats, bool]:
    """Where the chain mixes fast, sweeps reach its exact values sooner than any linear solver."""
    policy = SparseOperator(current.dynamics, problem.bellman.discount)
    row_cache, values = RowCache(current.dynamics), guess
    for _ in range(_RETRIES + 1):
        backup = policy.backup(values)
        if backup.residual <= backup.rounding:
            return values, True
        values, quick = sweep_policy(
            policy, row_cache, backup.choices, values, backup.rounding / 2, 0
        )
        if not quick:
            break
        if policy.discount < 1 and not policy.has_terminals:  # the sweeps leave out a constant
            backup = policy.backup(values)
            values = values + (backup.low + backup.high) / 2 / (1 - policy.discount)
    return guess, False
