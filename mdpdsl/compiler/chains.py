"""Draws that depend on each other, made one at a time, with outcomes merged in between."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.draws import HEAVY_TAIL, Draw, Drawn, Room
from mdpdsl.compiler.faults import FaultLog, NamedDraw
from mdpdsl.compiler.frames import Frame, Tape
from mdpdsl.compiler.lanes import Lanes
from mdpdsl.compiler.merging import merged, on_one_axis, one_key, picked, without_padding
from mdpdsl.compiler.nodes import Node, ancestry, given
from mdpdsl.compiler.rewards import Expectation, expectation
from mdpdsl.compiler.values import (
    BLOCK_LANES,
    MOST_LANES,
    Array,
    Flaw,
    Flaws,
    Oversize,
    after,
    flawed_lanes,
    lane_arrays,
    only_in,
    rearranged,
    rearranged_flaws,
    with_axes,
)
from mdpdsl.core.diagnostics import Span
from mdpdsl.core.limits import Limits

_CERTAIN = np.ones((1, 1, 1))
_LEAST_CHANCE = float(np.finfo(np.float64).smallest_normal)
_FAINT = 1e-280  # the last chances that are listed, from which the rest of a tail is judged
_NOT_WORTH_MERGING = 256  # lanes


class Job:
    """One run over some lanes: where its faults go, and what it found on the way."""

    def __init__(self, lanes: Lanes, log: FaultLog, limits: Limits, tail: float) -> None:
        self.tail = tail
        self.least_chance = 1.0  # no outcome that leads somewhere new is rarer
        self.underflow: Span | None = None  # a draw that made one too rare to list
        self.lanes = lanes
        self.log = log
        self.limits = limits
        self.expectations: dict[Node, Expectation] = {}
        self.widest = 1  # the most outcomes that a row had at once

    def reserve(self, sizes: Array, earlier: int, span: Span) -> int:
        """Make room for `sizes` outcomes in each of `earlier` ones, and give the most."""
        most = float(sizes.max())
        rows, lanes = self.lanes.size, most * earlier * self.lanes.size
        if rows == 1:
            self.limits.check("outcomes", most * earlier, span, "draw from fewer values")
        elif (
            lanes > MOST_LANES
            or most * earlier > self.limits.outcomes
            or (lanes > BLOCK_LANES // 4 and most > 4 * sizes.mean() + 4)
        ):
            raise Oversize(lanes, with_axes(sizes, 3).max(axis=0) * float(earlier))
        self.widest = max(self.widest, int(most) * earlier)
        return int(most)


class Factor(NamedTuple):
    """Outcomes with the axes (outcomes, actions, states). Those of chance 0 are padding."""

    words: list[Array]
    chances: Array


class _Stage(NamedTuple):
    draw: Node
    tape: Tape  # all that can be computed once it is made
    checks: list[Node]
    averaged: list[Node]
    live: list[Node]  # what is still needed afterwards


class Chain:
    """Gives the joint distribution of `words`, and the expectation of each of `averaged`."""

    def __init__(
        self,
        draws: Sequence[Node],
        words: Sequence[Node],
        averaged: Sequence[Node],
        checks: Sequence[Node],
    ) -> None:
        self.words = words
        goals = [*words, *averaged, *checks]
        draws = _in_order_of_need(draws, goals)
        nodes = ancestry([*goals, *draws], lambda node: node.draws)
        self.reads = [node for node in nodes if not node.draws]
        stage = dict.fromkeys(self.reads, -1) | {draw: place for place, draw in enumerate(draws)}
        members: list[list[Node]] = [[] for _ in draws]
        needed_until = dict.fromkeys(words, len(draws))
        for node in nodes:
            if node.draws:
                own = stage.setdefault(node, max(stage[arg] for arg in node.args))
                members[own].append(node)
                for arg in node.args:
                    needed_until[arg] = max(needed_until.get(arg, -1), own)
        self._stages = []
        known = set(self.reads)
        live: list[Node] = []
        for place, draw in enumerate(draws):
            live = [node for node in live + members[place] if needed_until.get(node, -1) > place]
            own_averaged = [node for node in averaged if stage[node] == place]
            own_checks = [node for node in goals if stage[node] == place]
            known.add(draw)
            tape = Tape([*live, *own_checks], known, keep=known)
            known.update(members[place])
            self._stages.append(_Stage(draw, tape, own_checks, own_averaged, live))

    def run(self, job: Job, fixed: Frame) -> Factor:
        outcomes = _Outcomes(job, fixed)
        for stage in self._stages:
            outcomes.draw(stage.draw)
            frame = outcomes.frame.run(stage.tape)
            outcomes.check(stage.checks)
            for node in stage.averaged:
                job.expectations[node] = expectation(node, frame.data[node], outcomes.chances)
                outcomes.check_tail(node, job.expectations[node].size)
            if stage is not self._stages[-1]:
                outcomes.keep_only(stage.live)
        return outcomes.finish(self.words)


def _in_order_of_need(draws: Sequence[Node], goals: Sequence[Node]) -> list[Node]:
    """Always go for the goal that lacks the fewest draws, so that few values are kept at once."""
    by_bit = {draw.draws.bit_length(): draw for draw in draws}
    order: list[Node] = []
    made = 0
    waiting = [goal.draws for goal in goals if goal.draws]
    while len(order) < len(draws):
        waiting = [needs & ~made for needs in waiting if needs & ~made]
        needs = min(waiting, key=int.bit_count, default=~made)
        order += [draw for bit, draw in by_bit.items() if needs >> (bit - 1) & 1]
        made |= needs
    return order


class _Outcomes:
    """The outcomes so far. A new draw has its own axis until the next merge."""

    def __init__(self, job: Job, fixed: Frame) -> None:
        self.job, self.fixed = job, fixed
        self.frame = self._fresh_frame()
        self.chances = _CERTAIN
        self._history: list[NamedDraw | Callable[[Array], Array]] = []  # draws and merges

    def _fresh_frame(self) -> Frame:
        frame = Frame(self.fixed.data, self.fixed.divisible)
        frame.flaws = dict(self.fixed.flaws)
        return frame

    def draw(self, node: Node) -> None:
        frame, draw = self.frame, node.value
        guard, *parameters = node.args
        runs = frame.data[guard]
        flaws = after(frame.flaws_of([guard]), only_in(frame.flaws_of(parameters), runs))
        active = runs & ~flawed_lanes(flaws) if flaws else runs
        if follows := any(each.draws for each in parameters):
            active = active & (self.chances > 0)
        values, chances, own, underflows = self._make(node, draw, active)
        if draw.keeps_successors:
            self.job.least_chance *= chances.min(where=chances > 0, initial=1.0)
            if underflows or self.job.least_chance < _LEAST_CHANCE:
                self.job.underflow = draw.span
        if not active.all():
            chances = np.where(active, chances, np.arange(len(chances)).reshape(-1, 1, 1, 1) == 0)
        if flaws := after(flaws, only_in(own, active)):
            self._record(flaws)
        if len(self.chances) == 1:
            values, chances = values[:, 0], chances[:, 0]
            self.chances = chances if self.chances is _CERTAIN else chances * self.chances
        elif follows or guard.draws or (active & self.chances[1:].any(axis=0)).any():
            self.chances = chances * self.chances
        else:
            values = self._beside_the_others(values[:, 0], chances[:, 0], active)
        self.frame.data[node] = values
        if flaws:
            self.frame.flaws[node] = flaws
        if draw.name and active.any():
            self._history.append(NamedDraw(draw.name, draw.spell, values, active))

    def _beside_the_others(self, values: Array, chances: Array, active: Array) -> Array:
        """A draw made only in lanes with one outcome so far, as in an `else`, needs no axis."""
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
        self._rearrange([node for node in self.frame.data if node.draws], move)
        self.chances = np.where(active, new * old[0], old)
        return padded(values)

    def _record(self, flaws: Flaws) -> None:
        named: list[NamedDraw] = []
        for event in self._history:
            if isinstance(event, NamedDraw):
                named.append(event)
            else:
                named = [
                    each._replace(values=event(each.values), active=event(each.active))
                    for each in named
                ]
        self.job.log.record(flaws, self.job.lanes, self.chances, named)

    def _make(self, node: Node, draw: Draw, active: Array) -> Drawn:
        if not active.any():
            return Drawn(node.filler.reshape(1, 1, 1, 1), _CERTAIN[None], {})
        is_everywhere = active.all()

        def reserve(sizes: Array) -> int:
            sizes = sizes if is_everywhere else np.where(active, sizes, 1)
            return self.job.reserve(sizes, len(self.chances), draw.span)

        if known := draw.remembered.get(self.job.tail):
            reserve(np.int64(len(known.chances)))
            return known
        parameters = node.args[1:]
        drawn = draw.make(
            node,
            Room(active, reserve, self.job.tail),
            *(self.frame.data[each] for each in parameters),
        )
        if all(each.is_constant for each in parameters):
            draw.remembered[self.job.tail] = drawn
        return drawn

    def check(self, nodes: Sequence[Node]) -> None:
        if flaws := self.frame.flaws_of(nodes):
            self._record(flaws)

    def check_tail(self, reward: Node, size: Array) -> None:
        """A reward that still counts where the chances give out has no known expectation."""
        if reward.magnitude < 1e80:  # it cannot lift a faint chance past the threshold below
            return
        tabulated = (node for node in ancestry([reward]) if node.draws and node.op is given)
        if draw := next((each.value for each in tabulated if each.value.is_tabulated), None):
            faint = self.chances * (self.chances < _FAINT)
            part = expectation(reward, self.frame.data[reward], faint).size
            is_heavy = part > np.maximum(1e-16 * size, 1e-200)
            self.job.log.record({(HEAVY_TAIL, draw.span): Flaw(is_heavy)}, self.job.lanes)

    def keep_only(self, live: Sequence[Node]) -> None:
        frame, outcomes, picks = self.frame, self.chances.shape[:-2], None
        chances = on_one_axis(self.chances, outcomes)
        if len(chances) * self.job.lanes.size > _NOT_WORTH_MERGING:
            columns = [array for node in live for array in lane_arrays(frame.data[node])]
            columns += [flaw.lanes for flaw in frame.flaws_of(live).values()]
            key = with_axes(one_key([on_one_axis(column, outcomes) for column in columns]), 3)
            picks, chances = merged(key, chances)
            if picks is None:
                picks, chances = without_padding(chances)
        self._rearrange(live, lambda array: picked(on_one_axis(array, outcomes), picks))
        self.chances = chances

    def _rearrange(self, live: Sequence[Node], move: Callable[[Array], Array]) -> None:
        old, self.frame = self.frame, self._fresh_frame()
        for node in live:
            self.frame.data[node] = rearranged(old.data[node], move)
            if node in old.flaws:
                self.frame.flaws[node] = rearranged_flaws(old.flaws[node], move)
        self._history.append(move)

    def finish(self, nodes: Sequence[Node]) -> Factor:
        if not any(node.draws for node in nodes):
            return Factor([], _CERTAIN)
        chances, outcomes = self.chances, self.chances.shape[:-2]
        if flaws := self.frame.flaws_of(nodes):
            chances = chances * ~flawed_lanes(flaws)
        words = [with_axes(on_one_axis(self.frame.data[node], outcomes), 3) for node in nodes]
        picks, chances = merged(one_key(words), on_one_axis(chances, outcomes))
        return Factor([picked(word, picks) for word in words], chances)
