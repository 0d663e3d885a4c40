"""The `convert` command."""

from functools import partial
from typing import Any

import click

from mdpdsl.api.loading import loads
from mdpdsl.api.options import options_of
from mdpdsl.cli.faults import Source, located, show_diagnostics
from mdpdsl.cli.flags import SectionedCommand, limit_flags, model_flags, take_limits
from mdpdsl.cli.inputs import Inputs
from mdpdsl.cli.outputs import check_outputs, write_output
from mdpdsl.cli.progress import working
from mdpdsl.core.diagnostics import ModelError
from mdpdsl.formats.common.faults import warning
from mdpdsl.formats.common.options import NO_OBJECTIVE
from mdpdsl.formats.registry import suffix_of, write_model


@click.command(
    cls=SectionedCommand,
    params=[click.Argument(["model"]), click.Argument(["output"]), *model_flags(), *limit_flags()],
)
def convert(model: str, output: str, **given: Any) -> None:
    """Write a model as .mdp rows, CSV, .npz or UMB.

    MODEL is a file, or - for standard input. The suffix of OUTPUT chooses the format. What that
    format cannot hold is listed on standard error.
    """
    limits = take_limits(given)
    inputs = Inputs(limits)
    with located(Source(output)):
        suffix = suffix_of(output)
    source = inputs.read(model)
    options = inputs.options(options_of(loads), given)
    check_outputs(inputs, output)
    load = partial(loads, source.data, limits=limits, file_name=source.file_name, **options)
    with located(source), working():
        try:
            mdp, has_objective = load(), True
        except ModelError as error:
            # Only our own language cannot do without an objective.
            if suffix == ".mdp" or error.diagnostics[0].code != NO_OBJECTIVE:
                raise
            mdp, has_objective = load(discount=1), False
        show_diagnostics(mdp.warnings, source)
        data, notes = write_model(mdp, suffix, has_objective)
    write_output(output, data)
    show_diagnostics([warning("not-kept", note) for note in notes], Source(output))
