"""Finite sets of actions. They take linear losses only, so a random action is as good as its mean."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..inputs import MAX_DIM, MAX_POINTS, Array, InputError, finite_array, whole_number
from ..numerics.jit import kernel
from .box import Box
from .compiled import CompiledDomain, FacetedDomain
from .polytope import Simplex, ZeroOnePolytope
from .presolve import round_about_centre
from .region import HYPERCUBE, MSETS, POINTS, Region, cheapest_action, new_region
from .sampler import Sampler


class FiniteDomain(CompiledDomain):
    """Attributes:
    size: The number of actions, which may be far too many to list.
    """

    finite = True

    def _uniform_mean(self) -> Array:
        return self.center

    @cached_property
    def _sampler(self) -> Sampler:
        unused = np.zeros((0, 0))
        return Sampler(self._region, unused, unused, self._uniform_mean().copy(), np.zeros(0))


class Combinatorial(FiniteDomain):
    """Zero-one vectors with a structure. The barrier, centre and radii are those of their convex `hull`."""

    has_barrier = True
    hull: FacetedDomain

    def _build(self, kind: int, hull: FacetedDomain, size: int, **fields: Any) -> None:
        self.hull, self.size, self._barrier = hull, size, hull._barrier
        for name in ("center", "low", "high", "basis", "inner_radius", "rounding", "nu"):
            setattr(self, name, getattr(hull, name))
        self._region = new_region(kind, self.center, hull.radius, **fields)
        self.radius = float(np.linalg.norm(self._minimize_linear(self.center[None] - 0.5)[0] - self.center))

    def _minimize_linear(self, costs: Array) -> Array:
        actions = np.empty(costs.shape)
        _cheapest_actions(actions, self._region, np.ascontiguousarray(costs))
        return actions


@kernel
def _cheapest_actions(actions: Array, region: Region, costs: Array) -> None:
    for row in range(len(costs)):
        cheapest_action(actions[row], region, costs[row])


class Hypercube(Combinatorial):
    """All vectors of `dim` zeros and ones."""

    def __init__(self, dim: int) -> None:
        dim = whole_number("dim", dim, most=MAX_DIM)
        self._build(HYPERCUBE, Box(np.zeros(dim), 1), 2**dim)

    def definition(self) -> tuple[Any, ...]:
        return (self.dim,)

    def routes(self) -> np.ndarray | None:
        return self.hull.routes()

    def _support(self, vectors: Array) -> Array:
        return self.hull._support(vectors)


class MSets(Combinatorial):
    """The vectors of `dim` zeros and ones that have exactly `m` ones."""

    def __init__(self, dim: int, m: int) -> None:
        dim = whole_number("dim", dim, least=2, most=MAX_DIM)
        self.m = whole_number("m", m, most=dim - 1)
        hull: FacetedDomain = Simplex(dim)
        if self.m > 1:
            share, basis = self.m / dim, hull.basis
            upper, lower = basis.T / (1 - share), -basis.T / share
            facets = upper if self.m == dim - 1 else np.vstack([upper, lower])
            hull = ZeroOnePolytope(basis, round_about_centre(np.full(dim, share), basis, facets))
        self._build(MSETS, hull, math.comb(dim, self.m), count=self.m)

    def definition(self) -> tuple[Any, ...]:
        return self.dim, self.m

    def routes(self) -> np.ndarray | None:
        """A node is the numbers of items seen and taken."""
        dim, m = self.dim, self.m
        if m == 1:
            return self.hull.routes()
        seen, taken = np.nonzero(np.triu(np.tril(np.ones((dim + 1, m + 1), dtype=bool)), m - dim))
        number = np.full((dim + 2, m + 2), -1)
        number[seen, taken] = tails = np.arange(seen.size)
        skips = np.full_like(seen, -1), tails, number[seen + 1, taken]
        takes = seen, tails, number[seen + 1, taken + 1]
        edges = np.transpose([skips, takes], (2, 0, 1)).reshape(-1, 3)
        return np.asarray(edges[edges[:, 2] >= 0])

    def _support(self, vectors: Array) -> Array:
        return np.asarray(np.partition(vectors, -self.m, axis=0)[-self.m :].sum(axis=0))


class Arms(MSets):
    """The `k` unit vectors: a multi-armed bandit."""

    def __init__(self, k: int) -> None:
        super().__init__(whole_number("The number of arms", k, least=2, most=MAX_DIM), 1)


class Finite(FiniteDomain):
    """The rows of `points`, repeats counted once. The centre is their mean, and there is no barrier."""

    def __init__(self, points: ArrayLike) -> None:
        given = finite_array("points", points, 2)
        whole_number("The number of points", len(given), most=MAX_POINTS)
        whole_number("The dimension", given.shape[1], most=MAX_DIM)
        self.points = given[np.sort(np.unique(given + 0.0, axis=0, return_index=True)[1])]
        self.size = len(self.points)
        if self.size < 2:
            raise InputError("A finite set needs two different points, or there is nothing to learn.")
        self.center, self.low, self.high = self.points.mean(0), self.points.min(0), self.points.max(0)
        offsets = self.points - self.center
        _, spreads, directions = np.linalg.svd(offsets, full_matrices=False)
        spanned = spreads > 1e-13 * np.linalg.norm(self.points)
        self.basis = directions[spanned]
        self.radius = float(np.linalg.norm(offsets, axis=1).max())
        # Whitened points within R of their mean have a hull that holds the ball of radius 1/R.
        whitening = self.basis.T * spreads[spanned] / np.sqrt(self.size)
        reach = np.linalg.norm(offsets @ self.basis.T / spreads[spanned], axis=1).max() * np.sqrt(self.size)
        self.rounding = whitening / reach
        self.inner_radius = float(np.linalg.norm(self.rounding[:, -1]))
        self._region = new_region(POINTS, self.center, self.radius, points=self.points.copy())

    def listed_actions(self) -> Array:
        return self.points

    def definition(self) -> tuple[Any, ...]:
        return (self.points,)

    def _minimize_linear(self, costs: Array) -> Array:
        return self.points[[(self.points @ cost).argmin() for cost in costs]]

    def _support(self, vectors: Array) -> Array:
        columns = max(1, 10**6 // self.size)
        starts = range(0, vectors.shape[1], columns)
        return np.concatenate([(self.points @ vectors[:, at : at + columns]).max(axis=0) for at in starts])
