"""Each distribution as a list of values with their chances."""

import itertools
import math
from collections import defaultdict
from functools import cache

from scipy import stats

from tests.naive.values import checked, require, whole


def between_points(mean, points):
    if mean in points:
        return [(mean, 1.0)]
    require(points[0] < mean < points[-1], "off the grid")
    low, high = max(p for p in points if p < mean), min(p for p in points if p > mean)
    return [(low, (high - mean) / (high - low)), (high, (mean - low) / (high - low))]


def rescaled(weighted):
    chances = [chance for _, chance in weighted]
    require(all(-1e-9 <= chance <= 1 + 1e-9 for chance in chances), "not a probability")
    require(abs(sum(chances) - 1) <= 1e-9, "probabilities do not sum to 1")
    # What is left of `1 - 0.7 - 0.3` is no chance. The generated models have none as small.
    return [(value, chance / sum(chances)) for value, chance in weighted if chance > 1e-13]


def rounded(law, span):
    require(span, "empty range")
    middles = [(low + high) / 2 for low, high in itertools.pairwise(span)]
    edges, above = [0.0, *law.cdf(middles).tolist(), 1.0], [1.0, *law.sf(middles).tolist(), 0.0]
    masses = [max(edges[i + 1] - edges[i], above[i] - above[i + 1]) for i in range(len(span))]
    return list(zip(span, masses, strict=True))


def unbounded(law):
    last = next(k for k in range(10_000) if law.sf(k) < 1e-15)
    return [*enumerate(law.pmf(range(last)).tolist()), (last, float(law.sf(last - 1)))]


@cache
def named_distribution(name, *arguments):
    first, last = arguments[0], arguments[-1]
    if name in ("bernoulli", "binomial", "geometric", "negative_binomial"):
        require(-1e-9 <= last <= 1 + 1e-9, "not a probability")
        last = min(max(float(last), 0.0), 1.0)
    match name:
        case "bernoulli":
            outcomes = [(False, 1 - last), (True, last)]
        case "uniform":
            require(first, "empty range")
            outcomes = [(k, 1 / len(first)) for k in first]
        case "binomial":
            require((n := whole(first)) >= 0, "negative count")
            outcomes = [
                (k, math.comb(n, k) * last**k * (1 - last) ** (n - k)) for k in range(n + 1)
            ]
        case "multinomial":
            require((n := whole(first)) >= 0, "negative count")
            counts = defaultdict(float)
            for tries in itertools.product(rescaled(list(enumerate(last))), repeat=n):
                places = [place for place, _ in tries]
                counts[tuple(map(places.count, range(len(last))))] += math.prod(p for _, p in tries)
            outcomes = counts.items()
        case "poisson":
            require(0 <= first < math.inf, "bad mean")
            outcomes = unbounded(stats.poisson(float(first))) if first else [(0, 1.0)]
        case "geometric" | "negative_binomial":
            require(last > 0 and first > 0, "no success")
            outcomes = unbounded(stats.nbinom(first if name != "geometric" else 1, last))
        case "categorical":
            outcomes = rescaled(list(enumerate(first)))
        case "normal":
            require(math.isfinite(first) and arguments[1] > 0, "bad parameter")
            outcomes = rounded(stats.norm(float(first), arguments[1]), last)
        case "gamma":
            require(first > 0 and arguments[1] > 0, "bad parameter")
            outcomes = rounded(stats.gamma(first, scale=arguments[1]), last)
        case "between":
            low = checked(math.floor, first)
            outcomes = [(low, 1 - (first - low)), (low + 1, first - low)]
    return [(value, chance) for value, chance in outcomes if chance > 0]
