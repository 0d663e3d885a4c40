"""The seam between a model and all that is done with it.

With rewards r, transition probabilities P and the discount g, the Bellman operator T is

    (T v)(s) = max over the actions a of s of q(s, a),    q(s, a) = r(s, a) + g * (P(s, a) v)

and a terminal state keeps its value. Taking the expectation P v and choosing the action are
separate steps. Numbers are rewards throughout: under `minimize` they are the negated costs.
"""

from typing import NamedTuple, Protocol

from mdpdsl.core.arrays import ActionIds, Flags, Floats, Indices, Integers
from mdpdsl.core.kernels import kernel_helper
from mdpdsl.model.mdp import Outcomes
from mdpdsl.model.sparse import Dynamics

TIE = 2.0**-44  # Q-values this close, relative to their terms, differ only by rounding


@kernel_helper
def q_value[T: (float, Floats)](reward: T, discount: float, expected: T) -> T:
    """The backup of one choice or of many, from the expected value of the next state."""
    return reward + discount * expected


class Backup(NamedTuple):
    """One application of T to `values`. Each array has the shape (states,)."""

    values: Floats
    improved: Floats  # T v
    # The choice that each state takes, in the operator's own numbering: see `actions_of`.
    choices: Indices
    low: float  # the least of (Q-value of the choice taken) - value
    high: float  # the greatest of improved - value
    rounding: float  # no computed Q-value minus value is further than this from the exact one

    @property
    def residual(self) -> float:
        return max(self.high, -self.low)


class Choices(NamedTuple):
    """The actions of some states, end to end, in the order in which ties are broken."""

    start: Indices  # (states asked for + 1,) a terminal state has an empty run
    action: ActionIds  # (choices,)
    reward: Floats  # (choices,) expected


class PolicyOperator(Protocol):
    """The Markov chain of a deterministic policy. Vectors have the shape (states,).

    The process ends in a terminal state: its row of the matrix is zero.
    """

    def reward(self) -> Floats:
        """The expected reward of each state's action, or its value if it is terminal."""

    def matvec(self, values: Floats) -> Floats:
        """P v: the expected value of the next state."""

    def rmatvec(self, shares: Floats) -> Floats:
        """d P: where a distribution over the states is one step later."""


class BellmanOperator(Protocol):
    """One step of a model. `states` are positions in `MDP.states`, and None means all of them."""

    @property
    def discount(self) -> float: ...

    @property
    def state_count(self) -> int: ...

    @property
    def is_terminal(self) -> Flags: ...

    @property
    def has_terminals(self) -> bool: ...

    @property
    def terminal_value(self) -> Floats:
        """Of each state; 0 where it is not terminal."""

    def backup(self, values: Floats, keep: Indices | None = None, margin: float = 0.0) -> Backup:
        """Take each state's first best choice, or that in `keep` if none beats it by `margin`.

        `values` must be finite, and must not be changed in place afterwards.
        """

    def with_first_ties(self, backup: Backup) -> Backup:
        """The same backup, taking each state's first choice among those tied within rounding."""

    def rounding(self, magnitude: float) -> float:
        """The error of a backup in which no value, old or new, is larger than `magnitude`."""

    def actions_of(self, choices: Indices) -> ActionIds:
        """A backup's choices as a policy: an action for each state, or NO_ACTION."""

    def choices(self, states: Integers | None = None) -> Choices: ...

    def expectation(self, values: Floats, states: Integers | None = None) -> Floats:
        """P v for each of `choices(states)`."""

    def q_values(self, values: Floats, states: Integers | None = None) -> Floats:
        """The Q-value of each of `choices(states)`."""

    def transitions(self, states: Integers) -> tuple[Indices, Indices, Floats]:
        """The row of P for each of `choices(states)`: starts, distinct successors and chances."""

    def outcomes(self, states: Integers, actions: ActionIds) -> Outcomes:
        """What may follow each of these pairs, with the rewards as they are really paid."""

    def narrowed(self, states: Integers, actions: ActionIds) -> BellmanOperator:
        """With only these pairs, as far as they exist. A state left without any is terminal."""

    def fix(self, policy: ActionIds) -> PolicyOperator:
        """The chain of a policy. The process ends wherever that has NO_ACTION."""

    def explicit(self) -> Dynamics:
        """All transitions as arrays, for methods that need the model's graph or its matrix."""
