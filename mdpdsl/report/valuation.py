"""What the results of `solve` and `evaluate` share: a value and an action for every state."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from typing import Any, NamedTuple
lazy from html import escape

import orjson
lazy from matplotlib.figure import Figure

from mdpdsl.core.arrays import ActionIds, Floats
from mdpdsl.core.diagnostics import fault
from mdpdsl.core.doors import option
from mdpdsl.core.files import FilePath
from mdpdsl.model.answer import Answer, Snapshot, TraceRow
from mdpdsl.model.sparse import Dynamics
from mdpdsl.report import listing
from mdpdsl.report.base import Report, json_number
from mdpdsl.report.document import frame_members, state_columns
from mdpdsl.report.finder import State, StateFinder
from mdpdsl.report.frames import Extra, Frame, Layout
from mdpdsl.report.text import (
    bound_text,
    counted,
    digits_for,
    duration,
    formats,
    model_line,
    number,
    off_by,
    paragraphs,
)
from mdpdsl.solvers import lookahead
from mdpdsl.solvers.settings import RELATIVE_TOLERANCE
lazy from mdpdsl.report import plots
lazy from mdpdsl.report.sheet import frames_csv


class Stage(NamedTuple):
    """The values and the policy at one step of a finite horizon, in state order."""

    values: Floats
    policy: list[str | None]


class Valuation(Report):
    """Arrays and lists are in the order of `states`; with a horizon they are the first step's."""

    _policy_name: str | None = None  # None for the optimal policy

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
        self.values: Floats = answer.values
        self.action_ids: ActionIds = answer.policy  # positions in `mdp.actions`; -1 if terminal
        self.bias: Floats | None = answer.bias
        self.trace: list[TraceRow] = answer.trace
        self.snapshots: list[Snapshot] | None = answer.snapshots
        self._include = include
        self._layout = layout
        self._theta = theta
        self._finder = StateFinder(self.mdp.states)
        # The Q-values of one step are kept, so that a loop over states computes them once.
        self._latest_q: tuple[int, Dynamics, Floats] | None = None

    @property
    def converged(self) -> bool:
        return self.answer.converged

    @property
    def shortfall(self) -> str | None:
        return None if self.answer.converged else off_by(self.error_bound)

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
            self._latest_q = step, self.mdp.dynamics_at(step), lookahead.q_values(self.answer, step)
        _, dynamics, q = self._latest_q
        position = self._finder.position(state)
        choices = slice(*dynamics.choice_start[position : position + 2])
        labels = map(self.mdp.actions.label, dynamics.action[choices].tolist())
        return dict(zip(labels, q[choices].tolist(), strict=True))

    def plot(self, file: FilePath | None = None) -> Figure:
        """A picture that suits the model's shape, saved to `file` if one is given."""
        figure = plots.plot_answer(self.answer, self._policy_name)
        if file is not None:
            plots.save(figure, file)
        return figure

    def to_dict(self) -> dict[str, Any]:
        return self._document(lambda members: members)

    def to_json(self) -> bytes:
        # Encoding each stage and snapshot at once keeps only one of them as Python objects.
        return orjson.dumps(self._document(lambda members: orjson.Fragment(orjson.dumps(members))))

    def to_csv(self) -> str:
        if self.snapshots is not None:
            raise fault("no-table", "a CSV cannot hold snapshots", hint=f"use {formats('json')}")
        return frames_csv(self.mdp, self._csv_frames())

    def to_text(self, rows: int | None = 40) -> str:
        snapshots = self.snapshots and listing.snapshots_text(self.mdp, self.snapshots, rows)
        trace = "trace" in self._include and listing.trace_listing(self.trace).to_text(rows)
        pictures = self._pictures(rows)
        needs_table = not pictures or "q" in self._include or "ties" in self._include
        return paragraphs(
            "\n".join(self._summary()),
            pictures,
            self._listing(rows).to_text(rows) if needs_table else None,
            snapshots or None,
            trace or None,
            "\n".join(self._notes(bool(pictures))),
        )

    def _repr_html_(self) -> str:
        summary, notes = (map(escape, lines) for lines in (self._summary(), self._notes(False)))
        table = self._listing(20).to_html(20)
        return f"<div><p>{'<br>'.join(summary)}</p>{table}<p>{'<br>'.join(notes)}</p></div>"

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {'; '.join(self._summary())}>"

    def _headline(self) -> dict[str, Any]:
        """The members of the document that are single numbers or words."""
        return {
            "algorithm": self.algorithm,
            "converged": self.converged,
            "tolerance": json_number(self.tolerance),
            "error_bound": json_number(self.error_bound),
            "iterations": self.iterations,
            "start_value": json_number(self.start_value),
        }

    def _columns(self, step: int) -> dict[str, Any]:
        self._check_step(step)
        stages = self.answer.stages
        if stages and step:
            return {"values": stages.values[step], "policy": stages.policy[step]}
        columns = {"values": self.values, "policy": self.action_ids}
        return columns if self.bias is None else {**columns, "bias": self.bias}

    def _further_columns(self) -> dict[str, Any]:
        """What the first step has beside `_columns`."""
        return {}

    @abstractmethod
    def _pictures(self, rows: int | None) -> str | None:
        """The result on the model's grid, if it has one that fits."""

    def _summary(self) -> list[str]:
        if not self.answer.converged:
            outcome = "NOT CONVERGED after"
        else:
            outcome = "Converged in" if self._theta is None else "Met theta in"
        work = f"{counted(self.iterations, 'iteration')} ({self.algorithm})"
        bound = bound_text(self.error_bound)
        lines = [
            model_line(self.mdp),
            f"{outcome} {work}, {duration(self.answer.seconds)}; error bound {bound}",
        ]
        if self.start_value is not None:
            lines.append(f"Start value {number(self.start_value, self.error_bound)}")
        return lines

    def _notes(self, is_picture: bool) -> Iterator[str]:
        bound, tolerance = bound_text(self.error_bound), f"{self.tolerance:.2g}"
        if not self.answer.converged:
            yield off_by(self.error_bound)
        elif self._theta is not None and self.error_bound > self.tolerance:
            yield (
                f"Theta proves nothing: the values may be off by up to {bound}."
                f" Leave out {option('theta')} to prove {tolerance}."
            )
        if self.answer.at_floor and (not self.converged or self.error_bound > RELATIVE_TOLERANCE):
            yield (
                "More iterations would not help: rounding limits the bound where values are vast"
                " or some states are hardly ever reached."
            )
        if digits_for(self.values, self.error_bound).rough:
            yield "A ~ marks an estimate: the bound does not support its digits."
        if self.answer.stages and is_picture:
            yield f"This is the first step. For all steps, use {formats('json', 'csv')}."

    def _listing(self, rows: int | None) -> listing.Listing:
        frame, shorten = self._first_frame(), rows is not None
        columns = listing.frame_columns(self.mdp, frame, self._shown_bound(), shorten)
        if self.answer.stages and (self.answer.stages.policy != self.action_ids).any():
            columns.insert(2, listing.later_actions(self.mdp, self.answer.stages.policy, shorten))
        return listing.state_listing(self.mdp, columns)

    def _shown_bound(self) -> float:
        """The bound that holds for every number of the table."""
        return self.error_bound

    def _document(self, encode: Callable[[dict[str, Any]], object]) -> dict[str, Any]:
        mdp, layout = self.mdp, self._layout
        if "q" in self._include or "ties" in self._include:
            frames = (mdp.objective.horizon or 1) + len(self.snapshots or ())
            mdp.limits.check("result_values", frames * len(mdp.dynamics.reward))
        document = {"model": dict(mdp.summary), "objective": mdp.objective.to_dict()}
        document |= self._headline()
        if layout == "columns":
            document["states"] = state_columns(mdp.states)
        document |= frame_members(mdp, self._first_frame(), layout)
        lists: dict[str, list[object]] = {}
        if self.answer.stages:
            lists["stages"] = [encode(frame_members(mdp, each, layout)) for each in self._frames()]
        if self.snapshots is not None:
            lists["snapshots"] = [encode(self._snapshot_members(each)) for each in self.snapshots]
        lists["trace"] = list(map(_trace_members, self.trace))
        if mdp.warnings:
            lists["diagnostics"] = [warning.to_dict() for warning in mdp.warnings]
        return {**document, **lists}

    def _snapshot_members(self, snapshot: Snapshot) -> dict[str, Any]:
        frame = Frame({"values": snapshot.values, "policy": snapshot.policy}, self.mdp.dynamics)
        if "q" in self._include or "ties" in self._include:
            _, _, q, ties = lookahead.snapshot_lookahead(self.answer, snapshot)
            frame = frame._replace(
                q=q if "q" in self._include else None,
                ties=ties if "ties" in self._include else None,
            )
        sweep = {} if snapshot.sweep is None else {"sweep": snapshot.sweep, "kind": snapshot.kind}
        return {
            "iteration": snapshot.iteration,
            **sweep,
            "residual": json_number(snapshot.residual),
            "error_bound": json_number(snapshot.error_bound),
            **frame_members(self.mdp, frame, self._layout),
        }

    def _frame(self, step: int) -> Frame:
        q = lookahead.q_values(self.answer, step) if "q" in self._include else None
        ties = lookahead.ties(self.answer, step) if "ties" in self._include else None
        # Only q and ties read the dynamics, which may cost a compilation for each step.
        dynamics = self.mdp.dynamics_at(0 if q is None and ties is None else step)
        return Frame(self._columns(step), dynamics, q, ties)

    def _first_frame(self) -> Frame:
        frame = self._frame(0)
        return frame._replace(columns=frame.columns | self._further_columns())

    def _frames(self) -> Iterator[Frame]:
        """A frame for each step of a horizon, and else the only one."""
        if self.answer.stages is None:
            return iter([self._first_frame()])
        return map(self._frame, range(len(self.answer.stages.values)))

    def _csv_frames(self) -> Iterator[Frame]:
        return self._frames()

    def _check_step(self, step: int) -> None:
        horizon = self.mdp.objective.horizon
        if horizon is not None and not 0 <= step < horizon:
            raise IndexError(f"step {step} is outside 0..{horizon - 1}")


def _trace_members(row: TraceRow) -> dict[str, Any]:
    return {
        "iteration": int(row.iteration),
        "residual": json_number(row.residual),
        "error_bound": json_number(row.error_bound),
        "policy_changes": int(row.policy_changes),
        "seconds": row.seconds,
    }
