"""The result of `plan`."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

from mdpdsl.analysis.planning.planner import Findings
from mdpdsl.core.doors import option
from mdpdsl.model.ranges import Interval
from mdpdsl.report import text
from mdpdsl.report.base import Report, json_number

_STOPPED_SHORT = {
    "budget": "the budget ran out: raise {option}, or accept a wider {tolerance}",
    "seconds": "the time ran out: raise {option}, or accept a wider {tolerance}",
    "rounding": "doubles cannot prove a narrower interval",
}
_DIGITS = 9


class Plan(Report):
    """The action to take in a state, whose optimal value is between `lower` and `upper`."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.state, self.action = findings.state, findings.action
        self.lower, self.upper = findings.value.low, findings.value.high
        self.loss_bound = findings.loss_bound
        self.states_touched = findings.states_touched

    @property
    def converged(self) -> bool:
        return self.findings.stop not in _STOPPED_SHORT

    @property
    def shortfall(self) -> str | None:
        if self.converged:
            return None
        stop = self.findings.stop
        reason = _STOPPED_SHORT[stop].format(option=option(stop), tolerance=option("tolerance"))
        return f"Not converged: {reason}."

    def to_dict(self) -> dict[str, Any]:
        found, request = self.findings, self.findings.request
        return {
            "model": {"name": found.name},
            "objective": found.objective.to_dict(),
            "algorithm": request.algorithm,
            "converged": self.converged,
            "stopped_by": found.stop,
            "tolerance": found.tolerance,
            "state": self.state,
            **({"step": request.step} if found.objective.horizon else {}),
            "action": self.action,
            **_ends(self.lower, self.upper),
            "loss_bound": json_number(self.loss_bound),
            "q": {action: _ends(low, high) for action, (low, high) in found.q.items()},
            "states_touched": self.states_touched,
            "states_expanded": found.states_expanded,
            "trace": [row._asdict() | _ends(row.lower, row.upper) for row in found.trace],
        }

    def to_text(self, rows: int | None = 40) -> str:
        found = self.findings
        name = f"{text.printable(found.name)}: " if found.name else ""
        step = f", step {found.request.step}" if found.objective.horizon else ""
        touched = f"{text.counted(self.states_touched, 'state')} touched"
        depth = f" to depth {found.request.depth}" if found.stop == "depth" else ""
        summary = [
            ["state", self.state + step],
            ["action", self._action_text()],
            ["value", " to ".join(dict.fromkeys(_outward(found.value)))],
            ["search", f"{found.request.algorithm}{depth}, {touched}"],
        ]
        return text.paragraphs(
            name + text.objective_text(found.objective),
            text.table(None, summary),
            self._actions_table(rows),
            "\n".join(self._notes()),
        )

    def __repr__(self) -> str:
        return f"<Plan for {self.state}: {self.action}, worth {self.lower} to {self.upper}>"

    def _action_text(self) -> str:
        if self.action is None:
            return "none: the state is terminal"
        if self.loss_bound == 0:
            return f"{self.action} (proved best)"
        if math.isinf(self.loss_bound):
            return f"{self.action} (not proved best)"
        return f"{self.action} (within {text.bound_text(self.loss_bound)} of the best)"

    def _actions_table(self, rows: int | None) -> str | None:
        """The chosen action, then the others from the most promising down."""
        q, maximizes = self.findings.q, self.findings.objective.sense == "max"
        if not q:
            return None
        order = sorted(q, key=lambda a: (a != self.action, -q[a].high if maximizes else q[a].low))
        shown = [[action, *_outward(q[action])] for action in order[:rows]]
        listing = text.table(["action", "at least", "at most"], shown, "<>>")
        more = len(order) - len(shown)
        rest = f"\n({text.counted(more, 'more action')}: use {text.all_rows()})"
        return listing + rest * bool(more)

    def _notes(self) -> list[str]:
        found, notes = self.findings, []
        if self.shortfall:
            notes.append(self.shortfall)
        for side, end in (("lower", self.lower), ("upper", self.upper)):
            if math.isinf(end) and self.lower != self.upper:
                notes.append(
                    f"The model's formulas set no {side} bound: give one with {option(side)}."
                )
        if any(map(math.isfinite, found.request.given[:2])):
            notes.append("These intervals rest on the bounds that you gave.")
        return notes


def _ends(low: float, high: float) -> dict[str, Any]:
    return {"lower": json_number(low), "upper": json_number(high)}


def _outward(interval: Interval) -> list[str]:
    """Both ends, rounded away from each other so that the interval still holds."""
    ends = ((interval.low, ROUND_FLOOR), (interval.high, ROUND_CEILING))
    rounded = (Context(_DIGITS, rounding).plus(Decimal(repr(end))) for end, rounding in ends)
    return [f"{float(end):.{_DIGITS}g}" if end.is_finite() else str(end) for end in rounded]
