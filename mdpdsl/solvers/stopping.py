"""Runs an iterative algorithm, proves a bound for each iterate, and decides when to stop."""

import math
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Floats, largest
from mdpdsl.model.answer import Snapshot
from mdpdsl.solvers.algorithms.registry import ALGORITHMS
from mdpdsl.solvers.bounds.problem import Estimate, Iterate, Iterates, Problem
from mdpdsl.solvers.monitor import Kind, Monitor
from mdpdsl.solvers.settings import RELATIVE_TOLERANCE

_NOISE = 3  # a residual within this many rounding errors cannot be told from zero
_NEAR_NOISE = 1e4
_PATIENCE = 60  # linear systems, in which the residual should halve


class Stopped(NamedTuple):
    estimate: Estimate  # of the whole model
    met: bool  # the stopping rule
    at_floor: bool  # rounding, and no longer the algorithm, limits the bound


class StoppingRule:
    def __init__(self, problem: Problem, monitor: Monitor) -> None:
        self._problem, self._monitor, self._settings = problem, monitor, monitor.settings
        self._tolerance = self._settings.tolerance or RELATIVE_TOLERANCE
        self._least_unsettled, self._least_at = math.inf, 0
        self._halved_to, self._halved_at = math.inf, 0
        self._proved: Estimate | None = None

    def run(self, iterates: Iterates) -> Stopped:
        """If memory runs out, the answer is the last one for which a bound was proved."""
        try:
            return self._run(iterates)
        except MemoryError:
            if self._proved is None:
                raise
        self._monitor.is_out_of_memory = True
        return Stopped(self._problem.lifted(self._proved), met=False, at_floor=False)

    def _run(self, iterates: Iterates) -> Stopped:
        problem, monitor, snapshots = self._problem, self._monitor, self._settings.snapshots
        values, choices = problem.zero_values, problem.bellman.first_choices
        swept = values if snapshots else np.zeros(0)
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
            values, choices = estimate.values, estimate.choices
            if snapshots:
                by_sweep = snapshots == "sweeps"
                change = largest(values - swept) if by_sweep else residual
                bias = None if iterate.gain is None else iterate.backup.values
                self._snap(estimate, change, "improvement" if by_sweep else None, bias)
                swept = values
            if estimate.bound < math.inf:
                self._proved = estimate._replace(
                    bias=None if iterate.gain is None else iterate.backup.values
                )
            monitor.record(residual, estimate.bound, changes)
            met = self._meets_rule(iterate, estimate, residual)
            at_floor = not met and self._at_floor(iterate, estimate)
            if met or at_floor or monitor.is_out_of_iterations:
                break
        return Stopped(self._conclude(iterate, estimate, met), met, at_floor)

    def _meets_rule(self, iterate: Iterate, estimate: Estimate, residual: float) -> bool:
        theta = self._settings.theta
        if theta is not None:
            return residual < theta if iterate.meets_theta is None else iterate.meets_theta
        self._update_tolerance(estimate)
        return estimate.bound <= self._tolerance and not iterate.provisional

    def _update_tolerance(self, estimate: Estimate) -> None:
        if self._settings.tolerance is None and estimate.bound <= RELATIVE_TOLERANCE:
            values = self._problem.whole_values(estimate.values)
            self._tolerance = self._monitor.accuracy.tolerance(values, float(estimate.bound))

    def _at_floor(self, iterate: Iterate, estimate: Estimate) -> bool:
        """Whether rounding, and no longer the algorithm, is what limits the bound."""
        unsettled, rounding = self._problem.unsettled(iterate), iterate.backup.rounding
        if unsettled < self._least_unsettled:
            self._least_unsettled, self._least_at = unsettled, self._monitor.iterations
        if iterate.exhausted or self._is_stuck(iterate, unsettled):
            return True
        if unsettled <= _NOISE * rounding and not (self._settings.theta or iterate.provisional):
            best_possible = estimate.bound * rounding / (unsettled + rounding) if rounding else 0.0
            if self._settings.tolerance is None or best_possible > self._tolerance:
                return True
        stalled = self._monitor.iterations - self._least_at > 20 + self._monitor.iterations // 10
        return stalled and self._least_unsettled <= _NEAR_NOISE * rounding

    def _is_stuck(self, iterate: Iterate, unsettled: float) -> bool:
        """Whether rounding defeats the linear systems of a method that should take few steps."""
        settings, iterations = self._settings, self._monitor.iterations
        if not ALGORITHMS[settings.algorithm].solves_systems or settings.evaluation != "exact":
            return False
        if unsettled < self._halved_to / 2:
            self._halved_to, self._halved_at = unsettled, iterations
        # News takes more steps to cross a large model: for the textbook, up to one for each state.
        may_crawl = settings.algorithm != "auto" and iterate.policy_changes
        crossing = self._problem.bellman.state_count // (1 if may_crawl else 100)
        return iterations - self._halved_at > _PATIENCE + crossing

    def _snap(
        self,
        estimate: Estimate,
        change: float,
        kind: Kind,
        bias: Floats | None = None,
    ) -> None:
        monitor, problem = self._monitor, self._problem
        values = problem.whole_values(estimate.values)
        policy = problem.whole.actions_of(problem.whole_choices(estimate.choices))
        iteration = monitor.iterations + 1
        monitor.snap(Snapshot(iteration, values, policy, change, estimate.bound, None, kind, bias))

    def _conclude(self, iterate: Iterate, estimate: Estimate, met: bool) -> Estimate:
        problem = self._problem
        if not met or self._settings.theta is not None:
            estimate = problem.estimate(iterate, self._tolerance, last=True)
            self._update_tolerance(estimate)
        allowed = self._tolerance if estimate.bound <= self._tolerance else 2 * estimate.bound
        return problem.lifted(problem.conclude(iterate, estimate, allowed), allowed)
