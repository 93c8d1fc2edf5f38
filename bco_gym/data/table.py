"""A file's cells, which remember where in the file they stood."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from ..inputs import MAX_DIM, MAX_MAGNITUDE, Array, InputError, unknown
from .cells import GAPS, is_gap, is_number, quoted, read_number

MAX_CELLS = 10**8
_MAX_COLUMNS = MAX_DIM + 10  # room for dates, an index and a target

Columns = str | int | Iterable[str | int]


def check_size(source: str, rows: int, width: int) -> None:
    if width > _MAX_COLUMNS:
        advice = "If its rounds run across the page, transpose it."
        raise InputError(f"{source} has {width:,} columns, above the limit of {MAX_DIM:,} dimensions. {advice}")
    if rows * width > MAX_CELLS:
        raise InputError(f"{source} has {rows:,} × {width:,} cells, above the limit of {MAX_CELLS:,}.")


@dataclass(frozen=True)
class Dataset:
    """Rows and columns count from 0 here, and from 1 in messages.

    Attributes:
        cells: The data, without the header. A column is numeric if the parser could read all of it.
            Its index holds what the user knows each row by.
        names: Each column's name, with a part for each row of the header, or None if there is no header.
        unit: What that index holds: "line", "row" or, once a table is pivoted, "date".
        decimal: The file's decimal mark, or None if its numbers do not show which it is.
    """

    source: str
    cells: pd.DataFrame
    names: Sequence[tuple[str, ...]] | None = None
    unit: str = "row"
    decimal: str | None = "."
    _read: dict[object, np.ndarray] = field(default_factory=dict, init=False)

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    def parts(self, column: int) -> tuple[str, ...]:
        return self.names[column] if self.names else ()

    def name(self, column: int) -> str:
        return " ".join(self.parts(column))

    def label(self, column: int) -> str:
        """The column as an option would name it."""
        return quoted(self.name(column)) if self.name(column) else str(column + 1)

    def rows(self, kept: np.ndarray) -> Self:
        return replace(self, cells=self.cells.iloc[kept])

    def error(self, row: int, column: int, problem: str) -> InputError:
        """The error for one cell, named as the user's editor would show it."""
        name = f" ({self.label(column)})" if self.name(column) else ""
        where = self.label(column) if self.unit == "date" else f"column {column + 1}{name}"
        return InputError(f"{self.source}, {self.unit} {self.cells.index[row]}, {where}: {problem}")

    def refuse(self, columns: Sequence[int], faulty: np.ndarray | bool, problem: str) -> None:
        """Raise the error for the first faulty cell of these columns, if any. A vector stands for their first row."""
        for row, at in np.argwhere(np.atleast_2d(faulty))[:1]:
            raise self.error(row, columns[at], f"{quoted(self.text(columns[at]).iloc[row])} {problem}")

    def called(self, name: str) -> list[int]:
        """The columns with this name, or part of one, in this letter case or else in any."""
        names = [(" ".join(parts), *parts) for parts in self.names or ()]
        exact = [column for column, parts in enumerate(names) if name in parts]
        return exact or [column for column, parts in enumerate(names) if name.casefold() in map(str.casefold, parts)]

    def find(self, wanted: Columns | None, strict: bool = True) -> list[int]:
        """The columns given by names, by numbers from 1, or by text such as "age,4-6". If `strict`, all must exist."""
        if wanted is None or (isinstance(wanted, Iterable) and not isinstance(wanted, str)):
            return [] if wanted is None else [column for each in wanted for column in self.find(each, strict)]
        text = str(wanted).strip()
        if found := (text and self.called(text)) or ("," in text and self.find(text.split(","), strict)):
            return found
        ends = [int(end) for end in text.split("-")] if re.fullmatch(r"\d+(-\d+)?", text) else []
        if ends and 1 <= ends[0] <= ends[-1] <= self.width:
            return list(range(ends[0] - 1, ends[-1]))
        if not strict:
            return []
        if ends or self.names is None:
            lacking = f"{'' if self.names else 'no header and '}no column {quoted(text)}"
            raise InputError(f"{self.source} has {lacking}. Give a number from 1 to {self.width}.")
        raise unknown("column", text, filter(str.isprintable, map(" ".join, self.names)))

    def is_numeric(self, column: int) -> bool:
        return self.cells.iloc[:, column].dtype.kind in "biuf"

    def text(self, column: int) -> "pd.Series[str]":
        return pd.Series(self._each(column, object, str), self.cells.index, dtype=str)

    def gaps(self, column: int, marks: frozenset[str] = GAPS) -> np.ndarray:
        if self.is_numeric(column):
            return np.asarray(self.cells.iloc[:, column].isna())
        return self._each(column, bool, is_gap, marks)

    def parsed(self, column: int, percent: bool = False) -> Array:
        """The column as numbers, with NaN for any other cell. With `percent`, a cell needs no sign to be one."""
        if self.is_numeric(column):
            return self.cells.iloc[:, column].to_numpy(np.float64, na_value=np.nan) / (100 if percent else 1)
        return self._each(column, np.float64, read_number, self.decimal, percent)

    def _each(self, column: int, dtype: type, read: Callable[..., object], *options: object) -> np.ndarray:
        """What is read from the text of each cell. Equal cells are read once, and so is the column."""
        if (key := (column, read, options)) not in self._read:
            cells = self.cells.iloc[:, column].astype(object)
            codes, texts = pd.factorize(np.where(cells.isna(), "", np.array([*map(str, cells.tolist())], object)))
            self._read[key] = np.array([read(text.strip().strip("'"), *options) for text in texts], dtype)[codes]
        return self._read[key]

    def numbers(self, column: int, percent: bool = False, gaps: np.ndarray | bool = False, drop: bool = True) -> Array:
        """The column as finite numbers, with NaN at `gaps`. The first cell that is anything else is an error."""
        values, delete = self.parsed(column, percent), f"delete the {self.unit.replace('line', 'row')}"
        mend = f"{delete}, or use --drop {self.label(column)}." if drop else f"or {delete}."
        for row in np.flatnonzero(~((np.abs(values) <= MAX_MAGNITUDE) | gaps))[:1]:
            shown = quoted(cell := self.text(column).iloc[row])
            if cell.casefold() in GAPS:
                problem = f"the value is missing. Fill the gap, {mend}"
            elif not np.isnan(values[row]):
                problem = f"{shown} is too large; numbers must be finite and within ±{MAX_MAGNITUDE:g}."
            elif not is_number(cell):
                problem = f"{shown} is not a number. Correct it, {mend}"
            else:
                doubt = "" if self.decimal or "," not in cell else ", whose comma could mark decimals or thousands"
                problem = f"cannot read {shown}{doubt}. Write it plainly, as in -1234{self.decimal or '.'}5."
            raise self.error(row, column, problem)
        return values

    def matrix(self, columns: Sequence[int], percent: bool = False) -> Array:
        return np.column_stack([self.numbers(column, percent) for column in columns])
