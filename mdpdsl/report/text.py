"""Text for a person: tables, and numbers with only the digits that their bound supports."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mdpdsl.core.doors import by_door
from mdpdsl.model.mdp import MDP
from mdpdsl.model.objective import Objective

GAP = "..."
_MOST_DIGITS = 7


@dataclass(frozen=True)
class Digits:
    """A way to write numbers. The last digit is wrong by at most one unit, unless `rough`."""

    decimals: int  # negative where not even the units are known
    scientific: bool
    rough: bool  # the bound supports too few digits, so estimates are shown, after a `~`

    def __call__(self, value: float) -> str:
        if math.isinf(value):
            return "Infinity" if value > 0 else "-Infinity"
        if not self.scientific:
            text = f"{value:z.{max(self.decimals, 0)}f}"
        elif rounded := round(float(value), self.decimals):
            text = f"{rounded:.{max(_magnitude(rounded) + self.decimals, 0)}e}"
        else:
            text = "0"
        return "~" + text if self.rough else text


def digits_for(values: ArrayLike, bound: float = 0.0, most: int = _MOST_DIGITS) -> Digits:
    """How to write a column of values that are each within `bound` of the truth.

    The largest gets at most `most` significant digits, but keeps all before the point.
    """
    sizes = np.abs(np.asarray(values, np.float64))
    largest = float(sizes.max(initial=0.0, where=np.isfinite(sizes)))
    magnitude = _magnitude(largest)
    scientific = not -5 < magnitude < 15
    decimals = most - 1 - magnitude if scientific else max(most - 1 - magnitude, 0)
    if bound > 0:
        # Rounding takes half a unit of the last digit, which leaves the other half to the bound.
        supported = math.floor(-math.log10(2 * min(bound, 1e307)) + 1e-12)
        # Without the units, one or two digits would read `3e+01`: an estimate says more.
        if supported < min(-magnitude, 2) or supported < min(2 - magnitude, 0):
            return Digits(min(decimals, max(2 - magnitude, 0)), scientific, rough=True)
        decimals = min(decimals, supported)
        scientific = scientific and not 0 <= decimals < 8
    return Digits(decimals, scientific or decimals < 0, rough=False)


def number(value: float, bound: float = 0.0, most: int = _MOST_DIGITS) -> str:
    """One value that is within `bound` of the truth."""
    return digits_for(value, bound, most)(value)


def bound_text(bound: float) -> str:
    """A bound to two digits, rounded up so that it still holds."""
    if bound == 0 or bound > 1e307:
        return "Infinity" if bound else "0"
    shown = float(f"{bound:.1e}")
    if shown < bound:
        shown += 10.0 ** (_magnitude(shown) - 1)
    return f"{shown:.2g}"


def _magnitude(value: float) -> int:
    """The power of ten of the first digit."""
    return math.floor(math.log10(abs(value))) if value else 0


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def counted(count: int, noun: str) -> str:
    """`1 state`, `1,200 states`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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


def off_by(bound: float) -> str:
    return f"The stopping rule was not met: the values may be off by up to {bound_text(bound)}."


def left_out(count: int, noun: str, whole: Sequence[str] = ("json", "csv")) -> str:
    """How to get what was not shown; nothing if all was."""
    more = counted(count, f"more {noun}")
    return f"({more}: use {all_rows()}, or {formats(*whole)})" if count else ""


def objective_text(objective: Objective) -> str:
    """Such as `maximum reward, discount 0.9`."""
    best, earned = ("maximum", "reward") if objective.sense == "max" else ("minimum", "cost")
    discount = f", discount {objective.discount:.15g}" if objective.discount < 1 else ""
    if objective.criterion == "average":
        return f"{best} average {earned} per step"
    if objective.horizon is not None:
        return f"{best} {earned} over {counted(objective.horizon, 'step')}{discount}"
    return f"{best} {earned}{discount}" if discount else f"{best} total {earned}"


def model_line(mdp: MDP) -> str:
    """The model's name, size and objective."""
    name = f"{printable(mdp.name)}: " if mdp.name else ""
    states, choices = len(mdp.states), len(mdp.dynamics.reward)
    sizes = f"{counted(states, 'state')}, {counted(choices, 'choice')}"
    return f"{name}{sizes}; {objective_text(mdp.objective)}"


def paragraphs(*parts: str | None) -> str:
    """The parts that are not empty, with a blank line between them."""
    return "\n\n".join(part for part in parts if part)
