"""The checked program: where the checker and the compiler meet.

Names are resolved, types are right and every `let` formula is written out, but nothing has been
evaluated. The classes are plain or named tuples, since dataclasses would slow every start.

What is marked "before unrolling" needs the params' values. `compiler.unroll` writes it out.
"""

from array import array
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from mdpdsl.core.diagnostics import Diagnostic, Span
from mdpdsl.model.mdp import Grid

# The first entries of `Program.symbols`, always: a direction's id is its position here.
DIRECTIONS = ("up", "right", "down", "left")

Kind = Literal["bool", "number", "symbol", "action"]


class Type(NamedTuple):
    """Whether a number is an integer or a real shows only when it is evaluated."""

    kind: Kind
    depth: int = 0  # 1 for a list, 2 for a list of lists. Lists may be ragged or empty.


BOOL, NUMBER, SYMBOL, ACTION = Type("bool"), Type("number"), Type("symbol"), Type("action")


class Expr:
    """An expression. Equal only to itself; one node may be an argument of many.

    A call of a formula is replaced by its body, in which each use of a parameter is the very node
    that was passed. A bool may stand wherever a number may.

    op          args                    value
    const       -                       bool, int (64 bits), float, a symbol's id, or nested
                                        tuples of those: a list of literals, or an override
    param       -                       its name, a key of `Program.params`
    state       -                       the variable's position in `Program.variables`
    next        -                       the same, for `x'`: what this path has set, else `x`
    local       -                       the `Local`
    step        -
    sum         two or more terms       a sign for each: `a - b + c` has "+-+"
    product     two or more factors     the operators between them: ("*", "//"); also "/", "%"
    neg, not    x
    pow         base, exponent          integers give an integer, unless the exponent is negative
    and, or     two or more
    compare     left, right             "==", "!=" and, but for symbols, "<", "<=", ">", ">="
    in_set      x, members...
    in_range    x, low, high
    if          cond, then, [cond, then, ...] otherwise
    list        elements...
    for         element, low, high      the `Local` that runs over the range
    index       list, position          `position` is a number or a bool
    position    a symbol                the ids of its domain, in order: gives its place there
    call        arguments               min max (numbers, or one list) abs floor ceil round sqrt exp
                                        log clamp sum prod any all len normalize turn_left
                                        turn_right reverse linspace geomspace nearest rouwenhorst
    cell_at     row, col                gives a symbol; `cell'` is `cell_at(row', col')`
    action      its arguments           the position in `Program.actions`; only in a policy
    error       -                       stands for a faulty expression; only in a partial program

    Before unrolling, `state`, `next` and `local` may be arrays, and there are also:
    range       low, high               only as the collection of a loop or an axis
    each        element, collection,    the `Local` that runs over the collection
                [filter]
    slice       list, low, high
    position    a symbol                None, if only an array's own indices can place it

    After unrolling only:
    whole       x                       x, which must be an integer
    kept        a list of conditions    gives the positions of those that hold
    checked     x, condition, details   the error if the condition fails; x has the details' errors
    """

    __slots__ = ("args", "op", "span", "type", "value")

    def __init__(
        self, op: str, type: Type, span: Span, args: tuple[Expr, ...] = (), value: Any = None
    ) -> None:
        self.op = op
        self.type = type
        self.span = span
        self.args = args
        self.value = value


class Local:
    """An action's argument, a `let`, a draw or the variable of a `for`. Equal only to itself.

    Each time a formula is written out, its `for`s get fresh locals.
    """

    __slots__ = ("name", "span", "type")

    def __init__(self, name: str, type: Type, span: Span) -> None:
        self.name = name
        self.type = type
        self.span = span


class Distribution(NamedTuple):
    """What a draw is made from.

    name                args
    table               value, probability, value, probability, ...
    table_for           value, probability, low, high; `local` runs over the range
    table_each          before unrolling: value, probability, collection
    multinomial         n, chances. After unrolling, one count: the trials left, its place, chances
    uniform             low, high
    normal, gamma       the two parameters, low, high; without the last two, the target's domain
    bernoulli, binomial, poisson, geometric, negative_binomial, categorical, between: as written
    """

    name: str
    args: tuple[Expr, ...]
    span: Span
    local: Local | None = None

    @property
    def follows_target(self) -> bool:
        """Whether it draws from the domain of the variable that it sets."""
        return self.name == "between" or (self.name in ("normal", "gamma") and len(self.args) == 2)


class ArrayAxis(NamedTuple):
    """One pair of brackets in an array's declaration."""

    local: Local  # the index, which later axes and the domain may read
    indices: Expr  # a `range`, or a constant list of symbols


class Assign(NamedTuple):
    """`let a = e` and `a ~ d` have a `Local` as target; `x' = e` and `x' ~ d` have x's position."""

    target: Local | int
    source: Expr | Distribution
    span: Span
    indices: tuple[Expr, ...] = ()  # before unrolling: of the part of an array that is set
    axes: tuple[ArrayAxis, ...] = ()  # before unrolling: of an array of draws
    is_picked: bool = False  # after unrolling: the `if` around it stands for an index that varies


class Reward(NamedTuple):
    amount: Expr
    sign: int  # 1 for `reward`, -1 for `cost`, whether or not the model minimizes
    span: Span


class If(NamedTuple):
    branches: tuple[tuple[Expr, tuple[Statement, ...]], ...]  # the `if`, then each `else if`
    otherwise: tuple[Statement, ...]
    span: Span


class Move(NamedTuple):
    direction: Expr
    span: Span


class ForLoop(NamedTuple):
    """Before unrolling."""

    local: Local
    collection: Expr
    body: tuple[Statement, ...]
    span: Span


# `check.flow` refuses reading `x'` where a later statement of the path (or `always`) may set it.
# The compiler refuses setting it twice, in the states where both statements really run.
Statement = Assign | Reward | If | Move | ForLoop


class Rows(NamedTuple):
    """The rows of one action, as columns. `a, b -> c` is two entries with the same span.

    A column holds the numbers written as literals. Any other expression is in the mapping beside
    it, by entry, and its place in the column is ignored.
    """

    source: array[int]  # positions in the domain of `states`
    target: array[int]
    probability: array[float]  # 1 if left out
    reward: array[float]  # 0 if left out
    cost: array[float]  # 0 if left out
    probability_formulas: Mapping[int, Expr]
    reward_formulas: Mapping[int, Expr]
    cost_formulas: Mapping[int, Expr]
    spans: array[int]  # four numbers an entry

    def span(self, entry: int) -> Span:
        return Span(*self.spans[4 * entry : 4 * entry + 4])


class Domain(NamedTuple):
    """`bounds` for a range, `symbols`, or `points` for a real grid. `bool` has none of them."""

    span: Span
    bounds: tuple[Expr, Expr] | None = None
    symbols: tuple[int, ...] | None = None  # ids, in the order declared
    points: Expr | None = None  # a list of numbers that reads only params
    axes: tuple[ArrayAxis, ...] = ()  # before unrolling: each element of the array has this domain

    @property
    def type(self) -> Type:
        if self.bounds or self.points:
            return Type("number", len(self.axes))
        return Type("symbol" if self.symbols else "bool", len(self.axes))


class StateVariable(NamedTuple):
    """A grid declares `row` and `col`, where it stands, with constant bounds."""

    name: str
    domain: Domain  # reads only params
    span: Span


class Action(NamedTuple):
    name: str
    arguments: tuple[tuple[Local, Domain], ...]
    guard: Expr | None
    body: tuple[Statement, ...] | Rows
    span: Span  # of the name
    form: str | None = None  # after unrolling: how arrays group the arguments, as in "[{},{}],{}"


class Terminal(NamedTuple):
    conditions: tuple[Expr, ...]
    value: Expr | None  # as written: the compiler turns its sign under `minimize`
    span: Span


class StartBlock(NamedTuple):
    """`x = e` and `x ~ d` are an `Assign` to x's position, and a later `x` is the op `next`.

    Nothing in it uses the op `state`. It sets every variable on every path.
    """

    body: tuple[Statement, ...]
    span: Span


class NamedPolicy(NamedTuple):
    name: str
    rule: Expr | Distribution  # its values have the type ACTION
    span: Span


class Program(NamedTuple):
    """A whole model. Only actions, `always` and policies read `step`."""

    name: str | None
    symbols: Sequence[str]  # by id: DIRECTIONS, then every other symbol; with a grid, also "#"
    params: Mapping[str, Expr]  # overrides applied; each comes after those that it reads
    discount: Expr | None  # override applied; the compiler checks its range
    horizon: Expr | None
    final_value: Expr | None  # of `horizon N value EXPR`
    average: bool
    minimize: bool
    objective_span: Span
    variables: tuple[StateVariable, ...]
    bare: bool  # declared by `states`
    grid: Grid | None  # every character of its rows is in `symbols`; walls are not in `where`
    where: tuple[Expr, ...]  # all must hold
    start: tuple[Expr, ...] | StartBlock  # the conditions of all lines; empty without `start`
    reachable: Span | None  # only with a `start`
    terminals: tuple[Terminal, ...]
    actions: tuple[Action, ...]
    always: tuple[Statement, ...]
    policies: tuple[NamedPolicy, ...]
    warnings: tuple[Diagnostic, ...]
    formulas: frozenset[str] = frozenset()  # the names of the top-level `let`s
    endless: Expr | None = None  # of `endless value EXPR`
    needs_unrolling: bool = False
    as_written: Program | None = None  # after unrolling: what it was made from
