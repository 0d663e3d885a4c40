"""The result of `explain`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

lazy from matplotlib.figure import Figure

from mdpdsl.analysis.backup import StateBackup
from mdpdsl.analysis.occupancy.measures import Occupancy
from mdpdsl.analysis.rules import wording
from mdpdsl.analysis.rules.search import RuleSet
from mdpdsl.core.arrays import Floats
from mdpdsl.core.doors import option
from mdpdsl.core.files import FilePath
from mdpdsl.model.answer import Answer
from mdpdsl.model.mdp import MDP
from mdpdsl.report.backup import backup_csv, backup_dict, backup_text
from mdpdsl.report.base import Report, json_number
from mdpdsl.report.occupancy import (
    discounted_text,
    is_slow_to_settle,
    occupancy_dict,
    occupancy_text,
    shares_dict,
)
from mdpdsl.report.records import heading_members, records_csv, saved
from mdpdsl.report.text import (
    bound_text,
    counted,
    left_out,
    model_line,
    number,
    off_by,
    paragraphs,
    printable,
)
lazy from mdpdsl.report import plots

_MOST_SYMBOLS_SHOWN = 8


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Report):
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

    @property
    def shortfall(self) -> str | None:
        return None if self.converged else off_by(self.answer.error_bound)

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

    def plot(self, file: FilePath | None = None) -> Figure:
        """The optimal values and policy, saved to `file` if one is given."""
        return saved(plots.plot_answer(self.answer), file)

    def to_dict(self) -> dict[str, Any]:
        answer = self.answer
        document = heading_members(answer.mdp) | {
            "converged": answer.converged,
            "error_bound": json_number(answer.error_bound),
            "start_value": json_number(answer.start_value),
        }
        if self.backup:
            return document | {"backup": backup_dict(answer, self.backup)}
        rules = [
            {
                "condition": rule.condition,
                "action": rule.action,
                "states": rule.states,
                "where": {test.variable.name: test.to_dict() for test in rule.tests},
            }
            for rule in self.rules
        ]
        share = self.discounted_share
        return document | {
            "start": self.start,
            "rules": rules,
            **self._loss_members(),
            "declaration": self.declaration,
            "occupancy": self.occupancy and occupancy_dict(answer.mdp, self.occupancy),
            "discounted_share": None if share is None else shares_dict(answer.mdp, share),
            "notes": list(self.notes),
        }

    def to_csv(self) -> str:
        if self.backup:
            return backup_csv(self.backup)
        records = ((rule.condition, rule.action, rule.states) for rule in self.rules)
        return records_csv(("condition", "action", "states"), records)

    def to_text(self, rows: int | None = 40) -> str:
        answer, mdp = self.answer, self.answer.mdp
        if self.declares and self.declaration:
            return f"# {self._verdict()}\n{self.declaration}"
        heading = [model_line(mdp)]
        if not answer.converged:
            heading.append(f"NOT CONVERGED: values may be off by {bound_text(answer.error_bound)}")
        if self.backup:
            return paragraphs("\n".join(heading), backup_text(answer, self.backup, rows))
        if answer.start_value is not None:
            heading.append(f"Start value {number(answer.start_value, answer.error_bound)}")
        return paragraphs(
            "\n".join(heading),
            "\n".join([self._verdict(), *self._outline(self.found, rows)]) if self.found else None,
            occupancy_text(mdp, self.occupancy, self.start, rows) if self.occupancy else None,
            self._near_future(rows),
            "\n".join(map(printable, self.notes)),
        )

    def __repr__(self) -> str:
        subject = (
            f"backup of {self.backup.state}" if self.backup else counted(len(self.rules), "rule")
        )
        return f"<Explanation {printable(subject)}>"

    def _near_future(self, rows: int | None) -> str | None:
        """Shown only where the long run says little about the steps that count."""
        share, mdp = self.discounted_share, self.answer.mdp
        if share is None or (self.occupancy and not is_slow_to_settle(mdp, self.occupancy)):
            return None
        return discounted_text(mdp, share, rows)

    def _loss_members(self) -> dict[str, Any]:
        loss = self.found.loss if self.found else None
        return {
            "optimal": bool(self.found and self.found.is_optimal and self.converged),
            "loss": json_number(self.loss),
            "loss_state": loss and self.answer.mdp.states.label(loss.worst_state),
            "start_loss": json_number(loss and loss.start),
            "loss_error_bound": json_number(loss and loss.error_bound),
        }

    def _verdict(self) -> str:
        assert self.found
        size, loss = counted(self.found.tree.size, "rule"), self.found.loss
        if loss is None:
            return f"{size}, under which the total has no limit"
        if self.found.is_optimal:
            within = bound_text(loss.worst + loss.error_bound)
            return f"{size}, optimal in every state to within {within}"
        worst = number(loss.worst, loss.error_bound, most=4)
        state = self.answer.mdp.states.label(loss.worst_state)
        at_start = number(loss.start or 0.0, loss.error_bound, most=4)
        return printable(
            f"{size}, losing {at_start} from {self.start} and at most {worst} (in {state})"
        )

    def _outline(self, found: RuleSet, rows: int | None) -> Iterator[str]:
        lines = wording.outline(found.tree)
        most_symbols = None if rows is None else _MOST_SYMBOLS_SHOWN
        for line in lines[:rows]:
            condition = line.test.text(most_symbols) if line.test else "always"
            then = f" -> {line.action}" if line.action else ""
            yield printable(f"{'  ' * (line.depth + 1)}{condition}{then}")
        if rest := sum(line.action is not None for line in lines[len(lines[:rows]) :]):
            yield left_out(rest, "rule")
            yield f"For fewer rules and what they lose, use {option('max_rules')}."
