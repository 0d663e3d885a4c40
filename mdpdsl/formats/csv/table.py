"""Tables as spreadsheets save them: their cells, and names that stay text."""

import csv
import io
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from mdpdsl.core.diagnostics import Span, fault

SEPARATORS = ("\t", ";", ",", "|")

_HEADER_WITHIN = 100  # lines


def heading_key(cell: str) -> str:
    """A column's heading without its unit, letter case and spacing."""
    return re.sub(r"[(\[][^()\[\]]*[)\]]|[^\w']|_", "", cell.casefold().replace("\u2019", "'"))


@dataclass(frozen=True)
class Sheet:
    """The rows of a table that are not empty, and the line on which each starts."""

    text: str
    separator: str
    rows: list[list[str]]
    lines: list[int]

    @classmethod
    def split(cls, text: str, separator: str) -> Sheet:
        rows, lines = [], []
        for line, row in records(text, separator):
            rows.append(list(map(sys.intern, row)))  # most cells of a large table are repeats
            lines.append(line)
        return cls(text, separator, rows, lines)

    @classmethod
    def from_header(cls, text: str, is_header: Callable[[list[str]], bool]) -> Sheet | None:
        """The table from its header on, split by the separator that reveals the header."""
        head = first_lines(text)
        for number, line in enumerate(head):
            for separator in SEPARATORS:
                if is_header(loose_cells(line, separator)):
                    # A title may hold anything, such as a quote that is never closed.
                    above = sum(map(len, head[:number]))
                    return cls.split("\n" * number + text[above:], separator)
        return None

    def span(self, row: int, column: int) -> Span:
        """Where a cell is; the end of its row if the row is too short to have it."""
        number = self.lines[row]
        line, separator = self._text_lines[number - 1], re.escape(self.separator)
        cell = re.compile(rf' *+("[^"]*+")*+[^{separator}]*+')
        start = end = -1
        for _ in range(column + 1):
            start = min(end + 1, len(line))
            found = cell.match(line, start)
            end = found.end() if found else start
        start = end - len(line[start:end].lstrip(" "))
        return Span(number, start + 1, number, max(end, start + 1) + 1)

    @cached_property
    def _text_lines(self) -> list[str]:
        return re.split(r"\r\n?|\n", self.text)


def first_lines(text: str) -> list[str]:
    """With their ends: enough of them to find a header and a separator."""
    return list(islice(io.StringIO(text[: 2**20], newline=""), _HEADER_WITHIN))


def loose_cells(line: str, separator: str) -> list[str]:
    """The cells of one line, however its quotes are placed."""
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, after the number of its first line."""
    # A quote that is never closed would swallow the rest, and this last line with it.
    stream = io.StringIO(text + '\n""', newline="")
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    began, line, row = 1, 1, [""]
    try:
        for row in reader:
            if "".join(row).strip():
                yield line, row
            began, line = line, reader.line_num + 1
        if row == [""]:
            return
    except csv.Error:
        began = line
    hint = "a cell that starts with a quote must end with one"
    message = "this row has a cell that never ends, or is far too long"
    raise fault("bad-csv", message, Span(began, 1, began, 2), hint)
