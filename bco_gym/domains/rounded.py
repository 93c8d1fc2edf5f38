"""A set with no barrier, whose axes differ greatly in length, seen in coordinates where they do not."""

import numpy as np
from numpy.typing import ArrayLike

from ..inputs import Array
from .base import Domain
from .newton import split_steps


class Preconditioned(Domain):
    """The points z for which center + rounding·z is in the set. Projecting takes several of the set's projections."""

    def __init__(self, domain: Domain) -> None:
        self.domain, self.region = domain, domain.compiled_region()
        self.inverse = np.asarray(np.linalg.pinv(domain.rounding), dtype=np.float64)
        self.center, self.inner_radius = np.zeros(domain.rank), 1.0
        reach = np.abs(np.array(domain.span(self.inverse.T)) - self.inverse @ domain.center).max(axis=0)
        self.radius = float(np.linalg.norm(reach))
        self._tolerance = self.region.tolerance * float(np.linalg.norm(self.inverse, 2))

    def _check(self) -> None:
        """The set itself has been checked."""

    def project(self, x: ArrayLike) -> Array:
        domain, inverse, z = self.domain, self.inverse, np.asarray(x)
        near = domain.project(domain.center + domain.rounding @ z)
        miss = inverse @ (near - domain.center) - z
        if np.linalg.norm(miss) <= self._tolerance:
            return np.asarray(z + miss)
        quadratic = near[None], (miss @ inverse)[None], (inverse.T @ inverse)[None], np.zeros(1)
        return np.asarray(z + miss + inverse @ split_steps(self.region, domain.radius, *quadratic, forcing=0.0)[0])

    def minimize_linear(self, cost: ArrayLike) -> Array:
        lowest = self.domain.minimize_linear(np.dot(cost, self.inverse))
        return np.asarray(self.inverse @ (lowest - self.domain.center))
