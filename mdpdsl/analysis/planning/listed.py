"""A compiled model as a `StateSource`, so that the planner takes it as it takes an unlisted one."""

import numpy as np

from mdpdsl.core.arrays import Flags, Floats, Integers
from mdpdsl.model.labels import States
from mdpdsl.model.mdp import MDP
from mdpdsl.model.ranges import ZERO, Interval, Ranges, hull
from mdpdsl.model.source import Expansion
from mdpdsl.solvers.operators import operator_of


class ListedSource:
    """A state's key is its position."""

    def __init__(self, mdp: MDP) -> None:
        self._mdp, self._bellman = mdp, operator_of(mdp)
        self.name, self.objective, self.limits = mdp.name, mdp.objective, mdp.limits
        steps = range(mdp.objective.horizon or 1) if mdp.build_step else [0]
        self.ranges = Ranges(
            hull(_extent(operator_of(mdp, step).choices().reward) for step in steps),
            _extent(mdp.terminal_value[mdp.is_terminal]) if mdp.is_terminal.any() else None,
            ZERO if mdp.final_value is None else _extent(mdp.final_value),
        )

    def start(self) -> tuple[Integers, Floats] | None:
        start = self._mdp.start
        return (start.states[:, None], start.probability) if start else None

    def terminal(self, states: Integers) -> tuple[Flags, Floats]:
        return self._mdp.is_terminal[states[:, 0]], self._mdp.terminal_value[states[:, 0]]

    def final_value(self, states: Integers) -> Floats:
        final = self._mdp.final_value
        return self.terminal(states)[1] if final is None else final[states[:, 0]]

    def expand(self, states: Integers, step: int) -> Expansion:
        bellman = operator_of(self._mdp, step) if self._mdp.build_step else self._bellman
        start, action, reward = bellman.choices(states[:, 0])
        rows, successor, chance = bellman.transitions(states[:, 0])
        values = self.terminal(states)[1]
        return Expansion(start, action[:, None], reward, rows, successor[:, None], chance, values)

    def action_label(self, action: Integers) -> str:
        return self._mdp.actions.label(int(action[0]))

    def named(self, states: Integers) -> States:
        listed = self._mdp.states
        return States(listed.schema, tuple(column[states[:, 0]] for column in listed.columns))

    def find(self, label: str) -> Integers:
        return np.array([[self._mdp.states.index(label)]])


def _extent(values: Floats) -> Interval:
    return Interval(float(values.min()), float(values.max())) if len(values) else ZERO
