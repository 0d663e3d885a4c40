"""A frame has a value and an action for each state: a result, one stage of it, or a snapshot."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdpdsl.core.arrays import Flags, Floats
from mdpdsl.model.mdp import MDP
from mdpdsl.model.sparse import Dynamics
from mdpdsl.report.base import json_number

Extra = Literal["q", "ties", "snapshots", "sweeps", "trace"]
Layout = Literal["labels", "columns"]

# A column's heading in a table, where that is not its key in JSON.
HEADINGS = {
    "values": "value",
    "policy": "action",
    "optimal_values": "optimal_value",
    "improved_policy": "improved_action",
}


class Frame(NamedTuple):
    """`columns` holds numbers and action ids by their JSON key. `q` and `ties` are per choice."""

    columns: dict[str, NDArray[Any]]
    dynamics: Dynamics
    q: Floats | None = None
    ties: Flags | None = None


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
    for position in np.flatnonzero(np.isinf(numbers)).tolist():
        plain[position] = json_number(plain[position])
    return plain


def by_state(per_choice: list[Any], starts: NDArray[Any]) -> Iterator[list[Any]]:
    """A list that has an entry for each choice, cut into a list for each state."""
    return (per_choice[first:last] for first, last in pairwise(starts.tolist()))


def tied_labels(mdp: MDP, dynamics: Dynamics, ties: Flags) -> Iterator[list[Any]]:
    """The labels of each state's tied actions."""
    starts = np.searchsorted(np.flatnonzero(ties), dynamics.choice_start)
    return by_state(mdp.actions.labels_of(dynamics.action[ties]), starts)
