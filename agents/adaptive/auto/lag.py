"""Which act the loss that `observe` is given belongs to.

A live system that declares no delay may have its answers late by mistake, which would leave nothing to learn from. So
at first the changes in the losses are regressed on the changes in the plays, at each lag. A lag's *evidence* is the
log-likelihood of its predictions, less that of predicting no change. The density has heavy tails and follows the size
of recent changes, so no outlier or distant play can add much.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.compiled_agent import most_in_flight
from bco_gym.inputs import Array
from bco_gym.numerics.jit import kernel, large_kernel
from bco_gym.numerics.linalg import add_scaled, copy, dot, set_sum
from bco_gym.numerics.records import Record

from .least_squares import Design, absorb, new_design, noise_share

LOST = -math.inf  # stands for a loss that was not measured
MOST_LAG, LOOKING = 40, 2000  # the longest lag that it looks for, and in how many of the first acts
HELD = 72  # acts, whose answers the search hears again when a lag is found
CLEARER, SETTLED = 9.0, 25.0  # the lead in evidence at which it adopts a lag, and at which it stops looking
SCEPTICISM = 0.025  # added to the first with each act, since a real lag shows while the plays are still wide
PRIOR = 4.0  # what the slope, and the curvature, may add to the loss across the usual plays, over the noise
SIZE_RATE = 0.1  # of the geometric mean of the changes
NEAR, POWER = 2.0, 1.5  # the density of a miss is (1 + (miss/(NEAR × that mean))²)^−POWER: Student's t
LARGEST_CHANGE, ABSURD = 5.0, 300.0  # times that mean: the most that a change counts for, and one that is ignored


class Timing(Record):
    acts: float
    delay: float
    looks_until: float  # this many acts
    noted: float  # the changes of play that the regressions have had
    change: float  # the geometric mean of the losses' recent changes


class Lag(NamedTuple):
    timing: Sequence[Timing]
    losses: Array  # by the slot of the act after which each came; acts take these slots in rotation
    design: Design  # one for all lags
    last: Array  # the last play's features
    changes: Array  # the features' changes and their gains, by slot
    gains: Array
    fits: Array  # by lag, like the rest
    misses: Array
    evidence: Array


def new_lag(problem: Problem, size: int, width: float) -> Lag:
    """For plays about `width` from the start. A problem with a horizon comes from a harness, which states any delay."""
    slots = most_in_flight(problem) if problem.longest_delay else HELD
    looks = problem.horizon is None and not (problem.longest_delay or problem.reactive or problem.constraints)
    looks &= problem.memory == 1 and not problem.switching_cost
    timing = Timing.new(delay=slots - 1 if problem.longest_delay else 0, looks_until=LOOKING * looks)
    rows, columns = slots * looks, (size + 1) * looks
    prior = PRIOR * np.diag(np.append(np.full(size, 1 / width), 2 / width**2)[:columns])
    lags = (MOST_LAG + 1) * looks
    regressions = *np.zeros((2, rows, columns)), np.zeros((lags, columns)), *np.zeros((2, lags))
    return Lag(timing, np.zeros(slots), new_design(prior), np.zeros(columns), *regressions)


@kernel
def slot_of(lag: Lag, acts_ago: float) -> int:
    return int(lag.timing[0].acts - 1.0 - acts_ago) % lag.losses.size


@kernel
def is_looking(lag: Lag) -> bool:
    return lag.timing[0].acts < lag.timing[0].looks_until


@large_kernel
def note_play(lag: Lag, play: Array, start: Array) -> None:
    design, slot, offset = lag.design, slot_of(lag, 0.0), lag.design.features[: play.size]
    set_sum(offset, play, -1.0, start)
    design.features[play.size] = 0.5 * dot(offset, offset)
    add_scaled(design.features, -1.0, lag.last)
    add_scaled(lag.last, 1.0, design.features)
    absorb(design, 1.0, noise_share(design, 1.0), 1.0)
    copy(lag.changes[slot], design.features)
    copy(lag.gains[slot], design.gain)
    lag.timing[0].noted += 1.0


@large_kernel
def finds_delay(lag: Lag, unit: float) -> bool:
    """True if the losses are shown to answer other acts than it had supposed. The delay is then theirs.

    `unit` is the size of an ordinary change in the losses, or 0 if that is not known yet.
    """
    timing, now, before = lag.timing[0], lag.losses[slot_of(lag, 0.0)], lag.losses[slot_of(lag, 1.0)]
    known, supposed = math.isfinite(now) and math.isfinite(before), int(timing.delay)
    timing.change = (timing.change or unit) if unit else 0.0
    known = known and abs(now - before) <= ABSURD * timing.change
    change = _clipped(timing, now - before) if known else 0.0
    near, best, most = NEAR * timing.change, supposed, 0.0
    for ago in range(min(MOST_LAG + 1, int(timing.noted)) if near else 0):
        fit, features = lag.fits[ago], lag.changes[slot_of(lag, ago)]
        miss = change - known * dot(fit, features)
        lag.evidence[ago] += POWER * math.log((1.0 + (change / near) ** 2) / (1.0 + (miss / near) ** 2))
        # Fitted a round late: two changes in a row share a loss, so one would foretell the other at any lag.
        add_scaled(fit, lag.misses[ago], lag.gains[slot_of(lag, ago + 1)])
        lag.misses[ago] = change - known * dot(fit, features)
        if ago != supposed and lag.evidence[ago] > most:
            best, most = ago, lag.evidence[ago]
    if lag.evidence[supposed] > most + SETTLED:
        timing.looks_until = 0.0
    if most <= max(lag.evidence[supposed], 0.0) + CLEARER + SCEPTICISM * timing.noted:
        return False
    timing.delay = best
    return True


@kernel
def _clipped(timing: Timing, change: float) -> float:
    size = timing.change
    if change == 0.0:
        return 0.0
    ratio = min(abs(change) / size, LARGEST_CHANGE)
    timing.change *= max(ratio, 1e-3) ** SIZE_RATE
    return math.copysign(ratio * size, change)
