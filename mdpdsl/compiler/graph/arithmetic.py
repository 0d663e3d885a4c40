"""Arithmetic as nodes: the type and the bounds of each result, and the checks that it needs."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from math import inf
from typing import Any

import numpy as np

from mdpdsl.compiler.graph import operations
from mdpdsl.compiler.graph.builder import GraphBuilder, common_type
from mdpdsl.compiler.graph.deferred import ErrorKind
from mdpdsl.compiler.graph.nodes import LARGEST, SMALLEST, Bound, Node
from mdpdsl.core.diagnostics import Span

GUARD_IT = "guard it with `if` or `when`"
DIVISION_BY_ZERO = ErrorKind(
    "division-by-zero",
    "division by zero",
    f"{GUARD_IT}; an infinitely bad reward reads `if c > 0 then -1 / c else -inf`",
)
OVERFLOW = ErrorKind(
    "overflow",
    "this integer overflows 64 bits",
    "write one of the numbers as a real, such as `2.0`, or reduce it with `%` sooner",
)
_NO_NUMBER = ErrorKind("not-a-number", "this has no value as a number", GUARD_IT)
_NO_ROOT = ErrorKind("not-a-number", "the square root of {} is not a number", GUARD_IT)
_NO_LOG = ErrorKind("not-a-number", "the logarithm of {} is not a number", GUARD_IT)
_NO_POWER = ErrorKind("not-a-number", "{} to the power {} is not a number", GUARD_IT)
_NOT_WHOLE = ErrorKind(
    "not-whole",
    "a whole number is needed here, but this is {}",
    "use `//`, `round`, `floor` or `ceil`, or draw from `between(...)`",
)
_INFINITE = ErrorKind(
    "infinite-reward", "this reward or value is too large for a number", "use a larger unit"
)
_INFINITELY_GOOD = ErrorKind(
    "infinite-reward", "a reward or value may be infinitely bad, but not good: this is {}", GUARD_IT
)

_EXACT: dict[Any, Callable[[Bound, Bound], Bound]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
}
_ROUNDINGS: dict[str, Any] = {"floor": np.floor, "ceil": np.ceil, "round": operations.round_half_up}


class ArithmeticBuilder(GraphBuilder):
    def number(self, node: Node) -> Node:
        if node.kind != "bool":
            return node
        return self.make(operations.typed, (node,), "int", (node.low, node.high))

    def real(self, node: Node) -> Node:
        if node.kind == "real":
            return node
        return self.make(operations.typed, (node,), "real", (float(node.low), float(node.high)))

    def whole(self, node: Node, span: Span) -> Node:
        if node.kind != "real":
            return self.number(node)
        below = self.make(operations.plain, (node,), "real", (-inf, inf), np.floor)
        is_whole = self.compare("==", below, node)
        return self._integer(self.require(node, is_whole, _NOT_WHOLE, span, [node]), span)

    def rounded(self, how: str, node: Node, span: Span) -> Node:
        if node.kind != "real":
            return self.number(node)
        bounds = (float(_ROUNDINGS[how](node.low)), float(_ROUNDINGS[how](node.high)))
        whole = self.make(operations.plain, (node,), "real", bounds, _ROUNDINGS[how])
        return self._integer(whole, span)

    def _integer(self, node: Node, span: Span) -> Node:
        bounds = (-(2.0**63), math.nextafter(2.0**63, 0))
        node = self.require(node, self.within(node, *bounds), OVERFLOW, span, bounds=bounds)
        return self.make(operations.typed, (node,), "int", (int(node.low), int(node.high)))

    def finite(self, node: Node, span: Span, error_kind: ErrorKind = _INFINITE) -> Node:
        if node.magnitude < inf:
            return node
        is_finite = self.make(operations.plain, (node,), "bool", value=np.isfinite)
        most = float(np.finfo(np.float64).max)
        return self.require(node, is_finite, error_kind, span, [node], (-most, most))

    def payable(self, node: Node, sign: int, span: Span) -> Node:
        """A reward, or with the sign -1 a cost. It may be infinitely bad."""
        if not node.infinity:
            return self.finite(node, span)
        is_sound = self.compare("<" if sign > 0 else ">", node, self.constant(sign * inf))
        most = float(np.finfo(np.float64).max)
        bounds = (-inf, most) if sign > 0 else (-most, inf)
        return self.require(node, is_sound, _INFINITELY_GOOD, span, [node], bounds)

    def combine(self, ufunc: Any, left: Node, right: Node, span: Span) -> Node:
        """The sum, difference or product."""
        left, right = self.number(left), self.number(right)
        if "real" in (left.kind, right.kind):
            left, right = self.real(left), self.real(right)
        elif right is (self.one if ufunc is np.multiply else self.zero):
            return left
        bounds = _corners(_EXACT[ufunc], left, right)
        is_least = right.op is operations.plain and right.value is np.minimum
        if ufunc is np.subtract and is_least and left in right.args:  # `stock - min(stock, demand)`
            bounds = (max(bounds[0], 0), bounds[1])
        if left.kind == "int":
            return self._exactly(ufunc, (left, right), bounds, span)
        node = self.make(operations.wrapping, (left, right), "real", bounds, ufunc, snapped_args=2)
        infinite = [side.magnitude == inf for side in (left, right)]
        if not any(infinite) or (ufunc is not np.multiply and not all(infinite)):
            return node
        return self._a_number(node, span)

    def _exactly(
        self, ufunc: Any, args: tuple[Node, ...], bounds: tuple[Bound, Bound], span: Span
    ) -> Node:
        op = operations.wrapping if ufunc in _EXACT else operations.widened
        if bounds[0] >= SMALLEST and bounds[1] <= LARGEST:
            return self.make(op, args, "int", bounds, ufunc)
        wrapped = self.make(op, args, "int", (SMALLEST, LARGEST), ufunc)
        fits = self.make(operations.fits, args, "bool", value=ufunc)
        low, high = (min(max(end, SMALLEST), LARGEST) for end in bounds)
        return self.require(wrapped, fits, OVERFLOW, span, bounds=(low, high))

    def _a_number(
        self,
        node: Node,
        span: Span,
        error_kind: ErrorKind = _NO_NUMBER,
        details: Sequence[Node] = (),
    ) -> Node:
        is_number = self.make(operations.plain, (node, node), "bool", value=np.equal)
        return self.require(node, is_number, error_kind, span, details)

    def total(self, terms: Sequence[Node], signs: Sequence[str], span: Span) -> Node:
        signed = [(sign, self.number(term)) for sign, term in zip(signs, terms, strict=True)]
        is_real = any(term.kind == "real" for term in terms)
        if not is_real and sum(term.magnitude for term in terms) <= LARGEST:
            # Any order gives the same. In this one, more is known before each draw.
            signed.sort(key=lambda pair: pair[1].draws.bit_length())
        node = signed[0][1] if signed[0][0] == "+" else self.negative(signed[0][1], span)
        for sign, term in signed[1:]:
            node = self.combine(np.add if sign == "+" else np.subtract, node, term, span)
        may_add = any(term.high > 0 if sign == "+" else term.low < 0 for sign, term in signed)
        may_take = any(term.low < 0 if sign == "+" else term.high > 0 for sign, term in signed)
        if not (is_real and may_add and may_take) or len(terms) == 1:
            return node
        exact = node.snapped
        exact = exact.args[0] if exact.op is operations.cancel else exact  # the same sum again
        sizes = [self.real(term).snapped for _, term in signed]
        if node.draws:  # a running maximum, so that a term need not be kept until the last draw
            sizes = [self.extreme("max", [self.absolute(size, span) for size in sizes])]
        args = (exact, *sizes)
        bounds = (min(node.low, 0.0), max(node.high, 0.0))
        return self.paired(node, self.make(operations.cancel, args, "real", bounds))

    def negative(self, node: Node, span: Span) -> Node:
        return self.combine(np.subtract, self.zero, node, span)

    def absolute(self, node: Node, span: Span) -> Node:
        node = self.number(node)
        bounds = (max(node.low, -node.high, 0), node.magnitude)
        if node.kind == "int":
            return self._exactly(np.absolute, (node,), bounds, span)
        return self.make(operations.plain, (node,), "real", bounds, np.absolute, snapped_args=1)

    def extreme(self, which: str, nodes: Sequence[Node]) -> Node:
        pick, ufunc = (min, np.minimum) if which == "min" else (max, np.maximum)

        def of_two(left: Node, right: Node) -> Node:
            kind, _ = common_type((left, right))
            if kind == "real":
                left, right = self.real(left), self.real(right)
            bounds = (pick(left.low, right.low), pick(left.high, right.high))
            return self.make(operations.plain, (left, right), kind, bounds, ufunc, snapped_args=2)

        return reduce(of_two, map(self.number, nodes))

    def divide(self, how: str, left: Node, right: Node, span: Span) -> Node:
        """`how` is "/", "//" or "%"."""
        left, right = self.number(left), self._nonzero(self.number(right), span)
        is_signed = right.low > 0 or right.high < 0
        if how == "/" or "real" in (left.kind, right.kind):
            return self._divide_reals(how, self.real(left), self.real(right), is_signed, span)
        if how == "%":
            bounds = (min(right.low + 1, 0), max(right.high - 1, 0))
            if left.low >= 0 and left.high < right.low and not left.is_unbounded:
                return self.despite(left, right)
            return self.make(operations.remainder, (left, right), "int", bounds)
        bounds = (-left.magnitude, left.magnitude)
        if is_signed:
            bounds = _corners(operator.floordiv, left, right)
        return self._exactly(np.floor_divide, (left, right), bounds, span)

    def _divide_reals(self, how: str, left: Node, right: Node, is_signed: bool, span: Span) -> Node:
        bounds = (-inf, inf)
        if how == "%":
            bounds = (min(right.low, 0.0), max(right.high, 0.0))
            node = self.make(operations.remainder, (left, right), "real", bounds)
        elif how == "//":
            if is_signed:
                low, high = _widened(*_corners(operator.truediv, left, right))
                bounds = (float(np.floor(low)), float(np.floor(high)))
            node = self.make(operations.plain, (left, right), "real", bounds, np.floor_divide)
        else:
            if is_signed:
                bounds = _corners(operator.truediv, left, right)
            node = self.make(
                operations.plain, (left, right), "real", bounds, np.divide, snapped_args=1
            )
        return self._a_number(node, span) if left.magnitude == inf else node

    def _nonzero(self, node: Node, span: Span) -> Node:
        if node.low > 0 or node.high < 0:
            return node
        least = 1 if node.kind == "int" else math.ulp(0.0)
        bounds = (node.low or least, node.high or (-least if node.low else 1))
        is_nonzero = self.compare("!=", node, self.zero)
        return self.require(node, is_nonzero, DIVISION_BY_ZERO, span, bounds=bounds)

    def power(self, base: Node, exponent: Node, span: Span) -> Node:
        base, exponent = self.number(base), self.number(exponent)
        are_whole = base.kind == exponent.kind == "int"
        if are_whole and exponent.low >= 0:
            most = max(base.magnitude, 1) ** min(exponent.high, 64)
            return self._exactly(np.power, (base, exponent), (-most * (base.low < 0), most), span)
        not_negative = self.compare(">=", exponent, self.zero)
        has_value = self.either(not_negative, self.compare("!=", base, self.zero))
        base = self.require(base, has_value, DIVISION_BY_ZERO, span)
        args = (self.real(base), self.real(exponent))
        bounds = _power_bounds(*args)
        snapped_args = int(exponent.low > 0)
        node = self.make(
            operations.plain, args, "real", bounds, np.power, snapped_args=snapped_args
        )
        if are_whole:
            return self.require(node, self.within(node, -(2.0**63), 2.0**63 - 1024), OVERFLOW, span)
        if base.low >= 0 or exponent.kind == "int":
            return node
        return self._a_number(node, span, _NO_POWER, args)

    def function(self, name: str, node: Node, span: Span) -> Node:
        """`sqrt`, `exp` or `log`."""
        node = self.real(node)
        if name != "exp":
            error_kind = _NO_ROOT if name == "sqrt" else _NO_LOG
            has_value = self.compare(">=", node, self.zero)
            node = self.require(node, has_value, error_kind, span, [node], (0.0, inf))
        ufunc = getattr(np, name)
        bounds = _widened(float(ufunc(node.low)), float(ufunc(node.high)))
        snapped_args = int(name == "sqrt")
        return self.make(
            operations.plain, (node,), "real", bounds, ufunc, snapped_args=snapped_args
        )


def _widened(low: float, high: float) -> tuple[float, float]:
    """Room for numpy's vector code, which may differ from its scalar code in the last digits."""
    return low * (1 - math.copysign(1e-12, low)), high * (1 + math.copysign(1e-12, high))


def _power_bounds(base: Node, exponent: Node) -> tuple[float, float]:
    sizes = np.abs([[max(base.low, -base.high, 0.0)], [base.magnitude]])
    corners = np.power(sizes, [exponent.low, exponent.high])
    low, high = _widened(float(corners.min()), float(corners.max()))
    is_even = exponent.is_constant and exponent.low % 2 == 0
    return (low, high) if base.low >= 0 or is_even else (-high, high)


def _corners(function: Callable[[Bound, Bound], Bound], left: Node, right: Node) -> tuple[Any, Any]:
    values = [function(a, b) for a in (left.low, left.high) for b in (right.low, right.high)]
    if any(value != value for value in values):
        return -inf, inf
    return min(values), max(values)
