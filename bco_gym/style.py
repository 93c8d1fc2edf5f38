"""How every figure looks: sized for print, with embedded fonts and lines that differ without colour.

with styled():
    figure = PrintFigure("column", height=2.4)
    figure.add_subplot(title=literal(name)).plot(x, y, **pen(0))
"""

import math
import textwrap
import warnings
from collections.abc import Sequence
from io import BytesIO
from typing import Any, Self

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure

from .inputs import InputError, positive

WIDTHS = {"column": 3.25, "page": 6.75}  # inches, in a two-column journal
NARROWEST, WIDEST = 2.5, 40.0
INK, GREY_INK, GREY = "#1f2933", "#616e7c", "#c3c9d1"
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b3fa0", "#7a5230")
DASHES = ((), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2), (8, 2), (2, 2), (4, 1.2, 1, 1.2, 1, 1.2), (1, 2.6))
MARKERS = "os^DvPX*p"  # one more than the colours, so that pens differ long after those repeat
CHARACTER_WIDTH = 0.06  # inches, of a legend's average character
KEY_CHARACTERS = 1  # the gaps around a legend's line sample

# Blue learns, white is about half way, and red is no better than standing still.
HEAT = LinearSegmentedColormap.from_list(
    "regret", [(0, "#62a3d2"), (0.15, "#b1d3e8"), (0.35, "#f7f7f5"), (2 / 3, "#f4a582"), (1, "#cf5a4c")]
).with_extremes(bad="white")
HEAT_SCALE = Normalize(0, 1.5, clip=True)

SETTINGS: dict[Any, Any] = {
    "axes.edgecolor": "#7b8794",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 8,
    "axes.titleweight": "bold",
    "figure.constrained_layout.use": True,
    "figure.labelsize": 8,
    "font.size": 8,
    "grid.color": "#edf0f3",
    "grid.linewidth": 0.6,
    "legend.columnspacing": 1.2,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "legend.handlelength": 3.2,
    "legend.handletextpad": 0.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # TrueType: publishers refuse Matplotlib's default, Type 3
    "ps.fonttype": 42,
    "savefig.dpi": 200,
    "svg.fonttype": "none",
    "svg.hashsalt": "bco-gym",
    "text.color": INK,
    "text.usetex": False,
    "xtick.color": "#3e4c59",
    "xtick.labelsize": 7,
    "ytick.color": "#3e4c59",
    "ytick.labelsize": 7,
}


def styled() -> Any:
    """A context that applies `SETTINGS`, and then restores the caller's."""
    return mpl.rc_context(SETTINGS)


class PrintFigure(Figure):
    """A figure that keeps its style whenever it is saved. Build and fill it under `styled()`.

    Args:
        width: "column", "page" or a number of inches.
        height: In inches.
    """

    columns = 1  # of panels

    def __init__(self, width: str | float = "page", height: float = 2.6) -> None:
        super().__init__((inches(width), height))

    @classmethod
    def grid(
        cls, width: str | float, count: int, panel_width: float, abreast: int = 1, panel_height: float | None = None
    ) -> tuple[Self, list[Axes]]:
        """A figure of `count` panels, each at least this wide. Where they fit, `abreast` of them stay in one row."""
        most = max(1, int(inches(width) / panel_width))
        group = abreast if abreast <= most else 1
        rows = math.ceil(count / (most - most % group))
        columns = math.ceil(count / rows / group) * group
        figure = cls(width, rows * (panel_height or min(0.7 * inches(width) / columns + 0.2, 2.8)) + 0.2)
        figure.columns = columns
        return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]

    def title_panel(self, axes: Axes, title: str) -> None:
        """On as many lines as keep it clear of its neighbour's."""
        room = (self.get_figwidth() / self.columns - 0.3) / (1.15 * CHARACTER_WIDTH)
        axes.set_title(literal(textwrap.fill(title, int(room), max_lines=3, placeholder="…")))

    def footnote(self, *sentences: str) -> None:
        """The figure grows to hold it."""
        if lines := textwrap.wrap(" ".join(sentences), int(self.get_figwidth() / CHARACTER_WIDTH * 1.2)):
            self.supxlabel(literal("\n".join(lines)), x=0.01, ha="left", size=6.5)
            self.set_figheight(self.get_figheight() + 0.11 * len(lines) + 0.05)

    def savefig(self, *arguments: Any, **keywords: Any) -> None:
        with styled():
            super().savefig(*arguments, **keywords)

    def legend_above(self, keys: Sequence[Artist]) -> None:
        """In as many columns as fit. The figure grows to hold it, so that the panels keep their size."""
        handle, labels = SETTINGS["legend.handlelength"], [str(key.get_label()) for key in keys]
        room = self.get_figwidth() / CHARACTER_WIDTH / (max(map(len, labels), default=0) + 2 * handle + KEY_CHARACTERS)
        rows = math.ceil(len(keys) / max(1, int(room))) or 1
        self.legend(keys, labels, loc="outside upper center", ncols=math.ceil(len(keys) / rows))
        self.set_figheight(self.get_figheight() + 0.16 * rows + 0.1)

    def image(self, format: str, **keywords: Any) -> bytes:
        """The contents of its file."""
        buffer = BytesIO()
        with warnings.catch_warnings():
            if format == "svg":  # its text is set by the browser, which has more fonts
                warnings.filterwarnings("ignore", "Glyph .* missing")
            self.savefig(buffer, format=format, **keywords)
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.image("png", dpi=130)


def inches(width: str | float) -> float:
    """The width called "column" or "page", or given as a number, which may be written as text."""
    try:
        size = positive("width", WIDTHS[width] if width in WIDTHS else float(width))
    except (TypeError, ValueError):
        size = 0.0
    if not NARROWEST <= size <= WIDEST:
        raise InputError(f'width must be "column", "page" or from {NARROWEST} to {WIDEST:g} inches, not {width!r}.')
    return size


def pen(index: int) -> dict[str, Any]:
    """Keywords for the `index`th line of a plot. On a dense line, add `markevery`."""
    dashes = DASHES[index % len(DASHES)]
    return {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": (0, dashes) if dashes else "-",
        "marker": MARKERS[index % len(MARKERS)],
    }


def literal(text: str) -> str:
    """Matplotlib would read what lies between dollar signs as mathematics."""
    return text.replace("$", r"\$")
