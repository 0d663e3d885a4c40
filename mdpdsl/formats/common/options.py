"""What the caller adds to a file: the objective, terminal states and the names of columns."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real

from mdpdsl.core.diagnostics import bad_option, fault
from mdpdsl.core.doors import option
from mdpdsl.core.limits import DEFAULT_LIMITS, Limits
from mdpdsl.model.objective import Criterion, Objective

NO_OBJECTIVE = "no-objective"


@dataclass(frozen=True)
class ReadOptions:
    """An objective given here replaces the file's own."""

    discount: float | None = None
    horizon: int | None = None
    average: bool = False
    minimize: bool = False  # the file's numbers are costs
    reward: str | None = None  # which of a UMB file's reward structures counts
    terminal: Mapping[str, float | str] = field(default_factory=dict)  # a label and its value
    columns: Mapping[str, str] = field(default_factory=dict)  # a CSV heading and its meaning
    name: str | None = None  # for a file that does not name its model
    limits: Limits = DEFAULT_LIMITS
    endless: float | None = None


def objective_of(options: ReadOptions, own: Objective | None = None) -> Objective:
    """The file's own objective, if it has one, with what the caller changes."""
    discount, horizon, average = options.discount, options.horizon, options.average
    if average and (discount is not None or horizon is not None):
        raise bad_option(f"{option('average')} cannot be combined with a discount or a horizon")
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
        raise bad_option(f"`discount` must be a number from 0 to 1, not {discount!r:.40}")
    criterion: Criterion = "average" if average else "discounted" if discount < 1 else "total"
    if horizon is not None:
        if not isinstance(horizon, Integral) or horizon < 1:
            raise bad_option(f"`horizon` must be a whole number from 1, not {horizon!r:.40}")
        options.limits.check("horizon", horizon)
        criterion, horizon = "horizon", int(horizon)
    minimize = options.minimize or (own is not None and own.sense == "min")
    if options.endless not in (None, 0, math.inf, -math.inf):
        raise bad_option(f"{option('endless')} must be inf, -inf or 0, not {options.endless!r:.40}")
    if options.endless and criterion != "total":
        raise bad_option(f"{option('endless')} needs {option('discount', 1)} and no horizon")
    endless = own.endless if own and options.endless is None else options.endless or 0.0
    return Objective(
        criterion, float(discount), horizon, "min" if minimize else "max", None, endless
    )


def terminal_values(options: ReadOptions) -> dict[str, float]:
    """The number that each label of `--terminal` is worth."""
    values = {}
    for label, given in options.terminal.items():
        try:
            value = float(given)
        except TypeError, ValueError, OverflowError:
            value = math.nan
        if math.isnan(value):
            raise bad_option(f"terminal `{label}` must be worth a number, not {given!r:.40}")
        values[str(label)] = value
    return values
