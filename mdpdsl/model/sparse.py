"""A model's transitions and expected rewards, listed in compressed rows."""

from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import NO_ACTION, ActionIds, Flags, Floats, Indices, Integers, gather_runs
from mdpdsl.core.kernels import uncounted_helper

CANCELLATION = 1e-12  # a sum this small beside its largest term is rounding, and counts as zero
LONG_ROW = 32  # entries; from here on, finding a row costs little beside reading it
NO_INDICES: Indices = np.zeros(0, np.uint32)
NO_FLOATS: Floats = np.zeros(0)


class Dynamics(NamedTuple):
    """State -> choices -> a distribution -> successors. A tuple, so that kernels can take it.

    A choice is an action in a state. A state without choices is terminal. Choices may share a
    distribution. Each distribution belongs to some choice, lists a successor at most once, in any
    order, and has positive probabilities that sum to 1 but for rounding. A reward or a terminal
    value may be -inf, which `solvers.reductions.infinite` keeps from the algorithms.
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
    moments: Floats = NO_FLOATS  # of long runs, or none: see `mdpdsl.model.runs`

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
        if len(self.distribution) == len(self.outcome_start) - 1:
            return len(self.probability)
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


@uncounted_helper
def successor_of(dynamics: Dynamics, row: int, outcome: int | np.uint64) -> int:
    """The successor of a stored transition of the distribution `row`."""
    if len(dynamics.run_from):
        along = np.uint32(np.uint64(outcome) - dynamics.outcome_start[row])
        return np.uint32(dynamics.run_from[row] + along)  # type: ignore[return-value]
    return dynamics.listed[outcome]  # type: ignore[no-any-return]
