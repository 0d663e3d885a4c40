"""The statements of an action, of `always` and of a `start` block."""

from typing import NamedTuple

from mdpdsl.core.diagnostics import Span
from mdpdsl.syntax.check.distributions import check_draw
from mdpdsl.syntax.check.expressions import Scope
from mdpdsl.syntax.check.names import Binding
from mdpdsl.syntax.check.resolver import Resolver
from mdpdsl.syntax.check.typed import ERROR, READS_NEXT, READS_STEP, Typed, next_bit
from mdpdsl.syntax.faults import shown
from mdpdsl.syntax.parse.tree import AstNode
from mdpdsl.syntax.program import (
    BOOL,
    NUMBER,
    SYMBOL,
    Assign,
    Distribution,
    If,
    Local,
    Move,
    Reward,
    Statement,
)

_COMPARE = "draw a local name first, then compare it"


class FlowState(NamedTuple):
    """The state of definite assignment: what has happened to next values, by variable position."""

    set: dict[int, Span]  # on every way to this point
    read: dict[int, Span]  # on some way to this point, while it was not yet set


class BlockChecker:
    """Checks one list of statements. A `start` block is checked while `resolver.in_start`."""

    def __init__(self, resolver: Resolver) -> None:
        self.resolver = resolver
        self.names = resolver.names
        self.faults = resolver.names.faults
        self.path = FlowState({}, {})
        self.may_set: dict[int, Span] = {}
        self.draws: list[Local] = []
        self.payments: set[str] = set()

    def block(self, block: AstNode, scope: Scope) -> tuple[Statement, ...]:
        outer_names = len(scope)
        checked = [getattr(self, "_" + node.kind)(node, scope) for node in block.args]
        while len(scope) > outer_names:
            scope.popitem()
        return tuple(filter(None, checked))

    def declare(self, name: str, span: Span, value: Typed, scope: Scope) -> Local:
        """A new local, which has the type and origin of `value`."""
        names = self.names
        if first := scope[name].span if name in scope else names.spans.get(name):
            hint = f"its next value is {shown(name + "'")}" if name in names.variables else None
            if scope.get(name) is not ERROR:
                names.duplicate(name, span, first, hint)
        local = Local(name, value.type, span)
        use = Typed("local", value.type, span, local, origin=value.origin)
        scope[name] = ERROR if value is ERROR else use
        return local

    def _note(self, value: Typed) -> Typed:
        """Record the next values that `value` reads."""
        if self.resolver.in_start and value.reads & READS_STEP:
            span = value.reader(READS_STEP).span
            hint = "only actions and policies may read it"
            self.faults.add("misplaced-read", "`start` cannot read `step`", span, hint)
        unread = value.reads & READS_NEXT
        while unread:
            position = unread.bit_length() - 3
            unread ^= next_bit(position)
            if position not in self.path.set:
                span = value.reader(next_bit(position)).span
                self.path.read.setdefault(position, span)
        return value

    def _spelt(self, position: int) -> str:
        return shown(self.names.bindings[position].name + ("" if self.resolver.in_start else "'"))

    def _set(self, position: int, span: Span) -> None:
        self.check_order(self.path, position, span, certain=True)
        self.path.set[position] = span
        self.may_set.setdefault(position, span)

    def check_order(self, before: FlowState, position: int, span: Span, certain: bool) -> None:
        """Refuse to set, at `span`, a variable that the path before it has set or read."""
        if not self.names.complete:  # a statement that was left out may have changed the paths
            return
        spelt = self._spelt(position)
        if certain and position in before.set:
            hint = (
                f"line {before.set[position].line} sets it already: use `if` and `else`, or `let`"
            )
            self.faults.add("set-twice", f"{spelt} is set twice", span, hint, about=str(span))
        elif read := before.read.get(position):
            hint = "read it after that statement"
            if read.line == span.line and not self.resolver.in_start:
                hint = "without the `'`, it is the current value"
            message = f"{spelt} is read before line {span.line} sets it"
            self.faults.add("read-before-set", message, read, hint)

    def _let(self, node: AstNode, scope: Scope) -> Statement:
        name, written, *parameters = node.args
        if parameters:
            message, hint = "a function cannot be local", "move it out of the braces"
            self.names.skipped.add(name.value)
            self.faults.add("misplaced-declaration", message, name.span, hint)
            return Assign(0, ERROR, node.span)
        value = self._note(self.resolver.check(written, scope))
        self._refuse_action(value, written)
        return Assign(self.declare(name.value, name.span, value, scope), value, node.span)

    def _refuse_action(self, value: Typed, node: AstNode) -> None:
        if value.type.kind == "action":
            hint = "only a policy names actions"
            self.resolver.mismatch(value, "a number, condition or symbol", node, "a local", hint)

    def _draw(self, node: AstNode, scope: Scope) -> Statement | None:
        distribution, value = check_draw(self.resolver, node.args[1], scope, self.resolver.check)
        return self._store(node, scope, distribution, value)

    def _assignment(self, node: AstNode, scope: Scope) -> Statement | None:
        return self._store(node, scope, None, self.resolver.check(node.args[1], scope))

    def _store(
        self, node: AstNode, scope: Scope, distribution: Distribution | None, value: Typed
    ) -> Statement | None:
        target, written = node.args
        resolver, binding = self.resolver, self.resolver.settable(target.value)
        if binding and (target.kind == "next" or resolver.in_start):
            what = f"the value of {self._spelt(binding.position)}"
            stored = self._note(resolver.stored_in(binding, value, written, what))
            if distribution and stored is not value and stored is not ERROR:
                resolver.mismatch(value, "a number or a condition", written, what, _COMPARE)
            self._set(binding.position, node.span)
            return Assign(binding.position, distribution or stored, node.span)
        self._note(value)
        if target.kind == "next" or (resolver.in_start and not distribution):
            resolver.not_a_variable(target, scope)
        elif distribution and not (binding and binding.name in self.names.variables):
            self._refuse_action(value, written)
            self.draws.append(self.declare(target.value, target.span, value, scope))
            return Assign(self.draws[-1], distribution, node.span)
        else:
            self._missing_prime(target, binding, "~" if distribution else "=", scope)
        return None

    def _missing_prime(
        self, target: AstNode, binding: Binding | None, sign: str, scope: Scope
    ) -> None:
        name = target.value
        if binding or name in self.names.skipped:
            message = f"{shown(name)} is the current value, which cannot be set"
            hint = f"set the next value: {shown(f"{name}' {sign} ...")}"
            self.faults.add("missing-prime", message, target.span, hint)
            return
        hint = f"a new local name needs `let`: {shown(f'let {name} = ...')}"
        if name in ("reward", "cost", "move"):
            hint = f"leave out the `=`: `{name} ...`"
        elif name[-1] in "\u02b9\u02bc":
            hint = "its last character only looks like a prime: type `'` in its place"
        elif name in scope or name in self.names.spans:
            hint = "a name keeps its value: give the new value a new name with `let`"
        scope.setdefault(name, ERROR)
        self.faults.add("bad-assignment", f"{shown(name)} cannot be set", target.span, hint)

    def _refused_in_start(self, node: AstNode) -> bool:
        if self.resolver.in_start:
            message = f"`{node.kind}` has no meaning in a `start` block"
            self.faults.add("misplaced-statement", message, node.span, "move it into an action")
        return self.resolver.in_start

    def _reward(self, node: AstNode, scope: Scope) -> Statement | None:
        amount = self._note(self.resolver.typed(node.args[0], scope, NUMBER, f"a {node.kind}"))
        self.payments.add(node.kind)
        sign = 1 if node.kind == "reward" else -1
        return None if self._refused_in_start(node) else Reward(amount, sign, node.span)

    _cost = _reward

    def _move(self, node: AstNode, scope: Scope) -> Statement | None:
        resolver, written = self.resolver, node.args[0]
        heading = resolver.typed(written, scope, SYMBOL, "what follows `move`")
        heading = self._note(resolver.direction(heading, written))
        if not self.names.may_have("grid"):
            hint = "declare a `grid`, or set the variables yourself: `x' = x + 1`"
            self.faults.add("missing-grid", "`move` needs a grid", node.span, hint, about="move")
        elif not self._refused_in_start(node):
            for binding in filter(None, map(self.names.variables.get, ("row", "col"))):
                self._set(binding.position, node.span)
        return Move(heading, node.span)

    def _if_statement(self, node: AstNode, scope: Scope) -> Statement:
        *pairs, otherwise = node.args
        before, branches, ends = self.path, [], []
        for test, block in zip(pairs[::2], pairs[1::2], strict=True):
            self.path = before
            condition = self._note(self.resolver.typed(test, scope, BOOL, "what follows `if`"))
            self.path = FlowState(dict(before.set), dict(before.read))
            branches.append((condition, self.block(block, scope)))
            ends.append(self.path)
        self.path = before
        last = self.block(otherwise, scope) if otherwise else ()
        certain, read = self.path
        for end in ends:
            certain = {position: span for position, span in certain.items() if position in end.set}
            read = end.read | read
        self.path = FlowState(certain, read)
        return If(tuple(branches), last, node.span)

    def _row(self, node: AstNode, scope: Scope) -> None:
        message = "a row cannot stand here"
        hint = "rows stand directly in an action; write `state' = ...` or `state' ~ ...` here"
        self.faults.add("misplaced-row", message, node.span, hint, about=str(id(self)))

    _rows = _row
