"""Writes a table with a row for each outcome."""

import csv
import io

import numpy as np

from mdpdsl.core.arrays import owners
from mdpdsl.core.diagnostics import fault
from mdpdsl.formats.common.export import (
    flattened,
    number_texts,
    own_final_values,
    start_probabilities,
    terminal_values_of,
    varying_outcomes,
)
from mdpdsl.formats.csv.escaping import safe_cell
from mdpdsl.formats.csv.misspellings import have_lookalikes
from mdpdsl.model.mdp import MDP


def write(mdp: MDP, notes: list[str]) -> bytes:
    if "" in mdp.states.labels or "" in mdp.actions.labels:
        raise fault(
            "cannot-write", "a CSV table cannot hold a state or an action with an empty name"
        )
    flat = flattened(mdp, varying_outcomes(mdp, notes))
    states = np.array(list(map(safe_cell, mdp.states.labels)), object)
    actions = np.array(list(map(safe_cell, mdp.actions.labels)), object)
    choice = owners(flat.start)
    # A terminal state has one row, in its place among the others, so that the order is kept.
    ends = np.flatnonzero(mdp.dynamics.is_terminal)
    at = flat.start[flat.choice_start[ends]].astype(np.int64)
    state = np.insert(owners(flat.choice_start)[choice], at, ends)
    paid = np.insert(flat.entry_rewards, at, terminal_values_of(mdp)[ends])
    columns = {
        "state": states[state],
        "action": np.insert(actions[flat.action[choice]], at, ""),
        "next_state": np.insert(states[flat.successor], at, ""),
        "probability": np.insert(number_texts(flat.probability), at, ""),
        "reward" if mdp.objective.sense == "max" else "cost": number_texts(paid),
    }
    first_rows = np.searchsorted(state, np.arange(len(states)))
    start, final = start_probabilities(mdp), own_final_values(mdp)
    # A start probability, even 0, says that `High` beside `high` is meant.
    per_state = [("start_probability", start, (start > 0) | have_lookalikes(mdp.states.labels))]
    per_state += [] if final is None else [("final_value", final, final != 0)]
    for name, values, is_given in per_state:
        if is_given.any():
            columns[name] = np.full(len(state), "", object)
            columns[name][first_rows[is_given]] = number_texts(values[is_given])
    if mdp.name:
        notes.append("the model takes its name from the file")
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows(zip(*(column.tolist() for column in columns.values()), strict=True))
    # A spreadsheet takes a file for UTF-8 only if it starts with a byte-order mark.
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")
