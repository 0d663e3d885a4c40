"""What `explain` found."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mdpdsl.analysis.backup import StateBackup
from mdpdsl.analysis.occupancy.measures import Occupancy
from mdpdsl.analysis.rules import wording
from mdpdsl.analysis.rules.search import RuleSet
from mdpdsl.core.arrays import Floats
from mdpdsl.model.answer import Answer
from mdpdsl.model.mdp import MDP


@dataclass(frozen=True, eq=False, repr=False)
class ExplanationData:
    """A solved model's policy as `rules` with its `occupancy`, or else one state's `backup`."""

    answer: Answer
    backup: StateBackup | None = None
    found: RuleSet | None = None
    occupancy: Occupancy | None = None
    discounted_share: Floats | None = None
    start: str = ""  # where the process starts, in words
    notes: tuple[str, ...] = ()
    declares: bool = False  # whether the text is the declaration alone

    @property
    def converged(self) -> bool:
        return self.answer.converged

    @property
    def mdp(self) -> MDP:
        return self.answer.mdp

    @cached_property
    def rules(self) -> list[wording.Rule]:
        return wording.rules_of(self.found.tree) if self.found else []

    @cached_property
    def declaration(self) -> str | None:
        """The rules as a `policy` declaration, to be appended to the model's text."""
        return wording.declaration(self.found.tree) if self.found else None

    @property
    def loss(self) -> float | None:
        """The most that following the rules loses in any state."""
        return self.found.loss.worst if self.found and self.found.loss else None

    @property
    def policy(self) -> dict[str, Any]:
        """What the rules do in each state, in a form that `evaluate` and `simulate` take."""
        if not self.found:
            return {}
        mdp, actions = self.answer.mdp, self.found.actions
        steps = [
            dict(zip(mdp.states.labels, mdp.actions.labels_of(each), strict=True))
            for each in actions.reshape(-1, len(mdp.states))
        ]
        if not self.answer.stages:
            return steps[0]
        return {"policy": steps[0], "stages": [{"policy": each} for each in steps]}
