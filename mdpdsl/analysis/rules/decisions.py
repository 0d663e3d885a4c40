"""What rules have to decide: a row for each state that has a choice, and what each choice loses."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mdpdsl.analysis.backup import policy_by_step
from mdpdsl.core.arrays import NO_ACTION, ActionIds, Flags, Floats, Indices, Integers, starts_of
from mdpdsl.core.doors import option
from mdpdsl.model.answer import Answer
from mdpdsl.model.labels import Variable
from mdpdsl.model.mdp import MDP
from mdpdsl.solvers.lookahead import QRows, look_ahead
from mdpdsl.solvers.operators import operator_of

_NUMBERS_PER_CHOICE = 10  # held while a tree grows
_STEPS_THAT_A_LOST_GAIN_COUNTS = 1000
_LARGEST_SUMMED = 2**32  # so that no sum overflows


@dataclass(frozen=True, eq=False)
class Decisions:
    """With a horizon, neighbouring steps with the same policy form a period.

    The rows then repeat for each period, and if there are several, the first variable is `step`,
    whose column holds each period's first step. The sums of arrays count as variables, too.
    """

    mdp: MDP
    variables: tuple[Variable, ...]
    columns: tuple[Integers, ...]  # per variable, per row
    sums: dict[int, list[int]]  # the position of each sum, and those of its elements
    state: Integers  # per row
    periods: Integers  # where each starts, then where the last one ends
    start: Indices  # (rows + 1,) into the arrays below, which have an entry per choice
    action: ActionIds
    regret: Floats  # what taking it once loses, summed over the period
    is_tied: Flags
    is_own: Flags  # the solver's choice

    def __len__(self) -> int:
        return len(self.state)

    @property
    def reads_step(self) -> bool:
        return len(self.periods) > 2

    def actions_by_step(self, choices: Integers) -> ActionIds:
        """The policy that takes one choice in each row, in the shape of an answer's."""
        lengths = np.diff(self.periods)
        states = self.state[: len(self) // len(lengths)]
        actions = np.full((len(lengths), len(self.mdp.states)), NO_ACTION, np.int32)
        actions[:, states] = self.action[choices].reshape(len(lengths), -1)
        return actions[0] if self.mdp.objective.horizon is None else actions.repeat(lengths, axis=0)


class _Period(NamedTuple):
    """Steps with the same choices and policy. The arrays are laid out as `QRows` has them."""

    first_step: int
    choice_start: Indices
    action: ActionIds
    regret: Floats
    is_tied: Flags
    is_own: Flags


def is_ordered(variable: Variable) -> bool:
    return variable.symbols is None and not variable.is_bool


def decisions_of(answer: Answer) -> Decisions:
    mdp = answer.mdp
    periods = _periods(answer)
    states = np.flatnonzero(~mdp.is_terminal)
    ends = np.array([*(period.first_step for period in periods), len(policy_by_step(answer))])
    variables = mdp.states.schema.variables
    columns = tuple(
        np.tile(each[states].astype(np.int64), len(periods)) for each in mdp.states.columns
    )
    added = _summed_arrays(mdp)
    variables = (
        *(_sum_of(name, [variables[v] for v in added[name]]) for name in added),
        *variables,
    )
    columns = (*(np.sum([columns[v] for v in each], axis=0) for each in added.values()), *columns)
    first = int(len(periods) > 1)
    shift = first + len(added)
    sums = {at: [v + shift for v in each] for at, each in enumerate(added.values(), first)}
    if len(periods) > 1:
        name = "step_" if any(each.name == "step" for each in variables) else "step"
        variables = (Variable(name, 0, int(ends[-1]) - 1), *variables)
        columns = (ends[:-1].repeat(len(states)), *columns)
    return Decisions(
        mdp=mdp,
        variables=variables,
        columns=columns,
        sums=sums,
        state=np.tile(states, len(periods)),
        periods=ends,
        start=starts_of(np.concatenate([np.diff(each.choice_start)[states] for each in periods])),
        action=np.concatenate([each.action for each in periods]),
        regret=np.concatenate([each.regret for each in periods]),
        is_tied=np.concatenate([each.is_tied | each.is_own for each in periods]),
        is_own=np.concatenate([each.is_own for each in periods]),
    )


def _summed_arrays(mdp: MDP) -> dict[str, list[int]]:
    """The arrays and rows of integers or bools, with the positions of their elements."""
    schema = mdp.states.schema
    countable = {
        each.name: position
        for position, each in enumerate(schema.variables)
        if not each.symbols and not each.points and max(-each.low, each.high) < _LARGEST_SUMMED
    }
    return {
        name: [countable[each] for each in elements]
        for name, elements in schema.arrays.items()
        if len(elements) > 1 and countable.keys() >= {*elements} and "sum" not in mdp.formulas
    }


def _sum_of(name: str, elements: list[Variable]) -> Variable:
    low, high = sum(each.low for each in elements), sum(each.high for each in elements)
    return Variable(f"sum({name})", low, high)


def _periods(answer: Answer) -> list[_Period]:
    periods: list[_Period] = []
    kept = 0
    for step, policy in enumerate(policy_by_step(answer)):
        rows = look_ahead(answer, step)
        is_own = rows.action == policy.repeat(np.diff(rows.start))
        regret = _regret(answer, rows, is_own)
        new = _Period(step, rows.start, rows.action, regret, rows.ties, is_own)
        if periods and _is_alike(last := periods[-1], new):
            periods[-1] = last._replace(
                regret=last.regret + regret, is_tied=last.is_tied & new.is_tied
            )
        else:
            kept += _NUMBERS_PER_CHOICE * len(is_own)
            hint = f"explain one state with {option('state')}"
            answer.mdp.limits.check("result_values", kept, hint=hint)
            periods.append(new)
    return periods


def _is_alike(one: _Period, other: _Period) -> bool:
    return (
        np.array_equal(one.is_own, other.is_own)
        and np.array_equal(one.action, other.action)
        and np.array_equal(one.choice_start, other.choice_start)
    )


def _regret(answer: Answer, rows: QRows, is_own: Flags) -> Floats:
    counts = np.diff(rows.start)

    def shortfall(worth: Floats) -> Floats:
        own = worth[is_own].repeat(counts[counts > 0])
        with np.errstate(invalid="ignore"):  # equal infinities, which `fmax` turns into 0
            return np.fmax(answer.mdp.objective.sign * (own - worth), 0.0)

    regret = shortfall(rows.q)
    if answer.bias is not None:  # a Q-value does not show that a choice leads to a worse gain
        lost = shortfall(operator_of(answer.mdp).expectation(answer.values))
        regret += _STEPS_THAT_A_LOST_GAIN_COUNTS * np.where(lost > 2 * answer.error_bound, lost, 0)
    return regret
