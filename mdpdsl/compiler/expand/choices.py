"""Which choices an action declaration gives each state: its arguments, and its `when`."""

from math import prod
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.evaluate.batch import Batch
from mdpdsl.compiler.evaluate.faults import FaultLog
from mdpdsl.compiler.expand.templates import ActionTemplate
from mdpdsl.compiler.graph.data import Array, Oversize
from mdpdsl.compiler.graph.list_operations import range_sizes


class AvailableChoices(NamedTuple):
    batch: Batch  # a row for each choice, by state and then by action
    counts: Array  # (states,)
    excused: Array  # (states,) those in which a fault hides what is available
    candidates: int  # how many were tried


def available_choices(template: ActionTemplate, states: Batch, log: FaultLog) -> AvailableChoices:
    """Raises `Oversize` if several states have too many to hold at once."""
    excused = np.zeros(states.width, np.bool_)
    if all(argument.is_fixed for argument in template.arguments):
        batch, owner = _grid(template, states), None
    else:
        batch, owner = _listed(template, states, log, excused)
    batch = batch._replace(name_action=template.name_action)
    candidates = batch.size
    if candidates and template.guard.roots[0] is not template.graph.true:
        holds, has_failed = log.evaluate(template.guard, batch)
        if has_failed.any() or not holds.all():
            owner = np.arange(states.width).repeat(batch.height) if owner is None else owner
            if has_failed.any():
                excused[owner[batch.flat(has_failed)]] = True
            rows = np.flatnonzero(batch.flat(holds & ~has_failed))
            batch, owner = batch.take(rows), owner[rows]
    if owner is None:
        counts = np.full(states.width, batch.height)
    else:
        counts = np.bincount(owner, minlength=states.width)
    return AvailableChoices(batch, counts, excused, candidates)


def _reserve(template: ActionTemplate, most: float, total: float, states: Batch) -> None:
    template.check_count(most)
    if total > states.sizes.most and states.width > 1:
        raise Oversize(total)


def _grid(template: ActionTemplate, states: Batch) -> Batch:
    ends = [[end.low for end in argument.ends.roots[:2]] for argument in template.arguments]
    sizes = [max(high - low + 1, 0) for low, high in ends]
    height = prod(sizes) * bool(states.width)
    _reserve(template, height, height * states.width, states)
    inputs, combination, later = dict(states.inputs), np.arange(height)[:, None], height
    for (node, _), size in zip(template.arguments, sizes, strict=True):
        later //= max(size, 1)
        inputs[node] = (combination // max(later, 1) % max(size, 1) + node.low).astype(node.dtype)
    return Batch(inputs, height, states.width, states.sizes)


def _listed(
    template: ActionTemplate, states: Batch, log: FaultLog, excused: Array
) -> tuple[Batch, Array]:
    batch, owner = states, np.arange(states.width)
    for node, ends in template.arguments:
        if not batch.size:
            break
        low, high, has_failed = map(batch.flat, log.evaluate(ends, batch))
        sizes = range_sizes(low, high)
        if has_failed.any():
            excused[owner[has_failed]] = True
            sizes[has_failed] = 0
        most = sizes.max() if batch is states else np.bincount(owner, sizes).max()
        _reserve(template, int(most), sizes.sum(), states)
        sizes = sizes.astype(np.intp)
        values = (low - (sizes.cumsum() - sizes)).repeat(sizes) + np.arange(sizes.sum())
        inputs = {
            key: each.repeat(sizes) if each.ndim else each for key, each in batch.inputs.items()
        }
        batch = Batch({**inputs, node: values.astype(node.dtype)}, 1, len(values), states.sizes)
        owner = owner.repeat(sizes)
    return batch, owner
