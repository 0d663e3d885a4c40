"""From the checked program's expressions to nodes."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np

from mdpdsl.compiler import operations
from mdpdsl.compiler.lists import Lists
from mdpdsl.compiler.nodes import Node, given
from mdpdsl.compiler.values import Array, Problem
from mdpdsl.core.diagnostics import Span
from mdpdsl.core.limits import Limits
from mdpdsl.model.labels import Variable
from mdpdsl.syntax.faults import shown
from mdpdsl.syntax.program import DIRECTIONS, Domain, Expr, Local, Program

_TURNS = {"turn_right": 1, "reverse": 2, "turn_left": 3}


class Context:
    """What every expression of a model may read."""

    def __init__(self, program: Program, limits: Limits) -> None:
        self.program = program
        self.graph = Lists(limits)
        self.params: dict[str, Node] = {}
        self.state: list[Node] = []  # as expressions see it: a symbol is its id
        self.step = self.graph.zero
        self.stored_as: dict[Node, Node] = {}  # from a value to the input that it only respells
        self._literals: dict[Expr, Node] = {}
        self._positions: dict[tuple[int, ...], Node] = {}
        self._cells: Node | None = None

    def literal(self, expr: Expr) -> Node:
        if not isinstance(expr.value, tuple):
            return self.graph.constant(expr.value)
        if expr not in self._literals:
            self._literals[expr] = self.graph.literal(expr.value, expr.type.depth, expr.type.kind)
        return self._literals[expr]

    def variable(self, name: str, domain: Domain, low: int = 0, high: int = 1) -> Variable:
        """`low..high` counts only for a range."""
        if domain.symbols is None:
            return Variable(name, low, high, is_bool=domain.bounds is None)
        symbols = tuple(self.program.symbols[each] for each in domain.symbols)
        return Variable(name, 0, len(symbols) - 1, symbols)

    def value_of(self, stored: Node, domain: Domain) -> Node:
        """What a variable or an argument reads as."""
        graph, ids = self.graph, domain.symbols
        if ids is None:
            value = stored if domain.bounds else graph.compare("!=", stored, graph.zero)
        elif ids == tuple(range(ids[0], ids[0] + len(ids))):
            value = graph.combine(np.add, stored, graph.constant(ids[0]), domain.span)
        else:
            value = graph.look_up(graph.table(np.array(ids)), stored)
        if stored.op is given:
            self.stored_as[value] = stored
        return value

    def position(self, symbol: Node, ids: tuple[int, ...], problem: Problem, span: Span) -> Node:
        """A symbol's place among `ids`."""
        graph = self.graph
        if ids == tuple(range(ids[0], ids[0] + len(ids))):
            place = graph.combine(np.subtract, symbol, graph.constant(ids[0]), span)
        else:
            if ids not in self._positions:
                places = np.full(len(self.program.symbols), -1)
                places[list(ids)] = np.arange(len(ids))
                self._positions[ids] = graph.table(places)
            place = graph.look_up(self._positions[ids], symbol)
        bounds = (0, len(ids) - 1)
        return graph.require(place, graph.within(place, *bounds), problem, span, [symbol], bounds)

    def stranger(self, code: str, what: str) -> Problem:
        """The fault of a symbol that is not `what` it must be."""
        symbols, hint = self.program.symbols, "rule the case out with `if` or `when`"
        return Problem(code, lambda symbol: f"{shown(symbols[symbol])} is not {what}", hint)

    def direction(self, symbol: Node, span: Span) -> Node:
        problem = self.stranger("not-a-direction", "a direction")
        return self.position(symbol, tuple(range(len(DIRECTIONS))), problem, span)

    def cell_at(self, row: Node, col: Node) -> Node:
        assert self.program.grid is not None
        rows = self.program.grid.rows
        if self._cells is None:
            ids = {symbol: number for number, symbol in enumerate(self.program.symbols)}
            wall = "#" * (len(rows[0]) + 2)
            framed = "".join([wall, *(f"#{each}#" for each in rows), wall])
            self._cells = self.graph.table(np.fromiter(map(ids.__getitem__, framed), np.int32))
        cells, size = self._cells, (len(rows), len(rows[0]))
        return self.graph.make(_cell_at, (cells, row, col), "int", (cells.low, cells.high), size)

    def is_floor(self, row: Node, col: Node) -> Node:
        wall = self.graph.constant(self.program.symbols.index("#"))
        return self.graph.compare("!=", self.cell_at(row, col), wall)


def _cell_at(node: Node, cells: Array, row: Array, col: Array) -> Array:
    height, width = node.value
    row, col = np.minimum(np.maximum(row, -1), height), np.minimum(np.maximum(col, -1), width)
    return cells.items.take(row * (width + 2) + (col + (width + 3)))


class Scope:
    """The names in force at one place. `state` may stand for other states than the current."""

    def __init__(self, context: Context, state: Sequence[Node] | None = None) -> None:
        self.context = context
        self.graph = context.graph
        self.state = context.state if state is None else state
        self.next: Mapping[int, Node] = {}
        self.locals: dict[Local, Node] = {}
        self._lowered: dict[Expr, Node] = {}
        self._loop_depth = 0

    def lower(self, expr: Expr) -> Node:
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
        left, right = self._args(expr)
        return self.graph.compare(expr.value, left, right)

    def _in_set(self, expr: Expr) -> Node:
        graph = self.graph
        node, *members = self._args(expr)
        if len(members) > 8 and all(member.is_constant for member in members):
            table = graph.table(np.sort([member.value for member in members]))
            return graph.make(operations.among, (node, table), "bool")
        tests = (graph.compare("==", node, member) for member in members)
        return graph.despite(reduce(graph.either, tests, graph.false), node, *members)

    def _in_range(self, expr: Expr) -> Node:
        graph = self.graph
        node, (low, high) = self._node(expr.args[0]), self._wholes(expr.args[1:])
        inside = graph.both(graph.compare(">=", node, low), graph.compare("<=", node, high))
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

    def _position(self, expr: Expr) -> Node:
        problem = self.context.stranger("bad-index", "in the domain that indexes this list")
        return self.context.position(
            self._node(expr.args[0]), tuple(expr.value), problem, expr.span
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
                problem = context.stranger("unavailable-action", f"a value of `{local.name}`")
                node = context.position(node, domain.symbols, problem, written.span)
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
            case "len":
                return graph.length(first)
            case "normalize":
                return graph.normalized(first, span)
        turned = graph.table((np.arange(len(DIRECTIONS)) + _TURNS[name]) % len(DIRECTIONS))
        return graph.look_up(turned, self.context.direction(first, span))
