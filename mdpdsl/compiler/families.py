"""An `action` declaration, ready to run: which choices it gives a state, and what each does."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler import operations, rewards, tails
from mdpdsl.compiler.expressions import Scope
from mdpdsl.compiler.faults import FaultLog
from mdpdsl.compiler.frames import Tape
from mdpdsl.compiler.keys import Packing
from mdpdsl.compiler.lanes import Lanes
from mdpdsl.compiler.lists import range_sizes
from mdpdsl.compiler.model import Model
from mdpdsl.compiler.nodes import Node, ancestry
from mdpdsl.compiler.process import Goals, Process
from mdpdsl.compiler.statements import Body
from mdpdsl.compiler.tables import Table
from mdpdsl.compiler.values import MOST_LANES, Array, Oversize
from mdpdsl.model.labels import ActionSchema
from mdpdsl.syntax.program import Expr, Rows


class Argument(NamedTuple):
    node: Node
    ends: Tape  # its least and greatest value, and whether either is flawed

    @property
    def is_fixed(self) -> bool:
        return all(end.is_constant for end in self.ends.roots)


class Choices(NamedTuple):
    lanes: Lanes
    counts: Array  # for each state
    excused: Array  # the states in which a fault hides what is available
    candidates: int  # how many were tried


class Family:
    """One declaration, or all the tables without arguments or `when`: there may be thousands."""

    def __init__(self, model: Model, numbers: Sequence[int]) -> None:
        self.model, self.graph = model, model.graph
        self.numbers = numbers
        action = model.program.actions[numbers[0]]
        self.span = action.span
        self._scope = Scope(model.context)
        self.arguments: list[Argument] = []
        self._table: Table | None = None
        self.label = [self.graph.constant(numbers[0])]  # the declaration, then the arguments
        if isinstance(action.body, Rows):
            self._add_table()
        variables = []
        for local, domain in action.arguments:
            ends = [self._scope.whole(end) for end in domain.bounds or ()]
            variable = model.context.variable(local.name, domain)
            ends = ends or [self.graph.constant(variable.low), self.graph.constant(variable.high)]
            node = self._add_argument(local.name, *ends)
            self._scope.locals[local] = model.context.value_of(node, domain)
            self.label.append(node)
            variables.append(model.context.variable(local.name, domain, node.low, node.high))
        self.variables = tuple(variables)
        guard = self._scope.lower(action.guard) if action.guard else self.graph.true
        self.guard = Tape([guard, self._flawed(guard)])
        if action.guard:
            self._shield_ranges(action.guard)

        self.body = Body(model, self._scope)
        if self._table:
            self._table.add_to(self.body, self.arguments[0].node)
        elif not isinstance(action.body, Rows):
            self.body.add(action.body, self.graph.true)
        self.body.add(model.program.always, self.graph.true)
        self.terms = rewards.terms_of(self.graph, self.body.earnings)
        self.may_cancel = rewards.may_cancel(self.terms)
        tails.mark_draws(self.body, model.objective.criterion in ("total", "average"))
        self.tail_rule: tails.TailRule | None = None  # set once all actions' rewards are known

    def _add_table(self) -> None:
        graph, actions = self.graph, self.model.program.actions
        tables = {
            each: body for each in self.numbers if isinstance(body := actions[each].body, Rows)
        }
        table = self._table = Table(tables, self.model.packing.size)
        starts = (table.choice_start[:-1], table.choice_start[1:] - 1)
        ends = (graph.look_up(graph.table(each), self.model.stored[0]) for each in starts)
        self.label = [graph.look_up(graph.table(table.action), self._add_argument("choice", *ends))]

    def _add_argument(self, name: str, low: Node, high: Node) -> Node:
        node = self.graph.given(name, low.low, high.high)
        self.arguments.append(Argument(node, Tape([low, high, self._flawed(low, high)])))
        return node

    def _shield_ranges(self, guard: Expr) -> None:
        """A range is empty, not faulty, where `when` fails before it reads that argument."""
        graph = self.graph
        for place, (node, ends) in enumerate(self.arguments):
            low, high, is_flawed = ends.roots
            if is_flawed is graph.false:
                continue
            unknown = {argument.node for argument in self.arguments[place:]}
            holds = graph.true
            for part in map(self._scope.lower, _conjuncts(guard)):
                if not unknown.isdisjoint(ancestry([part])):
                    break
                holds = graph.both(holds, part)
            is_needed = graph.either(self._flawed(holds), holds)
            low = graph.choose(is_needed, low, graph.constant(1))
            high = graph.choose(is_needed, high, graph.constant(0))
            self.arguments[place] = Argument(node, Tape([low, high, self._flawed(low, high)]))

    def _flawed(self, *nodes: Node) -> Node:
        if not any(node.fallible for node in nodes):
            return self.graph.false
        return self.graph.make(operations.is_flawed, nodes, "bool")

    @cached_property
    def process(self) -> Process:
        """Gives the successor's key, and the expectations in the reward."""
        averaged = [term.random for term in self.terms if term.random]
        return self._process([], averaged, [each for each in self.body.checks if each.draws])

    @cached_property
    def process_with_rewards(self) -> Process:
        """The successor's key, and then each outcome's own reward."""
        return self._process([rewards.real_reward(self.graph, self.body.earnings)], [], [])

    @cached_property
    def careful_process(self) -> Process:
        """A slower one that says why a successor is no state."""
        return self._process([], [], self.body.legality())

    def _process(self, more: list[Node], averaged: list[Node], checks: list[Node]) -> Process:
        words = self.model.packing.addends(self.graph, self.body.successor)
        goals = Goals([*words, *([node] for node in more)], averaged, checks, self.tail_rule)
        return Process(self.graph, self.body.drawer.made, goals, self.span, self.model.limits)

    def summary(self, actions: Packing) -> tuple[Tape, int]:
        """All that needs no draw: the words of the action's key, then the terms' factors."""
        label = self.label + [self.graph.zero] * (len(actions.bounds) - len(self.label))
        words = actions.words(self.graph, label)
        checks = [node for node in self.body.checks if not node.draws]
        return Tape([*words, *(term.factor for term in self.terms), *checks]), len(words)

    @cached_property
    def reads_step(self) -> bool:
        body = self.body
        ends = [end for argument in self.arguments for end in argument.ends.roots]
        earned = [node for earning in body.earnings for node in (earning.guard, earning.amount)]
        roots = [
            *ends,
            *self.guard.roots,
            *body.successor,
            *body.checks,
            *body.drawer.made,
            *earned,
        ]
        return not self.model.context.step.is_constant and self.model.context.step in ancestry(
            roots
        )

    def name_action(self, inputs: Mapping[Node, int]) -> tuple[tuple[int, ...], str]:
        number = self.numbers[0]
        if self._table:
            number = int(self._table.action[inputs[self.arguments[0].node]])
        stored = [inputs[node] for node in self.label[1:]]
        schema = ActionSchema(self.model.program.actions[number].name, self.variables)
        return (number, *stored), schema.label(stored)

    def taking(self, states: Lanes, numbers: Array, arguments: Array) -> Lanes:
        """Each state with one action, given by its declaration and its arguments."""
        inputs = dict(states.inputs)
        for place, node in enumerate(self.label[1:]):
            inputs[node] = arguments[:, place].astype(node.dtype)
        if self._table:
            node = self.arguments[0].node
            inputs[node] = self._table.choice(inputs[self.model.stored[0]], numbers).astype(
                node.dtype
            )
        return Lanes(inputs, 1, states.width, self.name_action)

    def choices(self, states: Lanes, log: FaultLog) -> Choices:
        """Raises `Oversize` if several states have too many to hold at once."""
        excused = np.zeros(states.width, np.bool_)
        if all(argument.is_fixed for argument in self.arguments):
            lanes, owner = self._grid(states), None
        else:
            lanes, owner = self._listed(states, log, excused)
        lanes = lanes._replace(name_action=self.name_action)
        candidates = lanes.size
        if candidates and self.guard.roots[0] is not self.graph.true:
            holds, is_flawed = log.evaluate(self.guard, lanes)
            if is_flawed.any() or not holds.all():
                owner = np.arange(states.width).repeat(lanes.height) if owner is None else owner
                if is_flawed.any():
                    excused[owner[lanes.flat(is_flawed)]] = True
                rows = np.flatnonzero(lanes.flat(holds & ~is_flawed))
                lanes, owner = lanes.take(rows), owner[rows]
        if owner is None:
            counts = np.full(states.width, lanes.height)
        else:
            counts = np.bincount(owner, minlength=states.width)
        return Choices(lanes, counts, excused, candidates)

    @property
    def has_independent_ranges(self) -> bool:
        read = ancestry(end for argument in self.arguments for end in argument.ends.roots)
        return not any(argument.node in read for argument in self.arguments)

    def check_count(self, most: float) -> None:
        hint = "narrow the arguments' ranges: each combination counts, also if `when` rules it out"
        self.model.limits.check("actions", most, self.span, hint)

    def _reserve(self, most: float, total: float, states: Lanes) -> None:
        self.check_count(most)
        if total > MOST_LANES and states.width > 1:
            raise Oversize(total)

    def _grid(self, states: Lanes) -> Lanes:
        ends = [[end.low for end in argument.ends.roots[:2]] for argument in self.arguments]
        sizes = [max(high - low + 1, 0) for low, high in ends]
        height = prod(sizes) * bool(states.width)
        self._reserve(height, height * states.width, states)
        inputs, combination, later = dict(states.inputs), np.arange(height)[:, None], height
        for (node, _), size in zip(self.arguments, sizes, strict=True):
            later //= max(size, 1)
            inputs[node] = (combination // max(later, 1) % max(size, 1) + node.low).astype(
                node.dtype
            )
        return Lanes(inputs, height, states.width)

    def _listed(self, states: Lanes, log: FaultLog, excused: Array) -> tuple[Lanes, Array]:
        lanes, owner = states, np.arange(states.width)
        for node, ends in self.arguments:
            if not lanes.size:
                break
            low, high, is_flawed = map(lanes.flat, log.evaluate(ends, lanes))
            sizes = range_sizes(low, high)
            if is_flawed.any():
                excused[owner[is_flawed]] = True
                sizes[is_flawed] = 0
            most = sizes.max() if lanes is states else np.bincount(owner, sizes).max()
            self._reserve(int(most), sizes.sum(), states)
            sizes = sizes.astype(np.intp)
            values = (low - (sizes.cumsum() - sizes)).repeat(sizes) + np.arange(sizes.sum())
            inputs = {
                key: each.repeat(sizes) if each.ndim else each for key, each in lanes.inputs.items()
            }
            lanes = Lanes({**inputs, node: values.astype(node.dtype)}, 1, len(values))
            owner = owner.repeat(sizes)
        return lanes, owner


def _conjuncts(condition: Expr) -> list[Expr]:
    if condition.op != "and":
        return [condition]
    return [each for part in condition.args for each in _conjuncts(part)]


def families_of(model: Model) -> list[Family]:
    tables, families = [], []
    for number, action in enumerate(model.program.actions):
        if not isinstance(action.body, Rows):
            families.append(Family(model, [number]))
        elif len(action.body.source):
            if action.arguments or action.guard:
                families.append(Family(model, [number]))
            else:
                tables.append(number)
    return [*families, Family(model, tables)] if tables else families
