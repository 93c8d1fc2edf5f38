"""Vector and matrix kernels. Outputs come first, and the first vector's length is the length of the work.

Vectors are contiguous. The matrices of `combine_rows` and `weighted_gram` must come from `padded`.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..compiler.lanes import LANES, fma, lane, load, load_splat, splat, store
from ..inputs import Array
from .jit import kernel


def cell(value: float = 0.0) -> Array:
    """A number that a kernel can change, as `cell[0]`."""
    return np.array([value], dtype=np.float64)


def padded(matrix: ArrayLike) -> Array:
    """A copy with zero columns added to fill the last group of lanes."""
    rows, columns = np.shape(matrix)
    result = np.zeros((rows, -(-columns // LANES) * LANES))
    result[:, :columns] = matrix
    return result


def padded_square(size: int) -> Array:
    """A zero matrix that is padded both ways."""
    return padded(padded(np.zeros((size, size))).T)


@kernel
def dot(x: Array, y: Array) -> float:
    whole = x.size & -LANES
    sums = splat(0.0)
    for i in range(0, whole, LANES):
        sums = fma(load(x, i), load(y, i), sums)
    rest = 0.0
    for i in range(whole, x.size):
        rest += x[i] * y[i]
    return (lane(sums, 0) + lane(sums, 2)) + (lane(sums, 1) + lane(sums, 3)) + rest  # type: ignore[no-any-return]


@kernel
def norm(x: Array) -> float:
    return math.sqrt(dot(x, x))


@kernel
def square_distance(x: Array, y: Array) -> float:
    result = 0.0
    for i in range(x.size):
        result += (x[i] - y[i]) ** 2
    return result


@kernel
def move_towards(x: Array, target: Array, share: float) -> None:
    """Shrink the distance from `x` to `target` to `share` of what it is."""
    for i in range(x.size):
        x[i] = target[i] + share * (x[i] - target[i])


@kernel
def total(x: Array) -> float:
    result = 0.0
    for i in range(x.size):
        result += x[i]
    return result


@kernel
def smallest(x: Array) -> float:
    result = math.inf
    for i in range(x.size):
        result = min(result, x[i])
    return result


@kernel
def position_of_least(x: Array) -> int:
    """The first, if several are equal."""
    least = 0
    for i in range(1, x.size):
        if x[i] < x[least]:
            least = i
    return least


@kernel
def fill(out: Array, value: float) -> None:
    for i in range(out.size):
        out[i] = value


@kernel
def set_scaled(out: Array, factor: float, x: Array) -> None:
    """out = factor·x"""
    whole = out.size & -LANES
    for i in range(0, whole, LANES):
        store(out, i, splat(factor) * load(x, i))
    for i in range(whole, out.size):
        out[i] = factor * x[i]


@kernel
def copy(out: Array, x: Array) -> None:
    set_scaled(out, 1.0, x)


@kernel
def set_sum(out: Array, x: Array, factor: float, y: Array) -> None:
    """out = x + factor·y"""
    whole = out.size & -LANES
    for i in range(0, whole, LANES):
        store(out, i, fma(splat(factor), load(y, i), load(x, i)))
    for i in range(whole, out.size):
        out[i] = x[i] + factor * y[i]


@kernel
def add_scaled(out: Array, factor: float, x: Array) -> None:
    """out += factor·x"""
    set_sum(out, out, factor, x)


@kernel
def set_product(out: Array, x: Array, y: Array) -> None:
    """out = x·y, entry by entry"""
    whole = out.size & -LANES
    for i in range(0, whole, LANES):
        store(out, i, load(x, i) * load(y, i))
    for i in range(whole, out.size):
        out[i] = x[i] * y[i]


@kernel
def set_inverse(out: Array, x: Array) -> None:
    """out = 1/x, entry by entry"""
    whole = out.size & -LANES
    for i in range(0, whole, LANES):
        store(out, i, splat(1.0) / load(x, i))
    for i in range(whole, out.size):
        out[i] = 1.0 / x[i]


@kernel
def rotate(x: Array, y: Array, cos: float, sin: float) -> None:
    """A Givens rotation: x, y = cos·x + sin·y, cos·y − sin·x"""
    whole = x.size & -LANES
    for i in range(0, whole, LANES):
        a, b = load(x, i), load(y, i)
        store(x, i, splat(cos) * a + splat(sin) * b)
        store(y, i, splat(cos) * b + splat(-sin) * a)
    for i in range(whole, x.size):
        x[i], y[i] = cos * x[i] + sin * y[i], cos * y[i] - sin * x[i]


@kernel
def multiply(out: Array, matrix: Array, x: Array) -> None:
    """out = matrix·x"""
    for i in range(out.size):
        out[i] = dot(x, matrix[i])


@kernel
def add_outer(matrix: Array, factor: float, x: Array) -> None:
    """matrix += factor·xxᵀ"""
    for i in range(x.size):
        add_scaled(matrix[i, : x.size], factor * x[i], x)


@kernel
def combine_rows(out: Array, matrix: Array, weights: Array) -> None:
    """out = matrixᵀ·weights, which is faster than `multiply`. `out` must not be `weights`."""
    column = 0
    while column + 4 * LANES <= out.size:
        a = b = c = d = splat(0.0)
        for i in range(weights.size):
            weight, row = load_splat(weights, i), matrix[i]
            a = fma(weight, load(row, column), a)
            b = fma(weight, load(row, column + LANES), b)
            c = fma(weight, load(row, column + 2 * LANES), c)
            d = fma(weight, load(row, column + 3 * LANES), d)
        store(out, column, a)
        store(out, column + LANES, b)
        store(out, column + 2 * LANES, c)
        store(out, column + 3 * LANES, d)
        column += 4 * LANES
    while column < out.size:
        a = splat(0.0)
        for i in range(weights.size):
            a = fma(load_splat(weights, i), load(matrix[i], column), a)
        if column + LANES <= out.size:
            store(out, column, a)
        else:
            out[column] = lane(a, 0)
            if column + 1 < out.size:
                out[column + 1] = lane(a, 1)
            if column + 2 < out.size:
                out[column + 2] = lane(a, 2)
        column += LANES


@kernel
def weighted_gram(out: Array, matrix: Array, weights: Array) -> None:
    """The upper triangle of matrixᵀ·diag(weights)·matrix, into a `padded_square`, in 4×8 register tiles."""
    width, batch = matrix.shape[1], 96  # a batch of rows stays in the nearest cache
    for first in range(0, weights.size, batch):
        for top in range(0, width, LANES):
            for left in range(top, width, 2 * LANES):
                _add_tile(out, matrix, weights, first, min(first + batch, weights.size), top, left)


@kernel
def _add_tile(out: Array, matrix: Array, weights: Array, first: int, last: int, top: int, left: int) -> None:
    right = min(left + LANES, matrix.shape[1] - LANES)  # an odd last tile repeats its left half
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(0.0)
    if first > 0:
        a0, a1, b0, b1 = (
            load(out[top], left),
            load(out[top + 1], left),
            load(out[top], right),
            load(out[top + 1], right),
        )
        a2, a3 = load(out[top + 2], left), load(out[top + 3], left)
        b2, b3 = load(out[top + 2], right), load(out[top + 3], right)
    for i in range(np.uint64(first), np.uint64(last)):  # unsigned indices skip the test for a negative one
        row, weight = matrix[i], load_splat(weights, i)
        a, b = weight * load(row, left), weight * load(row, right)
        r0, r1 = load_splat(row, top), load_splat(row, top + 1)
        r2, r3 = load_splat(row, top + 2), load_splat(row, top + 3)
        a0, a1, a2, a3 = fma(r0, a, a0), fma(r1, a, a1), fma(r2, a, a2), fma(r3, a, a3)
        b0, b1, b2, b3 = fma(r0, b, b0), fma(r1, b, b1), fma(r2, b, b2), fma(r3, b, b3)
    store(out[top], left, a0)
    store(out[top + 1], left, a1)
    store(out[top + 2], left, a2)
    store(out[top + 3], left, a3)
    store(out[top], right, b0)
    store(out[top + 1], right, b1)
    store(out[top + 2], right, b2)
    store(out[top + 3], right, b3)
