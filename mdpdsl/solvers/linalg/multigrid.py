"""Algebraic multigrid by aggregation, after Notay (2010), for a chain that mixes slowly.

Gauss-Seidel removes the error between neighbours, and a smaller chain that over long distances.
"""

from functools import partial

import numpy as np

from mdpdsl.core.arrays import Floats, Indices
from mdpdsl.core.kernels import kernel
from mdpdsl.solvers.linalg.bicgstab import row_sum, smooth, sweep_back, sweep_forward
from mdpdsl.solvers.linalg.coarsening import Level, grouping, merged
from mdpdsl.solvers.linalg.krylov import conjugate_residuals

_COARSEST = 64
_SMALL_WORK = 5000  # less than this is quicker to do than to call
_ONE = np.uint64(1)


class Multigrid:
    """`groups` are those of a similar system, which saves finding them again."""

    def __init__(self, finest: Level, groups: list[tuple[Indices, int]]) -> None:
        self._levels, self.groups = [finest], list(groups)
        for group, count in groups:
            self._levels.append(merged(self._levels[-1], group, count))
        while not groups and (level := self._levels[-1]).size > _COARSEST:
            group, coarser = grouping(level)
            if coarser.size > 0.8 * level.size:
                break
            self.groups.append((group, coarser.size))
            self._levels.append(coarser)
        last = self._levels[-1]
        self._inverse = None
        if last.size <= _COARSEST:
            self._inverse = np.linalg.inv(np.diag(1 / last.reciprocal) - last.weights.dense())

    def cycle(self, residual: Floats, depth: int = 0) -> tuple[Floats, Floats]:
        level = self._levels[depth]
        if depth == len(self.groups):
            if self._inverse is None:
                return smooth(level, residual)
            return self._inverse @ residual, residual.copy()
        (group, count), coarser = self.groups[depth], self._levels[depth + 1]
        correction, left = _descend(level, residual, group, count)
        # A second step repays itself only on a level that is much cheaper than the one above.
        if 2.2 * coarser.work < level.work and coarser.work > _SMALL_WORK:
            below = partial(self.cycle, depth=depth + 1)
            coarse = conjugate_residuals(below, left[:count], 0.0, 2).correction
        else:
            coarse, _ = self.cycle(left[:count], depth + 1)
        left[:count], left[count] = coarse, 0.0
        return correction, _ascend(level, residual, group, left, correction)


@kernel
def _descend(level: Level, rhs: Floats, group: Indices, count: int) -> tuple[Floats, Floats]:
    """A forward sweep from zero, and each group's sum of the residual that it leaves."""
    solution, left = np.empty(len(rhs)), np.zeros(count + 1)
    sweep_forward(level, rhs, solution)
    for row in range(np.uint64(0), np.uint64(len(rhs))):
        left[group[row]] += row_sum(
            level, level.middle[row], level.start[row + _ONE], 0.0, solution
        )
    return solution, left


@kernel
def _ascend(level: Level, rhs: Floats, group: Indices, coarse: Floats, solution: Floats) -> Floats:
    """Add the coarse correction and sweep backward. Returns the matrix times the new solution."""
    image = np.empty(len(rhs))
    for row in range(np.uint64(0), np.uint64(len(rhs))):
        solution[row] += coarse[group[row]]
        image[row] = row_sum(level, level.start[row], level.middle[row], rhs[row], solution)
    sweep_back(level, image, solution)
    return image
