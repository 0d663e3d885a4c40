"""The result of `sweep`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

lazy from matplotlib.figure import Figure

from mdpdsl.analysis.sweep.parameter_sweep import SweepRun
from mdpdsl.core.doors import option
from mdpdsl.core.files import FilePath
from mdpdsl.model.mdp import MDP
from mdpdsl.report.base import Report, json_number
from mdpdsl.report.frames import json_numbers, spelt
from mdpdsl.report.records import heading_members, records_csv, saved, value_text
from mdpdsl.report.text import (
    counted,
    digits_for,
    formats,
    model_line,
    off_by,
    paragraphs,
    printable,
    shortened_table,
    shown_rows,
)
lazy from mdpdsl.report import plots

_CHANGES_SHOWN = 2
_FAULTS_SHOWN = 5
_CSV_COLUMNS = (
    "start_value",
    "mean_value",
    "start_action",
    "policy_changes",
    "states",
    "converged",
    "error_bound",
    "iterations",
)


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Report):
    """A run for each combination of the `axes`' values, the last name changing fastest."""

    mdp: MDP  # as it was before anything was varied
    axes: Mapping[str, Sequence[Any]]
    runs: list[SweepRun]
    measure: Literal["start_value", "mean_value"]  # the latter for a model without a start
    lists_values: bool = False
    part: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.axes)

    @property
    def converged(self) -> bool:
        """False if any run is faulty or stopped early."""
        return all(run.converged for run in self.runs)

    @property
    def shortfall(self) -> str | None:
        failed = [run for run in self.runs if not run.converged]
        if not failed:
            return None
        why = _fault(failed[0]) or off_by(failed[0].error_bound or 0.0)
        count = f"{len(failed):,} of {counted(len(self.runs), 'run')}"
        return printable(f"{count} did not converge. With {_point(failed[0])}: {why}")

    def plot(self, file: FilePath | None = None) -> Figure:
        """The value against what was varied, saved to `file` if one is given."""
        return saved(plots.plot_sweep(self), file)

    def to_dict(self) -> dict[str, Any]:
        return heading_members(self.mdp) | {
            "vary": {name: list(values) for name, values in self.axes.items()},
            **({"part": self.part} if self.part else {}),
            "converged": self.converged,
            "runs": list(map(self._run_dict, self.runs)),
        }

    def to_csv(self) -> str:
        own = [f"{name}_" if name in self.axes else name for name in (*_CSV_COLUMNS, "error")]
        records = (
            (*run.params.values(), *(getattr(run, name) for name in _CSV_COLUMNS), _fault(run))
            for run in self.runs
        )
        return records_csv([*self.names, *own], records)

    def to_text(self, rows: int | None = 40) -> str:
        # A sweep is read for the places where something changes, so it is shortened later.
        runs = [self.runs[at] for at in shown_rows(len(self.runs), rows and 3 * rows)]
        columns = self._columns(runs)
        header = [*self.names, *columns]
        kept = [
            [*map(_short, run.params.values()), *cells]
            for run, *cells in zip(runs, *columns.values(), strict=True)
        ]
        align = ">" * len(self.names) + "".join(
            "<" if "act" in name or not name else ">" for name in columns
        )
        return paragraphs(
            f"{model_line(self.mdp)}\n{self._subject}",
            shortened_table(header, kept, align, len(self.runs)),
            "\n".join(map(printable, self._notes(rows))),
        )

    def __repr__(self) -> str:
        return f"<Sweep {self._subject}>"

    @property
    def _subject(self) -> str:
        return f"{counted(len(self.runs), 'run')} over {' and '.join(self.names)}"

    def _run_dict(self, run: SweepRun) -> dict[str, Any]:
        changes = [
            {"state": state, "from": before, "to": after} | ({} if step is None else {"step": step})
            for state, before, after, step in run.changes
        ]
        members = {"params": dict(run.params)} | {name: getattr(run, name) for name in _CSV_COLUMNS}
        members = {key: json_number(v) if isinstance(v, float) else v for key, v in members.items()}
        members["changes"] = changes
        if run.diagnostics:
            members["diagnostics"] = [each.to_dict() for each in run.diagnostics]
        if self.lists_values and run.solved:
            states, actions, values, policy = run.solved
            labels = [*actions.labels, None]  # NO_ACTION picks the last
            members["values"] = dict(zip(states.labels, json_numbers(values), strict=True))
            members["policy"] = dict(zip(states.labels, spelt(labels, policy), strict=True))
        return members

    def _columns(self, runs: list[SweepRun]) -> dict[str, list[str]]:
        values = [getattr(run, self.measure) for run in runs]
        bound = max((run.error_bound or 0.0 for run in runs if run.converged), default=0.0)
        write = digits_for([value for value in values if value is not None], bound)
        columns = {self.measure.replace("_", " "): ["" if v is None else write(v) for v in values]}
        if any(run.start_action for run in runs):
            columns["start action"] = [run.start_action or "" for run in runs]
        if len({run.states for run in runs} - {None}) > 1:
            columns["states"] = [_count(run.states) for run in runs]
        columns["changes"] = [_count(run.policy_changes) for run in runs]
        columns[""] = list(map(_remark, runs))
        return columns

    def _notes(self, rows: int | None) -> Iterator[str]:
        if self.measure == "mean_value":
            start = option("start")
            yield f"The model has no start, so this is the mean over all states: see {start}."
        if any((run.policy_changes or 0) > _CHANGES_SHOWN for run in self.runs):
            whole = formats("json")
            yield f"For more of the policy's changes from each run to the next, use {whole}."
        faulty = [run for run in self.runs if run.diagnostics]
        for run in faulty[: rows and _FAULTS_SHOWN]:
            yield f"With {_point(run)}: {_fault(run)}"
        if rows and len(faulty) > _FAULTS_SHOWN:
            yield f"({counted(len(faulty) - _FAULTS_SHOWN, 'more faulty run')})"


def _short(value: Any) -> str:
    return f"{value:.7g}" if isinstance(value, float) else value_text(value)


def _point(run: SweepRun) -> str:
    return ", ".join(f"{name}={_short(value)}" for name, value in run.params.items())


def _count(count: int | None) -> str:
    return "" if count is None else f"{count:,}"


def _fault(run: SweepRun) -> str | None:
    return str(run.diagnostics[0]).split("\n  hint")[0] if run.diagnostics else None


def _remark(run: SweepRun) -> str:
    if not run.converged:
        return "FAULTY" if run.diagnostics else "NOT CONVERGED"
    shown = [
        f"{state}{'' if step is None else f' at step {step}'}: {before} -> {after}"
        for state, before, after, step in run.changes[:_CHANGES_SHOWN]
    ]
    return "; ".join([*shown, "..."] if shown and (run.policy_changes or 0) > len(shown) else shown)
