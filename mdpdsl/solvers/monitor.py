"""Runs an algorithm: keeps its trace and snapshots, and decides when to stop."""

import math
from time import perf_counter
from typing import Literal

import numpy as np

from mdpdsl.core.arrays import Floats, largest
from mdpdsl.core.progress import report_progress
from mdpdsl.model.mdp import MDP
from mdpdsl.solvers.answer import Answer, Snapshot, TraceRow, start_value
from mdpdsl.solvers.problem import Estimate, Iterate, Iterates, Problem
from mdpdsl.solvers.settings import Settings

RELATIVE_TOLERANCE = 1e-6
TRACE_ROWS = 10_000
_NOISE = 3  # a residual within this many rounding errors cannot be told from zero
_NEAR_NOISE = 1e4
# A default tolerance is raised to what doubles can prove, but not until it says nothing.
_LOOSEST_RAISED = 1e-3


class Trace:
    """A row for each iteration, thinned evenly as it grows. The last row is always kept."""

    def __init__(self) -> None:
        self._rows: list[TraceRow] = []
        self._stride = 1

    def add(self, row: TraceRow) -> None:
        if self._rows and (self._rows[-1].iteration - 1) % self._stride:
            self._rows.pop()
        if len(self._rows) == TRACE_ROWS:
            del self._rows[1::2]
            self._stride *= 2
        self._rows.append(row)

    def rows(self, final_bound: float) -> list[TraceRow]:
        return [*self._rows[:-1], self._rows[-1]._replace(error_bound=final_bound)]


def default_tolerance(mdp: MDP, values: Floats, zero: float = 0.0) -> float:
    """Values that are all within `zero` of nothing count as nothing."""
    greatest = largest(values[np.isfinite(values)])
    if greatest <= max(zero, 1e-300):
        return RELATIVE_TOLERANCE
    start = abs(start_value(mdp.start, values) or 0.0)
    return RELATIVE_TOLERANCE * min(1.0, start if 1e-300 < start < math.inf else greatest)


def as_shown(mdp: MDP, values: Floats) -> Floats:
    """In the user's sign, and without negative zeros."""
    return values + 0.0 if mdp.objective.sense == "max" else 0.0 - values


class Monitor:
    def __init__(self, mdp: MDP, problem: Problem, settings: Settings, began: float) -> None:
        self._mdp, self._problem, self._settings, self._began = mdp, problem, settings, began
        self._tolerance = settings.tolerance or RELATIVE_TOLERANCE
        self._trace = Trace()
        self._snapshots: list[Snapshot] = []
        self._iteration = 0
        self._first_rounding = 0.0
        self._least_unsettled, self._least_at = math.inf, 0

    def run(self, iterates: Iterates, algorithm: str) -> Answer:
        problem, settings = self._problem, self._settings
        values, choices = problem.zero_values, problem.bellman.first_choices
        swept = values if settings.snapshots else np.zeros(0)
        for iterate in iterates:
            estimate = problem.estimate(iterate, self._tolerance)
            if iterate.followed is not None:
                change, swept = largest(estimate.values - swept), estimate.values
                self._snap(estimate._replace(choices=iterate.followed), change, "evaluation")
                continue
            residual = iterate.residual
            if residual is None:
                residual = largest(estimate.values - values)
            changes = iterate.policy_changes
            if changes is None:
                changes = int(np.count_nonzero(estimate.choices != choices))
            values, choices, _ = estimate
            if settings.snapshots:
                by_sweep = settings.snapshots == "sweeps"
                change = largest(values - swept) if by_sweep else residual
                self._snap(estimate, change, "improvement" if by_sweep else None)
                if iterate.gain is not None:
                    bias = as_shown(self._mdp, iterate.backup.values)
                    self._snapshots[-1] = self._snapshots[-1]._replace(bias=bias)
                swept = values
            self._iteration += 1
            self._first_rounding = self._first_rounding or iterate.backup.rounding
            seconds = perf_counter() - self._began
            self._trace.add(TraceRow(self._iteration, residual, estimate.bound, changes, seconds))
            report_progress("solving", self._iteration, error_bound=estimate.bound)
            met = self._meets_rule(iterate, estimate, residual)
            at_floor = not met and self._at_floor(iterate, estimate)
            if met or at_floor or self._iteration >= settings.max_iterations:
                break
        return self._answer(iterate, estimate, algorithm, met, at_floor)

    def _meets_rule(self, iterate: Iterate, estimate: Estimate, residual: float) -> bool:
        theta = self._settings.theta
        if theta is not None:
            return residual < theta if iterate.meets_theta is None else iterate.meets_theta
        if self._settings.tolerance is None and estimate.bound <= RELATIVE_TOLERANCE:
            self._tolerance = self._default_tolerance(estimate)
        return estimate.bound <= self._tolerance and not iterate.provisional

    def _default_tolerance(self, estimate: Estimate) -> float:
        # Values that fade towards zero would drag the tolerance down with them for ever.
        zero = estimate.bound if estimate.bound <= _NEAR_NOISE * self._first_rounding else 0.0
        return default_tolerance(self._mdp, self._problem.whole_values(estimate.values), zero)

    def _at_floor(self, iterate: Iterate, estimate: Estimate) -> bool:
        """Whether rounding, and no longer the algorithm, is what limits the bound."""
        unsettled, rounding = self._problem.unsettled(iterate), iterate.backup.rounding
        if unsettled < self._least_unsettled:
            self._least_unsettled, self._least_at = unsettled, self._iteration
        if iterate.exhausted:
            return True
        if unsettled <= _NOISE * rounding and not (self._settings.theta or iterate.provisional):
            best_possible = estimate.bound * rounding / (unsettled + rounding) if rounding else 0.0
            if self._settings.tolerance is None or best_possible > self._tolerance:
                return True
        stalled = self._iteration - self._least_at > 20 + self._iteration // 10
        return stalled and self._least_unsettled <= _NEAR_NOISE * rounding

    def _snap(
        self, estimate: Estimate, change: float, kind: Literal["evaluation", "improvement"] | None
    ) -> None:
        mdp, problem, count = self._mdp, self._problem, len(self._snapshots) + 1
        # Each snapshot also costs about as much as 100 values, however small the model.
        hint = "ask for fewer iterations or leave out snapshots"
        mdp.limits.check("result_values", count * (len(mdp.states) + 100), hint=hint)
        values = as_shown(mdp, problem.whole_values(estimate.values))
        policy = mdp.dynamics.actions_of(problem.whole_choices(estimate.choices))
        sweep = count if kind else None
        self._snapshots.append(
            Snapshot(self._iteration + 1, values, policy, change, estimate.bound, sweep, kind)
        )

    def _answer(
        self, iterate: Iterate, estimate: Estimate, algorithm: str, met: bool, at_floor: bool
    ) -> Answer:
        mdp, problem, settings = self._mdp, self._problem, self._settings
        if not met or settings.theta is not None:
            estimate = problem.estimate(iterate, self._tolerance, last=True)
        tolerance = settings.tolerance or self._default_tolerance(estimate)
        allowed = tolerance if estimate.bound <= tolerance else 2 * estimate.bound
        values, choices, bound = problem.conclude(iterate, estimate, allowed)
        if at_floor and settings.tolerance is None:
            scale = largest(estimate.values)
            if bound <= max(_LOOSEST_RAISED * scale, RELATIVE_TOLERANCE):
                tolerance = max(tolerance, bound)
        return Answer(
            mdp,
            algorithm,
            converged=met if settings.theta is not None else bound <= tolerance,
            tolerance=tolerance,
            error_bound=bound,
            iterations=self._iteration,
            values=as_shown(mdp, values),
            policy=mdp.dynamics.actions_of(choices),
            trace=self._trace.rows(bound),
            seconds=perf_counter() - self._began,
            snapshots=self._snapshots if settings.snapshots else None,
            at_floor=at_floor,
        )
