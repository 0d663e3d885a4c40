"""All that the tests in this folder, and those of several rooms, know of the package's inside."""

from mdpdsl.api.tasks import TASK_NAMES
from mdpdsl.cli.app import commands, run
from mdpdsl.core.arrays import owners
from mdpdsl.solvers.operators import operator_of

__all__ = ["TASK_NAMES", "commands", "outcomes_of", "run"]


def outcomes_of(mdp, choices=slice(None), step=0):
    """The outcomes of some choices, by their positions among those of all states."""
    bellman = operator_of(mdp, step)
    start, actions, _ = bellman.choices()
    return bellman.outcomes(owners(start)[choices], actions[choices])
