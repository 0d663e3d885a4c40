"""The names and variables of states, to and from plain values and columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mdpdsl.core.arrays import Flags, Floats, Integers
from mdpdsl.formats.common.rows import MIXER
from mdpdsl.model.labels import States, StateSchema, Variable
from mdpdsl.model.points import Points

# Whole numbers, finite reals, bools, or positions in a list of symbols.
Column = tuple[Integers | Floats | Flags, Sequence[str] | None]


def name_of(given: Any) -> str:
    """A state's or an action's label. numpy's numbers in a tuple read as Python's do."""
    if isinstance(given, tuple) or (isinstance(given, np.ndarray) and given.ndim == 1):
        return str(tuple(each.item() if isinstance(each, np.generic) else each for each in given))
    return given.decode(errors="replace") if isinstance(given, bytes) else str(given)


def is_numbered(states: States) -> bool:
    """Whether the states are just 0, 1, 2, ..., which every format can say without names."""
    only = states.schema.variables[0]
    is_number = states.schema.bare and not (only.symbols or only.is_bool or only.points)
    return is_number and np.array_equal(states.columns[0], np.arange(len(states)))


def states_of(columns: Mapping[str, Column]) -> States | None:
    """None unless the variables tell all states apart."""
    variables, stored = [], []
    for name, (values, symbols) in columns.items():
        if symbols is not None:
            # Several variables may share one list of symbols, which may also repeat one.
            used = np.flatnonzero(np.bincount(values.astype(np.intp))).tolist()
            own = {symbol: at for at, symbol in enumerate(dict.fromkeys(symbols[k] for k in used))}
            renumbered = np.zeros(len(symbols), np.int64)
            renumbered[used] = [own[symbols[k]] for k in used]
            variables.append(Variable(name, 0, len(own) - 1, tuple(own)))
            values = renumbered[values.astype(np.intp)]
        elif values.dtype == np.bool_:
            variables.append(Variable(name, 0, 1, is_bool=True))
        elif values.dtype.kind == "f":
            points, values = np.unique(values, return_inverse=True)
            variables.append(Variable(name, 0, len(points) - 1, points=Points(points)))
        else:
            variables.append(Variable(name, int(values.min()), int(values.max())))
        stored.append(values.astype(np.int64))
    if not stored or not _are_distinct(stored):
        return None
    return States(StateSchema(tuple(variables), bare=list(columns) == ["state"]), tuple(stored))


def _are_distinct(columns: Sequence[Integers]) -> bool:
    digests = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        digests += column.view(np.uint64)
        digests *= MIXER
        digests ^= digests >> np.uint64(32)
    digests.sort()
    return bool((digests[1:] != digests[:-1]).all())
