"""Distributions whose few values can simply be written down."""

from itertools import batched

import numpy as np

from mdpdsl.compiler.distributions.draws import (
    SLACK,
    Description,
    Drawn,
    Law,
    Room,
    complement,
    counting_from,
    on_value_axis,
    over_range,
    value_axis,
)
from mdpdsl.compiler.distributions.parameters import LawParameter
from mdpdsl.compiler.graph.builder import common_type
from mdpdsl.compiler.graph.data import Array, Ragged
from mdpdsl.compiler.graph.deferred import DeferredError
from mdpdsl.compiler.graph.list_operations import range_sizes
from mdpdsl.compiler.graph.nodes import Node
from mdpdsl.compiler.graph.operations import stacked
from mdpdsl.core.diagnostics import Span
from mdpdsl.model.sparse import CANCELLATION


class WrittenTable(Law):
    """`{value: chance, ...}`. Its parameters are each value and then its chance."""

    is_written_out = True

    def describe(self, span: Span, *entries: LawParameter) -> Description:
        graph, parameters = entries[0].graph, []
        for (_, value, _), (_, chance, _) in batched(entries, 2, strict=True):
            if value.fallible:
                is_possible = graph.compare(">", chance.snapped, graph.zero)
                value = graph.choose(is_possible, value, graph.constant(value.filler.item()))
            parameters += [value, chance.snapped]
        kind, bounds = common_type([value.node for value in entries[::2]])
        return Description(parameters, bounds, kind)

    def outcomes(self, node: Node, room: Room, *entries: Array) -> Drawn:
        room.reserve(np.int64(len(entries) // 2))
        values, chances = stacked(entries[::2], node.dtype), stacked(entries[1::2], np.float64)
        return _checked(node, on_value_axis(values), on_value_axis(chances), np.int64(0))


class Categorical(Law):
    """A place in a list of chances, which may be the rows of a table from `first_row` on."""

    is_written_out = True

    def describe(
        self, span: Span, chances: LawParameter, first_row: Node | None = None
    ) -> Description:
        parameters = [chances.node.snapped, first_row or chances.graph.zero]
        return Description(parameters, (0, max(chances.node.longest - 1, 0)))

    def outcomes(self, node: Node, room: Room, entries: Ragged, first_row: Array) -> Drawn:
        size = max(room.reserve(entries.length), 1)
        places = value_axis(size)
        items = entries.items if len(entries.items) else np.zeros(1)
        chances = items.take(entries.start + places, mode="clip").astype(np.float64, copy=False)
        if entries.length.min() < size:
            chances = np.where(places < entries.length, chances, 0.0)
        return _checked(node, places.astype(node.dtype), chances, first_row)


class Bernoulli(Law):
    def describe(self, span: Span, chance: LawParameter) -> Description:
        return Description([chance.chance()], (0, 1), "bool")

    def outcomes(self, node: Node, room: Room, chance: Array) -> Drawn:
        room.reserve(np.int64(2))
        rest = complement(chance)
        chances = stacked((rest, np.where(rest > 0, chance, 1.0)), np.float64)
        return Drawn(value_axis(2).astype(np.bool_), on_value_axis(chances), {})


class Between(Law):
    def describe(self, span: Span, point: LawParameter) -> Description | Node:
        if point.node.kind != "real":
            return point.graph.number(point.node)
        below = point.graph.rounded("floor", point.node, point.span)
        return Description([point.node, below], (below.low, below.high + 1))

    def outcomes(self, node: Node, room: Room, point: Array, below: Array) -> Drawn:
        room.reserve(np.int64(2))
        part, noise = point - below, np.minimum(CANCELLATION * np.abs(point), 0.25)
        part = np.where(part < noise, 0.0, np.where(1 - part < noise, 1.0, part))
        return Drawn(
            counting_from(node, below, 2), on_value_axis(stacked((1 - part, part), np.float64)), {}
        )


class Uniform(Law):
    def describe(self, span: Span, low: LawParameter, high: LawParameter) -> Description:
        return over_range([], low.up_to(high, span))

    def outcomes(self, node: Node, room: Room, low: Array, high: Array) -> Drawn:
        sizes = np.maximum(range_sizes(low, high), 1)
        size = room.reserve(sizes)
        return Drawn(counting_from(node, low, size), (value_axis(size) < sizes) / sizes, {})


def _checked(node: Node, values: Array, chances: Array, entry: Array) -> Drawn:
    """Rescale chances that were written out. `entry` is the first one's row, if they are rows."""
    draw, errors = node.value, {}
    total = chances.sum(axis=0)
    is_sound = np.abs(total - 1) <= SLACK
    if chances.min() < 0 or not is_sound.all():
        outside = ~((chances >= -SLACK) & (chances <= 1 + SLACK))
        strays, first = outside.any(axis=0), outside.argmax(axis=0)
        if strays.any():
            stray = np.take_along_axis(chances, first[None], axis=0)[0]
            errors[draw.bad_chance, draw.span] = DeferredError(strays, (entry + first, stray))
        if (misses := ~is_sound & ~strays).any():
            errors[draw.bad_sum, draw.span] = DeferredError(
                misses, (entry, total, chances.max(axis=0))
            )
        chances = np.where(strays | misses, value_axis(len(chances)) == 0, np.maximum(chances, 0))
        total = chances.sum(axis=0)
    return Drawn(values, chances if (total == 1).all() else chances / total, errors)


FINITE: dict[str, Law] = {
    "table": WrittenTable(),
    "categorical": Categorical(),
    "bernoulli": Bernoulli(),
    "between": Between(),
    "uniform": Uniform(),
}
