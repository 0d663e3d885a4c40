"""The files that a command reads: the model, tables for params, and policies."""

import os
import re
import stat
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import Any

import click
import orjson

from mdpdsl.api.loading import read_source
from mdpdsl.api.options import Parameter
from mdpdsl.cli.faults import STANDARD_STREAM, Source, located
from mdpdsl.core.diagnostics import Span, did_you_mean, fault
from mdpdsl.core.files import decode_text
from mdpdsl.core.limits import Limits
lazy from mdpdsl.api.examples import example_names
lazy from mdpdsl.formats.csv.params import read_numbers
lazy from mdpdsl.formats.policies.mapping import read_policy_file
lazy from mdpdsl.syntax import read_value


class Inputs:
    """Reads a command's files and remembers them, so that no output replaces one."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._files: list[os.stat_result] = []
        self._used_stdin = False

    def read(self, path: str) -> Source:
        """A file, or standard input for `-`. A fault ends the command."""
        with located(Source(path)):
            return self.read_or_raise(path)

    def read_or_raise(self, path: str) -> Source:
        is_stdin = path == STANDARD_STREAM
        if is_stdin and (self._used_stdin or sys.stdin is None):
            raise click.UsageError("standard input can be read only once, and must be open")
        self._used_stdin |= is_stdin
        try:
            with nullcontext(sys.stdin.buffer) if is_stdin else open(path, "rb") as file:
                with suppress(OSError):  # a stream need not be a file
                    self._files.append(os.fstat(file.fileno()))
                return Source(path, read_source(file, path, self._limits))
        except OSError as error:
            message = f"cannot read it: {(error.strerror or str(error)).lower()}"
            raise fault("unreadable-file", message, hint=_nearest(path)) from None

    def options(self, parameters: Iterable[Parameter], given: Mapping[str, Any]) -> dict[str, Any]:
        """The flags that were given, as the API takes them, with the files that they name read."""
        options: dict[str, Any] = {}
        for parameter in parameters:
            name, value = parameter.name, given.get(parameter.name)
            if value is None or value == ():
                continue
            match parameter.kind:
                case "choices":
                    options[name] = [word for words in value for word in words]
                case "named":
                    options[name] = _pairs(value, f"--{parameter.option.flag or name}")
                case "params":
                    pairs = _pairs(value, "--set").items()
                    options[name] = {param: self._param(param, text) for param, text in pairs}
                case "policy":
                    options[name] = self._policy(value)
                case _:
                    options[name] = value
        return options

    def includes(self, path: str) -> bool:
        """Whether `path` is a file that was read, under whatever name or link."""
        if not os.path.exists(path):
            return False
        target = os.stat(path)
        is_read = any(os.path.samestat(target, file) for file in self._files)
        return is_read and stat.S_ISREG(target.st_mode)

    def _param(self, name: str, text: str) -> Any:
        if not text:
            raise click.UsageError(f"--set takes NAME=VALUE, and {name!r} has no value")
        if not text.startswith("@"):
            with located(Source(f"--set {name}", text.encode(errors="replace"))):
                return read_value(text)
        source = self.read(os.path.expanduser(text[1:]))
        with located(source):
            table = decode_text(source.data)
            if source.name.lower().endswith(".json") or table.lstrip().startswith("["):
                return _json(table)
            return read_numbers(table)

    def _policy(self, text: str) -> Any:
        if text.isidentifier():  # a file without a suffix is given as ./name
            return text
        if re.fullmatch(r"\w[\w -]*", text) and not os.path.exists(text):
            return text  # more likely a misspelt name, for which the hint lists the policies
        source = self.read(text)
        with located(source):
            return read_policy_file(decode_text(source.data), source.name)


def _pairs(texts: Sequence[str], flag: str) -> dict[str, str]:
    pairs = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if name in pairs:
            raise click.UsageError(f"{flag} is given twice for {name!r}")
        pairs[name] = value
    return pairs


def _json(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        span = Span(error.lineno, error.colno, error.lineno, error.colno + 1)
        raise fault("bad-json", f"this is not JSON: {error.msg}", span) from None


def _nearest(path: str) -> str | None:
    """What someone may have meant by a file that is not there."""
    if os.path.exists(path):
        return None
    folder, name = os.path.split(path)
    if (stem := name.removesuffix(".mdp")) in example_names():
        return f"`mdpdsl examples {stem} > {stem}.mdp` writes the example of that name"
    with suppress(OSError):
        return did_you_mean(name, os.listdir(folder or "."))
    return None
