"""Tokens to a tree. After a fault the parser resumes at the next statement."""

from functools import cache, partial
from typing import NamedTuple, cast

from lark import Lark, UnexpectedToken

from mdpdsl.core.limits import Limits
from mdpdsl.syntax.faults import Faults
from mdpdsl.syntax.parse.lalr import LalrParser
from mdpdsl.syntax.parse.lexer import Lexer
from mdpdsl.syntax.parse.tables import load_parser
from mdpdsl.syntax.parse.tokens import Token, Vocabulary, unify_line_ends
from mdpdsl.syntax.parse.tree import AstBuilder, AstNode
lazy from mdpdsl.syntax.parse.recovery import Recovery


class Parsed(NamedTuple):
    """`skipped` has the words of the statements left out as faulty, or is None if none was."""

    declarations: list[AstNode]
    skipped: set[str] | None


@cache
def language() -> tuple[Lark, Vocabulary]:
    parser = load_parser("mdp", AstBuilder())
    return parser, Vocabulary(parser)


def parse(text: str, limits: Limits, faults: Faults) -> Parsed:
    parser = _new_parser(unify_line_ends(text), limits, faults)
    recovery = None
    token = next(parser.tokens)
    while True:
        try:
            return Parsed(parser.run(token), recovery.skipped if recovery else None)
        except UnexpectedToken as error:
            recovery = recovery or Recovery(parser)
            token = recovery.resume_after(cast(Token, error.token))


def parse_expression(limits: Limits, text: str, line: int = 1, column: int = 1) -> AstNode | None:
    """None unless the text is one whole expression. Its spans start at `line` and `column`."""
    heading, faults = "param value = ", Faults()
    parser = _new_parser(heading + text, limits, faults)
    parser.lexer.line, parser.lexer.line_start = line, len(heading) + 1 - column
    try:
        declarations = parser.run(next(parser.tokens))
    except UnexpectedToken:
        return None
    return declarations[0].args[1] if len(declarations) == 1 and not faults else None


def _new_parser(text: str, limits: Limits, faults: Faults) -> LalrParser:
    lark, vocabulary = language()
    lexer = Lexer(text, vocabulary, limits, faults, partial(parse_expression, limits))
    return LalrParser(lark, lexer)
