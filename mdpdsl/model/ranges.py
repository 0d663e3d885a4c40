"""Bounds on what a model pays, which hold in every state."""

from collections.abc import Iterable
from typing import NamedTuple


class Interval(NamedTuple):
    low: float
    high: float

    def plus(self, other: Interval) -> Interval:
        return Interval(self.low + other.low, self.high + other.high)

    @property
    def magnitude(self) -> float:
        return max(-self.low, self.high)


class Ranges(NamedTuple):
    """As everywhere in a model, more is better."""

    reward: Interval  # of any step
    terminal: Interval | None  # None if no state is terminal
    final: Interval  # a state's worth after the last step of a horizon


ZERO = Interval(0, 0)


def hull(parts: Iterable[Interval]) -> Interval:
    """The least interval that holds all the parts; zero if there are none."""
    parts = list(parts) or [ZERO]
    return Interval(min(part.low for part in parts), max(part.high for part in parts))
