"""Why a statement does not parse, in the modeller's words."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import name as character_name

from mdpdsl.core.diagnostics import Diagnostic, Span
from mdpdsl.syntax.faults import listing, nearest, shown
from mdpdsl.syntax.parse.tokens import RESERVED, Token

_FORMS = {
    "model": "model inventory",
    "param": "param capacity = 20",
    "discount": "discount 0.95",
    "horizon": "horizon 12",
    "endless": "endless value inf",
    "state": "state stock: 0..20",
    "states": "states high, low",
    "grid": 'grid """ ... """',
    "where": "where x <= y",
    "start": "start stock == 0",
    "terminal": "terminal stock == 0 value 5",
    "action": "action order(units: 0..5) when stock < 9 { ... }",
    "policy": "policy refill = order(5)",
}
DECLARATIONS: tuple[str, ...] = tuple(_FORMS)
_ALL_DECLARATIONS = (*DECLARATIONS, "let", "always", "average", "minimize", "reachable")
_STATEMENTS = ("reward", "cost", "move", "let", "if", "for")
_ROW_FORM = "a row reads `high -> low prob 0.3 reward 4`"
_STATEMENT_FORMS = "an action holds `x' = ...`, `name ~ ...`, `reward`, `cost`, `let`, `if` or rows"
_SYNONYMS = {
    "const": "write `param`",
    "constant": "write `param`",
    "var": "write `state`",
    "variable": "write `state`",
    "def": "write `let name(a, b) = ...`",
    "function": "write `let name(a, b) = ...`",
    "formula": "write `let`",
    "gamma": "write `discount 0.9`",
    "init": "write `start`",
    "initial": "write `start`",
    "goal": "write `terminal`",
    "absorbing": "write `terminal`",
    "maximize": "leave it out: a model maximizes unless it says `minimize`",
    "maximise": "leave it out: a model maximizes unless it says `minimize`",
    "actions": "declare each on its own: `action wait { ... }`",
    "elif": "write `else if`",
    "return": "write `reward`",
}
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_MEANINGS = {"NAME": "a name", "PICTURE": 'a picture in `"""`', "_END": "the end of the line"}


class ErrorContext(NamedTuple):
    token: Token  # the one that the parser could not take
    previous: Token | None
    first: Token  # of the statement
    before: str  # the statement up to and with `token`
    after: str  # the rest of the line
    expected: set[str]
    in_block: bool
    bracket: str  # the innermost one that is open

    @property
    def previous_text(self) -> str:
        return self.previous.text if self.previous else ""

    @property
    def ends_line(self) -> bool:
        return self.token.text == "\n"

    @property
    def span(self) -> Span:
        """A fault at the end of a line points just past the last token."""
        if self.ends_line and self.previous:
            line, column = self.previous.span[2:]
            return Span(line, column, line, column + 1)
        return self.token.span


type Explanations = Iterator[Diagnostic]


def diagnose(context: ErrorContext) -> Diagnostic:
    """The first explanation that fits."""
    explanations = (_characters, _numbers, _wrong_place, _operators, _layout, _unexpected)
    return next(found for explain in explanations for found in explain(context))


def _characters(m: ErrorContext) -> Explanations:
    text, span = m.token.text, m.token.span
    if m.token.type == "stray" and text == '"':
        if m.after.startswith('""'):
            yield Diagnostic("unclosed-quote", "this picture never ends", span, 'end it with `"""`')
        hint = 'end it with `"` on the same line'
        yield Diagnostic("unclosed-quote", "this quote is never closed", span, hint)
    if text == "?":
        hint = "write `if a then b else c`"
        yield Diagnostic("foreign-operator", "there is no `a ? b : c`", span, hint)
    opening = text + m.after[:1]
    if (m.previous is None and text in ("//", "%")) or "/*" in (opening, m.previous_text + text):
        yield Diagnostic(
            "foreign-comment", "this is not a comment", span, "comments start with `#`"
        )
    words_follow = re.search(r"// *[^\W\d]\w* +[^\W\d]", m.before + m.after)
    if words_follow and re.search(r"// *(\w+ +)?\w+$", m.before):
        yield Diagnostic("foreign-comment", "`//` divides", span, "comments start with `#`")
    if text == "```":
        yield Diagnostic("stray-character", "this is a fence of Markdown", span, "remove the line")
    if m.token.type == "stray":
        called = character_name(text[0], f"U+{ord(text[0]):04X}").lower()
        hint = "remove it, or put the symbol that holds it in double quotes"
        yield Diagnostic("stray-character", f"{shown(text)} ({called}) has no meaning", span, hint)
    if text == "'" and (quoted := re.match(r"([^']*)'", m.after)) and "STRING" in m.expected:
        hint = "write " + shown(f'"{quoted[1]}"')
        yield Diagnostic("single-quotes", "a symbol takes double quotes", span, hint)


def _numbers(m: ErrorContext) -> Explanations:
    tail = m.before.rstrip() if m.ends_line else m.before
    percent = re.search(r"(?<![\w.])([0-9]+(?:\.[0-9]+)?) ?%(?: *\w+ *)?\s*\S*$", tail)
    if percent and m.previous_text in ("%", "reward", "cost"):
        hint = f"write `{float(percent[1]) / 100:.12g}`"
        yield Diagnostic("percent-sign", f"`{percent[1]}%` is not a number", m.span, hint)
    if m.token.text in (",", "}"):
        near = tail[-24:] + m.after[:12] if m.token.text == "," else tail[-24:]
        commas = list(re.finditer(r"(?<![\w.,])([0-9]+),([0-9]+)(?![\w.]| *:)", near))
        if commas:
            whole, part = commas[0].groups()
            hint = f"write `{whole}.{part}`"
            if len(part) == 3 and whole != "0":
                hint += f", or `{whole}{part}` if the comma marks thousands"
            yield Diagnostic("decimal-comma", f"`{whole},{part}` is not a number", m.span, hint)
    touches = m.previous and m.previous.type == "NUMBER" and m.previous.span[2:] == m.span[:2]
    if touches and (m.token.type == "NAME" or m.token.text == "("):
        hint = f"write {shown(f'{m.previous_text} * {m.token.text}')}"
        yield Diagnostic("missing-operator", "a product needs its `*`", m.span, hint)


def _wrong_place(m: ErrorContext) -> Explanations:
    word, span = m.first.text, m.first.span
    at_first = m.previous is None and m.first is m.token
    hint: str | None
    after_first = m.previous is m.first and m.first.type == "NAME"
    if m.token.text in (")", "]", "}") and not m.token.value and _closes_nothing(m):
        message = f"this `{m.token.text}` closes nothing"
        yield Diagnostic("unmatched-bracket", message, m.span, "remove it, or add its opener")
    if at_first and not m.in_block:
        if word in _STATEMENTS or re.match(r"\s*('|~|->|,.*->)", m.after):
            hint = "put it in `action NAME { ... }`; a `}` above may have closed that too early"
            yield Diagnostic("misplaced-statement", "this belongs inside an action", span, hint)
        if m.first.type == "NAME":
            hint = _SYNONYMS.get(word) or nearest(word, _ALL_DECLARATIONS)
            if re.match(r"\s*=", m.after) and word != "gamma":
                hint = f"write {shown(f'param {word} = ...')}, or `let` for a formula"
            hint = (
                hint
                or "start it with a word such as `state` or `action`, or with `#` for a comment"
            )
            yield Diagnostic("unknown-keyword", f"{shown(word)} starts no declaration", span, hint)
    if after_first and m.in_block and m.token.text not in ("+", "-", "*", "==", "[", "<"):
        if word in _ALL_DECLARATIONS:
            message = f"`{word}` cannot be declared inside a block"
            yield Diagnostic("misplaced-declaration", message, span, "move it out of the braces")
        hint = _SYNONYMS.get(word) or nearest(word, _STATEMENTS) or _STATEMENT_FORMS
        hint = f"it belongs on the line of its row: {_ROW_FORM}" if word == "prob" else hint
        yield Diagnostic("unknown-keyword", f"{shown(word)} starts no statement", span, hint)
    wants_name = "NAME" in m.expected and "NUMBER" not in m.expected
    if m.token.text in RESERVED and wants_name and not at_first:
        message = f"`{m.token.text}` is a reserved word"
        yield Diagnostic("reserved-word", message, m.span, "choose another name")


def _closes_nothing(m: ErrorContext) -> bool:
    opener = {")": "(", "]": "[", "}": "{"}[m.token.text]
    return m.before.count(opener) < m.before.count(m.token.text)


def _operators(m: ErrorContext) -> Explanations:
    text, previous = m.token.text, m.previous_text
    if text == "=" and "==" in m.expected and ":" not in m.expected:
        yield Diagnostic("single-equals", "`=` does not compare", m.span, "write `==`")
    if text == "==" and "=" in m.expected:
        yield Diagnostic("double-equals", "`==` compares, and sets nothing", m.span, "write `=`")
    if text in _COMPARISONS and "and" in m.expected:
        hint = "write `0 < x and x < 5`, or `x in 1..4`"
        yield Diagnostic("chained-comparison", "comparisons do not chain", m.span, hint)
    if text in ("+", "-", "*") and m.after[:1] in ("=", text) and "'" in m.expected | {previous}:
        name = m.first.text
        hint = f"write {shown(f"{name}' = {name} {text} ...")}"
        hint = f"write `{name} ...` again: they add up" if name in ("reward", "cost") else hint
        yield Diagnostic("foreign-operator", f"there is no `{text}{m.after[0]}`", m.span, hint)
    if text == "{" and "NUMBER" in m.expected and previous == "=" and ":" in m.after:
        hint = "write `~` in place of `=`"
        yield Diagnostic("missing-draw", "a distribution is drawn from, not assigned", m.span, hint)


def _layout(m: ErrorContext) -> Explanations:
    """Hints for a token that is simply not expected."""
    text, previous, word = m.token.text, m.previous_text, m.first.text
    hint = None
    if text == "if" and "NUMBER" in m.expected:
        hint = "inside a larger expression, put `if ... then ... else ...` in parentheses"
    elif text == "if" and word == "for":
        hint = "put the `if` inside the loop: `for i in 1..n { if c { ... } }`"
    elif text == "if" and word != "action":
        hint = "the condition comes first: `if c then a else b`"
    elif text in ("if", "where") and "when" in m.expected:
        hint = "an action's condition follows `when`"
    elif text == "elif":
        hint = _SYNONYMS[text]
    elif text == "else" and "_END" in m.expected:
        hint = "`else` follows the `}` of an `if`, or `if c then a`"
    elif text == "-" and re.search(r"\w-$", m.before) and m.after[:1].isalpha():
        hint = 'a name holds no `-`: write `low_stock`, or `"low-stock"` for a symbol'
    elif (
        text in (",", *_STATEMENTS) and m.in_block and "_END" in m.expected and "->" not in m.before
    ):
        hint = "statements stand on separate lines, or have a `;` between them"
    elif text == "for" and m.bracket == "[":
        hint = "a list has one `for`; for two, nest the lists: `[[... for j in ...] for i in ...]`"
    elif text == "for":
        hint = "a loop stands in a list: `sum([x * i for i in 1..3])`"
    elif text == "'" and previous == "]":
        hint = "the prime comes before the index: `stock'[i]`"
    elif text == "," and m.bracket == "[" and "]" in m.expected:
        hint = "each index has its own brackets: `fire[r][c]`"
    elif word == "for" and not m.bracket:
        hint = "a loop reads `for i in 1..n { ... }` or `for x in list { ... }`"
    elif "else" in m.expected and "_END" not in m.expected:
        hint = "an `if` that gives a value needs an `else`"
    elif "then" in m.expected:
        hint = "an `if` that gives a value reads `if c then a else b`"
    elif "{" in m.expected and "NUMBER" not in m.expected and word in ("if", "else", "always"):
        hint = "the statements of an `if` or `always` stand in braces: `if c { ... } else { ... }`"
    elif m.ends_line and "NUMBER" in m.expected and previous not in (word, "value", "prob"):
        hint = "a statement ends with its line, unless a bracket is open: wrap it in parentheses"
    elif m.previous is None and text in ("+", "-", "*", "/", "and", "or", "then"):
        hint = "the statement above ended with its line: wrap it in parentheses to go on"
    elif text in ("=", ":") and previous in ("discount", "horizon", "states", "model", "prob"):
        hint = f"leave out the `{text}`"
    elif m.token.type == "NUMBER" and "STRING" in m.expected and (m.previous or "->" in m.after):
        hint = f'a symbol that starts with a digit takes quotes: `"{text[:20]}"`'
    elif m.bracket == "{" and "~" in m.before:
        hint = "a distribution reads `{value: chance, value: chance}`"
    elif text == "{" and "NUMBER" in m.expected:
        hint = "a list stands in `[ ]`, and a set only after `in`: `x in {a, b}`"
    elif text == "..":
        hint = "a range follows `in` or `:`, as in `x in 0..5`, and takes no square brackets"
    elif m.bracket and "," in m.expected and m.token.type in ("NAME", "NUMBER", "STRING"):
        hint = "a comma or an operator may be missing before it"
    elif m.in_block and "->" in m.before:
        hint = (m.token.type == "NAME" and nearest(text, ("prob", "reward", "cost"))) or _ROW_FORM
    if hint:
        yield _expected(m, hint)


def _unexpected(m: ErrorContext) -> Explanations:
    word = m.first.text
    keywords = [each for each in m.expected if each.islower()]
    hint = nearest(m.token.text, keywords) if m.token.type == "NAME" else None
    if not hint and not m.in_block and word in _FORMS:
        hint = f"it reads like `{_FORMS[word]}`"
    elif not hint and "_END" in m.expected and m.previous:
        hint = "an operator may be missing, or a `;` between two statements"
    elif not hint:
        hint = _STATEMENT_FORMS if m.in_block else "a formula reads `let name(a, b) = ...`"
    yield _expected(m, hint if m.previous or m.in_block else "a line starts with a keyword")


def _expected(m: ErrorContext, hint: str) -> Diagnostic:
    found = "the end of the line" if m.ends_line else shown(m.token.text)
    if m.token.type == "$END":
        found = "the end of the text"
    elif m.token.type == "PLAIN_ROWS":
        found = "a row"
    return Diagnostic("unexpected-text", f"expected {_wanted(m)}, found {found}", m.span, hint)


def _wanted(m: ErrorContext) -> str:
    if "let" in m.expected:
        return "a statement" if m.in_block else "a declaration"
    if "NUMBER" in m.expected:
        return "a value"
    # Where an expression may go on, naming every operator would bury what is missing.
    operators = {"+", "-", "*", "/", "//", "%", "**", "[", "and", "or", "not", "in", *_COMPARISONS}
    ignored = {"STRING", "$END"}
    if not operators.isdisjoint(m.expected - {"in"}):
        ignored |= operators | {"(", "'"}
    if "_END" in m.expected:
        ignored.add("}")
    words = sorted(m.expected - ignored, key=lambda word: (word in _MEANINGS, word))
    return listing([_MEANINGS.get(word) or f"`{word}`" for word in words], "or")
