"""Feeds tokens to Lark's LALR parser, one statement at a time."""

from typing import Any, NamedTuple

from lark import Lark

from mdpdsl.syntax.parse.lexer import Lexer
from mdpdsl.syntax.parse.tokens import RESERVED, Token
from mdpdsl.syntax.parse.tree import AstNode

_OPERATIONS = frozenset(["+", "-", "*", "/", "//", "%", "and", "or", "if", "[", "("])
_STACK_PER_LEVEL = 20  # more than one level of nesting ever puts on the parser's stack


class OpenBlock(NamedTuple):
    brace: Token
    mark: int  # of the statement that the block belongs to


class LalrParser:
    """Remembers enough to take a faulty statement back."""

    def __init__(self, lark: Lark, lexer: Lexer) -> None:
        self.lexer = lexer
        self.vocabulary = lexer.vocabulary
        self.limits = lexer.limits
        self.tokens = lexer.tokens()
        self.state: Any = lark.parse_interactive("").parser_state
        self.mark = 1  # the height of the parser's stack at the start of this statement
        self.first: Token | None = None  # of this statement
        self.previous: Token | None = None
        self.start = 0  # where in the text this statement starts
        self.operations = 0
        self.blocks: list[OpenBlock] = []

    def run(self, token: Token) -> list[AstNode]:
        """The declarations, once all from `token` on is read. Raises Lark's `UnexpectedToken`."""
        while token.type != "$END":
            self.feed(token)
            token = next(self.tokens)
        declarations: list[AstNode] = self.state.feed_token(token, is_end=True)
        return declarations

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
