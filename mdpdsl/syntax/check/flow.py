"""Definite assignment: no path sets a next value twice, or reads it before it is set.

It works on single variables, so a program with arrays or loops is checked once it is unrolled.
"""

from collections.abc import Sequence
from typing import NamedTuple

from mdpdsl.core.diagnostics import Span
from mdpdsl.syntax.check.typed import READS_NEXT, Typed, next_bit
from mdpdsl.syntax.faults import Faults, listing, primed, shown
from mdpdsl.syntax.program import (
    Assign,
    Distribution,
    Expr,
    If,
    Move,
    Program,
    Reward,
    Rows,
    StartBlock,
    Statement,
)


class FlowState(NamedTuple):
    """What has happened to next values, by variable position."""

    set: dict[int, Span]  # on every way to this point
    read: dict[int, Span]  # on some way to this point, while it was not yet set


def check_flow(program: Program, faults: Faults, start_is_whole: bool = True) -> None:
    """`start_is_whole` is false if a faulty statement was left out of the `start` block."""
    names = [variable.name for variable in program.variables]
    always = _Walk(names, faults).through(program.always)
    for action in program.actions:
        body = _Walk(names, faults)
        if not isinstance(action.body, Rows):
            body.through(action.body)
        elif len(action.body.source):
            body.path.set[0] = action.body.span(0)
        for position, span in always.may_set.items():
            body.check_order(position, span, certain=position in always.path.set)
    if isinstance(program.start, StartBlock):
        faults_before = len(faults)
        start = _Walk(names, faults, in_start=True).through(program.start.body)
        unset = [shown(name) for at, name in enumerate(names) if at not in start.path.set]
        if unset and start_is_whole and len(faults) == faults_before:
            hint = "a `start` block gives every variable a value, as in `x = 0` or `x ~ ...`"
            message = f"this block does not always set {listing(unset)}"
            faults.add("incomplete-start", message, program.start.span, hint)


class _Walk:
    def __init__(self, names: list[str], faults: Faults, in_start: bool = False) -> None:
        self.names, self.faults, self.in_start = names, faults, in_start
        self.path = FlowState({}, {})
        self.may_set: dict[int, Span] = {}

    def through(self, statements: Sequence[Statement]) -> _Walk:
        for statement in statements:
            match statement:
                case Assign(target, source, span):
                    self._read(*source.args if isinstance(source, Distribution) else [source])
                    if isinstance(target, int):
                        self._set(target, span, certain=not statement.is_picked)
                case Reward(amount):
                    self._read(amount)
                case Move(direction, span):
                    self._read(direction)
                    for name in ("row", "col"):
                        if name in self.names:
                            self._set(self.names.index(name), span, certain=True)
                case If():
                    self._branch(statement)
        return self

    def _read(self, *values: Expr) -> None:
        for value in values:
            assert isinstance(value, Typed)
            unread = value.reads & READS_NEXT
            while unread:
                position = unread.bit_length() - 3
                unread ^= next_bit(position)
                if position not in self.path.set and position not in self.path.read:
                    self.path.read[position] = value.reader(next_bit(position)).span

    def _set(self, position: int, span: Span, certain: bool) -> None:
        self.check_order(position, span, certain)
        self.path.set[position] = span
        self.may_set.setdefault(position, span)

    def check_order(self, position: int, span: Span, certain: bool) -> None:
        """Refuse to set, at `span`, a variable that the path so far has set or read."""
        name = self.names[position]
        spelt = shown(name if self.in_start else primed(name))
        if certain and (first := self.path.set.get(position)):
            hint = f"line {first.line} sets it already: use `if` and `else`, or `let`"
            if first == span:
                hint = "an earlier pass of the loop sets it already"
            self.faults.add("set-twice", f"{spelt} is set twice", span, hint, about=str(span))
        elif read := self.path.read.get(position):
            hint = "read it after that statement"
            if read.line == span.line and not self.in_start:
                hint = "without the `'`, it is the current value"
            message = f"{spelt} is read before line {span.line} sets it"
            self.faults.add("read-before-set", message, read, hint)

    def _branch(self, statement: If) -> None:
        before, ends = self.path, []
        for condition, block in statement.branches:
            self.path = before
            self._read(condition)
            self.path = FlowState(dict(before.set), dict(before.read))
            ends.append(self.through(block).path)
        self.path = before
        certain, read = self.through(statement.otherwise).path
        for end in ends:
            certain = {position: span for position, span in certain.items() if position in end.set}
            read = end.read | read
        self.path = FlowState(certain, read)
