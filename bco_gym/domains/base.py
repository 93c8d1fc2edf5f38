"""What every domain offers, in the user's coordinates."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..inputs import MAX_MAGNITUDE, Array, InputError, finite_array, read_only
from ..numerics.jit import kernel, specialise
from ..numerics.linalg import add_scaled, copy, dot, move_towards, square_distance
from ..numerics.sampling import new_stream
from ..numerics.states import copied
from . import barrier as barriers
from .barrier import Barrier
from .region import BALL, Region, inside, project
from .sampler import Sampler, sample

_LEAST_NORMAL = float(np.finfo(np.float64).tiny)


def precision(action: np.ndarray) -> float:
    """The relative rounding error of an action's own number type."""
    return 4 * float(np.finfo(action.dtype if action.dtype.kind == "f" else np.float64).eps)


@kernel
def pull_inside(x: Array, region: Region, rounding: float) -> bool:
    """Project `x` if it is outside. True if that moved it by more than its relative `rounding` explains."""
    if region.kind == BALL:  # the commonest set, where one length settles everything
        square, radius = square_distance(x, region.center), float(region.sides[0, 0])
        if square <= (radius + region.tolerance) ** 2:
            return False
        if square < 1e280:
            length = math.sqrt(square)
            move_towards(x, region.center, radius / length)
            return length > radius + 4.0 * region.tolerance + rounding * region.extent
    elif inside(region, x):
        return False
    moved = region.given
    copy(moved, x)
    project(x, region)
    add_scaled(moved, -1.0, x)
    return dot(moved, moved) > rounding**2 * dot(x, x) + 16.0 * region.tolerance**2


class Domain(ABC):
    """A compact set to play in. Its arrays are read-only.

    Attributes:
        dim: The length of an action.
        rank: The dimension of the affine hull.
        center: The barrier's minimiser.
        low, high: The bounding box.
        basis: Orthonormal rows that span the directions of the affine hull.
        radius: The radius of a ball about `center` that holds the set.
        inner_radius: The radius of the largest ball about `center`, within the hull, that the set holds.
        rounding: A matrix W such that the set is well rounded in z, for x = center + Wz, and holds ‖z‖ ≤ 1.
        nu: The barrier's self-concordance parameter.
    """

    finite: ClassVar[bool] = False
    center: Array
    low: Array
    high: Array
    basis: Array
    radius: float
    inner_radius: float
    rounding: Array
    nu: float
    _region: Region
    _barrier: Barrier

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, read_only(value) if isinstance(value, np.ndarray) else value)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_pull_inside", "_model")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():  # copies come back writable
            setattr(self, name, value)

    @property
    def dim(self) -> int:
        return self.center.size

    @property
    def rank(self) -> int:
        return len(self.basis)

    @abstractmethod
    def definition(self) -> tuple[Any, ...]:
        """The numbers that the set was built from, which identify it."""

    def contains(self, x: ArrayLike) -> bool:
        """Whether `x` is in the set, to within the rounding error of its own precision."""
        given = np.asarray(x)
        if given.shape != (self.dim,) or not np.isfinite(given).all():
            return False
        return not self._pull_inside(given.astype(np.float64), self._region, precision(given))

    def project(self, x: ArrayLike) -> Array:
        """The nearest point of the set."""
        point = self._vector("x", x)
        self._pull_inside(point, self._region, 0.0)
        return point

    def project_each(self, points: Array) -> Array:
        """`project` for each row, unchecked and in place."""
        pull, region = self._pull_inside, self._region
        for point in points:
            pull(point, region, 0.0)
        return points

    def sample(self, rng: np.random.Generator) -> Array:
        """A uniformly random point; in a general polytope, nearly so, by hit-and-run from the centre."""
        point, sampler = np.empty(self.dim), self._sampler
        fresh = sampler._replace(state=sampler.state.copy())
        sample(point, fresh, new_stream(rng), 16 + self.rank)
        return point

    def minimize_linear(self, cost: ArrayLike) -> Array:
        """A point of the set that minimises cost·x."""
        return np.asarray(self.minimize_each(self._vector("cost", cost)[None])[0])

    def minimize_each(self, costs: Array) -> Array:
        """`minimize_linear` for each row, unchecked."""
        return self._minimize_linear(costs / np.maximum(np.abs(costs).max(axis=1, keepdims=True), _LEAST_NORMAL))

    @abstractmethod
    def _minimize_linear(self, costs: Array) -> Array: ...

    def span(self, vectors: Array) -> tuple[Array, Array]:
        """Lower and upper bounds on v·x over the set, for each column v."""
        return -self._support(-vectors), self._support(vectors)

    @abstractmethod
    def _support(self, vectors: Array) -> Array: ...

    def gauge(self, x: ArrayLike) -> float:
        """How far `x` is from the centre, within the affine hull: 0 there, and 1 on the boundary."""
        return barriers.gauge(self._barrier, self.local(x))

    def barrier(self, x: ArrayLike) -> tuple[float, Array, Array]:
        """The barrier's value, gradient and Hessian at an interior point, along the affine hull."""
        barrier, inverse = self.compiled_barrier(), self._to_local
        if not barriers.evaluate(barrier, self.local(x), 0.0):
            raise InputError("The barrier is defined only in the interior of the domain.")
        barriers.write_dense_hessian(barrier)
        upper = np.triu(barrier.hessian[: self.rank, : self.rank])
        hessian = upper + np.triu(upper, 1).T
        return -float(np.log(barrier.slacks).sum()), barrier.gradient @ inverse, inverse.T @ hessian @ inverse

    def local(self, x: ArrayLike) -> Array:
        """The barrier's coordinates of `x`."""
        return self._to_local @ (self._vector("x", x) - self.center)

    @cached_property
    def axes(self) -> Array:
        """The rows that map the barrier's coordinates back: x = center + z·axes."""
        return read_only(self._barrier.axes[:, : self.dim].copy())

    @cached_property
    def _pull_inside(self) -> Callable[[Array, Region, float], bool]:
        return specialise(pull_inside, np.zeros(0), self._region, 0.0)

    @cached_property
    def _to_local(self) -> Array:
        return read_only(np.asarray(np.linalg.solve(self.basis @ self.axes.T, self.basis), dtype=np.float64))

    @cached_property
    def _sampler(self) -> Sampler:
        rates = self._barrier.facet_columns
        return Sampler(self._region, self._barrier.axes, rates, np.zeros(self.rank), self._barrier.weights.copy())

    def compiled_region(self) -> Region:
        """A private copy of the set, for the kernels of `domains.region`."""
        return copied(self._region)

    def compiled_barrier(self) -> Barrier:
        """A private copy of the barrier, for the kernels of `domains.barrier`."""
        return copied(self._barrier)

    def compiled_sampler(self) -> Sampler:
        """A private copy of the sampler, for the kernels of `domains.sampler`."""
        return copied(self._sampler)

    def _vector(self, name: str, value: Any) -> Array:
        # Agents call `project` in every round, so the usual case is checked first.
        usual = type(value) is np.ndarray and value.dtype == np.float64 and value.shape == self.center.shape
        if usual and math.hypot(*value.tolist()) <= MAX_MAGNITUDE:
            return np.array(value)
        vector = finite_array(name, value, 1)
        if vector.size != self.dim:
            raise InputError(f"{name} has {vector.size} entries, but points of {self!r} have {self.dim}.")
        return vector.copy()

    def __repr__(self) -> str:
        return f"{type(self).__name__}(dim={self.dim})"


class ConvexDomain(Domain):
    """A convex set, over which quadratics can be minimised too."""

    @abstractmethod
    def newton_steps(self, points: Array, gradients: Array, hessians: Array, pulls: Array) -> Array:
        """The step from each feasible point to the minimum, over the set, of the quadratic with these derivatives.

        A faint pull towards the point, a curvature in the barrier's coordinates, makes the answer unique.
        """
