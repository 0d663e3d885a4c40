"""Synchronous sweeps under a fixed policy: the cheapest way to evaluate one that mixes fast."""

import math

import numpy as np

from mdpdsl.core.arrays import Floats, Indices, largest
from mdpdsl.core.kernels import CALL_WORK, kernel, kernel_helper
from mdpdsl.core.parallel import WORTH_A_THREAD, even_parts, in_parallel
from mdpdsl.model.operator import q_value
from mdpdsl.model.sparse import LONG_ROW, Distributions
from mdpdsl.solvers.linalg.krylov import conjugate_residuals
from mdpdsl.solvers.operators.loops import four_run_means, mean_of
from mdpdsl.solvers.operators.restriction import rewards_of
from mdpdsl.solvers.operators.rows import RowCache, renumbered
from mdpdsl.solvers.operators.sparse import SparseOperator

_RATE_OVER = 4  # sweeps
_SYSTEM_WORK = 15  # solving the linear system takes at least as long as this many unshared sweeps
_BRISK_RATE = 0.85  # where each sweep leaves less than this share, smoothing saves few of them
_BEYOND_CACHE, _BRISK_RATE_BEYOND = 2_000_000, 0.95  # entries; smoothing then waits for memory
_KRYLOV_STEPS = 25
_RUN_SPEED = 3  # times as fast as rows whose successors must be looked up


class _PolicySweeps:
    def __init__(self, bellman: SparseOperator, row_cache: RowCache, choices: Indices) -> None:
        dynamics, acting = bellman.dynamics, ~bellman.is_terminal
        self.discount, self.state_count = bellman.discount, bellman.state_count
        self.rewards = rewards_of(dynamics, choices, acting)
        slots, rows = renumbered(dynamics, dynamics.distribution.take(choices[acting]))
        # A terminal state's future is the zero after the last row.
        self._slot = np.full(self.state_count, len(rows), np.uint32)
        self._slot[acting] = slots
        self._expected = np.zeros(len(rows) + 1)
        self._used = row_cache.pick(rows)
        length = len(dynamics.probability) / max(len(dynamics.outcome_start) - 1, 1)  # on average
        self.stored, self.unshared = int(length * len(rows)), int(length * len(slots))
        self.work = self.stored // (_RUN_SPEED if dynamics.has_runs else 1)
        # Runs are summed in fours, which must be the same fours on any number of cores.
        fours = even_parts(math.ceil(len(rows) / 4), self.work)
        self._parts = [(4 * first, min(4 * last, len(rows))) for first, last in fours]

    def sweep(self, values: Floats, rewards: Floats, most: int = 1, goal: float = 0.0) -> Floats:
        """Back `values` up where they stand, up to `most` times or until a spread meets the goal.

        Returns each sweep's spread: the part of its changes that is not a harmless constant.
        """
        stepping = (rewards, self.discount, self._expected, self._slot, values)
        if len(self._parts) == 1:
            alone = _sweep_alone.for_work(most * (self.stored + self.state_count))
            return alone(self._used.rows, self._used.source, *stepping, most, goal)
        run, step = _expect_part.for_work(most * self.stored), _step_once.for_work(len(values))
        spreads: list[float] = []
        while len(spreads) < most and (not spreads or spreads[-1] > goal):
            in_parallel(lambda part: run(*self._used, values, self._expected, *part), self._parts)
            spreads.append(step(*stepping))
        return np.array(spreads)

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
        step, left, _ = conjugate_residuals(
            with_image, swept - values, goal, _KRYLOV_STEPS, constant_image
        )
        if left < largest(swept - values):
            values += step if has_terminals else step - step.mean()
        return left <= goal


def sweep_policy(
    bellman: SparseOperator,
    row_cache: RowCache,
    choices: Indices,
    values: Floats,
    goal: float,
    patience: int,
) -> tuple[Floats, bool]:
    """Sweep until the changes agree within `goal`.

    Gives up, and says so, if after `patience` sweeps the linear system looks cheaper to solve.
    """
    policy, count, values = (
        _PolicySweeps(bellman, row_cache, choices),
        bellman.state_count,
        values.copy(),
    )
    system_work = _SYSTEM_WORK * (policy.unshared + 3 * count + CALL_WORK)
    affordable = system_work / (policy.stored + 2 * count)
    if policy.work >= 2 * WORTH_A_THREAD:  # sweeps use more than one core, and the system does not
        affordable *= 2
    brisk = _BRISK_RATE if policy.stored < _BEYOND_CACHE else _BRISK_RATE_BEYOND
    has_long_rows = policy.stored >= LONG_ROW * count + 5 * CALL_WORK
    if has_long_rows and policy.extrapolate(values, goal, bellman.has_terminals):
        return values, True
    spreads: list[float] = []
    trial = max(patience, _RATE_OVER) + 1
    while True:
        batch = max(trial - len(spreads), len(spreads) // 2)
        spreads += policy.sweep(values, policy.rewards, batch, goal).tolist()
        if not (spread := spreads[-1]) > goal:
            return values, True
        if len(spreads) >= trial:
            over = max(_RATE_OVER, len(spreads) // 2)
            rate = (spread / spreads[-1 - over]) ** (1 / over)
            needed = math.log(goal / spread) / math.log(rate) if rate < 1 else math.inf
            if needed > affordable * (5 if rate < brisk else 1):
                return values, False


@kernel_helper
def _expect(
    rows: Indices, source: Distributions, values: Floats, expected: Floats, first: int, last: int
) -> None:
    while len(source.run_from) and first + 4 <= last:
        four_run_means(source, rows[first : first + 4], values, expected[first : first + 4])
        first += 4
    for slot in range(np.uint64(first), np.uint64(last)):
        expected[slot] = mean_of(source, rows[slot], values)


@kernel_helper
def _step(
    rewards: Floats, discount: float, expected: Floats, slot: Indices, values: Floats
) -> float:
    low, high = np.inf, -np.inf
    for state in range(len(values)):
        value = q_value(rewards[state], discount, expected[slot[state]])
        values[state], change = value, value - values[state]
        if change < low:
            low = change
        if change > high:
            high = change
    return (high - low) / 2 if discount < 1 else max(high, -low)


_expect_part, _step_once = kernel(_expect), kernel(_step)


@kernel
def _sweep_alone(
    rows: Indices,
    source: Distributions,
    rewards: Floats,
    discount: float,
    expected: Floats,
    slot: Indices,
    values: Floats,
    most: int,
    goal: float,
) -> Floats:
    spreads = np.empty(most)
    for done in range(most):
        _expect(rows, source, values, expected, 0, len(rows))
        spreads[done] = _step(rewards, discount, expected, slot, values)
        if not spreads[done] > goal:
            return spreads[: done + 1]
    return spreads
