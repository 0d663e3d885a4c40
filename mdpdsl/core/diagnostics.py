"""Faults as data: where, why and what to do about it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple
lazy from difflib import get_close_matches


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
        place = self.span._asdict() if self.span else dict.fromkeys(Span._fields)
        return {
            "severity": self.severity,
            "code": self.code,
            "message": self.message,
            **place,
            "hint": self.hint,
        }

    def __str__(self) -> str:
        place = f"{self.span.line}:{self.span.column}: " if self.span else ""
        hint = f"\n  hint: {self.hint}" if self.hint else ""
        return f"{place}{self.severity}: {self.message}{hint}"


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


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    """A hint that names the known name nearest to a misspelt one, if any is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f"did you mean `{by_folded[nearest[0]]}`?" if nearest else None
