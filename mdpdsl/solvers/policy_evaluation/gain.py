"""A policy's long-run average (its gain) and its bias, and Howard's iteration over them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Flags, Floats, Indices, greatest_per_group, largest
from mdpdsl.model.operator import TIE, Backup
from mdpdsl.solvers.graph.model_graph import EndComponents, ModelGraph
from mdpdsl.solvers.linalg.chain import Chain
from mdpdsl.solvers.linalg.forcing import Forcing
from mdpdsl.solvers.linalg.system import LinearSolverState, LinearSystem
from mdpdsl.solvers.operators.restriction import chain_of, rewards_of
from mdpdsl.solvers.operators.sparse import SparseOperator

_ROUGH_STEPS = 40
_MOST_LENIENCY = 1e4
_NOISE = 8  # rounding errors
_RULED_OUT = -1e290  # the reward of a choice that would lower the gain


class GainAndBias(NamedTuple):
    gain: Floats
    bias: Floats  # with several recurrent classes it has mean zero in each; with one, any level


def gain_and_bias(
    chain: Chain,
    rewards: Floats,
    near: GainAndBias | None = None,
    goal: float = 0.0,
    solver_state: LinearSolverState | None = None,
) -> GainAndBias:
    """`near` is a guess, and `goal` a residual that is small enough."""
    count = chain.state_count
    classes = chain.graph.closed_classes()
    recurrent = classes >= 0
    members = np.flatnonzero(recurrent)
    last_member = np.zeros(count, np.uint32)
    last_member[classes[members]] = members
    anchor = np.where(recurrent, last_member[classes], np.arange(count, dtype=np.uint32))
    if (anchor[members] == (only := members[-1])).all():
        system = LinearSystem(chain, 1.0, None, solver_state, np.full(count, only, np.uint32))
        guess = None if near is None else near.bias + (near.gain[only] - near.bias[only])
        bias = system.solve(rewards, guess, goal)
        return GainAndBias(np.full(count, bias[only]), bias)

    inside = LinearSystem(chain.only(recurrent), 1.0, anchor=anchor)
    bias = inside.solve(rewards * recurrent)
    gain, bias = bias[anchor], bias - inside.solve(bias)[anchor]
    outside = LinearSystem(chain.only(~recurrent), 1.0)
    # Measured from one class's gain, so that equal gains come out exactly equal.
    base = gain[only]
    gain = np.where(recurrent, gain, base + outside.solve((gain - base) * recurrent))
    return GainAndBias(gain, outside.solve(np.where(recurrent, bias, rewards - gain)))


def chain_and_rewards(bellman: SparseOperator, choices: Indices) -> tuple[Chain, Floats]:
    dynamics, acting = bellman.dynamics, ~bellman.is_terminal
    return chain_of(dynamics, choices, acting), rewards_of(dynamics, choices, acting) * acting


def centred_bias(
    bellman: SparseOperator, choices: Indices, near: GainAndBias, solver_state: LinearSolverState
) -> GainAndBias:
    """The bias with mean zero in each recurrent class. Its mean is the gain that it would earn."""
    chain, rewards = chain_and_rewards(bellman, choices)
    gain, bias = gain_and_bias(chain, rewards, near, 0.0, solver_state)
    return GainAndBias(
        gain, bias - gain_and_bias(chain, bias, None, 1e-12 * largest(bias), solver_state).gain
    )


def gain_margin(gain: Floats, bias: Floats) -> float:
    """Gains this close differ only by the rounding of the system that gave them."""
    return TIE * (16 * largest(gain) + largest(bias) / 4)


def keeping_gain(
    bellman: SparseOperator, gain: Floats, bias: Floats, leniency: float = 1.0
) -> SparseOperator:
    """The operator over only the choices that lead to the best gain."""
    margin = leniency * gain_margin(gain, bias)
    if np.ptp(gain) <= margin:
        return bellman
    dynamics = bellman.dynamics
    ahead = bellman.expectation(gain)
    best = greatest_per_group(bellman.owner, ahead, bellman.state_count)
    reward = np.where(ahead >= best[bellman.owner] - margin, dynamics.reward, _RULED_OUT)
    return SparseOperator(dynamics._replace(reward=reward), 1.0, bellman.noise)


def howard(
    bellman: SparseOperator,
    choices: Indices,
    solver_state: LinearSolverState,
    hasty: bool,
    near: GainAndBias | None = None,
    goal: float = 0.0,
) -> Iterator[tuple[GainAndBias, Backup, bool]]:
    """Each policy's gain and bias, the backup that improves it, and whether it is final.

    `hasty` evaluates only as closely as the next improvement needs, and sends a whole end component
    to its best class at once, where the textbook's way gains one step of the way per iteration.
    """
    structure = ModelGraph(bellman.dynamics)
    ends: EndComponents | None = None
    seen: set[int] = set()
    leniency, forcing = 1.0, Forcing()
    while True:
        # Gains about one margin apart tie along some moves and not along others, which can cycle.
        # Then more counts as a tie, and a switch must earn more still, so that it cannot be undone.
        if (fingerprint := hash((choices.tobytes(), goal))) in seen:
            seen, leniency = set(), 16 * leniency
        seen.add(fingerprint)
        evaluated = near = gain_and_bias(
            *chain_and_rewards(bellman, choices), near, goal, solver_state
        )
        restricted = keeping_gain(bellman, evaluated.gain, evaluated.bias, leniency)
        margin = bellman.rounding(max(largest(evaluated.bias), largest(evaluated.gain)))
        backup = restricted.backup(evaluated.bias, choices, margin * leniency**2)
        stable = np.array_equal(backup.choices, choices)
        spread = largest(backup.improved - evaluated.bias - evaluated.gain)
        # Among very many states, a few always seem to gain by the noise of the evaluation.
        is_noise = hasty and restricted is bellman and spread <= _NOISE * margin
        yield evaluated, backup, ((stable or is_noise) and not goal) or leniency > _MOST_LENIENCY
        choices = backup.choices.copy()
        if goal:
            to_the_end = stable or spread <= 1e3 * margin or len(seen) > _ROUGH_STEPS
            goal = 0.0 if to_the_end else forcing.goal(spread)
        if hasty and restricted is not bellman and leniency == 1:
            ends = ends or structure.end_components(structure.every_choice)
            goals = _best_in_component(ends, evaluated)
            structure.head_for(structure.paths_to(goals, ends.inside), ends.inside, choices)


def _best_in_component(ends: EndComponents, evaluated: GainAndBias) -> Flags:
    best = greatest_per_group(ends.component, evaluated.gain, ends.size + 1)
    return evaluated.gain >= best[ends.component] - gain_margin(evaluated.gain, evaluated.bias)
