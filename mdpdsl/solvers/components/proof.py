"""An error w for each state of a component, proved without counting steps.

Let b(c) be the advantage of a choice, or its absolute value for the policy's own, plus all
rounding. If b(c) + P(c) w < w(s) for every choice, then nothing improves on v + w, the policy ends
and earns at least v - w, and any way of staying for ever loses without limit.
"""

import numpy as np

from mdpdsl.core.arrays import Floats, Indices
from mdpdsl.core.kernels import kernel_routine, uncounted_helper
from mdpdsl.solvers.components.component import Arithmetic, Component, choices_of, weighted_sum
from mdpdsl.solvers.components.elimination import SOLVED, evaluate
from mdpdsl.solvers.components.iteration import improve

_MENDING_SWEEPS = 2


@kernel_routine
def doubts(
    part: Component, arithmetic: Arithmetic, values: Floats, policy: Indices
) -> tuple[Floats, Floats]:
    """Take each state's first tied choice. Returns b, and a slack for each state."""
    doubt, sizes = np.zeros_like(part.reward), np.empty_like(part.reward)
    slack, magnitudes = np.empty_like(values), np.abs(values)
    for state in range(len(values)):
        first, last = choices_of(part, np.uint64(state))
        best = -np.inf
        for choice in range(first, last):
            reward = part.reward[choice]
            doubt[choice] = reward + weighted_sum(part, np.uint64(choice), values) - values[state]
            sizes[choice] = abs(reward) + weighted_sum(part, np.uint64(choice), magnitudes)
            best = max(best, doubt[choice])
        for choice in range(first, last):
            if not doubt[choice] + arithmetic.tie * sizes[choice] < best:
                policy[state] = choice
                break
        own = policy[state]
        doubt[own] = abs(doubt[own])
        slack[state] = doubt[own] + arithmetic.tie / 16 * sizes[own] + arithmetic.reward_noise
        for choice in range(first, last):
            doubt[choice] += part.error[choice] + part.rounding * (
                sizes[choice] + magnitudes[state]
            )
    return doubt, slack


@uncounted_helper
def raise_errors(
    part: Component, doubt: Floats, slack: Floats, errors: Floats, most: int, both_ways: bool
) -> bool:
    """Sweep until no error is too small. The sweep that finds none is the proof."""
    count, up = len(errors), 1 + part.rounding
    for done in range(most):
        holds = True
        for step in range(count):
            state = np.uint64(count - 1 - step if both_ways and done % 2 else step)
            needed = 0.0
            for choice in range(*choices_of(part, state)):
                each = doubt[choice] + up * weighted_sum(part, np.uint64(choice), errors)
                if not each <= needed:
                    needed = each
                if not each < np.inf:
                    return False
            if not up * needed < errors[state]:
                errors[state], holds = up * up * up * needed + slack[state], False
        if holds:
            return True
    return False


@kernel_routine
def solve_for_errors(
    part: Component,
    doubt: Floats,
    slack: Floats,
    errors: Floats,
    policy: Indices,
    tie: float,
    most: int,
    dense_states: int,
) -> bool:
    """The errors are the optimum of the same component, with b and the slack as its rewards.

    This is policy iteration, which stops as soon as the slack makes up for what is left.
    """
    worst, rewards, has_room = policy.copy(), np.empty_like(doubt), False
    for _ in range(most):
        for state in range(len(errors)):
            for choice in range(*choices_of(part, np.uint64(state))):
                rewards[choice] = doubt[choice] + slack[state]
        if evaluate(part, rewards, worst, errors, dense_states) != SOLVED:
            return False
        switches = improve(part, rewards, errors, worst, tie, False)[1]
        if switches:
            improve(part, rewards, errors, worst, tie, True)
        if raise_errors(part, doubt, slack, errors, _MENDING_SWEEPS, False):
            return True
        if not switches:  # the errors have a rounding of their own, which the slack must cover
            if has_room:
                return False
            for state in range(len(errors)):
                slack[state] += 4 * (tie + part.rounding) * errors[state]
            has_room = True
    return False
