"""A tree that gives up some value to stay small: each cut is the one that wins back most."""

import heapq
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mdpdsl.analysis.rules.templates import Fits
from mdpdsl.analysis.rules.tree import Cut, Tree, TreeNode, best_cut, tidied
from mdpdsl.core.arrays import Floats, Integers, owners

# Regrets are scaled to sum to at most 1, so that no regret outweighs an unavailable action.
_UNAVAILABLE = 2.0
_CANDIDATES = 32


class _Leaf(NamedTuple):
    rows: Integers
    template_id: int
    cut: Cut | None
    depth: int


class GreedyTree:
    """A tree that grows a cut at a time. `fits` covers all choices; `weight` is per row."""

    def __init__(self, fits: Fits, weight: Floats) -> None:
        decisions = fits.decisions
        regret = decisions.regret
        worst = regret.max(initial=0.0, where=np.isfinite(regret)) or 1.0
        scaled = np.minimum(regret / worst, 100) / 100  # an infinite regret counts as a large one
        self._fits, self._weight = fits, weight / weight.sum()
        self._cost = scaled * self._weight[owners(decisions.start)]
        self._leaves: list[_Leaf] = []  # all that there have been
        self._children: dict[int, tuple[int, int]] = {}
        self._queue: list[tuple[bool, float, float, int]] = []
        self._add(np.arange(len(decisions)), 0)

    @property
    def is_available(self) -> bool:
        """Whether every rule's action exists in all of its states. Such leaves queue last."""
        return self.is_finished or self._queue[0][0]

    @property
    def is_finished(self) -> bool:
        return not self._queue

    @property
    def cuts(self) -> int:
        return len(self._children)

    def grow(self) -> bool:
        """Make the best cut. False if none is left that could help."""
        if self.is_finished:
            return False
        position = heapq.heappop(self._queue)[-1]
        leaf = self._leaves[position]
        assert leaf.cut is not None
        left, right = (self._add(side, leaf.depth + 1) for side in leaf.cut.sides)
        self._children[position] = left, right
        return True

    def tree(self) -> Tree:
        nodes = [TreeNode(leaf.rows, leaf.template_id) for leaf in self._leaves]
        for position, children in self._children.items():
            cut = self._leaves[position].cut
            assert cut is not None
            nodes[position].variable = cut.variable
            nodes[position].children = [nodes[child] for child in children]
        return Tree(tidied(nodes[0], self._fits.decisions, _same_template), self._fits)

    def _add(self, rows: Integers, depth: int) -> int:
        start, ids, choices = self._fits.of_rows(rows)
        row, cost = owners(start), self._cost[choices]
        totals = _UNAVAILABLE * (len(rows) - np.bincount(ids)) + np.bincount(ids, cost)
        template_id = int(totals.argmin())
        least = float(totals[template_id])
        cut = None
        if least > 0:
            is_tied = self._fits.decisions.is_tied[choices]
            popularity = np.bincount(ids[is_tied], self._weight[rows[row[is_tied]]], len(totals))
            cut = self._cheapest_cut(rows, depth, _candidates(totals, popularity), row, ids, cost)
        position = len(self._leaves)
        self._leaves.append(_Leaf(rows, template_id, cut, depth))
        if cut:
            heapq.heappush(self._queue, (least < _UNAVAILABLE, cut.cost - least, -least, position))
        return position

    def _cheapest_cut(
        self,
        rows: Integers,
        depth: int,
        candidates: Integers,
        row: Integers,
        ids: Integers,
        cost: Floats,
    ) -> Cut | None:
        rank_of = np.full(ids.max() + 1, len(candidates))
        rank_of[candidates] = np.arange(len(candidates))
        is_candidate = rank_of[ids] < len(candidates)
        row, rank, cost = row[is_candidate], rank_of[ids[is_candidate]], cost[is_candidate]

        def tally(positions: Integers, count: int, width: int) -> Floats:
            width = min(width, len(candidates))
            kept = rank < width
            cells = positions[row[kept]] * width + rank[kept]
            fitting = np.bincount(cells, minlength=count * width).reshape(count, width)
            regret = np.bincount(cells, cost[kept], count * width).reshape(count, width)
            missing = np.bincount(positions)[:, np.newaxis] - fitting
            return -(_UNAVAILABLE * missing.astype(np.float64) + regret)

        return best_cut(self._fits.decisions, rows, depth, tally, lambda sums: -sums.max(axis=1))


def _candidates(totals: ArrayLike, popularity: ArrayLike) -> Integers:
    """Templates worth trying on one side of a cut: in turn, cheap ones and often optimal ones."""
    cheap, popular = (
        np.argsort(totals, kind="stable"),
        np.argsort(np.negative(popularity), kind="stable"),
    )
    in_turn = np.column_stack([cheap, popular])[:_CANDIDATES].ravel()
    return np.array(list(dict.fromkeys(in_turn.tolist()))[:_CANDIDATES])


def _same_template(one: TreeNode, other: TreeNode) -> int | None:
    return one.template_id if one.template_id == other.template_id else None
