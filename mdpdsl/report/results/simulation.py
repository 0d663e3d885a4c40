"""The result of `simulate`."""

from operator import itemgetter

import numpy as np
lazy from matplotlib.figure import Figure

from mdpdsl.core.shapes import (
    COUNT,
    FLAG,
    NUMBER,
    TEXT,
    array,
    group,
    keyed,
    member,
    optional,
    or_null,
    record,
)
from mdpdsl.report.data.simulation import SimulationData, quantiles_of
from mdpdsl.report.results.base import MODEL, WARNINGS, PlottedReport
from mdpdsl.report.text.numbers import counted
from mdpdsl.report.text.phrases import shortfall_of
lazy from mdpdsl.report import plots
lazy from mdpdsl.report.csv import records_csv
lazy from mdpdsl.report.text.simulation import simulation_text

_SPREAD = group(
    min=member(NUMBER, source=lambda sample: sample.min().item()),
    max=member(NUMBER, source=lambda sample: sample.max().item()),
    quantiles=member(
        keyed(NUMBER),
        source=lambda sample: {str(at): each for at, each in quantiles_of(sample).items()},
    ),
)
_STEPS = group(
    states=member(array(TEXT), "One more than there are actions."),
    actions=array(TEXT),
    rewards=array(NUMBER),
    ended=FLAG,
)
_TRAJECTORY = record(
    "Trajectory",
    steps=member(_STEPS, source=itemgetter(0)),
    **{"return": member(NUMBER, source=itemgetter(1))},
)


class Simulation(SimulationData, PlottedReport):
    """Episodes under a policy, and the estimate of its value that they give."""

    JSON = record(
        "SimulateResult",
        model=MODEL,
        diagnostics=WARNINGS,
        policy=TEXT,
        start=TEXT,
        seed=COUNT,
        episodes=member(COUNT, source="returns.size"),
        steps=member(COUNT, "At which episodes were cut off.", source="sample.steps"),
        burn_in=member(COUNT, source="sample.burn_in"),
        mean=NUMBER,
        confidence=NUMBER,
        interval=member(array(NUMBER), "Holds the policy's value with chance `confidence`."),
        solved_value=or_null(NUMBER),
        converged=FLAG,
        std=or_null(NUMBER),
        spread=member(_SPREAD, source="returns"),
        lengths=record("Distribution", mean=member(NUMBER, source=np.mean), spread=_SPREAD),
        cut_off=member(COUNT, "How many episodes were cut off."),
        remainder=member(
            or_null(NUMBER),
            "The mean of what the returns lack for ending early.",
            source="sample.remainder",
        ),
        trajectories=optional(
            array(_TRAJECTORY),
            source=lambda it: list(zip(it.trajectories, it.returns, strict=False)) or None,
        ),
    )

    @property
    def shortfall(self) -> str | None:
        return shortfall_of(self.answer)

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
        return simulation_text(self, rows)

    def __repr__(self) -> str:
        return f"<Simulation {counted(len(self.returns), 'episode')}, mean {self.mean:.6g}>"

    def _figure(self) -> Figure:
        return plots.plot_returns(self)
