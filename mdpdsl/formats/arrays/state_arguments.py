"""The states that `start`, `terminal` and `final_value` mean: by name, position or mask."""

from collections.abc import Mapping
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from mdpdsl.core.arrays import Floats, Integers
from mdpdsl.core.diagnostics import fault
from mdpdsl.formats.common.matrices import numbers, positions, wrong_shape
from mdpdsl.formats.common.variables import name_of
from mdpdsl.model.labels import States


class StateArguments:
    def __init__(self, states: States, are_named: bool) -> None:
        self._states, self._are_named = states, are_named

    def start(self, given: Any) -> Floats:
        return self.per_state({given: 1} if self._is_one(given) else given, "start")

    def ends(self, given: Any) -> tuple[Integers, Floats | float]:
        """The terminal states and their values."""
        if isinstance(given, Mapping):
            ended = self._positions(list(given), "terminal")
            return ended, self.per_state(given, "terminal")[ended]
        if self._is_one(given):
            return self._positions([given], "terminal"), 0.0
        listed = list(given) if isinstance(given, set | frozenset) else given
        if isinstance(listed, tuple) and len(listed) == 1 and isinstance(listed[0], np.ndarray):
            listed = listed if self._named(listed[0]) is not None else listed[0]  # from np.where
        if self._is_mask(listed):
            return np.flatnonzero(self.per_state(listed, "terminal")), 0.0
        return self._positions(listed, "terminal"), 0.0

    def per_state(self, given: Any, name: str) -> Floats:
        """A number for each state, from an array or from a mapping in which the rest are 0."""
        count = len(self._states)
        if isinstance(given, Mapping):
            values, listed = np.zeros(count), numbers(list(given.values()), name)
            if listed.ndim != 1:
                raise fault("bad-array", f"`{name}` must give each state one number")
            values[self._positions(list(given), name)] = listed
            return values
        values = numbers(given, name)
        if values.shape != (count,):
            raise wrong_shape(name, values.shape, f"({count},)")
        return values

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {label: state for state, label in enumerate(self._states.labels)}

    def _named(self, given: Any) -> int | None:
        """The state with this name. A whole number may be spelt with or without `.0`."""
        if not self._are_named:
            return None
        whole = [str(int(given)), f"{int(given)}.0"] if _is_whole(given) else []
        return next(
            (self._by_name[n] for n in (name_of(given), *whole) if n in self._by_name), None
        )

    def _is_one(self, given: Any) -> bool:
        is_tuple_name = isinstance(given, tuple) and self._named(given) is not None
        return isinstance(given, str | Real) or is_tuple_name

    def _is_mask(self, given: Any) -> bool:
        """Of bools, or a 0 or a 1 for each state, which as a list of states would repeat one."""
        if isinstance(given, list | tuple) and not all(map(np.isscalar, given)):
            return False
        flags, count = np.asarray(given), len(self._states)
        if flags.ndim != 1:
            return False
        if flags.dtype.kind not in "iuf" or len(flags) != count or not np.isin(flags, (0, 1)).all():
            return bool(flags.dtype == np.bool_)
        if count == 2 and flags[0] != flags[1]:
            message = "`terminal` may list both states, or be a mask"
            raise fault("bad-array", message, hint="write a mask with True and False")
        return count > 1 or bool(flags[0])

    def _positions(self, given: Any, name: str) -> Integers:
        if not isinstance(given, list | tuple | range | np.ndarray) or not np.iterable(given):
            return positions(given, name, len(self._states))
        if self._are_named and None not in (named := list(map(self._named, given))):
            self._refuse_doubt(given, named, name)
            return np.array(named, np.int64)
        if isinstance(given, list | tuple) or np.asarray(given).dtype.kind == "U":
            given = [self._position(each) if isinstance(each, str) else each for each in given]
        return positions(given, name, len(self._states))

    def _position(self, label: str) -> int:
        return self._by_name[label] if label in self._by_name else self._states.index(label)

    def _refuse_doubt(self, given: Any, named: list[int | None], name: str) -> None:
        """Whole numbers that are names may also be positions. A float spelt as its name is not."""
        for each in given:
            is_float_name = not isinstance(each, Integral) and name_of(each) in self._by_name
            if is_float_name or not (_is_whole(each) and 0 <= each < len(self._states)):
                return
        for each, state in zip(given, named, strict=True):
            if state is not None and each != state:
                message = f"in `{name}`, {each} may be a state's name or its position"
                hint = f'write the name as text: "{self._states.label(state)}"'
                raise fault("bad-array", message, hint=hint)


def _is_whole(given: Any) -> bool:
    return isinstance(given, Integral) or (isinstance(given, Real) and float(given).is_integer())
