"""Synchronous value iteration: every new value is computed from the old ones."""

from mdpdsl.solvers.bounds.problem import Iterate, Iterates, Problem
from mdpdsl.solvers.settings import Settings


def value_iteration(problem: Problem, settings: Settings) -> Iterates:
    backup = problem.bellman.backup(problem.zero_values)
    while True:
        change = backup.residual
        backup = problem.bellman.backup(backup.improved)
        yield Iterate(backup, change)
