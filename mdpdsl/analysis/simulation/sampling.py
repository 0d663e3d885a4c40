"""Run a policy many times, and say how sure the mean of its returns is."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mdpdsl.analysis.simulation.estimate import mean_interval
from mdpdsl.analysis.simulation.walk import Counts, StepLog, Walker, begin_episodes, support_of
from mdpdsl.core.arrays import Flags, Floats, finite_part
from mdpdsl.core.diagnostics import fault
from mdpdsl.core.doors import option
from mdpdsl.core.progress import report_progress
from mdpdsl.model.answer import Answer, start_value
from mdpdsl.model.mdp import MDP, Policy, Start
from mdpdsl.solvers.graph.model_graph import ModelGraph
from mdpdsl.solvers.operators import operator_of

MOST_STEPS = 10**10  # over all episodes
MOST_LOGGED_STEPS = 1_000_000  # over all trajectories

_DEFAULT_EPISODES = 10_000
_FEWEST_DEFAULT_EPISODES = 100
_DEFAULT_WORK = 20_000_000  # steps, to which the default number of long episodes is fitted
_MOST_DEFAULT_WORK = 10**9  # steps, after which episodes of no given length are cut off
_LONGEST_DEFAULT_EPISODE = 1_000_000
_DEFAULT_AVERAGE_STEPS = 10_000
_NEGLIGIBLE_WEIGHT = 1e-9
_STEPS_BEFORE_LOOP_CHECK = 1_000
_STEPS_PER_STRETCH = 50_000_000  # between reports of progress, and chances for Ctrl-C


class Design(NamedTuple):
    """How much to simulate. None leaves a size to the model."""

    episodes: int | None
    steps: int | None
    burn_in: int | None
    seed: int
    confidence: float
    trajectories: int


class Trajectory(NamedTuple):
    states: list[str]  # one more than there are actions
    actions: list[str]
    rewards: list[float]
    ended: bool  # False if it was cut off, or is too long to list


@dataclass(frozen=True, eq=False)
class Sample:
    """Numbers have the user's sign. Under `average` a return is an episode's mean per step."""

    returns: Floats  # (episodes,)
    lengths: Counts  # (episodes,)
    cut_off: int
    steps: int  # at which episodes were cut off
    burn_in: int
    remainder: float | None  # the mean of what the returns lack for ending early
    interval: tuple[float, float]
    trajectories: list[Trajectory]


def draw_sample(worth: Answer, policy: Policy, start: Start, design: Design) -> Sample:
    """Simulate `policy`. Its solved values `worth` serve only to widen the interval."""
    mdp = worth.mdp
    episodes, steps, burn_in = sized(mdp, design)
    run = _Rollouts(mdp, policy, start, episodes, design, burn_in + steps)
    sign = mdp.objective.sign
    if worth.bias is not None:
        run.advance(burn_in)
        run.episodes.earned[:] = 0
        settled = run.episodes.state.copy()
        run.advance(burn_in + steps)
        returns = sign * run.episodes.earned / steps
        # The expected sum is steps * gain + bias(first state) - bias(last state).
        bias = finite_part(worth.bias)
        lacking = (bias[run.episodes.state] - bias[settled]) / steps
        is_cut = np.zeros(episodes, np.bool_)
    else:
        run.advance(steps)
        returns, lacking, is_cut = _settle(run, worth)
        steps = run.step if is_cut.any() else steps
    if not np.isfinite(returns).all() and not mdp.has_infinities:
        raise fault(
            "overflow", "an episode's return is too large for a number", hint="scale the rewards"
        )
    possible = run.possible_surprise(worth) if run.met_chance else None
    whole = returns + np.where(np.isinf(returns), 0.0, lacking)
    ends = [mean_interval(each, design.confidence, possible) for each in (returns, whole)]
    if (value := start_value(start, worth.values)) in (np.inf, -np.inf):
        ends.append((value, value))  # however rare the episodes that show it
    slack = worth.error_bound + 1e-12 * float(np.abs(finite_part(returns)).max())
    with np.errstate(invalid="ignore"):
        remainder = float(lacking.mean())
    return Sample(
        returns=returns + 0.0,
        lengths=run.episodes.step - burn_in,
        cut_off=int(is_cut.sum()),
        steps=steps,
        burn_in=burn_in,
        remainder=None if math.isnan(remainder) else remainder,
        interval=(min(low for low, _ in ends) - slack, max(high for _, high in ends) + slack),
        trajectories=run.trajectories(is_cut),
    )


def sized(mdp: MDP, design: Design) -> tuple[int, int, int]:
    """The episodes, the steps that count in each, and the steps before those."""
    objective = mdp.objective
    steps, burn_in = design.steps or _default_steps(mdp), 0
    if objective.criterion == "average":
        burn_in = steps // 10 if design.burn_in is None else design.burn_in
    elif design.burn_in:
        message = f"{option('burn_in')} is only for models with `average`"
        raise fault("bad-option", message, hint="leave it out")
    if objective.horizon is not None:
        steps = min(steps, objective.horizon)
    may_end = bool(mdp.is_terminal.any())
    fitting = _DEFAULT_EPISODES if may_end else _DEFAULT_WORK // max(steps + burn_in, 1)
    episodes = design.episodes or min(max(fitting, _FEWEST_DEFAULT_EPISODES), _DEFAULT_EPISODES)
    if not may_end and (work := episodes * (steps + burn_in)) > MOST_STEPS:
        raise fault(
            "limit-simulated-steps",
            f"too many steps to simulate: {work:,}, and the limit is {MOST_STEPS:,}",
            hint="ask for fewer episodes or steps",
        )
    mdp.limits.check("result_values", 10 * episodes, hint="ask for fewer episodes")
    return episodes, steps, burn_in


def _default_steps(mdp: MDP) -> int:
    objective = mdp.objective
    if objective.horizon is not None:
        return objective.horizon
    if objective.criterion == "average":
        return _DEFAULT_AVERAGE_STEPS
    if objective.criterion == "total":
        return _LONGEST_DEFAULT_EPISODE
    needed = math.log(_NEGLIGIBLE_WEIGHT) / math.log(max(objective.discount, _NEGLIGIBLE_WEIGHT))
    # An episode that can end gets the time to do so, which its length and trajectory should show.
    fewest = _STEPS_BEFORE_LOOP_CHECK if mdp.is_terminal.any() else 1
    return min(max(math.ceil(needed), fewest), _LONGEST_DEFAULT_EPISODE)


def _settle(run: _Rollouts, worth: Answer) -> tuple[Floats, Floats, Flags]:
    """Each episode's return, what its last state was still worth, and whether it was cut off."""
    mdp, state, weight = run.mdp, run.episodes.state, run.episodes.weight
    is_cut = ~mdp.is_terminal[state]
    last_value, values = mdp.terminal_value, worth.values
    if run.step == mdp.objective.horizon:
        is_cut[:] = False
        last_value = last_value if mdp.final_value is None else mdp.final_value
    elif worth.stages:
        values = worth.stages.values[run.step]

    def discounted(amounts: Floats) -> Floats:
        """No discount but 0 shrinks an infinity, however long it is put off."""
        is_whole = np.isinf(amounts) & ((weight > 0) | (mdp.objective.discount > 0))
        return np.where(is_whole, amounts, weight * finite_part(amounts))

    earned = run.episodes.earned + discounted(last_value[state])
    if endless := mdp.objective.endless_reward:
        earned[run.is_trapped[state] & (earned > -np.inf)] = endless
    return mdp.objective.sign * earned, discounted(np.where(is_cut, values[state], 0.0)), is_cut


class _Rollouts:
    """All episodes, moved on together in stretches of steps."""

    def __init__(
        self, mdp: MDP, policy: Policy, start: Start, count: int, design: Design, steps: int
    ) -> None:
        self.mdp = mdp
        self.episodes = begin_episodes(start, count, design.seed)
        self.step = 0
        self.met_chance = len(start.states) > 1
        self._policy = policy
        self._rewards = [0.0, 0.0]  # the extremes met, and that of doing nothing
        self._walker = Walker(operator_of(mdp))
        self._support = support_of(self._walker.bellman, policy.weights(0))
        self._live = np.flatnonzero(~mdp.is_terminal[self.episodes.state])
        self._is_open_ended = design.steps is None and mdp.objective.criterion == "total"
        may_stop_short = design.steps is None and mdp.is_terminal.any()
        self._most_work = _MOST_DEFAULT_WORK if may_stop_short else MOST_STEPS
        logged = min(design.trajectories, count)
        # A step more than is listed, for the state that the last listed step leads to.
        shape = (logged, min(steps, MOST_LOGGED_STEPS // max(logged, 1)) + 1)
        self._log = StepLog(np.zeros(shape, np.int64), np.zeros(shape, np.int32), np.zeros(shape))

    def advance(self, until: int) -> None:
        while self.step < until and len(self._live):
            work = int(self.episodes.step.sum())
            if work >= self._most_work or self._all_loop_for_ever():
                return
            report_progress("simulating", self.step, until)
            stop = min(until, self.step + self._prepare_stretch())
            self._walker.advance(self.episodes, self._live, self._support, stop, self._log)
            self.step = stop
            self._live = self._live[~self.mdp.is_terminal[self.episodes.state[self._live]]]
            self.met_chance |= self._walker.met_chance or bool(self._support.cumulative.min() < 1)
            rewards = [*self._rewards, *self._walker.reward_range]
            self._rewards = [min(rewards), max(rewards)]

    def _prepare_stretch(self) -> int:
        """Get the operator and the policy of this step, and say for how many steps they hold."""
        if not (self.mdp.build_step or self._policy.reads_step):
            # Short at first, so that brief episodes need no compiled kernel.
            return max(min(self.step, _STEPS_PER_STRETCH // len(self._live)), 1)
        if self.step:
            if self.mdp.build_step:
                self._walker = Walker(operator_of(self.mdp, self.step))
            self._support = support_of(self._walker.bellman, self._policy.weights(self.step))
        return 1

    def _all_loop_for_ever(self) -> bool:
        if not self._is_open_ended or self.step < _STEPS_BEFORE_LOOP_CHECK:
            return False
        return bool(self.is_trapped[self.episodes.state[self._live]].all())

    @cached_property
    def is_trapped(self) -> Flags:
        """The states from which the policy never ends."""
        structure, taken = ModelGraph(self._walker.bellman.explicit()), self._policy.weights(0) > 0
        return structure.paths_to(self.mdp.is_terminal, taken).distance < 0

    def possible_surprise(self, worth: Answer) -> tuple[float, float]:
        """How far a return might lie from the others: a step's rewards and values apart."""
        finite = worth.values[np.isfinite(worth.values)]
        reach = self._rewards[1] - self._rewards[0] + (float(np.ptp(finite)) if len(finite) else 0)
        if self.mdp.final_value is not None:
            reach += float(np.ptp(finite_part(self.mdp.final_value)))
        return -reach, reach

    def trajectories(self, is_cut: Flags) -> list[Trajectory]:
        mdp, log = self.mdp, self._log
        found = []
        for episode in range(len(log.state)):
            length = int(self.episodes.step[episode])
            listed = min(length, log.state.shape[1] - 1)
            last = self.episodes.state[episode] if listed == length else log.state[episode, listed]
            states = [*log.state[episode, :listed].tolist(), int(last)]
            labels = {state: mdp.states.label(state) for state in set(states)}
            found.append(
                Trajectory(
                    states=[labels[state] for state in states],
                    actions=[mdp.actions.labels[action] for action in log.action[episode, :listed]],
                    rewards=(mdp.objective.sign * log.reward[episode, :listed] + 0.0).tolist(),
                    ended=listed == length and not is_cut[episode],
                )
            )
        return found
