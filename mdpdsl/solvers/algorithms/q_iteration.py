"""Q-iteration: the iterate is a value for each choice, and theta applies to their changes.

The best Q-values are value iteration's values. A Q-value is a fixed reward plus the discounted mean
under a distribution, so the means stand for the whole table.
"""

from mdpdsl.core.arrays import largest
from mdpdsl.solvers.bounds.problem import Iterate, Iterates, Problem
from mdpdsl.solvers.settings import Settings


def q_iteration(problem: Problem, settings: Settings) -> Iterates:
    bellman = problem.bellman
    backup = bellman.backup(problem.zero_values)
    change = largest(bellman.q_values(backup.values))
    while True:
        earlier = bellman.row_means(backup.values).copy()
        backup = bellman.backup(backup.improved)
        yield Iterate(backup, change)
        change = bellman.discount * largest(bellman.row_means(backup.values) - earlier)
