"""The symbols of a model, and which of them an expression may hold."""

from collections.abc import Iterable
from typing import NamedTuple

from mdpdsl.syntax.faults import listing, nearest, shown
from mdpdsl.syntax.parse.literals import spell
from mdpdsl.syntax.program import DIRECTIONS


class Family:
    """The symbols of one domain, in order. The cells of a grid have no order."""

    def __init__(self, ids: tuple[int, ...], ordered: bool = True) -> None:
        self.ids = ids
        self.ordered = ordered
        self.position = {symbol: place for place, symbol in enumerate(ids)}


class Origin(NamedTuple):
    """Where the values of an expression come from: domains, and symbols written out."""

    families: frozenset[Family] = frozenset()
    literals: frozenset[int] = frozenset()
    overridable: bool = False  # a param is among them, so a caller may bring any other symbol


NO_ORIGIN: Origin = Origin()


def merged(origins: Iterable[Origin]) -> Origin:
    families, literals, overridable = zip(NO_ORIGIN, *origins, strict=True)
    return Origin(frozenset().union(*families), frozenset().union(*literals), any(overridable))


class Symbols:
    def __init__(self) -> None:
        self.ids = {text: place for place, text in enumerate(DIRECTIONS)}
        self.texts = list(DIRECTIONS)
        self.directions = Family(tuple(range(len(DIRECTIONS))))
        self.families: dict[tuple[int, ...], Family] = {}  # those that the model declares
        self.declared: dict[str, list[Family]] = {}  # the domains of each symbol

    def intern(self, text: str) -> int:
        if text not in self.ids:
            self.ids[text] = len(self.texts)
            self.texts.append(text)
        return self.ids[text]

    def declare(self, texts: Iterable[str], ordered: bool = True) -> Family:
        ids = tuple(map(self.intern, texts))
        if ids not in self.families:
            family = self.directions if ids == self.directions.ids else Family(ids, ordered)
            self.families[ids] = family
            for each in ids:
                self.declared.setdefault(self.texts[each], []).append(family)
        return self.families[ids]

    def holding(self, literals: frozenset[int]) -> list[Family]:
        """The domains that have all these symbols. The model's own hide the directions."""
        own = self.declared.get(self.texts[next(iter(literals))], []) if literals else []
        for families in (own, [self.directions]):
            if found := [each for each in families if literals <= each.position.keys()]:
                return found
        return []

    def may_hold(self, origin: Origin, symbol: int) -> bool:
        """A draw among some symbols of a domain counts as a variable of that domain."""
        if origin.overridable or symbol in origin.literals:
            return True
        if any(symbol in family.position for family in origin.families):
            return True
        return any(self.holding(frozenset([symbol, other])) for other in origin.literals)

    def index_order(self, origin: Origin) -> Family | None:
        """The one domain by which such an expression indexes a list."""
        families = list(origin.families) or self.holding(origin.literals)
        if not families or not all(family.ordered for family in families):
            return None
        first = families[0]
        if origin.families:
            return first if len(families) == 1 else None
        agree = all(f.position[s] == first.position[s] for f in families for s in origin.literals)
        return first if agree else None

    def advice(self, text: str, origin: Origin) -> str:
        """What to write in place of a symbol that does not come from `origin`."""
        ids = {each for family in origin.families for each in family.ids} | origin.literals
        texts = [self.texts[each] for each in sorted(ids)]
        spelt = [shown(spell(each)) for each in texts[:9]] + texts[9:]
        return nearest(text, texts) or f"the values there are {listing(spelt)}"
