"""A policy as a CSV table, such as `solve --format csv` writes.

Only the model can tell which columns are its variables, so they are chosen after the file is read.
"""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from mdpdsl.core.diagnostics import ModelError, fault
from mdpdsl.formats.csv.cells import heading_key
from mdpdsl.formats.csv.escaping import cell_text
from mdpdsl.formats.csv.table import CsvTable, columns_named
from mdpdsl.model.labels import StateSchema, Variable


class PolicyEntry(NamedTuple):
    """One action of one state, as the user gave them."""

    state: Any
    action: Any
    chance: Any
    line: int | None = None


def read_table(text: str) -> CsvTable:
    def missing(cells: list[str]) -> list[str]:
        keys = [key for key in map(heading_key, cells) if key]
        is_header = len(keys) > 1 and ("action" in keys or "policy" in keys)
        return [] if is_header else ["state", "action"]

    hint = "give a column `state`, or one for each variable, and a column `action`"
    table = CsvTable.with_header(text, missing, hint)
    table.refuse_long_rows(len(table.header))
    return table


def stages_of_table(table: CsvTable, schema: StateSchema) -> tuple[list[list[PolicyEntry]], bool]:
    """The entries of each step or of all steps, and whether it is the former."""
    take = partial(_take, list(map(cell_text, table.header)))
    variables = {each: at for each in schema.variables if (at := take(each.name)) is not None}
    labels_at = None if variables else take("state")
    if labels_at is None and len(variables) < len(schema.variables):
        name = next(each.name for each in schema.variables if each not in variables)
        hint = "give a column for each variable, or their labels in a column `state`"
        raise fault("missing-column", f"the policy has no column `{name}`", hint=hint)
    action, step = take("action", "policy"), take("step")
    chance = take("probability", "prob", "chance")
    if action is None:
        raise fault("missing-column", "the policy has no column `action`")
    table = table.without(lambda row: row[0][:1] == "#" and not "".join(row[action:][:1]).strip())
    columns = {each.name: table.names(at, partial(_plain, each)) for each, at in variables.items()}
    states = labels_of_columns(columns, schema) if labels_at is None else table.names(labels_at)
    try:
        steps = [0] * len(states) if step is None else table.numbers([step], {})[0]
        chances = [1] * len(states) if chance is None else table.numbers([chance], {"": 1})[0]
    except ModelError as error:
        span = error.diagnostics[0].span
        raise on_line(span.line if span else None, error) from None
    actions = [name or None for name in table.names(action)]
    entries = map(PolicyEntry, states, actions, chances, table.lines[1:], strict=True)
    stages: dict[float, list[PolicyEntry]] = {}
    for number, entry in zip(steps, entries, strict=True):
        stages.setdefault(number, []).append(entry)
    if missing := [number for number in range(len(stages)) if number not in stages]:
        hint = "steps count from 0"
        raise fault("bad-policy", f"the policy has no rows for step {missing[0]}", hint=hint)
    return [stages[number] for number in range(len(stages))] or [[]], step is not None


def on_line(line: int | None, error: ModelError) -> ModelError:
    """The fault with its line in words, since a span would be taken for one in the model."""
    found, where = error.diagnostics[0], f"line {line} of the policy" if line else "the policy"
    return fault(found.code, f"{where}: {found.message}", hint=found.hint)


def labels_of_columns(columns: Mapping[str, list[str]], schema: StateSchema) -> list[str]:
    """A label for each row of these equally long columns, which are keyed by variable."""
    if schema.bare and len(columns) == 1:
        return next(iter(columns.values()))
    parts = [[f"{name}={value}" for value in column] for name, column in columns.items()]
    return list(map(",".join, zip(*parts, strict=True)))


def _take(header: list[str], *names: str) -> int | None:
    """The column with the first of the names. Its heading is cleared, so that it has one role."""
    for name in names:
        if len(found := columns_named(header, name)) > 1:
            raise fault("repeated-column", f"the policy has more than one column `{name}`")
        if found:
            header[found[0]] = ""
            return found[0]
    return None


def _plain(variable: Variable, cell: str) -> str:
    """Undoes what a spreadsheet makes of bools and numbers: `TRUE`, `3.0`, `0,5`."""
    if variable.symbols is not None:
        return cell
    cell = cell.removeprefix(f"{variable.name}=")
    if variable.is_bool:
        return {"0": "false", "1": "true"}.get(cell, cell.lower())
    if variable.points:
        return cell.replace(",", ".")
    return re.sub(r"[.,]0{1,2}$", "", cell)
