"""`mdpdsl serve` and `mdpdsl worker`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from mdpdsl.api.options import options_of
from mdpdsl.cli.flags import SectionedCommand, flags_of, limit_flags, take_limits
from mdpdsl.service.settings import JobSettings, ServiceSettings, StartError
lazy from mdpdsl.service import server

_VARIABLES = "Each option is also a variable: --max-job-seconds is MDPDSL_MAX_JOB_SECONDS."


def _with_job_flags(*own: click.Parameter) -> list[click.Parameter]:
    """A command's own flags and those that both commands have, each also as a variable."""
    flags = [
        *own,
        click.Option(
            ["--store"],
            metavar="FILE|URL",
            help="Where jobs are kept: an SQLite file or a redis:// URL."
            " By default a file in your data folder.",
        ),
        *flags_of(options_of(JobSettings), "Jobs"),
        *limit_flags(omit=("states", "transitions")),  # requests and jobs each have their own
    ]
    for flag in flags:
        flag.envvar = "MDPDSL_" + flag.opts[0].removeprefix("--").replace("-", "_").upper()
    return flags


def _settings(given: dict[str, Any]) -> ServiceSettings:
    limits = take_limits(given)
    chosen = {name: value for name, value in given.items() if value is not None}
    return ServiceSettings(**chosen, shared_limits=limits)


@contextmanager
def _reporting_start_errors() -> Iterator[None]:
    try:
        yield
    except StartError as error:
        raise click.ClickException(str(error)) from None


@click.command(
    cls=SectionedCommand,
    epilog=_VARIABLES,
    params=_with_job_flags(
        click.Option(
            ["--host"],
            default="127.0.0.1",
            show_default=True,
            help="The address to listen on. Any but loopback needs MDPDSL_TOKEN.",
        ),
        click.Option(
            ["--port"],
            type=click.IntRange(0, 65535),
            default=8000,
            show_default=True,
            help="0 takes a free one.",
        ),
        *flags_of(options_of(ServiceSettings), "Requests"),
    ),
)
def serve(host: str, port: int, store: str | None, **given: Any) -> None:
    """Serve the HTTP API and the playground."""
    with _reporting_start_errors():
        server.serve(_settings(given), store, host, port)


@click.command(cls=SectionedCommand, epilog=_VARIABLES, params=_with_job_flags())
def worker(store: str | None, **given: Any) -> None:
    """Run jobs from a store that `mdpdsl serve` fills."""
    with _reporting_start_errors():
        server.work(_settings(given), store)
