"""Price relatives from a table, with checks that it holds what the user says it does."""

from functools import partial

import numpy as np

from ..inputs import Array, InputError
from .dates import newest_first
from .table import Dataset

_LAG = 9
_LONG_ENOUGH = 30  # rows needed to tell a random walk from noise
_TOTAL_LOSS = -0.99989  # or −99.99%, which often marks a gap
_RETURNS = "If they are returns, add --returns, or --percent if 1.2 means 1.2%."
_CLOSES = "Give one column of closing prices for each asset."


def relatives(table: Dataset, assets: list[int], form: str, dates: list[int], chosen: bool) -> Array:
    """Each price over the previous one, from cells of this `form`. Columns that the user has `chosen` are assets."""
    if len(assets) < 2:
        raise InputError(f"A portfolio needs two assets or more, but {table.source} has only {table.label(assets[0])}.")
    for column in assets:
        if (gaps := table.gaps(column))[0] or gaps[-1]:
            _refuse_short_history(table, column, dates, len(assets))
    values, refuse = table.matrix(assets, percent=form == "percent returns"), partial(table.refuse, assets)
    if form.endswith("returns"):
        refuse(values < _TOTAL_LOSS, "would lose everything. Is it a gap, or are these --percent returns?")
        refuse(values.min(axis=0) > 0.5, "and the values below it are too large for returns.")
        return 1 + values
    if form == "prices" and not chosen and len(values) > 1 and (values < 0).mean() < 0.2:
        sizes, named = abs(values) + 1e-100, np.isin(assets, table.called("volume"))  # bars may list a change, or 0
        moves = np.median(np.abs(np.diff(np.log(sizes), axis=0)), axis=0)
        counts = (values % 1 == 0).all(axis=0) & (np.median(values, axis=0) > 1000)
        refuse(named | (counts & (moves > max(0.1, 5 * moves.min()))), f"is a volume, not an asset's price. {_CLOSES}")
        refuse(_highs(sizes, moves), f"starts one asset's highs, beside its open, low and close. {_CLOSES}")
    hint = "The values look like returns. " if (values < 0).mean() > 0.1 else ""
    refuse(values <= 0, f"is not positive, as {form} must be. {hint}{_RETURNS}")
    levels, wander = np.log(values).mean(axis=0), _wander(values)
    if form != "prices":
        refuse((levels > np.log(2)) & (values > 2), "looks like a price, not today's over yesterday's. Add --prices.")
        refuse(values.max(axis=0) < 0.5, f"and the values below it are too small for price relatives. {_RETURNS}")
        refuse(wander & (wander.mean() > 0.5), "and the values below it wander as prices do. Add --prices.")
        return values
    if len(values) < 2:
        raise InputError(f"{table.source} has one row of prices. A round needs two: before and after.")
    rebased = len(values) < _LONG_ENOUGH and (values[0] == 1).all()
    straddling = (values.min(axis=0) < 1) & (values.max(axis=0) > 1)
    scatter = not rebased and np.abs(levels).max() < 0.2 and straddling.mean() >= 0.5 and wander.mean() < 0.5
    refuse(scatter, "and the rest scatter about 1, as price relatives do. Drop --prices, or multiply them by 100.")
    values = values[::-1] if newest_first(table, dates) else values
    return values[1:] / values[:-1]


def _refuse_short_history(table: Dataset, column: int, dates: list[int], assets: int) -> None:
    """For an asset that is listed late, or delisted."""
    table = table.rows(np.arange(len(table.cells))[:: -1 if newest_first(table, dates) else 1])
    priced, name = np.flatnonzero(~table.gaps(column)), table.label(column)
    for row in priced[:1] if priced[:1].any() else priced[-1:]:
        verb, side = ("begin", "earlier") if priced[0] else ("end", "later")
        when = " ".join(table.text(each).iloc[row] for each in dates) or f"{table.unit} {table.cells.index[row]}"
        advice = f"Delete the rows of {side} dates" + f", or use --drop {name}" * (assets > 2)
        raise InputError(f"{table.source}: the prices of {name} {verb} on {when}, and are never filled in. {advice}.")


def _highs(values: Array, moves: Array) -> np.ndarray:
    """The top of any neighbours that keep within a day's range, in which separate assets would not stay for long."""
    found, size = np.zeros(len(moves), dtype=bool), min(4, len(moves))
    for first in range(len(moves) - size + 1 if size > 2 else 0):
        group = values[:, first : first + size]
        order = group.mean(axis=0).argsort()
        low, *inner, high = group.T[order]
        bounded = ((low <= group.min(axis=1)) & (high >= group.max(axis=1))).mean() >= 0.98
        if bounded and 0 < np.median(np.log(high / low)) < min(0.25, 10 * moves[first + order].max()):
            place = (inner[0] - low) / np.where(high > low, high - low, 1)
            swapping = np.diff(inner[0] > inner[-1]).mean() > 0.25 and np.ptp(group[0]) > 0
            found[first + order[-1]] |= swapping if len(place) < _LONG_ENOUGH else np.diff(place).var() >= place.var()
    return found


def _wander(values: Array) -> np.ndarray:
    """Which columns are like random walks: persistent, and moving √9 times as far in 9 rows as in 1."""
    if len(values) < _LONG_ENOUGH:
        return np.zeros(values.shape[1], dtype=bool)
    near, far = (np.median(np.abs(values[lag:] - values[:-lag]), axis=0) for lag in (1, _LAG))
    persistent = np.diff(values, axis=0).var(axis=0) < values.var(axis=0)  # autocorrelation above 1/2
    return np.asarray(persistent & (near > 0) & (far > 1.7 * near))
