"""Far from the end of a long horizon, each further step adds the same amount to every value."""

from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Floats, largest
from mdpdsl.solvers.operators.sparse import SparseOperator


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
