"""The one way from what a reader found to a checked model."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from mdpdsl.core.arrays import Floats, Indices, Integers, gather_runs, owners, starts_of
from mdpdsl.core.diagnostics import Diagnostic, fault
from mdpdsl.core.limits import Limits
from mdpdsl.formats.common.cleaning import clean_rows
from mdpdsl.formats.common.faults import first_faults, refuse, sum_fault, warning
from mdpdsl.formats.common.options import ReadOptions, terminal_values
from mdpdsl.formats.common.raw_model import RawModel, row_fault
from mdpdsl.formats.common.rows import distinct_rows
from mdpdsl.model.mdp import MDP, Outcomes, Start
from mdpdsl.model.objective import Objective
from mdpdsl.model.runs import compacted
from mdpdsl.model.sparse import CANCELLATION, Distributions, Dynamics


def build(raw: RawModel, objective: Objective, name: str | None, limits: Limits) -> MDP:
    """The checked model, which shares no memory with the caller."""
    state_count = len(raw.states)
    if not state_count:
        raise fault("no-states", "the model has no states")
    limits.check("states", state_count)
    limits.check("transitions", len(raw.state))
    raw = _in_state_order(raw)
    counts = np.bincount(raw.state.astype(np.intp, copy=False), minlength=state_count)
    limits.check("actions", int(counts.max()))
    _check_choices(raw, counts, objective)

    rows, distribution = _distributions(raw, limits)
    with np.errstate(all="ignore"):
        reward, expand = _rewards(raw, objective.sign)
    terminal_value = _signed(raw, raw.terminal_value, objective.sign)
    final_value = None
    if objective.horizon is not None:
        final_value = _signed(raw, raw.final_value, objective.sign)
        final_value[counts == 0] = terminal_value[counts == 0]
    elif raw.final_value is not None and raw.final_value.any():
        message = "the final values are left out: they count only under a horizon"
        raw.warnings.append(warning("final-without-horizon", message))
    dynamics = Dynamics(
        starts_of(counts),
        raw.action.astype(np.int32),
        reward,
        distribution,
        rows.outcome_start,
        rows.listed,
        rows.probability,
        terminal_value,
        rows.run_from,
        rows.moments,
    )
    return MDP(
        name,
        objective,
        raw.states,
        raw.actions,
        compacted(dynamics),
        _start(raw),
        final_value,
        warnings=tuple(raw.warnings),
        left_out=tuple(raw.left_out),
        limits=limits,
        expand_choices=expand,
    )


def finish(
    raw: RawModel, options: ReadOptions, objective: Objective, name: str | None = None
) -> MDP:
    """`build` for a file without labels, in which the option `terminal` names states."""
    for label, value in terminal_values(options).items():
        raw.end_in(raw.states.index(label), value)
    return build(raw, objective, name or options.name, options.limits)


def _in_state_order(raw: RawModel) -> RawModel:
    """The same model with its choices sorted by state, and none in terminal states."""
    order: Integers | None = None
    if (raw.state[1:] < raw.state[:-1]).any():
        order = np.argsort(raw.state, kind="stable")
    if raw.terminal is not None and (ended := raw.terminal.take(raw.state)).any():
        order = np.flatnonzero(~ended) if order is None else order[~ended[order]]
    if order is None:
        return raw
    kept, locate = order, raw.locate
    return replace(
        raw,
        state=raw.state[kept],
        action=raw.action[kept],
        row=kept if raw.row is None else raw.row[kept],
        reward=None if raw.reward is None else raw.reward[kept],
        locate=lambda place, at: locate(place, int(kept[at]) if place == "choice" else at),
    )


def _check_choices(raw: RawModel, counts: Integers, objective: Objective) -> None:
    def repeated(choice: int) -> Diagnostic:
        message = f"{raw.name(choice)} is given more than once"
        return Diagnostic("repeated-choice", message, raw.locate("choice", choice))

    def stuck(state: int) -> Diagnostic:
        message = f"no action is available in state `{raw.states.label(state)}`"
        hint = "give it one, or make it terminal"
        return Diagnostic("no-action", message, raw.locate("state", state), hint)

    faults = []
    if ((raw.action[1:] <= raw.action[:-1]) & (raw.state[1:] == raw.state[:-1])).any():
        pairs = raw.state.astype(np.int64) * len(raw.actions) + raw.action
        order = np.argsort(pairs, kind="stable")
        faults += first_faults(order[1:][np.diff(pairs[order]) == 0], repeated)
    idle = counts == 0
    unended = idle if raw.terminal is None else idle & ~raw.terminal
    refuse(faults + first_faults(np.flatnonzero(unended), stuck))
    if objective.criterion == "average" and idle.any():
        state = int(idle.argmax())
        raise fault(
            "average-with-terminal",
            f"the long-run average needs a process that never ends, "
            f"but state `{raw.states.label(state)}` is terminal",
            raw.locate("state", state),
            "give it an action that stays there, or use a discount",
        )


def _distributions(raw: RawModel, limits: Limits) -> tuple[Distributions, Indices]:
    """The distinct rows, cleaned, and for each choice the position of its row among them."""
    if raw.row is None:
        distinct, distribution = distinct_rows(raw.rows, np.arange(len(raw.state), dtype=np.uint32))
    else:
        used = np.zeros(raw.rows.row_count, np.bool_)
        used[raw.row] = True
        # Rows are laid out in the order of their choices, which is how sweeps read them.
        if np.count_nonzero(used) == len(raw.row):
            distinct, distribution = distinct_rows(raw.rows, raw.row.astype(np.uint32))
        else:
            distinct, position = distinct_rows(raw.rows, np.flatnonzero(used).astype(np.uint32))
            distribution = position[np.cumsum(used)[raw.row] - 1]
    rows, totals = clean_rows(raw.rows, distinct, len(raw.states), limits)
    low, high = 1 - raw.tolerance, 1 + raw.tolerance
    if not (totals.min(initial=1) >= low and totals.max(initial=1) <= high):
        faulty = np.flatnonzero(~((totals >= low) & (totals <= high))[distribution])
        refuse(first_faults(faulty, lambda choice: row_fault(raw, choice)))
    return rows, distribution


def _rewards(
    raw: RawModel, sign: float
) -> tuple[Floats, Callable[[Integers, int], Outcomes] | None]:
    """Each choice's expected reward, and the way back to its outcomes if their rewards differ."""
    reward = np.zeros(len(raw.state)) if raw.reward is None else raw.reward * sign
    expand = None
    if raw.entry_reward is not None and len(reward):
        outcomes = _outcomes(raw, reward, sign)
        firsts = outcomes.start[:-1]
        terms = outcomes.probability * outcomes.reward
        reward = np.add.reduceat(terms, firsts)
        largest = np.maximum.reduceat(np.abs(terms), firsts)
        reward[np.abs(reward) < CANCELLATION * largest] = 0
        lowest = np.minimum.reduceat(outcomes.reward, firsts)
        is_certain = lowest == np.maximum.reduceat(outcomes.reward, firsts)
        reward[is_certain] = lowest[is_certain]
        expand = None if is_certain.all() else partial(_outcomes_of, outcomes)

    def not_finite(choice: int) -> Diagnostic:
        noun = "reward" if sign > 0 else "cost"
        message = f"the {noun} of {raw.name(choice)} is {sign * reward[choice]}"
        hint = f"a {noun} must be a number, and may be infinitely bad but not infinitely good"
        return Diagnostic("not-finite", message, raw.locate("choice", choice), hint)

    refuse(first_faults(np.flatnonzero(~(reward < np.inf)), not_finite))
    reward += 0.0  # no negative zeros
    return reward, expand


def _outcomes(raw: RawModel, own_reward: Floats, sign: float) -> Outcomes:
    """Every choice's entries of positive probability."""
    assert raw.entry_reward is not None
    row = np.arange(len(own_reward)) if raw.row is None else raw.row
    start, entries = gather_runs(raw.rows.start, row)
    is_possible = raw.rows.probability[entries] > 0
    choice, entries = owners(start)[is_possible], entries[is_possible]
    probability = raw.rows.probability[entries]
    return Outcomes(
        starts_of(np.bincount(choice)),
        raw.rows.successors(entries).astype(np.uint32),
        probability / np.bincount(choice, probability)[choice],
        sign * raw.entry_reward[entries] + own_reward[choice] + 0.0,
    )


def _outcomes_of(outcomes: Outcomes, choices: Integers, step: int) -> Outcomes:
    start, kept = gather_runs(outcomes.start, choices)
    return Outcomes(
        start, outcomes.successor[kept], outcomes.probability[kept], outcomes.reward[kept]
    )


def _signed(raw: RawModel, values: Floats | None, sign: float) -> Floats:
    if values is None:
        return np.zeros(len(raw.states))

    def not_finite(state: int) -> Diagnostic:
        message = f"the value of state `{raw.states.label(state)}` is {values[state]}"
        return Diagnostic(
            "not-finite", message, raw.locate("state", state), "only a bad value may be infinite"
        )

    refuse(first_faults(np.flatnonzero(~(sign * values < np.inf)), not_finite))
    return sign * values + 0.0


def _start(raw: RawModel) -> Start | None:
    if raw.start is None:
        return None
    span = raw.locate("start", 0)
    if (wrong := ~((raw.start >= 0) & (raw.start <= 1 + raw.tolerance))).any():
        state = int(wrong.argmax())
        subject = f"the probability of starting in `{raw.states.label(state)}`"
        raise fault("bad-probability", f"{subject} is {raw.start[state]:.12g}", span)
    total = float(raw.start.sum())
    if abs(total - 1) > raw.tolerance:
        message, hint = sum_fault(total, "the probabilities of the start")
        raise fault("probability-sum", message, span, hint)
    states = np.flatnonzero(raw.start)
    return Start(states, raw.start[states] / total)
