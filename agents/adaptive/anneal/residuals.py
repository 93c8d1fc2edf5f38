"""Losses as surprises: what was paid less what was expected, in standard deviations.

This is all that `anneal` learns from, so its play does not depend on the losses' scale or level.
"""

import math
from typing import NamedTuple

import numpy as np

from bco_gym.inputs import Array
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import cell, fill

GAINS = 0.5 * 0.4 ** np.arange(6)  # of the running means that compete to predict the loss
STEADY = 3  # the one against which a rise is judged
RISE_EVIDENCE = 4.5
GRID = 64.0  # surprises are rounded to its inverse, which leaves no trace of the losses' rounding error


class Residuals(NamedTuple):
    levels: Array
    errors: Array  # each level's recent mean square error
    variance: Array
    least_deviation: Array  # a millionth of the largest seen
    last_size: Array
    rise: Array  # a CUSUM statistic


def new_residuals() -> Residuals:
    return Residuals(np.zeros(GAINS.size), np.zeros(GAINS.size), cell(), cell(1e-150), cell(), cell())


@kernel
def standardise(residuals: Residuals, difference: float) -> float:
    deviation = math.sqrt(residuals.variance[0]) + residuals.least_deviation[0]
    return float(np.rint(GRID * difference / deviation)) / GRID


@kernel
def expect(residuals: Residuals, loss: float) -> None:
    fill(residuals.levels, loss)


@kernel
def has_risen(residuals: Residuals, loss: float) -> bool:
    """Whether the last few losses show that their level has gone up."""
    excess = min(standardise(residuals, loss - residuals.levels[STEADY]), 3.0) - 1.0
    residuals.rise[0] = max(residuals.rise[0] + excess, 0.0)
    if residuals.rise[0] <= RISE_EVIDENCE:
        return False
    residuals.rise[0] = 0.0
    fill(residuals.levels[2:], residuals.levels[0])
    return True


@kernel
def surprise(residuals: Residuals, loss: float, seen: float, age: float) -> float:
    """Take in the `seen`-th loss, of which about the last age/6 set the standard deviation."""
    levels, errors, best = residuals.levels, residuals.errors, 0
    for k in range(levels.size):
        best = k if errors[k] < errors[best] * (1.0 - 1e-6) else best
    expected, variance = levels[best], residuals.variance[0]
    # One outlier must not deafen the learner. The limit grows with age, so that the bias vanishes.
    limit = (4.0 + math.sqrt(age)) * max(math.sqrt(variance), residuals.last_size[0]) if variance else math.inf
    residual = min(max(loss - expected, -limit), limit)
    residuals.last_size[0] = abs(residual)
    gain = 1.0 / min(seen - 1.0, 4.0 + age / 6.0)
    for k in range(levels.size):
        error = expected + residual - levels[k]
        errors[k] += max(gain, 0.02) * (error * error - errors[k])
        levels[k] += max(GAINS[k], 1.0 / seen) * error
    residuals.variance[0] += gain * (residual * residual - variance)
    residuals.least_deviation[0] = max(residuals.least_deviation[0], 1e-6 * math.sqrt(residuals.variance[0]))
    return standardise(residuals, residual)
