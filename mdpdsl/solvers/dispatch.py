"""Which algorithm suits which objective, and running the one that was asked for."""

from dataclasses import replace

import numpy as np

from mdpdsl.core.arrays import largest
from mdpdsl.core.diagnostics import Diagnostic, OptionError, fault
from mdpdsl.core.doors import option
from mdpdsl.model.answer import Answer
from mdpdsl.model.mdp import MDP
from mdpdsl.solvers.algorithms.auto.inexact_policy_iteration import inexact_policy_iteration
from mdpdsl.solvers.algorithms.registry import ALGORITHMS, SUITABLE
from mdpdsl.solvers.bounds.discounted import DiscountedProblem
from mdpdsl.solvers.bounds.problem import Iterates, Problem
from mdpdsl.solvers.linalg.system import DENSE_STATES
from mdpdsl.solvers.monitor import Monitor
from mdpdsl.solvers.operators.sparse import NO_NOISE, Noise, SparseOperator
from mdpdsl.solvers.settings import RELATIVE_TOLERANCE, Settings
from mdpdsl.solvers.stopping import StoppingRule
lazy from mdpdsl.solvers.algorithms.backward_induction import backward_induction
lazy from mdpdsl.solvers.algorithms.policy_iteration import improve_from_brisk_policy
lazy from mdpdsl.solvers.bounds.average import AverageProblem
lazy from mdpdsl.solvers.bounds.total import TotalProblem, total_problem

_OBJECTIVE_NAMES = {"horizon": "a finite horizon", "average": "the long-run average"}


def solve(mdp: MDP, settings: Settings, noise: Noise = NO_NOISE) -> Answer:
    """The optimal values and policy. `noise` is rounding that went into `mdp` itself."""
    settings, objective = resolved(mdp, settings), mdp.objective
    if settings.guess is not None:
        settings = replace(settings, guess=objective.sign * settings.guess)
    monitor = Monitor(mdp, settings)
    if mdp.build_step:
        return backward_induction(
            monitor, lambda step: SparseOperator(mdp.dynamics_at(step), objective.discount)
        )
    bellman = SparseOperator(mdp.dynamics, objective.discount, noise)
    match objective.criterion:
        case "horizon":
            return backward_induction(monitor, bellman)
        case "average":
            return _solve_average(monitor, bellman)
        case "total":
            return _solve_total(monitor, noise)
        case "discounted":
            return _run(monitor, DiscountedProblem(bellman))


def resolved(mdp: MDP, settings: Settings) -> Settings:
    """The settings with the algorithm that they imply, or the reason why they cannot be used."""
    algorithm, criterion = settings.algorithm, mdp.objective.criterion
    if settings.theta is not None:
        if settings.tolerance is not None:
            message = f"{option('theta')} and {option('tolerance')} are two stopping rules"
            raise _bad_option(message, "give only one")
        if algorithm == "linear-program":
            message = f"a linear program has no sweeps for {option('theta')}"
            raise _bad_option(message, f"use {option('tolerance')}")
        if algorithm == "auto":
            algorithm = "value-iteration"
    if (
        algorithm == "value-iteration"
        and settings.in_place
        and "gauss-seidel" in SUITABLE[criterion]
    ):
        algorithm = "gauss-seidel"
    if algorithm not in SUITABLE[criterion]:
        raise fault(
            "unsuitable-algorithm",
            f"{algorithm} does not suit {_OBJECTIVE_NAMES[criterion]}; "
            f"these do: {', '.join(SUITABLE[criterion])}",
            hint="leave the algorithm out to have one chosen",
        )
    if (
        criterion == "average"
        and algorithm == "policy-iteration"
        and settings.evaluation != "exact"
    ):
        raise _bad_option(
            "under `average`, policy iteration evaluates exactly", f"drop {option('evaluation')}"
        )
    return replace(settings, algorithm=algorithm)


def _bad_option(message: str, hint: str) -> OptionError:
    return OptionError(Diagnostic("bad-option", message, hint=hint))


def _solve_total(monitor: Monitor, noise: Noise) -> Answer:
    mdp, settings = monitor.mdp, monitor.settings
    variants = ALGORITHMS[settings.algorithm]
    problem = total_problem(mdp, noise, inexact_policy_iteration, variants.only_backs_up)
    answer = _run(monitor, problem)
    if not variants.evaluates_exactly or monitor.is_out_of_iterations:
        return answer
    size = largest(answer.values[np.isfinite(answer.values)])
    if (settings.theta and answer.converged) or answer.error_bound <= max(
        RELATIVE_TOLERANCE * size, settings.tolerance or RELATIVE_TOLERANCE
    ):
        return answer
    problem = TotalProblem(mdp, noise, inexact_policy_iteration, settling_wins=True)
    rest = replace(settings, max_iterations=settings.max_iterations - answer.iterations)
    again = _run(Monitor(mdp, rest), problem, improve_from_brisk_policy(problem))
    return again if again.error_bound < answer.error_bound / 2 else answer


def _solve_average(monitor: Monitor, bellman: SparseOperator) -> Answer:
    problem = AverageProblem(bellman, inexact_policy_iteration)
    algorithm = ALGORITHMS[monitor.settings.algorithm].average
    assert algorithm is not None
    answer = _run(monitor, problem, algorithm()(problem, monitor.settings))
    return replace(answer, bias=monitor.as_shown(problem.bias))


def _run(monitor: Monitor, problem: Problem, iterates: Iterates | None = None) -> Answer:
    name = monitor.settings.algorithm
    iterates = iterates or ALGORITHMS[name].discounted()(problem, monitor.settings)
    if name == "auto":
        exact = problem.bellman.state_count <= DENSE_STATES
        name = "policy-iteration" if exact else "inexact-policy-iteration"
    return StoppingRule(problem, monitor).run(iterates, name)
