"""The text of Cassandra's format to statements."""

import re
from collections.abc import Callable
from typing import Any

from lark import Token, Transformer, UnexpectedInput

from mdpdsl.core.diagnostics import Span, fault
from mdpdsl.syntax.parse.tables import load_parser

Statement = list[Token]  # its heading comes first

_POMDP = re.compile(r"^(?:[^#\n]*?\b(?i:observations)| *O) *:", re.MULTILINE)
_EXPECTED = {
    "NUMBERS": "a number",
    "NAME": "a name",
    "INDEX": "a whole number",
    "ANY": "`*`",
    "_ANY_OBSERVATION": "`*`",
    "COLON": "`:`",
    "SHAPE": "`uniform`",
    "T": "a heading such as `T:`",
}


class _StatementHandler(Transformer[Token, None]):
    """Hands on each statement as it is parsed, so that no tree is kept."""

    def __init__(self, handle: Callable[[Statement], None]) -> None:
        super().__init__()
        for rule in ("discount", "values", "states", "actions", "initial"):
            setattr(self, rule, handle)
        self.transition = self.reward = self.plain = handle


def parse(text: str, handle: Callable[[Statement], None]) -> None:
    text = re.sub(r"\r\n?", "\n", text)
    try:
        load_parser("cassandra", _StatementHandler(handle)).parse(text)
    except UnexpectedInput as error:
        raise _syntax_fault(text, error) from None


def tokens_of(plain: Token) -> Statement:
    """The statement that one PLAIN token stands for."""
    kinds = (plain[0], "NAME", "NAME", "NAME", "NUMBERS")
    words = zip(kinds, re.finditer("[^ :]+", plain), strict=True)
    line, column = plain.line, plain.column or 1
    return [Token(kind, word[0], line=line, column=column + word.start()) for kind, word in words]


def span_of(token: Token) -> Span:
    """Of the token's first line."""
    line, column = token.line or 1, token.column or 1
    return Span(line, column, line, column + len(token.partition("\n")[0].rstrip()))


def _span_at(text: str, position: int, length: int) -> Span:
    line, column = text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position)
    return Span(line, column, line, column + max(length, 1))


def _syntax_fault(text: str, error: UnexpectedInput) -> Exception:
    details: Any = error
    is_end = getattr(getattr(error, "token", None), "type", None) == "$END"
    position = len(text.rstrip()) if is_end else error.pos_in_stream or 0
    if observed := _POMDP.search(text):
        message = "this is a POMDP: it has observations, and mdpdsl solves only MDPs"
        hint = "for the fully observed model, remove `observations:` and the `O:` entries"
        return fault("pomdp", message, _span_at(text, observed.start(), len(observed[0])), hint)
    word = next(iter(text[position : position + 40].split()), "")
    allowed = getattr(details, "expected", None) or getattr(details, "allowed", None) or ()
    wanted = " or ".join(dict.fromkeys(said for name, said in _EXPECTED.items() if name in allowed))
    found = f"`{word}`" if word else "the end of the file"
    advice = None
    if "," in word:
        advice = "Cassandra's format separates with spaces and has decimal points: it has no commas"
    message = f"expected {wanted}, not {found}" if wanted else f"did not expect {found}"
    return fault("syntax", message, _span_at(text, position, len(word)), advice)
