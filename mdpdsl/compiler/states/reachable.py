"""Finding the states that can be reached from the start.

The search goes level by level, and a level costs the same for one state as for a thousand. So a
search that stays narrow leaps: it expands a guess at what lies ahead all at once, and keeps the
part of the guess that really is reached. Faults are ignored here, since a guess may be wrong; the
states that are found are compiled afterwards like any others.
"""

from collections.abc import Sequence

import numpy as np

from mdpdsl.compiler.evaluate.faults import FaultLog, SilentLog
from mdpdsl.compiler.evaluate.numbering import Numbering
from mdpdsl.compiler.expand.assembly import Store
from mdpdsl.compiler.expand.blocks import StateSteps, expand_states
from mdpdsl.compiler.expand.expander import Expander
from mdpdsl.compiler.expand.rules import ActionRules
from mdpdsl.compiler.graph.data import Array
from mdpdsl.compiler.graph.packing import Packing
from mdpdsl.compiler.lower.elaborate import Columns
from mdpdsl.core.arrays import Flags, Indices
from mdpdsl.core.diagnostics import ModelError
from mdpdsl.core.kernels import kernel
from mdpdsl.core.progress import report_progress
from mdpdsl.model.sparse import Dynamics

_LEVEL_COST = 2000  # states that could be expanded in the time that one more level takes
_PATIENCE = 24  # narrow levels before a leap
_MOST_GUESSED = 1 << 21
_MOST_GUESSED_TRANSITIONS = 1 << 24


def reachable_states(rules: ActionRules, start: Array) -> Columns:
    """From the start states' keys: a column of the shape (states,) for each variable, by key."""
    return _ForwardSearch(rules).run(start)


class _ForwardSearch:
    def __init__(self, rules: ActionRules) -> None:
        self.rules, self.model = rules, rules.model
        self.packing = self.model.packing
        self.log: FaultLog = SilentLog()
        self.known = Numbering(self.packing.size, self.model.sizes)
        self.expander = Expander(rules, self.log, lambda keys: (keys, True))
        self.found = 0.0
        horizon = self.model.objective.horizon
        self.steps = range(horizon) if rules.reads_step and horizon else None

    def run(self, start: Array) -> Columns:
        frontier = self._new(start)
        trail: list[Array] = []  # the latest narrow levels since the last leap
        patience, credit = _PATIENCE, 0
        while len(frontier):
            report_progress("finding reachable states", len(self.known))
            trail = [*trail[-_PATIENCE:], frontier] if len(frontier) < _LEVEL_COST else []
            credit += _LEVEL_COST * bool(trail)
            if len(trail) > _PATIENCE and credit >= patience * _LEVEL_COST:
                before = len(self.known)
                frontier = self._leap(frontier, trail, min(credit + 4 * before, _MOST_GUESSED))
                paid = len(self.known) - before > patience * len(trail[-1])
                patience, credit, trail = _PATIENCE if paid else 2 * patience, 0, []
            else:
                frontier = self._level(frontier)
        keys = np.sort(self.known.keys.filled)
        columns = self.packing.unpack(keys)
        log = self.model.log()
        is_state = self.model.contains(columns, log)
        log.raise_any()
        return [column[is_state] for column in columns]

    def _new(self, keys: Array) -> Array:
        fresh = keys[self.known.add(keys)[1]]
        hint = "make the ranges smaller, use `plan`"
        self.model.limits.check("states", len(self.known), self.model.program.reachable, hint)
        return fresh

    def _rows(self, keys: Array) -> StateSteps:
        model, columns = self.model, self.packing.unpack(keys)
        goes_on = (
            model.terminal(columns, self.log)[0] < 0
            if model.program.terminals
            else np.ones(len(keys), np.bool_)
        )
        if model.leaves_states_out:
            goes_on &= model.contains(columns, self.log)
        return StateSteps(model.batch(columns), ~goes_on, self.steps)

    def _level(self, frontier: Array) -> Array:
        fresh = []
        for block in expand_states(self.expander, self._rows(frontier)):
            self.found += len(block.probability) / len(self.steps or [0])
            self.model.limits.check("transitions", self.found, self.model.program.reachable)
            fresh.append(self._new(block.successor))
        return np.concatenate(fresh)

    def _leap(self, frontier: Array, trail: Sequence[Array], room: int) -> Array:
        room //= len(self.steps or [0])
        numbering = Numbering(self.packing.size, self.model.sizes)
        for keys in (frontier, self._box(room), self._line(trail, room)):
            numbering.add(keys)
        guessed = len(numbering)
        rows = self._rows(numbering.keys.filled.copy())
        expander, store = (
            Expander(self.rules, self.log, lambda keys: (keys, True)),
            Store(rows.size),
        )
        stored = 0
        try:
            for block in expand_states(expander, rows):
                stored += max(len(block.probability), block.candidates)
                if stored > _MOST_GUESSED_TRANSITIONS:
                    return self._level(frontier)
                numbered = block._replace(successor=numbering.add(block.successor)[0])
                store.add(numbered, np.zeros(len(block.reward), np.int32), 1)
        except ModelError:  # a limit, which the states that are really reached may well keep
            return self._level(frontier)
        dynamics = store.finish(np.zeros(0))
        is_reached = np.zeros(len(numbering), np.bool_)
        is_reached[: len(frontier)] = True
        spread_reach(dynamics, guessed, is_reached)
        self._new(numbering.keys.filled[:guessed][is_reached[:guessed]])
        return self._new(numbering.keys.filled[guessed:][is_reached[guessed:]])

    def _box(self, room: int) -> Array:
        """The largest box around what is known that has room, if any has."""
        known = self.packing.unpack(self.known.keys.filled)
        tight = [(int(column.min()), int(column.max())) for column in known]
        for growth in (2**power for power in range(22, -2, -1)):
            box = [
                (
                    max(low - int(growth * (high - low)), least),
                    min(high + int(growth * (high - low)), most),
                )
                for (low, high), (least, most) in zip(tight, self.packing.bounds, strict=True)
            ]
            if (packing := Packing(box)).size <= room:
                return self.packing.pack(packing.unpack(np.arange(packing.size)))
        return self.known.keys.filled[:0]

    def _line(self, trail: Sequence[Array], room: int) -> Array:
        """The latest levels, shifted again and again by as much as they moved."""
        first, last = (
            self.packing.unpack(np.sort(keys)[-1:]) for keys in (trail[-1 - _PATIENCE], trail[-1])
        )
        recent = self.packing.unpack(np.concatenate(trail[-_PATIENCE:]))
        times = np.arange(1, room // len(recent[0]) + 1)[:, None]
        columns = [
            (column + times * (end.astype(np.int64) - begin)).ravel()
            for column, begin, end in zip(recent, first, last, strict=True)
        ]
        inside = np.ones(len(columns[0]), np.bool_)
        for column, (low, high) in zip(columns, self.packing.bounds, strict=True):
            inside &= (column >= low) & (column <= high)
        return self.packing.pack([column[inside] for column in columns])


def spread_reach(dynamics: Dynamics, state_count: int, is_reached: Flags) -> None:
    """Mark all that the marked states lead to. Only the first `state_count` have choices: those of
    several steps, if the dynamics have that many times more rows."""
    is_seen = np.zeros(len(dynamics.outcome_start), np.bool_)
    waiting = np.zeros(len(is_reached), np.uint32)
    _spread_reach(dynamics, state_count, is_reached, is_seen, waiting)


@kernel
def _spread_reach(
    dynamics: Dynamics, state_count: int, is_reached: Flags, is_seen: Flags, waiting: Indices
) -> None:
    count = 0
    for state in range(state_count):
        if is_reached[state]:
            waiting[count] = state
            count += 1
    while count:
        count -= 1
        for row in range(waiting[count], len(dynamics.choice_start) - 1, state_count):
            for choice in range(dynamics.choice_start[row], dynamics.choice_start[row + 1]):
                distribution = dynamics.distribution[choice]
                if is_seen[distribution]:
                    continue
                is_seen[distribution] = True
                first = dynamics.outcome_start[distribution]
                for successor in dynamics.listed[first : dynamics.outcome_start[distribution + 1]]:
                    if not is_reached[successor]:
                        is_reached[successor] = True
                        if successor < state_count:
                            waiting[count] = successor
                            count += 1
