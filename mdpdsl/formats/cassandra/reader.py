"""The statements of Cassandra's format to a model."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np
from lark import Token

from mdpdsl.core.arrays import Floats
from mdpdsl.core.diagnostics import Diagnostic, ModelError, Span, did_you_mean, fault
from mdpdsl.core.limits import Limits
from mdpdsl.formats.cassandra.overwrites import ANY, Entries, MatrixEntry, Overwrites, overwrite
from mdpdsl.formats.cassandra.syntax import Statement, parse, span_of, tokens_of
from mdpdsl.formats.common.build import finish
from mdpdsl.formats.common.faults import MOST_FAULTS, SUM_TOLERANCE, refuse
from mdpdsl.formats.common.options import ReadOptions, objective_of
from mdpdsl.formats.common.raw_model import Place, RawModel
from mdpdsl.formats.common.rows import CsrRows
from mdpdsl.model.labels import Actions, States
from mdpdsl.model.mdp import MDP
from mdpdsl.model.objective import Objective

_TOLERANCE = 10 * SUM_TOLERANCE  # the format's own


class _DeclaredNames:
    """The states or the actions: counted or named, and always to be found by their index."""

    def __init__(self, kind: str, header: dict[str, Statement], limits: Limits) -> None:
        if f"{kind}s".upper() not in header:
            raise fault(
                "missing-header", f"the file has no `{kind}s:` before its entries", Span(1, 1, 1, 2)
            )
        heading, *words = header[f"{kind}s".upper()]
        self._kind, self.span = kind, span_of(heading)
        self.named: dict[str, int] = {}
        for word in words if words[0].type == "NAME" else ():
            if word in self.named:
                raise fault("repeated-name", f"the {kind} `{word}` is named twice", span_of(word))
            self.named[str(word)] = len(self.named)
        count = len(self.named) or float(words[0])
        limits.check(f"{kind}s", count, span_of(words[0]))
        if not count:
            raise fault("no-states", f"the model has no {kind}s", span_of(words[0]))
        self.count = int(count)

    def find(self, word: str) -> int | None:
        if word.isdecimal() and word.isascii():
            return int(float(word)) if float(word) < self.count else None
        return ANY if word == "*" else self.named.get(word)

    def index(self, token: Token) -> int:
        word = token.strip()
        if (found := self.find(word)) is not None:
            return found
        hint = did_you_mean(word[:100], islice(self.named, 5000))
        hint = hint or f"the {self._kind}s are numbered 0..{self.count - 1}"
        message = f"there is no {self._kind} `{word:.100}`"
        raise fault(f"unknown-{self._kind}", message, span_of(token), hint)


class _StatementCollector:
    """Takes a file's statements in order."""

    def __init__(self, limits: Limits) -> None:
        self.header: dict[str, Statement] = {}
        self.entries: dict[str, Entries] = {"T": {}, "R": {}}
        self.faults: list[Diagnostic] = []
        self._limits, self._resets = limits, 0

    def __call__(self, statement: Statement) -> None:
        heading = statement[0]
        if heading.type not in ("T", "R", "PLAIN"):
            self._add_to_header(statement)
            return
        states, actions = self.names
        if len(self.faults) >= MOST_FAULTS:
            return
        try:
            entry = _plain_entry(heading, states, actions) if heading.type == "PLAIN" else None
            if entry is None:
                statement = tokens_of(heading) if heading.type == "PLAIN" else statement
                entry = _entry(statement, states, actions, self._reset)
            overwrite(self.entries[heading[0].upper()], entry)
        except ModelError as error:
            self.faults += error.diagnostics

    @cached_property
    def names(self) -> tuple[_DeclaredNames, _DeclaredNames]:
        states, actions = (
            _DeclaredNames(kind, self.header, self._limits) for kind in ("state", "action")
        )
        pairs = states.count * actions.count
        self._limits.check("list_size", pairs, actions.span, "use fewer states")
        return states, actions

    @cached_property
    def start(self) -> Floats | None:
        return _start(self.header["START"], self.names[0]) if "START" in self.header else None

    def _reset(self, span: Span) -> list[float]:
        count = self.names[0].count
        self._resets += 1
        self._limits.check("list_size", self._resets * count, span, "use fewer `reset`")
        return [1 / count] if self.start is None else list(self.start.tolist())

    def _add_to_header(self, statement: Statement) -> None:
        kind, span = statement[0].type.removesuffix("_AMONG"), span_of(statement[0])
        if self.header.setdefault(kind, statement) is not statement:
            raise fault("repeated-header", f"`{kind.lower()}:` is given twice", span)
        if kind == "START" and self._resets:
            raise fault("bad-header", "`start:` must come before `reset`", span)


def read(text: str, options: ReadOptions) -> MDP:
    limits = options.limits
    parse(text, found := _StatementCollector(limits))
    refuse(found.faults)
    header, (states, actions), start = found.header, found.names, found.start
    minimize = options.minimize or _are_costs(header)
    objective = objective_of(replace(options, minimize=minimize), _objective(header))
    transitions, rewards = (
        Overwrites(found.entries[kind], states.count, actions.count) for kind in "TR"
    )

    cells = transitions.touched(limits)
    probability = transitions.values(cells)
    cells, probability = cells[probability != 0], probability[probability != 0]
    pairs = np.arange(states.count * actions.count + 1)
    rows = CsrRows.of(
        np.searchsorted(cells, pairs * states.count), cells % states.count, probability
    )

    def locate(place: Place, at: int) -> Span:
        if place == "start":
            return span_of(header["START"][0])
        if place == "state":
            return states.span
        own = cells[at : at + 1] if place == "entry" else cells[slice(*rows.start[at : at + 2])]
        last = transitions.last_entries(np.append(own, at * states.count)[: len(own) or 1]).max()
        return transitions.entries[last].span if last >= 0 else actions.span

    raw = RawModel(
        States.named(list(states.named)) if states.named else States.numbered(states.count),
        Actions.named(list(actions.named or map(str, range(actions.count)))),
        pairs[:-1] // actions.count,
        pairs[:-1] % actions.count,
        rows,
        entry_reward=rewards.values(cells),
        start=start,
        tolerance=_TOLERANCE,
        locate=locate,
    )
    return finish(raw, options, objective)


def _are_costs(header: dict[str, Statement]) -> bool:
    if "VALUES" not in header:
        return False
    word = header["VALUES"][1]
    if word.lower() not in ("reward", "rewards", "cost", "costs"):
        raise fault("bad-header", f"`values:` is `reward` or `cost`, not `{word}`", span_of(word))
    return word.lower().startswith("cost")


def _objective(header: dict[str, Statement]) -> Objective | None:
    if "DISCOUNT" not in header:
        return None
    token = header["DISCOUNT"][1]
    discount, *more = _numbers([token])
    if more or not 0 <= discount <= 1:
        raise fault("bad-discount", "the discount must be one number from 0 to 1", span_of(token))
    return Objective("discounted" if discount < 1 else "total", discount)


def _numbers(tokens: list[Token]) -> list[float]:
    numbers = [float(word) for token in tokens for word in token.split()]
    if math.inf in numbers or -math.inf in numbers:
        raise fault("not-finite", "a number here is too large", span_of(tokens[0]))
    return numbers


def _start(statement: Statement, states: _DeclaredNames) -> Floats:
    heading, *words = statement
    is_chosen = np.zeros(states.count, np.bool_)
    if heading.type == "START" and words[0].type == "NUMBERS":
        numbers = _numbers(words)
        if len(numbers) > 1 or (states.count == 1 and numbers == [1]):
            _check_count(numbers, states.count, "one for each state", heading)
            return np.array(numbers)
    if words[0].lower() == "uniform" and words[0] not in states.named:
        is_chosen[:] = True
    else:
        is_chosen[[states.index(word) for word in words]] = True
    is_chosen ^= "exclude" in heading.lower()
    start: Floats = is_chosen / max(int(is_chosen.sum()), 1)
    return start


def _check_count(numbers: list[float], wanted: int, meaning: str, heading: Token) -> None:
    if len(numbers) != wanted:
        message = f"this entry needs {wanted:,} number{'s' * (wanted > 1)}, not {len(numbers):,}"
        raise fault("wrong-count", message, span_of(heading), meaning)


def _plain_entry(
    token: Token, states: _DeclaredNames, actions: _DeclaredNames
) -> MatrixEntry | None:
    """None if it is faulty."""
    _, action, state, target, number = token.replace(":", " ").split()
    places = states.find(state), actions.find(action), states.find(target)
    if places[0] is None or places[1] is None or places[2] is None or len(number) > 100:
        return None
    line, column = token.line or 1, token.column or 1
    return MatrixEntry(
        places[0], places[1], places[2], (float(number),), Span(line, column, line, column + 2)
    )


_FORMS = (
    "three places take one number",
    "an action and a state take one number for each next state; `: *` gives all the same one",
    "an action alone takes a matrix, with a row for each state",
)


def _entry(
    statement: Statement,
    states: _DeclaredNames,
    actions: _DeclaredNames,
    reset: Callable[[Span], list[float]],
) -> MatrixEntry:
    heading, last = statement[0], statement[-1]
    action, *given = (token for token in statement if token.type in ("NAME", "INDEX", "ANY"))
    open_places = 2 - len(given)
    state, target = [*map(states.index, given), ANY, ANY][:2]
    numbers: list[float] | None
    match last.lower() if last.type == "SHAPE" else None, open_places:
        case None, _:
            numbers = _numbers([token for token in statement if token.type == "NUMBERS"])
            _check_count(numbers, states.count**open_places, _FORMS[open_places], heading)
        case "uniform", 1 | 2:
            numbers = [1 / states.count]
        case "identity", 2:
            numbers = None
        case "reset", 1:
            numbers = reset(span_of(heading))
        case _:
            raise fault("syntax", f"`{last}` cannot stand here", span_of(last), _FORMS[open_places])
    return MatrixEntry(state, actions.index(action), target, numbers, span_of(heading))
