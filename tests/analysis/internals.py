"""All that tests of the analyses know of the package's inside."""

import numpy as np

from mdpdsl.analysis import backup
from mdpdsl.analysis.rules import wording
from mdpdsl.analysis.simulation import walk
from mdpdsl.api.sweep import join_sweeps, split_sweep
from mdpdsl.api.tasks import run_task
from mdpdsl.cli.app import run
from mdpdsl.core import kernels
from mdpdsl.solvers.lookahead import look_ahead
from mdpdsl.solvers.operators import operator_of

__all__ = [
    "backup",
    "join_sweeps",
    "kernels",
    "run",
    "run_task",
    "split_sweep",
    "walk",
    "wording",
]


def q_values(solution, state):
    """By the action's label."""
    rows = look_ahead(solution.answer, 0, np.array([state]))
    return dict(zip(map(solution.mdp.actions.label, rows.action), rows.q, strict=True))


def policy_matrix(answer):
    """The solved policy's transition matrix, in which a terminal state stays where it is."""
    matrix = np.diag(answer.mdp.is_terminal * 1.0)
    states = np.flatnonzero(~answer.mdp.is_terminal)
    start, successor, chance, _ = operator_of(answer.mdp).outcomes(states, answer.policy[states])
    np.add.at(matrix, (states.repeat(np.diff(start)), successor), chance)
    return matrix
