"""The symbols of a model, and which of them an expression may hold."""

from collections.abc import Iterable
from typing import NamedTuple

from mdpdsl.syntax.faults import listing, nearest, shown
from mdpdsl.syntax.parse.literals import spell
from mdpdsl.syntax.program import DIRECTIONS


class Enumeration:
    """The symbols of one domain, in order. The cells of a grid have no order."""

    def __init__(self, ids: tuple[int, ...], ordered: bool = True) -> None:
        self.ids = ids
        self.ordered = ordered
        self.position = {symbol: place for place, symbol in enumerate(ids)}


class SymbolOrigin(NamedTuple):
    """Where the values of an expression come from: domains, and symbols written out."""

    enums: frozenset[Enumeration] = frozenset()
    literals: frozenset[int] = frozenset()
    overridable: bool = False  # a param is among them, so a caller may bring any other symbol


NO_ORIGIN: SymbolOrigin = SymbolOrigin()


def merged(origins: Iterable[SymbolOrigin]) -> SymbolOrigin:
    enums, literals, overridable = zip(NO_ORIGIN, *origins, strict=True)
    return SymbolOrigin(frozenset().union(*enums), frozenset().union(*literals), any(overridable))


class Symbols:
    def __init__(self) -> None:
        self.ids = {text: place for place, text in enumerate(DIRECTIONS)}
        self.texts = list(DIRECTIONS)
        self.directions = Enumeration(tuple(range(len(DIRECTIONS))))
        self.enums: dict[tuple[int, ...], Enumeration] = {}  # those that the model declares
        self.declared: dict[str, list[Enumeration]] = {}  # the domains of each symbol

    def intern(self, text: str) -> int:
        if text not in self.ids:
            self.ids[text] = len(self.texts)
            self.texts.append(text)
        return self.ids[text]

    def declare(self, texts: Iterable[str], ordered: bool = True) -> Enumeration:
        ids = tuple(map(self.intern, texts))
        if ids not in self.enums:
            enum = self.directions if ids == self.directions.ids else Enumeration(ids, ordered)
            self.enums[ids] = enum
            for each in ids:
                self.declared.setdefault(self.texts[each], []).append(enum)
        return self.enums[ids]

    def holding(self, literals: frozenset[int]) -> list[Enumeration]:
        """The domains that have all these symbols. The model's own hide the directions."""
        own = self.declared.get(self.texts[next(iter(literals))], []) if literals else []
        for enums in (own, [self.directions]):
            if found := [each for each in enums if literals <= each.position.keys()]:
                return found
        return []

    def may_hold(self, origin: SymbolOrigin, symbol: int) -> bool:
        """A draw among some symbols of a domain counts as a variable of that domain."""
        if origin.overridable or symbol in origin.literals:
            return True
        if any(symbol in enum.position for enum in origin.enums):
            return True
        return any(self.holding(frozenset([symbol, other])) for other in origin.literals)

    def index_order(self, origin: SymbolOrigin) -> Enumeration | None:
        """The one domain by which such an expression indexes a list."""
        enums = list(origin.enums) or self.holding(origin.literals)
        if not enums or not all(enum.ordered for enum in enums):
            return None
        first = enums[0]
        if origin.enums:
            return first if len(enums) == 1 else None
        agree = all(f.position[s] == first.position[s] for f in enums for s in origin.literals)
        return first if agree else None

    def advice(self, text: str, origin: SymbolOrigin) -> str:
        """What to write in place of a symbol that does not come from `origin`."""
        ids = {each for enum in origin.enums for each in enum.ids} | origin.literals
        texts = [self.texts[each] for each in sorted(ids)]
        spelt = [shown(spell(each)) for each in texts[:9]] + texts[9:]
        return nearest(text, texts) or f"the values there are {listing(spelt)}"
