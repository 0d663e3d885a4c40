"""Evaluating what reads only params."""

from mdpdsl.compiler.evaluate.batch import Batch
from mdpdsl.compiler.evaluate.faults import FaultLog
from mdpdsl.compiler.graph.nodes import Node
from mdpdsl.compiler.graph.tape import Registers, Tape
from mdpdsl.compiler.lower.context import Context
from mdpdsl.compiler.lower.expressions import Scope
from mdpdsl.compiler.sizes import DEFAULT_SIZES
from mdpdsl.syntax.program import Expr


def constant_of(context: Context, expr: Expr, log: FaultLog, whole: bool = False) -> Node:
    """A constant node, unless a fault has been logged."""
    scope, graph = Scope(context), context.graph
    node = scope.whole(expr) if whole else scope.lower(expr)
    if node.is_constant:
        return node
    registers = Registers({}).run(Tape([node, node.snapped]))
    if errors := registers.errors_of([node]):
        log.record(errors, Batch({}, 1, 1, DEFAULT_SIZES))
        return node
    plain, snapped = (graph.holding(registers.data[each], node) for each in (node, node.snapped))
    return graph.paired(plain, snapped) if node.zero_snapped else plain
