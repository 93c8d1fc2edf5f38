"""Models of the constraints' costs, and the plays that they allow.

Each cost is fitted by recursive least squares as c + a·v + ½h‖v‖², for v = x − start. Unlike the loss's model it has
an intercept, since a cost's level matters. A play keeps each fit below zero by a margin that follows its error.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.inputs import Array
from bco_gym.numerics.jit import kernel, large_kernel
from bco_gym.numerics.linalg import (
    add_scaled,
    combine_rows,
    copy,
    dot,
    move_towards,
    multiply,
    norm,
    padded,
    set_sum,
    square_distance,
)
from bco_gym.numerics.records import Record
from bco_gym.numerics.sampling import Stream, sample_normal, uniform

from ..readings import FIRST
from .forgetting import FORGETTING, LOUDEST, NOISE_MEMORY, QUIETER
from .least_squares import Design, absorb, noise_share

CONFIDENCE = 1.95  # the margin, in standard errors
MISFIT_WEIGHT = 1.8  # since misfit has a heavier tail than noise
PRIOR = 3.0  # what the slope, and the curvature, may add to a cost across the first plays, over the noise
SLOPE_MARGIN = 0.004  # of what the slope adds over a play's distance from the mean, so that an exact fit has a margin
EXTRA_CURVATURE = 0.8  # the share by which a limit is taken to bend more about the mean: few are as round as the fit
TOLERANCE = 0.1  # of the margin: how exactly a play is placed on it
REPEATS = 1.0  # the t-th play repeats the last with chance REPEATS/√t
LEAST_MEMORY = 8.0  # for each coefficient: a fit that is all misfit rests on about so many plays
MOVED = 12.0  # the CUSUM of the residuals at which a limit has moved, and the fit is forgotten
QUEUE = 10.0  # on a finite set, a cost weighs as much as the loss once its queue holds this many plays' worth


class Cost(Record):
    memory: float = 1.0
    curved: float  # 0 if it is known to be linear, and so can neither go stale with distance nor misfit
    first: float  # the fit is of the readings less the first
    variance: float
    loudest: float
    last: float
    repeats: float  # readings at the same play as the one before,
    noise: float  # and the variance that they show
    rise: float
    fall: float
    sought: float  # 1 while the mean itself breaks the limit
    multiplier: float  # of the last projection; on a finite set, the virtual queue
    stride: float


class Costs(NamedTuple):
    """With a record, or a row, for each constraint."""

    numbers: Sequence[Cost]
    coefficients: Array  # a, h and c
    roots: Array
    drawn: Array  # the coefficients that this round's play goes by
    origin: Array
    asked: Array  # the last play asked, and the last told
    told: Array
    scratch: Array


def new_costs(problem: Problem, start: Array, axes: Array, width: float) -> Costs | None:
    """For first plays along these axes, about `width` from the start."""
    if not (count := problem.constraints):
        return None
    (rank, size), curved = axes.shape, not (problem.linear_costs or problem.domain.finite)
    root = np.zeros((rank + 2, size + 2))
    root[:rank, :size] = PRIOR * np.linalg.norm(axes) / (width * math.sqrt(rank)) * np.linalg.pinv(axes).T
    root[rank, size], root[-1, -1] = curved * PRIOR / width**2, 1e3
    (coefficients, drawn), roots = np.zeros((2, count, size + 2)), np.array([padded(root)] * count)
    points = start.copy(), start.copy(), start.copy()
    return Costs(Cost.new(count, curved=curved), coefficients, roots, drawn, *points, np.zeros((3, size + 2)))


@kernel
def _design_at(costs: Costs, i: int, x: Array) -> Design:
    features, root = costs.scratch[0], costs.roots[i]
    set_sum(features[: x.size], x, -1.0, costs.origin)
    features[x.size], features[x.size + 1] = 0.5 * dot(features[: x.size], features), 1.0
    return Design(root, features, costs.scratch[1, : len(root)], costs.scratch[2])


@large_kernel
def learn_costs(costs: Costs, play: Array, readings: Array) -> None:
    repeated = square_distance(play, costs.told) < 1e-24
    copy(costs.told, play)
    for i in range(len(costs.roots)):
        cost, design, fit = costs.numbers[i], _design_at(costs, i, play), costs.coefficients[i]
        if cost.memory == 1.0:
            cost.first = readings[i]
        residual, share = readings[i] - cost.first - dot(fit, design.features), noise_share(design, 1.0)
        error = math.sqrt(cost.variance / share) + 1e-300
        moved, outlier = _has_moved(cost, residual / error), residual**2 > LOUDEST * error**2 and cost.memory > FIRST
        if outlier and not moved:
            residual = math.copysign(math.sqrt(LOUDEST) * error, residual)
        square, rate = share * residual**2, 1.0 / min(max(cost.memory - 1.0, 1.0), 4.0 + NOISE_MEMORY * cost.memory)
        cost.variance += rate * (square - cost.variance)
        if repeated and cost.memory > 1.0 and (readings[i] - cost.last) ** 2 <= LOUDEST * error**2:
            cost.repeats += 1.0
            cost.noise += (0.5 * (readings[i] - cost.last) ** 2 - cost.noise) / _repeats_kept(cost)
        cost.last = readings[i]
        cost.variance = max(cost.variance, 1e-18 * (cost.first**2 + (cost.first + dot(fit, design.features)) ** 2))

        forgetting = 1.0 + (cost.curved * FORGETTING + _misfit(cost) / (cost.variance + 1e-300)) / cost.memory
        forgetting *= max(cost.loudest / (QUIETER * cost.variance + 1e-300), 1.0)
        if moved:
            forgetting *= cost.memory
        cost.loudest = min(max(cost.loudest, cost.variance), QUIETER * cost.variance)
        cost.memory = max(cost.memory / forgetting, min(LEAST_MEMORY * fit.size, cost.memory)) + 1.0
        absorb(design, 1.0, share, forgetting)
        add_scaled(fit, residual, design.gain)


@kernel
def _has_moved(cost: Cost, standard_residual: float) -> bool:
    """A two-sided CUSUM test, which no lone reading can pass."""
    clipped = min(max(standard_residual, -3.0), 3.0)
    cost.rise, cost.fall = max(cost.rise + clipped - 0.5, 0.0), max(cost.fall - clipped - 0.5, 0.0)
    if max(cost.rise, cost.fall) <= MOVED:
        return False
    cost.rise = cost.fall = 0.0
    return True


@kernel
def repeats(costs: Costs, stream: Stream, plays: float) -> bool:
    """Whether to play the last point again, which tells the noise from the misfit and costs no regret."""
    return uniform(stream) ** 2 * plays < REPEATS**2 * costs.numbers[0].curved


@kernel
def _repeats_kept(cost: Cost) -> float:
    return float(min(cost.repeats, 4.0 + NOISE_MEMORY * cost.repeats))


@kernel
def _misfit(cost: Cost) -> float:
    """The part of the residuals' variance that is clearly not noise. No number of readings averages it away."""
    noise = cost.noise * (1.0 + CONFIDENCE * math.sqrt(2.0 / _repeats_kept(cost))) if cost.repeats else cost.variance
    return float(cost.curved * max(cost.variance - noise, 0.0))


@large_kernel
def _excess(costs: Costs, i: int, x: Array, mean: Array) -> tuple[float, float]:
    """The fitted cost at x with its margin, and that margin."""
    cost, design = costs.numbers[i], _design_at(costs, i, mean if costs.numbers[i].sought else x)
    multiply(design.projected, design.root, design.features)
    distance = math.sqrt(square_distance(x, mean))
    variance = cost.variance * dot(design.projected, design.projected) + MISFIT_WEIGHT * _misfit(cost)
    margin = CONFIDENCE * math.sqrt(variance) + SLOPE_MARGIN * distance * _steepness(costs, i, x)
    return cost.first + dot(costs.drawn[i], _design_at(costs, i, x).features) + margin, margin


@kernel
def _steepness(costs: Costs, i: int, x: Array) -> float:
    gradient = costs.scratch[2, : x.size]
    set_sum(gradient, x, -1.0, costs.origin)
    set_sum(gradient, costs.drawn[i], max(costs.drawn[i, x.size], 0.0), gradient)
    return norm(gradient)


@large_kernel
def draw_costs(costs: Costs, mean: Array, stream: Stream, exploration: float, finite: bool) -> None:
    """Caution would never find a way out of a limit that the mean breaks, so that one is drawn from its posterior."""
    for i in range(len(costs.roots)):
        cost, design, drawn = costs.numbers[i], _design_at(costs, i, mean), costs.drawn[i]
        cost.sought = finite or cost.first + dot(costs.coefficients[i], design.features) > 0.0
        copy(drawn, costs.coefficients[i])
        extra = EXTRA_CURVATURE * max(drawn[mean.size], 0.0)
        add_scaled(drawn[: mean.size], -extra, design.features)
        drawn[mean.size] += extra
        drawn[mean.size + 1] += extra * design.features[mean.size]
        if cost.sought:
            sample_normal(design.projected, stream)
            combine_rows(design.gain, design.root, design.projected)
            add_scaled(drawn, exploration * math.sqrt(cost.variance), design.gain)


@kernel
def allows(costs: Costs, x: Array, mean: Array) -> bool:
    allowed = True
    for i in range(len(costs.roots)):
        allowed &= _excess(costs, i, x, mean)[0] <= 0.0
    return allowed


@kernel
def write_penalised(out: Array, costs: Costs, target: Array) -> None:
    """The minimiser of ½‖x − target‖² plus the weighted costs. They are round, so projecting it is exact."""
    set_sum(out, target, -1.0, costs.origin)
    stiffness = 1.0
    for i in range(len(costs.roots)):
        add_scaled(out, -costs.numbers[i].multiplier, costs.drawn[i])
        stiffness += costs.numbers[i].multiplier * max(costs.drawn[i, out.size], 0.0)
    set_sum(out, costs.origin, 1.0 / stiffness, out)


@large_kernel
def adjust_multiplier(costs: Costs, x: Array, mean: Array, farthest: float) -> bool:
    """One step of dual ascent, on the multiplier that is most wrong at x. False if none is, or it can rise no more."""
    worst, move, stiffness = -1, 0.0, 1.0
    for i in range(len(costs.roots)):
        (excess, margin), cost = _excess(costs, i, x, mean), costs.numbers[i]
        steepness = _steepness(costs, i, x) + 1e-150
        cost.multiplier = min(cost.multiplier, farthest / steepness)
        stiffness += cost.multiplier * max(costs.drawn[i, x.size], 0.0)
        free = cost.multiplier < farthest / steepness if excess > 0.0 else cost.multiplier > 0.0
        if free and abs(excess) > TOLERANCE * margin and abs(excess) / steepness > abs(move):
            worst, move = i, excess / steepness
    if worst < 0:
        return False
    # The domain may hold x back, so the stride lengthens while the steps keep one way.
    cost, steepness = costs.numbers[worst], _steepness(costs, worst, x) + 1e-150
    length = min(1.6 * abs(cost.stride), 1e3) if cost.stride * move > 0.0 else 1.0
    cost.stride = math.copysign(length, move)
    cost.multiplier = min(max(cost.multiplier + length * stiffness * move / steepness, 0.0), farthest / steepness)
    return True


@large_kernel
def retreat(costs: Costs, x: Array, mean: Array) -> None:
    """Draw x in towards the mean until it is allowed, or as nearly so as the mean is."""
    for i in range(len(costs.roots)):
        limit = max(_excess(costs, i, mean, mean)[0], 0.0)
        for _ in range(0 if costs.numbers[i].sought else 8):
            excess, margin = _excess(costs, i, x, mean)
            if excess <= limit + 2.0 * TOLERANCE * margin:
                break
            move_towards(x, mean, 0.6)


@kernel
def add_queues(gradient: Array, costs: Costs) -> None:
    """On a finite set only a mixture of plays can keep to a limit, so each cost is weighted by a virtual queue."""
    size = norm(gradient)
    for i in range(len(costs.roots)):
        slope = costs.drawn[i, : gradient.size]
        add_scaled(gradient, costs.numbers[i].multiplier * size / (QUEUE * dot(slope, slope) + 1e-300), slope)


@kernel
def feed_queues(costs: Costs, play: Array, mean: Array) -> None:
    for i in range(len(costs.roots)):
        copy(costs.drawn[i], costs.coefficients[i])
        costs.numbers[i].multiplier = max(costs.numbers[i].multiplier + _excess(costs, i, play, mean)[0], 0.0)
