"""Applies what the caller adds to a file: the objective and the terminal states."""

import math
from numbers import Integral, Real

from mdpdsl.core.diagnostics import Diagnostic, OptionError, fault
from mdpdsl.core.doors import option
from mdpdsl.formats import Reading
from mdpdsl.formats.build import build
from mdpdsl.formats.table import Table
from mdpdsl.model.mdp import MDP
from mdpdsl.model.objective import Criterion, Objective

NO_OBJECTIVE = "no-objective"


def objective_of(reading: Reading, own: Objective | None = None) -> Objective:
    """The file's own objective, if it has one, with what the caller changes."""
    discount, horizon, average = reading.discount, reading.horizon, reading.average
    if average and (discount is not None or horizon is not None):
        raise _bad_option(f"{option('average')} cannot be combined with a discount or a horizon")
    if own and not average:
        average = own.criterion == "average" and discount is None and horizon is None
        discount = own.discount if discount is None else discount
        horizon = own.horizon if horizon is None else horizon
    if discount is None and horizon is None and not average:
        discounted, finite = option("discount", like="G"), option("horizon", like="N")
        hint = f"give {discounted} (1 for the total reward), {finite} or {option('average')}"
        raise fault(NO_OBJECTIVE, "this model does not say what to optimise", hint=hint)
    discount = 1.0 if discount is None else discount
    if not isinstance(discount, Real) or not 0 <= float(discount) <= 1:
        raise _bad_option(f"`discount` must be a number from 0 to 1, not {discount!r:.40}")
    criterion: Criterion = "average" if average else "discounted" if discount < 1 else "total"
    if horizon is not None:
        if not isinstance(horizon, Integral) or horizon < 1:
            raise _bad_option(f"`horizon` must be a whole number from 1, not {horizon!r:.40}")
        reading.limits.check("horizon", horizon)
        criterion, horizon = "horizon", int(horizon)
    minimize = reading.minimize or (own is not None and own.sense == "min")
    return Objective(criterion, float(discount), horizon, "min" if minimize else "max")


def _bad_option(message: str) -> OptionError:
    return OptionError(Diagnostic("bad-option", message))


def terminal_values(reading: Reading) -> dict[str, float]:
    """The number that each label of `--terminal` is worth."""
    values = {}
    for label, given in reading.terminal.items():
        try:
            value = float(given)
        except TypeError, ValueError, OverflowError:
            value = math.nan
        if not math.isfinite(value):
            raise _bad_option(f"terminal `{label}` must be worth a number, not {given!r:.40}")
        values[str(label)] = value
    return values


def finish(table: Table, reading: Reading, objective: Objective, name: str | None = None) -> MDP:
    """The model of a format without labels or reward structures: `terminal` names states."""
    if reading.reward is not None:
        message = f"{option('reward')} names a reward structure of a UMB file"
        raise fault("option-not-for-format", message)
    for label, value in terminal_values(reading).items():
        table.end_in(table.states.index(label), value)
    return build(table, objective, name or reading.name, reading.limits)
