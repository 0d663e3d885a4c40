"""The model as written: a tree with spans, which the parser builds as it goes."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from mdpdsl.core.diagnostics import Span

Children = list[Any]  # what Lark hands over: tokens, nodes, lists of nodes, None if left out


class AstNode:
    """A piece of the model. `?` marks an argument that may be None.

    kind                    args                                value
    const                   -                                   a number, a bool, or tuples of them
    name, next, string      -                                   the text; `next` is `x'`
    call                    arguments                           the function's name
    or, and, sum, product   two or more                         the operators between them
    neg, plus, not          x
    pow, index, range       two
    slice                   list, range
    compare, in             two                                 the operator; `in` or `not in`
    if                      condition, then, ..., otherwise
    list, set               elements
    table                   value, probability, ...
    list_loop               element, [filter,] name, collection
    table_loop              value, probability, name, collection

    block                   statements
    let                     name, expression, parameters...
    draw, assignment        name or next, right side, indices...
    reward, cost, prob      expression
    move                    expression
    if_statement            condition, block, ..., block?
    for_statement           block, name, collection
    row                     target, sources...                  its prob, reward and cost nodes
    rows                    -                                   `bulk.PlainRows`

    model, states           symbols
    param                   name, expression
    state, argument         name, domain, indices...
    discount, where         expression
    endless                 expression
    horizon, terminal       value?, expressions...
    start                   conditions
    start_block, always     block
    average, minimize, reachable
    grid                    -                                   the text between the quotes
    action                  name, guard?, block, arguments...
    policy                  name, rule                          "=" or "~"
    """

    __slots__ = ("args", "kind", "span", "value")

    def __init__(self, kind: str, span: Span, args: Any = (), value: Any = None) -> None:
        self.kind = kind
        self.span = span
        self.args: list[Any] = args
        self.value = value

    def walk(self) -> Iterator[AstNode]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(filter(None, node.args))


# Takes text, its line and its column. Gives None unless the text is one whole expression.
type ExpressionParser = Callable[[str, int, int], AstNode | None]


def join(first: Span, last: Span) -> Span:
    return Span(first[0], first[1], last[2], last[3])


def _over(kind: str, parts: Children, args: Any = (), value: Any = None) -> AstNode:
    """A node whose span covers `parts`, the last of which may be left out or a list."""
    last = next(filter(None, reversed(parts)))
    if isinstance(last, list):
        last = last[-1]
    return AstNode(kind, join(parts[0].span, last.span), args, value)


_CHAINS = {"or": "or", "and": "and", "+": "sum", "-": "sum"}
_UNARY = {"-": "neg", "+": "plus", "not": "not"}


class AstBuilder:
    """One method for each rule or alias of grammars/mdp.lark. Chains become flat lists."""

    def start(self, parts: Children) -> Any:
        return parts[0]

    def first(self, parts: Children) -> Children:
        return parts

    entry = loop = first

    def next(self, parts: Children) -> Any:
        parts[0].extend(parts[1:])
        return parts[0]

    bulk = staticmethod(lambda parts: parts[0].value)

    # Declarations

    def model(self, parts: Children) -> AstNode:
        return _over(parts[0].text, parts, parts[1:])

    discount = endless = where = always = payment = move = clause = model

    def flag(self, parts: Children) -> AstNode:
        return AstNode(parts[0].text, parts[0].span)

    def param(self, parts: Children) -> AstNode:
        return _over(parts[0].text, parts, parts[1::2], parts[2].text)

    policy = param

    def state(self, parts: Children) -> AstNode:
        _, name, indices, _, domain = parts
        return _over("state", parts, [name, domain, *(indices or ())])

    def subscript(self, parts: Children) -> Any:
        return parts[1]

    def definition(self, parts: Children) -> AstNode:
        name, parameters, body = parts
        return _over("let", parts, [name, body, *(parameters or ())])

    def horizon(self, parts: Children) -> AstNode:
        return _over("horizon", parts, [parts[2], parts[1]])

    def terminal(self, parts: Children) -> AstNode:
        return _over("terminal", parts, [parts[2], *parts[1]])

    def states(self, parts: Children) -> AstNode:
        return _over(parts[0].text, parts, parts[1])

    start_among = states

    def start_block(self, parts: Children) -> AstNode:
        return AstNode("start_block", parts[0].span, parts[1:])

    def grid(self, parts: Children) -> AstNode:
        return AstNode("grid", parts[1].span, (), parts[1].text[3:-3])

    def action(self, parts: Children) -> AstNode:
        _, name, arguments, guard, block = parts
        return AstNode("action", name.span, [name, guard, block, *(arguments or ())])

    def parameter(self, parts: Children) -> AstNode:
        name, indices, domain = parts
        return _over("argument", parts, [name, domain, *(indices or ())])

    # Statements

    def block(self, parts: Children) -> AstNode:
        return _over("block", parts, parts[1])

    def draw(self, parts: Children) -> AstNode:
        [target, *indices], sign, source = parts
        kind = "draw" if sign.text == "~" else "assignment"
        return _over(kind, [target, source], [target, source, *(indices[0] if indices else ())])

    assignment = draw

    def next_draw(self, parts: Children) -> AstNode:
        target = _over("next", parts[:2], (), parts[0].value)
        return self.draw([[target, parts[2] or []], *parts[3:]])

    next_assignment = next_draw

    def first_block(self, parts: Children) -> AstNode:
        return _over("if_statement", parts[:2], parts[1:])

    def next_block(self, parts: Children) -> Any:
        parts[0].args += parts[3:]
        return parts[0]

    def if_statement(self, parts: Children) -> Any:
        parts[0].args.append(parts[-1])
        return parts[0]

    def for_statement(self, parts: Children) -> AstNode:
        return _over("for_statement", parts[:4], [parts[4], parts[1], parts[3]])

    def row(self, parts: Children) -> AstNode:
        sources, _, target, clauses = parts
        span = join(sources[0].span, (clauses[-1] if clauses else target).span)
        return AstNode("row", span, [target, *sources], clauses)

    def table(self, parts: Children) -> AstNode:
        return _over("table", parts, [part for entry in parts[1] for part in entry])

    def table_loop(self, parts: Children) -> AstNode:
        return _over("table_loop", parts, parts[1] + parts[2])

    # Expressions

    def first_branch(self, parts: Children) -> AstNode:
        return _over("if", parts, parts[1::2])

    def next_branch(self, parts: Children) -> Any:
        parts[0].args += parts[3::2]
        return parts[0]

    def conditional(self, parts: Children) -> AstNode:
        parts[0].args.append(parts[1])
        return _over("if", parts, parts[0].args)

    def chain(self, parts: Children) -> Any:
        left, operator, right = parts
        kind = _CHAINS.get(operator.text, "product")
        span = join(left.span, right.span)
        if left.kind != kind:
            return AstNode(kind, span, [left, right], [operator.text])
        left.span = span
        left.args.append(right)
        left.value.append(operator.text)
        return left

    def unary(self, parts: Children) -> AstNode:
        operator, operand = parts
        if operator.text == "-" and operand.kind == "const" and type(operand.value) in (int, float):
            return _over("const", parts, (), -operand.value)
        return _over(_UNARY[operator.text], parts, [operand])

    def power(self, parts: Children) -> AstNode:
        return _over("pow", parts, parts[::2])

    def compare(self, parts: Children) -> AstNode:
        return _over("compare", parts, parts[::2], parts[1].text)

    def member(self, parts: Children) -> AstNode:
        return _over("in", parts, parts[::3], "not in" if parts[1] else "in")

    def number(self, parts: Children) -> AstNode:
        return AstNode("const", parts[0].span, (), parts[0].value)

    def boolean(self, parts: Children) -> AstNode:
        return AstNode("const", parts[0].span, (), parts[0].text == "true")

    def string(self, parts: Children) -> AstNode:
        return AstNode("string", parts[0].span, (), unquote(parts[0].text))

    def name(self, parts: Children) -> AstNode:
        return AstNode("name", parts[0].span, (), parts[0].text)

    def next_value(self, parts: Children) -> AstNode:
        return _over("next", parts, (), parts[0].text)

    def call(self, parts: Children) -> AstNode:
        return _over("call", parts, parts[2] if len(parts) > 3 else [], parts[0].text)

    def index(self, parts: Children) -> AstNode:
        return _over("index", parts, parts[::2])

    def slice(self, parts: Children) -> AstNode:
        return _over("slice", parts, parts[::2])

    def group(self, parts: Children) -> Any:
        parts[1].span = join(parts[0].span, parts[2].span)
        return parts[1]

    def list(self, parts: Children) -> AstNode:
        return _over("list", parts, parts[1] if len(parts) > 2 else [])

    def list_loop(self, parts: Children) -> AstNode:
        return _over("list_loop", parts, [parts[1], *filter(None, parts[3:4]), *parts[2]])

    def range(self, parts: Children) -> AstNode:
        return _over("range", parts, parts)

    def set(self, parts: Children) -> AstNode:
        return _over("set", parts, parts[1])


ESCAPES = {'"': '"', "\\": "\\", "n": "\n", "r": "\r", "t": "\t"}


def unquote(quoted: str) -> str:
    """The text of a symbol in quotes. A backslash that starts no escape stands for itself."""
    text = quoted[1:-1]
    if "\\" not in text:
        return text
    return re.sub(r"\\(u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|.)", _unescaped, text)


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else ESCAPES.get(code, escape[0])
