"""Bounds on a model's rewards and values, found from its formulas without visiting a state.

Each operation is done on the ends of its operands' ranges. Rounding never swaps the order of two
results, so the ends hold for the rounded arithmetic of the compiler as well. Faults are ignored:
an evaluation that fails has no value to bound.
"""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

from mdpdsl.compiler.explorer import Explorer
from mdpdsl.syntax.program import (
    Assign,
    Distribution,
    Domain,
    Expr,
    If,
    Local,
    Reward,
    Rows,
    Statement,
)


class Interval(NamedTuple):
    """Bounds on a number, a bool or a symbol's id. Of a list: on all its innermost elements."""

    low: float
    high: float
    lengths: tuple[Interval, ...] = ()  # of a list, of its elements, and so on


class Ranges(NamedTuple):
    """As in the IR, more is better."""

    reward: Interval  # of any step
    terminal: Interval | None  # None if no state is terminal
    final: Interval  # a state's worth after the last step of a horizon


ZERO, ONE, EITHER = Interval(0, 0), Interval(1, 1), Interval(0, 1)
ANYTHING = Interval(-math.inf, math.inf)


def ranges_of(model: Explorer) -> Ranges:
    program, analysis = model.program, _Analysis(model)
    rewards = []
    for action in program.actions:
        for local, domain in action.arguments:
            analysis.locals[local] = analysis.domain(domain)
        body = action.body
        rewards.append(analysis.rows(body) if isinstance(body, Rows) else analysis.earned(body))

    def worth(value: Expr | None) -> Interval:
        written = analysis.of(value) if value else ZERO
        return _negated(written) if program.minimize else written

    terminals = [worth(terminal.value) for terminal in program.terminals]
    return Ranges(
        _add(hull(rewards), analysis.earned(program.always)),
        hull(terminals) if terminals else None,
        worth(program.final_value),
    )


def hull(parts: Iterable[Interval]) -> Interval:
    """The least interval that holds all the parts; zero if there are none."""
    parts = list(parts) or [ZERO]
    depths = range(max(len(part.lengths) for part in parts))
    return Interval(
        min(part.low for part in parts),
        max(part.high for part in parts),
        tuple(hull(part.lengths[d] for part in parts if d < len(part.lengths)) for d in depths),
    )


class _Analysis:
    """A local is set once and `x'` may be any value of x, so a node has one interval throughout."""

    def __init__(self, model: Explorer) -> None:
        self.model = model
        self.locals: dict[Local, Interval] = {}
        self._known: dict[Expr, Interval] = {}
        self._params: dict[str, Interval] = {}
        self._any_symbol = Interval(0, len(model.program.symbols))

    def earned(self, statements: Sequence[Statement]) -> Interval:
        total = ZERO
        for statement in statements:
            match statement:
                case Assign(Local() as local, Distribution() as draw):
                    self.locals[local] = self._drawn(draw)
                case Assign(Local() as local, Expr() as formula):
                    self.locals[local] = self.of(formula)
                case Reward(amount, sign):
                    total = _add(total, _multiply(self.of(amount), Interval(sign, sign)))
                case If(branches, otherwise):
                    conditions, bodies = zip(*branches, strict=True)
                    possible = self._possible(conditions, [*bodies, otherwise])
                    total = _add(total, hull(map(self.earned, possible)))
        return total

    def rows(self, rows: Rows) -> Interval:
        reward, cost = (
            hull([_extent(literals), *map(self.of, formulas.values())])
            for literals, formulas in (
                (rows.reward, rows.reward_formulas),
                (rows.cost, rows.cost_formulas),
            )
        )
        return _add(reward, _negated(cost))

    def domain(self, domain: Domain) -> Interval:
        if domain.bounds:
            return _spanning(*map(self.of, domain.bounds))
        return self._any_symbol if domain.symbols else EITHER

    def of(self, node: Expr) -> Interval:
        if node not in self._known:
            self._known[node] = self._work_out(node)
        return self._known[node]

    def _work_out(self, node: Expr) -> Interval:
        match node.op:
            case "const":
                return self._literal(node.value)
            case "param":
                if node.value not in self._params:
                    self._params[node.value] = self._literal(self.model.params[node.value])
                return self._params[node.value]
            case "state" | "next":
                variable = self.model.schema.variables[node.value]
                is_symbol = variable.symbols is not None
                return self._any_symbol if is_symbol else Interval(variable.low, variable.high)
            case "local":
                return self.locals[node.value]
            case "step":
                return Interval(0, (self.model.objective.horizon or 1) - 1)
            case "if":
                values = [*node.args[1::2], node.args[-1]]
                return hull(map(self.of, self._possible(node.args[:-1:2], values)))
            case "for":
                counter = self.locals[node.value] = _spanning(*map(self.of, node.args[1:]))
                return _list_of(self.of(node.args[0]), Interval(0, counter.high - counter.low + 1))
            case "position":
                return Interval(0, len(node.value) - 1)
            case _ if node.type.kind == "symbol" and node.op in ("cell_at", "call"):
                return self._any_symbol
        return _operate(node.op, node.value, [self.of(argument) for argument in node.args])

    def _possible(self, conditions: Sequence[Expr], branches: Sequence[Any]) -> Iterable[Any]:
        """The branches that may be taken; the last is the `else`."""
        for truth, branch in zip([*map(self.of, conditions), ONE], branches, strict=True):
            if truth.high:
                yield branch
            if truth.low:
                return

    def _literal(self, value: Any) -> Interval:
        if isinstance(value, str):
            return self._any_symbol
        if not isinstance(value, list | tuple):
            return Interval(value + 0, value + 0)
        is_flat = not value or not isinstance(value[0], list | tuple | str)
        element = _extent(value) if is_flat else hull(map(self._literal, value))
        return _list_of(element, Interval(len(value), len(value)))

    def _drawn(self, draw: Distribution) -> Interval:
        if draw.local:
            self.locals[draw.local] = _spanning(*map(self.of, draw.args[2:]))
            return self.of(draw.args[0])
        given = [self.of(argument) for argument in draw.args]
        first = given[0]
        match draw.name:
            case "table":
                return hull(given[::2])
            case "uniform" | "normal" | "gamma":
                return _spanning(*given[-2:])
            case "bernoulli":
                return EITHER
            case "binomial":
                return Interval(0, first.high)
            case "categorical":
                return Interval(0, first.lengths[0].high - 1)
            case "between":
                return Interval(_whole(math.floor, first.low), _whole(math.ceil, first.high))
            # The rest end where under 1e-15 remains. By Chernoff's bounds, that is before these.
            case "poisson":
                return Interval(0, first.high + 12 * math.sqrt(abs(first.high)) + 50)
        successes = 1 if draw.name == "geometric" else first.high
        chance = given[-1].low
        return Interval(0, (2 * successes + 330) / chance if chance > 0 else math.inf)


def _operate(op: str, detail: Any, given: list[Interval]) -> Interval:
    match op:
        case "sum":
            signed = zip(detail, given, strict=True)
            return reduce(_add, (term if sign == "+" else _negated(term) for sign, term in signed))
        case "product":
            result = given[0]
            for symbol, factor in zip(detail, given[1:], strict=True):
                result = _PRODUCTS[symbol](result, factor)
            return result
        case "neg":
            return _negated(given[0])
        case "pow":
            return _power(*given)
        case "not":
            return Interval(1 - given[0].high, 1 - given[0].low)
        case "and" | "or":
            return _call("min" if op == "and" else "max", given)
        case "compare":
            return _compare(detail, *given)
        case "in_set" | "in_range":
            return EITHER
        case "list":
            return _list_of(hull(given), Interval(len(given), len(given)))
        case "index":
            return given[0]._replace(lengths=given[0].lengths[1:])
    return _call(detail, given)


def _call(name: str, given: list[Interval]) -> Interval:
    low, high, lengths = first = given[0]
    match name:
        case "min" | "max":
            pick = min if name == "min" else max
            return Interval(pick(each.low for each in given), pick(each.high for each in given))
        case "clamp":
            return _call("min", [_call("max", given[:2]), given[2]])
        case "abs":
            return Interval(max(low, -high, 0), max(-low, high))
        case "floor" | "ceil" | "round":
            down = math.ceil if name == "ceil" else math.floor
            up = math.floor if name == "floor" else math.ceil
            return Interval(_whole(down, low), _whole(up, high))
        case "sqrt":
            return Interval(math.sqrt(max(low, 0)), math.sqrt(max(high, 0)))
        case "exp":
            return _loosened(_extent([math.inf if x > 709.78 else math.exp(x) for x in first[:2]]))
        case "log":
            return _loosened(_extent([math.log(x) if x > 0 else -math.inf for x in first[:2]]))
        case "len":
            return lengths[0]
        case "sum":
            return _loosened(_multiply(lengths[0], first), lengths[0].high)
        case "normalize":
            return (EITHER if low >= 0 else ANYTHING)._replace(lengths=lengths)
    return ANYTHING


def _compare(symbol: str, left: Interval, right: Interval) -> Interval:
    if left.high < right.low:
        return ONE if symbol in ("<", "<=", "!=") else ZERO
    if left.low > right.high:
        return ONE if symbol in (">", ">=", "!=") else ZERO
    if left.low == left.high == right.low == right.high:
        return ONE if symbol in ("==", "<=", ">=") else ZERO
    return EITHER


def _corners(function: Callable[[Any, Any], float], left: Interval, right: Interval) -> Interval:
    """The range of a function that is monotonic in each argument."""
    try:
        ends = [function(a, b) for a in left[:2] for b in right[:2]]
        return ANYTHING if any(map(math.isnan, ends)) else _extent(ends)
    except ArithmeticError:
        return ANYTHING


def _add(left: Interval, right: Interval) -> Interval:
    return _corners(operator.add, left, right)


def _multiply(left: Interval, right: Interval) -> Interval:
    # An infinite end stands for finite values, so zero times it is zero.
    return _corners(lambda a, b: a * b if a and b else 0, left, right)


def _divide(left: Interval, right: Interval) -> Interval:
    if right.low == 0 < right.high:
        return _multiply(left, _loosened(Interval(1 / right.high, math.inf)))
    return ANYTHING if right.low <= 0 <= right.high else _corners(operator.truediv, left, right)


def _floor_divide(left: Interval, right: Interval) -> Interval:
    quotient = _loosened(_divide(left, right))
    return _call("floor", [quotient])


def _modulo(left: Interval, right: Interval) -> Interval:
    return Interval(min(right.low, 0), max(right.high, 0))


def _power(base: Interval, exponent: Interval) -> Interval:
    if base.low >= 0:
        return _loosened(_corners(lambda a, b: float(a) ** b, base, exponent))
    size = _power(_call("abs", [base]), exponent)
    is_even = exponent.low == exponent.high and exponent.low % 2 == 0
    return size if is_even else Interval(-size.high, size.high)


_PRODUCTS = {"*": _multiply, "/": _divide, "//": _floor_divide, "%": _modulo}


def _negated(value: Interval) -> Interval:
    return Interval(-value.high, -value.low)


def _extent(numbers: Sequence[Any]) -> Interval:
    return Interval(min(numbers, default=0) + 0, max(numbers, default=0) + 0)


def _spanning(low: Interval, high: Interval) -> Interval:
    return Interval(low.low, max(low.low, high.high))


def _list_of(element: Interval, length: Interval) -> Interval:
    return element._replace(lengths=(length, *element.lengths))


def _whole(rounding: Callable[[float], int], value: float) -> float:
    return value if abs(value) == math.inf else rounding(value)


def _loosened(value: Interval, roundings: float = 4) -> Interval:
    """Room for a function that numpy may round another way. Zero stays zero."""
    share = min(roundings, 1e15) * 2.0**-52
    low, high = value.low, value.high
    return Interval(low * (1 - math.copysign(share, low)), high * (1 + math.copysign(share, high)))
