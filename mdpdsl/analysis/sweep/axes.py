"""What a sweep varies: reading `LOW:HIGH:COUNT` and lists into values."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from mdpdsl.core.diagnostics import ModelError, OptionError, bad_option
from mdpdsl.core.doors import option
lazy from mdpdsl.syntax import read_value

MOST_RUNS = 100_000
_FORMS = "write NAME=LOW:HIGH:COUNT or NAME=A,B,C"


@dataclass(frozen=True)
class EvenRange:
    """`count` evenly spaced numbers, both ends included."""

    low: float
    high: float
    count: int

    def __len__(self) -> int:
        return self.count

    def values(self, is_whole: bool, accepts: Callable[[float], bool]) -> list[Any]:
        """The numbers for a param. `accepts` tells whether the model loads with a value.

        A whole param between whole ends stays whole, unless more values are asked for than there
        are whole numbers and the model takes fractions, as in `bonus=0:1:5`.
        """
        # Through their decimal text, so that 0:1:11 gives 0.3 and not 0.30000000000000004.
        low, high = Fraction(str(self.low)), Fraction(str(self.high))
        exact = [low + (high - low) * i / max(self.count - 1, 1) for i in range(self.count)]
        if not (is_whole and isinstance(self.low, int) and isinstance(self.high, int)):
            return list(dict.fromkeys(map(float, exact)))
        if self.count > abs(high - low) + 1 > 1 and accepts(float(exact[1])):
            return [int(value) if value.denominator == 1 else float(value) for value in exact]
        return list(dict.fromkeys(math.floor(value + Fraction(1, 2)) for value in exact))


def read_axes(vary: Any) -> dict[str, EvenRange | list[Any]]:
    """The option `vary`, checked as far as it can be without the model."""
    if not isinstance(vary, Mapping) or not 1 <= len(vary) <= 2:
        raise _refusal(f"{option('vary')} must name one or two params, or `discount`")
    axes = {str(name).strip(): _read_axis(name, given) for name, given in vary.items()}
    if (runs := run_count(axes)) > MOST_RUNS:
        raise _refusal(f"too many runs: {runs:,}, and the limit is {MOST_RUNS:,}", "ask for fewer")
    return axes


def run_count(axes: Mapping[str, EvenRange | list[Any]]) -> int:
    return math.prod(len(axis) for axis in axes.values())


def _read_axis(name: str, given: Any) -> EvenRange | list[Any]:
    if isinstance(given, str):
        if ":" in given and '"' not in given:
            return _read_range(name, given)
        values = _read(name, f"[{given}]", given)
        # One pair of brackets around plain values is how many people write a list.
        if len(values) == 1 and isinstance(values[0], list) and not given.rstrip().endswith(","):
            values = values[0]
    elif isinstance(given, Sequence) or (isinstance(given, np.ndarray) and given.ndim):
        if len(given) > MOST_RUNS:
            raise _refusal(f"`{name}` has more than {MOST_RUNS:,} values", "ask for fewer")
        values = [_plain(name, value) for value in given]
    else:
        values = [_plain(name, given)]
    if not values:
        raise _refusal(f"`{name}` is given no values")
    return list(values)


def _read_range(name: str, text: str) -> EvenRange:
    parts = [_read(name, part, text) for part in text.split(":")]
    if len(parts) != 3 or any(type(part) not in (int, float) for part in parts):
        raise _refusal(f"`{name}={text:.60}` is not a range of three numbers")
    low, high, count = parts
    if count != int(count) or not (1 if low == high else 2) <= count <= MOST_RUNS:
        raise _refusal(
            f"the COUNT of `{name}={text:.60}` must be a whole number from 2 to {MOST_RUNS:,}",
            "it is the number of values, not the step between them",
        )
    return EvenRange(low, high, int(count))


def _read(name: str, text: str, whole_text: str) -> Any:
    try:
        return read_value(text)
    except ModelError as error:
        reason = error.diagnostics[0].message
        raise _refusal(f"cannot read `{name}={whole_text:.60}`: {reason}") from None


def _plain(name: str, value: Any, depth: int = 0) -> Any:
    """`value` as strict JSON can hold it, since each run repeats its params."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple) and depth < 32:
        return [_plain(name, each, depth + 1) for each in value]
    is_number = isinstance(value, int | float)
    if isinstance(value, str) or (
        is_number and abs(value) < (2**63 if type(value) is int else math.inf)
    ):
        return value
    wanted = "finite numbers, bools, symbols or lists"
    raise _refusal(f"the values of `{name}` must be {wanted}, not {value!r:.60}")


def _refusal(message: str, hint: str = _FORMS) -> OptionError:
    return bad_option(message, hint)
