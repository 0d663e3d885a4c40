"""The trace: the largest change beside the proved bound, on a log scale."""

import numpy as np
from matplotlib.figure import SubFigure

from mdpdsl.model.answer import Answer
from mdpdsl.report.plots.canvas import BLUE, GREY, RED, legend_beside, tidy
from mdpdsl.report.plots.curves import draw_line
from mdpdsl.report.plots.scales import whole_ticks

CONVERGENCE_HEIGHT = 1.9


def has_convergence(answer: Answer) -> bool:
    """Backward induction does not converge: it ends. Nor does one iteration make a curve."""
    drawable = sum(
        0 < row.residual < np.inf or 0 < row.error_bound < np.inf for row in answer.trace
    )
    return answer.stages is None and drawable > 1


def draw_convergence(area: SubFigure, answer: Answer) -> None:
    axes = area.subplots()
    iteration, residual, bound = np.array([row[:3] for row in answer.trace]).T
    lines = []
    for numbers, label, colour, dashes in (
        (residual, "largest change", BLUE, "-"),
        (bound, "proved error bound", RED, "--"),
    ):
        # A log scale has no place for zero, and an infinite bound says nothing.
        drawn = np.where((numbers > 0) & (numbers < np.inf), numbers, np.nan)
        lines += draw_line(axes, iteration, drawn, color=colour, linestyle=dashes, label=label)
    lines.append(axes.axhline(answer.tolerance, color=GREY, linestyle=":", label="tolerance"))
    axes.set_yscale("log")
    axes.minorticks_off()
    whole_ticks(axes.xaxis)
    tidy(axes, f"iteration ({answer.algorithm})")
    legend_beside(axes, lines)
