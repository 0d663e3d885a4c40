"""A state's position, from the ways in which Python code may name it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from mdpdsl.model.labels import Plain, States
from mdpdsl.model.spelling import label_of, plain_text

State = Plain | Mapping[str, Any]

# A scan of the states costs about a hundredth of indexing their labels.
_SCANS_BEFORE_INDEXING = 100


class StateFinder:
    """Quick for a single look-up in a large model, and also for a loop over all its states."""

    def __init__(self, states: States) -> None:
        self._states = states
        self._scans = 0

    def position(self, state: State) -> int:
        """`state` is a label, a mapping of the variables, or the value of the only variable."""
        label = self._label(state)
        if self._scans >= _SCANS_BEFORE_INDEXING:
            schema = self._states.schema
            known = label if label in self._positions else schema.label(schema.parse(label))
            if known in self._positions:
                return self._positions[known]
        self._scans += 1
        return self._states.index(label)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {label: position for position, label in enumerate(self._states.labels)}

    def _label(self, state: State) -> str:
        if isinstance(state, Mapping):
            return label_of(state)
        is_bool = isinstance(state, bool | np.bool_)
        schema, text = self._states.schema, plain_text(state) if is_bool else str(state)
        if len(schema.variables) == 1 and not schema.bare and not {"=", "{"} & {*text}:
            return f"{schema.variables[0].name}={text}"
        return text
