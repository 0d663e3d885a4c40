"""What an algorithm iterates on, and how its iterates become proved answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Floats, Indices
from mdpdsl.model.operator import Backup
from mdpdsl.solvers.graph.model_graph import Paths
from mdpdsl.solvers.operators.sparse import SparseOperator


class Iterate(NamedTuple):
    """An algorithm's values after an iteration, as the backup that looks one step on from them."""

    backup: Backup
    residual: float | None = None  # the largest change of a value, if the algorithm knows it
    policy_changes: int | None = None  # likewise
    # The values are right only up to a constant, which the proof may add.
    relative: bool = False
    # The textbook's own stopping rule, in place of "the residual is below theta".
    meets_theta: bool | None = None
    exhausted: bool = False  # another iteration would change nothing
    provisional: bool = False  # go on even if the bound is met: the policy is not ready
    # A sweep inside an iteration, yielded only for snapshots: the choices that it followed.
    followed: Indices | None = None
    gain: Floats | None = None  # under `average`, where the backup is of the bias


Iterates = Iterator[Iterate]


class Estimate(NamedTuple):
    """The optimum is within `bound` of `values`, and so is what following `choices` earns."""

    values: Floats
    choices: Indices
    bound: float
    errors: Floats | None = None  # for each state, where some are below `bound`
    bias: Floats | None = None  # under `average`

    @property
    def errors_or_bound(self) -> Floats:
        return np.full(len(self.values), self.bound) if self.errors is None else self.errors


class Problem(ABC):
    """An operator to iterate, with the proof that belongs to the objective."""

    def __init__(self, bellman: SparseOperator) -> None:
        self.bellman = bellman
        self.whole = bellman  # of the model as it was given, where `bellman` is of a reduced one
        # Only where some policy may never end: the ways to the end, and a policy that takes them.
        self.paths: Paths | None = None
        self.sure_choices: Indices | None = None

    @property
    def order(self) -> Indices | None:
        """The states with successors early, if that is known."""
        return None if self.paths is None else self.paths.order

    def residual_for(self, wanted: float, backup: Backup) -> float:
        """About the residual that proves a bound of `wanted`."""
        return wanted * (1 - self.bellman.discount or 1.0)

    @property
    def zero_values(self) -> Floats:
        """Where the textbook starts: terminal states at their value and the rest at zero."""
        return self.bellman.terminal_value.copy()

    def unsettled(self, iterate: Iterate) -> float:
        """The part of the Bellman residual that more iterations would remove."""
        backup = iterate.backup
        return (backup.high - backup.low) / 2 if iterate.relative else backup.residual

    @abstractmethod
    def estimate(self, iterate: Iterate, wanted: float, last: bool = False) -> Estimate:
        """Prove a bound. A costly proof may wait until `wanted` is in reach, or for the `last`."""

    def conclude(self, iterate: Iterate, estimate: Estimate, allowed: float) -> Estimate:
        """The final estimate, which takes first ties if the bound stays within `allowed`."""
        tidy = self.bellman.with_first_ties(iterate.backup)
        if np.array_equal(tidy.choices, estimate.choices):
            return estimate
        tidied = self.estimate(iterate._replace(backup=tidy), allowed, last=True)
        return tidied if tidied.bound <= allowed else estimate

    def ending(self, choices: Indices, fallback: Indices | None = None) -> Indices:
        """`choices`, mended with `fallback` wherever they would have no finite value."""
        return choices

    def plausible(self, values: Floats) -> Floats | None:
        """A policy's computed values, kept within what it could earn; None if they mean nothing."""
        return np.where(self.bellman.is_terminal, self.bellman.terminal_value, values)

    def lifted(self, estimate: Estimate, allowed: float = 0.0) -> Estimate:
        """The estimate for the whole model. `allowed` is as in `conclude`."""
        return estimate

    def simplified(self) -> Problem:
        """The same problem, with all that the graph can settle taken out."""
        return self

    def with_operator(self, bellman: SparseOperator) -> Problem:
        """The problem of `bellman`, which differs from its own only by a potential."""
        return type(self)(bellman)

    def reduced_values(self, values: Floats) -> Floats:
        """The inverse of `whole_values`."""
        return values

    def whole_values(self, values: Floats) -> Floats:
        """The values of the whole model, where the algorithm iterates on a reduced one."""
        return values

    def whole_choices(self, choices: Indices) -> Indices:
        return choices

    def reduced_weights(self, weights: Floats) -> Floats:
        """A policy of the whole model as one that the algorithm can start from."""
        return weights


# An algorithm that a proof may call on a problem of its own: it takes first values and a tolerance.
type Optimiser = Callable[[Problem, Floats, float], Iterates]
