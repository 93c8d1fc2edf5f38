"""Every sum of losses as data of one compiled type.

A *table* has a column a round. Each term owns some rows of it: a vector, then for most kinds one number.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..inputs import Array
from ..numerics.jit import kernel, large_kernel

OFFSET, LINEAR, SQUARED, ABSOLUTE, HINGE, LOGISTIC, LOG_WEALTH, QUADRATIC, DISTANCE, MATRIX_QUADRATIC = range(10)
KIND, FIRST_ROW, MATRIX = range(3)
LIPSCHITZ, SMOOTHNESS, FIRST_WEIGHT = range(3)  # the rows of a table of hints


class Terms(NamedTuple):
    layout: NDArray[np.int64]  # a row a term: its kind, its first row in the table, its matrix
    weights: Array
    matrices: Array


@kernel
def ridge_value(kind: int, s: float, target: float) -> float:
    """The loss of the families that depend on x only through s = a·x."""
    if kind == SQUARED:
        return 0.5 * (s - target) ** 2
    if kind == ABSOLUTE:
        return abs(s - target)
    if kind == HINGE:
        return max(1.0 - target * s, 0.0)
    if kind == LOGISTIC:
        return max(-target * s, 0.0) + math.log1p(math.exp(-abs(target * s)))
    return -math.log(s)


@kernel
def loss_value(terms: Terms, table: Array, column: int, x: Array) -> float:
    value, j = 0.0, np.uint64(column)  # unsigned indices skip the test for a negative one
    for term in range(terms.weights.size):
        kind, first = terms.layout[term, KIND], np.uint64(terms.layout[term, FIRST_ROW])
        part, last = 0.0, first + np.uint64(x.size)
        if kind == OFFSET:
            part = table[first, j]
        elif kind <= LOG_WEALTH:
            for i in range(np.uint64(x.size)):
                part += table[first + np.uint64(i), j] * x[i]
            if kind != LINEAR:
                part = ridge_value(kind, part, table[last, j] if kind != LOG_WEALTH else 0.0)
        elif kind == MATRIX_QUADRATIC:
            part = 0.5 * _quadratic_form(terms.matrices[terms.layout[term, MATRIX]], table[first:, j], x)
        else:
            for i in range(np.uint64(x.size)):
                part += (x[i] - table[first + np.uint64(i), j]) ** 2
            part = math.sqrt(part) if kind == DISTANCE else 0.5 * table[last, j] * part
        value += terms.weights[term] * part
    return value


@large_kernel
def _quadratic_form(matrix: Array, center: Array, x: Array) -> float:
    result = 0.0
    for i in range(x.size):
        row = 0.5 * matrix[i, i] * (x[i] - center[i])
        for k in range(i):
            row += matrix[i, k] * (x[k] - center[k])
        result += 2.0 * row * (x[i] - center[i])
    return result


@large_kernel
def loss_values(out: Array, terms: Terms, table: Array, column: int, points: Array) -> None:
    for point in range(out.size):
        out[point] = loss_value(terms, table, column, points[point])


@kernel
def _ridge_slope(kind: int, s: float, target: float) -> float:
    """The derivative of `ridge_value` in s, which is 0 at a kink."""
    if kind == SQUARED:
        return s - target
    if kind == ABSOLUTE:
        return 0.0 if s == target else math.copysign(1.0, s - target)
    if kind == HINGE:
        return -target if target * s < 1.0 else 0.0
    if kind == LOGISTIC:
        return -target / (1.0 + math.exp(target * s))
    return 1.0 if kind == LINEAR else -1.0 / s


@kernel
def add_gradient(out: Array, terms: Terms, table: Array, column: int, x: Array) -> None:
    """Add a subgradient of one round's terms, for learners that are told it."""
    dim = x.size
    for term in range(terms.weights.size):
        kind, weight = terms.layout[term, KIND], terms.weights[term]
        parameters = table[terms.layout[term, FIRST_ROW] :, column]
        if kind == OFFSET:
            continue
        if kind <= LOG_WEALTH:
            s, target = 0.0, parameters[dim] if LINEAR < kind < LOG_WEALTH else 0.0
            for i in range(dim):
                s += parameters[i] * x[i]
            weight *= _ridge_slope(kind, s, target)
            for i in range(dim):
                out[i] += weight * parameters[i]
        elif kind == MATRIX_QUADRATIC:
            matrix = terms.matrices[terms.layout[term, MATRIX]]
            for i in range(dim):
                for k in range(dim):
                    out[i] += weight * matrix[i, k] * (x[k] - parameters[k])
        else:
            square = 0.0
            for i in range(dim):
                square += (x[i] - parameters[i]) ** 2
            weight *= parameters[dim] if kind != DISTANCE else 1.0 / math.sqrt(square) if square else 0.0
            for i in range(dim):
                out[i] += weight * (x[i] - parameters[i])


@large_kernel
def write_curvature(out: Array, terms: Terms, table: Array, hints: Array, column: int) -> None:
    """Q_t: each term's weight in `hints` times aaᵀ, its matrix, or the identity."""
    dim = out.shape[0]
    for i in range(dim):
        for k in range(dim):
            out[i, k] = 0.0
    for term in range(terms.weights.size):
        kind, weight = terms.layout[term, KIND], hints[FIRST_WEIGHT + term, column]
        vector = table[terms.layout[term, FIRST_ROW] :, column]
        for i in range(dim if weight > 0.0 else 0):
            if kind == QUADRATIC:
                out[i, i] += weight
            elif kind == MATRIX_QUADRATIC:
                for k in range(dim):
                    out[i, k] += weight * terms.matrices[terms.layout[term, MATRIX], i, k]
            else:
                for k in range(dim):
                    out[i, k] += weight * (vector[i] * vector[k])
