"""What an expression evaluates to, in many lanes at once.

A lane is one combination of state, action and draws. Arrays broadcast against the shape
(outcomes, actions, states), so that nothing is computed along an axis on which it does not depend.

Both sides of a condition are always computed. A fault therefore raises nothing: it marks its lanes
with a flaw, which travels with the value, is wiped where the value is not chosen, and is reported
only if it reaches a statement in an outcome that can happen.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from mdpdsl.core.diagnostics import Span

Array = Any  # a numpy array or scalar, of a type that is known only once a model is read

BLOCK_LANES = 1 << 17  # about what stays in the cache
MOST_LANES = 1 << 20  # past this, work is cut into pieces if it can be


class Ragged(NamedTuple):
    """A list in each lane: `length` entries of `items`, from `start`."""

    start: Array
    length: Array
    items: Any  # one-dimensional: an array, or a `Ragged` for a list of lists


Data = Any  # an `Array` or a `Ragged`


class Problem(NamedTuple):
    """A kind of fault. Its texts are templates or functions, filled with a flaw's details."""

    code: str
    message: str | Callable[..., str]
    hint: str | Callable[..., str | None] | None = None
    locate: Callable[[int], Span] | None = None  # if the first detail says which row is at fault


class Flaw(NamedTuple):
    lanes: Array
    details: tuple[Array, ...] = ()


Flaws = dict[tuple[Problem, Span], Flaw]


class Flawed(NamedTuple):
    """The result of an operation that failed in some lanes, which hold a harmless value."""

    data: Data
    flaws: Flaws


class Oversize(Exception):
    """Too many lanes at once. `sizes` says what each (action, state) needs, if that is known."""

    def __init__(self, lanes: float, sizes: Array = None) -> None:
        self.lanes = lanes
        self.sizes = sizes


def flawed_lanes(flaws: Flaws) -> Array:
    return reduce(np.logical_or, (flaw.lanes for flaw in flaws.values()), np.False_)


def only_in(flaws: Flaws, lanes: Array) -> Flaws:
    kept = ((site, flaw.lanes & lanes, flaw.details) for site, flaw in flaws.items())
    return {site: Flaw(left, details) for site, left, details in kept if left.any()}


def united(several: Iterable[Flaws]) -> Flaws:
    union: Flaws = {}
    for flaws in several:
        for site, flaw in flaws.items():
            known = union.setdefault(site, flaw)
            if known is not flaw:
                pairs = zip(known.details, flaw.details, strict=True)
                details = tuple(a if a is b else np.where(known.lanes, a, b) for a, b in pairs)
                union[site] = Flaw(known.lanes | flaw.lanes, details)
    return union


def after(earlier: Flaws, later: Flaws) -> Flaws:
    """Both, but for the later flaws that only follow from the earlier ones."""
    if not earlier or not later:
        return earlier or later
    return united((earlier, only_in(later, ~flawed_lanes(earlier))))


def rearranged(data: Data, move: Callable[[Array], Array]) -> Data:
    """The same values in other lanes."""
    if isinstance(data, Ragged):
        return Ragged(move(data.start), move(data.length), data.items)
    return move(data)


def rearranged_flaws(flaws: Flaws, move: Callable[[Array], Array]) -> Flaws:
    return {
        site: Flaw(move(flaw.lanes), tuple(map(move, flaw.details))) for site, flaw in flaws.items()
    }


def lane_arrays(data: Data) -> tuple[Array, ...]:
    return (data.start, data.length) if isinstance(data, Ragged) else (data,)


def common_shape(arrays: Iterable[Array]) -> tuple[int, ...]:
    shapes = {array.shape for array in arrays} - {()}
    return shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)


def filled(array: Array, shape: Sequence[int]) -> Array:
    """An array of this very shape, which may be `array` itself."""
    if array.shape == shape:
        return array
    full = np.empty(shape, array.dtype)
    full[...] = array
    return full


def with_axes(array: Array, count: int) -> Array:
    return array.reshape((1,) * (count - array.ndim) + array.shape)
