"""A plan as text."""

import math
from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from mdpdsl.analysis.planning.planner import Findings
from mdpdsl.core.doors import option
from mdpdsl.report.text.layout import all_rows, paragraphs, printable, table
from mdpdsl.report.text.numbers import bound_text, counted
from mdpdsl.report.text.phrases import objective_text

_STOPPED_SHORT = {
    "budget": "the budget ran out: raise {option}, or accept a wider {tolerance}",
    "seconds": "the time ran out: raise {option}, or accept a wider {tolerance}",
    "rounding": "doubles cannot prove a narrower interval",
}
_DIGITS = 9


def plan_shortfall(found: Findings) -> str | None:
    """None if the search met a stopping rule."""
    if reason := _STOPPED_SHORT.get(found.stop):
        reason = reason.format(option=option(found.stop), tolerance=option("tolerance"))
        return f"Not converged: {reason}."
    return None


def plan_text(found: Findings, rows: int | None) -> str:
    name = f"{printable(found.name)}: " if found.name else ""
    step = f", step {found.request.step}" if found.objective.horizon else ""
    touched = f"{counted(found.states_touched, 'state')} touched"
    depth = f" to depth {found.request.depth}" if found.stop == "depth" else ""
    summary = [
        ["state", found.state + step],
        ["action", _action_text(found)],
        ["value", " to ".join(dict.fromkeys(_outward(found.value.low, found.value.high)))],
        ["search", f"{found.request.algorithm}{depth}, {touched}"],
    ]
    return paragraphs(
        name + objective_text(found.objective),
        table(None, summary),
        _actions_table(found, rows),
        "\n".join(_notes(found)),
    )


def _action_text(found: Findings) -> str:
    if found.action is None:
        return "none: the state is terminal"
    if found.loss_bound == 0:
        return f"{found.action} (proved best)"
    if math.isinf(found.loss_bound):
        return f"{found.action} (not proved best)"
    return f"{found.action} (within {bound_text(found.loss_bound)} of the best)"


def _actions_table(found: Findings, rows: int | None) -> str | None:
    """The chosen action, then the others from the most promising down."""
    q, maximizes = found.q, found.objective.sense == "max"
    if not q:
        return None
    order = sorted(q, key=lambda a: (a != found.action, -q[a].high if maximizes else q[a].low))
    shown = [[action, *_outward(q[action].low, q[action].high)] for action in order[:rows]]
    listing = table(["action", "at least", "at most"], shown, "<>>")
    more = len(order) - len(shown)
    rest = f"\n({counted(more, 'more action')}: use {all_rows()})"
    return listing + rest * bool(more)


def _notes(found: Findings) -> Iterator[str]:
    if shortfall := plan_shortfall(found):
        yield shortfall
    low, high = found.value.low, found.value.high
    for side, end in (("lower", low), ("upper", high)):
        if math.isinf(end) and low != high:
            yield f"The model's formulas set no {side} bound: give one with {option(side)}."
    if any(map(math.isfinite, found.request.given)):
        yield "These intervals rest on the bounds that you gave."


def _outward(low: float, high: float) -> list[str]:
    """Both ends, rounded away from each other so that the interval still holds."""
    ends = ((low, ROUND_FLOOR), (high, ROUND_CEILING))
    rounded = (Context(_DIGITS, rounding).plus(Decimal(repr(end))) for end, rounding in ends)
    return [f"{float(end):.{_DIGITS}g}" if end.is_finite() else str(end) for end in rounded]
