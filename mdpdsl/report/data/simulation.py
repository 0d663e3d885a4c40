"""What `simulate` found."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdpdsl.analysis.simulation.estimate import standard_deviation
from mdpdsl.analysis.simulation.sampling import Design, Sample
from mdpdsl.analysis.starts import Origin
from mdpdsl.model.answer import Answer, start_value

LEVELS = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)


class SimulationData:
    """`returns` has each episode's discounted total, or under `average` its mean per step.

    `interval` holds the policy's true value with chance `confidence`, also where episodes were cut
    off. `solved_value` is that value as the solver found it.
    """

    def __init__(
        self, answer: Answer, policy: str, origin: Origin, design: Design, sample: Sample
    ) -> None:
        self.mdp = answer.mdp
        self.policy = policy
        self.start = origin.description
        self.seed = design.seed
        self.confidence = design.confidence
        self.returns = sample.returns
        self.lengths = sample.lengths
        self.mean = float(sample.returns.mean())
        self.std = standard_deviation(sample.returns)
        self.interval = sample.interval
        self.quantiles = quantiles_of(sample.returns)
        self.cut_off = sample.cut_off
        self.trajectories = sample.trajectories
        self.solved_value = start_value(origin.start, answer.values)
        self.answer = answer
        self.sample = sample

    @property
    def converged(self) -> bool:
        return self.answer.converged


def quantiles_of(sample: NDArray[Any]) -> dict[float, Any]:
    """Values that really occurred, so that a coin's median is not halfway between its sides."""
    found = np.quantile(sample, LEVELS, method="inverted_cdf")
    return dict(zip(LEVELS, found.tolist(), strict=True))
