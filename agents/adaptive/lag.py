"""Which act the loss that `observe` is given belongs to.

A problem may declare its delay. One that declares nothing may have its answers late by mistake, which would leave
nothing to learn from. So at first the changes in the losses are regressed on the changes in the plays, at each lag.
The regressions have the same plays, and so share the O(d²) part of recursive least squares.

A lag's *evidence* is the log-likelihood of its predictions, less that of predicting no change. The density has heavy
tails and follows the size of recent changes, so no wild reading or distant play can add much.
"""

import math
from typing import NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.compiled_agent import most_in_flight
from bco_gym.inputs import Array
from bco_gym.numerics.jit import kernel, large_kernel
from bco_gym.numerics.linalg import add_scaled, cell, copy, dot, fill, set_scaled

from .bowl import Bowl, absorb, new_bowl, predict
from .readings import Readings, is_ready

LOST = -math.inf  # stands for a loss that was not measured
MOST_LAG, LISTENING = 40, 2000  # the longest lag that it looks for, and in how many of the first acts
CLEARER, SETTLED = 10.0, 25.0  # the lead in evidence at which it adopts a lag, and at which it stops looking
BROADER = 1.5  # the prior's standard deviations, as a multiple of the search's
SIZE_GAIN = 0.1  # of the geometric mean of the changes
NEAR, POWER = 2.0, 1.5  # the density of a miss is (1 + (miss/(NEAR × that mean))²)^−POWER: Student's t
WILD_CHANGE = 5.0  # times that mean, the largest change that is believed


class Lag(NamedTuple):
    slots: int  # acts take this many in rotation
    acts: Array
    delay: Array
    listening: Array  # until this many acts
    noted: Array  # the changes of play that the regressions have had
    size: Array  # the geometric mean of the losses' recent changes
    losses: Array  # by the slot of the act after which each came
    design: Bowl  # its `usual` is the last play
    features: Array  # by slot, like the next
    gains: Array
    fits: Array  # by lag, like the next two
    misses: Array
    evidence: Array


def new_lag(problem: Problem, bowl: Bowl) -> Lag:
    listens = problem.bound == math.inf and not (problem.delay or problem.reactive)
    slots = MOST_LAG + 2 if listens else most_in_flight(problem)
    root = BROADER * bowl.prior.root[: len(bowl.root) * listens]
    design = new_bowl(bowl.prior._replace(root=root), bowl.anchor)
    delay, listening = cell(0 if listens else slots - 1), cell(LISTENING * listens)
    regressions = *np.zeros((3, slots * listens, bowl.fit.size)), *np.zeros((2, slots * listens))
    return Lag(slots, cell(), delay, listening, cell(), cell(), np.zeros(slots), design, *regressions)


@kernel
def slot_of(lag: Lag, acts_ago: float) -> int:
    return int(lag.acts[0] - 1.0 - acts_ago) % lag.slots if lag.slots > 1 else 0


@large_kernel
def note_play(lag: Lag, point: Array) -> None:
    design, slot = lag.design, slot_of(lag, 0.0)
    predict(design, point)
    add_scaled(design.usual, 1.0, design.features)
    share = absorb(design, 1.0, 1.0, 1.0)
    copy(lag.features[slot], design.features)
    set_scaled(lag.gains[slot], share * share, design.by_feature[0])
    lag.noted[0] += 1.0


@large_kernel
def finds_delay(lag: Lag, readings: Readings) -> bool:
    """True if the losses are shown to answer other acts than it had supposed. The delay is then theirs."""
    if not is_ready(readings):  # which has yet to tell how large an ordinary change is
        _forget(lag)
    now, before = lag.losses[slot_of(lag, 0.0)], lag.losses[slot_of(lag, 1.0)]
    known, supposed = math.isfinite(now) and math.isfinite(before), int(lag.delay[0])
    change = _believed(lag, readings, now - before) if known else 0.0
    near, best, most = NEAR * lag.size[0], supposed, 0.0
    for ago in range(min(MOST_LAG + 1, int(lag.noted[0])) if near else 0):
        fit, features = lag.fits[ago], lag.features[slot_of(lag, ago)]
        miss = change - known * dot(fit, features)
        lag.evidence[ago] += POWER * math.log((1.0 + (change / near) ** 2) / (1.0 + (miss / near) ** 2))
        # Fitted a round late: two changes in a row share a loss, so one would foretell the other at any lag.
        add_scaled(fit, lag.misses[ago], lag.gains[slot_of(lag, ago + 1)])
        lag.misses[ago] = change - known * dot(fit, features)
        if ago != supposed and lag.evidence[ago] > most:
            best, most = ago, lag.evidence[ago]
    if lag.evidence[supposed] > most + SETTLED:
        lag.listening[0] = 0.0
    if most <= max(lag.evidence[supposed], 0.0) + CLEARER:
        return False
    lag.delay[0] = best
    return True


@large_kernel
def _forget(lag: Lag) -> None:
    lag.noted[0] = lag.size[0] = 0.0
    fill(lag.misses, 0.0)
    fill(lag.evidence, 0.0)
    for i in range(len(lag.design.root)):
        copy(lag.design.root[i], lag.design.prior.root[i])
    for i in range(len(lag.fits)):
        fill(lag.fits[i], 0.0)


@kernel
def _believed(lag: Lag, readings: Readings, change: float) -> float:
    size = lag.size[0] = lag.size[0] or readings.unit[0]
    if size == 0.0 or change == 0.0:
        return 0.0
    ratio = min(abs(change) / size, WILD_CHANGE)
    lag.size[0] *= max(ratio, 1e-3) ** SIZE_GAIN
    return math.copysign(ratio * size, change)
