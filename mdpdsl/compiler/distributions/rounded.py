"""Continuous distributions, rounded to a range or a real grid whose ends take the tails."""

import math
from typing import Self

import numpy as np

from mdpdsl.compiler.distributions.draws import Description, over_range
from mdpdsl.compiler.distributions.parameters import HUGE, TINY, LawParameter
from mdpdsl.compiler.distributions.tabulated import FAR, UNDERFLOW, Tabulated, Truncation, Window
from mdpdsl.compiler.graph.data import Array
from mdpdsl.compiler.graph.operations import round_half_up
from mdpdsl.core.diagnostics import Span
lazy from mdpdsl.compiler.distributions.special import erfc, gamma_tail
lazy from mdpdsl.model.points import Points


class Rounded(Tabulated):
    """With `points`, its values are their positions."""

    def __init__(self, points: Points | None = None) -> None:
        self._points = points

    def onto(self, points: Points | None) -> Self:
        return type(self)(points)

    def _nearest(self, number: Array, low: Array, high: Array) -> Array:
        if self._points:
            return self._points.edges.searchsorted(number, side="right")
        return np.clip(round_half_up(np.clip(number, -FAR, FAR)).astype(np.int64), low, high)

    def _past_edge(self, values: Array, origin: Array) -> Array:
        """How far from `origin` each value begins."""
        if not self._points:
            return values - origin - 0.5
        below, above = (self._points.values.take(at, mode="clip") for at in (values - 1, values))
        return (below / 2 + above / 2) - origin

    def _between(self, least: Array, most: Array, low: Array, high: Array) -> Window:
        first, last = (self._nearest(end, low, high) for end in (least, most))
        return first, np.subtract(last, first, dtype=np.float64) + 1


class Normal(Rounded):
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
        only = self._nearest(mean, low, high)
        return np.where(spread > 0, low, only), np.where(spread > 0, high, only)

    def window(
        self, cut: Truncation, mean: Array, spread: Array, low: Array, high: Array
    ) -> Window:
        reach = np.where(spread > 0, UNDERFLOW * spread + 1, 0)
        return self._between(mean - reach, mean + reach, low, high)

    def chances(
        self, values: Array, inside: Array, mean: Array, spread: Array, *ends: Array
    ) -> Array:
        scores = np.where(inside[1:], self._past_edge(values[1:], mean) / spread, np.inf)
        return _between_edges(erfc(np.abs(scores) * math.sqrt(0.5)) / 2, scores > 0)


class Gamma(Rounded):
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
        return self._nearest(np.zeros(len(low)), low, high), high

    def window(
        self, cut: Truncation, shape: Array, scale: Array, low: Array, high: Array
    ) -> Window:
        reach = UNDERFLOW * np.sqrt(shape)
        return self._between((shape - reach) * scale - 1, (shape + reach + 750) * scale, low, high)

    def chances(
        self, values: Array, inside: Array, shape: Array, scale: Array, *ends: Array
    ) -> Array:
        edges = np.where(inside[1:], np.maximum(self._past_edge(values[1:], 0), 0) / scale, np.inf)
        return _between_edges(*gamma_tail(shape, edges))


def _between_edges(tails: Array, is_upper: Array) -> Array:
    """Chances from the tail beyond each edge: the nearer tail, so that small ones stay accurate."""
    signed = np.zeros((len(tails) + 2, tails.shape[1]))
    signed[1:-1] = np.where(is_upper, -tails, tails)
    passed = np.zeros(signed.shape)
    passed[1:-1], passed[-1] = is_upper, 1.0
    return np.maximum(np.diff(signed, axis=0) + np.diff(passed, axis=0), 0.0)


ROUNDED: dict[str, Rounded] = {"normal": Normal(), "gamma": Gamma()}
