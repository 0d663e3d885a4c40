"""Goes on from where rounding stopped a solve, by ever dearer means."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from mdpdsl.core.arrays import EPSILON, largest
from mdpdsl.model.sparse import NO_INDICES
from mdpdsl.solvers.bounds.average import AverageProblem
from mdpdsl.solvers.bounds.problem import Estimate, Problem
from mdpdsl.solvers.components.decomposition import Decomposition, Effort, in_doubles
from mdpdsl.solvers.graph.model_graph import strong_components
from mdpdsl.solvers.monitor import Monitor
from mdpdsl.solvers.operators.restriction import chain_of
from mdpdsl.solvers.operators.sparse import NO_NOISE, SparseOperator
from mdpdsl.solvers.policy_evaluation.gain import gain_and_bias
from mdpdsl.solvers.precision.advantages import LARGEST_SPLIT, advantages
from mdpdsl.solvers.precision.regeneration import gains_by_cycles
lazy from mdpdsl.solvers.precision.multiprecision import sharper_gains, sharper_values

# Takes a problem and a tolerance, and solves it in doubles. The estimate is of the whole model.
type Resolver = Callable[[Problem, float], Estimate]

_SHAPINGS = 3
_PATIENT = Effort(sweeps=4000, improvements=200, dense_states=1500, both_ways=True)
_MOST_SWEEPS_SHARED = 100  # in place, a shared distribution is summed for every choice


def refined(problem: Problem, estimate: Estimate, monitor: Monitor, resolve: Resolver) -> Estimate:
    """The most accurate estimate that is found. Each attempt counts as an iteration."""
    if problem.bellman.noise != NO_NOISE:  # the model itself has no more digits
        return estimate
    try:
        for sharper in _attempts(problem, estimate, monitor, resolve):
            if sharper is not None:
                earlier = estimate
                is_tighter = sharper.bound < estimate.bound / 2
                if is_tighter or monitor.shortfall(sharper) < monitor.shortfall(estimate):
                    estimate = sharper
                monitor.record_leap(earlier, estimate)
            if monitor.shortfall(estimate) <= 1 or monitor.is_out_of_iterations:
                break
    except MemoryError:
        monitor.is_out_of_memory = True
    return estimate


def _attempts(
    given: Problem, estimate: Estimate, monitor: Monitor, resolve: Resolver
) -> Iterator[Estimate | None]:
    """Yields None where only the verdict may have changed."""
    problem, accuracy = given.simplified(), monitor.accuracy
    bellman, is_average = problem.bellman, isinstance(problem, AverageProblem)
    if estimate.bound == math.inf and (
        problem is not given or monitor.settings.algorithm != "auto"
    ):
        yield (estimate := resolve(problem, accuracy.tolerance(estimate.values, 0.0)))
    for _ in range(_SHAPINGS):
        tolerance = accuracy.tolerance(estimate.values, estimate.bound) / 2
        if (shaped := _by_shaping(problem, estimate, tolerance, resolve)) is None:
            break
        yield shaped
        has_gained, estimate = shaped.bound < estimate.bound / 1000, shaped
        if not has_gained:
            break
    if bellman.transition_count <= _MOST_SWEEPS_SHARED * bellman.work:
        if isinstance(problem, AverageProblem):
            for found in gains_by_cycles(bellman.dynamics, estimate.choices, _by_components):
                yield _centred(problem, found)
        else:
            yield problem.lifted(_by_components(bellman))
    accuracy.accepts_cancelling = True
    yield None
    dynamics = bellman.dynamics
    precise = sharper_gains(dynamics) if is_average else sharper_values(dynamics, bellman.discount)
    yield from map(problem.lifted, precise)


def _by_shaping(
    problem: Problem, estimate: Estimate, tolerance: float, resolve: Resolver
) -> Estimate | None:
    """Iterative refinement: with the advantages as its rewards, a model is worth the errors.

    Those are small numbers, which round less. It needs an estimate with some proved digits.
    """
    bellman, level = problem.bellman, 0.0
    values = potential = problem.reduced_values(estimate.values)
    if estimate.bias is not None:
        potential, level = estimate.bias, float(values[np.abs(values).argmin()])
    sizes = (largest(potential), largest(bellman.dynamics.reward))
    if not estimate.bound < sum(sizes) < LARGEST_SPLIT:
        return None
    reward, noise = advantages(bellman.dynamics, bellman.discount, potential, level)
    dynamics = bellman.dynamics._replace(reward=reward, terminal_value=np.zeros(len(values)))
    shaped = problem.with_operator(SparseOperator(dynamics, bellman.discount, noise))
    found = resolve(shaped, tolerance)
    values = found.values + (potential if found.bias is None else level)
    errors = found.errors_or_bound + EPSILON * np.abs(values)
    sharper = Estimate(values, found.choices, float(errors.max()), errors)
    if found.bias is None:
        return problem.lifted(sharper)
    return _centred(problem, sharper._replace(bias=potential + found.bias))


def _centred(problem: Problem, estimate: Estimate) -> Estimate:
    """With its bias, which is right only up to a constant, at the mean of zero."""
    assert estimate.bias is not None
    chain = chain_of(problem.bellman.dynamics, estimate.choices, ~problem.bellman.is_terminal)
    return estimate._replace(bias=estimate.bias - gain_and_bias(chain, estimate.bias).gain)


def _by_components(bellman: SparseOperator) -> Estimate:
    """Its errors are relative to each state's own value, however small that is."""
    dynamics = bellman.dynamics
    decomposition = Decomposition(
        dynamics, bellman.discount, in_doubles(bellman.noise), strong_components(dynamics)
    )
    for _ in decomposition.unproved(_PATIENT, NO_INDICES):
        pass
    values, errors, choices = decomposition.solution
    return Estimate(values, choices, float(errors.max()), errors)
