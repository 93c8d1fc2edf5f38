"""The bases of the sets that kernels hold whole, and so never call back into Python."""

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import scipy  # which loads a subpackage when that is first used
from numpy.typing import ArrayLike

from ..inputs import Array, InputError, read_only
from ..numerics.active_set import Facets, new_facets
from .base import Domain
from .checks import scaled_costs
from .newton import StepGeometry, polytope_steps, step_geometry
from .sampler import Sampler


class CompiledDomain(Domain):
    """It sets its geometry and its `_region` when it is built. Its arrays are read-only."""

    _in_python = False

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, read_only(value) if isinstance(value, np.ndarray) else value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():  # copies come back writable
            setattr(self, name, value)

    def project(self, x: ArrayLike) -> Array:
        point = self._vector("x", x)
        self._pull_inside(point, self._region, 0.0)
        return point

    def minimize_linear(self, cost: ArrayLike) -> Array:
        return np.asarray(self.minimize_each(self._vector("cost", cost)[None])[0])

    def minimize_each(self, costs: Array) -> Array:
        return self._minimize_linear(scaled_costs(costs))

    @abstractmethod
    def _minimize_linear(self, costs: Array) -> Array: ...

    @cached_property
    def _sampler(self) -> Sampler:
        rates = self._barrier.facet_columns
        return Sampler(self._region, self._barrier.axes, rates, np.zeros(self.rank), self._barrier.weights.copy())

    def _check(self) -> None:
        """Kernels would not see a subclass's own methods, so those must not change the set."""
        for name in ("project", "minimize_linear"):
            if (own := getattr(type(self), name)) is not (compiled := getattr(CompiledDomain, name)):
                for probe in self.center + self.radius * np.random.default_rng(0).normal(size=(32, self.dim)):
                    if np.abs(own(self, probe.copy()) - compiled(self, probe)).max() > 1e-6 * self.radius:
                        raise InputError(
                            f"{type(self).__name__}.{name} describes another set than the built-in class that it "
                            "extends. For a set of your own, subclass domains.Domain."
                        )


class FacetedDomain(CompiledDomain):
    """A box, simplex or polytope. In the barrier's coordinates it is `local_facets`·z ≤ 1, with no redundant row."""

    has_barrier = True

    def enclosure(self) -> tuple[Array, Array]:
        return self.axes, self.local_facets

    def _walls(self) -> tuple[Array, Array]:
        """Rows and limits for x − center, as sparse as they come. They need hold only within the affine hull."""
        return self.local_facets @ self._to_local, np.ones(len(self.local_facets))

    @cached_property
    def _step_geometry(self) -> tuple[StepGeometry, Facets]:
        across, (walls, limits) = scipy.linalg.null_space(self.basis).T, self._walls()
        walls, limits = np.vstack([across, -across, walls]), np.append(np.zeros(2 * len(across)), limits)
        to_local = np.vstack([self._to_local, across / self.radius])
        return step_geometry(self.center, to_local, walls, limits), new_facets(walls, limits)

    def newton_steps(self, points: Array, gradients: Array, hessians: Array, pulls: Array) -> Array:
        steps = np.empty_like(points)
        polytope_steps(steps, *self._step_geometry, points, gradients, hessians, pulls)
        return steps


def box_support(low: Array, high: Array, vectors: Array) -> Array:
    """The largest v·x over a box, for each column v."""
    return np.asarray((low + high) / 2 @ vectors + (high - low) / 2 @ np.abs(vectors))
