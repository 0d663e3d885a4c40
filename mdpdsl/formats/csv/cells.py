"""What a cell holds: a label, or a number such as `0,7`, `70%`, `1/3`, `$1,250.00` or `(5)`."""

import math
import re

Number = int | float

TRUTHS = {"true": True, "false": False}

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


def heading_key(cell: str) -> str:
    """A column's heading without its unit, letter case and spacing."""
    return re.sub(r"[(\[][^()\[\]]*[)\]]|[^\w']|_", "", cell.casefold().replace("\u2019", "'"))


def is_value(cell: str) -> bool:
    return bool(readings(cell)) or cell.strip().casefold() in TRUTHS


def is_label(cell: str) -> bool:
    """Words, and not a number that is mistyped or a spreadsheet's mark for a missing one."""
    key = heading_key(cell)
    is_mark = key in _MISSING and (cell.strip().startswith("#") or key not in ("value", "name"))
    has_words = re.search(r"[^\W\d_]{3}|^\s*(?![oOl]\s*[.,]?[0-9.,]+\s*$)[^\W\d]", cell)
    return bool(has_words) and not is_mark and not is_value(cell)


def is_period(cell: str) -> bool:
    """A date, a time, a range or a rank. Among numbers, it may be a mangled one."""
    return bool(_PERIOD.fullmatch(cell))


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
