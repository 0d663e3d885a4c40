"""The declarations of a model, checked and put together as a `Program`."""

from collections.abc import Mapping
from typing import Any

from mdpdsl.core.diagnostics import Diagnostic, Span
from mdpdsl.core.limits import Limits
from mdpdsl.syntax.builtins import NUMBERS
from mdpdsl.syntax.check import overrides
from mdpdsl.syntax.check.definitions import in_dependency_order
from mdpdsl.syntax.check.distributions import check_draw
from mdpdsl.syntax.check.expressions import Scope
from mdpdsl.syntax.check.flow import check_flow
from mdpdsl.syntax.check.names import Binding, NameTable, Signature
from mdpdsl.syntax.check.resolver import Resolver
from mdpdsl.syntax.check.rows import ROW_KINDS, RowChecker
from mdpdsl.syntax.check.statements import BlockChecker
from mdpdsl.syntax.check.structure import TOP, check_structure
from mdpdsl.syntax.check.typed import ERROR, READS_NEXT, READS_STATE, READS_STEP, Typed
from mdpdsl.syntax.faults import Faults, shown
from mdpdsl.syntax.parse.parser import Parsed
from mdpdsl.syntax.parse.tree import AstNode
from mdpdsl.syntax.program import (
    ACTION,
    BOOL,
    NUMBER,
    SYMBOL,
    Action,
    Domain,
    Expr,
    Local,
    NamedPolicy,
    Program,
    Rows,
    StartBlock,
    Statement,
    StateVariable,
    Terminal,
    Type,
)

# What an expression may not read, by where it stands.
_CONSTANT = READS_STATE | READS_STEP | READS_NEXT
_OF_STATE = READS_STEP | READS_NEXT
_OF_CHOICE = READS_NEXT
_READS = (
    (READS_STATE, "the state", "only a `let` formula, a condition or an action may"),
    (READS_STEP, "`step`", "only actions and policies may read it"),
    (READS_NEXT, "a next value", "without the `'`, it is the current value"),
)


class Checker:
    def __init__(self, parsed: Parsed, source_size: int, limits: Limits, faults: Faults) -> None:
        self.faults = faults
        self.declarations = parsed.declarations
        self.names = NameTable(parsed.declarations, parsed.skipped, faults)
        self.resolver = Resolver(self.names, limits, source_size)
        self.by_kind = self.names.by_kind
        self.payments: set[str] = set()
        self.draws: list[Local] = []
        self.start_is_whole = True
        states = self.by_kind["states"][0].args if self.names.table else []
        self.positions = {each.value: place for place, each in enumerate(states)}

    def program(self, params: Mapping[str, Any], discount: float | None) -> Program:
        """As much as could be checked. It is partial if `faults` has any afterwards."""
        names, by_kind = self.names, self.by_kind
        check_structure(names, discount is not None)
        self._definitions(params)
        objective = [*by_kind["discount"], *by_kind["horizon"], *by_kind["average"]]
        objective_span = objective[0].span if objective else TOP
        final_value, horizon = by_kind["horizon"][0].args if by_kind["horizon"] else (None, None)
        endless = next((node.args[0] for node in by_kind["endless"]), None)
        statements = tuple(s for node in by_kind["always"] for s in self._body(node.args[0], {}))
        actions = zip(by_kind["action"], names.signatures, strict=True)
        program = Program(
            name=next((node.args[0].value for node in by_kind["model"]), None),
            symbols=names.symbols.texts,
            params=self.resolver.params,
            discount=self._discount(discount, objective_span),
            horizon=horizon and self._typed(horizon, NUMBER, "the horizon", _CONSTANT),
            final_value=final_value and self._typed(final_value, NUMBER, "a `value`", _OF_STATE),
            average=bool(by_kind["average"]),
            minimize=bool(by_kind["minimize"]),
            objective_span=objective_span,
            variables=tuple(
                StateVariable(binding.name, self._domain(binding, {}, _CONSTANT), binding.span)
                for binding in names.bindings
            ),
            bare=bool(names.table),
            grid=names.grid,
            where=tuple(c for node in by_kind["where"] for c in self._conditions(node, node.args)),
            start=self._start(),
            reachable=next((node.span for node in by_kind["reachable"]), None),
            terminals=tuple(map(self._terminal, by_kind["terminal"])),
            actions=tuple(self._action(node, signature) for node, signature in actions),
            always=statements,
            policies=self._policies(),
            warnings=(),
            formulas=frozenset(node.args[0].value for node in by_kind["let"]),
            endless=endless and self._typed(endless, NUMBER, "an `endless value`", _CONSTANT),
            needs_unrolling=self.resolver.needs_unrolling,
        )
        # A statement that was left out may have changed the paths.
        if names.complete and not program.needs_unrolling:
            check_flow(program, self.faults, self.start_is_whole)
        self._check_sense()
        # A statement that was left out may have been the one that used a name.
        return program if self.faults else program._replace(warnings=self._warnings())

    def _restricted(self, value: Typed, what: str, forbidden: int) -> Typed:
        for mask, noun, hint in _READS:
            if value.reads & forbidden & mask:
                span = value.reader(mask).span
                return self.resolver.fail(
                    "misplaced-read", f"{what} cannot read {noun}", span, hint
                )
        return value

    def _typed(
        self, node: AstNode, type: Type, what: str, forbidden: int, scope: Scope | None = None
    ) -> Typed:
        return self._restricted(self.resolver.typed(node, scope or {}, type, what), what, forbidden)

    def _definitions(self, given: Mapping[str, Any]) -> None:
        resolver = self.resolver
        overrides.check_names(resolver, given)
        for node in in_dependency_order(resolver):
            name, written, *parameters = node.args
            if node.kind == "let":  # its names are checked even if nothing uses it
                resolver.inline(node, [ERROR] * len(parameters), None)
                continue
            value = self._restricted(resolver.check(written, {}), "a param", _CONSTANT)
            if value.type.kind == "action":
                value = resolver.mismatch(value, "a number, symbol or list", written, "a param", "")
            resolver.params[name.value] = value
            if name.value in given:
                new = overrides.overridden(resolver, name, value, given[name.value])
                resolver.params[name.value] = new
                overrides.check_symbols(resolver, name, value, self.declarations)

    def _discount(self, given: float | None, span: Span) -> Expr | None:
        own = None
        for node in self.by_kind["discount"][:1]:
            own = self._typed(node.args[0], NUMBER, "the discount", _CONSTANT)
        if given is None:
            return own
        return overrides.discount(self.resolver, own, given, span)

    def _domain(self, binding: Binding, scope: Scope, forbidden: int) -> Domain:
        axes, scope = self.resolver.axes(binding.axes, scope)
        symbols = binding.enum.ids if binding.enum else None
        domain = Domain(binding.domain.span, symbols=symbols, axes=axes)
        if binding.type is None or binding.type.kind != "number":
            return domain
        if binding.domain.kind != "range":
            return domain._replace(points=self._points(binding, scope))
        what = f"the range of {shown(binding.name)}"
        low, high = (
            self._typed(end, NUMBER, what, forbidden, scope) for end in binding.domain.args
        )
        return domain._replace(bounds=(low, high))

    def _points(self, binding: Binding, scope: Scope) -> Typed:
        resolver, written = self.resolver, binding.domain
        value, what = resolver.check(written, scope), f"the domain of {shown(binding.name)}"
        if value is not ERROR and value.type != NUMBERS:
            hint = "write `LOW..HIGH`, or a list such as `linspace(0, 10, 21)`"
            return resolver.mismatch(value, "a range or a list of numbers", written, what, hint)
        if value.reads:
            message, hint = (
                f"{what} must be constant",
                "list all points, and narrow with `when` or `where`",
            )
            return resolver.fail("not-constant", message, value.reader(-1).span, hint)
        return value

    def _conditions(self, node: AstNode, written: list[AstNode]) -> tuple[Expr, ...]:
        """The names of states are joined into one test, since there may be thousands."""
        resolver, table = self.resolver, self.names.table
        what = f"what follows `{node.kind}`"
        conditions: list[Expr] = []
        named: list[Expr] = []
        for each in written:
            value = resolver.check(each, {})
            if value.op == "const" and value.type == SYMBOL and each.value in self.positions:
                named.append(value)
                continue
            value = resolver.expect(value, BOOL, each, what)
            conditions.append(self._restricted(value, f"`{node.kind}`", _OF_STATE))
        if table and named:
            state = resolver.variable(table, node.span)
            conditions.insert(0, Expr("in_set", BOOL, node.span, (state, *named)))
        return tuple(conditions)

    def _terminal(self, node: AstNode) -> Terminal:
        written, *conditions = node.args
        value = written and self._typed(written, NUMBER, "a `value`", _OF_STATE)
        return Terminal(self._conditions(node, conditions), value, node.span)

    def _start(self) -> tuple[Expr, ...] | StartBlock:
        lines = self.by_kind["start"]
        conditions = tuple(each for node in lines for each in self._conditions(node, node.args))
        if not self.by_kind["start_block"]:
            return conditions
        node, faults_before = self.by_kind["start_block"][0], len(self.faults)
        self.resolver.in_start = True
        statements = self._body(node.args[0], {})
        self.resolver.in_start = False
        self.start_is_whole = len(self.faults) == faults_before
        return StartBlock(statements, node.span)

    def _body(self, block: AstNode, scope: Scope) -> tuple[Statement, ...]:
        body, self.resolver.block = BlockChecker(self.resolver), block
        statements = body.block(block, scope)
        self.resolver.block = None
        self.payments |= body.payments
        self.draws += body.draws
        return statements

    def _action(self, node: AstNode, signature: Signature) -> Action:
        name, written_guard, block = node.args[:3]
        body, arguments = BlockChecker(self.resolver), []
        scope: Scope = {}
        for binding in signature.arguments:
            domain = self._domain(binding, scope, _OF_CHOICE)
            value = (
                Typed("local", binding.type, binding.span, None, READS_STATE, binding.origin)
                if binding.type
                else ERROR
            )
            arguments.append((body.declare(binding.name, binding.span, value, scope), domain))
        guard = written_guard and self._typed(
            written_guard, BOOL, "what follows `when`", _OF_CHOICE, scope
        )
        checked: tuple[Statement, ...] | Rows
        if any(statement.kind in ROW_KINDS for statement in block.args):
            table = RowChecker(self.resolver, self.positions)
            checked = table.rows(block, scope)
            self.payments |= table.payments
        else:
            checked = self._body(block, scope)
        block.args = []  # so that a large model is not held twice
        return Action(name.value, tuple(arguments), guard, checked, name.span)

    def _policies(self) -> tuple[NamedPolicy, ...]:
        resolver, policies = self.resolver, []
        spans: dict[str, Span] = {}
        for node in self.by_kind["policy"]:
            name, written = node.args
            self.names.claim(name.value, name.span, spans)
            if node.value == "~":
                distribution, value = check_draw(resolver, written, {}, resolver.action)
                resolver.expect(value, ACTION, written, "what a policy draws")
            else:
                distribution, value = None, resolver.action(written, {})
            self._restricted(value, "a policy", _OF_CHOICE)
            policies.append(NamedPolicy(name.value, distribution or value, node.span))
        return tuple(policies)

    def _check_sense(self) -> None:
        only_rewards = "reward" in self.payments and "cost" not in self.payments
        if self.by_kind["minimize"] and only_rewards and self.names.complete:
            message = "`minimize` reads values as costs, but this model has only rewards"
            hint = "write `cost` in place of `reward`, or leave out `minimize`"
            self.faults.add(
                "minimize-without-cost", message, self.by_kind["minimize"][0].span, hint
            )

    def _warnings(self) -> tuple[Diagnostic, ...]:
        used = self.resolver.used
        params = [node.args[0] for node in self.by_kind["param"]]
        unused = [("param", each.value, each.span) for each in params if each.value not in used]
        unused += [("draw", each.name, each.span) for each in self.draws if each not in used]
        return tuple(
            Diagnostic(
                f"unused-{what}",
                f"the {what} {shown(name)} is never used",
                span,
                "use it where it was meant, or remove it",
                "warning",
            )
            for what, name, span in sorted(unused, key=lambda each: each[2])
        )
