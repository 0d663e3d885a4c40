"""Solves (I - discount * P) x = b for a chain P, by the method that suits it.

A small or narrowly banded system is factorised. Any other is smoothed, then given to multigrid if
smoothing is slow, and to sparse LU only if both stall: such a chain mixes slowly, so its factors
stay sparse. No bound rests on these solutions: each is proved from a backup afterwards.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from mdpdsl.core.arrays import EPSILON, Floats, Indices, largest
from mdpdsl.core.kernels import CALL_WORK
from mdpdsl.solvers.linalg.bicgstab import smooth_until
from mdpdsl.solvers.linalg.chain import Chain
from mdpdsl.solvers.linalg.coarsening import Level, finest_level
from mdpdsl.solvers.linalg.direct import (
    SINGULAR,
    Solver,
    banded_solver,
    dense_solver,
    narrow_band,
    sparse_solver,
)
from mdpdsl.solvers.linalg.krylov import Corrected, conjugate_residuals
from mdpdsl.solvers.linalg.multigrid import Multigrid

DENSE_STATES = 128
_DENSE_IF_STALLED = 600
# Entries. The factors of a plane lattice have some 30 times as many: 2 GB at the larger figure.
_READILY_FACTORISED, _LARGEST_FACTORISED = 30_000, 5_000_000
_USUAL_PACE = 20.0  # multigrid gains a digit in the time of about this many smoothing sweeps
_POOR_PACE = 45.0
_CYCLE_COST = 5  # smoothing sweeps
_MULTIGRID_STEPS = 30  # between looks at the true residual
_MOST_ROUNDS = 12
_NEARLY_ONE = 1 - 1e-10


@dataclass
class LinearSolverState:
    """What solving one policy's system has taught about the next policy's."""

    method: Literal["smoothing", "multigrid", "direct"] = "smoothing"
    groups: list[tuple[Indices, int]] = field(default_factory=list)
    pace: float = _USUAL_PACE  # that smoothing must keep up with
    mixes_fast: bool = True  # for a caller that tries plain sweeps first
    may_factorise: bool = True  # until factors have not fitted in memory
    systems: int = 0
    retry_at: int = 0  # the system at which multigrid gets another chance, if any

    def begin(self, state_count: int) -> None:
        self.systems += 1
        if state_count <= DENSE_STATES:
            self.method = "direct"
        elif self.systems == self.retry_at:
            self.method = "multigrid"

    def escalate(self) -> None:
        """What stalled may have been one odd policy, so multigrid returns, ever more seldom."""
        if self.method == "smoothing":
            self.method = "multigrid"
        elif self.may_factorise:
            self.method = "direct"
            self.retry_at = 2 * self.systems if self.retry_at else self.systems + 1


class LinearSystem:
    """`order` lists the states with successors early, where such an order is known.

    With `anchor`, row s also has x[anchor[s]]. For a recurrent class I - P is singular, but with
    one anchor for the class it is not: x is then a bias whose entry at the anchor is the gain.
    """

    def __init__(
        self,
        chain: Chain,
        discount: float,
        order: Indices | None = None,
        solver_state: LinearSolverState | None = None,
        anchor: Indices | None = None,
    ) -> None:
        self._chain, self._discount, self._order, self._anchor = chain, discount, order, anchor
        self._band = narrow_band(chain) if chain.state_count > DENSE_STATES else None
        self._solver_state = (
            LinearSolverState("direct") if self._band else solver_state or LinearSolverState()
        )
        self._solver_state.begin(chain.state_count)
        # An anchored system is corrected through a slightly discounted one without anchors.
        self._plain_discount = discount if anchor is None else _NEARLY_ONE
        self._multigrid: Multigrid | None = None

    def solve(self, rhs: Floats, guess: Floats | None = None, goal: float = 0.0) -> Floats:
        """The best x found on the way to a residual of `goal`, or as small as rounding allows."""
        solver_state = self._solver_state
        solution = np.zeros(len(rhs)) if guess is None else guess
        residual = rhs if guess is None else self.residual(rhs, solution)
        size, rounds = largest(residual), 0
        while size > (reachable := max(goal, 4 * EPSILON * largest(solution))):
            method, rounds = solver_state.method, rounds + 1
            with np.errstate(all="ignore"):
                trial = solution + size * self._correction(residual / size, reachable / size)
                left = self.residual(rhs, trial)
            left_size, noise = largest(left), 32 * EPSILON * largest(trial)
            is_slow = not left_size < size / 2 or rounds >= _MOST_ROUNDS
            stalled = is_slow and not left_size <= goal
            # Where x is vast, even the best residual that doubles can hold may exceed the first.
            if left_size < size or (rounds == 1 and left_size <= noise < 1e280):
                solution, residual, size = trial, left, left_size
            if stalled and method == solver_state.method:
                too_large = len(self._chain.successor) > _LARGEST_FACTORISED
                if method == "direct" or size <= 32 * EPSILON * largest(solution):
                    break
                if method == "multigrid" and (too_large or not solver_state.may_factorise):
                    break
                solver_state.escalate()
                rounds = 0
        return solution

    def residual(self, rhs: Floats, solution: Floats) -> Floats:
        residual = self._chain.expected(solution)
        residual *= self._discount
        residual -= solution
        residual += rhs
        return residual if self._anchor is None else residual - solution[self._anchor]

    def _correction(self, residual: Floats, shrink: float) -> Floats:
        if self._solver_state.method == "direct":
            try:
                return self._inverse(residual)
            except SINGULAR:
                return np.zeros_like(residual)
            except MemoryError:
                self._solver_state.method, self._solver_state.may_factorise = "multigrid", False
        shrink = max(shrink * 0.9, 1e-12 if self._anchor is None else 1e-4)
        if self._order is None:
            return self._from_plain(self._iterate(residual, shrink))
        correction = np.empty(len(residual))
        correction[self._order] = self._iterate(residual[self._order], shrink)
        return self._from_plain(correction)

    def _from_plain(self, correction: Floats) -> Floats:
        if self._anchor is None:
            return correction
        return correction - _NEARLY_ONE * correction[self._anchor]

    def _iterate(self, residual: Floats, goal: float) -> Floats:
        """Smoothing goes on while it keeps up with multigrid, and returns if that proves slow."""
        solver_state = self._solver_state
        if solver_state.method == "smoothing":
            calls = 1 + CALL_WORK / self._finest.work  # on a small system they slow multigrid down
            correction, left = smooth_until(self._finest, residual, goal, calls * solver_state.pace)
            if not left <= goal:
                solver_state.method = "multigrid"
            return correction
        correction, left, cycles = self._by_multigrid(residual, goal)
        pace = _CYCLE_COST * cycles / (-math.log10(left) if 0 < left < 0.1 else 1.0)
        if left and pace > _POOR_PACE:
            if solver_state.pace < _POOR_PACE:
                solver_state.method, solver_state.pace = "smoothing", _POOR_PACE
            elif self._finest.work <= _READILY_FACTORISED:
                solver_state.escalate()
        return correction

    def _by_multigrid(self, residual: Floats, goal: float) -> Corrected:
        solver_state = self._solver_state
        if self._multigrid is None and solver_state.groups:
            multigrid = Multigrid(self._finest, solver_state.groups)
            tried = conjugate_residuals(multigrid.cycle, residual, goal, _MULTIGRID_STEPS)
            if tried.left <= max(goal, 1e-2):
                self._multigrid = multigrid
                return tried
        if self._multigrid is None:
            self._multigrid = Multigrid(self._finest, [])
            solver_state.groups = self._multigrid.groups
        return conjugate_residuals(self._multigrid.cycle, residual, goal, _MULTIGRID_STEPS)

    @cached_property
    def _finest(self) -> Level:
        count = self._chain.state_count
        order = np.arange(count, dtype=np.uint32) if self._order is None else self._order
        return finest_level(self._chain, self._plain_discount, order)

    @cached_property
    def _inverse(self) -> Solver:
        chain, discount = self._chain, self._plain_discount
        if self._band:
            plain = banded_solver(chain, discount, self._band)
        elif chain.state_count <= _DENSE_IF_STALLED:
            return dense_solver(chain, self._discount, self._anchor)
        else:
            plain, is_cheap = sparse_solver(chain, discount)
            if is_cheap:
                self._solver_state.retry_at = 0
        return lambda residual: self._from_plain(plain(residual))
