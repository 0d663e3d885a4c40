"""Running the graph: a tape lists operations in order, and a frame holds their results."""

from collections.abc import Container, Iterable, Mapping, Sequence

from mdpdsl.compiler import operations
from mdpdsl.compiler.nodes import Node, ancestry, constant, given
from mdpdsl.compiler.values import Data, Flawed, Flaws, after, flawed_lanes, only_in, united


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


class Frame:
    """Values by node. If it is `divisible`, an operation may ask for fewer lanes: `Oversize`."""

    def __init__(self, inputs: Mapping[Node, Data], divisible: bool = False) -> None:
        self.data = dict(inputs)
        self.flaws: dict[Node, Flaws] = {}
        self.divisible = divisible

    def run(self, tape: Tape) -> Frame:
        data, flaws = self.data, self.flaws
        data.update(tape.constants)
        for node, spent in tape.steps:
            if isinstance(node.op, Framed):
                result = node.op.run(node, self)
            else:
                result = node.op(node, *[data[arg] for arg in node.args])
            if type(result) is Flawed or (flaws and any(arg in flaws for arg in node.args)):
                result = self._passing_flaws(node, result)
            data[node] = result
            for arg in spent:
                del data[arg]
        return self

    def flaws_of(self, nodes: Iterable[Node]) -> Flaws:
        if not self.flaws:
            return {}
        return united(self.flaws[node] for node in nodes if node in self.flaws)

    def _passing_flaws(self, node: Node, result: Data) -> Data:
        if node.op is operations.is_flawed:
            return flawed_lanes(self.flaws_of(node.args))
        flaws = self._inherited(node)
        if type(result) is Flawed:
            result, flaws = result.data, after(flaws, result.flaws)
        if flaws:
            self.flaws[node] = flaws
        return result

    def _inherited(self, node: Node) -> Flaws:
        if isinstance(node.op, Framed):
            return self.flaws_of(node.args[: node.op.strict_arguments])
        counts_when = _BRANCHES.get(node.op)
        if counts_when is None:
            return self.flaws_of(node.args)
        condition = self.data[node.args[0]]
        chosen = united(
            only_in(self.flaws[branch], condition if wanted else ~condition)
            for branch, wanted in zip(node.args[1:], counts_when, strict=True)
            if branch in self.flaws
        )
        return after(self.flaws_of(node.args[:1]), chosen)


class Framed:
    """An operation that needs the frame. It inherits the flaws of its first arguments only."""

    strict_arguments: int | None = 0  # None for all

    def run(self, node: Node, frame: Frame) -> Data:
        raise NotImplementedError

    def __call__(self, node: Node, *args: Data) -> Data:
        return self.run(node, Frame(dict(zip(node.args, args, strict=True))))


# For which value of the first argument each later one is really evaluated.
_BRANCHES: dict[object, tuple[bool, ...]] = {
    operations.choose: (True, False),
    operations.both: (True,),
    operations.either: (False,),
}
