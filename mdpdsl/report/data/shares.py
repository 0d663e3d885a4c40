"""Shares of time by label, largest first."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mdpdsl.analysis.rules.decisions import is_ordered
from mdpdsl.core.arrays import Floats
from mdpdsl.model.mdp import MDP

NEGLIGIBLE = 1e-12  # a share that is lost in the linear solver's rounding


def labelled(amounts: Floats, label: Callable[[int], str], least: float) -> dict[str, float]:
    """The amounts above `least`, largest first."""
    return {label(at): float(amounts[at]) for at in by_size(amounts, least)}


def by_size(amounts: Floats, least: float) -> list[int]:
    kept = np.flatnonzero(amounts > least)
    ordered: list[int] = kept[np.argsort(-amounts[kept], kind="stable")].tolist()
    return ordered


def variable_summaries(mdp: MDP, share: Floats) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each number's mean over time, and the share of each bool's or symbol's values."""
    if mdp.states.schema.bare or not share.any():
        return
    for variable, column in zip(mdp.states.schema.variables, mdp.states.columns, strict=True):
        if is_ordered(variable):
            numbers = variable.numbers(column)
            mean = float(share @ numbers)
            cancels = abs(mean) < NEGLIGIBLE * float(share @ np.abs(numbers))
            yield variable.name, {"mean": 0.0 if cancels else mean}
        else:
            totals = np.bincount(column, share).astype(np.float64)
            yield variable.name, {"shares": labelled(totals, variable.text, NEGLIGIBLE)}
