"""A market with a row for each date and asset, pivoted to a row for each date."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ..inputs import InputError
from .columns import DATES, choose, holds_words, role
from .dates import readings
from .table import Columns, Dataset, check_size

_ASSET_NAME = re.compile(r"ticker|symbol|asset|stock|permno|code|id$", re.IGNORECASE)
_PRICES = (r"adj(usted)?[\W_]*(close|price)?|close[\W_]*adj\w*", r"clos(e|ing)([\W_]*price)?", "price")
_RETURNS, _VOLUME = ("ret(urn)?s?",), re.compile(r"vol(ume)?\b", re.IGNORECASE)


def pivoted(
    table: Dataset, columns: Columns | None, drop: Columns | None, prices: bool
) -> tuple[Dataset, dict[int, str], list[str]] | None:
    """If dates repeat: the wide table, its columns' roles, and words for it. The options may name assets too."""
    kept = sorted(set(range(table.width)) - set(table.find(drop, strict=False)))
    roles = {at: role(table, at, features=False, asks=False) for at in kept}
    dates = [at for at in kept if roles[at] == DATES]
    stamps = pd.DataFrame({at: table.text(at) for at in dates})
    if not (repeats := stamps.duplicated().to_numpy()).any():
        return None
    # The column that names the assets has few values, and tells the repeated dates apart.
    keys = [at for at in kept if at not in dates and (holds_words(table, at) or _ASSET_NAME.search(table.name(at)))]
    keys = [at for at in keys if table.text(at).nunique() <= repeats.sum() + 1]
    clashes = {at: stamps.assign(asset=table.text(at)).duplicated().to_numpy() for at in keys}
    key = min(keys, key=lambda at: (clashes[at].sum(), table.is_numeric(at)), default=-1)
    advice = "Give one row for each date, or one for each date and asset, with a column that names the asset."
    table.refuse(dates, clashes.get(key, repeats)[:, None], f"is a repeated date. {advice}")
    table.refuse([key], table.gaps(key, frozenset([""]))[:, None], "names no asset. Name it, or delete the row.")

    assets, names = table.text(key).factorize(sort=True)
    both = replace(table, names=[*map(table.parts, range(table.width)), *zip(names)])  # LOW is a ticker, low a column
    wanted, dropped = ([both.name(at) for at in both.find(each) if at >= table.width] for each in (columns, drop))
    numbers = [at for at in kept if not roles[at] and at != key and not holds_words(table, at)]
    found = [at for at in numbers if not _VOLUME.match(table.name(at))]
    for name in _PRICES if prices else _RETURNS:
        found = [at for at in found if re.fullmatch(name, table.name(at), re.IGNORECASE)] or found
    if len(found := [at for at in both.find(columns) if at in numbers] or found) != 1:
        advice = f"If {table.label(key)} names the assets, name their one column of values with --columns"
        choices = ", ".join(map(table.label, found)) or "none"
        raise InputError(f"{table.source} has several rows for each date. {advice}. The choices are: {choices}.")

    check_size(table.source, int((~repeats).sum()), len(names))
    days, _ = pd.MultiIndex.from_frame(stamps).factorize()
    cells = table.cells.iloc[:, found[0]].set_axis(pd.MultiIndex.from_arrays([days, assets])).unstack()
    cells = pd.concat([cells, table.cells.iloc[~repeats, dates].reset_index(drop=True)], axis=1, ignore_index=True)
    cells = cells.set_axis(list(map(" ".join, stamps[~repeats].to_numpy())))
    wide = Dataset(table.source, cells, [*zip(names), *[("date",)] * len(dates)], "date", table.decimal)
    if len(dates) == 1 and len({tuple(order := times.argsort()) for times in readings(wide, len(names))}) == 1:
        wide = wide.rows(order)
    used = choose(wide, None, wanted or [*names], dropped)
    words = f"The table is pivoted: each {table.label(key)} is an asset, with its {table.label(found[0])}."
    return wide.rows(~np.all([wide.gaps(at) for at in used if not used[at]], axis=0)), used, [words]
