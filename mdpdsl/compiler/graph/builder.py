"""Building the graph. Equal operations become one node, and constants are folded at once."""

from collections.abc import Sequence
from math import inf, isinf
from typing import Any

import numpy as np

from mdpdsl.compiler.graph import operations
from mdpdsl.compiler.graph.data import Array, Data, Ragged
from mdpdsl.compiler.graph.deferred import ErrorKind, PartlyFailed
from mdpdsl.compiler.graph.nodes import (
    FROM_LOG,
    WRITTEN,
    Bound,
    Kind,
    Node,
    Operation,
    constant,
    given,
)
from mdpdsl.core.diagnostics import Span

_COMPARISONS = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
_KINDS: dict[str, Kind] = {"b": "bool", "i": "int", "u": "int", "f": "real"}


class GraphBuilder:
    def __init__(self) -> None:
        self._known: dict[object, Node] = {}
        self.true, self.false = self.constant(True), self.constant(False)
        self.zero, self.one = self.constant(0), self.constant(1)
        self.nothing = self.constant(0.0)  # made first, so that -0.0 is this too

    def constant(self, value: bool | int | float) -> Node:
        key = (type(value), value)
        if (node := self._known.get(key)) is None:
            node = self._known[key] = _scalar(value)
        return node

    def table(self, items: Array) -> Node:
        """A constant list."""
        return constant_list(Ragged(np.int64(0), np.int64(len(items)), items))

    def given(self, name: str, low: int, high: int) -> Node:
        return Node(given, (), "int", low, max(low, high), name)

    def make(
        self,
        op: Operation,
        args: tuple[Node, ...],
        kind: Kind,
        bounds: tuple[Bound, Bound] = (0, 1),
        value: Any = None,
        *,
        nesting: tuple[int, int] = (0, 0),
        snapped_args: int = 0,
    ) -> Node:
        """The node `op(*args)`. `bounds` must hold in every element, also in failed ones.

        `nesting` is a list's (depth, longest). The node's zero-snapped form reads those of its
        first `snapped_args` arguments.
        """
        key = (op, args, kind, value)
        if (node := self._known.get(key)) is None:
            node = Node(op, args, kind, *bounds, value)
            node.depth, node.longest = nesting
            node.fallible = op is operations.require or (
                node.fallible and op is not operations.has_failed
            )
            node.infinity |= FROM_LOG * (value is np.log and args[0].low <= 0)
            node = self._folded(node)
            if (
                snapped_args
                and kind == "real"
                and any(arg.zero_snapped for arg in args[:snapped_args])
            ):
                snapped = (*(arg.snapped for arg in args[:snapped_args]), *args[snapped_args:])
                node = self.paired(
                    node, self.make(op, snapped, kind, bounds, value, nesting=nesting)
                )
            self._known[key] = node
        return node

    def paired(self, node: Node, zero_snapped: Node) -> Node:
        """`node`, with `zero_snapped` standing for it in probabilities and rewards."""
        if zero_snapped is not node:
            if node.is_constant and not node.depth:
                node = _scalar(node.value.item())  # others with this value keep theirs
            node.zero_snapped = zero_snapped
        return node

    def _folded(self, node: Node) -> Node:
        for arg in node.args:
            if arg.op is not constant:
                is_fixed = node.low == node.high and node.kind != "real" and not node.depth
                if is_fixed and not node.fallible and not node.is_unbounded:
                    return self.constant(node.dtype(node.low).item())
                return node
        result = node.op(node, *[arg.value for arg in node.args])
        if isinstance(result, float) and isinf(result) and not node.infinity:
            return node  # an overflow must not pass for an infinity that is meant
        return self.holding(result, node)

    def holding(self, result: Data, node: Node) -> Node:
        """The constant that `node` gave, unless it failed: that counts only where it is used."""
        if type(result) is PartlyFailed:
            return node
        return constant_list(result) if node.depth else self.constant(result.item())

    def require(
        self,
        node: Node,
        holds: Node,
        error_kind: ErrorKind,
        span: Span,
        details: Sequence[Node] = (),
        bounds: tuple[Bound, Bound] | None = None,
    ) -> Node:
        """`node`, failed where `holds` is false. The rest is known to lie within `bounds`."""
        if holds.low:
            return node
        low, high = node.low, node.high
        if bounds is not None:
            low, high = (min(max(end, bounds[0]), bounds[1]) for end in (low, high))
        args = (node, holds, *details)
        return self.make(
            operations.require, args, node.kind, (low, high), (error_kind, span), snapped_args=1
        )

    def narrowed(self, node: Node, low: int, high: int) -> Node:
        """An integer that is known to lie in `low..high` in every element."""
        return self.make(operations.typed, (node,), "int", (low, high), (low, high))

    def despite(self, node: Node, *others: Node) -> Node:
        """`node`, with the errors of `others` as well."""
        others = tuple(other for other in others if other.fallible)
        if not others:
            return node
        bounds, nesting = (node.low, node.high), (node.depth, node.longest)
        args = (node, *others)
        return self.make(
            operations.first_of, args, node.kind, bounds, nesting=nesting, snapped_args=1
        )

    def compare(self, relation: str, left: Node, right: Node) -> Node:
        test = _COMPARISONS[relation]
        bounds = (0, 1)
        if left.high < right.low or right.high < left.low:
            bounds = (int(test(0, 1) if left.high < right.low else test(1, 0)),) * 2
        elif left.high == right.low and relation in ("<=", ">"):
            bounds = (int(relation == "<="),) * 2
        elif left.low == right.high and relation in (">=", "<"):
            bounds = (int(relation == ">="),) * 2
        if left.kind != right.kind and max(left.magnitude, right.magnitude) > 2**53:
            bounds = (0, 1)  # they are compared as doubles
        return self.make(operations.plain, (left, right), "bool", bounds, test)

    def within(self, node: Node, low: Bound, high: Bound) -> Node:
        above = self.compare(">=", node, self.constant(low))
        return self.both(above, self.compare("<=", node, self.constant(high)))

    def negation(self, node: Node) -> Node:
        bounds = (1 - node.high, 1 - node.low)
        return self.make(operations.plain, (node,), "bool", bounds, np.logical_not)

    def both(self, first: Node, second: Node) -> Node:
        if first.is_constant:
            return second if first.low else first
        if second is self.true:
            return first
        bounds = (first.low & second.low, first.high & second.high)
        return self.make(operations.both, (first, second), "bool", bounds)

    def either(self, first: Node, second: Node) -> Node:
        if first.is_constant:
            return first if first.low else second
        if second is self.false:
            return first
        bounds = (first.low | second.low, first.high | second.high)
        return self.make(operations.either, (first, second), "bool", bounds)

    def choose(self, condition: Node, then: Node, otherwise: Node) -> Node:
        if condition.is_constant:
            return then if condition.low else otherwise
        if then is otherwise:
            return self.despite(then, condition)
        then, otherwise = self.alike((then, otherwise))
        kind, bounds = common_type((then, otherwise))
        nesting = (then.depth, max(then.longest, otherwise.longest))
        args = (condition, then, otherwise)
        return self.make(operations.choose, args, kind, bounds, nesting=nesting, snapped_args=3)

    def alike(self, nodes: Sequence[Node]) -> list[Node]:
        """The nodes at one depth. Only `[]` can be shallower than the lists beside it."""
        depth = max(node.depth for node in nodes)

        def deepened(node: Node) -> Node:
            bounds, nesting = (node.low, node.high), (depth, node.longest)
            return self.make(
                _deepened, (node,), node.kind, bounds, depth - node.depth, nesting=nesting
            )

        return [deepened(node) if node.depth < depth else node for node in nodes]

    def only_if(self, condition: Node, node: Node) -> Node:
        """A bool that has failed where `condition` holds and `node` has failed."""
        return self.both(condition, self.despite(self.true, node))

    def look_up(self, table: Node, position: Node) -> Node:
        """An entry of a constant list, at a position that is sure to be in it."""
        bounds = (table.low, table.high)
        return self.make(operations.look_up, (table, position), table.kind, bounds, snapped_args=1)


def common_type(nodes: Sequence[Node]) -> tuple[Kind, tuple[Bound, Bound]]:
    """The kind and the bounds that hold the values of all the nodes."""
    kinds = {node.kind for node in nodes}
    low, high = min(node.low for node in nodes), max(node.high for node in nodes)
    if "real" in kinds:
        return "real", (float(low), float(high))
    return "int" if "int" in kinds else "bool", (low, high)


def _deepened(node: Node, data: Data) -> Data:
    if isinstance(data, Ragged):
        return Ragged(data.start, data.length, _deepened(node, data.items))
    for _ in range(node.value):
        data = Ragged(np.zeros(0, np.int64), np.zeros(0, np.int64), data)
    return data


def constant_list(data: Ragged) -> Node:
    depth, longest, items = 0, 0, data
    while isinstance(items, Ragged):
        depth, longest = depth + 1, max(longest, int(items.length.max(initial=0)))
        items = items.items
    kind = _KINDS[items.dtype.kind]
    number = float if kind == "real" else int
    low, high = (number(items.min()), number(items.max())) if items.size else (0, 0)
    node = Node(constant, (), kind, low, high)
    node.depth, node.longest = depth, longest
    node.value, node.infinity = _retyped(data, node.dtype), WRITTEN * (node.magnitude == inf)
    if depth == 1:  # so that `look_up` can go straight to the items
        own = node.value.items[int(data.start) : int(data.start + data.length)]
        node.value = Ragged(np.int64(0), np.int64(len(own)), own)
    return node


def _retyped(data: Data, dtype: type) -> Data:
    if isinstance(data, Ragged):
        return Ragged(data.start, data.length, _retyped(data.items, dtype))
    return data.astype(dtype, copy=False)


def _scalar(value: bool | int | float) -> Node:
    if isinstance(value, float):
        node = Node(constant, (), "real", *((value, value) if value == value else (-inf, inf)))
    else:
        node = Node(constant, (), "bool" if isinstance(value, bool) else "int", +value, +value)
    node.value, node.infinity = node.dtype(value), WRITTEN * (node.magnitude == inf)
    return node
