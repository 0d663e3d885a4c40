"""Rows as a draw: the rows that leave a state are a list of probabilities."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.distributions.draws import BAD_CHANCE, BAD_SUM
from mdpdsl.compiler.graph.builder import constant_list
from mdpdsl.compiler.graph.data import Array, Ragged
from mdpdsl.compiler.graph.nodes import Node
from mdpdsl.compiler.lower.statements import Body, Earning
from mdpdsl.core.arrays import owners
from mdpdsl.core.diagnostics import Span
from mdpdsl.syntax.program import Expr, Rows


class _RowColumn(NamedTuple):
    numbers: Node
    formulas: list[tuple[Node, Span]]  # those that are not constant
    which: Node  # for each entry, its formula or -1


class RowTable:
    """The rows of some actions, sorted by state and action. A choice is a run of entries."""

    def __init__(self, actions: Mapping[int, Rows], state_count: int) -> None:
        self._tables = list(actions.values())
        self._sizes = [len(rows.source) for rows in self._tables]
        self._firsts = np.cumsum([0, *self._sizes])
        source = self._joined("source")
        self._order = source.argsort(kind="stable")
        source = source[self._order]
        action = np.repeat(list(actions), self._sizes)[self._order]
        is_first = np.ones(len(source), np.bool_)
        is_first[1:] = (source[1:] != source[:-1]) | (action[1:] != action[:-1])
        self._starts = np.flatnonzero(is_first)
        self.action = action[self._starts]  # of each choice
        self.choice_start = source[self._starts].searchsorted(np.arange(state_count + 1))

    def _joined(self, column: str) -> Array:
        return np.concatenate([np.asarray(getattr(rows, column)) for rows in self._tables])

    def choice(self, states: Array, actions: Array) -> Array:
        most = np.int64(self.action.max() + 1)
        return (owners(self.choice_start) * most + self.action).searchsorted(
            states * most + actions
        )

    def span(self, entry: int) -> Span:
        written = int(self._order[min(entry, len(self._order) - 1)])
        table = int(self._firsts.searchsorted(written, side="right")) - 1
        return self._tables[table].span(written - int(self._firsts[table]))

    def add_to(self, body: Body, choice: Node) -> None:
        graph, span = body.graph, self.span(0)
        lengths = np.diff(self._starts, append=len(self._order))
        first = graph.look_up(graph.table(self._starts), choice)
        chance = self._column(body, "probability")
        if chance.formulas:
            last = graph.look_up(graph.table(self._starts + lengths - 1), choice)
            counter = graph.given("row", 0, len(self._order) - 1)
            counter.loops = 1 << 1000  # no `for` in a formula is nested as deep
            chances = graph.comprehension(
                counter, _entry(body, chance, counter), (first, last), span
            )
        else:
            runs = Ragged(self._starts, lengths, chance.numbers.value.items)
            lists = constant_list(Ragged(np.int64(0), np.int64(len(lengths)), runs))
            chances = graph.entry(lists, choice, span)
        place = body.drawer.position(chances, span, first)
        place.value.bad_chance = BAD_CHANCE._replace(locate=self.span)
        place.value.bad_sum = BAD_SUM._replace(locate=self.span)
        entry = graph.combine(np.add, first, place, span)
        entry = graph.extreme("min", [entry, graph.constant(len(self._order) - 1)])
        body.row = (entry, self.span)
        target = graph.table(self._joined("target")[self._order])
        body.set(0, graph.look_up(target, entry), graph.true, span)
        for name, sign in (("reward", 1), ("cost", -1)):
            amount = _entry(body, self._column(body, name), entry, sign)
            if amount.magnitude or amount.fallible:
                body.earn(Earning(graph.true, amount, sign, span))

    def _column(self, body: Body, name: str) -> _RowColumn:
        numbers = self._joined(name).astype(np.float64)
        which = np.full(len(numbers), -1)
        varying: dict[Node, tuple[int, Span]] = {}
        for rows, first in zip(self._tables, self._firsts.tolist(), strict=False):
            formulas: Mapping[int, Expr] = getattr(rows, name + "_formulas")
            entries: dict[Expr, list[int]] = {}
            for entry, expr in formulas.items():
                entries.setdefault(expr, []).append(first + entry)
            for expr, places in entries.items():
                node = body.scope.lower(expr).snapped
                if node.is_constant and node.magnitude < np.inf:
                    numbers[places] = node.value
                else:
                    which[places] = varying.setdefault(node, (len(varying), expr.span))[0]
        listed = [(node, span) for node, (_, span) in varying.items()]
        table = body.graph.table
        return _RowColumn(table(numbers[self._order]), listed, table(which[self._order]))


def _entry(body: Body, column: _RowColumn, entry: Node, sign: int = 0) -> Node:
    """`sign` is 1 for a reward, and -1 for a cost."""
    graph = body.graph
    node = graph.look_up(column.numbers, entry)
    which = graph.look_up(column.which, entry)
    for number, (formula, span) in enumerate(column.formulas):
        formula = graph.payable(formula, sign, span) if sign else formula
        node = graph.choose(graph.compare("==", which, graph.constant(number)), formula, node)
    return node
