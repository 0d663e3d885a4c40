"""A caller's arrays and sparse matrices, checked for type and shape. Nothing here imports scipy."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mdpdsl.core.arrays import Floats, Integers, owners, starts_of
from mdpdsl.core.diagnostics import ModelError, fault
from mdpdsl.core.kernels import NEVER_INTERPRETED
from mdpdsl.formats.common.rows import CsrRows

_MOST_ENTRIES = 2**32 - 1


class CsrParts(NamedTuple):
    """As much of scipy's CSR matrix as `rows_of` reads."""

    data: Any
    indices: Integers
    indptr: Any
    shape: tuple[int, ...]
    ndim: int = 2

    def tocsr(self) -> CsrParts:
        return self


def is_sparse(value: Any) -> bool:
    return hasattr(value, "tocsr")


def holds_sparse(value: Any) -> bool:
    """Whether this is one matrix for each action, in a list or an array of objects."""
    if isinstance(value, np.ndarray):
        return value.dtype == object and value.ndim == 1
    return isinstance(value, list | tuple) and any(map(is_sparse, value))


def numbers(value: Any, name: str) -> Floats:
    """A dense array of doubles."""
    if _is_masked(value):
        hint = "fill them; a reward of -inf marks an action as unavailable"
        raise fault("bad-array", f"`{name}` has masked elements", hint=hint)
    try:
        array = np.asarray(value.toarray() if is_sparse(value) else value)
        if array.dtype.kind in "biufO":
            with np.errstate(all="ignore"):
                return array.astype(np.float64, copy=False)
    except TypeError, ValueError, OverflowError:
        pass
    raise fault("bad-array", f"`{name}` must be a rectangular array of real numbers")


def _is_masked(value: Any) -> bool:
    """numpy would drop the mask and keep whatever lies under it."""
    parts = value if isinstance(value, list | tuple) else [value]
    return any(np.any(part.mask) for part in parts if hasattr(part, "hardmask"))


def positions(value: Any, name: str, count: int) -> Integers:
    """A list of whole numbers from 0 up to `count`."""
    array: Any = value
    if not (isinstance(value, np.ndarray) and value.dtype.kind in "iu"):
        array = numbers(value, name)
        if (array != np.floor(array)).any():
            raise fault("bad-array", f"`{name}` must hold whole numbers")
    if array.ndim != 1:
        raise wrong_shape(name, array.shape, "one dimension")
    if len(array) and not (array.min() >= 0 and array.max() < count):
        at = int(((array < 0) | (array >= count)).argmax())
        raise fault("bad-array", f"`{name}[{at}]` is {array[at]}, outside 0..{count - 1}")
    whole: Integers = array.astype(np.int64, copy=False)
    return whole


def run_starts(value: Any, name: str, entries: int) -> Integers:
    """Where the runs of an array of `entries` elements start, and where the last one ends."""
    starts = positions(value, name, min(entries, _MOST_ENTRIES) + 1)
    if not len(starts) or starts[0] or starts[-1] != entries or (starts[1:] < starts[:-1]).any():
        raise fault("bad-array", f"`{name}` must rise from 0 to {entries}")
    return starts


def wrong_shape(
    name: str, shape: tuple[int, ...], wanted: str, hint: str | None = None
) -> ModelError:
    return fault("bad-shape", f"`{name}` has the shape {shape}, but needs {wanted}", hint=hint)


def as_matrix(value: Any, name: str) -> Any:
    """A sparse matrix as it is, and anything else as a dense array."""
    return value if is_sparse(value) else numbers(value, name)


def rows_of(matrix: Any, name: str, compact: bool = False) -> CsrRows:
    """The rows of a sparse matrix, or those along the last axis of a dense array.

    An array keeps its zeros until it is cleaned, unless they are most of it and it is small, not
    contiguous or asked to be `compact`.
    """
    if is_sparse(matrix):
        matrix = matrix.tocsr()
        entries = int(matrix.indptr[-1])
        probability = numbers(matrix.data, name)[:entries]
        successor = matrix.indices[: len(probability)]
        start = run_starts(matrix.indptr, f"{name}.indptr", len(successor))
        return CsrRows.of(start, successor, probability)
    width = matrix.shape[-1]
    sample = matrix.flat[:: matrix.size // 1000 * 2 + 1]
    is_full = 2 * np.count_nonzero(sample) > len(sample)
    is_handy = matrix.size >= NEVER_INTERPRETED and matrix.flags.c_contiguous and not compact
    if (is_full or is_handy) and matrix.size <= _MOST_ENTRIES:
        start = np.arange(0, matrix.size + 1, width)
        return CsrRows.of(start, np.arange(width, dtype=np.uint32), matrix.ravel())
    is_entry = matrix != 0
    flat = np.flatnonzero(is_entry)
    start = np.searchsorted(flat, np.arange(0, matrix.size + 1, width))
    probability = matrix.take(flat) if matrix.flags.c_contiguous else matrix[is_entry]
    flat -= np.repeat(np.arange(0, matrix.size, width), np.diff(start))
    return CsrRows.of(start, flat.astype(np.uint32), probability)


def stacked(parts: Sequence[CsrRows]) -> CsrRows:
    """One matrix below the other."""
    lengths = np.concatenate([np.diff(part.start) for part in parts])
    successor = np.concatenate([np.resize(p.successor, len(p.probability)) for p in parts])
    return CsrRows.of(starts_of(lengths), successor, np.concatenate([p.probability for p in parts]))


def entries_at(matrix: Any, rows: CsrRows, first_row: int, name: str) -> Floats:
    """The elements of `matrix` in the places where the rows from `first_row` on have entries."""
    start = rows.start[first_row : first_row + matrix.shape[0] + 1]
    if start[0] == start[-1]:
        return np.zeros(0)
    column = np.minimum(rows.successors(np.arange(start[0], start[-1])), matrix.shape[1] - 1)
    matrix = matrix.tocsr() if is_sparse(matrix) else matrix
    return numbers(matrix[owners(start).astype(np.int64), column.astype(np.int64)], name).ravel()
