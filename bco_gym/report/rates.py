"""Regret against the horizon or the dimension: a table of exponents, and a figure on logarithmic axes."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..style import PrintFigure
from .chart import PlotOptions
from .lines import draw_lines
from .names import Names, checked_names, game_name
from .sweeps import Sweep

AXIS_NAMES = {"horizon": "horizon T", "dim": "dimension d"}


@dataclass(frozen=True, eq=False)
class Rates:
    """The result of `rates`.

    Attributes:
        env: The environment's name.
        against: "horizon" or "dim".
        points: By agent and size: the mean `regret`, half the width of its 95% interval (`margin`), and the
            mean of the agent's own `bound`. They are NaN at a size where a run did not finish.
        table: By agent: the fitted `exponent`, its 95% interval from `low` to `high`, `theorem`, which is
            the same fit to the agent's bound and so includes its logarithms, and a `note` on sizes left out.
        failed: Whether a run crashed or timed out.
        sweep: The sweep that was fitted.
    """

    env: str
    against: str
    points: pd.DataFrame
    table: pd.DataFrame
    failed: bool
    sweep: Sweep

    def plot(self, *, width: str | float = "page", bounds: bool = True, names: Names = None) -> PrintFigure:
        """A Matplotlib figure on logarithmic axes. `bco_gym.report.rates.plot` puts several studies in one."""
        return plot(self, width=width, bounds=bounds, names=names)

    def __repr__(self) -> str:
        regrets = self.points["regret"].unstack(sort=False).rename(columns="{:,}".format)
        table = self.table.drop(columns="note").map("{:.3f}".format, na_action="ignore")
        table = table.join(regrets.map("{:,.1f}".format, na_action="ignore")).rename_axis(index=None)
        noun, against = self.sweep.metric.noun, self.against
        title = f"{self.env}: the exponent of {noun} in {against}, and mean {noun} at each {against}"
        notes = [f"{agent}: {note}" for agent, note in self.table["note"].items() if note]
        return "\n".join([title, table.to_string(na_rep="–"), *notes])


def plot(*studies: Rates, width: str | float = "page", bounds: bool = True, names: Names = None) -> PrintFigure:
    """Mean regrets with 95% intervals, their exponents, and the theorems' bounds.

    Each environment has a panel, which studies under different rules share as they do in `Results.plot`.
    """
    series = []
    for study in studies:
        rules = study.sweep.fixed_rules
        for each in study.sweep.series():
            power = study.table["exponent"][each.agent]
            each = each._replace(game=game_name(study.env, rules), rules=rules, against=AXIS_NAMES[study.against])
            samples = np.where(each.samples.mean(axis=1, keepdims=True) > 0, each.samples, np.nan)
            series.append(each._replace(samples=samples, remark=": –" if math.isnan(power) else f": {power:.2f}"))
    names = checked_names(names, (each.agent for each in series))
    options = PlotOptions(width=width, log="xy", bounds=bounds, names=names)
    return draw_lines(series, options, notes=["After each name is its fitted exponent."], most=None)
