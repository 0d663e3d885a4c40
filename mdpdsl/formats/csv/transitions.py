"""A table with a row for each outcome: state, action, next state, probability and reward."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from mdpdsl.core.arrays import Flags, Floats, Integers, starts_of
from mdpdsl.core.diagnostics import Diagnostic, Span, fault
from mdpdsl.core.doors import option
from mdpdsl.formats.common.build import finish
from mdpdsl.formats.common.faults import first_faults, refuse, warning
from mdpdsl.formats.common.options import ReadOptions, objective_of
from mdpdsl.formats.common.raw_model import Place, RawModel
from mdpdsl.formats.common.rows import CsrRows
from mdpdsl.formats.csv.columns import TransitionColumns
from mdpdsl.formats.csv.misspellings import end_states_without_rows, refuse_stray_lookalikes
from mdpdsl.model.labels import Actions, States, StateSchema, Variable
from mdpdsl.model.mdp import MDP

_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)


def read(text: str, options: ReadOptions) -> MDP:
    """A row without an action and a next state makes its state terminal, worth its reward."""
    columns = TransitionColumns(text, options.columns)
    if "reward" not in columns and "cost" not in columns and not options.terminal:
        message = "the header has no column `reward` or `cost`"
        named = option("columns", {"HEADING": "reward"})
        hint = f"add one, name one with {named}, or give {option('terminal', like='STATE=VALUE')}"
        raise fault("missing-column", message, columns.span(-1, "state"), hint)
    columns.refuse_unused()
    minimize = options.minimize or ("cost" in columns and "reward" not in columns)
    raw = _raw_model(columns, minimize, options)
    return finish(raw, options, objective_of(replace(options, minimize=minimize)))


def _raw_model(columns: TransitionColumns, minimize: bool, options: ReadOptions) -> RawModel:
    state, action, target = (
        np.array(columns.names(role), object) for role in ("state", "action", "next_state")
    )
    probability, reward = columns.numbers["probability"], _rewards(columns, minimize)
    moves, ends = _kinds_of_rows(columns, state, action, target, probability, reward)
    listed = np.flatnonzero(moves | ends)
    if not moves.any():
        raise fault("no-states", "the table has no transitions", columns.span(-1, "state"))
    names = _state_names(state[listed], target[moves])
    source = np.full(len(state), -1)
    source[listed] = _positions(state[listed], names)
    action_names = list(dict.fromkeys(action[moves]))

    # A choice's rows need not be next to each other. Choices keep the order of their first rows.
    moving = np.flatnonzero(moves)
    taken = _positions(action[moving], action_names)
    pairs = source[moving] * len(action_names) + taken
    _, first, pair = np.unique(pairs, return_index=True, return_inverse=True)
    entries = np.argsort(first[pair], kind="stable")
    lengths, first = np.bincount(pair)[np.argsort(first)], np.sort(first)
    successor, entry_rows = _positions(target[moving], names), moving[entries]

    def locate(place: Place, at: int) -> Span:
        if place == "state":
            if (source == at).any():
                return columns.span(int((source == at).argmax()), "state")
            return columns.span(int(moving[(successor == at).argmax()]), "next_state")
        if place == "start":
            return columns.span(-1, "start_probability")
        return columns.span(
            entry_rows[at] if place == "entry" else moving[first[at]], "probability"
        )

    chances = np.nan_to_num(probability[entry_rows], nan=1.0)
    raw = RawModel(
        _states(names),
        Actions.named(action_names),
        source[moving[first]],
        taken[first],
        CsrRows.of(starts_of(lengths), successor[entries], chances),
        entry_reward=np.nan_to_num(reward[entry_rows], posinf=np.inf, neginf=-np.inf),
        locate=locate,
        warnings=columns.warnings,
    )
    start, raw.final_value = (
        _one_each(columns, role, columns.numbers[role], source, names)
        for role in ("start_probability", "final_value")
    )
    raw.start = start if start.any() else None
    paid = "reward" if "reward" in columns else "cost"
    worth = _one_each(columns, paid, np.where(ends, reward, np.nan), source, names)
    raw.end_in(source[ends], worth[source[ends]])
    _refuse_moves_from_ends(columns, source, moves, ends, names)
    may_start = source[~np.isnan(columns.numbers["start_probability"])]
    end_states_without_rows(raw, names, source[listed], options)
    refuse_stray_lookalikes(raw, names, np.concatenate([successor, may_start]))
    return raw


def _rewards(columns: TransitionColumns, minimize: bool) -> Floats:
    """With both columns, the one less the other. NaN where neither has a number."""
    reward, cost = columns.numbers["reward"], columns.numbers["cost"]
    if "reward" not in columns or "cost" not in columns:
        return reward if "reward" in columns else cost
    with np.errstate(all="ignore"):
        net = np.where(np.isnan(reward), 0, reward) - np.where(np.isnan(cost), 0, cost)
    net[np.isnan(net)] = np.inf  # which is refused: an infinite gain cannot be set off
    return np.where(np.isnan(reward) & np.isnan(cost), np.nan, -net if minimize else net)


def _kinds_of_rows(
    columns: TransitionColumns,
    state: Integers,
    action: Integers,
    target: Integers,
    probability: Floats,
    reward: Floats,
) -> tuple[Flags, Flags]:
    """Which rows are outcomes, and which declare a terminal state. The others are remarks."""
    has = {"state": state != "", "action": action != "", "next_state": target != ""}
    moves = has["state"] & has["action"] & has["next_state"]
    ends = has["state"] & ~has["action"] & ~has["next_state"] & np.isnan(probability)
    is_remark = np.zeros(len(state), np.bool_)
    known = set(target) | set(state[moves])
    for row in np.flatnonzero(~moves & has["state"] & ~has["next_state"]).tolist():
        is_text = np.isnan(reward[row]) and np.isnan(probability[row])
        is_remark[row] = state[row] not in known and (is_text or bool(_TOTAL.fullmatch(state[row])))

    def incomplete(row: int) -> Diagnostic:
        role = next(role for role, filled in has.items() if not filled[row])
        hint = "every row needs its own, even if it is that of the row above"
        message = f"this row has no {role.replace('_', ' ')}"
        return Diagnostic("missing-cell", message, columns.span(row, role), hint)

    def remark(row: int) -> Diagnostic:
        message = f"the row `{state[row][:40]}` is taken as a remark"
        return warning("unused-row", message, columns.span(row, "state"))

    refuse(first_faults(np.flatnonzero(~(moves | ends | is_remark)), incomplete))
    columns.warnings += first_faults(np.flatnonzero(is_remark), remark)
    return moves, ends & ~is_remark


def _state_names(sources: Iterable[str], targets: Iterable[str]) -> list[str]:
    """In the order in which they first have a row, or ascending if all are whole numbers."""
    names = list(dict.fromkeys([*sources, *targets]))
    return sorted(names, key=int) if _are_numbers(names) else names


def _are_numbers(names: list[str]) -> bool:
    return all(re.fullmatch("0|-?[1-9][0-9]{0,14}", name) for name in names)


def _states(names: list[str]) -> States:
    if not _are_numbers(names):
        return States.named(names)
    variable = Variable("state", int(names[0]), int(names[-1]))
    return States(StateSchema((variable,), bare=True), (np.array(list(map(int, names))),))


def _positions(cells: Iterable[str], names: Sequence[str]) -> Integers:
    return np.fromiter(map({name: at for at, name in enumerate(names)}.get, cells), np.int64)


def _one_each(
    columns: TransitionColumns, role: str, values: Floats, source: Integers, names: list[str]
) -> Floats:
    """A number for each state: any of its rows may give it, and 0 if none does."""
    rows = np.flatnonzero(~np.isnan(values) & (source >= 0))
    found = np.zeros(len(names))
    found[source[rows[::-1]]] = values[rows[::-1]]

    def differs(row: int) -> Diagnostic:
        message = f"another row gives `{names[source[row]]}` another {role.replace('_', ' ')}"
        return Diagnostic("conflicting-rows", message, columns.span(row, role))

    refuse(first_faults(rows[found[source[rows]] != values[rows]], differs))
    return found


def _refuse_moves_from_ends(
    columns: TransitionColumns, source: Integers, moves: Flags, ends: Flags, names: list[str]
) -> None:
    def has_actions(row: int) -> Diagnostic:
        message = f"this row has no action, but `{names[source[row]]}` is not terminal"
        hint = "other rows give it actions: complete this row, or remove it"
        return Diagnostic("missing-cell", message, columns.span(row, "action"), hint)

    refuse(first_faults(np.flatnonzero(ends & np.isin(source, source[moves])), has_actions))
