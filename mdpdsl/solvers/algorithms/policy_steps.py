"""The steps that policy iteration and its truncated form share."""

from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Floats, Indices, largest
from mdpdsl.model.operator import Backup
from mdpdsl.model.sparse import Dynamics
from mdpdsl.solvers.bounds.problem import Iterate, Problem
from mdpdsl.solvers.operators.mixture import induced_model, likeliest_choices
from mdpdsl.solvers.operators.restriction import with_choices
from mdpdsl.solvers.operators.sparse import SparseOperator
from mdpdsl.solvers.settings import Settings


class CurrentPolicy(NamedTuple):
    """The policy to evaluate, as a model with one choice in each state."""

    dynamics: Dynamics
    choices: Indices  # its likeliest ones, if it is stochastic
    is_stochastic: bool = False

    @classmethod
    def taking(cls, problem: Problem, choices: Indices) -> CurrentPolicy:
        bellman = problem.bellman
        return cls(with_choices(bellman.dynamics, choices, ~bellman.is_terminal), choices)


def initial_policy(problem: Problem, settings: Settings) -> CurrentPolicy:
    """The policy asked for, mended where it would never end."""
    dynamics = problem.bellman.dynamics
    if settings.initial_policy is None:
        return CurrentPolicy.taking(problem, problem.ending(problem.bellman.first_choices))
    weights = problem.reduced_weights(settings.initial_policy.weights(0))
    choices = likeliest_choices(dynamics.choice_start, weights)
    is_stochastic = np.count_nonzero(weights) > np.count_nonzero(~problem.bellman.is_terminal)
    return CurrentPolicy(induced_model(dynamics, weights)[0], choices, bool(is_stochastic))


def improvement(problem: Problem, current: CurrentPolicy, values: Floats) -> Backup:
    """Keep each action unless another is better by more than rounding, so ties cannot cycle."""
    bellman = problem.bellman
    keep = None if current.is_stochastic else current.choices
    return bellman.backup(values, keep, bellman.rounding(largest(values)))


def count_changes(problem: Problem, current: CurrentPolicy, backup: Backup) -> int:
    changed = current.choices != backup.choices
    if current.is_stochastic:  # every state that had a choice has now made it
        changed |= np.diff(problem.bellman.dynamics.choice_start) > 1
    return int(np.count_nonzero(changed))


def evaluate_by_sweeps(
    problem: Problem,
    settings: Settings,
    current: CurrentPolicy,
    values: Floats,
    most: int,
    theta: float,
) -> Generator[Iterate, None, Floats]:
    """Sweep `most` times, or until the largest change is below `theta` or lost in rounding."""
    policy = SparseOperator(current.dynamics, problem.bellman.discount)
    for _, (swept, change) in zip(range(most), _sweeps(policy, values, settings), strict=False):
        values = swept
        if settings.snapshots == "sweeps":
            yield Iterate(problem.bellman.backup(values), followed=current.choices)
        if theta and (change < theta or change <= policy.rounding(largest(values)) / 4):
            break
    return values


def _sweeps(
    policy: SparseOperator, values: Floats, settings: Settings
) -> Iterator[tuple[Floats, float]]:
    while True:
        if settings.in_place:
            values, change = policy.sweep_in_place(values)
        else:
            backup = policy.backup(values)
            values, change = backup.improved, backup.residual
        yield values, change
