"""Names in CSV cells that no spreadsheet runs as formulas. Every CSV that we write uses this."""

import re

_FORMULA_STARTS = ("=", "+", "-", "@")
# A spreadsheet that splits at another separator sees no quotes in the middle of a line, so for it
# a cell starts after each of these characters.
_INNER_FORMULA = re.compile(r"""(?<=[;|\t\r\n])(?=[ "']*[-=+@])""")
_INNER_MARK = re.compile(r"""(?<=[;|\t\r\n])'(?=[ "']*[-=+@])""")


def safe_cell(text: str) -> str:
    """`text` as a cell that no spreadsheet runs as a formula, and that `cell_text` reads back."""
    marked = _INNER_FORMULA.sub("'", text)
    return f"'{marked}" if marked != text or _needs_mark(text) else text


def cell_text(cell: str) -> str:
    """The name in a cell."""
    if not cell.startswith("'"):
        return cell.strip()
    if safe_cell(unmarked := _INNER_MARK.sub("", cell[1:])) == cell:
        return unmarked
    return cell[1:] if _needs_mark(cell[1:]) else cell.strip()


def _needs_mark(text: str) -> bool:
    unmarked = text.lstrip("'")
    return unmarked.startswith(_FORMULA_STARTS) or unmarked != unmarked.strip()
