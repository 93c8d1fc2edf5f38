"""Losses as deviations from a level, in a unit taken from the first few, and what is done about outliers.

Deviations are rounded at random to a grid. That adds no bias, and hides the losses' own rounding error, so play is the
same to the last bit when they are scaled or shifted, until the grid is as fine as that error.

This is the only place that reads the problem's `bound`: a deviation within it is never an outlier.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.inputs import Array
from bco_gym.numerics.jit import kernel, large_kernel
from bco_gym.numerics.records import Record
from bco_gym.numerics.sampling import Stream, new_stream, uniform

FAILED = math.inf  # stands for the loss of a trial that failed
FIRST = 5  # readings whose median is the first level
WIDEST = 2.1  # no deviation exceeds this multiple of a bound on the losses, its rounding included
GRID, MOST_STEPS = 64.0, 2.0**20  # steps in a typical residual, and in the largest deviation
LARGEST, SMALLEST = 1e60, 1e-12  # units, so that products of deviations stay finite and above zero
TYPICAL_RATE = 0.007
OUTLIER, OUTLIER_GROWTH = 5.0, 0.3  # the t-th residual is an outlier beyond OUTLIER + OUTLIER_GROWTH·√t typical ones,
CLIPPED = 3.0  # and then counts as this many
HEAVY_TAIL = 0.005  # with this share of outliers, a bad residual counts at most
TRIM = 0.2, 40.0, 0.01  # 0.2 + 40/t + 0.01√t typical good ones, which such a tail leaves alone
FLUKE = 1e-4  # a streak of outliers that is less likely than this shows that the level or the scale has changed
AGREEING = 0.2  # it is the level, if they differ by less than this share of their deviation
CALM, EARLY = 0.003, 40  # if early losses keep within this share of a typical residual, the first ones were outliers


class Scale(Record):
    bound: float  # a deviation up to this size, in the losses' own units, is never an outlier
    count: float
    level: float  # these three are in the losses' own units; the unit is 0 until two losses have differed
    unit: float
    last: float
    improvement: float  # how far the level has fallen
    typical: float = 1.0  # running means of the residuals' size,
    typical_good: float = 1.0  # and of the negative ones'
    outliers: float  # how many there have been,
    streak: float  # and how many in a row, with their sign
    calm: float


class Readings(NamedTuple):
    scale: Sequence[Scale]
    first: Array
    stream: Stream


def new_readings(problem: Problem, rng: np.random.Generator) -> Readings:
    bound = WIDEST * problem.bound if problem.bound < math.inf else 0.0
    return Readings(Scale.new(bound=bound), np.zeros(FIRST), new_stream(rng))


@kernel
def begin_again(scale: Scale) -> None:
    scale.count = scale.unit = scale.improvement = scale.outliers = scale.streak = scale.calm = 0.0
    scale.typical = scale.typical_good = 1.0


@large_kernel
def take_first(readings: Readings, loss: float) -> None:
    """Keep one of the first readings. The last of them sets the level and the unit, even if one is an outlier."""
    first, scale = readings.first, readings.scale[0]
    first[int(scale.count)] = scale.last = loss
    scale.count += 1.0
    if scale.count == FIRST:
        scale.level = first[_ranked(first, FIRST // 2, 0.0, False)]
        _set_unit(scale, first[_ranked(first, FIRST - 2, scale.level, True)] - scale.level)


@kernel
def _set_unit(scale: Scale, difference: float) -> None:
    if difference:
        scale.unit = max(abs(difference), scale.bound / LARGEST)


@kernel
def _ranked(values: Array, rank: int, origin: float, by_size: bool) -> int:
    """The position of the value that has this rank, counted from 0, in the order of values or of their distances."""
    for i in range(values.size):
        below = 0
        for j in range(values.size):
            a, b = values[j] - origin, values[i] - origin
            a, b = (abs(a), abs(b)) if by_size else (a, b)
            below += a < b or (a == b and j < i)
        if below == rank:
            return i
    return 0


@kernel
def deviation(readings: Readings, loss: float) -> float:
    """The loss less the level, in units and on the grid."""
    scale = readings.scale[0]
    difference, step = loss - scale.level, scale.typical / GRID
    if scale.unit == 0.0:
        _set_unit(scale, difference)
    units = min(max(difference / scale.unit, -LARGEST), LARGEST) if difference else 0.0
    while abs(units) > MOST_STEPS * step:
        step *= 2.0
    return float(np.floor(units / step + uniform(readings.stream)) * step)


@kernel
def raise_level(scale: Scale, units: float) -> None:
    scale.level += units * scale.unit
    scale.improvement -= units


@kernel
def may_clip(scale: Scale) -> bool:
    """At most t^(3/4) of t readings are clipped, so no adversary can hide a constant share of its losses among them."""
    return scale.outliers**4 <= scale.count**3


@kernel
def clip_outlier(scale: Scale, loss: float, residual: float, plausible: float) -> float:
    """The residual, or a mild one of its sign if it is an outlier beside both the typical size and `plausible`."""
    scale.count += 1.0
    streak, scale.streak = scale.streak, 0.0
    limit = (OUTLIER + OUTLIER_GROWTH * math.sqrt(scale.count)) * max(scale.typical, plausible)
    if (abs(residual) - limit) * scale.unit > scale.bound:
        scale.outliers += 1.0
        if may_clip(scale):
            scale.streak = math.copysign(1.0, residual) + (streak if streak * residual > 0.0 else 0.0)
            residual = math.copysign(CLIPPED * scale.typical, residual)
    if loss != scale.last and scale.unit > 0.0:  # among repeats, as of "no click", any other would seem an outlier
        rate = max(TYPICAL_RATE, 1.0 / scale.count)
        scale.typical += rate * (min(abs(residual), OUTLIER * scale.typical) - scale.typical)
        scale.typical = max(scale.typical, SMALLEST)
    scale.last = loss
    return residual


@kernel
def trimmed(scale: Scale, residual: float, plausible: float) -> float:
    """Under a heavy tail, bad residuals say less than good ones."""
    t = scale.count
    if scale.outliers > HEAVY_TAIL * t and may_clip(scale):
        residual = min(residual, (TRIM[0] + TRIM[1] / t + TRIM[2] * math.sqrt(t)) * scale.typical_good + plausible)
    if residual < 0.0:
        scale.typical_good += max(3.0 * TYPICAL_RATE, 2.0 / t) * (-residual - scale.typical_good)
    return residual


@kernel
def has_shifted(scale: Scale, before: float) -> bool:
    """After `clip_outlier`: whether the last loss and the one `before` it end a streak at a new level."""
    if abs(scale.streak) < 2.0 or (scale.outliers / scale.count) ** abs(scale.streak) >= FLUKE:
        return False
    scale.typical *= 1.5
    return abs(scale.last - before) < AGREEING * abs(scale.last - scale.level)


@kernel
def began_with_outliers(scale: Scale, loss: float) -> bool:
    """Whether most of the first readings turn out to have been outliers, as from a cold cache."""
    if scale.count >= EARLY or scale.bound:
        return False
    scale.calm = scale.calm + 1.0 if 0.0 < abs(loss - scale.last) < CALM * scale.typical * scale.unit else 0.0
    return scale.calm >= FIRST


@kernel
def is_stuck(scale: Scale, loss: float) -> bool:
    """A reading that exactly repeats the level, as in an outage, says nothing of the setting."""
    return loss == scale.level and not scale.bound


@kernel
def is_first_outlier(scale: Scale, loss: float) -> bool:
    """Even clipped, such a reading would mislead the first fit."""
    return abs(loss - scale.level) > 4.0 * OUTLIER * scale.unit + scale.bound
