"""How much of the past the model keeps: more while the losses stay as it expects, and less when they do not."""

import math

from bco_gym.numerics.jit import kernel
from bco_gym.numerics.records import Record

from .model import Moments

LEAST_MEMORY = 3.0  # times d + 2
MEMORY_GROWTH = 0.15  # the memory is also at least this times t^(2/3), so that no adversary keeps it chasing
FORGETTING = 0.52  # plays lost a round on a curved loss, which a quadratic fits only nearby,
CURVED = 2.0  # and half as many if the curvature is this multiple of the damping
MISFIT_FORGETTING = 0.05  # of the memory a round, if the curvature shows as much as the noise does
QUIETER = 2.3  # if the noise's variance falls by more than this, earlier plays keep the errors that they had
NOISE_MEMORY = 0.45  # the variance is measured over this share of the memory or, after two changes, of all plays
RISE, REWIND = 6.5, 12.0  # the n-th time that a CUSUM of the residuals passes RISE, the memory is cut by 1 + REWIND/n
LOUDEST = 30.0  # variances, the most that one squared residual counts for
TEMPERED = 1000.0  # plays, after which the fit takes residuals twice as large
LOUD, ALARM = 6.0, 70.0  # a CUSUM of what they exceed the first by, once it passes the second, shows a change,
NOTABLE, SETTLED = 0.15, 10.0  # if they are this share of the level's whole fall, or the memory this many least ones
SUSPICION, FITTED = 25.0, 4.0  # a lower alarm, which counts once the fit has had this many least memories


class Changes(Record):
    plays: float
    restarts: float
    since_restart: float
    loudest: float  # the variance that the fit's errors were last measured against
    rise: float
    rewinds: float
    alarm: float


@kernel
def least_memory(changes: Changes, rank: int) -> float:
    return float(max(LEAST_MEMORY * (rank + 2), MEMORY_GROWTH * changes.plays ** (2.0 / 3.0)))


@kernel
def forget(changes: Changes, moments: Moments, h: float, damping: float, rank: int) -> float:
    """Count one more play, and return the factor by which the evidence of earlier ones is to be divided."""
    least, variance = least_memory(changes, rank), moments.variance
    curved = h * h / (h * h + (CURVED * damping) ** 2 + 1e-300)
    steady = 1.0 + FORGETTING * curved / moments.memory
    quieter = max(changes.loudest / (QUIETER * variance), 1.0)
    changes.loudest = min(max(changes.loudest, variance), QUIETER * variance)
    sudden = 1.0 + MISFIT_FORGETTING * (h * moments.spread / rank) ** 2 / (variance * rank)
    if changes.rise > RISE and not changes.restarts:  # somewhere else may now be better: a wider posterior will look
        changes.rise, changes.rewinds = 0.0, changes.rewinds + 1.0
        sudden *= 1.0 + REWIND / changes.rewinds
    factor = steady * quieter * min(sudden, max(moments.memory / least, 1.0))
    moments.memory = max(moments.memory / factor, min(least, moments.memory)) + 1.0
    return float(factor)


@kernel
def watch_rise(changes: Changes, standard_residual: float) -> None:
    changes.rise = max(changes.rise + min(standard_residual, 3.0) - 1.0, 0.0)


@kernel
def tempered(changes: Changes, moments: Moments, residual: float) -> float:
    """One step into a steep wall must not undo the fit. The limit grows, so that in time rare losses count in full."""
    limit = math.sqrt(LOUDEST * moments.variance) * (1.0 + changes.plays / TEMPERED)
    return float(min(max(residual, -limit), limit))


@kernel
def measure_noise(changes: Changes, moments: Moments, residual: float, least_variance: float) -> None:
    """Once the losses have changed twice, a quiet stretch may be a lure, so the noise is measured over far longer."""
    square, changes.since_restart = residual * residual, changes.since_restart + 1.0
    loudness = min(square / moments.variance, LOUDEST)
    changes.alarm = max(changes.alarm + loudness - LOUD, 0.0)
    memory = 8.0 + NOISE_MEMORY * (changes.plays if changes.restarts > 1.0 else moments.memory)
    moments.variance *= 1.0 + (loudness - 1.0) / min(changes.since_restart + 1.0, memory)
    moments.variance = max(moments.variance, least_variance)
    moments.recent_variance += 0.1 * (square - moments.recent_variance)


@kernel
def may_have_changed(changes: Changes, rank: int) -> bool:
    return changes.alarm > SUSPICION and changes.since_restart > FITTED * least_memory(changes, rank)


@kernel
def has_changed(changes: Changes, moments: Moments, improvement: float, rank: int) -> bool:
    """Whether several residuals have been far too large, and are not just the misfit of a converging search."""
    if changes.alarm <= ALARM:
        return False
    changes.alarm = 0.0
    settled = moments.memory > SETTLED * least_memory(changes, rank)
    return settled or math.sqrt(moments.recent_variance) > NOTABLE * abs(improvement)
