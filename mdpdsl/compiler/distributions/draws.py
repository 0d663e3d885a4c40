"""Making a draw: its values and their chances, along a new first axis."""

from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple
lazy from fractions import Fraction

import numpy as np

from mdpdsl.compiler.distributions import probabilities
from mdpdsl.compiler.evaluate.merging import one_key
from mdpdsl.compiler.graph.data import Array, Ragged, common_shape, filled, with_axes
from mdpdsl.compiler.graph.deferred import DeferredError, DeferredErrors, ErrorKind
from mdpdsl.compiler.graph.list_operations import range_sizes
from mdpdsl.compiler.graph.nodes import Node
from mdpdsl.compiler.graph.operations import stacked
from mdpdsl.core.diagnostics import Span
from mdpdsl.model.sparse import CANCELLATION

SLACK = 1e-9  # by which probabilities may miss [0, 1], and their sum 1


def _sum_hint(entry: int, total: float, largest: float) -> str:
    if abs(total - 100) < 1e-6:
        return "write probabilities as fractions of 1, not as percentages"
    fraction = Fraction(largest).limit_denominator(30)
    if abs(total - 1) < 0.035 and 1e-9 < abs(fraction - largest) < 0.007:
        return f"write the fraction itself, such as `{fraction}` for {largest:.12g}"
    if total < 1:
        return f"{1 - total:.6g} is missing: list every outcome, also the one that changes nothing"
    return "to use them as weights, divide each by their sum"


def _chance_hint(entry: int, chance: float) -> str:
    if 2 <= chance <= 100:
        return f"if that is {chance:g}%, write {chance / 100:g}"
    return "check the formula at the ends of its range, or bound it with `clamp(p, 0, 1)`"


BAD_CHANCE = ErrorKind(
    "bad-probability", "a probability must lie between 0 and 1, but this is {1}", _chance_hint
)
BAD_SUM = ErrorKind("probability-sum", "the probabilities sum to {1}, not 1", _sum_hint)
HEAVY_TAIL = ErrorKind(
    "heavy-tail",
    "the expected reward depends on values of this draw whose chances are too small to compute",
    "the expectation may be infinite: bound the draw or the reward with `min`",
)
_OVERSHOOT = 2  # about by how much a window is wider than what is left once its tail is merged


class Drawn(NamedTuple):
    values: Array
    chances: Array
    errors: DeferredErrors
    underflows: bool = False  # some value that may change the successor is too rare to list


class Room(NamedTuple):
    """`active` is where the draw really happens. `reserve` takes each element's number of values
    and gives the most; it raises if those are too many."""

    active: Array
    reserve: Callable[[Array], int]
    tail: float  # what may be merged at the end of an unbounded distribution


class Draw:
    """The `value` of a draw's node, whose arguments are a guard and then the parameters."""

    def __init__(self, make: Callable[..., Drawn], span: Span) -> None:
        self.make = make  # takes the node, a `Room` and the parameters
        self.span = span
        self.is_tabulated = self.is_unbounded = self.is_count = False
        self.name: str | None = None  # what a message calls it
        self.spell: Callable[[Any], str] = str
        self.bad_chance, self.bad_sum = BAD_CHANCE, BAD_SUM
        self.remembered: dict[float, Drawn] = {}  # by tail, if the parameters are constants
        # The values from which on something no longer changes: see `tails`.
        self.successor_settles = self.all_settles = inf
        self.listed_up_to = -inf  # a value that must be listed, since a reward explodes only there
        self.keeps_successors = False  # however rare they are


def _axis(size: int) -> Array:
    return np.arange(size).reshape(-1, 1, 1, 1)


def _spread(stack: Array) -> Array:
    """A stack with the axes (values, earlier outcomes, actions, states)."""
    return stack.reshape(len(stack), *(1,) * (4 - stack.ndim), *stack.shape[1:])


def _counting(node: Node, first: Array, size: int) -> Array:
    values = first + _axis(size)
    if first.min() < node.low or int(first.max()) + size - 1 > node.high:
        values = values.clip(node.low, node.high)  # only where the chance is 0
    return values.astype(node.dtype)


def _checked(node: Node, values: Array, chances: Array, entry: Array) -> Drawn:
    """Rescale chances that were written out. `entry` is the first one's row, if they are rows."""
    draw, errors = node.value, {}
    total = chances.sum(axis=0)
    is_sound = np.abs(total - 1) <= SLACK
    if chances.min() < 0 or not is_sound.all():
        outside = ~((chances >= -SLACK) & (chances <= 1 + SLACK))
        strays, first = outside.any(axis=0), outside.argmax(axis=0)
        if strays.any():
            stray = np.take_along_axis(chances, first[None], axis=0)[0]
            errors[draw.bad_chance, draw.span] = DeferredError(strays, (entry + first, stray))
        if (misses := ~is_sound & ~strays).any():
            errors[draw.bad_sum, draw.span] = DeferredError(
                misses, (entry, total, chances.max(axis=0))
            )
        chances = np.where(strays | misses, _axis(len(chances)) == 0, np.maximum(chances, 0))
        total = chances.sum(axis=0)
    return Drawn(values, chances if (total == 1).all() else chances / total, errors)


def table(node: Node, room: Room, *entries: Array) -> Drawn:
    room.reserve(np.int64(len(entries) // 2))
    values, chances = stacked(entries[::2], node.dtype), stacked(entries[1::2], np.float64)
    return _checked(node, _spread(values), _spread(chances), np.int64(0))


def categorical(node: Node, room: Room, entries: Ragged, first_row: Array) -> Drawn:
    size = max(room.reserve(entries.length), 1)
    places = _axis(size)
    items = entries.items if len(entries.items) else np.zeros(1)
    chances = items.take(entries.start + places, mode="clip").astype(np.float64, copy=False)
    if entries.length.min() < size:
        chances = np.where(places < entries.length, chances, 0.0)
    return _checked(node, places.astype(node.dtype), chances, first_row)


def bernoulli(node: Node, room: Room, chance: Array) -> Drawn:
    room.reserve(np.int64(2))
    rest = probabilities.complement(chance)
    chances = stacked((rest, np.where(rest > 0, chance, 1.0)), np.float64)
    return Drawn(_axis(2).astype(np.bool_), _spread(chances), {})


def between(node: Node, room: Room, point: Array, below: Array) -> Drawn:
    room.reserve(np.int64(2))
    part, noise = point - below, np.minimum(CANCELLATION * np.abs(point), 0.25)
    part = np.where(part < noise, 0.0, np.where(1 - part < noise, 1.0, part))
    return Drawn(_counting(node, below, 2), _spread(stacked((1 - part, part), np.float64)), {})


def uniform(node: Node, room: Room, low: Array, high: Array) -> Drawn:
    sizes = np.maximum(range_sizes(low, high), 1)
    size = room.reserve(sizes)
    return Drawn(_counting(node, low, size), (_axis(size) < sizes) / sizes, {})


class Tabulated(NamedTuple):
    """A named distribution: its table is filled once for each distinct set of parameters."""

    window: Callable[..., probabilities.Window]
    fill: Callable[..., Array]
    support: Callable[..., tuple[Array, Array]]  # the least and the greatest possible value

    def make(self, node: Node, room: Room, *parameters: Array) -> Drawn:
        shape = common_shape(parameters)
        columns = [filled(each, shape).ravel() for each in parameters]
        case: Array = np.zeros(1, np.intp)
        if len(columns[0]) > 1:
            _, first, case = np.unique(one_key(columns), return_index=True, return_inverse=True)
            columns = [column[first] for column in columns]
        case = with_axes(case.reshape(shape), 3)
        draw, is_cut = node.value, node.value.is_unbounded
        not_before = draw.successor_settles if draw.keeps_successors else -inf
        cut = probabilities.Truncation(room.tail, not_before, draw.all_settles)
        start, sizes = self.window(cut, *columns)
        room.reserve(np.ceil(sizes / (_OVERSHOOT if is_cut else 1))[case])
        is_needed = np.ones(len(sizes), np.bool_)
        if not room.active.all():
            elements = common_shape((case, room.active))
            is_needed[:] = False
            is_needed[filled(case, elements)[filled(room.active, elements)]] = True
            sizes = np.where(is_needed, sizes, 1)
        steps = np.arange(int(sizes.max()))[:, None]
        chances = self.fill(start + steps, steps < sizes, *columns)
        if is_cut:
            chances = probabilities.with_tail_merged(chances, start, cut)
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
        values = _counting(node, (start + possible[0])[case], len(chances))
        return Drawn(values, chances.take(case, axis=1), errors, underflows)


TABULATED = {
    "poisson": Tabulated(
        probabilities.poisson_window, probabilities.poisson, probabilities.poisson_support
    ),
    "binomial": Tabulated(
        probabilities.binomial_window, probabilities.binomial, probabilities.binomial_support
    ),
    "negative_binomial": Tabulated(
        probabilities.failures_window, probabilities.failures, probabilities.failures_support
    ),
    "normal": Tabulated(
        probabilities.normal_window, probabilities.normal, probabilities.normal_support
    ),
    "gamma": Tabulated(
        probabilities.gamma_window, probabilities.gamma, probabilities.gamma_support
    ),
}
