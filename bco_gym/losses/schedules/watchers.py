"""The built-in reactive adversaries. They share one state and one pair of kernels, so a learner compiles once."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ...domains.base import Domain, checked_domain
from ...inputs import Array, positive, unknown
from ...numerics.jit import kernel
from ...numerics.linalg import cell, dot, fill, norm, set_scaled, set_sum
from ...numerics.sampling import Stream, new_stream, sample_sphere, uniform
from .reactive import CompiledAdversary, Reactive

TACTICS = ("ambush", "chase", "blind-spot", "echo")
AMBUSH, CHASE, BLIND_SPOT, ECHO = range(len(TACTICS))

# Lengths are in units of the domain's radius.
SETTLED = 0.15  # the standard deviation of plays that have settled
ESCAPED, CAUGHT = -0.3, 0.5  # positions along the truth, at which a chase falls quiet and loud
UNEXPLORED = 0.3  # a coordinate's standard deviation, times √d
EARLIEST = 0.5  # of an ambush's patience
_LEAST_VARIANCE = 1e-12  # times a random lot for each coordinate, which breaks ties
_NUDGE = 1e-3  # decides where an ambush points if the plays are at the centre


class Plan(NamedTuple):
    tactic: int
    lure: float
    truth: float
    noise: float
    gain: float  # of the running means
    patience: float


class Watch(NamedTuple):
    plan: Plan
    center: Array
    radius: float
    lots: Array
    stream: Stream
    aim: Array  # a unit vector, along which the truth rises and the lure falls
    play: Array  # these three are about the centre, in radii
    mean: Array
    variance: Array
    rounds: Array
    loud: Array


@kernel
def choose(watch: Watch, out: Array) -> None:
    plan = watch.plan
    watch.rounds[0] += 1.0
    loud = plan.truth + math.copysign(plan.noise, uniform(watch.stream) - 0.5)
    if plan.tactic == ECHO:
        fill(out, plan.truth * dot(watch.aim, watch.play))
    elif plan.tactic == BLIND_SPOT:
        set_scaled(out, -plan.lure, watch.aim)
        spot = least_explored(watch)
        if watch.variance[spot] * out.size < UNEXPLORED**2:
            fill(out, 0.0)
            out[spot] = math.copysign(1.0, watch.aim[spot]) * loud
    else:
        set_scaled(out, loud if watch.loud[0] else -plan.lure, watch.aim)


@kernel
def see(watch: Watch, x: Array) -> None:
    gain = watch.plan.gain
    set_sum(watch.play, x, -1.0, watch.center)
    set_scaled(watch.play, 1.0 / watch.radius, watch.play)
    spread = 0.0
    for i in range(x.size):
        deviation = watch.play[i] - watch.mean[i]
        watch.mean[i] += gain * deviation
        watch.variance[i] += gain * (deviation * deviation + watch.lots[i] - watch.variance[i])
        spread += watch.variance[i]
    if watch.plan.tactic == AMBUSH and not watch.loud[0]:
        if watch.rounds[0] >= watch.plan.patience * (EARLIEST if spread < SETTLED**2 else 1.0):
            spring(watch)
    elif watch.plan.tactic == CHASE:
        watch.loud[0] = dot(watch.aim, watch.mean) > (ESCAPED if watch.loud[0] else CAUGHT)


@kernel
def least_explored(watch: Watch) -> int:
    spot = 0
    for i in range(watch.variance.size):
        spot = i if watch.variance[i] < watch.variance[spot] else spot
    return spot


@kernel
def spring(watch: Watch) -> None:
    """Turn on the mean play."""
    set_sum(watch.aim, watch.mean, _NUDGE, watch.aim)
    set_scaled(watch.aim, 1.0 / norm(watch.aim), watch.aim)
    watch.loud[0] = 1.0


class Watcher(CompiledAdversary):
    kernels = (choose, see)

    def __init__(self, rng: np.random.Generator, center: Array, radius: float, plan: Plan) -> None:
        stream, aim = new_stream(rng), np.zeros(center.size)
        sample_sphere(aim, stream)
        lots = _LEAST_VARIANCE * np.array([uniform(stream) for _ in aim])
        play, mean, variance = np.zeros((3, center.size))
        loud = cell(plan.tactic == CHASE)
        super().__init__(Watch(plan, center.copy(), radius, lots, stream, aim, play, mean, variance, cell(), loud))


class Watching(Reactive):
    """A compiled adversary that follows the running mean and variance of the plays. The seed draws a unit vector θ.

    It is either quiet, with the value −`lure`·θ, or loud, with (`truth` ± `noise`)·θ by a fair coin.

    Args:
        tactic: "ambush" is quiet until the plays have settled, and then loud for good, with θ turned to point at
            them. "chase" is loud until the plays have escaped, and quiet until they are back. "blind-spot" is loud
            along the least explored coordinate alone, and quiet while all are explored. "echo" is one number, for
            `offsets`: `truth` times θ·(the last play − the centre), over the domain's radius.
        memory: About how many plays its running means hold.
        patience: The round at which an ambush comes in any case. None comes before half of that.
    """

    def __init__(
        self,
        tactic: str,
        domain: Domain,
        *,
        truth: float,
        lure: float = 0.0,
        noise: float = 0.0,
        memory: float = 100.0,
        patience: float = 1000.0,
    ) -> None:
        if tactic not in TACTICS:
            raise unknown("tactic", tactic, TACTICS)
        checked_domain(domain)
        plan = Plan(
            TACTICS.index(tactic),
            positive("lure", lure, or_zero=True),
            positive("truth", truth, or_zero=True),
            positive("noise", noise, or_zero=True),
            min(1 / positive("memory", memory), 1.0),
            positive("patience", patience),
        )
        # Libraries differ in the last bits, and an id has one fingerprint on every machine.
        center, radius = domain.center.round(12) + 0.0, round(domain.radius + 1e-9, 10)
        watcher = partial(Watcher, center=center, radius=radius, plan=plan)
        super().__init__(watcher, 1 if plan.tactic == ECHO else domain.dim, max(plan.lure, plan.truth + plan.noise))
