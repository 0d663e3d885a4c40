"""`mdpdsl examples`."""

import click

from mdpdsl.api.examples import example_names, example_summary, example_text
from mdpdsl.cli.outputs import write_output
from mdpdsl.report.text.layout import table


@click.command()
@click.argument("name", required=False)
def examples(name: str | None) -> None:
    """List the bundled models, or print one."""
    if name is None:
        text = table(None, [(each, example_summary(each)) for each in example_names()]) + "\n"
    else:
        text = example_text(name)
    write_output(None, text.encode())
