"""Flags made from the options that the API declares, and from the limits."""

import re
from collections.abc import Container, Iterable
from contextlib import suppress
from typing import Any

import click

from mdpdsl.api.loading import loads
from mdpdsl.api.options import Option, Parameter, options_of
from mdpdsl.core.diagnostics import OptionError
from mdpdsl.core.limits import DEFAULT_LIMITS, LIMIT_MEANINGS, Limits
lazy from mdpdsl.core.parallel import set_threads

_METAVARS = {
    "int": "N",
    "float": "X",
    "text": "TEXT",
    "state": "STATE",
    "choice": "WORD",
    "choices": "A,B",
    "params": "NAME=VALUE|@FILE",
    "policy": "NAME|FILE",
    "named": "NAME=VALUE",
}
_REPEATABLE = ("choices", "params", "named")
_LIMIT_PREFIX = "limit_"
_UNITS = {"gib": 2**30, "mib": 2**20, "kib": 2**10, "gb": 10**9, "mb": 10**6, "kb": 10**3}
_THREADS = Option("The most threads. By default MDPDSL_THREADS, or one for each core.", least=1)


class Flag(click.Option):
    """The flag of an option. Its value is None, or an empty tuple, if it is not given."""

    def __init__(self, parameter: Parameter, section: str = "Options") -> None:
        name = (parameter.option.flag or parameter.name).lstrip("-").replace("_", "-")
        settings: dict[str, Any] = {"is_flag": True, "default": None}
        if parameter.kind != "bool":
            settings = {
                "type": _Checked(parameter),
                "metavar": "SIZE" if _is_size(parameter) else _METAVARS[parameter.kind],
                "multiple": parameter.kind in _REPEATABLE,
                "required": parameter.required,
            }
        names = f"--{name}/--no-{name}" if parameter.default is True else f"--{name}"
        super().__init__([names, parameter.name], help=_help(parameter), **settings)
        self.section = section


class SectionedCommand(click.Command):
    """A command whose help groups its flags."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for param in self.get_params(ctx):
            if isinstance(param, click.Option) and (record := param.get_help_record(ctx)):
                sections.setdefault(getattr(param, "section", "Options"), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records, col_max=24)


def flags_of(parameters: Iterable[Parameter], section: str = "Options") -> list[click.Parameter]:
    return [Flag(parameter, section) for parameter in parameters]


def model_flags() -> list[click.Parameter]:
    """The flags that say how to read a model. `Inputs.options` reads their values."""
    return flags_of(options_of(loads), "Reading the model")


def limit_flags(omit: Container[str] = ()) -> list[click.Parameter]:
    """`--max-states` and the like, whose values `take_limits` reads, and `--threads`."""
    parameters = []
    for name, meaning in LIMIT_MEANINGS.items():
        option = Option(f"The most {meaning}.", least=1, flag=f"max_{name}")
        default = getattr(DEFAULT_LIMITS, name)
        if name not in omit:
            parameters.append(Parameter(_LIMIT_PREFIX + name, "int", (), False, default, option))
    threads = Flag(Parameter("threads", "int", (), False, None, _THREADS), "Limits")
    threads.expose_value, threads.callback = False, lambda _context, _flag, n: set_threads(n)
    return [*flags_of(parameters, "Limits"), threads]


def take_limits(given: dict[str, Any]) -> Limits:
    """Remove the values of `limit_flags` from a command's arguments, and apply them."""
    values = {name: given.pop(_LIMIT_PREFIX + name, None) for name in LIMIT_MEANINGS}
    return Limits(**{name: value for name, value in values.items() if value is not None})


class _Checked(click.ParamType):  # type: ignore[type-arg]
    """Leaves the judgement of a value to the option, so that every door accepts the same."""

    name = "value"

    def __init__(self, parameter: Parameter) -> None:
        self._parameter = parameter

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if self._parameter.kind in ("int", "float"):
            value = _size(value) if _is_size(self._parameter) else _number(value)
        try:
            return self._parameter.read(value)
        except OptionError as error:
            refusal = error.diagnostics[0]
            message = "it " + refusal.message.partition(" ")[2]  # click names the flag itself
            self.fail(f"{message}; {refusal.hint}" if refusal.hint else message, param, ctx)


def _number(text: str) -> float | str:
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError, ZeroDivisionError):
        top, is_fraction, bottom = text.partition("/")
        return float(top) / float(bottom) if is_fraction else float(top)
    return text


def _is_size(parameter: Parameter) -> bool:
    return parameter.name.endswith("_bytes")


def _size(text: str) -> float | str:
    """A number of bytes, which may have a unit: `64MiB`."""
    if found := re.fullmatch(rf"(.*)({'|'.join(_UNITS)})\s*", text.lower()):
        with suppress(ValueError, OverflowError):
            return int(float(found[1]) * _UNITS[found[2]])
    return _number(text)


def _help(parameter: Parameter) -> str:
    text, default = parameter.option.help, parameter.default
    if parameter.choices:
        some = "One" if parameter.kind == "choice" else "Any"
        text += f" {some} of: {', '.join(parameter.choices)}."
    if default in (None, ()) or isinstance(default, bool):
        return text
    if _is_size(parameter):
        default = f"{default >> 20}MiB" if default % 2**30 else f"{default >> 30}GiB"
    return f"{text} [default: {default if isinstance(default, str) else format(default, ',')}]"
