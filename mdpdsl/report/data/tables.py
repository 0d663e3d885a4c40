"""A state table has a value and an action for each state: of a result, a step or a snapshot."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdpdsl.core.arrays import Floats
from mdpdsl.core.shapes import json_number
from mdpdsl.model.mdp import MDP
from mdpdsl.solvers.lookahead import QRows

Extra = Literal["q", "ties", "snapshots", "sweeps", "trace"]
Layout = Literal["labels", "columns"]

# A column's heading in a table, where that is not its key in JSON.
HEADINGS = {
    "values": "value",
    "policy": "action",
    "optimal_values": "optimal_value",
    "improved_policy": "improved_action",
}


class StateTable(NamedTuple):
    """`columns` holds numbers and action ids by their JSON key, each of shape (states,)."""

    mdp: MDP
    layout: Layout
    columns: dict[str, NDArray[Any]]
    q: QRows | None = None  # of all states, if the Q-values are wanted
    ties: QRows | None = None  # likewise


def snapshots_for(include: Collection[Extra]) -> Literal["iterations", "sweeps"] | None:
    """The snapshots that a solver must keep for these extras."""
    if "sweeps" in include:
        return "sweeps"
    return "iterations" if "snapshots" in include else None


def holds_actions(column: NDArray[Any]) -> bool:
    return column.dtype.kind == "i"


def spelt(texts: Sequence[Any] | NDArray[np.object_], positions: NDArray[Any]) -> list[Any]:
    """`texts[position]` for each position, at numpy's speed."""
    picked: list[Any] = np.asarray(texts, dtype=object)[positions].tolist()
    return picked


def json_numbers(numbers: Floats) -> list[Any]:
    """`json_number` of each."""
    plain: list[Any] = (numbers + 0.0).tolist()
    for position in np.flatnonzero(~np.isfinite(numbers)).tolist():
        plain[position] = json_number(plain[position])
    return plain


def by_state(per_choice: list[Any], starts: NDArray[Any]) -> Iterator[list[Any]]:
    """A list that has an entry for each choice, cut into a list for each state."""
    return (per_choice[first:last] for first, last in pairwise(starts.tolist()))


def tied_labels(mdp: MDP, rows: QRows) -> Iterator[list[Any]]:
    """The labels of each state's tied actions."""
    starts = np.searchsorted(np.flatnonzero(rows.ties), rows.start)
    return by_state(mdp.actions.labels_of(rows.action[rows.ties]), starts)
