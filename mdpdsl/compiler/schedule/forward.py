"""Making the draws of a group one at a time, with outcomes merged in between."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.distributions.draws import Draw, Drawn, Room
from mdpdsl.compiler.distributions.tabulated import HEAVY_TAIL
from mdpdsl.compiler.evaluate.batch import Batch
from mdpdsl.compiler.evaluate.faults import FaultLog, NamedDraw
from mdpdsl.compiler.evaluate.merging import merged, on_one_axis, one_key, picked, without_padding
from mdpdsl.compiler.graph.data import Array, Oversize, element_arrays, rearranged, with_axes
from mdpdsl.compiler.graph.deferred import (
    DeferredError,
    DeferredErrors,
    after,
    failed_mask,
    only_in,
    rearranged_errors,
)
from mdpdsl.compiler.graph.nodes import Node, ancestry, given
from mdpdsl.compiler.graph.tape import Registers
from mdpdsl.compiler.lower.rewards import Expectation, expectation
from mdpdsl.compiler.schedule.order import DrawGroup
from mdpdsl.core.diagnostics import Span
from mdpdsl.core.limits import Limits

_CERTAIN = np.ones((1, 1, 1))
_LEAST_CHANCE = float(np.finfo(np.float64).smallest_normal)
_FAINT = 1e-280  # the last chances that are listed, from which the rest of a tail is judged


class KernelRun:
    """One run over some elements: where its faults go, and what it found on the way."""

    def __init__(self, batch: Batch, log: FaultLog, limits: Limits, tail: float) -> None:
        self.tail = tail
        self.least_chance = 1.0  # no outcome that leads somewhere new is rarer
        self.underflow: Span | None = None  # a draw that made one too rare to list
        self.batch = batch
        self.log = log
        self.limits = limits
        self.expectations: dict[Node, Expectation] = {}
        self.rows = batch.size  # for which the draws are being made
        self.work = batch.size  # the most elements that were held at once

    def reserve(self, sizes: Array, earlier: int, span: Span) -> int:
        """Make room for `sizes` outcomes in each of `earlier` ones, and give the most."""
        most, room = float(sizes.max()), self.batch.sizes
        elements = most * earlier * self.rows
        is_too_much = elements > room.most or most * earlier > self.limits.outcomes
        if self.rows == 1:
            self.limits.check("outcomes", most * earlier, span, "draw from fewer values")
        elif self.rows < self.batch.size:
            if is_too_much:
                raise Oversize(max(elements, room.most + 1))
        elif is_too_much or (elements > room.block // 4 and most > 4 * sizes.mean() + 4):
            raise Oversize(elements, with_axes(sizes, 3).max(axis=0) * float(earlier))
        self.work = max(self.work, int(elements))
        return int(most)


class Factor(NamedTuple):
    """Outcomes with the axes (outcomes, actions, states). Those of chance 0 are padding."""

    key_columns: list[Array]
    chances: Array


def run_forward(group: DrawGroup, run: KernelRun, fixed: Registers) -> Factor:
    """The joint distribution of the group's key columns. Its expectations are left in `run`."""
    outcomes = _Outcomes(run, fixed)
    arrays = [array for node in group.reads for array in element_arrays(fixed.data[node])]
    arrays += [error.mask for error in fixed.errors_of(group.reads).values()]
    if all(array.ndim < 2 for array in arrays):  # the same for all actions, so made only once
        run.rows = run.batch.width
    for stage in group.stages:
        outcomes.draw(stage.draw)
        registers = outcomes.registers.run(stage.tape)
        outcomes.check(stage.checks)
        for node in stage.averaged:
            run.expectations[node] = expectation(node, registers.data[node], outcomes.chances)
            outcomes.check_tail(node, run.expectations[node].size)
        if stage is not group.stages[-1]:
            outcomes.keep_only(stage.live)
    run.rows = run.batch.size
    return outcomes.finish(group.key_columns)


class _Outcomes:
    """The outcomes so far. A new draw has its own axis until the next merge."""

    def __init__(self, run: KernelRun, fixed: Registers) -> None:
        self.run, self.fixed = run, fixed
        self.registers = self._fresh_registers()
        self.chances = _CERTAIN
        self._history: list[NamedDraw | Callable[[Array], Array]] = []  # draws and merges

    def _fresh_registers(self) -> Registers:
        registers = Registers(self.fixed.data, self.fixed.most)
        registers.errors = dict(self.fixed.errors)
        return registers

    def draw(self, node: Node) -> None:
        registers, draw = self.registers, node.value
        guard, *parameters = node.args
        runs = registers.data[guard]
        errors = after(registers.errors_of([guard]), only_in(registers.errors_of(parameters), runs))
        active = runs & ~failed_mask(errors) if errors else runs
        if follows := any(each.draws for each in parameters):
            active = active & (self.chances > 0)
        values, chances, own, underflows = self._make(node, draw, active)
        if draw.keeps_successors:
            self.run.least_chance *= chances.min(where=chances > 0, initial=1.0)
            if underflows or self.run.least_chance < _LEAST_CHANCE:
                self.run.underflow = draw.span
        if not active.all():
            chances = np.where(active, chances, np.arange(len(chances)).reshape(-1, 1, 1, 1) == 0)
        if errors := after(errors, only_in(own, active)):
            self._record(errors)
        if len(self.chances) == 1:
            values, chances = values[:, 0], chances[:, 0]
            self.chances = chances if self.chances is _CERTAIN else chances * self.chances
        elif follows or guard.draws or (active & self.chances[1:].any(axis=0)).any():
            self.chances = chances * self.chances
        else:
            values = self._beside_the_others(values[:, 0], chances[:, 0], active)
        self.registers.data[node] = values
        if errors:
            self.registers.errors[node] = errors
        if draw.name and active.any():
            self._history.append(NamedDraw(draw.name, draw.spell, values, active))

    def _beside_the_others(self, values: Array, chances: Array, active: Array) -> Array:
        """A draw made only in elements with one outcome so far, as in an `else`, needs no axis."""
        count = max(len(chances), len(self.chances))

        def padded(array: Array) -> Array:
            return array.take(np.arange(count), axis=0, mode="clip")

        def move(array: Array) -> Array:
            is_shared = array.ndim < 3 or len(array) == 1
            return array if is_shared else np.where(active, array[0], padded(array))

        old, new = (
            padded(each) * (np.arange(count) < len(each))[:, None, None]
            for each in (self.chances, chances)
        )
        self._rearrange([node for node in self.registers.data if node.draws], move)
        self.chances = np.where(active, new * old[0], old)
        return padded(values)

    def _record(self, errors: DeferredErrors) -> None:
        named: list[NamedDraw] = []
        for event in self._history:
            if isinstance(event, NamedDraw):
                named.append(event)
            else:
                named = [
                    each._replace(values=event(each.values), active=event(each.active))
                    for each in named
                ]
        self.run.log.record(errors, self.run.batch, self.chances, named)

    def _make(self, node: Node, draw: Draw, active: Array) -> Drawn:
        if not active.any():
            return Drawn(node.filler.reshape(1, 1, 1, 1), _CERTAIN[None], {})
        is_everywhere = active.all()

        def reserve(sizes: Array) -> int:
            sizes = sizes if is_everywhere else np.where(active, sizes, 1)
            return self.run.reserve(sizes, len(self.chances), draw.span)

        if known := draw.remembered.get(self.run.tail):
            reserve(np.int64(len(known.chances)))
            return known
        parameters = node.args[1:]
        drawn = draw.law.outcomes(
            node,
            Room(active, reserve, self.run.tail),
            *(self.registers.data[each] for each in parameters),
        )
        if all(each.is_constant for each in parameters):
            draw.remembered[self.run.tail] = drawn
        return drawn

    def check(self, nodes: Sequence[Node]) -> None:
        if errors := self.registers.errors_of(nodes):
            self._record(errors)

    def check_tail(self, reward: Node, size: Array) -> None:
        """A reward that still counts where the chances give out has no known expectation."""
        if reward.magnitude < 1e80:  # it cannot lift a faint chance past the threshold below
            return
        tabulated = (node for node in ancestry([reward]) if node.draws and node.op is given)
        if draw := next((each.value for each in tabulated if each.value.law.is_tabulated), None):
            faint = self.chances * (self.chances < _FAINT)
            part = expectation(reward, self.registers.data[reward], faint).size
            is_heavy = part > np.maximum(1e-16 * size, 1e-200)
            self.run.log.record({(HEAVY_TAIL, draw.span): DeferredError(is_heavy)}, self.run.batch)

    def keep_only(self, live: Sequence[Node]) -> None:
        registers, outcomes, picks = self.registers, self.chances.shape[:-2], None
        chances = on_one_axis(self.chances, outcomes)
        if len(chances) * self.run.batch.size > self.run.batch.sizes.unmerged:
            columns = [array for node in live for array in element_arrays(registers.data[node])]
            columns += [error.mask for error in registers.errors_of(live).values()]
            key = with_axes(one_key([on_one_axis(column, outcomes) for column in columns]), 3)
            picks, chances = merged(key, chances)
            if picks is None:
                picks, chances = without_padding(chances)
        self._rearrange(live, lambda array: picked(on_one_axis(array, outcomes), picks))
        self.chances = chances

    def _rearrange(self, live: Sequence[Node], move: Callable[[Array], Array]) -> None:
        old, self.registers = self.registers, self._fresh_registers()
        for node in live:
            self.registers.data[node] = rearranged(old.data[node], move)
            if node in old.errors:
                self.registers.errors[node] = rearranged_errors(old.errors[node], move)
        self._history.append(move)

    def finish(self, nodes: Sequence[Node]) -> Factor:
        if not any(node.draws for node in nodes):
            return Factor([], _CERTAIN)
        chances, outcomes = self.chances, self.chances.shape[:-2]
        if errors := self.registers.errors_of(nodes):
            chances = chances * ~failed_mask(errors)
        key_columns = [
            with_axes(on_one_axis(self.registers.data[node], outcomes), 3) for node in nodes
        ]
        picks, chances = merged(one_key(key_columns), on_one_axis(chances, outcomes))
        return Factor([picked(column, picks) for column in key_columns], chances)
