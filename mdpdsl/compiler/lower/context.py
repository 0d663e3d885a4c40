"""What every expression of a model may read: params, variables, symbols and the grid."""

import numpy as np

from mdpdsl.compiler.graph.data import Array
from mdpdsl.compiler.graph.deferred import ErrorKind
from mdpdsl.compiler.graph.lists import ListBuilder
from mdpdsl.compiler.graph.nodes import Node, given
from mdpdsl.core.diagnostics import Span
from mdpdsl.core.limits import Limits
from mdpdsl.model.labels import Variable
from mdpdsl.syntax.faults import shown
from mdpdsl.syntax.program import DIRECTIONS, Domain, Expr, Program
lazy from mdpdsl.compiler.lower.points import PointTable


class Context:
    """What every expression of a model may read."""

    def __init__(self, program: Program, limits: Limits) -> None:
        self.program = program
        self.graph = ListBuilder(limits)
        self.params: dict[str, Node] = {}
        self.state: list[Node] = []  # as expressions see it: a symbol is its id
        self.step = self.graph.zero
        self.stored_as: dict[Node, Node] = {}  # from a value to the input that it only respells
        self.point_tables: dict[Expr, PointTable] = {}  # by the `points` of a domain
        self._literals: dict[Expr, Node] = {}
        self._positions: dict[tuple[int, ...], Node] = {}
        self._cells: Node | None = None

    def literal(self, expr: Expr) -> Node:
        if not isinstance(expr.value, tuple):
            return self.graph.constant(expr.value)
        if expr not in self._literals:
            self._literals[expr] = self.graph.literal(expr.value, expr.type.depth, expr.type.kind)
        return self._literals[expr]

    def points_of(self, domain: Domain) -> PointTable | None:
        return self.point_tables.get(domain.points) if domain.points else None

    def variable(self, name: str, domain: Domain, low: int = 0, high: int = 1) -> Variable:
        """`low..high` counts only for a range."""
        if table := self.points_of(domain):
            return Variable(name, 0, len(table.points) - 1, points=table.points)
        if domain.symbols is None:
            return Variable(name, low, high, is_bool=domain.bounds is None)
        symbols = tuple(self.program.symbols[each] for each in domain.symbols)
        return Variable(name, 0, len(symbols) - 1, symbols)

    def value_of(self, stored: Node, domain: Domain) -> Node:
        """What a variable or an argument reads as."""
        graph, ids = self.graph, domain.symbols
        if table := self.points_of(domain):
            value = table.value(stored)
        elif ids is None:
            value = stored if domain.bounds else graph.compare("!=", stored, graph.zero)
        elif ids == tuple(range(ids[0], ids[0] + len(ids))):
            value = graph.combine(np.add, stored, graph.constant(ids[0]), domain.span)
        else:
            value = graph.look_up(graph.table(np.array(ids)), stored)
        if stored.op is given:
            self.stored_as[value] = stored
        return value

    def position(
        self, symbol: Node, ids: tuple[int, ...], error_kind: ErrorKind, span: Span
    ) -> Node:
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
        return graph.require(
            place, graph.within(place, *bounds), error_kind, span, [symbol], bounds
        )

    def stranger(self, code: str, what: str) -> ErrorKind:
        """The fault of a symbol that is not `what` it must be."""
        symbols, hint = self.program.symbols, "rule the case out with `if` or `when`"
        return ErrorKind(code, lambda symbol: f"{shown(symbols[symbol])} is not {what}", hint)

    def direction(self, symbol: Node, span: Span) -> Node:
        error_kind = self.stranger("not-a-direction", "a direction")
        return self.position(symbol, tuple(range(len(DIRECTIONS))), error_kind, span)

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
