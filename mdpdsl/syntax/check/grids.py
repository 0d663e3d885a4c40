"""The picture of a `grid` declaration."""

from collections import Counter
from unicodedata import normalize

from mdpdsl.core.diagnostics import Span
from mdpdsl.model.mdp import Grid
from mdpdsl.syntax.faults import Faults, counted
from mdpdsl.syntax.parse.tree import AstNode

# Marks that take no room, such as the one that asks for an emoji's coloured form.
_UNSEEN = dict.fromkeys([0xFE0E, 0xFE0F, 0xFEFF, 0x200B])


def read_grid(node: AstNode, faults: Faults) -> Grid:
    """Has at least one cell, even if the picture is faulty."""
    lines = node.value.split("\n")
    rows = {
        place: row
        for place, line in enumerate(lines)
        if (row := normalize("NFC", "".join(line.split())).translate(_UNSEEN))
    }
    if not "".join(rows.values()).strip("#"):
        hint = "draw one character for each cell, such as `.`; `#` is a wall"
        faults.add("empty-grid", "this grid has no open cell", node.span, hint)
        return Grid((".",), node.span)
    width = Counter(map(len, rows.values())).most_common(1)[0][0]
    for place, row in rows.items():
        if len(row) != width:
            line, text = node.span.line + place, lines[place]
            left = 1 if place else node.span.column + 3
            span = Span(
                line, left + len(text) - len(text.lstrip()), line, left + len(text.rstrip())
            )
            message = f"this row has {counted(len(row), 'cell')}, but other rows have {width}"
            hint = "each character but a space is a cell, and `#` is a wall, not a comment"
            faults.add("ragged-grid", message, span, hint)
    return Grid(tuple(rows.values()), node.span)
