"""The linear program, on HiGHS: the least values that no choice can improve.

HiGHS works to about 1e-7. Where that proves too little, policy iteration finishes the job.
"""

from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import linprog
lazy from scipy.sparse import block_array, csr_array, eye_array

from mdpdsl.core.arrays import Floats, largest
from mdpdsl.core.diagnostics import fault
from mdpdsl.core.progress import report_progress
from mdpdsl.solvers.algorithms.policy_iteration import improve_from
from mdpdsl.solvers.algorithms.policy_steps import CurrentPolicy
from mdpdsl.solvers.bounds.problem import Iterate, Iterates, Problem
from mdpdsl.solvers.operators.sparse import SparseOperator
from mdpdsl.solvers.settings import Settings

_MOST_ENTRIES = 50_000_000

type Matrix = csr_array  # a named tuple would look its fields' types up, and so import scipy


def linear_program(problem: Problem, settings: Settings) -> Iterates:
    bellman = problem.bellman
    acting, values = ~bellman.is_terminal, problem.zero_values
    if acting.any():
        program = advantages(bellman)
        free = np.append(acting, np.ones(program.matrix.shape[1] - len(acting), np.bool_))
        fixed = np.append(values, np.zeros(len(free) - len(values)))
        found = minimise(
            np.where(np.flatnonzero(free) < len(values), 1.0, 0.0),
            program.matrix[:, np.flatnonzero(free)],
            -program.reward - program.matrix @ fixed,
        )
        values[acting] = found[: np.count_nonzero(acting)]
    backup = bellman.backup(values)
    yield Iterate(backup)
    current = CurrentPolicy.taking(problem, problem.ending(backup.choices))
    yield from improve_from(problem, Settings(), current, values)


class Advantages(NamedTuple):
    """`reward + matrix @ x <= 0` says that no choice improves on the values at the start of x.

    Where choices share distributions, x goes on with an upper bound on the mean under each, and
    the rows after the choices' own say so.
    """

    matrix: Matrix
    reward: Floats


def advantages(bellman: SparseOperator) -> Advantages:
    dynamics, count, discount = bellman.dynamics, bellman.state_count, bellman.discount
    if bellman.work > _MOST_ENTRIES:
        hint = "use `auto` or `policy-iteration`"
        raise fault("too-large-for-algorithm", "the model is too large for HiGHS", hint=hint)
    parts = (dynamics.successor.astype(np.int32), dynamics.outcome_start.astype(np.int32))
    rows = csr_array((dynamics.probability, *parts), shape=(len(parts[1]) - 1, count))
    own, means = (
        eye_array(count, format="csr")[bellman.owner],
        eye_array(rows.shape[0], format="csr"),
    )
    if bellman.transition_count <= 2 * bellman.work:
        return Advantages(csr_array(discount * rows[dynamics.distribution] - own), dynamics.reward)
    matrix = block_array([[-own, discount * means[dynamics.distribution]], [rows, -means]])
    return Advantages(csr_array(matrix), np.append(dynamics.reward, np.zeros(rows.shape[0])))


def minimise(cost: Floats, matrix: csr_array, at_most: Floats) -> Floats:
    """The free x of least cost @ x with matrix @ x <= at_most."""
    report_progress("solving the linear program")
    scale = largest(at_most) or 1.0  # the solver's tolerances are absolute
    # The simplex method fails on many a chain whose states differ vastly in how often they occur.
    for method in ("highs-ds", "highs-ipm"):
        x = linprog(cost, A_ub=matrix, b_ub=at_most / scale, bounds=(None, None), method=method).x
        if x is not None:
            return np.asarray(x * scale, np.float64)
    message = "HiGHS could not solve the linear program, which is badly conditioned"
    raise fault("linear-program-failed", message, hint="use `auto` or `policy-iteration`")
