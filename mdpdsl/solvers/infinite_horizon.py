"""A solve without a horizon: first in doubles, then with more digits where those fall short."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import EPSILON, Floats, largest
from mdpdsl.model.labels import States
from mdpdsl.model.objective import Criterion
from mdpdsl.model.sparse import Dynamics
from mdpdsl.solvers.algorithms.auto.inexact_policy_iteration import inexact_policy_iteration
from mdpdsl.solvers.algorithms.auto.ordered_gauss_seidel import (
    absorbing_states,
    suits_sweeps_in_place,
)
from mdpdsl.solvers.algorithms.registry import ALGORITHMS
from mdpdsl.solvers.bounds.discounted import DiscountedProblem
from mdpdsl.solvers.bounds.problem import Estimate, Problem
from mdpdsl.solvers.linalg.system import DENSE_STATES
from mdpdsl.solvers.monitor import Monitor
from mdpdsl.solvers.operators.sparse import SparseOperator
from mdpdsl.solvers.settings import RELATIVE_TOLERANCE, Settings
from mdpdsl.solvers.stopping import Stopped, StoppingRule
lazy from mdpdsl.solvers.algorithms.auto.topological import Topological
lazy from mdpdsl.solvers.bounds.average import AverageProblem
lazy from mdpdsl.solvers.bounds.total import TotalProblem, total_problem
lazy from mdpdsl.solvers.precision.refinement import refined
lazy from mdpdsl.solvers.reductions.total import already_reduced

# Errors add up along a path of components, so each is solved more closely than the whole must be.
_COMPONENT_SHARE = 1e-3


class Solved(NamedTuple):
    algorithm: str
    estimate: Estimate
    is_accurate: bool
    meets_theta: bool
    at_floor: bool  # more iterations would not have helped


def solve_infinite_horizon(monitor: Monitor, bellman: SparseOperator) -> Solved:
    criterion, settings = monitor.mdp.objective.criterion, monitor.settings
    # Analysing the graph of a total is dear, and the decomposition often does without.
    problem = cache(partial(_problem_of, bellman, criterion, settings))
    return _solve(monitor, bellman, problem)


def _solve(monitor: Monitor, bellman: SparseOperator, problem: Callable[[], Problem]) -> Solved:
    criterion, settings = monitor.mdp.objective.criterion, monitor.settings
    name, stopped = _in_doubles(monitor, bellman, problem)
    estimate, at_floor = stopped.estimate, stopped.at_floor
    is_accurate = monitor.shortfall(estimate) <= 1
    if at_floor and not (is_accurate or settings.theta or monitor.is_out_of_iterations):
        estimate = refined(problem(), estimate, monitor, partial(_resolve, monitor))
        is_accurate = monitor.shortfall(estimate) <= 1
    if not is_accurate:
        estimate = estimate._replace(values=_within_reach(estimate.values, bellman, criterion))
    return Solved(name, estimate, is_accurate, stopped.met, at_floor)


def _within_reach(values: Floats, bellman: SparseOperator, criterion: Criterion) -> Floats:
    """No policy earns more or less than the rewards allow, so this only lessens the errors."""
    reward, ending = bellman.dynamics.reward, bellman.terminal_value
    least, most = float(reward.min(initial=0.0)), float(reward.max(initial=0.0))
    if criterion == "average":
        return values.clip(least, most)
    steps = 1 / (1 - bellman.discount) if bellman.discount < 1 else np.inf
    floor = (least and least * steps) + float(ending.min(initial=0.0))
    ceiling = (most and most * steps) + float(ending.max(initial=0.0))
    return values.clip(floor * (1 + 4 * EPSILON), ceiling * (1 + 4 * EPSILON))


def _problem_of(bellman: SparseOperator, criterion: Criterion, settings: Settings) -> Problem:
    if criterion == "average":
        return AverageProblem(bellman, inexact_policy_iteration)
    if criterion == "total":
        by_sweeps = ALGORITHMS[settings.algorithm].only_backs_up
        return total_problem(bellman, inexact_policy_iteration, by_sweeps)
    return DiscountedProblem(bellman)


def _in_doubles(
    monitor: Monitor, bellman: SparseOperator, problem_of: Callable[[], Problem]
) -> tuple[str, Stopped]:
    name, settings = monitor.settings.algorithm, monitor.settings
    if name == "auto" and not settings.snapshots and _may_decompose(monitor, bellman):
        parts, solve_component = Topological(bellman), partial(_solve_component, monitor, bellman)
        if parts.is_solved:
            return _in_one_step(monitor, parts.finish(solve_component))
        problem = problem_of()
        if problem.bellman is not bellman:
            parts = Topological(problem.bellman)
        if parts.is_solved or not parts.is_one_component:
            solve_component = partial(_solve_component, monitor, problem.bellman)
            return _in_one_step(monitor, problem.lifted(parts.finish(solve_component)))
    else:
        problem = problem_of()
    variants = ALGORITHMS[name]
    if monitor.mdp.objective.criterion == "average":
        assert variants.average is not None and isinstance(problem, AverageProblem)
        iterates = variants.average()(problem, settings)
    else:
        iterates = variants.discounted()(problem, settings)
    if name == "auto":
        exact = problem.bellman.state_count <= DENSE_STATES
        name = "policy-iteration" if exact else "inexact-policy-iteration"
    return name, StoppingRule(problem, monitor).run(iterates)


def _may_decompose(monitor: Monitor, bellman: SparseOperator) -> bool:
    """A model that has no ending is mostly one component, and a small one is solved at once."""
    if monitor.mdp.objective.criterion == "average" or bellman.state_count <= DENSE_STATES:
        return False
    ends = bellman.discount == 1 or bellman.has_terminals or absorbing_states(bellman).any()
    return bool(ends) and suits_sweeps_in_place(bellman)


def _in_one_step(monitor: Monitor, estimate: Estimate) -> tuple[str, Stopped]:
    dynamics = monitor.mdp.dynamics
    monitor.record_leap(
        Estimate(dynamics.terminal_value, dynamics.choice_start[:-1], np.inf), estimate
    )
    return "topological", Stopped(estimate, met=False, at_floor=True)


def _solve_component(monitor: Monitor, whole: SparseOperator, dynamics: Dynamics) -> Estimate:
    size = max(largest(dynamics.reward), largest(dynamics.terminal_value)) or 1.0
    tolerance = monitor.settings.tolerance or RELATIVE_TOLERANCE * min(1.0, size)
    apart = _monitor_of(monitor, dynamics, _COMPONENT_SHARE * tolerance)
    bellman = SparseOperator(dynamics, whole.discount, whole.noise)
    problem: Problem = DiscountedProblem(bellman)
    if whole.discount == 1:
        problem = TotalProblem(bellman, already_reduced(dynamics), inexact_policy_iteration)
    return _solve(apart, bellman, lambda: problem).estimate


def _resolve(monitor: Monitor, problem: Problem, tolerance: float) -> Estimate:
    apart = _monitor_of(monitor, problem.whole.dynamics, tolerance)
    return _in_doubles(apart, problem.whole, lambda: problem)[1].estimate


def _monitor_of(monitor: Monitor, dynamics: Dynamics, tolerance: float) -> Monitor:
    """For `auto` on a model that is made from the monitor's own."""
    states = States.numbered(dynamics.state_count)
    mdp = replace(monitor.mdp, states=states, dynamics=dynamics, start=None)
    return Monitor(
        mdp, Settings(tolerance=tolerance, max_iterations=monitor.settings.max_iterations)
    )
