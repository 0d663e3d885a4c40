"""The one way from any format's table to the IR."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from mdpdsl.core.arrays import Floats, Indices, Integers, gather_runs, owners, starts_of
from mdpdsl.core.diagnostics import Diagnostic, fault
from mdpdsl.core.limits import Limits
from mdpdsl.formats.cleaning import clean_rows
from mdpdsl.formats.rows import distinct_rows
from mdpdsl.formats.table import Table, first_faults, refuse, row_fault, sum_fault, warning
from mdpdsl.model.mdp import MDP, Outcomes, Start
from mdpdsl.model.objective import Objective
from mdpdsl.model.runs import compacted
from mdpdsl.model.sparse import CANCELLATION, Distributions, Dynamics


def build(table: Table, objective: Objective, name: str | None, limits: Limits) -> MDP:
    """Check a table and make it a model that shares no memory with the caller."""
    state_count = len(table.states)
    if not state_count:
        raise fault("no-states", "the model has no states")
    limits.check("states", state_count)
    limits.check("transitions", len(table.state))
    table = _in_state_order(table)
    counts = np.bincount(table.state.astype(np.intp, copy=False), minlength=state_count)
    limits.check("actions", int(counts.max()))
    _check_choices(table, counts, objective)

    rows, distribution = _distributions(table, limits)
    with np.errstate(all="ignore"):
        reward, expand = _rewards(table, objective.sign)
    terminal_value = _signed(table, table.terminal_value, objective.sign)
    final_value = None
    if objective.horizon is not None:
        final_value = _signed(table, table.final_value, objective.sign)
        final_value[counts == 0] = terminal_value[counts == 0]
    action = table.action.astype(np.int32)
    dynamics = Dynamics(
        starts_of(counts),
        action,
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
        table.states,
        table.actions,
        compacted(dynamics),
        _start(table),
        final_value,
        warnings=(*table.warnings, *_unused(table, objective)),
        left_out=tuple(table.left_out),
        limits=limits,
        expand_choices=expand,
    )


def _unused(table: Table, objective: Objective) -> list[Diagnostic]:
    if objective.horizon is None and table.final_value is not None and table.final_value.any():
        message = "the final values are left out: they count only under a horizon"
        return [warning("final-without-horizon", message)]
    return []


def _in_state_order(table: Table) -> Table:
    """The same table with its choices sorted by state, and none in terminal states."""
    order: Integers | None = None
    if (table.state[1:] < table.state[:-1]).any():
        order = np.argsort(table.state, kind="stable")
    if table.terminal is not None and (ended := table.terminal.take(table.state)).any():
        order = np.flatnonzero(~ended) if order is None else order[~ended[order]]
    if order is None:
        return table
    kept, locate = order, table.locate
    return replace(
        table,
        state=table.state[kept],
        action=table.action[kept],
        row=kept if table.row is None else table.row[kept],
        reward=None if table.reward is None else table.reward[kept],
        locate=lambda place, at: locate(place, int(kept[at]) if place == "choice" else at),
    )


def _check_choices(table: Table, counts: Integers, objective: Objective) -> None:
    def repeated(choice: int) -> Diagnostic:
        message = f"{table.name(choice)} is given more than once"
        return Diagnostic("repeated-choice", message, table.locate("choice", choice))

    def stuck(state: int) -> Diagnostic:
        message = f"no action is available in state `{table.states.label(state)}`"
        hint = "give it one, or make it terminal"
        return Diagnostic("no-action", message, table.locate("state", state), hint)

    faults = []
    if ((table.action[1:] <= table.action[:-1]) & (table.state[1:] == table.state[:-1])).any():
        pairs = table.state.astype(np.int64) * len(table.actions) + table.action
        order = np.argsort(pairs, kind="stable")
        faults += first_faults(order[1:][np.diff(pairs[order]) == 0], repeated)
    idle = counts == 0
    unended = idle if table.terminal is None else idle & ~table.terminal
    refuse(faults + first_faults(np.flatnonzero(unended), stuck))
    if objective.criterion == "average" and idle.any():
        state = int(idle.argmax())
        raise fault(
            "average-with-terminal",
            f"the long-run average needs a process that never ends, "
            f"but state `{table.states.label(state)}` is terminal",
            table.locate("state", state),
            "give it an action that stays there, or use a discount",
        )


def _distributions(table: Table, limits: Limits) -> tuple[Distributions, Indices]:
    """The distinct rows, cleaned, and the one that each choice has."""
    if table.row is None:
        distinct, distribution = distinct_rows(
            table.rows, np.arange(len(table.state), dtype=np.uint32)
        )
    else:
        used = np.zeros(table.rows.row_count, np.bool_)
        used[table.row] = True
        # Rows are laid out in the order of their choices, which is how sweeps read them.
        if np.count_nonzero(used) == len(table.row):
            distinct, distribution = distinct_rows(table.rows, table.row.astype(np.uint32))
        else:
            distinct, position = distinct_rows(table.rows, np.flatnonzero(used).astype(np.uint32))
            distribution = position[np.cumsum(used)[table.row] - 1]
    rows, totals = clean_rows(table.rows, distinct, len(table.states), limits)
    slack = table.slack * (1 + 1e-9)  # 0.333333 three times is on the edge
    if len(totals) and not (totals.min() >= 1 - slack and totals.max() <= 1 + slack):
        faulty = np.flatnonzero(~(np.abs(totals - 1) <= slack)[distribution])
        refuse(first_faults(faulty, lambda choice: row_fault(table, choice)))
    return rows, distribution


def _rewards(
    table: Table, sign: float
) -> tuple[Floats, Callable[[Integers, int], Outcomes] | None]:
    """Each choice's expected reward, and the way back to its outcomes if their rewards differ."""
    reward = np.zeros(len(table.state)) if table.reward is None else table.reward * sign
    expand = None
    if table.entry_reward is not None and len(reward):
        outcomes = _outcomes(table, reward, sign)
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
        message = f"the {noun} of {table.name(choice)} is {sign * reward[choice]}"
        hint = f"a {noun} must be a finite number"
        return Diagnostic("not-finite", message, table.locate("choice", choice), hint)

    refuse(first_faults(np.flatnonzero(~np.isfinite(reward)), not_finite))
    reward += 0.0  # no negative zeros
    return reward, expand


def _outcomes(table: Table, own_reward: Floats, sign: float) -> Outcomes:
    """Every choice's entries of positive probability."""
    assert table.entry_reward is not None
    row = np.arange(len(own_reward)) if table.row is None else table.row
    start, entries = gather_runs(table.rows.start, row)
    is_possible = table.rows.probability[entries] > 0
    choice, entries = owners(start)[is_possible], entries[is_possible]
    probability = table.rows.probability[entries]
    return Outcomes(
        starts_of(np.bincount(choice)),
        table.rows.successors(entries).astype(np.uint32),
        probability / np.bincount(choice, probability)[choice],
        sign * table.entry_reward[entries] + own_reward[choice] + 0.0,
    )


def _outcomes_of(outcomes: Outcomes, choices: Integers, step: int) -> Outcomes:
    start, kept = gather_runs(outcomes.start, choices)
    return Outcomes(
        start, outcomes.successor[kept], outcomes.probability[kept], outcomes.reward[kept]
    )


def _signed(table: Table, values: Floats | None, sign: float) -> Floats:
    if values is None:
        return np.zeros(len(table.states))

    def not_finite(state: int) -> Diagnostic:
        message = f"the value of state `{table.states.label(state)}` is not a finite number"
        return Diagnostic("not-finite", message, table.locate("state", state))

    refuse(first_faults(np.flatnonzero(~np.isfinite(values)), not_finite))
    return sign * values + 0.0


def _start(table: Table) -> Start | None:
    if table.start is None:
        return None
    span = table.locate("start", 0)
    if (wrong := ~((table.start >= 0) & (table.start <= 1 + table.slack))).any():
        state = int(wrong.argmax())
        subject = f"the probability of starting in `{table.states.label(state)}`"
        raise fault("bad-probability", f"{subject} is {table.start[state]:.12g}", span)
    total = float(table.start.sum())
    if abs(total - 1) > table.slack * (1 + 1e-9):
        message, hint = sum_fault(total, "the probabilities of the start")
        raise fault("probability-sum", message, span, hint)
    states = np.flatnonzero(table.start)
    return Start(states, table.start[states] / total)
