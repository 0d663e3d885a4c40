"""The columns of a table of transitions, chosen by their headings or by the option `columns`."""

import math
from collections import Counter
from collections.abc import Mapping
from functools import cached_property, partial
from unicodedata import normalize

import numpy as np

from mdpdsl.core.arrays import Floats
from mdpdsl.core.diagnostics import Diagnostic, Span, bad_option, did_you_mean, fault
from mdpdsl.core.doors import option
from mdpdsl.formats.common.faults import MOST_FAULTS, warning
from mdpdsl.formats.csv.cells import heading_key, is_label, readings
from mdpdsl.formats.csv.table import CsvTable, columns_named

_SKIP = "skip"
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


_INFINITIES = {
    sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")
}


class TransitionColumns:
    """Each column by its role, a key of `_SPELLINGS`. It has an entry for each row of the body."""

    def __init__(self, text: str, named: Mapping[str, str]) -> None:
        named = {heading: _role(heading, word) for heading, word in named.items()}
        usual = "state,action,next_state,probability,reward"
        hint = f"head the columns `{usual}`, or name them with {option('columns')}"
        self._table = table = CsvTable.with_header(text, partial(_missing, named=named), hint)
        self.warnings: list[Diagnostic] = []
        for heading in named:
            if not _matches(heading, table.header):
                hint = did_you_mean(heading, table.header) or f"it has {table.line(-1):.200}"
                message = f"the header has no column `{heading}`"
                raise fault("missing-column", message, table.span(-1, 0), hint)
        self._roles = _roles(table.header, named)
        self._at: dict[str, int] = {}
        for at, role in enumerate(self._roles):
            if role and role != _SKIP and self._at.setdefault(role, at) != at:
                both = " and ".join(f"`{table.cell(-1, k)}`" for k in (self._at[role], at))
                message = f"the columns {both} both give the {role}"
                hint = f"rename one, or leave it out with {option('columns', {'HEADING': _SKIP})}"
                raise fault("repeated-column", message, table.span(-1, at), hint)
        headed = [at for at, role in enumerate(self._roles) if role or table.cell(-1, at)]
        table.refuse_long_rows(headed[-1] + 1)

    def __contains__(self, role: str) -> bool:
        return role in self._at

    def span(self, row: int, role: str) -> Span:
        """Of a cell, or of the header if `row` is -1."""
        return self._table.span(row, self._at.get(role, 0))

    def names(self, role: str) -> list[str]:
        return self._table.names(self._at[role], partial(normalize, "NFC"))

    @cached_property
    def numbers(self) -> dict[str, Floats]:
        """For every role but the names. NaN where a cell is empty, or there is no such column."""
        table, given = self._table, {r: at for r, at in self._at.items() if r not in _NAMES}
        found = dict.fromkeys(_SPELLINGS, np.full(len(table.body), np.nan))
        columns = table.numbers(list(given.values()), {"": math.nan, **_INFINITIES})
        for (role, at), column in zip(given.items(), columns, strict=True):
            found[role] = np.array(column, np.float64)
            if role.endswith("probability") and "%" in table.header[at]:
                found[role] /= [1 if "%" in cell else 100 for cell in table.cells(at)]
        return found

    def refuse_unused(self) -> None:
        """Numbers that are left out would change the answer. Text gets a warning."""
        table, target = self._table, self._at["next_state"]
        filled: dict[int, list[str]] = {at: [] for at, role in enumerate(self._roles) if not role}
        for number, row in enumerate(table.body if filled else ()):
            if not row[0].startswith("#") or table.cell(number, target):
                for at, cell in enumerate(row):
                    if at in filled and cell.strip():
                        filled[at].append(cell.strip())
        for at, cells in filled.items():
            heading = table.cell(-1, at)
            if _are_numbers(cells) and not _numbers_rows(cells, heading, at):
                name = heading or str(at + 1)
                message = f"the column `{name}` holds numbers, but is not used"
                used, skipped = (option("columns", {name: role}) for role in ("reward", _SKIP))
                hint = f"say what it is, as in {used}, or give {skipped}"
                raise fault("unused-column", message, table.span(-1, at), hint)
            if heading_key(heading) not in _REMARKS and len(self.warnings) < MOST_FAULTS:
                message = f"the column `{heading}` is not used"
                self.warnings.append(warning("unused-column", message, table.span(-1, at)))


def _role(heading: str, word: object) -> str:
    key = heading_key(word) if isinstance(word, str) else ""
    if key == _SKIP or key in _ROLES:
        return _ROLES.get(key, _SKIP)
    known = [*_SPELLINGS, _SKIP]
    hint = did_you_mean(key, known)
    if key and not hint and heading_key(heading) in _ROLES:
        hint = f"the file's heading comes first: {word}={heading}"
    message = f"`columns` must give `{heading}` one of {', '.join(known)}, not {word!r:.40}"
    raise bad_option(message, hint)


def _matches(name: str, header: list[str]) -> list[int]:
    """The columns with this heading, or else the one with this number."""
    return columns_named(header, name) or [at for at in range(len(header)) if str(at + 1) == name]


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
