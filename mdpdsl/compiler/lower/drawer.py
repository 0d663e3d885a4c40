"""From a distribution in the program to the node of a draw."""

import numpy as np

from mdpdsl.compiler.distributions.catalog import LAWS
from mdpdsl.compiler.distributions.draws import Draw, Law
from mdpdsl.compiler.distributions.parameters import LawParameter
from mdpdsl.compiler.distributions.rounded import ROUNDED
from mdpdsl.compiler.graph.nodes import Node, given
from mdpdsl.compiler.lower.expressions import Scope
from mdpdsl.core.diagnostics import Span
from mdpdsl.model.labels import Variable
from mdpdsl.syntax.faults import shown
from mdpdsl.syntax.program import Distribution, Expr
lazy from mdpdsl.compiler.lower.points import PointTable


class Drawer:
    """Makes the draws of one body. `made` lists them; each has its own bit."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.graph = scope.graph
        self.made: list[Node] = []
        self._guard = self.graph.true

    def draw(self, source: Distribution, guard: Node) -> Node:
        """The value that is drawn where `guard` holds."""
        self._guard = guard
        if source.local:
            return self._table_for(source, *source.args)
        graph, span = self.graph, source.span
        written = [LawParameter(graph, self.scope.lower(each), each.span) for each in source.args]
        values, chances = ([each.node for each in written[first::2]] for first in (0, 1))
        if source.name != "table" or not any(each.depth or each.zero_snapped for each in values):
            return self._node(LAWS[source.name], span, *written)
        # One array cannot hold such values, so a place is drawn, which chooses among them.
        place = self.position(graph.listing([each.snapped for each in chances], span), span)
        node = values[-1]
        for number in reversed(range(len(values) - 1)):
            is_drawn = graph.compare("==", place, graph.constant(number))
            node = graph.choose(is_drawn, values[number], node)
        return node

    def draw_into(
        self, source: Distribution, guard: Node, variable: Variable, table: PointTable | None
    ) -> Node:
        """The draw of the variable's stored value, for a distribution that follows its target."""
        self._guard = guard
        graph, span = self.graph, source.span
        written = [LawParameter(graph, self.scope.lower(each), each.span) for each in source.args]
        if table and source.name == "between":
            entries = table.neighbours(written[0].node, shown(variable.name), written[0].span)
            return self._node(LAWS["table"], span, *(LawParameter(graph, e, span) for e in entries))
        ends = [
            LawParameter(graph, graph.constant(end), span) for end in (variable.low, variable.high)
        ]
        return self._node(ROUNDED[source.name].onto(variable.points), span, *written, *ends)

    def position(self, chances: Node, span: Span, first_row: Node | None = None) -> Node:
        """A draw of a place in a list of probabilities, which may be rows of a table."""
        written = LawParameter(self.graph, chances, span)
        return self._node(LAWS["categorical"], span, written, first_row)

    def _node(self, law: Law, span: Span, *written: object) -> Node:
        if isinstance(described := law.describe(span, *written), Node):
            return described
        parameters, bounds, kind = described
        node = Node(given, (self._guard, *parameters), kind, *bounds, Draw(law, span))
        node.draws |= 1 << len(self.made)
        node.fallible |= law.is_written_out
        node.is_unbounded |= law.is_unbounded
        self.made.append(node)
        return node

    def _table_for(self, source: Distribution, value: Expr, chance: Expr, *ends: Expr) -> Node:
        assert source.local is not None
        low, high = map(self.scope.whole, ends)
        chances = self.scope.listed(source.local, chance, (low, high), source.span)
        place = self.position(chances, source.span)
        self.scope.locals[source.local] = self.graph.combine(np.add, low, place, source.span)
        return self.scope.lower(value)
