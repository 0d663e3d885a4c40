"""Where the process spends its time under the solved policy, and how it ends."""

import math
from dataclasses import dataclass

import numpy as np

from mdpdsl.analysis.occupancy.passage import Passage, PassageSolver
from mdpdsl.core.arrays import NO_ACTION, ActionIds, Flags, Floats, Integers
from mdpdsl.core.progress import report_progress
from mdpdsl.model.answer import Answer
from mdpdsl.model.mdp import Start
from mdpdsl.model.sparse import Dynamics
from mdpdsl.solvers.linalg.chain import Chain
from mdpdsl.solvers.operators.restriction import chain_of

_RESIDUAL_GOAL = 1e-13
_ANCHORS_TRIED = 3
_WARM_UP_STEPS = 32
_NEARLY_UNDISCOUNTED = 1 - 1e-8


@dataclass(frozen=True, eq=False)
class Occupancy:
    """The discount plays no part here. All arrays but `action_share` are per state."""

    endings: Floats  # the chance of ending in each terminal state
    unended: float  # the chance of going on for ever, or up to the horizon
    expected_steps: float
    visits: Floats  # the expected steps from each state, but for those that recur for ever
    stationary: Floats  # the long-run share of steps, which sums to `unended`; 0 with a horizon
    recurrent_classes: int  # that can be reached
    settling_steps: float | None  # roughly, until a much visited state of such a class is reached
    action_share: Floats

    @property
    def time_share(self) -> Floats:
        """Each state's share of all steps. Steps that go on for ever outweigh all others."""
        return _shares(self.stationary if self.recurrent_classes else self.visits)


def discounted_share(answer: Answer, start: Start) -> Floats | None:
    """Each state's share of the steps, weighted as a discounted objective weighs them."""
    objective, acts = answer.mdp.objective, answer.policy != NO_ACTION
    if objective.criterion != "discounted":
        return None
    chain = _chain(answer.mdp.dynamics, answer.policy, acts)
    first = _sums(start.states, start.probability, len(acts))
    weights = PassageSolver().discounted_arrivals(chain, first, objective.discount, _RESIDUAL_GOAL)
    return _shares(np.maximum(weights, 0.0) * acts)


def occupancy_of(answer: Answer, start: Start) -> Occupancy | None:
    """None where the process moves on so rarely that doubles cannot tell where to."""
    report_progress("following the policy")
    first = _sums(start.states, start.probability, len(answer.values))
    if answer.stages:
        return _over_horizon(answer, answer.stages.policy, first)
    dynamics, is_terminal = answer.mdp.dynamics, answer.policy == NO_ACTION
    graph = _chain(dynamics, answer.policy, ~is_terminal).graph
    is_reached = graph.reversed().reaching(first > 0)
    classes = graph.closed_classes()
    is_transient = is_reached & (classes < 0)
    is_recurrent = is_reached & (classes >= 0) & ~is_terminal

    passage = PassageSolver().passage(_chain(dynamics, answer.policy, is_transient), first)
    if passage is None:
        return None
    arrivals, stationary, settling_steps = passage.arrivals, np.zeros(len(first)), None
    visits = arrivals * is_transient
    if is_recurrent.any():
        members = np.flatnonzero(is_recurrent)
        class_of = np.unique(classes[members], return_inverse=True)[1]
        cycle = _cycle(dynamics, answer.policy, members, class_of, arrivals * is_recurrent)
        if cycle is None:
            return None
        within = cycle.arrivals[members] / np.bincount(class_of, cycle.arrivals[members])[class_of]
        stationary[members] = within * np.bincount(class_of, arrivals[members])[class_of]
        settling_steps = float(visits.sum() + arrivals @ cycle.steps)
    time = stationary if is_recurrent.any() else visits
    return Occupancy(
        endings=np.minimum(arrivals * is_terminal, 1.0),
        unended=min(float(stationary.sum()), 1.0),
        expected_steps=math.inf if is_recurrent.any() else float(visits.sum()),
        visits=visits,
        stationary=stationary,
        recurrent_classes=len(np.unique(classes[is_recurrent])),
        settling_steps=settling_steps,
        action_share=_shares(_by_action(answer, answer.policy, time)),
    )


def _over_horizon(answer: Answer, policies: ActionIds, here: Floats) -> Occupancy:
    visits, endings = np.zeros((2, len(here)))
    by_action = np.zeros(len(answer.mdp.actions))
    is_terminal = answer.mdp.dynamics.is_terminal
    for step, policy in enumerate(policies):
        endings += here * is_terminal
        here = here * ~is_terminal
        if not here.any():
            break
        visits += here
        by_action += _by_action(answer, policy, here)
        here = _pushed(_chain(answer.mdp.dynamics_at(step), policy, here > 0), here)
    return Occupancy(
        endings=np.minimum(endings + here * is_terminal, 1.0),
        unended=min(float(here[~is_terminal].sum()), 1.0),
        expected_steps=float(visits.sum()),
        visits=visits,
        stationary=np.zeros(len(here)),
        recurrent_classes=0,
        settling_steps=None,
        action_share=_shares(by_action),
    )


def _cycle(
    dynamics: Dynamics, policy: ActionIds, members: Integers, class_of: Integers, entry: Floats
) -> Passage | None:
    """The way from an anchor state in each recurrent class back to it.

    Long-run shares are proportional to the visits on that way. Those are well conditioned only if
    the anchor is visited often, so it is the likeliest state after a few steps. Should that fail,
    it is the state where the process lingers longest instead of coming back.
    """
    acting = np.zeros(len(policy), np.bool_)
    acting[members] = True
    chain, solver = _chain(dynamics, policy, acting), PassageSolver()
    likely = entry
    for _ in range(_WARM_UP_STEPS):
        likely = likely + _pushed(chain, likely)
    for anchors_left in reversed(range(_ANCHORS_TRIED)):
        order = np.lexsort((-likely[members], class_of))
        is_anchor = np.zeros(len(policy), np.bool_)
        is_anchor[members[order[np.unique(class_of[order], return_index=True)[1]]]] = True
        between = _chain(dynamics, policy, acting & ~is_anchor)
        cycle = solver.passage(between, _pushed(chain, is_anchor.astype(np.float64)))
        if cycle or not anchors_left:
            break
        likely = solver.discounted_arrivals(
            between, acting.astype(np.float64), _NEARLY_UNDISCOUNTED, 0.01
        )
    return cycle


def _chain(dynamics: Dynamics, policy: ActionIds, acting: Flags) -> Chain:
    choices = np.zeros(len(policy), np.uint32)
    choices[policy != NO_ACTION] = np.flatnonzero(dynamics.taking(policy))
    return chain_of(dynamics, choices, acting)


def _pushed(chain: Chain, here: Floats) -> Floats:
    """Where a distribution is one step later."""
    flow = here.repeat(np.diff(chain.start)) * chain.probability
    return _sums(chain.successor, flow, len(here))


def _by_action(answer: Answer, policy: ActionIds, time: Floats) -> Floats:
    acts = policy != NO_ACTION
    return _sums(policy[acts], time[acts], len(answer.mdp.actions))


def _sums(groups: Integers, amounts: Floats, count: int) -> Floats:
    return np.bincount(groups, amounts, count).astype(np.float64, copy=False)


def _shares(amounts: Floats) -> Floats:
    return amounts / (float(amounts.sum()) or 1.0)
