"""The Bellman backup of one state, outcome by outcome. Numbers have the user's sign."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from mdpdsl.core.arrays import ActionIds, Floats, Integers
from mdpdsl.model.answer import Answer
from mdpdsl.model.operator import BellmanOperator
from mdpdsl.solvers.lookahead import look_ahead, successor_values
from mdpdsl.solvers.operators import operator_of

MOST_OUTCOMES_LISTED = 50_000  # over all actions

_OUTCOMES_PER_EXPANSION = 200_000


class Outcome(NamedTuple):
    state: str | None  # None stands for all the outcomes that are not listed, with their means
    probability: float
    reward: float
    value: float


class ActionBackup(NamedTuple):
    action: str
    q: float
    reward: float  # expected
    is_best: bool  # as far as the error bound can tell
    gain: float | None  # under `average`: the successors' expected gain
    outcomes: list[Outcome]  # the likeliest first


class StateBackup(NamedTuple):
    """q is the sum of probability * (reward + discount * value), less the gain if there is one."""

    state: str
    step: int | None
    value: float
    bias: float | None
    action: str | None
    runner_up: str | None
    margin: float | None
    margin_of: Literal["q", "gain"]
    actions: list[ActionBackup]


class _Branches(NamedTuple):
    """The outcomes of one action. Each array has the shape (outcomes,)."""

    successor: Integers
    probability: Floats
    reward: Floats


def policy_by_step(answer: Answer) -> ActionIds:
    """The policy with shape (steps, states): one row, unless there is a horizon."""
    return answer.stages.policy if answer.stages else answer.policy[np.newaxis]


def back_up(answer: Answer, state: int, step: int) -> StateBackup:
    mdp, sign = answer.mdp, answer.mdp.objective.sign
    bellman, states = operator_of(mdp, step), np.array([state])
    rows, rewards = look_ahead(answer, step, states), bellman.choices(states).reward
    gains = None if answer.bias is None else bellman.expectation(answer.values, states)
    later = successor_values(answer, step)
    share = max(MOST_OUTCOMES_LISTED // max(len(rewards), 1), 1)
    actions = [
        ActionBackup(
            action=mdp.actions.label(rows.action[at]),
            q=float(rows.q[at]),
            reward=sign * float(rewards[at]),
            is_best=bool(rows.ties[at]),
            gain=None if gains is None else float(gains[at]),
            outcomes=_listed(answer, branches, later, share),
        )
        for at, branches in enumerate(_branches(bellman, sign, state, rows.action))
    ]
    value = float((answer.stages.values[step] if answer.stages else answer.values)[state])
    backup = StateBackup(
        state=mdp.states.label(state),
        step=step if answer.stages else None,
        value=value,
        bias=None if answer.bias is None else float(answer.bias[state]),
        action=mdp.actions.label(policy_by_step(answer)[step, state]) if actions else None,
        runner_up=None,
        margin=None,
        margin_of="q",
        actions=actions,
    )
    return _with_margin(answer, backup) if len(actions) > 1 else backup


def ranked(answer: Answer, backup: StateBackup) -> list[ActionBackup]:
    """The chosen action, then the others from best to worst."""
    sign = answer.mdp.objective.sign
    return sorted(
        backup.actions,
        key=lambda each: (
            each.action != backup.action,
            _gain_lost(answer, backup, each),
            -sign * each.q,
        ),
    )


def _gain_lost(answer: Answer, backup: StateBackup, action: ActionBackup) -> float:
    """Under `average`, an action that leads to a worse gain is worse whatever its Q-value."""
    if action.gain is None:
        return 0.0
    lost = answer.mdp.objective.sign * (backup.value - action.gain)
    return lost if lost > 2 * answer.error_bound + 1e-12 * abs(backup.value) else 0.0


def _with_margin(answer: Answer, backup: StateBackup) -> StateBackup:
    chosen, second = ranked(answer, backup)[:2]
    if lost := _gain_lost(answer, backup, second):
        return backup._replace(runner_up=second.action, margin=lost, margin_of="gain")
    ahead = 0.0 if chosen.q == second.q else answer.mdp.objective.sign * (chosen.q - second.q)
    return backup._replace(runner_up=second.action, margin=max(ahead, 0.0))


def _branches(
    bellman: BellmanOperator, sign: float, state: int, actions: ActionIds
) -> Iterator[_Branches]:
    """The outcomes of each action, expanded a bounded number at a time."""
    size = 1
    while len(batch := actions[:size]):
        start, successor, probability, reward = bellman.outcomes(np.full(len(batch), state), batch)
        reward = sign * reward + 0.0
        for first, stop in pairwise(start.tolist()):
            yield _Branches(successor[first:stop], probability[first:stop], reward[first:stop])
        actions = actions[size:]
        size = max(min(8 * size, _OUTCOMES_PER_EXPANSION * size // len(successor)), 1)


def _listed(answer: Answer, branches: _Branches, later: Floats, most: int) -> list[Outcome]:
    """At most `most` outcomes, which still add up to the Q-value."""
    merged = _merged(branches, by_reward=True)
    if len(merged.successor) > most:
        merged = _merged(branches, by_reward=False)
    order = np.argsort(-merged.probability, kind="stable")
    shown = order if len(order) <= most else order[: most - 1]
    successor, probability, reward = merged
    outcomes = [
        Outcome(answer.mdp.states.label(state), chance, paid, float(later[state]))
        for state, chance, paid in zip(*(column[shown].tolist() for column in merged), strict=True)
    ]
    if len(rest := order[len(shown) :]):
        chance = float(probability[rest].sum())
        shares = probability[rest] / chance
        means = (float(shares @ each) for each in (reward[rest], later[successor[rest]]))
        outcomes.append(Outcome(None, chance, *means))
    return outcomes


def _merged(branches: _Branches, by_reward: bool) -> _Branches:
    """One outcome per successor and reward, or per successor with its mean reward."""
    order = np.lexsort((branches.reward, branches.successor))
    successor, reward = branches.successor[order], branches.reward[order]
    probability = branches.probability[order]
    differs = successor[1:] != successor[:-1]
    if by_reward:
        differs |= reward[1:] != reward[:-1]
    first = np.flatnonzero(np.append(True, differs))
    chance = np.add.reduceat(probability, first)
    paid = reward[first] if by_reward else np.add.reduceat(probability * reward, first) / chance
    return _Branches(successor[first], chance, paid)
