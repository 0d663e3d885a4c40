"""What is legal but probably unmeant, and shows only once the states are known."""

from collections.abc import Iterator

import numpy as np

from mdpdsl.compiler.graph.data import Array
from mdpdsl.compiler.sizes import BlockSizes, in_parts
from mdpdsl.core.diagnostics import Diagnostic, Span
from mdpdsl.model.labels import Actions
from mdpdsl.model.mdp import Start
from mdpdsl.model.objective import Objective
from mdpdsl.model.sparse import Dynamics
from mdpdsl.syntax.faults import shown
from mdpdsl.syntax.program import Program

_SEARCHED = 20_000  # in a larger model, a terminal counts as reached if anything leads to it


def _warning(code: str, message: str, span: Span, hint: str) -> Diagnostic:
    return Diagnostic(code, message, span, hint, "warning")


def unused_actions(program: Program, actions: Actions) -> Iterator[Diagnostic]:
    used = set(actions.schema.tolist())
    for number, action in enumerate(program.actions):
        if number not in used:
            hint = "check its `when`, the ranges of its arguments, and which states are terminal"
            message = f"the action {shown(action.name)} is available in no state"
            yield _warning("unused-action", message, action.span, hint)


def idle_endless(program: Program, objective: Objective) -> Iterator[Diagnostic]:
    if program.endless and objective.discount < 1:
        message = "under a discount below 1, an `endless value` counts for nothing"
        hint = "write `discount 1`, or remove it"
        yield _warning("unused-endless-value", message, program.endless.span, hint)


def idle_terminals(
    program: Program,
    lines: Array,
    dynamics: Dynamics | None,
    start: Start | None,
    sizes: BlockSizes,
) -> Iterator[Diagnostic]:
    """`lines` is each state's `terminal` line. Without `dynamics`, all states count as reached."""
    if not program.terminals:
        return
    is_terminal = lines >= 0
    met = set(np.flatnonzero(np.bincount(lines[is_terminal])).tolist())
    reached = met
    if dynamics is not None and met and not program.reachable:
        is_reached = _reached(dynamics, start, sizes)
        reached = set(np.flatnonzero(np.bincount(lines[is_terminal & is_reached])).tolist())
    for number, terminal in enumerate(program.terminals):
        if number not in met and not program.reachable:
            hint = "check it against the variables' ranges, `where` and earlier `terminal` lines"
            yield _warning("unmet-terminal", "no state meets this `terminal`", terminal.span, hint)
        elif number not in reached:
            message = "this `terminal` cannot be reached" + " from the start" * (start is not None)
            hint = "check the actions that should lead to it"
            yield _warning("unreachable-terminal", message, terminal.span, hint)


def _reached(dynamics: Dynamics, start: Start | None, sizes: BlockSizes) -> Array:
    is_reached = np.zeros(dynamics.state_count, np.bool_)
    if start is not None and len(dynamics.probability) + len(dynamics.reward) <= _SEARCHED:
        is_reached[list(_searched(dynamics, start))] = True
        return is_reached
    for part in in_parts(dynamics.successor, sizes):
        is_reached[part] = True
    if start is not None:
        is_reached[start.states] = True
    return is_reached


def _searched(dynamics: Dynamics, start: Start) -> set[int]:
    choice_start, distribution, outcome_start, successor = (
        each.tolist()
        for each in (
            dynamics.choice_start,
            dynamics.distribution,
            dynamics.outcome_start,
            dynamics.successor,
        )
    )
    waiting = start.states.tolist()
    reached, followed = set(waiting), set()
    while waiting:
        state = waiting.pop()
        for each in distribution[choice_start[state] : choice_start[state + 1]]:
            if each not in followed:
                followed.add(each)
                fresh = set(successor[outcome_start[each] : outcome_start[each + 1]]) - reached
                reached |= fresh
                waiting += fresh
    return reached
