"""The states that the planner has touched, with proved bounds on the value of each.

A node is a state, and with a horizon also a step. The root is node 0. A node that is neither
expanded nor an end is on the fringe, and has only the prior bounds.
"""

import itertools
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from mdpdsl.analysis.planning.priors import Priors
from mdpdsl.core.arrays import Flags, Floats, Indices, Integers
from mdpdsl.model.source import StateSource


class ExplicitGraph(NamedTuple):
    """The envelope as kernels take it. These are views, good until the next expansion."""

    first_choice: Indices  # (nodes,)
    choice_count: Indices  # (nodes,) 0 at an end and on the fringe
    on_fringe: Flags  # (nodes,)
    reward: Floats  # (choices,)
    outcome_start: Indices  # (choices + 1,)
    successor: Indices  # (outcomes,) nodes
    probability: Floats  # (outcomes,)
    lower: Floats  # (nodes,)
    upper: Floats  # (nodes,)
    discount: float
    reward_weight: float  # 0 under `average`: one step's reward does not change a gain


class _GrowingArray:
    """An array that grows at its end."""

    def __init__(self, dtype: DTypeLike, *width: int) -> None:
        self._store = np.empty((16, *width), dtype)
        self.values: NDArray[Any] = self._store[:0]

    def extend(self, more: ArrayLike, count: int) -> None:
        old = len(self.values)
        if old + count > len(self._store):
            self._store = np.empty((2 * (old + count), *self._store.shape[1:]), self._store.dtype)
            self._store[:old] = self.values
        self.values = self._store[: old + count]
        self.values[old:] = more


class Envelope:
    def __init__(self, source: StateSource, priors: Priors, root: Integers, step: int) -> None:
        self.source, self.priors = source, priors
        self.expanded = 0
        self._rows, self._step = _GrowingArray(np.int64, root.shape[1]), _GrowingArray(np.int64)
        self._first_choice, self._choice_count = _GrowingArray(np.uint32), _GrowingArray(np.uint32)
        self._on_fringe = _GrowingArray(np.bool_)
        self._lower, self._upper = _GrowingArray(np.float64), _GrowingArray(np.float64)
        self._reward, self._outcome_start = _GrowingArray(np.float64), _GrowingArray(np.uint32)
        self._successor, self._probability = _GrowingArray(np.uint32), _GrowingArray(np.float64)
        self._outcome_start.extend(0, 1)
        # For each step, the node of each row's bytes. A row that is new gets the next number.
        self._nodes: dict[int, dict[bytes, int]] = {}
        self._numbers = itertools.count()
        self._touch(root, step)
        self.root_actions: list[str] = []

    def __len__(self) -> int:
        return len(self._step.values)

    @property
    def rows(self) -> Integers:
        return self._rows.values

    @property
    def steps(self) -> Integers:
        return self._step.values

    @property
    def outcome_count(self) -> int:
        return len(self._successor.values)

    @property
    def graph(self) -> ExplicitGraph:
        objective = self.source.objective
        return ExplicitGraph(
            self._first_choice.values,
            self._choice_count.values,
            self._on_fringe.values,
            self._reward.values,
            self._outcome_start.values,
            self._successor.values,
            self._probability.values,
            self._lower.values,
            self._upper.values,
            float(objective.discount),
            float(objective.criterion != "average"),
        )

    def expand(self, nodes: Integers) -> None:
        """Add the choices and successors of some distinct nodes of the fringe."""
        steps = self.steps[nodes]
        for step in set(steps.tolist()):
            self._expand_at(nodes[steps == step], step)
        self.expanded += len(nodes)

    def _expand_at(self, nodes: Integers, step: int) -> None:
        found = self.source.expand(self.rows[nodes], step)
        choices, outcomes = len(found.reward), len(found.probability)
        self.source.limits.check("transitions", self.outcome_count + outcomes)
        if not self.expanded:
            self.root_actions = [self.source.action_label(action) for action in found.action]
        self._first_choice.values[nodes] = len(self._reward.values) + found.choice_start[:-1]
        self._choice_count.values[nodes] = np.diff(found.choice_start)
        self._on_fringe.values[nodes] = False
        self._reward.extend(found.reward, choices)
        self._outcome_start.extend(self.outcome_count + found.outcome_start[1:], choices)
        self._probability.extend(found.probability, outcomes)
        next_step = step + 1 if self.source.objective.horizon else 0
        self._successor.extend(self._touch(found.successor, next_step), outcomes)

    def _touch(self, rows: Integers, step: int) -> Indices:
        """The node of each row, made if it is new."""
        rows = np.ascontiguousarray(rows, np.int64)
        keys = rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel().tolist()
        known = self._nodes.setdefault(step, defaultdict(self._numbers.__next__))
        nodes = np.fromiter(map(known.__getitem__, keys), np.uint32, len(keys))
        if (count := int(nodes.max()) + 1 - len(self)) > 0:
            is_new = nodes >= len(self)
            new_rows = np.empty((count, rows.shape[1]), np.int64)
            new_rows[nodes[is_new] - len(self)] = rows[is_new]
            self._add(new_rows, step)
        return nodes

    def _add(self, rows: Integers, step: int) -> None:
        count = len(rows)
        self.source.limits.check("states", len(self) + count)
        if step == self.source.objective.horizon:
            is_end, worth = np.ones(count, np.bool_), self.source.final_value(rows)
        else:
            is_end, worth = self.source.terminal(rows)
        prior = self.priors.at(step)
        self._rows.extend(rows, count)
        self._step.extend(step, count)
        self._first_choice.extend(0, count)
        self._choice_count.extend(0, count)
        self._on_fringe.extend(~is_end, count)
        self._lower.extend(np.where(is_end, worth, prior.low), count)
        self._upper.extend(np.where(is_end, worth, prior.high), count)
