"""What the results of `solve` and `evaluate` share: a value and an action for every state."""

from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from mdpdsl.core.arrays import ActionIds, Floats
from mdpdsl.model.answer import Answer, Snapshot, TraceRow
from mdpdsl.report.data.finder import State, StateFinder
from mdpdsl.report.data.tables import Extra, Layout, StateTable
lazy from mdpdsl.solvers.lookahead import QRows, look_ahead, snapshot_lookahead


class Stage(NamedTuple):
    """The values and the policy at one step of a finite horizon, in state order."""

    values: Floats
    policy: list[str | None]


class SolutionData:
    """Arrays and lists are in the order of `states`; with a horizon they are the first step's."""

    def __init__(
        self,
        answer: Answer,
        include: Collection[Extra] = (),
        layout: Layout = "labels",
        theta: float | None = None,
    ) -> None:
        self.answer = answer
        self.mdp = answer.mdp
        self.algorithm = answer.algorithm
        self.tolerance = answer.tolerance
        self.error_bound = answer.error_bound
        self.iterations = answer.iterations
        self.start_value = answer.start_value
        self.start_error_bound = answer.start_error_bound
        self.values: Floats = answer.values
        self.action_ids: ActionIds = answer.policy  # positions in `mdp.actions`; -1 if terminal
        self.bias: Floats | None = answer.bias
        self.trace: list[TraceRow] = answer.trace
        self.snapshots: list[Snapshot] | None = answer.snapshots
        self.include = include
        self.layout: Layout = layout
        self.theta = theta
        self._finder = StateFinder(self.mdp.states)
        # The Q-values of one step are kept, so that a loop over states computes them once.
        self._latest_q: tuple[int, QRows] | None = None

    @property
    def converged(self) -> bool:
        return self.answer.converged

    @property
    def states(self) -> list[str]:
        """The label of each state."""
        return self.mdp.states.labels

    @cached_property
    def policy(self) -> list[str | None]:
        """The label of each state's action; None if the state is terminal."""
        return self.mdp.actions.labels_of(self.action_ids)

    @cached_property
    def stages(self) -> list[Stage] | None:
        """With a horizon, the values and the policy at each step."""
        if self.answer.stages is None:
            return None
        steps = zip(*self.answer.stages, strict=True)
        return [Stage(values, self.mdp.actions.labels_of(policy)) for values, policy in steps]

    def value(self, state: State, step: int = 0) -> float:
        """The value of a state such as `"high"`, `"row=2,col=6"` or `{"row": 2, "col": 6}`."""
        return float(self._columns(step)["values"][self._finder.position(state)])

    def action(self, state: State, step: int = 0) -> str | None:
        """The action in a state; None if it is terminal."""
        action = int(self._columns(step)["policy"][self._finder.position(state)])
        return None if action < 0 else self.mdp.actions.label(action)

    def q(self, state: State, step: int = 0) -> dict[str, float]:
        """The value of each action in a state, if the policy is followed after it."""
        self._check_step(step)
        if self._latest_q is None or self._latest_q[0] != step:
            self._latest_q = step, look_ahead(self.answer, step)
        rows, position = self._latest_q[1], self._finder.position(state)
        choices = slice(*rows.start[position : position + 2])
        labels = map(self.mdp.actions.label, rows.action[choices].tolist())
        return dict(zip(labels, rows.q[choices].tolist(), strict=True))

    @property
    def lists_choices(self) -> bool:
        """Whether the tables have Q-values or ties, and so an entry for each choice."""
        return "q" in self.include or "ties" in self.include

    def first_table(self) -> StateTable:
        """The whole result or, with a horizon, its first step."""
        return self.table_at(0)

    def table_at(self, step: int) -> StateTable:
        return self._table(self._columns(step), lambda: look_ahead(self.answer, step))

    def stage_tables(self) -> Iterator[StateTable] | None:
        """With a horizon, a table for each step, made only when it is reached."""
        stages = self.answer.stages
        return stages and map(self.table_at, range(len(stages.values)))

    def snapshot_table(self, snapshot: Snapshot) -> StateTable:
        columns = {"values": snapshot.values, "policy": snapshot.policy}
        return self._table(columns, lambda: snapshot_lookahead(self.answer, snapshot))

    def _table(self, columns: dict[str, Any], find_rows: Callable[[], QRows]) -> StateTable:
        rows = find_rows() if self.lists_choices else None  # may compile a step of the model
        q, ties = (rows if extra in self.include else None for extra in ("q", "ties"))
        return StateTable(self.mdp, self.layout, columns, q, ties)

    def _columns(self, step: int) -> dict[str, Any]:
        self._check_step(step)
        stages = self.answer.stages
        if stages and step:
            return {"values": stages.values[step], "policy": stages.policy[step]}
        columns = {"values": self.values, "policy": self.action_ids}
        return columns if self.bias is None else {**columns, "bias": self.bias}

    def _check_step(self, step: int) -> None:
        horizon = self.mdp.objective.horizon
        if horizon is not None and not 0 <= step < horizon:
            raise IndexError(f"step {step} is outside 0..{horizon - 1}")
