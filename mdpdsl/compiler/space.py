"""Listing states, and finding them again by their keys."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from mdpdsl.compiler.faults import FaultLog
from mdpdsl.compiler.keys import Buffer, Packing
from mdpdsl.compiler.lanes import POSITION
from mdpdsl.compiler.model import Columns, Model
from mdpdsl.compiler.values import BLOCK_LANES, Array
from mdpdsl.core.diagnostics import Span, fault
from mdpdsl.core.progress import report_progress

Box = Sequence[tuple[int, int]]  # the least and the greatest stored value of each variable

_TRIED_PER_STATE = 16  # `where` may leave states out, but trying them is work too
_MOST_IN_TABLE = 1 << 22  # keys for which a table is kept, however few of them are states


def box_size(box: Box) -> int:
    return prod(high - low + 1 for low, high in box)


def declared_states(model: Model) -> Columns:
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


def states_in(model: Model, box: Box, log: FaultLog, span: Span, hint: str) -> Columns:
    """In order. Too many are refused at `span`."""
    size, limits = box_size(box), model.limits
    if size > limits.states * (_TRIED_PER_STATE if model.leaves_states_out else 1):
        limits.check("states", size, span, hint)
    buffers = [Buffer(node.dtype) for node in model.stored]
    for buffer in buffers:
        buffer.reserve(min(size, limits.states))
    for first, columns in _blocks_of(box):
        if model.leaves_states_out:
            lanes = model.lanes(columns)
            lanes.inputs[POSITION] += first
            is_state = lanes.flat(log.evaluate(model.membership, lanes)[0])
            columns = [column[is_state] for column in columns]
            limits.check("states", buffers[0].size + len(columns[0]), span, hint)
        for buffer, column in zip(buffers, columns, strict=True):
            buffer.extend(column)
    return [buffer.finish() for buffer in buffers]


def _blocks_of(box: Box) -> Iterator[tuple[int, Columns]]:
    packing = Packing(box)
    dtype = np.int32 if packing.size < 2**31 else np.int64
    for first in range(0, packing.size, BLOCK_LANES):
        if first:
            report_progress("listing states", first, packing.size)
        keys = np.arange(first, min(first + BLOCK_LANES, packing.size), dtype=dtype)
        yield first, packing.unpack(keys)


class Index:
    """The position of each of some states, which are in order."""

    def __init__(self, packing: Packing, columns: Columns) -> None:
        count = len(columns[0])
        self._keys: Array = None if count == packing.size else packing.pack(columns)
        self._table: Array = None
        if self._keys is not None and packing.size <= max(_MOST_IN_TABLE, 8 * count):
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
