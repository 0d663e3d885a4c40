"""Single values as text: what `--set NAME=VALUE` reads, and how a symbol is written."""

import re
from contextlib import suppress
from math import inf, isfinite
from typing import Any
from unicodedata import is_normalized

from mdpdsl.core.diagnostics import ModelError, fault
from mdpdsl.core.limits import DEFAULT_LIMITS
from mdpdsl.syntax.faults import shown
from mdpdsl.syntax.parse.parser import language, parse_expression
from mdpdsl.syntax.parse.tokens import RESERVED, unify_line_ends
from mdpdsl.syntax.parse.tree import ESCAPES, AstNode

_ESCAPED = str.maketrans({meant: "\\" + letter for letter, meant in ESCAPES.items()})
_ESCAPED |= {code: f"\\u{code:04x}" for code in (0, 0x85, 0x2028, 0x2029)}
_FORMS = 'write a number, a fraction such as 1/3, true, false, a symbol, "text" or a [list]'


def spell(symbol: str) -> str:
    """The symbol as a model writes it: in quotes unless it is a name."""
    if symbol.isascii():
        is_name = symbol.isidentifier()
    else:
        is_name = bool(re.fullmatch(language()[1].name, symbol)) and is_normalized("NFC", symbol)
    return symbol if is_name and symbol not in RESERVED else f'"{symbol.translate(_ESCAPED)}"'


def read_value(text: str) -> Any:
    """A number, bool, symbol or nested list, as plain Python."""
    text = unify_line_ends(text).strip()
    with suppress(ModelError, ValueError, ZeroDivisionError):
        if node := parse_expression(DEFAULT_LIMITS, text):
            return _plain(node)
    # The shell has taken the quotes off `--set item="SKU 7"`.
    if re.fullmatch(r"[^\W\d][\w .-]*", text):
        return text
    hint = _FORMS
    if re.fullmatch(r"-?[0-9.]+(,[0-9]+| ?%)", text):
        hint = "write a number with a point and no percent sign, as in 0.8, or a list as [1, 2]"
    raise fault("bad-value", f"{shown(text)} is not a value", hint=hint)


def _plain(node: AstNode) -> Any:
    if node.kind == "name" and node.value.lower() in ("true", "false"):
        return node.value.lower() == "true"
    if node.kind in ("const", "name", "string"):
        return list(node.value) if isinstance(node.value, tuple) else node.value
    if node.kind == "neg" and node.args[0].value in ("inf", "Infinity"):
        return -inf
    if node.kind == "list":
        return [_plain(element) for element in node.args]
    numbers = [arg.value for arg in node.args if type(arg.value) in (int, float)]
    if node.kind == "plus" and numbers:
        return numbers[0]
    if node.value == ["/"] and len(numbers) == 2 and isfinite(numbers[0] / numbers[1]):
        return numbers[0] / numbers[1]
    raise ValueError(node.kind)
