"""A model as the arrays that the MDP toolbox and QuantEcon take."""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, identity, vstack

from mdpdsl.core.arrays import finite_part, owners
from mdpdsl.formats.arrays.layouts import check_layout
from mdpdsl.formats.common.export import FlatModel, flattened, unrolled, with_exits, with_sink
from mdpdsl.model.mdp import MDP


def arrays_of(mdp: MDP, layout: str, sparse: bool, notes: list[str]) -> tuple[Any, ...]:
    check_layout(layout)
    if mdp.build_step:
        notes.append("the model reads `step`, so the states are repeated for each step, in order")
        mdp = unrolled(mdp)
    flat = _without_terminals(mdp, notes)
    count, action_count = len(flat.choice_start) - 1, max(len(mdp.actions), 1)
    state = owners(flat.choice_start).astype(np.int64)
    action = flat.action.astype(np.int64)
    reward = mdp.objective.sign * flat.reward + 0.0
    rows = csr_matrix((flat.probability, flat.successor, flat.start), (len(reward), count))
    rows.sort_indices()
    is_dense = layout == "product" or not sparse
    row_count = len(reward) if layout == "pairs" else count * action_count
    hint = 'ask for sparse matrices in layout="pairs"'
    mdp.limits.check("transitions", row_count * (count if is_dense else 1), hint=hint)
    if layout == "pairs":
        return rows.toarray() if is_dense else rows, reward, state, action

    # An action that is not available stays where it is, so that every row sums to 1.
    rewards = np.full((count, action_count), -np.inf)
    rewards[state, action] = reward
    row_of = np.repeat(len(reward) + np.arange(count)[:, None], action_count, axis=1)
    row_of[state, action] = np.arange(len(reward))
    rows = csr_matrix(vstack([rows, identity(count, format="csr")], format="csr"))
    if layout == "product":
        return rows[row_of.ravel()].toarray().reshape(count, action_count, count), rewards
    if is_dense:
        return rows[row_of.T.ravel()].toarray().reshape(action_count, count, count), rewards
    return [rows[taken] for taken in row_of.T], rewards


def _without_terminals(mdp: MDP, notes: list[str]) -> FlatModel:
    objective, flat = mdp.objective, flattened(mdp)
    worth = objective.sign * mdp.terminal_value
    if mdp.final_value is not None and mdp.final_value.any():
        notes.append("the arrays do not hold the values after the last step: see `mdp.final_value`")
    if objective.endless_reward:
        notes.append(
            "the arrays do not hold the value of never ending: see `mdp.objective.endless`"
        )
    if objective.criterion == "total":
        if worth.any():
            notes.append("a terminal state earns its value on its way to an added last state")
        return with_sink(flat, worth)
    # A state that stays for ever and earns this much is worth its value.
    ends = np.flatnonzero(mdp.dynamics.is_terminal)
    earned = np.where(np.isinf(worth), worth, (1 - objective.discount) * finite_part(worth))[ends]
    return with_exits(flat, ends, earned, ends)
