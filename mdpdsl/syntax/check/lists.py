"""The types of lists, of arrays and of what a loop runs over."""

from collections.abc import Sequence

from mdpdsl.syntax.check.expressions import ExpressionChecker, Scope
from mdpdsl.syntax.check.names import WrittenAxis
from mdpdsl.syntax.check.symbols import SymbolOrigin
from mdpdsl.syntax.check.typed import ERROR, Typed
from mdpdsl.syntax.parse.tree import AstNode
from mdpdsl.syntax.program import BOOL, DIRECTIONS, NUMBER, SYMBOL, ArrayAxis, Local, Type

_LIST = "a list is declared as in `param prices = [4, 5, 7]`"
# What an element that a filter leaves out counts as, in the functions that take any filter.
_NEUTRAL = {"sum": 0, "len": 0, "any": False, "all": True}
AMBIGUOUS_INDEX = (
    "ambiguous-index",
    "this symbol has no single position in a domain, so it cannot index a list",
    "index with a state variable or an argument, or choose with `if`",
)


class ListChecker(ExpressionChecker):
    needs_unrolling = False

    def collection(self, node: AstNode, scope: Scope) -> Typed:
        """What follows the `in` of a loop, as a list."""
        if node.kind == "range":
            return self.make("range", Type("number", 1), node.span, self.ends(node, scope))
        self.needs_unrolling = True
        if self.means_directions(node, scope):
            symbols = [AstNode("string", node.span, (), each) for each in DIRECTIONS]
            node = AstNode("list", node.span, symbols)
        value = self._list(node, scope) if node.kind == "set" else self.check(node, scope)
        if value is ERROR or value.type.depth:
            return value
        hint = "write a range such as `1..n`, a list or an array"
        return self.mismatch(value, "a range or a list", node, "what a loop runs over", hint)

    def means_directions(self, node: AstNode, scope: Scope) -> bool:
        is_hidden = "direction" in scope or "direction" in self.names.spans
        return node.kind == "name" and node.value == "direction" and not is_hidden

    def loop(self, name: AstNode, collection: Typed, scope: Scope) -> tuple[Local, Scope]:
        """The local that runs over a collection, and the scope inside the loop."""
        type = collection.type._replace(depth=max(collection.type.depth - 1, 0))
        local = Local(name.value, type, name.span)
        use = Typed("local", type, name.span, local, origin=collection.origin)
        return local, {**scope, name.value: ERROR if collection is ERROR else use}

    def axes(
        self, written: Sequence[WrittenAxis], scope: Scope
    ) -> tuple[tuple[ArrayAxis, ...], Scope]:
        """An array's axes, and the scope in which their indices have names."""
        axes = []
        for name, indices, enum in written:
            self.needs_unrolling = True
            if enum:
                origin = SymbolOrigin(frozenset([enum]))
                values = Typed("const", Type("symbol", 1), indices.span, enum.ids, origin=origin)
            else:
                values = self.collection(indices, scope)
            local, scope = self.loop(name, values, scope)
            axes.append(ArrayAxis(local, values))
        return tuple(axes), scope

    def _list(self, node: AstNode, scope: Scope) -> Typed:
        self.limits.check("list_size", len(node.args), node.span)
        elements = [self.check(each, scope) for each in node.args]
        common = self.unify(elements, node.args, "each element of a list") if elements else NUMBER
        if not common:
            return ERROR
        type, origin = self._list_of(common, node), self.origin_of(common, elements)
        if all(each.op == "const" for each in elements):
            values = tuple(each.value for each in elements)
            return Typed("const", type, node.span, values, origin=origin)
        return self.make("list", type, node.span, elements, origin=origin)

    def _list_loop(self, node: AstNode, scope: Scope) -> Typed:
        written, *filters, name, among = node.args
        collection = self.collection(among, scope)
        local, inner = self.loop(name, collection, scope)
        element = self.check(written, inner)
        tests = [self.typed(each, inner, BOOL, "what follows `if`") for each in filters]
        type = self._list_of(element.type, node)
        if collection.op == "range" and not tests:
            args = [element, *collection.operands]
            return self.make("for", type, node.span, args, local, element.origin)
        self.needs_unrolling = True
        args = [element, collection, *tests]
        return self.make("each", type, node.span, args, local, element.origin)

    def without_filter(self, function: str, items: Typed) -> tuple[str, Typed]:
        """A call that gives the same, on a list whose length does not depend on a filter."""
        if function not in _NEUTRAL or items.op != "each" or len(items.args) < 3:
            return function, items
        element, collection, test = items.operands
        if function == "len":
            function, element = "sum", Typed("const", NUMBER, items.span, 1)
        type = NUMBER if function == "sum" else BOOL
        neutral = Typed("const", type, items.span, _NEUTRAL[function])
        args = [self.make("if", type, element.span, [test, element, neutral]), collection]
        return function, self.make("each", type._replace(depth=1), items.span, args, items.value)

    def _list_of(self, element: Type, node: AstNode) -> Type:
        self.limits.check("nesting", element.depth + 1, node.span)
        return Type(element.kind, element.depth + 1)

    def _indexed(self, node: AstNode, scope: Scope) -> Typed:
        items = self.check(node, scope)
        if items is ERROR or items.type.depth:
            return items
        return self.mismatch(items, "a list", node, "what stands before `[`", _LIST)

    def _index(self, node: AstNode, scope: Scope) -> Typed:
        items = self._indexed(node.args[0], scope)
        position = self.subscript(node.args[1], scope, items.op not in ("const", "param"))
        type = Type(items.type.kind, items.type.depth - 1)
        return self.make("index", type, node.span, [items, position], origin=items.origin)

    def _slice(self, node: AstNode, scope: Scope) -> Typed:
        self.needs_unrolling = True
        items = self._indexed(node.args[0], scope)
        args = [items, *self.ends(node.args[1], scope)]
        return self.make("slice", items.type, node.span, args, origin=items.origin)

    def subscript(self, node: AstNode, scope: Scope, may_be_array: bool) -> Typed:
        index = self.check(node, scope)
        if index.type != SYMBOL:
            return self.expect(index, NUMBER, node, "an index")
        enum = self.symbols.index_order(index.origin)
        if enum or (may_be_array and self.names.has_symbol_axes):
            return self.make("position", NUMBER, node.span, [index], enum and enum.ids)
        return self.fail(*AMBIGUOUS_INDEX[:2], node.span, AMBIGUOUS_INDEX[2])
