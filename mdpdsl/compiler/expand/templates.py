"""An `action` declaration, ready to run: its arguments, its guard and its transition kernel."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from mdpdsl.compiler.evaluate.batch import Batch
from mdpdsl.compiler.graph import operations
from mdpdsl.compiler.graph.data import Array
from mdpdsl.compiler.graph.nodes import Node, ancestry, infinity_of
from mdpdsl.compiler.graph.packing import Packing
from mdpdsl.compiler.graph.tape import Tape
from mdpdsl.compiler.lower import rewards, tails
from mdpdsl.compiler.lower.elaborate import ElaboratedModel
from mdpdsl.compiler.lower.expressions import Scope
from mdpdsl.compiler.lower.rows import RowTable
from mdpdsl.compiler.lower.statements import Body
from mdpdsl.compiler.schedule.kernel import Goals, TransitionKernel
from mdpdsl.model.labels import ActionSchema
from mdpdsl.syntax.program import Expr, Rows


class Argument(NamedTuple):
    node: Node
    ends: Tape  # its least and greatest value, and whether either has failed

    @property
    def is_fixed(self) -> bool:
        return all(end.is_constant for end in self.ends.roots)


class ActionTemplate:
    """One declaration, or all the tables without arguments or `when`: there may be thousands."""

    def __init__(self, model: ElaboratedModel, numbers: Sequence[int]) -> None:
        self.model, self.graph = model, model.graph
        self.numbers = numbers
        action = model.program.actions[numbers[0]]
        self.span = action.span
        self._scope = Scope(model.context)
        self.arguments: list[Argument] = []
        self._table: RowTable | None = None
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
            self._scope.point_tables[local] = model.context.points_of(domain)
            self.label.append(node)
            variables.append(model.context.variable(local.name, domain, node.low, node.high))
        self.variables = tuple(variables)
        guard = self._scope.lower(action.guard) if action.guard else self.graph.true
        self.guard = Tape([guard, self._failed(guard)])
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
        self.infinity = infinity_of(each.amount for each in self.body.earnings)
        self.tail_rule: tails.TailRule | None = None  # set once all actions' rewards are known

    def _add_table(self) -> None:
        graph, actions = self.graph, self.model.program.actions
        tables = {
            each: body for each in self.numbers if isinstance(body := actions[each].body, Rows)
        }
        table = self._table = RowTable(tables, self.model.packing.size)
        starts = (table.choice_start[:-1], table.choice_start[1:] - 1)
        ends = (graph.look_up(graph.table(each), self.model.stored[0]) for each in starts)
        self.label = [graph.look_up(graph.table(table.action), self._add_argument("choice", *ends))]

    def _add_argument(self, name: str, low: Node, high: Node) -> Node:
        node = self.graph.given(name, low.low, high.high)
        self.arguments.append(Argument(node, Tape([low, high, self._failed(low, high)])))
        return node

    def _shield_ranges(self, guard: Expr) -> None:
        """A range is empty, not faulty, where `when` fails before it reads that argument."""
        graph = self.graph
        for place, (node, ends) in enumerate(self.arguments):
            low, high, has_failed = ends.roots
            if has_failed is graph.false:
                continue
            unknown = {argument.node for argument in self.arguments[place:]}
            holds = graph.true
            for part in map(self._scope.lower, _conjuncts(guard)):
                if not unknown.isdisjoint(ancestry([part])):
                    break
                holds = graph.both(holds, part)
            is_needed = graph.either(self._failed(holds), holds)
            low = graph.choose(is_needed, low, graph.constant(1))
            high = graph.choose(is_needed, high, graph.constant(0))
            self.arguments[place] = Argument(node, Tape([low, high, self._failed(low, high)]))

    def _failed(self, *nodes: Node) -> Node:
        if not any(node.fallible for node in nodes):
            return self.graph.false
        return self.graph.make(operations.has_failed, nodes, "bool")

    @cached_property
    def kernel(self) -> TransitionKernel:
        """Gives the successor's key, and the expectations in the reward."""
        averaged = [term.random for term in self.terms if term.random]
        return self._kernel([], averaged, [each for each in self.body.checks if each.draws])

    @cached_property
    def kernel_with_rewards(self) -> TransitionKernel:
        """The successor's key, and then each outcome's own reward."""
        return self._kernel([rewards.real_reward(self.graph, self.body.earnings)], [], [])

    @cached_property
    def careful_kernel(self) -> TransitionKernel:
        """A slower one that says why a successor is no state."""
        return self._kernel([], [], self.body.legality())

    def _kernel(
        self, more: list[Node], averaged: list[Node], checks: list[Node]
    ) -> TransitionKernel:
        key_columns = self.model.packing.addends(self.graph, self.body.successor)
        goals = Goals([*key_columns, *([node] for node in more)], averaged, checks, self.tail_rule)
        return TransitionKernel(
            self.graph, self.body.drawer.made, goals, self.span, self.model.limits
        )

    def summary(self, actions: Packing) -> tuple[Tape, int]:
        """All that needs no draw: the key columns of the action's key, then the terms' factors."""
        label = self.label + [self.graph.zero] * (len(actions.bounds) - len(self.label))
        key_columns = actions.key_columns(self.graph, label)
        checks = [node for node in self.body.checks if not node.draws]
        return Tape([*key_columns, *(term.factor for term in self.terms), *checks]), len(
            key_columns
        )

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
        action = self.model.program.actions[number]
        schema = ActionSchema(action.name, self.variables, action.form)
        return (number, *stored), schema.label(stored)

    def taking(self, states: Batch, numbers: Array, arguments: Array) -> Batch:
        """Each state with one action, given by its declaration and its arguments."""
        inputs = dict(states.inputs)
        for place, node in enumerate(self.label[1:]):
            inputs[node] = arguments[:, place].astype(node.dtype)
        if self._table:
            node = self.arguments[0].node
            inputs[node] = self._table.choice(inputs[self.model.stored[0]], numbers).astype(
                node.dtype
            )
        return Batch(inputs, 1, states.width, states.sizes, self.name_action)

    @property
    def has_independent_ranges(self) -> bool:
        read = ancestry(end for argument in self.arguments for end in argument.ends.roots)
        return not any(argument.node in read for argument in self.arguments)

    def check_count(self, most: float) -> None:
        hint = "narrow the arguments' ranges: each combination counts, also if `when` rules it out"
        self.model.limits.check("actions", most, self.span, hint)


def _conjuncts(condition: Expr) -> list[Expr]:
    if condition.op != "and":
        return [condition]
    return [each for part in condition.args for each in _conjuncts(part)]


def templates_of(model: ElaboratedModel) -> list[ActionTemplate]:
    tables, templates = [], []
    for number, action in enumerate(model.program.actions):
        if not isinstance(action.body, Rows):
            templates.append(ActionTemplate(model, [number]))
        elif len(action.body.source):
            if action.arguments or action.guard:
                templates.append(ActionTemplate(model, [number]))
            else:
                tables.append(number)
    return [*templates, ActionTemplate(model, tables)] if tables else templates
