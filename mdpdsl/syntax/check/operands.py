"""Building typed expressions: what fits where, and how large the result may be."""

from collections.abc import Sequence
from typing import Any

from mdpdsl.core.diagnostics import Span
from mdpdsl.core.limits import Limits
from mdpdsl.syntax.check.names import Binding, NameTable
from mdpdsl.syntax.check.symbols import NO_ORIGIN, SymbolOrigin, merged
from mdpdsl.syntax.check.typed import ERROR, READS_STATE, Typed, described, fits, next_bit
from mdpdsl.syntax.faults import shown
from mdpdsl.syntax.parse.literals import spell
from mdpdsl.syntax.parse.tree import AstNode
from mdpdsl.syntax.program import BOOL, NUMBER, SYMBOL, Type

_TYPE_HINTS = {
    (NUMBER, BOOL): "compare it, as in `x > 0`; the plain conditions are `true` and `false`",
    (SYMBOL, BOOL): "compare it, as in `market == boom`",
    (SYMBOL, NUMBER): "a symbol may index a list of numbers, as in `price[market]`",
}
_HINTS_BY_KIND = {
    "bool": "a condition is `true`, `false` or a comparison",
    "number": "use `if` to give each case its number",
    "symbol": "write a symbol of its domain, or choose one with `if`",
    "action": "name an action, as in `wait` or `order(3)`",
}
_SMALLER = "compute a shared part once, with a `let` inside the action"


class ExpressionBuilder:
    def __init__(self, names: NameTable, limits: Limits) -> None:
        self.names = names
        self.symbols = names.symbols
        self.limits = limits
        self.in_start = False  # in a `start` block, a variable is the value that it was given
        self.calls: list[AstNode] = []  # the calls of formulas that are being inlined

    def fail(self, code: str, message: str, span: Span, hint: str | None = None) -> Typed:
        if self.calls:
            message += f", in the call of {shown(self.calls[0].value)}"
            message += f" on line {self.calls[0].span.line}"
        self.names.faults.add(code, message, span, hint)
        return ERROR

    def make(
        self,
        op: str,
        type: Type,
        span: Span,
        args: Sequence[Typed],
        value: Any = None,
        origin: SymbolOrigin = NO_ORIGIN,
    ) -> Typed:
        reads, size, height = 0, len(args), 0
        for arg in args:
            if arg is ERROR:
                return ERROR
            reads |= arg.reads
            size += arg.size
            height = max(height, arg.height)
        made = Typed(op, type, span, value, reads, origin)
        made.args, made.size, made.height = tuple(args), size, height + 1
        if size > self.limits.expansion:
            self.limits.check("expansion", size, self.outermost(span), _SMALLER)
        if height > 2 * self.limits.nesting:
            self.limits.check("nesting", self.limits.nesting + 1, self.outermost(span), _SMALLER)
        return made

    def outermost(self, span: Span) -> Span:
        return self.calls[0].span if self.calls else span

    def symbol(self, text: str, span: Span) -> Typed:
        symbol = self.symbols.intern(text)
        return Typed(
            "const", SYMBOL, span, symbol, origin=SymbolOrigin(literals=frozenset([symbol]))
        )

    def variable(self, binding: Binding, span: Span, is_next: bool = False) -> Typed:
        if binding.type is None:
            return ERROR
        op, reads = "state", READS_STATE
        if is_next or self.in_start:
            op, reads = "next", next_bit(binding.position)
        return Typed(op, binding.type, span, binding.position, reads, binding.origin)

    def as_condition(self, value: Typed, span: Span) -> Typed:
        """With `states`, the name of a state is also the condition of being in it."""
        table, origin = self.names.table, value.origin
        if value.type != SYMBOL or not table or not table.enum or origin.enums:
            return value
        if not origin.literals <= table.enum.position.keys():
            return value
        return self.make("compare", BOOL, span, [self.variable(table, span), value], "==")

    def expect(self, value: Typed, wanted: Type, node: AstNode, what: str) -> Typed:
        """`what` is the subject of the message: "a reward" must be a number."""
        if value.type == wanted or value is ERROR:
            return value
        if wanted in (BOOL, NUMBER):
            value = self.as_condition(value, node.span)
        if fits(value.type, wanted) or (wanted.depth and value.value == ()):
            return value
        hint = _TYPE_HINTS.get((value.type, wanted), _HINTS_BY_KIND[wanted.kind])
        if value.type.depth > wanted.depth:
            hint = "take one element, as in `prices[0]`"
        return self.mismatch(value, described(wanted), node, what, hint)

    def mismatch(self, value: Typed, wanted: str, node: AstNode, what: str, hint: str) -> Typed:
        if value.type.kind == "action" and not wanted.endswith("action"):
            hint = "only a policy names actions"
        subject = shown(node.value) if node.kind == "name" else "this"
        message = f"{what} must be {wanted}, but {subject} is {described(value.type)}"
        return self.fail("wrong-type", message, node.span, hint)

    def unify(self, values: list[Typed], nodes: Sequence[AstNode], what: str) -> Type | None:
        """The type that all of `values` have, or None. It may replace some of them."""
        if ERROR in values:
            return None
        if any(value.type in (BOOL, NUMBER) for value in values):
            values[:] = [self.as_condition(v, n.span) for v, n in zip(values, nodes, strict=True)]
        # An empty list is a list of anything.
        common = next((value.type for value in values if value.value != ()), values[0].type)
        for value, node in zip(values, nodes, strict=True):
            if fits(common, value.type) and value.value != ():
                common = value.type
            elif not fits(value.type, common) and not (value.value == () and common.depth):
                hint = "numbers, symbols and lists do not mix"
                self.mismatch(value, f"{described(common)}, like the first", node, what, hint)
                return None
        return common

    def origin_of(self, type: Type, values: Sequence[Typed]) -> SymbolOrigin:
        return merged(value.origin for value in values) if type.kind == "symbol" else NO_ORIGIN

    def check_may_equal(self, left: Typed, right: Typed) -> None:
        """Refuse a comparison with a symbol that can never occur."""
        if left.op in ("const", "param"):
            left, right = right, left
        if left.op in ("const", "param") or left.type != SYMBOL:
            return
        if right.op in ("const", "param"):
            texts = [self.symbols.texts[symbol] for symbol in right.origin.literals]
            if any(self.symbols.may_hold(left.origin, each) for each in right.origin.literals):
                return
            # A formula may serve several domains.
            if not texts or (self.calls and self.names.is_symbol(texts[0])):
                return
            message = f"{shown(spell(texts[0]))} can never occur here"
            hint = self.symbols.advice(texts[0], left.origin)
            self.fail("impossible-symbol", message, right.span, hint)
        elif not self.calls and _are_apart(left.origin, right.origin):
            message = "the two sides have no symbol in common"
            self.fail("impossible-symbol", message, right.span, "compare each with a symbol")


def _are_apart(left: SymbolOrigin, right: SymbolOrigin) -> bool:
    if left.literals or right.literals or not left.enums or not right.enums:
        return False
    pairs = ((one, other) for one in left.enums for other in right.enums)
    return all(one.position.keys().isdisjoint(other.position.keys()) for one, other in pairs)
