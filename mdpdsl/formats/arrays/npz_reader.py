"""Reads a .npz file whose arrays are named as the arguments of `from_arrays` are."""

import io
import lzma
import math
import warnings
import zipfile
import zlib
from dataclasses import fields, replace
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from mdpdsl.core.diagnostics import did_you_mean, fault
from mdpdsl.core.limits import Limits
from mdpdsl.formats.arrays.layouts import ArrayArguments, raw_model_of
from mdpdsl.formats.common.build import finish
from mdpdsl.formats.common.faults import warning
from mdpdsl.formats.common.matrices import CsrParts, numbers, positions, wrong_shape
from mdpdsl.formats.common.options import ReadOptions, objective_of
from mdpdsl.formats.common.raw_model import RawModel
from mdpdsl.formats.common.variables import Column, states_of
from mdpdsl.model.labels import States
from mdpdsl.model.mdp import MDP

Named = dict[str, NDArray[Any]]

VARIABLE_PREFIX = "state."

_SPARSE = ("P_data", "P_indices", "P_indptr", "P_shape")
_KNOWN = (
    *(each.name for each in fields(ArrayArguments)),
    *_SPARSE,
    *("R_data", "terminal_value", "name", "discount", "horizon", "average", "minimize", "endless"),
)
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError),
    *(ValueError, TypeError, OverflowError, IndexError, SyntaxError, TokenError),
)


def read(data: bytes, options: ReadOptions) -> MDP:
    named, unused = _unpack(data, options.limits)
    own = ReadOptions(
        _scalar(named, "discount", "iuf"),
        _scalar(named, "horizon", "iu"),
        bool(_scalar(named, "average", "biu")),
        bool(_scalar(named, "minimize", "biu")),
        limits=options.limits,
        endless=_scalar(named, "endless", "iuf"),
    )
    has_own = own.average or (own.discount, own.horizon) != (None, None)
    options = replace(options, minimize=options.minimize or own.minimize)
    options = (
        options if has_own or options.endless is not None else replace(options, endless=own.endless)
    )
    objective = objective_of(options, objective_of(own) if has_own else None)
    raw = raw_model_of(_arrays(named, unused), objective.sign, options.limits)
    _add_extras(raw, named)
    for name in unused[:10]:
        hint = did_you_mean(name, _KNOWN)
        if hint and did_you_mean(name, set(_KNOWN) - set(named)) == hint:
            raise fault("unknown-array", f"the array `{name}` has no meaning here", hint=hint)
        raw.warnings.append(warning("unknown-array", f"the array `{name}` is not used"))
    return finish(raw, options, objective, _scalar(named, "name", "U"))


def _unpack(data: bytes, limits: Limits) -> tuple[Named, list[str]]:
    named, unused = {}, []
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            limits.check("archive_bytes", sum(entry.file_size for entry in archive.infolist()))
            if "[Content_Types].xml" in archive.namelist() or "mimetype" in archive.namelist():
                raise fault("bad-archive", "this is a workbook", hint="save the table as CSV UTF-8")
            for entry in archive.infolist():
                name = entry.filename.removesuffix(".npy")
                if name in _KNOWN or name.startswith(VARIABLE_PREFIX):
                    with archive.open(entry) as stream:
                        named[name] = _array(stream, name, entry.file_size)
                else:
                    unused.append(name)
    except _DAMAGE:
        raise fault("bad-archive", "this is not a valid .npz file: it is damaged") from None
    return named, unused


def _array(stream: IO[bytes], name: str, size: int) -> NDArray[Any]:
    """numpy would take the memory that a header asks for, whatever the size of the file."""
    npy = np.lib.format
    with warnings.catch_warnings(action="ignore"):
        is_first = npy.read_magic(stream) == (1, 0)
        header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        shape, _, dtype = header(stream)
        if dtype.hasobject:
            sparse = "store a sparse matrix as " + ", ".join(_SPARSE)
            hint = sparse if name == "P" else "store an array of numbers or of text"
            message = f"`{name}` holds Python objects, and mdpdsl never unpickles"
            raise fault("bad-array", message, hint=hint)
        if math.prod(max(n, 1) for n in shape) * max(dtype.itemsize, 1) > size:
            raise EOFError
        stream.seek(0)
        array = npy.read_array(stream, allow_pickle=False)
    array = array.astype(dtype.newbyteorder("="), copy=False)
    if dtype.kind == "S":
        return np.strings.decode(array, "utf-8")
    if dtype.kind == "U":
        array.tobytes().decode("utf-32-le" if np.little_endian else "utf-32-be")
    elif dtype.kind not in "biuf":
        raise fault("bad-array", f"`{name}` holds neither real numbers nor text")
    return array


def _scalar(named: Named, name: str, kinds: str) -> Any:
    if name not in named:
        return None
    if named[name].size != 1 or named[name].dtype.kind not in kinds:
        wanted = {"iuf": "number", "iu": "whole number", "biu": "bool", "U": "text"}[kinds]
        raise fault("bad-array", f"`{name}` must be one {wanted}")
    return named[name].item()


def _arrays(named: Named, unused: list[str]) -> ArrayArguments:
    given: dict[str, Any] = {each.name: named.get(each.name) for each in fields(ArrayArguments)}
    given["layout"] = _scalar(named, "layout", "U") or "toolbox"
    given["all_available"] = _scalar(named, "all_available", "biu")
    is_sparse = "P" not in named and "P_data" in named
    for name in (*(_SPARSE if is_sparse else ["P"]), "R"):
        if name not in named:
            found = ", ".join([*named, *unused][:10]) or "none"
            hint = f"save it with np.savez(file, P=P, R=R); its arrays are {found}"
            raise fault("missing-array", f"the file has no array `{name}`", hint=hint)
    if is_sparse:
        given["P"] = _sparse(named, given["layout"])
    for name in ("start", "terminal"):
        if given[name] is not None and (given[name].ndim == 0 or given[name].dtype.kind == "U"):
            given[name] = given[name].tolist()
    if "terminal_value" in named:
        ends, values = named.get("terminal", np.zeros(0)), named["terminal_value"]
        if ends.shape != values.shape or ends.ndim != 1 or ends.dtype.kind == "b":
            raise fault("bad-shape", "`terminal_value` needs a number for each state in `terminal`")
        given["terminal"] = dict(zip(ends.tolist(), values.tolist(), strict=True))
    return ArrayArguments(**given)


def _sparse(named: Named, layout: str) -> CsrParts:
    if layout != "pairs":
        raise fault("bad-array", 'a sparse `P` needs layout="pairs"')
    shape = tuple(positions(named["P_shape"], "P_shape", 2**62).tolist())
    data, indptr = numbers(named["P_data"], "P_data"), named["P_indptr"]
    indices = positions(named["P_indices"], "P_indices", 2**32)
    if len(shape) != 2 or indptr.shape != (shape[0] + 1,) or data.shape != indices.shape:
        raise fault("bad-shape", f"{', '.join(_SPARSE)} are not the parts of one CSR matrix")
    return CsrParts(data, indices, positions(indptr, "P_indptr", len(data) + 1), shape)


def _add_extras(raw: RawModel, named: Named) -> None:
    if "R_data" in named:
        raw.entry_reward, raw.reward = numbers(named["R_data"], "R_data"), None
        if "P" in named or raw.entry_reward.shape != raw.rows.probability.shape:
            raise wrong_shape("R_data", raw.entry_reward.shape, "that of `P_data`")
    columns = {
        name.removeprefix(VARIABLE_PREFIX): _column(name, array, raw.states)
        for name, array in named.items()
        if name.startswith(VARIABLE_PREFIX)
    }
    if columns:
        if (states := states_of(columns)) is None:
            raise fault("repeated-name", "two states have the same values of all variables")
        raw.states = states


def _column(name: str, array: NDArray[Any], states: States) -> Column:
    if array.shape != (len(states),):
        raise wrong_shape(name, array.shape, f"({len(states)},)")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise fault("bad-array", f"`{name}` must hold finite numbers, bools or text")
    if array.dtype.kind != "U":
        return array, None
    symbols: dict[str, int] = {}
    stored = [symbols.setdefault(symbol, len(symbols)) for symbol in array.tolist()]
    return np.array(stored), list(symbols)
