"""What a model's graph alone decides: which states can reach which, and where a policy can stay."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from mdpdsl.core.arrays import Flags, Floats, Indices, Integers, owners, starts_of
from mdpdsl.core.kernels import kernel
from mdpdsl.model.sparse import Dynamics, successor_of
from mdpdsl.solvers.graph.digraph import Digraph, StrongComponents


class EndComponents(NamedTuple):
    """The maximal sets of states in which some policy can stay for ever and visit them all."""

    component: Integers  # of each state, from 0, or -1
    inside: Flags  # the choices that stay in their state's component
    size: int  # how many components there are


class Paths(NamedTuple):
    """A search backwards from some goals."""

    distance: Integers  # the fewest steps in which each state may reach a goal, or -1
    order: Indices  # the states that can, nearest first


class Backwards(NamedTuple):
    distributions: Digraph  # state -> the distributions that lead to it
    choices: Digraph  # distribution -> the choices that have it
    owner: Indices  # choice -> its state


class ModelGraph:
    def __init__(self, dynamics: Dynamics) -> None:
        self.dynamics = dynamics
        self.every_choice = np.ones(len(dynamics.reward), np.bool_)

    @cached_property
    def owner(self) -> Indices:
        return owners(self.dynamics.choice_start)

    @cached_property
    def backwards(self) -> Backwards:
        dynamics = self.dynamics
        outcomes = Digraph(dynamics.outcome_start, dynamics.successor)
        choices = Digraph(
            np.arange(len(dynamics.reward) + 1, dtype=np.uint32), dynamics.distribution
        )
        return Backwards(
            outcomes.reversed(dynamics.state_count),
            choices.reversed(outcomes.node_count),
            self.owner,
        )

    @cached_property
    def stays_put(self) -> Flags:
        """The choices that lead only to their own state."""
        return self.leading_within(np.arange(self.dynamics.state_count))

    def leading_within(self, group: Integers) -> Flags:
        """The choices whose successors are all in the group of their own state."""
        within = np.empty(len(self.dynamics.reward), np.bool_)
        _lead_within(self.dynamics, group.astype(np.int32, copy=False), within)
        return within

    def states_of(self, choices: Flags) -> Flags:
        """The states that have any of these choices."""
        found = np.zeros(self.dynamics.state_count, np.bool_)
        found[self.owner[choices]] = True
        return found

    def paths_to(self, goals: Flags, allowed: Flags) -> Paths:
        distance = np.where(goals, np.int32(0), np.int32(-1))
        order = np.empty(len(goals), np.uint32)
        return Paths(distance, order[: _search(self.backwards, allowed, distance, order)])

    def head_for(self, paths: Paths, allowed: Flags, choices: Indices) -> None:
        """Where a goal is ahead, choose what may get nearer to it, and nearest on average."""
        far = float(len(paths.distance))
        _head_for(
            self.dynamics, np.where(paths.distance < 0, far, paths.distance), allowed, choices
        )

    def surely_reaching(self, goals: Flags) -> tuple[Paths, Flags]:
        """Paths from the states that can reach a goal for certain, and the choices that keep so."""
        allowed = self.every_choice
        paths = self.paths_to(goals, allowed)
        lost = paths.distance < 0
        if not lost.any():
            return paths, allowed
        allowed = ~self.stays_put
        while True:
            _abandon(self.dynamics, self.backwards, goals, lost, allowed)
            paths = self.paths_to(goals, allowed)
            if (lost == (paths.distance < 0)).all():
                return paths, allowed | (self.stays_put & ~lost[self.owner])
            lost = paths.distance < 0

    def avoiding(self, bad: Flags, allowed: Flags) -> Flags:
        """The `allowed` choices with which a policy can keep clear of the bad states for ever."""
        allowed, terminal = allowed.copy(), self.dynamics.is_terminal
        lost = bad | ~(terminal | self.states_of(allowed))
        _abandon(self.dynamics, self.backwards, terminal, lost, allowed)
        return allowed

    def end_components(self, allowed: Flags) -> EndComponents:
        """The maximal end components that use only the `allowed` choices."""
        count = self.dynamics.state_count
        nowhere = np.zeros(count, np.bool_)
        group: Integers = np.arange(count)
        # Staying put is set aside: it would stop the states of a long chain from falling at once.
        moving = allowed & ~self.stays_put
        _drop_sure_leavers(self.dynamics, moving)
        while moving.any():
            _abandon(self.dynamics, self.backwards, nowhere, ~self.states_of(moving), moving)
            group = self._strong_components(moving)
            leaving = moving & ~self.leading_within(group)
            if not leaving.any():
                break
            moving &= ~leaving
            group = np.arange(count)
        inside = moving | (allowed & self.stays_put)
        members = self.states_of(inside)
        component = np.full(count, -1, np.int32)
        distinct, component[members] = np.unique(group[members], return_inverse=True)
        return EndComponents(component, inside, len(distinct))

    def _strong_components(self, allowed: Flags) -> Integers:
        """Distributions are nodes too, so that a shared one is walked only once."""
        dynamics, count = self.dynamics, self.dynamics.state_count
        choice_start = starts_of(allowed.view(np.uint8))[dynamics.choice_start]
        start = np.concatenate([choice_start[:-1], choice_start[-1] + dynamics.outcome_start])
        target = np.concatenate([count + dynamics.distribution[allowed], dynamics.successor])
        return Digraph(start, target).strong_components().component[:count]


def strong_components(dynamics: Dynamics) -> StrongComponents:
    """Of the graph in which a state points to every successor of its choices."""
    rows = dynamics.distribution
    if len(rows) == len(dynamics.outcome_start) - 1 and (rows[1:] > rows[:-1]).all():
        start = dynamics.outcome_start[dynamics.choice_start]
        return Digraph(start, dynamics.successor).strong_components()
    graph = Digraph(
        np.zeros_like(dynamics.choice_start), np.empty(dynamics.transition_count, np.uint32)
    )
    _list_successors(dynamics, graph)
    return graph.strong_components()


@kernel
def _list_successors(dynamics: Dynamics, graph: Digraph) -> None:
    """Each of a state's successors is listed once, however many choices lead to it."""
    listed_by, size = np.zeros(len(graph.start) - 1, np.uint32), 0
    for state in range(len(listed_by)):
        for choice in range(dynamics.choice_start[state], dynamics.choice_start[state + 1]):
            row = dynamics.distribution[choice]
            for outcome in range(dynamics.outcome_start[row], dynamics.outcome_start[row + 1]):
                successor = successor_of(dynamics, row, outcome)
                if listed_by[successor] != state + 1:
                    listed_by[successor], graph.target[size] = state + 1, successor
                    size += 1
        graph.start[state + 1] = size


@kernel
def _lead_within(dynamics: Dynamics, group: Integers, within: Flags) -> None:
    only_group = np.empty(len(dynamics.outcome_start) - 1, np.int32)
    for row in range(len(only_group)):
        first, last = dynamics.outcome_start[row], dynamics.outcome_start[row + 1]
        only_group[row] = group[successor_of(dynamics, row, first)]
        for outcome in range(first, last):
            if group[successor_of(dynamics, row, outcome)] != only_group[row]:
                only_group[row] = -2
                break
    for state in range(len(group)):
        for choice in range(dynamics.choice_start[state], dynamics.choice_start[state + 1]):
            within[choice] = only_group[dynamics.distribution[choice]] == group[state]


@kernel
def _search(backwards: Backwards, allowed: Flags, distance: Integers, order: Indices) -> int:
    into, users = backwards.distributions, backwards.choices
    seen = np.zeros(len(users.start) - 1, np.bool_)
    size = done = 0
    for goal in range(len(distance)):
        if distance[goal] == 0:
            order[size] = goal
            size += 1
    while done < size:
        state = order[done]
        done += 1
        for edge in range(into.start[state], into.start[state + 1]):
            row = into.target[edge]
            if seen[row]:
                continue
            seen[row] = True
            for use in range(users.start[row], users.start[row + 1]):
                choice = users.target[use]
                source = backwards.owner[choice]
                if distance[source] < 0 and allowed[choice]:
                    distance[source] = distance[state] + 1
                    order[size] = source
                    size += 1
    return size


@kernel
def _head_for(dynamics: Dynamics, distance: Floats, allowed: Flags, choices: Indices) -> None:
    rows = len(dynamics.outcome_start) - 1
    means, nearest = np.empty(rows), np.empty(rows)
    for row in range(rows):
        mean, least = 0.0, np.inf
        for outcome in range(dynamics.outcome_start[row], dynamics.outcome_start[row + 1]):
            ahead = distance[successor_of(dynamics, row, outcome)]
            mean += dynamics.probability[outcome] * ahead
            least = min(least, ahead)
        means[row], nearest[row] = mean, least
    for state in range(len(distance)):
        best = np.inf
        for choice in range(dynamics.choice_start[state], dynamics.choice_start[state + 1]):
            row = dynamics.distribution[choice]
            if allowed[choice] and nearest[row] < distance[state] and means[row] < best:
                best, choices[state] = means[row], choice


@kernel
def _abandon(
    dynamics: Dynamics, backwards: Backwards, safe: Flags, lost: Flags, allowed: Flags
) -> None:
    """Forbid each choice that risks a lost state. A state left without any is lost, unless safe."""
    into, users = backwards.distributions, backwards.choices
    remaining = np.zeros(len(lost), np.int64)
    seen = np.zeros(len(users.start) - 1, np.bool_)
    stack = np.empty(len(lost), np.uint32)
    size = 0
    for each in range(len(lost)):
        for choice in range(dynamics.choice_start[each], dynamics.choice_start[each + 1]):
            allowed[choice] = allowed[choice] and not lost[each]
            remaining[each] += allowed[choice]
        if lost[each]:
            stack[size] = each
            size += 1
    while size:
        size -= 1
        state = stack[size]
        for edge in range(into.start[state], into.start[state + 1]):
            row = into.target[edge]
            if seen[row]:
                continue
            seen[row] = True
            for use in range(users.start[row], users.start[row + 1]):
                risky = users.target[use]
                if not allowed[risky]:
                    continue
                allowed[risky] = False
                source = backwards.owner[risky]
                remaining[source] -= 1
                if remaining[source] == 0 and not safe[source]:
                    lost[source] = True
                    stack[size] = source
                    size += 1


@kernel
def _drop_sure_leavers(dynamics: Dynamics, allowed: Flags) -> None:
    """A cheap start for `_abandon`: one pass up the states and one down, with no reversed graph."""
    count = len(dynamics.choice_start) - 1
    lost = np.zeros(count, np.bool_)
    for state in range(count):
        lost[state] = dynamics.choice_start[state] == dynamics.choice_start[state + 1]
    risky = np.zeros(len(dynamics.outcome_start) - 1, np.bool_)
    checked_in = np.zeros(len(risky), np.uint8)
    for position in range(2 * count):
        turn = 1 if position < count else 2
        state = position if turn == 1 else 2 * count - 1 - position
        if lost[state]:
            continue
        stays = False
        for choice in range(dynamics.choice_start[state], dynamics.choice_start[state + 1]):
            row = dynamics.distribution[choice]
            if allowed[choice] and checked_in[row] < turn:
                checked_in[row] = turn
                for outcome in range(dynamics.outcome_start[row], dynamics.outcome_start[row + 1]):
                    risky[row] |= lost[successor_of(dynamics, row, outcome)]
            allowed[choice] = allowed[choice] and not risky[row]
            stays |= allowed[choice]
        lost[state] = not stays
