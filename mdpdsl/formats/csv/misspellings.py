"""A table does not declare its states, so a misspelt name would silently be a new one."""

import re
import unicodedata
from collections import Counter
from difflib import get_close_matches

import numpy as np

from mdpdsl.core.arrays import Flags, Integers
from mdpdsl.core.diagnostics import Diagnostic
from mdpdsl.formats.common.faults import first_faults, refuse, warning
from mdpdsl.formats.common.options import ReadOptions
from mdpdsl.formats.common.raw_model import RawModel

_MOST_COMPARISONS = 100_000  # of names, in the search for a misspelt one


def have_lookalikes(names: list[str]) -> Flags:
    """Which names differ from another one only in letter case, spacing or padding with zeros."""
    folded = list(map(_folded, names))
    counts = Counter(folded)
    return np.array([counts[name] > 1 for name in folded])


def refuse_stray_lookalikes(raw: RawModel, names: list[str], meant: Integers) -> None:
    """Rows of `High`, to which nothing leads, are probably missing from `high`."""

    def stray(state: int) -> Diagnostic:
        name = names[state]
        like = next(other for other in names if other != name and _folded(other) == _folded(name))
        hint = f"did you mean `{like}`? If it is a state of its own, give it a start_probability"
        message = f"no row leads to the state `{name}`"
        return Diagnostic("unknown-state", message, raw.locate("state", state), hint)

    is_stray = have_lookalikes(names) & ~np.isin(np.arange(len(names)), meant)
    refuse(first_faults(np.flatnonzero(is_stray), stray))


def end_states_without_rows(
    raw: RawModel, names: list[str], listed: Integers, options: ReadOptions
) -> None:
    """A state that is only ever a next state is terminal, unless it looks like a slip."""
    bare = np.setdiff1d(np.arange(len(names)), listed)
    raw.end_in(bare, 0.0)
    bare = bare[np.array([names[at] not in options.terminal for at in bare.tolist()], np.bool_)]
    if not len(bare):
        return
    others = [names[at] for at in np.unique(listed).tolist()]
    by_spelling = {_folded(name): name for name in others}
    by_letters = {_letters(name): name for name in others}
    meant = {}
    for at in bare.tolist():
        name, letters = names[at], _letters(names[at])
        if _folded(name) in by_spelling:
            meant[at] = by_spelling[_folded(name)]
        elif letters not in by_letters and len(bare) * len(by_letters) <= _MOST_COMPARISONS:
            for near in get_close_matches(letters, by_letters, 1, cutoff=0.75):
                meant[at] = by_letters[near]

    def misspelt(state: int) -> Diagnostic:
        hint = f"did you mean `{meant[state]}`? If it is terminal, add a row with only its name"
        message = f"the state `{names[state]}` has no rows"
        return Diagnostic("unknown-state", message, raw.locate("state", state), hint)

    def assumed(state: int) -> Diagnostic:
        message = f"the state `{names[state]}` has no rows, so it is terminal and worth 0"
        hint = "a row with only its name says so"
        return warning("assumed-terminal", message, raw.locate("state", state), hint)

    refuse(first_faults(list(meant), misspelt))
    raw.warnings += first_faults(bare, assumed)


def _folded(name: str) -> str:
    """The same for `High`, `high`, and for `1`, `01` and `1.0`."""
    name = re.sub(r"[\s_\u200b\ufeff]", "", unicodedata.normalize("NFKC", name).casefold())
    return re.sub(r"^0+(?=[0-9])|(?<=[0-9])[.,]0+$", "", name)


def _letters(name: str) -> str:
    """Names that differ only in their digits, such as `s1` and `s10`, are no misspelling."""
    return re.sub("[-0-9]", "", _folded(name))[:60]
