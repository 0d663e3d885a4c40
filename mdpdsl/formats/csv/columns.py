"""The columns of a table of transitions, found by their headings."""

from collections import Counter
from collections.abc import Mapping
from itertools import chain
from unicodedata import normalize

import numpy as np

from mdpdsl.core.arrays import Floats
from mdpdsl.core.diagnostics import Diagnostic, OptionError, Span, did_you_mean, fault
from mdpdsl.core.doors import option
from mdpdsl.formats.common.faults import first_faults, refuse, warning
from mdpdsl.formats.csv.cells import NotANumber, NumberReader, readings
from mdpdsl.formats.csv.escaping import cell_text
from mdpdsl.formats.csv.kinds import cell_at, is_label
from mdpdsl.formats.csv.table import SEPARATORS, Sheet, first_lines, heading_key, loose_cells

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
_ROW_NUMBERS = {"", "id", "index", "row", "line", "no", "nr", "unnamed0"}
_SKIP = "skip"


def _header_hint() -> str:
    header = "state,action,next_state,probability,reward"
    return f"head the columns `{header}`, or name them with {option('columns')}"


class Columns:
    """The rows below the header, by column. Rows count from 0."""

    def __init__(self, text: str, named: Mapping[str, str]) -> None:
        self._named = named = {heading: _role(heading, word) for heading, word in named.items()}
        sheet = Sheet.from_header(text, lambda cells: not _missing(cells, named))
        if sheet is None:
            raise _no_header(text, named)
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
        for heading in self._named:
            if not _matches(heading, self._header):
                hint = did_you_mean(heading, self._header) or "it has " + ", ".join(
                    self._header[:20]
                )
                message = f"the header has no column `{heading}`"
                raise fault("missing-column", message, self._sheet.span(0, 0), hint)
        found: dict[str, int] = {}
        for at, role in enumerate(_roles(self._header, self._named)):
            if role in found:
                both = " and ".join(f"`{self._header[k].strip()}`" for k in (found[role], at))
                message = f"the columns {both} both give the {role}"
                hint = f"rename one, or leave it out with {option('columns', {'HEADING': _SKIP})}"
                raise fault("repeated-column", message, self._sheet.span(0, at), hint)
            if role and role != _SKIP:
                found[role] = at
        return found

    def refuse_unused(self) -> None:
        """Numbers that are left out would change the answer. Text gets a warning."""
        roles = _roles(self._header, self._named)
        filled: dict[int, list[str]] = {at: [] for at, role in enumerate(roles) if not role}
        for row in map(self._sheet.rows.__getitem__, self._rows) if filled else ():
            is_remark = not cell_at(row, self._at["next_state"]) and row[0].startswith("#")
            for at, cell in enumerate(row):
                if at in filled and cell.strip() and not is_remark:
                    filled[at].append(cell.strip())
        for at, cells in filled.items():
            heading, span = cell_at(self._header, at), self._sheet.span(0, at)
            if _are_numbers(cells) and not _numbers_rows(cells, heading, at):
                name = heading or str(at + 1)
                message = f"the column `{name}` holds numbers, but is not used"
                used, skipped = (option("columns", {name: role}) for role in ("reward", _SKIP))
                hint = f"say what it is, as in {used}, or give {skipped}"
                raise fault("unused-column", message, span, hint)
            if heading_key(heading) not in _REMARKS and len(self.warnings) < 10:
                message = f"the column `{heading}` is not used"
                self.warnings.append(warning("unused-column", message, span))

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


def _role(heading: str, word: object) -> str:
    key = heading_key(word) if isinstance(word, str) else ""
    if key == _SKIP or key in _ROLES:
        return _ROLES.get(key, _SKIP)
    known = [*_SPELLINGS, _SKIP]
    hint = did_you_mean(key, known)
    if key and not hint and heading_key(heading) in _ROLES:
        hint = f"the file's heading comes first: {word}={heading}"
    message = f"`columns` must give `{heading}` one of {', '.join(known)}, not {word!r:.40}"
    raise OptionError(Diagnostic("bad-option", message, hint=hint))


def _matches(name: str, header: list[str]) -> list[int]:
    """The columns with this heading, or else with one like it, or else with this number."""
    key = heading_key(name)
    return (
        [at for at, cell in enumerate(header) if cell.strip() == name]
        or [at for at, cell in enumerate(header) if key and heading_key(cell) == key]
        or [at for at in range(len(header)) if str(at + 1) == name]
    )


def _roles(header: list[str], named: Mapping[str, str]) -> list[str | None]:
    given = {at: role for name, role in named.items() for at in _matches(name, header)}
    return [given.get(at) or _ROLES.get(heading_key(cell)) for at, cell in enumerate(header)]


def _are_numbers(cells: list[str]) -> bool:
    """Whether there are numbers, and words are not the greater part."""
    counts = Counter(cells)
    words = sum(count for cell, count in counts.items() if is_label(cell))
    return 2 * words <= len(cells) and any(map(readings, counts))


def _numbers_rows(cells: list[str], heading: str, at: int) -> bool:
    """Sorting or filtering leaves gaps in the numbers of rows: then only the heading tells."""
    if heading_key(heading) in _ROW_NUMBERS and (heading or not at):
        return all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)
    counts_up = any(cells == [str(k + n) for n in range(len(cells))] for k in (0, 1))
    return counts_up and (not at or len(cells) > 2)


def _missing(cells: list[str], named: Mapping[str, str]) -> list[str]:
    roles = _roles(cells, named)
    return [role for role in _NAMES if role not in roles]


def _no_header(text: str, named: Mapping[str, str]) -> Exception:
    lines = enumerate(first_lines(text), start=1)
    tries = [(number, loose_cells(line, each)) for number, line in lines for each in SEPARATORS]
    line, cells = min(tries, key=lambda each: len(_missing(each[1], named)), default=(1, []))
    missing = _missing(cells, named)
    if len(missing) > 1:
        return fault("no-header", "the table has no header", Span(1, 1, 1, 2), _header_hint())
    unknown = [cell.strip() for cell in cells[:100] if heading_key(cell) not in _ROLES]
    misspelt = next((cell for cell in unknown if did_you_mean(cell, missing)), None)
    hint = f"if `{misspelt}` is that column, rename it" if misspelt else _header_hint()
    message = f"the header has no column `{missing[0]}`"
    return fault("missing-column", message, Span(line, 1, line, 2), hint)
