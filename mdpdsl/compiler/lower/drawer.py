"""From a distribution in the program to the node of a draw, with its parameters checked."""

from collections.abc import Callable, Sequence
from math import inf

import numpy as np

from mdpdsl.compiler.distributions import draws
from mdpdsl.compiler.distributions.draws import SLACK, TABULATED, Draw, Drawn
from mdpdsl.compiler.graph.builder import common_type
from mdpdsl.compiler.graph.deferred import ErrorKind
from mdpdsl.compiler.graph.nodes import Bound, Kind, Node, given
from mdpdsl.compiler.lower.expressions import Scope
from mdpdsl.core.diagnostics import Span
from mdpdsl.syntax.program import Distribution, Expr

_AVOID_IT = "rule the case out with `if` or `when`, or bound the number with `max`"
_EMPTY_RANGE = ErrorKind("bad-parameter", "nothing can be drawn from the range {}..{}", _AVOID_IT)
_NO_SUCCESS = ErrorKind("bad-parameter", "with a chance of {} a success never comes", _AVOID_IT)
_TINY, _HUGE = 5e-324, float(np.finfo(np.float64).max)
_MOST_DRAWN = 2**62


class Drawer:
    """Makes the draws of one body. `made` lists them; each has its own bit."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.graph = scope.graph
        self.made: list[Node] = []
        self._guard = self.graph.true

    def draw(self, distribution: Distribution, guard: Node) -> Node:
        """The value that is drawn where `guard` holds."""
        self._guard = guard
        node: Node = getattr(self, "_" + distribution.name)(distribution, *distribution.args)
        return node

    def position(self, chances: Node, span: Span, first_row: Node | None = None) -> Node:
        """A draw of a place in a list of probabilities, which may be rows of a table."""
        bounds = (0, max(chances.longest - 1, 0))
        parameters = [chances.snapped, first_row or self.graph.zero]
        return self._node(draws.categorical, span, parameters, "int", bounds)

    def _node(
        self,
        make: Callable[..., Drawn],
        span: Span,
        parameters: Sequence[Node],
        kind: Kind,
        bounds: tuple[Bound, Bound],
    ) -> Node:
        node = Node(given, (self._guard, *parameters), kind, *bounds, Draw(make, span))
        node.draws |= 1 << len(self.made)
        node.fallible |= make in (draws.table, draws.categorical)
        self.made.append(node)
        return node

    def _table(self, source: Distribution, *entries: Expr) -> Node:
        graph = self.graph
        values = [self.scope.lower(each) for each in entries[::2]]
        chances = [self.scope.lower(each).snapped for each in entries[1::2]]
        if any(value.depth or value.zero_snapped for value in values):
            place = self.position(graph.listing(chances, source.span), source.span)
            node = values[-1]
            for number in reversed(range(len(values) - 1)):
                node = graph.choose(
                    graph.compare("==", place, graph.constant(number)), values[number], node
                )
            return node
        kind, bounds = common_type(values)
        parameters = []
        for value, chance in zip(values, chances, strict=True):
            if value.fallible:
                is_possible = graph.compare(">", chance, graph.zero)
                value = graph.choose(is_possible, value, graph.constant(value.filler.item()))
            parameters += [value, chance]
        return self._node(draws.table, source.span, parameters, kind, bounds)

    def _table_for(self, source: Distribution, value: Expr, chance: Expr, *ends: Expr) -> Node:
        assert source.local is not None
        low, high = map(self.scope.whole, ends)
        chances = self.scope.listed(source.local, chance, (low, high), source.span)
        place = self.position(chances, source.span)
        self.scope.locals[source.local] = self.graph.combine(np.add, low, place, source.span)
        return self.scope.lower(value)

    def _categorical(self, source: Distribution, chances: Expr) -> Node:
        return self.position(self.scope.lower(chances), source.span)

    def _bernoulli(self, source: Distribution, chance: Expr) -> Node:
        return self._node(draws.bernoulli, source.span, [self._chance(chance)], "bool", (0, 1))

    def _between(self, source: Distribution, point: Expr) -> Node:
        node = self.scope.lower(point)
        if node.kind != "real":
            return self.graph.number(node)
        below = self.graph.rounded("floor", node, point.span)
        bounds = (below.low, below.high + 1)
        return self._node(draws.between, source.span, [node, below], "int", bounds)

    def _uniform(self, source: Distribution, *ends: Expr) -> Node:
        low, high = self._range(source, ends)
        return self._node(draws.uniform, source.span, [low, high], "int", _hull(low, high))

    def _poisson(self, source: Distribution, mean: Expr) -> Node:
        node = self._real(mean, 0.0, "the mean of `poisson` must be finite and not negative")
        mean_high = min(node.high, 2.0**60)
        # Bernstein's bound on where less than `LEAST_TAIL` remains.
        return self._tabulated(
            "poisson", source, [node], (0, mean_high + 38 * mean_high**0.5 + 470)
        )

    def _binomial(self, source: Distribution, trials: Expr, chance: Expr) -> Node:
        count = self._count(trials, "trials")
        return self._tabulated("binomial", source, [count, self._chance(chance)], (0, count.high))

    def _geometric(self, source: Distribution, chance: Expr) -> Node:
        return self._failures(source, self.graph.one, chance)

    def _negative_binomial(self, source: Distribution, successes: Expr, chance: Expr) -> Node:
        rule = "the number of successes must be finite and not negative"
        return self._failures(source, self._real(successes, 0.0, rule), chance)

    def _failures(self, source: Distribution, successes: Node, expr: Expr) -> Node:
        chance = self._chance(expr)
        is_possible = self.graph.compare(">", chance, self.graph.zero)
        chance = self.graph.require(
            chance, is_possible, _NO_SUCCESS, expr.span, [chance], (_TINY, 1.0)
        )
        most = min((2 * successes.high + 1400) / chance.low, _MOST_DRAWN)  # by Chernoff's bound
        return self._tabulated("negative_binomial", source, [successes, chance], (0, most))

    def _normal(self, source: Distribution, mean: Expr, spread: Expr, *ends: Expr) -> Node:
        parameters = [
            self._real(mean, -_HUGE, "the mean of `normal` must be finite"),
            self._real(spread, 0.0, "a standard deviation must be finite and not negative"),
            *self._range(source, ends),
        ]
        return self._tabulated("normal", source, parameters, _hull(*parameters[2:]))

    def _gamma(self, source: Distribution, shape: Expr, scale: Expr, *ends: Expr) -> Node:
        parameters = [
            self._real(shape, _TINY, "the shape of `gamma` must be finite and above 0"),
            self._real(scale, _TINY, "the scale of `gamma` must be finite and above 0"),
            *self._range(source, ends),
        ]
        return self._tabulated("gamma", source, parameters, _hull(*parameters[2:]))

    def _tabulated(
        self, name: str, source: Distribution, parameters: list[Node], bounds: tuple[int, Bound]
    ) -> Node:
        node = self._node(
            TABULATED[name].make, source.span, parameters, "int", (bounds[0], int(bounds[1]))
        )
        node.value.is_tabulated = True
        node.value.is_unbounded = name in ("poisson", "negative_binomial")
        node.value.is_count = node.value.is_unbounded or name == "binomial"
        node.is_unbounded |= node.value.is_unbounded
        return node

    def _chance(self, expr: Expr) -> Node:
        graph = self.graph
        node = graph.real(self.scope.lower(expr).snapped)
        holds = graph.within(node, -SLACK, 1 + SLACK)
        node = graph.require(node, holds, draws.BAD_CHANCE, expr.span, [graph.zero, node])
        if node.low >= 0 and node.high <= 1:
            return node
        return graph.extreme("min", [graph.extreme("max", [node, graph.zero]), graph.one])

    def _real(self, expr: Expr, least: float, rule: str) -> Node:
        node = self.graph.real(self.scope.lower(expr).snapped)
        return self._within(node, (least, _HUGE), rule, expr.span)

    def _count(self, expr: Expr, what: str) -> Node:
        rule = f"the number of {what} must not be negative"
        return self._within(self.scope.whole(expr), (0, inf), rule, expr.span)

    def _within(self, node: Node, bounds: tuple[Bound, Bound], rule: str, span: Span) -> Node:
        error_kind = ErrorKind("bad-parameter", rule + ", but this is {}", _AVOID_IT)
        return self.graph.require(
            node, self.graph.within(node, *bounds), error_kind, span, [node], bounds
        )

    def _range(self, source: Distribution, ends: Sequence[Expr]) -> list[Node]:
        low, high = map(self.scope.whole, ends)
        has_values = self.graph.compare("<=", low, high)
        return [low, self.graph.require(high, has_values, _EMPTY_RANGE, source.span, [low, high])]


def _hull(low: Node, high: Node) -> tuple[int, int]:
    return low.low, max(low.low, high.high)
