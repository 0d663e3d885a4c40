"""The words and signs of the language."""

import re
from typing import Any

from lark import Lark

from mdpdsl.core.diagnostics import Span

RESERVED = frozenset(
    ["if", "then", "else", "and", "or", "not", "in", "for", "let", "true", "false"]
)
LARGEST_INTEGER = 2**63 - 1

# Signs of other languages that would otherwise be read as two of ours.
_FOREIGN_SIGNS = ("===", "...", "-->", "&&", "||", "=>", "<>", ":=", "=<", "```")
_SPACE = r"[^\S\n]*(?:[\ufeff\u200b\x1a][^\S\n]*)*"  # with what editors leave unseen


class Token:
    """A word, number or sign. Lark's parser reads only `type`, the name of its terminal."""

    __slots__ = ("span", "text", "type", "value")

    def __init__(self, type: str, text: str, span: Span, value: Any = None) -> None:
        self.type = type
        self.text = text
        self.span = span
        self.value = value


class Vocabulary:
    """The terminals of the grammar, as one pattern."""

    def __init__(self, parser: Lark) -> None:
        patterns = {each.name: each.pattern for each in parser.terminals}
        fixed = {each.value: name for name, each in patterns.items() if each.type == "str"}
        self.keywords = {text: name for text, name in fixed.items() if text.isalpha()}
        self.signs = {text: name for text, name in fixed.items() if not text.isalpha()}
        self.name = patterns["NAME"].value
        signs = sorted([*self.signs, *_FOREIGN_SIGNS], key=len, reverse=True)
        groups = {
            **{name: patterns[name].value for name in ("NAME", "NUMBER", "PICTURE", "STRING")},
            "sign": "|".join(map(re.escape, signs)),
            "line": r"(?:#[^\n]*+)?(?:\n|\Z)(?:\s++|#[^\n]*+)*+",
            "stray": r"\\?.",
        }
        alternatives = "|".join(f"(?P<{name}>{each})" for name, each in groups.items())
        self.match = re.compile(f"(?>{_SPACE})(?:{alternatives})").match


def unify_line_ends(text: str) -> str:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    for line_end in "\r\x85\u2028\u2029":
        text = text.replace(line_end, "\n")
    return text
