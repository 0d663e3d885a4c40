"""How closely a policy's linear system must be solved while the policy still changes."""

import math

EVALUATION_SHARE = 0.03  # of the Bellman residual, that an evaluation may leave


class Forcing:
    """A system magnifies what is left unsolved, so with a share alone the residual could run away.

    Hence a ceiling: the least residual so far, halved whenever the residual does not shrink.
    """

    def __init__(self) -> None:
        self._ceiling = self._residual = math.inf

    def goal(self, residual: float) -> float:
        if not residual < self._residual:
            self._ceiling /= 2
        self._ceiling, self._residual = min(self._ceiling, residual), residual
        return min(EVALUATION_SHARE * residual, self._ceiling)
