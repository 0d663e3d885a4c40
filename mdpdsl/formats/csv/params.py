"""A table of numbers, as the value of a param. One that can be read in two ways is refused."""

import re
from dataclasses import replace
from itertools import chain
from typing import Any

from mdpdsl.core.diagnostics import ModelError, Span, fault
from mdpdsl.core.files import decode_text
from mdpdsl.formats.csv.cells import TRUTHS, heading_key, is_label, is_period, is_value, readings
from mdpdsl.formats.csv.table import CsvTable

_SUM = re.compile(r"(?:grand)?total[se]?|totaal|sum|summe|somme|suma|gesamt|all")
_YEARS = range(1900, 2200)
# R leaves the corner out of the header, and quotes the names of rows but no number.
_NUMBERED_BY_R = re.compile(r'\s*"\d+"[\t;|, ]+[^" ]')


def read_numbers(text: str | bytes) -> list[Any]:
    """A list of rows, or a flat list for one row or one column, without headings and labels."""
    whole = CsvTable.of_numbers(decode_text(text).replace("\r\r\n", "\n"))
    _refuse_split_decimals(whole)
    left, right = _filled_columns(whole)
    if left == right:
        _refuse_lost_cells(whole, left)
    table, columns = _without_labels(whole, left, right)
    _refuse_lost_row(whole, left, columns)
    _refuse_totals(table, left, columns)
    numbers = table.numbers(columns, TRUTHS)
    if table is whole and not all(table.cell(-1, column) for column in columns):
        _refuse_numbered_header(table, numbers, has_labels=left not in columns)
    if 1 in (len(table.body), len(columns)):
        return list(chain.from_iterable(numbers))
    return list(map(list, zip(*numbers, strict=True)))


def _filled_columns(table: CsvTable) -> tuple[int, int]:
    """The first and the last column in which the body has anything."""
    filled = [[at for at, cell in enumerate(row) if cell.strip()] for row in table.body]
    left, right = min(row[0] for row in filled), max(row[-1] for row in filled)
    if (right - left + 1) * len(filled) > 4 * sum(map(len, filled)) + 100:
        span = table.span([row[-1] for row in filled].index(right), right)
        raise fault("bad-number", "this row is much longer than the others", span)
    if len(filled) == 1 and left < right and all(table.cell(-1, at) for at in filled[0]):
        # A single row has no empty columns: under a heading, an empty cell lacks its number.
        headed = [at for at, cell in enumerate(table.header) if cell.strip()]
        return headed[0], headed[-1]
    return left, right


def _without_labels(table: CsvTable, left: int, right: int) -> tuple[CsvTable, list[int]]:
    """The table with only numbers' rows in its body, and the columns of numbers."""
    below = [cell.strip() for cell in table.cells(left)[1:]]
    has_corner = not table.cell(-1, left) and all(table.cell(-1, c + 1) for c in range(left, right))
    if not table.cell(0, left):
        counts_rows = below in ([str(n + k) for n in range(len(below))] for k in (0, 1))
        has_labels = any(is_label(cell) or is_period(cell) for cell in below)
        if (has_labels and not any(map(is_value, below))) or (counts_rows and len(below) > 1):
            # An empty corner: the first row and the first column are labels, even if numbers.
            table, has_corner = replace(table, first=table.first + 1), True
    if len(table.header) == len(table.body[0]) - 1 > 0:
        has_corner |= bool(_NUMBERED_BY_R.match(table.line(0)))

    def is_text(column: int) -> bool:
        cells = list(filter(None, map(str.strip, table.cells(column))))
        if len(table.body) == 1 and column != left:  # it may be a word in place of one number
            is_note = column == right and table.first and not re.search("[0-9]", "".join(cells))
            return bool(is_note) and any(map(is_label, cells))
        has_periods = bool(cells) and all(map(is_period, cells))
        return (any(map(is_label, cells[:9])) or has_periods) and not any(map(is_value, cells))

    first = left + (has_corner and left < right)
    return table, [at for at in range(first, right + 1) if not is_text(at)] or [right]


def _ambiguous(table: CsvTable, row: int, column: int, message: str, hint: str) -> ModelError:
    return fault("ambiguous-table", message, table.span(row, column), hint)


def _refuse_split_decimals(table: CsvTable) -> None:
    """A column with decimal commas looks like two columns."""
    rows = range(len(table.body))
    if table.separator != "," or table.text.startswith("sep=,"):
        return
    is_headed = table.first > 0 and table.lines[table.first - 1] == table.lines[table.first] - 1
    is_headed = is_headed and not re.search(", |^#|,$", table.line(-1))
    is_wider = is_headed and len(table.header) > 1 and is_value(table.cell(0, len(table.header)))
    if is_wider and all(re.fullmatch(r'[^".]*[0-9],[0-9][^".]*', table.line(row)) for row in rows):
        message = "the rows have more cells than the header, so some commas may be decimal marks"
        hint = "write decimal points, or head every column; below a title, leave a line empty"
        raise _ambiguous(table, 0, len(table.header), message, hint)
    if not all("," in readings(table.line(row)) for row in rows):
        return
    lines = [table.line(row).strip() for row in rows]
    split = [row for row in rows if "," in lines[row]]
    telling = ",0[0-9]" if table.first else ",0[0-9]|[^-0-9,]"
    if split and (
        len(split) < len(lines)
        or len(table.header) == 1
        or any(re.search(telling, line) for line in lines)
        or all(re.match("0,[1-9]", line) for line in lines)
    ):
        message = f"`{lines[split[0]]}` may be one number with a decimal comma, or two numbers"
        hint = "write one number with a decimal point, or put a space after the comma between two"
        raise fault("ambiguous-number", message, table.span(split[0], 0), hint)


def _refuse_lost_cells(table: CsvTable, column: int) -> None:
    """In a single column, a damaged cell could pass for a heading, or for an empty row."""
    heading = table.cell(-1, column)
    ending = r"[0-9][.,][0-9]+$" if table.first < 2 else r"\s[0-9]{1,3}([.,][0-9]+)?$"
    if re.search(ending, heading):
        message = f"`{heading:.40}` may be a heading, or the first number"
        raise _ambiguous(table, -1, column, message, "correct or remove it")
    top = table.lines[max(table.first - 1, 0)]
    for number, line in enumerate(table.text_lines[top:], top + 1):
        is_empty = not line.strip(f'" \t\u00a0{table.separator}')
        if line == '""' or (is_empty and number < table.lines[-1]):
            hint = "in a single column an empty line is an empty cell: fill it, or remove the line"
            raise fault("bad-number", "a number is missing here", Span(number, 1, number, 2), hint)


def _refuse_lost_row(table: CsvTable, left: int, columns: list[int]) -> None:
    """A row with words and no numbers could pass for the header."""
    has_labels = left not in columns
    label = table.cell(-1, left) if has_labels else " ".join(table.header).strip()
    is_remark = not has_labels and re.match(r"#|[(\[].*[)\]]$", label)  # a comment, or a unit
    if not label or is_remark or (has_labels and not (is_label(label) or is_period(label))):
        return
    is_bare = not any(table.cell(-1, column) for column in columns)
    gap = table.separator + " "

    def may_be_title(row: int) -> bool:
        corner = table.cell(row, left)
        is_prose = gap in table.line(row) and gap not in table.line(0) and len(table.body[0]) > 1
        is_prose |= gap == "  " and len(table.rows[table.first + row]) > len(table.body[0])
        is_remark = not has_labels and corner.startswith(("#", "sep="))
        return not corner or corner.endswith(":") or is_prose or is_remark

    lengths = [len(table.cell(row, left)) for row in range(min(3, len(table.body)))]
    is_lost = is_bare and has_labels and len(lengths) > 1 and set(lengths) == {len(label)}
    row = -2  # is there a header further up, with no empty line between?
    while not is_lost and (at := table.first + row) >= 0:
        if table.lines[at] != table.lines[at + 1] - 1:
            break
        is_full = all(table.cell(row, column) for column in columns)
        is_lost, row = is_full and (is_bare or not may_be_title(row)), row - 1
    if is_lost:
        message = f"`{label:.40}` may be a heading, or a row whose numbers are missing"
        hint = "give its numbers; if it is a heading, put an empty line above it, or remove it"
        raise _ambiguous(table, -1, left, message, hint)


def _refuse_totals(table: CsvTable, left: int, columns: list[int]) -> None:
    last = len(table.body) - 1
    label = heading_key(table.cell(last, left))
    if last and left not in columns and (_SUM.fullmatch(label) or label in ("average", "mean")):
        raise _ambiguous(table, last, left, "the last row looks like a total", "remove it")
    # The header ends in it also where R has left the corner out.
    heading = "".join(table.header[: columns[-1] + 1][-1:])
    if len(columns) > 2 and _SUM.fullmatch(heading_key(heading)):
        hint = "remove it, or give it another heading"
        raise _ambiguous(table, 0, columns[-1], "the last column looks like a total", hint)


def _refuse_numbered_header(table: CsvTable, numbers: list[list[Any]], has_labels: bool) -> None:
    """For a table without a header: a first row that counts upward may be one."""
    top, width, height = [column[0] for column in numbers], len(numbers), len(table.body)
    if height == 1 or set(map(type, top)) != {int} or top != list(range(top[0], top[0] + width)):
        return
    has_reals = any(isinstance(value, float) for column in numbers for value in column)
    # A program that writes `2.0`, or sixteen digits, would have written the first row as reals too.
    is_printed = any(re.search(r"\.(?:0|[0-9]{16,})$", cell) for row in table.body for cell in row)
    is_square = top[0] in (0, 1) and height == width + 1
    is_pivot = has_labels and (width > 2 or has_reals or top[0] in _YEARS)
    if (top[0] == 0 and is_printed) or (width > 1 and (is_pivot or (is_square and has_reals))):
        hint = "if it numbers the columns, remove it; if not, write its numbers as in 1.0"
        raise _ambiguous(table, 0, 0, "the first row may be a header", hint)
