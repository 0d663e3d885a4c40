"""The chances of the named distributions, for many parameters at once.

Parameters have the shape (cases,), and tables the shape (values, cases). Each record says in which
window of values its chances do not underflow, and then fills a table that starts there.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.graph.data import Array
from mdpdsl.compiler.graph.operations import round_half_up
from mdpdsl.model.sparse import CANCELLATION

LEAST_TAIL = 1e-300  # no tail is listed further: doubles lose their digits soon after
_DIGITS = 37.0  # a share of exp(-37) is below a double's rounding
_UNDERFLOW = 39.0  # standard deviations at which a bell curve is below the least double
_FAR = 2.0**62

Window = tuple[Array, Array]  # the first value, and how many there are (as a real)


def complement(chance: Array) -> Array:
    rest = 1.0 - chance
    return np.where(rest < CANCELLATION, 0.0, rest)


class Truncation(NamedTuple):
    """Where an unbounded distribution ends. Its last value takes all that remains."""

    tail: float = LEAST_TAIL  # it ends where less than this remains,
    not_before: float = -math.inf  # but not before this value, unless `LEAST_TAIL` remains,
    not_after: float = math.inf  # and at this value at the latest


def _window(low: Array, high: Array) -> Window:
    first = np.floor(np.clip(low, 0, _FAR))
    return first.astype(np.int64), np.where(high < _FAR, np.ceil(high) - first + 1, np.inf)


def _unbounded_window(
    cut: Truncation, mean: Array, spread: Array, rate: Callable[[Array], tuple[Array, Array]]
) -> Window:
    """By Chernoff's bound, at most exp(-rate(k)) lies from k on. `rate` also gives its slope.

    The rate is convex, so each step of Newton's method ends at or past the value that is sought.
    """
    exponent: Array = -math.log(cut.tail)
    if cut.not_before > 0:
        needed = rate(np.maximum(min(cut.not_before, _FAR), mean))[0]
        exponent = np.clip(needed, exponent, -math.log(LEAST_TAIL))
    exponent += _DIGITS
    end = mean + np.sqrt(2 * exponent) * spread + 1
    for _ in range(2):
        reached, slope = rate(end)
        end = end + (exponent - reached) / slope
    return _window(mean - _UNDERFLOW * spread, np.where(mean > 0, end, 0))


def poisson_window(cut: Truncation, mean: Array) -> Window:
    def rate(k: Array) -> tuple[Array, Array]:
        slope = np.log(k) - np.log(mean)
        return k * slope - k + mean, slope

    return _unbounded_window(cut, mean, np.sqrt(mean), rate)


def binomial_window(cut: Truncation, trials: Array, chance: Array) -> Window:
    rest = complement(chance)
    reach = np.where(chance * rest > 0, _UNDERFLOW * np.sqrt(trials * chance * rest) + 500, 0)
    mean = np.where(rest > 0, trials * chance, trials)
    return _window(mean - reach, np.minimum(mean + reach, trials))


def failures_window(cut: Truncation, successes: Array, chance: Array) -> Window:
    def rate(k: Array) -> tuple[Array, Array]:
        slope = -np.log1p(successes / k) - np.log1p(-chance)
        return k * slope + successes * (np.log(successes / chance) - np.log(k + successes)), slope

    failing = successes * complement(chance)
    return _unbounded_window(cut, failing / chance, np.sqrt(failing) / chance, rate)


def poisson_support(mean: Array) -> tuple[Array, Array]:
    return 0, np.where(mean > 0, np.inf, 0)


def binomial_support(trials: Array, chance: Array) -> tuple[Array, Array]:
    return trials * (complement(chance) == 0), trials * (chance > 0)


def failures_support(successes: Array, chance: Array) -> tuple[Array, Array]:
    return poisson_support(successes * complement(chance))


def normal_support(mean: Array, spread: Array, low: Array, high: Array) -> tuple[Array, Array]:
    only = round_half_up(mean).clip(low, high)
    return np.where(spread > 0, low, only), np.where(spread > 0, high, only)


def gamma_support(shape: Array, scale: Array, low: Array, high: Array) -> tuple[Array, Array]:
    return np.clip(0, low, high), high


def poisson(values: Array, inside: Array, mean: Array) -> Array:
    return _from_ratios(mean / (values + 1.0), inside)


def binomial(values: Array, inside: Array, trials: Array, chance: Array) -> Array:
    odds = chance / complement(chance)
    ratios = np.where(values < trials, (trials - values) / (values + 1.0) * odds, 0.0)
    return _from_ratios(ratios, inside)


def failures(values: Array, inside: Array, successes: Array, chance: Array) -> Array:
    ratios = (values + 1.0 * successes) / (values + 1.0) * complement(chance)
    return _from_ratios(ratios, inside)


def _from_ratios(ratios: Array, inside: Array) -> Array:
    """Chances from each one's ratio to the next.

    The products run outward from the mode, so nothing overflows and no factorial is needed.
    """
    rising = ratios[:-1] > 1
    weights = np.ones(ratios.shape)
    weights[1:] = np.where(rising, 1.0, ratios[:-1]).cumprod(axis=0)
    weights[:-1] *= np.where(rising, 1 / ratios[:-1], 1.0)[::-1].cumprod(axis=0)[::-1]
    weights *= inside
    weights /= np.ascontiguousarray(weights.T).sum(axis=1)  # numpy sums rows pairwise
    return weights


def with_tail_merged(chances: Array, first: Array, cut: Truncation) -> Array:
    """A table whose cases start at the values `first`, ended as `cut` says."""
    from_here = chances[::-1].cumsum(axis=0)[::-1]
    last, furthest = ((from_here >= tail).sum(axis=0) - 1 for tail in (cut.tail, LEAST_TAIL))
    last = np.minimum(np.maximum(last, cut.not_before - first), cut.not_after - first)
    last = last.clip(0, furthest).astype(np.intp)
    row = np.arange(last.max() + 1)[:, None]
    size = len(row)
    return np.where(row < last, chances[:size], np.where(row == last, from_here[:size], 0.0))


def _clipped_window(least: Array, most: Array, low: Array, high: Array) -> Window:
    first, last = (
        np.clip(round_half_up(np.clip(end, -_FAR, _FAR)).astype(np.int64), low, high)
        for end in (least, most)
    )
    return first, np.subtract(last, first, dtype=np.float64) + 1


def normal_window(cut: Truncation, mean: Array, spread: Array, low: Array, high: Array) -> Window:
    reach = np.where(spread > 0, _UNDERFLOW * spread + 1, 0)
    return _clipped_window(mean - reach, mean + reach, low, high)


def gamma_window(cut: Truncation, shape: Array, scale: Array, low: Array, high: Array) -> Window:
    reach = _UNDERFLOW * np.sqrt(shape)
    return _clipped_window((shape - reach) * scale - 1, (shape + reach + 750) * scale, low, high)


def normal(values: Array, inside: Array, mean: Array, spread: Array, *ends: Array) -> Array:
    scores = np.where(inside[1:], (values[1:] - mean - 0.5) / spread, np.inf)
    return _between_edges(erfc(np.abs(scores) * math.sqrt(0.5)) / 2, scores > 0)


def gamma(values: Array, inside: Array, shape: Array, scale: Array, *ends: Array) -> Array:
    edges = np.where(inside[1:], np.maximum(values[1:] - 0.5, 0) / scale, np.inf)
    shapes = np.broadcast_to(shape, edges.shape)
    is_upper = edges > np.where(shapes < _LARGE_SHAPE, shapes + 1, shapes)
    tails = np.zeros(edges.shape)
    proper = (edges > 0) & (edges < np.inf)
    for method, chosen in (
        (_lower_gamma, (shapes < _LARGE_SHAPE) & ~is_upper),
        (_upper_gamma, (shapes < _LARGE_SHAPE) & is_upper),
        (_large_gamma, shapes >= _LARGE_SHAPE),
    ):
        if (chosen := chosen & proper).any():
            tails[chosen] = method(shapes[chosen], edges[chosen])
    return _between_edges(tails, is_upper)


def _between_edges(tails: Array, is_upper: Array) -> Array:
    """Chances from the tail beyond each edge: the nearer tail, so that small ones stay accurate."""
    signed = np.zeros((len(tails) + 2, tails.shape[1]))
    signed[1:-1] = np.where(is_upper, -tails, tails)
    passed = np.zeros(signed.shape)
    passed[1:-1], passed[-1] = is_upper, 1.0
    return np.maximum(np.diff(signed, axis=0) + np.diff(passed, axis=0), 0.0)


def erfc(x: Array) -> Array:
    """For x >= 0, to about 14 digits. numpy has none, and scipy takes too long to import."""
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


_LARGE_SHAPE = 1e4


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
