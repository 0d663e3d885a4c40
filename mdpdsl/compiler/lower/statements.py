"""From statements to what they do: next values, rewards, and things that must not fail."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mdpdsl.compiler.evaluate.faults import spelt
from mdpdsl.compiler.graph.deferred import ErrorKind
from mdpdsl.compiler.graph.nodes import Node
from mdpdsl.compiler.lower.drawer import Drawer
from mdpdsl.compiler.lower.elaborate import ElaboratedModel
from mdpdsl.compiler.lower.expressions import Scope
from mdpdsl.core.diagnostics import Span
from mdpdsl.model.ranges import ZERO, Interval, hull
from mdpdsl.syntax.faults import primed, shown
from mdpdsl.syntax.program import Assign, Distribution, If, Local, Move, Reward, Statement
lazy from mdpdsl.compiler.lower.points import PointTable

_ROW_STEPS, _COL_STEPS = (-1, 0, 1, 0), (0, 1, 0, -1)  # in the order of DIRECTIONS


class Earning(NamedTuple):
    guard: Node
    amount: Node
    sign: int
    span: Span


class _Setting(NamedTuple):
    where: Node  # a bool: the variable has been set
    stored: Node
    value: Node


class Body:
    """Statements without their order. Every `if` has become a guard on what stands inside it."""

    def __init__(
        self,
        model: ElaboratedModel,
        scope: Scope,
        code: str = "illegal-successor",
        before: Sequence[Node] = (),
    ) -> None:
        self.model = model
        self.graph = model.graph
        self.scope = scope
        self.drawer = Drawer(scope)
        self.earnings: list[Earning] = []
        self.reward_range = ZERO  # of the sum of the earnings, on any path
        self.checks: list[Node] = []  # whose errors are faults
        self.moves: list[tuple[Node, Span]] = []  # each statement that sets a variable, and where
        self.row: tuple[Node, Callable[[int], Span]] | None = None  # of a table, and where rows are
        self._settings: dict[int, _Setting] = {}
        self._code = code
        if before:
            scope.state = model.values_of(before)
        pairs = zip(before or model.stored, scope.state, strict=True)
        self._unset = [_Setting(self.graph.false, *pair) for pair in pairs]

    @property
    def successor(self) -> list[Node]:
        """The stored value of each variable afterwards."""
        return [self._setting(place).stored for place in range(len(self.model.stored))]

    def add(self, statements: Sequence[Statement], guard: Node) -> None:
        for statement in statements:
            match statement:
                case Assign():
                    self._assign(statement, guard)
                case Reward(amount, sign, span):
                    self.earn(Earning(guard, self.scope.lower(amount), sign, span))
                case If():
                    self._branch(statement, guard)
                case Move():
                    self._move(statement, guard)

    def earn(self, earning: Earning) -> None:
        self.earnings.append(earning)
        low, high = earning.amount.snapped.interval(earning.sign)
        # Opposite infinities would add up to no number.
        own = Interval(low if low < np.inf else 0.0, high if high > -np.inf else 0.0)
        self.reward_range = self.reward_range.plus(own)

    def check(self, node: Node, guard: Node) -> None:
        if node.fallible:
            self.checks.append(self.graph.only_if(guard, node))

    def _setting(self, place: int) -> _Setting:
        return self._settings.get(place) or self._unset[place]

    def _assign(self, statement: Assign, guard: Node) -> None:
        target, source = statement.target, statement.source
        if isinstance(source, Distribution):
            if isinstance(target, int) and (stored := self._drawn_into(target, source, guard)):
                self.set(target, stored, guard, statement.span)
                return
            value = self.drawer.draw(source, guard)
            if self.drawer.made and (draw := self.drawer.made[-1].value).name is None:
                self._name_draw(draw, value, statement)
        else:
            value = self.scope.lower(source)
        if isinstance(target, Local):
            self.scope.locals[target] = value
            if not isinstance(source, Distribution):
                self.scope.point_tables[target] = self.scope.points_of(source)
            self.check(value, guard)
        else:
            self.set(target, self._stored(target, value, statement.span), guard, statement.span)

    def _drawn_into(self, place: int, source: Distribution, guard: Node) -> Node | None:
        """The stored value, if the distribution takes its values from the variable's domain."""
        variable, table = self.model.schema.variables[place], self._points_of(place)
        if not source.follows_target or (source.name == "between" and not table):
            return None
        stored = self.drawer.draw_into(source, guard, variable, table)
        stored.value.name, stored.value.spell = primed(variable.name), variable.text
        return stored

    def _points_of(self, place: int) -> PointTable | None:
        return self.model.context.points_of(self.model.program.variables[place].domain)

    def _name_draw(self, draw: Any, value: Node, statement: Assign) -> None:
        target, source = statement.target, statement.source
        assert isinstance(source, Distribution)
        if value is not self.drawer.made[-1]:
            if source.local:  # what is drawn is how far the counter has come
                start = self.scope.whole(source.args[2])
                if start.is_constant:
                    draw.name, draw.spell = source.local.name, lambda place: str(start.low + place)
            draw.name = draw.name or ""
            return
        draw.name = (
            target.name
            if isinstance(target, Local)
            else primed(self.model.schema.variables[target].name)
        )
        is_symbol = source.name == "table" and source.args[0].type.kind == "symbol"
        draw.spell = self.model.program.symbols.__getitem__ if is_symbol else spelt

    def _stored(self, place: int, value: Node, span: Span) -> Node:
        graph, context = self.graph, self.model.context
        variable = self.model.schema.variables[place]
        name = shown(variable.name)
        if ids := self.model.program.variables[place].domain.symbols:
            return context.position(
                value, ids, context.stranger(self._code, f"a value of {name}"), span
            )
        if table := self._points_of(place):
            return table.position(value, name, span)
        bounds = (variable.low, variable.high)
        error_kind = ErrorKind(
            self._code,
            lambda number: f"{name} would be {number}, outside its range {bounds[0]}..{bounds[1]}",
            "nothing is clamped for you: use `min` or `max`, rule the case out, or widen the range",
        )
        value = graph.whole(value, span)
        return graph.require(value, graph.within(value, *bounds), error_kind, span, [value], bounds)

    def set(self, place: int, stored: Node, guard: Node, span: Span) -> None:
        graph, model = self.graph, self.model
        before = self._setting(place)
        if before.where is not graph.false:
            name = shown(primed(model.schema.variables[place].name))
            error_kind = ErrorKind(
                "set-twice",
                lambda: f"{name} is set twice",
                "keep the two indices apart with `when` or `if`"
                if "[" in name
                else "use `else`, so that only one of the two statements runs",
            )
            is_unset = graph.negation(before.where)
            self.check(graph.require(graph.true, is_unset, error_kind, span), guard)
        value = model.context.value_of(stored, model.program.variables[place].domain)
        self._update(place, _Setting(graph.true, stored, value))
        self.moves.append((guard, span))

    def _update(self, place: int, setting: _Setting) -> None:
        self._settings[place] = setting
        self.scope.next[place] = setting.value

    def _branch(self, statement: If, guard: Node) -> None:
        graph, before = self.graph, self._settings
        is_left = graph.true  # no earlier branch was taken
        ends: list[tuple[Node, dict[int, _Setting]]] = []
        earlier_range, ranges = self.reward_range, []
        for expr, statements in (*statement.branches, (None, statement.otherwise)):
            self._restore(before)
            condition = self.scope.lower(expr) if expr else graph.true
            is_taken = graph.both(is_left, condition)
            self.check(is_taken, guard)
            is_left = graph.both(is_left, graph.negation(condition))
            if is_taken is not graph.false:
                self.reward_range = earlier_range
                self.add(statements, graph.both(guard, is_taken))
                ranges.append(self.reward_range)
                ends.append((is_taken, self._settings))
        self.reward_range = hull(ranges)
        # Joined from the first branch on, so that a branch's draws are done with before the next.
        self._restore(ends[0][1])
        for is_taken, settings in ends[1:]:
            for place in sorted({*settings, *self._settings}):
                then, earlier = settings.get(place) or self._unset[place], self._setting(place)
                if then is not earlier:
                    pairs = zip(then, earlier, strict=True)
                    self._update(
                        place, _Setting(*(graph.choose(is_taken, *each) for each in pairs))
                    )

    def _restore(self, settings: dict[int, _Setting]) -> None:
        self._settings = dict(settings)
        self.scope.next = {place: each.value for place, each in settings.items()}

    def _move(self, statement: Move, guard: Node) -> None:
        graph, model, span = self.graph, self.model, statement.span
        direction = model.context.direction(self.scope.lower(statement.direction), span)
        here = [model.stored[place] for place in model.grid_places]
        ahead = [
            graph.combine(np.add, now, graph.look_up(graph.table(np.array(steps)), direction), span)
            for now, steps in zip(here, (_ROW_STEPS, _COL_STEPS), strict=True)
        ]
        is_open = model.context.is_floor(*ahead)
        for place, now, then in zip(model.grid_places, here, ahead, strict=True):
            self.set(
                place,
                graph.narrowed(graph.choose(is_open, then, now), now.low, now.high),
                guard,
                span,
            )

    def legality(self) -> list[Node]:
        """Checks that the successor is a state. They blame the last statement to set anything."""
        graph, model = self.graph, self.model
        successor = self.successor
        is_state = graph.despite(model.is_state(successor), *successor)
        checks, is_later = [graph.despite(graph.true, is_state)], graph.false
        row, locate = self.row or (graph.zero, None)
        error_kind = ErrorKind(self._code, model.no_state, model.no_state_hint, locate)
        for guard, span in reversed(self.moves):
            check = graph.require(graph.true, is_state, error_kind, span, [row, *successor])
            checks.append(graph.only_if(graph.both(guard, graph.negation(is_later)), check))
            is_later = graph.either(is_later, guard)
        return checks
