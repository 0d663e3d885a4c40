"""A few named states: a bar for each value, labelled with the action."""

import numpy as np
from matplotlib.figure import SubFigure

from mdpdsl.core.arrays import NO_ACTION, Floats
from mdpdsl.model.answer import Answer
from mdpdsl.report.plots.canvas import INK, literal, tidy
from mdpdsl.report.plots.scales import ActionScale, infinity_text

MOST_BARS = 40


def bars_height(answer: Answer) -> float:
    return 1.0 + 0.28 * len(answer.values)


def draw_bars(area: SubFigure, answer: Answer, values: Floats, quantity: str) -> None:
    mdp, axes = answer.mdp, area.subplots()
    rows = np.arange(len(values))
    colours = ActionScale(mdp.actions, [answer.policy]).colours(answer.policy)
    is_finite = np.isfinite(values)
    endless = 1.15 * np.abs(values[is_finite]).max(initial=0) or 1.0
    bars = axes.barh(rows, values.clip(-endless, endless), 0.7, color=colours)
    for row in rows[~is_finite]:
        bars[row].set(hatch="///", edgecolor="white")
    numbers = [f"{each:z.5g}" if np.isfinite(each) else infinity_text(each) for each in values]
    axes.bar_label(bars, numbers, padding=4)
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.margins(x=0.16)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_yticks(rows, [literal(label) for label in mdp.states.labels])
    tidy(axes, quantity)
    axes.grid(False, axis="y")
    actions = axes.secondary_yaxis("right")
    labels = ["terminal" if a == NO_ACTION else mdp.actions.label(a) for a in answer.policy]
    actions.set_ticks(rows, [literal(label) for label in labels])
    actions.set_ylabel("action")
    for side in (axes, actions):
        side.tick_params(axis="y", length=0)
        side.spines[["left", "right"]].set_visible(False)
