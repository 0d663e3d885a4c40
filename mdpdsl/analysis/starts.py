"""Where an analysis lets the process start."""

from typing import NamedTuple

import numpy as np

from mdpdsl.model.mdp import MDP, Start


class Origin(NamedTuple):
    start: Start
    description: str


def start_in(mdp: MDP, label: str) -> Start:
    return Start(np.array([mdp.states.index(label)]), np.ones(1))


def choose_origin(mdp: MDP, label: str | None) -> Origin:
    """The state called `label`, else the model's start, else any state that has an action."""
    start = mdp.start if label is None else start_in(mdp, label)
    if start is not None:
        is_one = len(start.states) == 1
        return Origin(start, mdp.states.label(start.states[0]) if is_one else "the model's start")
    has_action = ~mdp.is_terminal
    states = np.flatnonzero(has_action) if has_action.any() else np.arange(len(has_action))
    return Origin(Start(states, np.full(len(states), 1 / len(states))), "a uniformly random state")
