"""Trials that fail. Each is fitted as a mildly bad loss. If they keep to one side, a play now and then leaps over."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bco_gym.inputs import Array
from bco_gym.numerics.jit import kernel, large_kernel
from bco_gym.numerics.linalg import add_scaled, dot, fill, norm, set_sum
from bco_gym.numerics.records import Record
from bco_gym.numerics.sampling import Stream, uniform

PENALTY = 3.0  # a failure is fitted as this many typical residuals above the level,
FAILURE_RISE = 1.5  # and counts as this many towards a rise in the losses
ONE_SIDED = 2.5  # times the square length that as many random directions would add up to
LEAPS = 12.0  # the n-th failure calls for a leap with chance LEAPS/n
LEAP = 0.7  # the longest leap, as a share of the domain's reach


class FailureCount(Record):
    failures: float
    leap_due: float


class Failures(NamedTuple):
    tally: Sequence[FailureCount]
    side: Array  # the sum of the directions in which plays have failed


def new_failures(size: int) -> Failures:
    return Failures(FailureCount.new(), np.zeros(size))


@kernel
def forget_failures(failures: Failures) -> None:
    fill(failures.side, 0.0)
    failures.tally[0].failures = failures.tally[0].leap_due = 0.0


@large_kernel
def note_failure(failures: Failures, offset: Array, stream: Stream) -> None:
    """A play has failed, at this offset from the mean."""
    tally = failures.tally[0]
    add_scaled(failures.side, 1.0 / (norm(offset) + 1e-300), offset)
    tally.failures += 1.0
    if dot(failures.side, failures.side) > ONE_SIDED * tally.failures and uniform(stream) * tally.failures < LEAPS:
        tally.leap_due = 1.0


@large_kernel
def write_leap(out: Array, failures: Failures, mean: Array, reach: float, stream: Stream) -> None:
    """Squaring the side's entries turns the leap towards the one setting that is usually to blame."""
    failures.tally[0].leap_due = 0.0
    for i in range(out.size):
        out[i] = failures.side[i] * abs(failures.side[i])
    set_sum(out, mean, LEAP * reach * math.sqrt(uniform(stream)) / (norm(out) + 1e-300), out)
