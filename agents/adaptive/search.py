"""`auto`'s search: Thompson sampling from a bowl that forgets when it is shown to be wrong. See docs/auto.md."""

import math
from typing import NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.domains.region import POLYTOPE, project
from bco_gym.inputs import Array
from bco_gym.numerics.active_set import Foothold, new_foothold, walk_again
from bco_gym.numerics.jit import kernel, large_kernel
from bco_gym.numerics.linalg import add_scaled, cell, combine_rows, copy, fill, move_towards, norm, set_sum
from bco_gym.numerics.sampling import Stream, new_stream, sample_normal, uniform

from .bowl import Bowl, Prior, absorb, begin_again, concavity, curved_part, curved_share, new_bowl, predict, propose
from .duel import Duel, enter, has_won, new_duel
from .ground import Ground, embed
from .readings import FAILED, FIRST, Readings, believe, deviation, is_ready, new_readings, raise_level, take_first
from .slope import SlopeWatch, forget_slopes, new_slope_watch, rounds_to_notice
from .wall import Wall, forget_wall, leap, meet_wall, new_wall

DRAW, PROBE, OWED_PROBE, REPLAY = range(4)  # what a play is for
FIRST_AGE, LEAST_AGE = 5.5, 0.07  # the age is at least FIRST_AGE·d, and LEAST_AGE·t^(2/3)
FORGETTING = 0.15, 1.7  # the s-th play weighs as s to a power: the first, and the second times the curved share
QUIETER = 3.0  # if the noise's variance falls by more than this, earlier plays keep the errors that they had
NOISE_MEMORY, RECENT_GAIN = 0.25, 0.1  # the noise is measured over this share of all plays, and also with this gain
FIRST_GAIN, SETTLING = 0.5, 0.5  # the level's gain, and how much its inverse grows a round
LEAST_GAIN = 0.45  # that gain is at least this, over √age,
DRIFT_MEMORY, DRIFTED, DRIFT_SCALE = 0.8, 3.0, 10.0  # and more if the square of the surprises' running mean is large
RISE_EVIDENCE = 4.5  # a CUSUM of the surprises that passes this calls for a burst of probes
PRESSED_SHARE = 0.5  # of the plays, while probes are owed or a challenger is being tested
MOST_SURPRISE = 3.0  # in standard deviations, for that test
FAILURE, FAILURE_RISE = 2.4, 1.5  # a failure is fitted as this many typical surprises, and tested as this many
STALE = 4.0  # a curvature this many standard errors below 0 shows that the fit mixes old losses with new
MISFIT = 2.0  # the error of the bowl at a distant point, as a multiple of its curved part
HEAVY_TAIL = 0.005  # with no bound declared and this share of readings wild, a bad surprise counts at most
CAP = 0.6, 25.0, 0.01  # what was expected, and 0.6 + 25/age + 0.01√t of the good ones, which such a tail leaves alone
GOOD_GAIN = 0.02  # of their running mean
FLUKE = 1e-4  # a streak of wild readings that is less likely than this means that the level has moved
CALM, FALSE_START = 0.01, 40  # if early losses keep within this share of a typical surprise, the first ones were wild
WILD_FIRST = 20.0  # one of the first readings that is this many units out is dropped: even tamed, it would mislead
WIDENING = 1.5  # of the draws, after each trial that fails before anything is known
LEAP = 0.4  # the length of a leap over a wall, as a share of a draw from the Gaussian that fills the domain
WARM_UP = 20  # plays before the first probe


class Probing(NamedTuple):
    rate: float  # a probe comes with chance rate/√t,
    burst: float  # and this many are owed after a rise in the losses
    width: float  # as a share of the Gaussian that fills the domain


class Search(NamedTuple):
    ground: Ground
    probing: Probing
    rewinds: bool
    start: Array  # the first play, in the user's coordinates; empty if it is drawn
    home: Array  # the start or the centre, on the ground
    stream: Stream
    readings: Readings
    bowl: Bowl
    slope: SlopeWatch
    duel: Duel
    wall: Wall
    foothold: Foothold  # the last draw, in a polytope
    first_points: Array
    t: Array  # the plays asked
    age: Array  # the rounds of evidence that the fit is taken to rest on
    recent: Array  # the noise's variance in the last few rounds
    loudest: Array  # the variance that the fit's errors were last measured against
    gain: Array  # of the level
    drift: Array
    rise: Array
    owed: Array
    good: Array  # the usual size of a good surprise
    calm: Array  # early losses in a row that have barely differed
    widening: Array  # of the draws, while they fail before anything is known
    roles: Array  # these three are by slot
    played: Array
    normals: Array


def new_search(
    problem: Problem, rng: np.random.Generator, ground: Ground, prior: Prior, probing: Probing, home: Array
) -> Search:
    rank, size = problem.domain.rank, home.size
    return Search(
        ground,
        probing,
        rewinds=True,
        start=np.zeros(0),
        home=home,
        readings=new_readings(problem, rng),
        stream=new_stream(rng),
        bowl=new_bowl(prior, home),
        slope=new_slope_watch(rank),
        duel=new_duel(size),
        wall=new_wall(size),
        foothold=new_foothold(ground.region.facets),
        first_points=np.zeros((FIRST, size)),
        age=cell(FIRST_AGE * rank),
        gain=cell(FIRST_GAIN),
        widening=cell(1.0),
        good=cell(1.0),
        roles=np.zeros(1),
        played=np.zeros((1, size)),
        normals=np.zeros((1, rank + 1)),
        **{name: cell() for name in ("t", "recent", "loudest", "drift", "rise", "owed", "calm")},
    )


@kernel
def ask(search: Search, slot: int, x: Array) -> None:
    played, normal = search.played[slot], search.normals[slot]
    search.t[0] += 1.0
    search.roles[slot] = role = choose_role(search)
    sample_normal(normal, search.stream)
    if role == DRAW:
        earned = propose(played, search.bowl, normal, search.readings.seen[0])
        if search.readings.seen[0] > WARM_UP:
            search.bowl.earned[0] = earned
        elif not is_ready(search.readings):
            move_towards(played, search.bowl.anchor, search.widening[0])
    else:
        challenge(played, search, role, normal)
    if role == DRAW and search.ground.region.kind == POLYTOPE:
        walk_again(search.foothold, search.ground.region.facets, played, False)
        copy(played, search.foothold.point)
    else:
        project(played, search.ground.region)
    embed(x, search.ground, played)
    if search.t[0] == 1.0 and search.start.size:
        copy(played, search.home)
        copy(x, search.start)


@kernel
def choose_role(search: Search) -> int:
    """Turns come at random, so that no pattern in the losses can line up with them."""
    duel, lot = search.duel, uniform(search.stream)
    pressed = duel.granted[0] > 0.0 or search.owed[0] > 0.0
    chosen = lot < PRESSED_SHARE if pressed else lot * lot * search.t[0] < search.probing.rate**2
    if not chosen or duel.waiting[0] or search.readings.seen[0] <= WARM_UP or search.probing.rate == 0.0:
        return DRAW
    return REPLAY if duel.granted[0] else OWED_PROBE if pressed else PROBE


@large_kernel
def challenge(played: Array, search: Search, role: int, normal: Array) -> None:
    if role == REPLAY:
        search.duel.granted[0] = 0.0
        copy(played, search.duel.challenger)
        return
    search.owed[0] = max(search.owed[0] - 1.0, 0.0)
    combine_rows(played, search.ground.filling, normal[:-1])
    if search.wall.due[0]:
        leap(played, search.wall, LEAP * norm(played))
        add_scaled(played, 1.0, search.bowl.anchor)
        add_scaled(played, 1.0, search.bowl.usual)
    else:
        set_sum(played, search.home, search.probing.width, played)


@kernel
def tell(search: Search, slot: int, loss: float) -> None:
    duel, role, played = search.duel, search.roles[slot], search.played[slot]
    if search.readings.seen[0] < FALSE_START and not search.readings.real:
        check_start(search, loss)
    if not is_ready(search.readings):
        begin(search, played, loss)
    elif role == PROBE:
        overhear(search, played, loss)
    elif role != DRAW:  # timed by the losses, so fitting it would give one kind of round too much weight
        enter(duel, played, loss, role == REPLAY)
    elif duel.waiting[0] and has_won(duel, search.readings, loss, search.bowl.variance[0]):
        restart(search, duel.challenger, duel.loss[0])
    else:
        duel.before[0], variance = loss, search.bowl.variance[0]
        residual = learn(search, played, loss, False)
        watch_level(search, FAILURE_RISE if loss == FAILED else residual / math.sqrt(variance + 1e-300), loss)
        watch_fit(search, residual, search.normals[slot])


@large_kernel
def check_start(search: Search, loss: float) -> None:
    """Begin afresh if most of the first readings turn out to have been wild, as from a cold cache."""
    readings = search.readings
    calm = 0.0 < abs(loss - readings.last[0]) < CALM * readings.typical[0] * readings.unit[0]
    search.calm[0] = search.calm[0] + 1.0 if calm else 0.0
    if search.calm[0] >= FIRST:
        begin_afresh(search)


@large_kernel
def begin_afresh(search: Search) -> None:
    """Forget the losses' level and scale, as well as the fit."""
    readings = search.readings
    restart(search, search.home, 0.0)
    readings.seen[0] = readings.unit[0] = readings.least_typical[0] = readings.doubted[0] = 0.0
    search.bowl.variance[0] = search.recent[0] = search.loudest[0] = search.bowl.earned[0] = 0.0
    readings.typical[0] = search.good[0] = 1.0


@large_kernel
def overhear(search: Search, point: Array, loss: float) -> None:
    """Learn from a play that was not drawn from the bowl, and let it challenge the search."""
    if not is_ready(search.readings):
        begin(search, point, loss)
    elif loss != FAILED:
        if search.probing.rate > 0.0:
            enter(search.duel, point, loss, False)
        learn(search, point, loss, True)


@large_kernel
def begin(search: Search, point: Array, loss: float) -> None:
    """Hold the first readings until a wild one among them can be told. While trials fail, look further afield."""
    readings = search.readings
    if loss == FAILED:
        search.widening[0] = min(WIDENING * search.widening[0], 1.0 / math.sqrt(search.bowl.prior.square_width))
        return
    if search.widening[0] > WIDENING:
        copy(search.bowl.anchor, point)
    search.widening[0], search.duel.before[0] = 1.0, loss
    copy(search.first_points[int(readings.seen[0])], point)
    take_first(readings, loss)
    for i in range(FIRST if is_ready(readings) else 0):
        if readings.real or not abs(readings.first[i] - readings.level[0]) > WILD_FIRST * readings.unit[0] > 0.0:
            learn(search, search.first_points[i], readings.first[i], False)


@large_kernel
def learn(search: Search, point: Array, loss: float, distant: bool) -> float:
    """Fit one loss, and return its residual."""
    bowl, readings, variance = search.bowl, search.readings, search.bowl.variance[0]
    # Nothing is fitted until two losses differ, nor to a live reading that is stuck, as in an outage.
    if loss == readings.level[0] and not (readings.unit[0] and readings.real):
        return 0.0
    expected, credence = predict(bowl, point), 1.0
    if distant and variance > 0.0:
        credence = 1.0 / (1.0 + (MISFIT * curved_part(bowl)) ** 2 / variance)
    weight = credence * credence
    if loss == FAILED:  # the level and the usual play remain those of the trials that succeed
        surprise = max(FAILURE * readings.typical[0] - expected, 0.0)
        meet_wall(search.wall, bowl.features[: point.size], search.stream)
        search.owed[0] = max(search.owed[0], search.wall.due[0])
    else:
        surprise = believe(readings, loss, deviation(readings, loss) - expected, abs(expected), weight)
        if not readings.real and readings.doubted[0] > HEAVY_TAIL * readings.seen[0]:
            cap = CAP[0] + CAP[1] / search.age[0] + CAP[2] * math.sqrt(readings.seen[0])
            surprise = min(surprise, cap * search.good[0] + abs(expected))
        if surprise < 0.0:
            search.good[0] += max(GOOD_GAIN, 2.0 / readings.seen[0]) * (-surprise - search.good[0])
        add_scaled(bowl.usual, weight * search.gain[0], bowl.features)
        raise_level(readings, weight * search.gain[0] * (expected + surprise))
    forgetting = 1.0
    if variance > 0.0:
        forgetting += (FORGETTING[0] + FORGETTING[1] * curved_share(bowl)) / search.age[0]
        forgetting *= max(search.loudest[0] / (QUIETER * variance), 1.0)
        search.loudest[0] = min(max(search.loudest[0], variance), QUIETER * variance)
    residual = absorb(bowl, surprise, credence, forgetting)
    search.age[0] += 1.0
    memory = min(max(readings.seen[0] - FIRST, 1.0), FIRST - 1.0 + NOISE_MEMORY * readings.seen[0])
    bowl.variance[0] += (residual * residual - weight * variance) / memory
    return residual


@kernel
def watch_level(search: Search, surprise: float, loss: float) -> None:
    """If the losses rise, something has changed, and somewhere else may now be better."""
    readings, bowl = search.readings, search.bowl
    streak = readings.streak[0]
    moved = abs(streak) > 1.0 and (readings.doubted[0] / readings.seen[0]) ** abs(streak) < FLUKE
    search.rise[0] = max(search.rise[0] + min(surprise, MOST_SURPRISE) - 1.0, 0.0)
    if search.rise[0] > RISE_EVIDENCE or (moved and streak > 0.0):
        search.rise[0], search.owed[0] = 0.0, search.probing.burst
    if moved and loss != FAILED:
        add_scaled(bowl.usual, 1.0 - search.gain[0], bowl.features)
        readings.level[0], readings.streak[0], search.gain[0] = loss, 0.0, FIRST_GAIN


@kernel
def watch_fit(search: Search, residual: float, normal: Array) -> None:
    """Look in the residuals for a level that drifts, and for signs that the fit is out of date."""
    search.recent[0] += RECENT_GAIN * (residual * residual - search.recent[0])
    age, surprise = search.age[0], residual / math.sqrt(max(search.bowl.variance[0], search.recent[0]) + 1e-300)
    search.drift[0] = DRIFT_MEMORY * search.drift[0] + math.sqrt(1.0 - DRIFT_MEMORY**2) * surprise
    excess, settling = max(search.drift[0] ** 2 - DRIFTED, 0.0), search.gain[0] / (1.0 + SETTLING * search.gain[0])
    search.gain[0] = max(LEAST_GAIN / math.sqrt(age), settling, excess / (excess + DRIFT_SCALE))
    if search.rewinds:
        stale = concavity(search.bowl) > STALE**2
        rounds = min(rounds_to_notice(search.slope, surprise, normal), 0.0 if stale else math.inf)
        if rounds < age:
            rewind(search, min(max(rounds, least_age(search)), age))


@kernel
def least_age(search: Search) -> float:
    """It grows with t, so that an adversary cannot keep the search chasing for ever."""
    return float(max(FIRST_AGE * (search.bowl.by_row.size - 1), LEAST_AGE * search.t[0] ** (2.0 / 3.0)))


@large_kernel
def rewind(search: Search, age: float) -> None:
    fill(search.bowl.features, 0.0)
    absorb(search.bowl, 0.0, 0.0, search.age[0] / age)
    search.age[0] = age


@large_kernel
def restart(search: Search, anchor: Array, level: float) -> None:
    begin_again(search.bowl, anchor)
    forget_slopes(search.slope)
    forget_wall(search.wall)
    search.readings.level[0] = search.duel.before[0] = level
    search.age[0], search.gain[0], search.owed[0] = least_age(search), FIRST_GAIN, 0.0
