"""Synchronous sweeps under a fixed policy: the cheapest way to evaluate one that mixes fast."""

import math

import numpy as np

from mdpdsl.arrays import Floats, Indices, largest
from mdpdsl.ir import LONG_ROW, Distributions
from mdpdsl.kernels import in_parallel, kernel
from mdpdsl.solvers.bellman import Bellman, even_parts
from mdpdsl.solvers.bellman_loops import mean_of
from mdpdsl.solvers.chain import rewards_of
from mdpdsl.solvers.multigrid import conjugate_residuals
from mdpdsl.solvers.rows import Picker, renumbered

_RATE_OVER = 4  # sweeps
_CALL_WORK = 10_000  # a call from Python takes as long as this many inner-loop steps
_SYSTEM_WORK = 100  # solving the linear system takes as long as this many unshared sweeps
_KRYLOV_STEPS = 25
_RUN_SPEED = 3  # times as fast as rows whose successors must be looked up


class _Policy:
    def __init__(self, bellman: Bellman, picker: Picker, choices: Indices) -> None:
        dynamics, acting = bellman.dynamics, ~bellman.is_terminal
        self.discount, self.state_count = bellman.discount, bellman.state_count
        self.rewards = rewards_of(dynamics, choices, acting)
        slots, rows = renumbered(dynamics, dynamics.distribution.take(choices[acting]))
        # A terminal state's future is the zero after the last row.
        self._slot = np.full(self.state_count, len(rows), np.uint32)
        self._slot[acting] = slots
        self._expected = np.zeros(len(rows) + 1)
        self._used = picker.pick(rows)
        length = len(dynamics.probability) / max(len(dynamics.outcome_start) - 1, 1)  # on average
        self.stored, self.unshared = int(length * len(rows)), int(length * len(slots))
        self._parts = even_parts(len(rows), self.stored // (_RUN_SPEED if dynamics.has_runs else 1))

    def sweep(self, values: Floats, rewards: Floats) -> tuple[float, float]:
        """Back `values` up where they stand. Returns the least and the greatest change."""
        run = _expect.for_work(self.stored)
        in_parallel(lambda part: run(*self._used, values, self._expected, *part), self._parts)
        step = _step.for_work(self.state_count)
        return step(rewards, self.discount, self._expected, self._slot, values)

    def extrapolate(self, values: Floats, goal: float, has_terminals: bool) -> bool:
        """Move `values` to the best combination of the next sweeps, which long rows repay.

        Returns whether that has met the goal.
        """
        nothing = np.zeros(self.state_count)

        def with_image(step: Floats) -> tuple[Floats, Floats]:
            future = step.copy()
            self.sweep(future, nothing)
            return step.copy(), step - future

        swept = values.copy()
        self.sweep(swept, self.rewards)
        constant_image = None if has_terminals else nothing + (1 - self.discount)
        step, left = conjugate_residuals(
            with_image, swept - values, goal, _KRYLOV_STEPS, constant_image
        )
        if left < largest(swept - values):
            values += step if has_terminals else step - step.mean()
        return left <= goal


def follow(
    bellman: Bellman, picker: Picker, choices: Indices, values: Floats, goal: float, patience: int
) -> tuple[Floats, bool]:
    """Sweep until the changes agree within `goal`.

    Gives up, and says so, if after `patience` sweeps the linear system looks cheaper to solve.
    """
    policy, count, values = _Policy(bellman, picker, choices), bellman.state_count, values.copy()
    system_work = _SYSTEM_WORK * (policy.unshared + 3 * count + _CALL_WORK)
    affordable = system_work / (policy.stored + count + _CALL_WORK)
    has_long_rows = policy.stored >= LONG_ROW * count + 5 * _CALL_WORK
    if has_long_rows and policy.extrapolate(values, goal, bellman.has_terminals):
        return values, True
    spreads: list[float] = []
    while True:
        low, high = policy.sweep(values, policy.rewards)
        spreads.append(spread := (high - low) / 2 if bellman.discount < 1 else max(high, -low))
        if not spread > goal:
            return values, True
        if len(spreads) > max(patience, _RATE_OVER):
            over = max(_RATE_OVER, len(spreads) // 2)
            rate = (spread / spreads[-1 - over]) ** (1 / over)
            if not rate < 1 or math.log(goal / spread) / math.log(rate) > affordable:
                return values, False


@kernel
def _expect(
    rows: Indices, source: Distributions, values: Floats, expected: Floats, first: int, last: int
) -> None:
    for slot in range(np.uint64(first), np.uint64(last)):
        expected[slot] = mean_of(source, rows[slot], values)


@kernel
def _step(
    rewards: Floats, discount: float, expected: Floats, slot: Indices, values: Floats
) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for state in range(len(values)):
        value = rewards[state] + discount * expected[slot[state]]
        values[state], change = value, value - values[state]
        if change < low:
            low = change
        if change > high:
            high = change
    return low, high
