"""Newton steps within a convex set: the step s from x that minimises g·s + ½sᵀHs, for many problems at once.

All is done in the user's coordinates and by Cholesky factors, which lose nothing to the scale of a coordinate.
An eigendecomposition, or the set's own rotated coordinates, would drown a small feature in a large one.
"""

import math
from typing import NamedTuple

import numpy as np

from ..inputs import Array
from ..numerics.active_set import Facets, split, walk
from ..numerics.jit import kernel, large_kernel
from ..numerics.linalg import add_scaled, copy, dot, fill, multiply, norm, set_scaled, set_sum, square_distance
from .region import Region, project

_DAMPING = 4e-15  # of a Hessian's diagonal: about its rounding error
_MULTIPLIER_STEPS = 60
_MEMORY, _PERIODS = 20, 40  # Anderson's differences; and how often ρ may be set


class StepGeometry(NamedTuple):
    """An ellipsoid or a polytope as the kernels see it, with their scratch."""

    center: Array
    to_local: Array  # to the coordinates in which an ellipsoid is the unit ball
    metric: Array  # the square length in those
    walls: Array  # a polytope is walls·(x − center) ≤ limits
    limits: Array
    scales: Array  # of the walls, once whitened
    lower: Array  # the Cholesky factor
    vectors: Array


def step_geometry(center: Array, to_local: Array, walls: Array, limits: Array) -> StepGeometry:
    dim = center.size
    given = center, to_local, to_local.T @ to_local, walls, limits, limits
    return StepGeometry(*(np.array(part, order="C") for part in given), np.zeros((dim, dim)), np.zeros((5, dim)))  # type: ignore[call-arg]


@large_kernel
def _factor_damped(lower: Array, hessian: Array, metric: Array, shift: float) -> None:
    """Factor hessian + shift·metric, damped a little, or as much as rounding has made necessary."""
    damping, i = _DAMPING, 0
    while i < len(lower):
        row = lower[i]
        for k in range(i):
            row[k] = (hessian[i, k] + shift * metric[i, k] - dot(row[:k], lower[k, :k])) / lower[k, k]
        pivot = (1.0 + damping) * (abs(hessian[i, i]) + shift * metric[i, i]) - dot(row[:i], row[:i])
        if pivot > 0.0 or damping > 1.0:
            row[i], i = math.sqrt(pivot), i + 1
        else:
            damping, i = 30.0 * damping, 0


@large_kernel
def _whiten(x: Array, lower: Array) -> None:
    """x = L⁻¹x"""
    for i in range(x.size):
        x[i] = (x[i] - dot(lower[i, :i], x[:i])) / lower[i, i]


@large_kernel
def _unwhiten(x: Array, lower: Array) -> None:
    """x = L⁻ᵀx"""
    for i in range(x.size - 1, -1, -1):
        x[i] /= lower[i, i]
        add_scaled(x[:i], -x[i], lower[i, :i])


@kernel
def ellipsoid_steps(
    steps: Array, geometry: StepGeometry, points: Array, gradients: Array, hessians: Array, pulls: Array
) -> None:
    """Moré and Sorensen's method: Newton's iteration on the constraint's multiplier, through 1/‖z‖."""
    offset, outward, moved, z = geometry.vectors[0], geometry.vectors[1], geometry.vectors[2], geometry.vectors[3]
    for p in range(len(steps)):
        step = steps[p]
        set_sum(offset, points[p], -1.0, geometry.center)
        multiply(outward, geometry.metric, offset)
        multiplier, below = max(-dot(gradients[p], offset), 0.0), False
        for _ in range(_MULTIPLIER_STEPS):
            _factor_damped(geometry.lower, hessians[p], geometry.metric, pulls[p] + multiplier)
            set_sum(step, gradients[p], multiplier, outward)
            _whiten(step, geometry.lower)
            _unwhiten(step, geometry.lower)
            set_scaled(step, -1.0, step)
            set_sum(moved, offset, 1.0, step)
            multiply(z, geometry.to_local, moved)
            length = norm(z)
            # From below the multiplier rises monotonically, so passing the boundary again is only rounding.
            if abs(length - 1.0) < 1e-15 or (length < 1.0 and (below or multiplier == 0.0)):
                break
            below = length > 1.0
            multiply(z, geometry.metric, moved)
            _whiten(z, geometry.lower)
            multiplier = max(0.0, multiplier + (length - 1.0) * length * length / dot(z, z))


@kernel
def polytope_steps(
    steps: Array, geometry: StepGeometry, facets: Facets, points: Array, gradients: Array, hessians: Array, pulls: Array
) -> None:
    """In the coordinates where the Hessian is the identity, a step is a projection."""
    offset, normal, target = geometry.vectors[0], geometry.vectors[1], geometry.vectors[2]
    for p in range(len(steps)):
        _factor_damped(geometry.lower, hessians[p], geometry.metric, pulls[p])
        set_sum(offset, points[p], -1.0, geometry.center)
        for wall in range(geometry.limits.size):
            copy(normal, geometry.walls[wall])
            slack = geometry.limits[wall] - dot(normal, offset)
            _whiten(normal, geometry.lower)
            scale = geometry.scales[wall] = 1.0 / norm(normal)
            facets.limits[wall] = scale * slack
            for i in range(normal.size):
                facets.normals[i, wall] = scale * normal[i]
        set_scaled(target, -1.0, gradients[p])
        _whiten(target, geometry.lower)
        fill(steps[p], 0.0)
        walk(steps[p], facets, target, False)
        # The walk's rounding is relative to the walls' push, and would swamp the slope along a large feature.
        # So take that push off the gradient, coordinate by coordinate, and slide along the walls by what is left.
        for i in range(target.size):
            target[i] = gradients[p, i] + dot(geometry.lower[i, : i + 1], steps[p, : i + 1])
        count = 0
        while facets.active[count] >= 0:
            wall = facets.active[count]
            add_scaled(target, facets.by_axis[1, count] * geometry.scales[wall], geometry.walls[wall])
            count += 1
        _whiten(target, geometry.lower)
        split(target, normal, facets.frame, count)
        add_scaled(steps[p], -1.0, target)
        _unwhiten(steps[p], geometry.lower)


class _Splitting(NamedTuple):
    identity: Array
    lower: Array  # the Cholesky factor of H + ρI
    vectors: Array
    moves: Array  # the latest differences of the plain iterates,
    changes: Array  # and of the plain steps
    gram: Array  # of the changes, with its factor
    weights: Array


def split_steps(
    region: Region, radius: float, points: Array, gradients: Array, hessians: Array, pulls: Array, forcing: float = 1e-5
) -> Array:
    """Within any set, by its projection alone: Douglas–Rachford splitting with Anderson acceleration.

    It iterates on v, where z = Π(x + v) − x and n = ρ(v − z) is normal to the set there. The step z is right when
    e = g + Hz + n vanishes, and the plain iteration is v −= (H + ρI)⁻¹e. A step may leave `forcing` of its first e.
    """
    steps, dim = np.zeros_like(points), points.shape[1]
    memory = min(dim, _MEMORY)
    history = *np.zeros((2, memory, dim)), np.zeros((2, memory, memory)), np.zeros(memory)
    work = _Splitting(np.eye(dim), np.zeros((dim, dim)), np.zeros((8, dim)), *history)
    for step, x, gradient, hessian, pull in zip(steps, points, gradients, hessians, pulls):
        own = np.array(x), np.array(gradient), np.array(hessian)  # contiguous and writable, so of one compiled type
        _split_step(step, work, region, *own, float(pull), float(radius), forcing)
    return steps


@kernel
def _split_step(
    step: Array,
    work: _Splitting,
    region: Region,
    x: Array,
    g: Array,
    hessian: Array,
    pull: float,
    radius: float,
    forcing: float,
) -> None:
    v, z, normal, e = work.vectors[0], work.vectors[1], work.vectors[2], work.vectors[3]
    last_z, last_normal = work.vectors[4], work.vectors[5]
    ridge, least, wanted, rho = pull / radius**2, 0.0, 0.0, norm(g) / radius
    for i in range(x.size):
        rho += hessian[i, i] / x.size
    set_scaled(v, -1.0 / rho, g)
    period, count, length = 2 * work.weights.size + 6, 0, math.inf
    _factor_damped(work.lower, hessian, work.identity, ridge + rho)
    for iteration in range(_PERIODS * period):
        set_sum(z, x, 1.0, v)
        if not norm(z) < math.inf:
            return
        project(z, region)
        add_scaled(z, -1.0, x)
        set_sum(normal, v, -1.0, z)
        set_scaled(normal, rho, normal)
        multiply(e, hessian, z)
        add_scaled(e, ridge, z)
        value = dot(g, z) + 0.5 * dot(e, z)
        if value < least:
            least = value
            copy(step, z)
        add_scaled(e, 1.0, g)
        add_scaled(e, 1.0, normal)
        if iteration == 0:
            wanted = max(forcing * rho * norm(z), pull / radius)
        solved = norm(e) <= wanted
        if iteration % period == 0:
            # A slow normal needs a greater ρ, and a slow point a lesser one.
            ratio = math.sqrt(square_distance(normal, last_normal) / square_distance(z, last_z)) / rho
            if iteration > 0 and (ratio < 0.3 or ratio > 3.0):
                rho, count, length = rho * min(max(ratio, 0.01), 100.0), 0, math.inf
                set_sum(v, z, 1.0 / rho, normal)
                _factor_damped(work.lower, hessian, work.identity, ridge + rho)
            copy(last_z, z)
            copy(last_normal, normal)
        _whiten(e, work.lower)
        _unwhiten(e, work.lower)
        if solved or norm(e) <= 0.02 * region.tolerance:
            copy(step, z)
            return
        if count > 1 and norm(e) > length:  # the extrapolation has failed, so take the plain step in its place
            copy(v, work.vectors[6])
            count = 0
        else:
            length = norm(e)
            add_scaled(v, -1.0, e)
            _extrapolate(v, e, work, count)
            count += 1


@large_kernel
def _extrapolate(v: Array, e: Array, work: _Splitting, count: int) -> None:
    """Move the plain iterate `v` by the mixture of past differences that best cancels its step `e`."""
    last_v, last_e, gram, lower = work.vectors[6], work.vectors[7], work.gram[0], work.gram[1]
    used, newest = min(count, work.weights.size), (count - 1) % work.weights.size
    if used:
        set_sum(work.moves[newest], v, -1.0, last_v)
        set_sum(work.changes[newest], e, -1.0, last_e)
    copy(last_v, v)
    copy(last_e, e)
    weights = work.weights[:used]
    for i in range(used):
        gram[i, newest] = gram[newest, i] = dot(work.changes[i], work.changes[newest])
        weights[i] = dot(work.changes[i], e)
    _factor_damped(lower[:used], gram, work.identity, 1e-12 * dot(e, e))
    _whiten(weights, lower)
    _unwhiten(weights, lower)
    for i in range(used):
        add_scaled(v, -weights[i], work.moves[i])
