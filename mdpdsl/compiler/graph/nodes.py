"""The graph of operations that a program is lowered to."""

from collections.abc import Callable, Container, Iterable
from functools import reduce
from itertools import count
from math import inf
from operator import attrgetter, or_
from typing import Any, Literal

import numpy as np

from mdpdsl.compiler.graph.data import Data
from mdpdsl.model.ranges import Interval

Kind = Literal["bool", "int", "real"]  # a symbol is its id
Bound = Any  # an exact int for a bool or an int, and a float for a real
Operation = Callable[..., Data]  # takes the node, then the data of its arguments

SMALLEST, LARGEST = -(2**63), 2**63 - 1

FROM_LOG, WRITTEN = 1, 2  # the bits of `Node.infinity`: `log(0)`, and an infinite constant

_serial_numbers = count()


def constant(node: Node) -> Data:
    return node.value


def given(node: Node) -> Data:
    """The operation of an input: a variable, an argument, the step, a loop's counter or a draw."""
    raise LookupError(f"the input {node.value} has no value")


class Node:
    """One operation. `low..high` holds in every element, also in those that have failed or unused.

    The bounds choose the narrowest type and remove the checks that cannot fail. For a list,
    `kind` and the bounds describe the innermost entries.
    """

    __slots__ = (
        *("args", "depth", "draws", "dtype", "fallible", "high", "kind", "longest", "loops"),
        *("low", "is_unbounded", "op", "serial", "zero_snapped", "value", "infinity"),
    )

    def __init__(
        self,
        op: Operation,
        args: tuple[Node, ...],
        kind: Kind,
        low: Bound = -inf,
        high: Bound = inf,
        value: Any = None,
    ) -> None:
        self.op = op
        self.args = args
        self.kind = kind
        self.low = low
        self.high = high
        self.value = value
        self.dtype = dtype_for(kind, low, high)
        self.serial = next(_serial_numbers)  # arguments come before the nodes that read them
        self.depth = 0  # of lists within lists
        self.longest = 0  # no list in it, at any depth, is longer
        # What stands for it in a probability or a reward, where sums that cancel are exactly zero.
        self.zero_snapped: Node | None = None
        self.draws = 0  # a bit for each draw that it depends on
        self.loops = 0  # and for each enclosing `for`
        self.fallible = False
        # It reads a draw without a greatest value, so its bounds hold for the listed values only.
        self.is_unbounded = False
        self.infinity = 0  # how it may come to be infinite, other than by an overflow
        for arg in args:
            self.infinity |= arg.infinity
            self.draws |= arg.draws
            self.loops |= arg.loops
            self.fallible |= arg.fallible
            self.is_unbounded |= arg.is_unbounded

    @property
    def is_constant(self) -> bool:
        return self.op is constant

    @property
    def snapped(self) -> Node:
        return self.zero_snapped or self

    @property
    def magnitude(self) -> Bound:
        return max(-self.low, self.high)

    def interval(self, sign: int = 1) -> Interval:
        """The bounds of `sign` times its value."""
        return Interval(*sorted((sign * float(self.low), sign * float(self.high))))

    @property
    def filler(self) -> Any:
        """A value within its bounds, for elements that have none."""
        return self.dtype(min(max(1, self.low), self.high))


def dtype_for(kind: Kind, low: Bound, high: Bound) -> Any:
    if kind == "int":
        return np.int32 if low > -(2**31) and high < 2**31 else np.int64
    return np.float64 if kind == "real" else np.bool_


def infinity_of(nodes: Iterable[Node]) -> int:
    """How any of them may be infinite: see `Node.infinity`."""
    return reduce(or_, (node.infinity for node in nodes if node.magnitude == inf), 0)


def ancestry(
    roots: Iterable[Node],
    follow: Callable[[Node], object] | None = None,
    known: Container[Node] = (),
) -> list[Node]:
    """The roots and all that they read, arguments first, but for what is `known`.

    With `follow`, the arguments of the nodes that fail it are not visited.
    """
    seen: set[Node] = set()
    waiting = list(roots)
    while waiting:
        node = waiting.pop()
        if node not in seen and node not in known:
            seen.add(node)
            if follow is None or follow(node):
                waiting += node.args
    return sorted(seen, key=attrgetter("serial"))
