"""Gauss-Seidel sweeps on a chain's linear system, accelerated by BiCGSTAB (van der Vorst, 1992).

It needs about as many steps as the chain is wide, and unlike multigrid is not upset by drift.
"""

import numpy as np

from mdpdsl.core.arrays import GOLDEN, Floats, Position
from mdpdsl.core.kernels import kernel, kernel_helper
from mdpdsl.solvers.linalg.coarsening import Level
from mdpdsl.solvers.linalg.krylov import dot, step_along

_ONE = np.uint64(1)
_USUAL_STEPS = 15


def smooth(level: Level, residual: Floats) -> tuple[Floats, Floats]:
    """One sweep each way: a correction, and the matrix times it."""
    correction, image = np.empty(len(residual)), np.empty(len(residual))
    _sweep_once(level, residual, correction, image)
    return correction, image


def smooth_until(level: Level, residual: Floats, goal: float, pace: float) -> tuple[Floats, float]:
    """A correction and the largest residual that it leaves.

    Gives up once it has fallen a digit behind the `pace`, in sweeps for each digit gained.
    """
    run = _accelerated.for_work(_USUAL_STEPS * (level.work + 4 * level.size))
    return run(level, residual.copy(), goal, 0.1 ** (1 / pace))


@kernel_helper
def row_sum(level: Level, first: Position, last: Position, total: float, vector: Floats) -> float:
    at, end = np.uint64(first), np.uint64(last)
    while at < end:
        total += level.weight[at] * vector[level.column[at]]
        at += _ONE
    return total


@kernel_helper
def _solved(level: Level, row: Position, total: float, weight: float, adjacent: float) -> float:
    """Each row waits for the one before it, so that is kept in a register and added last."""
    value: float = total * level.reciprocal[row] + weight * level.reciprocal[row] * adjacent
    return value


@kernel_helper
def sweep_forward(level: Level, rhs: Floats, solution: Floats) -> None:
    """Solve (D - L) x = rhs."""
    latest = 0.0
    for row in range(np.uint64(0), np.uint64(len(rhs))):
        first, last, weight = np.uint64(level.start[row]), np.uint64(level.middle[row]), 0.0
        if first < last and level.column[last - _ONE] + _ONE == row:
            last -= _ONE
            weight = level.weight[last]
        total = row_sum(level, first, last, rhs[row], solution)
        solution[row] = latest = _solved(level, row, total, weight, latest)


@kernel_helper
def sweep_back(level: Level, image: Floats, solution: Floats) -> None:
    """Solve (D - U) x = image, and turn `image` into the whole matrix times x."""
    back, latest = np.uint64(len(image)), 0.0
    while back:
        back -= _ONE
        first, last = np.uint64(level.middle[back]), np.uint64(level.start[back + _ONE])
        weight = 0.0
        if first < last and level.column[first] == back + _ONE:
            weight = level.weight[first]
            first += _ONE
        total = row_sum(level, first, last, image[back], solution)
        solution[back] = latest = _solved(level, back, total, weight, latest)
    for row in range(np.uint64(0), np.uint64(len(image))):
        image[row] -= row_sum(level, level.start[row], level.middle[row], 0.0, solution)


@kernel_helper
def _sweep(level: Level, rhs: Floats, solution: Floats, image: Floats) -> None:
    """Forward and back, which is exact where the states are in order and never come back."""
    sweep_forward(level, rhs, solution)
    for row in range(len(rhs)):
        image[row] = solution[row] / level.reciprocal[row]
    sweep_back(level, image, solution)


_sweep_once = kernel(_sweep)


@kernel_helper
def _take_out(vector: Floats, unit: Floats) -> float:
    """Remove the part along `unit`, and return its size."""
    part = dot(vector, unit)
    for row in range(len(vector)):
        vector[row] -= part * unit[row]
    return part


@kernel
def _accelerated(level: Level, residual: Floats, goal: float, decay: float) -> tuple[Floats, float]:
    """The error that is the same in every state hardly shows in a sweep, so it is kept apart."""
    size, leak_length = len(residual), np.sqrt(dot(level.leak, level.leak))
    per_leak = 1 / leak_length if leak_length > 0 else 0.0
    solution, step, direction = np.zeros(size), np.empty(size), np.zeros(size)
    image, second_image = np.zeros(size), np.empty(size)
    unit, shadow, allowed = np.empty(size), np.empty(size), 0.0
    for row in range(size):
        unit[row] = level.leak[row] * per_leak
        # The usual shadow, the first residual, breaks down where the residual only moves along.
        shadow[row] = row * GOLDEN - int(row * GOLDEN) - 0.5
        allowed = max(allowed, 10 * abs(residual[row]))
    constant = _take_out(residual, unit)
    left = least = step_along(0.0, solution, image, solution, residual)
    overlap = alpha = omega = 1.0
    while goal < least <= allowed:
        earlier, overlap = overlap, dot(shadow, residual)
        beta = overlap / earlier * alpha / omega
        for row in range(size):
            direction[row] = residual[row] + beta * (direction[row] - omega * image[row])
        _sweep(level, direction, step, image)
        leaked = _take_out(image, unit)
        alpha = overlap / dot(shadow, image)
        if not 0 < abs(alpha) < np.inf:
            break
        left = step_along(alpha, step, image, solution, residual)
        constant -= alpha * leaked
        if left <= goal:
            break
        _sweep(level, residual, step, second_image)
        leaked = _take_out(second_image, unit)
        omega = dot(second_image, residual) / dot(second_image, second_image)
        if not 0 < abs(omega) < np.inf:
            break
        left = step_along(omega, step, second_image, solution, residual)
        constant -= omega * leaked
        least, allowed = min(least, left), allowed * decay * decay
    for row in range(size):
        solution[row] += constant * per_leak
    return solution, left
