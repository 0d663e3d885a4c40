"""A model as a reader found it, not yet checked, and the faults that it may have."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from mdpdsl.core.arrays import Flags, Floats, Integers
from mdpdsl.core.diagnostics import Diagnostic, ModelError, Span
from mdpdsl.formats.rows import Rows
from mdpdsl.model.labels import Actions, States

MOST_FAULTS = 10

# What a position counts: a choice, an entry of `rows`, or a state.
Place = Literal["choice", "entry", "state", "start"]


@dataclass(eq=False)
class Table:
    """Choices, each with a row of probabilities. Numbers have the user's sign.

    The arrays may be a caller's own: `build` keeps none of them.
    A terminal state's choices are ignored.
    """

    states: States
    actions: Actions
    state: Integers  # of each choice; a state's choices keep their order
    action: Integers
    rows: Rows
    row: Integers | None = None  # of each choice, unless choice c has row c
    reward: Floats | None = None  # of each choice
    entry_reward: Floats | None = None  # of each entry of `rows`, on top of its choice's
    terminal: Flags | None = None
    terminal_value: Floats | None = None  # of each state, 0 unless it is terminal
    final_value: Floats | None = None  # of each state that is not terminal, after a horizon
    start: Floats | None = None  # of each state
    slack: float = 1e-6  # how far probabilities may sum from 1
    locate: Callable[[Place, int], Span | None] = lambda place, position: None
    warnings: list[Diagnostic] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # see `MDP`

    def row_of(self, choice: int) -> int:
        return choice if self.row is None else int(self.row[choice])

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


def first_faults(positions: Integers, describe: Callable[[int], Diagnostic]) -> list[Diagnostic]:
    """A fault for each of the first few positions; the last says how many more there are."""
    found = [describe(position) for position in positions[:MOST_FAULTS].tolist()]
    if len(positions) > MOST_FAULTS:
        last = found.pop()
        message = f"{last.message} (and {len(positions) - MOST_FAULTS:,} more)"
        found.append(replace(last, message=message))
    return found


def warning(
    code: str, message: str, span: Span | None = None, hint: str | None = None
) -> Diagnostic:
    return Diagnostic(code, message, span, hint, "warning")


def refuse(faults: list[Diagnostic]) -> None:
    if faults:
        raise ModelError(*faults)


def row_fault(table: Table, choice: int) -> Diagnostic:
    """Why a choice's row is not a distribution."""
    row, name = table.row_of(choice), table.name(choice)
    first, last = table.rows.start[row : row + 2].tolist()
    successor, probability = (
        table.rows.successors(np.arange(first, last)),
        table.rows.probability[first:last],
    )
    if (outside := successor >= len(table.states)).any():
        state = successor[outside].view(f"i{successor.itemsize}")[0]
        message = f"{name} leads to state {state}, but the states are 0..{len(table.states) - 1}"
        return Diagnostic("unknown-state", message, table.locate("choice", choice))
    if (wrong := ~((probability >= 0) & (probability <= 1 + table.slack))).any():
        entry = int(wrong.argmax())
        chance, target = probability[entry], table.states.label(int(successor[entry]))
        message = f"{name} leads to `{target}` with probability {chance:.12g}"
        hint = "a probability lies between 0 and 1"
        return Diagnostic("bad-probability", message, table.locate("entry", first + entry), hint)
    message, advice = sum_fault(float(probability.sum()), f"the probabilities of {name}")
    own = table.actions.label(int(table.action[choice]))
    for other in map(table.actions.label, table.action[table.state == table.state[choice]][:100]):
        if other != own and other.casefold() == own.casefold():
            advice = f"`{other}` and `{own}` are different actions"
    return Diagnostic("probability-sum", message, table.locate("choice", choice), advice)


def sum_fault(total: float, subject: str) -> tuple[str, str | None]:
    """The message and the hint for probabilities that do not sum to 1."""
    hint = None
    if total == 0:
        hint = "no next state is given"
    elif abs(total - 1) < 0.02:
        hint = "if they were rounded, give more digits or divide them by their sum"
    return f"{subject} sum to {total:.12g}, not 1", hint
