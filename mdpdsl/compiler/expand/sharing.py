"""Choices that agree on the post-decision state have one distribution, which is expanded once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.evaluate.batch import Batch
from mdpdsl.compiler.evaluate.numbering import Buffer, Numbering
from mdpdsl.compiler.expand.templates import ActionTemplate
from mdpdsl.compiler.graph import operations
from mdpdsl.compiler.graph.data import Array
from mdpdsl.compiler.graph.nodes import Node, ancestry, given
from mdpdsl.compiler.graph.packing import Packing, as_keys
from mdpdsl.compiler.graph.tape import Tape
from mdpdsl.compiler.lower.rewards import Expectation
from mdpdsl.compiler.schedule.outcomes import OutcomeTable
from mdpdsl.compiler.sizes import BlockSizes

_WIDE = 32  # outcomes per choice from which looking for equal keys costs next to nothing


class SharingKey(NamedTuple):
    tape: Tape
    size: int


def sharing_key(template: ActionTemplate) -> SharingKey | None:
    """None if the post-decision state visibly tells all choices apart."""
    if template.body.row:
        return None  # each choice has rows of its own
    context = template.model.context
    wholes = [context.stored_as.get(node, node) for node in _whole_numbers(template.kernel.reads)]
    parts = _without_redundancy(wholes)
    inputs = [*template.model.stored, *(argument.node for argument in template.arguments)]
    if all(node in parts or node.low == node.high for node in inputs):
        return None
    graph = template.graph
    parts += [
        graph.make(operations.has_failed, (node,), "bool") for node in wholes if node.fallible
    ]
    packing = Packing([(node.low, node.high) for node in parts])
    return SharingKey(Tape(packing.key_columns(graph, parts)), packing.size)


def _whole_numbers(reads: Sequence[Node]) -> list[Node]:
    """Reals and lists are replaced by what they are computed from, and so is mere respelling."""

    def is_open(node: Node) -> bool:
        if node.op is operations.wrapping and any(arg.is_constant for arg in node.args):
            return True
        return node.kind == "real" or node.depth > 0

    return [node for node in ancestry(reads, is_open) if not is_open(node) and not node.is_constant]


def _without_redundancy(nodes: Sequence[Node]) -> list[Node]:
    wanted, settled, kept = set(nodes), set(), []
    for node in ancestry(nodes):
        if node.op is not given and all(arg in settled for arg in node.args):
            settled.add(node)
        elif node in wanted:
            settled.add(node)
            kept.append(node)
    return kept


class DistributionCache:
    """The distributions that one template has stored so far, by key."""

    def __init__(self, key: SharingKey, sizes: BlockSizes) -> None:
        self._trial = sizes.sharing_trial
        self._key = key
        self._numbering = Numbering(key.size, sizes)
        self._distributions = Buffer(np.uint32)
        self._expectations: list[tuple[Buffer, Buffer]] = []
        self._asked = self._outcomes = 0

    def look_up(self, batch: Batch) -> tuple[Array, Array]:
        """Each row's entry, and the rows that are new. Those count only once they are `store`d."""
        self._numbering.forget_from(self._distributions.size)
        key_columns = batch.evaluate(self._key.tape, lambda registers, part: None)
        return self._numbering.add(as_keys([batch.flat(column) for column in key_columns]))

    def store(self, table: OutcomeTable, first: int) -> None:
        """The new rows have become the distributions from `first` on."""
        self._distributions.extend(np.arange(first, first + len(table.counts)))
        self._outcomes += len(table.chances)
        if not self._expectations:
            self._expectations = [
                (Buffer(np.float64), Buffer(np.float64)) for _ in table.expectations
            ]
        for buffers, new in zip(self._expectations, table.expectations, strict=True):
            for buffer, values in zip(buffers, new, strict=True):
                buffer.extend(values)

    def recall(self, entries: Array) -> tuple[Array, list[Expectation]]:
        self._asked += len(entries)
        entries = entries.astype(np.intp)
        expectations = [
            Expectation(means.filled.take(entries), sizes.filled.take(entries))
            for means, sizes in self._expectations
        ]
        return self._distributions.filled.take(entries), expectations

    def is_worth_keeping(self, share_done: float) -> bool:
        stored = self._distributions.size
        if self._asked < self._trial or 3 * stored < 2 * self._asked:
            return True
        must_repeat = 2 * self._key.size < self._asked / share_done
        return must_repeat or self._outcomes > _WIDE * stored
