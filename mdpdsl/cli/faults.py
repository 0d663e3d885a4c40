"""Diagnostics on a terminal: the place, the line, a caret and a hint."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import click

from mdpdsl.cli.progress import clear_progress
from mdpdsl.cli.status import FAULTY, WRONG_USAGE
from mdpdsl.core.diagnostics import Diagnostic, ModelError, OptionError, Span
from mdpdsl.report.text.layout import GAP, printable, width

STANDARD_STREAM = "-"

_LONGEST_LINE = 100
_COLOURS = {"error": "red", "warning": "yellow"}


class Source(NamedTuple):
    """An input as the user named it, and what it holds."""

    path: str
    data: bytes = b""

    @property
    def file_name(self) -> str | None:
        return None if self.path == STANDARD_STREAM else self.path

    @property
    def name(self) -> str:
        return "<stdin>" if self.path == STANDARD_STREAM else self.path or "''"


@contextmanager
def located(source: Source) -> Iterator[None]:
    """End the command if the block finds a fault, which is shown as one of `source`."""
    try:
        yield
    except ModelError as error:
        raise click.exceptions.Exit(show_error(error, source)) from None


def show_error(error: ModelError, source: Source | None = None) -> int:
    """Print an error, and return the exit status that goes with it."""
    is_usage = isinstance(error, OptionError)
    show_diagnostics(error.diagnostics, None if is_usage else source)
    return WRONG_USAGE if is_usage else FAULTY


def show_os_error(error: OSError) -> None:
    source = None if error.filename is None else Source(str(error.filename))
    show_diagnostics([Diagnostic("file", (error.strerror or str(error)).lower())], source)


def show_diagnostics(diagnostics: Sequence[Diagnostic], source: Source | None = None) -> None:
    """Print faults or warnings to standard error."""
    has_places = any(diagnostic.span for diagnostic in diagnostics)
    lines = source.data.splitlines() if source and has_places else []
    for diagnostic in diagnostics:
        clear_progress()
        click.echo(_rendered(diagnostic, source.name if source else "mdpdsl", lines), err=True)


def _rendered(diagnostic: Diagnostic, name: str, lines: Sequence[bytes]) -> str:
    span, colour = diagnostic.span, _COLOURS[diagnostic.severity]
    place = printable(name) + (f":{span.line}:{span.column}" if span else "")
    severity = click.style(f"{diagnostic.severity}:", fg=colour, bold=True)
    parts = [f"{place}: {severity} {printable(diagnostic.message)} [{diagnostic.code}]"]
    if span and span.line <= len(lines):
        text, indent, length = _excerpt(lines[span.line - 1].decode("utf-8-sig", "replace"), span)
        carets = click.style("^" * length, fg=colour, bold=True)
        margin = " " * len(str(span.line))
        parts += [f"  {span.line} | {text}", f"  {margin} | {' ' * indent}{carets}"]
    if diagnostic.hint:
        parts.append(f"  {click.style('hint:', bold=True)} {printable(diagnostic.hint)}")
    return "\n".join(parts)


def _excerpt(line: str, span: Span) -> tuple[str, int, int]:
    """The part of a line around a span, and the terminal columns before and under the span."""
    start = span.column - 1
    first = 0 if start < _LONGEST_LINE * 3 // 4 else start - _LONGEST_LINE // 2
    last = first + _LONGEST_LINE
    end = max(min(span.end_column - 1 if span.end_line == span.line else len(line), last), start)
    before, marked, after = (
        printable(piece.replace("\t", "    "))
        for piece in (line[first:start], line[start:end], line[end:last])
    )
    before = GAP * (first > 0) + before
    return before + marked + after + GAP * (last < len(line)), width(before), max(width(marked), 1)
