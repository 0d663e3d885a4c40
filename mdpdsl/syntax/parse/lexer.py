"""Text to tokens, by the grammar's own terminals.

Lark's lexer would compile a pattern for each state of the parser, which takes longer than a small
solve, and it cannot tell which line ends close a statement.
"""

from collections.abc import Iterator
from math import isinf
from unicodedata import normalize

from mdpdsl.core.diagnostics import Span
from mdpdsl.core.limits import Limits
from mdpdsl.syntax.faults import Faults, shown
from mdpdsl.syntax.parse.tokens import LARGEST_INTEGER, Token, Vocabulary
from mdpdsl.syntax.parse.tree import ExpressionParser
lazy from mdpdsl.syntax.parse.bulk import least_tokens, read_list, read_rows
lazy from mdpdsl.syntax.parse.lookalikes import repair

BULK_FROM = 20_000  # characters; in a shorter text, compiling the bulk patterns would not pay

_CLOSERS = {")": "(", "]": "[", "}": "{"}
_BEFORE_A_SET = frozenset(["in", "~", ":", "=", "==", "!="])
_BEFORE_A_LIST = frozenset(["=", "(", "[", ","])


class Lexer:
    """Every word comes out as a NAME: which are keywords depends on the parser's state.

    The braces of a block have the value "block". A character that has no place in the language
    is a token of the type "stray".
    """

    def __init__(
        self,
        text: str,
        vocabulary: Vocabulary,
        limits: Limits,
        faults: Faults,
        parse_expression: ExpressionParser,
    ) -> None:
        self.parse_expression = parse_expression  # for the formulas in rows that are read in bulk
        self.text = text
        self.vocabulary = vocabulary
        self.limits = limits
        self.faults = faults
        self.brackets: list[Token] = []  # the open ones, but for those of blocks
        self.blocks = 0
        self.line = 1
        self.line_start = 0
        self.position = 0
        self.count = 0  # of tokens
        self._next_check = min(limits.tokens, 50_000)

    def line_text(self) -> str:
        """The line on which the last token ended, up to a length that hints can search quickly."""
        start = max(self.line_start, self.position - 300)
        return self.text[start : self.position + 300].partition("\n")[0]

    def rewind(self, position: int) -> None:
        """Read again from an earlier position, as the start of a statement."""
        self.line -= self.text.count("\n", position, self.position)
        self.line_start = self.text.rfind("\n", 0, position) + 1
        self.position = position
        self.brackets.clear()

    def tokens(self) -> Iterator[Token]:
        text, match, signs = self.text, self.vocabulary.match, self.vocabulary.signs
        in_bulk = len(text) >= BULK_FROM
        previous = "\n"
        while True:
            found = match(text, self.position)
            assert found and found.lastgroup  # some group matches everywhere, even at the end
            kind = found.lastgroup
            start, self.position = found.span(kind)
            word = found[kind]
            column = start - self.line_start + 1
            span = Span(self.line, column, self.line, column + len(word))
            token = Token(kind, word, span)
            if kind == "line":
                if self._line_goes_on(token, previous, start):
                    continue
            elif in_bulk and (bulk := self._bulk(token, previous, start)):
                token = bulk
            elif kind == "NAME":
                if not word.isascii():
                    token.text = normalize("NFC", word)
            elif kind == "NUMBER":
                token.value = self._number(word, span)
            elif kind == "PICTURE":
                token.span = self._span_from(start, span)
            elif kind != "STRING":
                if word not in signs and word != ";":
                    self.position = start + repair(token, text, start, signs, self.faults)
                    token.span = self._span_from(start, span)
                self._sign(token, previous)
            previous = token.text
            self.count += 1
            if self.count > self._next_check:
                self._check_count(span)
            yield token

    def _check_count(self, span: Span) -> None:
        """Once a text proves long, look ahead, so as not to refuse it only after a long parse."""
        self._next_check = self.limits.tokens
        self.limits.check("tokens", self.count, span)
        self.limits.check("tokens", least_tokens(self.text, self.limits.tokens + 1), span)

    def _span_from(self, start: int, first: Span) -> Span:
        """Count the lines of a token that may have several, and give its whole span."""
        if lines := self.text.count("\n", start, self.position):
            self.line += lines
            self.line_start = self.text.rfind("\n", start, self.position) + 1
        return Span(first.line, first.column, self.line, self.position - self.line_start + 1)

    def _line_goes_on(self, token: Token, previous: str, start: int) -> bool:
        """Otherwise the token becomes the end of the statement, or of the text."""
        line, column = token.span[:2]
        token.span = Span(line, column, line, column + 1)
        token.text = "\n"
        if self.position == len(self.text):
            token.type = "$END"
            self.position = start
            return False
        token.type = "_END"
        self._span_from(start, token.span)
        if self.brackets or previous == ",":
            return True
        ahead = self.text[self.position : self.position + 5]
        if ahead[0] == "{":
            return previous not in _BEFORE_A_SET
        return ahead[:4] == "else" and not (len(ahead) == 5 and ahead.isidentifier())

    def _sign(self, token: Token, previous: str) -> None:
        sign = token.text
        token.type = "_END" if sign == ";" else self.vocabulary.signs.get(sign, token.type)
        if sign == "{" and not self.brackets and previous not in _BEFORE_A_SET:
            token.value = "block"
            self.blocks += 1
        elif sign in ("(", "[", "{"):
            self.brackets.append(token)
        elif sign in _CLOSERS:
            self._close(token)
        if (depth := self.blocks + len(self.brackets)) > self.limits.nesting:
            self.limits.check("nesting", depth, token.span)

    def _close(self, token: Token) -> None:
        """A closer of the wrong kind keeps, as its value, the bracket that it failed to close."""
        if self.brackets and self.brackets[-1].text == _CLOSERS[token.text]:
            self.brackets.pop()
        elif self.brackets:
            token.value = self.brackets.pop()
        elif token.text == "}" and self.blocks:
            token.value = "block"
            self.blocks -= 1

    def _number(self, word: str, span: Span) -> int | float:
        if isinf(real := float(word)):
            message = f"{shown(word)} is too large for a number"
            self.faults.add("number-too-large", message, span, "the largest is about 1.8e308")
            return 1
        digits = word.replace("_", "")
        if not digits.isdigit():
            return real
        whole = int(digits.lstrip("0") or "0")
        if whole > LARGEST_INTEGER:
            message = f"{shown(word)} does not fit in a 64-bit integer"
            self.faults.add("number-too-large", message, span, f"as a real it is `{real:.6g}`")
            return 1
        return whole

    def _bulk(self, token: Token, previous: str, start: int) -> Token | None:
        """Many rows, or a whole list, as one token."""
        if token.text == "[" and previous in _BEFORE_A_LIST:
            found = read_list(self.text, start, token.span, self.limits)
        elif self.blocks and not self.brackets and previous in ("\n", "{", ";"):
            found = read_rows(self.text, start, token.span, self.limits, self.parse_expression)
        else:
            return None
        if not found:
            return None
        terminal, node, self.position, tokens = found
        self.count += tokens
        node.span = self._span_from(start, token.span)
        return Token(terminal, "]" if token.text == "[" else "row", node.span, node)
