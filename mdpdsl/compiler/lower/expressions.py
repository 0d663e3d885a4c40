"""From the checked program's expressions to nodes."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np

from mdpdsl.compiler.graph import operations
from mdpdsl.compiler.graph.nodes import Node
from mdpdsl.compiler.lower.context import Context
from mdpdsl.core.diagnostics import Span
from mdpdsl.syntax.faults import shown
from mdpdsl.syntax.program import DIRECTIONS, Expr, Local
lazy from mdpdsl.compiler.graph import spacings
lazy from mdpdsl.compiler.lower.points import PointTable

MIRRORED = {"==": "==", "<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}
_TURNS = {"turn_right": 1, "reverse": 2, "turn_left": 3}


class Scope:
    """The names in force at one place. `state` may stand for other states than the current."""

    def __init__(self, context: Context, state: Sequence[Node] | None = None) -> None:
        self.context = context
        self.graph = context.graph
        self.state = context.state if state is None else state
        self.next: dict[int, Node] = {}
        self.locals: dict[Local, Node] = {}
        self.point_tables: dict[Local, PointTable | None] = {}  # of those that are on a real grid
        self._lowered: dict[Expr, Node] = {}
        self._loop_depth = 0

    def lower(self, expr: Expr) -> Node:
        """The node of an expression, under the locals and next values that hold now."""
        self._lowered = {}  # locals and next values may have changed
        return self._node(expr)

    def whole(self, expr: Expr) -> Node:
        return self.graph.whole(self.lower(expr), expr.span)

    def listed(self, local: Local, entry: Expr, ends: Sequence[Node], span: Span) -> Node:
        """`[entry for local in ends]`."""
        self._lowered = {}
        return self._listed(local, entry, ends, span)

    def _listed(self, local: Local, entry: Expr, ends: Sequence[Node], span: Span) -> Node:
        counter = self.graph.given(local.name, ends[0].low, ends[1].high)
        counter.loops = 1 << self._loop_depth
        self.locals[local] = counter
        self._loop_depth += 1
        body = self._node(entry)
        self._loop_depth -= 1
        return self.graph.comprehension(counter, body, ends, span)

    def _node(self, expr: Expr) -> Node:
        if (node := self._lowered.get(expr)) is None:
            node = self._lowered[expr] = getattr(self, "_" + expr.op)(expr)
        return node

    def _args(self, expr: Expr) -> list[Node]:
        return list(map(self._node, expr.args))

    def _wholes(self, exprs: Sequence[Expr]) -> list[Node]:
        return [self.graph.whole(self._node(each), each.span) for each in exprs]

    def _const(self, expr: Expr) -> Node:
        return self.context.literal(expr)

    def _param(self, expr: Expr) -> Node:
        return self.context.params[expr.value]

    def _state(self, expr: Expr) -> Node:
        return self.state[int(expr.value)]

    def _next(self, expr: Expr) -> Node:
        return self.next.get(expr.value) or self._state(expr)

    def _local(self, expr: Expr) -> Node:
        return self.locals[expr.value]

    def _step(self, expr: Expr) -> Node:
        return self.context.step

    def _sum(self, expr: Expr) -> Node:
        return self.graph.total(self._args(expr), expr.value, expr.span)

    def _product(self, expr: Expr) -> Node:
        node, *factors = self._args(expr)
        for how, factor in zip(expr.value, factors, strict=True):
            if how == "*":
                node = self.graph.combine(np.multiply, node, factor, expr.span)
            else:
                node = self.graph.divide(how, node, factor, expr.span)
        return node

    def _neg(self, expr: Expr) -> Node:
        return self.graph.negative(self._node(expr.args[0]), expr.span)

    def _not(self, expr: Expr) -> Node:
        return self.graph.negation(self._node(expr.args[0]))

    def _pow(self, expr: Expr) -> Node:
        base, exponent = self._args(expr)
        return self.graph.power(base, exponent, expr.span)

    def _and(self, expr: Expr) -> Node:
        return reduce(self.graph.both, self._args(expr))

    def _or(self, expr: Expr) -> Node:
        return reduce(self.graph.either, self._args(expr))

    def _compare(self, expr: Expr) -> Node:
        left, right = expr.args
        if self.points_of(right) and not self.points_of(left):
            return self._comparison(right)(MIRRORED[expr.value], self._node(left))
        return self._comparison(left)(expr.value, self._node(right))

    def points_of(self, expr: Expr) -> PointTable | None:
        """The real grid of a variable or an argument."""
        if expr.op in ("state", "next"):
            return self.context.points_of(self.context.program.variables[expr.value].domain)
        if expr.op == "local":
            return self.point_tables.get(expr.value)
        if expr.op not in ("checked", "if"):
            return None
        results = expr.args[:1] if expr.op == "checked" else (*expr.args[1::2], expr.args[-1])
        tables = set(map(self.points_of, results))
        return tables.pop() if len(tables) == 1 else None

    def _comparison(self, subject: Expr) -> Callable[[str, Node], Node]:
        node, compare = self._node(subject), (self.points_of(subject) or self.graph).compare
        return lambda relation, other: compare(relation, node, other)

    def _in_set(self, expr: Expr) -> Node:
        graph = self.graph
        node, *members = self._args(expr)
        is_long = len(members) > 8 and not self.points_of(expr.args[0])
        if is_long and all(member.is_constant for member in members):
            table = graph.table(np.sort([member.value for member in members]))
            return graph.make(operations.among, (node, table), "bool")
        tests = map(partial(self._comparison(expr.args[0]), "=="), members)
        return graph.despite(reduce(graph.either, tests, graph.false), node, *members)

    def _in_range(self, expr: Expr) -> Node:
        graph = self.graph
        compare, (low, high) = self._comparison(expr.args[0]), self._wholes(expr.args[1:])
        inside = graph.both(compare(">=", low), compare("<=", high))
        return graph.despite(inside, high)

    def _if(self, expr: Expr) -> Node:
        *branches, node = self._args(expr)
        for condition, then in zip(branches[-2::-2], branches[::-2], strict=True):
            node = self.graph.choose(condition, then, node)
        return node if expr.type.kind == "bool" or node.depth else self.graph.number(node)

    def _list(self, expr: Expr) -> Node:
        if not expr.args:
            return self.graph.literal((), expr.type.depth, expr.type.kind)
        return self.graph.listing(self._args(expr), expr.span)

    def _for(self, expr: Expr) -> Node:
        return self._listed(expr.value, expr.args[0], self._wholes(expr.args[1:]), expr.span)

    def _index(self, expr: Expr) -> Node:
        [position] = self._wholes(expr.args[1:])
        return self.graph.entry(self._node(expr.args[0]), position, expr.span)

    def _whole(self, expr: Expr) -> Node:
        return self._wholes(expr.args)[0]

    def _kept(self, expr: Expr) -> Node:
        return self.graph.kept(self._node(expr.args[0]))

    def _checked(self, expr: Expr) -> Node:
        graph, (node, holds, *details) = self.graph, self._args(expr)
        check = graph.require(graph.true, holds, expr.value, expr.span, details)
        return graph.despite(node, check, *details)

    def _position(self, expr: Expr) -> Node:
        error_kind = self.context.stranger("bad-index", "in the domain that indexes this list")
        return self.context.position(
            self._node(expr.args[0]), tuple(expr.value), error_kind, expr.span
        )

    def _cell_at(self, expr: Expr) -> Node:
        row, col = self._wholes(expr.args)
        return self.context.cell_at(row, col)

    def _action(self, expr: Expr) -> Node:
        """A list: the declaration's position, then the stored arguments, padded with zeros."""
        context, graph = self.context, self.graph
        actions = context.program.actions
        entries = [graph.constant(expr.value)]
        for written, (local, domain) in zip(expr.args, actions[expr.value].arguments, strict=True):
            node = self._node(written)
            if domain.symbols:
                error_kind = context.stranger("unavailable-action", f"a value of `{local.name}`")
                node = context.position(node, domain.symbols, error_kind, written.span)
            elif table := context.points_of(domain):
                node = table.position(node, shown(local.name), written.span)
            entries.append(graph.whole(node, written.span))
        padding = max(len(action.arguments) for action in actions) - len(expr.args)
        return graph.listing(entries + [graph.zero] * padding, expr.span)

    def _call(self, expr: Expr) -> Node:
        graph, name, span = self.graph, expr.value, expr.span
        args = self._args(expr)
        first = args[0]
        match name:
            case "min" | "max":
                return (
                    graph.extreme_entry(name, first, span)
                    if first.depth
                    else graph.extreme(name, args)
                )
            case "clamp":
                return graph.extreme("min", [graph.extreme("max", args[:2]), args[2]])
            case "abs":
                return graph.absolute(first, span)
            case "floor" | "ceil" | "round":
                return graph.rounded(name, first, span)
            case "sqrt" | "exp" | "log":
                return graph.function(name, first, span)
            case "sum":
                return graph.sum_of(first, span)
            case "prod":
                return graph.product_of(first, span)
            case "any" | "all":
                return graph.quantified(name, first, span)
            case "len":
                return graph.length(first)
            case "linspace" | "geomspace":
                return spacings.spaced(graph, name, args, span)
            case "nearest":
                return spacings.nearest(graph, first, args[1], span)
            case "rouwenhorst":
                return spacings.rouwenhorst(graph, first, args[1], span)
            case "normalize":
                return graph.normalized(first, span)
        turned = graph.table((np.arange(len(DIRECTIONS)) + _TURNS[name]) % len(DIRECTIONS))
        return graph.look_up(turned, self.context.direction(first, span))
