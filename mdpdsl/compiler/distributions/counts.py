"""Distributions that count events, trials or failures."""

import math
from collections.abc import Callable

import numpy as np

from mdpdsl.compiler.distributions.draws import BAD_SUM, SLACK, Description, Law, complement
from mdpdsl.compiler.distributions.parameters import TINY, LawParameter
from mdpdsl.compiler.distributions.tabulated import (
    FAR,
    LEAST_TAIL,
    UNDERFLOW,
    Tabulated,
    Truncation,
    Window,
)
from mdpdsl.compiler.graph import operations
from mdpdsl.compiler.graph.data import Array
from mdpdsl.compiler.graph.nodes import Node
from mdpdsl.core.diagnostics import Span

_DIGITS = 37.0  # a share of exp(-37) is below a double's rounding


class Poisson(Tabulated):
    is_count = is_unbounded = True

    def describe(self, span: Span, mean: LawParameter) -> Description:
        node = mean.real(0.0, "the mean of `poisson` must be finite and not negative")
        high = min(node.high, 2.0**60)
        # Bernstein's bound on where less than `LEAST_TAIL` remains.
        return Description([node], (0, int(high + 38 * high**0.5 + 470)))

    def support(self, mean: Array) -> tuple[Array, Array]:
        return 0, np.where(mean > 0, np.inf, 0)

    def window(self, cut: Truncation, mean: Array) -> Window:
        def rate(k: Array) -> tuple[Array, Array]:
            slope = np.log(k) - np.log(mean)
            return k * slope - k + mean, slope

        return _unbounded_window(cut, mean, np.sqrt(mean), rate)

    def chances(self, values: Array, inside: Array, mean: Array) -> Array:
        return _from_ratios(mean / (values + 1.0), inside)


class Binomial(Tabulated):
    """Its parameters are the trials, and the chances of a success and of a failure."""

    is_count = True

    def describe(self, span: Span, trials: LawParameter, *written: LawParameter) -> Description:
        count = trials.whole("the number of trials must not be negative")
        return Description([count, *self._chances(span, *written)], (0, count.high))

    def _chances(self, span: Span, *written: LawParameter) -> list[Node]:
        graph, chance = written[0].graph, written[0].chance()
        return [chance, graph.make(operations.plain, (chance,), "real", (0.0, 1.0), complement)]

    def support(self, trials: Array, chance: Array, rest: Array) -> tuple[Array, Array]:
        return trials * (rest == 0), trials * (chance > 0)

    def window(self, cut: Truncation, trials: Array, chance: Array, rest: Array) -> Window:
        reach = np.where(chance * rest > 0, UNDERFLOW * np.sqrt(trials * chance * rest) + 500, 0)
        mean = np.where(rest > 0, trials * chance, trials)
        return _window(mean - reach, np.minimum(mean + reach, trials))

    def chances(
        self, values: Array, inside: Array, trials: Array, chance: Array, rest: Array
    ) -> Array:
        ratios = (trials - values) / (values + 1.0) * (chance / rest)
        return _from_ratios(np.where(values < trials, ratios, 0.0), inside)


class MultinomialCount(Binomial):
    """One count, from the trials that the earlier ones have left. It takes its place among the
    chances, and then all of those. The later ones are added up, so that a tiny one is not lost."""

    def _chances(self, span: Span, *written: LawParameter) -> list[Node]:
        graph, place = written[0].graph, written[0].node.low
        chances = [each.chance() for each in written[1:]]

        def total(nodes: list[Node]) -> Node:
            return graph.total([graph.nothing, *nodes], "+" * (len(nodes) + 1), span)

        own, later = total(chances[place : place + 1]), total(chances[place + 1 :])
        if not place:
            whole, largest = total(chances), graph.extreme("max", [graph.nothing, *chances])
            is_sound = graph.within(whole, 1 - SLACK, 1 + SLACK)
            own = graph.require(own, is_sound, BAD_SUM, span, [graph.zero, whole, largest])
        both = total([own, later])
        # Where no chance is left, neither is a trial.
        later = graph.choose(graph.compare(">", both, graph.zero), later, graph.one)
        both = graph.extreme("max", [total([own, later]), graph.constant(TINY)])
        return [graph.divide("/", each, both, span) for each in (own, later)]


class NegativeBinomial(Tabulated):
    """Failures before so many successes, which need not be whole."""

    is_count = is_unbounded = True

    def describe(self, span: Span, *parameters: LawParameter) -> Description:
        successes = parameters[0].real(
            0.0, "the number of successes must be finite and not negative"
        )
        chance = parameters[1].positive_chance()
        most = min((2 * successes.high + 1400) / chance.low, FAR)  # by Chernoff's bound
        return Description([successes, chance], (0, int(most)))

    def support(self, successes: Array, chance: Array) -> tuple[Array, Array]:
        return 0, np.where(successes * complement(chance) > 0, np.inf, 0)

    def window(self, cut: Truncation, successes: Array, chance: Array) -> Window:
        def rate(k: Array) -> tuple[Array, Array]:
            slope = -np.log1p(successes / k) - np.log1p(-chance)
            return k * slope + successes * (
                np.log(successes / chance) - np.log(k + successes)
            ), slope

        failing = successes * complement(chance)
        return _unbounded_window(cut, failing / chance, np.sqrt(failing) / chance, rate)

    def chances(self, values: Array, inside: Array, successes: Array, chance: Array) -> Array:
        ratios = (values + 1.0 * successes) / (values + 1.0) * complement(chance)
        return _from_ratios(ratios, inside)


class Geometric(NegativeBinomial):
    def describe(self, span: Span, *parameters: LawParameter) -> Description:
        [chance] = parameters
        return super().describe(span, chance._replace(node=chance.graph.one), chance)


def _window(low: Array, high: Array) -> Window:
    first = np.floor(np.clip(low, 0, FAR))
    return first.astype(np.int64), np.where(high < FAR, np.ceil(high) - first + 1, np.inf)


def _unbounded_window(
    cut: Truncation, mean: Array, spread: Array, rate: Callable[[Array], tuple[Array, Array]]
) -> Window:
    """By Chernoff's bound, at most exp(-rate(k)) lies from k on. `rate` also gives its slope.

    The rate is convex, so each step of Newton's method ends at or past the value that is sought.
    """
    exponent: Array = -math.log(cut.tail)
    if cut.not_before > 0:
        needed = rate(np.maximum(min(cut.not_before, FAR), mean))[0]
        exponent = np.clip(needed, exponent, -math.log(LEAST_TAIL))
    exponent += _DIGITS
    end = mean + np.sqrt(2 * exponent) * spread + 1
    for _ in range(2):
        reached, slope = rate(end)
        end = end + (exponent - reached) / slope
    return _window(mean - UNDERFLOW * spread, np.where(mean > 0, end, 0))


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


COUNTS: dict[str, Law] = {
    "poisson": Poisson(),
    "binomial": Binomial(),
    "multinomial": MultinomialCount(),
    "negative_binomial": NegativeBinomial(),
    "geometric": Geometric(),
}
