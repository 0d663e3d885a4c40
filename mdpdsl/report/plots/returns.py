"""The histogram of a simulation."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from mdpdsl.core.arrays import Floats
from mdpdsl.report.data.simulation import SimulationData
from mdpdsl.report.plots.canvas import (
    INK,
    ORANGE,
    RED,
    SKY,
    legend_beside,
    literal,
    new_figure,
    tidy,
)
from mdpdsl.report.text.numbers import counted

_MOST_BINS = 30


def plot_returns(simulation: SimulationData) -> Figure:
    objective = simulation.mdp.objective
    subject = f"{counted(len(simulation.returns), 'episode')}, policy {literal(simulation.policy)}"
    if simulation.cut_off:
        subject += f", {simulation.cut_off:,} cut off"
    if infinite := np.count_nonzero(np.isinf(simulation.returns)):
        subject += f", {infinite:,} infinite and not drawn"
    figure = new_figure(3.8, simulation.mdp.name, subject)
    axes = figure.subplots()
    _draw_histogram(axes, simulation.returns)
    marks: list[Artist] = []
    if np.isfinite(simulation.mean):
        marks.append(axes.axvline(simulation.mean, color=RED, label=f"mean {simulation.mean:z.5g}"))
    if np.isfinite(simulation.interval).all():
        label = f"{100 * simulation.confidence:g}% interval"
        marks.append(axes.axvspan(*simulation.interval, color=ORANGE, alpha=0.35, label=label))
    solved = simulation.solved_value
    if solved is not None and np.isfinite(solved):
        marks.append(axes.axvline(solved, color=INK, linestyle="--", label=f"solved {solved:z.5g}"))
    earned = "reward" if objective.sense == "max" else "cost"
    total = "discounted" if objective.discount < 1 else "total"
    measure = f"mean {earned} per step" if objective.criterion == "average" else f"{total} {earned}"
    tidy(axes, f"{measure} of an episode", "share of episodes")
    axes.yaxis.set_major_formatter(PercentFormatter(1.0))
    legend_beside(axes, marks)
    return figure


def _draw_histogram(axes: Axes, all_returns: Floats) -> None:
    if not len(returns := all_returns[np.isfinite(all_returns)]):
        return
    low, span = returns.min(), np.ptp(returns)
    if span <= 1e-9 * abs(low):  # one value, but for rounding
        half = abs(low) / 100 or 0.01
        edges = low + half * np.arange(-21, 22, 2)
    else:
        edges = _edges(returns)
    counts = np.histogram(returns, edges)[0]
    axes.bar(
        edges[:-1], counts / len(all_returns), np.diff(edges), align="edge", color=SKY, ec="white"
    )


def _edges(returns: Floats) -> Floats:
    """Bins of equal width. For whole numbers each holds equally many, or the bars would zigzag."""
    low, high = returns.min(), returns.max()
    bins = int(np.clip(2 * np.sqrt(len(returns)), 10, _MOST_BINS))
    if max(-low, high) < 2**52 and (returns == returns.round()).all():
        spacing = float(np.gcd.reduce((returns - low).astype(np.int64)))
        if (high - low) / spacing >= 4:  # two or three values look better as thin bars
            width = spacing * np.ceil((high - low) / spacing / bins)
            return np.asarray(
                low - spacing / 2 + width * np.arange((high - low + spacing / 2) // width + 2)
            )
    half = (high - low) / bins / 2
    return np.linspace(low - half, high + half, bins + 2)
