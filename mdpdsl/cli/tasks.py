"""A command for each task of the API, with a flag for each of its options."""

import os
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import click
import orjson

from mdpdsl.api.options import options_of
from mdpdsl.api.tasks import run_task, task_function, task_options, task_result
from mdpdsl.cli.faults import Source, located, show_diagnostics, show_error
from mdpdsl.cli.flags import SectionedCommand, flags_of, limit_flags, model_flags, take_limits
from mdpdsl.cli.inputs import Inputs
from mdpdsl.cli.outputs import check_outputs, is_standard_output, write_output
from mdpdsl.cli.progress import working
from mdpdsl.cli.status import NOT_CONVERGED
from mdpdsl.core.diagnostics import Diagnostic, ModelError, OptionError
from mdpdsl.core.limits import Limits
from mdpdsl.core.progress import report_progress
from mdpdsl.report.results.base import PlottedReport, Report
from mdpdsl.report.text.layout import printable
lazy from mdpdsl.report import plots

_DEFAULT_ROWS = 40
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_FORMAT_OF_SUFFIX = {".json": "json", ".csv": "csv"}
_MODEL_SUFFIXES = (".mdp", ".npz", ".umb")
# Formats that no result is written in. Any other suffix, such as .txt or .out, promises nothing.
_FOREIGN_SUFFIX = re.compile(
    r"\.(np[yz]|mat|h5|hdf5?|nc|pkl|pickle|rds|rdata|parquet|feather|arrow|db|sqlite3?|xls[bmx]?"
    r"|ods|tsv|docx?|html?|xml|ya?ml|toml|tex|jpe?g|gif|webp|tiff?|eps|zip|tar|t?gz|bz2|xz|zst)"
)


def task_command(name: str) -> click.Command:
    function = task_function(name)
    summary = (function.__doc__ or "").partition("\n")[0]
    if name == "check":
        callback, first = _check, _check_params()
    else:
        callback, first = partial(_run, name), _output_params(name)
    return SectionedCommand(
        name,
        callback=callback,
        params=[*flags_of(options_of(function)), *first, *model_flags(), *limit_flags()],
        help=f"{summary}\n\nMODEL is a file, or - for standard input.",
        short_help=summary,
    )


def _output_params(task: str) -> list[click.Parameter]:
    plot = click.Option(
        ["--plot"], metavar="FILE", callback=_read_plot, help="Also draw a PNG, SVG or PDF file."
    )
    return [
        click.Argument(["model"]),
        click.Option(
            ["--format", "form"],
            type=click.Choice(["table", "json", "csv"], case_sensitive=False),
            help="By default what the suffix of --output says, or else table.",
        ),
        click.Option(["--output", "-o"], metavar="FILE", help="Write the result to a file."),
        click.Option(
            ["--rows"],
            metavar="N|all",
            callback=_read_rows,
            help=f"The longest table. By default {_DEFAULT_ROWS}, and all in a file.",
        ),
        *([plot] if issubclass(task_result(task), PlottedReport) else []),
    ]


def _check_params() -> list[click.Parameter]:
    return [
        click.Argument(["models"], metavar="MODEL...", nargs=-1, required=True),
        click.Option(
            ["--format", "form"],
            type=click.Choice(["table", "json"], case_sensitive=False),
            help="With json, a line for each model.",
        ),
    ]


def _read_rows(_context: click.Context, _flag: click.Parameter, text: str | None) -> str | None:
    if text is None or text == "all" or (text.isdecimal() and len(text) < 19 and int(text) > 0):
        return text
    raise click.BadParameter(f"it must be a positive whole number or `all`, not {text!r:.60}")


def _read_plot(_context: click.Context, _flag: click.Parameter, path: str | None) -> str | None:
    if path is not None and _suffix(path) not in _PLOT_SUFFIXES:
        raise click.BadParameter(f"the file's name must end in {', '.join(_PLOT_SUFFIXES)}")
    return path


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _format_for(output: str | None, asked: str | None, is_model_text: bool) -> str:
    """The format to write, unless the file's name would then promise another."""
    suffix = _suffix(output or "")
    named = _FORMAT_OF_SUFFIX.get(suffix)
    form = asked or named or "table"
    if named and named != form:
        hint = "leave out --format, or change the name"
    elif suffix in _PLOT_SUFFIXES:
        hint = "--plot FILE draws a picture"
    elif suffix in _MODEL_SUFFIXES and (suffix, form, is_model_text) != (".mdp", "table", True):
        hint = "end the name with .json, .csv or .txt; `mdpdsl convert` writes the model itself"
    elif _FOREIGN_SUFFIX.fullmatch(suffix):
        hint = "end the name with .json, .csv or .txt"
    else:
        return form
    written = "a text table" if form == "table" else form.upper()
    message = f"--output names a {suffix} file, but the result would be {written}"
    raise OptionError(Diagnostic("output-format", message, hint=hint))


def _run(
    task: str,
    /,
    model: str,
    form: str | None,
    output: str | None,
    rows: str | None,
    plot: str | None = None,
    **given: Any,
) -> int:
    limits = take_limits(given)
    inputs = Inputs(limits)
    source = inputs.read(model)
    options = inputs.options(task_options(task), given)
    check_outputs(inputs, output, plot)
    form = _format_for(output, form, is_model_text=options.get("declaration", False))
    is_on_screen = output is None or is_standard_output(output)
    rows = rows or (str(_DEFAULT_ROWS) if is_on_screen else "all")
    with located(source):
        with working():
            report = _report(task, source, options, limits)
            report_progress("writing the result")
            data = _written(report, form, None if rows == "all" else int(rows))
        try:
            write_output(output, data)
        except click.exceptions.Exit:  # the table's reader has left; the picture is still wanted
            _draw(report, plot)
            raise
        _draw(report, plot)
    if report.converged:
        return 0
    if form != "table" or not is_on_screen:
        message = "not all of the work converged; the result says what is missing or how far off"
        show_diagnostics([Diagnostic("not-converged", message, severity="warning")], source)
    return NOT_CONVERGED


def _check(models: Sequence[str], form: str | None, **given: Any) -> int:
    """A fault in one model does not keep the others from being checked."""
    limits = take_limits(given)
    inputs = Inputs(limits)
    options = inputs.options(task_options("check"), given)
    statuses = [0]
    for model in models:
        source = Source(model)
        try:
            source = inputs.read_or_raise(model)
            with working():
                report = _report("check", source, options, limits)
        except ModelError as error:
            statuses.append(show_error(error, source))
            if form == "json":
                faults = {"diagnostics": [each.to_dict() for each in error.diagnostics]}
                write_output(None, orjson.dumps(faults) + b"\n")
        else:
            verdict = b"" if form == "json" else f"{printable(source.name)}: ok\n".encode()
            write_output(None, verdict + _written(report, form or "table", None))
    return max(statuses)


def _report(task: str, source: Source, options: dict[str, Any], limits: Limits) -> Report:
    warn = partial(show_diagnostics, source=source)
    return run_task(task, source.data, options, limits, source.file_name, warn)


def _written(report: Report, form: str, rows: int | None) -> bytes:
    if form == "json":
        return report.to_json() + b"\n"
    return (report.to_csv() if form == "csv" else report.to_text(rows) + "\n").encode()


def _draw(report: Any, path: str | None) -> None:
    if path is None:
        return
    with working():
        report_progress("drawing")
        picture = plots.render(report.plot(), _suffix(path))
    write_output(path, picture)
