"""The record of a solve, under every objective: its trace, its snapshots and its answer."""

import math
from time import perf_counter
from typing import Literal

import numpy as np

from mdpdsl.core.arrays import ActionIds, Floats, Integers
from mdpdsl.core.progress import report_progress
from mdpdsl.model.answer import Answer, Snapshot, TraceRow
from mdpdsl.model.mdp import MDP
from mdpdsl.solvers.accuracy import OWN_DIGITS, Accuracy
from mdpdsl.solvers.bounds.problem import Estimate
from mdpdsl.solvers.settings import Settings

TRACE_ROWS = 10_000

type Kind = Literal["evaluation", "improvement"] | None


class Monitor:
    """Values come in as rewards, and leave in the user's sign."""

    def __init__(self, mdp: MDP, settings: Settings) -> None:
        self.mdp, self.settings = mdp, settings
        self.accuracy = Accuracy(mdp, settings.tolerance)
        self.iterations = 0
        self.is_out_of_memory = False
        self._began = perf_counter()
        # A row for every `_stride`-th iteration from the first, and one for the latest.
        self._trace: list[TraceRow] = []
        self._stride = 1
        self._snapshots: list[Snapshot] = []

    @property
    def is_out_of_iterations(self) -> bool:
        return self.iterations >= self.settings.max_iterations

    def record(self, residual: float, bound: float, policy_changes: int) -> None:
        """Count an iteration."""
        self._make_room(self.iterations + 1)
        seconds = perf_counter() - self._began
        self._trace.append(TraceRow(self.iterations, residual, bound, policy_changes, seconds))
        report_progress("solving", self.iterations, error_bound=bound)

    def record_steps(self, residuals: Floats, policy_changes: Integers) -> None:
        """Count some steps of a horizon, which have no bound until the last is taken."""
        first, last = self.iterations, len(residuals) - 1
        self._make_room(first + len(residuals))
        kept = np.append(np.arange(-first % self._stride, last, self._stride), last)
        seconds = perf_counter() - self._began
        columns = (first + 1 + kept, residuals[kept], policy_changes[kept])
        self._trace += [
            TraceRow(iteration, residual, math.inf, changes, seconds)
            for iteration, residual, changes in zip(*(c.tolist() for c in columns), strict=True)
        ]
        report_progress("solving", self.iterations, self.mdp.objective.horizon)

    def _make_room(self, iterations: int) -> None:
        if self._trace and (self._trace[-1].iteration - 1) % self._stride:
            self._trace.pop()
        while iterations > (TRACE_ROWS - 1) * self._stride + 1:
            del self._trace[1::2]
            self._stride *= 2
        self.iterations = iterations

    def snap(self, snapshot: Snapshot) -> None:
        """Keep a snapshot. One of a single sweep is given its number."""
        count = len(self._snapshots) + 1
        # Each snapshot also costs about as much as 100 values, however small the model.
        hint = "ask for fewer iterations or leave out snapshots"
        self.mdp.limits.check("result_values", count * (len(self.mdp.states) + 100), hint=hint)
        self._snapshots.append(
            snapshot._replace(
                values=self.as_shown(snapshot.values),
                bias=None if snapshot.bias is None else self.as_shown(snapshot.bias),
                sweep=count if snapshot.kind else None,
            )
        )

    def as_shown(self, values: Floats) -> Floats:
        """In the user's sign, and without negative zeros."""
        return values + 0.0 if self.mdp.objective.sense == "max" else 0.0 - values

    def record_leap(self, earlier: Estimate, later: Estimate) -> None:
        """Count, as one iteration, a step between two estimates of the whole model."""
        with np.errstate(invalid="ignore"):  # an infinite value that stays has not changed
            change = float(np.fmax.reduce(np.abs(later.values - earlier.values), initial=0.0))
        if self.settings.snapshots:
            policy = self.mdp.dynamics.actions_of(later.choices)
            kind: Kind = "improvement" if self.settings.snapshots == "sweeps" else None
            numbers = (change, later.bound, None, kind, later.bias)
            self.snap(Snapshot(self.iterations + 1, later.values, policy, *numbers))
        self.record(change, later.bound, int(np.count_nonzero(later.choices != earlier.choices)))

    def shortfall(self, estimate: Estimate, own_digits: float = OWN_DIGITS) -> float:
        """Up to 1 where an estimate of the whole model is accurate enough."""
        return self.accuracy.shortfall(estimate.values, self._errors(estimate), own_digits)

    def _errors(self, estimate: Estimate) -> Floats:
        if estimate.errors is not None:
            return estimate.errors
        return np.where(self.mdp.is_terminal, 0.0, estimate.bound)

    def answer(
        self, algorithm: str, estimate: Estimate, policy: ActionIds, is_accurate: bool
    ) -> Answer:
        """The default tolerance is reported as no less than a bound that it has accepted."""
        values, _, bound, errors, bias = estimate
        tolerance = self.accuracy.tolerance(values, each := self._errors(estimate))
        is_free = (
            is_accurate and self.settings.theta is None
        )  # or else the iterate is shown as it is
        if is_free and (zero := self.accuracy.worthless_start(values, each)) is not None:
            values, errors = np.where(zero, 0.0, values), each + np.abs(np.where(zero, values, 0.0))
            bound = float(errors.max())
        if is_accurate and self.settings.tolerance is None:
            tolerance = max(tolerance, bound)
        if self._trace:
            self._trace[-1] = self._trace[-1]._replace(error_bound=bound)
        return Answer(
            self.mdp,
            algorithm,
            converged=is_accurate and bound <= tolerance,
            tolerance=tolerance,
            error_bound=bound,
            iterations=self.iterations,
            values=self.as_shown(values),
            policy=policy,
            trace=self._trace,
            seconds=perf_counter() - self._began,
            snapshots=self._snapshots if self.settings.snapshots else None,
            bias=None if bias is None else self.as_shown(bias),
            own_errors=errors,
            is_out_of_memory=self.is_out_of_memory,
        )
