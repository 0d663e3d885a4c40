"""The states, or the states and actions, for which something is being evaluated."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.graph.data import Array, Oversize, filled
from mdpdsl.compiler.graph.nodes import Node, given
from mdpdsl.compiler.graph.tape import Registers, Tape
from mdpdsl.compiler.sizes import BlockSizes

# An input of all elements: the state's place among those that were asked about.
POSITION = Node(given, (), "int", value="position")

# From one element's inputs: where its action stands in the order of actions, and its label.
ActionNamer = Callable[[Mapping[Node, int]], tuple[tuple[int, ...], str]]


class Batch(NamedTuple):
    """A grid of (actions, states). Its rows are numbered state by state, as choices are.

    An input is a scalar, or has the shape (states,) or (actions, 1). Where states differ in their
    actions, the grid has the height 1 and a column for each choice.
    """

    inputs: dict[Node, Array]
    height: int
    width: int
    sizes: BlockSizes
    name_action: ActionNamer | None = None

    @property
    def size(self) -> int:
        return self.height * self.width

    def flat(self, array: Array) -> Array:
        """An array that broadcasts against (height, width), as one of the shape (size,)."""
        if self.height == 1:
            return (
                filled(array, (self.width,)) if array.ndim < 2 else filled(array[0], (self.width,))
            )
        rows = np.empty((self.width, self.height), array.dtype)
        rows.T[...] = array
        return rows.ravel()

    def take(self, rows: Array) -> Batch:
        """These rows, in their order, as a grid of height 1."""
        column = rows // self.height if self.height > 1 else rows
        inputs = {}
        for node, array in self.inputs.items():
            if array.ndim == 2:
                inputs[node] = array.take(rows - column * self.height)
            else:
                inputs[node] = array.take(column) if array.ndim else array
        return Batch(inputs, 1, len(rows), self.sizes, self.name_action)

    def columns(self, part: slice) -> Batch:
        """Some of the states, each with all its actions. The inputs are views."""
        inputs = {
            node: each[part] if each.ndim == 1 else each for node, each in self.inputs.items()
        }
        return Batch(
            inputs, self.height, len(range(self.width)[part]), self.sizes, self.name_action
        )

    def registers(self) -> Registers:
        return Registers(self.inputs, self.sizes.most if self.size > 1 else None)

    def evaluate(self, tape: Tape, check: Callable[[Registers, Batch], object]) -> list[Array]:
        """The roots of a tape without draws, in a shape that `flat` takes. `check` sees errors."""
        try:
            registers = self.registers().run(tape)
        except Oversize as oversize:
            pieces = np.array_split(np.arange(self.size), self.piece_count(oversize))
            parts = [(part, part.evaluate(tape, check)) for part in map(self.take, pieces)]
            return [
                np.concatenate([part.flat(roots[place]) for part, roots in parts])
                .reshape(self.width, self.height)
                .T
                for place in range(len(tape.roots))
            ]
        if registers.errors:
            check(registers, self)
        return [registers.data[root] for root in tape.roots]

    def piece_count(self, oversize: Oversize) -> int:
        return int(min(max(4 * oversize.elements / self.sizes.most, 2), self.size))
