"""The expected total reward, without a discount."""

import math
from functools import cached_property

import numpy as np

from mdpdsl.core.arrays import EPSILON, Floats, Indices, largest
from mdpdsl.model.operator import Backup
from mdpdsl.solvers.bounds.problem import Estimate, Iterate, Optimiser, Problem
from mdpdsl.solvers.bounds.steps import (
    bound_from_costs,
    optimum_excess,
    policy_shortfall,
    steps_to_end,
)
from mdpdsl.solvers.linalg.chain import Chain
from mdpdsl.solvers.operators.mixture import merge_choices
from mdpdsl.solvers.operators.restriction import chain_of, restricted, rewards_of
from mdpdsl.solvers.operators.sparse import SparseOperator
from mdpdsl.solvers.reductions.end_components import Collapse
from mdpdsl.solvers.reductions.total import (
    CANCELLING,
    NoLimitError,
    Reduced,
    reduce_total,
    without_sure_wins,
)

_MOST_STEPS = 1e13  # that doubles can count


def total_problem(whole: SparseOperator, optimise: Optimiser, by_sweeps: bool = False) -> Problem:
    """`by_sweeps` is for algorithms that only back values up, starting from zero."""
    dynamics = whole.dynamics
    problem = TotalProblem(whole, reduce_total(dynamics), optimise)
    stages = problem.reduced.stages
    if by_sweeps and len(stages) == 1 and isinstance(stages[0], Collapse):
        numbers = np.concatenate([dynamics.reward, dynamics.terminal_value])
        if numbers.min() >= 0 or numbers.max() <= 0:
            return UnmergedProblem(problem, stages[0])
    return problem


class TotalProblem(Problem):
    """Algorithms iterate on the reduced model, whose Bellman equation has only one solution."""

    def __init__(self, whole: SparseOperator, reduced: Reduced, optimise: Optimiser) -> None:
        self.reduced, self._optimise, noise = reduced, optimise, whole.noise
        if reduced.potential_size:
            noise = noise._replace(reward=whole.rounding(2 * reduced.potential_size))
        super().__init__(SparseOperator(reduced.dynamics, 1.0, noise) if reduced.stages else whole)
        self.whole = whole
        if reduced.structure and reduced.paths:
            self.paths, self.sure_choices = reduced.paths, self.bellman.first_choices
            every_choice = reduced.structure.every_choice
            reduced.structure.head_for(reduced.paths, every_choice, self.sure_choices)
        self._least_cost = -float(reduced.dynamics.reward.max(initial=-math.inf))
        self._ceiling = float(reduced.dynamics.terminal_value[self.bellman.is_terminal].max())
        self._next_try = math.inf  # the residual at which the costly proof is worth trying again
        self._excess: tuple[Floats, float] | None = None  # of the values last proved

    def residual_for(self, wanted: float, backup: Backup) -> float:
        if self._least_cost > 0:
            return wanted * self._least_cost / (largest(backup.values) + self._least_cost)
        return min(wanted * 1e-3, self._next_try)

    def estimate(self, iterate: Iterate, wanted: float, last: bool = False) -> Estimate:
        backup = iterate.backup
        if not len(self.bellman.dynamics.reward):
            return Estimate(backup.values, backup.choices, 0.0)
        bound = math.inf
        if self._least_cost > 0:
            bound = bound_from_costs(backup, self._least_cost, self._ceiling)
            self._next_try = min(self._next_try, wanted * 1e-6)
        in_reach = iterate.followed is None and backup.residual <= min(wanted, self._next_try)
        if bound > wanted and (last or in_reach):
            bound = min(bound, self._bound_from_steps(backup, wanted))
            shrink = 1 / 16 if bound == math.inf else wanted / max(bound + wanted, 2 * wanted)
            self._next_try = backup.residual * shrink if backup.residual else -1.0
        return Estimate(backup.values, backup.choices, bound + self._lifting(backup.values))

    def _lifting(self, values: Floats) -> float:
        """The rounding of adding the potential back."""
        size = self.reduced.potential_size
        return EPSILON * (size + largest(values)) if size else 0.0

    def _bound_from_steps(self, backup: Backup, wanted: float) -> float:
        bellman = self.bellman
        chain = chain_of(bellman.dynamics, backup.choices, ~bellman.is_terminal)
        if self.sure_choices is not None and not chain.graph.reaching(bellman.is_terminal).all():
            return math.inf
        steps = steps_to_end(bellman, chain, self.order)
        if steps is None:
            return math.inf
        if self._excess is None or self._excess[0] is not backup.values:
            self._excess = (
                backup.values,
                optimum_excess(bellman, backup, steps, wanted, self._optimise),
            )
        shortfall = (max(-backup.low, 0.0) + backup.rounding) * float(steps.max())
        return max(self._excess[1], shortfall)

    def lifted(self, estimate: Estimate, allowed: float = 0.0) -> Estimate:
        values, choices, bound, errors, _ = estimate
        if bound == math.inf:
            choices = self.ending(choices)
        if errors is not None:
            errors = errors + self._lifting(values)
            for stage in reversed(self.reduced.stages):
                errors = errors[stage.merged] if isinstance(stage, Collapse) else errors
            bound = float(errors.max())
        whole = Estimate(self.whole_values(values), self.whole_choices(choices), bound, errors)
        if (on_loop := self.reduced.cancelling) is not None and bound < math.inf:
            if (worth_staying := on_loop & (whole.values < -bound)).any():
                raise NoLimitError(worth_staying, CANCELLING)
            doubt = max(bound - float(whole.values[on_loop].min(initial=math.inf)), 0.0)
            whole = Estimate(whole.values, whole.choices, bound + doubt)
        is_merged = any(isinstance(stage, Collapse) for stage in self.reduced.stages)
        if allowed and bound < math.inf and is_merged:
            return self._first_ties_on_loops(whole, allowed)
        return whole

    def simplified(self) -> Problem:
        reduced = without_sure_wins(self.reduced)
        if reduced is self.reduced:
            return self
        return TotalProblem(self.whole, reduced, self._optimise)

    def with_operator(self, bellman: SparseOperator) -> Problem:
        same_graph = Reduced(bellman.dynamics, [], self.reduced.structure, self.reduced.paths)
        return TotalProblem(bellman, same_graph, self._optimise)

    def reduced_values(self, values: Floats) -> Floats:
        for stage in self.reduced.stages:
            values = stage.project(values)
        return values

    def _first_ties_on_loops(self, whole: Estimate, allowed: float) -> Estimate:
        """Merging a loop hid the order of its actions: take first ties wherever they still earn."""
        bellman, finite = self.whole, np.isfinite(whole.values)
        acting = finite & ~bellman.is_terminal
        values = np.where(finite, whole.values, 0.0)
        if not finite.all():  # rule out the choices that risk an infinite loss
            risky = bellman.expectation((~finite).astype(np.float64))
            reward = np.where((risky > 0) & finite[bellman.owner], -1e290, bellman.dynamics.reward)
            bellman = SparseOperator(bellman.dynamics._replace(reward=reward), 1.0, bellman.noise)
        first = bellman.with_first_ties(bellman.backup(values)).choices
        if np.array_equal(first[acting], whole.choices[acting]):
            return whole

        def resting_where_free(choices: Indices) -> tuple[Chain, Floats]:
            chain = chain_of(bellman.dynamics, choices, acting)
            rewards = rewards_of(bellman.dynamics, choices, acting)
            classes = chain.graph.closed_classes()
            owed = acting & ((rewards != 0) | (values > whole.bound))
            return chain.only((classes < 0) | np.isin(classes, classes[owed])), rewards

        chain, _ = resting_where_free(first)
        ends = chain.graph.reaching(np.diff(chain.start) == 0)
        choices = np.where(ends & acting, first, whole.choices)
        shortfall = policy_shortfall(bellman, *resting_where_free(choices), values)
        if shortfall > allowed:
            return whole
        return Estimate(whole.values, choices, max(whole.bound, shortfall))

    def ending(self, choices: Indices, fallback: Indices | None = None) -> Indices:
        if self.sure_choices is None:
            return choices
        terminal = self.bellman.is_terminal
        ends = chain_of(self.bellman.dynamics, choices, ~terminal).graph.reaching(terminal)
        return np.where(ends, choices, self.sure_choices if fallback is None else fallback)

    def plausible(self, values: Floats) -> Floats | None:
        """A nearly singular system can have a small residual far from its solution."""
        floor, ceiling, size = self._range
        clipped = values.clip(floor, ceiling)
        if largest(values) > _MOST_STEPS * size or largest(values - clipped) > 1e3 * size:
            return None
        return super().plausible(clipped)

    @cached_property
    def _range(self) -> tuple[float, float, float]:
        """The least and the most that a policy could earn, and the largest single payment."""
        dynamics = self.bellman.dynamics
        floor = float(dynamics.terminal_value[self.bellman.is_terminal].min())
        return (
            floor if dynamics.reward.min(initial=0.0) >= 0 else -math.inf,
            self._ceiling if self._least_cost >= 0 else math.inf,
            max(largest(dynamics.reward), largest(dynamics.terminal_value)),
        )

    def whole_values(self, values: Floats) -> Floats:
        for stage in reversed(self.reduced.stages):
            values = stage.lift_values(values)
        return values

    def whole_choices(self, choices: Indices) -> Indices:
        for stage in reversed(self.reduced.stages):
            choices = stage.lift(choices)
        return choices

    def reduced_weights(self, weights: Floats) -> Floats:
        for stage in self.reduced.stages:
            weights = np.append(weights, 0.0)[stage.origin]
        bellman = self.bellman
        used = np.flatnonzero(weights)
        lost = np.bincount(bellman.owner[used], minlength=bellman.state_count) == 0
        if self.sure_choices is not None:
            graph = merge_choices(restricted(bellman.dynamics, weights > 0), weights[used]).graph
            lost |= ~graph.reaching(bellman.is_terminal)
        weights = np.where(lost[bellman.owner], 0.0, weights)
        way_out = bellman.first_choices if self.sure_choices is None else self.sure_choices
        weights[way_out[lost & ~bellman.is_terminal]] = 1.0
        return weights


class UnmergedProblem(Problem):
    """With rewards of one sign, the textbook's sweeps from zero are right even on free loops.

    So they run on the model as it is, and only the proof and the policy use the merged one.
    """

    def __init__(self, merged: TotalProblem, stage: Collapse) -> None:
        super().__init__(merged.whole)
        self._merged, self._stage = merged, stage

    def _on_merged(self, iterate: Iterate) -> tuple[Iterate, float]:
        """The iterate with each loop at its best value, and how far that moved a value."""
        values = self._stage.project(iterate.backup.values)
        moved = largest(self._stage.lift_values(values) - iterate.backup.values)
        return Iterate(self._merged.bellman.backup(values)), moved * (1 + EPSILON)

    def estimate(self, iterate: Iterate, wanted: float, last: bool = False) -> Estimate:
        backup, bound = iterate.backup, math.inf
        if last or backup.residual <= wanted:
            merged, moved = self._on_merged(iterate)
            bound = self._merged.estimate(merged, wanted / 2, last).bound + moved
        return Estimate(backup.values, backup.choices, bound)

    def conclude(self, iterate: Iterate, estimate: Estimate, allowed: float) -> Estimate:
        merged, moved = self._on_merged(iterate)
        proved = Estimate(merged.backup.values, merged.backup.choices, estimate.bound - moved)
        proved = self._merged.conclude(merged, proved, allowed - moved)
        proved = self._merged.lifted(proved, allowed - moved)
        return Estimate(estimate.values, proved.choices, proved.bound + moved)

    def simplified(self) -> Problem:
        return self._merged.simplified()
