"""Tables of numbers that can be read in two ways, which are refused with the cause."""

import re
from typing import Any

from mdpdsl.core.diagnostics import Span, fault
from mdpdsl.formats.csv.cells import readings
from mdpdsl.formats.csv.kinds import TRUTHS, cell_at, is_label, is_period, is_value
from mdpdsl.formats.csv.table import Sheet, heading_key

EMPTY_CELL = ("a number is missing here", "fill every cell, with 0 if need be")

_SUM = re.compile(r"(?:grand)?total[se]?|totaal|sum|summe|somme|suma|gesamt|all")
_MEANS = ("average", "mean")
_YEARS = range(1900, 2200)
_MOST_HEADINGS = 1000  # rows
_PRINTED = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


def is_spaced(lines: list[str]) -> bool:
    """Whether spaces separate numbers, and do not group the digits of one."""
    wide: dict[int, list[str]] = {}
    has_single = False
    for number, line in enumerate(lines, 1):
        cells = [cell.strip('"') for cell in re.findall(r"[^ \r\n]+", line)]
        if len(cells) > 1 and all(_PRINTED.fullmatch(c) or c.casefold() in TRUTHS for c in cells):
            wide[number] = cells
        else:
            has_single |= is_value(line)
    texts = [lines[number - 1].strip() for number in wide]
    if not all(is_value(text) and "  " not in text for text in texts):
        return True
    is_table = not has_single and len(set(map(len, wide.values()))) == 1
    if not is_table or any(re.search(" 0[0-9]", text) for text in texts):
        return False
    first = min(wide)
    message = f"`{texts[0]:.40}` may be one number, or {len(wide[first])}"
    hint = "write one number without spaces, or put semicolons between several"
    span = Span(first, 1, first, len(lines[first - 1].rstrip()) + 1)
    raise fault("ambiguous-number", message, span, hint)


def refuse_lost_row(sheet: Sheet, first: int, labels: int, columns: list[int]) -> None:
    """A row with words and no numbers could pass for a title or a header."""
    if not first:
        return
    above, has_labels = sheet.rows[first - 1], labels not in columns
    label = cell_at(above, labels) if has_labels else next(filter(None, map(str.strip, above)))
    if has_labels and not (is_label(label) or is_period(label)):
        return
    if not has_labels and re.match(r"#|[(\[].*[)\]]$", label):  # a comment, or a unit
        return
    top = first - 1
    while top > max(first - _MOST_HEADINGS, 0) and sheet.lines[top - 1] == sheet.lines[top] - 1:
        top -= 1
    is_bare = not any(cell_at(above, column) for column in columns)
    is_tight = len(sheet.rows[first]) > 1 and not _is_spaced_out(sheet, first)

    def is_header(row: int) -> bool:
        is_full = all(cell_at(sheet.rows[row], column) for column in columns)
        corner = cell_at(sheet.rows[row], labels)
        is_prose = is_tight and _is_spaced_out(sheet, row)
        is_prose |= sheet.separator == " " and len(sheet.rows[row]) > len(sheet.rows[first])
        may_be_title = not corner or corner.endswith(":") or is_prose
        may_be_title |= not has_labels and corner.startswith(("#", "sep="))
        return is_full and (is_bare or not may_be_title)

    below = [len(cell_at(row, labels)) for row in sheet.rows[first : first + 3]]
    is_like_labels = has_labels and len(below) > 1 and set(below) == {len(label)}
    if any(map(is_header, range(top, first - 1))) or (is_bare and is_like_labels):
        message = f"`{label:.40}` may be a heading, or a row whose numbers are missing"
        hint = "give its numbers; if it is a heading, put an empty line above it, or remove it"
        raise fault("ambiguous-table", message, sheet.span(first - 1, labels), hint)


def refuse_totals(sheet: Sheet, header: list[str], left: int, columns: list[int]) -> None:
    last = len(sheet.rows) - 1
    label = heading_key(cell_at(sheet.rows[last], left))
    if last and left not in columns and (_SUM.fullmatch(label) or label in _MEANS):
        span = sheet.span(last, left)
        raise fault("ambiguous-table", "the last row looks like a total", span, "remove it")
    if len(columns) > 2 and _SUM.fullmatch(heading_key(cell_at(header, columns[-1]))):
        span = sheet.span(0, columns[-1])
        hint = "remove it, or give it another heading"
        raise fault("ambiguous-table", "the last column looks like a total", span, hint)


def refuse_lost_cells(sheet: Sheet, first: int) -> None:
    """In a single column, a damaged cell could pass for a heading, or for an empty row."""
    filled = {at for row in sheet.rows[first:] for at, cell in enumerate(row) if cell.strip()}
    if len(filled) > 1:
        return
    heading = cell_at(sheet.rows[first - 1], min(filled)) if first else ""
    if re.search(
        r"[0-9][.,][0-9]+\s*$" if first < 2 else r"\s[0-9]{1,3}([.,][0-9]+)?\s*$", heading
    ):
        message = f"`{heading.strip():.40}` may be a heading, or the first number"
        raise fault("ambiguous-table", message, sheet.span(first - 1, 0), "correct or remove it")
    lines = re.split(r"\r\n?|\n", sheet.text)
    for line in range(sheet.lines[max(first - 1, 0)], len(lines) + 1):
        is_empty = not lines[line - 1].strip(f'" \t\u00a0{sheet.separator}')
        if lines[line - 1] == '""' or (is_empty and line < sheet.lines[-1]):
            hint = "in a single column an empty line is an empty cell: fill it, or remove the line"
            raise fault("bad-number", EMPTY_CELL[0], Span(line, 1, line, 2), hint)


def refuse_split_decimals(sheet: Sheet, first: int) -> None:
    """One column with decimal commas looks like two columns."""
    lines = [",".join(row) for row in sheet.rows[first:]]
    split = [at for at, line in enumerate(lines) if "," in line]
    if not split or not all(_could_be_one_number(line) for line in lines):
        return
    row = first + split[0]
    if len(sheet.rows[row]) == 1 or _is_spaced_out(sheet, row):
        return  # quoted, or with a space after the comma
    if (
        len(split) < len(lines)
        or (first and len(sheet.rows[first - 1]) == 1)
        or any(re.search(",0[0-9]" if first else ",0[0-9]|[^-0-9,]", line) for line in lines)
        or all(re.match("0,[1-9]", line) for line in lines)
    ):
        message = f"`{lines[split[0]]}` may be one number with a decimal comma, or two numbers"
        hint = "write one number with a decimal point, or put a space after the comma between two"
        raise fault("ambiguous-number", message, sheet.span(row, 0), hint)


def _is_spaced_out(sheet: Sheet, row: int) -> bool:
    """Whether a space follows the row's first separator."""
    return sheet.span(row, 1).column > sheet.span(row, 0).end_column + 1


def _could_be_one_number(line: str) -> bool:
    return "," in readings(line) and not re.search(r", |,$", line)


def refuse_numbered_header(sheet: Sheet, table: list[list[Any]], has_labels: bool) -> None:
    """For a table without a header: a first row that counts upward may be one."""
    top, width = table[0], len(table[0])
    if len(table) == 1 or {type(value) for value in top} != {int}:
        return
    if top != list(range(top[0], top[0] + width)):
        return
    has_reals = any(isinstance(value, float) for row in table for value in row)
    # A program that writes `2.0`, or sixteen digits, would have written the first row as reals too.
    is_printed = any(re.search(r"\.(?:0|[0-9]{16,})$", cell) for row in sheet.rows for cell in row)
    is_square = top[0] in (0, 1) and len(table) == width + 1
    is_pivot = has_labels and (width > 2 or has_reals or top[0] in _YEARS)
    if (top[0] == 0 and is_printed) or (width > 1 and (is_pivot or (is_square and has_reals))):
        hint = "if it numbers the columns, remove it; if not, write its numbers as in 1.0"
        raise fault("ambiguous-table", "the first row may be a header", sheet.span(0, 0), hint)
