"""A running prediction of the loss, and the size of what it leaves.

A number fixed before the play can be taken from the loss without biasing a gradient's estimate.
"""

import math
from typing import NamedTuple

from bco_gym.agent import Problem
from bco_gym.inputs import Array
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import cell

MEMORY = 16.0  # in losses. It follows a jump soon, and adds a thirtieth to the variance of steady ones
PRIOR = 0.1  # of C: the residual that `typical_residual` counts before it has seen any


class RunningMean(NamedTuple):
    prediction: Array
    seen: Array  # how many losses
    squares: Array  # Σ residual²
    unit: float  # C, with the noise's scale added; it may be infinite


def new_running_mean(problem: Problem) -> RunningMean:
    return RunningMean(cell(), cell(), cell(), problem.bound + problem.noise or 1.0)


@kernel
def track(baseline: RunningMean, loss: float) -> float:
    """Move the prediction, and return the residual: 0 for the first loss, and at most 2C whatever the noise."""
    residual = min(max(loss - float(baseline.prediction[0]), -2.0 * baseline.unit), 2.0 * baseline.unit)
    baseline.seen[0] += 1.0
    baseline.prediction[0] += residual / min(baseline.seen[0], MEMORY)
    if baseline.seen[0] == 1.0:
        return 0.0
    baseline.squares[0] += residual * residual
    return residual


@kernel
def typical_residual(baseline: RunningMean) -> float:
    """The root mean square, over the whole run so far."""
    return math.sqrt(((PRIOR * baseline.unit) ** 2 + baseline.squares[0]) / max(baseline.seen[0], 1.0))
