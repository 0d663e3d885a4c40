"""A decision tree over the rows of a table, and the best way to cut a node in two."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mdpdsl.analysis.rules.decisions import Decisions, is_ordered
from mdpdsl.analysis.rules.templates import Fits
from mdpdsl.core.arrays import Floats, Integers

# Deeper than this a cut must be fairly even, or noise would be peeled off a few rows at a time.
_DEPTH_OF_FREE_CUTS = 12
_MOST_CELLS = 1_000_000  # of a tally: values of a variable times templates


@dataclass(eq=False)
class TreeNode:
    """A leaf has a template. Any other node's children part its rows by one variable, in order."""

    rows: Integers
    template_id: int = -1
    variable: int = -1
    children: list[TreeNode] = field(default_factory=list)

    def leaves(self) -> Iterator[TreeNode]:
        pending = [self]
        while pending:
            node = pending.pop()
            pending += reversed(node.children)
            if not node.children:
                yield node


class Tree(NamedTuple):
    root: TreeNode
    fits: Fits

    @property
    def size(self) -> int:
        return sum(1 for _ in self.root.leaves())

    def choices(self) -> Integers:
        """The choice in each row. Each leaf's template fits all of its rows."""
        taken = np.empty(len(self.root.rows), np.int64)
        for leaf in self.root.leaves():
            taken[leaf.rows] = self.fits.choices(leaf.rows, leaf.template_id)
        return taken


class Cut(NamedTuple):
    cost: float
    variable: int
    sides: tuple[Integers, Integers]


def best_cut(
    decisions: Decisions,
    rows: Integers,
    depth: int,
    tally: Callable[[Integers, int, int], Floats],
    cost: Callable[[Floats], Floats],
) -> Cut | None:
    """The cut whose sides cost least together; None for a single row.

    `tally(positions, count, width)` gets the position of each row's value among the `count` values
    of a variable, and scores at most `width` templates for each value, higher being better.
    `cost` takes sums of such scores, one side to a line.
    """
    best: Cut | None = None
    for variable, column in enumerate(decisions.columns):
        values, positions = np.unique(column[rows], return_inverse=True)
        if len(values) < 2:
            continue
        scores = tally(positions, len(values), max(_MOST_CELLS // len(values), 2))
        if not is_ordered(decisions.variables[variable]):  # symbols that want the same go together
            order = np.argsort(scores.argmax(axis=1), kind="stable")
            scores, positions = scores[order], np.argsort(order)[positions]
        costs = cost(scores.cumsum(axis=0)[:-1]) + cost(scores[::-1].cumsum(axis=0)[-2::-1])
        unevenness = np.abs(np.bincount(positions).cumsum()[:-1] / len(rows) - 0.5)
        if depth > _DEPTH_OF_FREE_CUTS and len(rows) > 1000:
            costs[unevenness > max(unevenness.min(), 0.25)] = np.inf
        cheapest = np.flatnonzero(costs <= costs.min() * (1 + 1e-12) + 1e-300)
        last = cheapest[unevenness[cheapest].argmin()]
        if best is None or costs[last] < best.cost * (1 - 1e-12):
            sides = rows[positions <= last], rows[positions > last]
            best = Cut(float(costs[last]), variable, sides)
    return best


def tidied(
    root: TreeNode, decisions: Decisions, common: Callable[[TreeNode, TreeNode], int | None]
) -> TreeNode:
    """The tree with cuts of one variable side by side, and neighbours that can be one rule merged.

    `common` gives a template that serves two leaves, if there is one.
    """
    nodes = [root]
    for node in nodes:
        nodes += node.children
    for node in reversed(nodes):
        if not node.children:
            continue
        column = decisions.columns[node.variable]
        reach = 1 if is_ordered(decisions.variables[node.variable]) else 32
        merged: list[TreeNode] = []
        for child in node.children:
            for part in child.children if child.variable == node.variable else [child]:
                if not any(_absorb(other, part, common) for other in merged[-reach:]):
                    merged.append(part)
        node.children = sorted(merged, key=lambda child: column[child.rows].min())
        if len(merged) == 1:
            node.template_id, node.variable, node.children = merged[0].template_id, -1, []
    return root


def _absorb(
    leaf: TreeNode, other: TreeNode, common: Callable[[TreeNode, TreeNode], int | None]
) -> bool:
    if leaf.children or other.children or (template_id := common(leaf, other)) is None:
        return False
    leaf.rows, leaf.template_id = np.concatenate([leaf.rows, other.rows]), template_id
    return True
