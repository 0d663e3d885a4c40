"""The result of `plan`."""

from mdpdsl.analysis.planning.planner import Findings
from mdpdsl.core.shapes import (
    COUNT,
    FINITE,
    FLAG,
    NUMBER,
    TEXT,
    array,
    group,
    keyed,
    member,
    optional,
    or_null,
    record,
)
from mdpdsl.report.results.base import OBJECTIVE, Report
lazy from mdpdsl.report.text.plan import plan_shortfall, plan_text

_ENDS = group(
    lower=member(NUMBER, "The optimal value is proved to be at least this.", source="low"),
    upper=member(NUMBER, "And at most this.", source="high"),
)
_ROUND = record(
    "PlanTraceRow",
    iteration=COUNT,
    states_touched=COUNT,
    lower=NUMBER,
    upper=NUMBER,
    seconds=FINITE,
)
_FINDINGS = group(
    stopped_by=member(TEXT, source="stop"),
    tolerance=or_null(NUMBER),
    state=TEXT,
    step=optional(
        COUNT, "With a horizon.", source=lambda it: it.objective.horizon and it.request.step
    ),
    action=or_null(TEXT),
    value=member(_ENDS, source="value"),
    loss_bound=member(NUMBER, "The most that the action can lose against the best one."),
    q=member(keyed(record("Interval", ends=_ENDS)), "The ends of each action's value."),
    states_touched=COUNT,
    states_expanded=COUNT,
    trace=array(_ROUND),
)


class Plan(Report):
    """The action to take in a state, whose optimal value is between `lower` and `upper`."""

    JSON = record(
        "PlanResult",
        model=member(record("ModelName", name=or_null(TEXT)), source="findings"),
        objective=member(OBJECTIVE, source="findings.objective"),
        algorithm=member(TEXT, source="findings.request.algorithm"),
        converged=FLAG,
        findings=member(_FINDINGS, source="findings"),
    )

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.state, self.action = findings.state, findings.action
        self.lower, self.upper = findings.value.low, findings.value.high
        self.loss_bound = findings.loss_bound
        self.states_touched = findings.states_touched

    @property
    def converged(self) -> bool:
        return self.shortfall is None

    @property
    def shortfall(self) -> str | None:
        return plan_shortfall(self.findings)

    def to_text(self, rows: int | None = 40) -> str:
        return plan_text(self.findings, rows)

    def __repr__(self) -> str:
        return f"<Plan for {self.state}: {self.action}, worth {self.lower} to {self.upper}>"
