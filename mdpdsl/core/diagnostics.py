"""Faults as data: where, why and what to do about it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple
lazy from difflib import get_close_matches

from mdpdsl.core.shapes import COUNT, TEXT, Shape, member, one_of, or_null, record


class Span(NamedTuple):
    """A stretch of text. Lines and columns count from 1; `end_column` is just past the end."""

    line: int
    column: int
    end_line: int
    end_column: int


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """One fault or warning. `code` is stable; input that is not text has no `span`."""

    code: str
    message: str
    span: Span | None = None
    hint: str | None = None
    severity: Literal["error", "warning"] = "error"

    def to_dict(self) -> dict[str, Any]:
        return dict(DIAGNOSTIC.write(self))

    def __str__(self) -> str:
        place = f"{self.span.line}:{self.span.column}: " if self.span else ""
        hint = f"\n  hint: {self.hint}" if self.hint else ""
        return f"{place}{self.severity}: {self.message}{hint}"


def _place(field: str, about: str = "") -> Shape:
    return member(or_null(COUNT), about, source=lambda it: it.span and getattr(it.span, field))


DIAGNOSTIC = record(
    "Diagnostic",
    severity=one_of("error", "warning"),
    code=member(TEXT, "Stable from release to release."),
    message=TEXT,
    line=_place("line", "From 1. Null if the fault is at no place in the text."),
    column=_place("column"),
    end_line=_place("end_line"),
    end_column=_place("end_column", "Just past the end."),
    hint=or_null(TEXT),
)


class ModelError(Exception):
    """A faulty model or input. `diagnostics` lists every fault that was found."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = list(diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class OptionError(ModelError):
    """An option that is wrong whatever the model."""


class ModelWarning(UserWarning):
    """Something in a model that is legal but probably unmeant."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic


class ConvergenceWarning(UserWarning):
    """A task stopped before it met its stopping rule."""


def fault(code: str, message: str, span: Span | None = None, hint: str | None = None) -> ModelError:
    """The error to raise for a single fault."""
    return ModelError(Diagnostic(code, message, span, hint))


def bad_option(message: str, hint: str | None = None) -> OptionError:
    return OptionError(Diagnostic("bad-option", message, hint=hint))


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    """A hint that names the known name nearest to a misspelt one, if any is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f"did you mean `{by_folded[nearest[0]]}`?" if nearest else None
