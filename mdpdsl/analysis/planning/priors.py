"""What a state that is not terminal may be worth, before anything is known about it."""

import math
from dataclasses import dataclass

from mdpdsl.model.objective import Objective
from mdpdsl.model.ranges import Interval, Ranges


@dataclass(frozen=True)
class Priors:
    objective: Objective
    ranges: Ranges
    given: Interval  # the user's own bounds

    def at(self, step: int) -> Interval:
        reward, terminal, final = self.ranges
        horizon = self.objective.horizon
        left = horizon - step if horizon else math.inf
        least = -self._most(-reward.low, -terminal.low if terminal else None, -final.low, left)
        most = self._most(reward.high, terminal.high if terminal else None, final.high, left)
        if endless := self.objective.endless_reward:
            least, most = min(least, endless), max(most, endless)
        return Interval(max(least, self.given.low), min(most, self.given.high))

    def _most(self, reward: float, terminal: float | None, final: float, left: float) -> float:
        """The best reward at every step, until the best ending.

        Each further step moves the total the same way, so the best is to end first or last.
        """
        discount, reward = self.objective.discount, reward if reward > -math.inf else 0.0
        if self.objective.criterion == "average" or discount == 0:
            return _raised([reward], 1)
        steps = left  # each weighted by its discount
        if discount < 1:
            steps = -math.expm1(left * math.log(discount)) / (1 - discount)
        earned = reward * steps if reward else 0.0
        endings = [] if terminal is None else [[reward, discount * terminal]]
        if left == math.inf:
            endings.append([earned])
        else:
            last = final if terminal is None else max(final, terminal)
            endings.append([earned, last if math.isinf(last) else discount**left * last])
        # Never ending may be worth minus infinity, but an upper bound has to be a number.
        bounds = (_raised(terms, steps) for terms in endings if -math.inf not in terms)
        return max(bounds, default=0.0)


def _raised(terms: list[float], steps: float) -> float:
    """A sum, with room for the rounding in rewards and in each step's probabilities."""
    share = 1e-12 + (1e-14 * steps if math.isfinite(steps) else 0.0)
    return float(sum(terms) + share * sum(map(abs, terms)))
