"""Exact projection onto, and linear minimisation over, {x: Nx ≤ limits}, by a primal active-set method.

The walk starts from a feasible point and stays feasible. It slides along the facets that it has met, whose
normals it keeps as a QR factorisation, and leaves one whose multiplier is negative.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..inputs import Array
from .jit import kernel, large_kernel
from .linalg import add_scaled, combine_rows, copy, dot, fill, norm, padded, rotate, set_scaled, set_sum
from .records import Record

UNBOUNDED, STALLED = -1, -2  # what a walk returns in place of its number of pivots
_ALIKE, _TOWARDS = 0.5, 0.65  # cosines: between two targets, and between a target and the last end
_AFRESH_EVERY, _WARM_WALKS = 32, 128  # walks that may add up their rounding errors: for an optimum, and for a play


class Facets(NamedTuple):
    normals: Array  # of unit length, one a column
    limits: Array
    frame: Array  # orthonormal rows that span the active normals
    triangle: Array  # row j: the j-th active normal in that frame
    active: NDArray[np.int64]  # facet numbers, ended by −1
    by_facet: Array  # scratch: slacks, rates
    by_axis: Array  # scratch: direction, its coordinates in the frame; then the multipliers


class Effort(Record):
    walks: float
    pivots: float


class WarmStart(NamedTuple):
    """Where the last walk ended, with the fields of `Facets` that say on which."""

    point: Array
    effort: Sequence[Effort]
    frame: Array
    triangle: Array
    active: NDArray[np.int64]


def new_warm_start(facets: Facets) -> WarmStart:
    size = len(facets.frame)
    frame, triangle = np.zeros((2, size, size))
    return WarmStart(np.zeros(size), Effort.new(), frame, triangle, np.full(size + 1, -1, dtype=np.int64))


def new_facets(rows: Array, limits: Array) -> Facets:
    count, size = rows.shape
    lengths = np.linalg.norm(rows, axis=1)
    return Facets(
        normals=padded(rows.T / lengths),
        limits=limits / lengths,
        frame=np.zeros((size, size)),
        triangle=np.zeros((size, size)),
        active=np.full(size + 1, -1, dtype=np.int64),
        by_facet=np.zeros((2, count)),
        by_axis=np.zeros((2, size)),
    )


@large_kernel
def split(vector: Array, coordinates: Array, frame: Array, count: int) -> None:
    """Move the part of `vector` inside the frame to `coordinates`. Twice, for nearly parallel facets."""
    fill(coordinates, 0.0)
    for _ in range(2):
        for j in range(count):
            along = dot(vector, frame[j])
            coordinates[j] += along
            add_scaled(vector, -along, frame[j])


@kernel
def _activate(facets: Facets, count: int, facet: int) -> None:
    row = facets.frame[count]
    for i in range(row.size):
        row[i] = facets.normals[i, facet]
    split(row, facets.triangle[count], facets.frame, count)
    facets.triangle[count, count] = norm(row)
    set_scaled(row, 1.0 / facets.triangle[count, count], row)
    facets.active[count], facets.active[count + 1] = facet, -1


@kernel
def _release(facets: Facets, count: int, position: int) -> None:
    """Drop one active facet, and restore the triangle by Givens rotations."""
    triangle, frame = facets.triangle, facets.frame
    for j in range(position, count - 1):
        length = math.hypot(triangle[j + 1, j], triangle[j + 1, j + 1])
        cos, sin = triangle[j + 1, j] / length, triangle[j + 1, j + 1] / length
        for i in range(j + 1, count):
            a, b = triangle[i, j], triangle[i, j + 1]
            triangle[i, j], triangle[i, j + 1] = cos * a + sin * b, cos * b - sin * a
        rotate(frame[j], frame[j + 1], cos, sin)
        copy(triangle[j], triangle[j + 1])
        facets.active[j] = facets.active[j + 1]
    facets.active[count - 1] = -1


@kernel
def _facet_to_release(facets: Facets, count: int, tolerance: float, by_number: bool) -> int:
    """Turn the frame coordinates into multipliers. The position of a negative one, or −1."""
    multipliers = facets.by_axis[1]
    chosen = -1
    for j in range(count - 1, -1, -1):
        multipliers[j] /= facets.triangle[j, j]
        add_scaled(multipliers[:j], -multipliers[j], facets.triangle[j])
        if multipliers[j] < -tolerance and (
            chosen < 0
            or (facets.active[j] < facets.active[chosen] if by_number else multipliers[j] < multipliers[chosen])
        ):
            chosen = j
    return chosen


@kernel
def walk(x: Array, facets: Facets, target: Array, linear: bool) -> int:
    """Move the feasible `x` to the point nearest `target` or, if `linear`, to the one farthest along it."""
    facets.active[0] = -1
    return _walk_on(x, facets, target, linear)


@kernel
def walk_again(warm_start: WarmStart, facets: Facets, target: Array, linear: bool) -> None:
    """`walk` on from the last end, in a set that holds the origin. A target like the last takes a few pivots, not d."""
    effort = warm_start.effort[0]
    near = dot(warm_start.point, target) > _TOWARDS * norm(warm_start.point) * norm(target)
    if not near or effort.walks % _WARM_WALKS == 0.0:
        fill(warm_start.point, 0.0)
        warm_start.active[0] = -1
    effort.walks += 1.0
    met = warm_start.frame, warm_start.triangle, warm_start.active
    facets_met = Facets(facets.normals, facets.limits, *met, facets.by_facet, facets.by_axis)
    effort.pivots += _walk_on(warm_start.point, facets_met, target, linear)


@large_kernel
def _walk_on(x: Array, facets: Facets, target: Array, linear: bool) -> int:
    """`walk`, from a point on the facets that are active already."""
    slacks, rates = facets.by_facet[0], facets.by_facet[1]
    direction, coordinates = facets.by_axis[0], facets.by_axis[1]
    combine_rows(slacks, facets.normals, x)
    set_sum(slacks, facets.limits, -1.0, slacks)
    count = 0
    while facets.active[count] >= 0:
        count += 1
    patience = 10 * x.size + slacks.size
    for iteration in range(100 * patience):
        set_sum(direction, target, 0.0 if linear else -1.0, x)
        pull = norm(direction)
        split(direction, coordinates, facets.frame, count)
        speed = norm(direction)
        if count < x.size and speed > (1e-13 if linear else 1e-15) * pull:
            combine_rows(rates, facets.normals, direction)
            step, blocking = math.inf if linear else 1.0, -1
            for i in range(slacks.size):
                if rates[i] > 1e-13 * speed and max(slacks[i], 0.0) < step * rates[i]:
                    step, blocking = max(slacks[i], 0.0) / rates[i], i
            if step == math.inf:
                return UNBOUNDED
            add_scaled(x, step, direction)
            add_scaled(slacks, -step, rates)
            if blocking >= 0:
                _activate(facets, count, blocking)
                count += 1
                continue
        # Choosing by facet number (Bland's rule) is slow, but cannot cycle at a degenerate vertex.
        position = _facet_to_release(facets, count, 1e-13 * pull, iteration > patience)
        if position < 0:
            return iteration
        _release(facets, count, position)
        count -= 1
    return STALLED


@kernel
def _walk_each(points: Array, facets: Facets, targets: Array, linear: bool) -> int:
    """A target like the last, as a run's prefixes give, starts where that ended: a few pivots, not d."""
    status = 0
    for row in range(len(points)):
        before, target = targets[max(row - 1, 0)], targets[row]
        if row % _AFRESH_EVERY and dot(before, target) > _ALIKE * norm(before) * norm(target):
            copy(points[row], points[row - 1])
        else:
            facets.active[0] = -1
        status = min(status, _walk_on(points[row], facets, target, linear))
    return status


def _ends(points: Array, facets: Facets, targets: Array, linear: bool) -> bool:
    status = _walk_each(points, facets, np.array(targets, dtype=np.float64, order="C"), linear)
    if status == STALLED:
        raise ArithmeticError("The active-set method stalled: the polytope is too ill-conditioned.")
    return status != UNBOUNDED


def farthest_vertices(facets: Facets, directions: Array) -> Array:
    """For each row, the farthest point along it of a bounded set that holds the origin."""
    vertices = np.zeros(directions.shape)
    _ends(vertices, facets, directions, True)
    return vertices


def optimise(facets: Facets, start: Array, target: Array, *, linear: bool) -> Array | None:
    """Where `walk` ends, or None if it never does."""
    x = np.array(start, dtype=np.float64)
    return x if _ends(x[None], facets, np.asarray(target)[None], linear) else None


def multipliers(facets: Facets) -> tuple[NDArray[np.int64], Array]:
    """The facets that the last walk ended on, and their Lagrange multipliers."""
    count = int(np.argmax(facets.active < 0))
    return facets.active[:count].copy(), facets.by_axis[1, :count].copy()
