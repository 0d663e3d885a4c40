"""Models from and to other tools. Each reader is imported only when it is needed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Literal

from mdpdsl.core.diagnostics import fault
from mdpdsl.core.files import decode_text
from mdpdsl.core.limits import DEFAULT_LIMITS, Limits
from mdpdsl.model.mdp import MDP

Format = Literal["mdp", "cassandra", "csv", "npz", "umb"]

_BY_SUFFIX: dict[str, Format] = {
    "csv": "csv",
    "tsv": "csv",
    "npz": "npz",
    "umb": "umb",
    "pomdp": "cassandra",
}
_COMPRESSED = (b"\x1f\x8b", b"\xfd7zXZ\x00")  # gzip and xz
_HEAD = 65_536  # how much of a text is looked at


@dataclass(frozen=True)
class Reading:
    """What the caller adds to a file. An objective given here replaces the file's own."""

    discount: float | None = None
    horizon: int | None = None
    average: bool = False
    minimize: bool = False  # the file's numbers are costs
    reward: str | None = None  # which of a UMB file's reward structures counts
    terminal: Mapping[str, float | str] = field(default_factory=dict)  # a label and its value
    name: str | None = None  # for a file that does not name its model
    limits: Limits = DEFAULT_LIMITS
    columns: Mapping[str, str] = field(default_factory=dict)  # a CSV heading and its meaning


def recognise(data: bytes | str, file_name: str | None = None) -> Format:
    """The format of a model, from its first bytes and else from its file's suffix."""
    if isinstance(data, bytes):
        if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return "npz"
        if data.startswith(_COMPRESSED) or data[257:263] in (b"ustar\0", b"ustar "):
            return "umb"
    _, dot, suffix = (file_name or "").lower().rpartition(".")
    if dot and suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    head = data[:_HEAD] if isinstance(data, str) else data[:_HEAD].decode(errors="replace")
    head = re.sub(r"#[^\r\n]*", "", head.removeprefix("\ufeff"))
    if _starts_as_cassandra(head):
        return "cassandra"
    return "csv" if suffix != "mdp" and _has_table_header(head) else "mdp"


def _starts_as_cassandra(head: str) -> bool:
    # One such line may be a slip in our own language, as in `discount: 0.9`.
    heading = r"(discount|values|states|actions|observations)\s*:"
    if not re.match(heading, head.lstrip(), re.IGNORECASE):
        return False
    found = {word.lower() for word in re.findall(rf"\b{heading}", head, re.IGNORECASE)}
    return bool(found - {"discount", "states"}) or len(head) > _HEAD // 2


def _has_table_header(head: str) -> bool:
    for line in head.lower().splitlines()[:20]:
        cells = {cell.strip(' "') for cell in re.split("[,;\t|]", line)}
        if "action" in cells and not cells.isdisjoint(("state", "from", "probability")):
            return True
    return False


def read_model(data: bytes | str, format: Format, reading: Reading) -> MDP:
    """The model in a file of any format but our own language."""
    if reading.columns and format != "csv":
        raise fault("option-not-for-format", "`columns` names the columns of a CSV table")
    if format in ("npz", "umb"):
        if isinstance(data, str):
            raise fault("bad-archive", f"a .{format} file is binary, but this is text")
    else:
        reading.limits.check("source_bytes", len(data))
        data = decode_text(data)
    module = {"csv": "csv_model"}.get(format, format)
    model: MDP = import_module(f"{__name__}.{module}").read(data, reading)
    return model
