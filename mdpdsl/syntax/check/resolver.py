"""What the names and calls in an expression mean. Formulas are inlined where they are used."""

from collections.abc import Sequence
from math import inf

from mdpdsl.core.limits import Limits
from mdpdsl.syntax.builtins import DISTRIBUTIONS, FUNCTIONS, PARAMETER_TYPES, YIELD_TO_ACTIONS
from mdpdsl.syntax.check.expressions import Scope
from mdpdsl.syntax.check.hints import foreign_name_hint, usage
from mdpdsl.syntax.check.lists import ListChecker
from mdpdsl.syntax.check.names import Binding, NameTable
from mdpdsl.syntax.check.symbols import NO_ORIGIN, SymbolOrigin
from mdpdsl.syntax.check.typed import ERROR, READS_STEP, Typed, described
from mdpdsl.syntax.faults import counted, nearest, shown
from mdpdsl.syntax.parse.tree import AstNode
from mdpdsl.syntax.program import ACTION, DIRECTIONS, NUMBER, SYMBOL

# A built-in name that needs a declaration.
_NEEDS = {"step": "horizon", "state": "states", "cell": "grid", "cell_at": "grid"}
_NEEDS |= {"row": "grid", "col": "grid"}


class Resolver(ListChecker):
    def __init__(self, names: NameTable, limits: Limits, source_size: int) -> None:
        super().__init__(names, limits)
        self.params: dict[str, Typed] = {}
        self.faulty: set[str] = set()  # definitions that depend on themselves
        self.used: set[object] = set()  # the names of params, and the locals, that something reads
        self.block: AstNode | None = None  # the body that is being checked
        self._inlined: dict[tuple[object, ...], Typed] = {}
        # A formula may take long to inline though little of it is kept.
        self._most_visits = 2 * limits.expansion + 2 * source_size

    def _name(self, node: AstNode, scope: Scope) -> Typed:
        name, names = node.value, self.names
        if name in scope:
            if scope[name].op == "local":
                self.used.add(scope[name].value)
            return scope[name]
        if name in names.variables:
            return self.variable(names.variables[name], node.span)
        if name in names.definitions:
            return self._defined(node, [])
        if names.is_symbol(name):
            return self.symbol(name, node.span)
        if name == "inf" and name not in names.actions:
            return Typed("const", NUMBER, node.span, inf)
        if name == "step" and "horizon" in names.kinds:
            return Typed("step", NUMBER, node.span, reads=READS_STEP)
        return self._built_in_variable(node) or self._otherwise(node, scope)

    def _next(self, node: AstNode, scope: Scope) -> Typed:
        if binding := self.names.variables.get(node.value):
            return self.variable(binding, node.span, is_next=True)
        return self._built_in_variable(node) or self.not_a_variable(node, scope)

    def _built_in_variable(self, node: AstNode) -> Typed | None:
        names, is_next = self.names, node.kind == "next"
        if node.value == "state" and names.table:
            return self.variable(names.table, node.span, is_next)
        if node.value != "cell" or not names.grid:
            return None
        bindings = [names.variables.get(name) for name in ("row", "col")]
        place = [
            self.variable(binding, node.span, is_next) if binding else ERROR for binding in bindings
        ]
        return self._cell_at(node, place)

    def _cell_at(self, node: AstNode, place: list[Typed]) -> Typed:
        assert self.names.cells
        origin = SymbolOrigin(frozenset([self.names.cells]))
        return self.make("cell_at", SYMBOL, node.span, place, origin=origin)

    def settable(self, name: str) -> Binding | None:
        return self.names.variables.get(name) or (self.names.table if name == "state" else None)

    def _is_explained(self, code: str, name: str) -> bool:
        """Whether a fault that was already reported accounts for an unknown name."""
        names = self.names
        may_be_declared = name in names.skipped or (name in _NEEDS and not names.complete)
        return may_be_declared or names.faults.has(code, name)

    def not_a_variable(self, node: AstNode, scope: Scope) -> Typed:
        name, names = node.value, self.names
        if self._is_explained("not-a-variable", name):
            return ERROR
        hint = nearest(name, names.variables) or f"declare it: {shown(f'state {name}: 0..9')}"
        if name in scope or name in names.spans:
            hint = "only a state variable has a next value"
        elif name == "cell" and names.grid:
            hint = "change the cell with `move`, or set `row'` and `col'`"
        elif names.table:
            hint = "with `states`, the only variable is `state`"
        message = f"{shown(name)} is not a state variable"
        names.faults.add("not-a-variable", message, node.span, hint, about=name)
        return ERROR

    def _call(self, node: AstNode, scope: Scope) -> Typed:
        name, definition = node.value, self.names.definitions.get(node.value)
        is_built_in = name in FUNCTIONS or name in DISTRIBUTIONS
        if definition and (len(definition.args) > 2 or not is_built_in or not node.args):
            return self._defined(node, [self.check(each, scope) for each in node.args])
        if name in FUNCTIONS and (name != "cell_at" or self.names.grid):
            arguments = [self.check(each, scope) for each in node.args]
            may_be_action = name in YIELD_TO_ACTIONS and name in self.names.actions
            if not may_be_action or any(each.type.depth for each in arguments):
                return self._built_in(node, arguments)
        return self._otherwise(node, scope)

    def _otherwise(self, node: AstNode, scope: Scope) -> Typed:
        """A name that is no value and no function."""
        if node.value in self.names.actions:
            return self.action(node, scope)
        for argument in node.args:
            if argument.kind not in ("range", "set"):
                self.check(argument, scope)
        if node.kind == "call" and node.value in DISTRIBUTIONS:
            return self._table(node, scope)
        return self.unknown(node, scope)

    def unknown(self, node: AstNode, scope: Scope) -> Typed:
        name, names = node.value, self.names
        if self._is_explained("unknown-name", name):
            return ERROR
        message = f"{shown(name)} is not defined"
        if node.kind == "call" and (name in scope or name in names.spans):
            message = f"{shown(name)} is not a function"
            hint: str | None = "a product needs its `*`, and a list takes `[ ]`"
        elif name in _NEEDS:
            hint = f"it needs a `{_NEEDS[name]}` declaration"
        elif self.block and _declares(self.block, name):
            hint = "a local name is visible from its statement to the end of its own block"
        elif node.kind == "call":
            hint = foreign_name_hint(name) or nearest(name, [*FUNCTIONS, *names.definitions])
        elif name in FUNCTIONS or name in DISTRIBUTIONS:
            hint = f"declare it with `param`, or call the built-in `{name}(...)`"
        else:
            hint = foreign_name_hint(name) or nearest(name, [*DIRECTIONS, *names.spans, *scope])
        default = "declare it with `param`, `let` or `state`; a symbol in no domain takes quotes"
        names.faults.add("unknown-name", message, node.span, hint or default, about=name)
        return ERROR

    def takes(self, node: AstNode, parameters: Sequence[str]) -> bool:
        """Whether the call has as many arguments as it should."""
        if len(node.args) == len(parameters):
            return True
        message = f"{shown(node.value)} takes {counted(len(parameters), 'argument')}"
        message += f", not {len(node.args)}" if node.args else ""
        self.fail("argument-count", message, node.span, usage(node.value, parameters, node.args))
        return False

    def _defined(self, node: AstNode, arguments: list[Typed]) -> Typed:
        name = node.value
        definition = self.names.definitions[name]
        self.used.add(name)
        parameters = [each.value for each in definition.args[2:]]
        if name in self.faulty or not self.takes(node, parameters) or ERROR in arguments:
            return ERROR
        if definition.kind == "let":
            return self.inline(definition, arguments, node)
        value = self.params[name]
        if value is ERROR:
            return ERROR
        origin = value.origin._replace(overridable=True)
        return Typed("param", value.type, node.span, name, origin=origin)

    def inline(self, definition: AstNode, arguments: list[Typed], call: AstNode | None) -> Typed:
        key = (definition, self.in_start, *arguments)
        if key not in self._inlined:
            if call and self.visits > self._most_visits:
                too_many = self.limits.expansion + self.visits - self._most_visits
                self.limits.check("expansion", too_many, self.outermost(call.span))
            outer_calls = self.calls
            self.calls = [*outer_calls, call] if call and arguments else []
            scope = {
                each.value: value
                for each, value in zip(definition.args[2:], arguments, strict=True)
            }
            self._inlined[key] = self.check(definition.args[1], scope)
            self.calls = outer_calls
        return self._inlined[key]

    def _built_in(self, node: AstNode, arguments: list[Typed]) -> Typed:
        name = node.value
        parameters, result = FUNCTIONS[name]
        if name in ("min", "max") and len(arguments) > 1:
            parameters = ("x",) * len(arguments)
        if not self.takes(node, parameters):
            return ERROR
        if name == "len" and arguments[0].type.depth:
            name, items = self.without_filter(name, arguments[0])
            return self.make("call", result, node.span, [items], name)
        checked = []
        for parameter, value, written in zip(parameters, arguments, node.args, strict=True):
            wanted = PARAMETER_TYPES.get(parameter, NUMBER)
            if wanted.depth and value is not ERROR and not value.type.depth:
                hint = f"write `{name}({'x, ' * bool(parameters[1:])}[a, b, c])`"
                return self.mismatch(
                    value,
                    "a list",
                    written,
                    f"{'an' if parameters[1:] else 'the'} argument of `{name}`",
                    hint,
                )
            checked.append(self.expect(value, wanted, written, f"an argument of `{name}`"))
        if name == "cell_at":
            return self._cell_at(node, checked)
        name, checked[0] = self.without_filter(name, checked[0])
        origin = NO_ORIGIN
        if result == SYMBOL:
            checked = [self.direction(checked[0], node.args[0])]
            origin = SymbolOrigin(frozenset([self.symbols.directions]))
        return self.make("call", result, node.span, checked, name, origin)

    def direction(self, symbol: Typed, node: AstNode) -> Typed:
        """Refuse a symbol that is never a direction."""
        enums, literals, _ = symbol.origin
        ids = literals.union(*(enum.position.keys() & range(4) for enum in enums))
        if symbol is ERROR or not ids.isdisjoint(self.symbols.directions.ids):
            return symbol
        hint = "the directions are `up`, `right`, `down` and `left`"
        return self.fail("not-a-direction", "this is never a direction", node.span, hint)

    def action(self, node: AstNode, scope: Scope) -> Typed:
        """A result of a policy. There, an action hides any other name."""
        if node.kind == "if":
            self.nesting += 1
            self.limits.check("nesting", self.nesting, node.span)
            results = [self.action(each, scope) for each in (*node.args[1::2], node.args[-1])]
            self.nesting -= 1
            return self.choice(node, scope, results)
        is_named = node.kind in ("name", "string", "call")
        signature = self.names.actions.get(node.value) if is_named else None
        if is_named and not signature and node.value not in self.names.definitions:
            if node.value in self.names.skipped:
                return ERROR
            hint = nearest(node.value, self.names.actions) or "a policy names a declared action"
            return self.fail(
                "unknown-action", f"{shown(node.value)} is not an action", node.span, hint
            )
        if not signature:
            return self.typed(node, scope, ACTION, "the result of a policy")
        if not self.takes(node, [binding.name for binding in signature.arguments]):
            return ERROR
        arguments = [
            self.stored_in(
                binding, self.check(each, scope), each, f"the argument {shown(binding.name)}"
            )
            for binding, each in zip(signature.arguments, node.args, strict=True)
        ]
        return self.make("action", ACTION, node.span, arguments, signature.position)

    def stored_in(self, binding: Binding, value: Typed, node: AstNode, what: str) -> Typed:
        """`binding.type` may be that of a part of an array."""
        if binding.type and binding.type.depth > value.type.depth and value is not ERROR:
            hint = f"{shown(binding.name)} is an array: give a list, with a value for each element"
            return self.mismatch(value, described(binding.type), node, what, hint)
        return self.expect(value, binding.type, node, what) if binding.type else ERROR


def _declares(block: AstNode, name: str) -> bool:
    locals = (node.args[0] for node in block.walk() if node.kind in ("let", "draw"))
    return any(each.kind == "name" and each.value == name for each in locals)
