"""The functions that make a grid, and the one that finds a point in it."""

from functools import reduce
from math import inf, isqrt

import numpy as np

from mdpdsl.compiler.graph.arithmetic import GUARD_IT
from mdpdsl.compiler.graph.data import Array, Ragged, common_shape
from mdpdsl.compiler.graph.deferred import ErrorKind
from mdpdsl.compiler.graph.lists import ListBuilder
from mdpdsl.compiler.graph.nodes import Kind, Node, ancestry, given
from mdpdsl.core.diagnostics import Span, fault
from mdpdsl.model.points import halfway

_NO_ENDS = ErrorKind(
    "bad-parameter",
    "a list from {} to {} cannot have the length {}",
    "both ends count, so give 2 or more",
)
_ACROSS_ZERO = ErrorKind(
    "bad-parameter",
    "`geomspace` cannot go from {} to {}",
    "for a grid that is dense near 0, shift one: `[x - 1 for x in geomspace(1, 51, 100)]`",
)
_NO_CHAIN = ErrorKind(
    "bad-parameter",
    "there is no chain of {} states with the autocorrelation {}",
    "give 1 or more states, and a correlation between -1 and 1",
)
_NOT_FINITE = ErrorKind(
    "bad-parameter", "the end of a grid must be finite, but this is {}", GUARD_IT
)
_NO_POINT = ErrorKind("empty-list", "an empty list has no nearest entry", GUARD_IT)


def spaced(graph: ListBuilder, name: str, args: list[Node], span: Span) -> Node:
    """`linspace` or `geomspace`. The ends are exact."""
    low, high = (graph.finite(graph.real(end), span, _NOT_FINITE) for end in args[:2])
    count = graph.whole(args[2], span)
    is_single = graph.both(graph.compare("==", count, graph.one), graph.compare("==", low, high))
    has_ends = graph.either(graph.compare(">", count, graph.one), is_single)
    count = graph.require(count, has_ends, _NO_ENDS, span, [low, high, count], (1, inf))
    if name == "geomspace":
        sides = [
            graph.both(*(graph.compare(side, end, graph.zero) for end in (low, high)))
            for side in "<>"
        ]
        count = graph.require(count, graph.either(*sides), _ACROSS_ZERO, span, [low, high])
    last = graph.combine(np.subtract, count, graph.one, span)
    counter = graph.given("point", 0, last.high)
    counter.loops = 1 << (low.loops | high.loops | last.loops).bit_length()
    bounds = (min(low.low, high.low), max(low.high, high.high))
    entry = graph.make(_point, (low, high, last, counter), "real", bounds, name)
    return graph.comprehension(counter, entry, (graph.zero, last), span)


def _point(node: Node, low: Array, high: Array, last: Array, place: Array) -> Array:
    if node.value == "linspace":  # dividing last gives 0.3, not 0.30000000000000004
        inner = (low * (last - place) + high * place) / last
    else:
        inner = np.abs(low) ** ((last - place) / last) * np.abs(high) ** (place / last)
        inner = np.copysign(inner, low)
    points = np.where(place == 0, low, np.where(place == last, high, inner))
    return np.clip(points, np.minimum(low, high), np.maximum(low, high))


def nearest(graph: ListBuilder, number: Node, entries: Node, span: Span) -> Node:
    kind: Kind = "real" if entries.kind == "real" else "int"
    if entries.is_constant and entries.longest and entries.kind != "bool":
        items = entries.value.items
        table = entries if (items[1:] > items[:-1]).all() else graph.table(np.unique(items))
        edges = graph.table(halfway(table.value.items[:-1], table.value.items[1:]))
        return graph.look_up(table, passed(graph, edges, number))
    bounds = (entries.low, entries.high)
    node = graph.make(_nearest_entry, (graph.real(number), entries), kind, bounds)
    return graph.require(
        node, graph.compare(">", graph.length(entries), graph.zero), _NO_POINT, span
    )


def passed(graph: ListBuilder, edges: Node, number: Node) -> Node:
    """How many of some constant, increasing edges are at most the number."""
    return graph.make(_count_passed, (edges, graph.number(number)), "int", (0, edges.longest))


def _count_passed(node: Node, edges: Ragged, number: Array) -> Array:
    return edges.items.searchsorted(number, side="right").astype(node.dtype)


def _nearest_entry(node: Node, number: Array, entries: Ragged) -> Array:
    shape = common_shape((number, entries.start, entries.length))
    best = np.full(shape, node.filler)
    for place in range(int(entries.length.max())):
        entry = entries.items.take(entries.start + place, mode="clip").astype(node.dtype)
        low, high = np.minimum(best, entry), np.maximum(best, entry)
        nearer = np.where(number >= halfway(low, high), high, low) if place else entry
        best = np.where(place < entries.length, nearer, best)
    return best


def rouwenhorst(graph: ListBuilder, count: Node, correlation: Node, span: Span) -> Node:
    if any(node.op is given for node in ancestry([count, correlation])):
        hint = "they may read only params"
        raise fault("not-constant", "the arguments of `rouwenhorst` must be constant", span, hint)
    count = graph.whole(count, span)
    if count.is_constant and count.low > 0:
        graph.limits.check("list_size", count.low**2, span)
    most = isqrt(graph.limits.list_size)
    rules = (graph.within(count, 1, most), graph.within(correlation, -1, 1))
    details = [count, correlation]
    count = graph.require(count, reduce(graph.both, rules), _NO_CHAIN, span, details, (1, most))
    args = (count, graph.real(correlation))
    return graph.make(_rouwenhorst, args, "real", (0.0, 1.0), nesting=(2, count.high))


def _rouwenhorst(node: Node, count: Array, correlation: Array) -> Ragged:
    """State i has i of its count - 1 switches on, and each stays as it is with one chance."""
    size, correlation = int(count), correlation.clip(-1, 1)
    flip_or_stay = np.array([1 - correlation, 1 + correlation]) / 2
    staying = [np.ones(1)]  # the binomial distribution of each number of switches
    for _ in range(size - 1):
        staying.append(np.convolve(staying[-1], flip_or_stay))
    rows = [np.convolve(staying[on], staying[size - 1 - on][::-1]) for on in range(size)]
    chances = np.concatenate(rows).clip(0, 1)
    return Ragged(
        np.int64(0), np.int64(size), Ragged(np.arange(size) * size, np.full(size, size), chances)
    )
