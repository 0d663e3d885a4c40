"""The inner loops of the Bellman operator. Unsigned counters spare a test on every index."""

import numpy as np

from mdpdsl.core.arrays import ActionIds, Flags, Floats, Indices, Position
from mdpdsl.core.kernels import kernel, kernel_helper, reordering_helper
from mdpdsl.model.operator import TIE, q_value
from mdpdsl.model.runs import moments_of
from mdpdsl.model.sparse import Distributions, Dynamics
from mdpdsl.solvers.linalg.chain import row_mean

_ONE, _TWO, _THREE, _FOUR, _MANY = (np.uint64(count) for count in (1, 2, 3, 4, 24))


@reordering_helper
def _run_mean(
    probability: Floats, first: int, last: int, values: Floats, first_state: int
) -> float:
    total = 0.0
    for step in range(np.int64(last) - np.int64(first)):
        along = np.uint64(step)
        total += probability[np.uint64(first) + along] * values[np.uint64(first_state) + along]
    return total


@reordering_helper
def four_run_means(source: Distributions, rows: Indices, values: Floats, means: Floats) -> None:
    """Side by side, so that rows which lie apart are fetched from memory at the same time."""
    start, probability = source.outcome_start, source.probability
    common = np.int64(len(values))
    for row in rows:
        common = min(common, np.int64(start[row + 1]) - np.int64(start[row]))
    at = (start[rows[0]], start[rows[1]], start[rows[2]], start[rows[3]])
    run_from = source.run_from
    state = (run_from[rows[0]], run_from[rows[1]], run_from[rows[2]], run_from[rows[3]])
    first = second = third = fourth = 0.0
    for step in range(common):
        along = np.uint64(step)
        first += probability[at[0] + along] * values[state[0] + along]
        second += probability[at[1] + along] * values[state[1] + along]
        third += probability[at[2] + along] * values[state[2] + along]
        fourth += probability[at[3] + along] * values[state[3] + along]
    for i, total in enumerate((first, second, third, fourth)):
        rest = _run_mean(probability, at[i] + common, start[rows[i] + 1], values, state[i] + common)
        means[i] = total + rest


@kernel_helper
def mean_of(rows: Dynamics | Distributions, row: int, values: Floats) -> float:
    """The mean of `values` under one distribution."""
    first, last = rows.outcome_start[row], rows.outcome_start[np.uint64(row) + _ONE]
    if len(rows.run_from):
        return _run_mean(rows.probability, first, last, values, rows.run_from[row])
    return row_mean(rows.listed, rows.probability, first, last, values)


@kernel_helper
def _q(dynamics: Dynamics, discount: float, expected: Floats, choice: Position) -> float:
    q: float = q_value(dynamics.reward[choice], discount, expected[dynamics.distribution[choice]])
    return q


@kernel_helper
def _larger(left: float, right: float) -> float:
    return right if right > left else left


@kernel_helper
def best_choice(
    dynamics: Dynamics, discount: float, expected: Floats, first: int, last: int
) -> tuple[float, int]:
    """The greatest Q-value among some choices, and the first choice that has it."""
    at, end = np.uint64(first), np.uint64(last)
    best, chosen = -np.inf, at
    if at + _MANY <= end:  # find the best group of four, with one comparison waited for
        while at + _FOUR <= end:
            q = _larger(
                _larger(
                    _q(dynamics, discount, expected, at),
                    _q(dynamics, discount, expected, at + _ONE),
                ),
                _larger(
                    _q(dynamics, discount, expected, at + _TWO),
                    _q(dynamics, discount, expected, at + _THREE),
                ),
            )
            if q > best:
                best, chosen = q, at
            at += _FOUR
        while _q(dynamics, discount, expected, chosen) < best:
            chosen += _ONE
    while at < end:
        q = _q(dynamics, discount, expected, at)
        if q > best:
            best, chosen = q, at
        at += _ONE
    return best, int(chosen)


@kernel_helper
def first_tie(
    dynamics: Dynamics, discount: float, expected: Floats, sizes: Floats, first: int, best: float
) -> tuple[float, int]:
    """The first choice from `first` on whose Q-value is `best` within rounding, and that value."""
    choice = np.uint64(first)
    while True:
        reward, row = dynamics.reward[choice], dynamics.distribution[choice]
        q = q_value(reward, discount, expected[row])
        if not q + TIE * (abs(reward) + discount * abs(sizes[row])) < best:
            return q, int(choice)
        choice += _ONE


@kernel_helper
def best_value(dynamics: Dynamics, discount: float, values: Floats, state: int) -> float:
    """One state's backup on its own, for algorithms that work in place."""
    first, last = dynamics.choice_start[state], dynamics.choice_start[state + 1]
    best: float = -np.inf if first < last else values[state]
    for choice in range(np.uint64(first), np.uint64(last)):
        future = mean_of(dynamics, dynamics.distribution[choice], values)
        best = max(best, q_value(dynamics.reward[choice], discount, future))
    return best


@kernel_helper
def expect_rows(
    dynamics: Dynamics, values: Floats, expected: Floats, first: int, last: int
) -> None:
    for row in range(np.uint64(first), np.uint64(last)):
        expected[row] = mean_of(dynamics, row, values)


expect = kernel(expect_rows)


@kernel
def means_of_rows(dynamics: Dynamics, rows: Indices, values: Floats) -> Floats:
    means = np.empty(len(rows))
    for at in range(len(rows)):
        means[at] = mean_of(dynamics, rows[at], values)
    return means


@kernel
def find_choices(dynamics: Dynamics, states: Indices, actions: ActionIds) -> Indices:
    found = np.empty(len(states), np.uint32)
    for at in range(len(states)):
        choice = np.uint64(dynamics.choice_start[states[at]])
        last = np.uint64(dynamics.choice_start[states[at] + 1]) - _ONE
        # Pairs often come in order, and searching from the first would then take quadratic time.
        if at and states[at] == states[at - 1] and found[at - 1] < last:
            following = np.uint64(found[at - 1]) + _ONE
            choice = following if dynamics.action[following] == actions[at] else choice
        while choice < last and dynamics.action[choice] != actions[at]:
            choice += _ONE
        found[at] = choice
    return found


@kernel_helper
def _refresh(
    dynamics: Dynamics, discount: float, values: Floats, expected: Floats, choice: Position
) -> float:
    row = dynamics.distribution[choice]
    expected[row] = mean_of(dynamics, row, values)
    return _q(dynamics, discount, expected, choice)


@kernel_helper
def _tighten(dynamics: Dynamics, lines: Floats, expected: Floats, row: int) -> None:
    begin, end, line = moments_of(dynamics, row)
    expected[row] = min(expected[row], _run_mean(dynamics.moments, begin, end, lines, line))


@kernel_helper
def _may_tie(q: float, best: float, size: float) -> bool:
    return q >= best - 4 * TIE * (abs(best) + size)


@kernel
def refresh_contenders(
    dynamics: Dynamics,
    discount: float,
    values: Floats,
    expected: Floats,
    rise: float,
    lines: Floats,
    size: float,
    known: tuple[Indices, Indices],
    first_state: int,
    last_state: int,
) -> None:
    """Bound each mean from above, and compute it anew only if it might then tie with the best.

    The bound is the old mean plus `rise`, or the mean of the `lines`, if any, where that is less.
    The `known` choices are always computed. No distribution may be shared.
    """
    for state in range(np.uint64(first_state), np.uint64(last_state)):
        first = np.uint64(dynamics.choice_start[state])
        last = np.uint64(dynamics.choice_start[state + _ONE])
        if first == last:
            continue
        former, kept = np.uint64(known[0][state]), np.uint64(known[1][state])
        for choice in range(first, last):
            expected[dynamics.distribution[choice]] += rise
        leader, best = former, _refresh(dynamics, discount, values, expected, former)
        if len(lines):
            promise = best
            for choice in range(first, last):
                q = _q(dynamics, discount, expected, choice)
                if choice != former and _may_tie(q, best, size):
                    _tighten(dynamics, lines, expected, dynamics.distribution[choice])
                    q = _q(dynamics, discount, expected, choice)
                    if q > promise:
                        leader, promise = np.uint64(choice), q
            if leader != former:  # the most promising first, since it may rule out the rest
                best = _larger(best, _refresh(dynamics, discount, values, expected, leader))
        for choice in range(first, last):
            if choice in (former, leader):
                continue
            if _may_tie(_q(dynamics, discount, expected, choice), best, size) or choice == kept:
                best = _larger(best, _refresh(dynamics, discount, values, expected, choice))


@kernel
def maximise(
    dynamics: Dynamics,
    discount: float,
    expected: Floats,
    values: Floats,
    improved: Floats,
    choices: Indices,
    margin: float,
    first_state: int,
    last_state: int,
) -> tuple[float, float, float]:
    low, high, magnitude = np.inf, -np.inf, 0.0
    for state in range(np.uint64(first_state), np.uint64(last_state)):
        first, last = dynamics.choice_start[state], dynamics.choice_start[state + _ONE]
        value = best = taken = values[state]
        if first < last:
            best, chosen = best_choice(dynamics, discount, expected, first, last)
            taken = _q(dynamics, discount, expected, choices[state])
            if taken + margin < best:
                taken, choices[state] = best, chosen
        improved[state] = best
        low, high = min(low, taken - value), max(high, best - value)
        magnitude = max(magnitude, abs(value), abs(best))
    return low, high, magnitude


@kernel
def first_ties(
    dynamics: Dynamics,
    discount: float,
    expected: Floats,
    sizes: Floats,
    values: Floats,
    improved: Floats,
    choices: Indices,
    first_state: int,
    last_state: int,
) -> float:
    low = np.inf
    for state in range(first_state, last_state):
        first = dynamics.choice_start[state]
        if first < dynamics.choice_start[state + 1]:
            q, chosen = first_tie(dynamics, discount, expected, sizes, first, improved[state])
            choices[state] = chosen
            low = min(low, q - values[state])
    return low


@kernel
def reaching(
    dynamics: Dynamics,
    discount: float,
    expected: Floats,
    level: Floats,
    reaches: Flags,
    first_state: int,
    last_state: int,
) -> None:
    for state in range(first_state, last_state):
        first, last = dynamics.choice_start[state], dynamics.choice_start[state + 1]
        for choice in range(np.uint64(first), np.uint64(last)):
            reaches[choice] = _q(dynamics, discount, expected, choice) >= level[state]


@kernel
def sweep_in_place(dynamics: Dynamics, discount: float, values: Floats, order: Indices) -> float:
    change = 0.0
    for state in order:
        best = best_value(dynamics, discount, values, state)
        change = max(change, abs(best - values[state]))
        values[state] = best
    return change
