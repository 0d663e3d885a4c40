"""The result of `evaluate`."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from mdpdsl.core.arrays import Floats
from mdpdsl.model.answer import PolicyAnswer, start_value
from mdpdsl.model.mdp import Policy
from mdpdsl.report.base import json_number
from mdpdsl.report.frames import Extra, Frame, Layout
from mdpdsl.report.picture import grid_text
from mdpdsl.report.solution import Solution
from mdpdsl.report.text import bound_text, counted, digits_for, number, paragraphs, printable
from mdpdsl.report.valuation import Valuation


class PolicyEvaluation(Valuation):
    """A given policy's `values`, each within `error_bound` of the truth, beside the `optimum`.

    If the policy `is_random`, `policy` holds its likeliest action in each state.
    """

    def __init__(
        self,
        compared: PolicyAnswer,
        policy: Policy,
        include: Collection[Extra] = (),
        layout: Layout = "labels",
        theta: float | None = None,
    ) -> None:
        super().__init__(compared.own, include, layout, theta)
        self.name = self._policy_name = compared.name
        self.optimum = Solution(compared.optimum)
        self.loss: Floats = compared.loss  # how much worse than the optimum; never negative
        self.loss_bound = self.error_bound + self.optimum.error_bound
        self.max_loss = float(self.loss.max())
        self.start_loss = start_value(self.mdp.start, self.loss)
        steps = (self.mdp.objective.horizon or 1) if policy.reads_step else 1
        acting = np.count_nonzero(~self.mdp.dynamics.is_terminal)
        self.is_random = any(np.count_nonzero(policy.weights(at)) > acting for at in range(steps))
        self._improved = compared.improved

    @property
    def converged(self) -> bool:
        return self.answer.converged and self.optimum.converged

    @cached_property
    def improved_policy(self) -> list[str | None]:
        """The action in each state that is greedy for the policy's values."""
        return self.mdp.actions.labels_of(self._improved)

    @property
    def shortfall(self) -> str | None:
        return super().shortfall or self._optimum_shortfall()

    def _optimum_shortfall(self) -> str | None:
        if self.optimum.converged:
            return None
        bound = bound_text(self.optimum.error_bound)
        return f"The search for the optimum did not converge: it may be off by up to {bound}."

    def _headline(self) -> dict[str, Any]:
        return {
            "policy_name": self.name,
            "policy_is_random": self.is_random,
            **super()._headline(),
            "optimal_start_value": json_number(self.optimum.start_value),
            "start_loss": json_number(self.start_loss),
            "max_loss": json_number(self.max_loss),
            "loss_bound": json_number(self.loss_bound),
        }

    def _further_columns(self) -> dict[str, Any]:
        optimal = self.optimum.values
        return {"optimal_values": optimal, "loss": self.loss, "improved_policy": self._improved}

    def _csv_frames(self) -> Iterator[Frame]:
        optimal = self.optimum.answer.stages
        if optimal is None:
            yield from self._frames()
            return
        for frame, best in zip(self._frames(), optimal.values, strict=True):
            loss = np.maximum(self.mdp.objective.sign * (best - frame.columns["values"]), 0)
            yield frame._replace(columns=frame.columns | {"optimal_values": best, "loss": loss})

    def _shown_bound(self) -> float:
        return self.loss_bound

    def _summary(self) -> list[str]:
        model, work, *start = super()._summary()
        if start and self.optimum.start_value is not None:
            start[0] += f", against {number(self.optimum.start_value, self.loss_bound)} at best"
        write = digits_for([*self.values[[self.loss.argmax()]], self.max_loss], self.loss_bound)
        if self.max_loss > self.loss_bound:
            loss = f"Largest loss {write(self.max_loss)}"
            loss += f", in {printable(self.mdp.states.label(int(self.loss.argmax())))}"
        elif not (self.answer.converged and self.optimum.converged):
            most = bound_text(self.max_loss + self.loss_bound)
            loss = f"Largest loss about {self.max_loss:.2g}, proved only to be below {most}"
        else:
            loss = f"Optimal to within {bound_text(self.max_loss + self.loss_bound)}"
        changes = counted(int(np.count_nonzero(self._improved != self.action_ids)), "action")
        improvement = "" if self.is_random else f"; greedy improvement changes {changes}"
        return [model, f"Policy {printable(self.name)}. {work}", *start, loss + improvement]

    def _notes(self, is_picture: bool) -> Iterator[str]:
        yield from super()._notes(is_picture)
        if shortfall := self._optimum_shortfall():
            yield shortfall
        if self.is_random and not is_picture:
            yield "The policy is random: the table shows its likeliest action."

    def _pictures(self, rows: int | None) -> str | None:
        write = digits_for(self.values, self.error_bound, most=4)
        arrows = None if self.is_random else self.action_ids
        own = grid_text(self.mdp, self.values, arrows, write, rows)
        improved = grid_text(self.mdp, None, self._improved, write, rows)
        return own and improved and paragraphs(own, f"Greedy improvement:\n{improved}")
