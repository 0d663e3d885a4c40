"""What a solver hands back. Numbers have the user's sign: under `minimize` they are costs."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from mdpdsl.core.arrays import ActionIds, Floats
from mdpdsl.model.mdp import MDP, Start


class TraceRow(NamedTuple):
    iteration: int
    residual: float  # the largest change of a value
    error_bound: float
    policy_changes: int
    seconds: float  # since the solve began


class Snapshot(NamedTuple):
    """The state of an algorithm after one iteration, or after one sweep inside an iteration."""

    iteration: int
    values: Floats
    policy: ActionIds
    residual: float
    error_bound: float
    # Set in snapshots of single sweeps. An evaluation sweep follows `policy`. An improvement takes
    # the best actions, and `policy` is the improved one.
    sweep: int | None = None  # counts through all iterations, from 1
    kind: Literal["evaluation", "improvement"] | None = None
    bias: Floats | None = None  # under `average`, up to a constant


class Stages(NamedTuple):
    """A finite horizon's values and policy at each step, both of shape (horizon, states)."""

    values: Floats
    policy: ActionIds


@dataclass(frozen=True, eq=False)
class Answer:
    """Each value is within `error_bound` of the truth, and `policy` earns within it of `values`."""

    mdp: MDP
    algorithm: str
    converged: bool
    tolerance: float
    error_bound: float
    iterations: int
    values: Floats
    policy: ActionIds
    trace: list[TraceRow]
    seconds: float
    snapshots: list[Snapshot] | None = None
    bias: Floats | None = None
    stages: Stages | None = None
    at_floor: bool = False  # whether rounding, and not the algorithm, limited the bound

    @property
    def start_value(self) -> float | None:
        return start_value(self.mdp.start, self.values)


@dataclass(frozen=True, eq=False)
class PolicyAnswer:
    """A given policy's worth beside the optimum."""

    name: str
    own: Answer  # its values; `own.policy` is its most likely action in each state
    optimum: Answer
    loss: Floats  # how much worse than the optimum in each state, never negative
    improved: ActionIds  # greedy for its values; with a horizon, at the first step


def start_value(start: Start | None, values: Floats) -> float | None:
    """The mean of `values` over the start; None without one, or if it mixes both infinities."""
    if start is None:
        return None
    with np.errstate(invalid="ignore"):
        mean = float((start.probability * values[start.states]).sum())
    return None if np.isnan(mean) else mean
