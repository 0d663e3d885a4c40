"""Errors that wait until it is known whether they matter.

Both sides of a condition are always computed, so an operation that fails raises nothing. It marks
the failed elements with a deferred error, which travels with the value, is dropped where the value
is not chosen, and is reported only if it reaches a statement in an outcome that can happen.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np

from mdpdsl.compiler.graph.data import Array, Data
from mdpdsl.core.diagnostics import Span


class ErrorKind(NamedTuple):
    """A kind of fault. Its texts are templates or functions, filled with an error's details."""

    code: str
    message: str | Callable[..., str]
    hint: str | Callable[..., str | None] | None = None
    locate: Callable[[int], Span] | None = None  # if the first detail says which row is at fault


class DeferredError(NamedTuple):
    mask: Array  # the elements that failed
    details: tuple[Array, ...] = ()  # what the message shows; like `mask`, they broadcast


DeferredErrors = dict[tuple[ErrorKind, Span], DeferredError]


class PartlyFailed(NamedTuple):
    """The result of an operation that failed in some elements, which hold a harmless value."""

    data: Data
    errors: DeferredErrors


def failed_mask(errors: DeferredErrors) -> Array:
    return reduce(np.logical_or, (error.mask for error in errors.values()), np.False_)


def only_in(errors: DeferredErrors, mask: Array) -> DeferredErrors:
    kept = ((site, error.mask & mask, error.details) for site, error in errors.items())
    return {site: DeferredError(left, details) for site, left, details in kept if left.any()}


def united(several: Iterable[DeferredErrors]) -> DeferredErrors:
    union: DeferredErrors = {}
    for errors in several:
        for site, error in errors.items():
            known = union.setdefault(site, error)
            if known is not error:
                pairs = zip(known.details, error.details, strict=True)
                details = tuple(a if a is b else np.where(known.mask, a, b) for a, b in pairs)
                union[site] = DeferredError(known.mask | error.mask, details)
    return union


def after(earlier: DeferredErrors, later: DeferredErrors) -> DeferredErrors:
    """Both, but for the later errors that only follow from the earlier ones."""
    if not earlier or not later:
        return earlier or later
    return united((earlier, only_in(later, ~failed_mask(earlier))))


def rearranged_errors(errors: DeferredErrors, move: Callable[[Array], Array]) -> DeferredErrors:
    return {
        site: DeferredError(move(error.mask), tuple(map(move, error.details)))
        for site, error in errors.items()
    }
