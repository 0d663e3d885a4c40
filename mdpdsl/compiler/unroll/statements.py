"""From statements with loops and arrays to flat ones."""

from collections.abc import Callable, Sequence
from functools import partial

from mdpdsl.compiler.unroll.expressions import ExpressionUnroller
from mdpdsl.compiler.unroll.values import Alternatives, Definite, Elements, FlatExpr, Value
from mdpdsl.core.diagnostics import ModelError, Span
from mdpdsl.syntax.faults import shown
from mdpdsl.syntax.parse.literals import spell
from mdpdsl.syntax.program import (
    BOOL,
    NUMBER,
    ArrayAxis,
    Assign,
    Distribution,
    ForLoop,
    If,
    Local,
    Move,
    Reward,
    Statement,
    Type,
)

_ELEMENT_COST = 10  # operations: about what it takes to compile a variable, an argument or a draw
_PARAMS_ONLY = "it may read params and the variables of loops around it"
_LOOP_WITH_IF = "loop over the widest range, and put an `if` inside"
_FIXED_LENGTH = "give every case a chance, which may be 0"


class StatementUnroller(ExpressionUnroller):
    def block(self, statements: Sequence[Statement]) -> tuple[Statement, ...]:
        out: list[Statement] = []
        self._add(statements, out)
        return tuple(out)

    def _add(self, statements: Sequence[Statement], out: list[Statement]) -> None:
        for statement in statements:
            match statement:
                case Assign(Local() as local):
                    self.bound[local] = self._defined(local, statement, out)
                case Assign(int(position)):
                    target = self.variables["next", position]
                    self._set(target, self.each_flat(statement.indices), statement, out)
                case Reward(amount):
                    out.append(statement._replace(amount=self.lowerable(amount)))
                case Move(direction):
                    out.append(statement._replace(direction=self.lowerable(direction)))
                case If():
                    self._branch(statement, out)
                case ForLoop():
                    self._loop(statement, out)

    def _branch(self, statement: If, out: list[Statement]) -> None:
        branches, otherwise = self.possible(statement.branches, statement.otherwise)
        if branches:
            blocks = tuple((test, self.block(body)) for test, body in branches)
            out.append(If(blocks, self.block(otherwise), statement.span))
        else:
            self._add(otherwise, out)

    def _loop(self, loop: ForLoop, out: list[Statement]) -> None:
        items = self.value(loop.collection)
        count = self.constant_size(items, "the range of a `for` statement", _LOOP_WITH_IF)
        if loop.collection.op != "range":
            items = self._stored(loop.local.name, items, loop.span, out)
        for _ in self.passes(loop.local, items, count, loop.span):
            self._add(loop.body, out)

    def constant_size(self, items: Value, what: str, hint: str) -> int:
        if (size := self.size(items)) is None:
            raise self._varying(self.flat(items), what, hint)
        return size

    def _varying(self, items: FlatExpr, what: str, hint: str) -> ModelError:
        if items.op == "range":
            ends = map(self.whole, items.operands)
            items = next(end for end in ends if self.known(end) is None)
        return self.refusal(items, what, hint)

    def array(
        self,
        name: str,
        axes: Sequence[ArrayAxis],
        type: Type,
        span: Span,
        element: Callable[[str], Definite],
    ) -> Definite:
        """`element` makes each one from its name, while the indices are bound."""
        if not axes:
            return element(name)
        (local, written), *later = axes
        indices = self.lowerable(written)
        count = self.constant_size(indices, f"the indices of {shown(name)}", _PARAMS_ONLY)
        self.spend(_ELEMENT_COST * count, written.span)
        keys, entries = [], []
        for index in self.passes(local, indices, count, written.span):
            keys.append(key := self.flat(index).value)
            text = str(key) if written.op == "range" else spell(self.symbols[key])
            part = type._replace(depth=type.depth - 1)
            entries.append(self.array(f"{name}[{text}]", later, part, span, element))
        if written.op == "range":
            return Elements(entries, type, span, name=name, first=keys[0] if keys else 0)
        return Elements(entries, type, span, name=name, symbols=tuple(keys))

    def _defined(self, local: Local, statement: Assign, out: list[Statement]) -> Value:
        source, span = statement.source, statement.span
        if not isinstance(source, Distribution):
            return self._stored(local.name, self.value(source), span, out)
        type = local.type._replace(depth=local.type.depth - len(statement.axes))
        draw = partial(self._drawn, source, type, span, out)
        return self.array(local.name, statement.axes, local.type, local.span, draw)

    def _stored(self, name: str, value: Value, span: Span, out: list[Statement]) -> Value:
        """`value`, evaluated here. Each element has a local of its own, and so its own draws."""
        if isinstance(value, Elements):
            self.spend(len(value.entries), span)
            entries = [self.at(value, place) for place in range(len(value.entries))]
            entries = [self._stored(name, each, span, out) for each in entries]
            return value._replace(entries=entries, is_evaluated=True)
        flat = self.flat(value)
        if isinstance(value, FlatExpr):
            if flat.op in ("state", "local"):
                return flat
            if self.evaluated(flat):
                return self.folded(flat)
        use = self.local(name, flat.type, flat.span)
        self.definitions[use.value] = flat
        out.append(Assign(use.value, flat, span))
        return value if isinstance(value, Alternatives) else use

    def distribution(self, source: Distribution) -> Distribution:
        """Of a single value."""
        if not source.local:
            return source._replace(args=tuple(self.each_flat(source.args)))
        entry, span = source.args[:2], source.span
        items = self.collection(source.args[2:], span)
        if self.reads_array(source.args) and (count := self.size(items)):
            passes = self.passes(source.local, items, count, span)
            args = [part for _ in passes for part in self.each_flat(entry)]
            return Distribution("table", tuple(args), span)
        bodies = [partial(self.body_of, source.local, each) for each in entry]
        counter, args, ends = self.counting(self.flat(items), source.local.name, bodies)
        return Distribution("table_for", (*args, *ends), span, counter)

    def _drawn(
        self, source: Distribution, type: Type, span: Span, out: list[Statement], name: str
    ) -> Definite:
        if source.name == "multinomial":
            return self._counts(source, name, span, out)
        use = self.local(name, type, span)
        out.append(Assign(use.value, self.distribution(source), span))
        return use

    def _counts(
        self, source: Distribution, name: str, span: Span, out: list[Statement]
    ) -> Elements:
        """A multinomial, as a chain of binomials. The last count takes the trials that are left."""
        left, chances = self.lowerable(source.args[0]), self.spread(source.args[1])
        count = self.constant_size(chances, "the number of chances", _FIXED_LENGTH)
        chances = self._stored(name, chances, span, out)
        shares = [self.flat(each) for each in self.entries(chances, count, span)]
        self.spend(count * (count + _ELEMENT_COST), span)
        counts = [self.local(f"{name}[{place}]", NUMBER, span) for place in range(max(count, 1))]
        for place, use in enumerate(counts):
            if place and use is counts[-1]:
                counts[-1] = left
                break
            args = (left, self.number(place, span), *shares)
            out.append(Assign(use.value, Distribution("multinomial", args, source.span), span))
            rest = self.make("sum", NUMBER, span, [left, use], "+-")
            # It is never negative, which the bounds of a difference cannot tell.
            rest = self.make("call", NUMBER, span, [rest, self.number(0, span)], "max")
            left = self.local(name, NUMBER, span)
            out.append(Assign(left.value, rest, span))
        return Elements(counts[:count], Type("number", 1), span, name=name)

    def _set(
        self,
        target: Value,
        indices: Sequence[FlatExpr],
        statement: Assign,
        out: list[Statement],
        drawn: Value | None = None,
    ) -> None:
        """The part of `target` at `indices`. `drawn` is the value, if it is already there."""
        source, span = statement.source, statement.span
        if isinstance(target, Elements) and indices:
            key = self.key(target, indices[0])
            if (place := self.place(target, key)) is None:
                self._pick(target, key, indices[1:], statement, out, drawn)
            else:
                self._set(target.entries[place], indices[1:], statement, out, drawn)
        elif drawn is not None:
            self._store(target, drawn, statement, out)
        elif isinstance(target, Elements):
            self._store(target, self._source(statement, out), statement, out)
        elif isinstance(source, Distribution):
            flat = self.distribution(source)
            out.append(Assign(self.flat(target).value, flat, span, is_picked=statement.is_picked))
        else:
            self._store(target, self.value(source), statement, out)

    def _source(self, statement: Assign, out: list[Statement]) -> Value:
        source = statement.source
        if not isinstance(source, Distribution):
            return self.spread(source)
        return self._drawn(source, NUMBER, statement.span, out, "drawn")

    def _pick(
        self,
        target: Elements,
        key: FlatExpr,
        later: Sequence[FlatExpr],
        statement: Assign,
        out: list[Statement],
        drawn: Value | None,
    ) -> None:
        """Set the entry at an index that varies, or is wrong: an `if` for each entry."""
        span, name = statement.span, target.name or ""
        error, details = self.bad_index(target, key)
        holds = FlatExpr("const", BOOL, span, True)
        check = self.checked(holds, self.is_inside(target, key), error, key.span, *details)
        out.append(Assign(Local(name, BOOL, span), check, span))
        if key.is_closed:
            return
        source = statement.source
        if drawn is None and not (isinstance(source, Distribution) and source.follows_target):
            drawn = self._stored(name, self._source(statement, out), span, out)
        for test, entry in zip(self.tests(target, key), target.entries, strict=True):
            self.spend(_ELEMENT_COST, span)
            body: list[Statement] = []
            self._set(entry, later, statement._replace(is_picked=True), body, drawn)
            out.append(If(((test, tuple(body)),), (), span))

    def _store(self, target: Value, value: Value, statement: Assign, out: list[Statement]) -> None:
        span = statement.span
        if not isinstance(target, Elements):
            position = self.flat(target).value
            out.append(Assign(position, self.flat(value), span, is_picked=statement.is_picked))
            return
        value = self.fitted(value, target, name := target.name or "")
        value = self._stored(name, value, span, out)  # all is read before anything is set
        entries = self.entries(value, len(target.entries), span)
        for part, entry in zip(target.entries, entries, strict=True):
            self._store(part, entry, statement, out)
