"""A finite horizon, by backward induction: one backup for each step, from the last to the first."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import NO_ACTION, ActionIds, Floats, largest
from mdpdsl.core.kernels import kernel, kernel_helper
from mdpdsl.core.parallel import even_parts, in_parallel
from mdpdsl.model.answer import Answer, Snapshot, Stages
from mdpdsl.model.sparse import NO_INDICES, Dynamics
from mdpdsl.solvers.bounds.horizon import first_stage_errors, turnpike
from mdpdsl.solvers.bounds.problem import Estimate
from mdpdsl.solvers.monitor import Monitor
from mdpdsl.solvers.operators.loops import best_choice, expect_rows, first_tie
from mdpdsl.solvers.operators.sparse import SparseOperator
from mdpdsl.solvers.settings import RELATIVE_TOLERANCE

_BATCH_WORK = 400_000  # the steps of a small model are taken this much at a time


class _StageTable(NamedTuple):
    """A row for each step, and one for the end."""

    values: Floats
    policy: ActionIds


def backward_induction(
    monitor: Monitor, operator: SparseOperator | Callable[[int], SparseOperator]
) -> Answer:
    """`operator` serves every step, or gives each step's. Iteration k has k steps to go."""
    mdp, settings = monitor.mdp, monitor.settings
    horizon, count = mdp.objective.horizon or 0, len(mdp.states)
    hint = "shorten the horizon or use a discount"
    mdp.limits.check("result_values", horizon * count, mdp.objective.span, hint)
    values, policy = table = _StageTable(
        np.empty((horizon + 1, count)), np.empty((horizon + 1, count), np.int32)
    )
    values[horizon] = mdp.terminal_value if mdp.final_value is None else mdp.final_value
    policy[horizon] = NO_ACTION
    iterations = min(horizon, settings.max_iterations)
    fixed = isinstance(operator, SparseOperator)
    is_whole = iterations == horizon and not settings.snapshots
    may_leap = fixed and is_whole and settings.algorithm == "auto"

    def operator_at(step: int) -> SparseOperator:
        return operator if isinstance(operator, SparseOperator) else operator(step)

    error, bound, later_size = 0.0, 0.0, largest(values[horizon])
    while (done := monitor.iterations) < iterations:
        bellman = operator_at(step := horizon - done - 1)
        steps = min(_BATCH_WORK // bellman.work if fixed else 1, iterations - done) or 1
        residuals, gaps, sizes, changes = _induct(bellman, table, step, steps).T
        for gap, size in zip(gaps.tolist(), sizes.tolist(), strict=True):
            error = bellman.discount * error + gap + bellman.rounding(max(size, later_size))
            bound, later_size = max(bound, error), size
        monitor.record_steps(residuals, changes.astype(np.int64))
        for taken, residual in enumerate(residuals.tolist() if settings.snapshots else ()):
            monitor.snap(
                Snapshot(
                    done + taken + 1,
                    values[step - taken],
                    policy[step - taken],
                    residual,
                    bound if step == taken else math.inf,
                    kind="improvement" if settings.snapshots == "sweeps" else None,
                )
            )
        if may_leap and 0 < (left := horizon - monitor.iterations) < horizon - 1:
            rest = turnpike(bellman, values[left], values[left + 1], gap, left)
            if rest and error + rest.error <= (settings.tolerance or math.inf):
                _fill_in(table, rest.added)
                changed = np.abs(np.diff(rest.added, prepend=0.0))
                monitor.record_steps(changed, np.zeros(left, np.int64))
                bound = max(bound, error + rest.error)
    for step in range(horizon - iterations):  # cut short: no claim is made for these stages
        bellman, values[step] = operator_at(step), values[horizon - iterations]
        policy[step], bound = bellman.actions_of(bellman.first_choices), math.inf

    estimate = Estimate(values[0], NO_INDICES, bound)
    if settings.tolerance is None and bound < math.inf and _falls_short(monitor, estimate):
        errors = first_stage_errors(operator_at, values, policy)
        estimate = estimate._replace(errors=np.minimum(errors, bound))
    monitor.accuracy.accepts_cancelling = True
    is_accurate = not _falls_short(monitor, estimate)
    name = "backward-induction" if settings.algorithm == "auto" else settings.algorithm
    answer = monitor.answer(name, estimate, policy[0], is_accurate)
    if mdp.objective.sense == "min":
        np.subtract(0.0, values, out=values)
    return replace(answer, stages=Stages(values[:horizon], policy[:horizon]))


def _falls_short(monitor: Monitor, estimate: Estimate) -> bool:
    """Rounding adds up over any number of steps, so a value needs only six digits of its own."""
    return monitor.shortfall(estimate, own_digits=RELATIVE_TOLERANCE) > 1


def _fill_in(table: _StageTable, added: Floats) -> None:
    """The first steps, from the one after them."""
    left, count = len(added), table.values.shape[1]

    def fill(part: tuple[int, int]) -> None:
        steps = slice(*part)
        np.add(table.values[left], added[::-1, None][steps], out=table.values[steps])
        table.policy[steps] = table.policy[left]

    in_parallel(fill, even_parts(left, left * count))


def _induct(bellman: SparseOperator, table: _StageTable, step: int, steps: int) -> Floats:
    """Fill `steps` rows from `step` down. Returns what `_choose` measures, a row for each."""
    dynamics, discount = bellman.dynamics, bellman.discount
    if steps > 1:
        return _take_steps.for_work(steps * bellman.work)(dynamics, discount, table, step, steps)
    expected = bellman.expected_of_best(table.values[step + 1])
    run = _choose_part.for_work(len(dynamics.reward) + bellman.state_count)
    parts = np.array(
        in_parallel(
            lambda part: run(dynamics, discount, expected, table, step, *part), bellman.state_parts
        )
    )
    return np.array([[*parts[:, :3].max(axis=0), parts[:, 3].sum()]])


@kernel_helper
def _choose(
    dynamics: Dynamics,
    discount: float,
    expected: Floats,
    table: _StageTable,
    step: int,
    first_state: int,
    last_state: int,
) -> tuple[float, float, float, float]:
    """Returns the largest change, the most that a tie gives up, the largest value, and switches."""
    residual = gap = size = changes = 0.0
    for state in range(np.uint64(first_state), np.uint64(last_state)):
        first, last = dynamics.choice_start[state], dynamics.choice_start[state + np.uint64(1)]
        best, action = dynamics.terminal_value[state], NO_ACTION
        if first < last:
            best, _ = best_choice(dynamics, discount, expected, first, last)
            taken, chosen = first_tie(dynamics, discount, expected, expected, first, best)
            gap, action = max(gap, best - taken), dynamics.action[chosen]
        table.values[step, state], table.policy[step, state] = best, action
        residual = max(residual, abs(best - table.values[step + 1, state]))
        size = max(size, abs(best))
        changes += action != table.policy[step + 1, state]
    return residual, gap, size, changes


_choose_part = kernel(_choose)


@kernel
def _take_steps(
    dynamics: Dynamics, discount: float, table: _StageTable, step: int, steps: int
) -> Floats:
    measures, expected = np.empty((steps, 4)), np.empty(len(dynamics.outcome_start) - 1)
    count = len(dynamics.terminal_value)
    for done in range(steps):
        expect_rows(dynamics, table.values[step - done + 1], expected, 0, len(expected))
        measured = _choose(dynamics, discount, expected, table, step - done, 0, count)
        for column in range(4):
            measures[done, column] = measured[column]
    return measures
