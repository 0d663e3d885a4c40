"""A finite horizon: each state's own error, and the leap over steps that have settled."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import UNDERFLOW, ActionIds, Floats, largest
from mdpdsl.core.kernels import kernel
from mdpdsl.model.operator import q_value
from mdpdsl.model.sparse import Dynamics
from mdpdsl.solvers.operators.loops import mean_of
from mdpdsl.solvers.operators.sparse import SparseOperator


def first_stage_errors(
    operator_at: Callable[[int], SparseOperator], values: Floats, policy: ActionIds
) -> Floats:
    """Each state's own bound, from a row of `values` and `policy` for each step and the end."""
    errors = np.zeros(values.shape[1])
    for step in reversed(range(len(values) - 1)):
        bellman = operator_at(step)
        errors = _earlier_errors.for_work(3 * bellman.work)(
            bellman.dynamics,
            bellman.discount,
            bellman.relative_rounding,
            bellman.noise.reward + UNDERFLOW,
            values[step],
            policy[step],
            values[step + 1],
            errors,
        )
    return errors


@kernel
def _earlier_errors(
    dynamics: Dynamics,
    discount: float,
    relative: float,
    absolute: float,
    values: Floats,
    policy: ActionIds,
    later: Floats,
    later_errors: Floats,
) -> Floats:
    """No choice is worth more than its Q-value plus its error, nor the policy's own less."""
    doubts, rows = (
        later_errors + relative * (np.abs(later) + later_errors),
        len(dynamics.outcome_start) - 1,
    )
    means, carried = np.empty(rows), np.empty(rows)
    for row in range(rows):
        means[row], carried[row] = mean_of(dynamics, row, later), mean_of(dynamics, row, doubts)
    errors = np.zeros(len(values))
    for state in range(len(values)):
        for choice in range(dynamics.choice_start[state], dynamics.choice_start[state + 1]):
            reward, row = dynamics.reward[choice], dynamics.distribution[choice]
            advantage = q_value(reward, discount, means[row]) - values[state]
            if dynamics.action[choice] == policy[state]:
                advantage = abs(advantage)
            own = relative * (abs(reward) + abs(values[state])) + absolute
            errors[state] = max(errors[state], advantage + q_value(own, discount, carried[row]))
    return errors


class Turnpike(NamedTuple):
    """The steps that are left, under the policy of the last one that was computed."""

    added: Floats  # to every value, with one more step to go, two more, and so on
    error: float  # at most, beyond that of the last step's values


def turnpike(
    bellman: SparseOperator, values: Floats, later: Floats, gap: float, steps: int
) -> Turnpike | None:
    """None unless the backup from `later` to `values` changed them all alike, but for rounding.

    `gap` is the most that its policy gave up by taking the first of tied actions.
    """
    change, discount = values - later, bellman.discount
    low, high = float(change.min()), float(change.max())
    drift = 0.0 if bellman.has_terminals else (low + high) / 2
    spread, size = max(high - drift, drift - low), max(largest(values), largest(later))
    if spread > (rounding := bellman.rounding(size)):
        return None
    # A tiny value, such as the chance of a rare event, must have settled in its own digits too.
    if (np.abs(change - drift) > rounding / (size or 1.0) * np.abs(values)).any():
        return None
    step_weights = np.arange(1.0, steps + 1)  # of earning 1 at each of that many steps
    if discount < 1:
        with np.errstate(divide="ignore"):
            step_weights = np.expm1(step_weights * np.log1p(discount - 1)) / (discount - 1)
    adding = 2 * bellman.rounding(size + abs(drift) * float(step_weights[-1]))
    return Turnpike(
        discount * drift * step_weights,
        (spread + rounding + gap) * float(step_weights[-1]) + adding,
    )
