"""The discounted objective: no error is larger than the Bellman residual over 1 - discount."""

import numpy as np

from mdpdsl.core.arrays import EPSILON, largest
from mdpdsl.solvers.bounds.problem import Estimate, Iterate, Problem


class DiscountedProblem(Problem):
    def estimate(self, iterate: Iterate, wanted: float, last: bool = False) -> Estimate:
        backup, steps = iterate.backup, 1 / (1 - self.bellman.discount)
        bound = (backup.residual + backup.rounding) * steps * (1 + 4 * EPSILON)
        shifted_bound = (self.unsettled(iterate) + backup.rounding) * steps
        if not iterate.relative or bound <= min(wanted, 2 * shifted_bound):
            return Estimate(backup.values, backup.choices, bound)
        # The optimum lies between values + low * steps and values + high * steps.
        shift = (backup.high + backup.low) / 2 * steps
        values = backup.values + shift
        if self.bellman.has_terminals:
            np.copyto(values, backup.values, where=self.bellman.is_terminal)
        bound = shifted_bound + 4 * EPSILON * (shifted_bound + abs(shift) + largest(values))
        return Estimate(values, backup.choices, bound)
