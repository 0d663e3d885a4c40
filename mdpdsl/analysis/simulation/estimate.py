"""A confidence interval for a mean that holds up when a rare outcome carries the value."""

import math
from statistics import NormalDist

import numpy as np
lazy from scipy.special import stdtrit

from mdpdsl.core.arrays import Floats


def standard_deviation(sample: Floats) -> float | None:
    if len(sample) < 2:
        return None
    if sample.min() == sample.max():
        return 0.0
    if not np.isfinite(sample).all():
        return math.inf
    scale = float(np.abs(sample).max())  # squares of large rewards would overflow
    return scale * float((sample / scale).std(ddof=1))


def mean_interval(
    sample: Floats, confidence: float, possible: tuple[float, float] | None
) -> tuple[float, float]:
    """Student's interval, widened for outcomes that were too rare to show in the sample.

    An outcome with a chance up to log(2 / (1 - confidence)) / n may well be missed by n draws. Each
    end allows for that much more of the sample's extreme, in the way of Wilson's interval for a
    proportion. For a sample without spread, `possible` says how far below (a negative number) and
    above it an outcome could have been. It is None if chance played no part.
    """
    low, high = float(sample.min()), float(sample.max())
    if possible is None:
        return low, high
    if not math.isfinite(low) or not math.isfinite(high):
        finite = sample[np.isfinite(sample)]
        ends = mean_interval(finite, confidence, possible) if len(finite) else (low, high)
        return (low if low == -math.inf else ends[0]), (high if high == math.inf else ends[1])
    spread = standard_deviation(sample)
    if spread is None:
        return -math.inf, math.inf
    count, mean = len(sample), float(sample.mean())
    if high - low <= 1e-12 * abs(mean):
        low, high = mean + min(possible[0], 0), mean + max(possible[1], 0)
    usual = _student_quantile((1 + confidence) / 2, count - 1) * spread / math.sqrt(count)
    missed = math.log(2 / (1 - confidence)) / count
    below, above = (missed * abs(extreme - mean) / 2 for extreme in (low, high))
    return mean - below - math.hypot(below, usual), mean + above + math.hypot(above, usual)


def _student_quantile(chance: float, degrees: int) -> float:
    if degrees < 99:
        return float(stdtrit(degrees, chance))
    normal = NormalDist().inv_cdf(chance)
    return normal + (normal**3 + normal) / (4 * degrees)  # the first term of Fisher's expansion
