"""Where the process starts."""

from collections.abc import Iterable, Iterator
from functools import reduce
from math import ceil, floor, isfinite

import numpy as np

from mdpdsl.compiler.evaluate.faults import FaultLog
from mdpdsl.compiler.graph.data import Array
from mdpdsl.compiler.graph.nodes import Node
from mdpdsl.compiler.graph.packing import as_keys
from mdpdsl.compiler.graph.tape import Tape
from mdpdsl.compiler.lower.elaborate import Columns, ElaboratedModel
from mdpdsl.compiler.lower.expressions import MIRRORED, Scope
from mdpdsl.compiler.lower.statements import Body
from mdpdsl.compiler.lower.tails import mark_draws
from mdpdsl.compiler.schedule.kernel import Goals, TransitionKernel
from mdpdsl.compiler.states.listing import Box, states_in
from mdpdsl.core.arrays import Floats
from mdpdsl.core.diagnostics import fault
from mdpdsl.syntax.program import Expr, StartBlock

_NEGATED = {"==": "!=", "<": ">=", "<=": ">", ">": "<=", ">=": "<", "!=": "=="}
_CONNECTIVES = {"all": "and", "any": "or"}


def start_among(model: ElaboratedModel, columns: Columns, log: FaultLog) -> Array:
    """The positions of the states that meet a condition of `start`."""
    conditions = model.program.start
    assert not isinstance(conditions, StartBlock)
    holds = reduce(model.graph.either, map(Scope(model.context).lower, conditions))
    faults = len(log)
    positions = np.flatnonzero(model.evaluate(Tape([holds]), columns, log)[0])
    if not len(positions) and len(log) == faults:
        hint = "check it against the variables' ranges, the walls and `where`"
        raise fault("bad-start", "no state meets `start`", conditions[0].span, hint)
    return positions


def start_keys(model: ElaboratedModel) -> tuple[Array, Floats]:
    """The start states' keys in order, and their chances, without listing all states."""
    start = model.program.start
    if isinstance(start, StartBlock):
        return _drawn(model, start)
    log, found = model.log(), []
    hint = "fix each variable with `==`, or write a block: `start { ... }`"
    for condition in start:
        for box in _boxes(model, condition):
            found.append(model.packing.pack(states_in(model, box, log, condition.span, hint)))
            model.limits.check("states", sum(map(len, found)), condition.span, hint)
    keys = np.unique(np.concatenate([model.packing.no_keys, *found]), return_index=True)[0]
    keys = keys[start_among(model, model.packing.unpack(keys), log)]
    log.raise_any()
    return keys, np.full(len(keys), 1 / len(keys))


def _drawn(model: ElaboratedModel, block: StartBlock) -> tuple[Array, Floats]:
    graph, log = model.graph, FaultLog()
    # No path reads a variable before setting it, so any constants can stand for the old values.
    body = Body(
        model,
        Scope(model.context),
        "bad-start",
        [graph.constant(node.low) for node in model.stored],
    )
    body.add(block.body, graph.true)
    mark_draws(body, keeps_successors=False)
    key_columns = model.packing.addends(graph, body.successor)
    goals = Goals(
        key_columns, [], body.checks + (body.legality() if model.leaves_states_out else [])
    )
    table = TransitionKernel(graph, body.drawer.made, goals, block.span, model.limits).run(
        model.no_inputs, log
    )
    log.raise_any()
    keys = as_keys(table.key_columns)
    order = keys.argsort()
    return keys[order], table.chances[order]


def _boxes(model: ElaboratedModel, condition: Expr) -> Iterator[Box]:
    """Boxes that hold every state that meets the condition."""
    if condition.op == "or":
        for alternative in condition.args:
            yield from _boxes(model, alternative)
        return
    box = list(model.packing.bounds)
    stored = list(model.stored)
    while True:  # a variable that is fixed may fix another, as in `x == 1 and y == x + 1`
        scope = Scope(model.context, model.values_of(stored))
        for place, low, high in _limits(model, scope, condition):
            box[place] = (max(box[place][0], low), min(box[place][1], high))
        if any(low > high for low, high in box):
            return
        fixed = [
            place
            for place, (low, high) in enumerate(box)
            if low == high and not stored[place].is_constant
        ]
        if not fixed or all(low == high for low, high in box):
            yield box
            return
        for place in fixed:
            stored[place] = model.graph.constant(box[place][0])


def _limits(
    model: ElaboratedModel, scope: Scope, condition: Expr, holds: bool = True
) -> Iterator[tuple[int, int, int]]:
    """Variables, each with the least and greatest stored value that the condition allows."""
    op, args = condition.op, condition.args
    if op == "call" and condition.value in _CONNECTIVES and args[0].op == "list":
        op, args = _CONNECTIVES[condition.value], args[0].args
    if op == ("and" if holds else "or"):
        for part in args:
            yield from _limits(model, scope, part, holds)
    elif op == "not":
        yield from _limits(model, scope, args[0], not holds)
    elif op == "state":
        yield condition.value, int(holds), int(holds)
    elif op == "compare":
        relation = condition.value if holds else _NEGATED[condition.value]
        yield from _compared(model, scope, args[0], relation, args[1:])
        yield from _compared(model, scope, args[1], MIRRORED[relation], args[:1])
    elif op in ("in_set", "in_range") and holds:
        yield from _compared(model, scope, args[0], "==", args[1:])


def _compared(
    model: ElaboratedModel, scope: Scope, subject: Expr, relation: str, others: tuple[Expr, ...]
) -> Iterator[tuple[int, int, int]]:
    """`subject` is a variable or a sum, in which each variable gets what the others may leave."""
    terms = _addends(subject)
    if relation == "!=" or not any(term.op == "state" for term in terms):
        return
    nodes, parts = list(map(scope.lower, others)), list(map(scope.lower, terms))
    if not nodes or not all(node.is_constant and node.magnitude < np.inf for node in nodes):
        return
    values = [node.low for node in nodes]
    if any(part.kind == "real" or scope.points_of(t) for t, part in zip(terms, parts, strict=True)):
        yield from _on_grids(scope, zip(terms, parts, strict=True), relation, values)
        return
    least, most = sum(part.low for part in parts), sum(part.high for part in parts)
    for term, part in zip(terms, parts, strict=True):
        if term.op != "state":
            continue
        if ids := model.program.variables[term.value].domain.symbols:
            values = [ids.index(value) for value in values if value in ids] or [-1]
        low, high = model.packing.bounds[term.value]
        if "<" not in relation:
            low = floor(min(values)) + (relation == ">") - (most - part.high)
        if ">" not in relation:
            high = ceil(max(values)) - (relation == "<") - (least - part.low)
        yield term.value, low, high


def _on_grids(
    scope: Scope, terms: Iterable[tuple[Expr, Node]], relation: str, values: list[float]
) -> Iterator[tuple[int, int, int]]:
    """The same for real numbers. Twice a point's slack allows for rounding."""
    terms = list(terms)
    least, most = sum(part.low for _, part in terms), sum(part.high for _, part in terms)
    for term, part in terms:
        if term.op == "state" and (table := scope.points_of(term)) and isfinite(most - least):
            ends = (min(values) - (most - part.high), max(values) - (least - part.low))
            below, above = (float(end) for end in ends)
            slack, points = table.points.slack, table.points.values
            low = 0 if "<" in relation else (points + 2 * slack).searchsorted(below)
            high = (
                len(points)
                if ">" in relation
                else (points - 2 * slack).searchsorted(above, "right")
            )
            yield term.value, int(low), int(high) - 1


def _addends(expr: Expr) -> list[Expr]:
    if expr.op == "call" and expr.value == "sum" and expr.args[0].op == "list":
        parts = expr.args[0].args
    elif expr.op == "sum" and "-" not in expr.value:
        parts = expr.args
    else:
        return [expr]
    return [addend for part in parts for addend in _addends(part)]
