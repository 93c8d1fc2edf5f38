"""A table's features as numbers: categories are encoded, and gaps are filled."""

import numpy as np
import pandas as pd

from ..inputs import MAX_DIM, Array, InputError
from .cells import WORD_GAPS, listed
from .columns import MOST_CATEGORIES, holds_words
from .table import MAX_CELLS, Dataset


def read_features(table: Dataset, columns: list[int], intercept: bool) -> tuple[Array, list[str]]:
    """The features, and sentences on what was done. An `intercept` stands in for each category's commonest value."""
    blocks, encoded, filled, cells, width = [], [], [], 0, int(intercept)
    for column in columns:
        name = table.label(column)
        if table.cells.dtypes.iloc[column] == "category" or holds_words(table, column):
            gaps, filling, text = table.gaps(column, WORD_GAPS), "a value of their own", table.text(column)
            text = text.where(text.str.len() <= 2, text.str.normalize("NFKC").str.casefold())  # Aa is not aa
            values = text.where(~gaps, "")
            kinds = values.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
            ranks = np.minimum(kinds.get_indexer(pd.Index(values)), MOST_CATEGORIES)
            blocks.append(pd.get_dummies(ranks, drop_first=intercept and len(kinds) > 1).to_numpy())
            rare = len(kinds) - MOST_CATEGORIES
            encoded.append(f"{name} ({len(kinds):,} values{f', the rarest {rare:,} as one' * (rare > 1)})")
        else:
            numbers = table.numbers(column, gaps=(gaps := table.gaps(column)))
            median = 0.0 if gaps.all() else np.nanmedian(numbers)
            blocks.append(np.where(gaps, median, numbers)[:, None])
            filling = f"the median, {median:g}"
        filled += [f"{name} ({gaps.sum():,}, with {filling})"] if gaps.any() else []
        cells, width = cells + int(gaps.sum()), width + blocks[-1].shape[1]
        if width > MAX_DIM or width * len(gaps) > MAX_CELLS:
            limit = f"{MAX_DIM:,} dimensions" if width > MAX_DIM else f"{MAX_CELLS:,} cells"
            raise InputError(f"{table.source} passes the limit of {limit} at column {name}. Choose fewer --columns.")
    notes = [f"Categories, one-hot encoded: {listed(encoded)}."] if encoded else []
    notes += [f"Filled {cells:,} missing cell{'s' * (cells > 1)}: {listed(filled)}."] if filled else []
    return np.hstack(blocks, dtype=np.float64), notes
