"""What `sweep` found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from mdpdsl.analysis.sweep.parameter_sweep import SweepRun
from mdpdsl.model.mdp import MDP


@dataclass(frozen=True, eq=False, repr=False)
class SweepData:
    """A run for each combination of the `axes`' values, the last name changing fastest."""

    mdp: MDP  # as it was before anything was varied
    axes: Mapping[str, Sequence[Any]]
    runs: list[SweepRun]
    measure: Literal["start_value", "mean_value"]  # the latter for a model without a start
    lists_values: bool = False
    part: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.axes)

    @property
    def converged(self) -> bool:
        """False if any run is faulty or stopped early."""
        return all(run.converged for run in self.runs)
