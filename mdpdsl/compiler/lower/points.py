"""A real grid in the graph. A variable stores the position of its point, and reads as the point."""

from functools import cached_property

import numpy as np

from mdpdsl.compiler.evaluate.faults import spelt
from mdpdsl.compiler.graph import operations
from mdpdsl.compiler.graph.data import Array
from mdpdsl.compiler.graph.deferred import ErrorKind
from mdpdsl.compiler.graph.lists import ListBuilder
from mdpdsl.compiler.graph.nodes import Node
from mdpdsl.compiler.graph.spacings import passed
from mdpdsl.core.diagnostics import ModelError, Span, fault
from mdpdsl.model.points import Points
from mdpdsl.syntax.faults import shown

_ONTO_THE_GRID = "draw it with `~ between(...)`, which keeps the mean, or take `nearest(..., LIST)`"
_INSIDE_THE_GRID = "nothing is clamped for you: use `clamp`, rule the case out, or widen the grid"


def grid_fault(name: str, values: Array, span: Span) -> ModelError | None:
    """Why a list cannot be a domain."""
    if not len(values):
        return fault("empty-domain", f"{shown(name)} has no values", span, "its list is empty")
    if not np.isfinite(values).all():
        return fault(
            "bad-domain", f"the points of {shown(name)} must be finite", span, "use a large one"
        )
    if len(falls := np.flatnonzero(values[1:] <= values[:-1])):
        earlier, later = map(spelt, values[falls[0] :][:2].tolist())
        message = f"the points of {shown(name)} must increase, but {later} follows {earlier}"
        return fault("bad-domain", message, span, "put them in order, each once")
    return None


class PointTable:
    def __init__(self, graph: ListBuilder, points: Points) -> None:
        self.graph, self.points = graph, points
        self.table = graph.table(points.values)
        self.lists = {self.table}  # the constant lists that hold just these points

    def value(self, position: Node) -> Node:
        return self.graph.look_up(self.table, position)

    def _looked_up(self, number: Node) -> Node | None:
        """The position of a number that is visibly a point."""
        is_entry = number.op is operations.look_up and number.args[0] in self.lists
        return number.args[1] if is_entry else None

    @cached_property
    def _tables(self) -> list[Node]:
        """The edges between the points, then the least and the greatest number that is each."""
        values, slack = self.points.values, self.points.slack
        return list(map(self.graph.table, (self.points.edges, values - slack, values + slack)))

    def _nearest(self, number: Node) -> Node:
        return self._looked_up(number) or passed(self.graph, self._tables[0], number)

    def compare(self, relation: str, point: Node, other: Node) -> Node:
        """A number that is as good as the point counts as equal to it."""
        graph = self.graph
        if self._looked_up(other) or "real" not in (point.kind, other.kind):
            return graph.compare(relation, point, other)
        position = self._nearest(point)
        least, greatest = (graph.look_up(table, position) for table in self._tables[1:])
        if relation in ("<", ">="):
            return graph.compare(relation, greatest, other)
        if relation in (">", "<="):
            return graph.compare(relation, least, other)
        is_equal = graph.both(
            graph.compare("<=", least, other), graph.compare(">=", greatest, other)
        )
        return is_equal if relation == "==" else graph.negation(is_equal)

    def position(self, number: Node, name: str, span: Span) -> Node:
        """Of the point that the number must be. `name` is what would hold it."""
        if position := self._looked_up(number):
            return position
        position = self._nearest(number)
        is_point = self.compare("==", self.value(position), number)
        return self.graph.require(position, is_point, self._off_grid(name), span, [number])

    def _off_grid(self, name: str) -> ErrorKind:
        points = self.points

        def message(number: float) -> str:
            return f"{name} would be {spelt(number)}, off its grid: {points.around(number)}"

        def hint(number: float) -> str:
            is_inside = points.values[0] < number < points.values[-1]
            return _ONTO_THE_GRID if is_inside else _INSIDE_THE_GRID

        return ErrorKind("off-grid", message, hint)

    def neighbours(self, number: Node, name: str, span: Span) -> list[Node]:
        """A table of two positions, each with its chance, whose points have this mean."""
        graph, values = self.graph, self.points.values
        nearest = self.value(self._nearest(number))
        number = graph.real(graph.choose(self.compare("==", nearest, number), nearest, number))
        ends = (float(values[0]), float(values[-1]))
        number = graph.require(
            number, graph.within(number, *ends), self._off_grid(name), span, [number], ends
        )
        below = passed(graph, graph.table(values[1:-1]), number)
        if len(values) == 1:
            return [below, graph.one]
        above = graph.combine(np.add, below, graph.one, span)
        gap = graph.look_up(graph.table(np.diff(values)), below)

        def share(start: Node, end: Node) -> Node:
            return graph.divide("/", graph.combine(np.subtract, end, start, span), gap, span)

        return [below, share(number, self.value(above)), above, share(self.value(below), number)]
