"""Listing states, and finding them again by their keys."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from mdpdsl.compiler.evaluate.batch import POSITION
from mdpdsl.compiler.evaluate.faults import FaultLog
from mdpdsl.compiler.evaluate.numbering import Buffer
from mdpdsl.compiler.graph.data import Array
from mdpdsl.compiler.graph.packing import Packing
from mdpdsl.compiler.lower.elaborate import Columns, ElaboratedModel
from mdpdsl.core.diagnostics import Span, fault
from mdpdsl.core.progress import report_progress

Box = Sequence[tuple[int, int]]  # the least and the greatest stored value of each variable

_TRIED_PER_STATE = 16  # `where` may leave states out, but trying them is work too


def box_size(box: Box) -> int:
    return prod(high - low + 1 for low, high in box)


def declared_states(model: ElaboratedModel) -> Columns:
    """A column of the shape (states,) for each variable, sorted by key and never empty."""
    box = model.packing.bounds
    widest = max(range(len(box)), key=lambda place: box[place][1] - box[place][0])
    hint = "make the ranges smaller, keep only the `reachable` states, use `plan`"
    log = model.log()
    columns = states_in(model, box, log, model.program.variables[widest].span, hint)
    log.raise_any()
    if not len(columns[0]):
        program = model.program
        span = program.where[0].span if program.where else program.variables[0].span
        raise fault("no-states", "every state is left out", span, "check `where` and the walls")
    return columns


def states_in(model: ElaboratedModel, box: Box, log: FaultLog, span: Span, hint: str) -> Columns:
    """In order. Too many are refused at `span`."""
    size, limits = box_size(box), model.limits
    if size > limits.states * (_TRIED_PER_STATE if model.leaves_states_out else 1):
        limits.check("states", size, span, hint)
    buffers = [Buffer(node.dtype) for node in model.stored]
    for buffer in buffers:
        buffer.reserve(min(size, limits.states))
    for first, columns in _blocks_of(box, model.sizes.block):
        if model.leaves_states_out:
            batch = model.batch(columns)
            batch.inputs[POSITION] += first
            is_state = batch.flat(log.evaluate(model.membership, batch)[0])
            columns = [column[is_state] for column in columns]
            limits.check("states", buffers[0].size + len(columns[0]), span, hint)
        for buffer, column in zip(buffers, columns, strict=True):
            buffer.extend(column)
    return [buffer.finish() for buffer in buffers]


def _blocks_of(box: Box, block: int) -> Iterator[tuple[int, Columns]]:
    packing = Packing(box)
    dtype = np.int32 if packing.size < 2**31 else np.int64
    for first in range(0, packing.size, block):
        if first:
            report_progress("listing states", first, packing.size)
        keys = np.arange(first, min(first + block, packing.size), dtype=dtype)
        yield first, packing.unpack(keys)


class Index:
    """The position of each of some states, which are in order."""

    def __init__(self, model: ElaboratedModel, columns: Columns) -> None:
        packing, count = model.packing, len(columns[0])
        self._keys: Array = None if count == packing.size else packing.pack(columns)
        self._table: Array = None
        if self._keys is not None and packing.size <= max(model.sizes.index_table, 8 * count):
            self._table = np.zeros(packing.size, np.int32)  # position + 1: most pages stay unused
            self._table[self._keys] = np.arange(1, count + 1)
            self._keys = None

    def __call__(self, keys: Array) -> tuple[Array, bool]:
        """The positions, and whether all were found. The others are -1."""
        if self._table is not None:
            positions = self._table.take(keys)
            positions -= 1
        elif self._keys is not None:
            positions = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
            positions[self._keys[positions] != keys] = -1
        else:
            return keys, True
        return positions, bool(positions.min(initial=0) >= 0)
