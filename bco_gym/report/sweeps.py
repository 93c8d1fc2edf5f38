"""`Sweep`: a figure of each run against some arguments, with its table, plot and files."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..calls import NESTED
from ..inputs import InputError
from ..scoring.comparisons import rule_phrases
from ..scoring.metrics import Metric
from ..scoring.statistics import do_not_differ, tied_with_best
from . import exports, formats
from .leaderboards import BOLD, NO_SPREAD
from .names import AgentOptions, Marks, Names, checked_names, game_name, mark_notes, marked, printable
from .numbers import counted, plus_minus
from .results import Results
from .tables import Cell, Table

if TYPE_CHECKING:
    from ..style import PrintFigure
    from .chart import Band
    from .lines import Series


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(formats.Report):
    """The result of `sweep`.

    Attributes:
        env: The environment's name.
        keys: The columns of `table` that were swept. One that would take another column's name starts with "env.".
        table: A row for each agent and setting. It has the mean of the metric's figure under that figure's name,
            such as `regret`, its 95% interval from `low` to `high`, the mean of the agent's own `bound`, and a `note`.
            The figures are NaN where a run did not finish.
        samples: For each row of `table`, the figure on each seed.
        conditions: For each row of `table`, the `horizon`, the `rules` in force, and the agent's marks.
        results: The runs themselves.
    """

    env: str
    keys: list[str]
    metric: Metric
    table: pd.DataFrame
    samples: pd.DataFrame
    conditions: pd.DataFrame
    results: Results

    @property
    def failed(self) -> bool:
        """Whether a run crashed or timed out."""
        return any(run.failed for run in self.results.records.runs)

    @property
    def fixed_rules(self) -> dict[str, Any]:
        """The rules that are in force in every setting alike."""
        first, *others = self.conditions["rules"]
        return {rule: value for rule, value in first.items() if all(each.get(rule) == value for each in others)}

    def plot(
        self,
        *,
        per_round: bool = False,
        band: Band = "interval",
        width: str | float = "page",
        log: str | None = None,
        bounds: bool = True,
        names: Names = None,
    ) -> PrintFigure:
        """A Matplotlib figure, with the first key along the x axis and a panel for each setting of the others.

        Numbers of queries share a panel. The options are those of `Results.plot`, but by default the x axis is
        logarithmic if its values call for it, and `log=""` prevents that.
        """
        from .chart import PlotOptions
        from .lines import draw_lines

        names = checked_names(names, self.table["agent"])
        options = PlotOptions(width=width, log=log, bounds=bounds, band=band, names=names)
        series = [each for each in self._divided(per_round).series() if pd.notna(each.samples).all(axis=1).any()]
        if not series:
            raise InputError(f"There is nothing to draw. {self.table['agent'][0]}: {self.table['note'][0]}")
        subject = [f"{self._subject()}."] * (series[0].game != self._subject())
        return draw_lines(series, options, shared=True, notes=subject)

    def render(
        self,
        format: str = "table",
        *,
        per_round: bool = False,
        caption: str | None = None,
        label: str | None = None,
        names: Names = None,
    ) -> str:
        """One table of agents by settings. The formats and options are those of `Results.render`."""
        formats.check_text_format(format)
        study = self._divided(per_round)
        if format == "csv":
            return exports.csv_text(study._wide())
        if format == "json":
            rows = exports.json_rows(study.table)
            rows = [row | {"samples": own} for row, own in zip(rows, exports.json_rows(study.samples))]
            described = {"env": self.env, "metric": self.metric.name, "per_round": per_round, "keys": self.keys}
            return json.dumps(described | {"rows": rows}, allow_nan=False, default=repr) + "\n"
        tables = [formats.captioned(table, caption) for table in study._tables(format == "latex", names)]
        if format in formats.TABLE_FORMATS:
            return formats.lay_out(tables, format, label)
        from .page import sweep_page

        return sweep_page(tables[0], study.plot(names=names) if self.samples.notna().all(axis=1).any() else None)

    def series(self) -> list[Series]:
        """Each agent's figures along the first key, for each setting of the others."""
        from .lines import Series, is_numeric

        (first, *others), marks, found = self.keys, self._marks(), []
        table = self.table.sort_values(first, kind="stable") if is_numeric(self.table[first].to_numpy()) else self.table
        games = self._settings([key for key in others if key != "queries"]).replace("", self._subject())
        for _, rows in table.groupby([table["agent"], self._settings(others)], sort=False):
            row, agent, samples = rows.index[0], rows["agent"].iloc[0], self.samples.loc[rows.index].to_numpy()
            rules = {rule: value for rule, value in self.conditions["rules"][row].items() if rule == "queries"}
            rules = rules if "queries" in others and "queries" not in self.fixed_rules else {}
            points = _in_words(first), self.metric.quantity, rows[first].to_numpy(), samples, rows["bound"].to_numpy()
            found.append(Series(agent, marks[agent], games[row], rules, *points))
        return found

    def _marks(self) -> dict[Any, Marks]:
        """By agent. A run that was declined has none."""
        by_agent = self.conditions[["informed", "pretrained", "caveat"]].groupby(self.table["agent"], sort=False)
        return dict(by_agent.max().to_dict("index"))

    def _divided(self, per_round: bool) -> Sweep:
        if not per_round:
            return self
        table, rounds = self.table.copy(), self.conditions["horizon"]
        amounts = [self.metric.figure, "low", "high", "bound"]
        table[amounts] = table[amounts].div(rounds, axis=0)
        metric = self.metric._replace(per_round=True)
        return replace(self, metric=metric, table=table, samples=self.samples.div(rounds, axis=0))

    def _subject(self) -> str:
        horizons = self.conditions["horizon"].unique().tolist()
        length = [counted(horizons[0], "round")] * (len(horizons) == 1)
        return ", ".join([game_name(self.env, self.fixed_rules), *rule_phrases(self.fixed_rules), *length])

    def _settings(self, keys: list[str]) -> pd.Series:
        parts = [[f"{_in_words(key)}={value}".removesuffix(".0") for value in self.table[key]] for key in keys]
        return pd.Series([", ".join(part[row] for part in parts) for row in self.table.index])

    def _tables(self, typeset: bool = False, names: Names = None) -> list[Table]:
        name, marks = AgentOptions(names=checked_names(names, self.table["agent"]), typeset=typeset).name, self._marks()
        columns = [("agent", {agent: Cell(marked(name(agent), marks[agent]), agent.lower()) for agent in marks})]
        for setting, column in self.table.groupby(self._settings(self.keys), sort=False):
            done = column.dropna(subset=self.metric.figure)
            best = tied_with_best(self.samples.loc[done.index].to_numpy()).tolist() if len(done) else []
            each = zip(done["agent"], done[self.metric.figure], done["high"], best)
            cells = {agent: Cell(plus_minus(mean, high - mean), mean, bold) for agent, mean, high, bold in each}
            columns.append((printable(str(setting)), cells))
        remarks = self.table.loc[self.table["note"] != self.conditions["caveat"], ["agent", "note"]].drop_duplicates()
        notes = [f"Mean {self.metric.quantity} ± half the width of its 95% interval.", BOLD]
        notes += mark_notes(marks.values())
        notes += [f"{name(agent)}: {note.rstrip('.')}." for agent, note in remarks.itertuples(index=False)]
        if repeated := list(self.table["agent"][do_not_differ(self.samples.to_numpy())].unique()):
            notes.append(f"{NO_SPREAD}: {'; '.join(map(name, repeated))}.")
        title = f"{self._subject()}: {self.metric.quantity} on {counted(self.samples.shape[1], 'seed')}"
        return [Table("sweep", printable(title), list(marks), columns, list(map(printable, notes)))]

    def _wide(self) -> pd.DataFrame:
        """The means first, then the ends of their intervals."""
        long, settings = self.table, self._settings(self.keys)
        parts = [
            long.assign(setting=settings + suffix).pivot(index="agent", columns="setting", values=column)
            for column, suffix in ((self.metric.figure, ""), ("low", " low"), ("high", " high"))
        ]
        columns = [setting + suffix for suffix in ("", " low", " high") for setting in settings.unique()]
        notes = long.groupby("agent")["note"].agg(lambda own: "; ".join(filter(None, own.unique())))
        wide = pd.concat(parts, axis=1).reindex(index=long["agent"].unique(), columns=columns)
        return wide.assign(note=notes).rename_axis("agent").reset_index()


def _in_words(key: str) -> str:
    return key.removeprefix(f"{NESTED}.").removeprefix("env.").replace("_", " ")
