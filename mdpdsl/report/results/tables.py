"""State tables as JSON. Whole columns are converted at once, since they may be very long."""

from collections.abc import Callable
from typing import Any

from mdpdsl.core.shapes import NUMBER, TEXT, Shape, array, group, keyed, member, optional, or_null
from mdpdsl.model.labels import States
from mdpdsl.report.data.tables import (
    StateTable,
    by_state,
    holds_actions,
    json_numbers,
    spelt,
    tied_labels,
)


def column(key: str, entry: Shape, about: str) -> Shape:
    """The member that holds one column of a `StateTable`."""

    def entries(table: StateTable) -> list[Any] | None:
        if (stored := table.columns.get(key)) is None:
            return None
        return (
            table.mdp.actions.labels_of(stored) if holds_actions(stored) else json_numbers(stored)
        )

    return _per_state(entry, about, entries)


def table_members(**further: Shape) -> Shape:
    """The members of a `StateTable` that has `further` columns beside its values and policy."""
    tied = "With `include=ties`: the actions that the bound cannot tell from the best."
    return group(
        values=column("values", NUMBER, "By state, or an array with `layout=columns`."),
        policy=column("policy", or_null(TEXT), "Null in a terminal state."),
        **further,
        q=optional(
            _per_state(keyed(or_null(NUMBER)), "With `include=q`: each action's value.", _q)
        ),
        ties=optional(_per_state(array(TEXT), tied, _ties)),
    )


def state_columns(states: States) -> dict[str, list[Any]]:
    """Each variable's value in every state."""
    columns = {}
    for variable, column in zip(states.schema.variables, states.columns, strict=True):
        if variable.symbols is not None:
            columns[variable.name] = spelt(variable.symbols, column)
        elif variable.points:
            columns[variable.name] = variable.points.shown[column].tolist()
        else:
            columns[variable.name] = (column != 0 if variable.is_bool else column).tolist()
    return columns


def _per_state(
    entry: Shape, about: str, entries: Callable[[StateTable], list[Any] | None]
) -> Shape:
    """Keyed by the state's label or, with `layout=columns`, in the order of the states."""

    def laid_out(table: StateTable) -> object:
        listed = entries(table)
        if listed is None or table.layout == "columns":
            return listed
        return dict(zip(table.mdp.states.labels, listed, strict=True))

    shape = Shape({"anyOf": [keyed(entry).schema, array(entry).schema]})
    return member(shape, about, source=laid_out)


def _q(table: StateTable) -> list[Any] | None:
    if (rows := table.q) is None:
        return None
    actions = by_state(table.mdp.actions.labels_of(rows.action), rows.start)
    values = by_state(json_numbers(rows.q), rows.start)
    return list(map(dict, map(zip, actions, values, strict=False)))


def _ties(table: StateTable) -> list[Any] | None:
    return table.ties and list(tied_labels(table.mdp, table.ties))
