"""The file formats. A new one takes its folder, a name in `Format` and an entry in `FORMATS`."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from mdpdsl.core.diagnostics import bad_option, fault
from mdpdsl.core.doors import option, raise_limit
from mdpdsl.core.files import FilePath, decode_text
from mdpdsl.formats.common.options import ReadOptions
from mdpdsl.model.mdp import MDP
lazy from mdpdsl.formats.arrays.npz_reader import read as read_npz
lazy from mdpdsl.formats.arrays.npz_writer import write as write_npz
lazy from mdpdsl.formats.cassandra.reader import read as read_cassandra
lazy from mdpdsl.formats.common.export import objective_flags, without_source
lazy from mdpdsl.formats.csv.transitions import read as read_csv
lazy from mdpdsl.formats.csv.writer import write as write_csv
lazy from mdpdsl.formats.text.writer import write as write_text
lazy from mdpdsl.formats.umb.reader import read as read_umb
lazy from mdpdsl.formats.umb.writer import write as write_umb

Format = Literal["mdp", "cassandra", "csv", "npz", "umb"]

_HEAD = 65_536  # how much of a text is looked at


@dataclass(frozen=True)
class FileFormat:
    """The functions are lambdas, so that a format's modules are imported only when it is used."""

    suffixes: tuple[str, ...]  # the first is that of a file that we write
    read: Callable[[Any, ReadOptions], MDP] | None = None  # takes bytes if binary, else text
    # Takes a list to add notes to, and whether the model's objective is more than a stand-in.
    write: Callable[[MDP, list[str], bool], bytes] | None = None
    magic: bytes | None = None  # a pattern for the first bytes, if the format is binary
    has_header: Callable[[str], bool] = lambda head: False  # of a text, without its comments
    holds_objective: bool = True
    options: tuple[str, ...] = ()  # those members of `ReadOptions` that are its own


def _has_cassandra_header(head: str) -> bool:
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


FORMATS: dict[Format, FileFormat] = {
    # The compiler reads our own language.
    "mdp": FileFormat((".mdp",), write=lambda mdp, notes, _: write_text(mdp, notes)),
    "cassandra": FileFormat(
        (".pomdp", ".mdp"),
        lambda text, options: read_cassandra(text, options),
        has_header=_has_cassandra_header,
    ),
    "csv": FileFormat(
        (".csv", ".tsv"),
        lambda text, options: read_csv(text, options),
        lambda mdp, notes, _: write_csv(mdp, notes),
        has_header=_has_table_header,
        holds_objective=False,
        options=("columns",),
    ),
    "npz": FileFormat(
        (".npz",),
        lambda data, options: read_npz(data, options),
        lambda mdp, notes, has_objective: write_npz(mdp, notes, has_objective),
        magic=rb"PK\x03\x04|PK\x05\x06",
    ),
    "umb": FileFormat(
        (".umb",),
        lambda data, options: read_umb(data, options),
        lambda mdp, notes, _: write_umb(mdp, notes),
        magic=rb"\x1f\x8b|\xfd7zXZ\x00|(?s:.{257})ustar[\x00 ]",  # gzip, xz or tar
        holds_objective=False,
        options=("reward",),
    ),
}
WRITTEN_AS = {each.suffixes[0]: each for each in FORMATS.values() if each.write}


class ExportedFile(NamedTuple):
    data: bytes
    notes: list[str]  # on what it does not hold


def recognise(data: bytes | str, file_name: str | None = None) -> Format:
    """The format of a model: by its first bytes, else by its suffix, else by its header."""
    for name, each in FORMATS.items():
        if each.magic and isinstance(data, bytes) and re.match(each.magic, data):
            return name
    ending = (file_name or "").lower()
    candidates = [name for name, each in FORMATS.items() if ending.endswith(each.suffixes)]
    if len(candidates) == 1:
        return candidates[0]
    head = data[:_HEAD] if isinstance(data, str) else data[:_HEAD].decode(errors="replace")
    head = re.sub(r"#[^\r\n]*", "", head.removeprefix("\ufeff"))
    return next((name for name in candidates or FORMATS if FORMATS[name].has_header(head)), "mdp")


def read_model(data: bytes | str, format: Format, options: ReadOptions) -> MDP:
    """The model in a file of any format but our own language."""
    chosen = FORMATS[format]
    assert chosen.read
    for name, other in FORMATS.items():
        for own in other.options:
            if own not in chosen.options and getattr(options, own) not in (None, {}):
                message = f"{option(own)} is only for {name.upper()} files"
                raise fault("option-not-for-format", message)
    if not chosen.magic:
        options.limits.check("source_bytes", len(data))
        data = decode_text(data)
    elif isinstance(data, str):
        raise fault("bad-archive", f"a .{format} file is binary, but this is text")
    return chosen.read(data, options)


def suffix_of(path: FilePath) -> str:
    """The suffix of a file to write."""
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in WRITTEN_AS:
        raise bad_option(f"the name of the file must end in one of {', '.join(WRITTEN_AS)}")
    return suffix


def write_model(mdp: MDP, suffix: str, has_objective: bool = True) -> ExportedFile:
    """Without `has_objective`, that of `mdp` is only a stand-in, and is not written."""
    chosen = WRITTEN_AS[suffix]
    assert chosen.write
    mdp, notes = without_source(mdp)
    if not chosen.magic and not mdp.states.schema.bare:
        notes.append(f"state variables become names, such as `{mdp.states.label(0)}`")
    if not chosen.holds_objective and (flags := objective_flags(mdp, has_objective)):
        notes.append(f"a {suffix} file holds no objective: read it with {flags}")
    data = chosen.write(mdp, notes, has_objective)
    if not chosen.magic and len(data) > mdp.limits.source_bytes:
        notes.append(f"the file is large: to read it, {raise_limit('source_bytes', len(data))}")
    return ExportedFile(data, notes)
