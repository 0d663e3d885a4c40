"""The record of a solve, under every objective: its trace, its snapshots and its answer."""

import math
from time import perf_counter

import numpy as np

from mdpdsl.core.arrays import ActionIds, Floats, Integers, largest
from mdpdsl.core.progress import report_progress
from mdpdsl.model.answer import Answer, Snapshot, TraceRow, start_value
from mdpdsl.model.mdp import MDP
from mdpdsl.solvers.settings import RELATIVE_TOLERANCE, Settings

TRACE_ROWS = 10_000


class Monitor:
    """Values come in as rewards, and leave in the user's sign."""

    def __init__(self, mdp: MDP, settings: Settings) -> None:
        self.mdp, self.settings = mdp, settings
        self.iterations = 0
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

    def default_tolerance(self, values: Floats, zero: float = 0.0) -> float:
        """Values that are all within `zero` of nothing count as nothing."""
        greatest = largest(values[np.isfinite(values)])
        if greatest <= max(zero, 1e-300):
            return RELATIVE_TOLERANCE
        start = abs(start_value(self.mdp.start, values) or 0.0)
        return RELATIVE_TOLERANCE * min(1.0, start if 1e-300 < start < math.inf else greatest)

    def answer(
        self,
        algorithm: str,
        values: Floats,
        policy: ActionIds,
        bound: float,
        tolerance: float,
        converged: bool,
    ) -> Answer:
        if self._trace:
            self._trace[-1] = self._trace[-1]._replace(error_bound=bound)
        return Answer(
            self.mdp,
            algorithm,
            converged=converged,
            tolerance=tolerance,
            error_bound=bound,
            iterations=self.iterations,
            values=self.as_shown(values),
            policy=policy,
            trace=self._trace,
            seconds=perf_counter() - self._began,
            snapshots=self._snapshots if self.settings.snapshots else None,
        )
