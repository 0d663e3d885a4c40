"""The picture of values and a policy, chosen by the model's shape."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure, SubFigure

from mdpdsl.core.arrays import Floats
from mdpdsl.model.answer import Answer
from mdpdsl.model.labels import States
from mdpdsl.report.plots import bars, convergence, curves, grid, layers, maps
from mdpdsl.report.plots.canvas import literal, new_figure
from mdpdsl.report.plots.scales import is_number
from mdpdsl.report.text.numbers import bound_text, number
from mdpdsl.report.text.phrases import objective_text

_TITLE_HEIGHT = 0.6


class _Band(NamedTuple):
    """One horizontal strip of the figure."""

    height: float
    draw: Callable[[SubFigure], None]
    remark: str = ""


def plot_answer(answer: Answer, policy_name: str | None = None) -> Figure:
    """`policy_name` is that of a given policy, if these are its values and not the optimum."""
    with_ties = policy_name is None and answer.converged and answer.error_bound <= answer.tolerance
    facts = [objective_text(answer.mdp.objective)]
    bands = []
    is_one_gain = answer.bias is not None and np.ptp(answer.values) <= 2 * answer.error_bound
    if is_one_gain:
        facts.append(f"gain {number(answer.values[0], answer.error_bound)}")
    else:
        quantity = "value" if answer.mdp.objective.sense == "max" else "cost"
        quantity = quantity if answer.bias is None else "gain"
        bands.append(_band_for(answer, answer.values, quantity, with_ties))
    if answer.bias is not None:
        bands.append(_band_for(answer, answer.bias, "bias", with_ties))
    if convergence.has_convergence(answer):
        height = convergence.CONVERGENCE_HEIGHT
        bands.append(_Band(height, lambda area: convergence.draw_convergence(area, answer)))

    subject = ", ".join(facts)
    remarks = [
        policy_name and f"following {literal(policy_name)}, shown by its likeliest actions",
        bands[0].remark,
        not answer.converged and f"NOT CONVERGED: error up to {bound_text(answer.error_bound)}",
    ]
    subject = "\n".join([subject, *(remark for remark in remarks if remark)])
    heights = [band.height for band in bands]
    figure = new_figure(sum(heights) + _TITLE_HEIGHT, answer.mdp.name, subject)
    areas = figure.subfigures(len(bands), height_ratios=heights, squeeze=False)
    for band, area in zip(bands, areas.flat, strict=True):
        band.draw(area)
    return figure


def _varying(states: States) -> list[int]:
    """The variables that take several values, those with the most first; at least one."""
    counts = [len(np.unique(column)) for column in states.columns]
    return sorted((v for v, n in enumerate(counts) if n > 1), key=lambda v: -counts[v]) or [0]


def _is_family(states: States, varying: list[int]) -> bool:
    """A number and a bool or a few symbols: their heat map would be only two or three stripes."""
    if len(varying) != 2:
        return False
    along, by = (states.schema.variables[v] for v in varying)
    return is_number(along) and not is_number(by) and by.high < curves.MOST_IN_FAMILY


def _band_for(answer: Answer, values: Floats, quantity: str, with_ties: bool) -> _Band:
    mdp = answer.mdp
    variables, varying = mdp.states.schema.variables, _varying(mdp.states)
    if mdp.grid:
        names = [variable.name for variable in variables]
        flat = layers.sliced(answer, values, names.index("col"), names.index("row"))
    elif not answer.stages and _is_family(mdp.states, varying):
        v, by = varying
        return _Band(
            curves.CURVES_HEIGHT,
            lambda area: curves.draw_curve_family(area, answer, v, by, values, quantity),
        )
    elif len(varying) > 1:
        y, x = sorted(varying[:2])
        flat = layers.sliced(answer, values, x, y)
    elif answer.stages:
        flat = layers.over_time(answer, varying[0])
    else:
        return _band_for_one_variable(answer, varying[0], values, quantity)

    remark = f"{len(flat.shown)} of {flat.total:,} slices" if flat.total > len(flat.shown) else ""
    if mdp.grid and grid.has_room_for_arrows(mdp.grid, flat):
        height = grid.grids_height(mdp.grid, flat)
        return _Band(
            height, lambda area: grid.draw_grids(area, answer, flat, quantity, with_ties), remark
        )
    return _Band(
        maps.maps_height(flat), lambda area: maps.draw_maps(area, mdp, flat, quantity), remark
    )


def _band_for_one_variable(answer: Answer, v: int, values: Floats, quantity: str) -> _Band:
    variable = answer.mdp.states.schema.variables[v]
    is_named = not is_number(variable) or len(values) == 1
    if is_named and len(values) <= bars.MOST_BARS:
        height = bars.bars_height(answer)
        return _Band(height, lambda area: bars.draw_bars(area, answer, values, quantity))
    return _Band(
        curves.CURVES_HEIGHT, lambda area: curves.draw_curves(area, answer, v, values, quantity)
    )
