"""A small tree that takes an allowed choice in every row."""

import numpy as np

from mdpdsl.analysis.rules.decisions import is_ordered
from mdpdsl.analysis.rules.templates import Fits
from mdpdsl.analysis.rules.tree import Cut, Tree, TreeNode, best_cut, tidied
from mdpdsl.core.arrays import Floats, Integers, owners

_MOST_LABELS = 64
# Any two numbers lie on some line: `offer(7 - unsold)` for two states would only obscure them.
_FEWEST_FOLLOWED = 3


def exact_tree(fits: Fits, most_rules: int) -> Tree | None:
    """None if it needs more than `most_rules` leaves."""
    decisions = fits.decisions
    root = TreeNode(np.arange(len(decisions)))
    pending = [(root, 0)]
    room = 2 * most_rules + 8  # tidying merges some leaves again
    while pending:
        node, depth = pending.pop()
        if (template_id := _fitting_all(fits, node.rows)) is not None:
            node.template_id = template_id
            continue
        varying = [at for at, column in enumerate(decisions.columns) if np.ptp(column[node.rows])]
        varying = [at for at in varying if at not in decisions.sums]
        if len(varying) == 1:
            node.variable = varying[0]
            cover = _ranges if is_ordered(decisions.variables[node.variable]) else _groups
            rows = node.rows[np.argsort(decisions.columns[node.variable][node.rows])]
            node.children = cover(fits, rows, room)
        else:
            _, node.variable, sides = _purest_cut(fits, node.rows, depth)
            node.children = [TreeNode(side) for side in sides]
            pending += [(child, depth + 1) for child in node.children]
        room -= len(node.children) - 1
        if room < 1:
            return None

    def common(one: TreeNode, other: TreeNode) -> int | None:
        return _fitting_all(fits, np.concatenate([one.rows, other.rows]))

    tree = Tree(tidied(root, decisions, common), fits)
    return tree if tree.size <= most_rules else None


def _fitting_all(fits: Fits, rows: Integers) -> int | None:
    """The simplest template that fits every row."""
    _, ids, choices = fits.of_rows(rows)
    for template_id in np.flatnonzero(np.bincount(ids) == len(rows)).tolist():
        actions = fits.decisions.action[choices[ids == template_id]]
        if not fits.follows_a_number(template_id) or len(np.unique(actions)) >= _FEWEST_FOLLOWED:
            return int(template_id)
    return None


def _ranges(fits: Fits, rows: Integers, most: int) -> list[TreeNode]:
    """The fewest runs of neighbouring rows, by making each as long as any template allows."""
    start, ids, _ = fits.of_rows(rows)
    order = np.argsort(ids, kind="stable")
    position = owners(start)[order].astype(np.int64)
    ends_run = np.append((np.diff(ids[order]) != 0) | (np.diff(position) != 1), True)
    reach = np.empty_like(position)
    reach[order] = position[ends_run][np.cumsum(ends_run) - ends_run] + 1
    leaves: list[TreeNode] = []
    first = 0
    while first < len(rows) and len(leaves) <= most:
        here = slice(start[first], start[first + 1])
        stop = int(reach[here].max())
        if stop - first < _FEWEST_FOLLOWED:
            stop = int(reach[here][ids[here] < len(fits.decisions.mdp.actions)].max())
        leaves.append(TreeNode(rows[first:stop], int(ids[here][reach[here] == stop].min())))
        first = stop
    return leaves


def _groups(fits: Fits, rows: Integers, most: int) -> list[TreeNode]:
    """Sets of rows, by giving the most popular template all that it fits, again and again."""
    leaves: list[TreeNode] = []
    while len(rows) and len(leaves) <= most:
        start, ids, _ = fits.of_rows(rows)
        popular = int(np.bincount(ids).argmax())
        taken = owners(start)[ids == popular]
        leaves.append(TreeNode(rows[taken], popular))
        rows = np.delete(rows, taken)
    return leaves


def _purest_cut(fits: Fits, rows: Integers, depth: int) -> Cut:
    """The cut of least entropy, once each row is labelled with its most popular template."""
    start, ids, _ = fits.of_rows(rows)
    rank = np.argsort(np.argsort(-np.bincount(ids), kind="stable"))
    labels = np.unique(np.minimum.reduceat(rank[ids], start[:-1]), return_inverse=True)[1]

    def tally(positions: Integers, count: int, width: int) -> Floats:
        width = min(width, _MOST_LABELS, int(labels.max()) + 1)
        cells = positions * width + np.minimum(labels, width - 1)
        return np.bincount(cells, minlength=count * width).reshape(count, width).astype(np.float64)

    cut = best_cut(fits.decisions, rows, depth, tally, _entropy)
    assert cut is not None  # distinct rows differ in some variable
    return cut


def _entropy(counts: Floats) -> Floats:
    """Each line's entropy times its total."""
    totals = counts.sum(axis=1, keepdims=True)
    entropy: Floats = (counts * np.log(totals / np.maximum(counts, 1))).sum(axis=1)
    return entropy
