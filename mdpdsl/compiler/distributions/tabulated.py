"""Distributions given by a formula. Their table is filled once for each distinct set of parameters.

Here parameters have the shape (cases,), and tables the shape (values, cases).
"""

from collections.abc import Callable, Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.distributions.draws import Drawn, Law, Room, counting_from
from mdpdsl.compiler.evaluate.merging import one_key
from mdpdsl.compiler.graph.data import Array, common_shape, filled, with_axes
from mdpdsl.compiler.graph.deferred import DeferredError, ErrorKind
from mdpdsl.compiler.graph.nodes import Node

LEAST_TAIL = 1e-300  # no tail is listed further: doubles lose their digits soon after
UNDERFLOW = 39.0  # standard deviations at which a bell curve is below the least double
FAR = 2.0**62
Window = tuple[Array, Array]  # the first value, and how many there are (as a real)
HEAVY_TAIL = ErrorKind(
    "heavy-tail",
    "the expected reward depends on values of this draw whose chances are too small to compute",
    "the expectation may be infinite: bound the draw or the reward with `min`",
)
_SMALL_TABLE = 1 << 17  # entries: about what stays in the cache
_OVERSHOOT = 2  # about by how much a window is wider than what is left once its tail is merged


class Truncation(NamedTuple):
    """Where a distribution ends. Its last value takes all that remains."""

    tail: float = LEAST_TAIL  # it ends where less than this remains,
    not_before: float = -inf  # but not before this value, unless `LEAST_TAIL` remains,
    not_after: float = inf  # and at this value at the latest


class Tabulated(Law):
    """A subclass gives three functions of the parameters.

    `support` is the least and the greatest possible value. `window(cut, ...)` holds the values
    whose chances do not underflow. `chances(values, inside, ...)` fills a table that starts there,
    with zeros past `inside`.
    """

    is_tabulated = True
    support: Callable[..., tuple[Array, Array]]
    window: Callable[..., Window]
    chances: Callable[..., Array]

    def outcomes(self, node: Node, room: Room, *parameters: Array) -> Drawn:
        columns, case = _distinct_cases(parameters)
        draw = node.value
        not_before = draw.successor_settles if draw.keeps_successors else -inf
        cut = Truncation(room.tail, not_before, draw.all_settles)
        start, sizes = self.window(cut, *columns)
        expected = np.ceil(sizes / (_OVERSHOOT if self.is_unbounded else 1))
        if len(sizes) * sizes.max() <= _SMALL_TABLE:  # so only what is left of it needs room
            expected = np.clip(cut.not_after - start + 1, 1, expected)
        room.reserve(expected[case])
        is_needed = np.ones(len(sizes), np.bool_)
        if not room.active.all():
            shape = common_shape((case, room.active))
            is_needed[:] = False
            is_needed[filled(case, shape)[filled(room.active, shape)]] = True
            sizes = np.where(is_needed, sizes, 1)
        steps = np.arange(int(sizes.max()))[:, None]
        chances = self.chances(start + steps, steps < sizes, *columns)
        if self.is_unbounded:
            chances = _with_tail_merged(chances, start, cut)
        elif cut.not_after < node.high:
            chances = _with_tail_merged(chances, start, cut._replace(tail=LEAST_TAIL))
        errors, underflows = {}, False
        if not_before > -inf or draw.listed_up_to > -inf:
            least, greatest = self.support(*columns)
            first = start + (chances > 0).argmax(axis=0)
            last = start + len(chances) - 1 - (chances[::-1] > 0).argmax(axis=0)
            is_lost = (first > least) | (last < np.minimum(greatest, not_before))
            underflows = not_before > -inf and bool((is_lost & is_needed).any())
            if (is_short := last < np.minimum(greatest, draw.listed_up_to)).any():
                errors[HEAVY_TAIL, draw.span] = DeferredError(is_short[case])
        possible = np.flatnonzero((chances > 0).any(axis=1))
        chances = chances[possible[0] : possible[-1] + 1]
        room.reserve((chances > 0).sum(axis=0)[case])
        values = counting_from(node, (start + possible[0])[case], len(chances))
        return Drawn(values, chances.take(case, axis=1), errors, underflows)


def _distinct_cases(parameters: Sequence[Array]) -> tuple[list[Array], Array]:
    """The distinct sets of parameters as columns, and which of them each element has."""
    shape = common_shape(parameters)
    columns = [filled(each, shape).ravel() for each in parameters]
    case: Array = np.zeros(1, np.intp)
    if len(columns[0]) > 1:
        _, first, case = np.unique(one_key(columns), return_index=True, return_inverse=True)
        columns = [column[first] for column in columns]
    return columns, with_axes(case.reshape(shape), 3)


def _with_tail_merged(chances: Array, first: Array, cut: Truncation) -> Array:
    """A table whose cases start at the values `first`, ended as `cut` says."""
    from_here = chances[::-1].cumsum(axis=0)[::-1]
    last, furthest = ((from_here >= tail).sum(axis=0) - 1 for tail in (cut.tail, LEAST_TAIL))
    last = np.minimum(np.maximum(last, cut.not_before - first), cut.not_after - first)
    last = last.clip(0, furthest).astype(np.intp)
    row = np.arange(last.max() + 1)[:, None]
    size = len(row)
    return np.where(row < last, chances[:size], np.where(row == last, from_here[:size], 0.0))
