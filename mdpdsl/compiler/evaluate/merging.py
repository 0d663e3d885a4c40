"""Merging the outcomes that agree. Arrays have the axes (outcomes, actions, states)."""

from collections.abc import Sequence

import numpy as np

from mdpdsl.compiler.graph.data import Array, common_shape, filled, with_axes

_FEW = 8  # up to so many outcomes, comparing all pairs beats sorting


def one_key(columns: Sequence[Array]) -> Array:
    """Integers that are equal where all the columns are."""
    if len(columns) == 1 and columns[0].dtype.kind == "i":
        return columns[0]
    key, size = np.int64(0), 1
    for column in columns:
        column, span = _from_zero(column)
        if size * span >= 2**62:
            key, size = _ranks(key)
        key, size = key * span + column, size * span
    return key


def _from_zero(column: Array) -> tuple[Array, int]:
    if column.dtype.kind != "f":
        low, high = int(column.min()), int(column.max())
        if high - low < 2**31:
            return column.astype(np.int64) - low, high - low + 1
    return _ranks(column)


def _ranks(column: Array) -> tuple[Array, int]:
    distinct, ranks = np.unique(column, return_inverse=True)
    return ranks.reshape(column.shape), len(distinct)


def on_one_axis(array: Array, outcomes: tuple[int, ...]) -> Array:
    """An array whose outcomes may lie along two axes, of the sizes `outcomes`, with them on one."""
    if len(outcomes) == 1 or array.ndim < 3:
        return array
    array = with_axes(array, 4)
    if array.shape[:2] != (1, 1):
        array = filled(array, outcomes + array.shape[2:])
    return array.reshape(-1, *array.shape[2:])


def merged(key: Array, chances: Array) -> tuple[Array | None, Array]:
    """One outcome for each key: which old outcome each is (None if its own), and its chance.

    Outcomes of chance 0 are padding.
    """
    count = len(chances)
    if count == 1:
        return None, chances
    if len(key) == 1:
        return np.zeros((1, 1, 1), np.intp), chances.sum(axis=0, keepdims=True)
    if count <= _FEW:
        return None, _merged_in_pairs(key, chances)
    rises, falls = (key[1:] > key[:-1]), (key[1:] < key[:-1])
    if rises.all() or falls.all():
        return None, chances
    return _merged_by_sorting(key, chances, is_sorted=not (rises.any() and falls.any()))


def _merged_in_pairs(key: Array, chances: Array) -> Array:
    shape = common_shape((key, chances))
    is_own = False
    for later in range(1, len(key)):
        same = key[:later] == key[later]
        if not same.any():
            continue
        if not is_own:
            chances, is_own = np.broadcast_to(chances, shape).copy(), True
        flat = chances.reshape(len(key), -1)
        for earlier in range(later):
            elements = np.flatnonzero(filled(same[earlier], shape[1:]))
            if len(elements):
                flat[earlier][elements] += flat[later][elements]
                flat[later][elements] = 0.0
    return chances


def _merged_by_sorting(key: Array, chances: Array, is_sorted: bool) -> tuple[Array, Array]:
    shape = common_shape((key, chances))
    count, elements = shape[0], shape[1] * shape[2]
    keys, weights = (
        np.ascontiguousarray(filled(each, shape).reshape(count, elements).T)
        for each in (key, chances)
    )
    order = None
    if not is_sorted:
        keys, order = _sorted_rows(keys)
        weights = weights.take(order + np.arange(0, elements * count, count)[:, None])
    is_head = np.ones(keys.shape, np.bool_)
    np.not_equal(keys[:, 1:], keys[:, :-1], out=is_head[:, 1:])
    heads = np.flatnonzero(is_head)
    sums = np.add.reduceat(weights.ravel(), heads)
    if not sums.all():
        heads, sums = heads[sums > 0], sums[sums > 0]
    element = heads // count
    sizes = np.bincount(element, minlength=elements)
    most = max(int(sizes.max()), 1)
    places = (np.arange(len(heads)) - (sizes.cumsum() - sizes)[element]) * elements + element
    picks, totals = np.zeros(most * elements, np.intp), np.zeros(most * elements)
    picks[places] = heads - element * count if order is None else order.ravel()[heads]
    totals[places] = sums
    return picks.reshape(most, *shape[1:]), totals.reshape(most, *shape[1:])


def _sorted_rows(keys: Array) -> tuple[Array, Array]:
    """Each row sorted, and where each entry was. Sorting values is far quicker than `argsort`."""
    bits = keys.shape[1].bit_length()
    low, high = int(keys.min()), int(keys.max())
    if (high - low + 1) << bits >= 2**63:
        order = keys.argsort(axis=1, kind="stable")
        return np.take_along_axis(keys, order, axis=1), order
    dtype = np.int32 if (high - low + 1) << bits < 2**31 else np.int64
    packed = np.subtract(keys, keys.dtype.type(low), dtype=dtype) << bits
    packed |= np.arange(keys.shape[1], dtype=dtype)
    packed.sort(axis=1)
    return packed >> bits, packed & ((1 << bits) - 1)


def without_padding(chances: Array) -> tuple[Array | None, Array]:
    """The possible outcomes moved to the front, if that leaves far fewer."""
    possible = chances > 0
    most = max(int(possible.sum(axis=0).max()), 1)
    if 4 * most > 3 * len(chances):
        return None, chances
    picks = (~possible).argsort(axis=0, kind="stable")[:most]
    return picks, picked(chances, picks)


def picked(array: Array, picks: Array | None) -> Array:
    """The outcomes `picks` of each element."""
    if picks is None or array.ndim < 3 or len(array) == 1:
        return array
    elements = array[0].size
    return array.take(picks * elements + np.arange(elements).reshape(array.shape[1:]))
