"""A gain as the mean reward of a cycle over its mean length, which keeps a tiny gain's digits.

Cut the process where it returns to one state, and take g off every reward. If the best total of a
cycle is c, no policy gains more than g + max(c, 0), and the best one no less than g + min(c, 0).
"""

from collections.abc import Callable, Iterator

import numpy as np

from mdpdsl.core.arrays import EPSILON, Indices
from mdpdsl.model.sparse import NO_FLOATS, NO_INDICES, Dynamics
from mdpdsl.solvers.bounds.problem import Estimate
from mdpdsl.solvers.operators.restriction import chain_of, with_choices
from mdpdsl.solvers.operators.sparse import NO_NOISE, Noise, SparseOperator

_MIXING_STEPS = 1000
_ROUNDS = 4


def gains_by_cycles(
    dynamics: Dynamics, choices: Indices, solve_total: Callable[[SparseOperator], Estimate]
) -> Iterator[Estimate]:
    """Policy iteration from `choices`. It ends at once unless all states have the same gain."""
    count, anchor = dynamics.state_count, _busiest(dynamics, choices)
    successor = dynamics.successor
    cut = dynamics._replace(
        choice_start=np.append(dynamics.choice_start, dynamics.choice_start[-1]),
        listed=np.where(successor == anchor, np.uint32(count), successor),
        terminal_value=np.zeros(count + 1),
        run_from=NO_INDICES,
        moments=NO_FLOATS,
    )
    choices = np.append(choices, cut.choice_start[-1])
    for _ in range(_ROUNDS):
        chain = with_choices(cut, choices, ~cut.is_terminal)
        paid, steps = (
            solve_total(SparseOperator(chain._replace(reward=reward), 1.0, NO_NOISE))
            for reward in (chain.reward, np.ones(count))
        )
        if not max(paid.bound, steps.bound) < np.inf:
            return
        gain = float(paid.values[anchor] / steps.values[anchor])
        best = solve_total(
            SparseOperator(cut._replace(reward=cut.reward - gain), 1.0, Noise(EPSILON))
        )
        bound = (abs(best.values[anchor]) + best.errors_or_bound[anchor]) * (1 + EPSILON)
        if not best.bound < np.inf:
            return
        choices, bias = best.choices, best.values[:count]
        yield Estimate(np.full(count, gain), choices[:count], float(bound), None, bias)


def _busiest(dynamics: Dynamics, choices: Indices) -> int:
    """A state to which the policy soon returns, so that cycles are short."""
    count = dynamics.state_count
    chain, shares = chain_of(dynamics, choices, np.ones(count, np.bool_)), np.ones(count)
    for _ in range(_MIXING_STEPS):
        shares = chain.pushed(shares)
    return int(shares.argmax())
