"""The values that a distribution's parameter may take. Any other is a deferred error."""

from math import inf
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.distributions.draws import BAD_CHANCE, SLACK
from mdpdsl.compiler.graph.deferred import ErrorKind
from mdpdsl.compiler.graph.lists import ListBuilder
from mdpdsl.compiler.graph.nodes import Bound, Node
from mdpdsl.core.diagnostics import Span

_AVOID_IT = "rule the case out with `if` or `when`, or bound the number with `max`"
_EMPTY_RANGE = ErrorKind("bad-parameter", "nothing can be drawn from the range {}..{}", _AVOID_IT)
_NO_SUCCESS = ErrorKind("bad-parameter", "with a chance of {} a success never comes", _AVOID_IT)
TINY, HUGE = 5e-324, float(np.finfo(np.float64).max)


class LawParameter(NamedTuple):
    """As it was written. Each method gives its node, which fails where the rule is broken."""

    graph: ListBuilder
    node: Node
    span: Span

    def chance(self) -> Node:
        graph = self.graph
        node = graph.real(self.node.snapped)
        holds = graph.within(node, -SLACK, 1 + SLACK)
        node = graph.require(node, holds, BAD_CHANCE, self.span, [graph.zero, node])
        if node.low >= 0 and node.high <= 1:
            return node
        return graph.extreme("min", [graph.extreme("max", [node, graph.zero]), graph.one])

    def positive_chance(self) -> Node:
        graph, node = self.graph, self.chance()
        is_possible = graph.compare(">", node, graph.zero)
        return graph.require(node, is_possible, _NO_SUCCESS, self.span, [node], (TINY, 1.0))

    def real(self, least: float, rule: str) -> Node:
        return self._within(self.graph.real(self.node.snapped), (least, HUGE), rule)

    def whole(self, rule: str) -> Node:
        return self._within(self.graph.whole(self.node, self.span), (0, inf), rule)

    def up_to(self, last: LawParameter, span: Span) -> list[Node]:
        """The ends of the range from this to `last`, which must not be empty."""
        graph = self.graph
        low, high = (graph.whole(end.node, end.span) for end in (self, last))
        has_values = graph.compare("<=", low, high)
        return [low, graph.require(high, has_values, _EMPTY_RANGE, span, [low, high])]

    def _within(self, node: Node, bounds: tuple[Bound, Bound], rule: str) -> Node:
        kind = ErrorKind("bad-parameter", rule + ", but this is {}", _AVOID_IT)
        holds = self.graph.within(node, *bounds)
        return self.graph.require(node, holds, kind, self.span, [node], bounds)
