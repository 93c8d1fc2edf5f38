"""A recorded run as a figure: where the agent played, what it paid, and its regret."""

import math
import textwrap
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.patches import Polygon
from matplotlib.ticker import EngFormatter, MaxNLocator
from numpy.typing import NDArray

from ..calls import in_words
from ..domains import Domain
from ..envs.shadow import shadow_of
from ..inputs import Array
from ..style import COLOURS, GREY, INK, PrintFigure, inches, literal, pen, styled

if TYPE_CHECKING:
    from .run import Run

DOTS, STRETCHES = 600, 100  # a long run is drawn by a sample of its plays, and by the means of its stretches
PHASES = (0, 0.02), (0.45, 0.55), (0.9, 1)  # as shares of the run: where it played early, midway and late
SHORT_RUN = 500  # plays: up to this, the phases are its thirds
LEAST_SPAN = 1e-9
NARROW = 5.0  # inches, below which the panels are stacked

Sample = NDArray[np.int64]  # the numbers of the plays that get a dot


def draw(run: "Run", points: Array, losses: Array, observed: Array, width: str | float) -> PrintFigure:
    rounds, domain = np.arange(1, len(losses) + 1) / run.problem.queries, run.problem.domain
    sample = _sample(np.arange(len(losses)))
    with styled():
        across, stacked = inches(width), inches(width) < NARROW
        heights = (1.6, 3.0) if stacked else (min(across / 3 + 0.3, 2.8), 1.9)
        figure = PrintFigure(width, sum(heights) + 0.25)
        title = " on ".join(map(in_words, run.title.split(" on ", 1)))
        figure.suptitle(literal(textwrap.fill(title, int(13 * across))), x=0.01, ha="left", size=9, weight="bold")
        above, below = figure.subfigures(2, height_ratios=heights, squeeze=False).flat
        if domain.rank > 1 and (not domain.finite or domain.listed_actions() is not None):
            _draw_phases(above, domain, points, rounds, run.best_point)
        else:
            _draw_coordinates(above.add_subplot(), domain, points, rounds, sample)
        paid, regret = below.subplots(*(2, 1) if stacked else (1, 2), sharex=True)
        _draw_losses(paid, losses, observed, rounds, sample)
        _draw_regret(regret, run)
        paid.set_xlabel("round" * (not stacked))
        regret.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
        regret.xaxis.set_major_formatter(EngFormatter(sep=""))
    return figure


def _sample(plays: Sample) -> Sample:
    """At random, since plays at a fixed stride could all miss a pulse."""
    return np.sort(np.random.default_rng(0).choice(plays, min(DOTS, len(plays)), replace=False))


def _phases(count: int) -> list[Sample]:
    if count <= SHORT_RUN:
        return np.array_split(np.arange(count), min(count, len(PHASES)))
    return [np.arange(round(start * count), round(end * count)) for start, end in PHASES]


def _means(values: Array) -> Array:
    starts = np.unique(np.linspace(0, len(values), STRETCHES, endpoint=False).astype(int))
    return np.asarray((np.add.reduceat(values, starts).T / np.diff(starts, append=len(values))).T)


def _draw_phases(figure: SubFigure, domain: Domain, points: Array, rounds: Array, best: Array) -> None:
    plane, corners, labels, to_scale = shadow_of(domain)
    phases, marker = _phases(len(points)), {"linestyle": "", "markeredgecolor": INK, "markeredgewidth": 0.6}
    for axes, plays in zip(figure.subplots(1, len(phases), sharex=True, sharey=True, squeeze=False)[0], phases):
        axes.add_patch(Polygon(corners @ plane, fill=False, edgecolor=INK, linewidth=0.8))
        dots = points[_sample(plays)] @ plane
        axes.scatter(*dots.T, s=5, linewidths=0, color=COLOURS[0], alpha=0.8 if len(dots) < 100 else 0.35, label="play")
        axes.plot(*best @ plane, marker="*", markersize=9, color=COLOURS[4], label="best fixed point", **marker)
        axes.plot(*points[plays].mean(axis=0) @ plane, marker="o", color="white", label="mean play", **marker)
        first, last = (f"{math.ceil(rounds[play]):,}" for play in plays[[0, -1]])
        axes.set_title(
            f"rounds {first}–{last}" if figure.bbox.width / figure.dpi >= NARROW else f"{first}–{last}", weight="normal"
        )
        axes.set(xlabel=labels[0], ylabel=labels[1], aspect="equal" if to_scale else "auto")
        axes.locator_params(nbins=4)
        axes.label_outer()
        axes.grid(False)
        if not any(labels):
            axes.set_axis_off()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, handlelength=1)


def _draw_coordinates(axes: Axes, domain: Domain, points: Array, rounds: Array, sample: Sample) -> None:
    """A zero-one set's items, or the one coordinate of a segment, through time."""
    axes.set(xlabel="round")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if domain.finite and domain.listed_actions() is None:
        extent = (0.0, float(rounds[-1]), domain.dim + 0.5, 0.5)
        image = axes.imshow(_means(points).T, "Blues", vmin=0, vmax=1, extent=extent, interpolation="nearest")
        axes.set(ylabel="item", aspect="auto")
        axes.grid(False)
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        axes.figure.colorbar(image, label="share of plays", shrink=0.8)
    else:
        widest = int(np.argmax(domain.high - domain.low))
        _draw_series(axes, points[:, widest], rounds, sample, "mean play")
        axes.set(ylabel=f"coordinate {widest + 1}")


def _draw_series(axes: Axes, values: Array, rounds: Array, sample: Sample, label: str) -> None:
    axes.scatter(rounds[sample], values[sample], s=2, linewidths=0, color=COLOURS[5])
    axes.plot(_means(rounds), _means(values), color=INK, linewidth=0.8, label=label)


def _draw_losses(axes: Axes, losses: Array, observed: Array, rounds: Array, sample: Sample) -> None:
    _draw_series(axes, losses, rounds, sample, "charged")
    axes.set(ylabel="loss")
    if np.ptp(losses) < LEAST_SPAN * (level := np.abs(losses).max()):  # or the axis would magnify rounding error
        axes.set_ylim(losses[0] - 0.1 * level, losses[0] + 0.1 * level)
    if not np.array_equal(losses, observed):
        low, high = np.quantile(observed[sample], [0.05, 0.95])  # heavy tails would flatten all else
        axes.set_ylim(min(low, axes.get_ylim()[0]), max(high, axes.get_ylim()[1]))
        axes.scatter(rounds[sample], observed[sample], s=2, linewidths=0, color=GREY, zorder=0.9, label="observed")
        axes.legend(loc="lower right", bbox_to_anchor=(1, 0.95), ncols=2, handlelength=1.2, markerscale=2.5)


def _draw_regret(axes: Axes, run: "Run") -> None:
    static, dynamic = (cast(dict[str, Any], pen(number) | {"marker": ""}) for number in range(2))
    axes.plot(*run.curve, label="static regret", **static)
    if run.dynamic_curve is not None and not np.allclose(run.dynamic_curve.regret[-1], run.curve.regret[-1]):
        axes.plot(*run.dynamic_curve, label="dynamic regret", **dynamic)
    if (violation := getattr(run, "violation_curve", None)) is not None:
        axes.plot(*violation, label="violation", **dynamic)
    if len(axes.lines) > 1:
        axes.legend()
    axes.set(xlabel="round", ylabel="regret" + " and violation" * (violation is not None))
    axes.yaxis.set_major_formatter(EngFormatter(sep="") if np.abs(axes.get_ylim()).max() >= 1000 else "{x:g}")
