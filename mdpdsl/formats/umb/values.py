"""How UMB stores numbers, sets, texts and the variables of states."""

from collections.abc import Mapping, Sequence
from itertools import batched, pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdpdsl.core.arrays import Flags, Floats, Integers, starts_of
from mdpdsl.core.diagnostics import fault
from mdpdsl.formats.common.matrices import run_starts
from mdpdsl.formats.common.variables import Column, states_of
from mdpdsl.formats.umb.archive import Bytes, damaged, member
from mdpdsl.model.labels import States

TOOL = "mdpdsl"
VALUATIONS = "valuations/states"
DOUBLE = {"type": "double", "size": 64}
BOOL = {"type": "bool", "size": 1}

_TEXT_FILES = ("string-mapping.bin", "strings.bin")


def real_size(kind: Any) -> int:
    """The bytes of one number of this type."""
    name = member(kind, "type", str)
    if name == "double":
        return 8
    if name != "rational":
        message = f"the file has numbers of the type `{name}`; mdpdsl reads doubles and rationals"
        raise fault("unsupported-model", message)
    size = member(kind, "size", int, 128)
    if size <= 0 or size % 128:
        raise damaged("the size of a rational must be a multiple of 128")
    return size // 8


def reals(content: Bytes, size: int) -> Floats:
    if size == 8:
        return content.view("<f8")
    if size == 16:
        with np.errstate(all="ignore"):
            return np.asarray(content.view("<i8")[::2] / content.view("<u8")[1::2])
    halves = content.view(f"V{size // 2}").tolist()
    return np.array(list(starmap(_ratio, batched(halves, 2, strict=True))))


def _ratio(above: bytes, below: bytes) -> float:
    try:
        return int.from_bytes(above, "little", signed=True) / int.from_bytes(below, "little")
    except ArithmeticError:
        return np.nan


def set_size(count: int) -> int:
    return -(-count // 64) * 8


def flags(content: Bytes, count: int) -> Flags:
    return np.unpackbits(content, count=count, bitorder="little").view(np.bool_)


def packed_flags(members: Flags) -> Bytes:
    return np.packbits(np.pad(members, (0, -len(members) % 64)), bitorder="little")


def text_sizes(folder: str) -> dict[str, int | None]:
    return {f"{folder}/{name}": None for name in _TEXT_FILES}


def texts(files: Mapping[str, Bytes], folder: str) -> list[str] | None:
    mapping, content = (files.get(name) for name in text_sizes(folder))
    if mapping is None or content is None:
        return None
    if len(mapping) % 8:
        raise damaged(f"{folder}/{_TEXT_FILES[0]} is cut short")
    data = content.tobytes()
    starts = run_starts(mapping.view("<u8"), f"{folder}/{_TEXT_FILES[0]}", len(data))
    try:
        return [data[first:last].decode() for first, last in pairwise(starts.tolist())]
    except UnicodeDecodeError:
        raise damaged(f"{folder}/{_TEXT_FILES[1]} is not UTF-8") from None


def packed_texts(folder: str, words: Sequence[str]) -> dict[str, NDArray[Any]]:
    encoded = [word.encode() for word in words]
    starts = starts_of(np.array(list(map(len, encoded)), np.int64)).astype("<u8")
    arrays = (starts, np.frombuffer(b"".join(encoded), np.uint8))
    return dict(zip(text_sizes(folder), arrays, strict=True))


class PackedVariable(NamedTuple):
    """A variable's place in the bits of one state."""

    name: str
    kind: str
    first_bit: int
    bits: int
    offset: int
    symbols: list[str]  # that a number stands for, in a file that we wrote


def fields_of(index: Any) -> tuple[list[PackedVariable], int] | None:
    """The variables and the bytes of a state of the first class, if they are plain ones."""
    described = member(member(index, "valuations", dict, {}), "states", dict, {})
    classes = member(described, "classes", list, [])
    if not classes:
        return None
    made = member(index, "file-data", dict, {})
    own = member(made, "parameters", dict, {}) if made.get("tool") == TOOL else {}
    fields, bit = [], 0
    for variable in member(classes[0], "variables", list):
        if padding := member(variable, "padding", int, 0):
            bit += max(padding, 0)
            continue
        kind = member(member(variable, "type", dict), "type", str)
        bits = member(variable["type"], "size", int, 1 if kind == "bool" else 64)
        offset = member(variable, "offset", int, 0)
        is_plain = kind in ("bool", "int", "uint", "string") or (kind, bits) == ("double", 64)
        if (
            not is_plain
            or variable.get("is-optional")
            or not 0 < bits <= 64
            or abs(offset) >= 2**63
        ):
            return None
        name = member(variable, "name", str)
        symbols = list(map(str, member(member(own, "symbols", dict, {}), name, list, [])))
        fields.append(PackedVariable(name, kind, bit, bits, offset, symbols))
        bit += bits
    return (fields, bit // 8) if fields and bit % 8 == 0 else None


def states_with(
    fields: list[PackedVariable], records: Bytes, strings: list[str] | None
) -> States | None:
    """`records` has a row of bytes for each state."""
    padded = np.pad(records.ravel(), (0, 16))
    columns: dict[str, Column] = {}
    for field in fields:
        values = _extract(padded, records.shape, field)
        if field.kind == "string" or field.symbols:
            symbols = field.symbols or strings
            if symbols is None or values.min() < 0 or values.max() >= len(symbols):
                raise damaged(f"the variable `{field.name}` has a value without a text")
            columns[field.name] = (values, symbols)
        elif field.kind == "double":
            if not np.isfinite(numbers := values.view(np.float64)).all():
                return None
            columns[field.name] = (numbers, None)
        else:
            columns[field.name] = (values != 0 if field.kind == "bool" else values, None)
    return states_of(columns)


def _extract(padded: Bytes, shape: tuple[int, ...], field: PackedVariable) -> Integers:
    def words(byte: int) -> NDArray[np.uint64]:
        return np.ndarray(shape[0], "<u8", padded, byte, shape[1])

    byte, shift = divmod(field.first_bit, 8)
    values = words(byte) >> np.uint64(shift)
    if shift + field.bits > 64:
        values |= words(byte + 8) << np.uint64(64 - shift)
    values <<= np.uint64(64 - field.bits)
    # Shifting back down copies the sign bit of a signed number.
    stored: Any = values.view(np.int64) if field.kind == "int" else values
    stored >>= 64 - field.bits
    whole: Integers = stored.view(np.int64)
    whole += field.offset
    return whole


def packed_states(states: States, count: int) -> tuple[dict[str, Any], Bytes]:
    """The description and the bytes of the variables. A state past the model's repeats its first.

    Storm refuses variables of the type `string`, so a symbol is written as its position.
    """
    described: list[dict[str, Any]] = []
    parts = []
    for variable, column in zip(states.schema.variables, states.columns, strict=True):
        numbers = variable.numbers(column)
        low, high = variable.numbers(np.array([variable.low, variable.high])).tolist()
        if numbers.dtype.kind == "f":
            size, values = 8, numbers.astype("<f8")
            described.append({"name": variable.name, "type": DOUBLE})
        else:
            size, values = max(-(-(high - low).bit_length() // 8), 1), numbers.astype("<i8") - low
            if variable.is_bool:
                described += [{"name": variable.name, "type": BOOL}, {"padding": 7}]
            else:
                bounds = {"lower": low, "upper": high, "offset": low}
                kind = {"type": "uint", "size": 8 * size}
                described.append({"name": variable.name, "type": kind, **bounds})
        parts.append(np.resize(values, count).view(np.uint8).reshape(count, 8)[:, :size])
    description = {"unique": count == len(states), "classes": [{"variables": described}]}
    return description, np.hstack(parts)
