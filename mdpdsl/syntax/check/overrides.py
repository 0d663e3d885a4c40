"""The values that a caller gives to params."""

from collections.abc import Mapping
from math import isnan
from numbers import Integral, Real
from typing import Any

from mdpdsl.core.diagnostics import Span
from mdpdsl.core.doors import option
from mdpdsl.syntax.check.resolver import Resolver
from mdpdsl.syntax.check.symbols import SymbolOrigin
from mdpdsl.syntax.check.typed import ERROR, Typed, described
from mdpdsl.syntax.faults import listing, nearest, shown
from mdpdsl.syntax.parse.tokens import LARGEST_INTEGER
from mdpdsl.syntax.parse.tree import AstNode
from mdpdsl.syntax.program import NUMBER, Expr

_INFINITIES = ("inf", "-inf", "Infinity", "-Infinity")  # JSON has no number for them


class _Unfit(Exception):
    """Carries the part of a value that is not of the param's type."""


def check_names(resolver: Resolver, overrides: Mapping[str, Any]) -> None:
    definitions = resolver.names.definitions
    params = [name for name, node in definitions.items() if node.kind == "param"]
    for name in map(str, overrides):
        if name in params or name in resolver.names.skipped:
            continue
        hint = f"its params are {listing([shown(p) for p in params])}" if params else "it has none"
        hint = nearest(name, params) or hint
        if name in definitions:
            hint = "it is declared with `let`: make it a `param`"
        elif name == "discount":
            hint = f"use {option('discount')}"
        message = f"the model has no param {shown(name)}"
        resolver.names.faults.add("unknown-param", message, None, hint, about=name)


def overridden(resolver: Resolver, name: AstNode, default: Typed, given: Any) -> Typed:
    """`given` as a constant, which must have the type of the param's own value."""
    if default is ERROR:
        return ERROR
    conversion = _Conversion(resolver, default)
    try:
        value = conversion.convert(given, default.type.depth)
    except _Unfit as unfit:
        wanted = described(default.type).replace("a condition", "`true` or `false`")
        part = unfit.args[0]
        found = "a list" if isinstance(part, list | tuple) else _shown_value(part)
        has = "is" if part is given else "holds"
        message = f"{shown(name.value)} must be {wanted}, but the value given {has} {found}"
        return resolver.fail(
            "bad-param", message, name.span, "a param keeps the type of its default"
        )
    origin = SymbolOrigin(literals=frozenset(conversion.symbols))
    return Typed("const", default.type, default.span, value, origin=origin)


def _shown_value(value: Any) -> str:
    if isinstance(value, int) and abs(value) > LARGEST_INTEGER:
        return "an integer of more than 64 bits"
    if isinstance(value, str | int | float) or value is None:
        return shown(repr(value))
    return f"a {type(value).__name__}"


class _Conversion:
    def __init__(self, resolver: Resolver, default: Typed) -> None:
        self.resolver = resolver
        self.default = default
        self.elements = 0
        self.symbols: set[int] = set()

    def convert(self, value: Any, depth: int) -> Any:
        if hasattr(value, "tolist"):  # numpy's arrays and scalars
            self._count(getattr(value, "size", 0), keep=False)
            value = value.tolist()
        if not depth:
            return self._single(value)
        if not isinstance(value, list | tuple | range):
            raise _Unfit(value)
        self._count(len(value), keep=True)
        return tuple([self.convert(element, depth - 1) for element in value])

    def _count(self, more: int, keep: bool) -> None:
        self.resolver.limits.check("list_size", self.elements + more, self.default.span)
        self.elements += more * keep

    def _single(self, value: Any) -> Any:
        kind = self.default.type.kind
        if kind == "symbol" and isinstance(value, str):
            self.symbols.add(symbol := self.resolver.symbols.intern(value))
            return symbol
        if isinstance(value, bool):
            if kind == "bool":
                return value
        elif kind == "number" and isinstance(value, int | Integral):
            if abs(int(value)) <= LARGEST_INTEGER:
                return int(value)
        elif (kind == "number" and isinstance(value, float | Real) and not isnan(value)) or (
            kind == "number" and isinstance(value, str) and value in _INFINITIES
        ):
            return float(value)
        raise _Unfit(value)


def check_symbols(resolver: Resolver, name: AstNode, default: Typed, model: list[AstNode]) -> None:
    """A param that held a domain's symbols may not take one that the model never names."""
    symbols, value = resolver.symbols, resolver.params[name.value]
    enums = symbols.holding(default.origin.literals) if default.origin.literals else []
    if not enums:
        return
    quoted = {node.value for each in model for node in each.walk() if node.kind == "string"}
    for text in (symbols.texts[each] for each in sorted(value.origin.literals)):
        if text not in quoted and not resolver.names.is_symbol(text):
            message = f"{shown(name.value)} is given {shown(text)}, which the model does not know"
            hint = symbols.advice(text, SymbolOrigin(frozenset(enums)))
            resolver.fail("bad-param", message, name.span, hint)


def discount(resolver: Resolver, own: Expr | None, given: float, span: Span) -> Expr:
    """The caller's discount, unless the model's reads a param, which other formulas may use."""
    pending = [own] if own else []
    while pending:
        node = pending.pop()
        pending += node.args
        if node.op == "param":
            message = f"the discount cannot be overridden: it reads the param {shown(node.value)}"
            change = option("params", {node.value: given})
            hint = f"change the param, so that all its uses follow: {change}"
            return resolver.fail("discount-reads-param", message, span, hint)
    if not 0 <= given <= 1:
        message = f"the discount given is {given}, but it must lie between 0 and 1"
        resolver.names.faults.add("bad-discount", message, None, "write 95% as 0.95")
    return Expr("const", NUMBER, span, value=float(given))
