"""Episodes as random walks over a model's real outcomes.

Each episode has its own SplitMix64 stream, and a draw is a function of that stream and the step.
So an episode may pause while its next choice is expanded, and the result depends neither on the
number of threads nor on whether the kernel is compiled.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdpdsl.core.arrays import ActionIds, Floats, Indices, Integers, owners, starts_of
from mdpdsl.core.kernels import kernel, kernel_helper
from mdpdsl.core.parallel import core_count, in_parallel
from mdpdsl.model.mdp import Outcomes, Start
from mdpdsl.model.operator import BellmanOperator

Counts = NDArray[np.int64]

_MOST_OUTCOMES_KEPT = 8_000_000  # 20 bytes each
_OUTCOMES_PER_EXPANSION = 20_000  # below this, a call costs more than its outcomes
_STEPS_WORTH_A_THREAD = 200_000
_INTERPRETED_STEP_COST = 8  # in the inner-loop steps that `for_work` counts
_NOT_WAITING = -1


class Episodes(NamedTuple):
    """All episodes as they stand. Each array has the shape (episodes,), and more is better."""

    stream: NDArray[np.uint64]
    state: Counts
    step: Counts
    earned: Floats  # discounted
    weight: Floats  # the discount so far
    waiting_for: Counts  # the position in the support of a choice that is not expanded yet


class StepLog(NamedTuple):
    """The first steps of the first episodes. Each array has the shape (episodes, steps)."""

    state: Counts
    action: ActionIds
    reward: Floats


class PolicySupport(NamedTuple):
    """The choices that a policy may take, by state. All arrays but `start` have one entry each."""

    start: Indices  # (states + 1,)
    state: Indices
    choice: Counts  # its position in the operator's `choices()`
    action: ActionIds
    cumulative: Floats  # of the chances within each state


class ExpandedChoices(NamedTuple):
    """The outcomes of choice c lie from `first[c]` up to `stop[c]`, which is 0 if unknown."""

    first: Indices
    stop: Indices
    cumulative: Floats
    successor: Indices
    reward: Floats


def begin_episodes(start: Start, count: int, seed: int) -> Episodes:
    # Drawn in pairs, so that the first episodes are the same however many follow.
    draws = np.random.default_rng(seed).integers(2**64, size=(count, 2), dtype=np.uint64)
    picks = np.searchsorted(np.cumsum(start.probability)[:-1], draws[:, 0] / 2.0**64, side="right")
    return Episodes(
        stream=draws[:, 1].copy(),
        state=start.states[picks].astype(np.int64),
        step=np.zeros(count, np.int64),
        earned=np.zeros(count),
        weight=np.ones(count),
        waiting_for=np.full(count, _NOT_WAITING, np.int64),
    )


def support_of(bellman: BellmanOperator, weights: Floats) -> PolicySupport:
    """`weights` is the chance of each of `bellman.choices()` in its state."""
    choices, taken = bellman.choices(), np.flatnonzero(weights > 0)
    states = owners(choices.start)[taken]
    start = starts_of(np.bincount(states, minlength=bellman.state_count))
    cumulative = _running_sums(start, weights[taken])
    return PolicySupport(start, states, taken, choices.action[taken], cumulative)


class Walker:
    """Moves episodes on under one step's operator, and expands choices as they are needed."""

    def __init__(self, bellman: BellmanOperator) -> None:
        self.bellman = bellman
        self.met_chance = False  # whether any expanded choice had several outcomes
        self.reward_range = (np.inf, -np.inf)  # over the expanded outcomes
        first, stop = np.zeros((2, len(bellman.choices().action)), np.uint32)
        self._table = ExpandedChoices(first, stop, np.empty(0), np.empty(0, np.uint32), np.empty(0))
        self._used = 0
        self._choices_per_expansion = 1

    def advance(
        self, episodes: Episodes, live: Counts, support: PolicySupport, until: int, log: StepLog
    ) -> None:
        """Move the `live` episodes on until they end or have taken `until` steps."""
        discount = self.bellman.discount
        while len(live):
            steps = int((until - episodes.step[live]).sum())
            walk = _walk.for_work(steps * _INTERPRETED_STEP_COST)
            threads = core_count() if steps >= _STEPS_WORTH_A_THREAD else 1
            move = partial(walk, until, discount, episodes, support, self._table, log)
            in_parallel(move, np.array_split(live, threads))
            live = live[episodes.waiting_for[live] != _NOT_WAITING]
            self._expand(support, np.unique(episodes.waiting_for[live]))

    def _expand(self, support: PolicySupport, wanted: Counts) -> None:
        """Expand as many of these positions of the support as fit.

        Where choices have few outcomes their neighbours come along, or a long corridor would take
        a call for every cell.
        """
        if len(wanted) and self._used >= _MOST_OUTCOMES_KEPT:
            self._table.stop[:] = 0
            self._used = 0
        while len(wanted) and self._used < _MOST_OUTCOMES_KEPT:
            size = self._choices_per_expansion
            first = wanted[0] - wanted[0] % size
            near = np.arange(first, min(first + size, len(support.choice)))
            new = near[self._table.stop[support.choice[near]] == 0]
            outcomes = self.bellman.outcomes(support.state[new], support.action[new])
            self._store(support.choice[new], outcomes)
            wanted = wanted[np.searchsorted(wanted, first + size) :]

    def _store(self, choices: Counts, outcomes: Outcomes) -> None:
        count = len(outcomes.successor)
        stored = slice(self._used, self._used + count)
        if stored.stop > len(self._table.reward):
            room = max(stored.stop, min(2 * stored.stop, _MOST_OUTCOMES_KEPT))
            columns: tuple[Any, ...] = self._table[2:]
            self._table = ExpandedChoices(
                *self._table[:2], *(np.resize(each, room) for each in columns)
            )
        table = self._table
        table.first[choices] = self._used + outcomes.start[:-1]
        table.stop[choices] = self._used + outcomes.start[1:]
        table.cumulative[stored] = _running_sums(outcomes.start, outcomes.probability)
        table.successor[stored] = outcomes.successor
        table.reward[stored] = outcomes.reward
        self._used = stored.stop
        # It grows by steps, since the next choices may have far more outcomes than these.
        fitting = max(_OUTCOMES_PER_EXPANSION * len(choices) // count, 1)
        self._choices_per_expansion = min(fitting, 8 * self._choices_per_expansion)
        self.met_chance |= count > len(choices)
        low, high = self.reward_range
        self.reward_range = (min(low, outcomes.reward.min()), max(high, outcomes.reward.max()))


def _running_sums(start: Integers, chances: Floats) -> Floats:
    """Cumulative sums that begin again with each run."""
    sums = np.array(chances, np.float64)
    _accumulate(start.astype(np.uint32), sums)
    return sums


@kernel
def _accumulate(start: Indices, sums: Floats) -> None:
    for run in range(len(start) - 1):
        for at in range(int(start[run]) + 1, int(start[run + 1])):
            sums[at] += sums[at - 1]


@kernel_helper
def _draw(
    cumulative: Floats, first: np.int64, stop: np.int64, stream: np.uint64, counter: int
) -> np.int64:
    """A position from `first` up to `stop`, by the stream's number at `counter`."""
    last = stop - 1
    if first == last:
        return first
    bits = stream + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    uniform = float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53
    while first < last:
        middle = (first + last) // 2
        if uniform < cumulative[middle]:
            last = middle
        else:
            first = middle + 1
    return first


@kernel
def _walk(
    until: int,
    discount: float,
    episodes: Episodes,
    support: PolicySupport,
    table: ExpandedChoices,
    log: StepLog,
    live: Counts,
) -> None:
    logged_episodes, logged_steps = log.state.shape
    for episode in live:
        stream, state, step = (
            episodes.stream[episode],
            episodes.state[episode],
            episodes.step[episode],
        )
        earned, weight = episodes.earned[episode], episodes.weight[episode]
        waiting_for = np.int64(_NOT_WAITING)
        while step < until and support.start[state] < support.start[state + 1]:
            first, stop = np.int64(support.start[state]), np.int64(support.start[state + 1])
            picked = _draw(support.cumulative, first, stop, stream, 2 * step)
            choice = support.choice[picked]
            first, stop = np.int64(table.first[choice]), np.int64(table.stop[choice])
            if stop == 0:
                waiting_for = picked
                break
            outcome = _draw(table.cumulative, first, stop, stream, 2 * step + 1)
            if episode < logged_episodes and step < logged_steps:
                log.state[episode, step] = state
                log.action[episode, step] = support.action[picked]
                log.reward[episode, step] = table.reward[outcome]
            if weight > 0 or (discount > 0 and table.reward[outcome] == -np.inf):
                earned += (weight or 1.0) * table.reward[outcome]
            weight *= discount
            if weight < 1e-300:  # arithmetic on subnormal numbers is very slow
                weight = 0.0
            state = np.int64(table.successor[outcome])
            step += 1
        episodes.state[episode], episodes.step[episode] = state, step
        episodes.earned[episode], episodes.weight[episode] = earned, weight
        episodes.waiting_for[episode] = waiting_for
