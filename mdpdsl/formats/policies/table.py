"""A policy as a CSV table, such as `solve --format csv` writes.

Only the model can tell which columns are its variables, so the table is first kept as plain data.
"""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from mdpdsl.core.diagnostics import ModelError, Span, fault
from mdpdsl.formats.csv.cells import NotANumber, NumberReader
from mdpdsl.formats.csv.escaping import cell_text
from mdpdsl.formats.csv.table import Sheet, heading_key
from mdpdsl.model.labels import StateSchema, Variable

TABLE_KEY = "policy_table"


class PolicyEntry(NamedTuple):
    """One action of one state, as the user gave them."""

    state: Any
    action: Any
    chance: Any
    line: int | None = None


def read_table(text: str) -> dict[str, Any]:
    def is_header(cells: list[str]) -> bool:
        keys = [key for key in map(heading_key, cells) if key]
        return len(keys) > 1 and ("action" in keys or "policy" in keys)

    sheet = Sheet.from_header(text, is_header)
    if sheet is None:
        hint = "give a column `state`, or one for each variable, and a column `action`"
        raise fault("no-header", "the policy's table has no header", Span(1, 1, 1, 2), hint)
    return {TABLE_KEY: {"rows": sheet.rows, "lines": sheet.lines, "separator": sheet.separator}}


def stages_of_table(table: Any, schema: StateSchema) -> tuple[list[list[PolicyEntry]], bool]:
    """The entries of each step or of all steps, and whether it is the former."""
    if not _is_table(table):
        raise fault("bad-policy", f"`{TABLE_KEY}` is not a table")
    header, *rows = table["rows"]
    state_at, at = _columns([cell_text(cell) for cell in header], schema)
    numeric = [_cell(row, at[role]) for row in rows for role in at if role != "action"]
    read = NumberReader(numeric, table["separator"])
    stages: dict[float, list[PolicyEntry]] = {}
    for line, row in zip(table["lines"][1:], rows, strict=True):
        if row == header or (row[0].startswith("#") and not _cell(row, at["action"])):
            continue
        if "".join(row[len(header) :]).strip():
            hint = f"a cell that holds `{table['separator']}` needs quotes"
            raise _at_line(line, "bad-csv", "it has more cells than the header", hint)
        action = _cell(row, at["action"]) or None
        try:
            step = read(_cell(row, at["step"])) if "step" in at else 0
            has_chance = "probability" in at and _cell(row, at["probability"])
            chance = read(_cell(row, at["probability"])) if has_chance else 1.0
        except NotANumber as problem:
            raise _at_line(line, *problem.args) from None
        state = _label([_cell(row, column) for column in state_at], schema)
        stages.setdefault(step, []).append(PolicyEntry(state, action, chance, line))
    if missing := [step for step in range(len(stages)) if step not in stages]:
        hint = "steps count from 0"
        raise fault("bad-policy", f"the policy has no rows for step {missing[0]}", hint=hint)
    return [stages[step] for step in range(len(stages))] or [[]], "step" in at


def _is_table(table: Any) -> bool:
    """It may have come in a request, and not from `read_table`."""
    if not isinstance(table, Mapping) or not isinstance(table.get("separator"), str):
        return False
    rows, lines = table.get("rows"), table.get("lines")
    if not (isinstance(rows, list) and isinstance(lines, list) and len(rows) == len(lines) > 0):
        return False
    return all(isinstance(row, list) and {type(cell) for cell in row} == {str} for row in rows)


def _at_line(line: int, code: str, message: str, hint: str) -> ModelError:
    return fault(code, f"line {line} of the policy: {message}", hint=hint)


def _cell(row: list[str], column: int) -> str:
    return cell_text(row[column]) if column < len(row) else ""


def _columns(header: list[str], schema: StateSchema) -> tuple[list[int], dict[str, int]]:
    """The columns that give the state, and those of the action, the step and the probability."""
    free = dict(enumerate(header))

    def take(*names: str) -> int | None:
        for name in names:
            exact = [at for at, cell in free.items() if cell == name]
            alike = [at for at, cell in free.items() if heading_key(cell) == heading_key(name)]
            if len(exact or alike) > 1:
                raise fault("repeated-column", f"the policy has more than one column `{name}`")
            for at in exact or alike:
                del free[at]
                return at
        return None

    found = [take(variable.name) for variable in schema.variables]
    state_at = [at for at in found if at is not None]
    if None in found:
        if state_at or (labels := take("state")) is None:
            name = schema.variables[found.index(None)].name
            hint = "give a column for each variable, or their labels in a column `state`"
            raise fault("missing-column", f"the policy has no column `{name}`", hint=hint)
        state_at = [labels]
    roles = {
        "action": take("action", "policy"),
        "step": take("step"),
        "probability": take("probability", "prob", "chance"),
    }
    if roles["action"] is None:
        raise fault("missing-column", "the policy has no column `action`")
    return state_at, {role: at for role, at in roles.items() if at is not None}


def _label(cells: list[str], schema: StateSchema) -> str:
    if len(cells) < len(schema.variables):
        return cells[0]
    values = list(map(_plain, schema.variables, cells, strict=False))
    if len(values) == 1 and (schema.bare or not schema.variables[0].symbols):
        return values[0]
    pairs = zip(schema.variables, values, strict=True)
    return ",".join(f"{variable.name}={value}" for variable, value in pairs)


def _plain(variable: Variable, cell: str) -> str:
    """Undoes what a spreadsheet makes of bools and whole numbers: `TRUE`, `3.0`."""
    if variable.symbols is not None:
        return cell
    if variable.is_bool:
        return {"0": "false", "1": "true"}.get(cell, cell.lower())
    return cell if cell.isdecimal() else re.sub(r"[.,]0{1,2}$", "", cell)
