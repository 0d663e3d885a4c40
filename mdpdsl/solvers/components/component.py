"""One component as a model of its own, once all that it leads to is solved."""

from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Floats, Indices, Position
from mdpdsl.core.kernels import kernel_helper, uncounted_helper
from mdpdsl.model.operator import q_value
from mdpdsl.model.sparse import Dynamics, successor_of

ONE = np.uint64(1)


class Arithmetic(NamedTuple):
    """What a proof must allow for."""

    epsilon: float  # twice the relative error of one operation
    tie: float  # Q-values this close, relative to their terms, differ only by rounding
    probability_noise: float  # relative, and already in the model
    reward_noise: float  # absolute; never zero, since it also covers underflow


class PartialSolution(NamedTuple):
    """Of every state of the model. A state that is not yet solved has value and error 0."""

    values: Floats
    errors: Floats  # the optimum and what `choices` earn are both within this of the value
    choices: Indices


class Component(NamedTuple):
    """Its states are numbered in the order of the sweeps, and no choice leads to its own state.

    A choice is worth `reward + sum(weight * value[successor])`. The reward includes the value of
    the ways out. The weights include the discount, and with `leaving` they sum to 1.
    """

    choice_start: Indices  # (states + 1,)
    origin: Indices  # (choices,) their numbers in the model
    reward: Floats  # (choices,)
    error: Floats  # (choices,) of the reward
    leaving: Floats  # (choices,)
    outcome_start: Indices  # (choices + 1,)
    successor: Indices
    weight: Floats
    rounding: float  # of a Q-value, relative to the sum of its terms' sizes


@uncounted_helper
def on_leaving(
    dynamics: Dynamics,
    discount: float,
    arithmetic: Arithmetic,
    solved: PartialSolution,
    state: Position,
    choice: Position,
) -> tuple[float, float, float, float]:
    """A choice that is repeated until it leaves its state.

    Returns its Q-value, the size of that value's terms, its error, and the factor that the repeats
    put on each chance. Nothing is subtracted from 1, so a rare exit keeps all its digits.
    """
    row, reward = dynamics.distribution[choice], dynamics.reward[choice]
    first, last = dynamics.outcome_start[row], dynamics.outcome_start[row + ONE]
    staying = moving = mean = size = carried = 0.0
    for outcome in range(np.uint64(first), np.uint64(last)):
        successor, chance = successor_of(dynamics, row, outcome), dynamics.probability[outcome]
        if successor == state:
            staying += chance
        else:
            value = solved.values[successor]
            moving += chance
            mean += chance * value
            size += chance * abs(value)
            carried += chance * solved.errors[successor]
    leaving = moving + (1 - discount) * staying
    if leaving == 0:
        return (reward * np.inf if reward else reward), 0.0, 0.0, 0.0
    repeats, mass = 1 / leaving, moving + staying
    size = q_value(abs(reward) * mass, discount, size) * repeats
    carried = q_value(arithmetic.reward_noise, discount, carried) * repeats
    # A certain move has next to no arithmetic, which tells in a long countdown.
    operations = 2 if last - first == 1 and moving == 1 else int(last - first) + 5
    rounding = operations * arithmetic.epsilon + 2 * arithmetic.probability_noise
    q = q_value(reward * mass, discount, mean) * repeats
    return q, size, carried + rounding * (size + carried), repeats


@kernel_helper
def extract(
    dynamics: Dynamics,
    discount: float,
    arithmetic: Arithmetic,
    solved: PartialSolution,
    states: Indices,
    position: Indices,
) -> Component:
    """`states` have consecutive positions, and all other successors have earlier ones."""
    choices = outcomes = longest = 0
    for state in states:
        for choice in range(dynamics.choice_start[state], dynamics.choice_start[state + ONE]):
            row = dynamics.distribution[choice]
            length = int(dynamics.outcome_start[row + ONE] - dynamics.outcome_start[row])
            choices, outcomes, longest = choices + 1, outcomes + length, max(longest, length)
    number = solved.values.dtype
    part = Component(
        np.zeros(len(states) + 1, np.uint32),
        np.empty(choices, np.uint32),
        np.empty(choices, number),
        np.empty(choices, number),
        np.empty(choices, number),
        np.zeros(choices + 1, np.uint32),
        np.empty(outcomes, np.uint32),
        np.empty(outcomes, number),
        (2 * longest + 8) * arithmetic.epsilon + 2 * arithmetic.probability_noise,
    )
    _fill_in(dynamics, discount, arithmetic, solved, states, position, part)
    return part


@uncounted_helper
def _fill_in(
    dynamics: Dynamics,
    discount: float,
    arithmetic: Arithmetic,
    solved: PartialSolution,
    states: Indices,
    position: Indices,
    part: Component,
) -> None:
    base = position[states[0]]
    new = at = np.uint64(0)
    for place in range(len(states)):
        state = states[place]
        first, last = dynamics.choice_start[state], dynamics.choice_start[state + ONE]
        for own in range(np.uint64(first), np.uint64(last)):
            q, _, error, repeats = on_leaving(dynamics, discount, arithmetic, solved, state, own)
            if repeats == 0 and q < 0:
                continue
            row, leaving = dynamics.distribution[own], 0.0
            begin, end = dynamics.outcome_start[row], dynamics.outcome_start[row + ONE]
            for outcome in range(np.uint64(begin), np.uint64(end)):
                successor = successor_of(dynamics, row, outcome)
                chance = dynamics.probability[outcome] * repeats
                if position[successor] < base:
                    leaving += chance
                    continue
                leaving += (1 - discount) * chance
                if successor != state:
                    part.successor[at] = position[successor] - base
                    part.weight[at] = discount * chance
                    at += ONE
            part.origin[new], part.reward[new], part.error[new] = own, q, error
            part.leaving[new] = leaving if repeats else leaving + 1
            new += ONE
            part.outcome_start[new] = at
        part.choice_start[place + 1] = new


@uncounted_helper
def weighted_sum(part: Component, choice: Position, values: Floats) -> float:
    total = 0.0
    first, last = part.outcome_start[choice], part.outcome_start[choice + ONE]
    for at in range(np.uint64(first), np.uint64(last)):
        total += part.weight[at] * values[part.successor[at]]
    return total


@uncounted_helper
def choices_of(part: Component, state: Position) -> tuple[np.uint64, np.uint64]:
    return np.uint64(part.choice_start[state]), np.uint64(part.choice_start[state + ONE])
