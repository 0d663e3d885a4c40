"""Turns an undiscounted model into one in which going on for ever loses without limit.

1. A loop without rewards becomes one state that may stop for nothing.
2. States whose value is infinite are set aside.
3. A loop whose rewards cancel on average is reshaped into one without rewards, and must be left.
"""

from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Flags, Floats, Indices, Integers, greatest_per_group, largest
from mdpdsl.model.sparse import CANCELLATION, Dynamics
from mdpdsl.solvers.graph.model_graph import EndComponents, ModelGraph, Paths
from mdpdsl.solvers.linalg.system import LinearSolverState
from mdpdsl.solvers.operators.restriction import restricted
from mdpdsl.solvers.operators.sparse import SparseOperator
from mdpdsl.solvers.policy_evaluation.gain import howard
from mdpdsl.solvers.reductions.end_components import Collapse, collapse

_MOST_IMPROVEMENTS = 10_000


class NoLimitError(Exception):
    """The total has no limit from these states."""

    def __init__(self, states: Flags, reason: str) -> None:
        super().__init__(reason)
        self.states, self.reason = states, reason


CANCELLING = "a loop's rewards have both signs and average zero"
BOTH_INFINITIES = "an endless gain and an endless loss are both possible"


@dataclass(frozen=True, eq=False)
class FinitePart:
    """The same states, with the infinite ones made terminal and a potential taken off the rest."""

    dynamics: Dynamics
    origin: Integers  # the original of each choice
    offset: Floats  # the potential, or an infinity
    fixed_choices: Indices  # in the original model, for the infinite states

    def project(self, values: Floats) -> Floats:
        acting, projected = ~self.dynamics.is_terminal, self.dynamics.terminal_value.copy()
        projected[acting] = values[acting] - self.offset[acting]
        return projected

    def lift_values(self, values: Floats) -> Floats:
        return values + self.offset

    def lift(self, choices: Indices) -> Indices:
        lifted, acting = self.fixed_choices.copy(), ~self.dynamics.is_terminal
        lifted[acting] = self.origin[choices[acting]]
        return lifted


class Reduced(NamedTuple):
    dynamics: Dynamics
    stages: list[Collapse | FinitePart]  # from the whole model to `dynamics`
    # Only where some policy never ends: the way out from each state.
    structure: ModelGraph | None = None
    paths: Paths | None = None
    # States of the whole model on cancelling loops. Leaving is as good only if none is below zero.
    cancelling: Flags | None = None
    potential_size: float = 0.0


class Loops(NamedTuple):
    """The end components that a positive reward may make worth staying in."""

    gaining: Flags
    cancelling: Flags
    bias: Floats
    choices: Indices  # earn the gain


def reduce_total(dynamics: Dynamics) -> Reduced:
    stages: list[Collapse | FinitePart] = []
    structure, count = ModelGraph(dynamics), dynamics.state_count
    ends = None
    if dynamics.reward.max(initial=-1.0) >= 0:
        ends = structure.end_components(structure.every_choice)
        if not ends.size:
            return Reduced(dynamics, stages)
        free = ends.inside & (dynamics.reward == 0)
        if free.any():
            free_ends = ends if (free == ends.inside).all() else structure.end_components(free)
            if free_ends.size:
                stages.append(collapse(structure, free_ends, np.zeros(free_ends.size)))
                if free_ends is ends:
                    return Reduced(stages[0].dynamics, stages)
        can_gain = (dynamics.reward[ends.inside] > 0).any()
        if stages:
            dynamics = stages[0].dynamics
            structure = ModelGraph(dynamics)
            ends = structure.end_components(structure.every_choice)
        ends = ends if can_gain else None
    try:
        reduced = _without_infinities(structure, ends, stages)
    except NoLimitError as error:
        raise NoLimitError(_in_whole_model(error.states, stages, count), error.reason) from None
    if reduced.cancelling is None:
        return reduced
    return reduced._replace(cancelling=_in_whole_model(reduced.cancelling, stages, count))


def already_reduced(dynamics: Dynamics) -> Reduced:
    """A part of a reduced model, whose loops are known to lose.

    They must not be judged again: beside a potential, a slight loss would look like cancelling.
    """
    return Reduced(dynamics, [], *_ways_out(dynamics))


def _ways_out(dynamics: Dynamics) -> tuple[ModelGraph, Paths]:
    structure = ModelGraph(dynamics)
    return structure, structure.paths_to(dynamics.is_terminal, structure.every_choice)


def without_sure_wins(reduced: Reduced) -> Reduced:
    """Settle the states that can reach the best ending for certain and for free.

    That takes no arithmetic, so it holds however many steps the way takes.
    """
    dynamics = reduced.dynamics
    if dynamics.reward.max(initial=-1.0) != 0:
        return reduced
    structure, terminal = reduced.structure or ModelGraph(dynamics), dynamics.is_terminal
    best = dynamics.terminal_value[terminal].max()
    winning = structure.avoiding(terminal & (dynamics.terminal_value < best), dynamics.reward == 0)
    if not winning.any():
        return reduced
    won, choices = structure.states_of(winning), dynamics.choice_start[:-1].copy()
    last_to_first = np.flatnonzero(winning)[::-1]
    choices[structure.owner[last_to_first]] = last_to_first
    kept = ~won[structure.owner]
    part = restricted(dynamics, kept)._replace(
        terminal_value=np.where(won, best, dynamics.terminal_value)
    )
    stage = FinitePart(part, np.flatnonzero(kept), np.zeros(len(won)), choices)
    reduced = reduced._replace(dynamics=part, stages=[*reduced.stages, stage])
    if reduced.structure is None:
        return reduced
    structure, paths = _ways_out(part)
    return reduced._replace(structure=structure, paths=paths)


def _in_whole_model(states: Flags, stages: list[Collapse | FinitePart], count: int) -> Flags:
    return (
        states[stages[0].merged] if stages and isinstance(stages[0], Collapse) else states[:count]
    )


def _without_infinities(
    structure: ModelGraph, ends: EndComponents | None, stages: list[Collapse | FinitePart]
) -> Reduced:
    dynamics = structure.dynamics
    terminal = dynamics.is_terminal
    loops = _classify(structure, ends)
    paths, safe = structure.surely_reaching(terminal | loops.gaining | loops.cancelling)
    losing = paths.distance < 0
    if not (losing | loops.gaining | loops.cancelling).any():
        return Reduced(dynamics, stages, structure, paths)

    to_gain = structure.paths_to(loops.gaining, safe)
    gaining = to_gain.distance >= 0
    torn = (structure.paths_to(loops.gaining, structure.every_choice).distance >= 0) & ~gaining
    if torn.any():
        raise NoLimitError(torn, BOTH_INFINITIES)
    structure.head_for(to_gain, safe, loops.choices)
    finite = ~(gaining | losing)
    kept = safe & finite[structure.owner]
    # Nothing leads to the states set aside, and with this value they widen no bound.
    spare = dynamics.terminal_value[terminal].max() if terminal.any() else 0.0
    part = restricted(dynamics, kept)._replace(
        terminal_value=np.where(finite, dynamics.terminal_value, spare)
    )
    structure = ModelGraph(part)
    paths, _ = structure.surely_reaching(part.is_terminal)
    if (paths.distance < 0).any():
        raise NoLimitError((paths.distance < 0) & loops.cancelling, CANCELLING)
    potential = loops.bias * (loops.cancelling & finite)
    offset = np.where(finite, potential, np.where(gaining, np.inf, -np.inf))
    if not (loops.cancelling & finite).any():
        stage = FinitePart(part, np.flatnonzero(kept), offset, loops.choices)
        return Reduced(part, [*stages, stage], structure, paths)

    shaped = SparseOperator(part, 1.0).q_values(potential) - potential[structure.owner]
    size = largest(potential)
    level = (np.abs(shaped) <= 8 * CANCELLATION * size) & loops.cancelling[structure.owner]
    level_ends = structure.end_components(level)
    shaped_part = part._replace(reward=shaped)
    merged = collapse(ModelGraph(shaped_part), level_ends, None)
    stage = FinitePart(shaped_part, np.flatnonzero(kept), offset, loops.choices)
    structure, paths = _ways_out(merged.dynamics)
    on_loop = level_ends.component >= 0
    return Reduced(merged.dynamics, [*stages, stage, merged], structure, paths, on_loop, size)


def _classify(structure: ModelGraph, ends: EndComponents | None) -> Loops:
    """The sign of the best average in each end component. None has only zero rewards by now."""
    dynamics, count = structure.dynamics, structure.dynamics.state_count
    choices = dynamics.choice_start[:-1].copy()
    if ends is None:
        return Loops(np.zeros(count, np.bool_), np.zeros(count, np.bool_), np.zeros(count), choices)

    def whole_components(some: Flags) -> Flags:
        return np.isin(ends.component, ends.component[structure.owner[some]])

    # A loop with no loss and some gain needs no arithmetic, however small the gain.
    lossless = structure.end_components(ends.inside & (dynamics.reward >= 0))
    prizes = lossless.inside & (dynamics.reward > 0)
    gaining = whole_components(prizes)
    for goals, allowed in (
        (lossless.component >= 0, ends.inside),
        (structure.states_of(prizes), lossless.inside),
    ):
        structure.head_for(structure.paths_to(goals, allowed), allowed, choices)
    choices[structure.owner[prizes]] = np.flatnonzero(prizes)

    unsure = whole_components(ends.inside & (dynamics.reward > 0)) & ~gaining
    if not unsure.any():
        return Loops(gaining, unsure, np.zeros(count), choices)
    used = ends.inside & unsure[structure.owner]
    bellman = SparseOperator(restricted(dynamics, used), 1.0)
    group = np.where(unsure, ends.component, -1)

    def per_component(values: Floats) -> Floats:
        return greatest_per_group(group, values, ends.size + 1)[group]

    largest_reward = greatest_per_group(structure.owner[used], np.abs(dynamics.reward[used]), count)
    for evaluated, _, final in islice(
        howard(bellman, bellman.first_choices, LinearSolverState(), hasty=True), _MOST_IMPROVEMENTS
    ):
        backup = bellman.backup(evaluated.bias)
        change = backup.improved - evaluated.bias
        zero = CANCELLATION * per_component(np.maximum(largest_reward, np.abs(evaluated.bias)))
        least, most = -per_component(-change), per_component(change)
        undecided = unsure & (least <= zero) & (most >= -zero)
        if final or not undecided.any():
            break
    if (undecided & (most - least > 4 * zero)).any():
        raise NoLimitError(undecided, f"doubles cannot tell whether {CANCELLING}")
    choices[unsure] = np.flatnonzero(used)[backup.choices[unsure]]
    return Loops(gaining | (unsure & (least > zero)), undecided, evaluated.bias, choices)
