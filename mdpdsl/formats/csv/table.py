"""The one reader of CSV. Transitions, policies and params all start from a `CsvTable`."""

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import Self

from mdpdsl.core.diagnostics import Diagnostic, Span, did_you_mean, fault
from mdpdsl.formats.common.faults import first_faults, refuse
from mdpdsl.formats.csv.cells import TRUTHS, Number, heading_key, is_label, is_value, readings
from mdpdsl.formats.csv.escaping import cell_text

_SEPARATORS = ("\t", ";", "|", ",")  # the comma is last, since it may also be a decimal mark
_HEADER_WITHIN = 100  # lines
_PRINTED = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class CsvTable:
    """The rows of a file that are not empty. They may differ in length.

    Methods count rows from the top of the body: the header is row -1, and a title is above it.
    """

    text: str
    separator: str
    rows: list[list[str]]
    lines: list[int]  # on which each of `rows` starts, from 1
    first: int = 0  # the body's place in `rows`

    @classmethod
    def with_header(cls, text: str, missing: Callable[[list[str]], list[str]], hint: str) -> Self:
        """The header is the first line in which, by some separator, no column is `missing`."""
        head, nearest = _first_lines(text), []
        for above, line in enumerate(head):
            for separator in _SEPARATORS:
                cells = _loose_cells(line, separator)
                if not (lacking := missing(cells)):
                    # A title may hold anything, such as a quote that is never closed.
                    below = "\n" * above + text[sum(map(len, head[:above])) :]
                    table = replace(cls._split(below, separator), first=1)
                    # Tables that were pasted together repeat their header.
                    return table.without(table.header.__eq__)
                if len(lacking) == 1:
                    nearest.append((above + 1, lacking[0], cells))
        if not nearest:
            raise fault("no-header", "the table has no header", Span(1, 1, 1, 2), hint)
        number, name, cells = nearest[0]
        for cell in cells[:100]:
            if did_you_mean(cell, [name]) and missing([cell]) == missing([]):
                hint = f"if `{cell.strip()}` is that column, rename it"
        message = f"the header has no column `{name}`"
        raise fault("missing-column", message, Span(number, 1, number, 2), hint)

    @classmethod
    def of_numbers(cls, text: str) -> Self:
        """The body starts at the first row that is not just words. There need be no header."""
        table = cls._split(text, _separator_of_numbers(text))
        for first, row in enumerate(table.rows):
            is_comment = table.separator == " " and row[0] == "#"  # as `np.savetxt` writes it
            if not is_comment and (any(map(is_value, row)) or not any(map(is_label, row))):
                return replace(table, first=first)
        raise fault("no-numbers", "the file has no numbers")

    @classmethod
    def _split(cls, text: str, separator: str) -> Self:
        # A quote that is never closed would swallow the rest, and this last line with it.
        stream = io.StringIO(text + '\n""', newline="")
        reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
        rows, lines, began, line, row = [], [], 1, 1, [""]
        try:
            for row in reader:
                if "".join(row).strip():
                    rows.append(list(map(sys.intern, row)))  # most cells of a large table repeat
                    lines.append(line)
                began, line = line, reader.line_num + 1
            if row == [""]:
                return cls(text, separator, rows, lines)
        except csv.Error:
            began = line
        hint = "a cell that starts with a quote must end with one"
        message = "this row has a cell that never ends, or is far too long"
        raise fault("bad-csv", message, Span(began, 1, began, 2), hint)

    def refuse_long_rows(self, width: int) -> None:
        rows = enumerate(self.body)
        long = [at for at, row in rows if len(row) > width and "".join(row[width:]).strip()]
        message = f"this row has more cells than the header's {width}"
        hint = f"a cell that holds `{self.separator}`, be it a number, needs quotes"
        refuse(first_faults(long, lambda row: self._fault(row, width, "bad-csv", message, hint)))

    def without(self, is_dropped: Callable[[list[str]], bool]) -> Self:
        """The table less some rows of its body."""
        if not any(map(is_dropped, self.body)):
            return self
        kept = [at for at, row in enumerate(self.rows) if at < self.first or not is_dropped(row)]
        rows, lines = [self.rows[at] for at in kept], [self.lines[at] for at in kept]
        return replace(self, rows=rows, lines=lines)

    @property
    def header(self) -> list[str]:
        return self.rows[self.first - 1] if self.first else []

    @cached_property
    def body(self) -> list[list[str]]:
        return self.rows[self.first :]

    @cached_property
    def text_lines(self) -> list[str]:
        return re.split(r"\r\n?|\n", self.text)

    def line(self, row: int) -> str:
        return self.text_lines[self.lines[self.first + row] - 1]

    def cell(self, row: int, column: int) -> str:
        """Without padding; empty if there is no such cell."""
        cells = self.rows[self.first + row] if 0 <= self.first + row < len(self.rows) else []
        return cells[column].strip() if column < len(cells) else ""

    def cells(self, column: int) -> list[str]:
        """One for each row of the body, as it was written."""
        return [row[column] if column < len(row) else "" for row in self.body]

    def names(self, column: int, tidy: Callable[[str], str] = str) -> list[str]:
        """One for each row of the body."""
        cells = self.cells(column)
        names = {cell: tidy(cell_text(cell)) for cell in set(cells)}
        return list(map(names.__getitem__, cells))

    def numbers(self, columns: Sequence[int], words: Mapping[str, Number]) -> list[list[Number]]:
        """`[column][row]`. A cell that is no number must be one of `words`, which may have "".

        The cells that can be read in only one way tell the decimal mark of the others.
        """
        cells = list(map(self.cells, columns))
        found = {cell: readings(cell) for cell in set(chain.from_iterable(cells))}
        marks = {mark for each in found.values() if len(each) == 1 for mark in each}
        is_split = self.text.startswith("sep=") or any(len(row) > 1 for row in self.body)
        point_decides = is_split and self.separator in ", " and marks != {","}
        values = {}
        for cell, each in found.items():
            if len(each) == 1 or (each and each["."] == each[","]):
                values[cell] = next(iter(each.values()))
            elif each and point_decides and "." in cell:
                values[cell] = each["."]
            elif each and len(marks) == 1:
                values[cell] = each[min(marks)]
            elif (word := cell.strip().casefold()) in words:
                values[cell] = words[word]
        if len(values) < len(found):
            in_order = chain.from_iterable(zip(*cells, strict=True))
            faulty = [at for at, cell in enumerate(in_order) if cell not in values]
            count = len(columns)
            refuse(first_faults(faulty, lambda k: self._no_number(k // count, columns[k % count])))
        return [list(map(values.__getitem__, column)) for column in cells]

    def _no_number(self, row: int, column: int) -> Diagnostic:
        cell = self.cell(row, column)
        if not cell:
            hint = "fill every cell, with 0 if need be"
            return self._fault(row, column, "bad-number", "a number is missing here", hint)
        if not readings(cell):
            hint = "write it as in 0.25, 25% or 1/4"
            return self._fault(row, column, "bad-number", f"`{cell:.40}` is not a number", hint)
        low, high = sorted(readings(cell).values(), key=abs)
        message = f"`{cell:.40}` may mean {low} or {high}"
        hint = "leave out the thousands separator, or give a fourth decimal"
        return self._fault(row, column, "ambiguous-number", message, hint)

    def _fault(self, row: int, column: int, code: str, message: str, hint: str) -> Diagnostic:
        return Diagnostic(code, message, self.span(row, column), hint)

    def span(self, row: int, column: int) -> Span:
        """Where a cell is; the end of its row if the row is too short to have it."""
        number, line = self.lines[self.first + row], self.line(row)
        cell = re.compile(rf' *+("[^"]*+")*+[^{re.escape(self.separator)}]*+')
        start = end = -1
        for _ in range(column + 1):
            start = min(end + 1, len(line))
            found = cell.match(line, start)
            end = found.end() if found else start
        start = end - len(line[start:end].lstrip(" "))
        return Span(number, start + 1, number, max(end, start + 1) + 1)


def columns_named(header: Sequence[str], name: str) -> list[int]:
    """Those with just this heading, or else with one like it."""
    key = heading_key(name)
    exact = [at for at, cell in enumerate(header) if cell.strip() == name]
    return exact or [at for at, cell in enumerate(header) if key and heading_key(cell) == key]


def _first_lines(text: str) -> list[str]:
    """With their ends: enough of them to find a header and a separator."""
    return list(islice(io.StringIO(text[: 2**20], newline=""), _HEADER_WITHIN))


def _loose_cells(line: str, separator: str) -> list[str]:
    """The cells of one line, however its quotes are placed."""
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _separator_of_numbers(text: str) -> str:
    """The one that splits the most of the first lines into numbers."""
    if declared := re.match(r'"?sep=([\t;,|])', text):
        return declared[1]
    lines = [line[:10_000].strip("\r\n") for line in _first_lines(text)]
    score: Counter[str] = Counter()
    for line in lines:
        for separator in _SEPARATORS:
            cells = _loose_cells(line, separator)
            if len(cells) > 1 and any(map(is_value, cells[:50])):
                score[separator] += 1
                break
    # Spaces also pad cells and group digits, so they count only if there is nothing else.
    return " " if not score and _is_spaced(lines) else max(",\t;|", key=score.__getitem__)


def _is_spaced(lines: list[str]) -> bool:
    """Whether spaces separate numbers, and do not group the digits of one."""
    widths: dict[str, int] = {}  # of the lines that spaces would split into numbers
    for line in lines:
        cells = [cell.strip('"') for cell in line.split(" ") if cell]
        if len(cells) > 1 and all(_PRINTED.fullmatch(c) or c.casefold() in TRUTHS for c in cells):
            widths[line] = len(cells)
    if any(not is_value(line) or "  " in line.strip() for line in widths):
        return True
    has_single = any(is_value(line) for line in lines if line not in widths)
    has_group = any(re.search(" 0[0-9]", line.strip()) for line in widths)
    if has_single or has_group or len(set(widths.values())) != 1:
        return False
    line, width = next(iter(widths.items()))
    number, message = lines.index(line) + 1, f"`{line.strip():.40}` may be one number, or {width}"
    hint = "write one number without spaces, or put semicolons between several"
    raise fault("ambiguous-number", message, Span(number, 1, number, len(line.rstrip()) + 1), hint)
