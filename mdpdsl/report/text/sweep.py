"""A sweep as text."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mdpdsl.analysis.sweep.parameter_sweep import SweepRun
from mdpdsl.core.doors import option
from mdpdsl.report.data.sweep import SweepData
from mdpdsl.report.text.layout import formats, paragraphs, printable, shortened_table, shown_rows
from mdpdsl.report.text.numbers import OwnDigits, counted, value_text
from mdpdsl.report.text.phrases import model_line, off_by

_CHANGES_SHOWN = 2
_FAULTS_SHOWN = 5


def sweep_text(sweep: SweepData, rows: int | None) -> str:
    # A sweep is read for the places where something changes, so it is shortened later.
    runs = [sweep.runs[at] for at in shown_rows(len(sweep.runs), rows and 3 * rows)]
    columns = _columns(sweep, runs)
    header = [*sweep.names, *columns]
    kept = [
        [*map(_short, run.params.values()), *cells]
        for run, *cells in zip(runs, *columns.values(), strict=True)
    ]
    align = ">" * len(sweep.names) + "".join(
        "<" if "act" in name or not name else ">" for name in columns
    )
    return paragraphs(
        f"{model_line(sweep.mdp)}\n{sweep_subject(sweep)}",
        shortened_table(header, kept, align, len(sweep.runs)),
        "\n".join(map(printable, _notes(sweep, rows))),
    )


def sweep_subject(sweep: SweepData) -> str:
    return f"{counted(len(sweep.runs), 'run')} over {' and '.join(sweep.names)}"


def sweep_shortfall(sweep: SweepData) -> str | None:
    failed = [run for run in sweep.runs if not run.converged]
    if not failed:
        return None
    why = first_fault(failed[0]) or off_by(failed[0].error_bound or 0.0)
    count = f"{len(failed):,} of {counted(len(sweep.runs), 'run')}"
    return printable(f"{count} did not converge. With {_point(failed[0])}: {why}")


def _columns(sweep: SweepData, runs: list[SweepRun]) -> dict[str, list[str]]:
    values = [getattr(run, sweep.measure) for run in runs]
    bound = max((run.error_bound or 0.0 for run in runs if run.converged), default=0.0)
    write = OwnDigits(np.array([value or 0.0 for value in values]), np.array([bound]))
    cells = [
        "" if value is None else write(value, run.error_bound or 0.0)
        for value, run in zip(values, runs, strict=True)
    ]
    columns = {sweep.measure.replace("_", " "): cells}
    if any(run.start_action for run in runs):
        columns["start action"] = [run.start_action or "" for run in runs]
    if len({run.states for run in runs} - {None}) > 1:
        columns["states"] = [_count(run.states) for run in runs]
    columns["changes"] = [_count(run.policy_changes) for run in runs]
    columns[""] = list(map(_remark, runs))
    return columns


def _notes(sweep: SweepData, rows: int | None) -> Iterator[str]:
    if sweep.measure == "mean_value":
        start = option("start")
        yield f"The model has no start, so this is the mean over all states: see {start}."
    if any((run.policy_changes or 0) > _CHANGES_SHOWN for run in sweep.runs):
        whole = formats("json")
        yield f"For more of the policy's changes from each run to the next, use {whole}."
    faulty = [run for run in sweep.runs if run.diagnostics]
    for run in faulty[: rows and _FAULTS_SHOWN]:
        yield f"With {_point(run)}: {first_fault(run)}"
    if rows and len(faulty) > _FAULTS_SHOWN:
        yield f"({counted(len(faulty) - _FAULTS_SHOWN, 'more faulty run')})"


def _short(value: Any) -> str:
    return f"{value:.7g}" if isinstance(value, float) else value_text(value)


def _point(run: SweepRun) -> str:
    return ", ".join(f"{name}={_short(value)}" for name, value in run.params.items())


def _count(count: int | None) -> str:
    return "" if count is None else f"{count:,}"


def first_fault(run: SweepRun) -> str | None:
    return str(run.diagnostics[0]).split("\n  hint")[0] if run.diagnostics else None


def _remark(run: SweepRun) -> str:
    if not run.converged:
        return "FAULTY" if run.diagnostics else "NOT CONVERGED"
    shown = [
        f"{state}{'' if step is None else f' at step {step}'}: {before} -> {after}"
        for state, before, after, step in run.changes[:_CHANGES_SHOWN]
    ]
    return "; ".join([*shown, "..."] if shown and (run.policy_changes or 0) > len(shown) else shown)
