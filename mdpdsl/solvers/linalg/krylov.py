"""Combining rough corrections to a linear system, by generalised conjugate residuals."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Floats
from mdpdsl.core.kernels import kernel, kernel_helper

_KEPT_NUMBERS = 40_000_000

# Takes a residual, and gives a correction and the matrix times that correction.
Preconditioner = Callable[[Floats], tuple[Floats, Floats]]


class Corrected(NamedTuple):
    correction: Floats
    left: float  # the largest residual
    steps: int


def conjugate_residuals(
    precondition: Preconditioner,
    residual: Floats,
    goal: float,
    most: int,
    constant_image: Floats | None = None,
) -> Corrected:
    """Take up to `most` steps, each the best in the span of those before.

    Given the matrix's row sums, it first takes out the constant error, which a sweep hardly sees.
    """
    solution, residual = np.zeros(len(residual)), residual.copy()
    kept = max(_KEPT_NUMBERS // (2 * len(residual)), 1)  # forgetting steps risks stagnation
    earlier: list[tuple[Floats, Floats]] = []
    left, steps = math.inf, 0
    if constant_image is not None and constant_image.any():
        earlier.append((np.ones(len(residual)), constant_image.copy()))
        _advance(*earlier[0], solution, residual)
    while steps < most and left > goal:
        step, image = precondition(residual)
        for old_step, old_image in earlier:
            _orthogonalise(step, image, old_step, old_image)
        left = float(_advance(step, image, solution, residual))
        earlier, steps = [*earlier, (step, image)][-kept:], steps + 1
    return Corrected(solution, left, steps)


@kernel_helper
def dot(left: Floats, right: Floats) -> float:
    size = len(left)
    first = second = third = fourth = 0.0
    for quarter in range(size // 4):
        first += left[4 * quarter] * right[4 * quarter]
        second += left[4 * quarter + 1] * right[4 * quarter + 1]
        third += left[4 * quarter + 2] * right[4 * quarter + 2]
        fourth += left[4 * quarter + 3] * right[4 * quarter + 3]
    for at in range(size - size % 4, size):
        first += left[at] * right[at]
    return (first + second) + (third + fourth)


@kernel
def _orthogonalise(step: Floats, image: Floats, old_step: Floats, old_image: Floats) -> None:
    """`old_image` has length 1."""
    overlap = dot(image, old_image)
    for row in range(len(step)):
        step[row] -= overlap * old_step[row]
        image[row] -= overlap * old_image[row]


@kernel
def _advance(step: Floats, image: Floats, solution: Floats, residual: Floats) -> float:
    """Scale `image` to length 1 and take the best step along it. Returns the largest residual."""
    length = np.sqrt(dot(image, image))
    if not 0 < length < np.inf:
        return 0.0
    scale = 1 / length
    for row in range(len(step)):
        step[row] *= scale
        image[row] *= scale
    return step_along(dot(image, residual), step, image, solution, residual)


@kernel_helper
def step_along(
    share: float, step: Floats, image: Floats, solution: Floats, residual: Floats
) -> float:
    """Returns the largest residual."""
    for row in range(len(step)):
        solution[row] += share * step[row]
        residual[row] -= share * image[row]
    largest = 0.0
    for row in range(len(step)):
        if abs(residual[row]) > largest:
            largest = abs(residual[row])
    return largest
