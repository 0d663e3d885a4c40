"""One step of look-ahead from an answer: Q-values, ties and the greedy policy."""

import math

import numpy as np

from mdpdsl.core.arrays import ActionIds, Flags, Floats, greatest_per_group, largest
from mdpdsl.model.mdp import MDP
from mdpdsl.solvers.answer import Answer, Snapshot
from mdpdsl.solvers.bellman import Bellman
from mdpdsl.solvers.gains import gain_margin
from mdpdsl.solvers.mixture import likeliest_choices


def successor_worth(answer: Answer, step: int = 0) -> Floats:
    """What a backup reads of each successor: its value, its next stage's value, or its bias."""
    mdp = answer.mdp
    if answer.stages is None:
        return answer.values if answer.bias is None else answer.bias
    if step + 1 < len(answer.stages.values):
        later: Floats = answer.stages.values[step + 1]
        return later
    final = mdp.dynamics.terminal_value if mdp.final_value is None else mdp.final_value
    return mdp.objective.sign * final


def q_values(answer: Answer, step: int = 0) -> Floats:
    """Each choice's Q-value, in the user's sign."""
    return _from_answer(answer, step, 0.0)[0]


def ties(answer: Answer, step: int = 0) -> Flags:
    """The choices that the bound cannot tell from their state's best."""
    return _from_answer(answer, step, answer.error_bound)[1]


def greedy_actions(answer: Answer) -> ActionIds:
    """Greedy for the answer's values. Its own action is kept wherever that ties with the best."""
    dynamics = answer.mdp.dynamics
    tied = _from_answer(answer, 0, min(answer.error_bound, answer.tolerance))[1]
    preference = tied * (1.0 + dynamics.taking(answer.policy))
    return dynamics.actions_of(likeliest_choices(dynamics, preference))


def snapshot_lookahead(answer: Answer, snapshot: Snapshot) -> tuple[Floats, Flags]:
    """Q-values and ties within rounding, as they stood at a snapshot."""
    if answer.stages is not None:
        return _from_answer(answer, len(answer.stages.values) - snapshot.iteration, 0.0)
    if snapshot.bias is not None:
        return _look(answer.mdp, 0, snapshot.bias, snapshot.values, 0.0)
    return _look(answer.mdp, 0, snapshot.values, None, 0.0)


def _from_answer(answer: Answer, step: int, error: float) -> tuple[Floats, Flags]:
    gain = None if answer.bias is None else answer.values
    return _look(answer.mdp, step, successor_worth(answer, step), gain, error)


def _look(
    mdp: MDP, step: int, worth: Floats, gain: Floats | None, error: float
) -> tuple[Floats, Flags]:
    sign = mdp.objective.sign
    bellman = Bellman(mdp.dynamics_at(step), mdp.objective.discount)
    owner, count = bellman.owner, bellman.state_count
    finite = np.where(np.isfinite(worth), worth, 0.0)
    with np.errstate(invalid="ignore"):
        q = bellman.q_values(sign * worth)
    q[np.isnan(q)] = -math.inf  # a choice that risks an endless loss is never the best
    contending = np.ones(len(q), np.bool_)
    if gain is not None:
        q -= sign * gain[owner]
        ahead = bellman.expected(sign * gain)[bellman.dynamics.distribution]
        best_ahead = greatest_per_group(owner, ahead, count)[owner]
        contending = ahead >= best_ahead - 2 * error - gain_margin(gain, worth)
    best = greatest_per_group(owner[contending], q[contending], count)[owner]
    margin = 2 * bellman.discount * error if bellman.discount else 0.0
    margins = bellman.tie_margins(finite) + margin
    if error:
        margins += 2 * bellman.rounding(largest(finite))
    with np.errstate(invalid="ignore"):
        tied = contending & ((q == best) | (q >= best - margins))
    return sign * q + 0.0, tied
