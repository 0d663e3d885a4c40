"""What an expression stands for while it is unrolled, and how flat expressions are built."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from mdpdsl.compiler.evaluate.faults import FaultLog, SilentLog
from mdpdsl.compiler.graph.deferred import ErrorKind
from mdpdsl.compiler.graph.nodes import Node
from mdpdsl.compiler.lower.constants import constant_of
from mdpdsl.compiler.lower.context import Context
from mdpdsl.core.diagnostics import ModelError, Span, fault
from mdpdsl.core.limits import Limits
from mdpdsl.syntax.check.typed import READS_STATE, Typed
from mdpdsl.syntax.program import BOOL, NUMBER, Local, Program, Type

_SHORTER = "make the ranges shorter"


class FlatExpr(Typed):
    """An expression without arrays. An argument or a draw counts as reading the state."""

    __slots__ = ("counters",)

    def __init__(self, op: str, type: Type, span: Span, value: Any = None, reads: int = 0) -> None:
        super().__init__(op, type, span, value, reads)
        self.counters = 0  # a bit for each loop around it that is left to run

    @property
    def is_closed(self) -> bool:
        """Whether the params settle it."""
        return not self.reads and not self.counters


class Elements(NamedTuple):
    """A list whose entries are known one by one."""

    entries: Sequence[Value]
    type: Type
    span: Span
    is_evaluated: bool = True  # its entries cannot fail: they are variables, locals or constants
    name: str | None = None  # of an array, or of a row of one
    first: int = 0  # the index of the first entry
    symbols: tuple[int, ...] | None = None  # the indices, if they are symbols


class Alternatives(NamedTuple):
    """One of some lists. What is done to it is done to each, and `combine` picks the result."""

    values: Sequence[Value]
    combine: Callable[[list[FlatExpr]], FlatExpr]


type Definite = FlatExpr | Elements
type Value = FlatExpr | Elements | Alternatives


def joined(values: Sequence[Value], combine: Callable[[list[FlatExpr]], FlatExpr]) -> Value:
    flat = [each for each in values if isinstance(each, FlatExpr)]
    return combine(flat) if len(flat) == len(values) else Alternatives(values, combine)


def across(value: Value, operation: Callable[[Definite], Value]) -> Value:
    if not isinstance(value, Alternatives):
        return operation(value)
    return joined([across(each, operation) for each in value.values], value.combine)


def element_type(type: Type) -> Type:
    return Type(type.kind, type.depth - 1)


class FlatBuilder:
    def __init__(self, program: Program, limits: Limits) -> None:
        self.context = Context(program, limits)
        self.limits = limits
        self.loops: list[Span] = []  # those that are being written out
        self._spent = 0

    def spend(self, operations: int, span: Span) -> None:
        self._spent += operations
        if self._spent > self.limits.unrolled:
            self.limits.check("unrolled", self._spent, [*self.loops, span][0], _SHORTER)

    def make(
        self, op: str, type: Type, span: Span, args: Sequence[FlatExpr], value: Any = None
    ) -> FlatExpr:
        made = FlatExpr(op, type, span, value)
        made.args = tuple(args)
        for arg in args:
            made.reads |= arg.reads
            made.counters |= arg.counters
        return made

    def number(self, value: int, span: Span) -> FlatExpr:
        return FlatExpr("const", NUMBER, span, value)

    def local(self, name: str, type: Type, span: Span) -> FlatExpr:
        """The use of a new local, which is its `value`."""
        return FlatExpr("local", type, span, Local(name, type, span), READS_STATE)

    def length(self, items: FlatExpr) -> FlatExpr:
        return self.make("call", NUMBER, items.span, [items], "len")

    def equal(self, left: FlatExpr, right: FlatExpr) -> FlatExpr:
        return self.make("compare", BOOL, left.span, [left, right], "==")

    def checked(
        self, value: FlatExpr, holds: FlatExpr, error: ErrorKind, span: Span, *details: FlatExpr
    ) -> FlatExpr:
        return self.make("checked", value.type, span, [value, holds, *details], error)

    def despite(self, value: FlatExpr, *others: FlatExpr) -> FlatExpr:
        """`value`, with the errors of `others` as well."""
        holds = FlatExpr("const", BOOL, value.span, True)
        return self.make("checked", value.type, value.span, [value, holds, *others])

    def failure(self, type: Type, error: ErrorKind, span: Span, *details: FlatExpr) -> FlatExpr:
        filler = FlatExpr("const", type, span, () if type.depth else False if type == BOOL else 0)
        return self.checked(filler, FlatExpr("const", BOOL, span, False), error, span, *details)

    def evaluated(self, expr: FlatExpr) -> Node | None:
        """None if it varies or fails."""
        if not expr.is_closed:
            return None
        node = constant_of(self.context, expr, SilentLog())
        return node if node.is_constant else None

    def known(self, expr: FlatExpr) -> Any:
        """The plain value of a number, a bool or a symbol, or None if it varies or fails."""
        if expr.op == "const":
            return expr.value
        node = self.evaluated(expr)
        return node and node.value.item()

    def whole(self, expr: FlatExpr) -> FlatExpr:
        if expr.op == "const" and type(expr.value) is int:
            return expr
        return self.make("whole", NUMBER, expr.span, [expr])

    def refusal(self, expr: FlatExpr, what: str, hint: str) -> ModelError:
        """Why `expr` has not the constant value that `what` needs."""
        log = FaultLog()
        if expr.is_closed:
            constant_of(self.context, expr, log)
        if found := log.diagnostics():
            return ModelError(*found)
        return fault("not-constant", f"{what} must be constant", expr.span, hint)

    def at(self, items: Elements, place: int, span: Span | None = None) -> Value:
        """An array's entries are made once, so each use gives them its own place in the text."""
        entry, span = items.entries[place], span or items.span
        if isinstance(entry, Elements):
            return entry._replace(span=span)
        if isinstance(entry, FlatExpr) and entry.op in ("state", "next"):
            return FlatExpr(entry.op, entry.type, span, entry.value, entry.reads)
        return entry

    def flat(self, value: Value) -> FlatExpr:
        """As one expression, in which an array is a list from 0."""
        if isinstance(value, FlatExpr):
            return value
        if isinstance(value, Alternatives):
            return value.combine(list(map(self.flat, value.values)))
        self.spend(len(value.entries), value.span)
        entries = [self.flat(self.at(value, place)) for place in range(len(value.entries))]
        return self.make("list", value.type, value.span, entries)
