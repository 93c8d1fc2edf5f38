"""Numbers as a table prints them."""

import math

from ..scoring.statistics import ROUNDING

MOST_DECIMALS = 6
NEGLIGIBLE = 1e-8  # of a figure: a spread this small comes from how it was computed or stored


def number(value: float, decimals: int = 3) -> str:
    if math.isnan(value):
        return "–"
    return f"{value:z,.{decimals}f}" if abs(value) < 1e7 else f"{value:.2e}"


def decimals_for(value: float, digits: int) -> int:
    """How many decimals show this many significant digits."""
    rounded = float(f"{value:.{digits}g}")
    return max(0, digits - 1 - math.floor(math.log10(abs(rounded)))) if rounded and math.isfinite(rounded) else 0


def significant(value: float, digits: int = 3, decimals: int = 0) -> str:
    """With at least this many significant digits, unless it is a whole number, and this many decimals."""
    needed = 0 if float(value).is_integer() else decimals_for(value, digits)
    return number(value, max(needed, decimals)) if needed <= MOST_DECIMALS else f"{value:.{digits - 1}e}"


def ratio(value: float, decimals: int = 3) -> str:
    """A score or the like. One that is small but not zero never looks like zero."""
    return significant(value if not abs(value) < ROUNDING else 0, 1, decimals)


def plus_minus(mean: float, error: float, relative: bool = False) -> str:
    """With decimals enough for the error's first digit. One that is unknown, or only rounding, is left out."""
    write = ratio if relative else lambda value, decimals=0: significant(value, 3, decimals)
    if not error > NEGLIGIBLE * abs(mean) or not math.isfinite(error):
        return write(mean)
    decimals = max(decimals_for(error, 1), 3 if relative else min(decimals_for(mean, 3), decimals_for(error, 2)))
    if decimals > MOST_DECIMALS or abs(mean) >= 1e7:
        return f"{write(mean)} ± {error:.0e}"
    return f"{number(mean, decimals)} ± {number(error, decimals)}"


def interval(low: float, high: float) -> str:
    """With decimals enough to tell its ends apart."""
    if not high - low > NEGLIGIBLE * high + ROUNDING:
        return "–"
    decimals = max(3, decimals_for(high - low, 1))
    return f"{number(low, decimals)} to {number(high, decimals)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
