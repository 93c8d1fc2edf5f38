"""Losses written in Python."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..domains import Domain
from ..inputs import MAX_HORIZON, Array, InputError, finite_array, positive, whole_number
from .base import Constants, Term
from .families import Parameter

_STEPS = [1e-8 * 4.7**power for power in range(10)]  # of finite differences, in rounded coordinates


class Function(Term):
    """f_t(x) = f(t, x) for t = 0, 1, …, horizon − 1. It must be convex in x and give the same value each time.

    Args:
        f: The loss. It is only ever called at points of the domain.
        horizon: The number of rounds.
        gradient: `gradient(t, x)`, or a subgradient. Without it the optimum is found by finite differences,
            cannot be certified, and has an infinite `gap`.
        minimum: The loss a round of the best fixed point, if you know it and it is the same throughout the run.
            No optimum is then searched for, so f need not be convex, unless other losses are added to it.
        minimizer: That point, for `best_point`, which is otherwise NaN.
        bound, lipschitz, smoothness, strong_convexity: What agents are told, as in `Problem`.
    """

    def __init__(
        self,
        f: Callable[[int, Array], float],
        horizon: int,
        *,
        gradient: Callable[[int, Array], ArrayLike] | None = None,
        minimum: float | None = None,
        minimizer: ArrayLike | None = None,
        bound: float = math.inf,
        lipschitz: float = math.inf,
        smoothness: float = math.inf,
        strong_convexity: float = 0.0,
        offsets: Parameter | None = None,
    ) -> None:
        if not callable(f) or not (gradient is None or callable(gradient)):
            raise InputError("f and gradient must be functions of the round t and the point x.")
        self.f, self.gradient, self.horizon = f, gradient, whole_number("horizon", horizon, most=MAX_HORIZON)
        if minimum is None and minimizer is not None:
            raise InputError("minimizer needs minimum, the loss a round at that point.")
        self.minimum = None if minimum is None else float(finite_array("minimum", minimum, 0))
        self.minimizer = None if minimizer is None else finite_array("minimizer", minimizer, 1)
        bound = positive("bound", bound, or_zero=True, or_infinite=True)
        self.declared = Constants(
            -bound,
            bound,
            positive("lipschitz", lipschitz, or_zero=True, or_infinite=True),
            positive("smoothness", smoothness, or_zero=True, or_infinite=True),
            positive("strong_convexity", strong_convexity, or_zero=True),
        )
        super().__init__(offsets=offsets)

    def value(self, t: int, x: Array) -> float:
        returned = self.f(t, x.copy())
        try:
            value = float(returned)
        except (TypeError, ValueError):
            value = math.nan
        if not math.isfinite(value):
            raise InputError(f"f({t}, {x}) returned {returned!r}, but a loss must be one finite number.")
        return value

    def cut(self, domain: Domain, rounds: range, x: Array, value: float) -> tuple[float, Array]:
        """The height at `x` and the gradient of a linear function below these rounds' total, which is `value` there."""
        if self.gradient is not None:
            return value, self._slope(self.gradient, rounds, x)
        # Differences across a kink are no subgradient, and searches land on kinks. So take them at a random
        # point nearby, which also leaves room for the steps inside the domain.
        direction = np.random.default_rng(x.view(np.uint64)).normal(size=domain.rank)
        inner = domain.center + domain.rounding @ direction / (2 * np.linalg.norm(direction))
        step = self._finest_step(rounds[:8], inner, domain.center - inner)
        base = x + max(2 * step, min(100 * step, 1e-4)) * (inner - x)
        here, *there = (self.total(rounds, probe) for probe in (base, *(base + step * domain.rounding.T)))
        slope = (np.array(there) - here) @ np.linalg.pinv(domain.rounding) / step
        return here + float(slope @ (x - base)), slope

    def total(self, rounds: range, x: Array) -> float:
        return math.fsum(self.value(t, x) for t in rounds)

    def _finest_step(self, rounds: range, x: Array, direction: Array) -> float:
        """The least step that the losses' own rounding, as to float32, does not spoil."""
        here = self.total(rounds, x)
        slopes = [(self.total(rounds, x + step * direction) - here) / step for step in _STEPS]
        for step, slope, coarser in zip(_STEPS, slopes, slopes[1:]):
            if slope and abs(slope - coarser) < 1e-3 * abs(slope):
                return step
        return _STEPS[-2]

    @staticmethod
    def _slope(gradient: Callable[[int, Array], ArrayLike], rounds: range, x: Array) -> Array:
        slope = np.zeros(x.size)
        for t in rounds:
            part = np.asarray(gradient(t, x.copy()), dtype=np.float64)
            if part.shape != x.shape:
                raise InputError(f"gradient({t}, x) has shape {part.shape}, but x has shape {x.shape}.")
            slope += part
        if not np.isfinite(slope).all():
            raise InputError(f"gradient(t, {x}) is not finite in some round.")
        return slope
