"""Which draws belong together, in which order they are made, and what is live between them."""

from collections.abc import Sequence
from typing import NamedTuple

from mdpdsl.compiler.graph.nodes import Node, ancestry
from mdpdsl.compiler.graph.tape import Tape


class DrawStage(NamedTuple):
    draw: Node
    tape: Tape  # all that can be computed once it is made
    checks: list[Node]
    averaged: list[Node]
    live: list[Node]  # what is still needed afterwards


class DrawGroup(NamedTuple):
    """Draws that depend on each other, or that some value needs together."""

    stages: list[DrawStage]
    key_columns: Sequence[Node]  # the group's share of the successor's key
    reads: list[Node]  # the values without draws that it needs


def schedule(
    draws: Sequence[Node],
    key_columns: Sequence[Node],
    averaged: Sequence[Node],
    checks: Sequence[Node],
) -> DrawGroup:
    """The stages that give the distribution of `key_columns` and the expectations of `averaged`."""
    goals = [*key_columns, *averaged, *checks]
    draws = _in_order_of_need(draws, goals)
    nodes = ancestry([*goals, *draws], lambda node: node.draws)
    reads = [node for node in nodes if not node.draws]
    stage = dict.fromkeys(reads, -1) | {draw: place for place, draw in enumerate(draws)}
    members: list[list[Node]] = [[] for _ in draws]
    needed_until = dict.fromkeys(key_columns, len(draws))
    for node in nodes:
        if node.draws:
            own = stage.setdefault(node, max(stage[arg] for arg in node.args))
            members[own].append(node)
            for arg in node.args:
                needed_until[arg] = max(needed_until.get(arg, -1), own)
    stages = []
    known = set(reads)
    live: list[Node] = []
    for place, draw in enumerate(draws):
        live = [node for node in live + members[place] if needed_until.get(node, -1) > place]
        own_averaged = [node for node in averaged if stage[node] == place]
        own_checks = [node for node in goals if stage[node] == place]
        known.add(draw)
        tape = Tape([*live, *own_checks], known, keep=known)
        known.update(members[place])
        stages.append(DrawStage(draw, tape, own_checks, own_averaged, live))

    return DrawGroup(stages, key_columns, reads)


def _in_order_of_need(draws: Sequence[Node], goals: Sequence[Node]) -> list[Node]:
    """Always go for the goal that lacks the fewest draws, so that few values are kept at once."""
    by_bit = {draw.draws.bit_length(): draw for draw in draws}
    order: list[Node] = []
    made = 0
    waiting = [goal.draws for goal in goals if goal.draws]
    while len(order) < len(draws):
        waiting = [needs & ~made for needs in waiting if needs & ~made]
        needs = min(waiting, key=int.bit_count, default=~made)
        wanted = [(1 << (bit - 1), draw) for bit, draw in by_bit.items() if needs >> (bit - 1) & 1]
        while wanted:
            # One that follows from earlier draws goes first, since it may be their last reader.
            ready = (each for each in wanted if 0 < each[1].draws & made == each[1].draws - each[0])
            wanted.remove(chosen := next(ready, wanted[0]))
            order.append(chosen[1])
            made |= chosen[0]
    return order


def independent_sets(nodes: Sequence[Node]) -> list[int]:
    """The sets of draws that some node needs together, each as a mask of their bits."""
    groups: list[int] = []
    for draws in dict.fromkeys(node.draws for node in nodes if node.draws):
        joined = draws | sum(group for group in groups if group & draws)
        groups = [*(group for group in groups if not group & draws), joined]
    return sorted(groups)
