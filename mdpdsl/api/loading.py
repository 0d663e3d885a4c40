"""A file or a text, in any format, to a model."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, BinaryIO, Literal, TypedDict, Unpack, overload

from mdpdsl.api.options import Option, checks_options, options_of
from mdpdsl.api.warnings import warns
from mdpdsl.core.diagnostics import bad_option, fault
from mdpdsl.core.doors import option
from mdpdsl.core.files import FilePath, decode_text
from mdpdsl.core.limits import DEFAULT_LIMITS, Limits
from mdpdsl.formats.common.options import ReadOptions
from mdpdsl.formats.registry import FORMATS, Format, read_model, recognise
from mdpdsl.model.mdp import MDP
from mdpdsl.report.text.layout import printable
lazy from mdpdsl.compiler import compile_text
lazy from mdpdsl.compiler.backends.on_demand import Explorer

Params = Mapping[str, Any]
Endless = Literal["inf", "-inf", "0"]

_CHUNK_BYTES = 2**24
# What a model in our own language writes in place of each option for other formats.
_DECLARED_AS = {
    "horizon": "declare `horizon steps` with `param steps = 10`, and change that with {set}",
    "average": "declare `average` in the model",
    "minimize": "declare `minimize` in the model",
    "endless": "declare `endless value inf` in the model",
    "reward": "the model's `reward` and `cost` statements are its rewards",
    "terminal": "declare `terminal CONDITION` in the model",
    "columns": "if this is a table, say so with {as_csv}",
}


class LoadOptions(TypedDict, total=False):
    """The options of `loads`, for the signatures that pass them on."""

    params: Params | None
    discount: float | None
    horizon: int | None
    average: bool
    minimize: bool
    endless: Endless | float | None
    reward: str | None
    terminal: Mapping[str, float | str] | None
    columns: Mapping[str, str] | None
    input_format: Format | None
    limits: Limits
    file_name: str | None


@overload
def load(
    path: FilePath, *, lazy: Literal[False] = False, **options: Unpack[LoadOptions]
) -> MDP: ...
@overload
def load(path: FilePath, *, lazy: bool, **options: Unpack[LoadOptions]) -> MDP | Explorer: ...
def load(path: FilePath, *, lazy: bool = False, **options: Unpack[LoadOptions]) -> MDP | Explorer:
    """Read the model in a file. The options are those of `loads`."""
    file_name = options.setdefault("file_name", os.fspath(path))
    with open(path, "rb") as file:
        data = read_source(file, file_name, options.get("limits", DEFAULT_LIMITS))
    return loads(data, lazy=lazy, **options)


@overload
def loads(
    text: str | bytes, *, lazy: Literal[False] = False, **options: Unpack[LoadOptions]
) -> MDP: ...
@overload
def loads(text: str | bytes, *, lazy: bool, **options: Unpack[LoadOptions]) -> MDP | Explorer: ...
@warns
@checks_options
def loads(
    text: str | bytes,
    *,
    params: Annotated[
        Params | None,
        Option("Override a param, with a value or a CSV or JSON file.", kind="params", flag="set"),
    ] = None,
    discount: Annotated[
        float | None, Option("Override the model's discount.", least=0, most=1)
    ] = None,
    horizon: Annotated[
        int | None, Option("The number of steps, for a format without an objective.", least=1)
    ] = None,
    average: Annotated[
        bool, Option("Optimise the long-run average, for a format without an objective.")
    ] = False,
    minimize: Annotated[
        bool, Option("Read the numbers as costs, for a format without an objective.")
    ] = False,
    endless: Annotated[
        Endless | float | None,
        Option(
            "With a discount of 1: the value of never ending, for a format without an objective."
        ),
    ] = None,
    reward: Annotated[str | None, Option("The reward structure of a UMB file.")] = None,
    terminal: Annotated[
        Mapping[str, float | str] | None,
        Option("A label whose states end the process, and their value (default 0).", kind="named"),
    ] = None,
    columns: Annotated[
        Mapping[str, str] | None,
        Option("A heading of a CSV table, and what it is, such as reward, or skip.", kind="named"),
    ] = None,
    input_format: Annotated[
        Format | None, Option("The model's format, if its name and content do not tell.")
    ] = None,
    limits: Limits = DEFAULT_LIMITS,
    lazy: bool = False,
    file_name: str | None = None,
) -> "MDP | Explorer":  # noqa: UP037  # or reading the options would import the compiler
    """Read a model from its text, or from the bytes of a file in any supported format.

    With `lazy`, the states of a model text are not listed: only `plan` takes such a model.
    A faulty model raises `ModelError`.
    """
    if not isinstance(text, str | bytes):
        raise TypeError(f"loads takes text or bytes, not {type(text).__name__}; load takes a path")
    params = _checked_params(params)
    form = input_format or recognise(text, file_name)
    name = printable(os.path.splitext(os.path.basename(file_name))[0]) if file_name else None
    reading = ReadOptions(
        discount,
        horizon,
        average,
        minimize,
        reward,
        _terminal_values(terminal),
        _column_roles(columns),
        name,
        limits,
        None if endless is None else float(endless),
    )
    if form == "mdp":
        return _compile(text, params, reading, lazy)
    _refuse_params(params)
    return read_model(text, form, reading)


def read_source(file: BinaryIO, file_name: str | None, limits: Limits) -> bytes:
    """The bytes of a model. An endless or oversized file is refused before it is all read."""
    chunks = [file.read(_CHUNK_BYTES)]
    size = len(chunks[0])
    if size < _CHUNK_BYTES:
        return chunks[0]
    is_archive = FORMATS[recognise(chunks[0], file_name)].magic is not None
    limit = "archive_bytes" if is_archive else "source_bytes"
    with suppress(OSError):  # a stream need not be a file
        limits.check(limit, os.fstat(file.fileno()).st_size)
    while chunk := file.read(_CHUNK_BYTES):
        size += len(chunk)
        limits.check(limit, size)
        chunks.append(chunk)
    return b"".join(chunks)


def revised(mdp: MDP, params: Params | None, discount: float | None) -> MDP:
    """`mdp` with further overrides, as every task takes them."""
    if not isinstance(mdp, MDP):
        raise TypeError(
            f"expected a model from mdpdsl.load or mdpdsl.loads, not {type(mdp).__name__}"
            " (only plan takes a model that was loaded with lazy=True)"
        )
    params = _checked_params(params)
    discount = next(each for each in options_of(loads) if each.name == "discount").read(discount)
    if not params and discount is None:
        return mdp
    if mdp.recompile:
        return mdp.recompile(params, discount)
    _refuse_params(params)
    assert discount is not None
    return _rediscounted(mdp, discount)


def _compile(text: str | bytes, params: Params, reading: ReadOptions, lazy: bool) -> MDP | Explorer:
    for name, hint in _DECLARED_AS.items():
        if getattr(reading, name):
            message = f"{option(name)} is for formats that carry no objective, such as CSV and UMB"
            hint = hint.format(set=option("params"), as_csv=option("input_format", "csv"))
            raise fault("option-not-for-format", message, hint=hint)
    reading.limits.check("source_bytes", len(text))
    if lazy:
        return Explorer(decode_text(text), params, reading.discount, reading.limits)
    return compile_text(decode_text(text), params, reading.discount, reading.limits)


def _rediscounted(mdp: MDP, discount: float) -> MDP:
    objective = mdp.objective
    if objective.criterion == "average":
        hint = f"load the model again, with a discount in place of {option('average')}"
        raise fault("discount-with-average", "a long-run average has no discount", hint=hint)
    if objective.criterion != "horizon":
        objective = replace(objective, criterion="discounted" if discount < 1 else "total")
    return replace(mdp, objective=replace(objective, discount=discount))


def _checked_params(params: object) -> Params:
    if params is None:
        return {}
    if not isinstance(params, Mapping) or not all(isinstance(name, str) for name in params):
        raise bad_option("`params` must map names to values")
    return params


def _refuse_params(params: Params) -> None:
    if params:
        message = f"the model has no param `{next(iter(params))}`"
        raise fault("unknown-param", message, hint="only a model in the .mdp language has params")


def _terminal_values(terminal: object) -> dict[str, float | str]:
    """A label that is given without a value is worth 0."""
    if terminal is None:
        return {}
    if not isinstance(terminal, Mapping):
        raise bad_option("`terminal` must map labels to values")
    return {label: 0.0 if value in ("", None) else value for label, value in terminal.items()}


def _column_roles(columns: object) -> dict[str, str]:
    """Text may list several, as in `revenue=reward,year=skip`. No role has a comma in it."""
    if not isinstance(columns, Mapping | None):
        raise bad_option("`columns` must map headings to what they are")
    roles = {}
    for heading, role in (columns or {}).items():
        while isinstance(role, str) and "," in role:
            roles[str(heading).strip()], rest = role.split(",", 1)
            heading, _, role = rest.partition("=")
        roles[str(heading).strip()] = role
    return roles
