"""The model that is left once a policy, perhaps a stochastic one, has made the choices."""

import numpy as np

from mdpdsl.core.arrays import EPSILON, Floats, Indices, finite_part, largest, owners, starts_of
from mdpdsl.core.kernels import kernel
from mdpdsl.model.runs import compacted
from mdpdsl.model.sparse import CANCELLATION, Dynamics, successor_of
from mdpdsl.solvers.linalg.chain import Chain
from mdpdsl.solvers.operators.restriction import restricted
from mdpdsl.solvers.operators.rows import check_written_out
from mdpdsl.solvers.operators.sparse import NO_NOISE, Noise


def likeliest_choices(choice_start: Indices, weights: Floats) -> Indices:
    """Each state's first choice of the greatest weight."""
    choices = choice_start[:-1].copy()
    used = np.flatnonzero(weights)
    owner = np.searchsorted(choice_start, used, side="right") - 1
    order = np.lexsort((-used, weights[used]))
    choices[owner[order]] = used[order]
    return choices


def induced_model(dynamics: Dynamics, weights: Floats) -> tuple[Dynamics, Noise]:
    """One choice in each state, the mean of its choices; and the rounding that mixing added."""
    used = restricted(dynamics, weights > 0)
    counts = np.diff(used.choice_start)
    most = int(counts.max(initial=0))
    if most <= 1:
        return used, NO_NOISE
    acting, owner = counts > 0, owners(used.choice_start)
    weights = weights[weights > 0]
    weights /= np.bincount(owner, weights)[owner]
    terms, firsts = weights * used.reward, used.choice_start[:-1][acting]
    reward = np.add.reduceat(terms, firsts)
    sizes = np.abs(finite_part(terms))
    cancels = np.abs(reward) <= CANCELLATION * np.maximum.reduceat(sizes, firsts)
    dropped, reward[cancels] = largest(reward[cancels]), 0.0
    chain = merge_choices(used, weights)
    mixture = Dynamics(
        starts_of(acting.view(np.uint8)),
        used.actions_of(likeliest_choices(used.choice_start, weights))[acting],
        reward,
        np.arange(len(reward), dtype=np.uint32),
        np.append(chain.start[:-1][acting], chain.start[-1]),
        chain.successor,
        chain.probability,
        dynamics.terminal_value,
    )
    relative = (most + 2) * EPSILON
    size = largest(np.add.reduceat(sizes, firsts))
    return compacted(mixture), Noise(relative, relative * size + dropped)


def merge_choices(dynamics: Dynamics, weights: Floats, greatest: bool = False) -> Chain:
    """For each state and successor, the sum (or the greatest) of weight times probability."""
    check_written_out(min(dynamics.transition_count, dynamics.state_count**2))
    return Chain(*_merge_choices.for_work(dynamics.transition_count)(dynamics, weights, greatest))


@kernel
def _merge_choices(
    dynamics: Dynamics, weights: Floats, greatest: bool
) -> tuple[Indices, Indices, Floats]:
    """Runs twice: first to count each state's distinct successors, then to add up their chances."""
    count = len(dynamics.choice_start) - 1
    start = np.zeros(count + 1, np.uint32)
    successor, probability = np.empty(0, np.uint32), np.empty(0)
    for filling in (False, True):
        slot = np.full(count, -1, np.int64)
        size = 0
        for state in range(count):
            row_start = size
            for choice in range(dynamics.choice_start[state], dynamics.choice_start[state + 1]):
                row = dynamics.distribution[choice]
                for outcome in range(dynamics.outcome_start[row], dynamics.outcome_start[row + 1]):
                    target = successor_of(dynamics, row, outcome)
                    if slot[target] < row_start:
                        slot[target] = size
                        size += 1
                    if filling:
                        at, chance = slot[target], weights[choice] * dynamics.probability[outcome]
                        successor[at], before = target, probability[at]
                        probability[at] = max(before, chance) if greatest else before + chance
            start[state + 1] = size
        if not filling:
            successor, probability = np.empty(size, np.uint32), np.zeros(size)
    return start, successor, probability
