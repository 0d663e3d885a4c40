"""Cutting a model's states into flat layers, each of which can be drawn as one map."""

from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import ActionIds, Floats, Integers
from mdpdsl.model.answer import Answer
from mdpdsl.model.labels import StateSchema, Variable
from mdpdsl.report.plots.canvas import literal
from mdpdsl.solvers.operators import operator_of

MOST_LAYERS = 4
MOST_PIXELS = 1000  # along a side of a map; beyond it, neighbours share a pixel


class Layer(NamedTuple):
    """Some states at one step, with their stored values of the map's two variables."""

    title: str
    step: int
    states: Integers
    x: Integers
    y: Integers
    values: Floats
    policy: ActionIds


class Layers(NamedTuple):
    x: Variable
    y: Variable
    shown: list[Layer]
    total: int  # how many there are to choose from


def spread(count: int, most: int) -> Integers:
    """At most `most` evenly spaced positions of `0..count - 1`, with the first and the last."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(np.int64))


def over_time(answer: Answer, v: int) -> Layers:
    """A finite horizon with the steps across, and the one variable `v` upwards."""
    assert answer.stages
    values, policy = answer.stages
    steps, states = spread(len(values), 2 * MOST_PIXELS), spread(values.shape[1], 2 * MOST_PIXELS)
    step, state = (each.ravel() for each in np.meshgrid(steps, states))
    column = answer.mdp.states.columns[v]
    layer = Layer("", 0, state, step, column[state], values[step, state], policy[step, state])
    variable = answer.mdp.states.schema.variables[v]
    return Layers(Variable("step", 0, len(values) - 1), variable, [layer], 1)


def _most_telling(answer: Answer, setting: Integers, most: int) -> Integers:
    """The settings with the most states that have a decision; of equals, evenly spaced ones."""
    decisions = np.bincount(setting, np.diff(operator_of(answer.mdp).choices().start) > 1)
    least = max(np.sort(decisions)[-most:][0], min(decisions.max(), 1))
    above, equal = np.flatnonzero(decisions > least), np.flatnonzero(decisions == least)
    return np.union1d(above, equal[spread(len(equal), most - len(above))])


def sliced(answer: Answer, values: Floats, x: int, y: int) -> Layers:
    """Maps of the variables `x` and `y`, at some settings of the others and at some steps."""
    variables, columns = answer.mdp.states.schema.variables, answer.mdp.states.columns
    others = [v for v in range(len(columns)) if v not in (x, y) and np.ptp(columns[v])]
    schema = StateSchema(tuple(variables[v] for v in others))
    setting = np.zeros(len(values), np.int64)
    for v in others:
        levels, level = np.unique(columns[v], return_inverse=True)
        setting = np.unique(setting * len(levels) + level, return_inverse=True)[1]
    settings = int(setting.max()) + 1
    horizon = len(answer.stages.values) if answer.stages else 1
    chosen = _most_telling(answer, setting, MOST_LAYERS // min(horizon, 2))
    shown = []
    for states in (np.flatnonzero(setting == each) for each in chosen):
        name = literal(schema.label([columns[v][states[0]] for v in others]), 44)
        for step in spread(horizon, MOST_LAYERS // len(chosen)).tolist():
            worth, policy = (each[step] for each in answer.stages or ([values], [answer.policy]))
            title = ", ".join(filter(None, [name, f"step {step}" if answer.stages else ""]))
            place = columns[x][states], columns[y][states]
            shown.append(Layer(title, step, states, *place, worth[states], policy[states]))
    return Layers(variables[x], variables[y], shown, settings * horizon)
