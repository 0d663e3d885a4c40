"""What a sound model consists of, as text."""

import orjson

from mdpdsl.model.labels import Variable
from mdpdsl.model.mdp import MDP
from mdpdsl.report.text.layout import GAP, table
from mdpdsl.report.text.phrases import model_line

_MOST_ACTIONS = 200
_LONGEST_LINE = 88


def outline_text(mdp: MDP) -> str:
    params = (f"{name} = {orjson.dumps(value).decode()}" for name, value in mdp.params.items())
    parts = {
        "variables": ", ".join(map(_declared, mdp.states.schema.variables)),
        "params": ", ".join(params),
        "actions": ", ".join(first_actions(mdp)),
        "policies": ", ".join(mdp.policies),
    }
    lines = [[f"  {name}", _clipped(text)] for name, text in parts.items() if text]
    return f"{model_line(mdp)}\n{table(None, lines)}"


def first_actions(mdp: MDP) -> list[str]:
    return list(map(mdp.actions.label, range(min(len(mdp.actions), _MOST_ACTIONS))))


def _declared(variable: Variable) -> str:
    if variable.symbols is not None:
        return f"{variable.name}: {{{', '.join(variable.symbols[:_LONGEST_LINE])}}}"
    domain = "bool" if variable.is_bool else f"{variable.low}..{variable.high}"
    return f"{variable.name}: {domain}"


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_LINE else text[: _LONGEST_LINE - len(GAP)] + GAP
