"""The container of UMB: a tar file of `index.json` and arrays, read and written in memory."""

import gzip
import io
import lzma
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

import numpy as np
import orjson
from numpy.typing import NDArray

from mdpdsl.core.diagnostics import ModelError, fault
from mdpdsl.core.limits import Limits

Bytes = NDArray[np.uint8]

_CHUNK = 2**20
_MOST_FILES = 10_000
_INDEX = "index.json"


def damaged(why: str) -> ModelError:
    return fault("bad-archive", f"this is not a valid UMB file: {why}")


def member[T](parent: Any, key: str, kind: type[T], default: T | None = None) -> T:
    """A member of an object in the index. Without a default, it must be there."""
    value = parent.get(key, default) if isinstance(parent, dict) else None
    if type(value) is not kind:
        names = {dict: "an object", list: "a list", str: "text", int: "a whole number"}
        raise damaged(f"`{key}` in {_INDEX} must be {names.get(kind, 'true or false')}")
    return value


class _HeaderStream:
    """The stream as tarfile sees it. It reads only headers, whose size the file dictates."""

    def __init__(self, stream: io.BufferedIOBase, limits: Limits) -> None:
        self._stream, self._limits, self.tell = stream, limits, stream.tell
        self._left = 4 * tarfile.BLOCKSIZE * _MOST_FILES
        self.last = b""

    def read(self, size: int) -> bytes:
        self._left -= size
        if size < 0 or self._left < 0:
            raise damaged("it has too many files, or headers that are too long")
        self.last = self._stream.read(size)
        return self.last

    def seek(self, position: int) -> int:
        self._limits.check("archive_bytes", position)
        return self._stream.seek(position)


class UmbArchive:
    """Unpacks only the files that are asked for, each after its size has been checked."""

    def __init__(self, data: bytes, limits: Limits) -> None:
        self._limits = limits
        self._stream: io.BufferedIOBase = io.BytesIO(data)
        if data.startswith(b"\x1f\x8b"):
            self._stream = gzip.GzipFile(fileobj=self._stream)
        elif data.startswith(b"\xfd7zXZ"):
            self._stream = lzma.LZMAFile(self._stream)  # noqa: SIM115
        self._headers = _HeaderStream(self._stream, limits)
        with _as_faults():
            self._tar = tarfile.TarFile(fileobj=cast(Any, self._headers))
            entry = next((each for name, each in self._files() if name == _INDEX), None)
            if entry is None:
                raise damaged(f"it has no {_INDEX}")
            limits.check("source_bytes", entry.size)
            self.index: Any = orjson.loads(self._content(entry).data)

    def unpack(self, sizes: Mapping[str, int | None]) -> dict[str, Bytes]:
        """Those of the files that are there. A size of None allows any."""
        found = {}
        with _as_faults():
            for name, entry in self._files():
                if name in sizes:
                    if name in found:
                        raise damaged(f"it has {name} twice")
                    if sizes[name] not in (None, entry.size):
                        raise damaged(f"{name} has {entry.size:,} bytes, not {sizes[name]:,}")
                    found[name] = self._content(entry)
            # tarfile stops quietly at a damaged header, and the files after it would count as 0.
            if self._headers.last != bytes(tarfile.BLOCKSIZE):
                raise damaged("it is cut short, or its list of files is damaged")
            while self._stream.read(_CHUNK):  # the checksum comes last
                self._limits.check("archive_bytes", self._stream.tell())
        return found

    def _files(self) -> Iterator[tuple[str, tarfile.TarInfo]]:
        for count, entry in enumerate(self._tar):
            if entry.size < 0 or entry.issparse() or count > _MOST_FILES:
                raise damaged("its list of files is damaged")
            if entry.isfile():
                yield entry.name.removeprefix(".").removeprefix("/"), entry

    def _content(self, entry: tarfile.TarInfo) -> Bytes:
        self._limits.check("archive_bytes", entry.offset_data + entry.size)
        self._stream.seek(entry.offset_data)
        content = np.empty(entry.size, np.uint8)
        filled = 0
        while filled < entry.size:
            count = self._stream.readinto(content.data[filled : filled + _CHUNK])
            if not count:
                raise EOFError
            filled += count
        return content


@contextmanager
def _as_faults() -> Iterator[None]:
    try:
        yield
    except orjson.JSONDecodeError as error:
        raise damaged(f"{_INDEX} is not JSON at line {error.lineno}") from None
    except EOFError:
        raise damaged("it is cut short") from None
    except tarfile.TarError, zlib.error, lzma.LZMAError, OSError, ValueError, IndexError:
        raise damaged("it is damaged, or no tar file") from None
    except RecursionError:
        raise damaged("its list of files is damaged") from None


def pack(index: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """Compressed with gzip, as Storm does. The same model always gives the same bytes."""
    contents = {_INDEX: memoryview(orjson.dumps(index, option=orjson.OPT_INDENT_2))}
    contents |= {name: array.ravel().view(np.uint8).data for name, array in arrays.items()}
    packed = io.BytesIO()
    with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=3, mtime=0) as stream:
        for name, content in contents.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            stream.write(entry.tobuf(tarfile.USTAR_FORMAT))
            stream.write(content)
            stream.write(bytes(-entry.size % tarfile.BLOCKSIZE))
        stream.write(bytes(2 * tarfile.BLOCKSIZE))
    return packed.getvalue()
