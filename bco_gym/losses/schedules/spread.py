"""Interval arithmetic on parameters, from which a loss's bounds follow for every seed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...inputs import Array

if TYPE_CHECKING:
    from ...domains import Domain


def column_norms(columns: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", columns, columns)))


@dataclass(frozen=True)
class Spread:
    """Each column of a parameter is `middle` plus a vector within ±`half` and of norm at most `radius`.

    There is one column for a bound on all rounds, or one a round. Known values have no spread.
    """

    middle: Array
    half: Array
    radius: Array

    @classmethod
    def exact(cls, columns: Array) -> Spread:
        return cls(columns, np.zeros((len(columns), 1)), np.zeros(1))

    @classmethod
    def around(cls, width: int, middle: float, half: float, radius: float) -> Spread:
        return cls(np.full((width, 1), middle), np.full((width, 1), half), np.array([radius]))

    @property
    def low(self) -> Array:
        return self.middle - self.half

    @property
    def high(self) -> Array:
        return self.middle + self.half

    def column(self, index: int) -> Spread:
        parts = self.middle, self.half, self.radius
        return Spread(*(part.take([index], axis=-1, mode="clip") for part in parts))

    def __add__(self, other: Spread) -> Spread:
        (a, a_radius), (b, b_radius) = self._widened(other), other._widened(self)
        return Spread(self.middle + other.middle, a + b, a_radius + b_radius)

    def __mul__(self, other: Spread) -> Spread:
        (_, a_radius), (b, b_radius) = self._widened(other), other._widened(self)
        corners = np.array([x * y for x in (self.low, self.high) for y in (other.low, other.high)])
        middle, half = (corners.max(axis=0) + corners.min(axis=0)) / 2, np.ptp(corners, axis=0) / 2
        radius = a_radius * (np.abs(other.middle) + b).max(axis=0) + np.abs(self.middle).max(axis=0) * b_radius
        radius = radius + column_norms(middle - self.middle * other.middle)
        return Spread(middle, half, np.minimum(radius, column_norms(half)))

    def _widened(self, other: Spread) -> tuple[Array, Array]:
        """`half` and `radius` once a number has been repeated to match a vector."""
        repeats = max(1, len(other.middle) // len(self.middle))
        return np.repeat(self.half, repeats, axis=0), self.radius * repeats**0.5

    def mapped(self, matrix: Array) -> Spread:
        half = np.minimum(np.abs(matrix) @ self.half, np.outer(column_norms(matrix.T), self.radius))
        radius = np.minimum(np.linalg.norm(matrix, 2) * self.radius, column_norms(matrix) @ self.half)
        return Spread(matrix @ self.middle, half, radius)

    def dot(self, other: Spread) -> Spread:
        half = self._along(other.middle) + other._along(self.middle) + self.radius * other.radius
        return Spread((self.middle * other.middle).sum(axis=0)[None], half[None], half)

    def _along(self, columns: Array) -> Array:
        return np.asarray(np.minimum((self.half * np.abs(columns)).sum(axis=0), self.radius * column_norms(columns)))

    def span(self, domain: Domain) -> tuple[Array, Array]:
        """Bounds on v·x over the domain."""
        low, high = domain.span(self.middle)
        if not self.radius.any():
            return low, high
        reach = np.maximum(-domain.low, domain.high)
        by_norm = self.radius * min(np.linalg.norm(domain.center) + domain.radius, np.linalg.norm(reach))
        by_entry = domain.span(self.half)[1] if (domain.low >= -1e-12).all() else reach @ self.half
        margin = np.minimum(by_norm, by_entry)
        return low - margin, high + margin

    def norm(self, domain: Domain) -> Array:
        """A bound on the norm of the part of v that lies along the domain."""
        along = self.middle if domain.rank == domain.dim else domain.basis @ self.middle
        return np.asarray(column_norms(along) + self.radius)

    def distances(self, domain: Domain) -> tuple[Array, Array]:
        """Bounds on the distance from v to a point of the domain."""
        apart = column_norms(self.middle - domain.center[:, None])
        corner = np.maximum(self.high - domain.low[:, None], domain.high[:, None] - self.low)
        far = np.minimum(apart + self.radius + domain.radius, column_norms(corner))
        return np.maximum(apart - self.radius - domain.radius, 0), far
