"""Bounds without a discount: the expected steps to the end stand in for 1 / (1 - discount).

They hold for a model in which going on for ever loses without limit; docs/bounds.md has the proofs.
"""

import math
from itertools import islice

import numpy as np

from mdpdsl.core.arrays import Flags, Floats, Indices, largest
from mdpdsl.model.operator import Backup
from mdpdsl.solvers.bounds.discounted import DiscountedProblem
from mdpdsl.solvers.bounds.problem import Optimiser
from mdpdsl.solvers.graph.model_graph import ModelGraph
from mdpdsl.solvers.linalg.chain import Chain
from mdpdsl.solvers.linalg.system import LinearSystem
from mdpdsl.solvers.operators.restriction import restricted
from mdpdsl.solvers.operators.sparse import SparseOperator

_SLACK = 1 + 1e-9  # covers the rounding of the few operations that combine a bound's terms
_ROUNDS = 12
_MANY_CHOICES = 10_000
_NEAR_CEILING = 1000  # rounding errors


def bound_from_costs(backup: Backup, least_cost: float, ceiling: float) -> float:
    """Where every step costs something, a value itself limits how many steps are left."""
    residual = backup.residual + backup.rounding
    if residual >= least_cost / 2:
        return math.inf
    reach = max(ceiling - float(backup.values.min()), float(backup.values.max()) - ceiling)
    return reach * residual / (least_cost - residual) * _SLACK


def steps_to_end(
    bellman: SparseOperator, chain: Chain, order: Indices | None = None
) -> Floats | None:
    """A proved upper bound on each state's expected steps to an empty row, or None."""
    acting = np.diff(chain.start) > 0
    steps = LinearSystem(chain, 1.0, order).solve(acting.astype(np.float64), goal=0.05) * acting
    if not largest(steps) < 1e17:
        return None
    drop = (steps - chain.expected(steps))[acting].min(initial=1.0)
    drop -= bellman.rounding(largest(steps)) - bellman.noise.reward
    return steps * (_SLACK / drop) if drop > 0 and steps.min() >= 0 else None


def policy_shortfall(
    bellman: SparseOperator, chain: Chain, rewards: Floats, values: Floats
) -> float:
    """How far below `values` the chain may earn. An empty row earns its reward and ends."""
    ends = np.diff(chain.start) == 0
    steps = steps_to_end(bellman, chain) if chain.graph.reaching(ends).all() else None
    if steps is None:
        return math.inf
    deficit = values - rewards - chain.expected(values)
    each_step = deficit[~ends].max(initial=0.0) + bellman.rounding(largest(values))
    return float(each_step * steps.max() + deficit[ends].max(initial=0.0)) * _SLACK


def optimum_excess(
    bellman: SparseOperator, backup: Backup, steps: Floats, wanted: float, optimise: Optimiser
) -> float:
    """How far above `backup.values` the optimum may be. `steps` are those of some policy."""
    capped, cap_gap = _near_ceiling(bellman, backup)
    if len(bellman.dynamics.reward) > _MANY_CHOICES and wanted < math.inf:
        # A choice that loses more than the excess cannot matter, and most choices do.
        room = 100 * max(wanted, backup.residual * float(steps.max()))
        near = bellman.near_best(backup, 2 * (room + backup.residual + backup.rounding))
        shortlist = SparseOperator(restricted(bellman.dynamics, near), 1.0, bellman.noise)
        if (excess := _excess(shortlist, backup, steps, capped, optimise)) <= room:
            return (excess + cap_gap) * _SLACK
    return (_excess(bellman, backup, steps, capped, optimise) + cap_gap) * _SLACK


def _excess(
    bellman: SparseOperator, backup: Backup, steps: Floats, capped: Flags, optimise: Optimiser
) -> float:
    """Look for e such that no choice improves on values + e * steps.

    The steps are lengthened to cover each nearly tied choice that gets in the way.
    """
    owner, values = bellman.owner, backup.values
    gain = bellman.q_values(values) - values[owner] + backup.rounding
    if capped.any():
        gain[capped[owner]] = -math.inf
        steps = steps * ~capped
    covered = gain >= -4 * gain.max(initial=0.0)
    gaining = np.flatnonzero(gain > 0)
    for attempt in range(_ROUNDS):
        error = bellman.rounding(largest(steps)) - bellman.noise.reward
        drop = steps[owner] - bellman.expectation(steps) - error
        if (drop[gaining] > 0).all():
            scale = float((gain[gaining] / drop[gaining]).max(initial=0.0)) * _SLACK
            in_the_way = gain > scale * drop
            if not in_the_way.any():
                return scale * float(steps.max())
            if attempt and not (in_the_way & ~covered).any():
                break
            covered |= gain > -4 * scale * float(steps.max()) if attempt > 2 else in_the_way
        elif attempt:
            break
        longer = _longest_steps(bellman, covered, steps, optimise)
        if longer is None:
            break
        steps = np.maximum(longer, 0.0)
    return math.inf


def _near_ceiling(bellman: SparseOperator, backup: Backup) -> tuple[Flags, float]:
    """With no positive reward, nothing beats the best terminal value.

    States that all but reach it need no other proof, which is as well: their choices all tie.
    """
    dynamics = bellman.dynamics
    if dynamics.reward.max(initial=0.0) > 0:
        return np.zeros(bellman.state_count, np.bool_), 0.0
    gap = dynamics.terminal_value[bellman.is_terminal].max() - backup.values
    capped = (gap <= _NEAR_CEILING * backup.rounding) & ~bellman.is_terminal
    return capped, float(gap[capped].max(initial=0.0))


def _longest_steps(
    bellman: SparseOperator, allowed: Flags, guess: Floats, optimise: Optimiser
) -> Floats | None:
    """Roughly the most expected steps that the allowed choices can take; None if they can loop."""
    part = restricted(bellman.dynamics, allowed)
    structure = ModelGraph(part)
    if structure.end_components(structure.every_choice).size:
        return None
    counting = part._replace(
        reward=np.ones(len(part.reward)), terminal_value=np.zeros(part.state_count)
    )
    problem = DiscountedProblem(SparseOperator(counting, 1.0))
    for iterate in islice(optimise(problem, guess * ~part.is_terminal, 0.1), 200):
        if iterate.backup.residual <= 0.25:
            return iterate.backup.values
        if iterate.backup.rounding > 0.25:
            break
    return None
