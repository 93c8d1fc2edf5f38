"""The ids of the adversarial tracks. As in the catalogue, a released id keeps its loss sequences.

Regret counts what is true in the sum. A learner that divides by a running spread, ranks its losses or forgets
old ones follows what is true in most rounds, or in the clearest. Each id sets these apart in one way, which the
second paragraph of its docstring states.

Changes come at fractions of the horizon, and rhythms are multiples of √T, so an id keeps its character at any T.
"""

from __future__ import annotations

import functools
import math

from .. import domains
from .. import losses as L
from ..inputs import whole_number
from .building import Built, cube, cut_box, entry

HORIZON = 100_000

_convex = functools.partial(entry, track="adversarial", horizon=HORIZON)
_finite = functools.partial(entry, track="adversarial-finite", horizon=HORIZON)


def coin(size: float) -> L.Schedule:
    """±size in each round: the loudest noise that fits in that range."""
    return L.Independent(L.Signs(1, size))


def pulses(period: int, share: float) -> L.Schedule:
    """1 for a share of each period and otherwise 0. The seed draws the period within a fifth of this one."""
    period = whole_number("period", period, least=2)
    return L.Periodic((period - period // 5, period + period // 5), share)


def rhythm_of(tempo: float, horizon: int) -> int:
    """tempo·√T, in whole rounds."""
    return max(2, round(tempo * math.sqrt(horizon)))


def _late(switches: int) -> L.Schedule:
    return L.Change((0.15, 0.25), switches=switches)


def _rounds(asked: int | None, tempo: float, horizon: int) -> int:
    return rhythm_of(tempo, horizon) if asked is None else asked


@_convex("Lure", formula="f_t(x) = −0.02·θ·x on the unit ball, ‖θ‖ = 1; from about 0.2·T on, 0.11·θ·x ± 0.89")
def lure(dim: int = 3, switches: int = 1) -> Built:
    """A quiet lure before a noisy truth.

    A clear signal need not be a large one. A learner that narrows its search on the lure cannot hear the truth.
    """
    late = _late(switches)
    return domains.Ball(dim), L.Linear(L.Fixed(L.Sphere(dim)) * (0.13 * late - 0.02), late * coin(0.89))


@_convex(
    "Mirage",
    formula="f_t(x) = 0.03‖x + 0.9·θ‖ on the unit ball, ‖θ‖ = 1; from about 0.2·T on, "
    "0.075‖x − 1.3·θ‖² − 0.2 ± 0.8 is added",
)
def mirage(dim: int = 3, switches: int = 1) -> Built:
    """A sharp minimum that stays in place while a noisy bowl outweighs it.

    A kink draws a search to a single point, where it goes on showing after the best point has moved away.
    """
    late, direction = _late(switches), L.Fixed(L.Sphere(dim))
    bowl = L.Quadratic(1.3 * direction, 0.15 * late, offsets=late * (coin(0.8) - 0.2))
    return domains.Ball(dim), 0.03 * L.Distance(-0.9 * direction) + bowl


@_convex(
    "Undertow",
    formula="f_t(x) = s_t·(θ·x − 1) on the unit ball, ‖θ‖ = 1; s_t is −0.02, and from about 0.2·T on 0.11 ± 0.39",
)
def undertow(dim: int = 3, switches: int = 1) -> Built:
    """The slope turns about the old optimum, whose loss stays exactly as it was.

    A learner that waits for its own losses to rise before it looks elsewhere is never told of the change.
    """
    slope = _late(switches) * (0.13 + coin(0.39)) - 0.02
    return domains.Ball(dim), L.Linear(L.Fixed(L.Sphere(dim)) * slope, -slope)


@_convex(
    "Sleeper",
    formula="f_t(x) = −ln(1 + s_t·x_i) on the simplex; s_t is −0.03, and from about 0.2·T on 0.62 ± 1.05",
)
def sleeper(dim: int = 3, switches: int = 1) -> Built:
    """A portfolio in which the one asset that was not worth holding wakes up.

    The change shows only to a learner that still holds some of what it has learnt to avoid.
    """
    returns = _late(switches) * (0.65 + coin(1.05)) - 0.03
    steepest = 1.67 * math.sqrt(1 - 1 / dim)  # the best return, where none of it is held
    losses = L.LogWealth(1 + L.Fixed(L.Subset(dim)) * returns)
    return domains.Simplex(dim), losses, {"lipschitz": steepest, "smoothness": steepest**2}


@_convex(
    "Pulse",
    formula="f_t(x) = θ·x for a tenth of each period of about 1.6√T, and otherwise −0.04·θ·x, on the cube; θ_i = ±1/d",
)
def pulse(dim: int = 3, period: int | None = None, horizon: int = HORIZON) -> Built:
    """Short, strong pulses against a faint and steady pull.

    Dividing by the recent spread gives each round the same weight, and then the faint rounds win by their number.
    """
    on = pulses(_rounds(period, 1.6, horizon), 0.1)
    return cube(dim), L.Linear(L.Fixed(L.Signs(dim, 1 / dim)) * (1.04 * on - 0.04))


@_convex(
    "Bursts",
    formula="f_t(x) = 0.4·θ·x ± 0.6 in a burst, and otherwise −0.03·θ·x, on a cut box; θ_i = ±1/d; "
    "bursts of √T rounds, a third and a ninth of that each cover a tenth of the run",
)
def bursts(dim: int = 3, length: int | None = None, horizon: int = HORIZON) -> Built:
    """Noisy bursts of three lengths, at random times, against a faint and steady pull.

    No one window or batch suits every time scale, and there is no rhythm to learn.
    """
    longest = whole_number("length", _rounds(length, 1, horizon))
    long, middling, short = (max(1, longest // part) for part in (1, 3, 9))
    on = L.Rare(0.1, off=L.Rare(0.1, off=L.Rare(0.1, length=short), length=middling), length=long)
    vectors = L.Fixed(L.Signs(dim, 1 / dim)) * (0.43 * on - 0.03)
    return domains.Polytope(*cut_box(dim)), L.Linear(vectors, on * coin(0.6))


@_convex(
    "Storm",
    formula="f_t(x) = 0.175‖x − m‖²/d − 0.35 ± 0.65 for 35% of each period of about 8√T, and otherwise "
    "0.0075‖x + m‖²/d, on a cut box; m_i = ±1",
)
def storm(dim: int = 3, period: int | None = None, horizon: int = HORIZON) -> Built:
    """Long loud and quiet stretches, whose bowls lie at opposite corners.

    A tracker reaches the quiet optimum at once and the loud one slowly, so it is in the wrong place when it counts.
    """
    on = pulses(_rounds(period, 8, horizon), 0.35)
    centers, curvature = L.Fixed(L.Signs(dim)) * (2 * on - 1), (0.015 + 0.335 * on) * (1 / dim)
    return domains.Polytope(*cut_box(dim)), L.Quadratic(centers, curvature, offsets=on * (coin(0.65) - 0.35))


@_convex(
    "Squall",
    formula="f_t(x) = 0.6|a_t·(x − w)| − 0.57 ± 0.43 for 35% of each period of about 8√T, and otherwise "
    "0.02|a_t·(x + w)| − 0.019, on the unit ball; ‖a_t‖ = 1, ‖w‖ = 0.9",
)
def squall(dim: int = 3, period: int | None = None, horizon: int = HORIZON) -> Built:
    """Robust regression on two sources that take turns, disagree, and differ thirtyfold in scale.

    The larger source decides the best weights. A learner that ignores scale sides with the one that it sees more of.
    """
    on = pulses(_rounds(period, 8, horizon), 0.35)
    scale = 0.02 + 0.58 * on
    features = L.Independent(L.Signs(dim, dim**-0.5)) * scale
    targets = features.dot(L.Fixed(L.Sphere(dim, 0.9))) * (2 * on - 1)
    losses = L.Absolute(features, targets, offsets=on * coin(0.43) - 0.95 * scale)
    return domains.Ball(dim), losses, {"lipschitz": 0.6}


@_convex(
    "Jackpot",
    formula="f_t(x) = s_t·(1 − 2·x_i) on the simplex; s_t is 1 with chance 0.1, and otherwise −0.04",
    stationary=True,
)
def jackpot(dim: int = 3, chance: float = 0.1) -> Built:
    """One vertex is a little worse in most rounds, and far better in a few.

    Ranks and medians follow the typical round, and regret follows the mean.
    """
    return domains.Simplex(dim), L.Linear((1 - 2 * L.Fixed(L.Subset(dim))) * L.Rare(chance, 1, -0.04))


@_convex(
    "Shock",
    formula="f_t(x) = ½‖x − m‖²/d − 1 with chance 0.15, and otherwise 0.01‖x + m‖²/d − 0.04, on the cube; m_i = ±1",
    stationary=True,
)
def shock(dim: int = 3, chance: float = 0.15) -> Built:
    """A shallow bowl, and in rare rounds a steep one at the opposite corner.

    Rounds that look like outliers carry most of the loss, so a learner that discards them learns the wrong bowl.
    """
    on = L.Rare(chance)
    centers, curvature = L.Fixed(L.Signs(dim)) * (2 * on - 1), (0.02 + 0.98 * on) * (1 / dim)
    return cube(dim), L.Quadratic(centers, curvature, offsets=-0.96 * on - 0.04)


@_convex(
    "Ambush",
    formula="f_t(x) = −0.02·θ·x on the unit ball, ‖θ‖ = 1; once the plays have settled, between 0.2·T and 0.4·T, "
    "(0.11 ± 0.89)·u·x, where the unit vector u points at them",
)
def ambush(dim: int = 3, horizon: int = HORIZON) -> Built:
    """Reactive: waits until the plays have settled, and then turns on that point.

    The change comes just when a learner has stopped exploring, wherever it has chosen to stand.
    """
    ball = domains.Ball(dim)
    sizes = {"lure": 0.02, "truth": 0.11, "noise": 0.89}
    return ball, L.Linear(L.Watching("ambush", ball, **sizes, memory=horizon**0.5, patience=0.4 * horizon))


@_convex(
    "Chase",
    formula="f_t(x) = (0.1 ± 0.9)·θ·x on the unit ball, ‖θ‖ = 1, until the mean of θ·x over the last 3√T plays "
    "falls to −0.3; then −0.03·θ·x until it is back at 0.5, and so on",
)
def chase(dim: int = 3, memory: int | None = None, horizon: int = HORIZON) -> Built:
    """Reactive: loud while the learner is on the wrong side, and a quiet lure as soon as it has crossed over.

    A tracker pays for its lag each time, and earns little in return. A learner that keeps the sum is not drawn back.
    """
    ball = domains.Ball(dim)
    return ball, L.Linear(
        L.Watching("chase", ball, lure=0.03, truth=0.1, noise=0.9, memory=_rounds(memory, 3, horizon))
    )


@_convex(
    "BlindSpot",
    formula="f_t(x) = (0.12 ± 0.88)·sign(θ_i)·x_i on the cube, for the coordinate i that varied least over the last "
    "3√T plays, if its standard deviation is under 0.3; otherwise −0.05·θ·x/√d, ‖θ‖ = 1",
)
def blind_spot(dim: int = 3, memory: int | None = None, horizon: int = HORIZON) -> Built:
    """Reactive: hides the truth in the coordinate that is explored least.

    What a learner seldom probes must weigh more when it does, as it does in an unbiased estimate.
    """
    box, sizes = cube(dim), {"lure": 0.05 / dim**0.5, "truth": 0.12, "noise": 0.88}
    return box, L.Linear(L.Watching("blind-spot", box, **sizes, memory=_rounds(memory, 3, horizon)))


@_convex("Echo", formula="f_t(x) = 0.08‖x − m‖² − 0.145 + 0.85·θ·x_{t−1} on the unit ball, ‖m‖ = 0.9, ‖θ‖ = 1")
def echo(dim: int = 3) -> Built:
    """Reactive: a fixed bowl, whose level echoes the last play.

    The level costs no regret. It misleads a learner that compares successive plays as if they had met one loss.
    """
    ball = domains.Ball(dim)
    return ball, L.Quadratic(L.Fixed(L.Sphere(dim, 0.9)), 0.16, offsets=L.Watching("echo", ball, truth=0.85) - 0.145)


@_finite(
    "Underdog",
    formula="f_t(a) = 0.02·a_i for one of d arms; from about 0.2·T on, −0.15·a_i ± 0.85",
)
def underdog(dim: int = 5, switches: int = 1) -> Built:
    """The worst arm becomes the best, under noise, and the others' mean loss stays as it was.

    An arm that was ruled out on clear evidence must still be tried, and often enough to be heard over the noise.
    """
    late = _late(switches)
    return domains.Arms(dim), L.Linear(L.Fixed(L.Subset(dim)) * (0.02 - 0.17 * late), late * coin(0.85))


@_finite(
    "Flicker",
    formula="f_t(a) = s_t·(1 − 2·(the share of m hidden items in a)); s_t is 1 for a tenth of each period of "
    "about 1.6√T, and otherwise −0.04",
)
def flicker(dim: int = 6, m: int | None = None, period: int | None = None, horizon: int = HORIZON) -> Built:
    """Exactly m of the items, by default a third. Those that cost a little more repay it in short pulses.

    As on Pulse, dividing by the recent spread lets the faint rounds win by their number.
    """
    sets = domains.MSets(dim, max(1, dim // 3) if m is None else m)
    scale = 1.04 * pulses(_rounds(period, 1.6, horizon), 0.1) - 0.04
    return sets, L.Linear((1 - 2 * L.Fixed(L.Subset(dim, sets.m))) * (scale * (1 / sets.m)))


@_finite(
    "Snare",
    formula="f_t(a) = (0.16 ± 0.84)·θ·a/√d for a in {0, 1}^d, ‖θ‖ = 1, until the last 3√T plays lean against θ; "
    "then −0.03·θ·a/√d until they lean towards it, and so on",
)
def snare(dim: int = 4, memory: int | None = None, horizon: int = HORIZON) -> Built:
    """Reactive: any subset of the items, whose prices turn whenever the learner has caught up with them.

    As on Chase, a tracker pays for its lag each time, and earns little in return.
    """
    subsets, unit = domains.Hypercube(dim), dim**-0.5
    sizes = {"lure": 0.03 * unit, "truth": 0.16 * unit, "noise": 0.84 * unit}
    return subsets, L.Linear(L.Watching("chase", subsets, **sizes, memory=_rounds(memory, 3, horizon)))
