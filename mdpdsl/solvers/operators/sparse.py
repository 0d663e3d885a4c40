"""The Bellman operator of a model whose transitions are listed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

import mdpdsl.solvers.operators.loops as loops
from mdpdsl.core.arrays import (
    EPSILON,
    GOLDEN,
    NO_ACTION,
    ActionIds,
    Flags,
    Floats,
    Indices,
    Integers,
    gather_runs,
    largest,
    owners,
)
from mdpdsl.core.diagnostics import fault
from mdpdsl.core.parallel import WORTH_A_THREAD, balanced_parts, in_parallel
from mdpdsl.model.mdp import Outcomes
from mdpdsl.model.operator import Backup, Choices, q_value
from mdpdsl.model.runs import lines_above
from mdpdsl.model.sparse import LONG_ROW, NO_FLOATS, Dynamics
from mdpdsl.solvers.linalg.chain import Chain
from mdpdsl.solvers.operators.restriction import chain_of, keeping, rewards_of

_WORTH_SKIPPING = 12  # entries in a row
_FEW = 0.25
_SAMPLE = np.arange(300) * GOLDEN % 1


class Noise(NamedTuple):
    """Rounding already in a derived model: in its probabilities (relative) and in its rewards."""

    probability: float = 0.0
    reward: float = 0.0


NO_NOISE = Noise()


@dataclass(frozen=True, eq=False)
class SparsePolicyOperator:
    """A `PolicyOperator` whose matrix is written out."""

    chain: Chain
    rewards: Floats

    def reward(self) -> Floats:
        return self.rewards

    def matvec(self, values: Floats) -> Floats:
        return self.chain.expected(values)

    def rmatvec(self, shares: Floats) -> Floats:
        return self.chain.pushed(shares)


class SparseOperator:
    """A `BellmanOperator` in two passes, so that a shared distribution's mean is taken only once.

    A choice's number is its position in `dynamics`. `expand` gives the real outcomes of choices.
    """

    def __init__(
        self,
        dynamics: Dynamics,
        discount: float,
        noise: Noise = NO_NOISE,
        expand: Callable[[Integers], Outcomes] | None = None,
    ) -> None:
        self.dynamics = dynamics
        self.terminal_value = dynamics.terminal_value
        self._expand = expand
        self.discount = discount
        self.noise = noise
        self.state_count = dynamics.state_count
        self.work = len(dynamics.probability) + len(dynamics.reward) + self.state_count
        self._expected = np.empty(len(dynamics.outcome_start) - 1)
        self._expected_of: Floats | None = None
        self._all_exact = False  # if not, the means of outclassed choices are only upper bounds
        self._last: Backup | None = None
        choices, stored = len(dynamics.reward), len(dynamics.probability)
        unshared = len(self._expected) == choices > 2 * self.state_count
        self.skips_outclassed = unshared and stored >= max(
            _WORTH_SKIPPING * choices, WORTH_A_THREAD
        )
        self._distribution_parts = balanced_parts(dynamics.outcome_start)
        self.state_parts = balanced_parts(dynamics.choice_start, weight=2)

    @cached_property
    def is_terminal(self) -> Flags:
        return self.dynamics.is_terminal

    @cached_property
    def has_terminals(self) -> bool:
        return bool(self.is_terminal.any())

    @cached_property
    def owner(self) -> Indices:
        """The state of each choice."""
        return owners(self.dynamics.choice_start)

    @property
    def first_choices(self) -> Indices:
        return self.dynamics.choice_start[:-1].copy()

    @cached_property
    def relative_rounding(self) -> float:
        # In half-epsilons: k for a row of k that does not sum to exactly 1, k / 4 + 3 for adding it
        # up in four lanes (k in any order), and the rest for the discount, the reward and the
        # difference.
        longest = int(np.diff(self.dynamics.outcome_start).max(initial=0))
        per_entry = 1.0 if self.dynamics.has_runs else 0.625
        return EPSILON * (per_entry * longest + 5) + self.noise.probability

    def rounding(self, magnitude: float) -> float:
        if not magnitude < 1e300:
            message = "the values are too large to compute with: they pass 1e300"
            raise fault("value-overflow", message, hint="state the rewards in a larger unit")
        underflow = 1e-305 if magnitude else 0.0
        return self.relative_rounding * magnitude + self.noise.reward + underflow

    def row_means(self, values: Floats) -> Floats:
        """The mean of `values` under each distribution, valid until the next call.

        The last answer is remembered, so `values` must not be changed in place afterwards.
        """
        if not (values[0] or values[-1] or values.any()):
            self._expected[:] = 0.0
        elif values is not self._expected_of or not self._all_exact:
            run = loops.expect.for_work(len(self.dynamics.probability))
            in_parallel(
                lambda part: run(self.dynamics, values, self._expected, *part),
                self._distribution_parts,
            )
        self._expected_of, self._all_exact = values, True
        return self._expected

    def expected_of_best(self, values: Floats) -> Floats:
        """As `_contending`, for a caller that makes no backups of its own through this class."""
        if self.skips_outclassed:
            self.backup(values)  # from which the next call learns what to skip
        return self._contending(values)

    def _contending(self, values: Floats, keep: Indices | None = None) -> Floats:
        """As `row_means`, but with only an upper bound for a choice that cannot be among the best.

        No mean has risen by more than any value has, so late in a solve most rows need not be read.
        """
        last = self._last
        if values is self._expected_of and (self._all_exact or keep is None):
            return self._expected
        if not self.skips_outclassed or last is None or last.values is not self._expected_of:
            return self.row_means(values)
        change = values - last.values
        rise, rows = float(change.max()), len(self._expected)
        short_rows = len(self.dynamics.probability) < LONG_ROW * rows
        if short_rows and self._share_near_best(last, rise - float(change.mean())) > _FEW:
            return self.row_means(values)
        size = largest(values)
        rise += 2 * (last.rounding + self.rounding(size))
        known = (last.choices, last.choices if keep is None else keep)
        run = loops.refresh_contenders.for_work(len(self.dynamics.probability))
        lines = NO_FLOATS
        if len(self.dynamics.moments):
            lines = lines_above(values, 4 * self.rounding(size))
        arguments = (self.dynamics, self.discount, values, self._expected, rise, lines, size, known)
        parts = balanced_parts(
            self.dynamics.choice_start, len(self.dynamics.probability) // rows // 4
        )
        in_parallel(lambda part: run(*arguments, *part), parts)
        self._expected_of, self._all_exact = values, False
        return self._expected

    def _share_near_best(self, backup: Backup, gap: float) -> float:
        """About what share of the choices `near_best` would find, from a sample."""
        dynamics = self.dynamics
        sample = (_SAMPLE * len(dynamics.reward)).astype(np.uint32)
        future = self._contending(backup.values)[dynamics.distribution[sample]]
        best = backup.improved[np.searchsorted(dynamics.choice_start, sample, side="right") - 1]
        return float(np.mean(q_value(dynamics.reward[sample], self.discount, future) >= best - gap))

    def explicit(self) -> Dynamics:
        return self.dynamics

    def actions_of(self, choices: Indices) -> ActionIds:
        return self.dynamics.actions_of(choices)

    def choices(self, states: Integers | None = None) -> Choices:
        dynamics = self.dynamics
        if states is None:
            return Choices(dynamics.choice_start, dynamics.action, dynamics.reward)
        start, numbers = gather_runs(dynamics.choice_start, states)
        return Choices(start, dynamics.action[numbers], dynamics.reward[numbers])

    def expectation(self, values: Floats, states: Integers | None = None) -> Floats:
        rows = self.dynamics.distribution
        if states is None:
            return self.row_means(values)[rows]
        rows = rows[gather_runs(self.dynamics.choice_start, states)[1]]
        if len(rows) >= len(self._expected):  # they share their distributions
            return self.row_means(values)[rows]
        work = len(rows) * (len(self.dynamics.probability) // len(self._expected))
        return loops.means_of_rows.for_work(work)(self.dynamics, rows, values)

    def q_values(self, values: Floats, states: Integers | None = None) -> Floats:
        return q_value(self.choices(states).reward, self.discount, self.expectation(values, states))

    def transitions(self, states: Integers) -> tuple[Indices, Indices, Floats]:
        return self.dynamics.gather(gather_runs(self.dynamics.choice_start, states)[1])

    def outcomes(self, states: Integers, actions: ActionIds) -> Outcomes:
        choices = self.find(states, actions).astype(np.int64)
        return self._expand(choices) if self._expand else Outcomes.listed(self.dynamics, choices)

    def narrowed(self, states: Integers, actions: ActionIds) -> SparseOperator:
        found = self.find(states, actions)
        kept = np.unique(found[self.dynamics.action[found] == actions])
        return SparseOperator(keeping(self.dynamics, kept), self.discount, self.noise)

    def fix(self, policy: ActionIds) -> SparsePolicyOperator:
        choices, acting = self.first_choices, policy != NO_ACTION
        choices[acting] = self.find(np.flatnonzero(acting), policy[acting])
        chain = chain_of(self.dynamics, choices, acting)
        return SparsePolicyOperator(chain, rewards_of(self.dynamics, choices, acting))

    def find(self, states: Integers, actions: ActionIds) -> Indices:
        """The choice by which each of these states takes its action; its last, if it has none."""
        work = len(states) * (len(self.dynamics.reward) // self.state_count + 1)
        return loops.find_choices.for_work(work)(
            self.dynamics, states.astype(np.uint32), actions.astype(np.int32)
        )

    def backup(self, values: Floats, keep: Indices | None = None, margin: float = 0.0) -> Backup:
        improved = np.empty(self.state_count)
        choices = self.first_choices if keep is None else keep.copy()
        expected = self._contending(values, choices if margin else keep)
        run = loops.maximise.for_work(len(self.dynamics.reward) + self.state_count)
        arguments = (self.dynamics, self.discount, expected, values, improved, choices, margin)
        parts = in_parallel(lambda part: run(*arguments, *part), self.state_parts)
        lows, highs, magnitudes = zip(*parts, strict=True)
        rounding = self.rounding(float(max(magnitudes)))
        self._last = Backup(
            values, improved, choices, float(min(lows)), float(max(highs)), rounding
        )
        return self._last

    def sweep_in_place(self, values: Floats, order: Integers | None = None) -> tuple[Floats, float]:
        """The values after one Gauss-Seidel sweep, and their largest change."""
        swept = values.copy()
        states = np.arange(self.state_count) if order is None else order
        run = loops.sweep_in_place.for_work(self.transition_count + self.state_count)
        change = run(self.dynamics, self.discount, swept, states.astype(np.uint32, copy=False))
        return swept, float(change)

    @cached_property
    def transition_count(self) -> int:
        return self.dynamics.transition_count

    def near_best(self, backup: Backup, gap: float) -> Flags:
        """The choices whose Q-value may be within `gap` of their state's best."""
        near, expected = (
            np.empty(len(self.dynamics.reward), np.bool_),
            self._contending(backup.values),
        )
        run = loops.reaching.for_work(len(near))
        arguments = (self.dynamics, self.discount, expected, backup.improved - gap, near)
        in_parallel(lambda part: run(*arguments, *part), self.state_parts)
        return near

    def with_first_ties(self, backup: Backup) -> Backup:
        values = backup.values
        expected = self._contending(values)
        tidy = self._first_ties(backup, expected, sizes=expected)
        if values.min() < 0 < values.max():  # terms may cancel, and be larger than their sum
            loosest = self._first_ties(backup, expected, np.full(len(expected), largest(values)))
            if not np.array_equal(tidy.choices, loosest.choices):
                return self._first_ties(backup, expected.copy(), self.row_means(np.abs(values)))
        return tidy

    def _first_ties(self, backup: Backup, expected: Floats, sizes: Floats) -> Backup:
        choices = backup.choices.copy()
        run = loops.first_ties.for_work(len(self.dynamics.reward))
        arguments = (self.dynamics, self.discount, expected, sizes, backup.values, backup.improved)
        low = min(in_parallel(lambda part: run(*arguments, choices, *part), self.state_parts))
        return backup._replace(choices=choices, low=min(backup.low, float(low)))
