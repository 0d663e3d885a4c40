"""What a model declares. All names are collected first, as declarations may come in any order."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from mdpdsl.core.diagnostics import Span
from mdpdsl.model.mdp import Grid
from mdpdsl.syntax.check.grids import read_grid
from mdpdsl.syntax.check.symbols import NO_ORIGIN, Enumeration, SymbolOrigin, Symbols
from mdpdsl.syntax.faults import Faults, shown
from mdpdsl.syntax.parse.tree import AstNode
from mdpdsl.syntax.program import BOOL, DIRECTIONS, NUMBER, SYMBOL, Type

_DOMAINS = "a domain is `LOW..HIGH`, `bool`, `{a, b, c}`, `direction` or a list of numbers"


class WrittenAxis(NamedTuple):
    """`[i in 1..n]` or `[{a, b}]`. Without a name of its own, the index is called ""."""

    name: AstNode
    indices: AstNode
    enum: Enumeration | None


class Binding(NamedTuple):
    """A state variable or an action's argument. A faulty domain leaves it without a type."""

    name: str
    span: Span
    position: int
    type: Type | None
    domain: AstNode
    enum: Enumeration | None = None
    axes: tuple[WrittenAxis, ...] = ()  # of an array

    @property
    def origin(self) -> SymbolOrigin:
        return SymbolOrigin(frozenset([self.enum])) if self.enum else NO_ORIGIN


class Signature(NamedTuple):
    position: int
    arguments: list[Binding]


def names_an_index(node: AstNode) -> bool:
    """Whether it reads `NAME in ...`."""
    return node.kind == "in" and node.value == "in" and node.args[0].kind == "name"


class NameTable:
    """`skipped` has the words of statements that did not parse, which may declare anything."""

    def __init__(
        self, declarations: list[AstNode], skipped: set[str] | None, faults: Faults
    ) -> None:
        self.faults = faults
        self.complete = skipped is None
        self.skipped = skipped or set()
        self.symbols = Symbols()
        self.spans: dict[str, Span] = {}  # of every param, formula, variable and symbol
        self.definitions: dict[str, AstNode] = {}
        self.bindings: list[Binding] = []
        self.variables: dict[str, Binding] = {}
        self.signatures: list[Signature] = []
        self.actions: dict[str, Signature] = {}
        self.table: Binding | None = None  # the variable of `states`
        self.grid: Grid | None = None
        self.cells: Enumeration | None = None
        self.kinds = {node.kind for node in declarations}
        self.by_kind: dict[str, list[AstNode]] = defaultdict(list)
        self.has_symbol_axes = False
        self._defined = {n.args[0].value for n in declarations if n.kind in ("param", "let")}
        self._action_spans: dict[str, Span] = {}
        for node in declarations:
            self.by_kind[node.kind].append(node)
            if collect := getattr(self, f"_collect_{node.kind}", None):
                collect(node)

    def may_have(self, kind: str) -> bool:
        """Whether there is such a declaration, or a faulty statement that was meant as one."""
        return kind in self.kinds or not self.complete

    def duplicate(self, name: str, span: Span, first: Span, hint: str | None = None) -> None:
        message = f"{shown(name)} is declared twice"
        where = f"the other is on line {first.line}"
        self.faults.add("duplicate-name", message, span, f"{where}: {hint or 'rename one of them'}")

    def claim(self, name: str, span: Span, spans: dict[str, Span]) -> bool:
        if name in spans:
            self.duplicate(name, span, spans[name])
            return False
        spans[name] = span
        return True

    def _collect_param(self, node: AstNode) -> None:
        name = node.args[0]
        if self.claim(name.value, name.span, self.spans):
            self.definitions[name.value] = node
        own: dict[str, Span] = {}
        for parameter in node.args[2:]:
            self.claim(parameter.value, parameter.span, own)

    _collect_let = _collect_param

    def _collect_state(self, node: AstNode) -> None:
        self._add_variable(self._binding(node, len(self.bindings)))

    def _add_variable(self, binding: Binding) -> None:
        if self.claim(binding.name, binding.span, self.spans):
            self.variables[binding.name] = binding
            self.bindings.append(binding)

    def _collect_states(self, node: AstNode) -> None:
        enum = self._enum(node.args)
        if not self.table:
            self.table = Binding("state", node.span, len(self.bindings), SYMBOL, node, enum)
            self.bindings.append(self.table)

    def _collect_grid(self, node: AstNode) -> None:
        if self.grid:
            return
        self.grid = read_grid(node, self.faults)
        self.cells = self.symbols.declare(sorted({"#"}.union(*self.grid.rows)), ordered=False)
        for name, size in (("row", len(self.grid.rows)), ("col", len(self.grid.rows[0]))):
            ends = [AstNode("const", node.span, (), end) for end in (0, size - 1)]
            domain = AstNode("range", node.span, ends)
            self._add_variable(Binding(name, node.span, len(self.bindings), NUMBER, domain))

    def _collect_action(self, node: AstNode) -> None:
        name = node.args[0]
        arguments = [self._binding(each, place) for place, each in enumerate(node.args[3:])]
        self.signatures.append(Signature(len(self.signatures), arguments))
        stands_in = name.value == "" and not self.complete  # for a heading that did not parse
        if not stands_in and self.claim(name.value, name.span, self._action_spans):
            self.actions[name.value] = self.signatures[-1]

    def _binding(self, node: AstNode, position: int) -> Binding:
        name, domain, *indices = node.args
        binding = self._with_domain(Binding(name.value, name.span, position, None, domain))
        axes = self.axes(indices)
        if axes is None or binding.type is None:
            return binding._replace(type=None)
        return binding._replace(type=binding.type._replace(depth=len(axes)), axes=axes)

    def axes(self, written: Iterable[AstNode]) -> tuple[WrittenAxis, ...] | None:
        """None if one of them is faulty."""
        axes = []
        for node in written:
            name, indices = node.args if names_an_index(node) else (None, node)
            enum = self._symbols_of(indices)
            if not enum and indices.kind != "range":
                self.skipped.update(each.value for each in node.walk() if each.kind == "name")
                hint = "write `[1..n]`, `[i in 0..n - 1]` or `[{gold, basic}]`"
                message = "an array's indices are a range or a set of symbols"
                self.faults.add("bad-indices", message, indices.span, hint)
                return None
            self.has_symbol_axes |= bool(enum)
            axes.append(WrittenAxis(name or AstNode("name", node.span, (), ""), indices, enum))
        return tuple(axes)

    def _symbols_of(self, node: AstNode) -> Enumeration | None:
        if node.kind == "name" and node.value == "direction":
            return self.symbols.declare(DIRECTIONS)
        if node.kind == "set" and all(each.kind in ("name", "string") for each in node.args):
            return self._enum(node.args)
        return None

    def _with_domain(self, binding: Binding) -> Binding:
        domain = binding.domain
        if domain.kind == "range":
            return binding._replace(type=NUMBER)
        if domain.kind == "name" and domain.value == "bool":
            return binding._replace(type=BOOL)
        if enum := self._symbols_of(domain):
            return binding._replace(type=SYMBOL, enum=enum)
        if self._may_be_points(domain):
            return binding._replace(type=NUMBER)
        hint = _DOMAINS
        if domain.kind == "set":
            hint = (
                "braces hold symbols: for numbers write `LOW..HIGH`, or a list such as `[1, 2, 5]`"
            )
        elif domain.kind == "list":
            hint = "square brackets hold numbers: for symbols write `{a, b, c}`"
        self.skipped.update(each.value for each in domain.walk() if each.kind == "name")
        self.faults.add("bad-domain", "this is not a domain", domain.span, hint)
        return binding

    def _may_be_points(self, domain: AstNode) -> bool:
        """Whether it is worth checking as a list of numbers."""
        if domain.kind == "list":
            words = [each for each in domain.args if each.kind in ("name", "string")]
            return len(words) < len(domain.args) or all(map(self._may_be_points, words))
        if domain.kind == "name":
            return domain.value in self._defined or domain.value in self.skipped
        if domain.kind == "const":
            return isinstance(domain.value, tuple)
        return domain.kind in ("list_loop", "call", "index", "slice", "if")

    def _enum(self, members: Iterable[AstNode]) -> Enumeration:
        own: dict[str, Span] = {}
        for member in members:
            text = member.value
            is_symbol = text not in self.definitions and text not in self.variables
            if not self.claim(text, member.span, own):
                continue
            if is_symbol and member.kind == "name":
                self.spans.setdefault(text, member.span)
            elif member.kind == "name":  # in quotes, it cannot be mistaken for the other name
                self.duplicate(text, member.span, self.spans[text])
        return self.symbols.declare(own)

    def is_symbol(self, name: str) -> bool:
        return name in self.symbols.declared or name in DIRECTIONS
