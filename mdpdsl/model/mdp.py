"""A compiled model: where the front ends and the solvers meet.

Rewards and terminal values are stored so that more is better. Under `minimize` they are the
negated costs, and `Objective.sign` turns a number back into what the user sees.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mdpdsl.core.arrays import Flags, Floats, Indices, Integers
from mdpdsl.core.diagnostics import Diagnostic, Span
from mdpdsl.core.limits import DEFAULT_LIMITS, Limits
from mdpdsl.model.labels import Actions, States
from mdpdsl.model.objective import Objective
from mdpdsl.model.sparse import Dynamics


class Outcomes(NamedTuple):
    """What may follow some choices, each outcome with its own reward. Successors may repeat."""

    start: Indices  # (choices asked for + 1,)
    successor: Indices
    probability: Floats
    reward: Floats

    @classmethod
    def listed(cls, dynamics: Dynamics, choices: Integers) -> Outcomes:
        """The stored rows of some choices, in which every outcome pays its choice's reward."""
        start, successor, probability = dynamics.gather(choices)
        reward = np.repeat(dynamics.reward[choices], np.diff(start))
        return cls(start, successor, probability, reward)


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


@dataclass(frozen=True)
class ParamsRead:
    """The params that each part of a model's text names itself, not through another param."""

    by_process: frozenset[str] = frozenset()  # states, actions, rewards and the objective
    by_start: frozenset[str] = frozenset()
    by_policies: frozenset[str] = frozenset()
    by_param: Mapping[str, frozenset[str]] = field(default_factory=dict)  # each after what it reads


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
    params_read: ParamsRead = ParamsRead()
    formulas: frozenset[str] = frozenset()  # names from top-level `let`, which may hide built-ins
    grid: Grid | None = None
    warnings: tuple[Diagnostic, ...] = ()
    left_out: tuple[str, ...] = ()  # what its file has besides, such as "the labels a, b"
    limits: Limits = DEFAULT_LIMITS
    has_ruinous_step: bool = False  # a reward is -inf at some step after the first

    # Ways back to the source, set by a front end that has them.
    # Only if actions read `step`: builds one step's dynamics, so that not all are kept at once.
    build_step: Callable[[int], Dynamics] | None = None
    # Only if rewards may differ between a choice's outcomes: takes the choices and the step.
    expand_choices: Callable[[Integers, int], Outcomes] | None = None
    # Only for model text: takes further overrides of params, and a discount or None.
    recompile: Callable[[Mapping[str, Any], float | None], MDP] | None = None

    @cached_property
    def is_terminal(self) -> Flags:
        """Of each state. It is the same at every step."""
        return self.dynamics.is_terminal

    @property
    def terminal_value(self) -> Floats:
        """Of each state; 0 where it is not terminal."""
        return self.dynamics.terminal_value

    @cached_property
    def has_infinities(self) -> bool:
        """Whether a reward, or a terminal, final or endless value, is infinite."""
        numbers = (self.dynamics.reward, self.terminal_value, self.final_value)
        is_ruinous = any(each is not None and each.min(initial=0) == -np.inf for each in numbers)
        return is_ruinous or self.has_ruinous_step or bool(self.objective.endless_reward)

    def dynamics_at(self, step: int) -> Dynamics:
        return self.build_step(step) if self.build_step and step else self.dynamics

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
