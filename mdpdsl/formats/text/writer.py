"""Writes our own language, as a table of rows."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from mdpdsl.core.arrays import Flags, Floats, owners
from mdpdsl.formats.common.export import (
    flattened,
    number_texts,
    own_final_values,
    start_probabilities,
    terminal_values_of,
    varying_outcomes,
)
from mdpdsl.model.mdp import MDP
from mdpdsl.syntax import spell

Texts = NDArray[np.object_]

_MOST_LISTED = 50  # states in a condition; more are looked up in a list
_PER_LINE = 10


def write(mdp: MDP, notes: list[str]) -> bytes:
    names = np.array(_state_names(mdp.states.labels, notes), object)
    lines = [f"model {spell(mdp.name)}"] if mdp.name else []
    lines += [*_objective(mdp), "", f"states {_joined(names)}"]
    lines += [*_start(mdp, names), *_terminals(mdp, names), *_actions(mdp, names, notes), ""]
    return "\n".join(lines).encode()


def _state_names(labels: list[str], notes: list[str]) -> list[str]:
    """A state called `state` would hide the variable that the conditions read."""
    renamed = "state"
    while renamed in labels:
        renamed += "_"
    if renamed != "state":
        notes.append(f"the state `state` is renamed `{renamed}`")
    return [spell(renamed if label == "state" else label) for label in labels]


def _joined(items: Texts) -> str:
    rows = (items[at : at + _PER_LINE] for at in range(0, len(items), _PER_LINE))
    return ",\n  ".join(map(", ".join, rows))


def _texts(values: Floats, mdp: MDP) -> Texts:
    texts = number_texts(values)
    if np.isinf(values).any() and "inf" in mdp.states.labels:  # which hides the constant
        texts[values == np.inf], texts[values == -np.inf] = "-log(0)", "log(0)"
    return texts


def _by_state(texts: Texts) -> str:
    return f"[{_joined(texts)}][state]"


def _objective(mdp: MDP) -> Iterator[str]:
    objective = mdp.objective
    if objective.horizon is not None:
        final = own_final_values(mdp)
        yield f"horizon {objective.horizon}" + (
            "" if final is None else f" value {_by_state(_texts(final, mdp))}"
        )
    if objective.criterion == "average":
        yield "average"
    elif objective.horizon is None or objective.discount < 1:
        yield f"discount {objective.discount!r}".removesuffix(".0")
    if objective.endless_reward:
        yield f"endless value {_texts(np.array([objective.endless]), mdp)[0]}"
    if objective.sense == "min":
        yield "minimize"


def _start(mdp: MDP, names: Texts) -> Iterator[str]:
    if mdp.start is None:
        return
    states, chances = mdp.start
    if np.ptp(chances) == 0:
        yield f"start {_condition(start_probabilities(mdp) > 0, names)}"
    else:
        entries = names[states] + ": " + number_texts(chances)
        yield f"start {{ state ~ {{{_joined(entries)}}} }}"


def _terminals(mdp: MDP, names: Texts) -> Iterator[str]:
    is_terminal, worth = mdp.dynamics.is_terminal, terminal_values_of(mdp)
    values = np.unique(worth[is_terminal])
    if len(values) > _MOST_LISTED:
        yield f"terminal {_condition(is_terminal, names)} value {_by_state(_texts(worth, mdp))}"
        return
    for value, text in zip(values, _texts(values, mdp), strict=True):
        condition = _condition(is_terminal & (worth == value), names)
        yield f"terminal {condition}" + (f" value {text}" if value else "")


def _condition(members: Flags, names: Texts) -> str:
    if np.count_nonzero(members) > _MOST_LISTED:
        return f"{_by_state(number_texts(members.astype(np.float64)))} == 1"
    chosen = names[members]
    return f"state == {chosen[0]}" if len(chosen) == 1 else f"state in {{{_joined(chosen)}}}"


def _actions(mdp: MDP, names: Texts, notes: list[str]) -> Iterator[str]:
    flat = flattened(mdp, varying_outcomes(mdp, notes))
    choice, paid = owners(flat.start), flat.entry_rewards
    keyword = " reward " if mdp.objective.sense == "max" else " cost "
    rows = "  " + names[owners(flat.choice_start)[choice]] + " -> " + names[flat.successor]
    rows += np.where(flat.probability == 1, "", " prob " + number_texts(flat.probability))
    rows += np.where(paid == 0, "", keyword + _texts(paid, mdp))
    order = np.argsort(flat.action[choice], kind="stable")
    bounds = np.searchsorted(flat.action[choice][order], np.arange(len(mdp.actions) + 1))
    for label, (first, last) in zip(mdp.actions.labels, pairwise(bounds), strict=True):
        if first < last:
            yield f"\naction {spell(label)} {{"
            yield from rows[order[first:last]].tolist()
            yield "}"
