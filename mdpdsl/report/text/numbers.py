"""Numbers with only the digits that their bound supports."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
from numpy.typing import ArrayLike

from mdpdsl.core.arrays import Floats

_MOST_DIGITS = 7
_SPARE_DIGITS = 3  # that a value may lose or gain to keep its column in line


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


class OwnDigits:
    """Writes a column of values with the same decimals, where each has an error of its own.

    A value of quite another size than the largest is written alone, with its own proved digits.
    """

    def __init__(self, values: Floats, errors: Floats, most: int = _MOST_DIGITS) -> None:
        self.shared, self._most = digits_for(values, float(errors.max()), most), most

    def __call__(self, value: float, error: float) -> str:
        shared = self.shared
        if 0 < abs(value) < math.inf:
            own = digits_for(value, error, self._most)
            is_far = abs(_magnitude(value) + shared.decimals + 1 - self._most) > _SPARE_DIGITS
            if not own.rough and (shared.rough or (is_far and own.decimals != shared.decimals)):
                return own(value)
        return shared(value)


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


def value_text(value: Any) -> str:
    """A param's value as `--set` takes it."""
    return value if isinstance(value, str) else orjson.dumps(value).decode()
