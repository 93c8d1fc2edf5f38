"""The order of a market's rows."""

import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ..inputs import Array
from .cells import is_date
from .table import Dataset

_ISO = "Write every date as 2024-01-31."


def newest_first(table: Dataset, columns: list[int]) -> bool:
    """Whether the dates in `columns` fall. Rows in no order, or in one that is unclear, are an error."""
    for column in columns:
        steps = [np.diff(times, prepend=times[0]) for times in readings(table, column) or _foreign(table, column)]
        directions = {bool(step.min() < 0) for step in steps if (step.min() < 0) != (step.max() > 0)}
        table.refuse([column], len(directions) > 1, f"could have the day or the month first. {_ISO}")
        if directions:
            return directions.pop()
        reversals = max((np.copysign(1, np.sign(step).sum()) * step < 0 for step in steps), key=np.argmax)
        table.refuse([column], reversals[:, None], "is out of order. Sort the prices by date.")
    return False


def readings(table: Dataset, column: int) -> list[Array]:
    """The column as times, once for each way in which all of it can be read."""
    if table.is_numeric(column):
        return [table.numbers(column)]
    text = table.text(column)
    with warnings.catch_warnings(action="ignore"):  # pandas warns when `dayfirst` cannot be honoured
        orders = (False,) if text.iloc[0][:4].isdecimal() else (False, True)
        forms = [(guess_datetime_format(text.iloc[0], dayfirst) or "mixed", dayfirst) for dayfirst in orders]
        forms = [("%b-%y", False)] if text.str.fullmatch(r"\D{3}-\d\d").all() else forms
        times = [pd.to_datetime(text, format=form, dayfirst=first, errors="coerce", utc=True) for form, first in forms]
    return [np.asarray((each - each.iloc[0]).dt.total_seconds()) for each in times if each.notna().all()]


def _foreign(table: Dataset, column: int) -> list[Array]:
    """With months in another language, the years show the order, and so do the days of one month."""
    text = table.text(column)
    years, months = text.str.extract(r"(\d{4}|\d\d$)")[0].map(float), text.str.replace(r"[\W\d]", "", regex=True)
    days = text.str.findall(r"(?<!\d)\d\d?(?!\d)").map(lambda parts: float(np.polyval(list(map(int, parts)), 100)))
    steps = years.diff().where(years.diff() != 0, days.diff() * (months == months.shift())).fillna(0)
    if months.all() and steps.any():
        return [steps.cumsum().to_numpy()]
    raise table.error(int((~text.map(is_date)).argmax()), column, f"cannot read the date. {_ISO}")
