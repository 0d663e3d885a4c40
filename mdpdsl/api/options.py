"""Options are declared once, in the signature of a task's Python function.

    def simulate(mdp: MDP, *, seed: Annotated[int, Option("The seed.", least=0)] = 0) -> ...

The command line makes its flags from `options_of(simulate)`, and the service its schemas.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, wraps
from inspect import signature
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from mdpdsl.core.diagnostics import OptionError, bad_option, did_you_mean
from mdpdsl.core.doors import option
lazy from mdpdsl.model.spelling import label_of

# `choices` is a list of words, which text gives with commas. The doors read the last three in
# their own ways, and the task validates them:
#   params  a mapping from a name to a value   (--set NAME=VALUE, NAME=@FILE)
#   policy  a name, or a mapping such as a result of `solve`   (--policy NAME|FILE)
#   named   a mapping from a name to a list, a number or text such as `0:1:5`   (--vary NAME=TEXT)
# A `state` is a label, or a mapping from the variables to their values.
Kind = Literal[
    "int", "float", "bool", "text", "state", "choice", "choices", "params", "policy", "named"
]
State = str | Mapping[str, Any]

_SCALAR_KINDS: dict[object, Kind] = {int: "int", float: "float", bool: "bool", str: "text"}


@dataclass(frozen=True)
class Option:
    """Marks a keyword argument as an option of all three doors."""

    help: str
    least: float | None = None
    above: float | None = None
    most: float | None = None
    kind: Kind | None = None  # only where the type does not tell
    flag: str | None = None  # only where it is not the name with dashes


@dataclass(frozen=True)
class Parameter:
    """An option together with what the signature says of it."""

    name: str
    kind: Kind
    choices: tuple[str, ...]
    required: bool
    default: Any
    option: Option

    def read(self, value: Any) -> Any:
        """`value` in its plain Python type, or an `OptionError`."""
        if value is None and self.default is None and not self.required:
            return None
        match self.kind:
            case "int" | "float":
                return self._number(value)
            case "choice":
                return self._word(value)
            case "choices":
                words = value.split(",") if isinstance(value, str) else value
                if not isinstance(words, Sequence | set | frozenset):
                    raise self._refusal("a list of words", value)
                return tuple(self._word(word) for word in words if word != "")
            case "bool" if value not in (True, False):
                raise self._refusal("true or false", value)
            case "state" if not isinstance(value, str | Mapping):
                raise self._refusal("a label, or the variables' values by name", value)
            case "text" if not isinstance(value, str):
                raise self._refusal("text", value)
        return value

    def _number(self, value: Any) -> float:
        whole = self.kind == "int"
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if not is_number or not abs(value) < 1e308:
            raise self._refusal("a finite number", value)
        if whole and not isinstance(value, Integral) and value != math.floor(value):
            raise self._refusal("a whole number", value)
        number = int(math.floor(value)) if whole else float(value)  # noqa: RUF046
        if self.option.least is not None and number < self.option.least:
            raise self._refusal(f"at least {self.option.least:,}", value)
        if self.option.above is not None and number <= self.option.above:
            raise self._refusal(f"above {self.option.above:,}", value)
        if self.option.most is not None and number > self.option.most:
            raise self._refusal(f"at most {self.option.most:,}", value)
        return number

    def _word(self, value: Any) -> str:
        word = str(value).strip()
        if word not in self.choices:
            wanted = f"one of {', '.join(self.choices)}"
            raise self._refusal(wanted, value, did_you_mean(word, self.choices))
        return word

    def _refusal(self, wanted: str, value: Any, hint: str | None = None) -> OptionError:
        message = f"{option(self.name, flag=self.option.flag)} must be {wanted}, not {value!r:.60}"
        return bad_option(message, hint)


@cache
def options_of(function: Callable[..., Any]) -> tuple[Parameter, ...]:
    """The arguments of `function` that are marked with an `Option`."""
    function = getattr(function, "__wrapped__", function)
    parameters = signature(function).parameters.values()
    defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
    found = []
    for name, annotation in function.__annotations__.items():
        if get_origin(annotation) is Annotated:
            declared, option = get_args(annotation)
            kind, choices = (option.kind, ()) if option.kind else _kind_of(declared)
            required = name not in defaults
            found.append(Parameter(name, kind, choices, required, defaults.get(name), option))
    return tuple(found)


def _kind_of(declared: Any) -> tuple[Kind, tuple[str, ...]]:
    if get_origin(declared) in (Union, UnionType):
        return _kind_of(next(part for part in get_args(declared) if part is not NoneType))
    if get_origin(declared) is Literal:
        return "choice", get_args(declared)
    if get_origin(declared) is Sequence:
        return "choices", get_args(get_args(declared)[0])
    return _SCALAR_KINDS[declared], ()


def as_label(state: State | None) -> str | None:
    return label_of(state) if isinstance(state, Mapping) else state


def checks_options[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Validate the options of each call, whichever door it came through."""

    @wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        for parameter in options_of(function):
            if parameter.name in kwargs:
                kwargs[parameter.name] = parameter.read(kwargs[parameter.name])
        return function(*args, **kwargs)

    return checked
