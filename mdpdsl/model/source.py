"""A model that is asked about a few states at a time, and so need not list them all."""

from typing import NamedTuple, Protocol

from mdpdsl.core.arrays import Flags, Floats, Indices, Integers
from mdpdsl.core.limits import Limits
from mdpdsl.model.labels import States
from mdpdsl.model.objective import Objective
from mdpdsl.model.ranges import Ranges


class Expansion(NamedTuple):
    """What may follow some states. A state is a row: the source's own key of it.

    More is better: under `minimize`, rewards and values are negated costs.
    """

    choice_start: Indices  # (states + 1,) a state without choices is terminal
    action: Integers  # (choices, columns) the source's own key of each action
    reward: Floats  # (choices,) expected
    outcome_start: Indices  # (choices + 1,)
    successor: Integers  # (outcomes, columns) each at most once in a choice
    probability: Floats  # (outcomes,)
    terminal_value: Floats  # (states,) 0 where the state is not terminal


class StateSource(Protocol):
    """`states` has the shape (states, columns). Each row is the source's own key of a state: two
    rows are the same state exactly if they are equal."""

    name: str | None
    objective: Objective
    limits: Limits
    ranges: Ranges

    def start(self) -> tuple[Integers, Floats] | None:
        """The start states and their probabilities, if the model has a start."""

    def terminal(self, states: Integers) -> tuple[Flags, Floats]:
        """Which states are terminal, and their values (0 for the others)."""

    def final_value(self, states: Integers) -> Floats:
        """With a horizon: each state's value after the last step, terminal states included."""

    def expand(self, states: Integers, step: int) -> Expansion:
        """The choices of the states, in their order, and each choice's outcomes."""

    def action_label(self, action: Integers) -> str:
        """The label of a row of `Expansion.action`."""

    def named(self, states: Integers) -> States: ...

    def find(self, label: str) -> Integers:
        """The state with this label, as an array of one row."""
