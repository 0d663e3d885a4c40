"""Figures, their text and their files. Nothing here touches pyplot or matplotlib's settings."""

import io
from collections.abc import Sequence
from pathlib import PurePath

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from mdpdsl.core.diagnostics import fault
from mdpdsl.core.files import FilePath, write_file
from mdpdsl.report.text.layout import printable

# The palette of Okabe and Ito, which colour-blind readers can tell apart.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")
BLUE, ORANGE, GREEN, PINK, SKY, RED, YELLOW = PALETTE
INK, GREY, PALE = "#1a222d", "#8a929c", "#e4e7eb"
WIDTH = 8.0  # inches

# Without dates, the same result gives the same file.
_METADATA: dict[str, dict[str, None]] = {
    ".png": {},
    ".svg": {"Date": None},
    ".pdf": {"CreationDate": None},
}
_DOTS_PER_INCH = 140


class _NotebookFigure(Figure):
    """IPython shows a plain Figure only after pyplot has set up its inline backend."""

    def _repr_png_(self) -> bytes:
        return render(self, ".png")


def new_figure(height: float, name: str | None, subject: str) -> Figure:
    figure = _NotebookFigure(
        figsize=(WIDTH, height), layout=ConstrainedLayoutEngine(h_pad=0.07, w_pad=0.09)
    )
    figure.suptitle(f"{literal(name)}: {subject}" if name else subject, fontsize="large")
    return figure


def literal(text: str, longest: int = 32) -> str:
    """A user's text, shortened, and safe from being read as a formula."""
    text = printable(text)
    if len(text) > longest:  # names that are alike mostly differ at their ends
        text = f"{text[: longest // 2]}…{text[-(longest // 2 - 1) :]}"
    return text.replace("$", r"\$")


def tidy(axes: Axes, x_label: str = "", y_label: str = "") -> None:
    """The look that all line and bar charts share."""
    axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color=PALE)


def legend_beside(axes: Axes, handles: Sequence[Artist], title: str | None = None) -> None:
    """Beside the data it hides nothing, and matplotlib need not search for a free spot."""
    if handles:
        axes.legend(
            handles=handles,
            title=title,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
            fontsize="small",
            alignment="left",
        )


def render(figure: Figure, suffix: str) -> bytes:
    """The figure as the contents of a `.png`, `.svg` or `.pdf` file."""
    suffix = suffix.lower()
    if suffix not in _METADATA:
        message = f"a plot cannot be saved as `{suffix}`" if suffix else "the plot has no file type"
        raise fault("unknown-plot-format", message, hint="end the name with .png, .svg or .pdf")
    contents = io.BytesIO()
    figure.savefig(contents, format=suffix[1:], dpi=_DOTS_PER_INCH, metadata=_METADATA[suffix])
    return contents.getvalue()


def save(figure: Figure, file: FilePath) -> None:
    write_file(file, render(figure, PurePath(file).suffix))
