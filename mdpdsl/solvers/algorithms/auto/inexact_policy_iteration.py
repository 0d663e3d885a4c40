"""Policy iteration in which each evaluation is only as close as it need be.

It evaluates by plain sweeps while those make headway, and then by solving linear systems. In a deep
model it also sweeps outward from the goals, which often leaves nothing else to do.
"""

import math
from collections.abc import Generator
from itertools import islice

import numpy as np

from mdpdsl.core.arrays import Floats, Indices, largest
from mdpdsl.model.operator import Backup
from mdpdsl.solvers.algorithms.auto.ordered_gauss_seidel import (
    DEEP,
    OrderedSweeps,
    downhill,
    outward_from,
)
from mdpdsl.solvers.bounds.discounted import DiscountedProblem
from mdpdsl.solvers.bounds.problem import Iterate, Iterates, Problem
from mdpdsl.solvers.linalg.forcing import EVALUATION_SHARE, Forcing
from mdpdsl.solvers.linalg.system import DENSE_STATES, LinearSolverState, LinearSystem
from mdpdsl.solvers.operators.restriction import chain_of, rewards_of
from mdpdsl.solvers.operators.rows import HUGE, RowCache
from mdpdsl.solvers.operators.sparse import SparseOperator
from mdpdsl.solvers.policy_evaluation.sweeps import sweep_policy
from mdpdsl.solvers.settings import RELATIVE_TOLERANCE, Settings

_HEADWAY, _HEADWAY_OVER = 0.15, 5  # the residual should shrink this much in this many iterations
_BAND = 12  # steps wide
_BAND_GAIN = 0.03  # the band is used alone while each pass shrinks the residual this much
_NARROW_BAND = 3
_SLOW_IMPROVEMENTS = 8  # after this many, sweeps in place help them along
_RETRIES = 10  # linear systems that may fail before an undiscounted solve gives up
_MOST_PATIENCE = 20  # sweeps
_MOST_DISCOUNT_FOR_SWEEPS = 0.995
_CHEAP_WORK = 100_000  # inner-loop steps in a backup
_HASTE, _HURRIED_STEPS = 1e-6, 200
_POLISHING = 4  # further iterations

Phase = Generator[Iterate, None, Iterate]  # returns its last iterate once it stops paying


def auto(problem: Problem, settings: Settings) -> Iterates:
    """Starts from the guess in the settings where that is sound."""
    guess, values, bellman = settings.guess, problem.zero_values, problem.bellman
    fits = guess is not None and bellman is problem.whole and guess.shape == values.shape
    if guess is not None and fits and np.isfinite(guess).all():
        values = np.where(bellman.is_terminal, values, guess)
    iterates = inexact_policy_iteration(problem, values, settings.tolerance or RELATIVE_TOLERANCE)
    return iterates if settings.tolerance else _until_settled(problem, iterates)


def _until_settled(problem: Problem, iterates: Iterates) -> Iterates:
    """Past the default tolerance, go on while the policy changes, for at most as long again.

    On a fine grid, neighbouring actions differ by far less than any tolerance for the values.
    """
    needed = 0
    for done, iterate in enumerate(iterates, 1):
        if problem.unsettled(iterate) > problem.residual_for(RELATIVE_TOLERANCE, iterate.backup):
            needed = done + 1
        is_moving = bool(iterate.policy_changes) and done < 2 * needed
        yield iterate._replace(provisional=True) if is_moving else iterate


def inexact_policy_iteration(problem: Problem, values: Floats, wanted: float) -> Iterates:
    """A cheap model is solved as far as rounding allows, so that its exact ties show as ties."""
    cheap = problem.bellman.work <= _CHEAP_WORK
    spare = _POLISHING
    for iterate in _InexactPolicyIteration(problem, wanted, polishing=cheap).iterates(values):
        unsettled = problem.unsettled(iterate)
        spare -= unsettled <= problem.residual_for(wanted, iterate.backup)
        rough = cheap and spare >= 0 and unsettled > 3 * iterate.backup.rounding
        yield iterate._replace(provisional=rough)


def nearly_optimal(bellman: SparseOperator, discount: float, most: int, values: Floats) -> Backup:
    """The backup of values that are about optimal under another discount, or `most` steps on.

    It starts from `values`. A discount near 1 gives a sensible policy, from systems that are never
    close to singular.
    """
    nearby = DiscountedProblem(SparseOperator(bellman.dynamics, discount))
    iterates = _InexactPolicyIteration(nearby, 1e-6).iterates(values)
    small = largest(bellman.dynamics.reward) / 10
    for done, iterate in enumerate(islice(iterates, most)):
        settling = nearby.unsettled(iterate) <= small
        if done > 3 and settling and 100 * (iterate.policy_changes or 0) < bellman.state_count:
            break
    return bellman.backup(iterate.backup.values, iterate.backup.choices, iterate.backup.rounding)


class _InexactPolicyIteration:
    def __init__(self, problem: Problem, wanted: float, polishing: bool = False) -> None:
        self._polishing = polishing
        self._problem, self._bellman, self._wanted = problem, problem.bellman, wanted
        self._small = self._bellman.state_count <= DENSE_STATES
        self._solver_state, self._forcing = LinearSolverState(), Forcing()
        self._choices: Indices | None = problem.sure_choices
        self._ending = problem.sure_choices  # the last policy known to have finite values
        self._margin = 0.0
        # The first policy is often a poor one, and sweeps may suit those that follow.
        self._may_retry_sweeps = not self._bellman.has_terminals
        self._failures = 0  # linear systems that could not be solved
        self._evaluated = True  # whether the last evaluation met its goal
        self._centred = False  # whether the values have been moved by a constant
        self._policy_is_slow = (
            False  # whether evaluating is easy, but the policy improves only slowly
        )

    def iterates(self, values: Floats) -> Iterates:
        problem, bellman = self._problem, self._bellman
        yield (iterate := self.improve(values))
        outward = None
        if not self._small:
            # Far from the end, sweeps from zero would only count the steps one by one.
            if problem.paths is None or problem.paths.distance.max() < DEEP:
                iterate = yield from self._by_sweeps(iterate)
            outward = outward_from(bellman, problem.paths)
            if outward and not (self._centred or values[~bellman.is_terminal].any()):
                iterate = yield from self._by_band(iterate, outward)
        yield from self._by_systems(iterate, outward)

    def improve(self, values: Floats) -> Iterate:
        bellman = self._bellman
        relative = bellman.discount < 1
        if relative and not bellman.has_terminals:
            values = self._centred_if_needed(values)
        earlier = bellman.first_choices if self._choices is None else self._choices
        backup = bellman.backup(values, earlier, self._margin)
        self._choices, self._margin = backup.choices, backup.rounding
        changes = int(np.count_nonzero(backup.choices != earlier))
        return Iterate(backup, policy_changes=changes, relative=relative)

    def _centred_if_needed(self, values: Floats) -> Floats:
        """Without terminal states only differences matter, and small numbers round less."""
        least, most = float(values.min()), float(values.max())
        blur = self._bellman.rounding(max(most, -least)) / (1 - self._bellman.discount)
        if blur < self._wanted / 20 or min(abs(least), abs(most)) <= most - least:
            return values
        self._centred = True
        return values - (least + most) / 2

    def _goal(self, iterate: Iterate, most: float = math.inf) -> float:
        """How closely to evaluate: roughly while the policy still changes, then to the end."""
        unsettled = self._problem.unsettled(iterate)
        enough = self._problem.residual_for(self._wanted, iterate.backup) / 2
        if enough > unsettled / 2:  # the tolerance has turned out smaller
            enough = unsettled * 1e-3
        changed = (iterate.policy_changes or 0) / self._bellman.state_count
        # Few changes are a sign of the end only if the last evaluation got anywhere.
        share = EVALUATION_SHARE * (min(1.0, 30 * changed) if self._evaluated else 1.0)
        if self._polishing:
            enough, share = 0.0, share * (unsettled > enough)
        return max(enough, min(unsettled * share, most), iterate.backup.rounding / 2, 1e-300)

    def _by_sweeps(self, iterate: Iterate) -> Phase:
        """Ends once sweeps have been too slow."""
        problem, bellman = self._problem, self._bellman
        # An improvement costs about as much as this many evaluation sweeps.
        patience = min(len(bellman.dynamics.reward) // bellman.state_count, _MOST_PATIENCE)
        row_cache, solver_state = RowCache(bellman.dynamics), self._solver_state
        history = [math.inf] * _HEADWAY_OVER
        only_sweeps = self._must_keep_to_sweeps()
        patience = _MOST_PATIENCE if only_sweeps else patience
        while only_sweeps or (solver_state.mixes_fast and not self._policy_is_slow):
            backup, unsettled = iterate.backup, problem.unsettled(iterate)
            values, self._evaluated = sweep_policy(
                bellman, row_cache, backup.choices, backup.improved, self._goal(iterate), patience
            )
            solver_state.mixes_fast, self._may_retry_sweeps = (
                self._evaluated or self._may_retry_sweeps,
                False,
            )
            yield (iterate := self.improve(values))
            history.append(unsettled)
            if problem.unsettled(iterate) > _HEADWAY * history[-_HEADWAY_OVER]:
                # With many actions, the residual says little: it is the policy that is on the move.
                self._policy_is_slow = len(history) > 2 * _HEADWAY_OVER + patience
        return iterate

    def _must_keep_to_sweeps(self) -> bool:
        """Whether a linear system would take too much memory for what it could save."""
        bellman, dynamics = self._bellman, self._bellman.dynamics
        if len(dynamics.probability) >= HUGE and bellman.discount <= _MOST_DISCOUNT_FOR_SWEEPS:
            return True
        # Written out for every state, a few wide shared distributions make a vast matrix.
        mean_length = len(dynamics.probability) / max(len(dynamics.outcome_start) - 1, 1)
        return bellman.discount < 1 and mean_length * bellman.state_count > 2 * HUGE

    def _by_band(self, iterate: Iterate, outward: OrderedSweeps) -> Phase:
        values, residual = outward.pessimistic(), math.inf
        while True:
            yield (iterate := self.improve(outward.sweep(values, _BAND)))
            if not iterate.backup.residual < _BAND_GAIN * residual:
                return iterate
            values, residual = iterate.backup.values, iterate.backup.residual

    def _by_systems(self, iterate: Iterate, outward: OrderedSweeps | None) -> Iterates:
        """An improvement looks only one step ahead, so a slow run of them is helped in place."""
        bellman = self._bellman
        improvements = _SLOW_IMPROVEMENTS - 1 if self._policy_is_slow else 0
        while True:
            values, level = self._solve_system(iterate)
            improvements += 1
            if iterate.policy_changes and not self._small:
                if improvements % _SLOW_IMPROVEMENTS == 0:
                    outward = outward_from(bellman, values >= values[~bellman.is_terminal].max())
                if outward:
                    values = outward.sweep(values, _NARROW_BAND, level)
                if improvements >= _SLOW_IMPROVEMENTS:
                    values = downhill(bellman, values, level)
            iterate = self.improve(values)
            yield iterate._replace(exhausted=self._failures > _RETRIES and bellman.discount == 1)

    def _solve_system(self, iterate: Iterate) -> tuple[Floats, float]:
        """The policy's values, and the constant taken off each reward to keep them small."""
        bellman, backup = self._bellman, iterate.backup
        dynamics, acting = bellman.dynamics, ~bellman.is_terminal
        self._choices = self._ending = choices = self._problem.ending(backup.choices, self._ending)
        level = float(np.median(backup.improved - backup.values)) if self._centred else 0.0
        chain = chain_of(dynamics, choices, acting)
        system = LinearSystem(chain, bellman.discount, self._problem.order, self._solver_state)
        # Without a discount, a rough solution can mislead the improvement for ever.
        exact = self._small or (self._polishing and bellman.discount == 1)
        loosest = self._forcing.goal(self._problem.unsettled(iterate))
        goal = 0.0 if exact else self._goal(iterate, loosest)
        values = system.solve(rewards_of(dynamics, choices, acting) - level, backup.values, goal)
        self._evaluated = True
        solved = None if values is backup.values else self._problem.plausible(values)
        if solved is None:  # the system was too badly conditioned, but a sweep never is
            self._failures += 1
            if self._failures == 1 and bellman.discount == 1 and not self._small:
                return self._in_haste(), level
            return backup.improved - level, level
        return solved, level

    def _in_haste(self) -> Floats:
        """The values of a policy that cannot take for ever: the best under a slight discount."""
        dynamics, problem = self._bellman.dynamics, self._problem
        # Without a toll on each step, putting off a loss would pay.
        toll = _HASTE * (2 * largest(dynamics.terminal_value) + largest(dynamics.reward) or 1.0)
        tolled = SparseOperator(dynamics._replace(reward=dynamics.reward - toll), 1.0)
        backup = nearly_optimal(tolled, 1 - _HASTE, _HURRIED_STEPS, problem.zero_values)
        self._choices = self._ending = problem.ending(backup.choices)
        self._solver_state = LinearSolverState()
        return backup.values
