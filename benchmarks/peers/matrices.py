"""A model as the peers take it: a sparse row for each choice, and no terminal states."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from benchmarks.timing import Timed
from mdpdsl.core.arrays import Floats, Integers, owners
from mdpdsl.model.mdp import MDP
from mdpdsl.model.objective import Objective
from mdpdsl.solvers.operators.restriction import looping

Clock = Callable[[Callable[[], Any]], Timed[Any]]
# One fresh solve, giving the values with more being better. Only the solving is on the clock.
Method = Callable[[Clock], Timed[Floats]]


class Matrices(NamedTuple):
    objective: Objective
    choice_start: Integers  # (states + 1,)
    transitions: csr_array[np.float64]  # (choices, states)
    reward: Floats  # (choices,) more is better
    terminals: Integers  # each has one choice, a loop
    terminal_value: Floats  # (terminals,) under a discount, the loop's reward earns it

    @property
    def state_count(self) -> int:
        return len(self.choice_start) - 1

    @property
    def state_of_choice(self) -> Integers:
        return owners(self.choice_start).astype(np.int64)


def matrices_of(mdp: MDP) -> Matrices:
    dynamics, objective = mdp.dynamics, mdp.objective
    terminals = np.flatnonzero(dynamics.is_terminal)
    if mdp.build_step or (mdp.final_value is not None and mdp.final_value.any()):
        raise ValueError("not every peer takes a model that reads `step` or has a final value")
    worth = dynamics.terminal_value
    dynamics = looping(dynamics._replace(terminal_value=(1 - objective.discount) * worth))
    columns, starts = (
        each.astype(np.int32) for each in (dynamics.successor, dynamics.outcome_start)
    )
    shape = (len(starts) - 1, dynamics.state_count)
    distributions = csr_array((dynamics.probability, columns, starts), shape=shape)
    distributions.sort_indices()
    return Matrices(
        objective,
        dynamics.choice_start.astype(np.int64),
        distributions[dynamics.distribution.astype(np.int32)],
        dynamics.reward,
        terminals,
        worth[terminals],
    )
