"""Every domain as data of one compiled type, with membership, Euclidean projection and linear minimisation."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..inputs import Array
from ..numerics.active_set import Facets, WarmStart, new_facets, walk, walk_again
from ..numerics.callback import call_back
from ..numerics.jit import kernel, large_kernel
from ..numerics.linalg import (
    add_scaled,
    combine_rows,
    copy,
    dot,
    fill,
    move_towards,
    multiply,
    norm,
    position_of_least,
    set_product,
    set_scaled,
    set_sum,
    smallest,
    square_distance,
    total,
)

BALL, ELLIPSOID, BOX, SIMPLEX, POLYTOPE, HYPERCUBE, MSETS, PATHS, POINTS = range(9)
L1_BALL, IN_PYTHON = -1, -2  # pickles hold these numbers, and every kind below HYPERCUBE is convex
PROJECT, MINIMIZE = range(2)  # what a set in Python is asked


class Region(NamedTuple):
    """A kind of set leaves empty the fields that it does not use."""

    kind: int
    count: int  # type: ignore[assignment]  # the size of an m-set, or the number of a graph's nodes
    extent: float  # a bound on the norm of a point
    tolerance: float  # the distance that float64 rounding can put a point outside
    center: Array
    sides: Array  # two rows: a box's low and high, an ellipsoid's semi-axes and their inverse squares, or two radii
    basis: Array  # padded orthonormal rows: an ellipsoid's axes, or a polytope's affine hull
    facets: Facets  # a polytope in that basis, about its centre
    points: Array  # a finite set's; or, if IN_PYTHON, the last point that was projected, and its projection
    edges: NDArray[np.int64]  # rows of (number, tail, head), by tail in topological order; or a `Handle` if IN_PYTHON
    given: Array  # scratch: a point before its projection
    scratch: Array


def new_region(kind: int, center: Array, radius: float, **fields: Any) -> Region:
    rounding = np.finfo(np.float64).eps * (8 + center.size**0.5) * float(np.linalg.norm(center) + 4 * radius)
    empty: dict[str, Any] = {
        "count": 0,
        "tolerance": float(rounding),
        "sides": np.zeros((2, 0)),
        "basis": np.zeros((0, 0)),
        "facets": new_facets(np.zeros((0, 0)), np.zeros(0)),
        "points": np.zeros((0, 0)),
        "edges": np.zeros((0, 3), dtype=np.int64),
        "given": np.zeros(center.size),
        "scratch": np.zeros((4, center.size + 1)),  # a graph has at most one node more than it has edges
    }
    return Region(kind=kind, extent=float(np.linalg.norm(center) + radius), center=np.array(center), **(empty | fields))


@kernel
def inside(region: Region, x: Array) -> bool:
    """Whether `x` is in the set, to within float64 rounding. False for NaN."""
    kind, tolerance = region.kind, region.tolerance
    within = True
    if kind == BALL:
        within = square_distance(x, region.center) <= (region.sides[0, 0] + tolerance) ** 2
    elif kind == BOX:
        for i in range(x.size):
            within &= (region.sides[0, i] - tolerance <= x[i]) & (x[i] <= region.sides[1, i] + tolerance)
    elif kind == SIMPLEX:
        within = abs(total(x) - 1.0) <= tolerance and smallest(x) >= -tolerance
    elif kind == POLYTOPE or kind == ELLIPSOID:  # noqa: SIM109
        offset = region.scratch[0, : x.size]
        set_sum(offset, x, -1.0, region.center)
        if kind == POLYTOPE and region.basis.shape[0] == x.size:  # with an interior, the basis is the identity
            within = _within_facets(region.facets, offset, tolerance)
        else:
            within = _within_rotated(region, offset)
    elif kind >= HYPERCUBE:
        within = _is_action(region, x)
    else:
        within = _is_own_projection(region, x)
    return within


@large_kernel
def _is_own_projection(region: Region, x: Array) -> bool:
    if not norm(x) <= region.extent + region.tolerance:
        return False
    if region.kind == L1_BALL:
        return _l1_norm(x) <= float(region.sides[0, 0]) + region.tolerance
    _project_in_python(region, x)
    return square_distance(x, region.points[1]) <= region.tolerance**2


@kernel
def _project_in_python(region: Region, x: Array) -> None:
    """Put `x` and its projection in `region.points`. They are there already if `inside` has just refused it."""
    asked, nearest, known = region.points[0], region.points[1], True
    for i in range(x.size):
        known &= x[i] == asked[i]
    if not known:
        asked[0] = math.nan  # in case the call raises
        copy(nearest, x)
        if not square_distance(x, region.center) < region.sides[1, 0] ** 2:  # the set holds that ball
            call_back(region.edges, PROJECT, nearest)
        copy(asked, x)


@kernel
def _l1_norm(x: Array) -> float:
    length = 0.0
    for i in range(x.size):
        length += abs(x[i])
    return length


@kernel
def _within_facets(facets: Facets, point: Array, tolerance: float) -> bool:
    heights = facets.by_facet[0]
    combine_rows(heights, facets.normals, point)
    within = True
    for i in range(heights.size):
        within &= heights[i] <= facets.limits[i] + tolerance
    return within


@large_kernel
def _within_rotated(region: Region, offset: Array) -> bool:
    local, image = region.scratch[1, : region.basis.shape[0]], region.scratch[2, : offset.size]
    multiply(local, region.basis, offset)
    if region.kind == ELLIPSOID:
        level = 0.0
        for i in range(local.size):
            level += max(abs(local[i]) - region.tolerance, 0.0) ** 2 * region.sides[1, i]
        return level <= 1.0 and norm(local) < math.inf
    combine_rows(image, region.basis, local)
    add_scaled(image, -1.0, offset)
    return norm(image) <= region.tolerance and _within_facets(region.facets, local, region.tolerance)


@large_kernel
def _is_action(region: Region, x: Array) -> bool:
    if region.kind == POINTS:
        for point in range(region.points.shape[0]):
            i = 0
            while i < x.size and region.points[point, i] == x[i]:
                i += 1
            if i == x.size:
                return True
        return False
    for i in range(x.size):
        if x[i] != 0.0 and x[i] != 1.0:
            return False
    if region.kind != PATHS:
        return region.kind == HYPERCUBE or total(x) == region.count
    node, length = 0, 0
    for row in range(region.edges.shape[0]):
        if region.edges[row, 1] == node and x[region.edges[row, 0]] == 1.0:
            node, length = region.edges[row, 2], length + 1
    return node == region.count - 1 and total(x) == length


@kernel
def project(x: Array, region: Region) -> None:
    """Replace the finite point `x` by the nearest point of the set."""
    if region.kind == BOX:
        for i in range(x.size):
            x[i] = min(max(x[i], region.sides[0, i]), region.sides[1, i])
        return
    if not dot(x, x) < 1e280:  # bring it in along its ray, or its squares would overflow
        largest = 0.0
        for i in range(x.size):
            largest = max(largest, abs(x[i]))
        set_scaled(x, 1e130 / largest, x)
    if region.kind == BALL:
        move_towards(x, region.center, min(1.0, region.sides[0, 0] / math.sqrt(square_distance(x, region.center))))
    elif region.kind == SIMPLEX:
        _project_onto_simplex(x)
    else:
        _project_slowly(x, region)


@large_kernel
def project_near_last(x: Array, region: Region, warm_start: WarmStart) -> None:
    """`project`, for one of a series of points. On a polytope it is far quicker, but adds up rounding errors."""
    if region.kind != POLYTOPE:
        project(x, region)
        return
    offset, target = region.scratch[0, : x.size], region.scratch[1, : len(region.basis)]
    set_sum(offset, x, -1.0, region.center)
    multiply(target, region.basis, offset)
    walk_again(warm_start, region.facets, target, False)
    combine_rows(x, region.basis, warm_start.point)
    add_scaled(x, 1.0, region.center)


@large_kernel
def _project_onto_simplex(x: Array) -> None:
    """Michelot's method: raise a threshold until the entries above it exceed it by one in all."""
    top = -math.inf
    for i in range(x.size):
        top = max(top, x[i])
    threshold, above = -1.0, x.size + 1
    while True:
        excess, count = -1.0, 0
        for i in range(x.size):
            if x[i] - top >= threshold:
                excess, count = excess + (x[i] - top), count + 1
        if count >= above:
            break
        threshold, above = excess / count, count
    for i in range(x.size):
        x[i] = max(x[i] - top - threshold, 0.0)


@large_kernel
def _project_slowly(x: Array, region: Region) -> None:
    offset = region.scratch[0, : x.size]
    if region.kind == IN_PYTHON:
        _project_in_python(region, x)
        copy(x, region.points[1])
    elif region.kind == L1_BALL:
        radius = region.sides[0, 0]
        if _l1_norm(x) > radius:
            for i in range(x.size):
                offset[i] = abs(x[i]) / radius
            _project_onto_simplex(offset)
            for i in range(x.size):
                x[i] = math.copysign(radius * offset[i], x[i])
    elif region.kind == POINTS:
        nearest = 0
        for point in range(1, region.points.shape[0]):
            # ‖p − x‖² − ‖q − x‖², in a form that survives a distant x
            p, q, difference = region.points[point], region.points[nearest], 0.0
            for i in range(x.size):
                difference += (p[i] - q[i]) * ((p[i] - x[i]) + (q[i] - x[i]))
            nearest = point if difference < 0.0 else nearest
        copy(x, region.points[nearest])
    elif region.kind >= HYPERCUBE:
        for i in range(x.size):
            offset[i] = 0.5 - x[i]  # for a of zeros and ones, ‖a − x‖² is linear in a
        cheapest_action(x, region, offset)
    else:
        rank = region.basis.shape[0]
        target, local = region.scratch[1, :rank], region.scratch[2, :rank]
        set_sum(offset, x, -1.0, region.center)
        multiply(target, region.basis, offset)
        if region.kind == ELLIPSOID:
            for i in range(rank):
                target[i], offset[i] = target[i] * region.sides[0, i], region.sides[0, i] ** 2
            minimise_on_ball(local, offset, target)
            for i in range(rank):
                local[i] *= region.sides[0, i]
        else:
            fill(local, 0.0)
            walk(local, region.facets, target, False)
        combine_rows(x, region.basis, local)
        add_scaled(x, 1.0, region.center)


@large_kernel
def minimise_on_ball(out: Array, curvatures: Array, pull: Array) -> None:
    """Minimise ½Σ curvature·z² − pull·z over the unit ball, for positive curvatures.

    The answer is pull/(curvature + λ). Newton's method on 1/‖z(λ)‖ rises monotonically to the right λ.
    """
    shift = 0.0
    for i in range(out.size):
        shift = max(shift, abs(pull[i]) - curvatures[i])
    for _ in range(200):
        slope = 0.0
        for i in range(out.size):
            out[i] = pull[i] / (curvatures[i] + shift)
            slope += out[i] ** 2 / (curvatures[i] + shift)
        length = norm(out)
        if length <= 1.0 + 4e-16:
            break
        shift += (length - 1.0) * length**2 / slope
    set_scaled(out, 1.0 / max(1.0, norm(out)), out)


@large_kernel
def minimize_linear(out: Array, region: Region, cost: Array) -> None:
    """Write a point of the set that minimises cost·x, for a finite `cost` that is another array than `out`."""
    if region.kind == IN_PYTHON:
        answer = region.scratch[0, : out.size]
        copy(answer, cost)
        call_back(region.edges, MINIMIZE, answer)
        copy(out, answer)
    elif region.kind == POINTS:
        best, least = 0, math.inf
        for point in range(region.points.shape[0]):
            value = dot(cost, region.points[point])
            if value < least:
                best, least = point, value
        copy(out, region.points[best])
    elif region.kind >= HYPERCUBE:
        cheapest_action(out, region, cost)
    elif region.kind == BOX:
        for i in range(out.size):
            out[i] = region.sides[0, i] if cost[i] > 0.0 else region.sides[1, i]
    elif region.kind == SIMPLEX:
        fill(out, 0.0)
        out[position_of_least(cost)] = 1.0
    elif region.kind == L1_BALL:
        for i in range(out.size):
            out[i] = -abs(cost[i])
        steepest = position_of_least(out)
        fill(out, 0.0)
        out[steepest] = -math.copysign(region.sides[0, 0], cost[steepest])
    elif region.kind == BALL:
        set_sum(out, region.center, -region.sides[0, 0] / (norm(cost) + 1e-200), cost)
    else:
        _minimize_rotated(out, region, cost)


@kernel
def _minimize_rotated(out: Array, region: Region, cost: Array) -> None:
    rank = region.basis.shape[0]
    slope, local = region.scratch[1, :rank], region.scratch[2, :rank]
    multiply(slope, region.basis, cost)
    if region.kind == ELLIPSOID:
        set_product(slope, slope, region.sides[0])
    set_scaled(slope, -1.0 / (norm(slope) + 1e-200), slope)
    if region.kind == ELLIPSOID:
        set_product(local, slope, region.sides[0])
    else:
        fill(local, 0.0)
        walk(local, region.facets, slope, True)
    combine_rows(out, region.basis, local)
    add_scaled(out, 1.0, region.center)


@large_kernel
def cheapest_action(out: Array, region: Region, cost: Array) -> None:
    """Linear minimisation over a hypercube, m-sets or paths."""
    fill(out, 0.0)
    if region.kind == HYPERCUBE:
        for i in range(out.size):
            out[i] = 1.0 if cost[i] < 0.0 else 0.0
    elif region.kind == MSETS:
        for _ in range(region.count):
            best = -1
            for i in range(out.size):
                if out[i] == 0.0 and (best < 0 or cost[i] < cost[best]):
                    best = i
            out[best] = 1.0
    else:
        edges, to_go, choice = region.edges, region.scratch[2], region.scratch[3]
        fill(to_go, math.inf)
        to_go[region.count - 1] = 0.0
        for row in range(edges.shape[0] - 1, -1, -1):
            through = cost[edges[row, 0]] + to_go[edges[row, 2]]
            if through <= to_go[edges[row, 1]]:
                to_go[edges[row, 1]], choice[edges[row, 1]] = through, row
        node = 0
        while node != region.count - 1:
            row = int(choice[node])
            out[edges[row, 0]], node = 1.0, edges[row, 2]
