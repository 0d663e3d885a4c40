"""The right side of `~`."""

from collections.abc import Callable
from typing import NamedTuple

from mdpdsl.syntax.builtins import DISTRIBUTIONS, PARAMETER_TYPES, RANGE
from mdpdsl.syntax.check.expressions import Scope
from mdpdsl.syntax.check.hints import usage
from mdpdsl.syntax.check.resolver import Resolver
from mdpdsl.syntax.check.typed import ERROR, Typed
from mdpdsl.syntax.faults import nearest, shown
from mdpdsl.syntax.parse.tree import AstNode
from mdpdsl.syntax.program import DIRECTIONS, NUMBER, Distribution, Type

type ValueCheck = Callable[[AstNode, Scope], Typed]


class TypedDraw(NamedTuple):
    """`value` stands for what is drawn: it has its type and origin, and all that the draw reads."""

    distribution: Distribution
    value: Typed


def check_draw(
    resolver: Resolver,
    node: AstNode,
    scope: Scope,
    check_value: ValueCheck,
    has_domain: bool = False,
) -> TypedDraw:
    """`check_value` checks each value of a table. `has_domain` is true if it sets a variable."""
    node = _as_table(resolver, node, scope) or node
    if node.kind in ("table", "table_loop"):
        return _table(resolver, node, scope, check_value)
    definition = resolver.names.definitions.get(node.value) if node.kind == "call" else None
    is_hidden = definition and len(definition.args) > 2
    if node.kind == "call" and node.value in DISTRIBUTIONS and not is_hidden:
        return _named(resolver, node, scope, has_domain)
    message = "this is not a distribution"
    hint = (
        "write `=` for a plain value, or draw from `{value: chance, ...}`, `poisson(4)` and so on"
    )
    if node.kind == "if":
        hint = "draw in each branch: `if c { x' ~ ... } else { x' ~ ... }`"
    if node.kind in ("call", "name") and not definition:
        message = f"{shown(node.value)} is not a distribution"
        hint = nearest(node.value, DISTRIBUTIONS) or hint
        if node.value in DISTRIBUTIONS:
            hint = usage(node.value, DISTRIBUTIONS[node.value][0], [])
    return _error(resolver.fail("not-a-distribution", message, node.span, hint))


def _error(value: Typed = ERROR) -> TypedDraw:
    return TypedDraw(Distribution("table", (), value.span), value)


def _as_table(resolver: Resolver, node: AstNode, scope: Scope) -> AstNode | None:
    """`uniform({a, b})` and `uniform(direction)` are short for tables."""
    if node.kind != "call" or node.value != "uniform" or len(node.args) != 1:
        return None
    among = node.args[0]
    if "uniform" in resolver.names.definitions:
        return None
    if among.kind == "set":
        values = among.args
    elif among.value == "direction" and "direction" not in {*scope, *resolver.names.variables}:
        values = [AstNode("string", among.span, (), each) for each in DIRECTIONS]
    else:
        return None
    chance = AstNode("const", among.span, (), 1 / len(values))
    return AstNode("table", node.span, [part for value in values for part in (value, chance)])


def _table(resolver: Resolver, node: AstNode, scope: Scope, check_value: ValueCheck) -> TypedDraw:
    name, entries, local = "table", node.args, None
    ends: list[Typed] = []
    if node.kind == "table_loop":
        entries, among = node.args[:2], resolver.collection(node.args[3], scope)
        local, scope = resolver.loop(node.args[2], among, scope)
        is_range = among.op == "range"
        name, ends = ("table_for", list(among.operands)) if is_range else ("table_each", [among])
    values = [check_value(each, scope) for each in entries[::2]]
    chances = [resolver.typed(each, scope, NUMBER, "a probability") for each in entries[1::2]]
    type = resolver.unify(values, entries[::2], "each value of a distribution")
    if not type:
        return _error()
    if type.depth:
        hint = "draw an index, and look the list up with it"
        return _error(resolver.mismatch(values[0], "one value", entries[0], "a draw", hint))
    args = [part for entry in zip(values, chances, strict=True) for part in entry] + ends
    drawn = resolver.make("draw", type, node.span, args, origin=resolver.origin_of(type, values))
    return TypedDraw(Distribution(name, drawn.args, node.span, local), drawn)


def _named(resolver: Resolver, node: AstNode, scope: Scope, has_domain: bool) -> TypedDraw:
    parameters, type = DISTRIBUTIONS[node.value]
    if has_domain and parameters[2:] == (RANGE,) and len(node.args) == 2:
        parameters = parameters[:2]
    if not resolver.takes(node, parameters):
        return _error()
    resolver.needs_unrolling |= node.value == "multinomial"
    args: list[Typed] = []
    for parameter, written in zip(parameters, node.args, strict=True):
        what = f"`{parameter}` of `{node.value}`"
        if parameter != RANGE:
            wanted: Type = PARAMETER_TYPES.get(parameter, NUMBER)
            args.append(resolver.typed(written, scope, wanted, what))
        elif written.kind == "range":
            args += resolver.ends(written, scope)
        else:
            message = f"`{node.value}` needs a range here"
            hint = usage(node.value, parameters, [])
            args.append(resolver.fail("wrong-type", message, written.span, hint))
    drawn = resolver.make("draw", type, node.span, args)
    return TypedDraw(Distribution(node.value, drawn.args, node.span), drawn)
