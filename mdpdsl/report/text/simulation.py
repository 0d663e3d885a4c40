"""A simulation as text."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdpdsl.report.data.simulation import LEVELS, SimulationData, quantiles_of
from mdpdsl.report.text.layout import paragraphs, printable, shortened_table, shown_rows, table
from mdpdsl.report.text.numbers import counted, digits_for, number
from mdpdsl.report.text.phrases import model_line


def simulation_text(result: SimulationData, rows: int | None) -> str:
    return paragraphs(
        "\n".join(_summary(result)),
        _spread_table(result),
        "\n".join(_notes(result)),
        *(_trajectory_text(result, episode, rows) for episode in range(len(result.trajectories))),
    )


def _measure(result: SimulationData) -> str:
    is_cost = result.mdp.objective.sense == "min"
    if result.mdp.objective.criterion == "average":
        return "cost per step" if is_cost else "reward per step"
    return "cost" if is_cost else "return"


def _summary(result: SimulationData) -> Iterator[str]:
    yield model_line(result.mdp)
    episodes = counted(len(result.returns), "episode")
    yield printable(
        f"{episodes} of the {result.policy} policy, from {result.start}, seed {result.seed}"
    )
    low, high = result.interval
    # Enough digits to tell the interval's ends apart.
    write = digits_for([result.mean, low, high], (high - low) / 200 if high - low < np.inf else 0)
    yield (
        f"Mean {_measure(result)} {write(result.mean)};"
        f" {100 * result.confidence:g}% interval {write(low)} to {write(high)}"
    )
    if result.solved_value is not None:
        place = "inside" if low <= result.solved_value <= high else "OUTSIDE"
        solved = number(result.solved_value, result.answer.error_bound)
        yield f"Solved value {solved}, {place} the interval"
    if result.std is not None:
        yield f"Standard deviation {result.std:.4g}"


def _spread_table(result: SimulationData) -> str:
    def ordered(sample: NDArray[Any]) -> list[Any]:
        return [sample.min(), *quantiles_of(sample).values(), sample.max()]

    write = digits_for(result.returns, most=4)
    rows = [[_measure(result), *map(write, ordered(result.returns))]]
    if np.ptp(result.lengths):
        rows.append(["steps", *(f"{int(length):,}" for length in ordered(result.lengths))])
    return table(["", "min", *(f"{level:.0%}" for level in LEVELS), "max"], rows, "<" + ">" * 9)


def _notes(result: SimulationData) -> Iterator[str]:
    sample = result.sample
    if result.mdp.objective.criterion == "average":
        steps = counted(sample.steps, "step")
        yield f"Each episode counts {steps}, after a burn-in of {sample.burn_in:,}."
    elif not result.cut_off and not np.ptp(result.lengths):
        yield f"Each episode takes {counted(int(result.lengths[0]), 'step')}."
    if result.cut_off:
        lacking = "no defined amount" if sample.remainder is None else f"{sample.remainder:z.3g}"
        episodes = counted(result.cut_off, "episode")
        yield f"Cut off after {counted(sample.steps, 'step')}: {episodes}."
        yield f"The mean lacks {lacking} for that, which the interval allows for."


def _trajectory_text(result: SimulationData, episode: int, rows: int | None) -> str:
    states, actions, rewards, ended = result.trajectories[episode]
    kept = [
        (str(step), states[step], actions[step], f"{rewards[step]:.7g}")
        for step in shown_rows(len(actions), rows)
    ]
    header = (
        "step",
        "state",
        "action",
        "reward" if result.mdp.objective.sense == "max" else "cost",
    )
    return "\n".join(
        [
            f"Episode {episode}: {_measure(result)} {result.returns[episode]:.7g}",
            shortened_table(header, kept, "><<>", len(actions)),
            printable(f"{'Ends in' if ended else 'Goes on from'} {states[-1]}"),
        ]
    )
