"""Expanding many states, in blocks that fit the cache, on every core."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.evaluate.batch import Batch
from mdpdsl.compiler.expand.expander import Block, Expander
from mdpdsl.compiler.graph.data import Array, Oversize
from mdpdsl.core.parallel import core_count, in_parallel

_BLOCKS_PER_THREAD = 4  # between two looks at the results
_WORK_AFTER_A_FAULT = 50_000_000  # elements spent on finding the other faults


class StateSteps(NamedTuple):
    """The states to expand: each of `states` at each of `steps`, if the step is read."""

    states: Batch
    is_terminal: Array
    steps: range | None = None

    @property
    def size(self) -> int:
        return self.states.width * (len(self.steps) if self.steps else 1)


def expand_states(expander: Expander, rows: StateSteps) -> Iterator[Block]:
    """The blocks in order. With faults in the log, it may stop early."""
    sizes = rows.states.sizes
    done, size, is_settled, work_left = 0, sizes.first_block, False, _WORK_AFTER_A_FAULT

    def attempt(part: range) -> Block | Oversize:
        try:
            with np.errstate(all="ignore"):
                return _expand(expander, rows, part)
        except Oversize as oversize:
            return oversize

    def in_turn(parts: list[range]) -> list[Block | Oversize]:
        return list(map(attempt, parts))

    while done < rows.size:
        threads = core_count() if is_settled and not expander.caches else 1
        count = threads * _BLOCKS_PER_THREAD if threads > 1 else 1
        end = min(done + count * size, rows.size)
        if threads > 1:
            count = threads * -((done - end) // (threads * size))
        cuts = [done + (end - done) * cut // count for cut in range(count + 1)]
        parts = [range(*ends) for ends in pairwise(cuts) if ends[0] < ends[1]]
        shares = in_parallel(in_turn, [parts[first::threads] for first in range(threads)])
        for place, part in enumerate(parts):
            block = shares[place % threads][place // threads]
            if isinstance(block, Oversize):
                size = max(int(len(part) * min(sizes.block / block.elements, 0.5)), 1)
                is_settled = False
                break
            done = part.stop
            fitting = max(len(part) * sizes.block // block.work, 1)
            size, is_settled = min(fitting, 32 * size), True
            work_left -= block.work * bool(len(expander.log))
            yield block
        for template, cache in list(expander.caches.items()):
            if done and not cache.is_worth_keeping(done / rows.size):
                del expander.caches[template]
        if work_left < 0 and done < rows.size:
            expander.log.is_complete = False
            return


def _expand(expander: Expander, rows: StateSteps, part: range) -> Block:
    chosen: Array = slice(part.start, part.stop)
    if rows.steps is None:
        states = rows.states.columns(chosen)
    else:
        step, chosen = np.divmod(np.arange(part.start, part.stop), rows.states.width)
        states = expander.rules.model.at_step(rows.states.take(chosen), step + rows.steps.start)
    is_terminal = rows.is_terminal[chosen]
    if not is_terminal.any():
        return expander.expand(states)
    acting = np.flatnonzero(~is_terminal)
    block = expander.expand(states.take(acting))
    counts = np.zeros(len(part), np.intp)
    counts[acting] = block.choice_counts
    return block._replace(choice_counts=counts)
