"""The tails of the normal and gamma distributions.

numpy has neither, and importing `scipy.special` takes 0.2 s, several times a typical compilation.
"""

import math
from functools import cache

import numpy as np

from mdpdsl.compiler.graph.data import Array

_LARGE_SHAPE = 1e4  # from here on the series are slow, and the expansion is exact to rounding


def erfc(x: Array) -> Array:
    """For x >= 0, to about 14 digits."""
    x = np.minimum(x, 28.0)  # where it has underflowed
    position, polynomial = _squeezed(x), np.zeros(x.shape)
    for coefficient in _erfc_coefficients():
        polynomial *= position
        polynomial += coefficient
    return polynomial / (x + 0.5) * np.exp(-x * x)


def _squeezed(x: Array) -> Array:
    """Takes 0..27 to -1..1, in a way that makes erfc(x) exp(x^2) (x + 1/2) nearly a polynomial."""
    return 11 / 9 - (20 / 3) / (x + 3)


@cache
def _erfc_coefficients() -> list[float]:
    """Interpolates `math.erfc` near the Chebyshev points, at numbers whose squares are exact."""
    wanted = np.cos(np.pi * (np.arange(22) + 0.5) / 22)
    x = np.round(((20 / 3) / (11 / 9 - wanted) - 3).clip(0, 26.5) * 2**20) / 2**20
    values = [math.erfc(each) * math.exp(each * each) * (each + 0.5) for each in x.tolist()]
    return list(np.linalg.solve(np.vander(_squeezed(x)), values))


def gamma_tail(shape: Array, x: Array) -> tuple[Array, Array]:
    """The chance on the nearer side of each x >= 0, and whether that is the upper side."""
    shape = np.broadcast_to(shape, x.shape)
    is_large = shape >= _LARGE_SHAPE
    is_upper = x > np.where(is_large, shape, shape + 1)
    is_proper, tails = (x > 0) & (x < np.inf), np.zeros(x.shape)
    for method, chosen in (
        (_lower_gamma, ~is_large & ~is_upper),
        (_upper_gamma, ~is_large & is_upper),
        (_large_gamma, is_large),
    ):
        if (chosen := chosen & is_proper).any():
            tails[chosen] = method(shape[chosen], x[chosen])
    return tails, is_upper


def _gamma_front(shape: Array, x: Array) -> Array:
    return np.exp(shape * np.log(x) - x - np.array([*map(math.lgamma, shape.tolist())]))


def _lower_gamma(shape: Array, x: Array) -> Array:
    """The regularised incomplete gamma function by its power series (DLMF 8.7.1)."""
    term = total = 1 / shape
    count = 0
    while (term > 1e-17 * total).any():
        count += 1
        term = term * x / (shape + count)
        total = total + term
    return total * _gamma_front(shape, x)


def _upper_gamma(shape: Array, x: Array) -> Array:
    """Its complement by Legendre's continued fraction, evaluated from the far end."""
    rest = np.zeros(len(x))
    for level in range(100 + int(4 * math.sqrt(shape.max())), 0, -1):
        rest = level * (shape - level) / (x - shape + (2 * level + 1) + rest)
    return _gamma_front(shape, x) / (x - shape + 1 + rest)


def _large_gamma(shape: Array, x: Array) -> Array:
    """The nearer tail by Temme's uniform expansion (DLMF 8.12)."""
    excess = (x - shape) / shape
    side = np.where(excess > 0, 1.0, -1.0)
    size = np.minimum(np.sqrt(2 * np.maximum(excess - np.log1p(excess), 0)), 1.0)
    eta = side * size
    first = -1 / 3 + eta * (1 / 12 + eta * (-2 / 135 + eta * (1 / 864 + eta / 2835)))
    second = -1 / 540 + eta * (-1 / 288 + eta / 378)
    bell = np.exp(-shape * eta**2 / 2) / np.sqrt(2 * math.pi * shape)
    return erfc(size * np.sqrt(shape / 2)) / 2 + side * bell * (first + second / shape)
