"""How the optimal policies of two similar models differ. States and actions match by label."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import NO_ACTION, ActionIds, Flags, Integers
from mdpdsl.core.kernels import kernel
from mdpdsl.model.answer import Answer
from mdpdsl.model.labels import Actions, States
from mdpdsl.model.sparse import Dynamics
from mdpdsl.solvers.lookahead import ties
from mdpdsl.solvers.operators.restriction import select


class Change(NamedTuple):
    state: str
    before: str
    after: str
    step: int | None  # with a horizon


def positions_in(known: States, wanted: States) -> Integers:
    """Where each of the `wanted` states is among the `known`, or -1."""
    if known.schema == wanted.schema and all(
        map(np.array_equal, known.columns, wanted.columns, strict=False)
    ):
        return np.arange(len(known))
    return _label_positions(known.labels, wanted.labels)


def policy_changes(before: Answer, after: Answer, most_listed: int) -> tuple[int, list[Change]]:
    """How many decisions differ, and the first of them.

    Only states that have a choice in both models count, at each step that both have. Two actions
    that are as good as each other in both models are no change.
    """
    positions = positions_in(before.mdp.states, after.mdp.states)
    new_states = np.flatnonzero(positions >= 0)
    old_states = positions[new_states]
    old_actions, new_actions = before.mdp.actions, after.mdp.actions
    as_new, as_old = _action_ids(new_actions, old_actions), _action_ids(old_actions, new_actions)
    count = 0
    listed: list[Change] = []
    for step, policies in enumerate(
        zip(policy_by_step(before), policy_by_step(after), strict=False)
    ):
        old, new = policies[0][old_states], policies[1][new_states]
        at = np.flatnonzero((old != NO_ACTION) & (new != NO_ACTION) & (as_new[old] != new))
        tied = _is_best(after, step, new_states[at], as_new[old[at]])
        tied[tied] = _is_best(before, step, old_states[at[tied]], as_old[new[at[tied]]])
        at = at[~tied]
        count += len(at)
        listed += [
            Change(
                after.mdp.states.label(new_states[each]),
                old_actions.label(old[each]),
                new_actions.label(new[each]),
                step if after.stages else None,
            )
            for each in at[: most_listed - len(listed)]
        ]
    return count, listed


def policy_by_step(answer: Answer) -> ActionIds:
    """The policy with shape (steps, states): one row, unless there is a horizon."""
    return answer.stages.policy if answer.stages else answer.policy[np.newaxis]


def _is_best(answer: Answer, step: int, states: Integers, actions: Integers) -> Flags:
    """Whether each of some states has its entry of `actions` among its best.

    Only that action and the policy's are looked at: all Q-values would cost more than a warm solve.
    """
    if not len(states):
        return np.zeros(0, np.bool_)
    dynamics = answer.mdp.dynamics_at(step)
    own = policy_by_step(answer)[step, states]
    asked, taken = (_choices(dynamics, states, each.astype(np.int32)) for each in (actions, own))
    is_best: Flags = asked >= 0
    kept = np.sort(np.concatenate([asked[is_best], taken]))
    choice_start = np.searchsorted(kept, dynamics.choice_start).astype(np.uint32)
    narrowed = replace(answer.mdp, dynamics=select(dynamics, kept, choice_start), build_step=None)
    tied = ties(replace(answer, mdp=narrowed), step)
    is_best[is_best] = tied[np.searchsorted(kept, asked[is_best])]
    return is_best


@kernel
def _choices(dynamics: Dynamics, states: Integers, actions: ActionIds) -> Integers:
    """The choice by which each state takes its action, or -1."""
    found = np.full(len(states), -1, np.int64)
    for at in range(len(states)):
        first, stop = dynamics.choice_start[states[at]], dynamics.choice_start[states[at] + 1]
        for choice in range(first, stop):
            if dynamics.action[choice] == actions[at]:
                found[at] = choice
                break
    return found


def _action_ids(known: Actions, wanted: Actions) -> Integers:
    """The id among the `known` of each `wanted` action, with a last entry for NO_ACTION."""
    return np.append(_label_positions(known.labels, wanted.labels), NO_ACTION)


def _label_positions(known: list[str], wanted: list[str]) -> Integers:
    position = {label: at for at, label in enumerate(known)}
    return np.array([position.get(label, -1) for label in wanted], np.int64)
