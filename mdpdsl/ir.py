"""The sparse form of a model: where the front ends and the solvers meet.

Rewards and terminal values are stored so that more is better. Under `minimize` they are the
negated costs, and `Objective.sign` turns a number back into what the user sees.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from mdpdsl.arrays import NO_ACTION, ActionIds, Flags, Floats, Indices, Integers, gather_runs
from mdpdsl.diagnostics import Diagnostic, Span
from mdpdsl.kernels import kernel_helper
from mdpdsl.labels import Actions, States
from mdpdsl.limits import DEFAULT_LIMITS, Limits

Criterion = Literal["discounted", "total", "horizon", "average"]

CANCELLATION = 1e-12  # a sum this small beside its largest term is rounding, and counts as zero
LONG_ROW = 32  # entries; from here on, finding a row costs little beside reading it
NO_INDICES: Indices = np.zeros(0, np.uint32)
NO_FLOATS: Floats = np.zeros(0)


@dataclass(frozen=True)
class Objective:
    """What to optimise. The discount is below 1 if `discounted`, and 1 if `total` or `average`."""

    criterion: Criterion
    discount: float = 1.0
    horizon: int | None = None
    sense: Literal["max", "min"] = "max"
    span: Span | None = field(default=None, compare=False)  # where a fault of the objective points

    @property
    def sign(self) -> float:
        return 1.0 if self.sense == "max" else -1.0

    def to_dict(self) -> dict[str, Any]:
        described: dict[str, Any] = {"criterion": self.criterion, "sense": self.sense}
        if self.criterion != "average":
            described["discount"] = self.discount
        if self.horizon is not None:
            described["horizon"] = self.horizon
        return described


class Dynamics(NamedTuple):
    """State -> choices -> a distribution -> successors. A tuple, so that kernels can take it.

    A choice is an action in a state. A state without choices is terminal. Choices may share a
    distribution. Each distribution belongs to some choice, lists a successor at most once, in any
    order, and has positive probabilities that sum to 1 but for rounding. All numbers are finite.
    The arrays have exactly these types, are C-contiguous and are never written to; they keep
    numpy's writeable flag, since numba would compile every kernel again for read-only arrays.

    Where every distribution covers a run of consecutive states, as in a dense model, only its first
    successor may be stored. So one of `listed` and `run_from` is empty: read successors through
    `successor`, `gather` or, in a kernel, `successor_of`.
    """

    choice_start: Indices  # (states + 1,) state s has the choices from [s] up to [s + 1]
    action: ActionIds  # (choices,) a state's choices are in the order in which ties are broken
    reward: Floats  # (choices,) expected
    distribution: Indices  # (choices,)
    outcome_start: Indices  # (distributions + 1,)
    listed: Indices  # (stored transitions,) their successors
    probability: Floats  # (stored transitions,)
    terminal_value: Floats  # (states,) 0 where the state is not terminal
    run_from: Indices = NO_INDICES  # (distributions,) the first successor of each
    moments: Floats = NO_FLOATS  # of long runs, or none: see `mdpdsl.runs`

    @property
    def state_count(self) -> int:
        return len(self.choice_start) - 1

    @property
    def is_terminal(self) -> Flags:
        terminal: Flags = self.choice_start[1:] == self.choice_start[:-1]
        return terminal

    @property
    def transition_count(self) -> int:
        """Counted before sharing."""
        return int(np.diff(self.outcome_start)[self.distribution].sum(dtype=np.int64))

    @property
    def has_runs(self) -> bool:
        return len(self.run_from) > 0

    @property
    def successor(self) -> Indices:
        """Of every stored transition. Runs are written out anew at each call."""
        if not self.has_runs:
            return self.listed
        successor = np.repeat(self.run_from - self.outcome_start[:-1], np.diff(self.outcome_start))
        successor += np.arange(len(successor), dtype=np.uint32)  # undoes any wrapping around
        return successor

    def gather(self, choices: Integers | slice) -> tuple[Indices, Indices, Floats]:
        """The distributions of some choices, end to end: starts, successors and probabilities."""
        rows = self.distribution[choices]
        start, stored = gather_runs(self.outcome_start, rows)
        if not self.has_runs:
            return start, self.listed[stored], self.probability[stored]
        shift = np.repeat(self.run_from[rows] - self.outcome_start[rows], np.diff(start))
        return start, stored.astype(np.uint32) + shift, self.probability[stored]

    def taking(self, actions: ActionIds) -> Flags:
        """Which choices take their state's entry of `actions`."""
        taken: Flags = self.action == np.repeat(actions, np.diff(self.choice_start))
        return taken

    def actions_of(self, choices: Integers) -> ActionIds:
        """The action of each state's choice. The entries of terminal states are ignored."""
        if not len(self.action):
            return np.full(len(choices), NO_ACTION, np.int32)
        actions = self.action.take(choices, mode="clip")
        actions[self.is_terminal] = NO_ACTION
        return actions


class Distributions(NamedTuple):
    """The members of `Dynamics` that hold its distributions."""

    outcome_start: Indices
    listed: Indices
    probability: Floats
    run_from: Indices = NO_INDICES
    moments: Floats = NO_FLOATS


@kernel_helper
def successor_of(dynamics: Dynamics, row: int, outcome: int | np.uint64) -> int:
    """The successor of a stored transition of the distribution `row`."""
    if len(dynamics.run_from):
        along = np.uint32(np.uint64(outcome) - dynamics.outcome_start[row])
        return np.uint32(dynamics.run_from[row] + along)  # type: ignore[return-value]
    return dynamics.listed[outcome]  # type: ignore[no-any-return]


class Outcomes(NamedTuple):
    """What may follow some choices, each outcome with its own reward. Successors may repeat."""

    start: Indices  # (choices asked for + 1,)
    successor: Indices
    probability: Floats
    reward: Floats


class Start(NamedTuple):
    """The states in which the process may start, with positive probabilities."""

    states: Integers
    probability: Floats


@dataclass(frozen=True)
class Policy:
    """`weights(step)` is the chance of each choice of `MDP.dynamics_at(step)` in its state."""

    name: str
    weights: Callable[[int], Floats]
    reads_step: bool = False


@dataclass(frozen=True)
class Grid:
    """The picture of a grid model, whose states have the variables `row` and `col`."""

    rows: tuple[str, ...]  # one character a cell, `#` a wall
    span: Span  # the picture in the text, quotes included


@dataclass(frozen=True, eq=False, repr=False)
class MDP:
    """A validated model, ready to solve."""

    name: str | None
    objective: Objective
    states: States
    actions: Actions
    dynamics: Dynamics  # of the first step, where they depend on the step
    start: Start | None = None
    # With a horizon: each state's worth after the last step, terminal states included.
    final_value: Floats | None = None
    policies: Mapping[str, Policy] = field(default_factory=dict)
    params: Mapping[str, Any] = field(default_factory=dict)  # as plain Python, overrides applied
    formulas: frozenset[str] = frozenset()  # names from top-level `let`, which may hide built-ins
    grid: Grid | None = None
    warnings: tuple[Diagnostic, ...] = ()
    left_out: tuple[str, ...] = ()  # what its file has besides, such as "the labels a, b"
    limits: Limits = DEFAULT_LIMITS

    # Ways back to the source, set by a front end that has them.
    # Only if actions read `step`: builds one step's dynamics, so that not all are kept at once.
    build_step: Callable[[int], Dynamics] | None = None
    # Only if rewards may differ between a choice's outcomes: takes the choices and the step.
    expand_choices: Callable[[Integers, int], Outcomes] | None = None
    # Only for model text: takes further overrides of params, and a discount or None.
    recompile: Callable[[Mapping[str, Any], float | None], "MDP"] | None = None

    def dynamics_at(self, step: int) -> Dynamics:
        return self.build_step(step) if self.build_step and step else self.dynamics

    def outcomes(self, choices: Integers, step: int = 0) -> Outcomes:
        """The real outcomes of some choices of `dynamics_at(step)`."""
        if self.expand_choices:
            return self.expand_choices(choices, step)
        dynamics = self.dynamics_at(step)
        start, successor, probability = dynamics.gather(choices)
        reward = np.repeat(dynamics.reward[choices], np.diff(start))
        return Outcomes(start, successor, probability, reward)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The `model` member of every result."""
        return {
            "name": self.name,
            "states": len(self.states),
            "choices": len(self.dynamics.reward),
            "transitions": self.dynamics.transition_count,
        }

    def __repr__(self) -> str:
        sizes = "{states:,} states, {choices:,} choices".format_map(self.summary)
        return f"<MDP {self.name or 'unnamed'}: {sizes}, {self.objective.criterion}>"
