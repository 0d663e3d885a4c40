"""What a solver hands back. Numbers have the user's sign: under `minimize` they are costs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from mdpdsl.core.arrays import EPSILON, ActionIds, Floats, finite_part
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
    is_out_of_memory: bool = False  # whether that ended the solve
    own_errors: Floats | None = None  # where states have bounds of their own: see `errors`

    @cached_property
    def errors(self) -> Floats:
        """For each of `values`, a bound with the same meaning as `error_bound`, and no larger."""
        errors = self.error_bound if self.own_errors is None else self.own_errors
        is_exact = self.mdp.is_terminal | (np.isinf(self.values) & (self.error_bound < np.inf))
        return np.where(is_exact, 0.0, errors)

    @property
    def start_error_bound(self) -> float | None:
        if self.mdp.start is None or self.start_value is None:
            return None
        return start_error(self.mdp.start, self.values, self.errors)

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


def start_error(start: Start | None, values: Floats, errors: Floats) -> float | None:
    """A bound on the error of `start_value`, with the rounding of its mean."""
    if start is None:
        return None
    if len(start.states) == 1:
        return float(errors[start.states[0]])
    sizes, errors = np.abs(finite_part(values[start.states])), errors[start.states]
    rounding = EPSILON * (len(sizes).bit_length() + 20)  # numpy adds in pairs, by blocks of 16
    return float((start.probability * (errors + rounding * (sizes + errors))).sum())
