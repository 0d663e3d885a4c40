"""Which algorithm suits which objective, and running the one that was asked for."""

from dataclasses import replace
from importlib import import_module
from time import perf_counter

import numpy as np

from mdpdsl.core.arrays import Floats, largest
from mdpdsl.core.diagnostics import Diagnostic, OptionError, fault
from mdpdsl.core.doors import option
from mdpdsl.model.mdp import MDP
from mdpdsl.model.objective import Criterion
from mdpdsl.solvers.algorithms.adaptive import adaptive
from mdpdsl.solvers.answer import Answer
from mdpdsl.solvers.bellman import NO_NOISE, Bellman, Noise
from mdpdsl.solvers.linear import DENSE_STATES
from mdpdsl.solvers.monitor import RELATIVE_TOLERANCE, Monitor, as_shown
from mdpdsl.solvers.problem import Iterates, Problem
from mdpdsl.solvers.settings import Algorithm, Settings
lazy from mdpdsl.solvers.algorithms import long_run
lazy from mdpdsl.solvers.algorithms.policy_iteration import improve_from_brisk_policy
lazy from mdpdsl.solvers.average import AverageProblem
lazy from mdpdsl.solvers.horizon import backward_induction
lazy from mdpdsl.solvers.total import TotalProblem, total_problem

_BY_SWEEPS: tuple[Algorithm, ...] = (
    "value-iteration",
    "gauss-seidel",
    "q-iteration",
    "prioritized-sweeping",
)
_BY_POLICIES: tuple[Algorithm, ...] = ("policy-iteration", "truncated-policy-iteration")
_EXACT: tuple[Algorithm, ...] = ("auto", "policy-iteration", "linear-program")
SUITABLE: dict[Criterion, tuple[Algorithm, ...]] = {
    "discounted": ("auto", *_BY_SWEEPS, *_BY_POLICIES, "linear-program"),
    "total": ("auto", *_BY_SWEEPS, *_BY_POLICIES, "linear-program"),
    "horizon": ("auto", "value-iteration", "q-iteration"),
    "average": ("auto", "value-iteration", "policy-iteration", "linear-program"),
}
_OBJECTIVE_NAMES = {"horizon": "a finite horizon", "average": "the long-run average"}


def solve(mdp: MDP, settings: Settings, noise: Noise = NO_NOISE) -> Answer:
    """The optimal values and policy. `noise` is rounding that went into `mdp` itself."""
    settings = resolved(mdp, settings)
    if mdp.objective.criterion == "horizon":
        discount = mdp.objective.discount
        if mdp.build_step is None:
            return backward_induction(mdp, settings, Bellman(mdp.dynamics, discount))
        return backward_induction(mdp, settings, lambda t: Bellman(mdp.dynamics_at(t), discount))
    if mdp.objective.criterion == "average":
        return _solve_average(mdp, settings, noise)
    if mdp.objective.criterion == "total":
        return _solve_total(mdp, settings, noise)
    began = perf_counter()
    problem = Problem(Bellman(mdp.dynamics, mdp.objective.discount, noise))
    return _run(mdp, problem, settings, _iterates(mdp, problem, settings), began)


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


def _iterates(mdp: MDP, problem: Problem, settings: Settings) -> Iterates:
    if settings.algorithm == "auto":
        wanted = settings.tolerance or RELATIVE_TOLERANCE
        return adaptive(problem, _first_values(mdp, problem, settings), wanted)
    # Each lives in a file of its name, which is imported only when needed, to start up sooner.
    name = settings.algorithm.replace("-", "_")
    module = import_module(f"mdpdsl.solvers.algorithms.{name}")
    iterates: Iterates = getattr(module, name)(problem, settings)
    return iterates


def _solve_total(mdp: MDP, settings: Settings, noise: Noise) -> Answer:
    began = perf_counter()
    problem = total_problem(mdp, noise, by_sweeps=settings.algorithm in _BY_SWEEPS)
    answer = _run(mdp, problem, settings, _iterates(mdp, problem, settings), began)
    if settings.algorithm not in _EXACT or answer.iterations >= settings.max_iterations:
        return answer
    size = largest(answer.values[np.isfinite(answer.values)])
    if (settings.theta and answer.converged) or answer.error_bound <= max(
        RELATIVE_TOLERANCE * size, settings.tolerance or RELATIVE_TOLERANCE
    ):
        return answer
    problem = TotalProblem(mdp, noise, settling_wins=True)
    rest = replace(settings, max_iterations=settings.max_iterations - answer.iterations)
    again = _run(mdp, problem, rest, improve_from_brisk_policy(problem), began)
    return again if again.error_bound < answer.error_bound / 2 else answer


def _first_values(mdp: MDP, problem: Problem, settings: Settings) -> Floats:
    guess, values = settings.guess, problem.zero_values
    fits = guess is not None and problem.bellman.dynamics is mdp.dynamics
    if guess is None or not fits or guess.shape != values.shape or not np.isfinite(guess).all():
        return values
    return np.where(problem.bellman.is_terminal, values, mdp.objective.sign * guess)


def _solve_average(mdp: MDP, settings: Settings, noise: Noise) -> Answer:
    began = perf_counter()
    problem = AverageProblem(Bellman(mdp.dynamics, 1.0, noise))
    algorithm = {
        "auto": long_run.adaptive,
        "value-iteration": long_run.relative_value_iteration,
        "policy-iteration": long_run.policy_iteration,
        "linear-program": long_run.linear_program,
    }[settings.algorithm]
    answer = _run(mdp, problem, settings, algorithm(problem, settings), began)
    return replace(answer, bias=as_shown(mdp, problem.bias))


def _run(
    mdp: MDP, problem: Problem, settings: Settings, iterates: Iterates, began: float
) -> Answer:
    name: str = settings.algorithm
    if name == "auto":
        exact = problem.bellman.state_count <= DENSE_STATES
        name = "policy-iteration" if exact else "inexact-policy-iteration"
    return Monitor(mdp, problem, settings, began).run(iterates, name)
