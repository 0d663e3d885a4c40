"""A grid model as its picture: a heat map with an arrow for each best action."""

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import SubFigure

from mdpdsl.core.arrays import NO_ACTION
from mdpdsl.model.answer import Answer
from mdpdsl.model.mdp import Grid
from mdpdsl.report.plots.canvas import GREY, INK, PALE, WIDTH, literal
from mdpdsl.report.plots.layers import Layer, Layers
from mdpdsl.report.plots.scales import ValueScale, infinity_text, label_axis
from mdpdsl.report.text.grid import action_mark
from mdpdsl.solvers.lookahead import look_ahead

_HEADINGS = {"↑": (0, -1), "→": (1, 0), "↓": (0, 1), "←": (-1, 0)}
_TALLEST = 6.0  # inches
_LARGEST_CELL, _SMALLEST_CELL, _SMALLEST_CELL_WITH_NUMBER = 0.85, 0.11, 0.38


def _arrangement(layers: Layers) -> tuple[int, int]:
    return -(-len(layers.shown) // 2), min(len(layers.shown), 2)


def _cell_inches(grid: Grid, layers: Layers) -> float:
    down, across = _arrangement(layers)
    fitting = (WIDTH - 1.8) / across / len(grid.rows[0]), _TALLEST / down / len(grid.rows)
    return min(*fitting, _LARGEST_CELL)


def has_room_for_arrows(grid: Grid, layers: Layers) -> bool:
    return _cell_inches(grid, layers) >= _SMALLEST_CELL


def grids_height(grid: Grid, layers: Layers) -> float:
    return _arrangement(layers)[0] * (_cell_inches(grid, layers) * len(grid.rows) + 0.7)


def draw_grids(
    area: SubFigure, answer: Answer, layers: Layers, quantity: str, with_ties: bool
) -> None:
    grid = answer.mdp.grid
    assert grid
    scale = ValueScale([layer.values for layer in layers.shown], quantity)
    down, across = _arrangement(layers)
    for position, layer in enumerate(layers.shown):
        axes = area.add_subplot(down, across, position + 1)
        picture = _Picture(axes, grid, layer, scale, _cell_inches(grid, layers))
        picture.mark(_marks(answer, layer, with_ties))
        axes.set_title(layer.title, fontsize="medium")
        label_axis(axes.xaxis, layers.x, most=10)
        label_axis(axes.yaxis, layers.y, most=10)
        if position == across - 1:
            scale.add_key(axes)


def _marks(answer: Answer, layer: Layer, with_ties: bool) -> list[list[str]]:
    """For each state, the mark of the policy's action, then those of the actions tied with it."""
    chosen = [[] if action == NO_ACTION else [action] for action in layer.policy.tolist()]
    if with_ties:
        rows = look_ahead(answer, layer.step, layer.states)
        for actions, (first, last) in zip(chosen, pairwise(rows.start), strict=True):
            actions += rows.action[first:last][rows.ties[first:last]].tolist()
    return [list(dict.fromkeys(action_mark(answer.mdp, a) for a in each)) for each in chosen]


class _Picture:
    """The cells of one layer."""

    def __init__(self, axes: Axes, grid: Grid, layer: Layer, scale: ValueScale, inches: float):
        self._axes, self._grid, self._layer = axes, grid, layer
        self._points = 72 * inches
        self._has_numbers = inches >= _SMALLEST_CELL_WITH_NUMBER
        colours = scale.colours(layer.values)
        self._inks = np.where(colours @ [0.3, 0.59, 0.11, 0] > 0.47, INK, "white").tolist()
        is_wall = np.array([list(row) for row in grid.rows]) == "#"
        image = np.where(is_wall[..., None], to_rgba(GREY), to_rgba(PALE))
        image[layer.y, layer.x] = colours
        height, breadth = is_wall.shape
        edges = np.arange(breadth + 1) - 0.5, np.arange(height + 1) - 0.5
        axes.pcolormesh(*edges, image, edgecolors="white", linewidth=self._points / 50)
        axes.set(aspect="equal", ylim=(height - 0.5, -0.5))
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)

    def mark(self, marks: list[list[str]]) -> None:
        layer = self._layer
        lift, zoom = (0.12, 1.0) if self._has_numbers else (0.0, 1.55)
        arrows, inks = [], []
        for x, y, value, own, ink in zip(
            layer.x.tolist(), layer.y.tolist(), layer.values, marks, self._inks, strict=True
        ):
            letter = self._grid.rows[y][x]
            if not own:
                self._write(x, y - lift, literal(letter), ink, 0.36, weight="bold")
            elif letter != ".":
                self._write(x - 0.34, y - 0.32, literal(letter), ink, 0.2, weight="bold")
            if self._has_numbers:
                text = f"{value:z.3g}" if np.isfinite(value) else infinity_text(value)
                self._write(x, y + 0.32, text.replace("-", "\N{MINUS SIGN}"), ink, 0.19)
            if own and own[0] not in _HEADINGS:
                self._write(x, y - lift, literal(own[0], 8), ink, 0.19)
                continue
            headings = np.array([_HEADINGS[each] for each in own if each in _HEADINGS])
            # One arrow is centred in its cell; several start from the centre.
            back, length = (0.22, 0.44) if len(headings) == 1 else (0.0, 0.28)
            for dx, dy in headings:
                dx, dy = zoom * dx, zoom * dy
                arrows.append((x - back * dx, y - lift - back * dy, length * dx, length * dy))
                inks.append(ink)
        if arrows:
            self._axes.quiver(
                *np.transpose(arrows),
                color=inks,
                angles="xy",
                scale_units="xy",
                scale=1,
                units="xy",
                width=0.035 if self._has_numbers else 0.055,
                headwidth=4.5,
                headlength=4,
                headaxislength=3.6,
            )

    def _write(
        self, x: float, y: float, text: str, ink: str, size: float, weight: str = "normal"
    ) -> None:
        """`size` is a share of the cell's side."""
        points = max(size * self._points, 4)
        style = {"ha": "center", "va": "center", "in_layout": False}
        self._axes.text(x, y, text, color=ink, fontsize=points, weight=weight, fontdict=style)
