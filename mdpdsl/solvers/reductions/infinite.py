"""Sets aside what is infinite, so that the algorithms see only finite numbers.

A choice is ruinous if its reward is -inf, or if it may lead to a state that is worth that; so is a
state whose every choice is. An infinite `endless value` makes never ending ruinous, or the best
that can happen. The graph decides all of this, without arithmetic.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import ActionIds, Flags, Floats, Indices, Integers, owners, starts_of
from mdpdsl.model.answer import Answer
from mdpdsl.model.labels import Actions, States
from mdpdsl.model.mdp import MDP, Policy, Start
from mdpdsl.model.runs import compacted
from mdpdsl.model.sparse import NO_INDICES, Dynamics
from mdpdsl.solvers.graph.model_graph import ModelGraph
from mdpdsl.solvers.operators.restriction import looping, restricted
from mdpdsl.solvers.operators.sparse import SparseOperator
from mdpdsl.solvers.reductions.end_components import collapse
from mdpdsl.solvers.reductions.total import NoLimitError
from mdpdsl.solvers.settings import Settings

type Operators = SparseOperator | Callable[[int], SparseOperator]  # for all steps, or for each


class Smaller(NamedTuple):
    """A model made from another, and the way back."""

    dynamics: Dynamics
    place: Integers  # of each original state, or -1 if it is set aside
    origin: Integers  # the original of each choice
    lift: Callable[[Indices], Indices]  # from a choice for each new state to one for each original


def solve_finite_part(
    mdp: MDP, settings: Settings, solve: Callable[[MDP, Settings], Answer]
) -> Answer:
    """Without a horizon."""
    structure = ModelGraph(mdp.dynamics)
    settled, allowed, choices = _settled_by_graph(mdp, structure)
    part = _without(structure, settled != 0, allowed, choices)
    if mdp.objective.endless_reward < 0:
        part = _without_free_loops(part)
    answer = solve(*_as_model(mdp, settings, part))
    is_kept, sign = part.place >= 0, mdp.objective.sign

    def values(inner: Floats, aside: Floats | float = sign * settled) -> Floats:
        return np.where(is_kept, inner[part.place], aside)

    def policy(positions: ActionIds) -> ActionIds:
        inner = part.dynamics.choice_start[:-1] + np.maximum(positions, 0).astype(np.uint32)
        return mdp.dynamics.actions_of(part.lift(inner))

    def bias(inner: Floats | None) -> Floats | None:
        return None if inner is None else values(inner)

    gains = values(sign * answer.values, 0.0) == np.inf
    if mdp.objective.endless_reward < 0 and gains.any():
        raise NoLimitError(gains, "a loop gains without end, but it has to be left some time")
    snapshots = answer.snapshots and [
        each._replace(values=values(each.values), policy=policy(each.policy), bias=bias(each.bias))
        for each in answer.snapshots
    ]
    return replace(
        answer,
        mdp=mdp,
        values=values(answer.values),
        policy=policy(answer.policy),
        snapshots=snapshots,
        bias=bias(answer.bias),
        own_errors=values(answer.errors, 0.0),
    )


def _settled_by_graph(mdp: MDP, structure: ModelGraph) -> tuple[Floats, Flags, Indices]:
    """Each state's infinite value or 0, the choices without ruin, and the infinite states' own."""
    dynamics, endless = mdp.dynamics, mdp.objective.endless_reward
    allowed, choices = dynamics.reward > -np.inf, dynamics.choice_start[:-1].copy()
    is_goal = dynamics.is_terminal & (dynamics.terminal_value > -np.inf)
    is_lost = ~(is_goal | structure.states_of(allowed))
    if is_lost.any() and mdp.objective.discount:
        allowed = structure.avoiding(is_lost, allowed)
    if endless < 0:
        allowed[allowed] = ModelGraph(restricted(dynamics, allowed)).surely_reaching(is_goal)[1]
    settled = np.where(is_goal | structure.states_of(allowed), 0.0, -np.inf)
    if endless > 0:
        ends = structure.end_components(allowed)
        paths = structure.paths_to(ends.component >= 0, allowed)
        staying = np.flatnonzero(ends.inside)[::-1]
        choices[structure.owner[staying]] = staying
        structure.head_for(paths, allowed, choices)
        settled[paths.distance >= 0] = np.inf
    return settled, allowed, choices


def _without(structure: ModelGraph, is_aside: Flags, allowed: Flags, choices: Indices) -> Smaller:
    """`choices` has those of the states that are set aside."""
    allowed = allowed & ~is_aside[structure.owner]
    part, origin = restricted(structure.dynamics, allowed), np.flatnonzero(allowed)
    kept, place = np.flatnonzero(~is_aside), np.where(is_aside, -1, np.cumsum(~is_aside) - 1)
    if not len(kept):  # a model needs a state
        part = part._replace(choice_start=np.zeros(2, np.uint32), terminal_value=np.zeros(1))
    elif is_aside.any():
        part = part._replace(
            choice_start=starts_of(np.diff(part.choice_start)[kept]),
            # Only under a discount of 0 is one of them still a successor, and any other will do.
            listed=np.maximum(place, 0).astype(np.uint32)[part.successor],
            terminal_value=part.terminal_value[kept],
            run_from=NO_INDICES,
        )
    acting = np.flatnonzero(~part.is_terminal)

    def lift(inner: Indices) -> Indices:
        lifted = choices.copy()
        lifted[kept[acting]] = origin[inner[acting]]
        return lifted

    return Smaller(compacted(part), place, origin, lift)


def _without_free_loops(part: Smaller) -> Smaller:
    """Each loop without rewards becomes one state, which has to be left."""
    structure = ModelGraph(part.dynamics)
    ends = structure.end_components(part.dynamics.reward == 0)
    if not ends.size:
        return part
    merged = collapse(structure, ends, None)
    place = np.where(part.place < 0, -1, merged.merged[part.place].astype(np.int64))
    origin = part.origin[merged.origin]
    return Smaller(merged.dynamics, place, origin, lambda inner: part.lift(merged.lift(inner)))


def _as_model(mdp: MDP, settings: Settings, part: Smaller) -> tuple[MDP, Settings]:
    """Its actions are the positions of a state's choices, since merged states may share one."""
    dynamics, place = part.dynamics, part.place
    if mdp.objective.criterion == "average" and (place < 0).all():
        dynamics = looping(dynamics)  # the only state stands in for none, and may not end
    owner, counts = owners(dynamics.choice_start), np.diff(dynamics.choice_start)
    positions = (np.arange(len(owner)) - dynamics.choice_start[owner]).astype(np.int32)
    most = max(int(counts.max()), 1)
    example = np.zeros(dynamics.state_count, np.int64)  # an original of each state
    example[place[place >= 0]] = np.flatnonzero(place >= 0)
    model = MDP(
        mdp.name,
        replace(mdp.objective, endless=0.0),
        States(mdp.states.schema, tuple(column[example] for column in mdp.states.columns)),
        Actions.numbered(most),
        dynamics._replace(action=positions),
        _start_in(mdp.start, place),
        limits=mdp.limits,
    )
    if settings.guess is not None:
        guess = np.nan_to_num(settings.guess[example], posinf=0.0, neginf=0.0)
        settings = replace(settings, guess=guess)
    if (first := settings.initial_policy) and len(part.origin):
        weights = first.weights(0)[part.origin]
        weights += (np.bincount(owner, weights)[owner] == 0) & (positions == 0)
        weights /= np.bincount(owner, weights)[owner]
        return model, replace(settings, initial_policy=Policy(first.name, lambda step: weights))
    return model, replace(settings, initial_policy=None)


def _start_in(start: Start | None, place: Integers) -> Start | None:
    """None if its value is infinite, and so needs no digits."""
    if start is None or (place[start.states] < 0).any():
        return None
    states, which = np.unique(place[start.states], return_inverse=True)
    return Start(states, np.bincount(which, start.probability))


def solve_finite_stages(
    mdp: MDP, operators: Operators, solve: Callable[[MDP, Operators], Answer]
) -> Answer:
    """With a horizon, a state may be ruined at some steps only. There it ends, and is worth 0."""
    horizon, sign = mdp.objective.horizon or 0, mdp.objective.sign
    mdp.limits.check("result_values", horizon * len(mdp.states), mdp.objective.span)
    is_fixed = isinstance(operators, SparseOperator)
    whole_at = lru_cache(1)(
        lambda step: operators if isinstance(operators, SparseOperator) else operators(step)
    )
    final = mdp.terminal_value if mdp.final_value is None else mdp.final_value
    is_lost = np.zeros((horizon + 1, len(final)), np.bool_)
    is_lost[horizon] = final == -np.inf
    first_actions = np.empty((horizon, len(final)), np.int32)

    def allowed_at(step: int) -> Flags:
        whole = whole_at(step)
        is_risky = whole.expectation(is_lost[step + 1] * whole.discount) > 0
        allowed: Flags = (whole.dynamics.reward > -np.inf) & ~is_risky
        return allowed

    alike = 0  # the steps up to this one all have the same choices
    for step in reversed(range(horizon)):
        whole = whole_at(step)
        is_lost[step] = ~whole.is_terminal | (whole.terminal_value == -np.inf)
        is_lost[step, whole.owner[allowed_at(step)]] = False
        first_actions[step] = whole.actions_of(whole.first_choices)
        if is_fixed and np.array_equal(is_lost[step], is_lost[step + 1]):
            alike, is_lost[:step], first_actions[:step] = step, is_lost[step], first_actions[step]
            break

    @lru_cache(1)
    def finite_at(step: int) -> SparseOperator:
        whole = whole_at(step)
        part = restricted(whole.dynamics, allowed_at(step))
        part = part._replace(terminal_value=np.where(is_lost[step], 0.0, part.terminal_value))
        return SparseOperator(part, whole.discount, whole.noise)

    start = _start_in(mdp.start, np.where(is_lost[0], -1, np.arange(len(final))))
    model = replace(mdp, start=start, final_value=np.where(is_lost[horizon], 0.0, final))
    is_uniform = is_fixed and alike == horizon - 1
    answer = solve(
        model, finite_at(alike) if is_uniform else lambda step: finite_at(max(step, alike))
    )
    assert answer.stages
    answer.stages.values[is_lost[:horizon]] = -sign * np.inf
    np.copyto(answer.stages.policy, first_actions, where=is_lost[:horizon])

    values, policy = answer.stages
    snapshots = answer.snapshots and [
        each._replace(values=values[-each.iteration], policy=policy[-each.iteration])
        for each in answer.snapshots
    ]
    return replace(answer, mdp=mdp, values=values[0], policy=policy[0], snapshots=snapshots)
