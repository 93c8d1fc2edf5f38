"""Where the table is in a text file: its separator, its header and its rows."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import pandas as pd

from ..inputs import InputError
from .cells import WORD_GAPS, decimal_mark, is_date, is_number
from .table import Dataset, check_size

_SEPARATORS = "\t;|, "  # commas and spaces come last, as they also occur inside numbers and dates
_SAMPLE = 200  # lines
_COMMENT = "# "
_COMMA_ADVICE = " Numbers with a decimal comma need quotes, or semicolons between them."

Record = tuple[int, int, list[str]]  # its first and last lines, counted from 1, and its cells up to the last filled one
Header = tuple[int, list[list[str]]]  # the first line of data, and the rows of names above it


def parse_text(source: str, lines: list[str], separator: str | None = None) -> Dataset:
    """Pass over titles, comments, empty rows and footnotes."""
    separator = separator or _separator([line for line in lines[:_SAMPLE] if not line.startswith(_COMMENT)])
    if separator == " ":
        lines = [line.expandtabs(1).strip() for line in lines]
    sample = list(islice(_records(source, lines, separator), _SAMPLE))
    is_data = _data_test([cells for _, _, cells in sample])
    if not (widths := Counter(len(cells) for _, _, cells in sample if is_data(cells))):
        raise InputError(f"{source} has no rows of data. It should hold one row for each round.")
    usual = max(widths, key=lambda width: (widths[width], width))
    check_size(source, 1, usual)
    first, header = _find_header(source, sample, usual, lines, separator, is_data)
    width = max([usual, *map(len, header)])

    numbers, kept, spread, aside, end = [], [], [], 0, first - 1
    for start, stop, cells in _records(source, lines, separator, first):
        apart = len(cells) == 1 or start > end + 1
        if usual > 1 and ((apart and not is_data(cells)) or (cells in header and not any(map(is_number, cells)))):
            aside = aside or start
        elif aside:
            raise InputError(f"{source}, line {aside}: a second table or a note starts here. Keep one table in a file.")
        elif len(cells) > width:
            advice = "Delete it or name its column." + _COMMA_ADVICE * (separator == ",")
            raise InputError(f"{source}, line {start}, column {width + 1}: there is a cell too many. {advice}")
        elif len(cells) < usual and separator == " ":  # the cells after a blank one would slip to the left
            raise InputError(f"{source}, line {start}: a value is missing. Between spaces, write a gap as NA.")
        else:
            numbers.append(start)
            kept += lines[start - 1 : stop]
            spread += cells if len(numbers) % (1 + len(lines) // _SAMPLE) == 0 else []
        end = stop
    decimal = decimal_mark(spread)
    text = io.BytesIO("\n".join([separator.join(map(str, range(width))), *kept]).encode())
    as_written: dict[str, Any] = {"index_col": False, "skipinitialspace": True, "na_filter": False, "low_memory": False}
    frame = pd.read_csv(text, sep=separator, decimal=decimal or ".", usecols=range(width), **as_written)
    names = [tuple(row[column] for row in header if any(row[column : column + 1])) for column in range(width)]
    return Dataset(source, frame.set_axis(numbers), names if header else None, "line", decimal)


def _records(source: str, lines: list[str], separator: str, first: int = 1) -> Iterator[Record]:
    uncommented = ("\n" if line.startswith(_COMMENT) else line + "\n" for line in lines[first - 1 :])
    reader, start = csv.reader(uncommented, delimiter=separator, skipinitialspace=True, strict=True), first
    try:
        for row in reader:
            cells, stop = list(map(str.strip, row)), first - 1 + reader.line_num
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield start, stop, cells
            start = stop + 1
    except csv.Error:
        raise InputError(f"{source}, line {start}: a quotation mark is not closed at the end of its cell.") from None


def _separator(lines: list[str]) -> str:
    """The first that cuts numbers out of nearly as many lines as any does or, among words, cuts as many alike."""
    cut = {
        separator: [next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True)) for line in lines]
        for separator in _SEPARATORS
    }
    rows = {separator: [cells for cells in cut[separator] if len(cells) > 1] for separator in cut}
    counts = {each: sum(any(is_number(cell.strip()) for cell in cells) for cells in rows[each]) for each in rows}
    if sum(is_number(line) and "," not in line and len(line.split()) == 1 for line in lines) > max(counts.values()):
        return ","  # a single column, whose name may hold anything
    alike = {separator: max(Counter(map(len, rows[separator])).values(), default=0) for separator in rows}
    counts = alike if 4 * max(counts.values()) < max(alike.values()) else counts
    return next(separator for separator, count in counts.items() if 2 * count >= max(counts.values()))


def _data_test(rows: list[list[str]]) -> Callable[..., bool]:
    """A row of data has a number or a date, or else more than a `share` of its cells are gaps or recur in a column."""
    rows = 2 * [cells for cells in rows if any(map(is_number, cells))] or [cells for cells in rows if len(cells) > 1]
    seen = Counter(place for cells in rows for place in enumerate(cells))

    def is_data(cells: list[str], share: float = 0.5) -> bool:
        known = [seen[column, cell] > 1 or cell.casefold() in WORD_GAPS for column, cell in enumerate(cells) if cell]
        return any(map(is_number, cells)) or sum(known) > share * len(known) or is_date(cells[0])

    return is_data


def _find_header(
    source: str, sample: list[Record], usual: int, lines: list[str], separator: str, is_data: Callable[..., bool]
) -> Header:
    rows = [cells for _, _, cells in sample]
    at = next(index for index, cells in enumerate(rows) if len(cells) >= usual and is_data(cells))
    headed = at and len(rows[at - 1]) >= usual
    if not headed and _numbers_are_names(source, sample[at][0], rows[at], rows[at + 1 :]):
        return sample[at][1] + 1, [rows[at]]
    # A first row with gaps must not pass for a title, or for a second line of the header.
    while at and is_data(rows[at - 1], 0 if at > 1 and len(rows[at - 2]) >= usual else 0.5):
        at -= 1
    first, top = sample[at][0], at
    if at > 2 and len(rows[at - 1]) == 1 and len(rows[at - 2]) >= max(usual, len(rows[at - 3])) and rows[at - 3][1:]:
        # pandas gives the index's name a row below two levels of names. In Excel, it merges the upper one's repeats.
        upper = pd.Series(rows[at - 3]).replace("", None).reindex(range(len(rows[at - 2]))).ffill().fillna("")
        return first, [list(upper), *rows[at - 2 : at]]
    if at > 1 and 1 < len(rows[at - 1]) < usual == len(rows[at - 2]) and lines[first - 2].endswith(separator):
        return first, rows[at - 2 : at]  # a row of units, with none for the last columns
    while top and len(rows[top - 1]) >= usual and (top == at or sample[top - 1][1] + 1 == sample[top][0]):
        top -= 1
    if top < at:
        return first, rows[top:at]
    if at and len(rows[at - 1]) == usual - 1 and _has_row_names(lines[first - 1], rows[at:], separator):
        return first, [["", *rows[at - 1]]]
    if at and (len(rows[at - 1]) > 1 or (usual == 2 and separator == "," and sample[at - 1][1] + 1 == first)):
        advice = "Name every column." + _COMMA_ADVICE * (separator == ",")
        raise InputError(f"{source}, line {sample[at - 1][0]}: the header has fewer than {usual} cells. {advice}")
    if first > 1 and lines[first - 2].startswith(_COMMENT):  # numpy.savetxt writes its header as a comment
        commented = [cells for _, _, cells in _records(source, [lines[first - 2].lstrip(_COMMENT)], separator)]
        return first, [cells for cells in commented if len(cells) == usual and not is_data(cells)]
    return first, []


def _has_row_names(line: str, rows: list[list[str]], separator: str) -> bool:
    """R's `write.table` gives them no heading. A header that has lost a name must not pass for that."""
    names = [cells[0] for cells in rows]
    bare = separator in " \t" and (names == list(map(str, range(1, len(names) + 1))) or not any(map(is_number, names)))
    return len(set(names)) == len(names) and (bare or line.startswith('"'))


def _numbers_are_names(source: str, line: int, first: list[str], below: list[list[str]]) -> bool:
    """As in "Date,7203,6758", "0,1,2,target" or ",0,1". A row of data with a faulty cell must not pass for that."""
    numbers, is_data = list(filter(is_number, first)), _data_test([])
    numbered = numbers and any(numbers == [str(j + origin) for j in range(len(numbers))] for origin in (0, 1))
    columns = list(zip(*(cells for cells in below if len(cells) >= len(first))))
    heads = [column[0] for cell, column in zip(first, columns) if cell and not is_data([cell])]
    years = len(numbers) > 2 and all(cell.isdecimal() and 1900 <= int(cell) < 2100 for cell in numbers)
    if (
        (years and numbers == sorted(set(numbers)) and first != numbers)
        or any(map(is_date, heads))
        or (numbered and len(numbers) > 1 and any(map(is_number, heads)))
    ):
        return True
    if not numbered or numbers[0] != "0" or len(numbers) < len(first):
        return bool(numbered) and numbers[0] == "0" and not first[0]
    if len(first) > 2 and not any(cell.lstrip("-").isdecimal() for column in columns[1:-1] for cell in column):
        return True
    raise InputError(
        f"{source}, line {line}: these numbers could be data, or the column numbers that pandas saves. "
        "Start the file with a header of names, in place of this line if it is not data."
    )
