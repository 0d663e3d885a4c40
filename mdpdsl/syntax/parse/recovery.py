"""Panic-mode error recovery: report a fault once, skip the statement and carry on."""

import re
from functools import cached_property
from math import inf

from mdpdsl.core.diagnostics import ModelError, Span
from mdpdsl.syntax.faults import shown
from mdpdsl.syntax.parse.foreign import foreign_file
from mdpdsl.syntax.parse.hints import DECLARATIONS, ErrorContext, diagnose
from mdpdsl.syntax.parse.lalr import LalrParser
from mdpdsl.syntax.parse.lookalikes import REPAIRED
from mdpdsl.syntax.parse.tokens import Token

_DECLARATION = re.compile(
    rf"\s*(?:(?:{'|'.join(DECLARATIONS)})\s+(?!(?:and|or|in|not|then|else|for)\b)[\w\"{{]"
    r"|always\s*\{|(?:average|minimize|reachable)\s*(?:#|$))"
)
_STATEMENT = re.compile(
    r"\s*(?:(?:let|reward|cost|move)\s+(?:[\w(]|-\w)|\w+'?(?:\[.*?\])?\s*(?:~|=(?!=)|->)"
    r"|(?:if|for)\b.*\{\s*$)"
)
_NOT_CODE = re.compile(r'"""[\s\S]*?"""|"[^"\n]*"|#[^\n]*')
_CLOSER = {"(": ")", "[": "]", "{": "}"}


class Recovery:
    def __init__(self, parser: LalrParser) -> None:
        self.parser = parser
        self.lexer = parser.lexer
        self.skipped: set[str] = set()
        # After an action lost its `{`, or got a `}` too many, its statements are not faults too.
        self.adrift = False
        self.lost_an_if = False  # and its `else` is no further fault
        self.restarted_line = 0
        if foreign := foreign_file(self.lexer.text):
            raise ModelError(foreign)

    def resume_after(self, token: Token) -> Token:
        """Report the fault at `token`, and give the next token that the parser should take."""
        parser, lexer = self.parser, self.lexer
        first = parser.first or token
        goes_on = token.span.line > first.span.line and self._starts_statement(token)
        if token.type == "$END" and parser.blocks and not lexer.brackets:
            self._close_blocks()
            return token
        if parser.blocks and not goes_on and self._declares():
            start = parser.start
            self._close_blocks()
            return self._restart(start)
        if isinstance(token.value, Token):
            self._unclosed(token.value, f"{shown(token.text)} comes first")
        elif lexer.brackets and (goes_on or token.type == "$END" or token.text == ";"):
            self._unclosed(lexer.brackets[-1], "the statement ends first")
        elif (goes_on or token.type == "$END") and (comma := self._trailing_comma(token)):
            hint = "a statement goes on after a comma: remove this one"
            lexer.faults.add("trailing-comma", "nothing follows this comma", comma, hint)
        elif token.value != REPAIRED and not (token.text == "else" and self.lost_an_if):
            self._report(token, first)
        self.lost_an_if |= first.text == "if"
        return self._skip(token, first, self._lines_left(token))

    def _lines_left(self, token: Token) -> float:
        """How many line ends the faulty statement may have been meant to go on after."""
        if token.type == "stray" and self.lexer.text.startswith('"""', self.lexer.position - 1):
            return inf
        return token.text == "\n" and self._takes("NUMBER")

    def _report(self, token: Token, first: Token) -> None:
        parser, lexer = self.parser, self.lexer
        statement = lexer.text[parser.start : lexer.position][-300:].lstrip()
        rest = lexer.text[lexer.position : lexer.position + 300].partition("\n")[0]
        vocabulary = parser.vocabulary
        spelling = {name: text for text, name in (vocabulary.keywords | vocabulary.signs).items()}
        expected = {spelling.get(name, name) for name in parser.expected() if self._takes(name)}
        context = ErrorContext(
            token,
            parser.previous,
            first,
            statement,
            "" if token.text == "\n" else rest,
            expected,
            in_block=bool(parser.blocks),
            bracket=lexer.brackets[-1].text if lexer.brackets else "",
        )
        found = diagnose(context)
        follows = found.code in ("misplaced-statement", "unmatched-bracket") and not parser.blocks
        if not (follows and self.adrift):
            lexer.faults.add(found.code, found.message, found.span, found.hint)
        self.adrift = follows or first.text in ("action", "always")

    def _takes(self, terminal: str) -> bool:
        """LALR tables list some terminals that would fail after a few reductions.

        Lark's `accepts` knows that too, but makes a text with many faults five times slower.
        """
        states = self.parser.state.parse_conf.states
        stack = list(self.parser.state.state_stack)
        while terminal in states[stack[-1]] and terminal.isupper():
            rule = states[stack[-1]][terminal][1]
            if isinstance(rule, int) or rule.origin.name == "start":
                return True
            del stack[len(stack) - len(rule.expansion) :]
            stack.append(states[stack[-1]][rule.origin.name][1])
        return False

    def _unclosed(self, bracket: Token, reason: str) -> None:
        message = f"this `{bracket.text}` is never closed"
        hint = f"add the `{_CLOSER[bracket.text]}`: {reason}"
        self.lexer.faults.add("unclosed-bracket", message, bracket.span, hint)

    def _trailing_comma(self, token: Token) -> Span | None:
        """The comma that ends the last line of code before the token's own."""
        lexer = self.lexer
        end = lexer.position if token.type == "$END" else lexer.line_start
        code = _NOT_CODE.sub(_blank, lexer.text[self.parser.start : end]).rstrip()
        if not code.endswith(","):
            return None
        at = self.parser.start + len(code) - 1
        line, column = lexer.text.count("\n", 0, at) + 1, at - lexer.text.rfind("\n", 0, at)
        return Span(line, column, line, column + 1)

    @cached_property
    def _lacks_braces(self) -> bool:
        code = _NOT_CODE.sub("", self.lexer.text)
        return code.count("{") > code.count("}")

    def _declares(self) -> bool:
        """Whether a declaration starts here because the block before it was left open."""
        line = self.lexer.text[self.parser.start : self.parser.start + 300].partition("\n")[0]
        return bool(_DECLARATION.match(line)) and self._lacks_braces

    def _starts_statement(self, token: Token) -> bool:
        on_one_line = token.text != "\n" and token.span.line == token.span.end_line
        if not on_one_line or token.span.line <= self.restarted_line:
            return False
        line = self.lexer.line_text()
        return bool(_DECLARATION.match(line) or _STATEMENT.match(line))

    def _close_blocks(self) -> None:
        parser = self.parser
        brace = parser.blocks[-1].brace
        self._unclosed(self._likely_unclosed(), "each `{` of an action or an `if` needs its own")
        parser.take_back()
        while parser.blocks:
            parser.feed(Token("RBRACE", "}", brace.span, "block"))
        parser.feed(Token("_END", "\n", brace.span))

    def _likely_unclosed(self) -> Token:
        """The first `{` whose `}` is indented less than its own line, or else the last one open."""
        opened: list[tuple[int, Span]] = []
        outermost = self.parser.blocks[0].brace.span.line
        lines = self.lexer.text[: self.lexer.position].split("\n")[outermost - 1 :]
        for number, line in enumerate(lines, outermost):
            indent = len(line) - len(line.lstrip())
            for brace in re.finditer("[{}]", _NOT_CODE.sub(_blank, line)):
                if brace[0] == "{":
                    opened.append((indent, Span(number, brace.end(), number, brace.end() + 1)))
                elif opened and brace.start() == indent < opened[-1][0]:
                    return Token("LBRACE", "{", opened[-1][1])
                elif opened:
                    opened.pop()
        return self.parser.blocks[-1].brace

    def _restart(self, position: int) -> Token:
        self.lexer.rewind(position)
        self.lexer.blocks = len(self.parser.blocks)
        self.restarted_line = self.lexer.line
        self.parser.tokens = self.lexer.tokens()
        self.parser.begin_statement(self.parser.mark)
        return next(self.parser.tokens)

    def _skip(self, token: Token, first: Token, lines_left: float) -> Token:
        """Leave out the rest of the statement, but read the block of an action or an `if`."""
        parser, lexer = self.parser, self.lexer
        start, line, depth = parser.start, first.span.line, len(parser.blocks)
        parser.take_back()
        while True:
            inside = lexer.blocks > depth
            if token.span.line > line and not inside and self._starts_statement(token):
                self._note_words(start, lexer.line_start)
                return self._restart(lexer.line_start)
            line = token.span.line
            if token.text == "}" and isinstance(token.value, Token) and token.value.text != "{":
                self._close_block_with(token)
            opens_body = token.text == "{" and token.value == "block" and lexer.blocks == depth + 1
            if opens_body and self._enter_body(token, first):
                break
            if token.type == "$END" or lexer.blocks < depth:
                break
            if token.type == "_END" and not inside and (lines_left := lines_left - 1) < 0:
                break
            token = next(parser.tokens)
        self._note_words(start, lexer.position)
        lexer.brackets.clear()
        return token

    def _close_block_with(self, brace: Token) -> None:
        """A `}` that met an open `(` or `[` still closes its block."""
        lexer = self.lexer
        if lexer.blocks and all(bracket.text != "{" for bracket in lexer.brackets):
            lexer.brackets.clear()
            lexer.blocks -= 1
            brace.value = "block"

    def _enter_body(self, brace: Token, first: Token) -> bool:
        """Put a harmless heading in place of the faulty one."""
        if self.parser.blocks and first.text in ("if", "else", "elif", "for"):
            heading = ["if", "true"]
        elif not self.parser.blocks and first.text == "action":
            heading = ["action", ""]
        else:
            return False
        for word in heading:
            self.parser.feed(Token("NAME", word, brace.span))
        self.adrift = False
        return True

    def _note_words(self, start: int, end: int) -> None:
        self.skipped.update(re.findall(self.parser.vocabulary.name, self.lexer.text[start:end]))


def _blank(found: re.Match[str]) -> str:
    return (" " if found[0][0] == "#" else '"') * len(found[0])
