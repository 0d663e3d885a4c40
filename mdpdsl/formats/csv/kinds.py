"""Tells the labels in a table of numbers from its values."""

import re

from mdpdsl.formats.csv.cells import readings
from mdpdsl.formats.csv.table import heading_key

TRUTHS = {"true": True, "false": False}

_MISSING = {
    *("na", "nan", "null", "none", "missing", "unknown", "tbd", "inf", "infinity"),
    *("div0", "value", "ref", "num", "name"),
}
_TIME = r"[0-9]{1,2}(?::[0-9]{2}){1,2}(?:\.[0-9]+)?(?: ?[AP]M|Z|[-+][0-9:]{4,5})?"
_DATE = r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}|[0-9]{4} ?-? ?[QWH][0-9]{1,2}"
_PERIOD = re.compile(
    rf"(?:{_DATE})(?:[ T]{_TIME})?|{_TIME}(?: ?[-\u2013] ?{_TIME})?"
    r"|[0-9]+(?: ?[-\u2013] ?[0-9]+|\+|st|nd|rd|th)|[(\[][-0-9.inf]+, [-0-9.inf]+[)\]]",
    re.IGNORECASE,
)


def cell_at(row: list[str], column: int) -> str:
    return row[column].strip() if column < len(row) else ""


def is_value(cell: str) -> bool:
    return bool(readings(cell)) or cell.strip().casefold() in TRUTHS


def is_label(cell: str) -> bool:
    """Words, and not a number that is mistyped or a spreadsheet's mark for a missing one."""
    key = heading_key(cell)
    is_mark = key in _MISSING and (cell.strip().startswith("#") or key not in ("value", "name"))
    has_words = re.search(r"[^\W\d_]{3}|^\s*(?![oOl]\s*[.,]?[0-9.,]+\s*$)[^\W\d]", cell)
    return bool(has_words) and not is_mark and not is_value(cell)


def is_heading(row: list[str]) -> bool:
    return any(map(is_label, row)) and not any(map(is_value, row))


def is_period(cell: str) -> bool:
    """A date, a time, a range or a rank. Among numbers, it may be a mangled one."""
    return bool(_PERIOD.fullmatch(cell))
