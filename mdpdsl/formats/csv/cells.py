"""Numbers as spreadsheets show them: `0,7`, `70%`, `1/3`, `$1,250.00`, `(5)`."""

import math
import re
from collections.abc import Iterable
from functools import cached_property

Number = int | float

_CURRENCY = r"(?:[$\u20ac\u00a3\u00a5\u20b9]|R\$|USD|EUR|GBP|CHF|kr\.?|z\u0142|K\u010d)"
_SHOWN = re.compile(
    rf"(?P<sign>[-+]?) ?{_CURRENCY}? ?(?P<inner_sign>[-+]?)"
    rf"(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.])?)(?:[eE](?P<exponent>[-+]?[0-9]{{1,4}}))?"
    rf"(?: ?/ ?(?P<divisor>[0-9]+))? ?(?:(?P<percent>%)|{_CURRENCY})?(?P<last_sign>-?)"
)
# What programs write, a million times in a large table.
_PLAIN = re.compile(
    r"-?(?:(?P<whole>[0-9]{1,18})|0\.[0-9]+|[0-9]{1,30}\.(?:[0-9]{1,2}|[0-9]{4,})(?:e-[0-9]{1,3})?)"
)
_WITH_MARK = {
    mark: re.compile(
        rf"(?P<whole>[0-9]*|[1-9][0-9]{{0,2}}(?P<gap>[{other}' ])"
        rf"(?:[0-9]{{2,3}}(?P=gap))*[0-9]{{3}})"
        rf"(?:[{mark}](?P<fraction>[0-9]*))?"
    )
    for mark, other in (".,", ",.")
}
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u00a0\u202f\u2009\u2019", "--   '") | {
    wide: wide - 0xFEE0
    for wide in range(0xFF01, 0xFF5F)  # the full-width forms of ASCII
}
_LONGEST = 400


class NotANumber(Exception):
    """Why a cell cannot be read: its code, message and hint."""


class NumberReader:
    """Reads a file's cells. Those that can be read in only one way tell its decimal mark."""

    def __init__(self, cells: Iterable[str], separator: str) -> None:
        """`cells` is gone through only if some cell can be read in two ways."""
        self._cells, self._separator = cells, separator

    @cached_property
    def _mark(self) -> str | None:
        clues = (found for found in map(readings, set(self._cells)) if len(found) == 1)
        marks = {mark for found in clues for mark in found}
        return marks.pop() if len(marks) == 1 else None

    def __call__(self, cell: str) -> Number:
        found = readings(cell)
        shown = cell.strip()[:40]
        if not found:
            hint = "write it as in 0.25, 25% or 1/4"
            raise NotANumber("bad-number", f"`{shown}` is not a number", hint)
        if len(set(found.values())) == 1:
            return next(iter(found.values()))
        if self._separator in (",", " ") and "." in cell and self._mark != ",":
            return found["."]
        if self._mark:
            return found[self._mark]
        low, high = sorted(found.values(), key=abs)
        hint = "leave out the thousands separator, or give a fourth decimal"
        raise NotANumber("ambiguous-number", f"`{shown}` may mean {low} or {high}", hint)


def readings(cell: str) -> dict[str, Number]:
    """The cell's value under each decimal mark that makes sense of it."""
    text = cell.strip()
    if len(text) > _LONGEST:
        return {}
    if plain := _PLAIN.fullmatch(text):
        return dict.fromkeys(".,", int(text)) if plain["whole"] else {".": float(text)}
    text = " ".join(text.translate(_TYPOGRAPHY).removeprefix("'").split())
    if re.fullmatch(rf"{_CURRENCY} ?-|- ?{_CURRENCY}", text):  # zero in the accounting format
        return dict.fromkeys(".,", 0)
    if debit := re.fullmatch(rf"{_CURRENCY}? ?\(([^-+]*)\)", text):
        text = "-" + debit[1].strip()
    shown = _SHOWN.fullmatch(text)
    if not shown or len(signs := shown["sign"] + shown["inner_sign"] + shown["last_sign"]) > 1:
        return {}
    found: dict[str, Number] = {}
    for mark, pattern in _WITH_MARK.items():
        parts = pattern.fullmatch(shown["digits"])
        if parts and (parts["whole"] or parts["fraction"]):
            whole = re.sub("[^0-9]", "", parts["whole"])
            value = _value(signs + whole, parts["fraction"], shown)
            if value is not None:
                found[mark] = value
    return found


def _value(whole: str, fraction: str | None, shown: re.Match[str]) -> Number | None:
    exponent = int(shown["exponent"] or 0) - (2 if shown["percent"] else 0)
    value = float(f"{whole}.{fraction or 0}e{exponent}")
    if shown["divisor"]:
        divisor = float(shown["divisor"])
        value = value / divisor if divisor else math.nan
    elif fraction is None and not exponent and abs(value) < 2**63:
        return int(whole)
    return value if math.isfinite(value) else None
