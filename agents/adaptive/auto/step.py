"""From the model to a play: Thompson sampling, with a Levenberg–Marquardt step inside a trust region."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bco_gym.domains.region import HYPERCUBE, Region, inside, project, project_near_last
from bco_gym.inputs import Array
from bco_gym.numerics.active_set import WarmStart, new_warm_start
from bco_gym.numerics.jit import kernel, large_kernel
from bco_gym.numerics.linalg import (
    add_scaled,
    combine_rows,
    copy,
    dot,
    move_towards,
    multiply,
    norm,
    set_scaled,
    set_sum,
    square_distance,
)
from bco_gym.numerics.records import Record
from bco_gym.numerics.sampling import Stream, sample_normal

from ..coordinates import FAR
from .costs import Costs, add_queues, adjust_multiplier, allows, write_penalised
from .model import QuadraticModel, curvature, curvature_variance, write_coupling

OPTIMISM = 0.95  # standard errors taken off h: too large an h narrows the plays, and then is never corrected
SIGNIFICANCE = 0.6  # a gradient is significant when its square exceeds its variance by this share, over √d
RADIUS_GROWTH = 25.0  # the radius's square then gains this multiple of the square distance travelled
ESCAPE = 1.3  # radii from the start, beyond which it has not come by chance, even if the gradient has vanished
PULL, PULL_RELEASE = 0.8, 10.0  # towards the start, and how fast a significant gradient releases it
PATIENCE = 50.0  # plays for each dimension, after which the square of the first radius has halved
TRUST = 3.0  # no play is further from the mean than this multiple of the usual distance
DUAL_STEPS, FARTHEST = 40, 5.0  # in a projection under constraints: the most steps, and from how many radii
ERROR_RATE = 0.2  # of the running means below


class Damping(Record):
    radius: float  # how far a gradient that is all error is followed, where there is no curvature to stop it
    anchored: float  # 1 while it is drawn to the start
    step_error: float  # running means of the squared step that the gradient's error makes, for h = 1 and a noise of
    whitened_error: float  # one, and of that in the model's coordinates
    damping: float  # λ
    stiffness: float  # √(h² + λ²)


class Step(NamedTuple):
    numbers: Sequence[Damping]
    start: Array
    solution: Array  # of the last draw, from which the next is sought
    steepest: Array  # the shape's top eigenvector, by the power method
    active_set: WarmStart  # in a polytope, the facets that the last projection met
    gradient: Array  # these two are of the draw, with room for h
    error: Array
    normal: Array
    whitened: Array  # scratch
    scratch: Array


def new_step(region: Region, start: Array, axes: Array, radius: float, anchored: bool) -> Step:
    rank, size = axes.shape
    points = start.copy(), start.copy(), np.cos(np.arange(rank)) @ axes / np.linalg.norm(axes)
    vectors = np.zeros(size + 1), np.zeros(size + 1), np.zeros(rank + 1), np.zeros((2, rank)), np.zeros((4, size))
    return Step(Damping.new(radius=radius, anchored=anchored), *points, new_warm_start(region.facets), *vectors)


@kernel
def gram_product(out: Array, rows: Array, x: Array, image: Array) -> None:
    """out = rowsᵀ·rows·x, by way of image = rows·x."""
    multiply(image, rows, x)
    combine_rows(out, rows, image)


@kernel
def draw_model(step: Step, model: QuadraticModel, stream: Stream, exploration: float) -> None:
    """Draw `gradient` from the posterior, with `exploration` times its error, and set the stiffness to go with it."""
    numbers, size, coupling = step.numbers[0], model.mean.size, model.scratch
    gradient, error, noise = step.gradient[:size], step.error[:size], math.sqrt(model.moments[0].variance)
    h = max(curvature(model) - exploration * OPTIMISM * noise * math.sqrt(curvature_variance(model)), 0.0)
    write_coupling(coupling, model)
    set_sum(gradient, model.coefficients, h - model.coefficients[size], coupling)
    sample_normal(step.normal, stream)
    combine_rows(step.error, model.design.root, step.normal)
    add_scaled(error, -step.error[size], coupling)

    direction, image, rate = step.scratch[0], step.whitened[0], ERROR_RATE if numbers.step_error else 1.0
    gram_product(direction, model.axes, error, image)
    numbers.step_error += rate * (dot(direction, direction) + 1e-300 - numbers.step_error)
    numbers.whitened_error += rate * (dot(image, image) - numbers.whitened_error)
    gram_product(direction, model.axes, gradient, image)
    signal = dot(direction, direction) / (noise * noise * numbers.step_error)
    evidence = max(signal - 1.0 - SIGNIFICANCE / math.sqrt(image.size), 0.0)
    travelled = square_distance(model.mean, step.start)
    travelled = max(travelled * evidence / (1.0 + evidence), travelled - (ESCAPE * numbers.radius) ** 2)
    waited = numbers.anchored * model.moments[0].memory / (PATIENCE * image.size)
    square_radius = numbers.radius**2 / (1.0 + waited) + RADIUS_GROWTH * travelled
    numbers.damping = noise * math.sqrt(numbers.step_error / square_radius)
    numbers.stiffness = math.sqrt(h * h + numbers.damping**2)

    pull = numbers.anchored * PULL / (1.0 + PULL_RELEASE * evidence) * numbers.whitened_error / numbers.step_error
    set_sum(direction, model.mean, -1.0, step.start)
    add_scaled(gradient, pull * (numbers.stiffness - h), direction)
    add_scaled(gradient, exploration * noise, error)


@kernel
def minimise(step: Step, model: QuadraticModel, region: Region, costs: Costs | None) -> None:
    """Move `solution` to the drawn model's minimiser or, if that is not feasible, towards the best point that is."""
    numbers, newton, gradient = step.numbers[0], step.scratch[0], step.gradient[: model.mean.size]
    if costs is not None:  # noqa: SIM102  # numba drops a branch for None only if that is its whole test
        if region.kind >= HYPERCUBE:
            add_queues(gradient, costs)
    if numbers.radius == math.inf:  # on a finite set, the best action for the drawn gradient
        set_scaled(newton, -FAR, gradient)
    else:
        gram_product(newton, model.axes, gradient, step.whitened[0])
        if costs is not None:  # from further off, projecting within the limits would take too many steps
            numbers.stiffness = max(numbers.stiffness, norm(newton) / (FARTHEST * region.extent))
        set_sum(newton, model.mean, -1.0 / numbers.stiffness, newton)
    if region.kind >= HYPERCUBE:
        project(newton, region)
    elif not _is_feasible(newton, model, region, costs):
        _descend_along_boundary(step, model, region, costs)
        return
    copy(step.solution, newton)


@kernel
def _is_feasible(x: Array, model: QuadraticModel, region: Region, costs: Costs | None) -> bool:
    if costs is None:
        return inside(region, x)
    return inside(region, x) and allows(costs, x, model.mean)


@large_kernel
def _descend_along_boundary(step: Step, model: QuadraticModel, region: Region, costs: Costs | None) -> None:
    """One step of the two-metric projection method, which needs only Euclidean projections.

    A projected gradient step finds the face, and is exact if the shape is round. The shape's inverse then stretches
    that step along the face, and a line search between the two ends keeps it a descent.
    """
    x, (gradient, target, cauchy, move) = step.solution, _rows(step.scratch)
    image, other_image = step.whitened[0], step.whitened[1]
    gram_product(move, model.whitening, step.steepest, image)
    top = norm(move) / norm(step.steepest)
    set_scaled(step.steepest, 1.0 / norm(move), move)

    set_sum(move, x, -1.0, model.mean)
    gram_product(gradient, model.whitening, move, image)
    add_scaled(gradient, 1.0 / step.numbers[0].stiffness, step.gradient)
    set_sum(target, x, -1.0 / top, gradient)
    _project(cauchy, target, step, model, region, costs)

    set_sum(move, cauchy, -1.0, x)
    multiply(other_image, model.whitening, move)
    add_scaled(target, -1.0, move)
    gram_product(move, model.axes, move, image)
    add_scaled(target, top, move)
    _project(move, target, step, model, region, costs)

    add_scaled(move, -1.0, cauchy)
    multiply(image, model.whitening, move)
    share = -(dot(gradient, move) + dot(other_image, image)) / (dot(image, image) + 1e-300)
    set_sum(x, cauchy, min(max(share, 0.0), 1.0), move)


@kernel
def _rows(scratch: Array) -> tuple[Array, Array, Array, Array]:
    return scratch[0], scratch[1], scratch[2], scratch[3]


@large_kernel
def _project(out: Array, target: Array, step: Step, model: QuadraticModel, region: Region, costs: Costs | None) -> None:
    """Onto the part of the domain that the costs allow, by dual ascent."""
    if costs is None:
        copy(out, target)
        project_near_last(out, region, step.active_set)
        return
    for _ in range(DUAL_STEPS):
        write_penalised(out, costs, target)
        project_near_last(out, region, step.active_set)
        if not adjust_multiplier(costs, out, model.mean, 4.0 * FARTHEST * region.extent):
            return


@kernel
def write_trusted(out: Array, step: Step, model: QuadraticModel, region: Region) -> None:
    """The solution, drawn in towards the mean until it is in the trust region. Finite sets have none."""
    set_sum(out, step.solution, -1.0, model.mean)
    multiply(step.whitened[0], model.whitening, out)
    share = TRUST * math.sqrt(model.moments[0].spread) / norm(step.whitened[0])
    copy(out, step.solution)
    if share < 1.0 and region.kind < HYPERCUBE:
        move_towards(out, model.mean, share)
