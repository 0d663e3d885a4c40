"""Where the planner gets states from: a model that is never listed, or one that is."""

import numpy as np

from mdpdsl.compiler.backends.on_demand import Explorer
from mdpdsl.compiler.backends.protocol import Expansion, OnDemandModel
from mdpdsl.core.arrays import Flags, Floats, Integers, gather_runs
from mdpdsl.core.diagnostics import fault
from mdpdsl.core.doors import option
from mdpdsl.model.labels import States
from mdpdsl.model.mdp import MDP
from mdpdsl.model.ranges import ZERO, Interval, Ranges, hull


class ListedSource(OnDemandModel):
    """A compiled model that answers as an `Explorer` does. A state is a row with its position."""

    def __init__(self, mdp: MDP) -> None:
        self.mdp = mdp
        self.name, self.objective, self.limits = mdp.name, mdp.objective, mdp.limits
        self._is_terminal = mdp.dynamics.is_terminal

    def start(self) -> tuple[Integers, Floats] | None:
        start = self.mdp.start
        return (start.states[:, None], start.probability) if start else None

    def terminal(self, states: Integers) -> tuple[Flags, Floats]:
        return self._is_terminal[states[:, 0]], self.mdp.dynamics.terminal_value[states[:, 0]]

    def final_value(self, states: Integers) -> Floats:
        final = self.mdp.final_value
        return self.terminal(states)[1] if final is None else final[states[:, 0]]

    def expand(self, states: Integers, step: int = 0) -> Expansion:
        dynamics = self.mdp.dynamics_at(step)
        choice_start, choices = gather_runs(dynamics.choice_start, states[:, 0])
        outcome_start, successor, probability = dynamics.gather(choices)
        return Expansion(
            choice_start,
            dynamics.action[choices, None],
            dynamics.reward[choices],
            outcome_start,
            successor[:, None],
            probability,
            dynamics.terminal_value[states[:, 0]],
        )

    def action_label(self, action: Integers) -> str:
        return self.mdp.actions.label(int(action[0]))


StateSource = Explorer | ListedSource


def ranges(source: StateSource) -> Ranges:
    if isinstance(source, Explorer):
        return source.ranges
    mdp = source.mdp
    steps = range(mdp.objective.horizon or 1) if mdp.build_step else [0]
    terminal_values = mdp.dynamics.terminal_value[mdp.dynamics.is_terminal]
    return Ranges(
        hull(_extent(mdp.dynamics_at(step).reward) for step in steps),
        _extent(terminal_values) if len(terminal_values) else None,
        ZERO if mdp.final_value is None else _extent(mdp.final_value),
    )


def _extent(values: Floats) -> Interval:
    return Interval(float(values.min()), float(values.max())) if len(values) else ZERO


def named(source: StateSource, rows: Integers) -> States:
    """The labels of some states."""
    if isinstance(source, Explorer):
        return States(source.schema, tuple(rows.T))
    states = source.mdp.states
    return States(states.schema, tuple(column[rows[:, 0]] for column in states.columns))


def root_state(source: StateSource, label: str | None) -> Integers:
    """The state with this label, or the model's only start state, as an array of one row."""
    if label is None:
        return _only_start(source)
    if isinstance(source, ListedSource):
        return np.array([[source.mdp.states.index(label)]])
    rows = np.array([source.schema.parse(label)])
    if not source.contains(rows)[0]:
        hint = "a wall or `where` leaves it out"
        raise fault("unknown-state", f"the model has no state `{label}`", hint=hint)
    return rows


def _only_start(source: StateSource) -> Integers:
    start = source.start()
    if start is None:
        hint = f"name a state with {option('state', flag='from')}, or declare `start`"
        raise fault("no-start", "the model has no start to plan from", hint=hint)
    rows = start[0]
    if len(rows) > 1:
        message = f"the model starts in any of {len(rows):,} states, and a plan is for one"
        hint = f"name one, as in {option('state', named(source, rows[:1]).label(0), flag='from')}"
        raise fault("several-starts", message, hint=hint)
    return rows
