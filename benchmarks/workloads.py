"""The models that are timed."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import mdpdsl
from mdpdsl.model.mdp import MDP

TOLERANCE = 1e-6
MODELS = Path(__file__).parent / "models"


@dataclass(frozen=True)
class Workload:
    name: str
    # The peer's method to try first. It only saves time: slower methods are then cut off early.
    favourite: tuple[str, str]

    @property
    def path(self) -> Path:
        return MODELS / f"{self.name}.mdp"

    def load(self, **params: object) -> MDP:
        return mdpdsl.load(self.path, params=params)


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("inventory", ("QuantEcon", "policy iteration")),
        Workload("savings", ("QuantEcon", "modified policy iteration")),
        Workload("scramble", ("QuantEcon", "modified policy iteration")),
        Workload("perishable", ("QuantEcon", "modified policy iteration")),
        Workload("dense", ("QuantEcon", "modified policy iteration, dense")),
        Workload("maze", ("Storm", "default")),
        Workload("tandem", ("QuantEcon", "policy iteration")),
        Workload("escape", ("Storm", "default")),
        Workload("gambler", ("Storm", "policy iteration")),
        Workload("chain", ("Storm", "policy iteration")),
        Workload("reservoir", ("Storm", "default")),
        Workload("tandem_average", ("Storm", "default")),
    )
}
_only: set[str] = set()


def keep_only(names: Collection[str]) -> None:
    _only.update(names)


def chosen_workloads() -> list[Workload]:
    """All of them, or those that `--only` names."""
    return [each for each in WORKLOADS.values() if not _only or each.name in _only]


def torus(states: int) -> MDP:
    """A model of any size, with ten transitions a state."""
    return mdpdsl.load(MODELS / "torus.mdp", params={"rings": states // 1000})
