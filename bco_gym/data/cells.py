"""What the text of a cell is: a number, a date or a gap."""

import functools
import math
import re
import unicodedata
import warnings
from collections.abc import Iterable

import pandas as pd

WORD_GAPS = frozenset({"", "?", ".", "na", "n/a", "n.a.", "#n/a", "nan", "null", "nat", "<na>"})
GAPS = WORD_GAPS | {"-", "--", "–", "—", "..", "none", "missing", "unknown"}  # among words, these may be meant
UNITS = "[$€£¥₹%]"
_UNIT = re.compile(rf"\s*{UNITS}\s*")
_DIGITS = r"\d(?:[\d.,'’]|\s(?=\d{3}))*"

# Loose on purpose: it tells rows of data from titles and headers. Dataset.numbers decides what is valid.
_NUMBER = re.compile(rf"(?!\d+\.\d\d?\.)(?:[-+−(' ]|{UNITS})*[.,]?{_DIGITS}(?:[eE][-+]?\d+)?(?:[-)\s]|{UNITS})*")
# A mark is surely decimal unless it could group thousands, as in 1,234, or if the other surely groups them.
_DECIMAL = {
    mark: re.compile(rf"[{mark}](?!\d{{3}}(?!\d))\d|(?:(?<!\d)0|\d{{4}})[{mark}]\d|[{other}]\d{{3}}[.,]\d")
    for mark, other in (".,", ",.")
}


def is_gap(cell: str, marks: frozenset[str]) -> bool:
    return cell.casefold() in marks


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def read_number(cell: str, decimal: str | None, percent: bool) -> float:
    """NaN unless it is valid under this decimal mark. With `percent`, it needs no sign to be a percentage."""
    given, (grouping, valid) = unicodedata.normalize("NFKC", cell).casefold(), _grammar(decimal)
    text = _UNIT.sub("", {"true": "1", "false": "0"}.get(given, given)).replace("−", "-")
    text = f"-{text[1:-1]}" if text[:1] + text[-1:] == "()" else f"-{text[:-1]}" if text.endswith("-") else text
    number = float(grouping.sub("", text).replace(",", ".")) if valid.fullmatch(text) else math.nan
    return number / 100 if percent or "%" in given else number


@functools.cache
def _grammar(decimal: str | None) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """What may group thousands, and what a whole number or one with decimals looks like."""
    grouping, mark = "[ '’" + {".": ",", ",": ".", None: ""}[decimal] + "]", decimal or "."
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{2,3}})*{grouping}[0-9]{{3}})"
    return re.compile(grouping), re.compile(rf"[-+]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:e[-+]?[0-9]+)?")


@functools.lru_cache(1024)  # pandas takes long over each, and a column's first cells are asked about often
def is_date(cell: str) -> bool:
    if is_number(cell) or not re.search(r"\d.*\d", cell):
        return False
    with warnings.catch_warnings(action="ignore"):  # about the order of day and month
        return pd.notna(pd.to_datetime(cell, errors="coerce"))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that most of the telling cells use, or None if no cell tells."""
    numbers = list(filter(is_number, cells))
    votes = [mark for cell in numbers for mark, pattern in _DECIMAL.items() if pattern.search(cell)]
    return max(".,", key=votes.count) if votes else "." if any(cell[0] in "$£" for cell in numbers) else None


def quoted(text: str) -> str:
    """A user's text for a message: short, and with control characters spelt out."""
    return repr(text if len(text) <= 40 else text[:39] + "…")


def listed(names: list[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)
