"""Where the process spends its time under the solved policy, and how it ends."""

import math
from dataclasses import dataclass

import numpy as np

from mdpdsl.analysis.occupancy.passage import Passage, PassageSolver
from mdpdsl.core.arrays import NO_ACTION, ActionIds, Floats, Integers
from mdpdsl.core.progress import report_progress
from mdpdsl.model.answer import Answer
from mdpdsl.model.mdp import Start
from mdpdsl.solvers.linalg.chain import Chain
from mdpdsl.solvers.operators import operator_of
from mdpdsl.solvers.operators.restriction import chain_of

_RESIDUAL_GOAL = 1e-13
_ANCHORS_TRIED = 3
_WARM_UP_STEPS = 32
_NEARLY_UNDISCOUNTED = 1 - 1e-8


@dataclass(frozen=True, eq=False)
class Occupancy:
    """The discount plays no part here. Arrays have the shape (states,)."""

    endings: Floats  # the chance of ending in each terminal state
    unended: float  # the chance of going on for ever, or up to the horizon
    expected_steps: float
    visits: Floats  # the expected steps from each state, but for those that recur for ever
    stationary: Floats  # the long-run share of steps, which sums to `unended`; 0 with a horizon
    recurrent_classes: int  # that can be reached
    settling_steps: float | None  # roughly, until a much visited state of such a class is reached
    action_share: Floats  # (actions,)

    @property
    def time_share(self) -> Floats:
        """Each state's share of all steps. Steps that go on for ever outweigh all others."""
        return _shares(self.stationary if self.recurrent_classes else self.visits)


def discounted_share(answer: Answer, start: Start) -> Floats | None:
    """Each state's share of the steps, weighted as a discounted objective weighs them."""
    objective, acts = answer.mdp.objective, answer.policy != NO_ACTION
    if objective.criterion != "discounted":
        return None
    chain = _chain(answer)
    first = _sums(start.states, start.probability, len(acts))
    weights = PassageSolver().discounted_arrivals(chain, first, objective.discount, _RESIDUAL_GOAL)
    return _shares(np.maximum(weights, 0.0) * acts)


def occupancy_of(answer: Answer, start: Start) -> Occupancy | None:
    """None where the process moves on so rarely that doubles cannot tell where to."""
    report_progress("following the policy")
    first = _sums(start.states, start.probability, len(answer.values))
    if answer.stages:
        return _over_horizon(answer, answer.stages.policy, first)
    chain, is_terminal = _chain(answer), answer.policy == NO_ACTION
    is_reached = chain.graph.reversed().reaching(first > 0)
    classes = chain.graph.closed_classes()
    is_transient = is_reached & (classes < 0)
    is_recurrent = is_reached & (classes >= 0) & ~is_terminal

    passage = PassageSolver().passage(chain.only(is_transient), first)
    if passage is None:
        return None
    arrivals, stationary, settling_steps = passage.arrivals, np.zeros(len(first)), None
    visits = arrivals * is_transient
    if is_recurrent.any():
        members = np.flatnonzero(is_recurrent)
        class_of = np.unique(classes[members], return_inverse=True)[1]
        cycle = _cycle(chain.only(is_recurrent), members, class_of, arrivals * is_recurrent)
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
    is_terminal, bellman = answer.mdp.is_terminal, operator_of(answer.mdp)
    for step, policy in enumerate(policies):
        endings += here * is_terminal
        here = here * ~is_terminal
        if not here.any():
            break
        visits += here
        by_action += _by_action(answer, policy, here)
        if answer.mdp.build_step:
            bellman = operator_of(answer.mdp, step)
        here = bellman.fix(np.where(here > 0, policy, NO_ACTION)).rmatvec(here)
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


def _cycle(chain: Chain, members: Integers, class_of: Integers, entry: Floats) -> Passage | None:
    """The way from an anchor state in each recurrent class back to it.

    Long-run shares are proportional to the visits on that way. Those are well conditioned only if
    the anchor is visited often, so it is the likeliest state after a few steps. Should that fail,
    it is the state where the process lingers longest instead of coming back.
    """
    acting = np.zeros(len(entry))
    acting[members] = 1.0
    solver = PassageSolver()
    likely = entry
    for _ in range(_WARM_UP_STEPS):
        likely = likely + chain.pushed(likely)
    for anchors_left in reversed(range(_ANCHORS_TRIED)):
        order = np.lexsort((-likely[members], class_of))
        is_anchor = np.zeros(len(entry), np.bool_)
        is_anchor[members[order[np.unique(class_of[order], return_index=True)[1]]]] = True
        between = chain.only(~is_anchor)
        cycle = solver.passage(between, chain.pushed(is_anchor.astype(np.float64)))
        if cycle or not anchors_left:
            break
        likely = solver.discounted_arrivals(between, acting, _NEARLY_UNDISCOUNTED, 0.01)
    return cycle


def _chain(answer: Answer) -> Chain:
    """The policy's matrix: recurrent classes and factorisations need it written out."""
    dynamics, acting = operator_of(answer.mdp).explicit(), answer.policy != NO_ACTION
    choices = np.zeros(len(acting), np.uint32)
    choices[acting] = np.flatnonzero(dynamics.taking(answer.policy))
    return chain_of(dynamics, choices, acting)


def _by_action(answer: Answer, policy: ActionIds, time: Floats) -> Floats:
    acts = policy != NO_ACTION
    return _sums(policy[acts], time[acts], len(answer.mdp.actions))


def _sums(groups: Integers, amounts: Floats, count: int) -> Floats:
    return np.bincount(groups, amounts, count).astype(np.float64, copy=False)


def _shares(amounts: Floats) -> Floats:
    return amounts / (float(amounts.sum()) or 1.0)
