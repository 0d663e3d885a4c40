"""`mdpdsl serve` and `mdpdsl worker`."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from mdpdsl.service.settings import FLAGS, Flag, Settings, StartError, spell_flag
lazy from mdpdsl.service import server

_UNITS = {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "kB": 10**3, "MB": 10**6, "GB": 10**9}


def _show(flag: Flag, amount: float) -> str:
    """An amount as one would type it."""
    if flag.name.endswith("_bytes"):
        for unit in ("GiB", "MiB"):
            if amount % _UNITS[unit] == 0:
                return f"{amount // _UNITS[unit]}{unit}"
    return str(amount).removesuffix(".0")


def show_default(flag: Flag) -> str:
    return "one for each core" if flag.default is None else _show(flag, flag.default)


class _Amount(click.ParamType[float]):
    """A count, a number of seconds, or a size such as 64MiB."""

    def __init__(self, flag: Flag) -> None:
        self._flag = flag
        ending = flag.name.rpartition("_")[2]
        self.name = {"bytes": "size", "seconds": "seconds"}.get(ending, "count")

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number, factor = str(value), 1
        for unit, size in _UNITS.items() if self.name == "size" else ():
            if found := re.fullmatch(rf"(.*){unit}\s*", number, re.IGNORECASE):
                number, factor = found[1], size
        try:
            amount = float(number) * factor
        except ValueError:
            amount = math.nan
        if not math.isfinite(amount) or (self.name == "count" and not amount.is_integer()):
            example = _show(self._flag, self._flag.default or 2)
            self.fail(f"{value!r} is not a number such as {example}", param, ctx)
        if not self._flag.least <= amount <= 10**15:
            self.fail(f"it must be from {_show(self._flag, self._flag.least)} to 1e15", param, ctx)
        return amount if self.name == "seconds" else int(amount)


def _settings(*scopes: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    def add_options(command: Callable[..., None]) -> Callable[..., None]:
        for flag in reversed([each for each in FLAGS if each.scope in scopes]):
            meaning = flag.meaning[0].upper() + flag.meaning[1:]
            command = click.option(
                spell_flag(flag.name),
                type=_Amount(flag),
                default=flag.default,
                envvar=flag.variable,
                help=f"{meaning}.  [default: {show_default(flag)}]",
            )(command)
        return click.option(
            "--store",
            metavar="FILE|URL",
            envvar="MDPDSL_STORE",
            help="Where jobs are kept: an SQLite file or a redis:// URL."
            "  [default: a file in your data folder]",
        )(command)

    return add_options


@contextmanager
def _reporting_start_errors() -> Iterator[None]:
    try:
        yield
    except StartError as error:
        raise click.ClickException(str(error)) from None


_VARIABLES = "Each option is also a variable: --max-job-seconds is MDPDSL_MAX_JOB_SECONDS."


@click.command(epilog=_VARIABLES)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    envvar="MDPDSL_HOST",
    help="The address to listen on. Any but loopback needs MDPDSL_TOKEN.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    envvar="MDPDSL_PORT",
    help="0 takes a free one.",
)
@_settings("front", "jobs")
def serve(host: str, port: int, store: str | None, **flags: float | None) -> None:
    """Serve the HTTP API and the playground."""
    with _reporting_start_errors():
        server.serve(Settings.from_flags(flags), store, host, port)


@click.command(epilog=_VARIABLES)
@_settings("jobs")
def worker(store: str | None, **flags: float | None) -> None:
    """Run jobs from a store that `mdpdsl serve` fills."""
    with _reporting_start_errors():
        server.work(Settings.from_flags(flags), store)
