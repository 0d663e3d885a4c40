"""How to solve."""

from dataclasses import dataclass
from typing import Literal

from mdpdsl.core.arrays import Floats
from mdpdsl.model.mdp import Policy

Evaluation = Literal["exact", "sweeps"]

RELATIVE_TOLERANCE = 1e-6
DEFAULT_MAX_ITERATIONS = 1_000_000
DEFAULT_SWEEPS = 5


@dataclass(frozen=True)
class Settings:
    algorithm: str = "auto"  # a name in the registry
    tolerance: float | None = None
    theta: float | None = None
    max_iterations: int = DEFAULT_MAX_ITERATIONS
    sweeps: int = DEFAULT_SWEEPS
    initial_policy: Policy | None = None
    evaluation: Evaluation = "exact"  # how policy iteration and `evaluate` find a policy's values
    in_place: bool = False  # a sweep uses each new value at once, in state order
    snapshots: Literal["iterations", "sweeps"] | None = None
    # A similar model's values, in the user's sign. `auto` starts from them where that is sound.
    guess: Floats | None = None
