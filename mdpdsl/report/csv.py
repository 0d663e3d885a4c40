"""Results as CSV. A state table's distinct texts are escaped once, and orjson writes numbers."""

import csv
import io
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from mdpdsl.core.arrays import Floats, Integers, owners
from mdpdsl.core.shapes import json_number
from mdpdsl.model.labels import Variable
from mdpdsl.model.mdp import MDP
from mdpdsl.report.data.tables import HEADINGS, StateTable, holds_actions, spelt, tied_labels
from mdpdsl.report.text.numbers import value_text
lazy from mdpdsl.formats.csv.escaping import safe_cell


def records_csv(header: Sequence[str], records: Iterable[Sequence[Any]]) -> str:
    """A table in which None is an empty cell, and text stays text in a spreadsheet."""

    def cell(value: Any) -> Any:
        if isinstance(value, float):
            return json_number(value)
        return safe_cell(value_text(value)) if isinstance(value, str | bool | list) else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(cell, r) for r in chain([header], records))
    return text.getvalue()


def tables_csv(mdp: MDP, tables: Iterable[StateTable]) -> str:
    """A row for each state; with a horizon, for each step and state."""
    variables = mdp.states.schema.variables
    names = [variable.name for variable in variables]
    states = list(map(_variable_cells, variables, mdp.states.columns, strict=False))
    actions = np.array([*_escaped(mdp.actions.labels), ""], object)  # NO_ACTION picks the last
    pieces: list[str] = []
    for step, table in enumerate(tables):
        before = {"step": [str(step)] * len(mdp.states)} if mdp.objective.horizon else {}
        after = _result_cells(mdp, table, actions)
        if not pieces:
            header = [*_apart(before, names), *names, *_apart(after, names)]
            pieces.append(",".join(_escaped(header)))
        rows = zip(*before.values(), *states, *after.values(), strict=True)
        pieces.append("\n".join(map(",".join, rows)))
    return "\n".join([*pieces, ""])


def _apart(headings: Iterable[str], variables: Sequence[str]) -> list[str]:
    """A heading that is also a variable's name gets a trailing `_`."""
    return [f"{heading}_" if heading in variables else heading for heading in headings]


def _result_cells(
    mdp: MDP, table: StateTable, actions: NDArray[np.object_]
) -> dict[str, list[str]]:
    cells = {
        HEADINGS.get(key, key): spelt(actions, column) if holds_actions(column) else _cells(column)
        for key, column in table.columns.items()
    }
    if table.ties is not None:
        tied = list(map(" ".join, tied_labels(mdp, table.ties)))
        distinct = list(set(tied))
        escaped = dict(zip(distinct, _escaped(distinct), strict=True))
        cells["ties"] = [escaped[text] for text in tied]
    if table.q is not None:
        hint = "a CSV has a q column for every action: use JSON"
        steps = mdp.objective.horizon or 1
        mdp.limits.check("result_values", steps * len(mdp.states) * len(mdp.actions), hint=hint)
        q = np.full((len(mdp.actions), len(mdp.states)), "", dtype=object)
        q[table.q.action, owners(table.q.start)] = _cells(table.q.q)
        cells |= zip((f"q:{label}" for label in mdp.actions.labels), q.tolist(), strict=True)
    return cells


def _variable_cells(variable: Variable, column: Integers) -> list[str]:
    if variable.symbols is not None:
        return spelt(_escaped(variable.symbols), column)
    if variable.is_bool:
        return spelt(("false", "true"), column.astype(np.intp))
    if variable.points:
        return spelt(list(map(variable.text, range(variable.high + 1))), column)
    return _split_array(column)


def _cells(numbers: Floats) -> list[str]:
    cells = _split_array(numbers + 0.0)
    for position in np.flatnonzero(~np.isfinite(numbers)).tolist():
        cells[position] = json_number(numbers[position]) or ""
    return cells


def _split_array(numbers: Floats | Integers) -> list[str]:
    array = orjson.dumps(np.ascontiguousarray(numbers), option=orjson.OPT_SERIALIZE_NUMPY)
    return array[1:-1].decode().split(",") if len(numbers) else []


def _escaped(texts: Iterable[str]) -> list[str]:
    """Each text as one cell that a spreadsheet keeps as text."""
    return [text if text.isidentifier() or not text else _quoted(text) for text in texts]


def _quoted(text: str) -> str:
    line = io.StringIO()
    csv.writer(line).writerow([safe_cell(text)])
    return line.getvalue().removesuffix("\r\n")
