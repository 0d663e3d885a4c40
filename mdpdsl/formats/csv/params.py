"""A table of numbers, as the value of a param."""

import re
from collections import Counter
from dataclasses import replace
from itertools import chain
from typing import Any

from mdpdsl.core.diagnostics import fault
from mdpdsl.core.files import decode_text
from mdpdsl.formats.csv import ambiguities as doubts
from mdpdsl.formats.csv.cells import NotANumber, NumberReader
from mdpdsl.formats.csv.kinds import TRUTHS, cell_at, is_heading, is_label, is_period, is_value
from mdpdsl.formats.csv.table import SEPARATORS, Sheet, first_lines, loose_cells


def read_numbers(text: str | bytes) -> list[Any]:
    """A table of numbers as a list of rows, or as a flat list if it is one row or one column."""
    return numbers_of(decode_text(text).replace("\r\r\n", "\n"))


def numbers_of(text: str) -> list[Any]:
    """Leaves out a title, a header and columns of text."""
    separator = _separator(text)
    sheet = Sheet.split(text, separator)
    first = next((at for at, row in enumerate(sheet.rows) if not _is_above(row, separator)), None)
    if first is None:
        raise fault("no-numbers", "the file has no numbers")
    if separator == "," and not text.startswith("sep=,"):
        doubts.refuse_split_decimals(sheet, first)
    doubts.refuse_lost_cells(sheet, first)
    header, top_line = _header(sheet, first), sheet.lines[first]
    whole, sheet = sheet, replace(sheet, rows=sheet.rows[first:], lines=sheet.lines[first:])
    sheet, left, columns = _without_labels(sheet, header)
    doubts.refuse_lost_row(whole, first, left, columns)
    doubts.refuse_totals(sheet, header, left, columns)
    cells = [[cell_at(row, column) for column in columns] for row in sheet.rows]
    is_separated = text.startswith("sep=") or any(len(row) > 1 for row in sheet.rows)
    read = NumberReader(chain.from_iterable(cells), separator if is_separated else "")

    def number(row: int, at: int) -> Any:
        cell = cells[row][at]
        if cell.casefold() in TRUTHS:
            return TRUTHS[cell.casefold()]
        try:
            return read(cell)
        except NotANumber as problem:
            code, message, hint = problem.args
            if not cell:
                message, hint = doubts.EMPTY_CELL
            raise fault(code, message, sheet.span(row, columns[at]), hint) from None

    table = [[number(row, at) for at in range(len(columns))] for row in range(len(cells))]
    if not (header and all(cell_at(header, at) for at in columns)) and sheet.lines[0] == top_line:
        doubts.refuse_numbered_header(sheet, table, has_labels=left not in columns)
    return list(chain.from_iterable(table)) if 1 in (len(table), len(columns)) else table


def _separator(text: str) -> str:
    """The one that splits the first lines into the most numbers. A comma may also be a mark."""
    if declared := re.match(r'"?sep=([\t;,|])', text):
        return declared[1]
    lines = [line[:10_000] for line in first_lines(text)]
    score: Counter[str] = Counter()
    for line in lines:
        for separator in ("\t", ";", "|", ",", " "):
            cells = loose_cells(line, separator)
            if len(cells) > 1 and any(map(is_value, cells[:50])):
                score[separator] += 1
                break
    # Spaces also pad cells and group digits, so they count only if there is nothing else.
    if score.keys() == {" "} and doubts.is_spaced(lines):
        return " "
    return max((",", *SEPARATORS), key=score.__getitem__)


def _is_above(row: list[str], separator: str) -> bool:
    """Spaces cut the comment that `np.savetxt` writes into words, of which some may be numbers."""
    return is_heading(row) or (separator == " " and row[0] == "#")


def _header(sheet: Sheet, first: int) -> list[str]:
    """With an empty cell over the rows' names, where R leaves it out and quotes the names."""
    header, row = sheet.rows[first - 1] if first else [], sheet.rows[first]
    if header and len(header) == len(row) - 1 and row[0].isdecimal():
        name, number = (sheet.span(first, at) for at in (0, 1))
        widths = (name.end_column - name.column, number.end_column - number.column)
        if widths == (len(row[0]) + 2, len(row[1])):
            return ["", *header]
    return header


def _without_labels(sheet: Sheet, header: list[str]) -> tuple[Sheet, int, list[int]]:
    """The rows that hold the numbers, their first filled column, and the columns of numbers."""
    filled = [[at for at, cell in enumerate(row) if cell.strip()] for row in sheet.rows]
    left, right = min(row[0] for row in filled), max(row[-1] for row in filled)
    if (right - left + 1) * len(filled) > 4 * sum(map(len, filled)) + 100:
        longest = max(range(len(filled)), key=lambda row: filled[row][-1])
        span = sheet.span(longest, right)
        raise fault("bad-number", "this row is much longer than the others", span)
    if len(filled) == 1 and left < right and all(cell_at(header, at) for at in filled[0]):
        # A single row has no empty columns: under a heading, an empty cell lacks its number.
        headed = [at for at, cell in enumerate(header) if cell.strip()]
        left, right = min(left, headed[0]), max(right, headed[-1])
    below = [cell_at(row, left) for row in sheet.rows[1:]]
    counts_rows = below in ([str(n + k) for n in range(len(below))] for k in (0, 1))
    has_labels = any(is_label(cell) or is_period(cell) for cell in below) and not any(
        map(is_value, below)
    )
    has_corner = not cell_at(header, left) and all(
        cell_at(header, c + 1) for c in range(left, right)
    )
    if not cell_at(sheet.rows[0], left) and (has_labels or (counts_rows and len(below) > 1)):
        # An empty corner: the first row and the first column are both labels, even if numbers.
        sheet, has_corner = replace(sheet, rows=sheet.rows[1:], lines=sheet.lines[1:]), True

    def is_text(column: int) -> bool:
        cells = [cell for row in sheet.rows if (cell := cell_at(row, column))]
        if len(sheet.rows) == 1 and column != left:  # it may be a word in place of one number
            is_note = column == right and bool(header) and not re.search("[0-9]", "".join(cells))
            return is_note and any(map(is_label, cells))
        has_periods = bool(cells) and all(map(is_period, cells))
        return (any(map(is_label, cells[:9])) or has_periods) and not any(map(is_value, cells))

    first = left + (has_corner and left < right)
    columns = [column for column in range(first, right + 1) if not is_text(column)] or [right]
    return sheet, left, columns
