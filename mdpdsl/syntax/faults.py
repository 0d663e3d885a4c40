"""The faults found so far, and the wording that their messages share."""

from collections.abc import Collection, Iterable
from itertools import islice

from mdpdsl.core.diagnostics import Diagnostic, ModelError, Span, did_you_mean

MOST_FAULTS = 100
_LONGEST_QUOTE = 60
_MOST_CANDIDATES = 1000


class Faults:
    """Each fault is kept once, however often a formula that holds it is written out."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, object], Diagnostic] = {}

    def __len__(self) -> int:
        return len(self._found)

    def add(
        self, code: str, message: str, span: Span | None, hint: str | None = None, about: str = ""
    ) -> None:
        """Faults with the same code are one if they have the same `about`, or else span."""
        self._found.setdefault((code, about or span), Diagnostic(code, message, span, hint))
        if len(self._found) >= MOST_FAULTS:
            stop = Diagnostic("too-many-faults", f"stopped after {MOST_FAULTS} faults")
            raise ModelError(*self.in_order(), stop)

    def has(self, code: str, about: str) -> bool:
        """Saves the search for a hint that would not be shown."""
        return (code, about) in self._found

    def in_order(self) -> list[Diagnostic]:
        return sorted(self._found.values(), key=lambda found: found.span or (0,))

    def ended_by(self, error: ModelError) -> list[Diagnostic]:
        """The faults found before an error that ends the reading, and then the error's own."""
        earlier = [found for found in self.in_order() if found not in error.diagnostics]
        return earlier + error.diagnostics


def shown(text: str) -> str:
    """A user's text in backticks: short, and with nothing that a terminal would obey."""
    clipped = text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "..."
    return "`" + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in clipped) + "`"


def primed(variable: str) -> str:
    """`x'`, or `stock'[1]`."""
    name, bracket, indices = variable.partition("[")
    return f"{name}'{bracket}{indices}"


def listing(items: Collection[str], last: str = "and") -> str:
    """`a, b and c`, cut short if there are many."""
    first = list(islice(items, 8))
    if len(items) > len(first):
        return f"{', '.join(first)} {last} {len(items) - len(first):,} more"
    return f"{', '.join(first[:-1])} {last} {first[-1]}" if len(first) > 1 else "".join(first)


def counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"


def nearest(name: str, known: Iterable[str]) -> str | None:
    """`did_you_mean`, in a time that stays short among a million names."""
    if len(name) > _LONGEST_QUOTE:
        return None
    candidates = [each for each in known if len(each) <= _LONGEST_QUOTE and each.isprintable()]
    for shared in range(1, len(name)):
        if len(candidates) <= _MOST_CANDIDATES:
            break
        candidates = [each for each in candidates if each.startswith(name[:shared])]
    return did_you_mean(name, candidates[:_MOST_CANDIDATES])
