"""The curves of a sweep."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from mdpdsl.analysis.sweep.parameter_sweep import RunSolution, SweepRun
from mdpdsl.core.arrays import Floats
from mdpdsl.report.data.sweep import SweepData
from mdpdsl.report.plots.canvas import (
    BLUE,
    ORANGE,
    PALETTE,
    legend_beside,
    literal,
    new_figure,
    tidy,
)
from mdpdsl.report.plots.curves import draw_line, draw_steps, finish_policy_axes
from mdpdsl.report.plots.layers import spread
from mdpdsl.report.plots.scales import ActionScale, is_number, name_ticks, whole_ticks
from mdpdsl.report.text.numbers import counted, value_text

_MOST_VALUE_CURVES = 5
_MOST_LINES = 10


def plot_sweep(sweep: SweepData) -> Figure:
    """The headline value against what was varied. With one variable, also some runs' curves."""
    subject = f"{counted(len(sweep.runs), 'run')} over {' and '.join(map(literal, sweep.names))}"
    if failed := sum(not run.converged for run in sweep.runs):
        subject += f"\n{failed:,} faulty or not converged, and left out"
    curved = [(run, run.solved) for run in sweep.runs if run.converged and run.solved]
    curved = [(run, solved) for run, solved in curved if _is_one_number(solved)]
    curved = [curved[at] for at in spread(len(curved), _MOST_VALUE_CURVES)]
    heights = [3.2 + 0.9 * len(curved), 2.6] if curved else [4.2]
    figure = new_figure(sum(heights), sweep.mdp.name, subject)
    areas = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    quantity = "value" if sweep.mdp.objective.sense == "max" else "cost"
    if curved:
        _draw_runs(areas[0], curved, quantity)
    _draw_headline(areas[-1], sweep, sweep.measure.replace("_value", f" {quantity}"))
    return figure


def _is_one_number(solved: RunSolution) -> bool:
    variables = solved.states.schema.variables
    return len(variables) == 1 and is_number(variables[0])


def _text(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else value_text(value)


def _colours(count: int) -> Sequence[Any]:
    if count <= 4:
        return PALETTE[:count]
    return list(colormaps["viridis"](np.linspace(0, 0.9, count)))


def _draw_runs(area: SubFigure, runs: list[tuple[SweepRun, RunSolution]], quantity: str) -> None:
    """All value curves together, then each policy on its own: steps would hide one another."""
    above, *below = area.subplots(len(runs) + 1, sharex=True, height_ratios=[3] + [1] * len(runs))
    lines = []
    for (run, solved), axes, colour in zip(runs, below, _colours(len(runs)), strict=True):
        variable = solved.states.schema.variables[0]
        x = variable.numbers(solved.states.columns[0])
        label = ", ".join(literal(f"{name}={_text(value)}") for name, value in run.params.items())
        lines.append(draw_line(above, x, solved.values, color=colour, label=label)[0])
        actions = ActionScale(solved.actions, [solved.policy])
        draw_steps(axes, x, actions.heights(solved.policy), color=colour)
        finish_policy_axes(axes, actions, variable if axes is below[-1] else None)
        axes.yaxis.label.set_fontsize("small")
        legend_beside(axes, lines[-1:])
    tidy(above, y_label=quantity)
    legend_beside(above, lines)
    area.align_ylabels()


def _draw_headline(area: SubFigure, sweep: SweepData, quantity: str) -> None:
    measured = [getattr(run, sweep.measure) if run.converged else None for run in sweep.runs]
    table = np.array(measured, float).reshape([len(values) for values in sweep.axes.values()])
    if len(sweep.names) == 2:
        _draw_families(area.subplots(), sweep, table, quantity)
        return
    above, below = area.subplots(2, sharex=True, height_ratios=(2, 1))
    x = _positions(below, sweep, sweep.names[0])
    order = np.argsort(x)
    legend_beside(above, draw_line(above, x[order], table[order], color=BLUE)[1:])
    tidy(above, y_label=quantity)
    changes = np.array([run.policy_changes or np.nan for run in sweep.runs])
    below.vlines(x, 0, changes, color=ORANGE, linewidth=3)
    below.set_ylim(0, np.nanmax([1, *changes]) * 1.1)
    whole_ticks(below.yaxis, 3)
    tidy(below, literal(sweep.names[0]), "policy\nchanges")
    area.align_ylabels()


def _draw_families(axes: Axes, sweep: SweepData, table: Floats, quantity: str) -> None:
    """The name with more values runs across, and the other has a curve for each of its own."""
    family, across = sweep.names
    if len(table) > table.shape[1]:
        family, across, table = across, family, table.T
    x = _positions(axes, sweep, across)
    order, members = np.argsort(x), spread(len(table), _MOST_LINES)
    lines = []
    for member, colour in zip(members, _colours(len(members)), strict=True):
        label = literal(_text(sweep.axes[family][member]), 20)
        lines.append(draw_line(axes, x[order], table[member, order], color=colour, label=label)[0])
    tidy(axes, literal(across), quantity)
    legend_beside(axes, lines, literal(family))


def _positions(axes: Axes, sweep: SweepData, name: str) -> Floats:
    """Numbers stand at their value. Bools, symbols and lists stand side by side, by name."""
    values = sweep.axes[name]
    if all(isinstance(value, int | float) and not isinstance(value, bool) for value in values):
        if all(isinstance(value, int) for value in values):
            whole_ticks(axes.xaxis)
        return np.array(values, float)
    name_ticks(axes.xaxis, len(values), lambda position: _text(values[position]), 12)
    return np.arange(len(values), dtype=float)
