"""Reports the first few of what may be millions of faults."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from mdpdsl.core.arrays import Integers
from mdpdsl.core.diagnostics import Diagnostic, ModelError, Span

MOST_FAULTS = 10
# How far probabilities may sum from 1. 0.333333 three times is on the edge, and must pass.
SUM_TOLERANCE = 1e-6 * (1 + 1e-9)


def first_faults(
    positions: Integers | Sequence[int], describe: Callable[[int], Diagnostic]
) -> list[Diagnostic]:
    """A fault for each of the first few positions; the last says how many more there are."""
    found = [describe(int(position)) for position in positions[:MOST_FAULTS]]
    if len(positions) > MOST_FAULTS:
        last = found.pop()
        message = f"{last.message} (and {len(positions) - MOST_FAULTS:,} more)"
        found.append(replace(last, message=message))
    return found


def warning(
    code: str, message: str, span: Span | None = None, hint: str | None = None
) -> Diagnostic:
    return Diagnostic(code, message, span, hint, "warning")


def refuse(faults: list[Diagnostic]) -> None:
    if faults:
        raise ModelError(*faults)


def sum_fault(total: float, subject: str) -> tuple[str, str | None]:
    """The message and the hint for probabilities that do not sum to 1."""
    hint = None
    if total == 0:
        hint = "no next state is given"
    elif abs(total - 1) < 0.02:
        hint = "if they were rounded, give more digits or divide them by their sum"
    return f"{subject} sum to {total:.12g}, not 1", hint
