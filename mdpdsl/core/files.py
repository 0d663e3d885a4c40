"""Bytes to text, and files that are written whole or not at all."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from mdpdsl.core.diagnostics import Span, fault

FilePath = str | os.PathLike[str]


def decode_text(data: bytes | str) -> str:
    """UTF-8 text without its byte-order mark."""
    if isinstance(data, str):
        return data.removeprefix("\ufeff")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        lines = (error.object[: error.start] + b"?").splitlines()
        line, column = len(lines), len(lines[-1].decode())
        message = f"this is not UTF-8 text: it has the byte 0x{error.object[error.start]:02X}"
        span = Span(line, column, line, column + 1)
        raise fault("not-utf8", message, span, "save the file with the encoding UTF-8") from None


def write_file(path: FilePath, data: bytes) -> None:
    """Replace the file at `path` with `data`, in one step."""
    with replacing(path) as file:
        file.write(data)


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends well, and is removed if not.

    Links are followed. A device or a pipe cannot be replaced, and is written as it is.
    """
    mode = os.stat(path).st_mode if os.path.exists(path) else None
    if mode is not None and not stat.S_ISREG(mode):
        with open(path, "wb") as stream:
            yield stream
        return
    target = os.path.realpath(path)
    if mode is not None:
        os.close(os.open(target, os.O_WRONLY))  # a rename would ignore that it is read-only
    draft = os.path.join(os.path.dirname(target), f".mdpdsl-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            if mode is not None:
                os.chmod(draft, stat.S_IMODE(mode))
            yield file
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with suppress(OSError):
            os.unlink(draft)
