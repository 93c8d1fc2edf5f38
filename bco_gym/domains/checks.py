"""What lets a set be written in Python in the plainest way, and checks that it is what it says it is.

Its two methods certify each other. A point v minimises cost·x just if v is the projection of v − cost, and p is the
projection of x just if p minimises (p − x)·y over the set.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..inputs import MAX_DIM, Array, InputError, finite_array, whole_number
from .measure import farthest

if TYPE_CHECKING:
    from functools import cached_property as cached_property

    from .base import Domain
else:

    class cached_property(functools.cached_property):
        """One that its class does not show, since a dataclass would take it for a field's default."""

        def __get__(self, instance, owner=None):
            if instance is None:
                raise AttributeError(self.attrname)
            return super().__get__(instance, owner)


ACCURACY = 1e-5  # of the set's size: methods that disagree by more are refused
_PROBES = 24
_LEAST_NORMAL = float(np.finfo(np.float64).tiny)


def _text(vector: Any) -> str:
    return np.array2string(np.asarray(vector), precision=6, separator=", ", threshold=8, edgeitems=3)


def length(vector: Array) -> float:
    """A norm that is quick on short vectors, never overflows, and is not finite unless every entry is."""
    return math.hypot(*vector.tolist()) if vector.size < 64 else float(np.abs(vector).max())


def _returned_point(domain: Domain, method: str, given: Any, returned: Any) -> Array:
    """What a method returned, as a new vector."""
    try:
        point = np.array(returned, dtype=np.float64)
        if point.shape == (domain.dim,) and length(point) < math.inf:
            return point
        shown = _text(point) if point.ndim == 1 else f"an array of shape {point.shape}" if point.ndim else returned
    except (TypeError, ValueError):
        shown = f"{returned!r:.80}"
    raise InputError(
        f"{type(domain).__name__}.{method}({_text(given)}) returned {shown}, but must return a vector of {domain.dim} "
        "finite numbers, like `center`."
    )


def confirmed_minimum(domain: Domain, cost: Array, size: float) -> Array:
    """`minimize_linear`, unless `project` finds a better point."""
    point, unit = domain.minimize_linear(cost), cost / (np.linalg.norm(cost) or 1.0)
    rival = domain.project(point - size * unit)
    if unit @ (point - rival) > ACCURACY * size:
        raise InputError(
            f"{type(domain).__name__}'s methods disagree. minimize_linear({_text(cost)}) is {_text(point)}, but "
            f"project gives {_text(rival)}, whose cost is lower. Either the second point is outside the set, or the "
            "first is not a minimum."
        )
    return point


def check_methods(domain: Domain) -> float:
    """Try the methods against each other, and return the distance to which they are exact."""
    name = type(domain).__name__
    if domain.finite:
        raise InputError(f"{name} is finite, and only a convex set can be written in Python. Use Finite(points).")
    center = vars(domain)["center"] = finite_array(f"{name}.center", domain.center, 1)
    dim = whole_number("The dimension", center.size, most=MAX_DIM)
    require(domain, "center", getattr(domain.center, "dtype", None) == np.float64, "an array of floats")
    require(domain, "dim", domain.dim == dim, f"the length of `center`, which is {dim}")
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(_PROBES, dim))
    directions[: 2 * min(dim, 4)] = np.vstack([np.eye(min(dim, 4), dim), -np.eye(min(dim, 4), dim)])
    ends = center + farthest(domain, directions)
    size = float(np.linalg.norm(ends - ends.mean(axis=0), axis=1).max())
    if size <= 1e-14 * np.linalg.norm(center):
        raise InputError(f"{name}.minimize_linear gives one point for every cost, so there is nothing to learn.")
    for direction in directions:
        confirmed_minimum(domain, -direction, size)

    def error(point: Array, what: str) -> float:
        nearest = domain.project(point)
        if (distance := float(np.linalg.norm(nearest - point))) > ACCURACY * size:
            raise InputError(
                f"{name}.project moves {_text(point)} to {_text(nearest)}, but that is {what}, and so must be in the "
                "set, where project changes nothing."
            )
        return distance

    errors = [error(center, "its `center`"), *(error(end, "an answer of minimize_linear") for end in ends)]
    for end, other, share in zip(ends, np.roll(ends, 1, axis=0), rng.uniform(size=_PROBES)):
        errors.append(error(center + share * ((end + other) / 2 - center), "between points of a convex set"))
    for end, distance in zip([*ends, *ends], np.geomspace(0.02, 20, 2 * _PROBES) * size / math.sqrt(dim)):
        outside = end + distance * rng.normal(size=dim)
        nearest = domain.project(outside)
        errors.append(error(nearest, "an answer of project"))
        inward = nearest - outside
        rival = domain.minimize_linear(inward)
        if inward @ (nearest - rival) > ACCURACY * size * (np.linalg.norm(inward) + size):
            raise InputError(
                f"{name}.project({_text(outside)}) is {_text(nearest)}, which is not the nearest point of the set: "
                f"there are nearer ones on the way to {_text(rival)}, which minimize_linear gave."
            )
    rounding = np.finfo(np.float64).eps * (8 + dim**0.5) * (np.linalg.norm(center) + 4 * size)
    return float(8 * max(rounding, *errors))


def check_geometry(domain: Domain, tolerance: float) -> None:
    """Try the figures that the set has declared, or that have been measured, against its extreme points."""
    dim, center = domain.dim, domain.center

    def is_array(name: str, *shape: int) -> bool:
        return isinstance(value := getattr(domain, name), np.ndarray) and value.shape == shape

    directions = np.random.default_rng(1).normal(size=(_PROBES, dim))
    ends = farthest(domain, directions)
    for _ in range(8):  # each is at least as far from the centre as the last
        ends[:8] = farthest(domain, ends[:8])
    lengths = np.linalg.norm(ends, axis=1)
    slack = ACCURACY * lengths.max() + tolerance
    for name, sign in (("low", -1), ("high", 1)):
        holds = is_array(name, dim) and (sign * (center + ends - getattr(domain, name)) <= slack).all()
        require(domain, name, holds, "a corner of a box that holds the set, as an array")
    basis = domain.basis
    spans = is_array("basis", *np.shape(basis)[:1], dim) and np.abs(ends - ends @ basis.T @ basis).max() <= slack
    require(domain, "basis", spans, "orthonormal rows that span the directions of the set")
    require(domain, "rank", domain.rank == len(basis), f"the dimension of the set, which is {len(basis)}")
    holds = np.ndim(domain.radius) == 0 and lengths.max() - slack <= domain.radius < math.inf
    meaning = f"the radius of a ball about `center` that holds the set, which has a point {lengths.max():.6g} away"
    require(domain, "radius", holds, meaning)

    def holds_ball(to_offset: Array) -> bool:
        along = np.vstack([directions[:, : len(basis)], -ends[:8] @ basis.T, np.eye(min(len(basis), 4), len(basis))])
        points = center + along / np.linalg.norm(along, axis=1, keepdims=True) @ to_offset
        return all(np.linalg.norm(domain.project(point) - point) <= slack for point in points)

    holds = np.ndim(domain.inner_radius) == 0 and domain.inner_radius > 0 and holds_ball(domain.inner_radius * basis)
    require(domain, "inner_radius", holds, "the radius of a ball about `center` that the set holds")
    holds = is_array("rounding", dim, len(basis)) and holds_ball(domain.rounding.T)
    require(domain, "rounding", holds, "a matrix that maps the unit ball into the set, about `center`")
    require(domain, "has_barrier", not domain.has_barrier, "False for a set in Python")


def require(domain: Domain, name: str, holds: Any, meaning: str) -> None:
    if not holds:
        raise InputError(
            f"{type(domain).__name__}.{name} is {_text(getattr(domain, name))}, but a domain's `{name}` is {meaning}. "
            "Correct it or, if yours means something else, give it another name."
        )


def scaled_costs(costs: Array) -> Array:
    """Each row over its largest entry, so that its squares neither overflow nor vanish."""
    return np.asarray(costs / np.maximum(np.abs(costs).max(axis=-1, keepdims=True), _LEAST_NORMAL))


def checked_method(method: Any, name: str) -> Callable[..., Array]:
    """A subclass's `project` or `minimize_linear`, given a vector of its own and held to returning one."""

    @functools.wraps(method)
    def checked(domain: Domain, *arguments: ArrayLike, **keywords: ArrayLike) -> Array:
        (value,), bound = (*arguments, *keywords.values()), method.__get__(domain, type(domain))
        if name == "project":
            return _returned_point(domain, name, value, bound(domain._vector("x", value)))
        cost = scaled_costs(domain._vector("cost", value))
        return _returned_point(domain, name, value, bound(cost) if cost.any() else domain.center)

    return checked
