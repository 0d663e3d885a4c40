"""Tighten the envelope's bounds as far as its fringe allows.

Backups alone are slow where the discount is near 1, and never lower the upper bound of a free
loop. So the envelope is solved as two models of its own, which end at the fringe with its lower
and with its upper bounds. The true values lie between theirs.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mdpdsl.analysis.planning.backups import sweep
from mdpdsl.analysis.planning.envelope import Envelope, ExplicitGraph
from mdpdsl.core.arrays import Flags, Floats, Indices, gather_runs, owners, starts_of
from mdpdsl.core.diagnostics import ModelError
from mdpdsl.core.kernels import kernel
from mdpdsl.core.progress import listening
from mdpdsl.model.answer import Answer
from mdpdsl.model.labels import Actions
from mdpdsl.model.mdp import MDP
from mdpdsl.model.sparse import Dynamics
from mdpdsl.solvers.dispatch import solve
from mdpdsl.solvers.operators.restriction import looping
from mdpdsl.solvers.settings import Settings


class Proof(NamedTuple):
    slack: float  # the part of the intervals that is due to the solver
    safe_action: int | None  # the root's action in a policy that earns the lower bound


def width(graph: ExplicitGraph) -> float:
    """Of the root's interval. An infinite value is exact where both bounds agree on it."""
    return 0.0 if graph.lower[0] == graph.upper[0] else float(graph.upper[0] - graph.lower[0])


def prove(envelope: Envelope, accuracy: float) -> Proof:
    graph = envelope.graph
    inner = np.flatnonzero(graph.choice_count).astype(np.uint32)[::-1].copy()
    if envelope.source.objective.horizon or graph.discount == 0:
        sweep(graph, inner[np.argsort(-envelope.steps[inner], kind="stable")])
        return Proof(0.0, None)
    slack, safe_action = 0.0, None
    choice_start, choices = _choices_by_node(graph)
    is_safe, keep = _avoiding(graph, graph.on_fringe & np.isinf(graph.lower), choice_start, choices)
    below = _solve(envelope, graph.lower, keep, accuracy) if is_safe[0] else None
    if below:
        proved = _widened(below, -1.0)
        np.maximum(graph.lower, proved, out=graph.lower, where=is_safe & (graph.choice_count > 0))
        slack, safe_action = below.error_bound, int(below.policy[0])
    if not graph.on_fringe.any():
        above = below
    elif np.isfinite(graph.upper[graph.on_fringe]).all():
        above = _solve(envelope, graph.upper, np.ones_like(keep), accuracy)
    else:
        above = None
    if above:
        np.minimum(graph.upper, _widened(above, 1.0), out=graph.upper, where=graph.choice_count > 0)
        slack += above.error_bound
    if slack > 2 * accuracy:
        _polish(graph, inner, slack, accuracy)
    return Proof(slack, safe_action)


def _widened(answer: Answer, outward: float) -> Floats:
    values = answer.values
    if math.isinf(answer.error_bound):
        return np.full(len(values), outward * math.inf)
    finite = np.isfinite(values)
    moved = np.nextafter(values + outward * answer.error_bound, outward * math.inf)
    return np.where(finite, moved, values) if answer.error_bound else values


def _polish(graph: ExplicitGraph, order: Indices, slack: float, accuracy: float) -> None:
    """A solver's one bound is set by the largest value, which may be a huge prior far away.

    A backup's rounding depends only on the values nearby.
    """
    sweeps = round(1 / max(1 - graph.discount, 0.01))
    before = 10 * slack
    while accuracy < width(graph) < 0.95 * before:
        before = width(graph)
        for _ in range(sweeps):
            sweep(graph, order)


def _choices_by_node(graph: ExplicitGraph) -> tuple[Indices, Indices]:
    """The choices in the order of their nodes, and where each node's begin."""
    starts = starts_of(graph.choice_count)
    offsets = np.repeat(graph.first_choice.astype(np.int64) - starts[:-1], graph.choice_count)
    return starts, (offsets + np.arange(len(offsets))).astype(np.uint32)


def _avoiding(
    graph: ExplicitGraph, doomed: Flags, choice_start: Indices, choices: Indices
) -> tuple[Flags, Flags]:
    """The nodes and choices from which some policy is sure to stay clear of the `doomed`."""
    keep = np.ones(len(choices), np.bool_)
    if doomed.any():
        node_of = np.empty(len(choices), np.uint32)
        node_of[choices] = owners(choice_start)
        entry_start = starts_of(np.bincount(graph.successor, minlength=len(doomed)))
        entering = owners(graph.outcome_start)[np.argsort(graph.successor)]
        _spread_doom(doomed, keep, graph.choice_count.copy(), node_of, entry_start, entering)
    return ~doomed, keep


@kernel
def _spread_doom(
    doomed: Flags,
    keep: Flags,
    choices_left: Indices,
    node_of: Indices,
    entry_start: Indices,
    entering: Indices,
) -> None:
    pending = list(np.flatnonzero(doomed))
    while pending:
        node = pending.pop()
        for choice in entering[entry_start[node] : entry_start[node + 1]]:
            if keep[choice]:
                keep[choice] = False
                owner = np.int64(node_of[choice])
                choices_left[owner] -= 1
                if not choices_left[owner]:
                    doomed[owner] = True
                    pending.append(owner)


def _solve(envelope: Envelope, worth: Floats, keep: Flags, accuracy: float) -> Answer | None:
    """Solve the envelope with only the choices to `keep`; a node without any has its `worth`."""
    source, graph = envelope.source, envelope.graph
    dynamics = _dynamics(graph, worth, keep)
    if source.objective.criterion == "average":
        dynamics = looping(dynamics)
    objective = source.objective
    model = MDP(
        source.name,
        replace(objective, sense="max", endless=objective.endless_reward),
        source.named(envelope.rows),
        Actions.numbered(int(graph.choice_count.max())),
        dynamics,
        limits=source.limits,
    )
    try:
        with listening(None):
            return solve(model, Settings(tolerance=accuracy))
    except ModelError:
        # A total may lack a limit only because a better way out still ends at the fringe.
        if graph.on_fringe.any():
            return None
        raise


def _dynamics(graph: ExplicitGraph, worth: Floats, keep: Flags) -> Dynamics:
    all_starts, choices = _choices_by_node(graph)
    kept = keep[choices]
    choices, nodes = choices[kept], owners(all_starts)[kept]
    counts = np.bincount(nodes, minlength=len(worth))
    outcome_start, stored = gather_runs(graph.outcome_start, choices)
    return Dynamics(
        starts_of(counts),
        (choices - graph.first_choice[nodes]).astype(np.int32),
        graph.reward[choices],
        np.arange(len(choices), dtype=np.uint32),
        outcome_start,
        graph.successor[stored],
        graph.probability[stored],
        np.where((counts == 0) & (worth < np.inf), worth, 0.0),
    )
