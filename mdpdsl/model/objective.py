"""What a model optimises."""

from dataclasses import dataclass, field
from typing import Literal

from mdpdsl.core.diagnostics import Span

Criterion = Literal["discounted", "total", "horizon", "average"]


@dataclass(frozen=True)
class Objective:
    """What to optimise. The discount is below 1 if `discounted`, and 1 if `total` or `average`."""

    criterion: Criterion
    discount: float = 1.0
    horizon: int | None = None
    sense: Literal["max", "min"] = "max"
    span: Span | None = field(default=None, compare=False)  # where a fault of the objective points
    endless: float = (
        0.0  # what a run that never ends gets besides: 0 or an infinity, as it is shown
    )

    @property
    def sign(self) -> float:
        return 1.0 if self.sense == "max" else -1.0

    @property
    def endless_reward(self) -> float:
        """More is better. Under any other criterion, such a run has no end to add it to."""
        return self.sign * self.endless if self.criterion == "total" else 0.0
