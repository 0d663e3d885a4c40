"""What a sound model consists of, as text."""

from collections.abc import Iterator
from itertools import groupby

import orjson

from mdpdsl.core.shapes import json_value
from mdpdsl.model.labels import StateSchema, Variable
from mdpdsl.model.mdp import MDP
from mdpdsl.report.text.layout import GAP, table
from mdpdsl.report.text.numbers import counted
from mdpdsl.report.text.phrases import model_line

_MOST_ACTIONS = 200
_LONGEST_LINE = 88


def outline_text(mdp: MDP) -> str:
    params = (
        f"{name} = {orjson.dumps(json_value(value)).decode()}" for name, value in mdp.params.items()
    )
    parts = {
        "variables": ", ".join(_declarations(mdp.states.schema)),
        "params": ", ".join(params),
        "actions": ", ".join(first_actions(mdp)),
        "policies": ", ".join(mdp.policies),
    }
    lines = [[f"  {name}", _clipped(text)] for name, text in parts.items() if text]
    return f"{model_line(mdp)}\n{table(None, lines)}"


def first_actions(mdp: MDP) -> list[str]:
    return list(map(mdp.actions.label, range(min(len(mdp.actions), _MOST_ACTIONS))))


def _declarations(schema: StateSchema) -> Iterator[str]:
    """Neighbours in an array that have the same domain are written as one."""
    for (_, domain), alike in groupby(schema.variables, _array_and_domain):
        first, *others = (variable.name for variable in alike)
        yield f"{first} to {others[-1]}: {domain}" if others else f"{first}: {domain}"


def _array_and_domain(variable: Variable) -> tuple[str, str]:
    return variable.name.partition("[")[0], _domain(variable)


def _domain(variable: Variable) -> str:
    if variable.symbols is not None:
        return f"{{{', '.join(variable.symbols[:_LONGEST_LINE])}}}"
    if variable.points:
        ends = f"from {variable.text(0)} to {variable.text(variable.high)}"
        return f"{counted(len(variable.points), 'point')} {ends}"
    return "bool" if variable.is_bool else f"{variable.low}..{variable.high}"


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_LINE else text[: _LONGEST_LINE - len(GAP)] + GAP
