"""Advantages in twice the precision of doubles, by the exact sums and products of Dekker (1971).

A number is a pair of doubles whose sum is meant.
"""

import numpy as np

from mdpdsl.core.arrays import EPSILON, Floats, largest
from mdpdsl.core.kernels import kernel, kernel_helper
from mdpdsl.model.sparse import Dynamics, successor_of
from mdpdsl.solvers.operators.sparse import Noise

_SPLITTER = 2.0**27 + 1
LARGEST_SPLIT = 1e290  # beyond this, splitting a double overflows

type Pair = tuple[float, float]


def advantages(
    dynamics: Dynamics, discount: float, values: Floats, level: float
) -> tuple[Floats, Noise]:
    """r - level + discount * P v - v(s) for each choice, and the rounding that is left in them."""
    longest = int(np.diff(dynamics.outcome_start).max(initial=0))
    size = largest(values) + abs(level)
    # The rest of the error is relative to the advantage itself, or to the values that it leads to.
    noise = Noise(8 * EPSILON, 4 * (longest + 8) * EPSILON**2 * size)
    return _advantages(dynamics, discount, values, level), noise


@kernel
def _advantages(dynamics: Dynamics, discount: float, values: Floats, level: float) -> Floats:
    """Both sides are multiplied by the sum of the chances, which is 1 only but for rounding."""
    sums = np.empty((len(dynamics.outcome_start) - 1, 4))
    for row in range(len(sums)):
        mean = mass = (0.0, 0.0)
        for outcome in range(dynamics.outcome_start[row], dynamics.outcome_start[row + 1]):
            chance = dynamics.probability[outcome]
            mean = _sum(mean, _exact_product(chance, values[successor_of(dynamics, row, outcome)]))
            mass = _sum(mass, (chance, 0.0))
        sums[row, 0], sums[row, 1] = _product(mean, (discount, 0.0))
        sums[row, 2], sums[row, 3] = mass
    shaped = np.empty(len(dynamics.reward))
    for state in range(len(values)):
        for choice in range(dynamics.choice_start[state], dynamics.choice_start[state + 1]):
            row = dynamics.distribution[choice]
            mass = (sums[row, 2], sums[row, 3])
            rise = _sum((sums[row, 0], sums[row, 1]), _product(mass, (-values[state], 0.0)))
            reward = _product(mass, _exact_sum(dynamics.reward[choice], -level))
            shaped[choice] = _sum(rise, reward)[0] / mass[0]
    return shaped


@kernel_helper
def _exact_sum(left: float, right: float) -> Pair:
    total = left + right
    taken = total - left
    return total, (left - (total - taken)) + (right - taken)


@kernel_helper
def _halves(number: float) -> Pair:
    scaled = _SPLITTER * number
    high = scaled - (scaled - number)
    return high, number - high


@kernel_helper
def _exact_product(left: float, right: float) -> Pair:
    product, (a, b), (c, d) = left * right, _halves(left), _halves(right)
    return product, ((a * c - product) + a * d + b * c) + b * d


@kernel_helper
def _sum(left: Pair, right: Pair) -> Pair:
    total, error = _exact_sum(left[0], right[0])
    return _exact_sum(total, error + (left[1] + right[1]))


@kernel_helper
def _product(left: Pair, right: Pair) -> Pair:
    product, error = _exact_product(left[0], right[0])
    return _exact_sum(product, error + (left[0] * right[1] + left[1] * right[0]))
