"""What every domain offers, worked out from its centre, its projection and its linear minimisation."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import deepcopy
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ..inputs import MAX_MAGNITUDE, Array, InputError, finite_array, read_only
from ..numerics.callback import new_handle
from ..numerics.jit import kernel, specialise
from ..numerics.linalg import add_scaled, copy, dot, move_towards, padded, square_distance
from ..numerics.sampling import new_stream
from ..numerics.states import copied
from . import barrier as barriers
from . import checks, measure
from .barrier import Barrier
from .checks import cached_property, checked_method, length, scaled_costs
from .newton import split_steps
from .region import BALL, IN_PYTHON, PROJECT, Region, inside, new_region, project
from .sampler import Sampler, sample

_MOST_ASPECT = 5.0  # a set with no barrier that is rounder than this is searched as it is, with one projection a round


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
    """A compact set to play in.

    For a convex set of your own, subclass it and give `center`, `project` and `minimize_linear`. The rest is measured
    through those, unless you give it too, and all of it is checked before the first round.

    Attributes:
        center: A point well inside the set: the barrier's minimiser, if there is one.
        dim: The length of an action.
        rank: The dimension of the affine hull.
        low: With `high`, the bounding box.
        basis: Orthonormal rows that span the directions of the affine hull.
        radius: The radius of a ball about `center` that holds the set.
        inner_radius: The radius of a ball about `center`, within the hull, that the set holds.
        rounding: A matrix W such that the set is well rounded in z, for x = center + Wz, and holds ‖z‖ ≤ 1.
        finite: Whether it is a finite set, of `size` actions, and not a convex one.
        has_barrier: Whether it has a self-concordant barrier, whose parameter is `nu`.
        axes: The basis of its `local` coordinates: the barrier's, or else that of `rounding`.
        local_facets: G, if the set is known to be Gz ≤ 1 in those coordinates, and otherwise empty.
        is_network: Whether its coordinates are the edges of the graph of its `routes`. The other sets that have routes
            are symmetric: all their extreme points are alike.
    """

    finite: ClassVar[bool] = False
    has_barrier: ClassVar[bool] = False
    is_network: ClassVar[bool] = False
    size: int
    nu: float
    local_facets: Array = read_only(np.zeros((0, 0)))
    _in_python: ClassVar[bool] = True

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        for name in ("project", "minimize_linear") if cls._in_python else ():
            owner = next(each for each in cls.__mro__ if name in vars(each))
            if owner is cls or not issubclass(owner, Domain):  # or else it is abstract, or is checked already
                setattr(cls, name, checked_method(vars(owner)[name], name))

    @abstractmethod
    def project(self, x: ArrayLike) -> Array:
        """The nearest point of the set."""

    @abstractmethod
    def minimize_linear(self, cost: ArrayLike) -> Array:
        """A point of the set that minimises cost·x."""

    # Its geometry. An attribute of the same name replaces any of these.

    @cached_property
    def center(self) -> Array:
        raise InputError(f"{type(self).__name__} needs a `center`: a point well inside the set, as an array.")

    @cached_property
    def dim(self) -> int:
        return int(np.size(self.center))

    @cached_property
    def rank(self) -> int:
        return len(self.basis)

    @cached_property
    def low(self) -> Array:
        return read_only(-self._support(-np.eye(self.dim)) + 0.0)

    @cached_property
    def high(self) -> Array:
        return read_only(self._support(np.eye(self.dim)))

    @cached_property
    def basis(self) -> Array:
        return read_only(measure.affine_hull(self, self._tolerance))

    @cached_property
    def radius(self) -> float:
        return self._balls.radius

    @cached_property
    def inner_radius(self) -> float:
        return self._balls.inner_radius

    @cached_property
    def rounding(self) -> Array:
        return read_only(self.basis.T * self._balls.semi_axes)

    @cached_property
    def _balls(self) -> measure.Balls:
        return measure.balls(self, self._tolerance)

    @cached_property
    def _tolerance(self) -> float:
        return checks.check_methods(self)

    # What it can do.

    def contains(self, x: ArrayLike) -> bool:
        """Whether `x` is in the set, to within the rounding error of its own precision."""
        given = np.asarray(x)
        if given.shape != (self.dim,) or not np.isfinite(given).all():
            return False
        return not self._pull_inside(given.astype(np.float64), self._region, precision(given))

    def project_each(self, points: Array) -> Array:
        """`project` for each row, unchecked and in place."""
        pull, region = self._pull_inside, self._region
        for point in points:
            pull(point, region, 0.0)
        return points

    def minimize_each(self, costs: Array) -> Array:
        """`minimize_linear` for each row. Certificates rest on the answers, so `project` must confirm them."""
        points = np.full(costs.shape, np.nan)
        for row in np.flatnonzero(np.isfinite(costs).all(axis=1)):
            points[row] = checks.confirmed_minimum(self, scaled_costs(costs[row]), self.radius)
        return points

    def span(self, vectors: Array) -> tuple[Array, Array]:
        """Lower and upper bounds on v·x over the set, for each column v."""
        return -self._support(-vectors), self._support(vectors)

    def _support(self, vectors: Array) -> Array:
        return np.array([vector @ self.minimize_linear(-vector) for vector in vectors.T])

    def newton_steps(self, points: Array, gradients: Array, hessians: Array, pulls: Array) -> Array:
        """The step from each point of a convex set to the minimum, over the set, of a quadratic with these derivatives.

        A faint pull towards the point, a curvature in units of the set's size, makes the answer unique.
        """
        return split_steps(self._region, self.radius, points, gradients, hessians, pulls)

    def sample(self, rng: np.random.Generator) -> Array:
        """A uniformly random point; where no formula gives one, nearly so, by hit-and-run from the centre."""
        point, sampler = np.empty(self.dim), self._sampler
        fresh = sampler._replace(state=sampler.state.copy())
        sample(point, fresh, new_stream(rng), 16 + self.rank)
        return point

    def enclosure(self) -> tuple[Array, Array]:
        """(axes, G) such that every point of the set is center + z·axes for some z with Gz ≤ 1."""
        low, high = np.array(self.span(self.basis.T)) - self.basis @ self.center
        return np.maximum(-low, high)[:, None] * self.basis, np.vstack([np.eye(self.rank), -np.eye(self.rank)])

    def local_region(self) -> Region | None:
        """The set in its `local` coordinates, if that is a better place to search than the user's."""
        from .rounded import Preconditioned  # a subclass

        if self.has_barrier or self.finite:
            return None
        lengths = np.linalg.norm(self.rounding, axis=0)
        if lengths.max() <= _MOST_ASPECT * lengths.min():
            return None
        checks.require(self, "axes", np.array_equal(self.axes, self.rounding.T), "the transpose of `rounding`")
        return Preconditioned(self).compiled_region()

    def listed_actions(self) -> Array | None:
        """The actions as rows, if the set is given as a list of them."""
        return None

    def routes(self) -> np.ndarray | None:
        """A graph whose routes are the set's extreme points, if one is known, as rows of (item, tail, head).

        They are sorted by tail, with the nodes in topological order. A route starts as `low`, and each edge raises the
        coordinate `item` to `high`, or none if it is −1.
        """
        return None

    @property
    def is_simplex(self) -> bool:
        """Whether the set's convex hull is that of the unit vectors."""
        if self.rank != self.dim - 1 or abs(self.center.sum() - 1) > 1e-9:
            return False
        return bool(np.abs([self.low, self.high - 1]).max() < 1e-9 and np.abs(self.basis.sum(axis=1)).max() < 1e-9)

    def definition(self) -> tuple[Any, ...]:
        """Numbers that identify the set: those that it was built from, or else its answers to fixed questions."""
        probes = np.random.default_rng(0).normal(size=(8, self.dim))
        around = self.center + np.geomspace(0.01, 1, 8)[:, None] * probes * self.radius
        return self.center, self.low, self.high, self.minimize_each(probes), self.project_each(around)

    def identity(self) -> object:
        """All that decides what the set is. For one in Python, that is its own code and attributes."""
        return self if self._in_python else self.definition()

    # Its forms for kernels.

    def compiled_region(self) -> Region:
        """A private copy of the set, for the kernels of `domains.region`."""
        return copied(self._region)

    def compiled_sampler(self) -> Sampler:
        """A private copy of the sampler, for the kernels of `domains.sampler`."""
        return copied(self._sampler)

    def compiled_barrier(self) -> Barrier:
        """A private copy of the barrier, for the kernels of `domains.barrier`."""
        return copied(self._barrier)

    @cached_property
    def _region(self) -> Region:
        self._check()
        sides = np.array([[self.radius], [self._certain_radius if self.rank == self.dim else 0]], dtype=np.float64)
        fields = {"sides": sides, "edges": new_handle([self]), "tolerance": self._tolerance}
        unasked = np.full((2, self.dim), math.nan)
        return new_region(IN_PYTHON, self.center, self.radius, points=unasked, **fields)

    @cached_property
    def _certain_radius(self) -> float:
        """Of a ball whose points need not be projected. A declared `inner_radius` has only been probed."""
        return self._balls.inner_radius if "_balls" in vars(self) else 0.0

    def _check(self) -> None:
        if "_is_checked" not in vars(self):  # its copies inherit the verdict
            checks.check_geometry(self, self._tolerance)
            vars(self)["_is_checked"] = True

    def _answer(self, request: int, x: Array) -> None:
        """What a kernel calls. A learner that has diverged gets NaN, as it would from any other set."""
        method = self.project if request == PROJECT else self.minimize_linear
        if length(x) <= MAX_MAGNITUDE:
            x[:] = method(x)
        else:
            x[:] = method(x / np.abs(x).max() * MAX_MAGNITUDE) if np.isfinite(x).all() else math.nan

    @cached_property
    def _pull_inside(self) -> Callable[[Array, Region, float], bool]:
        return specialise(pull_inside, np.zeros(0), self._region, 0.0)

    @cached_property
    def _sampler(self) -> Sampler:
        region = self._region
        return Sampler(
            region, padded(self.rounding.T), np.zeros((1, self.rank)), self.center.copy(), np.zeros(self.dim)
        )

    def __getstate__(self) -> dict[str, Any]:
        made = ("_pull_inside", "_step_geometry", *(("_region", "_sampler") if self._in_python else ()))
        return {name: value for name, value in vars(self).items() if name not in made}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Each agent gets a copy. If a part cannot be copied, as a solver cannot, only the arrays are."""
        twin = memo[id(self)] = object.__new__(type(self))
        try:
            state = deepcopy(self.__getstate__(), dict(memo))
        except TypeError:
            state = {name: copied(value) for name, value in self.__getstate__().items()}
        twin.__setstate__(state)
        return twin

    # Its barrier, if it has one.

    @cached_property
    def _barrier(self) -> Barrier:
        raise InputError(f"{self!r} has no barrier. A Polytope, Box, Simplex or Ellipsoid has one.")

    def local(self, x: ArrayLike) -> Array:
        """The coordinates z of `x`, in which the set is round: x = center + z·axes."""
        return self._to_local @ (self._vector("x", x) - self.center)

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

    @cached_property
    def axes(self) -> Array:
        return read_only((self._barrier.axes[:, : self.dim] if self.has_barrier else self.rounding.T).copy())

    @cached_property
    def _to_local(self) -> Array:
        return read_only(np.asarray(np.linalg.solve(self.basis @ self.axes.T, self.basis), dtype=np.float64))

    def _vector(self, name: str, value: Any) -> Array:
        # Agents call `project` in every round, so the usual case is checked first.
        usual = type(value) is np.ndarray and value.dtype == np.float64 and value.shape == (self.dim,)
        if usual and length(value) <= MAX_MAGNITUDE:
            return np.array(value)
        vector = finite_array(name, value, 1)
        if vector.size != self.dim:
            raise InputError(f"{name} has {vector.size} entries, but points of {self!r} have {self.dim}.")
        return vector.copy()

    def __repr__(self) -> str:
        return f"{type(self).__name__}(dim={self.dim})"


def checked_domain(domain: object) -> Domain:
    """`domain`, once it is known to be one, and its methods have been found to agree."""
    if not isinstance(domain, Domain):
        raise InputError(
            f"The domain must be one such as domains.Ball(3), or an instance of a subclass of domains.Domain, "
            f"not {domain!r:.80}."
        )
    domain._check()
    return domain
