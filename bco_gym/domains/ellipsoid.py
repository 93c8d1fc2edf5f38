"""Balls and ellipsoids. Their barrier is −ln(1 − ‖z‖²), with ν = 1."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..inputs import MAX_DIM, Array, InputError, finite_array, positive, read_only, whole_number
from ..numerics.linalg import padded
from .barrier import UNIT_BALL, Barrier, new_barrier
from .compiled import CompiledDomain
from .newton import StepGeometry, ellipsoid_steps, step_geometry
from .region import BALL, ELLIPSOID, Region, new_region


class Ellipsoid(CompiledDomain):
    """The points with (x − center)ᵀ shape⁻¹ (x − center) ≤ 1, for a positive definite `shape`."""

    has_barrier = True

    def __init__(self, center: ArrayLike, shape: ArrayLike) -> None:
        middle, self.shape = finite_array("center", center, 1), finite_array("shape", shape, 2)
        dim = whole_number("The dimension", middle.size, most=MAX_DIM)
        if self.shape.shape != (dim, dim):
            raise InputError(f"shape must be {dim}×{dim} to match center, but has shape {self.shape.shape}.")
        squares, turn = np.linalg.eigh(self.shape)
        if np.abs(self.shape - self.shape.T).max() > 1e-10 * squares[-1] or squares[0] <= 0:
            raise InputError("An ellipsoid's shape must be symmetric and positive definite.")
        self._semi_axes, self._directions = np.sqrt(squares), turn.T.copy()
        self._build(ELLIPSOID, middle, np.linalg.norm(self._scaled_axes(), axis=0), basis=padded(self._directions))

    def _build(self, kind: int, center: Array, reach: Array, **fields: Array) -> None:
        semi_axes = self._semi_axes
        self.center, self.low, self.high, self.nu = center, center - reach, center + reach, 1.0
        self.radius, self.inner_radius = float(semi_axes.max()), float(semi_axes.min())
        self._region = new_region(kind, center, self.radius, sides=np.array([semi_axes, semi_axes**-2.0]), **fields)

    def _scaled_axes(self) -> Array:
        return np.asarray(self._semi_axes[:, None] * self._directions)

    # The matrices wait until they are asked for, so that a large ball costs what a vector does.
    @cached_property
    def rank(self) -> int:
        return self.dim

    @cached_property
    def basis(self) -> Array:
        return read_only(np.eye(self.dim))

    @cached_property
    def rounding(self) -> Array:
        return read_only(self._scaled_axes().T / np.sqrt(2))

    @cached_property
    def _barrier(self) -> Barrier:
        return new_barrier(UNIT_BALL, self.center, self._scaled_axes())

    def definition(self) -> tuple[Any, ...]:
        return self.center, self.shape

    def _minimize_linear(self, costs: Array) -> Array:
        return self.center - _unit_rows(costs @ self.axes.T / self.radius) @ self.axes

    def enclosure(self) -> tuple[Array, Array]:
        return self.axes, np.vstack([np.eye(self.rank), -np.eye(self.rank)])

    def local_region(self) -> Region:
        return Ball(self.rank).compiled_region()

    @cached_property
    def _step_geometry(self) -> StepGeometry:
        return step_geometry(self.center, self._to_local, np.zeros((0, self.dim)), np.zeros(0))

    def newton_steps(self, points: Array, gradients: Array, hessians: Array, pulls: Array) -> Array:
        steps = np.empty_like(points)
        ellipsoid_steps(steps, self._step_geometry, points, gradients, hessians, pulls)
        return steps

    def _support(self, vectors: Array) -> Array:
        return np.asarray(self.center @ vectors + np.linalg.norm(self.axes @ vectors, axis=0))


class Ball(Ellipsoid):
    """The points within `radius` of `center`, which is the origin by default."""

    def __init__(self, dim: int, radius: float = 1.0, center: ArrayLike | None = None) -> None:
        dim, radius = whole_number("dim", dim, most=MAX_DIM), positive("radius", radius)
        middle = np.zeros(dim) if center is None else finite_array("center", center, 1)
        if middle.size != dim:
            raise InputError(f"center has {middle.size} entries, but dim is {dim}.")
        self._semi_axes = np.full(dim, radius)
        self._build(BALL, middle, self._semi_axes)

    @cached_property
    def shape(self) -> Array:  # type: ignore[override]
        return read_only(np.diag(np.full(self.dim, self.radius**2)))

    def definition(self) -> tuple[Any, ...]:
        return self.center, self.radius

    def _scaled_axes(self) -> Array:
        return np.diag(self._semi_axes)

    def _minimize_linear(self, costs: Array) -> Array:
        return self.center - self.radius * _unit_rows(costs)

    def _support(self, vectors: Array) -> Array:
        return np.asarray(self.center @ vectors + self.radius * np.linalg.norm(vectors, axis=0))


def _unit_rows(rows: Array) -> Array:
    return np.asarray(rows / (np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None] + 1e-300))
