"""Merging each end component into one state."""

from dataclasses import dataclass

import numpy as np

from mdpdsl.core.arrays import Floats, Indices, Integers, starts_of
from mdpdsl.model.runs import compacted
from mdpdsl.model.sparse import Dynamics
from mdpdsl.solvers.graph.model_graph import EndComponents, ModelGraph
from mdpdsl.solvers.operators.restriction import select


@dataclass(frozen=True, eq=False)
class Collapse:
    """A model with each end component merged into one state, which keeps the choices that leave.

    Where staying is an option, it is a choice that leads to a new terminal state, the last one.
    """

    original: ModelGraph
    ends: EndComponents
    dynamics: Dynamics
    merged: Indices  # the new state of each original one
    origin: Integers  # the original of each new choice, or -1 for staying

    def project(self, values: Floats) -> Floats:
        """Each merged state's greatest value."""
        projected = np.zeros(self.dynamics.state_count)
        projected[self.merged] = -np.inf
        np.maximum.at(projected, self.merged, values)
        return projected

    def lift_values(self, values: Floats) -> Floats:
        return values[self.merged]

    def lift(self, choices: Indices) -> Indices:
        """The original policy that walks to each component's chosen exit, or else stays inside."""
        structure, inside = self.original, self.ends.inside
        lifted = structure.dynamics.choice_start[:-1].copy()
        staying = np.flatnonzero(inside)[::-1]
        lifted[structure.owner[staying]] = staying
        taken = self.origin[choices[~self.dynamics.is_terminal]]
        exits = taken[taken >= 0]
        at_exit = np.zeros(len(lifted), np.bool_)
        at_exit[structure.owner[exits]] = True
        structure.head_for(structure.paths_to(at_exit, inside), inside, lifted)
        lifted[structure.owner[exits]] = exits
        return lifted


def collapse(structure: ModelGraph, ends: EndComponents, stay_reward: Floats | None) -> Collapse:
    """Merge end components. `stay_reward` is what staying in each earns; None forbids it."""
    dynamics = structure.dynamics
    in_end = ends.component >= 0
    leader = np.arange(dynamics.state_count)
    first_member = np.empty(ends.size, np.int64)
    first_member[ends.component[in_end][::-1]] = leader[in_end][::-1]
    leader[in_end] = first_member[ends.component[in_end]]
    is_leader = leader == np.arange(len(leader))
    merged = (np.cumsum(is_leader) - 1)[leader].astype(np.uint32)
    rest = int(is_leader.sum())

    stays = np.zeros(0) if stay_reward is None else stay_reward
    leaving = np.flatnonzero(~ends.inside)
    widened = Dynamics(
        dynamics.choice_start,
        np.append(dynamics.action, np.zeros(len(stays), np.int32)),
        np.append(dynamics.reward, stays),
        np.append(
            dynamics.distribution, np.full(len(stays), len(dynamics.outcome_start) - 1, np.uint32)
        ),
        np.append(dynamics.outcome_start, dynamics.outcome_start[-1] + np.uint32(1)),
        np.append(merged[dynamics.successor], np.uint32(rest)),
        np.append(dynamics.probability, 1.0),
        np.append(dynamics.terminal_value[is_leader], 0.0),
    )
    kept = np.append(leaving, len(dynamics.reward) + np.arange(len(stays)))
    new_owner = merged[np.append(structure.owner[leaving], first_member[: len(stays)])]
    kept = kept[np.argsort(new_owner, kind="stable")]
    choice_start = starts_of(np.bincount(new_owner, minlength=rest + 1))
    origin = np.where(kept < len(dynamics.reward), kept, -1)
    return Collapse(structure, ends, compacted(select(widened, kept, choice_start)), merged, origin)
