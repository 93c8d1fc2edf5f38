"""A leaderboard's figures. They never touch pyplot, so they need no display and leave no state."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from ..inputs import InputError, unknown
from ..scoring.board import Board
from ..scoring.metrics import METRICS, Metric, plain_metric
from ..scoring.overview import MAIN_SCORES, overview
from ..storing.records import unpack_curve
from ..style import CHARACTER_WIDTH, GREY, GREY_INK, HEAT, HEAT_SCALE, INK, PrintFigure, inches, literal, styled
from .chart import Chart, PlotOptions, pen_order
from .labelling import label_points
from .leaderboards import title
from .lines import ROUND, Series, arrange, draw_lines
from .names import env_name, game_name, printable, short_env
from .numbers import number, significant

ROW_HEIGHT = 0.17  # inches
CELL_WIDTH = 0.27  # inches: the least that holds a heat map's number
MEANS_WIDTH = 1.5  # inches for a panel, beside the names
PROFILE_RANGE = -0.25, 1.5
MOST_PANELS, MOST_LISTED = 36, 4
# Each figure's axes that may be logarithmic.
FIGURES = {"curves": "xy", "means": "x", "scores": "x", "heatmap": "", "profile": "x", "compute": "xy"}


def draw(boards: list[Board], name: str | None, options: PlotOptions) -> PrintFigure:
    """Curves and means show every comparison, and the others the first that has scores. Any left out is named."""
    if name is None:
        name = "curves" if any(can_draw(board, "curves", options) for board in boards) else "means"
    if name not in FIGURES:
        raise unknown("figure", name, [*FIGURES, "tradeoff"])
    if not (drawable := [board for board in boards if can_draw(board, name, options)]):
        why = _why_empty(boards[0], name, options)
        raise InputError(f"There is nothing to draw on the {boards[0].comparison.title} track: {why}.")
    if set(options.log or "") - set(FIGURES[name]):
        raise InputError(f"The {name} figure cannot take log={options.log!r}: that axis holds no amounts.")
    fitting = int((np.cumsum([len(board.measured_envs) for board in drawable]) <= MOST_PANELS).sum())
    drawn = drawable[: 1 if name in _OF_SCORES else max(1, fitting)]
    others = [title(board) for board in boards if board not in drawn]
    listed = "; ".join([*others[:MOST_LISTED], *[f"{len(others) - MOST_LISTED} more"] * (len(others) > MOST_LISTED)])
    notes = [f"Not shown (choose by track, rules or select): {listed}."] * bool(others)
    with styled():
        if name in _OF_SCORES:
            return _OF_SCORES[name](drawn[0], Chart.of_board(drawn[0], options.shown(drawn[0]), options, notes))
        series = list(_series(drawn, options, name == "curves"))
        return (draw_lines if name == "curves" else means)(series, options, preferred=pen_order(drawn), notes=notes)


def can_draw(board: Board, name: str, options: PlotOptions) -> bool:
    return bool(board.ranked) if name in _OF_SCORES else any(_series([board], options, name == "curves"))


def _why_empty(board: Board, name: str, options: PlotOptions) -> str:
    if name == "curves" and can_draw(board, "means", options):
        return f'runs keep no curve of {board.metric.noun}, so ask for the figure "means"'
    entrants = board.table["reason"][board.table.index.isin(board.comparison.entrants)]
    return "no agent has finished it" if entrants.empty else f"for {entrants.index[0]}, {entrants.iloc[0]}"


def _series(boards: list[Board], options: PlotOptions, curves: bool) -> Iterator[Series]:
    """An agent is drawn from the first comparison in which it has tried the environment.

    It must have finished every seed, since a mean over some would flatter it.
    """
    games = {env: game_name(env, board.comparison.rules.in_force) for board in boards for env in board.envs}
    horizons, tried = boards[0].horizons, set[tuple[str, str]]()
    for board in boards:
        shown, marks, rules = options.shown(board), board.table.to_dict("index"), board.comparison.rules.in_force
        for env in board.envs:
            namesake = any(games[other] == games[env] and horizons[other] != horizons[env] for other in games)
            game = games[env] + f", T={horizons[env]:,}" * namesake
            complete = board.means.loc[shown, env].dropna().index
            for agent in (agent for agent in complete if (agent, env) not in tried):
                for points in _points(board.runs_of(agent, env), board.metric, curves):
                    yield Series(agent, marks[agent], game, rules, ROUND, *points)
            tried |= {(agent, env) for agent in (*board.comparison.tried, *complete)}


def _points(runs: pd.DataFrame, metric: Metric, curves: bool) -> Iterator[tuple[str, Any, Any, float]]:
    """The last fields of a `Series`, for the metric's final values, or for the curve of it or of each of its parts."""
    horizon = runs["horizon"].to_numpy(float)[:1]
    if not curves:
        yield metric.quantity, horizon, runs[metric.figure].to_numpy(float)[None] / horizon**metric.per_round, math.nan
    for part in [plain_metric(figure)._replace(per_round=metric.per_round) for figure in metric.parts] or [metric]:
        if curves and part.curve in runs and (runs[part.curve] != b"").all():
            # Seeds may have been kept at different rounds. Nothing is interpolated.
            stored = [unpack_curve(packed) for packed in runs[part.curve]]
            rounds = functools.reduce(np.intersect1d, (curve[0] for curve in stored))
            values = np.column_stack([curve[1, np.searchsorted(curve[0], rounds)] for curve in stored])
            played = rounds if metric.per_round else np.ones(1)
            bound = runs[part.bound].mean() if part.bound else math.nan
            yield part.quantity, rounds, values / played[:, None], bound / played[-1]


def means(series: list[Series], options: PlotOptions, **pens: Any) -> PrintFigure:
    """Each agent's figure at the end of the run, with a panel for each environment."""
    panels, marks = arrange(series)
    chart, width = Chart(marks, options, **pens), inches(options.width)
    panel_width = MEANS_WIDTH * width / max(width - CHARACTER_WIDTH * max(map(len, chart.labels.values())), 1)
    figure, grid = PrintFigure.grid(width, len(panels), panel_width, panel_height=ROW_HEIGHT * len(marks) + 0.6)
    for place, (axes, panel) in enumerate(zip(grid, panels)):
        rows = {line: options.summarise(each.samples[0]) for line, each in panel.lines}
        _intervals(axes, chart, list(marks), rows, printable(series[0].quantity))
        options.scale(axes, "x", [middle for middle, _, _ in rows.values()])
        axes.tick_params(labelleft=place % figure.columns == 0)
        figure.title_panel(axes, panel.title)
    chart.footnote(figure, marks, options.band_note(each.samples.shape[1] for each in series))
    return figure


def scores(board: Board, chart: Chart) -> PrintFigure:
    """Each ranked agent's score with its interval, and its worst environment."""
    table = _ranked(board, chart)
    figure, lines = PrintFigure(chart.options.width, ROW_HEIGHT * len(table) + 0.55), list(table.index)
    axes = figure.add_subplot()
    _intervals(axes, chart, lines, dict(zip(lines, table[["score", "low", "high"]].to_numpy())), _relative(board))
    colours = [chart.colour(line, GREY_INK) for line in lines]
    axes.scatter(table["worst"], range(len(lines)), 12, colours, marker="x", linewidths=1)
    axes.axvline(1, color=INK, linewidth=0.8, linestyle=":")
    chart.options.scale(axes, "x", table[["score", "low", "worst"]])
    worst = Line2D([], [], color=INK, marker="x", linestyle="", label="worst environment")
    figure.legend_above([Line2D([], [], color=INK, marker="o", label="score, 95% interval"), worst])
    chart.footnote(figure, lines)
    return figure


def _intervals(axes: Axes, chart: Chart, lines: list[str], rows: dict[str, Any], quantity: str) -> None:
    """A row for each line, with a dot on an interval for those that have one."""
    for line, (middle, low, high) in rows.items():
        colour, height = chart.colour(line, GREY_INK), lines.index(line)
        axes.plot([low, high], [height, height], color=colour, linewidth=1.6)
        axes.plot(middle, height, "o", color=colour, gid=chart.pen(line)["gid"])
    axes.set_yticks(range(len(lines)), [chart.labels[line] for line in lines])
    axes.set(xlabel=literal(quantity), ylim=(len(lines) - 0.4, -0.6))


def heatmap(board: Board, chart: Chart) -> PrintFigure:
    """Each agent's unfloored figure on each environment, or its regret where there is no figure."""
    envs, agents, names = board.measured_envs, list(chart.labels), list(chart.labels.values())
    values, means = (table.loc[agents, envs].to_numpy() for table in (board.figures, board.means))
    figure = PrintFigure(chart.options.width, ROW_HEIGHT * len(values) + 1.3)
    axes = figure.add_subplot(frame_on=False)
    mesh = axes.pcolormesh(values, cmap=HEAT, norm=HEAT_SCALE, edgecolor="white", linewidth=0.5)
    room = (inches(chart.options.width) - CHARACTER_WIDTH * max(map(len, names))) / len(envs)
    for (row, column), value in np.ndenumerate(values if room >= CELL_WIDTH else np.empty((0, 0))):
        mean = float(means[row, column])
        text = f"({significant(mean)})" if math.isnan(value) and not math.isnan(mean) else number(value, 2)
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center_baseline", size=6, in_layout=False)
    labels = [literal(short_env(env_name(env, board))) for env in envs]
    axes.set_xticks(np.arange(len(labels)) + 0.5, labels, ha="left", va="center", rotation_mode="anchor")
    axes.set_yticks(np.arange(len(values)) + 0.5, names)
    axes.tick_params(length=0, labeltop=True, labelbottom=False, grid_alpha=0)
    axes.tick_params("x", labelrotation=40 if room >= CELL_WIDTH else 90)
    axes.invert_yaxis()
    figure.colorbar(mesh, label=_relative(board), location="bottom", aspect=50, pad=0.02, extend="both")
    bracketed = [f"In brackets: {board.metric.noun}, where the centre's is within chance."]
    chart.footnote(figure, chart.labels, *bracketed * (len(envs) > len(board.scored_envs)))
    return figure


def profile(board: Board, chart: Chart) -> PrintFigure:
    """For each threshold, the share of an agent's runs whose relative regret is no larger."""
    figure, axes = _one_panel(chart, _relative(board), "runs at or below it")
    thresholds = np.geomspace(0.01, 10, 176) if chart.options.log else np.linspace(*PROFILE_RANGE, 176)
    for place, (agent, shares) in enumerate(zip(board.ranked, board.scores.profiles(thresholds))):
        if agent in chart.labels:
            marks = (7 * place % 30, 30) if agent in chart.pens else []
            axes.plot(thresholds, shares, markevery=marks, **chart.pen(agent))
    chart.options.scale(axes, "x", thresholds)
    axes.margins(x=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    chart.legend(figure)
    chart.footnote(figure, chart.pens)
    return figure


def compute(board: Board, chart: Chart) -> PrintFigure:
    """Score against time a round. The steps join the agents that nobody beats on both."""
    points = _ranked(board, chart)[["microseconds", "score"]]
    figure, axes = _one_panel(chart, "microseconds a round", _relative(board))
    quickest = points.sort_values("microseconds")
    axes.step(quickest["microseconds"], quickest["score"].cummin(), "--", where="post", color=GREY, linewidth=1)
    PlotOptions(log="x").scale(axes, "x", points["microseconds"])
    _scatter(figure, chart, points, board.placing_agents)
    return figure


def tradeoff(boards: dict[str, Board], options: PlotOptions, metric: Metric = METRICS["static"]) -> PrintFigure:
    """Each agent's score on ordinary data, under the metric, against its adversarial one."""
    across = next((question for question, asked in MAIN_SCORES.items() if asked == ("continuous", metric.name)), None)
    if across is None:
        raise InputError(f"The tradeoff figure compares scores, and {metric.name} gives none.")
    points = overview(boards)[[across, "adversarial"]].dropna()
    if points.empty:
        raise InputError("The tradeoff figure needs an agent that is ranked on the continuous and adversarial tracks.")
    points = points[points.index.isin([agent for board in boards.values() for agent in options.shown(board)])]
    chart = Chart.of_board(boards[across], points.index, options, ["Standing still scores 1. Lower left is better."])
    with styled():
        figure, axes = _one_panel(chart, f"{across} score", "adversarial score")
        for line in (axes.axhline, axes.axvline):
            line(1, color=INK, linewidth=0.8, linestyle=":")
        options.scale(axes, "x", points[across], chooses=True)
        _scatter(figure, chart, points, boards[across].placing_agents + boards["adversarial"].placing_agents)
    return figure


def _scatter(figure: PrintFigure, chart: Chart, points: pd.DataFrame, placing: list[str]) -> None:
    """Dots, with names for these agents, those that nobody beats on both axes, and any other that has room."""
    (axes,) = figure.axes
    for agent, x, y in points.itertuples():
        dot: dict[str, Any] = {"marker": "o", "markersize": 5, "linestyle": "", "color": chart.colour(agent, "#9aa5b1")}
        axes.plot(x, y, markeredgecolor="white", markeredgewidth=0.4, **chart.pen(agent) | dot)
    axes.margins(0.08)
    chart.options.scale(axes, "y", points.iloc[:, 1], chooses=True)
    heights = points.sort_values(list(points.columns)).iloc[:, 1]
    unbeaten = heights.index[heights <= heights.cummin()]
    needed = [agent for agent in dict.fromkeys([*placing, *unbeaten]) if agent in points.index]
    points = points.loc[[*needed, *points.index.drop(needed)]]
    lines = list(points.index)
    chart.footnote(figure, lines, *["A dot has no name where there is no room."] * (len(lines) > len(needed)))
    colours = [INK if line in needed or line in chart.pens else GREY_INK for line in lines]
    label_points(axes, points.to_numpy(), [chart.labels[line] for line in lines], colours, len(needed))


def _one_panel(chart: Chart, xlabel: str, ylabel: str) -> tuple[PrintFigure, Axes]:
    figure = PrintFigure(chart.options.width, min(0.7 * inches(chart.options.width), 4.2))
    return figure, figure.add_subplot(xlabel=xlabel, ylabel=ylabel)


def _ranked(board: Board, chart: Chart) -> pd.DataFrame:
    return board.table.loc[list(chart.labels)].dropna(subset="score")


def _relative(board: Board) -> str:
    return f"{board.metric.noun} relative to standing still"


_OF_SCORES = {"scores": scores, "heatmap": heatmap, "profile": profile, "compute": compute}
