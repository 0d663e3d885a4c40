"""Paragraphs and tables for a terminal, and what is said where one is shortened."""

import unicodedata
from collections.abc import Iterable, Sequence

from mdpdsl.core.doors import by_door
from mdpdsl.report.text.numbers import counted

GAP = "..."


def printable(text: str) -> str:
    """A user's text with what could steer a terminal, or break a line, written as escapes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def width(text: str) -> int:
    """The columns of a terminal that printable text takes."""
    if text.isascii():
        return len(text)
    visible = (char for char in text if not unicodedata.combining(char))
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in visible)


def paragraphs(*parts: str | None) -> str:
    """The parts that are not empty, with a blank line between them."""
    return "\n\n".join(part for part in parts if part)


def table(header: Sequence[str] | None, rows: Iterable[Sequence[str]], align: str = "") -> str:
    """Columns under a header. `align` has a `<` or `>` for each column; the default is `<`."""
    lines = [[printable(cell) for cell in row] for row in ([header, *rows] if header else rows)]
    padded = []
    for position, column in enumerate(zip(*lines, strict=True)):
        pad = str.rjust if align[position : position + 1] == ">" else str.ljust
        widths = list(map(width, column))
        widest = max(widths)
        cells = zip(column, widths, strict=True)
        padded.append([pad(cell, widest + len(cell) - taken) for cell, taken in cells])
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))


def shown_rows(count: int, rows: int | None) -> list[int]:
    """The positions that a table keeps of `count` rows: its first and last, `rows` in all."""
    if rows is None or count <= rows:
        return list(range(count))
    tail = rows // 4
    return [*range(rows - tail), *range(count - tail, count)]


def shortened_table(
    header: Sequence[str], kept: Sequence[Sequence[str]], align: str, count: int
) -> str:
    """A table of the `shown_rows` of `count`, with its gap marked and how to get the rest."""
    text = table(header, with_gap(kept, count), align)
    return text if len(kept) == count else f"{text}\n{left_out(count - len(kept), 'row')}"


def with_gap(kept: Sequence[Sequence[str]], count: int) -> Sequence[Sequence[str]]:
    """The `shown_rows` of `count`, with a row of dots where the others are missing."""
    if len(kept) == count:
        return kept
    head = len(kept) - len(kept) // 4
    return [*kept[:head], [GAP] * len(kept[0]), *kept[head:]]


def formats(*names: str) -> str:
    """How to ask for a result as "json" or "csv". A request gets neither text nor CSV."""
    methods = " or ".join(f"`to_{name}()`" for name in names)
    return by_door(cli=f"--format {' or '.join(names)}", python=methods, http="JSON")


def all_rows() -> str:
    return by_door(cli="--rows all", python="`to_text(rows=None)`", http="JSON")


def left_out(count: int, noun: str, whole: Sequence[str] = ("json", "csv")) -> str:
    """How to get what was not shown; nothing if all was."""
    more = counted(count, f"more {noun}")
    return f"({more}: use {all_rows()}, or {formats(*whole)})" if count else ""
