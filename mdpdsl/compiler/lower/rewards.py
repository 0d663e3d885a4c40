"""An expected reward as a sum of terms, each a factor without draws times an expectation.

Expectation is linear. Taking a reward apart lets independent draws be made apart, and lets choices
share a distribution although their rewards differ.
"""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.graph import operations
from mdpdsl.compiler.graph.arithmetic import ArithmeticBuilder
from mdpdsl.compiler.graph.data import Array, common_shape
from mdpdsl.compiler.graph.nodes import Node, ancestry
from mdpdsl.compiler.lower.statements import Earning
from mdpdsl.core.diagnostics import Span
from mdpdsl.model.sparse import CANCELLATION

_MOST_TERMS = 64  # of one statement
_EXACT_DIFFERENCE = 2**24  # integers past this are subtracted before they are averaged


class Term(NamedTuple):
    factor: Node
    random: Node | None

    @property
    def is_risk(self) -> bool:
        """Whether it is -inf if its expectation is above 0, and else 0."""
        return self.random is not None and self.factor.high == -inf


class Expectation(NamedTuple):
    mean: Array
    size: Array  # the larger of what is won and what is lost


def terms_of(graph: ArithmeticBuilder, earnings: Sequence[Earning]) -> list[Term]:
    terms = []
    for guard, amount, sign, span in earnings:
        parts = [(graph.constant(float(sign)), amount)]
        if amount.draws and not guard.draws:
            parts = _taken_apart(graph, parts, span)
        for factor, part in parts:
            part = part.snapped
            if (
                part.infinity and part.magnitude == inf
            ):  # only sums come apart, so `factor` is a sign
                part = graph.payable(part, side := round(factor.low), span)
                if not part.draws and not guard.draws:
                    paid = part if side > 0 else graph.negative(part, span)
                    terms.append(Term(graph.choose(guard, paid, graph.nothing), None))
                    continue
                # An infinity cannot be averaged, since an outcome may have the chance 0.
                is_ruinous = graph.compare("==", part, graph.constant(-side * inf))
                terms.append(
                    Term(graph.constant(-inf), graph.number(graph.both(guard, is_ruinous)))
                )
                part = graph.choose(is_ruinous, graph.nothing, part)
            part = graph.finite(part, span)
            if part.draws or guard.draws:
                factor = graph.finite(factor.snapped, span)
                if not factor.is_constant:
                    factor = graph.choose(guard, factor, graph.nothing)
                terms.append(Term(factor, graph.choose(guard, graph.number(part), graph.zero)))
            else:
                fixed = graph.finite(graph.combine(np.multiply, factor, part, span).snapped, span)
                terms.append(Term(graph.choose(guard, fixed, graph.nothing), None))
    return terms


def _taken_apart(
    graph: ArithmeticBuilder, waiting: list[tuple[Node, Node]], span: Span
) -> list[tuple[Node, Node]]:
    done: list[tuple[Node, Node]] = []
    while waiting:
        factor, node = waiting.pop()
        is_worth_it = node.draws and len(done) + len(waiting) < _MOST_TERMS
        if is_worth_it and (parts := _linear_parts(graph, factor, node, span)):
            waiting += reversed(parts)
        else:
            done.append((factor, node))
    return done


def _linear_parts(
    graph: ArithmeticBuilder, factor: Node, node: Node, span: Span
) -> list[tuple[Node, Node]]:
    if node.op is operations.typed and node.kind == "real":
        return [(factor, node.args[0])]
    if node.op is not operations.wrapping and node.op is not operations.plain:
        return []
    if node.value in (np.add, np.subtract):
        left, right = node.args
        if _are_best_together(node, left, right):
            return []
        other = factor if node.value is np.add else graph.negative(factor, span)
        return [(factor, left), (other, right)]
    if node.value is np.multiply:
        fixed, random = sorted(node.args, key=lambda arg: bool(arg.draws))
        if not fixed.draws:
            return [(graph.combine(np.multiply, factor, fixed, span), random)]
    if node.value is np.divide and not node.args[1].draws:
        return [(graph.divide("/", factor, node.args[1], span), node.args[0])]
    return []


def _are_best_together(node: Node, left: Node, right: Node) -> bool:
    """Whether averaging them apart would lose digits, as for `x' - x`, or gain nothing."""
    if node.kind == "int" and min(left.magnitude, right.magnitude) > _EXACT_DIFFERENCE:
        return True
    fixed, random = sorted((left, right), key=lambda arg: bool(arg.draws))
    if fixed.draws:
        return False
    read = set(ancestry([random], lambda each: each.draws))
    addends = ancestry([fixed], lambda each: each.op in (operations.wrapping, operations.typed))
    return any(each in read and not each.is_constant for each in addends)


def real_reward(graph: ArithmeticBuilder, earnings: Sequence[Earning]) -> Node:
    """The reward of each outcome."""
    if not earnings:
        return graph.nothing
    amounts = [
        graph.choose(guard, graph.real(graph.payable(amount.snapped, sign, span)), graph.nothing)
        for guard, amount, sign, span in earnings
    ]
    signs = ["+" if earning.sign > 0 else "-" for earning in earnings]
    return graph.total(amounts, signs, earnings[0].span).snapped


def expectation(node: Node, values: Array, chances: Array) -> Expectation:
    """Over all axes but the last two."""
    weighted = values * chances
    axes = tuple(range(weighted.ndim - 2))
    mean = weighted.sum(axis=axes)
    if node.low >= 0 or node.high <= 0:
        return Expectation(mean, np.abs(mean))
    size = (np.abs(weighted, out=weighted).sum(axis=axes) + np.abs(mean)) / 2
    return Expectation(mean, size)


def may_cancel(terms: Sequence[Term]) -> bool:
    signs = set()
    for factor, random in terms:
        ends = (random.low, random.high) if random else (1,)
        signs |= {(a > 0) == (b > 0) for a in (factor.low, factor.high) for b in ends if a and b}
    return len(signs) > 1 and (len(terms) > 1 or terms[0].random is not None)


def added_up(parts: Sequence[Expectation], cancels: bool) -> Array:
    """In place: a fresh array of a block's size costs more in page faults than in arithmetic."""
    total = np.zeros(common_shape(array for part in parts for array in part))
    for part in parts:
        total += part.mean
    if not cancels:
        return total
    largest, size = np.zeros_like(total), np.empty_like(total)
    for part in parts:
        np.maximum(largest, np.abs(part.size, out=size), out=largest)
    largest *= CANCELLATION
    total[np.abs(total, out=size) < largest] = 0.0
    return total
