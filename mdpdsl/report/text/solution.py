"""Values and a policy as text and HTML."""

from collections.abc import Callable, Iterator
lazy from html import escape

from mdpdsl.core.doors import option
from mdpdsl.report.data.solution import SolutionData
from mdpdsl.report.text.layout import formats, paragraphs
from mdpdsl.report.text.listing import (
    Listing,
    later_actions,
    snapshots_text,
    state_listing,
    table_columns,
    trace_listing,
)
from mdpdsl.report.text.numbers import OwnDigits, bound_text, counted, digits_for, duration, number
from mdpdsl.report.text.phrases import model_line, shortfall_of
from mdpdsl.solvers.settings import RELATIVE_TOLERANCE
lazy from mdpdsl.report.text.grid import grid_text

_HTML_ROWS = 20


class SolutionText[T: SolutionData]:
    """A summary, then a picture of the grid or else a table, then notes."""

    def __init__(self, result: T) -> None:
        self.result = result
        self.shown_errors = result.answer.errors  # holds for every number of a state's row

    def text(self, rows: int | None) -> str:
        result, pictures = self.result, self.pictures(rows)
        snapshots = result.snapshots and snapshots_text(result.mdp, result.snapshots, rows)
        return paragraphs(
            "\n".join(self.summary()),
            pictures,
            self._listing(rows).to_text(rows) if result.lists_choices or not pictures else None,
            snapshots or None,
            trace_listing(result.trace).to_text(rows) if "trace" in result.include else None,
            "\n".join(self.notes(bool(pictures))),
        )

    def html(self) -> str:
        summary, notes = (map(escape, lines) for lines in (self.summary(), self.notes(False)))
        table = self._listing(_HTML_ROWS).to_html(_HTML_ROWS)
        return f"<div><p>{'<br>'.join(summary)}</p>{table}<p>{'<br>'.join(notes)}</p></div>"

    def pictures(self, rows: int | None) -> str | None:
        """The result on the model's grid, if it has one that fits."""
        return grid_text(self.result.mdp, self.cell_writer(), self.result.action_ids, rows)

    def cell_writer(self) -> Callable[[int], str]:
        """Writes a state's value for a picture."""
        values, errors = self.result.values, self.result.answer.errors
        write = OwnDigits(values, errors, most=4)
        return lambda state: write(values[state], errors[state])

    def summary(self) -> list[str]:
        result = self.result
        if not result.answer.converged:
            outcome = "NOT CONVERGED after"
        else:
            outcome = "Converged in" if result.theta is None else "Met theta in"
        work = f"{counted(result.iterations, 'iteration')} ({result.algorithm})"
        bound = bound_text(result.error_bound)
        lines = [
            model_line(result.mdp),
            f"{outcome} {work}, {duration(result.answer.seconds)}; error bound {bound}",
        ]
        if result.start_value is not None:
            lines.append(
                f"Start value {number(result.start_value, result.start_error_bound or 0.0)}"
            )
        return lines

    def notes(self, is_picture: bool) -> Iterator[str]:
        result = self.result
        bound, tolerance = bound_text(result.error_bound), f"{result.tolerance:.2g}"
        if shortfall := shortfall_of(result.answer):
            yield shortfall
        elif result.theta is not None and result.error_bound > result.tolerance:
            yield (
                f"Theta proves nothing: the values may be off by up to {bound}."
                f" Leave out {option('theta')} to prove {tolerance}."
            )
        elif result.error_bound > RELATIVE_TOLERANCE and result.answer.own_errors is not None:
            yield "The error bound is the worst of any state. Each value shows its own digits."
        if result.answer.at_floor:
            yield (
                "More iterations would not help: rounding limits the bound where values are vast"
                " or some states are hardly ever reached."
            )
        if digits_for(result.values, result.error_bound).rough:
            yield "A ~ marks an estimate: the bound does not support its digits."
        if result.answer.stages and is_picture:
            yield f"This is the first step. For all steps, use {formats('json', 'csv')}."

    def _listing(self, rows: int | None) -> Listing:
        answer, shorten = self.result.answer, rows is not None
        columns = table_columns(self.result.first_table(), self.shown_errors, shorten)
        if answer.stages and (answer.stages.policy != answer.policy).any():
            columns.insert(2, later_actions(answer.mdp, answer.stages.policy, shorten))
        return state_listing(answer.mdp, columns)
