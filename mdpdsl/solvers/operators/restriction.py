"""A model with only some of its choices, down to the Markov chain of one policy."""

import numpy as np

from mdpdsl.core.arrays import Flags, Floats, Indices, Integers, starts_of
from mdpdsl.model.sparse import Dynamics
from mdpdsl.solvers.linalg.chain import Chain
from mdpdsl.solvers.operators.rows import copy_rows, renumbered


def select(dynamics: Dynamics, kept: Integers, choice_start: Indices) -> Dynamics:
    """The `kept` choices, dealt out to states by `choice_start`, and the distributions they use."""
    distribution, rows = renumbered(dynamics, dynamics.distribution[kept])
    outcome_start, listed, probability, run_from, _ = copy_rows(dynamics, rows, keep_runs=True)
    return Dynamics(
        choice_start,
        dynamics.action[kept],
        dynamics.reward[kept],
        distribution,
        outcome_start,
        listed,
        probability,
        dynamics.terminal_value,
        run_from,
    )


def restricted(dynamics: Dynamics, allowed: Flags) -> Dynamics:
    """Only the allowed choices. A state without any becomes terminal."""
    return keeping(dynamics, np.flatnonzero(allowed))


def keeping(dynamics: Dynamics, kept: Integers) -> Dynamics:
    """As `restricted`, from the choices' numbers in increasing order."""
    return select(dynamics, kept, np.searchsorted(kept, dynamics.choice_start).astype(np.uint32))


def with_choices(dynamics: Dynamics, choices: Indices, acting: Flags) -> Dynamics:
    """Each `acting` state with its one choice, and the others terminal."""
    return select(dynamics, choices[acting], starts_of(acting.view(np.uint8)))


def chain_of(dynamics: Dynamics, choices: Indices, acting: Flags) -> Chain:
    """The chain in which the `acting` states take their `choices`, and the others end."""
    start, successor, probability = copy_rows(dynamics, dynamics.distribution[choices[acting]])[:3]
    if len(start) <= len(acting):
        start = start[starts_of(acting.view(np.uint8))]
    return Chain(start, successor, probability)


def rewards_of(dynamics: Dynamics, choices: Indices, acting: Flags) -> Floats:
    """The reward of each acting state's choice, and the terminal value of the others."""
    if not len(dynamics.reward):
        return dynamics.terminal_value.copy()
    return np.where(acting, dynamics.reward.take(choices, mode="clip"), dynamics.terminal_value)


def looping(dynamics: Dynamics) -> Dynamics:
    """Without terminal states: each becomes a loop that earns its value at every step."""
    ends = np.flatnonzero(dynamics.is_terminal)
    places = dynamics.choice_start[ends].astype(np.int64)
    loops = np.arange(len(ends), dtype=np.uint32)
    return Dynamics(
        starts_of(np.maximum(np.diff(dynamics.choice_start), 1)),
        np.insert(dynamics.action, places, 0),
        np.insert(dynamics.reward, places, dynamics.terminal_value[ends]),
        np.insert(dynamics.distribution, places, len(dynamics.outcome_start) - 1 + loops),
        np.append(dynamics.outcome_start, len(dynamics.probability) + 1 + loops),
        np.append(dynamics.successor, ends.astype(np.uint32)),
        np.append(dynamics.probability, np.ones(len(ends))),
        np.zeros(dynamics.state_count),
    )
