"""Two variables as heat maps: the values on the left and the policy on the right."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure

from mdpdsl.core.arrays import Floats, Integers
from mdpdsl.model.mdp import MDP
from mdpdsl.model.points import Points
from mdpdsl.report.plots.layers import MOST_PIXELS, Layers
from mdpdsl.report.plots.scales import ActionScale, ValueScale, label_axis


class Side:
    """The pixels along one side of a map, which cover all of some stored values."""

    def __init__(self, parts: Sequence[Integers], points: Points | None = None) -> None:
        self.points = points
        levels = np.unique(np.concatenate(parts)).astype(np.int64)
        self._low = int(levels[0])
        span = int(levels[-1]) - self._low
        # Values in steps of ten, or a sample of the values, must leave no empty stripes.
        spacing = int(np.gcd.reduce(np.diff(levels))) or 1
        self._stride = spacing * (span // spacing // MOST_PIXELS + 1)
        self.size = span // self._stride + 1
        start = self._low - spacing / 2
        self.extent = (start, start + self.size * self._stride)

    def edges(self) -> Floats:
        """Of the pixels, in the model's own units. A point's pixel ends halfway to the next."""
        stored = np.linspace(*self.extent, self.size + 1)
        if not self.points:
            return stored
        values = self.points.values.astype(np.float64)
        first, last = np.diff(values)[[0, -1]] if len(values) > 1 else (1.0, 1.0)
        widened = np.concatenate([[values[0] - first], values, [values[-1] + last]])
        edges: Floats = np.interp(stored, np.arange(-1, len(values) + 1), widened)
        return edges

    def pixels(self, stored: Integers) -> Integers:
        return (stored.astype(np.int64) - self._low) // self._stride


def draw_pixels(axes: Axes, x: Side, y: Side, at: tuple[Integers, Integers], colours: Any) -> None:
    """A pixel for each state. Where there is none, the map stays clear."""
    image = np.zeros((y.size, x.size, 4), np.uint8)
    image[y.pixels(at[1]), x.pixels(at[0])] = np.round(255 * colours)
    if x.points or y.points:
        axes.pcolormesh(x.edges(), y.edges(), image, rasterized=True)
        return
    extent = (*x.extent, *y.extent)
    axes.imshow(image, origin="lower", extent=extent, aspect="auto", interpolation="nearest")


def maps_height(layers: Layers) -> float:
    return 3.2 if len(layers.shown) == 1 else 2.2 * len(layers.shown)


def draw_maps(area: SubFigure, mdp: MDP, layers: Layers, quantity: str) -> None:
    shown = layers.shown
    values = ValueScale([layer.values for layer in shown], quantity if shown[0].title else "")
    actions = ActionScale(mdp.actions, [layer.policy for layer in shown])
    x = Side([layer.x for layer in shown], layers.x.points)
    y = Side([layer.y for layer in shown], layers.y.points)
    rows = area.subplots(len(shown), 2, squeeze=False)
    for layer, (left, right) in zip(shown, rows, strict=True):
        pictures = (left, quantity, values.colours(layer.values))
        for axes, title, colours in (pictures, (right, "policy", actions.colours(layer.policy))):
            draw_pixels(axes, x, y, (layer.x, layer.y), colours)
            axes.set_title(layer.title or title, fontsize="medium")
            label_axis(axes.xaxis, layers.x, most=4)
            label_axis(axes.yaxis, layers.y, most=6)
            if mdp.grid and layers.y.name == "row":
                axes.invert_yaxis()
    values.add_key(rows[0, 0])
    actions.add_key(rows[0, 1])
