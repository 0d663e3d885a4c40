"""The result of `sweep`."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

lazy from matplotlib.figure import Figure

from mdpdsl.analysis.sweep.parameter_sweep import RunSolution, SweepRun
from mdpdsl.core.diagnostics import DIAGNOSTIC
from mdpdsl.core.shapes import (
    COUNT,
    FLAG,
    MAPPING,
    NUMBER,
    TEXT,
    Shape,
    array,
    group,
    keyed,
    member,
    optional,
    or_null,
    record,
    streamed,
)
from mdpdsl.report.data.sweep import SweepData
from mdpdsl.report.data.tables import json_numbers
from mdpdsl.report.results.base import MODEL, WARNINGS, PlottedReport
lazy from mdpdsl.report import plots
lazy from mdpdsl.report.csv import records_csv
lazy from mdpdsl.report.text.sweep import first_fault, sweep_shortfall, sweep_subject, sweep_text

# These are also the columns of the CSV.
_MEASURES = {
    "start_value": or_null(NUMBER),
    "mean_value": member(or_null(NUMBER), "Over all states."),
    "start_action": or_null(TEXT),
    "policy_changes": member(or_null(COUNT), "From the run before."),
    "states": or_null(COUNT),
    "converged": FLAG,
    "error_bound": or_null(NUMBER),
    "iterations": or_null(COUNT),
}
_CHANGE = record(
    "PolicyChange",
    state=TEXT,
    **{"from": member(or_null(TEXT), source="before")},
    to=member(or_null(TEXT), source="after"),
    step=optional(COUNT),
)


def _by_state(entry: Shape, entries: Callable[[RunSolution], list[Any]]) -> Shape:
    def write(solved: RunSolution) -> dict[str, Any]:
        return dict(zip(solved.states.labels, entries(solved), strict=True))

    return member(Shape(keyed(entry).schema, write), "With `include=values`.", source=lambda it: it)


_SOLVED = group(
    values=_by_state(NUMBER, lambda solved: json_numbers(solved.values)),
    policy=_by_state(or_null(TEXT), lambda solved: solved.actions.labels_of(solved.policy)),
)
_RUN = record(
    "Run",
    params=MAPPING,
    **_MEASURES,
    changes=array(_CHANGE),
    diagnostics=optional(
        array(DIAGNOSTIC), "If the model is faulty here.", source=lambda it: it.diagnostics or None
    ),
    solved=optional(_SOLVED, source="solved"),
)


def _listed_runs(sweep: SweepData) -> Iterable[SweepRun]:
    """Values that were kept only for a plot are not listed."""
    return (run if sweep.lists_values else replace(run, solved=None) for run in sweep.runs)


class Sweep(SweepData, PlottedReport):
    """The `runs` of a sweep over one or two params, or the discount."""

    JSON = record(
        "SweepResult",
        model=MODEL,
        diagnostics=WARNINGS,
        vary=member(
            keyed(Shape({"type": "array"}, list)),
            "The values of each param that was varied.",
            source="axes",
        ),
        part=optional(TEXT, source=lambda it: it.part or None),
        converged=FLAG,
        runs=member(streamed(_RUN), source=_listed_runs),
    )

    @property
    def shortfall(self) -> str | None:
        return sweep_shortfall(self)

    def to_csv(self) -> str:
        own = [f"{name}_" if name in self.axes else name for name in (*_MEASURES, "error")]
        records = (
            (*run.params.values(), *(getattr(run, name) for name in _MEASURES), first_fault(run))
            for run in self.runs
        )
        return records_csv([*self.names, *own], records)

    def to_text(self, rows: int | None = 40) -> str:
        return sweep_text(self, rows)

    def __repr__(self) -> str:
        return f"<Sweep {sweep_subject(self)}>"

    def _figure(self) -> Figure:
        return plots.plot_sweep(self)
