"""The columns of a table of transitions, found by their headings."""

from collections.abc import Iterable
from itertools import chain
from unicodedata import normalize

import numpy as np

from mdpdsl.core.arrays import Floats
from mdpdsl.core.diagnostics import Diagnostic, Span, did_you_mean, fault
from mdpdsl.formats.cell_numbers import NotANumber, NumberReader
from mdpdsl.formats.spreadsheet import (
    SEPARATORS,
    Sheet,
    cell_text,
    first_lines,
    heading_key,
    loose_cells,
)
from mdpdsl.formats.table import first_faults, refuse, warning

_SPELLINGS = {
    "state": "state from fromstate currentstate current source s statefrom idstatefrom",
    "action": "action decision a idaction",
    "next_state": "nextstate next to tostate successor target newstate state' s' stateto idstateto",
    "probability": "probability prob p chance transitionprobability",
    "reward": "reward rewards r payoff profit",
    "cost": "cost costs",
    "start_probability": "startprobability initialprobability",
    "final_value": "finalvalue",
}
_ROLES = {key: role for role, keys in _SPELLINGS.items() for key in keys.split()}
_NAMES = ("state", "action", "next_state")
_REMARKS = {"", "note", "notes", "comment", "comments", "description", "remark", "remarks"}
_HEADER_HINT = "the header is `state,action,next_state,probability,reward`, or ends with `cost`"


class Columns:
    """The rows below the header, by column. Rows count from 0."""

    def __init__(self, text: str) -> None:
        sheet = Sheet.from_header(text, lambda cells: not _missing(cells))
        if sheet is None:
            raise _no_header(text)
        self.warnings: list[Diagnostic] = []
        self._header = sheet.rows[0]
        self._sheet = sheet
        self._at = self._find_roles()
        # Tables that were pasted together repeat their header.
        self._rows = [at for at, row in enumerate(sheet.rows) if row != self._header]
        self._refuse_long_rows()
        numeric = (self._cells(role) for role in self._at if role not in _NAMES)
        self._read = NumberReader(chain.from_iterable(numeric), sheet.separator)

    def __contains__(self, role: str) -> bool:
        return role in self._at

    def span(self, row: int, role: str) -> Span:
        """Of a cell, or of the header if `row` is -1."""
        return self._sheet.span(self._rows[row] if row >= 0 else 0, self._at.get(role, 0))

    def names(self, role: str) -> list[str]:
        cells = self._cells(role)
        texts = {cell: normalize("NFC", cell_text(cell)) for cell in set(cells)}
        return list(map(texts.__getitem__, cells))

    def numbers(self, role: str) -> Floats:
        """NaN where a cell is empty."""
        if role not in self:
            return np.full(len(self._rows), np.nan)
        cells = self._cells(role)
        in_percent = "%" in self._header[self._at[role]] and role.endswith("probability")
        values, problems = {}, {}
        for cell in set(cells):
            try:
                value = self._read(cell) if cell.strip() else np.nan
                values[cell] = value / 100 if in_percent and "%" not in cell else value
            except NotANumber as problem:
                problems[cell] = problem.args

        def unreadable(row: int) -> Diagnostic:
            code, message, hint = problems[cells[row]]
            return Diagnostic(code, message, self.span(row, role), hint)

        if problems:
            refuse(first_faults(np.flatnonzero([cell in problems for cell in cells]), unreadable))
        return np.fromiter(map(values.__getitem__, cells), np.float64, len(cells))

    def _cells(self, role: str) -> list[str]:
        at, rows = self._at[role], map(self._sheet.rows.__getitem__, self._rows)
        return [row[at] if at < len(row) else "" for row in rows]

    def _find_roles(self) -> dict[str, int]:
        found: dict[str, int] = {}
        for at, cell in enumerate(self._header):
            key, span = heading_key(cell), self._sheet.span
            role = _ROLES.get(key)
            if role in found:
                other = self._header[found[role]].strip()
                message = f"the columns `{other}` and `{cell.strip()}` both give the {role}"
                raise fault("repeated-column", message, span(0, at), "remove or rename one")
            if role:
                found[role] = at
            elif key not in _REMARKS and len(self.warnings) < 10:
                message = f"the column `{cell.strip()}` is not used"
                self.warnings.append(warning("unused-column", message, span(0, at)))
        return found

    def _refuse_long_rows(self) -> None:
        width = 1 + max(at for at, cell in enumerate(self._header) if cell.strip())
        rows = self._sheet.rows
        long = [
            at
            for at in self._rows
            if len(rows[at]) > width
            and "".join(rows[at][width:]).strip()
            and not rows[at][0].startswith("#")
        ]

        def too_long(row: int) -> Diagnostic:
            message = f"this row has more cells than the header's {width}"
            hint = f"a cell that holds `{self._sheet.separator}`, be it a number, needs quotes"
            return Diagnostic("bad-csv", message, self._sheet.span(row, width), hint)

        refuse(first_faults(np.array(long, np.int64), too_long))


def _missing(cells: Iterable[str]) -> list[str]:
    roles = {_ROLES.get(heading_key(cell)) for cell in cells}
    return [role for role in _NAMES if role not in roles]


def _no_header(text: str) -> Exception:
    lines = enumerate(first_lines(text), start=1)
    tries = [(number, loose_cells(line, each)) for number, line in lines for each in SEPARATORS]
    line, cells = min(tries, key=lambda attempt: len(_missing(attempt[1])), default=(1, []))
    missing = _missing(cells)
    if len(missing) > 1:
        return fault("no-header", "the table has no header", Span(1, 1, 1, 2), _HEADER_HINT)
    unknown = [cell.strip() for cell in cells[:100] if heading_key(cell) not in _ROLES]
    misspelt = next((cell for cell in unknown if did_you_mean(cell, missing)), None)
    hint = f"if `{misspelt}` is that column, rename it" if misspelt else _HEADER_HINT
    message = f"the header has no column `{missing[0]}`"
    return fault("missing-column", message, Span(line, 1, line, 2), hint)
