"""The commands, each imported only when it is used, and the exit status."""

from collections.abc import Callable, Sequence

import click

from mdpdsl.api.tasks import TASK_NAMES
from mdpdsl.cli.faults import show_error, show_os_error
from mdpdsl.cli.status import FAULTY, INTERRUPTED
from mdpdsl.core.diagnostics import ModelError, did_you_mean, fault
from mdpdsl.core.doors import through
lazy from mdpdsl.cli.convert import convert
lazy from mdpdsl.cli.examples import examples
lazy from mdpdsl.cli.serve import serve, worker
lazy from mdpdsl.cli.tasks import task_command

_OTHER_COMMANDS: dict[str, Callable[[], click.Command]] = {
    "convert": lambda: convert,
    "examples": lambda: examples,
    "serve": lambda: serve,
    "worker": lambda: worker,
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*TASK_NAMES, *_OTHER_COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in TASK_NAMES:
            return task_command(cmd_name)
        return _OTHER_COMMANDS[cmd_name]() if cmd_name in _OTHER_COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        word, known = args[0], self.list_commands(ctx)
        if word not in known and not word.startswith("-") and not ctx.resilient_parsing:
            hint = f"try `mdpdsl solve {word}`" if "." in word else did_you_mean(word, known)
            ctx.fail(f"there is no command {word!r}" + (f"; {hint}" if hint else ""))
        return super().resolve_command(ctx, args)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mdpdsl", message="mdpdsl %(version)s")
def commands() -> None:
    """Solve Markov decision processes, with a proved error bound.

    \b
    To begin:  mdpdsl examples slippery_grid | mdpdsl solve -
    """


@through("cli")
def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    try:
        return commands.main(arguments, prog_name="mdpdsl", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return INTERRUPTED
    except ModelError as error:
        return show_error(error)
    except OSError as error:
        show_os_error(error)
    except MemoryError:
        hint = "make the model smaller, ask for less with --include, or try `mdpdsl plan`"
        show_error(fault("out-of-memory", "there is not enough memory", hint=hint))
    return FAULTY
