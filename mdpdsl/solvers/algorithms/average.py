"""The forms that the algorithms take under `average`. All of them end in Howard's iteration,
since only a policy's exact bias can show that the policy is greedy for it."""

from collections.abc import Iterator
from itertools import count

import numpy as np
lazy from scipy.sparse import block_array, csr_array

from mdpdsl.core.arrays import Indices, largest
from mdpdsl.solvers.algorithms.auto.inexact_policy_iteration import nearly_optimal
from mdpdsl.solvers.algorithms.linear_program import advantages, minimise
from mdpdsl.solvers.algorithms.policy_steps import initial_policy
from mdpdsl.solvers.bounds.average import AverageProblem
from mdpdsl.solvers.bounds.problem import Iterate, Iterates
from mdpdsl.solvers.graph.model_graph import ModelGraph
from mdpdsl.solvers.linalg.chain import Chain
from mdpdsl.solvers.linalg.forcing import EVALUATION_SHARE
from mdpdsl.solvers.linalg.system import DENSE_STATES
from mdpdsl.solvers.policy_evaluation.gain import GainAndBias, gain_and_bias, howard, keeping_gain
from mdpdsl.solvers.settings import RELATIVE_TOLERANCE, Settings

_PLAIN_SWEEPS = 50  # between checks for a period
_WARM_UP_STEPS, _RESTART_STEPS = 30, 2000
_DISCOUNTS = (1 - 1e-3, 1 - 1e-4, 1 - 1e-5, 1 - 1e-8)
# Rounding error, as a share of the largest reward, that spoils an iteration and a final answer.
_BLURRED, _BLURRED_END = 1e-4, 1e-9


def relative_value_iteration(problem: AverageProblem, settings: Settings) -> Iterates:
    """Sweeps that keep the first state at zero. If they oscillate, half steps break the period."""
    bellman = problem.bellman
    bias = gain = problem.zero_values
    step, spread = 1.0, np.inf
    wanted = settings.theta or settings.tolerance or RELATIVE_TOLERANCE
    for sweep in count(1):
        backup = bellman.backup(bias)
        earlier, gain = gain, backup.improved - bias
        change = largest(gain - earlier)
        # Where gains differ between states the spread never closes, but the changes still settle.
        settled = sweep > 1 and change <= max(wanted * 1e-6, 4 * backup.rounding)
        if not settings.theta and (settled or backup.high - backup.low <= wanted):
            break
        yield Iterate(backup, change, gain=gain, provisional=True)
        if sweep % _PLAIN_SWEEPS == 0:
            step = 0.5 if backup.high - backup.low > 0.9 * spread else step
            spread = backup.high - backup.low
        bias = bias + step * (gain - gain[0])
    yield from _improve(problem, backup.choices)


def policy_iteration(problem: AverageProblem, settings: Settings) -> Iterates:
    current = initial_policy(problem, settings)
    choices = current.choices
    if current.is_stochastic:
        mixture = current.dynamics
        chain = Chain(mixture.outcome_start, mixture.successor, mixture.probability)
        evaluated = gain_and_bias(chain, mixture.reward)
        choices = (
            keeping_gain(problem.bellman, evaluated.gain, evaluated.bias)
            .backup(evaluated.bias)
            .choices
        )
        yield problem.iterate(evaluated.gain, evaluated.bias, choices)
    yield from _improve(problem, choices)


def linear_program(problem: AverageProblem, settings: Settings) -> Iterates:
    """The least gain g with P g <= g and r + P h <= g + h. One end component has one gain."""
    bellman, structure = problem.bellman, ModelGraph(problem.bellman.dynamics)
    advantage, reward = advantages(bellman)
    states, (rows, columns) = bellman.state_count, advantage.shape
    choices = np.arange(len(bellman.owner))
    own = csr_array((np.ones(len(choices)), (choices, bellman.owner)), shape=(rows, columns))
    if structure.end_components(structure.every_choice).size == 1:
        # The one gain takes the place of the first state's bias, which may as well be zero.
        matrix = block_array([[csr_array(-own.sum(axis=1)[:, None]), advantage[:, 1:]]])
        bias = minimise(np.eye(1, columns)[0], csr_array(matrix), -reward)[:states]
        gain, bias[0] = np.full(states, bias[0]), 0.0
    else:
        matrix = csr_array(block_array([[advantage, None], [-own, advantage]]))
        cost = np.where(np.arange(2 * columns) < states, 1.0, 0.0)
        at_most = np.append(np.zeros(rows), -reward)
        gain, bias = minimise(cost, matrix, at_most).reshape(2, columns)[:, :states]
    yield from _improve(problem, keeping_gain(bellman, gain, bias).backup(bias).choices, hasty=True)


def warm_started_policy_iteration(problem: AverageProblem, settings: Settings) -> Iterates:
    """Starts from a discounted optimum: a poor policy's own system is badly conditioned."""
    starts = _discounted_starts(problem, _WARM_UP_STEPS)
    return _improve(problem, *next(starts), hasty=True, restarts=starts)


def _discounted_starts(problem: AverageProblem, most: int) -> Iterator[tuple[Indices, GainAndBias]]:
    """Policies that are about optimal under ever greater discounts, each with a guess at its worth.

    Each starts from the last, since a short view may trap the process where a longer one does not.
    """
    values = problem.zero_values
    for discount in _DISCOUNTS:
        backup = nearly_optimal(problem.bellman, discount, most, values)
        values, most = backup.values, _RESTART_STEPS
        yield backup.choices, GainAndBias(backup.improved - values, values)


def _improve(
    problem: AverageProblem,
    choices: Indices,
    near: GainAndBias | None = None,
    hasty: bool = False,
    restarts: Iterator[tuple[Indices, GainAndBias]] | None = None,
) -> Iterates:
    """Howard's iteration, started again from a discounted optimum where doubles fail it.

    They do on a policy that all but never reaches its recurrent class, since its bias is vast.
    """
    bellman = problem.bellman
    left = len(_DISCOUNTS) - (restarts is not None)
    restarts = restarts or _discounted_starts(problem, _RESTART_STEPS)
    reward_size = largest(bellman.dynamics.reward)
    while True:
        rough = near is not None and bellman.state_count > DENSE_STATES
        goal = EVALUATION_SHARE * float(np.ptp(near.gain)) if near and rough else 0.0
        for evaluated, backup, final in howard(
            bellman, choices, problem.solver_state, hasty, near, goal
        ):
            unsolved = (
                largest(backup.improved - evaluated.bias - evaluated.gain) / 100 if final else 0.0
            )
            blur = max(backup.rounding, unsolved) / (reward_size or 1.0)
            failed = left > 0 and blur > (_BLURRED_END if final else _BLURRED)
            done = final and not failed
            iterate = problem.iterate(evaluated.gain, evaluated.bias, backup.choices, done)
            changes, choices = int(np.count_nonzero(backup.choices != choices)), backup.choices
            yield iterate._replace(policy_changes=changes, provisional=not final)
            if failed:
                break
        (choices, near), left = next(restarts), left - 1
