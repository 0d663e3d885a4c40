"""A real grid: the increasing numbers that a variable or an argument may take."""

from functools import cached_property
from math import ceil, log10
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdpdsl.core.arrays import Floats

SAME_POINT = 1e-9  # of the local spacing: a number this close to a point is that point


class Points:
    """`values` has the shape (points,). They are finite, and integers or reals."""

    def __init__(self, values: NDArray[Any]) -> None:
        self.values = values.astype(np.float64 if values.dtype.kind == "f" else np.int64)

    def __len__(self) -> int:
        return len(self.values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Points) and np.array_equal(self.values, other.values)

    def __hash__(self) -> int:
        return hash((len(self), float(self.values[0]), float(self.values[-1])))

    @cached_property
    def slack(self) -> Floats:
        """How far a number may be from each point."""
        gaps = np.diff(SAME_POINT * self.values)
        only = SAME_POINT * (abs(float(self.values[0])) or 1.0)  # a single point has no spacing
        beyond = np.inf if len(gaps) else only
        slack: Floats = np.minimum(np.append(gaps, beyond), np.insert(gaps, 0, beyond))
        return slack

    @cached_property
    def edges(self) -> Floats:
        """(points - 1,) From each on, the next point is the nearest."""
        return halfway(self.values[:-1], self.values[1:])

    @cached_property
    def is_even(self) -> bool:
        """Whether a distance between two points also leads from any other point to a point."""
        even = np.linspace(self.values[0], self.values[-1], len(self))
        return bool((np.abs(self.values - even) <= self.slack / 10).all())

    def distance_text(self, steps: int) -> str:
        """Of so many steps along an even grid."""
        return Points(self.values - self.values[0]).text(steps)

    def position(self, number: float) -> int | None:
        """Of the point that this number is."""
        place = int(self.edges.searchsorted(number, side="right"))
        return place if abs(number - self.values[place]) <= self.slack[place] else None

    def text(self, position: int) -> str:
        """With no more digits than it takes to be read as this point, with room to spare."""
        return repr(self._rounded(position)).removesuffix(".0")

    @cached_property
    def shown(self) -> NDArray[Any]:
        """The numbers that the texts spell."""
        return np.array(list(map(self._rounded, range(len(self)))))

    def _rounded(self, position: int) -> float:
        value: float = self.values[position].item()
        if isinstance(value, int):
            return value
        return round(value, ceil(-log10(max(self.slack[position], 1e-320) / 10))) + 0.0

    def around(self, number: float) -> str:
        """For a message about a number that is no point."""
        above = int(self.values.searchsorted(number))
        if 0 < above < len(self):
            return f"the nearest points are {self.text(above - 1)} and {self.text(above)}"
        return f"the points run from {self.text(0)} to {self.text(-1)}"


def halfway(below: NDArray[Any], above: NDArray[Any]) -> Floats:
    """A little before the middle, so that halves go up in spite of rounding."""
    middle: Floats = below * (0.5 + SAME_POINT) + above * (0.5 - SAME_POINT)
    return middle
