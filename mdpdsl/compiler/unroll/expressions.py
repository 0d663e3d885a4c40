"""From expressions with arrays to flat ones. A loop is written out only if it reads an array."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from mdpdsl.compiler.unroll.indexing import Indexer
from mdpdsl.compiler.unroll.values import (
    Definite,
    Elements,
    FlatExpr,
    Value,
    across,
    joined,
)
from mdpdsl.core.diagnostics import Span
from mdpdsl.core.limits import Limits
from mdpdsl.syntax.check.typed import READS_STATE, READS_STEP
from mdpdsl.syntax.program import NUMBER, Expr, Local, Program, Type

_POSITIONS = Type("number", 1)
_ANY_FILTER = "only directly inside `sum`, `len`, `any` or `all` may it read the state or a draw"

type LoopBody = Callable[[Value], FlatExpr]  # of a loop, from the value of its variable


class ExpressionUnroller(Indexer):
    def __init__(self, program: Program, limits: Limits) -> None:
        super().__init__(program, limits)
        self.variables: dict[tuple[str, int], Definite] = {}  # by "state" or "next", and position
        self.bound: dict[Local, Value] = {}
        self.signatures: list[list[Definite]] = []  # the arguments of each action
        self._leaves: dict[Expr, FlatExpr] = {}
        self._depth = 0  # of the loops that are left to run

    def value(self, expr: Expr) -> Value:
        if self.loops:
            self.spend(1, expr.span)
        if special := getattr(self, "_on_" + expr.op, None):
            result: Value = special(expr)
            return result
        return self.make(expr.op, expr.type, expr.span, self.each_flat(expr.args), expr.value)

    def lowerable(self, expr: Expr) -> FlatExpr:
        return self.flat(self.value(expr))

    def each_flat(self, exprs: Sequence[Expr]) -> list[FlatExpr]:
        return [self.lowerable(each) for each in exprs]

    def spread(self, expr: Expr) -> Value:
        """A list that is about to be taken apart."""
        if expr.op in ("for", "each"):
            return self._on_each(expr, is_taken_apart=True)
        return self.value(expr)

    def _on_const(self, expr: Expr) -> Value:
        if expr not in self._leaves:  # a long list is converted once for each expression
            reads = READS_STEP if expr.op == "step" else 0
            self._leaves[expr] = FlatExpr(expr.op, expr.type, expr.span, expr.value, reads)
        return self._leaves[expr]

    _on_param = _on_step = _on_const

    def _on_state(self, expr: Expr) -> Value:
        found = self.variables[expr.op, expr.value]
        if isinstance(found, Elements):
            return found._replace(span=expr.span)
        return FlatExpr(found.op, found.type, expr.span, found.value, found.reads)

    _on_next = _on_state

    def _on_local(self, expr: Expr) -> Value:
        found = self.bound[expr.value]
        if isinstance(found, FlatExpr) and found.op == "const" and not found.type.depth:
            return FlatExpr("const", found.type, expr.span, found.value)
        return found._replace(span=expr.span) if isinstance(found, Elements) else found

    def _on_if(self, expr: Expr) -> Value:
        branches, otherwise = self.possible(
            list(zip(expr.args[:-1:2], expr.args[1::2], strict=True)), expr.args[-1]
        )

        def choose(results: list[FlatExpr]) -> FlatExpr:
            pairs = zip(branches, results, strict=False)
            args = [part for (test, _), result in pairs for part in (test, result)]
            return self.make("if", results[-1].type, expr.span, [*args, results[-1]])

        results = [*(self.value(result) for _, result in branches), self.value(otherwise)]
        return joined(results, choose) if branches else results[0]

    def possible[T](
        self, branches: Sequence[tuple[Expr, T]], otherwise: T
    ) -> tuple[list[tuple[FlatExpr, T]], T]:
        """An `if` without the branches that the params and the loops' variables rule out."""
        kept: list[tuple[FlatExpr, T]] = []
        for written, result in branches:
            holds = self.known(test := self.lowerable(written))
            if holds:
                return kept, result
            if holds is None:
                kept.append((test, result))
        return kept, otherwise

    def _on_list(self, expr: Expr) -> Value:
        entries = list(map(self.value, expr.args))
        items = Elements(entries, expr.type, expr.span, is_evaluated=False)
        is_closed = all(isinstance(each, FlatExpr) and each.is_closed for each in entries)
        return self.flat(items) if is_closed else items

    def _on_index(self, expr: Expr) -> Value:
        items, index = self.value(expr.args[0]), self.lowerable(expr.args[1])
        return across(items, lambda each: self.index(each, index, expr.span))

    def _on_slice(self, expr: Expr) -> Value:
        ends = [self.whole(end) for end in self.each_flat(expr.args[1:])]
        indices = self.make("range", _POSITIONS, expr.span, ends)
        count = self.size(indices)

        def cut(items: Definite) -> Value:
            def entry(index: Value) -> FlatExpr:
                return self.flat(self.index(items, self.flat(index), expr.span))

            if isinstance(items, FlatExpr) or count is None:
                return self.whole_evaluated(self._running(indices, entry, expr), items)
            low, high = (self.place(items, end) for end in ends) if count else (0, -1)
            if low is None or high is None:
                error, details = self.bad_index(items, ends[low is not None])
                return self.failure(expr.type, error, expr.span, *details)
            self.spend(count, expr.span)
            entries = [self.at(items, place) for place in range(low, high + 1)]
            return self.whole_evaluated(Elements(entries, expr.type, expr.span), items)

        return across(self.value(expr.args[0]), cut)

    def _on_call(self, expr: Expr) -> Value:
        args = list(map(self.value, expr.args))
        is_plain = isinstance(args[0], FlatExpr) and args[0].op != "local"
        if expr.value == "len" and not is_plain and (size := self.size(args[0])) is not None:
            return self.number(size, expr.span)
        return self.make("call", expr.type, expr.span, list(map(self.flat, args)), expr.value)

    def _on_action(self, expr: Expr) -> Value:
        args: list[FlatExpr] = []
        unused: list[FlatExpr] = []

        def add(target: Value, value: Value) -> None:
            if not isinstance(target, Elements):
                args.append(self.flat(value))
                return
            value = self.fitted(value, target, target.name or "")
            if not target.entries:
                unused.append(self.flat(value))
            entries = self.entries(value, len(target.entries), expr.span)
            for part, entry in zip(target.entries, entries, strict=True):
                add(part, entry)

        for argument, written in zip(self.signatures[expr.value], expr.args, strict=True):
            add(argument, self.spread(written))
        return self.despite(self.make("action", expr.type, expr.span, args, expr.value), *unused)

    def collection(self, args: Sequence[Expr], span: Span) -> Value:
        """From the two ends of a range, or from one expression."""
        if len(args) == 1:
            return self.value(args[0])
        return self.make("range", _POSITIONS, span, self.each_flat(args))

    def passes(self, local: Local, items: Value, count: int, span: Span) -> Iterator[Value]:
        """Binds the variable of a loop to each entry in turn."""
        self.loops.append(span)
        try:
            for entry in self.entries(items, count, span):
                self.bound[local] = entry
                yield entry
        finally:
            self.loops.pop()

    def _on_each(self, expr: Expr, is_taken_apart: bool = False) -> Value:
        element, *rest = expr.args
        among, filters = (rest, []) if expr.op == "for" else (rest[:1], rest[1:])

        def written_out(items: Definite, count: int) -> Value | None:
            entries = []
            for _ in self.passes(expr.value, items, count, expr.span):
                holds = self.known(self.lowerable(filters[0])) if filters else True
                if holds is None:
                    return None
                if holds:
                    entries.append(self.value(element))
            result = Elements(entries, expr.type, expr.span, is_evaluated=False)
            return self.whole_evaluated(result, items)

        def over(items: Definite) -> Value:
            is_needed = is_taken_apart or isinstance(items, Elements) or self.reads_array(expr.args)
            count = self.size(items) if is_needed else None
            if count is not None and (result := written_out(items, count)) is not None:
                return result
            bodies = [partial(self.body_of, expr.value, each) for each in (element, *filters)]
            return self._running(self.flat(items), bodies[0], expr, *bodies[1:])

        return across(self.collection(among, expr.span), over)

    _on_for = _on_each

    def reads_array(self, exprs: Sequence[Expr]) -> bool:
        pending = list(exprs)
        while pending:
            expr = pending.pop()
            pending += expr.args
            if expr.type.depth and expr.op in ("state", "next"):
                return True
            if expr.op == "local" and not isinstance(self.bound.get(expr.value), FlatExpr | None):
                return True
        return False

    def body_of(self, local: Local, expr: Expr, entry: Value) -> FlatExpr:
        self.bound[local] = entry
        return self.lowerable(expr)

    def counting(
        self, items: FlatExpr, name: str, bodies: Sequence[LoopBody]
    ) -> tuple[Local, list[FlatExpr], list[FlatExpr]]:
        """A loop that is left to run: its counter, its bodies, and the ends of its range."""
        counter = entry = self.local(name, NUMBER, items.span)
        counter.reads, counter.counters = READS_STATE * bool(items.reads), 1 << self._depth
        if items.op == "range":
            ends = list(items.operands)
        else:
            counter.value.name, entry = "", self.flat(self.index(items, counter, items.span))
            one = self.number(1, items.span)
            last = self.make("sum", NUMBER, items.span, [self.length(items), one], "+-")
            ends = [self.number(0, items.span), last]
        self._depth += 1
        results = [body(entry) for body in bodies]
        self._depth -= 1
        return counter.value, results, ends

    def _running(
        self, items: FlatExpr, body: LoopBody, expr: Expr, test: LoopBody | None = None
    ) -> FlatExpr:
        """A comprehension that is left to run. With a filter it runs over the kept positions."""
        if test:
            conditions = self._running(items, test, expr)
            if conditions.operands[0].reads:
                raise self.refusal(conditions.operands[0], "this filter", _ANY_FILTER)
            values = self._running(items, self.flat, expr) if items.op == "range" else items
            kept = self.make("kept", _POSITIONS, expr.span, [conditions])
            return self._running(
                kept, lambda place: body(self.index(values, self.flat(place), expr.span)), expr
            )
        counter, [element], ends = self.counting(items, "i", [body])
        type = element.type._replace(depth=element.type.depth + 1)
        made = self.make("for", type, expr.span, [element, *ends], counter)
        made.counters &= ~(1 << self._depth)
        return made
