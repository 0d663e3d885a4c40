"""The result of `solve`, and what that of `evaluate` shares with it."""

from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter, methodcaller
from typing import Any

lazy from matplotlib.figure import Figure

from mdpdsl.core.diagnostics import fault
from mdpdsl.core.shapes import (
    COUNT,
    FINITE,
    FLAG,
    NUMBER,
    PLAIN,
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
    streamed,
)
from mdpdsl.model.answer import Snapshot
from mdpdsl.report.data.solution import SolutionData
from mdpdsl.report.data.tables import StateTable
from mdpdsl.report.results.base import MODEL, WARNINGS, PlottedReport
from mdpdsl.report.results.tables import column, state_columns, table_members
from mdpdsl.report.text.layout import formats
from mdpdsl.report.text.phrases import shortfall_of
lazy from mdpdsl.report import plots
lazy from mdpdsl.report.csv import tables_csv
lazy from mdpdsl.report.text.solution import SolutionText

_ACCURACY = group(residual=member(NUMBER, "The largest change of a value."), error_bound=NUMBER)
_TRACE_ROW = record(
    "TraceRow", iteration=COUNT, accuracy=_ACCURACY, policy_changes=COUNT, seconds=FINITE
)
_PLACE = group(
    iteration=COUNT,
    sweep=optional(COUNT, "With `include=sweeps`."),
    kind=optional(one_of("evaluation", "improvement"), "With `include=sweeps`."),
    accuracy=_ACCURACY,
)
_SNAPSHOT = record(
    "Snapshot",
    place=member(_PLACE, source=itemgetter(0)),
    table=member(table_members(), source=itemgetter(1)),
)


def headline(bound_is: str) -> Shape:
    """The members that are single numbers or words."""
    return group(
        algorithm=member(TEXT, "What was done, also under `auto`."),
        converged=member(FLAG, "Whether the stopping rule was met."),
        tolerance=NUMBER,
        error_bound=member(NUMBER, bound_is),
        iterations=COUNT,
        start_value=member(or_null(NUMBER), "Null if the model has no `start`."),
        start_error_bound=member(or_null(NUMBER), "As `error_bound`, for `start_value` alone."),
    )


def body(**columns: Shape) -> Shape:
    """The members that are lists or tables. The first table has these further `columns`."""
    table = table_members(bias=optional(column("bias", NUMBER, "Under `average`.")), **columns)
    return group(
        states=optional(
            keyed(array(PLAIN)),
            "With `layout=columns`: an array per variable.",
            source=lambda it: state_columns(it.mdp.states) if it.layout == "columns" else None,
        ),
        table=member(table, source=methodcaller("first_table")),
        stages=optional(
            streamed(record("Stage", table=table_members())),
            "With a horizon: one for each step.",
            source=methodcaller("stage_tables"),
        ),
        snapshots=optional(
            streamed(_SNAPSHOT), "With `include=snapshots` or `sweeps`.", source=_snapshots
        ),
        trace=array(_TRACE_ROW),
        diagnostics=WARNINGS,
    )


def _snapshots(result: SolutionData) -> Iterator[tuple[Snapshot, StateTable]] | None:
    if result.snapshots is None:
        return None
    return ((each, result.snapshot_table(each)) for each in result.snapshots)


class ValuesReport(SolutionData, PlottedReport):
    """A result with a value and an action for every state."""

    @property
    def shortfall(self) -> str | None:
        return shortfall_of(self.answer)

    def to_csv(self) -> str:
        if self.snapshots is not None:
            raise fault("no-table", "a CSV cannot hold snapshots", hint=f"use {formats('json')}")
        return tables_csv(
            self.mdp, self._csv_stages() if self.answer.stages else [self.first_table()]
        )

    def to_text(self, rows: int | None = 40) -> str:
        return self._writer().text(rows)

    def _repr_html_(self) -> str:
        return self._writer().html()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {'; '.join(self._writer().summary())}>"

    def _writer(self) -> SolutionText[Any]:
        return SolutionText(self)

    def _figure(self) -> Figure:
        return plots.plot_answer(self.answer)

    def _csv_stages(self) -> Iterable[StateTable]:
        return self.stage_tables() or ()

    def _document(self, encode: Callable[[Any], object]) -> dict[str, Any]:
        if self.lists_choices:
            tables = (self.mdp.objective.horizon or 1) + len(self.snapshots or ())
            self.mdp.limits.check("result_values", tables * self.mdp.summary["choices"])
        return super()._document(encode)


class Solution(ValuesReport):
    """A model's optimal `values` and `policy`.

    Each value is within `error_bound` of the optimum, and following the policy earns within it of
    the values, whether or not the solve has `converged`.
    """

    JSON = record(
        "SolveResult",
        model=MODEL,
        headline=headline(
            "Proved, converged or not: each value is within it of the optimum, and the policy earns"
            " within it of the values."
        ),
        body=body(),
    )
