"""How accurate an answer must be.

By default the start value has six proved digits, and each state's value is proved to that same
tolerance or to nine digits of its own size. So no state's size loosens another's error.
"""

import math
from functools import cached_property

import numpy as np

from mdpdsl.core.arrays import EPSILON, Flags, Floats, finite_part, largest
from mdpdsl.model.answer import start_error, start_value
from mdpdsl.model.mdp import MDP
from mdpdsl.solvers.graph.model_graph import ModelGraph
from mdpdsl.solvers.settings import RELATIVE_TOLERANCE

OWN_DIGITS = 1e-9
_NEGLIGIBLE = 1e-250  # a value below this counts as zero: its error would underflow


class Accuracy:
    """Values are rewards, of the whole model. `errors` has an entry for each, or is one for all."""

    def __init__(self, mdp: MDP, tolerance: float | None) -> None:
        self._mdp, self._asked = mdp, tolerance
        # Set once more digits have been tried: gains and losses that still cancel count as zero.
        self.accepts_cancelling = False

    def tolerance(self, values: Floats, errors: Floats | float) -> float:
        """The one that was asked for, or else a millionth of the start value if that is below 1.

        Without a start value other than zero, the largest value stands in for it.
        """
        if self._asked is not None:
            return self._asked
        if (size := self._start_size(values, errors)) is None:
            sizes = np.abs(finite_part(values))
            size = float(sizes[state := sizes.argmax()])
            doubt = errors if isinstance(errors, float) else float(errors[state])
            if self._counts_as_zero(size, doubt, np.isfinite(values)):
                return RELATIVE_TOLERANCE
        return RELATIVE_TOLERANCE * min(1.0, max(size, _NEGLIGIBLE))

    def shortfall(self, values: Floats, errors: Floats, own_digits: float) -> float:
        """The greatest ratio of an error to what is allowed. Up to 1 is accurate enough."""
        tolerance = self.tolerance(values, errors)
        if (bound := float(errors.max())) <= tolerance:
            return bound / tolerance
        sizes = np.abs(finite_part(values))
        if self._asked is not None:  # no double could hold an answer that is closer still
            return bound / max(tolerance, 4 * EPSILON * largest(sizes))
        if bound == math.inf:
            return bound
        errors = np.where(np.isinf(values), 0.0, errors)  # those are exact
        with np.errstate(over="ignore"):
            worst = float((errors / np.maximum(tolerance, own_digits * sizes)).max())
        if (size := self._start_size(values, errors)) is None:
            return worst
        doubt = start_error(self._mdp.start, values, errors) or 0.0
        return max(worst, doubt / (RELATIVE_TOLERANCE * max(size, _NEGLIGIBLE)))

    def worthless_start(self, values: Floats, errors: Floats) -> Flags | None:
        """The states that are worth exactly 0, if rounding has left a trace on such a start."""
        start = self._mdp.start
        if self._asked is not None or start is None or not values[start.states].any():
            return None
        is_trace = (np.abs(values[start.states]) <= errors[start.states]).all()
        return self._worthless if is_trace else None

    def _start_size(self, values: Floats, errors: Floats | float) -> float | None:
        """None if there is no start value, or if it is zero or infinite."""
        start = self._mdp.start
        if start is None or (value := start_value(start, values)) is None or math.isinf(value):
            return None
        doubt = errors if isinstance(errors, float) else start_error(start, values, errors) or 0.0
        if abs(value) > max(doubt, _NEGLIGIBLE):
            return abs(value)
        states = np.zeros(len(values), np.bool_)
        states[start.states] = True
        return None if self._counts_as_zero(abs(value), doubt, states) else abs(value)

    def _counts_as_zero(self, size: float, doubt: float, states: Flags) -> bool:
        if size + doubt <= _NEGLIGIBLE:
            return True
        if size > doubt:
            return False
        if (worthless := self._worthless) is None:
            return self.accepts_cancelling
        return bool(worthless[states].all())

    @cached_property
    def _worthless(self) -> Flags | None:
        """The states that are worth exactly 0; None where the graph alone cannot tell."""
        dynamics, criterion = self._mdp.dynamics, self._mdp.objective.criterion
        reward, ending = dynamics.reward, dynamics.terminal_value
        gains = max(reward.max(initial=0.0), ending.max()) > 0
        loses = min(reward.min(initial=0.0), ending.min()) < 0
        if criterion == "horizon" or (gains and loses):
            return None
        graph = ModelGraph(dynamics)
        if gains:
            paying = reward > 0
            if criterion == "average":
                paying &= graph.end_components(graph.every_choice).inside
            goals = graph.states_of(paying) | (ending > 0)
            unpaid: Flags = graph.paths_to(goals, graph.every_choice).distance < 0
            return unpaid
        if criterion == "average":
            paths, _ = graph.surely_reaching(graph.end_components(reward == 0).component >= 0)
            return paths.distance >= 0
        safe = graph.states_of(graph.avoiding(ending < 0, reward == 0))
        safe[dynamics.is_terminal & (ending == 0)] = True
        return safe
