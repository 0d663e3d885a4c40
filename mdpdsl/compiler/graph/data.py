"""What an expression evaluates to, in many elements at once.

An element is one combination of state, action and draws. Arrays broadcast against the shape
(outcomes, actions, states), so that nothing is computed along an axis on which it does not depend.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

Array = Any  # a numpy array or scalar, of a type that is known only once a model is read


class Ragged(NamedTuple):
    """A list in each element: `length` entries of `items`, from `start`."""

    start: Array
    length: Array
    items: Any  # one-dimensional: an array, or a `Ragged` for a list of lists


Data = Any  # an `Array` or a `Ragged`


class Oversize(Exception):
    """Too many elements at once. `sizes` says what each (action, state) needs, if that is known."""

    def __init__(self, elements: float, sizes: Array = None) -> None:
        self.elements = elements
        self.sizes = sizes


def rearranged(data: Data, move: Callable[[Array], Array]) -> Data:
    """The same values in other elements."""
    if isinstance(data, Ragged):
        return Ragged(move(data.start), move(data.length), data.items)
    return move(data)


def element_arrays(data: Data) -> tuple[Array, ...]:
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
