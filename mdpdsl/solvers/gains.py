"""A policy's long-run average (its gain) and its bias, and Howard's iteration over them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Flags, Floats, Indices, greatest_per_group, largest
from mdpdsl.solvers.bellman import Backup, Bellman
from mdpdsl.solvers.bellman_loops import TIE
from mdpdsl.solvers.chain import Chain, rewards_of
from mdpdsl.solvers.forcing import Forcing
from mdpdsl.solvers.linear import Experience, LinearSystem
from mdpdsl.solvers.structure import EndComponents, Structure

_ROUGH_STEPS = 40
_MOST_LENIENCY = 1e4
_RULED_OUT = -1e290  # the reward of a choice that would lower the gain


class Worth(NamedTuple):
    gain: Floats
    bias: Floats  # with several recurrent classes it has mean zero in each; with one, any level


def worth_of(
    chain: Chain,
    rewards: Floats,
    near: Worth | None = None,
    goal: float = 0.0,
    experience: Experience | None = None,
) -> Worth:
    """`near` is a guess, and `goal` a residual that is small enough."""
    count = chain.state_count
    classes = chain.graph.closed_classes()
    recurrent = classes >= 0
    members = np.flatnonzero(recurrent)
    last_member = np.zeros(count, np.uint32)
    last_member[classes[members]] = members
    anchor = np.where(recurrent, last_member[classes], np.arange(count, dtype=np.uint32))
    if (anchor[members] == (only := members[-1])).all():
        system = LinearSystem(chain, 1.0, None, experience, np.full(count, only, np.uint32))
        guess = None if near is None else near.bias + (near.gain[only] - near.bias[only])
        bias = system.solve(rewards, guess, goal)
        return Worth(np.full(count, bias[only]), bias)

    inside = LinearSystem(chain.only(recurrent), 1.0, anchor=anchor)
    bias = inside.solve(rewards * recurrent)
    gain, bias = bias[anchor], bias - inside.solve(bias)[anchor]
    outside = LinearSystem(chain.only(~recurrent), 1.0)
    # Measured from one class's gain, so that equal gains come out exactly equal.
    base = gain[only]
    gain = np.where(recurrent, gain, base + outside.solve((gain - base) * recurrent))
    return Worth(gain, outside.solve(np.where(recurrent, bias, rewards - gain)))


def chain_and_rewards(bellman: Bellman, choices: Indices) -> tuple[Chain, Floats]:
    dynamics, acting = bellman.dynamics, ~bellman.is_terminal
    return Chain.of(dynamics, choices, acting), rewards_of(dynamics, choices, acting) * acting


def centred_worth(bellman: Bellman, choices: Indices, near: Worth, experience: Experience) -> Worth:
    """The bias with mean zero in each recurrent class. Its mean is the gain that it would earn."""
    chain, rewards = chain_and_rewards(bellman, choices)
    gain, bias = worth_of(chain, rewards, near, 0.0, experience)
    return Worth(gain, bias - worth_of(chain, bias, None, 1e-12 * largest(bias), experience).gain)


def gain_margin(gain: Floats, bias: Floats) -> float:
    """Gains this close differ only by the rounding of the system that gave them."""
    return TIE * (16 * largest(gain) + largest(bias) / 4)


def keeping_gain(bellman: Bellman, gain: Floats, bias: Floats, leniency: float = 1.0) -> Bellman:
    """The operator over only the choices that lead to the best gain."""
    margin = leniency * gain_margin(gain, bias)
    if np.ptp(gain) <= margin:
        return bellman
    dynamics = bellman.dynamics
    ahead = bellman.expected(gain)[dynamics.distribution]
    best = greatest_per_group(bellman.owner, ahead, bellman.state_count)
    reward = np.where(ahead >= best[bellman.owner] - margin, dynamics.reward, _RULED_OUT)
    return Bellman(dynamics._replace(reward=reward), 1.0, bellman.noise)


def howard(
    bellman: Bellman,
    choices: Indices,
    experience: Experience,
    hasty: bool,
    near: Worth | None = None,
    goal: float = 0.0,
) -> Iterator[tuple[Worth, Backup, bool]]:
    """Each policy's worth, the backup that improves it, and whether it is final.

    `hasty` evaluates only as closely as the next improvement needs, and sends a whole end component
    to its best class at once, where the textbook's way gains one step of the way per iteration.
    """
    structure = Structure(bellman.dynamics)
    ends: EndComponents | None = None
    seen: set[int] = set()
    leniency, forcing = 1.0, Forcing()
    while True:
        # Gains about one margin apart tie along some moves and not along others, which can cycle.
        # Then more counts as a tie, and a switch must earn more still, so that it cannot be undone.
        if (fingerprint := hash((choices.tobytes(), goal))) in seen:
            seen, leniency = set(), 16 * leniency
        seen.add(fingerprint)
        worth = near = worth_of(*chain_and_rewards(bellman, choices), near, goal, experience)
        restricted = keeping_gain(bellman, worth.gain, worth.bias, leniency)
        margin = bellman.rounding(max(largest(worth.bias), largest(worth.gain)))
        backup = restricted.backup(worth.bias, choices, margin * leniency**2)
        stable = np.array_equal(backup.choices, choices)
        yield worth, backup, (stable and not goal) or leniency > _MOST_LENIENCY
        choices = backup.choices.copy()
        if goal:
            spread = largest(backup.improved - worth.bias - worth.gain)
            to_the_end = stable or spread <= 1e3 * margin or len(seen) > _ROUGH_STEPS
            goal = 0.0 if to_the_end else forcing.goal(spread)
        if hasty and restricted is not bellman and leniency == 1:
            ends = ends or structure.end_components(structure.every_choice)
            goals = _best_in_component(ends, worth)
            structure.head_for(structure.paths_to(goals, ends.inside), ends.inside, choices)


def _best_in_component(ends: EndComponents, worth: Worth) -> Flags:
    best = greatest_per_group(ends.component, worth.gain, ends.size + 1)
    return worth.gain >= best[ends.component] - gain_margin(worth.gain, worth.bias)
