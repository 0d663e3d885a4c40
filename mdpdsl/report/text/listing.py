"""State tables, traces and snapshots as tables for a person, in text or HTML."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple
lazy from html import escape

import numpy as np

from mdpdsl.core.arrays import NO_ACTION, ActionIds, Floats, Integers
from mdpdsl.model.answer import Snapshot, TraceRow
from mdpdsl.model.labels import Variable
from mdpdsl.model.mdp import MDP
from mdpdsl.report.data.tables import HEADINGS, StateTable, holds_actions
from mdpdsl.report.text.layout import (
    GAP,
    left_out,
    paragraphs,
    shortened_table,
    shown_rows,
    with_gap,
)
from mdpdsl.report.text.numbers import OwnDigits, bound_text, digits_for, duration
from mdpdsl.solvers.lookahead import QRows
lazy from mdpdsl.report.text.grid import grid_text

_MOST_IN_A_CELL = 6
_MOST_SNAPSHOTS = 4


class Column(NamedTuple):
    heading: str
    align: str
    cell: Callable[[int], str]  # of the row at this position


class Listing(NamedTuple):
    """A table whose cells are written only for the rows that are shown."""

    columns: Sequence[Column]
    length: int

    def to_text(self, rows: int | None) -> str:
        header = [column.heading for column in self.columns]
        align = "".join(column.align for column in self.columns)
        return shortened_table(header, self._cells(rows), align, self.length)

    def to_html(self, rows: int) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

        head = row("th", [column.heading for column in self.columns])
        body = "".join(row("td", cells) for cells in with_gap(self._cells(rows), self.length))
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"

    def _cells(self, rows: int | None) -> list[list[str]]:
        return [[each.cell(row) for each in self.columns] for row in shown_rows(self.length, rows)]


def state_listing(mdp: MDP, columns: Sequence[Column]) -> Listing:
    """A row for each state: its variables, then `columns`."""

    def column(variable: Variable, stored: Integers) -> Column:
        align = "<" if variable.symbols or variable.is_bool else ">"
        return Column(variable.name, align, lambda state: variable.text(int(stored[state])))

    variables = map(column, mdp.states.schema.variables, mdp.states.columns, strict=False)
    return Listing([*variables, *columns], len(mdp.states))


def table_columns(table: StateTable, errors: Floats, shorten: bool) -> list[Column]:
    """The columns of a table whose numbers are within their state's error of the truth."""
    mdp, write = table.mdp, OwnDigits(table.columns["values"], errors)

    def column(key: str) -> Column:
        heading, entries = HEADINGS.get(key, key).replace("_", " "), table.columns[key]
        if holds_actions(entries):
            return Column(heading, "<", lambda state: _action(mdp, entries[state]))
        return Column(heading, ">", lambda state: write(entries[state], errors[state]))

    def tied(rows: QRows, state: int) -> str:
        choices = slice(*rows.start[state : state + 2])
        actions = rows.action[choices][rows.ties[choices]]
        return _joined(list(map(mdp.actions.label, actions)), shorten)

    def best_first(rows: QRows, state: int) -> str:
        start, action, q, _, doubts = rows
        ranked = sorted(range(*start[state : state + 2]), key=lambda c: -mdp.objective.sign * q[c])
        texts = [f"{mdp.actions.label(action[c])} {write(q[c], doubts[c])}" for c in ranked]
        return _joined(texts, shorten)

    columns = list(map(column, table.columns))
    if table.ties:
        columns.append(Column("ties", "<", partial(tied, table.ties)))
    if table.q:
        columns.append(Column("q", "<", partial(best_first, table.q)))
    return columns


def later_actions(mdp: MDP, stages: ActionIds, shorten: bool) -> Column:
    """How each state's action changes after the first step."""

    def changes(state: int) -> str:
        actions = stages[:, state]
        steps = (np.flatnonzero(np.diff(actions)) + 1).tolist()
        return _joined([f"{step}: {_action(mdp, actions[step])}" for step in steps], shorten)

    return Column("from step: action", "<", changes)


def trace_listing(trace: Sequence[TraceRow]) -> Listing:
    columns = [
        Column("iteration", ">", lambda row: str(trace[row].iteration)),
        Column("residual", ">", lambda row: f"{trace[row].residual:.3g}"),
        Column("error bound", ">", lambda row: bound_text(trace[row].error_bound)),
        Column("policy changes", ">", lambda row: str(trace[row].policy_changes)),
        Column("time", ">", lambda row: duration(trace[row].seconds)),
    ]
    return Listing(columns, len(trace))


def snapshots_text(mdp: MDP, snapshots: Sequence[Snapshot], rows: int | None) -> str:
    """The first and last snapshots. They are the algorithm's own numbers, so no bound applies."""
    kept = [snapshots[each] for each in shown_rows(len(snapshots), rows and _MOST_SNAPSHOTS)]
    write = digits_for([snapshot.values for snapshot in kept], most=4)
    rest = left_out(len(snapshots) - len(kept), "snapshot", ["json"])

    def picture(each: Snapshot) -> str | None:
        return grid_text(mdp, lambda state: write(each.values[state]), each.policy, rows)

    pictures = list(map(picture, kept))
    if all(pictures):
        titles = (f"After {_title(each)}" + f" ({each.kind})" * bool(each.kind) for each in kept)
        return paragraphs(*map("{}:\n{}".format, titles, pictures, strict=False), rest)

    def columns(each: Snapshot) -> tuple[Column, Column]:
        values = Column(_title(each), ">", lambda state: write(each.values[state]))
        return values, Column(each.kind or "", "<", lambda state: _action(mdp, each.policy[state]))

    listing = state_listing(mdp, [column for each in kept for column in columns(each)])
    return paragraphs(listing.to_text(rows), rest)


def _title(snapshot: Snapshot) -> str:
    if snapshot.sweep is None:
        return f"iteration {snapshot.iteration}"
    return f"sweep {snapshot.sweep}"


def _action(mdp: MDP, action: int) -> str:
    return "(terminal)" if action == NO_ACTION else mdp.actions.label(action)


def _joined(texts: Sequence[str], shorten: bool) -> str:
    if shorten and len(texts) > _MOST_IN_A_CELL:
        return f"{', '.join(texts[: _MOST_IN_A_CELL - 1])}, {GAP} ({len(texts):,} in all)"
    return ", ".join(texts)
