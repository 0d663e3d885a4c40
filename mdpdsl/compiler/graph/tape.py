"""Running the graph: a tape lists operations in order, and a frame holds their results."""

from collections.abc import Container, Iterable, Mapping, Sequence

from mdpdsl.compiler.graph import operations
from mdpdsl.compiler.graph.data import Data
from mdpdsl.compiler.graph.deferred import (
    DeferredErrors,
    PartlyFailed,
    after,
    failed_mask,
    only_in,
    united,
)
from mdpdsl.compiler.graph.nodes import Node, ancestry, constant, given


class Tape:
    """What it takes to compute `roots`. Each result is dropped after its last use."""

    def __init__(
        self, roots: Sequence[Node], known: Container[Node] = (), keep: Iterable[Node] = ()
    ) -> None:
        self.roots = roots
        nodes = ancestry(roots, known=known)
        self.constants = {node: node.value for node in nodes if node.op is constant}
        needed = {*roots, *keep, *self.constants}
        self.steps: list[tuple[Node, list[Node]]] = []
        for node in reversed(nodes):
            if node.op is not constant and node.op is not given:
                spent = {arg for arg in node.args if arg not in needed and arg.op is not given}
                needed |= spent
                self.steps.append((node, list(spent)))
        self.steps.reverse()


class Registers:
    """Values by node. An operation that needs more than `most` elements raises `Oversize`.

    `most` is None where the work cannot be divided.
    """

    def __init__(self, inputs: Mapping[Node, Data], most: int | None = None) -> None:
        self.data = dict(inputs)
        self.errors: dict[Node, DeferredErrors] = {}
        self.most = most

    def run(self, tape: Tape) -> Registers:
        """Afterwards `data` holds each root, and `errors` those that failed somewhere."""
        data, errors = self.data, self.errors
        data.update(tape.constants)
        for node, spent in tape.steps:
            if isinstance(node.op, RegisterOperation):
                result = node.op.run(node, self)
            else:
                result = node.op(node, *[data[arg] for arg in node.args])
            if type(result) is PartlyFailed or (errors and any(arg in errors for arg in node.args)):
                result = self._passing_errors(node, result)
            data[node] = result
            for arg in spent:
                del data[arg]
        return self

    def errors_of(self, nodes: Iterable[Node]) -> DeferredErrors:
        if not self.errors:
            return {}
        return united(self.errors[node] for node in nodes if node in self.errors)

    def _passing_errors(self, node: Node, result: Data) -> Data:
        if node.op is operations.has_failed:
            return failed_mask(self.errors_of(node.args))
        errors = self._inherited(node)
        if type(result) is PartlyFailed:
            result, errors = result.data, after(errors, result.errors)
        if errors:
            self.errors[node] = errors
        return result

    def _inherited(self, node: Node) -> DeferredErrors:
        if isinstance(node.op, RegisterOperation):
            return self.errors_of(node.args[: node.op.strict_arguments])
        counts_when = _BRANCHES.get(node.op)
        if counts_when is None:
            return self.errors_of(node.args)
        condition = self.data[node.args[0]]
        chosen = united(
            only_in(self.errors[branch], condition if wanted else ~condition)
            for branch, wanted in zip(node.args[1:], counts_when, strict=True)
            if branch in self.errors
        )
        return after(self.errors_of(node.args[:1]), chosen)


class RegisterOperation:
    """An operation that needs the frame. It inherits the errors of its first arguments only."""

    strict_arguments: int | None = 0  # None for all

    def run(self, node: Node, registers: Registers) -> Data:
        raise NotImplementedError

    def __call__(self, node: Node, *args: Data) -> Data:
        return self.run(node, Registers(dict(zip(node.args, args, strict=True))))


# For which value of the first argument each later one is really evaluated.
_BRANCHES: dict[object, tuple[bool, ...]] = {
    operations.choose: (True, False),
    operations.both: (True,),
    operations.either: (False,),
}
