"""A grid model's picture in text, with an arrow and a value in each cell."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import NO_ACTION, ActionIds, Integers
from mdpdsl.model.labels import StateSchema
from mdpdsl.model.mdp import MDP
from mdpdsl.report.text.layout import left_out, paragraphs, table

_ARROWS = {"up": "↑", "right": "→", "down": "↓", "left": "←"}
_ARROWS |= {"north": "↑", "east": "→", "south": "↓", "west": "←"}
_WIDEST = 120  # columns of a terminal


class _Slice(NamedTuple):
    """The states that agree on every variable but `row` and `col`."""

    caption: str
    states: Integers


def grid_text(
    mdp: MDP,
    value_of: Callable[[int], str] | None,
    policy: ActionIds | None,
    rows: int | None,
) -> str | None:
    """A picture for each setting of the further variables, or None if it would not fit."""
    if mdp.grid is None:
        return None
    height, breadth = len(mdp.grid.rows), len(mdp.grid.rows[0])
    if 3 * breadth > _WIDEST or (rows is not None and height > rows):
        return None
    layers, count = _layers(mdp, None if rows is None else max(rows // (height + 2), 1))
    pictures = [_picture(mdp, layer, value_of, policy) for layer in layers]
    if any(len(line) > _WIDEST for picture in pictures for line in picture.splitlines()):
        return None
    return paragraphs(*pictures, left_out(count - len(layers), "grid"))


def _layers(mdp: MDP, most: int | None) -> tuple[list[_Slice], int]:
    """At most `most` layers, the first in which there is a choice, and how many there are."""
    pairs = zip(mdp.states.schema.variables, mdp.states.columns, strict=True)
    further = {each: column for each, column in pairs if each.name not in ("row", "col")}
    if not further:
        return [_Slice("", np.arange(len(mdp.states)))], 1
    settings = np.array(list(further.values()))
    order = np.lexsort(settings[::-1])
    changes = np.flatnonzero(np.diff(settings[:, order]).any(axis=0)) + 1
    starts = np.array([0, *changes.tolist(), len(order)])
    is_over = np.logical_and.reduceat(mdp.is_terminal[order], starts[:-1])
    shown = np.sort(np.argsort(is_over, kind="stable")[:most])
    groups = [order[starts[layer] : starts[layer + 1]] for layer in shown]
    schema = StateSchema(tuple(further))
    layers = [_Slice(schema.label(settings[:, group[0]].tolist()), group) for group in groups]
    return layers, len(is_over)


def _picture(
    mdp: MDP,
    layer: _Slice,
    value_of: Callable[[int], str] | None,
    policy: ActionIds | None,
) -> str:
    assert mdp.grid is not None
    names = [variable.name for variable in mdp.states.schema.variables]
    row_of, col_of = (mdp.states.columns[names.index(name)] for name in ("row", "col"))
    marks = [["#" if cell == "#" else "" for cell in row] for row in mdp.grid.rows]
    numbers = [[""] * len(row) for row in marks]
    for state in layer.states.tolist():
        row, col = row_of[state], col_of[state]
        action = NO_ACTION if policy is None else int(policy[state])
        if action != NO_ACTION:
            marks[row][col] = action_mark(mdp, action)
        elif mdp.is_terminal[state]:
            marks[row][col] = mdp.grid.rows[row][col]
        if value_of is not None:
            numbers[row][col] = value_of(state)
    longest = max(len(text) for row in numbers for text in row)
    cells = [
        ["", *(_cell(mark, text, longest) for mark, text in zip(*row, strict=True))]
        for row in zip(marks, numbers, strict=True)
    ]
    picture = table(None, cells)
    return f"{table(None, [[layer.caption]])}\n{picture}" if layer.caption else picture


def _cell(mark: str, number: str, longest: int) -> str:
    if not longest:
        return mark
    return "#" * (longest + 2) if mark == "#" else f"{number:>{longest}} {mark or ' '}"


def action_mark(mdp: MDP, action: int) -> str:
    """An arrow where that can mean only this action, and else its label."""
    label = mdp.actions.label(action)
    name, _, argument = label.removesuffix(")").partition("(")
    if not argument:
        return _ARROWS.get(name, label)
    if argument not in _ARROWS:
        return label
    steered = [
        schema
        for schema in mdp.actions.schemas
        if any(argument in (each.symbols or ()) for each in schema.arguments)
    ]
    return _ARROWS[argument] if steered[0].name == name else name + _ARROWS[argument]
