"""How closely a policy's linear system must be solved while the policy still changes."""

import math

EVALUATION_SHARE = 0.03  # of the Bellman residual, that an evaluation may leave


class Forcing:
    """A system magnifies what is left unsolved, so a fixed share of the residual could run away.

    Hence the goal never grows, and shrinks whenever the residual does not.
    """

    def __init__(self, loosest: float = math.inf) -> None:
        self._goal, self._residual = loosest, math.inf

    def goal(self, residual: float) -> float:
        if not residual < self._residual:
            self._goal /= 2
        self._goal, self._residual = min(self._goal, EVALUATION_SHARE * residual), residual
        return self._goal
