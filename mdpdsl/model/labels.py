"""The names of states and actions. They are stored as numbers and spelt out only on demand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
lazy import re

import numpy as np
from numpy.typing import NDArray

from mdpdsl.core.arrays import ActionIds, Integers
from mdpdsl.core.diagnostics import did_you_mean, fault
lazy from mdpdsl.model.points import Points
lazy from mdpdsl.model.spelling import entries_of, from_json

Plain = int | float | bool | str

_ELEMENT = r"""(?s)([^\["]+(?:\[.*\])?)\[(?:"(?:[^"\\]|\\.)*"|[^\[\]"]+)\]"""
_EMPTY_ARRAY = r"(?:^|,)\s*\w+\s*=\s*\[[\[\], ]*\]\s*(?=,|$)"


@dataclass(frozen=True)
class Variable:
    """A state variable or an action's argument.

    Its values are stored as integers in `low..high`: a number as itself, a bool as 0 or 1, a
    symbol as its position in `symbols`, and a point of a real grid as its position in `points`.
    """

    name: str
    low: int
    high: int
    symbols: tuple[str, ...] | None = None
    is_bool: bool = False
    points: Points | None = None

    def numbers(self, stored: Integers) -> NDArray[Any]:
        """Stored values in the model's own units. Symbols and bools stay as they are."""
        return stored if self.points is None else self.points.values[stored]

    def plain(self, stored: Sequence[int]) -> list[Plain]:
        """Stored values as a user would write them in Python or JSON."""
        if self.symbols is not None:
            return [self.symbols[value] for value in stored]
        if self.points:
            return list(self.points.shown[np.asarray(stored, np.intp)].tolist())
        return [bool(value) for value in stored] if self.is_bool else list(stored)

    def text(self, stored: int) -> str:
        if self.symbols is not None:
            return self.symbols[stored]
        if self.points:
            return self.points.text(stored)
        return ("false", "true")[stored] if self.is_bool else str(stored)

    def parse(self, text: str) -> int:
        """The stored value that `text` spells."""
        words = ("false", "true") if self.is_bool else self.symbols
        if self.points:
            number = _number(text)
            if (position := self.points.position(number)) is not None:
                return position
            hint = self.points.around(number)
        elif words is None:
            is_number = len(text) < 21 and text.removeprefix("-").isdecimal()
            if is_number and self.low <= int(text) <= self.high:
                return int(text)
            hint = f"it takes the whole numbers {self.low}..{self.high}"
        elif text in words:
            return words.index(text)
        else:
            hint = did_you_mean(text, words) or f"its values include {', '.join(words[:5])}"
        raise fault("unknown-state", f"`{text}` is not a value of `{self.name}`", hint=hint)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return float("nan")


@dataclass(frozen=True)
class StateSchema:
    """The variables of a model. With `bare`, the only one is written `high`, not `state=high`."""

    variables: tuple[Variable, ...]
    bare: bool = False

    def label(self, state: Sequence[int]) -> str:
        if self.bare:
            return self.variables[0].text(int(state[0]))
        pairs = zip(self.variables, state, strict=True)
        return ",".join(f"{variable.name}={variable.text(int(v))}" for variable, v in pairs)

    def parse(self, label: str) -> tuple[int, ...]:
        """The stored values of a label. The variables may come in any order, with spaces.

        An array may be given whole, as in `stock=[3,0]`, and the label may be a JSON object.
        """
        only = self.variables[0]
        if self.bare and label in (only.symbols or ()):
            return (only.parse(label),)
        text = from_json(label)
        if self.bare:
            return (only.parse(text.strip().removeprefix(f"{only.name}=")),)
        before, *pieces = self._assignment.split(self._without_empty_arrays(text))
        pairs = [
            pair
            for name, value in zip(pieces[::2], pieces[1::2], strict=True)
            for pair in self._elements(name, value.strip())
        ]
        given = dict(pairs)
        if before or not len(given) == len(pairs) == len(self.variables):
            example = self.label([variable.low for variable in self.variables])
            hint = f"give each variable once, as in `{example}`"
            raise fault("unknown-state", f"`{label}` is not a state", hint=hint)
        return tuple(variable.parse(given[variable.name]) for variable in self.variables)

    @cached_property
    def arrays(self) -> dict[str, list[str]]:
        """The names of the entries of each array, and of each row of one. The names tell them."""
        found: dict[str, dict[str, None]] = {}
        for variable in self.variables:
            name = variable.name
            while whole := re.fullmatch(_ELEMENT, name):
                found.setdefault(whole[1], {})[name] = None
                name = whole[1]
        taken = {variable.name for variable in self.variables}
        return {name: list(entries) for name, entries in found.items() if name not in taken}

    @cached_property
    def _assignment(self) -> re.Pattern[str]:
        names = (*(variable.name for variable in self.variables), *self.arrays)
        return re.compile(rf"(?:^|,)\s*({'|'.join(map(re.escape, names))})\s*=")

    def _without_empty_arrays(self, text: str) -> str:
        """They have no variables. A symbol may look like one."""
        return re.sub(
            _EMPTY_ARRAY, lambda found: found[0] if self._assignment.match(found[0]) else "", text
        ).removeprefix(",")

    def _elements(self, name: str, text: str) -> Iterator[tuple[str, str]]:
        if name not in self.arrays:
            yield name, text
            return
        names, entries = self.arrays[name], entries_of(text)
        if len(entries) != len(names):
            message = f"`{name}` takes a list of {len(names)}, not `{text:.60}`"
            raise fault("unknown-state", message, hint=f"they are `{names[0]}` to `{names[-1]}`")
        for pair in zip(names, entries, strict=True):
            yield from self._elements(*pair)


@dataclass(frozen=True, eq=False)
class States:
    """A model's states in order: `columns[v][s]` is the stored value of variable v in state s."""

    schema: StateSchema
    columns: tuple[Integers, ...]

    @classmethod
    def named(cls, names: Sequence[str]) -> States:
        variable = Variable("state", 0, len(names) - 1, tuple(names))
        return cls(StateSchema((variable,), bare=True), (np.arange(len(names)),))

    @classmethod
    def numbered(cls, count: int) -> States:
        return cls(StateSchema((Variable("state", 0, count - 1),), bare=True), (np.arange(count),))

    def __len__(self) -> int:
        return len(self.columns[0])

    def label(self, state: int) -> str:
        return self.schema.label([column[state] for column in self.columns])

    @cached_property
    def labels(self) -> list[str]:
        """Every label. Each distinct value of a variable is spelt only once."""
        parts = []
        for variable, column in zip(self.schema.variables, self.columns, strict=True):
            prefix = "" if self.schema.bare else f"{variable.name}="
            distinct, positions = np.unique(column, return_inverse=True)
            texts = [prefix + variable.text(value) for value in distinct.tolist()]
            parts.append(np.array(texts, dtype=object)[positions].tolist())
        return parts[0] if len(parts) == 1 else list(map(",".join, zip(*parts, strict=True)))

    def index(self, label: str) -> int:
        """The position of the state with this label."""
        matches = np.ones(len(self), np.bool_)
        for column, value in zip(self.columns, self.schema.parse(label), strict=True):
            matches &= column == value
        if not matches.any():
            hint = "a wall, `where` or `reachable` leaves it out"
            raise fault("unknown-state", f"the model has no state `{label}`", hint=hint)
        return int(matches.argmax())


@dataclass(frozen=True)
class ActionSchema:
    """An `action` declaration: its name and its arguments."""

    name: str
    arguments: tuple[Variable, ...] = ()  # an array has one for each element
    form: str | None = None  # how arrays group them, as in "[{},{}],{}"

    def label(self, stored: Sequence[int]) -> str:
        """`stored` may be longer than the list of arguments: the rest is padding."""
        pairs = zip(self.arguments, stored, strict=False)
        return self.call([each.text(int(value)) for each, value in pairs])

    def call(self, texts: Sequence[str], comma: str = ",") -> str:
        """The name, with a text in the place of each argument."""
        if self.form:
            return f"{self.name}({self.form.replace(',', comma).format(*texts)})"
        return f"{self.name}({comma.join(texts)})" if texts else self.name


@dataclass(frozen=True, eq=False)
class Actions:
    """Every distinct action, such as `wait` and `order(3)`.

    Action a is `schemas[schema[a]]` with the stored values `arguments[a]`, padded with zeros.
    """

    schemas: tuple[ActionSchema, ...]
    schema: Integers
    arguments: Integers  # shape (actions, most arguments of any schema)

    @classmethod
    def named(cls, names: Sequence[str]) -> Actions:
        schemas = tuple(map(ActionSchema, names))
        return cls(schemas, np.arange(len(names)), np.zeros((len(names), 0), np.int64))

    @classmethod
    def numbered(cls, count: int) -> Actions:
        schema = ActionSchema("choice", (Variable("position", 0, count - 1),))
        return cls((schema,), np.zeros(count, np.int64), np.arange(count)[:, None])

    def __len__(self) -> int:
        return len(self.schema)

    def label(self, action: int) -> str:
        return self.schemas[int(self.schema[action])].label(self.arguments[action].tolist())

    @cached_property
    def labels(self) -> list[str]:
        rows = zip(self.schema.tolist(), self.arguments.tolist(), strict=True)
        return [self.schemas[schema].label(arguments) for schema, arguments in rows]

    def labels_of(self, actions: ActionIds) -> list[str | None]:
        """None for NO_ACTION, which as an index means the last entry."""
        labels: list[str | None] = self._lookup[actions].tolist()
        return labels

    @cached_property
    def _lookup(self) -> NDArray[np.object_]:
        return np.array([*self.labels, None], dtype=object)
