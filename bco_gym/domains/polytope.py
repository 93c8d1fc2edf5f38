"""Polytopes and simplices. Their barrier is −Σ ln slack, whose ν is the number of facets."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy  # which loads a subpackage when that is first used
from numpy.typing import ArrayLike

from ..inputs import MAX_DIM, MAX_FACETS, Array, InputError, finite_array, read_only, whole_number
from ..numerics.active_set import Facets, farthest_vertices, new_facets
from ..numerics.linalg import padded
from .barrier import CORNER, FACETED, new_barrier
from .compiled import FacetedDomain, box_support
from .presolve import Rounded, presolve
from .region import POLYTOPE, SIMPLEX, Region, new_region

_EXACT_SUPPORT_COLUMNS = 16


class Polytope(FacetedDomain):
    """The points with Ax ≤ b and A_eq·x = b_eq.

    Rows may be redundant, badly scaled, or imply equalities. The barrier and the centre depend on the set
    alone, not on how it was written. An empty or unbounded set is refused.
    """

    def __init__(
        self, A: ArrayLike, b: ArrayLike, A_eq: ArrayLike | None = None, b_eq: ArrayLike | None = None
    ) -> None:
        self.A, self.b = _system("A", A, "b", b)
        dim = whole_number("The dimension", self.A.shape[1], most=MAX_DIM)
        if (A_eq is None) != (b_eq is None):
            raise InputError("Give both A_eq and b_eq, or neither.")
        self.A_eq, self.b_eq = np.zeros((0, dim)), np.zeros(0)
        if A_eq is not None and b_eq is not None:
            self.A_eq, self.b_eq = _system("A_eq", A_eq, "b_eq", b_eq)
        if self.A_eq.shape[1] != dim:
            raise InputError(f"A has {dim} columns and A_eq has {self.A_eq.shape[1]}.")
        self._build(*presolve(self.A, self.b, self.A_eq, self.b_eq))

    def _build(self, basis: Array, rounded: Rounded, box: tuple[Array, Array] | None = None) -> None:
        self.center, self.local_facets = rounded.center, rounded.facets
        self.basis, self.rounding, self.nu = basis, rounded.axes.T.copy(), float(len(rounded.facets))
        self._barrier = new_barrier(FACETED, self.center, rounded.axes, rounded.facets)
        self.low, self.high = box or self._exact_span(np.eye(self.dim))
        corner = np.linalg.norm(np.maximum(self.high - self.center, self.center - self.low))
        self.radius = float(min(corner, self._local_radius * np.linalg.norm(rounded.axes, 2)))
        facets = new_facets(rounded.facets @ self._to_local @ basis.T, np.ones(len(rounded.facets)))
        self.inner_radius = float(facets.limits.min())
        self._region = new_region(POLYTOPE, self.center, self.radius, basis=padded(basis), facets=facets)

    def definition(self) -> tuple[Any, ...]:
        return self.A, self.b, self.A_eq, self.b_eq

    def local_region(self) -> Region:
        facets = new_facets(self.local_facets, np.ones(len(self.local_facets)))
        return new_region(POLYTOPE, np.zeros(self.rank), self.nu, basis=padded(np.eye(self.rank)), facets=facets)

    @property
    def _local_radius(self) -> float:
        """The set lies within √(ν(ν − 1)) of its analytic centre, in the barrier's norm."""
        return float(np.sqrt(self.nu * (self.nu - 1)))

    @cached_property
    def _programme(self) -> Facets:
        return new_facets(self.local_facets, np.ones(len(self.local_facets)))

    def _minimize_linear(self, costs: Array) -> Array:
        return self.center + farthest_vertices(self._programme, -costs @ self.rounding) @ self.rounding.T

    def _exact_span(self, vectors: Array) -> tuple[Array, Array]:
        low, high = ((self._minimize_linear(sign * vectors.T) * vectors.T).sum(axis=1) for sign in (1, -1))
        return low, high

    @cached_property
    def _sum_range(self) -> Array:
        return read_only(np.ravel(self._exact_span(np.ones((self.dim, 1)))) - self.low.sum())

    def span(self, vectors: Array) -> tuple[Array, Array]:
        return self._exact_span(vectors) if vectors.shape[1] <= _EXACT_SUPPORT_COLUMNS else super().span(vectors)

    def _support(self, vectors: Array) -> Array:
        """The best of the bounds from a box, a ball, an ellipsoid and a simplex that hold the set."""
        ball = self.radius * np.linalg.norm(self.basis @ vectors, axis=0)
        ellipsoid = self._local_radius * np.linalg.norm(self.rounding.T @ vectors, axis=0)
        simplex = self.low @ vectors + np.outer(self._sum_range, vectors.max(axis=0)).max(axis=0)
        round_bound = self.center @ vectors + np.minimum(ball, ellipsoid)
        return np.asarray(np.min([box_support(self.low, self.high, vectors), round_bound, simplex], axis=0))


class ZeroOnePolytope(Polytope):
    """The hull of a set of zero-one vectors whose facets are known, so that no presolve is needed."""

    def __init__(self, basis: Array, rounded: Rounded) -> None:
        fixed = np.linalg.norm(basis, axis=0) < 1e-9
        value = np.round(rounded.center)
        self._build(basis, rounded, (np.where(fixed, value, 0.0), np.where(fixed, value, 1.0)))

    def definition(self) -> tuple[Any, ...]:
        return self.center, self.rounding, self.local_facets


def _system(rows_name: str, rows: ArrayLike, limits_name: str, limits: ArrayLike) -> tuple[Array, Array]:
    matrix = np.atleast_2d(finite_array(rows_name, rows, 1, 2))
    vector = np.atleast_1d(finite_array(limits_name, limits, 0, 1))
    whole_number(f"The number of rows in {rows_name}", len(matrix), least=0, most=MAX_FACETS)
    if len(matrix) != vector.size:
        raise InputError(f"{rows_name} has {len(matrix)} rows, but {limits_name} has {vector.size} entries.")
    return matrix, vector


class Simplex(FacetedDomain):
    """The probability vectors of length `dim`."""

    def __init__(self, dim: int) -> None:
        dim = whole_number("A simplex's dim", dim, least=2, most=MAX_DIM)
        self.center, self.low, self.high = np.full(dim, 1 / dim), np.zeros(dim), np.ones(dim)
        self.basis = scipy.linalg.helmert(dim)
        self.radius, self.inner_radius = (1 - 1 / dim) ** 0.5, (dim * (dim - 1)) ** -0.5
        self.rounding, self.nu = self.basis.T / dim, float(dim)
        self.local_facets = np.vstack([-np.eye(dim - 1), np.ones(dim - 1)])
        self._region = new_region(SIMPLEX, self.center, self.radius)
        self._barrier = new_barrier(CORNER, self.center, -self.local_facets.T / dim)

    def definition(self) -> tuple[Any, ...]:
        return (self.dim,)

    def routes(self) -> np.ndarray:
        return np.array([(item, 0, 1) for item in range(self.dim)])

    def _minimize_linear(self, costs: Array) -> Array:
        return np.asarray(costs.argmin(axis=1)[:, None] == np.arange(self.dim), dtype=np.float64)

    def _walls(self) -> tuple[Array, Array]:
        return -np.eye(self.dim), self.center

    def _support(self, vectors: Array) -> Array:
        return np.asarray(vectors.max(axis=0))
