"""Tokens to a tree. After a fault the parser resumes at the next statement."""

from functools import cache
from typing import Any, NamedTuple

from lark import Lark, UnexpectedToken

from mdpdsl.core.limits import Limits
from mdpdsl.syntax.faults import Faults
from mdpdsl.syntax.parse.lexer import RESERVED, Lexer, Vocabulary, unify_line_ends
from mdpdsl.syntax.parse.tables import load_parser
from mdpdsl.syntax.parse.tree import Builder, Node, Token
lazy from mdpdsl.syntax.parse.recovery import Recovery

_OPERATIONS = frozenset(["+", "-", "*", "/", "//", "%", "and", "or", "if", "[", "("])
_STACK_PER_LEVEL = 20  # more than one level of nesting ever puts on the parser's stack


class Parsed(NamedTuple):
    """`skipped` has the words of the statements left out as faulty, or is None if none was."""

    declarations: list[Node]
    skipped: set[str] | None


class OpenBlock(NamedTuple):
    brace: Token
    mark: int  # of the statement that the block belongs to


@cache
def language() -> tuple[Lark, Vocabulary]:
    parser = load_parser("mdp", Builder())
    return parser, Vocabulary(parser)


class Parser:
    """Feeds Lark's LALR parser, and remembers enough to take a faulty statement back."""

    def __init__(self, text: str, limits: Limits, faults: Faults) -> None:
        lark, self.vocabulary = language()
        self.limits = limits
        self.lexer = Lexer(text, self.vocabulary, limits, faults)
        self.tokens = self.lexer.tokens()
        self.state: Any = lark.parse_interactive("").parser_state
        self.mark = 1  # the height of the parser's stack at the start of this statement
        self.first: Token | None = None  # of this statement
        self.previous: Token | None = None
        self.start = 0  # where in the text this statement starts
        self.operations = 0
        self.blocks: list[OpenBlock] = []

    def run(self, recovers: bool = True) -> Parsed:
        recovery = None
        token = next(self.tokens)
        while True:
            try:
                if token.type == "$END":
                    declarations = self.state.feed_token(token, True)
                    return Parsed(declarations, recovery.skipped if recovery else None)
                self.feed(token)
                token = next(self.tokens)
            except UnexpectedToken:
                if not recovers:
                    return Parsed([], set())
                recovery = recovery or Recovery(self)
                token = recovery.resume_after(token)

    def expected(self) -> Any:
        """The terminals that the parser may take next."""
        return self.state.parse_conf.states[self.state.position]

    def feed(self, token: Token) -> None:
        text = token.text
        keyword = self.vocabulary.keywords.get(text) if token.type == "NAME" else None
        if keyword and (text in RESERVED or keyword in self.expected()):
            token.type = keyword
        self.state.feed_token(token)
        height = len(self.state.state_stack)
        if token.type == "_END":
            self.begin_statement(height)
        elif token.value != "block":
            self.first = self.first or token
            self.previous = token
            self.operations += text in _OPERATIONS
            if self.operations > self.limits.expansion:
                self.limits.check("expansion", self.operations, self.first.span)
            if height > _STACK_PER_LEVEL * (self.limits.nesting + 1):
                self.limits.check("nesting", self.limits.nesting + 1, token.span)
        elif text == "{":
            self.blocks.append(OpenBlock(token, self.mark))
            self.begin_statement(height)
        else:
            self.begin_statement(self.blocks.pop().mark)
            self.previous = token

    def begin_statement(self, mark: int) -> None:
        self.mark = mark
        self.first = self.previous = None
        self.start = self.lexer.position
        self.operations = 0

    def take_back(self) -> None:
        """Forget the statement that is under way."""
        del self.state.state_stack[self.mark :]
        del self.state.value_stack[self.mark - 1 :]
        self.begin_statement(self.mark)


def parse(text: str, limits: Limits, faults: Faults) -> Parsed:
    return Parser(unify_line_ends(text), limits, faults).run()


def parse_expression(
    text: str, limits: Limits, faults: Faults, line: int = 1, column: int = 1
) -> Node | None:
    """None unless the text is one whole expression. Its spans start at `line` and `column`."""
    heading = "param value = "
    parser = Parser(heading + text, limits, faults)
    parser.lexer.line, parser.lexer.line_start = line, len(heading) + 1 - column
    declarations = parser.run(recovers=False).declarations
    return declarations[0].args[1] if len(declarations) == 1 and not faults else None
