"""The result of `check`: what a sound model consists of."""

from typing import Any

import orjson

from mdpdsl.model.labels import Variable
from mdpdsl.model.mdp import MDP
from mdpdsl.report.base import Report
from mdpdsl.report.text import GAP, model_line, table

_MOST_ACTIONS = 200
_LONGEST_LINE = 88


class Outline(Report):
    """A model's size, variables, params, actions and policies, and its warnings."""

    def __init__(self, mdp: MDP) -> None:
        self.mdp = mdp
        self.diagnostics = list(mdp.warnings)

    def to_dict(self) -> dict[str, Any]:
        mdp, grid = self.mdp, self.mdp.grid
        return {
            "model": dict(mdp.summary),
            "objective": mdp.objective.to_dict(),
            "variables": [_described(variable) for variable in mdp.states.schema.variables],
            "params": dict(mdp.params),
            "policies": list(mdp.policies),
            "actions": self._actions(),
            "grid": grid and {"rows": list(grid.rows), "span": grid.span._asdict()},
            "diagnostics": [warning.to_dict() for warning in self.diagnostics],
        }

    def to_text(self, rows: int | None = 40) -> str:
        mdp = self.mdp
        params = (f"{name} = {orjson.dumps(value).decode()}" for name, value in mdp.params.items())
        parts = {
            "variables": ", ".join(map(_declared, mdp.states.schema.variables)),
            "params": ", ".join(params),
            "actions": ", ".join(self._actions()),
            "policies": ", ".join(mdp.policies),
        }
        lines = [[f"  {name}", _clipped(text)] for name, text in parts.items() if text]
        return f"{model_line(mdp)}\n{table(None, lines)}"

    def _actions(self) -> list[str]:
        actions = self.mdp.actions
        return [actions.label(action) for action in range(min(len(actions), _MOST_ACTIONS))]


def _described(variable: Variable) -> dict[str, Any]:
    if variable.symbols is None and not variable.is_bool:
        return {"name": variable.name, "low": variable.low, "high": variable.high}
    return {"name": variable.name, "values": variable.plain(range(variable.low, variable.high + 1))}


def _declared(variable: Variable) -> str:
    if variable.symbols is not None:
        return f"{variable.name}: {{{', '.join(variable.symbols[:_LONGEST_LINE])}}}"
    domain = "bool" if variable.is_bool else f"{variable.low}..{variable.high}"
    return f"{variable.name}: {domain}"


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_LINE else text[: _LONGEST_LINE - len(GAP)] + GAP
