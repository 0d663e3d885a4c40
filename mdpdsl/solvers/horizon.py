"""A finite horizon, by backward induction: one backup for each step, from the last to the first."""

import math
from collections.abc import Callable
from time import perf_counter
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import NO_ACTION, ActionIds, Floats, Integers, largest
from mdpdsl.core.kernels import kernel, kernel_helper
from mdpdsl.core.parallel import even_parts, in_parallel
from mdpdsl.core.progress import report_progress
from mdpdsl.model.mdp import MDP
from mdpdsl.model.sparse import Dynamics
from mdpdsl.solvers.answer import Answer, Snapshot, Stages, TraceRow
from mdpdsl.solvers.bellman import Bellman
from mdpdsl.solvers.bellman_loops import best_choice, expect_rows, first_tie
from mdpdsl.solvers.monitor import TRACE_ROWS, default_tolerance
from mdpdsl.solvers.settings import Settings
from mdpdsl.solvers.turnpike import turnpike

_BATCH_WORK = 400_000  # the steps of a small model are taken this much at a time


class _Table(NamedTuple):
    """A row for each step, and one for the end."""

    values: Floats
    policy: ActionIds


class _Log(NamedTuple):
    """The trace as columns, with an entry for every iteration."""

    residual: Floats
    policy_changes: Integers
    seconds: Floats

    def rows(self, kept: Integers, final_bound: float) -> list[TraceRow]:
        bounds = np.where(kept == len(self.residual) - 1, final_bound, math.inf)
        residual, changes, seconds = (column[kept] for column in self)
        columns = (kept + 1, residual, bounds, changes, seconds)
        return list(map(TraceRow._make, zip(*(each.tolist() for each in columns), strict=True)))


def backward_induction(
    mdp: MDP, settings: Settings, operator: Bellman | Callable[[int], Bellman]
) -> Answer:
    """`operator` serves every step, or gives each step's. Iteration k has k steps to go."""
    began = perf_counter()
    horizon, count = mdp.objective.horizon or 0, len(mdp.states)
    hint = "shorten the horizon or use a discount"
    mdp.limits.check("result_values", horizon * count, mdp.objective.span, hint)
    values, policy = table = _Table(*(np.empty((horizon + 1, count), t) for t in (float, np.int32)))
    values[horizon] = mdp.dynamics.terminal_value if mdp.final_value is None else mdp.final_value
    policy[horizon] = NO_ACTION
    iterations = min(horizon, settings.max_iterations)
    fixed = isinstance(operator, Bellman)
    is_whole = iterations == horizon and not settings.snapshots
    may_leap = fixed and is_whole and settings.algorithm == "auto"
    log = _Log(np.empty(iterations), np.zeros(iterations, np.int64), np.empty(iterations))
    done, error, bound, later_size = 0, 0.0, 0.0, largest(values[horizon])
    while done < iterations:
        step = horizon - done - 1
        bellman = operator if isinstance(operator, Bellman) else operator(step)
        steps = min(_BATCH_WORK // bellman.work if fixed else 1, iterations - done) or 1
        residuals, gaps, sizes, changes = _induct(bellman, table, step, steps).T
        batch, done = slice(done, done + steps), done + steps
        log.residual[batch], log.policy_changes[batch] = residuals, changes
        log.seconds[batch] = perf_counter() - began
        for gap, size in zip(gaps.tolist(), sizes.tolist(), strict=True):
            error = bellman.discount * error + gap + bellman.rounding(max(size, later_size))
            bound, later_size = max(bound, error), size
        report_progress("solving", done, horizon)
        if may_leap and 0 < (left := horizon - done) < horizon - 1:
            rest = turnpike(bellman, values[left], values[left + 1], gap, left)
            if rest and error + rest.error <= (settings.tolerance or math.inf):
                _fill_in(table, rest.added)
                log.residual[done:] = np.abs(np.diff(rest.added, prepend=0.0))
                log.seconds[done:] = perf_counter() - began
                done, bound = horizon, max(bound, error + rest.error)
    for step in range(horizon - iterations):  # cut short: no claim is made for these stages
        dynamics = (operator if isinstance(operator, Bellman) else operator(step)).dynamics
        values[step] = values[horizon - iterations]
        policy[step], bound = dynamics.actions_of(dynamics.choice_start[:-1]), math.inf
    if mdp.objective.sense == "min":
        np.subtract(0.0, values, out=values)

    tolerance = settings.tolerance or default_tolerance(mdp, values[0])
    if settings.tolerance is None and bound < math.inf:
        tolerance = max(tolerance, bound)
    shown = log.rows(np.arange(iterations if settings.snapshots else 0), bound)
    return Answer(
        mdp,
        "backward-induction" if settings.algorithm == "auto" else settings.algorithm,
        converged=bound <= tolerance,
        tolerance=tolerance,
        error_bound=bound,
        iterations=iterations,
        values=values[0],
        policy=policy[0],
        trace=log.rows(_traced(iterations), bound),
        seconds=perf_counter() - began,
        snapshots=[_snapshot(table, row, settings) for row in shown] or None,
        stages=Stages(values[:horizon], policy[:horizon]),
    )


def _traced(iterations: int) -> Integers:
    stride = math.ceil((iterations - 1) / (TRACE_ROWS - 1)) or 1
    return np.append(np.arange(0, iterations - 1, stride), iterations - 1)[:iterations]


def _fill_in(table: _Table, added: Floats) -> None:
    """The first steps, from the one after them."""
    left, count = len(added), table.values.shape[1]

    def fill(part: tuple[int, int]) -> None:
        steps = slice(*part)
        np.add(table.values[left], added[::-1, None][steps], out=table.values[steps])
        table.policy[steps] = table.policy[left]

    in_parallel(fill, even_parts(left, left * count))


def _snapshot(table: _Table, row: TraceRow, settings: Settings) -> Snapshot:
    step = len(table.values) - 1 - row.iteration
    values, policy = table.values[step], table.policy[step]
    snapshot = Snapshot(row.iteration, values, policy, row.residual, row.error_bound)
    if settings.snapshots == "sweeps":
        return snapshot._replace(sweep=row.iteration, kind="improvement")
    return snapshot


def _induct(bellman: Bellman, table: _Table, step: int, steps: int) -> Floats:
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
    table: _Table,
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
    dynamics: Dynamics, discount: float, table: _Table, step: int, steps: int
) -> Floats:
    measures, expected = np.empty((steps, 4)), np.empty(len(dynamics.outcome_start) - 1)
    count = len(dynamics.terminal_value)
    for done in range(steps):
        expect_rows(dynamics, table.values[step - done + 1], expected, 0, len(expected))
        measured = _choose(dynamics, discount, expected, table, step - done, 0, count)
        for column in range(4):
            measures[done, column] = measured[column]
    return measures
