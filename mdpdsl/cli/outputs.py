"""Where results go: standard output, or a file that is written whole and is no input."""

import os
import sys
from contextlib import suppress

import click

from mdpdsl.cli.faults import STANDARD_STREAM, Source, located
from mdpdsl.cli.inputs import Inputs
from mdpdsl.cli.status import CLOSED_PIPE
from mdpdsl.core.diagnostics import fault
from mdpdsl.core.files import write_file


def check_outputs(inputs: Inputs, *paths: str | None) -> None:
    """Refuse, before the work, what could not be written after it or would destroy an input."""
    files = [path for path in paths if path is not None and path != STANDARD_STREAM]
    if len({os.path.realpath(path) for path in files}) < len(files):
        raise click.UsageError("two outputs are the same file")
    for path in files:
        with located(Source(path)):
            if inputs.includes(path):
                message = "this file is an input of the command, and is not overwritten"
                raise fault("output-is-input", message, hint="choose another name")
            if obstacle := _obstacle(path):
                raise fault("unwritable-file", f"cannot write it: {obstacle}")


def write_output(path: str | None, data: bytes) -> None:
    """Write a whole file; None and `-` are standard output."""
    if path is not None and not is_standard_output(path):
        write_file(path, data)
        return
    if sys.stdout is None:
        raise click.exceptions.Exit(CLOSED_PIPE)
    try:
        rest = memoryview(data)
        while rest:  # an unbuffered stream may take only a part
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python would try the rest of its buffer again on leaving, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise click.exceptions.Exit(CLOSED_PIPE) from None
        raise


def is_standard_output(path: str) -> bool:
    """Replacing the file behind /dev/stdout would lose what the shell has put there."""
    with suppress(OSError, AttributeError):
        return os.path.samestat(os.stat(path), os.fstat(sys.stdout.fileno()))
    return path == STANDARD_STREAM


def _obstacle(path: str) -> str | None:
    if os.path.isdir(path) or not os.path.basename(path):
        return "it is a folder" if path else "it has no name"
    if is_standard_output(path):
        return None
    if os.path.exists(path):
        if not os.access(path, os.W_OK):
            return "it is read-only"
        if not os.path.isfile(path):
            return None
    folder = os.path.dirname(os.path.realpath(path))
    if not os.path.isdir(folder):
        return "its folder does not exist"
    return None if os.access(folder, os.W_OK) else "its folder is read-only"
