"""A policy's values by eliminating states, after Grassmann, Taksar and Heyman (1985).

A loop is solved away by dividing by the sum of the other chances. As no chance is ever subtracted
from another, the values keep their digits however rare the ways out are.
"""

from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Flags, Floats, Indices, Integers
from mdpdsl.core.kernels import kernel_helper, kernel_routine, uncounted_helper
from mdpdsl.solvers.components.component import ONE, Component

SOLVED, NEVER_ENDS, TOO_DENSE = 0, 1, 2
# Past this many times the policy's own entries, an iterative method is the cheaper one.
_MOST_FILL = 24
# Dense elimination takes m ** 3 / 3 vector steps: this allows the time of about 200 sweeps.
_DENSE_WORK = 1000
_DENSE_SHARE = 8  # a matrix with one entry in this many is as quickly eliminated whole


class _Equations(NamedTuple):
    """x[s] = constant[s] + sum(weight * x[successor]), over the entries from first[s] to last[s].

    Rewriting an equation appends its new entries, and leaves the old ones unused.
    """

    first: Integers
    last: Integers
    constant: Floats
    leaving: Floats
    successor: Indices
    weight: Floats
    is_eliminated: Flags
    entry_of: Integers  # where each state was last written as a successor


@kernel_routine
def evaluate(
    part: Component, rewards: Floats, policy: Indices, values: Floats, dense_states: int
) -> int:
    """Fill in `values` if that is SOLVED. Up to `dense_states` are eliminated at any cost.

    Each round eliminates the states that make few new entries, but no successor of one of them.
    """
    count, entries = len(policy), 0
    for choice in policy:
        entries += int(part.outcome_start[choice + ONE] - part.outcome_start[choice])
    equations = _equations(part, rewards, policy, _MOST_FILL * entries + count)
    dense_states = max(dense_states, int((_DENSE_WORK * (entries + count)) ** (1 / 3)))
    order = np.empty(count, np.uint32)  # the states that are gone
    left = np.arange(count).astype(np.uint32)
    users, is_kept = np.zeros(count, np.int64), np.zeros(count, np.bool_)
    gone, top = 0, entries
    while len(left) and (len(left) > dense_states or len(left) ** 2 > _DENSE_SHARE * entries):
        for state in left:
            users[state], is_kept[state] = 0, False
        for state in left:
            for at in range(equations.first[state], equations.last[state]):
                users[equations.successor[at]] += 1
        most_fill = (entries / len(left)) ** 2 + 2  # some state makes no more than the mean one
        kept, going, entries = np.empty(len(left), np.uint32), gone, 0
        size = 0
        for state in left:
            if not is_kept[state]:
                top = _substitute(equations, state, top)
                first, last = equations.first[state], equations.last[state]
                if top >= 0 and users[state] * (last - first) <= most_fill:
                    equations.is_eliminated[state], order[going] = True, state
                    going += 1
                    for at in range(first, last):
                        is_kept[equations.successor[at]] = True
                    continue
            kept[size] = state
            size += 1
        for state in kept[:size]:
            top = _substitute(equations, state, top)
            entries += equations.last[state] - equations.first[state]
        if top < 0:
            if top == -NEVER_ENDS or len(left) > dense_states:
                return -top
            break
        left, gone = kept[:size], going
    if not _solve_densely(equations, left, values):
        return NEVER_ENDS
    for state in order[:gone][::-1]:
        value = equations.constant[state]
        for at in range(equations.first[state], equations.last[state]):
            value += equations.weight[at] * values[equations.successor[at]]
        values[state] = value
    return SOLVED


@kernel_helper
def _equations(part: Component, rewards: Floats, policy: Indices, room: int) -> _Equations:
    count, number = len(policy), rewards.dtype
    equations = _Equations(
        np.empty(count, np.int64),
        np.empty(count, np.int64),
        np.empty(count, number),
        np.empty(count, number),
        np.empty(room, np.uint32),
        np.empty(room, number),
        np.zeros(count, np.bool_),
        np.full(count, -1, np.int64),
    )
    top = 0
    for state in range(count):
        choice, equations.first[state] = policy[state], top
        for at in range(part.outcome_start[choice], part.outcome_start[choice + ONE]):
            equations.successor[top], equations.weight[top] = part.successor[at], part.weight[at]
            top += 1
        equations.last[state] = top
        equations.constant[state], equations.leaving[state] = rewards[choice], part.leaving[choice]
    return equations


@uncounted_helper
def _substitute(equations: _Equations, state: int | np.uint32, top: int) -> int:
    """Rewrite an equation without the eliminated states, from the free entry `top` on.

    Returns the next free entry, or minus the reason for failing, which later calls hand on.
    """
    first, last = equations.first[state], equations.last[state]
    needed, is_current = 0, True
    for at in range(first, last):
        other = equations.successor[at]
        needed += 1
        if equations.is_eliminated[other]:
            needed, is_current = needed + equations.last[other] - equations.first[other], False
    if is_current or top < 0:
        return top
    if top + min(needed, len(equations.first)) > len(equations.weight):
        return -TOO_DENSE
    begin, constant, leaving = top, equations.constant[state], equations.leaving[state]
    for at in range(first, last):
        other, share = equations.successor[at], equations.weight[at]
        inner, end = at, at + 1
        if equations.is_eliminated[other]:
            constant += share * equations.constant[other]
            leaving += share * equations.leaving[other]
            inner, end = equations.first[other], equations.last[other]
        else:
            share = 1.0
        for entry in range(inner, end):
            successor, weight = equations.successor[entry], share * equations.weight[entry]
            if equations.entry_of[successor] >= begin:
                equations.weight[equations.entry_of[successor]] += weight
            elif successor != state:
                equations.successor[top], equations.weight[top] = successor, weight
                equations.entry_of[successor] = top
                top += 1
    moving = leaving
    for at in range(begin, top):
        moving += equations.weight[at]
    if not moving > 0:
        return -NEVER_ENDS
    repeats = 1 / moving
    for at in range(begin, top):
        equations.weight[at] *= repeats
    equations.first[state], equations.last[state] = begin, top
    equations.constant[state], equations.leaving[state] = constant * repeats, leaving * repeats
    return top


@kernel_helper
def _solve_densely(equations: _Equations, states: Indices, values: Floats) -> bool:
    """A row holds the constant, the chance of leaving, and then a weight for each state."""
    matrix, column = np.zeros((len(states), len(states) + 2), values.dtype), equations.entry_of
    for place in range(len(states)):
        column[states[place]] = place + 2
    for place in range(len(states)):
        state, row = states[place], matrix[place]
        row[0], row[1] = equations.constant[state], equations.leaving[state]
        for at in range(equations.first[state], equations.last[state]):
            row[column[equations.successor[at]]] += equations.weight[at]
    for place in range(len(states) - 1, -1, -1):
        width = place + 2
        pivot = matrix[place][:width]
        moving = pivot[1:].sum()
        if not moving > 0:
            return False
        for at in range(len(pivot)):
            pivot[at] /= moving
        for earlier in range(place):
            share = matrix[earlier, width]
            if share > 0:
                _add_multiple(matrix[earlier], share, pivot)
    for place in range(len(states)):
        row = matrix[place]
        for earlier in range(place):
            row[0] += row[earlier + 2] * values[states[earlier]]
        values[states[place]] = row[0]
    return True


@uncounted_helper
def _add_multiple(row: Floats, share: float, pivot: Floats) -> None:
    for at in range(len(pivot)):
        row[at] += share * pivot[at]
