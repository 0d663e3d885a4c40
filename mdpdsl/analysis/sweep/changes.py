"""How the optimal policies of two similar models differ. States and actions match by label."""

from typing import NamedTuple

import numpy as np

from mdpdsl.analysis.backup import policy_by_step
from mdpdsl.core.arrays import NO_ACTION, Integers
from mdpdsl.model.answer import Answer
from mdpdsl.model.labels import Actions, States
from mdpdsl.solvers.lookahead import ties_with_policy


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
        tied = ties_with_policy(after, step, new_states[at], as_new[old[at]])
        tied[tied] = ties_with_policy(before, step, old_states[at[tied]], as_old[new[at[tied]]])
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


def _action_ids(known: Actions, wanted: Actions) -> Integers:
    """The id among the `known` of each `wanted` action, with a last entry for NO_ACTION."""
    return np.append(_label_positions(known.labels, wanted.labels), NO_ACTION)


def _label_positions(known: list[str], wanted: list[str]) -> Integers:
    position = {label: at for at, label in enumerate(known)}
    return np.array([position.get(label, -1) for label in wanted], np.int64)
