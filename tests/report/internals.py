"""All that these tests know of the package's inside."""

from mdpdsl.core import shapes
from mdpdsl.report import plots
from mdpdsl.report.plots.curves import draw_line
from mdpdsl.report.plots.maps import Side
from mdpdsl.report.text.layout import printable, table
from mdpdsl.report.text.numbers import bound_text, number

__all__ = ["Side", "bound_text", "draw_line", "number", "plots", "printable", "shapes", "table"]
