"""One step of look-ahead from an answer: Q-values, ties and the greedy policy."""

import math
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import (
    ActionIds,
    Flags,
    Floats,
    Indices,
    Integers,
    greatest_per_group,
    largest,
    owners,
)
from mdpdsl.model.answer import Answer, Snapshot
from mdpdsl.model.mdp import MDP
from mdpdsl.model.operator import TIE, q_value
from mdpdsl.solvers.operators import operator_of
from mdpdsl.solvers.operators.mixture import likeliest_choices
from mdpdsl.solvers.policy_evaluation.gain import gain_margin


class QRows(NamedTuple):
    """The choices of some states, laid out as `BellmanOperator.choices` has them."""

    start: Indices
    action: ActionIds
    q: Floats  # in the user's sign
    ties: Flags  # with the best of its state


def successor_values(answer: Answer, step: int = 0) -> Floats:
    """What a backup reads of each successor: its value, its next stage's value, or its bias."""
    mdp = answer.mdp
    if answer.stages is None:
        return answer.values if answer.bias is None else answer.bias
    if step + 1 < len(answer.stages.values):
        later: Floats = answer.stages.values[step + 1]
        return later
    return mdp.objective.sign * (mdp.terminal_value if mdp.final_value is None else mdp.final_value)


def look_ahead(answer: Answer, step: int = 0, states: Integers | None = None) -> QRows:
    """The Q-values of some states, or of all. A tie is what the bound cannot tell from the best."""
    return _from_answer(answer, step, answer.error_bound, states)


def greedy_actions(answer: Answer) -> ActionIds:
    """Greedy for the answer's values. Its own action is kept wherever that ties with the best."""
    rows = _from_answer(answer, 0, min(answer.error_bound, answer.tolerance))
    preference = rows.ties * (1.0 + (rows.action == answer.policy[owners(rows.start)]))
    actions, acting = answer.policy.copy(), ~answer.mdp.is_terminal
    actions[acting] = rows.action[likeliest_choices(rows.start, preference)[acting]]
    return actions


def snapshot_lookahead(answer: Answer, snapshot: Snapshot) -> QRows:
    """Q-values and ties within rounding, as they stood at a snapshot."""
    if answer.stages is not None:
        return _from_answer(answer, len(answer.stages.values) - snapshot.iteration, 0.0)
    if snapshot.bias is not None:
        return _look(answer.mdp, 0, snapshot.bias, snapshot.values, 0.0)
    return _look(answer.mdp, 0, snapshot.values, None, 0.0)


def _from_answer(answer: Answer, step: int, error: float, states: Integers | None = None) -> QRows:
    gain = None if answer.bias is None else answer.values
    return _look(answer.mdp, step, successor_values(answer, step), gain, error, states)


def _look(
    mdp: MDP,
    step: int,
    values: Floats,
    gain: Floats | None,
    error: float,
    states: Integers | None = None,
) -> QRows:
    sign, bellman = mdp.objective.sign, operator_of(mdp, step)
    start, action, reward = bellman.choices(states)
    owner, count = owners(start), len(start) - 1
    sizes = np.where(np.isfinite(values), np.abs(values), 0.0)
    with np.errstate(invalid="ignore"):
        q = bellman.q_values(sign * values, states)
    q[np.isnan(q)] = -math.inf  # a choice that risks an endless loss is never the best
    contending = np.ones(len(q), np.bool_)
    if gain is not None:
        q -= sign * (gain if states is None else gain[states])[owner]
        ahead = bellman.expectation(sign * gain, states)
        best_ahead = greatest_per_group(owner, ahead, count)[owner]
        contending = ahead >= best_ahead - 2 * error - gain_margin(gain, values)
    best = greatest_per_group(owner[contending], q[contending], count)[owner]
    margins = TIE * q_value(np.abs(reward), bellman.discount, bellman.expectation(sizes, states))
    if error:
        margins += 2 * bellman.discount * error if bellman.discount else 0.0
        margins += 2 * bellman.rounding(largest(sizes))
    with np.errstate(invalid="ignore"):
        tied = contending & ((q == best) | (q >= best - margins))
    return QRows(start, action, sign * q + 0.0, tied)
