"""Params and formulas, each checked after those that it reads."""

from collections.abc import Iterator

from mdpdsl.syntax.builtins import DISTRIBUTIONS, FUNCTIONS
from mdpdsl.syntax.check.resolver import Resolver
from mdpdsl.syntax.faults import shown
from mdpdsl.syntax.parse.tree import AstNode

_LOOPS = ("list_loop", "table_loop")


def in_dependency_order(resolver: Resolver) -> Iterator[AstNode]:
    """Every definition, after those that it reads. Cycles are reported and left out."""
    definitions = resolver.names.definitions
    finished: set[str] = set()
    for root in definitions:
        # A depth-first search without recursion, since a chain of params may be long.
        path = {} if root in finished else {root: _needs(definitions[root], definitions)}
        while path:
            name = next(reversed(path))
            needed = next(path[name], None)
            if needed is None:
                path.popitem()
                finished.add(name)
                if name not in resolver.faulty:
                    yield definitions[name]
            elif needed in path:
                if needed not in resolver.faulty:
                    _report_cycle(resolver, list(path), needed)
            elif needed not in finished:
                path[needed] = _needs(definitions[needed], definitions)


def _report_cycle(resolver: Resolver, path: list[str], first: str) -> None:
    cycle = path[path.index(first) :]
    if resolver.faulty.isdisjoint(cycle):
        steps = [shown(name) for name in cycle[:6]] + ["..."] * (len(cycle) > 6)
        hint = f"{' needs '.join([*steps, shown(first)])}; there is no recursion"
        span = resolver.names.definitions[first].args[0].span
        resolver.fail("circular-definition", f"{shown(first)} depends on itself", span, hint)
    resolver.faulty.update(cycle)


def _needs(definition: AstNode, definitions: dict[str, AstNode]) -> Iterator[str]:
    """The other definitions that it names, where no parameter or loop hides them."""
    pending = [(definition.args[1], frozenset(each.value for each in definition.args[2:]))]
    found: dict[str, None] = {}
    while pending:
        node, hidden = pending.pop()
        if node.kind in _LOOPS:
            *results, name, span = node.args
            pending += [(span, hidden), *((each, hidden | {name.value}) for each in results)]
            continue
        pending += [(each, hidden) for each in node.args]
        if node.kind == "name" and node.value in definitions and node.value not in hidden:
            found[node.value] = None
        elif node.kind == "call" and node.value in definitions:
            is_built_in = node.value in FUNCTIONS or node.value in DISTRIBUTIONS
            if len(definitions[node.value].args) > 2 or not is_built_in or not node.args:
                found[node.value] = None
    return iter(found)
