"""Panels of lines: a metric against rounds, or a sweep's figure against one of its arguments."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..inputs import Array
from ..rules import RULES
from ..scoring.comparisons import rule_phrases
from ..style import INK, PrintFigure, literal, styled
from .chart import Chart, PlotOptions, abbreviated
from .names import Marks, printable

ROUND = "round"
PANEL_WIDTH, ROOMY_WIDTH, FEW_PANELS = 1.6, 2.2, 6  # inches, at least: the first for many panels of curves
LONGEST_JOIN = 1 / 50  # of the horizon: between points further apart, regret may do anything
START = 1 / 50  # of the horizon: a mean over fewer rounds is too wild to set a linear axis by
MARKERS_A_LINE, MOST_TICKS = 4, 7
BOUND_CEILING = 1.5  # times the curves' height
THIN: dict[str, Any] = {"linewidth": 0.6, "alpha": 0.6, "marker": ""}
UNJOINED = "Points are not joined where nothing is stored between them."


class Series(NamedTuple):
    """One agent's runs on one environment.

    Attributes:
        game: The environment's name, without its `rules`.
        against: What `x` holds. If that is `ROUND`, this is a curve, and its `bound` is one number, for the end.
        samples: A row for each x, and a column for each seed.
        remark: Follows the agent's name in a legend.
    """

    agent: str
    marks: Marks
    game: str
    rules: dict[str, Any]
    against: str
    quantity: str
    x: np.ndarray
    samples: Array
    bound: Any
    remark: str = ""


class Panel(NamedTuple):
    title: str
    lines: list[tuple[str, Series]]


def arrange(series: Iterable[Series]) -> tuple[list[Panel], dict[str, Marks]]:
    """A panel for each game and quantity, and a line for each agent under each set of rules.

    The same losses under other rules share a panel if only the queries differ, or if no agent played both.
    """
    games: dict[tuple[str, str], dict[tuple[Any, ...], list[Series]]] = {}
    for each in series:
        rules = tuple(rule for rule in each.rules.items() if rule[0] != "queries")
        games.setdefault((each.game, each.against), {}).setdefault(rules, []).append(each)
    groups: list[list[Series]] = []
    for by_rules in games.values():
        agents = [agent for group in by_rules.values() for agent in {each.agent for each in group}]
        apart = list(by_rules.values())
        groups += apart if len(set(agents)) < len(agents) else [[each for group in apart for each in group]]
    varied = {rule for group in groups for rule in RULES if len({each.rules.get(rule) for each in group}) > 1}

    def phrases(each: Series, are_varied: bool) -> list[str]:
        return rule_phrases({rule: value for rule, value in each.rules.items() if (rule in varied) == are_varied})

    panels: dict[tuple[int, str], Panel] = {}
    lines: dict[str, Marks] = {}
    for index, group in enumerate(groups):
        for each in group:
            line, title = ", ".join([each.agent, *phrases(each, True)]), ", ".join([each.game, *phrases(each, False)])
            lines.setdefault(line, {**each.marks, "agent": each.agent, "rules": ", ".join(phrases(each, True))})
            panels.setdefault((index, each.quantity), Panel(title, [])).lines.append((line, each))
    return list(panels.values()), lines


def draw_lines(series: list[Series], options: PlotOptions, shared: bool = False, **pens: Any) -> PrintFigure:
    """With their bands, and the theorems' bounds. With `shared`, the panels have one y axis. `pens` are for `Chart`."""
    panels, marks = arrange(series)
    chart, curves = Chart(marks, options, **pens), series[0].against == ROUND
    quantities, remarked = len({each.quantity for each in series}), any(each.remark for each in series)
    with styled():
        panel_width = PANEL_WIDTH if curves and len(panels) > FEW_PANELS else ROOMY_WIDTH
        figure, grid = PrintFigure.grid(options.width, len(panels), panel_width, abreast=quantities if curves else 1)
        heights = [np.hstack([_draw(axes, chart, *each) for each in panel.lines]) for axes, panel in zip(grid, panels)]
        bounded = False
        for place, (axes, (title, lines)) in enumerate(zip(grid, panels)):
            _scale(axes, options, [each for _, each in lines], np.hstack(heights) if shared else heights[place])
            bounded |= options.bounds and (_mark_bounds if curves else _draw_bounds)(axes, chart, lines)
            figure.title_panel(axes, title)
            first = lines[0][1]
            axes.set_xlabel(literal(first.against) * (not curves or place >= len(panels) - figure.columns))
            axes.set_ylabel(literal(printable(first.quantity)) * (place % figure.columns == 0 or quantities > 1))
            if remarked:  # an agent's remark differs from panel to panel
                keys = [Line2D([], [], label=chart.labels[at] + each.remark, **chart.pens[at]) for at, each in lines]
                if len(grid) == 1:
                    figure.legend_above(keys)
                else:
                    axes.legend(keys, [str(key.get_label()) for key in keys], fontsize=5.5, loc="upper left")
        if not remarked:
            final = Line2D([], [], color=INK, marker="<", linestyle="", label="final bound")
            chart.legend(figure, *[final] * (bounded and curves))
        notes = [options.band_note(each.samples.shape[1] for each in series)]
        notes += [UNJOINED] * any(_gaps(each).size for each in series)
        chart.footnote(figure, chart.pens, *notes, *["Thin lines are the theorems' bounds."] * (bounded and not curves))
    return figure


def is_numeric(values: np.ndarray) -> bool:
    return values.dtype.kind in "iuf" and bool(np.isfinite(values).all())


def _gaps(series: Series) -> np.ndarray:
    """The points of a curve that are too far from the one before to be joined to it."""
    if series.against != ROUND:
        return np.zeros(0, int)
    return np.flatnonzero(np.diff(series.x) > max(1, math.ceil(LONGEST_JOIN * series.x[-1]))) + 1


def _draw(axes: Axes, chart: Chart, line: str, series: Series) -> Array:
    """Returns the middles that must be in view, above the two ends of their band."""
    x, summary, pen = series.x, chart.options.summarise(series.samples), chart.pen(line)
    if series.against != ROUND:
        axes.plot(x := _places(x), summary[0], **pen)
        axes.vlines(x, summary[1], summary[2], pen["color"], linewidth=0.8)
        axes.scatter([*x, *x], summary[1:].ravel(), 16, pen["color"], marker="_", linewidths=0.8)
        return summary
    rounds, (middle, low, high) = np.insert(x, _gaps(series), np.nan), np.insert(summary, _gaps(series), np.nan, axis=1)
    absent = np.isnan(np.pad(rounds, 1, constant_values=np.nan))
    alone = absent[:-2] & ~absent[1:-1] & absent[2:]
    marked, pen = alone.copy(), {"markersize": 2.8} | pen
    if line in chart.pens:
        # A few markers go evenly along the axis, offset so that they do not cover other agents'.
        along = np.log(rounds) if "x" in (chart.options.log or "") else rounds
        places = np.arange(MARKERS_A_LINE) + 1 - list(chart.pens).index(line) / len(chart.pens)
        marked[np.nanargmin(np.abs(along - places[:, None] / MARKERS_A_LINE * along[-1]), axis=1)] = True
        axes.fill_between(rounds, low, high, color=pen["color"], alpha=0.13, linewidth=0)
        axes.vlines(rounds[alone], low[alone], high[alone], pen["color"], alpha=0.3)
    else:
        summary[1:] = np.nan  # a grey line has no band
    axes.plot(rounds, middle, markevery=marked.tolist(), **pen)
    return summary if chart.options.log else summary[:, x >= START * x[-1]]


def _scale(axes: Axes, options: PlotOptions, series: list[Series], heights: Array) -> None:
    x, curves = np.concatenate([each.x for each in series]), series[0].against == ROUND
    is_log = is_numeric(x) and options.scale(axes, "x", x, chooses=not curves)
    if curves:
        axes.set_xlim(left=1 if is_log else 0)
    elif is_log and len(values := np.unique(x)) <= MOST_TICKS:
        axes.set_xticks(values, list(map(abbreviated, values)))
        axes.set_xticks([], minor=True)
    options.scale(axes, "y", heights[0])
    # A band may reach zero, and would take a logarithmic axis with it.
    in_view = np.maximum(heights, heights[0] / 2) if axes.get_yscale() == "log" else np.append(heights, 0)
    axes.dataLim.intervaly = np.quantile(in_view[np.isfinite(in_view)], [0, 1])
    axes.autoscale_view()


def _draw_bounds(axes: Axes, chart: Chart, lines: list[tuple[str, Series]]) -> bool:
    """Returns whether any is in view. A linear axis stays as it is, since a loose bound would flatten the rest."""
    axes.set_autoscaley_on(axes.get_yscale() != "linear")
    bounded = [(line, each) for line, each in lines if np.isfinite(each.bound).sum() > 1]
    for line, each in bounded:
        axes.plot(_places(each.x), each.bound, **chart.pen(line) | THIN)
    return any((each.bound <= axes.get_ylim()[1]).any() for _, each in bounded)


def _places(x: np.ndarray) -> np.ndarray:
    return x if is_numeric(x) else np.array([literal(str(value)) for value in x])


def _mark_bounds(axes: Axes, chart: Chart, lines: list[tuple[str, Series]]) -> bool:
    """A bound far above the curves would flatten them, so it is written in the corner that they leave free."""
    bounded = sorted((each.bound, at, each.x[-1]) for at, each in lines if at in chart.pens and pd.notna(each.bound))
    ceiling, written = BOUND_CEILING * axes.set_ylim(axes.get_ylim())[1], 0
    left = 0.5 if lines[0][1].quantity.endswith(" a round") else 0.05
    for bound, line, horizon in bounded:
        pen = chart.pens[line]
        if bound <= ceiling:
            axes.plot(horizon, bound, "<", color=pen["color"], markersize=4, clip_on=False)
            axes.set_ylim(top=max(axes.get_ylim()[1], bound))
        else:
            height = 0.96 - 0.09 * written
            axes.plot(left, height, marker=pen["marker"], color=pen["color"], transform=axes.transAxes)
            axes.text(left + 0.04, height, f"◂ {abbreviated(bound)}", size=6, va="center", transform=axes.transAxes)
            written += 1
    return bool(bounded)
