"""A summary's picture."""

import math

import numpy as np
from matplotlib.axes import Axes

from ..style import COLOURS, GREY, GREY_INK, INK, PrintFigure, inches, literal, styled
from .summary import Summary

MOST_SETTINGS = 12
BLOCKS = 12  # of readings, whose means are joined by a line


def draw(summary: Summary, width: str | float) -> PrintFigure:
    with styled():
        abreast = inches(width) >= 5
        figure = PrintFigure(width, 2.4 if abreast else 4.2)
        readings, effects = figure.subplots(1, 2, width_ratios=[3, 2]) if abreast else figure.subplots(2)
        _draw_readings(readings, summary)
        _draw_effects(effects, summary)
        if keys := readings.get_legend_handles_labels()[0]:
            figure.legend_above(keys)
        figure.footnote(summary.headline(), *summary.cautions())
    return figure


def _draw_readings(axes: Axes, summary: Summary) -> None:
    sign = -1 if summary.maximize else 1
    trials, values = summary.readings[:, 0] + 1, sign * summary.readings[:, 1]
    axes.set(title="Readings", xlabel="trial", ylabel="value" if summary.maximize else "loss")
    axes.plot(trials, values, ".", color=GREY, markersize=2.5)
    if math.isnan(summary.at_start):
        return
    blocks = np.array_split(np.column_stack([trials, values]), min(BLOCKS, trials.size // 3))
    axes.plot(*np.transpose([block.mean(axis=0) for block in blocks]), color=INK, label="plays")
    axes.axhline(sign * summary.at_start, color=COLOURS[1], linestyle="--", label="start")
    axes.axhline(sign * (summary.at_start - summary.gain), color=COLOURS[0], linestyle="-.", label="best guess")
    limits = axes.get_ylim()
    band = sign * (summary.at_start - summary.high), sign * (summary.at_start - summary.low)
    axes.axhspan(*band, color=COLOURS[0], alpha=0.12, linewidth=0, label="95% interval")
    if summary.high - summary.low > 3 * (limits[1] - limits[0]):
        axes.set_ylim(limits)


def _draw_effects(axes: Axes, summary: Summary) -> None:
    table = summary.table.sort_values("effect", ascending=False, kind="stable").head(MOST_SETTINGS)
    places, most = np.arange(len(table)), table.effect_high.replace(math.inf, math.nan)
    axes.barh(places, table.effect, height=0.6, color=[COLOURS[0] if each else GREY for each in table.matters])
    axes.hlines(places, table.effect, most, color=GREY_INK, linewidth=0.8)
    axes.plot(most, places, "|", color=GREY_INK)
    names = [literal(str(name)) + ("" if matters else " (none seen)") for name, matters in table.matters.items()]
    axes.set_yticks(places, names)
    title = "Effects" if len(table) == len(summary.table) else f"The {len(table)} largest effects"
    axes.set(title=title, xlabel="over the values tried, and at most", ylim=(len(table) - 0.4, -0.6), xlim=(0, None))
    axes.grid(False, axis="y")
