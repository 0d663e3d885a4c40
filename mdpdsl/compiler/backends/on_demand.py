"""A model whose states are never listed: it expands those that it is asked about."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mdpdsl.compiler.backends.source import ModelText
from mdpdsl.compiler.expand.blocks import StateSteps, expand_states
from mdpdsl.compiler.expand.expander import Expander
from mdpdsl.compiler.graph.data import Array
from mdpdsl.compiler.graph.nodes import WRITTEN
from mdpdsl.compiler.sizes import DEFAULT_SIZES, BlockSizes
from mdpdsl.compiler.states.start import start_keys
from mdpdsl.core.arrays import Flags, Floats, Integers, starts_of
from mdpdsl.core.diagnostics import fault
from mdpdsl.core.limits import DEFAULT_LIMITS, Limits
from mdpdsl.model.labels import States
from mdpdsl.model.source import Expansion, StateSource
lazy from mdpdsl.compiler.backends import underflow


class Explorer(StateSource):
    """A state is a row of stored values, one for each variable.

    An action is its declaration's position, and then its arguments. Every call costs a little
    whatever its size, so ask about many states at once.
    """

    def __init__(
        self,
        text: str,
        params: Mapping[str, Any] | None = None,
        discount: float | None = None,
        limits: Limits = DEFAULT_LIMITS,
        sizes: BlockSizes = DEFAULT_SIZES,
    ) -> None:
        self._source = ModelText(text, dict(params or {}), discount, limits, sizes)
        self._rules = self._source.lower()
        self._model = self._rules.model
        self.program = self._model.program
        self.ranges = self._rules.ranges  # found from the formulas, without visiting a state
        self.name = self.program.name
        self.objective = self._model.objective
        self.schema = self._model.schema
        self.params = self._model.params  # as plain Python; a symbol is its text
        self.limits = limits
        self.warnings = self.program.warnings
        self.reads_step = self._rules.reads_step

    def __reduce__(self) -> tuple[type[Explorer], tuple[Any, ...]]:
        return Explorer, tuple(self._source)

    @np.errstate(all="ignore")
    def start(self) -> tuple[Integers, Floats] | None:
        if not self.program.start:
            return None
        keys, chances = start_keys(self._model)
        return _as_rows(self._model.packing.unpack(keys)), chances

    @np.errstate(all="ignore")
    def contains(self, states: Integers) -> Flags:
        """Which rows are states: within their ranges, in no wall, and not against `where`."""
        low, high = np.array(self._model.packing.bounds).T
        inside: Flags = ((states >= low) & (states <= high)).all(axis=1)
        log = self._model.log()
        inside[inside] = self._model.contains(list(states[inside].T), log)
        log.raise_any()
        return inside

    @np.errstate(all="ignore")
    def terminal(self, states: Integers) -> tuple[Flags, Floats]:
        log = self._model.log()
        lines, values = self._model.terminal(list(states.T), log)
        log.raise_any()
        return lines >= 0, values

    @np.errstate(all="ignore")
    def final_value(self, states: Integers) -> Floats:
        log = self._model.log()
        values = self._model.final_value(list(states.T), log)
        log.raise_any()
        return values

    @np.errstate(all="ignore")
    def expand(self, states: Integers, step: int = 0) -> Expansion:
        is_terminal, values = self.terminal(states)
        steps = range(step, step + 1) if self.reads_step else None
        rows = StateSteps(self._model.batch(list(states.T)), is_terminal, steps)
        expander = Expander(self._rules, self._model.log(), self._locate, shares=False)
        blocks, stored = [], 0
        for block in expand_states(expander, rows):
            blocks.append(block)
            stored += len(block.probability)
            self.limits.check("transitions", stored, hint="ask about fewer states at once")
        expander.log.raise_any()
        # Without all states, nothing shows that a lost successor is harmless.
        may_count = self._rules.runs_for_ever or self._rules.infinity & WRITTEN
        if may_count and (span := self._rules.underflow):
            raise underflow.refusal(span)
        blocks = blocks or [expander.expand(rows.states)]

        def joined(name: str) -> Array:
            return np.concatenate([getattr(block, name) for block in blocks])

        return Expansion(
            starts_of(joined("choice_counts")),
            _as_rows(self._rules.action_packing.unpack(joined("action"))),
            joined("reward"),
            starts_of(joined("outcome_counts")),
            joined("successor"),
            joined("probability"),
            values,
        )

    def _locate(self, keys: Array) -> tuple[Array, bool]:
        model, log = self._model, self._model.log()
        columns = model.packing.unpack(keys)
        are_states = not model.leaves_states_out or model.contains(columns, log).all()
        return _as_rows(columns), bool(are_states) and not len(log)

    def action_label(self, action: Integers) -> str:
        return self._rules.schemas[int(action[0])].label(action[1:].tolist())

    def named(self, states: Integers) -> States:
        return States(self.schema, tuple(states.T))

    def find(self, label: str) -> Integers:
        rows = np.array([self.schema.parse(label)])
        if not self.contains(rows)[0]:
            hint = "a wall or `where` leaves it out"
            raise fault("unknown-state", f"the model has no state `{label}`", hint=hint)
        return rows

    def recompile(self, params: Mapping[str, Any], discount: float | None) -> Explorer:
        """The same model with further overrides."""
        return Explorer(*self._source.revised(params, discount))


def _as_rows(columns: list[Array]) -> Integers:
    rows = np.empty((len(columns[0]), len(columns)), np.int64)
    for place, column in enumerate(columns):
        rows[:, place] = column
    return rows
