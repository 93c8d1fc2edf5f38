"""Q_{1:t}: the sum of the losses' curvature, which AdaBCO adds to the barrier's Hessian.

It is held in the barrier's coordinates, where the user's identity matrix becomes the metric G = axes·axesᵀ.
Except on a general polytope, G is diagonal + coupling·11ᵀ, and adding multiples of it keeps the O(d) factor.
"""

import math
from typing import NamedTuple

import numpy as np

from bco_gym.domains import Domain
from bco_gym.domains.barrier import CORNER, Barrier, write_dense_hessian
from bco_gym.inputs import Array
from bco_gym.numerics.factor import Factor, cholesky, factor_spiked
from bco_gym.numerics.jit import kernel, large_kernel
from bco_gym.numerics.linalg import (
    add_scaled,
    cell,
    combine_rows,
    padded,
    padded_square,
    set_product,
    set_scaled,
    set_sum,
    total,
)


class CurvatureSum(NamedTuple):
    """Q_{1:t} is `scalar`·G while the factor is spiked, and `matrix`, of which that is a part, once it is dense."""

    scalar: Array
    matrix: Array
    metric: Array
    metric_diagonal: Array
    coupling: float
    hessian: Array  # scratch, like the next two
    diagonal: Array
    spike: Array


def new_curvature_sum(domain: Domain, barrier: Barrier) -> CurvatureSum:
    axes, rank = domain.axes, domain.rank
    metric = axes @ axes.T
    coupling = float(axes[0, -1] ** 2) if barrier.shape == CORNER else 0.0
    return CurvatureSum(
        cell(),
        matrix=padded_square(rank),
        metric=padded(metric),
        metric_diagonal=metric.diagonal() - coupling,
        coupling=coupling,
        hessian=padded_square(rank),
        diagonal=np.zeros(rank),
        spike=np.zeros(rank),
    )


@kernel
def add_matrix(curvature: CurvatureSum, weight: float, matrix: Array, linear: Array, z: Array) -> None:
    """Add ½‖· − z‖²_Q for Q = weight·matrix, whose linear part goes into `linear`."""
    for i in range(z.size):
        add_scaled(curvature.matrix[i], weight, matrix[i])
    combine_rows(curvature.spike, matrix, z)
    add_scaled(linear, -weight, curvature.spike)


@kernel
def add_identity(curvature: CurvatureSum, sigma: float, dense: bool, linear: Array, z: Array) -> None:
    """Add ½σ‖· − z‖², in the user's norm."""
    curvature.scalar[0] += sigma
    if dense:
        add_matrix(curvature, sigma, curvature.metric, linear, z)
    else:
        _add_metric_product(linear, -sigma, curvature, z)


@kernel
def _add_metric_product(out: Array, weight: float, curvature: CurvatureSum, z: Array) -> None:
    shared = curvature.coupling * total(z)
    for i in range(out.size):
        out[i] += weight * (curvature.metric_diagonal[i] * z[i] + shared)


@kernel
def make_dense(curvature: CurvatureSum) -> None:
    for i in range(curvature.diagonal.size):
        set_scaled(curvature.matrix[i], curvature.scalar[0], curvature.metric[i])


@kernel
def add_pull(out: Array, step: float, curvature: CurvatureSum, dense: bool, z: Array) -> None:
    """out += η·Q_{1:t}·z"""
    if dense:
        combine_rows(curvature.spike, curvature.matrix, z)
        add_scaled(out, step, curvature.spike)
    else:
        _add_metric_product(out, step * curvature.scalar[0], curvature, z)


@kernel
def factor_sum(factor: Factor, barrier: Barrier, curvature: CurvatureSum, step: float) -> bool:
    """Factor ∇²R + η·Q_{1:t} at the point where the barrier was last evaluated."""
    if factor.dense:
        write_dense_hessian(barrier)
        for i in range(curvature.diagonal.size):
            set_sum(curvature.hessian[i], barrier.hessian[i], step, curvature.matrix[i])
        return cholesky(factor, curvature.hessian)
    weight, spike = step * curvature.scalar[0], barrier.spike
    set_sum(curvature.diagonal, barrier.diagonal, weight, curvature.metric_diagonal)
    if barrier.shape == CORNER:  # both spikes lie along 1
        spike = curvature.spike
        set_scaled(spike, math.sqrt(1.0 + weight * curvature.coupling / barrier.spike[0] ** 2), barrier.spike)
    factor_spiked(factor, curvature.diagonal, spike)
    return True


@large_kernel
def localise(out: Array, matrix: Array, barrier: Barrier, columns: Array, work: Array) -> None:
    """out = axes·matrix·axesᵀ, for a symmetric matrix in the user's coordinates. `columns` is axesᵀ."""
    rank, dim = barrier.gradient.size, matrix.shape[0]
    if barrier.stretch.size == dim:
        for i in range(rank):
            set_product(out[i, :rank], barrier.stretch, matrix[i])
            set_scaled(out[i], barrier.stretch[i], out[i])
        return
    for i in range(dim):
        combine_rows(work[i], columns, matrix[i])
    for i in range(rank):
        combine_rows(out[i], work, barrier.axes[i, :dim])
