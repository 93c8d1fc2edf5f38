"""The balls of the ℓ₁ and nuclear norms, whose extreme points are sparse vectors and matrices of rank one."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..inputs import MAX_DIM, Array, positive, read_only, whole_number
from .base import Domain
from .checks import scaled_costs
from .compiled import CompiledDomain
from .region import L1_BALL, new_region
from .sampler import Sampler

_WORKING_SET = 16  # coordinates join a Newton step's working set at least this many at a time


class _NormBall(Domain):
    """A set about the origin whose extreme points are `radius` away, and which holds a ball of radius/√`terms`."""

    def _build(self, dim: int, radius: float, terms: int) -> None:
        self.radius = positive("radius", radius)
        self.center, self.high = read_only(np.zeros(dim)), read_only(np.full(dim, self.radius))
        self.low, self.rank, self.inner_radius = read_only(-self.high), dim, self.radius / terms**0.5
        self._certain_radius = self.inner_radius

    @cached_property
    def basis(self) -> Array:
        return read_only(np.eye(self.dim))

    @cached_property
    def rounding(self) -> Array:
        return read_only(self.inner_radius * self.basis)


class L1Ball(_NormBall, CompiledDomain):
    """The points with Σ|x_i| ≤ `radius`. It has no barrier."""

    def __init__(self, dim: int, radius: float = 1.0) -> None:
        dim = whole_number("dim", dim, most=MAX_DIM)
        self._build(dim, radius, dim)
        self._region = new_region(L1_BALL, self.center, self.radius, sides=np.full((2, 1), self.radius))

    def definition(self) -> tuple[Any, ...]:
        return self.dim, self.radius

    def _minimize_linear(self, costs: Array) -> Array:
        steepest = np.abs(costs).argmax(axis=1)[:, None] == np.arange(self.dim)
        return np.where(steepest, -np.copysign(self.radius, costs), 0.0)

    def _support(self, vectors: Array) -> Array:
        return np.asarray(self.radius * np.abs(vectors).max(axis=0))

    def newton_steps(self, points: Array, gradients: Array, hessians: Array, pulls: Array) -> Array:
        """A minimum here is sparse, so each step is solved on a working set of coordinates, which grows as it must."""
        if self.dim <= 2 * _WORKING_SET:
            return super().newton_steps(points, gradients, hessians, pulls)
        steps = np.zeros_like(points)
        for step, x, gradient, hessian, pull in zip(steps, points, gradients, hessians, pulls[:, None]):
            working, slopes, wanting = x != 0, np.abs(gradient), x == 0
            while True:
                steepest = np.flatnonzero(wanting)[np.argsort(-slopes[wanting])]
                working[steepest[: _WORKING_SET + working.sum() // 4]] = True
                face = x[None, working], gradient[None, working], hessian[np.ix_(working, working)][None], pull
                step[working] = Domain.newton_steps(L1Ball(working.sum(), self.radius), *face)[0]
                slopes = np.abs(gradient + hessian @ step)
                if not (wanting := slopes > slopes[working].max()).any():
                    break
        return steps

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self._region, np.zeros((0, 0)), np.zeros((0, 0)), np.zeros(0), np.zeros(0))


class NuclearBall(_NormBall):
    """The matrices, flattened by rows, whose singular values add up to at most `radius`. It has no barrier."""

    def __init__(self, rows: int, columns: int, radius: float = 1.0) -> None:
        self.rows, self.columns = whole_number("rows", rows), whole_number("columns", columns)
        dim = whole_number("The number of entries", self.rows * self.columns, most=MAX_DIM)
        self._build(dim, radius, min(self.rows, self.columns))

    def definition(self) -> tuple[Any, ...]:
        return self.rows, self.columns, self.radius

    def project(self, x: ArrayLike) -> Array:
        matrix = np.reshape(x, (self.rows, self.columns))
        if np.linalg.norm(matrix) <= self.inner_radius:
            return matrix.ravel()
        left, values, right = np.linalg.svd(matrix, full_matrices=False)
        if values.sum() <= self.radius:
            return matrix.ravel()
        values -= values[0]  # so that the radius is not lost in the rounding of a distant matrix
        threshold = ((values.cumsum() - self.radius) / np.arange(1, values.size + 1)).max()
        return np.ravel(left * np.maximum(values - threshold, 0) @ right)

    def minimize_linear(self, cost: ArrayLike) -> Array:
        return np.asarray(self.minimize_each(np.asarray(cost)[None])[0])

    def minimize_each(self, costs: Array) -> Array:
        """The top singular pair, from the smaller Gram matrix, which takes half as long as a full decomposition."""
        matrices = np.nan_to_num(scaled_costs(costs)).reshape(-1, self.rows, self.columns)
        wide = matrices if self.rows <= self.columns else matrices.mT
        left = np.linalg.eigh(wide @ wide.mT)[1][:, :, -1:]
        right = left.mT @ wide
        pairs = left * right * (-self.radius / (np.linalg.norm(right, axis=2, keepdims=True) + 1e-200))
        return np.asarray((pairs if self.rows <= self.columns else pairs.mT).reshape(costs.shape))

    def _support(self, vectors: Array) -> Array:
        return np.asarray(self.radius * np.linalg.norm(vectors.T.reshape(-1, self.rows, self.columns), 2, axis=(1, 2)))

    def __repr__(self) -> str:
        return f"NuclearBall({self.rows}, {self.columns})"
