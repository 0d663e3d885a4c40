"""Expressions while they are being checked."""

from typing import Any, Self, cast

from mdpdsl.core.diagnostics import Span
from mdpdsl.syntax.check.symbols import NO_ORIGIN, SymbolOrigin
from mdpdsl.syntax.program import NUMBER, Expr, Type

READS_STATE, READS_STEP = 1, 2
READS_NEXT = -4  # every higher bit: one for each variable


def next_bit(position: int) -> int:
    return 4 << position


class Typed(Expr):
    """An expression with what the checker needs to know about all that is under it."""

    __slots__ = ("height", "origin", "reads", "size")

    def __init__(
        self,
        op: str,
        type: Type,
        span: Span,
        value: Any = None,
        reads: int = 0,
        origin: SymbolOrigin = NO_ORIGIN,
    ) -> None:
        super().__init__(op, type, span, (), value)
        self.reads = reads
        self.origin = origin
        self.size = 0  # operands, with shared nodes counted each time
        self.height = 0

    @property
    def operands(self) -> tuple[Self, ...]:
        return cast("tuple[Self, ...]", self.args)

    def reader(self, mask: int) -> Expr:
        """The first leaf that reads any of `mask`."""
        node: Any = self
        while node.args:
            node = next(arg for arg in node.args if arg.reads & mask)
        leaf: Expr = node
        return leaf


# Stands for an expression whose fault has been reported. It fits anywhere, so nothing cascades.
ERROR = Typed("error", NUMBER, Span(1, 1, 1, 1))

_NOUNS = {"bool": "condition", "number": "number", "symbol": "symbol", "action": "action"}


def described(type: Type) -> str:
    """`a number`, `a list of lists of symbols`."""
    noun = _NOUNS[type.kind]
    if type.depth:
        return f"a list of {'lists of ' * min(type.depth - 1, 3)}{noun}s"
    return "an action" if noun == "action" else f"a {noun}"


def fits(found: Type, wanted: Type) -> bool:
    counts = found.kind == "bool" and wanted.kind == "number" and found.depth == wanted.depth
    return counts or found == wanted
