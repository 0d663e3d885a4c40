"""What a planner may ask of a model, whether or not its states are listed."""

from typing import NamedTuple, Protocol

from mdpdsl.core.arrays import Flags, Floats, Indices, Integers
from mdpdsl.core.limits import Limits
from mdpdsl.model.objective import Objective


class Expansion(NamedTuple):
    """What may follow some states. A state is a row of integers.

    More is better: under `minimize`, rewards and values are negated costs.
    """

    choice_start: Indices  # (states + 1,) a state without choices is terminal
    action: Integers  # (choices, any width) rows that `action_label` reads
    reward: Floats  # (choices,) expected
    outcome_start: Indices  # (choices + 1,)
    successor: Integers  # (outcomes, width) each at most once in a choice
    probability: Floats  # (outcomes,)
    terminal_value: Floats  # (states,) 0 where the state is not terminal


class OnDemandModel(Protocol):
    """`states` has the shape (states, width). What a row means is the model's own affair: two rows
    are the same state exactly if they are equal."""

    name: str | None
    objective: Objective
    limits: Limits

    def start(self) -> tuple[Integers, Floats] | None:
        """The start states and their probabilities, or None without a start."""

    def terminal(self, states: Integers) -> tuple[Flags, Floats]:
        """Which states are terminal, and their values (0 for the others)."""

    def final_value(self, states: Integers) -> Floats:
        """With a horizon: each state's worth after the last step, terminal states included."""

    def expand(self, states: Integers, step: int = 0) -> Expansion:
        """The choices of the states, in their order, and each choice's outcomes."""

    def action_label(self, action: Integers) -> str:
        """The label of a row of `Expansion.action`."""
