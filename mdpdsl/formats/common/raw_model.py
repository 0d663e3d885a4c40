"""A model as a reader found it, not yet checked, and the faults that it may have."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from mdpdsl.core.arrays import Flags, Floats, Integers
from mdpdsl.core.diagnostics import Diagnostic, Span
from mdpdsl.formats.common.faults import SUM_TOLERANCE, sum_fault
from mdpdsl.formats.common.rows import CsrRows
from mdpdsl.model.labels import Actions, States

# What a position counts: a choice, an entry of `rows`, or a state.
Place = Literal["choice", "entry", "state", "start"]


@dataclass(eq=False)
class RawModel:
    """Choices, each with a row of probabilities. Numbers have the user's sign.

    The arrays may be a caller's own: `build` keeps none of them.
    A terminal state's choices are ignored.
    """

    states: States
    actions: Actions
    state: Integers  # of each choice; a state's choices keep their order
    action: Integers
    rows: CsrRows
    row: Integers | None = None  # of each choice, unless choice c has row c
    reward: Floats | None = None  # of each choice
    entry_reward: Floats | None = None  # of each entry of `rows`, on top of its choice's
    terminal: Flags | None = None
    terminal_value: Floats | None = None  # of each state, 0 unless it is terminal
    final_value: Floats | None = None  # of each state that is not terminal, after a horizon
    start: Floats | None = None  # of each state
    tolerance: float = SUM_TOLERANCE
    locate: Callable[[Place, int], Span | None] = lambda place, position: None
    warnings: list[Diagnostic] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # see `MDP`

    def name(self, choice: int) -> str:
        action, state = int(self.action[choice]), int(self.state[choice])
        return f"action `{self.actions.label(action)}` in state `{self.states.label(state)}`"

    def end_in(self, states: int | Integers | Flags, value: float | Floats) -> None:
        """Make some states terminal."""
        if self.terminal is None or self.terminal_value is None:
            self.terminal = np.zeros(len(self.states), np.bool_)
            self.terminal_value = np.zeros(len(self.states))
        self.terminal[states] = True
        self.terminal_value[states] = value


def row_fault(raw: RawModel, choice: int) -> Diagnostic:
    """Why a choice's row is not a distribution."""
    row, name = choice if raw.row is None else int(raw.row[choice]), raw.name(choice)
    first, last = raw.rows.start[row : row + 2].tolist()
    successor = raw.rows.successors(np.arange(first, last))
    probability = raw.rows.probability[first:last]
    if (outside := successor >= len(raw.states)).any():
        state = successor[outside].view(f"i{successor.itemsize}")[0]
        message = f"{name} leads to state {state}, but the states are 0..{len(raw.states) - 1}"
        return Diagnostic("unknown-state", message, raw.locate("choice", choice))
    if (wrong := ~((probability >= 0) & (probability <= 1 + raw.tolerance))).any():
        entry = int(wrong.argmax())
        chance, target = probability[entry], raw.states.label(int(successor[entry]))
        message = f"{name} leads to `{target}` with probability {chance:.12g}"
        hint = "a probability lies between 0 and 1"
        return Diagnostic("bad-probability", message, raw.locate("entry", first + entry), hint)
    message, advice = sum_fault(float(probability.sum()), f"the probabilities of {name}")
    own = raw.actions.label(int(raw.action[choice]))
    for other in map(raw.actions.label, raw.action[raw.state == raw.state[choice]][:100]):
        if other != own and other.casefold() == own.casefold():
            advice = f"`{other}` and `{own}` are different actions"
    return Diagnostic("probability-sum", message, raw.locate("choice", choice), advice)
