"""In-place value iteration: states in order, each new value used at once."""

from mdpdsl.solvers.bounds.problem import Iterate, Iterates, Problem
from mdpdsl.solvers.settings import Settings


def gauss_seidel(problem: Problem, settings: Settings) -> Iterates:
    values = problem.zero_values
    while True:
        values, change = problem.bellman.sweep_in_place(values)
        yield Iterate(problem.bellman.backup(values), change)
