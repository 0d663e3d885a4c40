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
    finite_part,
    greatest_per_group,
    owners,
)
from mdpdsl.model.answer import Answer, Snapshot
from mdpdsl.model.mdp import MDP
from mdpdsl.model.operator import TIE, BellmanOperator, q_value
from mdpdsl.solvers.operators import operator_of
from mdpdsl.solvers.operators.mixture import likeliest_choices
from mdpdsl.solvers.policy_evaluation.gain import gain_margin


class QRows(NamedTuple):
    """The choices of some states, laid out as `BellmanOperator.choices` has them."""

    start: Indices
    action: ActionIds
    q: Floats  # in the user's sign
    ties: Flags  # with the best of its state
    errors: Floats  # of `q`, from those of the values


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
    return _from_answer(answer, step, math.inf, states)


def ties_with_policy(answer: Answer, step: int, states: Integers, actions: Integers) -> Flags:
    """Whether each of some states that act has its entry of `actions` among its best.

    Only that action and the policy's are looked at: all Q-values would cost more than a warm solve.
    """
    if not len(states):  # finding the operator may compile a step
        return np.zeros(0, np.bool_)
    own = (answer.stages.policy[step] if answer.stages else answer.policy)[states]
    pairs = operator_of(answer.mdp, step).narrowed(
        np.tile(states, 2), np.append(actions, own).astype(np.int32)
    )
    rows = _from_answer(answer, step, math.inf, states, pairs)
    owner, is_tied = owners(rows.start), np.zeros(len(states), np.bool_)
    is_tied[owner[rows.ties & (rows.action == actions[owner])]] = True
    return is_tied


def greedy_actions(answer: Answer) -> ActionIds:
    """Greedy for the answer's values. Its own action is kept wherever that ties with the best."""
    rows = _from_answer(answer, 0, answer.tolerance)
    preference = rows.ties * (1.0 + (rows.action == answer.policy[owners(rows.start)]))
    actions, acting = answer.policy.copy(), ~answer.mdp.is_terminal
    actions[acting] = rows.action[likeliest_choices(rows.start, preference)[acting]]
    return actions


def snapshot_lookahead(answer: Answer, snapshot: Snapshot) -> QRows:
    """Q-values and ties within rounding, as they stood at a snapshot."""
    if answer.stages is not None:
        return _from_answer(answer, len(answer.stages.values) - snapshot.iteration, 0.0)
    if snapshot.bias is not None:
        return _look(answer.mdp, 0, snapshot.bias, snapshot.values, None)
    return _look(answer.mdp, 0, snapshot.values, None, None)


def _from_answer(
    answer: Answer,
    step: int,
    most: float,
    states: Integers | None = None,
    bellman: BellmanOperator | None = None,
) -> QRows:
    """No error counts for more than `most`."""
    gain = None if answer.bias is None else answer.values
    # Under a horizon, only the first stage's states have errors of their own.
    errors = np.full(len(answer.values), answer.error_bound) if answer.stages else answer.errors
    doubts = np.minimum(errors, most) if most else None
    return _look(answer.mdp, step, successor_values(answer, step), gain, doubts, states, bellman)


def _look(
    mdp: MDP,
    step: int,
    values: Floats,
    gain: Floats | None,
    errors: Floats | None,
    states: Integers | None = None,
    narrowed: BellmanOperator | None = None,
) -> QRows:
    sign, bellman = mdp.objective.sign, narrowed or operator_of(mdp, step)
    start, action, reward = bellman.choices(states)
    owner, count = owners(start), len(start) - 1

    def greatest(numbers: Floats, among: Flags | slice = slice(None)) -> Floats:
        return greatest_per_group(owner[among], numbers[among], count)[owner]

    sizes = np.abs(finite_part(values))
    values = values if bellman.discount else finite_part(values)
    terms = q_value(
        np.abs(finite_part(reward)), bellman.discount, bellman.expectation(sizes, states)
    )
    doubt = np.zeros(len(reward))
    if errors is not None:
        doubt += bellman.rounding(1.0) * terms
        doubt += bellman.discount and bellman.discount * bellman.expectation(errors, states)
    with np.errstate(invalid="ignore"):
        q = bellman.q_values(sign * values, states)
        q[np.isnan(q)] = -math.inf  # a choice that risks an endless loss is never the best
        contending = np.ones(len(q), np.bool_)
        if gain is not None:
            q -= sign * (gain if states is None else gain[states])[owner]
            is_ruinous = ~np.isfinite(q)
            q[is_ruinous] = -math.inf
            ahead = np.where(is_ruinous, -math.inf, bellman.expectation(sign * gain, states))
            contending = ahead + doubt >= greatest(ahead - doubt) - gain_margin(
                finite_part(gain), sizes
            )
        surest = greatest(np.where(np.isinf(doubt), -math.inf, q - doubt), contending)
        tied = (q == greatest(q, contending)) | (q + doubt + TIE * terms >= surest)
    return QRows(start, action, sign * q + 0.0, contending & tied, doubt)
