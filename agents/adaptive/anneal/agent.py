"""`anneal`: an annealed Gaussian search that starts again when it is shown to be wrong. See docs/auto.md."""

import math
from typing import NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.compiled_agent import CompiledAgent, Kernels
from bco_gym.domains.region import HYPERCUBE, project
from bco_gym.inputs import Array, unknown
from bco_gym.numerics.jit import kernel, large_kernel
from bco_gym.numerics.linalg import (
    add_scaled,
    cell,
    combine_rows,
    copy,
    dot,
    multiply,
    norm,
    padded,
    set_scaled,
    set_sum,
)

from ...gaussian import Gaussian, draw, new_gaussian, stretch
from ..coordinates import Coordinates, embed, filling_axes, new_coordinates
from .challenger import PLAYED, PLAYING, Challenger, has_won, new_challenger, takes_turn
from .residuals import Residuals, expect, has_risen, new_residuals, surprise
from .slope import SlopeWatch, forget_slopes, new_slope_watch, rounds_to_notice

PARTS = ("challenger", "rewind", "shape", "tether")
# Widths are shares of that of a Gaussian which about fills the domain. The least is divided by ∛t.
FIRST_WIDTH, LEAST_WIDTH, MOST_WIDTH = 0.35, 0.02, 4.0
MEAN_RATE, TEMPERATURE, PRIOR = 1.5, 0.5, 0.3  # each is divided by √age
FIRST_AGE = 5.0  # for each dimension
TETHER, CORNER_TETHER = 1.4, 3.5  # in standard deviations; a corner is outside several facets at once


class Settings(NamedTuple):
    size_rate: float  # these three are divided by √age
    shape_rate: float
    corner_temperature: float
    challenger_width: float
    challenges: bool
    rewinds: bool
    tethered: bool


class AnnealState(NamedTuple):
    coordinates: Coordinates
    played: Array  # the last action, in those coordinates
    gaussian: Gaussian
    residuals: Residuals
    slope: SlopeWatch
    challenger: Challenger
    settings: Settings
    filling_axes: Array
    filling_square: float  # the mean square step along them
    t: Array
    age: Array  # the rounds of evidence that the search is taken to rest on
    usual_play: Array  # running means: of the plays,
    play_square: Array  # of their square distance from that,
    step_square: Array  # and of the square step before projection
    scratch: Array
    along_axes: Array


@large_kernel
def act(state: AnnealState, x: Array) -> None:
    gaussian, challenger = state.gaussian, state.challenger
    state.t[0] += 1.0
    if not (state.settings.challenges and takes_turn(challenger, state.t[0], gaussian.stream)):
        draw(gaussian, gaussian.mean, gaussian.axes, 1.0)
    elif challenger.evidence[0] > 0.0:
        copy(gaussian.sample, challenger.point)
    else:
        draw(gaussian, state.coordinates.region.center, state.filling_axes, state.settings.challenger_width)
        challenger.owed[0] -= 1.0
    perform(x, state.played, state.coordinates, gaussian.sample)


@kernel
def perform(x: Array, played: Array, coordinates: Coordinates, point: Array) -> None:
    """Write the action for the feasible point that is nearest to `point`."""
    copy(played, point)
    project(played, coordinates.region)
    embed(x, coordinates, played)


@large_kernel
def observe(state: AnnealState, loss: float) -> None:
    challenger, residuals = state.challenger, state.residuals
    if challenger.phase[0] == PLAYING:
        challenger.phase[0], challenger.loss[0] = PLAYED, loss
        copy(challenger.point, state.played)
    elif has_won(challenger, residuals, loss):
        restart(state)
    elif state.t[0] == 1.0:
        expect(residuals, loss)
    else:
        if has_risen(residuals, loss):
            challenger.owed[0] = challenger.burst
        learn(state, surprise(residuals, loss, state.t[0], state.age[0]))


@kernel
def learn(state: AnnealState, r: float) -> None:
    """A natural-gradient step on E[loss] − temperature·entropy, for the surprise r."""
    gaussian, settings, age = state.gaussian, state.settings, state.age[0]
    rate, deviation = 1.0 / math.sqrt(age), state.scratch
    cornered = follow_plays(state, deviation)
    # What projection cut from the step did not affect the loss, so half of it is left out as mere noise.
    share = 0.0 if state.coordinates.region.kind >= HYPERCUBE else 0.5
    add_scaled(gaussian.mean, -MEAN_RATE * rate * r * (1.0 - share), gaussian.step)
    add_scaled(gaussian.mean, -MEAN_RATE * rate * r * share, deviation)
    if settings.tethered:
        tether(state, TETHER + CORNER_TETHER * cornered * (math.sqrt(gaussian.normal.size) - 1.0))
    along, overall = rescaling(state, r, rate, (TEMPERATURE + settings.corner_temperature * cornered) * rate)

    state.age[0] += 1.0
    rounds = rounds_to_notice(state.slope, r, gaussian.normal) if settings.rewinds else math.inf
    if rounds < age:  # rewind, and widen to suit the higher temperature
        state.age[0] = min(max(rounds, least_age(state)), age + 1.0)
        overall += 0.15 * math.log((age + 1.0) / state.age[0])
    stretch(gaussian, math.exp(along), math.exp(overall))


@kernel
def rescaling(state: AnnealState, r: float, rate: float, temperature: float) -> tuple[float, float]:
    """The logarithms of the factors by which to stretch the Gaussian along its last draw, and overall."""
    settings, age, step, u = state.settings, state.age[0], state.gaussian.step, state.gaussian.normal
    d, square = u.size, dot(u, u)
    # A weak prior on the step's length keeps flat directions from growing without limit.
    cost = r + PRIOR * d * rate * (dot(step, step) - state.step_square[0]) / state.filling_square
    size_rate = settings.size_rate * rate * (age / (age + 300.0)) ** 0.4  # gentle while the mean is still travelling
    along = min(max(-settings.shape_rate * rate * cost * square, -0.7), 0.7)
    overall = min(max(size_rate * (temperature - cost * (square / d - 1.0)), -0.5), 0.5) - along / d
    square_width = state.step_square[0] / state.filling_square
    if square_width > MOST_WIDTH**2:
        overall -= 0.02
    elif square_width**3 * state.t[0] ** 2 < LEAST_WIDTH**6:
        overall += 0.02
    return along, overall


@kernel
def follow_plays(state: AnnealState, deviation: Array) -> float:
    """Write how the last play differs from the usual one. Return 0 in the open, rising to 1 in a corner."""
    set_sum(deviation, state.played, -1.0, state.usual_play)
    add_scaled(state.usual_play, 0.1, deviation)
    state.play_square[0] += 0.05 * (0.95 * dot(deviation, deviation) - state.play_square[0])
    state.step_square[0] += 0.05 * (dot(state.gaussian.step, state.gaussian.step) - state.step_square[0])
    return float(max(1.0 - state.play_square[0] / state.step_square[0], 0.0) ** 2)


@kernel
def tether(state: AnnealState, deviations: float) -> None:
    """Keep the mean near the domain. Far outside, every play is on the boundary and says nothing of the inside."""
    gaussian, played, outward = state.gaussian, state.played, state.scratch
    set_sum(outward, gaussian.sample, -1.0, played)
    if state.coordinates.region.kind >= HYPERCUBE:  # a finite set has no inside, so a weak pull is enough
        add_scaled(gaussian.mean, -0.3 / state.age[0], outward)
    elif dot(outward, outward) > 1e-24:
        # The projection found a supporting plane. Project the mean, in the Gaussian's metric, to one beyond it.
        multiply(state.along_axes, gaussian.axes, outward)
        unit = norm(state.along_axes) + 1e-300
        excess = (dot(outward, gaussian.mean) - dot(outward, played)) / unit - deviations
        if excess > 0.0:
            combine_rows(outward, gaussian.axes, state.along_axes)
            add_scaled(gaussian.mean, -excess / unit, outward)


@kernel
def least_age(state: AnnealState) -> float:
    """It grows with t, so that an adversary cannot keep the search chasing for ever."""
    return float(max(FIRST_AGE * state.along_axes.size, 0.07 * state.t[0] ** (2.0 / 3.0)))


@kernel
def restart(state: AnnealState) -> None:
    """Search afresh around the challenger."""
    gaussian = state.gaussian
    copy(gaussian.mean, state.challenger.point)
    copy(state.usual_play, state.challenger.point)
    for i in range(gaussian.normal.size):
        set_scaled(gaussian.axes[i], FIRST_WIDTH, state.filling_axes[i])
    state.play_square[0] = state.step_square[0] = FIRST_WIDTH**2 * state.filling_square
    state.age[0] = least_age(state)
    forget_slopes(state.slope)


class Anneal(CompiledAgent):
    """An annealed Gaussian search that needs only the domain: fast on ordinary data, but easy to exploit.

    It plays only feasible points, on every domain, and its play does not change if the losses are scaled or
    shifted. It claims no regret bound.

    Args:
        without: For ablations, one part to leave out: "challenger", "rewind", "shape" or "tether".
    """

    kernels = Kernels(act, observe)

    def __init__(self, problem: Problem, rng: np.random.Generator, without: str | None = None) -> None:
        if without not in (None, *PARTS):
            raise unknown("part", without, PARTS)
        domain, d = problem.domain, problem.domain.rank
        coordinates = new_coordinates(domain, exact_limits=False)
        axes, center = filling_axes(domain, coordinates, rng), coordinates.region.center
        size = center.size
        # A finite set has no slope to follow from one action to the next, so it is explored more boldly.
        settings = Settings(
            size_rate=0.37 * math.sqrt(d),
            shape_rate=0.045 / math.sqrt(d + 2) * (without != "shape"),
            corner_temperature=1.5 if domain.finite else 0.5,
            challenger_width=1.0 if domain.finite else 0.5,
            challenges=without != "challenger",
            rewinds=without != "rewind",
            tethered=without != "tether",
        )
        filling_square = float(np.sum(axes**2))
        state = AnnealState(
            coordinates,
            np.zeros(size),
            new_gaussian(center, FIRST_WIDTH * axes, rng),
            new_residuals(),
            new_slope_watch(d),
            new_challenger(size, 0.25, 7.0) if domain.finite else new_challenger(size, 0.05, 3.0),
            settings,
            padded(axes),
            filling_square,
            t=cell(),
            age=cell(FIRST_AGE * d),
            usual_play=center.copy(),
            play_square=cell(FIRST_WIDTH**2 * filling_square),
            step_square=cell(FIRST_WIDTH**2 * filling_square),
            scratch=np.zeros(size),
            along_axes=np.zeros(d),
        )
        super().__init__(problem, state)

    @property
    def point(self) -> Array:
        """Its present best guess, without exploration."""
        x, state = np.empty(self.problem.domain.dim), self.state
        perform(x, state.played.copy(), state.coordinates, state.gaussian.mean)
        return x
