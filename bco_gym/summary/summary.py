"""A run's summary, and its words."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..inputs import Array

if TYPE_CHECKING:
    from ..style import PrintFigure


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """Whether tuning has helped, in the units of the loss. It prints as a few plain lines.

    Attributes:
        table: A row for each setting, which is changed while the others keep their best guesses. Between `low` and
            `high`, no value is known to be worse than `best`; for a category, those values are listed in `as_good`.
            `effect` is the most that it changes the loss over the values tried, and `effect_high` the most that it
            might. `matters` is whether it is known to change the loss, or to make trials fail.
        count: The number of trials.
        readings: The trial number and loss of each measurement that the estimates use.
        failed: The share of recent trials that failed.
        wild: The share of measurements that were left out as outliers.
        gain: The estimated loss at the start, minus that at the best guess.
        low: The lower end of its 95% interval, which is infinite while there is nothing to estimate from.
        high: The upper end.
        at_start: The estimated loss at the start.
        excess: The mean loss of the recent plays, exploration included, minus `at_start`.
        plays_are_worse: Whether `excess` is above 0 by more than its error.
        drift: How far the losses were seen to move with time alone. That is not counted in `gain`.
        infeasible: The share of a study's recent trials that broke a constraint.
        start_is_infeasible: Whether a study's start broke one.
        maximize: Whether the measurements are rewards. The losses here are then their negatives.
    """

    table: pd.DataFrame
    count: int
    readings: Array
    failed: float
    wild: float
    gain: float = 0.0
    low: float = -math.inf
    high: float = math.inf
    at_start: float = math.nan
    excess: float = math.nan
    plays_are_worse: bool = False
    drift: float = 0.0
    infeasible: float = 0.0
    start_is_infeasible: bool = False
    maximize: bool = False

    @property
    def verdict(self) -> str:
        """Whether the best guess is "better" than the start, "worse", or "unclear"."""
        return "better" if self.low > 0 else "worse" if self.high < 0 else "unclear"

    def plot(self, width: str | float = "page") -> "PrintFigure":
        """The measurements beside the start and the best guess, and each setting's effect, as a Matplotlib figure."""
        from .picture import draw

        return draw(self, width)

    def headline(self) -> str:
        """The verdict and the gain, in a sentence."""
        after = f"After {self.count:,} trial{'s' * (self.count != 1)}"
        if self.low == -math.inf:
            return f"{after}, there is too little evidence: too few readings, or none that differ."
        gain, low, high = (rounded(each, min(self.high - self.gain, self.gain - self.low)) for each in self._gains())
        if self.verdict == "unclear":
            return (
                f"{after}, there is too little evidence that the best guess is better or worse than the start: "
                f"the gain is {gain} (95% interval {low} to {high})."
            )
        word = "better" if self.verdict == "better" else "WORSE"
        return f"{after}, the best guess is {word} than the start by {gain} (95% interval {low} to {high})."

    def _gains(self) -> tuple[float, float, float]:
        return (-self.gain, -self.high, -self.low) if self.verdict == "worse" else (self.gain, self.low, self.high)

    def cautions(self) -> list[str]:
        """Warnings about the verdict, as sentences."""
        lines = []
        if self.plays_are_worse:
            lines.append(f"Recent plays are doing WORSE than the start, by {rounded(self.excess)} on average.")
        if self.failed:
            lines.append(f"{_percent(self.failed)} of recent trials failed, which the gain does not count.")
        if self.start_is_infeasible:
            lines.append("The start broke a constraint, which the gain does not count.")
        if self.infeasible:
            lines.append(f"{_percent(self.infeasible)} of recent trials broke a constraint.")
        if self.wild:
            lines.append(f"{_percent(self.wild)} of readings were outliers, and are left out.")
        if self.drift:
            lines.append(f"The system itself has changed, by about {rounded(self.drift)}, which the gain leaves out.")
        return lines

    def __str__(self) -> str:
        rows = [("setting", "start", "best guess", "could be", "effect"), *map(_cells, self.table.itertuples())]
        widths = [max(map(len, column)) for column in zip(*rows)]
        table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([self.headline(), *self.cautions(), *table])

    __repr__ = __str__


def rounded(value: float, error: float = 0.0) -> str:
    """To two significant figures of its error or, with none, of itself."""
    size = error or abs(value)
    if not 0 < size < math.inf:
        return f"{value:g}"
    return f"{round(value, 1 - math.floor(math.log10(size))) + 0.0:.12g}"


def _percent(share: float) -> str:
    return f"{rounded(100 * share)}%"


def _cells(row: Any) -> tuple[str, ...]:
    is_category = row.as_good is not None

    def shown(value: Any) -> str:
        if is_category or isinstance(value, Integral) or not isinstance(value, Real):
            return str(value)
        return rounded(float(value), min(abs(float(value)), row.high - row.low) / 10)

    if row.matters:
        known = ", ".join(map(str, row.as_good)) if is_category else f"{shown(row.low)} to {shown(row.high)}"
        effect = rounded(row.effect)
    else:
        known = "anything"
        effect = "unknown" if row.effect_high == math.inf else f"none seen (under {rounded(row.effect_high)})"
    return str(row.Index), shown(row.start), shown(row.best), known, effect
