"""Which algorithm suits which objective, and running the one that was asked for."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from mdpdsl.core.diagnostics import Diagnostic, ModelError, OptionError, fault
from mdpdsl.core.doors import option
from mdpdsl.model.answer import Answer
from mdpdsl.model.mdp import MDP
from mdpdsl.solvers.algorithms.registry import SUITABLE
from mdpdsl.solvers.infinite_horizon import solve_infinite_horizon
from mdpdsl.solvers.monitor import Monitor
from mdpdsl.solvers.operators.sparse import NO_NOISE, Noise, SparseOperator
from mdpdsl.solvers.settings import Settings
lazy from mdpdsl.solvers.algorithms.backward_induction import backward_induction
lazy from mdpdsl.solvers.reductions.infinite import (
    Operators,
    solve_finite_part,
    solve_finite_stages,
)
lazy from mdpdsl.solvers.reductions.total import NoLimitError

_OBJECTIVE_NAMES = {"horizon": "a finite horizon", "average": "the long-run average"}


def solve(mdp: MDP, settings: Settings, noise: Noise = NO_NOISE) -> Answer:
    """The optimal values and policy. `noise` is rounding that went into `mdp` itself."""
    settings, objective = resolved(mdp, settings), mdp.objective
    if mdp.build_step:
        return solve_horizon(
            mdp, settings, lambda step: SparseOperator(mdp.dynamics_at(step), objective.discount)
        )
    if objective.criterion == "horizon":
        return solve_horizon(mdp, settings, SparseOperator(mdp.dynamics, objective.discount, noise))
    if mdp.has_infinities:
        with _naming_states(mdp):
            return solve_finite_part(mdp, settings, partial(solve, noise=noise))
    if settings.guess is not None:
        settings = replace(settings, guess=objective.sign * settings.guess)
    monitor = Monitor(mdp, settings)
    bellman = SparseOperator(mdp.dynamics, objective.discount, noise)
    with _naming_states(mdp):
        name, estimate, is_accurate, meets_theta, at_floor = solve_infinite_horizon(
            monitor, bellman
        )
    policy = bellman.actions_of(estimate.choices)
    answer = monitor.answer(name, estimate, policy, is_accurate)
    if settings.theta is not None:
        return replace(answer, converged=meets_theta, at_floor=at_floor and not meets_theta)
    return answer if answer.converged else replace(answer, at_floor=at_floor)


def solve_horizon(mdp: MDP, settings: Settings, operators: Operators) -> Answer:
    def induct(model: MDP, finite: Operators) -> Answer:
        return backward_induction(Monitor(model, settings), finite)

    if mdp.has_infinities:
        return solve_finite_stages(mdp, operators, induct)
    return induct(mdp, operators)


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


@contextmanager
def _naming_states(mdp: MDP) -> Iterator[None]:
    try:
        yield
    except NoLimitError as error:
        raise _no_limit(mdp, error) from None


def _no_limit(mdp: MDP, error: NoLimitError) -> ModelError:
    found = np.flatnonzero(error.states)
    names = ", ".join(f"`{mdp.states.label(state)}`" for state in found[:5].tolist())
    others = f" and {len(found) - 5:,} more states" if len(found) > 5 else ""
    return fault(
        "total-has-no-limit",
        f"the total reward has no limit from {names}{others}: {error.reason}",
        mdp.objective.span,
        "use a discount below 1, or `average` for the long-run reward per step",
    )
