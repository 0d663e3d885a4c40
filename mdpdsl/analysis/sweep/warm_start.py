"""A first guess at a point's values, from the solutions at the points next to it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mdpdsl.analysis.sweep.changes import positions_in
from mdpdsl.core.arrays import Floats
from mdpdsl.model.labels import States
from mdpdsl.model.mdp import MDP
from mdpdsl.model.objective import Criterion

Point = Mapping[str, Any]

NEIGHBOURS_USED = 3
_MOST_AMPLIFICATION = 10  # of the neighbours' errors; even steps give 7


class Neighbour(NamedTuple):
    point: Point
    criterion: Criterion
    states: States
    values: Floats  # (states,)


def guess_values(mdp: MDP, point: Point, earlier: Sequence[Neighbour]) -> Floats | None:
    """The last neighbour's values, if it has every state of `mdp` and the same kind of objective.

    Along one number they are extrapolated from the last few, which saves most of the iterations.
    """
    known: list[tuple[Point, Floats]] = []
    for neighbour in reversed(earlier):
        positions = positions_in(neighbour.states, mdp.states)
        if neighbour.criterion != mdp.objective.criterion or positions.min() < 0:
            break
        known.append((neighbour.point, neighbour.values[positions]))
    if not known:
        return None
    weights = _extrapolation_weights([point, *(place for place, _ in known)])
    with np.errstate(all="ignore"):  # the solver ignores a guess that is not finite
        guess: Floats = np.array(weights) @ [values for _, values in known[: len(weights)]]
    return guess


def _extrapolation_weights(points: list[Point]) -> list[float]:
    """Lagrange's weights of the other points for the first, or else all on the nearest."""
    varied = [name for name in points[0] if any(each[name] != points[0][name] for each in points)]
    places: list[Any] = [each[varied[0]] for each in points] if len(varied) == 1 else [None]
    if any(type(place) not in (int, float) for place in places) or len(set(places)) < len(places):
        return [1.0]
    here, *others = places
    weights = [math.prod((here - b) / (a - b) for b in others if b != a) for a in others]
    return weights if sum(map(abs, weights)) <= _MOST_AMPLIFICATION else [1.0]
