"""The result of `check`: what a sound model consists of."""

from mdpdsl.core.diagnostics import DIAGNOSTIC
from mdpdsl.core.shapes import (
    COUNT,
    FINITE,
    MAPPING,
    PLAIN,
    TEXT,
    array,
    group,
    keyed,
    member,
    optional,
    or_null,
    record,
)
from mdpdsl.model.labels import Plain, Variable
from mdpdsl.model.mdp import MDP
from mdpdsl.report.results.base import MODEL, Report
lazy from mdpdsl.report.text.outline import first_actions, outline_text


def _names(variable: Variable) -> list[Plain] | None:
    if variable.symbols is None and not variable.is_bool:
        return None
    return variable.plain(range(variable.low, variable.high + 1))


_VARIABLE = record(
    "Variable",
    name=TEXT,
    range=optional(
        group(low=COUNT, high=COUNT), source=lambda it: None if _names(it) or it.points else it
    ),
    points=optional(
        array(FINITE),
        "In place of `low` and `high`, for a real grid.",
        source=lambda it: it.points and it.points.shown.tolist(),
    ),
    values=optional(
        array(PLAIN), "In place of `low` and `high`, for bools and symbols.", source=_names
    ),
)
_GRID = record(
    "Grid",
    rows=array(TEXT),
    span=member(
        keyed(COUNT), "Where the picture stands in the text.", source=lambda it: it.span._asdict()
    ),
)


class Outline(Report):
    """A model's size, variables, params, actions and policies, and its warnings."""

    JSON = record(
        "CheckResult",
        model=MODEL,
        variables=member(array(_VARIABLE), source="mdp.states.schema.variables"),
        params=member(MAPPING, source="mdp.params"),
        policies=member(array(TEXT), source="mdp.policies"),
        actions=member(array(TEXT), "The first 200.", source=lambda it: first_actions(it.mdp)),
        grid=member(or_null(_GRID), source="mdp.grid"),
        diagnostics=member(array(DIAGNOSTIC), "The model's warnings."),
    )

    def __init__(self, mdp: MDP) -> None:
        self.mdp = mdp
        self.diagnostics = list(mdp.warnings)

    def to_text(self, rows: int | None = 40) -> str:
        return outline_text(self.mdp)
