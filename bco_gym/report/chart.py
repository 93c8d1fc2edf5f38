"""What every figure of agents shares: its options, the agents' pens and labels, its axes and its footnote."""

import math
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator, NullFormatter
from numpy.typing import ArrayLike

from ..calls import in_words
from ..inputs import Array, InputError
from ..scoring.board import Board
from ..scoring.statistics import mean_margin
from ..style import COLOURS, GREY, PrintFigure, inches, literal, pen
from .names import AgentOptions, Marks, mark_notes, marked, printable

LABEL_LENGTH = 44
LOG_SPAN = 10  # where an axis may choose for itself, values that span this ratio make it logarithmic
LOG_DECADES = 3  # that a logarithmic axis spans on each side, if its numbers pass through zero
QUANTILES = {"quartiles": (0.25, 0.75), "range": (0.0, 1.0)}
_THOUSANDS = EngFormatter(sep="", usetex=False, useMathText=False)
_GREY_PEN = {"color": GREY, "linewidth": 0.6, "marker": "o", "markersize": 1.2, "zorder": 2}

Band = str | Sequence[float]


@dataclass(frozen=True, kw_only=True)
class PlotOptions(AgentOptions):
    """The options of `Results.plot`, which documents them."""

    width: str | float = "page"
    log: str | None = None
    bounds: bool = True
    band: Band = "interval"

    def __post_init__(self) -> None:
        inches(self.width)
        self.quantiles()
        if self.log not in (None, "", "x", "y", "xy"):
            raise InputError(f'log names the logarithmic axes: "x", "y" or "xy", not {self.log!r}.')

    def quantiles(self) -> tuple[float, float] | None:
        """The ends of the band, if it is one of quantiles."""
        if isinstance(self.band, str) and self.band in ("interval", "none", *QUANTILES):
            return QUANTILES.get(self.band)
        try:
            low, high = map(float, self.band.split(",") if isinstance(self.band, str) else self.band)
        except (TypeError, ValueError):
            low = high = math.nan
        if not 0 <= low <= 0.5 <= high <= 1:
            raise InputError(
                'band is "interval", "quartiles", "range", "none", or a quantile on each side of the median, '
                f"such as (0.1, 0.9), and not {self.band!r}."
            )
        return low, high

    def summarise(self, samples: Array) -> Array:
        """The middle, and the band's two ends, over the last axis. They are NaN where there is no band."""
        with np.errstate(invalid="ignore"):  # a figure may be infinite
            if ends := self.quantiles():
                return np.quantile(samples, [0.5, *ends], axis=-1)
            mean, margin = samples.mean(axis=-1), mean_margin(samples) * (np.nan if self.band == "none" else 1)
        return np.stack([mean, mean - margin, mean + margin])

    def band_note(self, seed_counts: Iterable[int]) -> str:
        """What `summarise` gives, in words."""
        least, most = min(counts := list(seed_counts)), max(counts)
        seeds = f"{least}{f' to {most}' * (most > least)} seeds"
        if most == 1:
            return "One seed."
        if ends := self.quantiles():
            return f"Medians of {seeds}, with the quantiles from {100 * ends[0]:g}% to {100 * ends[1]:g}%."
        return f"Means of {seeds}{', with 95% intervals' * (self.band != 'none')}."

    def scale(self, axes: Axes, axis: str, values: ArrayLike, chooses: bool = False) -> bool:
        """Make an axis logarithmic if that was asked for or, by default, if it `chooses` and its values call for it.

        It is then linear around zero if some values lie there. Returns whether it is logarithmic.
        """
        numbers, ticks = np.ravel(values), getattr(axes, f"{axis}axis")
        numbers = numbers[np.isfinite(numbers)]
        sizes = np.abs(numbers[numbers != 0]) if numbers.any() else np.ones(1)
        called_for = chooses and (numbers >= 0).all() and LOG_SPAN * sizes.min() <= sizes.max()
        if not (is_log := bool(called_for if self.log is None else axis in self.log)):
            ticks.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=numbers.dtype.kind != "f"))
        elif numbers.size and numbers.min() > 0:
            getattr(axes, f"set_{axis}scale")("log")
        else:
            decade = max(np.ceil(np.log10(sizes.max())) - LOG_DECADES, np.floor(np.log10(sizes.min())))
            getattr(axes, f"set_{axis}scale")("symlog", linthresh=10**decade)
        ticks.set_major_formatter(abbreviated)
        if is_log:
            wide = numbers.size and numbers.max() > 100 * numbers.min()  # so there are major ticks enough to read
            ticks.set_minor_formatter(NullFormatter() if wide else _sparse)
        return is_log


class Chart:
    """Pens and labels for a figure's lines. A few agents get pens of their own, and grey keeps the rest legible.

    Args:
        lines: In the order of the legend, each with its `agent`, that agent's marks, and any `rules` that tell it
            from the agent's other lines.
        preferred: The agents that are given pens first.
        notes: Sentences that end the footnote.
        most: How many lines get a pen.
    """

    def __init__(
        self,
        lines: dict[str, Marks],
        options: PlotOptions,
        preferred: Iterable[str] = (),
        notes: Iterable[str] = (),
        most: int | None = len(COLOURS),
    ) -> None:
        self.options, self._notes, self._drawn = options, notes, 0
        # In print it matters what an agent was told, and not where it ran.
        self._lines = {line: {"rules": "", **each, "reference": False} for line, each in lines.items()}
        order = list(dict.fromkeys([*preferred, *(each["agent"] for each in lines.values())]))
        chosen = sorted(lines, key=lambda line: (order.index(lines[line]["agent"]), line))[:most]
        self.pens = {line: pen(index) for index, line in enumerate(chosen)}
        self.labels = {line: literal(self._label(each)) for line, each in self._lines.items()}

    @classmethod
    def of_board(cls, board: Board, agents: Iterable[str], options: PlotOptions, notes: Iterable[str] = ()) -> Self:
        played, rows = set(board.runs["agent"]), board.table.assign(agent=board.table.index).to_dict("index")
        return cls({agent: rows[agent] for agent in agents if agent in played}, options, pen_order([board]), notes)

    def _label(self, line: Marks) -> str:
        """The ends of a long name tell it from its neighbours better than its beginning does."""
        name = printable(in_words(line["agent"], self.options.names))
        if len(name) > LABEL_LENGTH:
            name = f"{name[: LABEL_LENGTH // 2]}…{name[1 - LABEL_LENGTH // 2 :]}"
        return marked(f"{name}, {line['rules']}" if line["rules"] else name, line)

    def pen(self, line: str) -> dict[str, Any]:
        """Keywords for an artist. Its id lets the HTML page pick out one agent."""
        self._drawn += 1
        drawn_as = self.pens[line] | {"zorder": 3} if line in self.pens else _GREY_PEN
        return drawn_as | {"gid": f"agent-{agent_id(self._lines[line]['agent'])}-{self._drawn}"}

    def colour(self, line: str, otherwise: str) -> str:
        return str(self.pens.get(line, {}).get("color", otherwise))

    def legend(self, figure: PrintFigure, *more: Line2D) -> None:
        keys = [Line2D([], [], label=text, **self.pens[at]) for at, text in self.labels.items() if at in self.pens]
        if others := len(self.labels) - len(self.pens):
            keys.append(Line2D([], [], color=GREY, label=f"{others} more"))
        figure.legend_above([*keys, *more])

    def footnote(self, figure: PrintFigure, named: Iterable[str], *notes: str) -> None:
        """With what the marks on the lines that are `named` mean."""
        figure.footnote(*notes, *self._notes, *mark_notes(self._lines[line] for line in named))


def pen_order(boards: list[Board]) -> list[str]:
    """The user's agents as they were asked for, so that each keeps its pen from figure to figure; then their peers."""
    own = [agent for board in boards for agent in board.own_agents]
    return own + [agent for board in boards for agent in board.placing_agents]


def agent_id(agent: str) -> int:
    return zlib.crc32(agent.encode(errors="replace"))


def abbreviated(value: float, _position: object = None) -> str:
    text = _THOUSANDS(float(f"{value:.3g}")) if abs(value) >= 1000 else f"{value:z.3g}"
    return text.replace("-", "−")


def _sparse(value: float, _position: object = None) -> str:
    """Those of a logarithmic axis's minor ticks that have room for a label."""
    return abbreviated(value) if f"{abs(value):.0e}"[0] in "25" else ""
