"""What a model declares. All names are collected first, as declarations may come in any order."""

from collections.abc import Iterable
from typing import NamedTuple

from mdpdsl.core.diagnostics import Span
from mdpdsl.model.mdp import Grid
from mdpdsl.syntax.check.grids import read_grid
from mdpdsl.syntax.check.symbols import NO_ORIGIN, Family, Origin, Symbols
from mdpdsl.syntax.faults import Faults, shown
from mdpdsl.syntax.parse.tree import Node
from mdpdsl.syntax.program import BOOL, DIRECTIONS, NUMBER, SYMBOL, Type

_DOMAINS = "a domain is `LOW..HIGH`, `bool`, `{a, b, c}` or `direction`"


class Slot(NamedTuple):
    """A state variable or an action's argument. A faulty domain leaves it without a type."""

    name: str
    span: Span
    position: int
    type: Type | None
    domain: Node
    family: Family | None = None

    @property
    def origin(self) -> Origin:
        return Origin(frozenset([self.family])) if self.family else NO_ORIGIN


class Signature(NamedTuple):
    position: int
    arguments: list[Slot]


class Names:
    """`skipped` has the words of statements that did not parse, which may declare anything."""

    def __init__(self, declarations: list[Node], skipped: set[str] | None, faults: Faults) -> None:
        self.faults = faults
        self.complete = skipped is None
        self.skipped = skipped or set()
        self.symbols = Symbols()
        self.spans: dict[str, Span] = {}  # of every param, formula, variable and symbol
        self.definitions: dict[str, Node] = {}
        self.slots: list[Slot] = []
        self.variables: dict[str, Slot] = {}
        self.signatures: list[Signature] = []
        self.actions: dict[str, Signature] = {}
        self.table: Slot | None = None  # the variable of `states`
        self.grid: Grid | None = None
        self.cells: Family | None = None
        self.kinds = {node.kind for node in declarations}
        self._action_spans: dict[str, Span] = {}
        for node in declarations:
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

    def _collect_param(self, node: Node) -> None:
        name = node.args[0]
        if self.claim(name.value, name.span, self.spans):
            self.definitions[name.value] = node
        own: dict[str, Span] = {}
        for parameter in node.args[2:]:
            self.claim(parameter.value, parameter.span, own)

    _collect_let = _collect_param

    def _collect_state(self, node: Node) -> None:
        self._add_variable(self._slot(node, len(self.slots)))

    def _add_variable(self, slot: Slot) -> None:
        if self.claim(slot.name, slot.span, self.spans):
            self.variables[slot.name] = slot
            self.slots.append(slot)

    def _collect_states(self, node: Node) -> None:
        family = self._family(node.args)
        if not self.table:
            self.table = Slot("state", node.span, len(self.slots), SYMBOL, node, family)
            self.slots.append(self.table)

    def _collect_grid(self, node: Node) -> None:
        if self.grid:
            return
        self.grid = read_grid(node, self.faults)
        self.cells = self.symbols.declare(sorted({"#"}.union(*self.grid.rows)), ordered=False)
        for name, size in (("row", len(self.grid.rows)), ("col", len(self.grid.rows[0]))):
            ends = [Node("const", node.span, (), end) for end in (0, size - 1)]
            domain = Node("range", node.span, ends)
            self._add_variable(Slot(name, node.span, len(self.slots), NUMBER, domain))

    def _collect_action(self, node: Node) -> None:
        name = node.args[0]
        arguments = [self._slot(each, place) for place, each in enumerate(node.args[3:])]
        self.signatures.append(Signature(len(self.signatures), arguments))
        stands_in = name.value == "" and not self.complete  # for a heading that did not parse
        if not stands_in and self.claim(name.value, name.span, self._action_spans):
            self.actions[name.value] = self.signatures[-1]

    def _slot(self, node: Node, position: int) -> Slot:
        name, domain = node.args
        slot = Slot(name.value, name.span, position, None, domain)
        if domain.kind == "range":
            return slot._replace(type=NUMBER)
        if domain.kind == "name" and domain.value == "bool":
            return slot._replace(type=BOOL)
        if domain.kind == "name" and domain.value == "direction":
            return slot._replace(type=SYMBOL, family=self.symbols.declare(DIRECTIONS))
        if domain.kind == "set" and all(each.kind in ("name", "string") for each in domain.args):
            return slot._replace(type=SYMBOL, family=self._family(domain.args))
        hint = _DOMAINS
        if domain.kind == "set":
            hint = "braces hold symbols: for numbers write `LOW..HIGH`, and index a list with it"
        elif domain.kind == "list":
            hint = "write `LOW..HIGH` for numbers, or `{a, b, c}` for symbols"
        self.skipped.update(each.value for each in domain.walk() if each.kind == "name")
        self.faults.add("bad-domain", "this is not a domain", domain.span, hint)
        return slot

    def _family(self, members: Iterable[Node]) -> Family:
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
