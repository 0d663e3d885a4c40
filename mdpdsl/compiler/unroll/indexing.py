"""Taking lists and arrays apart: their lengths, their entries, and indices that may be wrong."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from mdpdsl.compiler.graph.deferred import ErrorKind
from mdpdsl.compiler.graph.lists import BAD_INDEX
from mdpdsl.compiler.unroll.values import (
    Alternatives,
    Definite,
    Elements,
    FlatBuilder,
    FlatExpr,
    Value,
    across,
    element_type,
    joined,
)
from mdpdsl.core.diagnostics import Span, fault
from mdpdsl.core.limits import Limits
from mdpdsl.syntax.check.lists import AMBIGUOUS_INDEX
from mdpdsl.syntax.faults import counted, listing, shown
from mdpdsl.syntax.parse.literals import spell
from mdpdsl.syntax.program import BOOL, SYMBOL, Local, Program


class Indexer(FlatBuilder):
    def __init__(self, program: Program, limits: Limits) -> None:
        super().__init__(program, limits)
        self.symbols = program.symbols
        self.definitions: dict[Local, FlatExpr] = {}  # of the locals that are lists

    def size(self, items: Value) -> int | None:
        """The length of a list or a range, if it is always the same."""
        if isinstance(items, Elements):
            return len(items.entries)
        if isinstance(items, Alternatives):
            return _common(set(map(self.size, items.values)))
        args = items.operands
        if items.op in ("range", "for"):
            low, high = (self.known(self.whole(end)) for end in args[-2:])
            return None if None in (low, high) else max(int(high - low + 1), 0)
        if items.op == "list":
            return len(args)
        if items.op == "if":
            return _common(set(map(self.size, (*args[1::2], args[-1]))))
        if items.op == "checked" or (items.op == "call" and items.value == "normalize"):
            return self.size(args[0])
        if items.op == "local":
            return self.size(self.definitions[items.value])
        return self._size_in_table(items)

    def _size_in_table(self, items: FlatExpr) -> int | None:
        """Of a constant list, or of any row of a constant table such as `chances[day]`."""
        table, depth = items, 0
        while table.op == "index" and not table.is_closed:
            table, depth = table.operands[0], depth + 1
        if not (node := self.evaluated(table)):
            return None
        rows = node.value
        starts, lengths = np.ravel(rows.start), np.ravel(rows.length)
        for _ in range(depth):
            rows = rows.items
            inner = np.arange(lengths.sum()) + (starts - lengths.cumsum() + lengths).repeat(lengths)
            starts, lengths = rows.start[inner], rows.length[inner]
        return _common(set(np.unique(lengths).tolist()))

    def entries(self, items: Value, count: int, span: Span) -> Iterator[Value]:
        """Of a list or a range that has this length."""
        self.spend(count, span)
        if isinstance(items, FlatExpr) and items.op == "range":
            low = int(self.known(self.whole(items.operands[0])))
            return (self.number(low + place, items.span) for place in range(count))
        return (across(items, partial(self._entry, place)) for place in range(count))

    def _entry(self, place: int, items: Definite) -> Value:
        if isinstance(items, Elements):
            return self.at(items, place)
        return self.folded(self._look_up(items, self.number(place, items.span), items.span))

    def folded(self, expr: FlatExpr) -> FlatExpr:
        """A literal in place of a single constant, so that it is not evaluated at each use."""
        if expr.op == "const" or expr.type.depth or not (node := self.evaluated(expr)):
            return expr
        if node.zero_snapped:
            return expr
        return FlatExpr("const", expr.type, expr.span, node.value.item())

    def _look_up(self, items: FlatExpr, index: FlatExpr, span: Span) -> FlatExpr:
        return self.make("index", element_type(items.type), span, [items, _by_domain(index)])

    def index(self, items: Definite, index: FlatExpr, span: Span) -> Value:
        if isinstance(items, FlatExpr):
            return self._look_up(items, index, span)
        key, count = self.key(items, index), len(items.entries)
        if (place := self.place(items, key)) is not None:
            return self.whole_evaluated(self.at(items, place, span), items)
        error, details = self.bad_index(items, key)
        if key.is_closed or not count:
            return self.failure(element_type(items.type), error, span, *details)
        tests, is_inside = self.tests(items, key), self.is_inside(items, key)

        def pick(entries: list[FlatExpr]) -> FlatExpr:
            self.spend(count, span)
            args = [part for pair in zip(tests, entries, strict=True) for part in pair]
            chosen = self.make("if", entries[0].type, span, [*args[:-2], args[-1]])
            return self.checked(chosen, is_inside, error, span, *details)

        entries = [self.at(items, place, span) for place in range(count)]
        return self.whole_evaluated(joined(entries, pick), items)

    def whole_evaluated(self, part: Value, items: Definite) -> Value:
        """`part` with the errors of all `items`, since a list is evaluated before it is used."""
        if isinstance(items, Elements):
            if items.is_evaluated:
                return part
        elif items.op in ("range", "local") or self.evaluated(items):
            return part
        whole = self.flat(items)
        return joined([part], lambda parts: self.despite(parts[0], whole))

    def key(self, items: Elements, index: FlatExpr) -> FlatExpr:
        """What tells the entries apart: a symbol, or else an integer."""
        if items.symbols is not None and index.op == "position":
            return index.operands[0]
        return self.whole(_by_domain(index))

    def _keys(self, items: Elements, key: FlatExpr) -> tuple[int, ...] | range:
        if items.symbols is not None and key.type == SYMBOL:
            return items.symbols
        return range(items.first, items.first + len(items.entries))

    def place(self, items: Elements, key: FlatExpr) -> int | None:
        """None unless the key is constant and belongs to an entry."""
        value, keys = self.known(key), self._keys(items, key)
        return keys.index(value) if value is not None and value in keys else None

    def tests(self, items: Elements, key: FlatExpr) -> list[FlatExpr]:
        """For each entry, whether the key is its own."""
        self.spend(2 * len(items.entries), key.span)
        keys = self._keys(items, key)
        return [self.equal(key, FlatExpr("const", key.type, key.span, each)) for each in keys]

    def is_inside(self, items: Elements, key: FlatExpr) -> FlatExpr:
        keys = self._keys(items, key)
        op, values = "in_set", keys
        if isinstance(keys, range):
            op, values = "in_range", (keys.start, keys.stop - 1)
        members = [FlatExpr("const", key.type, key.span, each) for each in values]
        return self.make(op, BOOL, key.span, [key, *members])

    def bad_index(self, items: Elements, key: FlatExpr) -> tuple[ErrorKind, list[FlatExpr]]:
        """The error, and its details."""
        if not items.name:
            return BAD_INDEX, [key, self.number(len(items.entries), key.span)]
        keys, name, symbols = self._keys(items, key), shown(items.name), self.symbols
        is_symbol = not isinstance(keys, range)

        def message(index: int) -> str:
            if is_symbol:
                own = listing([shown(spell(symbols[each])) for each in keys])
                return f"{name} has no index {shown(spell(symbols[index]))}: it has {own}"
            own = f"its indices are {keys[0]}..{keys[-1]}" if keys else "it is empty"
            return f"{name} has no index {index}: {own}"

        return ErrorKind("bad-index", message, "rule the case out with `if` or `when`"), [key]

    def fitted(self, items: Value, target: Elements, name: str) -> Value:
        """A list that fails unless it has the length of `target`."""
        count = len(target.entries)

        def fit(items: Definite) -> Value:
            if isinstance(items, Elements) and len(items.entries) == count:
                return items
            whole, wanted = self.flat(items), f"{shown(name)} has {counted(count, 'element')}"
            error = ErrorKind(
                "wrong-length",
                lambda found: f"{wanted}, but this list has {found}",
                "give one value for each element, or set them one by one",
            )
            length = self.length(whole)
            fits = self.equal(length, self.number(count, whole.span))
            return self.checked(whole, fits, error, whole.span, length)

        return across(items, fit)


def _common(sizes: set[int | None]) -> int | None:
    return sizes.pop() if len(sizes) == 1 else None


def _by_domain(index: FlatExpr) -> FlatExpr:
    """An index of what has no symbols of its own."""
    if index.op == "position" and index.value is None:
        raise fault(*AMBIGUOUS_INDEX[:2], index.span, AMBIGUOUS_INDEX[2])
    return index
