"""Where the tail of an unbounded draw may be merged into one value.

1. From the value on at which neither the successor nor a reward changes, merging is exact.
2. Before that, merging a chance `t` moves a choice's Q-value by at most `t * span`, where `span`
   bounds the difference between any two outcomes. It is merged if that is below the rounding in the
   choice's own reward, and carried on if not.
3. Without a discount or a horizon no `span` bounds the values, and one rare successor may decide
   them. There only a tail whose successor no longer changes is merged.

What is carried on ends at `LEAST_TAIL`. `underflow` refuses a model in which the rest may matter.
"""

from collections.abc import Sequence
from functools import reduce
from math import inf
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.distributions.tabulated import LEAST_TAIL
from mdpdsl.compiler.graph import operations
from mdpdsl.compiler.graph.arithmetic import ArithmeticBuilder
from mdpdsl.compiler.graph.nodes import WRITTEN, Node, ancestry, infinity_of
from mdpdsl.compiler.graph.packing import NOWHERE
from mdpdsl.compiler.lower.rewards import Term
from mdpdsl.compiler.lower.statements import Body
from mdpdsl.model.objective import Objective
from mdpdsl.model.ranges import ZERO, Ranges, hull

_ROUNDING = 1e-15  # the relative error of an expected reward, at the least
_TYPICAL_SHARE = 1e-3  # of the largest reward: few choices earn less, so few are expanded twice
_EXPLOSIVE = 1e200  # a reward that may outgrow the chances that are too small to list
_COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)


class TailRule(NamedTuple):
    """`tail` may be merged in a choice if the sizes of its reward's terms add up to `enough`."""

    tail: float
    enough: float
    weights: Sequence[tuple[float, Node]]  # a term is at least a weight times a node's expectation


def outcome_span(objective: Objective, ranges: Ranges) -> float:
    """A bound on how much two outcomes of a choice differ in reward plus discounted value.

    Without a discount or a horizon: in reward alone.
    """
    steps = min(
        objective.horizon or inf, 1 / (1 - objective.discount) if objective.discount < 1 else inf
    )
    reward, ending = (
        hull([ranges.reward, ZERO]),
        hull([ranges.terminal or ZERO, ranges.final, ZERO]),
    )
    if steps == inf:
        return reward.high - reward.low
    return (reward.high - reward.low) * steps + (ending.high - ending.low)


def mark_draws(body: Body, keeps_successors: bool) -> None:
    """Tell each draw of a body from which value on its tail changes nothing."""
    successor = body.successor
    earned = [node for each in body.earnings for node in (each.guard, each.amount.snapped)]
    ruinous_parts = [
        node
        for each in body.earnings
        if infinity_of([each.amount]) & WRITTEN
        for node in (each.guard, each.amount.snapped)
    ]
    open_draws = sum(_own_bit(node) for node in body.drawer.made if node.value.law.is_unbounded)
    for node in body.drawer.made:
        draw, bit = node.value, _own_bit(node)
        draw.keeps_successors = keeps_successors and any(each.draws & bit for each in successor)
        if not (draw.law.is_tabulated and (node.is_unbounded or keeps_successors)):
            continue
        trends = _trends(node, [*successor, *earned, *body.checks], open_draws & ~bit)

        def settles(nodes: Sequence[Node], trends: dict[Node, _Trend] = trends) -> float:
            own = [trends[each] for each in nodes if each in trends]
            return max((each.since if each.slope == 0 else inf for each in own), default=-inf)

        draw.successor_settles = settles(successor)
        draw.all_settles = max(draw.successor_settles, settles([*earned, *body.checks]))
        if draw.all_settles <= node.high:
            open_draws &= ~bit
        if draw.law.is_unbounded:
            explosive = (each for each in earned if each in trends and each.magnitude > _EXPLOSIVE)
            rising = [each for each in explosive if trends[each].slope != 0]
            ruinous = [each for each in ruinous_parts if each in trends]
            draw.listed_up_to = max((trends[each].since for each in rising + ruinous), default=-inf)


def tail_rule(
    graph: ArithmeticBuilder, body: Body, terms: Sequence[Term], span: float
) -> TailRule | None:
    """None if there is nothing to gain from merging where that is not exact."""
    enough = min(_TYPICAL_SHARE * body.reward_range.magnitude, 1.0)
    tail = _ROUNDING * enough / span if span else 0.0
    if not tail > LEAST_TAIL or not any(
        node.value.law.is_unbounded and not _settles_early(node) for node in body.drawer.made
    ):
        return None
    weights = [
        (least, random)
        for factor, random in terms
        if random and (least := max(factor.low, -factor.high)) > 0
    ]
    if not weights:  # the choice's own terms count, though fewer choices then share a distribution
        sizes = [
            graph.absolute(
                graph.combine(np.multiply, factor, random, NOWHERE) if random else factor, NOWHERE
            )
            for factor, random in terms
        ]
        tests = (graph.compare(">=", size, graph.constant(enough)) for size in sizes)
        is_enough = reduce(graph.either, tests, graph.false)
        weights = [(2 * enough, graph.number(is_enough))]
    return TailRule(tail, enough, weights)


def _settles_early(node: Node) -> bool:
    """So early that a tail that is merely small would hardly end sooner."""
    return bool(node.value.all_settles <= 32)


def _own_bit(draw: Node) -> int:
    return 1 << (draw.draws.bit_length() - 1)


class _Trend(NamedTuple):
    """How a node follows the drawn value `d`, for all `d >= since`.

    With the slope 0 it stays as it is. With 1 or -1, `slope * value >= d + offset`. With None,
    nothing is known.
    """

    since: float
    slope: int | None
    offset: float = 0


def _trends(draw: Node, roots: Sequence[Node], open_draws: int) -> dict[Node, _Trend]:
    """Of the nodes that read `draw`. Other draws stay fixed; `open_draws` may have any value."""
    bit, trends = _own_bit(draw), {draw: _Trend(-inf, 1)}

    def least(node: Node, sign: int) -> float:
        """A bound on `sign * value` from below, for a node that has settled."""
        is_past_bounds = node in trends and trends[node].since > draw.high
        if is_past_bounds or node.draws & open_draws:
            return 0 if sign > 0 and node.op is draw.op and node.value.law.is_count else -inf
        return node.interval(sign).low

    for node in ancestry(roots, lambda each: each.draws & bit):
        if not node.draws & bit or node is draw:
            continue
        args = [trends.get(arg, _Trend(-inf, 0)) for arg in node.args]
        since = max(arg.since for arg in args)
        moving = [place for place, arg in enumerate(args) if arg.slope != 0]
        trends[node] = _Trend(since, None if moving else 0)
        if len(moving) != 1 or (slope := args[place := moving[0]].slope) is None:
            continue
        offset = args[place].offset
        if node.op is operations.typed or (node.op is operations.first_of and not place):
            trends[node] = _Trend(since, slope, offset)
        if node.op not in (operations.plain, operations.wrapping) or len(args) != 2:
            continue
        other, how = node.args[1 - place], node.value
        if how in (np.add, np.subtract):
            turn = -1 if how is np.subtract else 1
            own, others = (turn, 1) if place else (1, turn)
            offset += least(other, slope * own * others)
            trends[node] = _Trend(since, slope * own, offset)
        elif how is np.multiply and (other.low >= 1 or other.high <= -1) and not other.is_unbounded:
            trends[node] = _Trend(max(since, -offset), slope if other.low > 0 else -slope, offset)
        elif how is (np.maximum if slope > 0 else np.minimum):
            trends[node] = _Trend(since, slope, offset)
        elif how in (np.minimum, np.maximum, *_COMPARISONS):
            # From here on it is past the other, also after rounding.
            passes = float(np.floor(-least(other, -slope) - offset)) + 1
            if passes < inf:
                trends[node] = _Trend(max(since, passes), 0)
    return trends
