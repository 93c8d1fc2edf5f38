"""`Results`: runs, with their tables, figures and files."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import pandas as pd
from rich.console import Console

from ..inputs import InputError, unknown
from ..running.suites import FIRST_SCORED_SEED, seed_list
from ..scoring.board import Board
from ..scoring.comparisons import comparisons, rules_filter
from ..scoring.metrics import Metric, find_metric
from ..scoring.overview import MAIN_SCORES, overview, overview_boards
from ..scoring.reasons import spans
from ..storing import reference
from ..storing.frames import Frames, to_frames
from ..storing.matching import current
from ..storing.records import Records
from ..storing.store import Store
from . import exports, formats
from .leaderboards import BoardTables, side_by_side
from .names import AgentOptions, Names, checked_names
from .tables import Table, show

if TYPE_CHECKING:
    from ..style import PrintFigure
    from .chart import Band

TABLES = ("leaderboard", "envs", "overview")


class Results(formats.Report):
    """A set of runs.

    To choose a comparison, give a method a `track` or rules, such as `noise=0.1`. Otherwise, methods that return
    one table use the first that `show` prints. `metric` is "static", "dynamic" or the name of a figure.
    """

    def __init__(self, records: Records, reference_agents: Iterable[str] = ()) -> None:
        self.records = records
        self._reference_agents = frozenset(reference_agents)
        self._handpicked = False  # then every agent is shown

    @classmethod
    def load(cls, folder: str | PathLike[str], *, history: bool = False) -> Results:
        """A results folder. With `history`, also the earlier versions of edited agents and environments."""
        records = Store(folder).read()
        return cls(records if history else current(records))

    @classmethod
    def reference(cls) -> Results:
        """The built-in agents' runs that come with the package."""
        records, _ = reference.read()
        return cls(records, (agent.key for agent in records.agents))

    def with_reference(self) -> Results:
        """These results and the shipped ones, on the tracks whose environments and seeds those cover."""
        own = [agent for agent in self.records.agents if agent.key not in self._reference_agents]
        joined = reference.join(self.records.only(own, self.records.instances))
        return Results(joined, (agent.key for agent in joined.agents[len(own) :]))

    def select(
        self,
        *,
        agents: Iterable[str] | None = None,
        envs: Iterable[str] | None = None,
        seeds: int | Iterable[int] | None = None,
        horizon: float | None = None,
        **rules: Any,
    ) -> Results:
        """Only these agents, environments and seeds, and only environments with this horizon and these rules."""
        agent_keys = _keys("agent", self._frames.agents, agents)
        env_keys = _keys("environment", self._frames.envs, envs)
        has_rules = rules_filter(rules)
        env_keys &= {env.key for env in self.records.envs if horizon in (None, env.horizon) and has_rules(env.rules)}
        chosen = None if seeds is None else set(seed_list(seeds))
        records = self.records.only(
            (agent for agent in self.records.agents if agent.key in agent_keys),
            (
                instance
                for instance in self.records.instances
                if instance.env in env_keys and (chosen is None or instance.seed in chosen)
            ),
        )
        if not records.instances:
            held = textwrap.shorten(spans({instance.seed for instance in self.records.instances}), 60, placeholder="…")
            raise InputError(
                "These results have no environment with that horizon, those rules and those seeds. "
                f"They hold seeds {held}; a count of seeds means those from {FIRST_SCORED_SEED} up."
            )
        selected = Results(records, self._reference_agents)
        selected._handpicked = self._handpicked or agents is not None
        return selected

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each run, with its status, its figures, and the agent's and environment's arguments."""
        return self._frames.runs.drop(columns=[*self._frames.curves, "provenance"])

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A row for each recorded round of each run: agent, env, seed, round, and each figure that has a curve."""
        return exports.curve_rows(self._frames)

    @property
    def provenance(self) -> list[dict[str, Any]]:
        """Each distinct machine and set of library versions that the runs came from."""
        return [json.loads(text) for text in sorted({run.provenance for run in self.records.runs} - {"{}"})]

    def leaderboard(self, track: str | None = None, *, metric: str = "static", **rules: Any) -> pd.DataFrame:
        """The ranked agents, best first, then the others with a `reason`. docs/scoring.md has the columns."""
        return self._board(track, metric, rules).table

    def leaderboards(self, track: str | None = None, *, metric: str = "static", **rules: Any) -> pd.DataFrame:
        """Every comparison's leaderboard in one table, with columns that say which comparison a row is from."""
        return exports.stacked(self._boards(track, metric, rules, halves=True))

    def by_env(self, track: str | None = None, *, metric: str = "static", **rules: Any) -> pd.DataFrame:
        """Each agent's relative regret on each environment, which may be negative, or its mean of another `metric`."""
        board = self._board(track, metric, rules)
        return (board.figures if board.metric.center else board.means).loc[board.table.index]

    def compare(
        self, first: str, second: str, track: str | None = None, *, metric: str = "static", **rules: Any
    ) -> pd.Series:
        """The `difference` in score, its paired `low` and `high`, and the `probability` that `first` wins."""
        boards = self._boards(track, metric, rules)
        # Two agents that have both gone on to more seeds are compared on those, unless one has failed there.
        shared = [board for board in boards if board.comparison.cohort == boards[0].comparison.cohort]
        shared = [board for board in shared if {first, second} <= board.comparison.tried] or boards
        return max(shared, key=lambda board: len(board.comparison.instances)).compare(first, second)

    def overview(self, **rules: Any) -> pd.DataFrame:
        """Each agent's `standard`, `dynamic`, `adversarial` and other main scores. NaN where it is not ranked."""
        return overview(overview_boards(self._frames, rules))

    def plot(
        self,
        figure: str | None = None,
        track: str | None = None,
        *,
        metric: str = "static",
        per_round: bool = False,
        band: Band = "interval",
        width: str | float = "page",
        log: str | None = None,
        bounds: bool = True,
        everyone: bool = False,
        names: Names = None,
        **rules: Any,
    ) -> PrintFigure:
        """A Matplotlib figure, sized for print.

        Args:
            figure: "curves", "means", "scores", "heatmap", "profile", "compute" or "tradeoff". By default the
                metric's curves, or its means if it has none. Those two show every comparison.
            per_round: Whether to divide by the rounds played.
            band: "interval" for the mean with its 95% interval; "quartiles", "range" or two quantiles, such as
                (0.1, 0.9), around the median; or "none".
            width: "column", "page" or a number of inches.
            log: The logarithmic axes: "x", "y" or "xy".
            bounds: Whether curves show the theorems' bounds.
            everyone: Whether to show all the reference agents, and not just a few.
            names: What to call some of the agents, such as {"fkm": "Flaxman et al."}.
        """
        from . import figures
        from .chart import PlotOptions

        options = PlotOptions(width=width, log=log, bounds=bounds, band=band, **self._agents(everyone, names))
        if figure == "tradeoff":
            return figures.tradeoff(overview_boards(self._frames, rules), options, self._metric(metric))
        return figures.draw(self._boards(track, metric, rules, per_round=per_round), figure, options)

    def show(self, track: str | None = None, **options: Any) -> None:
        """Print the leaderboards. The options are those of `render`."""
        show(self._tables(track, **options), Console(force_jupyter=False))

    def render(
        self,
        format: str = "table",
        *,
        track: str | None = None,
        table: str = "leaderboard",
        metric: str = "static",
        per_round: bool = False,
        everyone: bool = False,
        caption: str | None = None,
        label: str | None = None,
        names: Names = None,
        **rules: Any,
    ) -> str:
        """A table for each comparison.

        Args:
            format: "table", "markdown", "latex", "csv", "json" or "html".
            table: "leaderboard", "envs" for agents by environments, or "overview" for the main scores.
                JSON and HTML hold all three.
            per_round: Whether to divide by the rounds played. That leaves a score as it is.
            everyone: Whether to show all the shipped agents. CSV, JSON and HTML always do.
            caption: Plain text that goes before each table's title.
            label: For LaTeX's `\\ref`.
            names: What a table, Markdown or LaTeX calls some of the agents.
        """
        formats.check_text_format(format)
        if table not in TABLES:
            raise unknown("table", table, TABLES)
        if format in formats.TABLE_FORMATS:
            shown: dict[str, Any] = {"table": table, "metric": metric, "per_round": per_round, "everyone": everyone}
            chosen = self._tables(track, format == "latex", caption=caption, names=names, **shown, **rules)
            return formats.lay_out(chosen, format, label)
        boards = self._boards(track, metric, rules, halves=True, per_round=per_round)
        if format == "csv" and table == "overview":
            return exports.csv_text(exports.overview_rows(overview_boards(self._frames, rules)))
        if format == "csv":
            return exports.csv_text(exports.stacked(boards, table == "envs"))
        if format == "json":
            return exports.to_json(boards, overview_boards(self._frames, rules), self.runs, self.provenance)
        from .page import page

        return page(boards, overview_boards(self._frames, rules) if track is None else {}, self.provenance)

    @cached_property
    def _frames(self) -> Frames:
        return to_frames(self.records, self._reference_agents)

    def _metric(self, name: str) -> Metric:
        return find_metric(name, self._frames.figures)

    def _board(self, track: str | None, metric: str, rules: dict[str, Any]) -> Board:
        return Board(self._frames, comparisons(self._frames, track, rules)[0], self._metric(metric))

    def _boards(
        self, track: str | None, metric: str, rules: dict[str, Any], *, halves: bool = False, per_round: bool = False
    ) -> list[Board]:
        chosen = self._metric(metric)._replace(per_round=per_round)
        return [Board(self._frames, each, chosen) for each in comparisons(self._frames, track, rules, halves=halves)]

    def _agents(self, everyone: bool, names: Names) -> dict[str, Any]:
        names = checked_names(names, self._frames.agents.index)
        return {"everyone": everyone or self._handpicked or None, "names": names}

    def _tables(
        self,
        track: str | None = None,
        typeset: bool = False,
        /,
        *,
        table: str = "leaderboard",
        metric: str = "static",
        per_round: bool = False,
        everyone: bool = False,
        caption: str | None = None,
        names: Names = None,
        **rules: Any,
    ) -> list[Table]:
        boards = self._boards(track, metric, rules, per_round=per_round)
        options = AgentOptions(typeset=typeset, **self._agents(everyone, names))
        if table == "leaderboard":
            tracks = {board.track for board in boards}.intersection(track for track, _ in MAIN_SCORES.values())
            questions = overview_boards(self._frames, rules) if metric == "static" and len(tracks) > 1 else {}
            chosen = [side_by_side(questions, options)] if len(questions) > 1 else []
            for each in (BoardTables(board, options) for board in boards):
                chosen += [each.leaderboard(), *each.supplements()]
        elif table == "envs":
            chosen = [BoardTables(board, options).by_env() for board in boards]
        elif table == "overview":
            chosen = [side_by_side(overview_boards(self._frames, rules), options)]
        else:
            raise unknown("table", table, TABLES)
        return [formats.captioned(each, caption) for each in chosen]


def _keys(kind: str, frame: pd.DataFrame, names: Iterable[str] | None) -> set[str]:
    """The keys of the rows with these labels or names; all of them for None."""
    if names is None:
        return set(frame["key"])
    names = [names] if isinstance(names, str) else list(names)
    for name in names:
        if name not in frame.index and name not in frame["name"].array:
            raise unknown(kind, name, frame.index)
    return set(frame.loc[frame.index.isin(names) | frame["name"].isin(names), "key"])
