"""Continuous distributions, rounded to the integers of a range whose ends take the tails."""

import math

import numpy as np
lazy from scipy import special

from mdpdsl.compiler.distributions.draws import Description, Law, over_range
from mdpdsl.compiler.distributions.parameters import HUGE, TINY, LawParameter
from mdpdsl.compiler.distributions.tabulated import FAR, UNDERFLOW, Tabulated, Truncation, Window
from mdpdsl.compiler.graph.data import Array
from mdpdsl.compiler.graph.operations import round_half_up
from mdpdsl.core.diagnostics import Span

# For larger shapes scipy's series gives up early: five deviations below the mean, its lower tail
# is off by 4e-6 of itself at the shape 1e6, and by a third at 1e8.
_LARGE_SHAPE = 1e5


class Normal(Tabulated):
    def describe(
        self,
        span: Span,
        mean: LawParameter,
        spread: LawParameter,
        low: LawParameter,
        high: LawParameter,
    ) -> Description:
        parameters = [
            mean.real(-HUGE, "the mean of `normal` must be finite"),
            spread.real(0.0, "a standard deviation must be finite and not negative"),
        ]
        return over_range(parameters, low.up_to(high, span))

    def support(self, mean: Array, spread: Array, low: Array, high: Array) -> tuple[Array, Array]:
        only = round_half_up(mean).clip(low, high)
        return np.where(spread > 0, low, only), np.where(spread > 0, high, only)

    def window(
        self, cut: Truncation, mean: Array, spread: Array, low: Array, high: Array
    ) -> Window:
        reach = np.where(spread > 0, UNDERFLOW * spread + 1, 0)
        return _clipped_window(mean - reach, mean + reach, low, high)

    def chances(
        self, values: Array, inside: Array, mean: Array, spread: Array, *ends: Array
    ) -> Array:
        scores = np.where(inside[1:], (values[1:] - mean - 0.5) / spread, np.inf)
        return _between_edges(special.ndtr(-np.abs(scores)), scores > 0)


class Gamma(Tabulated):
    def describe(
        self,
        span: Span,
        shape: LawParameter,
        scale: LawParameter,
        low: LawParameter,
        high: LawParameter,
    ) -> Description:
        parameters = [
            shape.real(TINY, "the shape of `gamma` must be finite and above 0"),
            scale.real(TINY, "the scale of `gamma` must be finite and above 0"),
        ]
        return over_range(parameters, low.up_to(high, span))

    def support(self, shape: Array, scale: Array, low: Array, high: Array) -> tuple[Array, Array]:
        return np.clip(0, low, high), high

    def window(
        self, cut: Truncation, shape: Array, scale: Array, low: Array, high: Array
    ) -> Window:
        reach = UNDERFLOW * np.sqrt(shape)
        return _clipped_window(
            (shape - reach) * scale - 1, (shape + reach + 750) * scale, low, high
        )

    def chances(
        self, values: Array, inside: Array, shape: Array, scale: Array, *ends: Array
    ) -> Array:
        edges = np.where(inside[1:], np.maximum(values[1:] - 0.5, 0) / scale, np.inf)
        shapes = np.broadcast_to(shape, edges.shape)
        is_upper, is_large = edges > shapes, shapes >= _LARGE_SHAPE
        is_proper, tails = (edges > 0) & (edges < np.inf), np.zeros(edges.shape)
        for tail, where in (
            (special.gammainc, is_proper & ~is_large & ~is_upper),
            (special.gammaincc, is_proper & ~is_large & is_upper),
            (_large_gamma, is_proper & is_large),
        ):
            tails[where] = tail(shapes[where], edges[where])
        return _between_edges(tails, is_upper)


def _clipped_window(least: Array, most: Array, low: Array, high: Array) -> Window:
    first, last = (
        np.clip(round_half_up(np.clip(end, -FAR, FAR)).astype(np.int64), low, high)
        for end in (least, most)
    )
    return first, np.subtract(last, first, dtype=np.float64) + 1


def _between_edges(tails: Array, is_upper: Array) -> Array:
    """Chances from the tail beyond each edge: the nearer tail, so that small ones stay accurate."""
    signed = np.zeros((len(tails) + 2, tails.shape[1]))
    signed[1:-1] = np.where(is_upper, -tails, tails)
    passed = np.zeros(signed.shape)
    passed[1:-1], passed[-1] = is_upper, 1.0
    return np.maximum(np.diff(signed, axis=0) + np.diff(passed, axis=0), 0.0)


def _large_gamma(shape: Array, x: Array) -> Array:
    """The nearer tail by Temme's uniform expansion (DLMF 8.12)."""
    excess = (x - shape) / shape
    side = np.where(excess > 0, 1.0, -1.0)
    size = np.minimum(np.sqrt(2 * np.maximum(excess - np.log1p(excess), 0)), 1.0)
    eta = side * size
    first = -1 / 3 + eta * (1 / 12 + eta * (-2 / 135 + eta * (1 / 864 + eta / 2835)))
    second = -1 / 540 + eta * (-1 / 288 + eta / 378)
    bell = np.exp(-shape * eta**2 / 2) / np.sqrt(2 * math.pi * shape)
    return special.erfc(size * np.sqrt(shape / 2)) / 2 + side * bell * (first + second / shape)


ROUNDED: dict[str, Law] = {"normal": Normal(), "gamma": Gamma()}
