"""Hints for a name that other languages have, and for a call with the wrong arguments."""

import re
from collections.abc import Sequence
from itertools import pairwise

from mdpdsl.syntax.builtins import RANGE
from mdpdsl.syntax.parse.tree import AstNode

_KNOWN_ELSEWHERE = {
    "ln": "write `log`",
    "pow": "write `a ** b`",
    "mod": "write `a % b`",
    "int": "write `floor`",
    "length": "write `len`",
    "clip": "write `clamp(x, low, high)`",
    "range": "write `LOW..HIGH`",
    "ite": "write `if c then a else b`",
    "random": "draw from a distribution on a line of its own: `x ~ uniform(0..5)`",
    "True": "write `true`",
    "False": "write `false`",
    **dict.fromkeys(("Inf", "INF", "infinity", "Infinity"), "write `inf`"),
    **dict.fromkeys(
        ("prob", "reward", "cost"), "what comes before it may be unfinished: write 20% as `0.2`"
    ),
    "pi": "declare it: `param pi = 3.141592653589793`",
}


def foreign_name_hint(name: str) -> str | None:
    if power := re.fullmatch(r"(\w{1,40})([\u00b2\u00b3])", name):
        return f"write `{power[1]} ** {2 if power[2] == chr(0xB2) else 3}`"
    return _KNOWN_ELSEWHERE.get(name)


def usage(name: str, parameters: Sequence[str], given: list[AstNode]) -> str:
    """A hint for a call with the wrong number of arguments."""
    may_be_real = tuple(parameters) != (RANGE,)  # `uniform(1,6)` means `1..6`, never 1.6
    for whole, part in pairwise(given if may_be_real else ()):
        touch = (whole.span.end_line, whole.span.end_column + 1) == part.span[:2]
        if touch and type(whole.value) is type(part.value) is int and len(given) > len(parameters):
            return "if one of the commas is a decimal comma, write a point: `0.5`"
    return f"write `{name[:60]}({', '.join(parameters)[:200]})`" if parameters else "leave out `()`"
