"""The result of `explain`."""

from collections.abc import Callable

lazy from matplotlib.figure import Figure

from mdpdsl.analysis.rules.search import Loss
from mdpdsl.core.arrays import Floats
from mdpdsl.core.shapes import (
    COUNT,
    FINITE,
    FLAG,
    MAPPING,
    NUMBER,
    TEXT,
    Shape,
    array,
    group,
    keyed,
    member,
    one_of,
    optional,
    or_null,
    record,
)
from mdpdsl.model.mdp import MDP
from mdpdsl.report.data.explanation import ExplanationData
from mdpdsl.report.data.shares import NEGLIGIBLE, labelled, variable_summaries
from mdpdsl.report.results.base import MODEL, WARNINGS, PlottedReport
from mdpdsl.report.text.layout import printable
from mdpdsl.report.text.numbers import counted
from mdpdsl.report.text.phrases import shortfall_of
lazy from mdpdsl.report import plots
lazy from mdpdsl.report.csv import records_csv
lazy from mdpdsl.report.text.explanation import explanation_text

_OUTCOME = record(
    "Outcome",
    state=member(or_null(TEXT), "Null for all the outcomes that are not listed."),
    probability=FINITE,
    reward=NUMBER,
    value=or_null(NUMBER),
)
_ACTION_BACKUP = record(
    "ActionBackup",
    action=TEXT,
    q=or_null(NUMBER),
    reward=member(NUMBER, "Expected."),
    gain=optional(NUMBER),
    best=member(FLAG, "As far as the error bound can tell.", source="is_best"),
    outcomes=array(_OUTCOME),
)
_STATE = group(
    state=TEXT,
    value=NUMBER,
    step=optional(COUNT),
    gain=optional(NUMBER, source=lambda backup: None if backup.bias is None else backup.value),
    bias=optional(NUMBER),
)
_DECISION = group(
    action=or_null(TEXT),
    runner_up=or_null(TEXT),
    margin=member(or_null(NUMBER), "Between the action and the runner-up."),
    margin_of=one_of("q", "gain"),
    actions=array(_ACTION_BACKUP),
)
_BACKUP = record(
    "Backup",
    state=member(_STATE, source="backup"),
    discount=member(NUMBER, source="mdp.objective.discount"),
    decision=member(_DECISION, source="backup"),
)
_RULE = record(
    "Rule",
    condition=TEXT,
    action=TEXT,
    states=member(COUNT, "How many states it covers."),
    where=member(
        keyed(MAPPING),
        "The condition by variable: `low` and `high`, or `values`.",
        source=lambda rule: {test.variable.name: test.to_dict() for test in rule.tests},
    ),
)


def _by_state(result: ExplanationData, amounts: Floats | None, least: float = NEGLIGIBLE) -> object:
    return None if amounts is None else labelled(amounts, result.mdp.states.label, least)


_OCCUPANCY = record(
    "Occupancy",
    expected_steps=member(NUMBER, source="occupancy.expected_steps"),
    endings=member(
        keyed(FINITE),
        "The chance of ending in each terminal state.",
        source=lambda it: _by_state(it, it.occupancy.endings, 0.0),
    ),
    unended=member(
        NUMBER, "The chance of going on for ever, or up to the horizon.", source="occupancy.unended"
    ),
    recurrent_classes=member(COUNT, source="occupancy.recurrent_classes"),
    settling_steps=member(
        or_null(NUMBER), "Roughly how far off the long run is.", source="occupancy.settling_steps"
    ),
    stationary=member(
        keyed(FINITE),
        "The long-run share of steps in each state.",
        source=lambda it: _by_state(it, it.occupancy.stationary, NEGLIGIBLE * it.occupancy.unended),
    ),
    visits=member(
        keyed(FINITE),
        "The expected steps in each state that does not recur.",
        source=lambda it: _by_state(it, it.occupancy.visits),
    ),
    actions=member(
        keyed(FINITE),
        "The share of each action.",
        source=lambda it: labelled(it.occupancy.action_share, it.mdp.actions.label, NEGLIGIBLE),
    ),
    variables=member(
        keyed(MAPPING),
        "Each variable's `mean`, or the `shares` of its values.",
        source=lambda it: dict(variable_summaries(it.mdp, it.occupancy.time_share)),
    ),
)


def _of_loss(shape: Shape, read: Callable[[Loss, MDP], object]) -> Shape:
    """Null if there are no rules, or if the total under them has no limit."""
    return member(
        or_null(shape), source=lambda it: it.found and it.found.loss and read(it.found.loss, it.mdp)
    )


_RULES = group(
    start=TEXT,
    rules=array(_RULE),
    optimal=member(
        FLAG,
        "Whether the rules lose nothing.",
        source=lambda it: it.found and it.found.is_optimal and it.converged,
    ),
    loss=member(or_null(NUMBER), "The most that following the rules loses in any state."),
    loss_state=_of_loss(TEXT, lambda loss, mdp: mdp.states.label(loss.worst_state)),
    start_loss=_of_loss(NUMBER, lambda loss, _: loss.start),
    loss_error_bound=_of_loss(NUMBER, lambda loss, _: loss.error_bound),
    declaration=member(or_null(TEXT), "The rules as a `policy` declaration."),
    occupancy=member(or_null(_OCCUPANCY), source=lambda it: it.occupancy and it),
    discounted_share=member(
        or_null(keyed(FINITE)),
        "Of steps, each weighted by its discount.",
        source=lambda it: _by_state(it, it.discounted_share),
    ),
    notes=array(TEXT),
)


class Explanation(ExplanationData, PlottedReport):
    """A solved model's policy as `rules` with its `occupancy`, or else one state's `backup`."""

    JSON = record(
        "ExplainResult",
        model=MODEL,
        diagnostics=WARNINGS,
        converged=FLAG,
        error_bound=member(NUMBER, source="answer.error_bound"),
        start_value=member(or_null(NUMBER), source="answer.start_value"),
        backup=optional(
            _BACKUP, "With `state`, in place of the rules.", source=lambda it: it.backup and it
        ),
        rules=optional(_RULES, source=lambda it: None if it.backup else it),
    )

    @property
    def shortfall(self) -> str | None:
        return shortfall_of(self.answer)

    def to_csv(self) -> str:
        if self.backup:
            header = ("action", "q", "successor", "probability", "reward", "value")
            actions = self.backup.actions
            return records_csv(
                header, ((a.action, a.q, *row) for a in actions for row in a.outcomes)
            )
        records = ((rule.condition, rule.action, rule.states) for rule in self.rules)
        return records_csv(("condition", "action", "states"), records)

    def to_text(self, rows: int | None = 40) -> str:
        return explanation_text(self, rows)

    def __repr__(self) -> str:
        subject = (
            f"backup of {self.backup.state}" if self.backup else counted(len(self.rules), "rule")
        )
        return f"<Explanation {printable(subject)}>"

    def _figure(self) -> Figure:
        return plots.plot_answer(self.answer)
