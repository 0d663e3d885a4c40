"""Arrays in the layouts of the MDP toolbox and of QuantEcon."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from mdpdsl.core.arrays import Flags, Floats
from mdpdsl.core.diagnostics import did_you_mean, fault
from mdpdsl.core.limits import Limits
from mdpdsl.formats.arrays.state_arguments import StateArguments
from mdpdsl.formats.common.matrices import (
    as_matrix,
    entries_at,
    holds_sparse,
    is_sparse,
    numbers,
    positions,
    rows_of,
    stacked,
    wrong_shape,
)
from mdpdsl.formats.common.raw_model import RawModel
from mdpdsl.formats.common.rows import CsrRows
from mdpdsl.formats.common.variables import name_of
from mdpdsl.model.labels import Actions, States

Layout = Literal["toolbox", "product", "pairs"]

_OTHER_LAYOUTS = (
    'the default is P[action][state, next]; name layout="product" for P[state, action, next] '
    'or layout="pairs" for P[pair, next]'
)


@dataclass(frozen=True)
class ArrayArguments:
    """The arguments of `from_arrays` that describe the model."""

    P: Any
    R: Any
    layout: str = "toolbox"
    s_indices: Any = None
    a_indices: Any = None
    P_row: Any = None  # in a .npz file: the row of `P` that each pair has, if pairs share rows
    states: Any = None
    actions: Any = None
    start: Any = None
    terminal: Any = None
    final_value: Any = None
    all_available: Any = None  # if true, an infinitely bad reward is paid, and bars no action


def check_layout(layout: str) -> None:
    if layout not in get_args(Layout):
        hint = did_you_mean(str(layout), get_args(Layout)) or "use toolbox, product or pairs"
        raise fault("bad-option", f"there is no layout `{layout}`", hint=hint)


def raw_model_of(arrays: ArrayArguments, sign: float, limits: Limits) -> RawModel:
    """`sign` is -1 if the rewards are costs: then it is +inf that marks an action unavailable."""
    check_layout(arrays.layout)
    given = (arrays.s_indices is not None, arrays.a_indices is not None)
    if given != (arrays.layout == "pairs",) * 2:
        raise fault("bad-option", '`s_indices`, `a_indices` and layout="pairs" go together')
    reader = {"toolbox": _toolbox, "product": _product, "pairs": _pairs}[arrays.layout]
    raw = reader(arrays, limits)
    places = StateArguments(raw.states, are_named=arrays.states is not None)
    if arrays.terminal is not None:
        raw.end_in(*places.ends(arrays.terminal))
    if raw.reward is not None and not arrays.all_available:
        _drop_unavailable(raw, raw.reward, raw.reward == -sign * np.inf)
    if arrays.final_value is not None:
        raw.final_value = places.per_state(arrays.final_value, "final_value")
    if arrays.start is not None:
        raw.start = places.start(arrays.start)
    return raw


def _drop_unavailable(raw: RawModel, reward: Floats, is_barred: Flags) -> None:
    """A state that has nothing else keeps its first such action. Its row is not read: it stays."""
    if not is_barred.any():
        return
    states, first = np.unique(raw.state, return_index=True)
    is_stuck = ~np.isin(states, raw.state[~is_barred])
    states, first = states[is_stuck], first[is_stuck]
    row = np.arange(len(reward)) if raw.row is None else raw.row.astype(np.int64)
    if count := len(states):
        row[first], is_barred[first] = raw.rows.row_count + np.arange(count), False
        raw.rows = stacked([raw.rows, CsrRows.of(np.arange(count + 1), states, np.ones(count))])
        if raw.entry_reward is not None:
            raw.entry_reward = np.append(raw.entry_reward, np.zeros(count))
    kept = np.flatnonzero(~is_barred)
    raw.state, raw.action = raw.state[kept], raw.action[kept]
    raw.row, raw.reward = row[kept], reward[kept]


def _toolbox(arrays: ArrayArguments, limits: Limits) -> RawModel:
    matrices = _per_action(arrays.P, "P")
    action_count, state_count = len(matrices), matrices[0].shape[0]
    reward = None if holds_sparse(arrays.R) else numbers(arrays.R, "R")
    by_outcome = reward is None or reward.ndim == 3
    if isinstance(matrices, np.ndarray):
        rows = rows_of(matrices, "P", compact=by_outcome)
    else:
        rows = stacked([rows_of(matrix, "P", compact=True) for matrix in matrices])
    raw = _every_pair(arrays, rows, state_count, action_count, limits)
    raw.row = raw.action * state_count + raw.state
    if reward is not None:
        if reward.shape == (state_count,):
            raw.reward = np.repeat(reward, action_count)
            return raw
        if reward.shape == (state_count, action_count):
            raw.reward = reward.ravel()
            return raw
        if reward.shape != (action_count, state_count, state_count):
            wanted = f"({state_count},), ({state_count}, {action_count}) or the shape of `P`"
            hint = "the forms are R[state], R[state, action] and R[action][state, next]"
            raise wrong_shape("R", reward.shape, wanted, hint)
    rewards = _per_action(arrays.R, "R")
    if (shape := (len(rewards), *rewards[0].shape)) != (action_count, state_count, state_count):
        raise wrong_shape("R", shape, "the shape of `P`")
    raw.entry_reward = np.concatenate(
        [entries_at(matrix, rows, a * state_count, "R") for a, matrix in enumerate(rewards)]
    )
    raw.reward = _infinities(raw, rewards)[raw.row]
    return raw


def _infinities(raw: RawModel, rewards: Any) -> Floats:
    """For each row, the infinite reward that it has throughout or for a possible outcome, or 0."""
    assert raw.entry_reward is not None
    of_row = np.zeros(raw.rows.row_count)
    if isinstance(rewards, np.ndarray):
        of_row = np.where(np.isinf(rewards).all(axis=2), rewards[:, :, 0], 0.0).ravel()
    infinite = np.flatnonzero(np.isinf(raw.entry_reward) & (raw.rows.probability > 0))
    with np.errstate(invalid="ignore"):
        row = np.searchsorted(raw.rows.start, infinite, "right") - 1
        np.add.at(of_row, row, raw.entry_reward[infinite])
    return of_row


def _per_action(value: Any, name: str) -> Any:
    """One square matrix for each action, in a list or as one dense array."""
    wanted = "(actions, states, states)"
    if not holds_sparse(value):
        value = as_matrix(value, name)
        if value.ndim != 3 or value.shape[1] != value.shape[2] or 0 in value.shape:
            raise wrong_shape(name, value.shape, wanted, _OTHER_LAYOUTS)
        return list(value.tocoo()) if is_sparse(value) else value
    matrices = [as_matrix(matrix, f"{name}[{a}]") for a, matrix in enumerate(value)]
    if not matrices:
        raise wrong_shape(name, (0,), wanted)
    size = max((*matrices[0].shape, 1)[0], 1)
    for action, matrix in enumerate(matrices):
        if matrix.shape != (size, size):
            raise wrong_shape(f"{name}[{action}]", matrix.shape, f"({size}, {size})")
    return matrices


def _product(arrays: ArrayArguments, limits: Limits) -> RawModel:
    matrix, reward = as_matrix(arrays.P, "P"), numbers(arrays.R, "R")
    if matrix.ndim != 3 or matrix.shape[0] != matrix.shape[2] or 0 in matrix.shape:
        raise wrong_shape("P", matrix.shape, "(states, actions, states)")
    state_count, action_count, _ = matrix.shape
    if reward.shape != (state_count, action_count):
        raise wrong_shape("R", reward.shape, f"({state_count}, {action_count})")
    rows = rows_of(matrix.reshape(-1, state_count) if is_sparse(matrix) else matrix, "P")
    raw = _every_pair(arrays, rows, state_count, action_count, limits)
    raw.reward = reward.ravel()
    return raw


def _pairs(arrays: ArrayArguments, limits: Limits) -> RawModel:
    matrix, reward = as_matrix(arrays.P, "P"), numbers(arrays.R, "R")
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise wrong_shape("P", matrix.shape, "(pairs, states)")
    pair_count, state_count = matrix.shape
    row = None
    if arrays.P_row is not None:
        row = positions(arrays.P_row, "P_row", pair_count)
        pair_count = len(row)
    state = positions(arrays.s_indices, "s_indices", state_count)
    action = positions(arrays.a_indices, "a_indices", 2**31)
    for name, array in (("R", reward), ("s_indices", state), ("a_indices", action)):
        if array.shape != (pair_count,):
            raise wrong_shape(name, array.shape, f"({pair_count},), one for each row of `P`")
    action_count = int(action.max(initial=-1)) + 1
    if np.ndim(arrays.actions) == 1:
        action_count = max(action_count, len(arrays.actions))
    states, actions = _labels(arrays, state_count, action_count, limits)
    return RawModel(states, actions, state, action, rows_of(matrix, "P"), row, reward)


def _every_pair(
    arrays: ArrayArguments, rows: CsrRows, state_count: int, action_count: int, limits: Limits
) -> RawModel:
    states, actions = _labels(arrays, state_count, action_count, limits)
    state = np.repeat(np.arange(state_count), action_count)
    return RawModel(states, actions, state, np.tile(np.arange(action_count), state_count), rows)


def _labels(
    arrays: ArrayArguments, state_count: int, action_count: int, limits: Limits
) -> tuple[States, Actions]:
    limits.check("states", state_count)
    limits.check("actions", action_count)
    actions = range(action_count) if arrays.actions is None else arrays.actions
    return (
        States.numbered(state_count)
        if arrays.states is None
        else States.named(_names(arrays.states, "states", state_count)),
        Actions.named(_names(actions, "actions", action_count)),
    )


def _names(given: Any, name: str, count: int) -> list[str]:
    """`count` distinct labels."""
    is_list = isinstance(given, Sequence) and not isinstance(given, str | bytes)
    if not (is_list or np.ndim(given) in (1, 2)) or len(given) != count:
        raise fault("bad-shape", f"`{name}` must be a list of {count} names")
    names = list(map(name_of, given))
    if len(set(names)) < count:
        repeated = Counter(names).most_common(1)[0][0]
        raise fault("repeated-name", f"`{name}` has `{repeated}` more than once")
    return names
