"""Who plays: any learner does for as long as its lead over the fallback one allows. See docs/guarantee.md."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.domains.region import Region
from bco_gym.inputs import Array
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.records import Record
from bco_gym.numerics.sampling import uniform
from bco_gym.numerics.states import with_rows

from ..coordinates import Coordinates
from ..readings import FAILED, FIRST, WIDEST, Readings, clip_outlier, deviation, new_readings, raise_level, take_first
from . import fallback as learner
from .fallback import Fallback, fallback_regret, new_fallback

LEAST_CHANCE, RAMP = 0.001, 1e7  # γ and G: in round t the chance is at least γ·min(1, √(t/G))
ALLOWANCE = 2.0
MOST_COST_RATIO = 1000.0
FORCED, MOST_FORCED = 3.0, 0.5  # after S changes the chance is at least FORCED·√(S/t), as in switching bandits
LEVEL_RATE = 0.05


class Account(Record):
    """r is a loss less the level. The fallback learner's chance is a stake over what is left of the debt's limit."""

    caution: float  # the stake is caution·√Σr²/cost_ratio + max|r|
    credit: float  # the limit is ALLOWANCE·√Σr² + cost_ratio·credit·max|r|
    turn: float = 1.0  # the plays that one toss decides; with 0 the guard is off
    grace: float = FIRST  # plays before the first toss
    plays: float
    rounds: float  # t, counted from the first toss
    weights: float  # Σ1/p
    debt: float  # an estimate of what has been paid beyond the fallback learner
    squares: float  # Σr²
    largest: float  # max|r|
    tossed: float  # the chance at the last toss, if the fallback learner won it, and otherwise 0


class Guard(NamedTuple):
    account: Sequence[Account]
    chances: Array  # `tossed`, by slot
    readings: Readings
    fallback: Fallback


def new_guard(
    problem: Problem, rng: np.random.Generator, coordinates: Coordinates, start: Array, reach: float, **terms: float
) -> Guard:
    fallback = new_fallback(problem.domain, coordinates, start, reach)
    return Guard(Account.new(**terms), np.zeros(1), new_readings(problem, rng), fallback)


def with_slots(guard: Guard, slots: int) -> Guard:
    fallback = guard.fallback._replace(estimates=with_rows(guard.fallback.estimates, slots))
    return guard._replace(chances=with_rows(guard.chances, slots), fallback=fallback)


@kernel
def chance(account: Account, cost_ratio: float, changes: float) -> float:
    """p. It is 1 before the credit is used up, and no one round can then overdraw it."""
    root, largest, cost_ratio = math.sqrt(account.squares), account.largest, min(max(cost_ratio, 1.0), MOST_COST_RATIO)
    stake, credit = 1.0, cost_ratio * account.credit
    if largest > 0.0:
        stake = account.caution * root / cost_ratio + largest
        credit = ALLOWANCE * root + credit * largest - account.debt
    least = LEAST_CHANCE * min(math.sqrt(account.rounds / RAMP), 1.0)
    forced = min(FORCED * math.sqrt(changes / account.rounds), MOST_FORCED) / cost_ratio
    return float(max(stake / credit, least, forced)) if credit > stake else 1.0


@kernel
def takes_turn(guard: Guard, region: Region, slot: int, cost_ratio: float, changes: float, play: Array) -> bool:
    """Toss, and write the fallback learner's play if it wins.

    A `cost_ratio` above 1 says that its plays would cost more than usual. `changes` counts the times that the losses
    have changed. After each, a learner may settle on a wrong point, which only a distant play can show.
    """
    account, stream = guard.account[0], guard.readings.stream
    if account.turn > 0.0 and guard.readings.scale[0].count >= FIRST and account.plays >= account.grace:
        account.rounds += 1.0
        p = chance(account, cost_ratio, changes)
        account.weights += 1.0 / p
        if account.turn == 1.0 or account.plays % account.turn == 0.0:
            account.tossed = p if uniform(stream) < p else 0.0
    account.plays += 1.0
    guard.chances[slot] = account.tossed
    if account.tossed:
        learner.ask(guard.fallback, region, stream, slot, account.tossed, account.weights / account.rounds**2, play)
    return account.tossed > 0.0


@kernel
def enter(guard: Guard, slot: int, loss: float) -> None:
    """Account for a loss, whoever played. A failure counts as the worst loss so far."""
    account, scale, p = guard.account[0], guard.readings.scale[0], guard.chances[slot]
    if scale.count < FIRST:
        if loss != FAILED:
            take_first(guard.readings, loss)
        return
    r = unclipped = account.largest
    if loss != FAILED:
        unclipped = deviation(guard.readings, loss)
        r = clip_outlier(scale, loss, unclipped, account.largest)
        raise_level(scale, max(LEVEL_RATE, 1.0 / scale.count) * r)
    staked = min(max(r, -account.largest), account.largest)
    account.debt += staked - staked / p if p else staked
    account.debt -= min(account.debt, 0.0) / scale.count  # an old lead fades
    account.squares += r * r
    account.largest = max(account.largest, abs(r))
    if p:
        learner.tell(guard.fallback, slot, unclipped)


def guarantee(problem: Problem, coordinates: Coordinates, guard: Guard, most_cost_ratio: float) -> float | None:
    """The theorem of docs/guarantee.md."""
    account, domain = guard.account[0], problem.domain
    if problem.horizon is None or problem.bound == math.inf or (domain.finite and not problem.linear):
        return None
    plays = problem.horizon * problem.queries
    debt = (
        account.grace + ALLOWANCE * math.sqrt(plays) + most_cost_ratio * account.credit + math.sqrt(RAMP) / LEAST_CHANCE
    )
    fallback = fallback_regret(domain, coordinates, guard.fallback, plays, (plays + RAMP) / LEAST_CHANCE)
    return float(WIDEST * problem.bound * (debt + fallback) / problem.queries) if account.turn else None
