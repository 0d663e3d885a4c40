"""The statements of an action, of `always` and of a `start` block."""

from mdpdsl.core.diagnostics import Span
from mdpdsl.syntax.check.distributions import check_draw
from mdpdsl.syntax.check.expressions import Scope
from mdpdsl.syntax.check.names import Binding, names_an_index
from mdpdsl.syntax.check.resolver import Resolver
from mdpdsl.syntax.check.typed import ERROR, READS_STATE, READS_STEP, Typed
from mdpdsl.syntax.faults import counted, shown
from mdpdsl.syntax.parse.tree import AstNode
from mdpdsl.syntax.program import (
    BOOL,
    NUMBER,
    SYMBOL,
    Assign,
    Distribution,
    ForLoop,
    If,
    Local,
    Move,
    Reward,
    Statement,
)

_COMPARE = "draw a local name first, then compare it"


class BlockChecker:
    """Checks one list of statements. A `start` block is checked while `resolver.in_start`."""

    def __init__(self, resolver: Resolver) -> None:
        self.resolver = resolver
        self.names = resolver.names
        self.faults = resolver.names.faults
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
        use = Typed("local", value.type, span, local, value.reads & READS_STATE, value.origin)
        scope[name] = ERROR if value is ERROR else use
        return local

    def _note(self, value: Typed) -> Typed:
        """Refuse what a `start` block may not read."""
        if self.resolver.in_start and value.reads & READS_STEP:
            span = value.reader(READS_STEP).span
            hint = "only actions and policies may read it"
            self.faults.add("misplaced-read", "`start` cannot read `step`", span, hint)
        return value

    def _let(self, node: AstNode, scope: Scope) -> Statement | None:
        name, written, *parameters = node.args
        if parameters:
            message, hint = "a function cannot be local", "move it out of the braces"
            self.names.skipped.add(name.value)
            self.faults.add("misplaced-declaration", message, name.span, hint)
            return None
        value = self._note(self.resolver.check(written, scope))
        self._refuse_action(value, written)
        return Assign(self.declare(name.value, name.span, value, scope), value, node.span)

    def _refuse_action(self, value: Typed, node: AstNode) -> None:
        if value.type.kind == "action":
            hint = "only a policy names actions"
            self.resolver.mismatch(value, "a number, condition or symbol", node, "a local", hint)

    def _source(
        self, node: AstNode, scope: Scope, has_domain: bool = False
    ) -> tuple[Distribution | None, Typed]:
        if node.kind == "draw":
            return check_draw(self.resolver, node.args[1], scope, self.resolver.check, has_domain)
        return None, self.resolver.check(node.args[1], scope)

    def _assignment(self, node: AstNode, scope: Scope) -> Statement | None:
        target, _, *indices = node.args
        resolver, binding = self.resolver, self.resolver.settable(target.value)
        if binding and (target.kind == "next" or resolver.in_start):
            return self._setting(binding, node, (), scope)
        is_variable = binding and binding.name in self.names.variables
        if node.kind == "draw" and target.kind != "next" and not is_variable:
            return self._local_draw(node, scope)
        if not indices:  # they may name what the right side reads
            self._note(self._source(node, scope)[1])
        if target.kind == "next" or resolver.in_start:
            resolver.not_a_variable(target, scope)
        else:
            self._missing_prime(target, binding, "~" if node.kind == "draw" else "=", scope)
        return None

    _draw = _assignment

    def _local_draw(self, node: AstNode, scope: Scope) -> Statement | None:
        target, written, *indices = node.args
        if (written_axes := self.names.axes(indices)) is None:
            scope.setdefault(target.value, ERROR)
            return None
        axes, inner = self.resolver.axes(written_axes, scope)
        distribution, value = self._source(node, inner)
        self._refuse_action(self._note(value), written)
        if axes and value is not ERROR:
            type = value.type._replace(depth=value.type.depth + len(axes))
            value = Typed("draw", type, value.span, origin=value.origin)
        self.draws.append(self.declare(target.value, target.span, value, scope))
        return Assign(self.draws[-1], distribution or ERROR, node.span, axes=axes)

    def _setting(
        self, binding: Binding, node: AstNode, known: tuple[Typed, ...], scope: Scope
    ) -> Statement | None:
        """`known` has the indices that are checked so far. `x'[i in 1..n] = ...` is a loop."""
        resolver, (_, written, *indices) = self.resolver, node.args
        spelt = shown(binding.name + ("" if resolver.in_start else "'"))
        if len(known) == len(indices):
            distribution, value = self._source(node, scope, has_domain=True)
            depth = len(binding.axes) - len(indices)
            part = binding._replace(type=binding.type and binding.type._replace(depth=depth))
            what = f"the value of {'a part of ' * bool(indices)}{spelt}"
            stored = self._note(resolver.stored_in(part, value, written, what))
            if distribution and stored is not value and stored is not ERROR:
                resolver.mismatch(value, "a number or a condition", written, what, _COMPARE)
            return Assign(binding.position, distribution or stored, node.span, known)
        index = indices[len(known)]
        if binding.type and len(known) == len(binding.axes):
            message = f"{spelt} takes {counted(len(known), 'pair')} of brackets"
            hint = "an array is declared with its indices, as in `state stock[1..3]: 0..9`"
            resolver.fail("bad-indices", message, index.span, hint)
        elif index.kind in ("range", "set"):
            hint = "name the index, as in `x'[i in 1..n] = ...`, or set all elements with a list"
            resolver.fail("bad-indices", "a slice cannot be set", index.span, hint)
        elif not names_an_index(index):
            position = self._note(resolver.subscript(index, scope, may_be_array=True))
            return self._setting(binding, node, (*known, position), scope)
        else:
            collection = self._note(resolver.collection(index.args[1], scope))
            local, inner = resolver.loop(index.args[0], collection, scope)
            position = resolver.subscript(index.args[0], inner, may_be_array=True)
            body = self._setting(binding, node, (*known, position), inner)
            return body and ForLoop(local, collection, (body,), node.span)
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
            return None
        return None if self._refused_in_start(node) else Move(heading, node.span)

    def _if_statement(self, node: AstNode, scope: Scope) -> Statement:
        *pairs, otherwise = node.args
        branches = [
            (
                self._note(self.resolver.typed(test, scope, BOOL, "what follows `if`")),
                self.block(block, scope),
            )
            for test, block in zip(pairs[::2], pairs[1::2], strict=True)
        ]
        return If(tuple(branches), self.block(otherwise, scope) if otherwise else (), node.span)

    def _for_statement(self, node: AstNode, scope: Scope) -> Statement:
        block, name, written = node.args
        self.resolver.needs_unrolling = True
        collection = self._note(self.resolver.collection(written, scope))
        local, inner = self.resolver.loop(name, collection, scope)
        return ForLoop(local, collection, self.block(block, inner), node.span)

    def _row(self, node: AstNode, scope: Scope) -> None:
        message = "a row cannot stand here"
        hint = "rows stand directly in an action; write `state' = ...` or `state' ~ ...` here"
        self.faults.add("misplaced-row", message, node.span, hint, about=str(id(self)))

    _rows = _row
