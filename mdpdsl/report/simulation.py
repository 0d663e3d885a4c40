"""The result of `simulate`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib.figure import Figure

from mdpdsl.analysis.simulation.estimate import standard_deviation
from mdpdsl.analysis.simulation.sampling import Design, Sample, Trajectory
from mdpdsl.analysis.starts import Origin
from mdpdsl.core.files import FilePath
from mdpdsl.model.answer import Answer, start_value
from mdpdsl.report.base import Report, json_number
from mdpdsl.report.records import heading_members, records_csv, saved
from mdpdsl.report.text import (
    counted,
    digits_for,
    model_line,
    number,
    off_by,
    paragraphs,
    printable,
    shortened_table,
    shown_rows,
    table,
)
lazy from mdpdsl.report import plots

_LEVELS = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)


class Simulation(Report):
    """`returns` has each episode's discounted total, or under `average` its mean per step.

    `interval` holds the policy's true value with chance `confidence`, also where episodes were cut
    off. `solved_value` is that value as the solver found it.
    """

    def __init__(
        self, worth: Answer, policy: str, origin: Origin, design: Design, sample: Sample
    ) -> None:
        self.mdp = worth.mdp
        self.policy = policy
        self.start = origin.description
        self.seed = design.seed
        self.confidence = design.confidence
        self.returns = sample.returns
        self.lengths = sample.lengths
        self.mean = float(sample.returns.mean())
        self.std = standard_deviation(sample.returns)
        self.interval = sample.interval
        self.quantiles = _quantiles(sample.returns)
        self.cut_off = sample.cut_off
        self.trajectories = sample.trajectories
        self.solved_value = start_value(origin.start, worth.values)
        self._worth = worth
        self._sample = sample

    @property
    def converged(self) -> bool:
        return self._worth.converged

    @property
    def shortfall(self) -> str | None:
        return None if self.converged else off_by(self._worth.error_bound)

    def plot(self, file: FilePath | None = None) -> Figure:
        """A histogram of the returns, saved to `file` if one is given."""
        return saved(plots.plot_returns(self), file)

    def to_dict(self) -> dict[str, Any]:
        document = heading_members(self.mdp) | {
            "policy": self.policy,
            "start": self.start,
            "seed": self.seed,
            "episodes": len(self.returns),
            "steps": self._sample.steps,
            "burn_in": self._sample.burn_in,
            "mean": json_number(self.mean),
            "confidence": self.confidence,
            "interval": list(map(json_number, self.interval)),
            "solved_value": json_number(self.solved_value),
            "converged": self.converged,
            "std": json_number(self.std),
            **_spread(self.returns),
            "lengths": {"mean": float(self.lengths.mean()), **_spread(self.lengths)},
            "cut_off": self.cut_off,
            "remainder": json_number(self._sample.remainder),
        }
        if self.trajectories:
            document["trajectories"] = [
                {**trajectory._asdict(), "return": float(earned)}
                for trajectory, earned in zip(self.trajectories, self.returns, strict=False)
            ]
        return document

    def to_csv(self) -> str:
        """A row per episode or, if trajectories were asked for, per step of those."""
        if not self.trajectories:
            columns = range(len(self.returns)), self.returns.tolist(), self.lengths.tolist()
            return records_csv(("episode", "return", "steps"), zip(*columns, strict=True))
        records = (
            (episode, step, *row)
            for episode, (states, actions, rewards, _) in enumerate(self.trajectories)
            for step, row in enumerate(zip(states, actions, rewards, states[1:], strict=False))
        )
        return records_csv(("episode", "step", "state", "action", "reward", "successor"), records)

    def to_text(self, rows: int | None = 40) -> str:
        return paragraphs(
            "\n".join(self._summary()),
            self._spread_table(),
            "\n".join(self._notes()),
            *(self._trajectory_text(at, each, rows) for at, each in enumerate(self.trajectories)),
        )

    def __repr__(self) -> str:
        return f"<Simulation {counted(len(self.returns), 'episode')}, mean {self.mean:.6g}>"

    @property
    def _measure(self) -> str:
        is_cost = self.mdp.objective.sense == "min"
        if self.mdp.objective.criterion == "average":
            return "cost per step" if is_cost else "reward per step"
        return "cost" if is_cost else "return"

    def _summary(self) -> Iterator[str]:
        yield model_line(self.mdp)
        episodes = counted(len(self.returns), "episode")
        yield printable(
            f"{episodes} of the {self.policy} policy, from {self.start}, seed {self.seed}"
        )
        low, high = self.interval
        # Enough digits to tell the interval's ends apart.
        write = digits_for([self.mean, low, high], (high - low) / 200 if high - low < np.inf else 0)
        yield (
            f"Mean {self._measure} {write(self.mean)};"
            f" {100 * self.confidence:g}% interval {write(low)} to {write(high)}"
        )
        if self.solved_value is not None:
            place = "inside" if low <= self.solved_value <= high else "OUTSIDE"
            solved = number(self.solved_value, self._worth.error_bound)
            yield f"Solved value {solved}, {place} the interval"
        if self.std is not None:
            yield f"Standard deviation {self.std:.4g}"

    def _spread_table(self) -> str:
        def ordered(sample: NDArray[Any]) -> list[Any]:
            return [sample.min(), *_quantiles(sample).values(), sample.max()]

        write = digits_for(self.returns, most=4)
        rows = [[self._measure, *map(write, ordered(self.returns))]]
        if np.ptp(self.lengths):
            rows.append(["steps", *(f"{int(length):,}" for length in ordered(self.lengths))])
        return table(
            ["", "min", *(f"{level:.0%}" for level in _LEVELS), "max"], rows, "<" + ">" * 9
        )

    def _notes(self) -> Iterator[str]:
        sample = self._sample
        if self.mdp.objective.criterion == "average":
            steps = counted(sample.steps, "step")
            yield f"Each episode counts {steps}, after a burn-in of {sample.burn_in:,}."
        elif not self.cut_off and not np.ptp(self.lengths):
            yield f"Each episode takes {counted(int(self.lengths[0]), 'step')}."
        if self.cut_off:
            lacking = (
                "no defined amount" if sample.remainder is None else f"{sample.remainder:z.3g}"
            )
            episodes = counted(self.cut_off, "episode")
            yield f"Cut off after {counted(sample.steps, 'step')}: {episodes}."
            yield f"The mean lacks {lacking} for that, which the interval allows for."

    def _trajectory_text(self, episode: int, trajectory: Trajectory, rows: int | None) -> str:
        states, actions, rewards, ended = trajectory
        kept = [
            (str(step), states[step], actions[step], f"{rewards[step]:.7g}")
            for step in shown_rows(len(actions), rows)
        ]
        header = (
            "step",
            "state",
            "action",
            "reward" if self.mdp.objective.sense == "max" else "cost",
        )
        return "\n".join(
            [
                f"Episode {episode}: {self._measure} {self.returns[episode]:.7g}",
                shortened_table(header, kept, "><<>", len(actions)),
                printable(f"{'Ends in' if ended else 'Goes on from'} {states[-1]}"),
            ]
        )


def _quantiles(sample: NDArray[Any]) -> dict[float, Any]:
    """Values that really occurred, so that a coin's median is not halfway between its sides."""
    found = np.quantile(sample, _LEVELS, method="inverted_cdf")
    return dict(zip(_LEVELS, found.tolist(), strict=True))


def _spread(sample: NDArray[Any]) -> dict[str, Any]:
    quantiles = {str(level): value for level, value in _quantiles(sample).items()}
    return {"min": sample.min().item(), "max": sample.max().item(), "quantiles": quantiles}
