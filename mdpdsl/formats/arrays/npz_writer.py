"""Writes a .npz file: state-action pairs, with the rows that they share stored once."""

import io
from typing import Any

import numpy as np

from mdpdsl.core.arrays import owners
from mdpdsl.formats.arrays.npz_reader import VARIABLE_PREFIX
from mdpdsl.formats.common.export import (
    own_final_values,
    start_probabilities,
    terminal_values_of,
    varying_outcomes,
)
from mdpdsl.formats.common.variables import is_numbered
from mdpdsl.model.mdp import MDP


def write(mdp: MDP, notes: list[str], has_objective: bool) -> bytes:
    dynamics, objective = mdp.dynamics, mdp.objective
    arrays: dict[str, Any] = {
        "layout": "pairs",
        "s_indices": owners(dynamics.choice_start),
        "a_indices": dynamics.action,
        "R": objective.sign * dynamics.reward + 0.0,
        "actions": np.array(mdp.actions.labels, np.str_),
        "minimize": objective.sense == "min",
    }
    if (outcomes := varying_outcomes(mdp, notes)) is None:
        rows = (dynamics.outcome_start, dynamics.successor, dynamics.probability)
        arrays["P_row"] = dynamics.distribution
    else:
        rows = outcomes[:3]
        arrays["R_data"] = objective.sign * outcomes.reward + 0.0
    arrays |= zip(("P_indptr", "P_indices", "P_data"), rows, strict=True)
    arrays["P_shape"] = (len(rows[0]) - 1, len(mdp.states))
    is_average, ends = objective.criterion == "average", np.flatnonzero(dynamics.is_terminal)
    optional = {
        "name": mdp.name,
        "discount": objective.discount if has_objective and not is_average else None,
        "horizon": objective.horizon,
        "average": is_average or None,
        "endless": objective.endless if has_objective and objective.endless_reward else None,
        "all_available": bool(np.isinf(dynamics.reward).any()) or None,
        "start": start_probabilities(mdp) if mdp.start else None,
        "terminal": ends if len(ends) else None,
        "terminal_value": terminal_values_of(mdp)[ends] if len(ends) else None,
        "final_value": own_final_values(mdp),
    }
    arrays |= {key: value for key, value in optional.items() if value is not None}
    if not is_numbered(mdp.states):
        for variable, column in zip(mdp.states.schema.variables, mdp.states.columns, strict=True):
            words = (False, True) if variable.is_bool else variable.symbols
            plain = variable.numbers(column) if words is None else np.array(words)[column]
            arrays[VARIABLE_PREFIX + variable.name] = plain
    packed = io.BytesIO()
    np.savez_compressed(packed, **arrays)
    return packed.getvalue()
