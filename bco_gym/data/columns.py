"""Which columns are data, and which only label the rows."""

import re

import numpy as np
import pandas as pd

from ..inputs import InputError
from .cells import is_date, is_number, listed
from .table import Columns, Dataset

DATES, IDENTIFIER = "dates", "identifier"
MOST_CATEGORIES = 50  # of one column
_DATE_NAME = re.compile(r"\b(dates?|datetime|timestamp|(trade|cal|data)(date|dt)|datum|fecha|yyyymmdd)\b")
_PERIOD = re.compile(r"time|day|week|month|quarter|year|period|dt")
_ID_NAME = re.compile(r"\b(id|uuid|identifier)\b|^unnamed: \d|^rownames$")
_SERIAL_NAME = re.compile(r"(\b(code|key|no|nr|number|serial)|nummer|(er|nt|ct|em|ee|ow)id)\.?$")  # userid, not paid
_INDEX = re.compile(r"index|level \d|row|round|step|t|#")
_REMARKS_NAME = re.compile(r"\b(note|remark|comment|memo)s?\b")
_WITH_YEAR = re.compile(r".{1,20}\D(19|20)\d\d|(19|20)\d\d\D+\d.*|(\d+-)?\D{3,5}-\d\d")  # a date in any language
_CALENDAR = re.compile(r"\d\D+\d+\D+\d|\d:\d|\b\d\d?\D+\d{4}$|^\d{4}\D+\d\d?$|^\D{3}[- ]\d\d")
_QUANTITY = re.compile(r"\W?[\d.,]+ ?\D{0,8}|\D{1,4}\d+[.,]\d+")  # such as "12 kg" or "USD 1.50"
_EPOCH = 10**8  # whole numbers that run one way from here are Unix times, not prices
_MOST_GRADES = 20  # values of a category that is written partly in numbers
_ENOUGH_ROWS = 10  # for a pattern in a column not to be chance


def choose(table: Dataset, target: int | None, columns: Columns | None, drop: Columns | None) -> dict[int, str]:
    """For each column but the target: why it is set aside, or "" if it is used. Those in `columns` keep its order."""
    dropped, wanted = table.find(drop), table.find(columns)
    if target is not None and target in dropped:
        raise InputError(f"{table.label(target)} is the target, so it cannot be dropped.")
    roles = dict.fromkeys(wanted, "") | dict.fromkeys(dropped, "dropped")
    for column in sorted(set(range(table.width)) - {target, *roles}):  # unchosen dates still put prices in order
        roles[column] = role(table, column, target is not None, not wanted) or ("not chosen" if wanted else "")
    roles = {column: why for column, why in roles.items() if column != target}
    if all(roles.values()):
        raise InputError(f"{table.source} has no columns left to use. Set aside: {set_aside(table, roles)}.")
    return roles


def set_aside(table: Dataset, roles: dict[int, str]) -> str:
    return listed([f"{table.label(column)} ({why})" for column, why in sorted(roles.items()) if why]) or "none"


def holds_words(table: Dataset, column: int) -> bool:
    """Whether the cells name things, and are not numbers of which some are faulty."""
    if table.is_numeric(column):
        return False
    text, filled = table.text(column), ~table.gaps(column)
    unread, distinct = text[filled & np.isnan(table.parsed(column))], text[filled].nunique()
    words = [cell for cell in unread.unique() if not is_number(cell)]
    if words and len(unread) > 1 and distinct <= min(_MOST_GRADES, filled.sum() / 3):
        return True  # such as 1, 2 and 3+
    return sum(not _QUANTITY.fullmatch(cell) for cell in words) > min(distinct / 2, max(3, distinct / 10))


def role(table: Dataset, column: int, features: bool, asks: bool) -> str | None:
    """What the column is, if it is not data. A year can be one of `features`, but not a cost or a price."""
    words, values = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", table.name(column)).casefold(), table.parsed(column)
    if (gaps := table.gaps(column)).all():
        return "empty"
    if np.isnan(values[~gaps]).any():
        return _text_role(table, column, words, features)
    values, timed = values[~np.isnan(values)], _DATE_NAME.search(words) or (not features and _PERIOD.fullmatch(words))
    if not (np.isfinite(values) & (values == np.round(values))).all():  # serial dates and years may have fractions
        unnamed = IDENTIFIER if table.names and column == 0 and not words else None  # a saved index, or R's row names
        return DATES if timed and values.min() > (10_000 if features else 1000) else unnamed
    steps, many = np.diff(values), len(values) >= _ENOUGH_ROWS
    ticking = many and abs(np.sign(steps).mean()) == 1 and (values.min() > _EPOCH or np.median(abs(steps)) == 1)
    if timed or (ticking and not features and values.min() > 1000) or _are_yyyymmdd(values):
        return DATES
    distinct = many and np.unique(values).size >= 0.75 * len(values)
    counts = values.min() in (0, 1) and (np.diff(np.sort(values)) == 1).all()
    if table.names is None:
        doubtful = (counts and len(values) > 4) or (distinct and values.min() > 1000)
        advice = f"may be an identifier, a saved index or data. Use --drop 1, or else --columns 1-{table.width}."
        table.refuse([column], bool(asks and table.unit == "line" and column == 0 and doubtful), advice)
        return None
    named = _ID_NAME.search(words) or (counts and _INDEX.fullmatch(words)) or (distinct and _SERIAL_NAME.search(words))
    serial = (counts and distinct) or (ticking and (steps == 1).all() and not 1500 < values[0] < 2100)  # but not years
    return IDENTIFIER if named or (column == 0 and (not words or (serial and table.width > 2))) else None


def _text_role(table: Dataset, column: int, words: str, features: bool) -> str | None:
    text, gaps = table.text(column), table.gaps(column)
    counts, first = text[~gaps].value_counts(), text[~gaps].head(20)
    last = np.arange(len(text)) == len(text) - 1  # where totals stand
    dated = first.map(lambda cell: is_date(cell) or bool(_WITH_YEAR.fullmatch(cell) and not is_number(cell)))
    few = features and len(counts) <= _MOST_GRADES and counts.iloc[0] > 1
    dated = first.str.contains(_CALENDAR) & dated if few else dated  # 10th and Windows 2000 are categories
    if dated.mean() >= 0.5 or (_DATE_NAME.search(words) and first.str.contains(r"\d").any()):
        undated = ~text.str.contains(r"\d").to_numpy(bool) & ~(features & gaps & ~last)
        table.refuse([column], undated[:, None], "is not a date. Correct it or delete the row.")
        return DATES
    totals = text.str.fullmatch("(grand )?totals?|sum|mean|average", case=False).to_numpy(bool)
    totals = totals & (totals.sum() == 1) & (last | np.roll(last, 1) | np.roll(last, -1))
    table.refuse([column], totals[:, None], "is not a round. Delete the row.")
    if _ID_NAME.search(words) or (table.names and column == 0 and not words and counts.iloc[0] == 1):
        return IDENTIFIER
    prose = not features and (gaps.mean() >= 0.5 or first.str.count(" ").mean() >= 2)  # features are categories
    if _REMARKS_NAME.search(words) or (prose and holds_words(table, column)):
        return "remarks"
    if not features and _PERIOD.fullmatch(words):
        return DATES
    if not holds_words(table, column):
        return None
    distinct = len(counts) > max(0.5 * counts.sum(), min(_ENOUGH_ROWS, 0.8 * counts.sum()))
    if distinct or counts.head(MOST_CATEGORIES).sum() < 0.5 * counts.sum():
        return f"{len(counts):,} different values" if counts.iloc[0] > 1 else IDENTIFIER
    return "constant" if counts.iloc[0] == len(text) else None


def _are_yyyymmdd(values: np.ndarray) -> bool:
    in_range = 1800_00_00 < values.min() <= values.max() < 2200_00_00
    return bool(in_range and pd.to_datetime(values.astype(int), format="%Y%m%d", errors="coerce").notna().all())
