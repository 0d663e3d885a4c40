"""The optimum of one component: by Gauss-Seidel sweeps, or by policy iteration if they are slow."""

import numpy as np

from mdpdsl.core.arrays import Floats, Indices
from mdpdsl.core.kernels import kernel_routine, uncounted_helper
from mdpdsl.solvers.components.component import Component, choices_of, weighted_sum
from mdpdsl.solvers.components.elimination import NEVER_ENDS, SOLVED, evaluate
from mdpdsl.solvers.components.qualitative import head_out

_LOOKS = 8  # at the rate of convergence, within the sweeps that are allowed


@uncounted_helper
def improve(
    part: Component, rewards: Floats, values: Floats, policy: Indices, tie: float, backward: bool
) -> tuple[float, int]:
    """One sweep in place. Returns the largest relative change, and how many actions changed."""
    change, switches, count = 0.0, 0, len(values)
    for step in range(count):
        state = np.uint64(count - 1 - step if backward else step)
        first, last = choices_of(part, state)
        best, held, chosen = -np.inf, -np.inf, first
        for choice in range(first, last):
            q = rewards[choice] + weighted_sum(part, np.uint64(choice), values)
            if q > best:
                best, chosen = q, np.uint64(choice)
            if choice == policy[state]:
                held = q
        size = abs(best) + abs(rewards[chosen])
        if best - held > tie * size:
            policy[state] = chosen
            switches += 1
        if abs(best - values[state]) > change * size:
            change = abs(best - values[state]) / size
        values[state] = best
    return change, switches


@kernel_routine
def gauss_seidel(
    part: Component, values: Floats, policy: Indices, tie: float, most: int, both_ways: bool
) -> bool:
    """Whether the values came to rest. It gives up once `most` sweeps look too few."""
    earlier, period, goal = np.inf, most // _LOOKS, tie / 8
    for done in range(1, most + 1):
        change, _ = improve(part, part.reward, values, policy, tie, both_ways and done % 2 == 0)
        if change <= goal:
            return True
        if done % period == 0:
            if not change * (change / earlier) ** ((most - done) / period) <= goal:
                return False
            earlier = change
    return False


@kernel_routine
def policy_iteration(
    part: Component,
    rewards: Floats,
    values: Floats,
    policy: Indices,
    tie: float,
    most: int,
    dense_states: int,
) -> int:
    """Returns how the last evaluation went. Only the first policy is mended if it never ends."""
    for done in range(most):
        status = evaluate(part, rewards, policy, values, dense_states)
        if status == NEVER_ENDS and not done:
            allowed = np.ones(len(rewards), np.bool_)
            if head_out(part, allowed, False, np.zeros_like(values), policy):
                continue
        if status != SOLVED:
            return status
        if not improve(part, rewards, values, policy, tie, False)[1]:
            break
        improve(part, rewards, values, policy, tie, True)  # news may travel either way
    return SOLVED
