"""The kernel that expands sums of losses about points, for many stretches of rounds at once.

A kink |r| is smoothed to √(r² + μ²). The slopes of the smoothed losses still belong to lines below the true ones.
"""

import math
from typing import NamedTuple

import numpy as np

from ..compiler.lanes import LANES, fma, lane, load, splat
from ..inputs import Array
from ..numerics.jit import kernel, large_kernel
from ..numerics.linalg import add_scaled, copy, dot, fill, set_product, set_sum, total
from .compiled import (
    ABSOLUTE,
    DISTANCE,
    FIRST_ROW,
    HINGE,
    KIND,
    LOG_WEALTH,
    LOGISTIC,
    MATRIX,
    MATRIX_QUADRATIC,
    SQUARED,
    Terms,
)
from .schedules.base import Rounds

CHUNK = 256  # columns that are worked on together, in the nearest cache
VALUE, SMOOTHED, MINORANT = range(3)
_WEIGHTS, _INNER, _SLOPES, _BENDS, _VECTORS = range(5)  # the rows of the scratch
_TINY = 1e-300


class Expansions(NamedTuple):
    """Sums of losses near points. `heights[MINORANT] + gradient·step` stays below a sum."""

    heights: Array  # three rows: the value, the smoothed value and the minorant
    gradients: Array
    hessians: Array  # of no width, if they are not wanted

    @classmethod
    def zeros(cls, count: int, dim: int, hessians: bool) -> "Expansions":
        return cls(np.zeros((3, count)), np.zeros((count, dim)), np.zeros((count, dim * hessians, dim * hessians)))


def new_scratch(dim: int) -> Array:
    return np.zeros((_VECTORS + dim, CHUNK))


@kernel
def add_expansions(
    out: Expansions, terms: Terms, table: Array, edges: Rounds, spans: Rounds, points: Array, mu: Array, work: Array
) -> None:
    """Add what a table holds of each problem's span of rounds. Column j stands for rounds edges[j] to edges[j + 1].

    `mu` has two rows: each problem's smoothing, in units of loss, and the looser one that it had last.
    """
    for p in range(len(points)):
        first, last = max(spans[0, p], edges[0]), min(spans[1, p], edges[-1])
        if first >= last:
            continue
        stop = _column(edges, last - 1) + 1
        for start in range(_column(edges, first), stop, CHUNK):
            count = min(CHUNK, stop - start)
            for term in range(terms.weights.size):
                weights, weight = work[_WEIGHTS], terms.weights[term]
                for j in range(count):
                    weights[j] = weight * (min(edges[start + j + 1], last) - max(edges[start + j], first))
                _add_chunk(
                    out, p, terms, term, table, start, count, points[p], mu[0, p] / weight, mu[1, p] / weight, work
                )


@large_kernel
def _column(edges: Rounds, t: int) -> int:
    low, high = 0, edges.size - 1
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if edges[middle] <= t else (low, middle)
    return low


@kernel
def _add_chunk(
    out: Expansions,
    p: int,
    terms: Terms,
    term: int,
    table: Array,
    start: int,
    count: int,
    x: Array,
    mu: float,
    looser: float,
    work: Array,
) -> None:
    kind, row, dim = terms.layout[term, KIND], terms.layout[term, FIRST_ROW], x.size
    weights, inner, slopes = work[_WEIGHTS, :count], work[_INNER, :count], work[_SLOPES, :count]
    bends, hessian = work[_BENDS, :count], out.hessians[p]
    fill(inner, 0.0)
    for i in range(dim):  # the vectors are the features, or the ways from the centres to x
        given, vector = table[row + i, start : start + count], work[_VECTORS + i, :count]
        if kind <= LOG_WEALTH:
            copy(vector, given)
            add_scaled(inner, x[i], given)
        else:
            fill(vector, x[i])
            add_scaled(vector, -1.0, given)
            set_product(slopes, vector, vector)
            add_scaled(inner, 1.0, slopes)
    if kind == MATRIX_QUADRATIC:
        _add_quadratic(out, p, terms.matrices[terms.layout[term, MATRIX]], work, count)
        return
    targets = table[min(row + dim, len(table) - 1), start : start + count]
    heights = _differentiate(slopes, bends, kind, inner, targets, weights, mu, looser)
    for which in range(3):
        out.heights[which, p] += heights[which]
    for i in range(dim):
        out.gradients[p, i] += dot(work[_VECTORS + i, :count], slopes)
    if len(hessian):
        _add_gram(hessian, work, count)
        spherical = total(slopes) * (1.0 + 1e-14) if kind == DISTANCE else 0.0  # rounding must not make it concave
        for i in range(dim):
            hessian[i, i] += spherical


@kernel
def _differentiate(
    slopes: Array, bends: Array, kind: int, s: Array, targets: Array, weights: Array, mu: float, looser: float
) -> tuple[float, float, float]:
    """Write the weighted derivatives in s, and return the sums of the loss, its smoothing and its minorant.

    Just after μ has shrunk, a kink's curvature is that of a primal-dual step from the slope that the looser μ gave,
    after Chan, Golub and Mulet. That step lands on the kink, where Newton's would fly past it.
    """
    value = smoothed = minorant = 0.0
    if kind == SQUARED:
        set_sum(bends, s, -1.0, targets)
        set_product(slopes, bends, weights)
        value = 0.5 * dot(slopes, bends)
        copy(bends, weights)
        return value, value, value
    if kind == LOG_WEALTH or kind == LOGISTIC:  # noqa: SIM109
        product = 1.0  # one logarithm serves many rounds
        for j in range(s.size):
            if kind == LOG_WEALTH:
                factor = 1.0 / s[j] if s[j] > 0.0 else math.nan
                slopes[j], bends[j] = -weights[j] * factor, weights[j] * factor * factor
            else:
                r = -targets[j] * s[j]
                odds = math.exp(-abs(r))
                factor = 1.0 + odds
                likelier = 1.0 / factor
                slopes[j] = -weights[j] * targets[j] * likelier * (1.0 if r > 0.0 else odds)
                bends[j] = weights[j] * (targets[j] * likelier) ** 2 * odds
                value += weights[j] * max(r, 0.0)
            product *= factor
            if j + 1 == s.size or weights[j + 1] != weights[j] or not 1e-100 < product < 1e100:
                value, product = value + weights[j] * math.log(product), 1.0
        if kind == LOG_WEALTH or mu <= 1.0:  # from further off, a logistic loss is a kink
            return value, value, value
    sharp = 0.0
    for j in range(s.size):
        if kind == DISTANCE:
            r = math.sqrt(s[j])
        else:
            r = s[j] - targets[j] if kind == ABSOLUTE else (kind == HINGE) - targets[j] * s[j]
        softened = math.sqrt(r * r + mu * mu + _TINY)
        inverse, weight = 1.0 / softened, weights[j]
        earlier = inverse if looser == mu else 1.0 / math.sqrt(r * r + looser * looser)
        slope = r * inverse
        bend = inverse * ((mu * inverse) ** 2 + r * slope * (inverse - earlier))
        if kind == DISTANCE:
            slopes[j], bends[j] = weight * inverse, -weight * inverse * inverse * earlier
        elif kind == ABSOLUTE:
            slopes[j], bends[j] = weight * slope, weight * bend
        else:  # max(r, 0) = (r + |r|)/2, arranged so that nothing cancels where r is far below zero
            excess = mu * mu / (softened + abs(r))
            softened = max(r, 0.0) + 0.5 * excess
            slope = softened * inverse
            slopes[j], bends[j] = -weight * targets[j] * slope, 0.5 * weight * targets[j] ** 2 * bend
        sharp += weight * (abs(r) if kind == ABSOLUTE else max(r, 0.0))
        smoothed, minorant = smoothed + weight * softened, minorant + weight * slope * r
    return value if kind == LOGISTIC else sharp, smoothed, minorant


@large_kernel
def _add_quadratic(out: Expansions, p: int, matrix: Array, work: Array, count: int) -> None:
    weights, pulls, dim = work[_WEIGHTS, :count], work[_INNER, :count], len(matrix)
    for i in range(dim):
        fill(pulls, 0.0)
        for k in range(dim):
            add_scaled(pulls, matrix[i, k], work[_VECTORS + k, :count])
        set_product(pulls, pulls, weights)
        out.gradients[p, i] += total(pulls)
        value = 0.5 * dot(pulls, work[_VECTORS + i, :count])
        for which in range(3):
            out.heights[which, p] += value
        if len(out.hessians[p]):
            add_scaled(out.hessians[p, i], total(weights), matrix[i])


@kernel
def _add_gram(hessian: Array, work: Array, count: int) -> None:
    """hessian += Σ bend·vvᵀ, four entries of a row at a time."""
    scaled, whole = work[_INNER], (count + LANES - 1) & -LANES
    fill(scaled[count:whole], 0.0)
    for i in range(len(hessian)):
        set_product(scaled[:count], work[_BENDS], work[_VECTORS + i])
        for k in range(0, i + 1, 4):
            u, v = work[_VECTORS + k], work[_VECTORS + min(k + 1, i)]
            w, z = work[_VECTORS + min(k + 2, i)], work[_VECTORS + min(k + 3, i)]
            a = b = c = d = splat(0.0)
            for j in range(0, whole, LANES):
                left = load(scaled, j)
                a, b = fma(left, load(u, j), a), fma(left, load(v, j), b)
                c, d = fma(left, load(w, j), c), fma(left, load(z, j), d)
            for other, sums in enumerate((a, b, c, d)):
                if k + other <= i:
                    entry = hessian[i, k + other] + (lane(sums, 0) + lane(sums, 2)) + (lane(sums, 1) + lane(sums, 3))
                    hessian[i, k + other] = hessian[k + other, i] = entry
