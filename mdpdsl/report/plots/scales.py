"""How values, actions and variables become colours and positions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import Normalize, to_rgba, to_rgba_array
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from mdpdsl.core.arrays import NO_ACTION, ActionIds, Floats
from mdpdsl.model.labels import Actions, Variable
from mdpdsl.report.plots.canvas import PALE, PALETTE, PINK, RED, legend_beside, literal

_INFINITIES = {np.inf: ("∞", RED), -np.inf: ("\N{MINUS SIGN}∞", PINK)}


def infinity_text(value: float) -> str:
    return _INFINITIES[value][0]


def is_number(variable: Variable) -> bool:
    return variable.symbols is None and not variable.is_bool


def whole_ticks(axis: Axis, most: int = 8) -> None:
    axis.set_major_locator(MaxNLocator(most, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))


def real_ticks(axis: Axis, most: int) -> None:
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]))


def name_ticks(axis: Axis, count: int, name_of: Callable[[int], str], most: int) -> None:
    """Label at most `most` of the positions `0..count - 1` with names."""
    positions = range(0, count, -(-count // most))
    names = [literal(name_of(position), 20) for position in positions]
    axis.set_ticks(positions, names)
    if axis.axis_name == "x" and len(names) * max(map(len, names)) > 5 * most:  # type: ignore[attr-defined]
        for label in axis.get_ticklabels():
            label.set(rotation=35, horizontalalignment="right", rotation_mode="anchor")


def label_axis(axis: Axis, variable: Variable, most: int = 8) -> None:
    axis.set_label_text(literal(variable.name))
    if not is_number(variable):
        name_ticks(axis, variable.high + 1, variable.text, most + most // 2)
    elif variable.points:
        real_ticks(axis, most)
    else:
        whole_ticks(axis, most)
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:z,.0f}"))


def _colour_bar(shades: ScalarMappable, axes: Axes, label: str) -> Colorbar:
    # An inset keeps the height of its map, also where that has a fixed aspect.
    bar = axes.figure.colorbar(shades, cax=axes.inset_axes((1.03, 0, 0.035, 1)), label=label)
    bar.ax.tick_params(labelsize="small")
    return bar


class ValueScale:
    """Viridis over the finite values, and a colour of its own for each infinity."""

    def __init__(self, parts: Sequence[Floats], label: str) -> None:
        values = np.concatenate(parts)
        finite = values[np.isfinite(values)]
        low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
        # Rounding must not be spread over the whole range of colours.
        margin = (abs(high) / 10 or 1.0) if high - low <= 1e-9 * abs(high) else 0.0
        self.label = label
        self._shades = ScalarMappable(Normalize(low - margin, high + margin), "viridis")
        self._infinities = [each for each in _INFINITIES if (values == each).any()]

    def colours(self, values: Floats) -> Any:
        colours = self._shades.to_rgba(np.where(np.isfinite(values), values, 0.0))
        for infinity in self._infinities:
            colours[values == infinity] = to_rgba(_INFINITIES[infinity][1])
        return colours

    def add_key(self, axes: Axes) -> None:
        bar = _colour_bar(self._shades, axes, self.label)
        for infinity in self._infinities:
            text, colour = _INFINITIES[infinity]
            is_top = infinity > 0
            bar.ax.annotate(
                text,
                (0.5, float(is_top)),
                (0, 6 if is_top else -6),
                xycoords="axes fraction",
                textcoords="offset points",
                ha="center",
                va="bottom" if is_top else "top",
                bbox={"facecolor": colour, "linewidth": 0, "pad": 2},
            )


class ActionScale:
    """The actions that some policies take, on one axis or one range of colours.

    If they differ only in one number, as `order(3)` and `order(7)` do, that number is their height.
    Otherwise it is their position in the model's order.
    """

    def __init__(self, actions: Actions, policies: Sequence[ActionIds]) -> None:
        self._actions = actions
        taken = np.unique(np.concatenate([np.unique(policy) for policy in policies]))
        self._has_terminal = NO_ACTION in taken
        self._taken = taken[taken != NO_ACTION]
        self.label, numbers = self._only_number()
        self.is_numeric = numbers is not None
        self._is_real = self.is_numeric and numbers.dtype.kind == "f"
        self._heights = np.full(len(actions) + 1, np.nan)  # NO_ACTION picks the last
        self._heights[self._taken] = np.arange(len(self._taken)) if numbers is None else numbers
        self._is_few = len(self._taken) <= len(PALETTE)
        if not self._is_few:
            span = Normalize(np.nanmin(self._heights), np.nanmax(self._heights))
            self._shades = ScalarMappable(span, colormaps["cividis"])

    def _only_number(self) -> tuple[str, Any]:
        schemas = np.unique(self._actions.schema[self._taken])
        if len(schemas) == 1:
            schema = self._actions.schemas[schemas[0]]
            only = schema.arguments[0] if len(schema.arguments) == 1 else None
            if only and is_number(only):
                label = literal(f"{schema.name}({only.name})")
                return label, only.numbers(self._actions.arguments[self._taken, 0])
        return "action", None

    def heights(self, policy: ActionIds) -> Floats:
        """NaN in terminal states."""
        return self._heights[policy]

    def label_axis(self, axis: Axis, most: int = 6) -> None:
        axis.set_label_text(self.label)
        if self._is_real:
            real_ticks(axis, most)
        elif self.is_numeric:
            whole_ticks(axis, most)
        elif len(self._taken):
            name_ticks(axis, len(self._taken), self._name, most)

    def _name(self, position: int) -> str:
        return self._actions.label(self._taken[position])

    def colours(self, policy: ActionIds) -> Any:
        table = np.tile(to_rgba(PALE), (len(self._heights), 1))
        if not self._is_few:
            table[self._taken] = self._shades.to_rgba(self._heights[self._taken])
        elif len(self._taken):
            table[self._taken] = to_rgba_array(PALETTE[: len(self._taken)])
        return table[policy]

    def add_key(self, axes: Axes) -> None:
        if not self._is_few:
            self.label_axis(_colour_bar(self._shades, axes, self.label).ax.yaxis)
            return
        patches = [
            Patch(color=PALETTE[position], label=literal(self._name(position), 20))
            for position in range(len(self._taken))
        ]
        legend_beside(axes, patches + [Patch(color=PALE, label="terminal")] * self._has_terminal)
