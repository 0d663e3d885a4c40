"""Frames as the members of a JSON document."""

from typing import Any

import numpy as np

from mdpdsl.model.labels import States
from mdpdsl.model.mdp import MDP
from mdpdsl.report.frames import (
    Frame,
    Layout,
    by_state,
    holds_actions,
    json_numbers,
    spelt,
    tied_labels,
)


def state_columns(states: States) -> dict[str, list[Any]]:
    """Each variable's value in every state."""
    columns = {}
    for variable, column in zip(states.schema.variables, states.columns, strict=True):
        if variable.symbols is not None:
            columns[variable.name] = spelt(variable.symbols, column)
        else:
            columns[variable.name] = (column != 0 if variable.is_bool else column).tolist()
    return columns


def frame_members(mdp: MDP, frame: Frame, layout: Layout) -> dict[str, Any]:
    """Each column as an object keyed by state, or as an array in state order."""
    lists: dict[str, list[Any]] = {
        key: mdp.actions.labels_of(column) if holds_actions(column) else json_numbers(column)
        for key, column in frame.columns.items()
    }
    dynamics = frame.dynamics
    if frame.q is not None:
        # Where a choice mixes both infinities it has no value, which JSON calls null.
        numbers = json_numbers(frame.q)
        for choice in np.flatnonzero(np.isnan(frame.q)).tolist():
            numbers[choice] = None
        actions = by_state(mdp.actions.labels_of(dynamics.action), dynamics.choice_start)
        values = by_state(numbers, dynamics.choice_start)
        lists["q"] = list(map(dict, map(zip, actions, values, strict=False)))
    if frame.ties is not None:
        lists["ties"] = list(tied_labels(mdp, dynamics, frame.ties))
    if layout == "columns":
        return dict(lists)
    return {key: dict(zip(mdp.states.labels, each, strict=True)) for key, each in lists.items()}
