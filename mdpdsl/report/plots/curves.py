"""One variable: value curves, and the steps of policies."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.lines import Line2D

from mdpdsl.core.arrays import Floats, Integers
from mdpdsl.model.answer import Answer
from mdpdsl.model.labels import Variable
from mdpdsl.report.plots.canvas import BLUE, INK, PALETTE, legend_beside, literal, tidy
from mdpdsl.report.plots.scales import ActionScale, infinity_text, label_axis

CURVES_HEIGHT = 4.6

_DASHES = ("-", "--", ":")  # so that a line does not hide those below it
MOST_IN_FAMILY = len(_DASHES)
_MOST_POINTS = 4000
_MOST_DOTS = 60
_MOST_SNAPSHOTS = 5


def draw_line(axes: Axes, x: Floats | Integers, y: Floats, **style: Any) -> list[Line2D]:
    """A line, then triangles at the edge for its infinite values: the handles for a legend."""
    finite = np.where(np.isfinite(y), y, np.nan)
    kept = _outline(finite)
    style.setdefault("marker", "o" if len(x) <= _MOST_DOTS else "")
    lines = axes.plot(x[kept], finite[kept], markersize=4, **style)
    for infinity, edge, marker in ((np.inf, 1, "^"), (-np.inf, 0, "v")):
        places = x[y == infinity]
        places = places[:: len(places) // _MOST_POINTS + 1]
        if len(places):
            lines += axes.plot(
                places,
                np.full(len(places), edge),
                marker,
                color=lines[0].get_color(),
                transform=axes.get_xaxis_transform(),
                clip_on=False,
                label=infinity_text(infinity),
            )
    return lines


def _outline(y: Floats) -> Integers:
    """The points that decide how a line looks: the lowest and the highest of each short stretch."""
    if len(y) <= _MOST_POINTS:
        return np.arange(len(y))
    length = -(-2 * len(y) // _MOST_POINTS)
    padded = np.append(y, np.full(-len(y) % length, np.nan)).reshape(-1, length)
    lowest = np.where(np.isnan(padded), np.inf, padded).argmin(axis=1)
    highest = np.where(np.isnan(padded), -np.inf, padded).argmax(axis=1)
    first = length * np.arange(len(padded))
    return np.unique(np.concatenate([first + lowest, first + highest, [0, len(y) - 1]]))


def draw_steps(axes: Axes, x: Integers, heights: Floats, **style: Any) -> None:
    draw_line(axes, x, heights, drawstyle="steps-mid", linewidth=1.3, **style)


def finish_policy_axes(axes: Axes, actions: ActionScale, variable: Variable | None) -> None:
    tidy(axes)
    axes.margins(y=0.15)
    actions.label_axis(axes.yaxis, most=4 if actions.is_numeric else 6)
    if variable:
        label_axis(axes.xaxis, variable)


def draw_curves(area: SubFigure, answer: Answer, v: int, values: Floats, quantity: str) -> None:
    """The value against variable `v`, with some snapshots on the way, above the policy."""
    variable = answer.mdp.states.schema.variables[v]
    x = variable.numbers(answer.mdp.states.columns[v])
    above, below = area.subplots(2, sharex=True, height_ratios=(5, 3))
    earlier = [] if quantity == "bias" else _draw_snapshots(above, answer, x)
    final, *infinities = draw_line(above, x, values, color=INK if earlier else BLUE, label="final")
    legend_beside(above, earlier + [final] * bool(earlier) + infinities)
    tidy(above, y_label=quantity)
    actions = ActionScale(answer.mdp.actions, [answer.policy])
    draw_steps(below, x, actions.heights(answer.policy), color=BLUE)
    finish_policy_axes(below, actions, variable)
    area.align_ylabels()


def draw_curve_family(
    area: SubFigure, answer: Answer, v: int, by: int, values: Floats, quantity: str
) -> None:
    """The same with a curve for each of the few values of the variable `by`."""
    variables, columns = answer.mdp.states.schema.variables, answer.mdp.states.columns
    above, below = area.subplots(2, sharex=True, height_ratios=(5, 3))
    actions = ActionScale(answer.mdp.actions, [answer.policy])
    lines = []
    for level, colour, dashes in zip(np.unique(columns[by]), PALETTE, _DASHES, strict=False):
        own = columns[by] == level
        x, style = variables[v].numbers(columns[v][own]), {"color": colour, "linestyle": dashes}
        label = literal(f"{variables[by].name}={variables[by].text(level)}")
        lines += draw_line(above, x, values[own], label=label, **style)
        draw_steps(below, x, actions.heights(answer.policy[own]), **style)
    legend_beside(above, lines)
    tidy(above, y_label=quantity)
    finish_policy_axes(below, actions, variables[v])
    area.align_ylabels()


def _draw_snapshots(axes: Axes, answer: Answer, x: Integers) -> list[Line2D]:
    earlier = (answer.snapshots or [])[:-1]
    if not earlier:
        return []
    # Values move most in the first sweeps.
    chosen = np.unique(np.geomspace(1, len(earlier) + 1, _MOST_SNAPSHOTS + 1)[:-1].astype(int))
    colours = colormaps["viridis"](np.linspace(0.85, 0.25, len(chosen)))
    lines = []
    for number, colour in zip(chosen, colours, strict=True):
        snapshot = earlier[number - 1]
        label = f"sweep {snapshot.sweep}" if snapshot.sweep else f"iteration {snapshot.iteration}"
        style = {"color": colour, "linewidth": 1.1, "marker": "", "label": label}
        lines.append(draw_line(axes, x, snapshot.values, **style)[0])
    return lines
