"""A sequence of losses is a weighted sum of terms, each from one family."""

from __future__ import annotations

import numbers
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..inputs import Array, positive
from . import compiled
from .schedules.base import Schedule, number_parameter
from .schedules.spread import Spread

if TYPE_CHECKING:
    from ..domains import Domain

Bound = Array | float


class Constants(NamedTuple):
    """Bounds over a domain, each a number or one a round."""

    low: Bound
    high: Bound
    lipschitz: Bound
    smoothness: Bound = 0.0
    strong_convexity: Bound = 0.0
    curvature_weight: Bound = 0.0  # see `compiled.write_curvature`


class Losses:
    """Losses add with `+`, and a non-negative number scales them with `*`."""

    __array_ufunc__ = None  # so that a NumPy number times a loss comes here
    advised_horizon = 0  # set where a user's table has too few rows to be learnt, for reports to pass on

    def __init__(self, terms: Sequence[tuple[float, Term]]) -> None:
        self.terms = tuple(terms)

    def __add__(self, other: Losses | float) -> Losses:
        if isinstance(other, numbers.Real):
            other = Offset(other)
        return Losses(self.terms + other.terms) if isinstance(other, Losses) else NotImplemented

    __radd__ = __add__

    def __mul__(self, factor: float) -> Losses:
        scale = positive("The factor on a loss", factor, or_zero=True)
        return Losses([(scale * weight, family) for weight, family in self.terms])

    __rmul__ = __mul__

    def __repr__(self) -> str:
        return " + ".join(type(family).__name__ for _, family in self.terms)


class Term(Losses):
    """One kind of convex function, with a schedule for each of its parameters."""

    degree: ClassVar[float] = np.inf  # as a polynomial

    def __init__(self, *parameters: Schedule, offsets: Schedule | ArrayLike | None = None) -> None:
        self.parameters = parameters
        super().__init__([(1.0, self), *(() if offsets is None else Offset(offsets).terms)])


class Family(Term, ABC):
    """A term that the kernels of `compiled` evaluate."""

    kind: int

    @abstractmethod
    def constants(self, domain: Domain, *parameters: Spread) -> Constants:
        """Bounds that hold wherever the parameters lie within their spreads."""


class Offset(Family):
    """A number a round, whatever is played."""

    kind, degree = compiled.OFFSET, 0

    def __init__(self, offsets: Schedule | ArrayLike) -> None:
        super().__init__(number_parameter("offsets", offsets))

    def constants(self, domain: Domain, *parameters: Spread) -> Constants:
        return Constants(parameters[0].low[0], parameters[0].high[0], 0.0)
