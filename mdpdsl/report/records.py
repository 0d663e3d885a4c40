"""What the results of `explain`, `simulate` and `sweep` share."""

import csv
import io
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import orjson
lazy from matplotlib.figure import Figure

from mdpdsl.core.files import FilePath
from mdpdsl.model.mdp import MDP
from mdpdsl.report.base import json_number
lazy from mdpdsl.formats.csv.escaping import safe_cell
lazy from mdpdsl.report import plots


def heading_members(mdp: MDP) -> dict[str, Any]:
    """The members that say which model a result is about."""
    members: dict[str, Any] = {"model": dict(mdp.summary), "objective": mdp.objective.to_dict()}
    if mdp.warnings:
        members["diagnostics"] = [warning.to_dict() for warning in mdp.warnings]
    return members


def value_text(value: Any) -> str:
    """A param's value as `--set` takes it."""
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def records_csv(header: Sequence[str], records: Iterable[Sequence[Any]]) -> str:
    """A table in which None is an empty cell, and text stays text in a spreadsheet."""

    def cell(value: Any) -> Any:
        if isinstance(value, float):
            return json_number(value)
        return safe_cell(value_text(value)) if isinstance(value, str | bool | list) else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(cell, r) for r in chain([header], records))
    return text.getvalue()


def saved(figure: Figure, file: FilePath | None) -> Figure:
    if file is not None:
        plots.save(figure, file)
    return figure
