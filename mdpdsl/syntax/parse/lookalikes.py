"""Signs from other languages and from word processors: reported, then read as they were meant."""

import re
from collections.abc import Container
from unicodedata import name, normalize

from mdpdsl.syntax.faults import Faults, shown
from mdpdsl.syntax.parse.tokens import Token

_OPERATORS = {
    "&&": "and",
    "&": "and",
    "||": "or",
    "|": "or",
    "!": "not",
    "^": "**",
    "===": "==",
    "<>": "!=",
    ":=": "=",
    "=>": "->",
    "-->": "->",
    "...": "..",
    "=<": "<=",
}
_OR_ELSE = {"|": ", or `abs(x)` for `|x|`", "=>": " in a row, or `>=` to compare"}
REPAIRED = "repaired"  # the value of a token that stands for another
_PASTED = {
    "'": "\u2019\u2018\u2032\u00b4`",
    "-": "\u2212\u2010\u2011\u2012\u2013\u2014",
    "->": "\u2192\u27f6\u21d2\u21a6\u2794\u279d",
    "*": "\u00d7\u00b7\u2217\u22c5",
    "/": "\u00f7\u2215\u2044",
    "~": "\u223c\u02dc",
    "..": "\u2026\u2025",
    "<=": "\u2264\u2a7d",
    ">=": "\u2265\u2a7e",
    "!=": "\u2260",
    "and": "\u2227",
    "or": "\u2228",
    "not": "\u00ac",
    "in": "\u2208",
}
_MEANT = {character: meant for meant, characters in _PASTED.items() for character in characters}
_CURLY = '\u201c\u201d\u201e\u00ab\u00bb"'
_CURLY_PICTURE = re.compile(f"[{_CURLY}]{{3}}([^{_CURLY}]*)[{_CURLY}]{{3}}")
_CURLY_STRING = re.compile(f"[{_CURLY}]([^{_CURLY}\n]*)[{_CURLY}]")
_SINGLY_CURLY_STRING = re.compile("\u2018([^\u2018\u2019\n]*)\u2019")


def repair(token: Token, text: str, start: int, signs: Container[str], faults: Faults) -> int:
    """Turn the token into the one meant, or into a stray. Gives its length in the text."""
    written = token.text
    if length := _repair_quotes(token, text, start, faults):
        return length
    meant = _OPERATORS.get(written) or _MEANT.get(written) or normalize("NFKC", written)
    if written in _OPERATORS:
        message = f"{shown(written)} is not an operator in this language"
        faults.add(
            "foreign-operator", message, token.span, f"write `{meant}`{_OR_ELSE.get(written, '')}"
        )
    elif meant in signs or written in _MEANT:
        message = f"{shown(written)} ({name(written).lower()}) is a typographic sign"
        faults.add("pasted-character", message, token.span, f"type `{meant}` in its place")
    else:
        token.type = "stray"
        return len(written)
    token.type, token.text = "NAME", meant  # the lexer gives a sign its own type
    token.value = REPAIRED
    return len(written)


def _repair_quotes(token: Token, text: str, start: int, faults: Faults) -> int:
    if picture := _CURLY_PICTURE.match(text, start):
        token.type, token.text = "PICTURE", f'"""{picture[1]}"""'
        hint = 'type straight quotes, `"""`, before and after the picture'
        faults.add("pasted-character", "the quotes of this picture are curly", token.span, hint)
        return len(picture[0])
    quoted = _CURLY_STRING.match(text, start) or _SINGLY_CURLY_STRING.match(text, start)
    if not quoted or quoted[0][0] == quoted[0][-1] == '"':
        return 0
    token.type, token.text = "STRING", f'"{quoted[1]}"'
    token.span = token.span._replace(end_column=token.span.column + len(quoted[0]))
    hint = f"type straight quotes: {shown(token.text)}"
    faults.add("pasted-character", "these quotes are curly", token.span, hint)
    return len(quoted[0])
