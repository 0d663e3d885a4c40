"""A given policy's values beside the optimum."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from mdpdsl.core.arrays import Floats
from mdpdsl.model.answer import PolicyAnswer, start_value
from mdpdsl.model.mdp import Policy
from mdpdsl.report.data.solution import SolutionData
from mdpdsl.report.data.tables import Extra, Layout, StateTable


class EvaluationData(SolutionData):
    """If the policy `is_random`, `policy` holds its likeliest action in each state."""

    def __init__(
        self,
        compared: PolicyAnswer,
        policy: Policy,
        include: Collection[Extra] = (),
        layout: Layout = "labels",
        theta: float | None = None,
    ) -> None:
        super().__init__(compared.own, include, layout, theta)
        self.compared = compared
        self.name = compared.name
        self.loss: Floats = compared.loss  # how much worse than the optimum; never negative
        self.loss_bound = self.error_bound + compared.optimum.error_bound
        self.max_loss = float(self.loss.max())
        self.start_loss = start_value(self.mdp.start, self.loss)
        steps = (self.mdp.objective.horizon or 1) if policy.reads_step else 1
        acting = np.count_nonzero(~self.mdp.is_terminal)
        self.is_random = any(np.count_nonzero(policy.weights(at)) > acting for at in range(steps))

    @property
    def converged(self) -> bool:
        return self.answer.converged and self.compared.optimum.converged

    @cached_property
    def improved_policy(self) -> list[str | None]:
        """The action in each state that is greedy for the policy's values."""
        return self.mdp.actions.labels_of(self.compared.improved)

    def first_table(self) -> StateTable:
        table, compared = super().first_table(), self.compared
        further: dict[str, Any] = {
            "optimal_values": compared.optimum.values,
            "loss": self.loss,
            "improved_policy": compared.improved,
        }
        return table._replace(columns=table.columns | further)

    def stage_losses(self) -> Iterator[StateTable]:
        """With a horizon, each step's table with its optimal values and its loss."""
        assert self.compared.optimum.stages
        for step, best in enumerate(self.compared.optimum.stages.values):
            table = self.table_at(step)
            loss = np.maximum(self.mdp.objective.sign * (best - table.columns["values"]), 0)
            yield table._replace(columns=table.columns | {"optimal_values": best, "loss": loss})
