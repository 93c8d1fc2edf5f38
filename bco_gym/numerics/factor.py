"""A square root L of a positive definite matrix H = LLᵀ, and products with it.

A dense H gets its Cholesky factor, held as (I + lower)·diag(root) so that no square root delays the next
pivot. H = diag + vvᵀ gets diag(root)·(I + c·wwᵀ), which takes O(d) to make and to apply.
"""

import math
from typing import NamedTuple

import numpy as np

from ..compiler.lanes import LANES, fma, load, load_splat, splat, store, zero_through
from ..inputs import Array
from .jit import kernel
from .linalg import add_scaled, combine_rows, dot, padded_square, set_product, set_sum


class Factor(NamedTuple):
    dense: bool
    root: Array
    inverse_root: Array
    upper: Array  # strictly above the diagonal
    lower: Array  # its transpose
    spike: Array  # w, and in the dense case the pivots
    coefficients: Array  # c, and its counterpart in the inverse
    scratch: Array


def new_factor(size: int, dense: bool) -> Factor:
    side = size if dense else 0
    return Factor(
        dense,
        root=np.ones(size),
        inverse_root=np.ones(size),
        upper=padded_square(side),
        lower=padded_square(side),
        spike=np.zeros(size),
        coefficients=np.zeros(2),
        scratch=np.zeros(size + LANES),
    )


@kernel
def cholesky(factor: Factor, matrix: Array) -> bool:
    """Factor the upper triangle of a `padded_square`. False if it is not positive definite."""
    upper, pivots, weights = factor.upper, factor.spike, factor.scratch
    width = upper.shape[1]
    for j in range(pivots.size):
        pivot = matrix[j, j]
        for i in range(j):
            entry = upper[i, j]
            factor.lower[j, i] = entry
            weights[i] = -entry * pivots[i]
            pivot += weights[i] * entry
        if not 0.0 < pivot < math.inf:
            return False
        pivots[j] = pivot
        inverse = 1.0 / pivot
        column = (j + 1) & -LANES
        while column + 4 * LANES <= width:
            a, b = load(matrix[j], column), load(matrix[j], column + LANES)
            c, d = load(matrix[j], column + 2 * LANES), load(matrix[j], column + 3 * LANES)
            for i in range(j):
                weight, row = load_splat(weights, i), upper[i]
                a, b = fma(weight, load(row, column), a), fma(weight, load(row, column + LANES), b)
                c = fma(weight, load(row, column + 2 * LANES), c)
                d = fma(weight, load(row, column + 3 * LANES), d)
            store(upper[j], column, zero_through(a * splat(inverse), j - column))
            store(upper[j], column + LANES, b * splat(inverse))
            store(upper[j], column + 2 * LANES, c * splat(inverse))
            store(upper[j], column + 3 * LANES, d * splat(inverse))
            column += 4 * LANES
        while column < width:
            a = load(matrix[j], column)
            for i in range(j):
                a = fma(load_splat(weights, i), load(upper[i], column), a)
            store(upper[j], column, zero_through(a * splat(inverse), j - column))
            column += LANES
        factor.root[j] = math.sqrt(pivot)
        factor.inverse_root[j] = factor.root[j] * inverse
    return True


@kernel
def factor_spiked(factor: Factor, diagonal: Array, spike: Array) -> None:
    """Factor diag(diagonal) + spike·spikeᵀ. With a constant diagonal, L is the symmetric root."""
    for i in range(diagonal.size):
        factor.root[i] = math.sqrt(diagonal[i])
        factor.inverse_root[i] = 1.0 / factor.root[i]
    set_product(factor.spike, factor.inverse_root, spike)
    stretch = math.sqrt(1.0 + dot(factor.spike, factor.spike))
    factor.coefficients[0] = 1.0 / (1.0 + stretch)
    factor.coefficients[1] = -factor.coefficients[0] / stretch


@kernel
def solve_lower(x: Array, factor: Factor) -> None:
    """x = L⁻¹x"""
    if factor.dense:
        whole = x.size & -LANES
        for j in range(x.size - 1):
            value, row = -x[j], factor.upper[j]
            for i in range((j + 1) & -LANES, whole, LANES):
                store(x, i, fma(splat(value), load(row, i), load(x, i)))
            for i in range(max(whole, j + 1), x.size):
                x[i] += value * row[i]
    set_product(x, x, factor.inverse_root)
    if not factor.dense:
        add_scaled(x, factor.coefficients[1] * dot(factor.spike, x), factor.spike)


@kernel
def solve_upper(x: Array, factor: Factor) -> None:
    """x = L⁻ᵀx"""
    if not factor.dense:
        add_scaled(x, factor.coefficients[1] * dot(factor.spike, x), factor.spike)
    set_product(x, x, factor.inverse_root)
    if factor.dense:
        whole = x.size & -LANES
        for j in range(x.size - 1, 0, -1):
            value, row = -x[j], factor.lower[j]
            for i in range(whole, j):
                x[i] += value * row[i]
            for i in range(0, min(j, whole), LANES):
                store(x, i, fma(splat(value), load(row, i), load(x, i)))


@kernel
def multiply_lower(out: Array, factor: Factor, x: Array) -> None:
    """out = Lx"""
    scaled = factor.scratch[: x.size]
    set_product(scaled, x, factor.root)
    if factor.dense:
        combine_rows(out, factor.upper, scaled)
        add_scaled(out, 1.0, scaled)
    else:
        set_product(out, factor.root, factor.spike)
        weight = factor.coefficients[0] * dot(factor.spike, x)
        set_sum(out, scaled, weight, out)
