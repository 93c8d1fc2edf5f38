"""Boxes. Their barrier is −Σ ln(1 − z_i²), whose ν is the dimension and not twice that."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..inputs import MAX_DIM, Array, InputError, finite_array, whole_number
from .barrier import UNIT_CUBE, new_barrier
from .compiled import FacetedDomain, box_support
from .region import BOX, Region, new_region


class Box(FacetedDomain):
    """The points with low ≤ x ≤ high. One of the two may be a number, and a side may have no width."""

    def __init__(self, low: ArrayLike, high: ArrayLike) -> None:
        lower, upper = finite_array("low", low, 0, 1), finite_array("high", high, 0, 1)
        if lower.ndim == upper.ndim == 1 and lower.size != upper.size:
            raise InputError(f"low has {lower.size} entries and high has {upper.size}.")
        sides = np.array(np.broadcast_arrays(np.atleast_1d(lower), np.atleast_1d(upper)))
        dim = whole_number("The dimension", sides.shape[1], most=MAX_DIM)
        self.low, self.high = sides[0].copy(), sides[1].copy()
        half = (self.high - self.low) / 2
        if (half < 0).any():
            raise InputError(f"The box is empty: low is above high at index {int(np.argmax(half < 0))}.")
        if not half.any():
            raise InputError("The box is a single point, so there is nothing to learn.")
        self.center, self.basis = (self.low + self.high) / 2, np.eye(dim)[half > 0]
        self.radius, self.inner_radius = float(np.linalg.norm(half)), float(half[half > 0].min())
        self.rounding, self.nu = (self.basis * half).T / np.sqrt(2), float(self.rank)
        self.local_facets = np.vstack([np.eye(self.rank), -np.eye(self.rank)])
        self._region = new_region(BOX, self.center, self.radius, sides=sides)
        self._barrier = new_barrier(UNIT_CUBE, self.center, self.basis * half)

    def definition(self) -> tuple[Any, ...]:
        return self.low, self.high

    def local_region(self) -> Region:
        return Box(-np.ones(self.rank), 1).compiled_region()

    def routes(self) -> np.ndarray:
        sides = np.flatnonzero(self.high > self.low).tolist()
        return np.array([(item, node, node + 1) for node, side in enumerate(sides) for item in (-1, side)])

    def _minimize_linear(self, costs: Array) -> Array:
        return np.where(costs > 0, self.low, self.high)

    def _support(self, vectors: Array) -> Array:
        return box_support(self.low, self.high, vectors)
