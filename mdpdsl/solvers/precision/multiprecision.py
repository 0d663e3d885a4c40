"""The decomposition again, on MPFR's numbers with as many bits as it takes."""

from collections.abc import Iterator
from typing import Any

import gmpy2
import numpy as np

from mdpdsl.core.arrays import EPSILON, UNDERFLOW, Floats, greatest_per_group
from mdpdsl.model.operator import TIE
from mdpdsl.model.sparse import NO_INDICES, Dynamics
from mdpdsl.solvers.bounds.problem import Estimate
from mdpdsl.solvers.components.component import Arithmetic, PartialSolution
from mdpdsl.solvers.components.decomposition import Decomposition, Effort
from mdpdsl.solvers.graph.model_graph import ModelGraph, strong_components
from mdpdsl.solvers.operators.restriction import with_choices
from mdpdsl.solvers.reductions.end_components import collapse

# A proof needs more bits than the logarithm of the steps that a policy takes. More bits cost little
# beside the interpreter, so they rise fast. The last serves for 10 ** 4000 steps.
_BITS = (256, 1024, 4096, 16384)
_ANY_COST = 1100  # states; a dense matrix of this size takes minutes
# A larger model gets fewer tries, and only while the interpreter takes seconds for each.
_MOST_TRANSITIONS, _IMPROVEMENTS = 50_000, 30


def _precisions(dynamics: Dynamics) -> tuple[int, ...]:
    if dynamics.state_count <= _ANY_COST:
        return _BITS
    return _BITS[1::2] if dynamics.transition_count <= _MOST_TRANSITIONS else ()


def sharper_values(dynamics: Dynamics, discount: float) -> Iterator[Estimate]:
    """With a discount of 1, going on for ever must lose without limit."""
    for bits in _precisions(dynamics):
        with gmpy2.context(precision=bits):
            solved = _solve(dynamics, discount)
        values, errors = _rounded(solved.values, solved.errors)
        yield Estimate(values, solved.choices, float(errors.max()), errors)


def sharper_gains(dynamics: Dynamics) -> Iterator[Estimate]:
    """From the values v under a discount of 1 - h, for ever smaller h.

    A policy's gain is the long-run mean of h times its discounted values. So no end component gains
    more than its greatest h v, and no recurrent class of the policy less than its least.
    """
    everywhere = np.ones(dynamics.state_count, np.bool_)
    for bits in _precisions(dynamics):
        with gmpy2.context(precision=2 * bits):
            haste = gmpy2.exp2(-bits)
            values, errors, choices = _solve(dynamics, 1 - haste)
            chain = with_choices(dynamics, choices, everywhere)
            rates, doubts = _rounded(haste * values, haste * errors)
            # v is gain / h + bias, but for a term of the order of h.
            bias = (2 * _solve(chain, 1 - 2 * haste).values - values).astype(np.float64)
            most, least = (
                _best_ending(dynamics, rates + doubts),
                -_best_ending(chain, doubts - rates),
            )
        gain = np.where((least <= 0) & (most >= 0), 0.0, rates.clip(least, most))
        errors = np.maximum(most - gain, gain - least) * (1 + EPSILON)
        yield Estimate(gain, choices, float(errors.max()), errors, bias)


def _best_ending(dynamics: Dynamics, most: Floats) -> Floats:
    """At least the best gain, if none is above `most` where the process stays."""
    if not np.isfinite(most).all():
        return np.full(len(most), np.inf)
    graph = ModelGraph(dynamics._replace(reward=np.zeros_like(dynamics.reward)))
    ends = graph.end_components(graph.every_choice)
    members = ends.component >= 0
    merged = collapse(
        graph, ends, greatest_per_group(ends.component[members], most[members], ends.size)
    )
    solved = _solve(merged.dynamics, 1)
    values, errors = _rounded(solved.values, solved.errors)
    return merged.lift_values(values + errors)


def _solve(dynamics: Dynamics, discount: Any) -> PartialSolution:
    """In the precision of the current context."""
    widen = np.frompyfunc(gmpy2.mpfr, 1, 1)
    wide = dynamics._replace(
        reward=widen(dynamics.reward),
        probability=widen(dynamics.probability),
        terminal_value=widen(dynamics.terminal_value),
    )
    epsilon: Any = gmpy2.exp2(1 - gmpy2.get_context().precision)
    arithmetic = Arithmetic(epsilon, TIE / EPSILON * epsilon, 0.0, UNDERFLOW * epsilon)
    decomposition = Decomposition(wide, widen(discount), arithmetic, strong_components(dynamics))
    effort = Effort(0, _IMPROVEMENTS, 0, both_ways=False)
    if dynamics.state_count <= _ANY_COST + 1:  # merging end components adds a state
        effort = effort._replace(improvements=_ANY_COST, dense_states=_ANY_COST)
    for _ in decomposition.unproved(effort, NO_INDICES):
        pass
    return decomposition.solution


def _rounded(values: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """As doubles, with room in the errors for adding them to the values."""
    values = values.astype(np.float64)
    errors = errors.astype(np.float64) * (1 + 4 * EPSILON) + 2 * EPSILON * np.abs(values)
    return values, errors + UNDERFLOW
