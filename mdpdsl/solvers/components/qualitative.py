"""What the graph of a component decides: its ways out, and values such as chances of 0 and 1."""

import numpy as np

from mdpdsl.core.arrays import Flags, Floats, Indices
from mdpdsl.core.kernels import kernel_routine, uncounted_helper
from mdpdsl.solvers.components.component import Component, choices_of, weighted_sum


@kernel_routine
def settle_from_graph(
    part: Component, tie: float, values: Floats, errors: Floats, policy: Indices
) -> bool:
    """Whether every state is worth what the best way out is, however many steps that takes.

    A choice pays `reward / leaving` if it leaves. A choice that cannot leave must pay nothing.
    """
    count = part.choice_start[-1]
    best = highest = -np.inf
    for choice in range(count):
        reward, leaving = part.reward[choice], part.leaving[choice]
        if leaving > 0:
            best = max(best, reward / leaving)
            highest = max(highest, (reward + part.error[choice]) / leaving)
        elif reward > 0:
            return False
    if best == -np.inf:
        best = highest = 0.0
    lowest, is_best = best, np.empty(count, np.bool_)
    for state in range(len(values)):
        first, last = choices_of(part, np.uint64(state))
        for choice in range(first, last):
            reward, leaving = part.reward[choice], part.leaving[choice]
            is_best[choice] = reward >= (best - tie * abs(best)) * leaving
            if is_best[choice] and not (is_best[policy[state]] and policy[state] < choice):
                policy[state] = choice
            if is_best[choice] and leaving > 0:
                lowest = min(lowest, (reward - part.error[choice]) / leaving)
        if not is_best[policy[state]]:
            return False
    ends = np.zeros_like(values)
    if best > 0 and not head_out(part, is_best, False, ends, policy):
        return False
    if best < 0 and not head_out(part, np.ones(count, np.bool_), True, ends, policy):
        return False
    error = max(highest - best, best - lowest)
    for state in range(len(values)):
        values[state], errors[state] = best, error + part.rounding * (abs(best) + error)
    return bool(error < np.inf)


@uncounted_helper
def head_out(part: Component, allowed: Flags, always: bool, ends: Floats, policy: Indices) -> bool:
    """Whether some policy of `allowed` choices, or else `always` every one, is sure to leave.

    In the first case `policy` becomes one that is. `ends` starts as zeros.
    """
    count = left = len(policy)
    before, backward = left + 1, False
    while 0 < left < before:
        before = left
        for step in range(count):
            state = np.uint64(count - 1 - step if backward else step)
            if ends[state]:
                continue
            least, most = np.inf, 0.0
            for choice in range(*choices_of(part, state)):
                if allowed[choice]:
                    chance = part.leaving[choice] + weighted_sum(part, np.uint64(choice), ends)
                    least = min(least, chance)
                    if chance > most and not always:
                        most, policy[state] = chance, choice
            if (least if always else most) > 0:
                ends[state], left = 1, left - 1
        backward = not backward
    return not left
