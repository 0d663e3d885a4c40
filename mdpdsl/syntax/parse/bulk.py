"""Simple rows, and lists of plain numbers, read many at a time.

Programs write such models by the megabyte. Whatever these patterns do not match is left to the
parser, so they accept only what parses, and they mean what the grammar means.
"""

import re
from array import array
from sys import intern
from typing import NamedTuple
from unicodedata import is_normalized

from mdpdsl.core.diagnostics import Span
from mdpdsl.core.limits import Limits
from mdpdsl.syntax.parse.amounts import Amounts
from mdpdsl.syntax.parse.tokens import RESERVED
from mdpdsl.syntax.parse.tree import AstNode, ExpressionParser

# Short enough to be exact as an integer and finite as a real.
_NUMBER = r"-?[0-9]{1,15}(?:\.[0-9]+)?(?:[eE](?:-[0-9]{1,3}|\+?[0-9]{1,2}))?"
_AMOUNT = re.compile(rf"({_NUMBER})|(-?[0-9]{{1,15}}) */ *([1-9][0-9]{{0,14}})")
_SYMBOL = re.compile(rf'(?!(?:{"|".join(RESERVED)})\b)[^\W\d]\w*+|"[^"\\\n]*"')
_ROW = re.compile(
    r"((?:SYMBOL)(?:, *(?:SYMBOL))*+)[ \t]*->[ \t]*(SYMBOL)".replace("SYMBOL", _SYMBOL.pattern)
    + r"((?:[ \t]++[-\w.,+*/()\[\]]++){0,40}+)[ \t]*+(?=[\n#;}]);?(?:\s++|#[^\n]*+)*+"
)
_CLAUSE = re.compile(r"(?<![ \t])([ \t]++)(prob|reward|cost)([ \t]++)")
_LIST = re.compile(rf"\[\s*+{_NUMBER}(?:\s*+,\s*+{_NUMBER})*+\s*+(?:,\s*+)?\]")
_TOKEN = re.compile(r"[\w.]+|\S")
_ELEMENT = re.compile(_NUMBER)

# The terminal, its node, where it ends, and how many tokens the parser had to read for it.
type BulkMatch = tuple[str, AstNode, int, int] | None


class PlainRows(NamedTuple):
    """The columns of `program.Rows`, with the states still as text.

    Rows that repeat a formula share one node, whose span is in the first of them.
    """

    source: list[str]
    target: list[str]
    amounts: Amounts[AstNode]
    spans: array[int]
    clauses: dict[str, None]  # those that some row has


class _RowReader:
    def __init__(self, limits: Limits, parse_expression: ExpressionParser) -> None:
        self.rows = PlainRows([], [], Amounts(), array("q"), {})
        self.tokens = 0
        self._limits = limits
        self._parse_expression = parse_expression
        self._parsed: dict[str, AstNode | None] = {}

    def add(self, row: re.Match[str], line: int, line_start: int) -> bool:
        """Whether the row is simple enough."""
        written, target, clauses = row.groups()
        sources = _SYMBOL.findall(written) if "," in written else [written]
        sources = [intern(each.strip('"')) for each in sources]
        amounts = self._amounts(clauses, line, row.start(3) - line_start + 1)
        if amounts is None or len(set(sources)) < len(sources):
            return False
        if not is_normalized("NFC", written + target):
            return False
        rows = self.rows
        rows.clauses.update(dict.fromkeys(amounts))
        span = (line, row.start() - line_start + 1, line, row.end(3) - line_start + 1)
        for source in sources:
            rows.amounts.append(amounts)
            rows.source.append(source)
            rows.target.append(intern(target.strip('"')))
            rows.spans.extend(span)
        return True

    def _amounts(self, clauses: str, line: int, column: int) -> dict[str, float | AstNode] | None:
        before, *pieces = _CLAUSE.split(clauses)
        amounts: dict[str, float | AstNode] = {}
        for at in range(0, len(pieces), 4):
            gap, clause, next_gap, text = pieces[at : at + 4]
            column += len(gap) + len(clause) + len(next_gap)
            amount = self._amount(text, line, column)
            if amount is None or clause in amounts:
                return None
            amounts[clause] = amount
            column += len(text)
        return None if before else amounts

    def _amount(self, text: str, line: int, column: int) -> float | AstNode | None:
        if plain := _AMOUNT.fullmatch(text):
            return float(text) if plain[1] else int(plain[2]) / int(plain[3])
        if text not in self._parsed:
            self.tokens += len(_TOKEN.findall(text))
            self._limits.check("tokens", self.tokens, Span(line, column, line, column + len(text)))
            self._parsed[text] = self._parse_expression(text, line, column)
        return self._parsed[text]


def read_rows(
    text: str, start: int, first: Span, limits: Limits, parse_expression: ExpressionParser
) -> BulkMatch:
    found = _ROW.match(text, start)
    if not found:
        return None
    reader, end = _RowReader(limits, parse_expression), None
    line, line_start = first.line, start - first.column + 1
    while found and reader.add(found, line, line_start):
        end, start = found.end(3), found.end()
        if lines := text.count("\n", end, start):
            line += lines
            line_start = text.rfind("\n", end, start) + 1
        found = _ROW.match(text, start)
    return (
        ("PLAIN_ROWS", AstNode("rows", first, (), reader.rows), end, reader.tokens) if end else None
    )


def read_list(text: str, start: int, first: Span, limits: Limits) -> BulkMatch:
    found = _LIST.match(text, start)
    if not found:
        return None
    end = found.end()
    limits.check("list_size", text.count(",", start, end), first)
    words = (each[0] for each in _ELEMENT.finditer(text, start, end))
    numbers = tuple(int(word) if word.lstrip("-").isdigit() else float(word) for word in words)
    return "PLAIN_LIST", AstNode("const", first, (), numbers), end, 0


def least_tokens(text: str, enough: int) -> int:
    """A quick lower bound on the tokens outside bulk. It stops counting at `enough`."""
    quoted = r'"""[\s\S]*?"""|"(?:[^"\\\n]|\\.)*+"?|#.*'
    rest = re.sub(r"(?m)^.*->.*|\[[-+0-9\s.,eE]*+\]", "", re.sub(quoted, "", text))
    return re.subn(r"[^\s,;()]+|[,;()]", "", rest, count=enough)[1]
