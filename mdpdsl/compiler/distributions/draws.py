"""What a distribution has to provide, and what is known about one draw from it."""

from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple
lazy from fractions import Fraction

import numpy as np

from mdpdsl.compiler.graph.data import Array
from mdpdsl.compiler.graph.deferred import DeferredErrors, ErrorKind
from mdpdsl.compiler.graph.nodes import Bound, Kind, Node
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


class Description(NamedTuple):
    """What the node of a draw reads, and what it may be."""

    parameters: list[Node]
    bounds: tuple[Bound, Bound]  # of every value that is listed
    kind: Kind = "int"


def over_range(parameters: list[Node], ends: list[Node]) -> Description:
    low, high = ends
    return Description([*parameters, *ends], (low.low, max(low.low, high.high)))


class Law:
    """One distribution. A subclass gives two methods.

    `describe(span, *parameters)` checks each `LawParameter` as it is lowered. It may return
    a node instead, if the value is certain. `outcomes(node, room, *arrays)` gets the values of the
    description's parameters, and makes the draw.
    """

    describe: Callable[..., Description | Node]
    outcomes: Callable[..., Drawn]
    is_written_out = False  # the user gives the chances, so they may be faulty
    is_tabulated = False  # a formula gives them, so they may underflow
    is_unbounded = False  # it has no greatest value
    is_count = False  # it is never negative


class Drawn(NamedTuple):
    """The arrays broadcast against (values, earlier outcomes, actions, states).

    Chances sum to 1 along the first axis. A value of chance 0 is padding, within the node's bounds.
    """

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

    def __init__(self, law: Law, span: Span) -> None:
        self.law = law
        self.span = span
        self.name: str | None = None  # what a message calls it
        self.spell: Callable[[Any], str] = str
        self.bad_chance, self.bad_sum = BAD_CHANCE, BAD_SUM
        self.remembered: dict[float, Drawn] = {}  # by tail, if the parameters are constants
        # The values from which on something no longer changes: see `tails`.
        self.successor_settles = self.all_settles = inf
        self.listed_up_to = -inf  # a value that must be listed, since a reward explodes only there
        self.keeps_successors = False  # however rare they are


def complement(chance: Array) -> Array:
    rest = 1.0 - chance
    return np.where(rest < CANCELLATION, 0.0, rest)


def value_axis(size: int) -> Array:
    return np.arange(size).reshape(-1, 1, 1, 1)


def on_value_axis(stack: Array) -> Array:
    """A stack with the axes (values, earlier outcomes, actions, states)."""
    return stack.reshape(len(stack), *(1,) * (4 - stack.ndim), *stack.shape[1:])


def counting_from(node: Node, first: Array, size: int) -> Array:
    values = first + value_axis(size)
    if first.min() < node.low or int(first.max()) + size - 1 > node.high:
        values = values.clip(node.low, node.high)  # only where the chance is 0
    return values.astype(node.dtype)
