"""Minimise a total loss F subject to totals G_i ≤ 0, with a certificate and the multipliers.

For multipliers λ ≥ 0, the least of F + λ·G over the domain is a lower bound, and so is the least of the augmented
Lagrangian. By convexity, a mixture of points whose mean G is at most 0 is feasible, and gives an upper bound. Neither
bound depends on the search being right.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..inputs import Array, InputError
from ..numerics import active_set
from .expansion import MINORANT, SMOOTHED, Expansions
from .minimise import FIRST_SMOOTHING, falls, minimise
from .totals import ROUNDING, Stretches, Totals

# Each sum is measured in units of how much it varies over the domain, and so are these.
_FIRST_PENALTY, _FUNCTION_PENALTY = 1e3, 1e2  # a penalty magnifies the error of cutting planes in the multipliers
_PENALTY_GROWTH, _WANTED_PROGRESS = 30.0, 0.05
_FEW_CONSTRAINTS, _HEADROOM = 3, 10.0
_MOST_MULTIPLIER = 1e8
_FIRST_ACCURACY = 1e-3
_UPDATES, _DOUBTFUL_UPDATE = 16, 3
_COLUMNS = 10_000
_TOLERANCE = 100  # rounding errors, by which a constraint may be exceeded
_LAST_RESORT = 1e-6  # by which it may be exceeded if no point is found inside


class ConstrainedOptimum(NamedTuple):
    """Attributes:
    bound: Below the least feasible loss, less offsets.
    error: What the loss at `point` may have lost to rounding, or gained by exceeding the constraints.
    """

    point: Array
    bound: float
    multipliers: Array
    error: float


class Programme:
    """The whole run's loss, less its offsets, and then each constraint's total.

    Attributes:
        points, values: A row for each point that has been tried, from the centre on.
        units: How much each sum varies over the domain.
    """

    def __init__(self, totals: Sequence[Totals]) -> None:
        self.totals, self.domain, self.horizon = totals, totals[0].domain, totals[0].seen
        self.in_python = any(each.in_python for each in totals)
        self.runs = [each.segments.joined(np.array([0]), np.array([self.horizon])) for each in totals]
        self.offsets = np.array([0.0, *(run.offsets[0] for run in self.runs[1:])])
        self.points, self.values = np.zeros((0, self.domain.dim)), np.zeros((0, len(totals)))
        steps = np.sin(np.outer([1, 2], np.arange(1, self.domain.rank + 1) ** 1.5) + 1)  # with no pattern
        steps = steps / np.linalg.norm(steps, axis=1, keepdims=True) @ self.domain.rounding.T
        self.add(self.domain.center + np.vstack([0 * steps[0], steps, -steps]))
        sizes = np.abs(self.values[0] - self.offsets) + np.abs(self.offsets)
        self.units = np.ptp(self.values, axis=0)
        self.units[1:] += np.abs(self.values[0, 1:])
        self.units = np.where(self.units > ROUNDING * sizes, self.units, np.where(sizes, sizes, 1.0))
        self.roundings = np.array([each.rounding(self.points[:1], size) for each, size in zip(totals, sizes)])
        self.tolerances = _TOLERANCE * (self.roundings + ROUNDING * self.units)[1:]

    def add(self, points: Array) -> Array:
        """Try these points, and return their rows of `values`."""
        copies = np.zeros(len(points), np.int64)
        columns = [each.values(run.take(copies), points) for each, run in zip(self.totals, self.runs)]
        values: Array = np.array(columns).T + self.offsets
        self.points, self.values = np.vstack([self.points, points]), np.vstack([self.values, values])
        return values

    def best_mixture(self) -> tuple[Array, Array]:
        """The weights of the points' best feasible mixture, or else of the least infeasible, and its multipliers.

        They come from the dual programme: the greatest z with z ≤ F + λ·G at every point.
        """
        scaled = (self.values - np.append(self.values[0, 0], self.tolerances / 2)) / self.units
        count, axes = len(self.tolerances), np.eye(len(self.totals))
        rows = np.vstack([np.column_stack([np.ones(len(scaled)), -scaled[:, 1:]]), -axes[1:], axes[1:]])
        facets = active_set.new_facets(rows, np.append(scaled[:, 0], np.repeat([0, _MOST_MULTIPLIER], count)))
        dual = active_set.optimise(facets, scaled[:, 0].min() * axes[0], axes[0], linear=True)
        assert dual is not None
        weights, (active, pulls) = np.zeros(len(rows)), active_set.multipliers(facets)
        weights[active] = np.maximum(pulls, 0) / np.linalg.norm(rows[active], axis=1)
        weights = weights[: len(scaled)]
        return weights / weights.sum(), np.maximum(dual[1:], 0) * self.units[0] / self.units[1:]


def constrained_optimum(programme: Programme, accuracy: float) -> ConstrainedOptimum:
    """Aim for a gap of `accuracy` times the centre's penalised regret."""
    search = _column_generation(programme) if programme.domain.finite else _method_of_multipliers(programme, accuracy)
    bound = -math.inf
    for step, (lower, prices, weights) in enumerate(search):
        if lower >= bound:
            bound, multipliers = lower, prices
        value, *costs = weights @ programme.values
        excess = np.maximum(costs - programme.tolerances, 0)
        rounding = programme.roundings[0] + multipliers @ programme.tolerances
        gain = 3 * multipliers @ excess  # to first order it is λ·excess, and twice that where surfaces only touch
        # A feasible set with no interior, such as that of max(0, g) ≤ 0, can only be approached.
        lenient = step > _DOUBTFUL_UPDATE + 1 and not programme.domain.finite
        broken = np.flatnonzero(excess > lenient * _LAST_RESORT * programme.units[1:])
        wanted = accuracy * penalized(programme.values[0], value, multipliers) + rounding
        if not broken.size and value - bound + gain <= wanted:
            break
    if broken.size:
        names = ", ".join(f"constraints[{index}]" for index in broken)
        raise InputError(
            "No point of the domain keeps every constraint's sum over the rounds at or below 0, so there is nothing "
            f"to measure regret against. The best compromise breaks {names}."
        )
    return ConstrainedOptimum(weights @ programme.points, bound, multipliers, float(rounding + gain))


def violation_cost(costs: Array, multipliers: Array) -> Any:
    """Each violation times twice its multiplier, so that breaking a constraint costs as much as it would have gained.

    `costs` has each constraint's total as an entry, or its running totals as a row.
    """
    return 2 * multipliers @ np.maximum(costs, 0)


def penalized(at_center: Array, least: float, multipliers: Array) -> float:
    """The centre's penalised regret."""
    return float(at_center[0] - least + violation_cost(at_center[1:], multipliers))


_Iterate = tuple[float, Array, Array]  # a lower bound, the multipliers, and the weights of the best mixture


def _column_generation(programme: Programme) -> Iterator[_Iterate]:
    """For linear sums, after Dantzig and Wolfe: add the action that is best at the mixture's multipliers."""
    gradients = np.vstack([run.gradients for run in programme.runs])
    for _ in range(_COLUMNS):
        weights, multipliers = programme.best_mixture()
        prices = np.append(1, multipliers)
        action = programme.domain.minimize_each((prices @ gradients)[None])
        bound = prices @ (programme.values[0] + gradients @ (action[0] - programme.domain.center))
        yield float(bound), multipliers, weights
        if (programme.points == action).all(axis=1).any():
            return
        programme.add(action)


def _method_of_multipliers(programme: Programme, accuracy: float) -> Iterator[_Iterate]:
    """Minimise the augmented Lagrangian and move the multipliers to its slopes. If that is slow, raise the penalty."""
    multipliers, x = np.zeros(len(programme.tolerances)), programme.points[:1]
    penalty = _FUNCTION_PENALTY if programme.in_python else _FIRST_PENALTY
    penalty /= max(1, multipliers.size / _FEW_CONSTRAINTS) ** 3  # steps stop short at each stiff wall that they meet
    asked, smoothing, regret, last_miss = _FIRST_ACCURACY, FIRST_SMOOTHING, programme.units[0], math.inf
    for update in range(_UPDATES):
        lagrangian = _AugmentedLagrangian(programme, multipliers, penalty)
        x, bound = lagrangian.minimise(x, asked, regret, smoothing)
        values = programme.add(x)[0]
        slopes, (weights, _) = lagrangian.multipliers_at(values), programme.best_mixture()
        yield bound, slopes, weights
        feasible = (weights @ programme.values[:, 1:] <= programme.tolerances).all()
        if not feasible and update == _DOUBTFUL_UPDATE and _is_infeasible(programme, x):
            return
        moves = slopes - multipliers
        miss = float(np.abs(moves / lagrangian.penalties / programme.units[1:]).max())
        if miss > max(last_miss * _WANTED_PROGRESS, accuracy):
            penalty *= _PENALTY_GROWTH
        # While every point lies outside, overshoot to find one inside.
        multipliers = slopes + np.maximum(moves, 0) * (update > 0 and not feasible)
        regret = max(penalized(programme.values[0], bound, slopes), 0) + abs(values[0] - bound) * _FIRST_ACCURACY
        smoothing = min(max(asked, 10 * miss), FIRST_SMOOTHING)  # as wide as the point has yet to move
        asked, last_miss = accuracy / 2, miss


def _is_infeasible(programme: Programme, start: Array) -> bool:
    """Whether the sum of the squared violations is certainly above zero everywhere."""
    squares = _AugmentedLagrangian(programme, np.zeros(len(programme.tolerances)), 1.0, loss_weight=0.0)
    unit = float(programme.units[0])
    return squares.minimise(start, _FIRST_ACCURACY**3, unit, FIRST_SMOOTHING)[1] > ROUNDING * unit


class _AugmentedLagrangian:
    """F + Σ (max(0, λ + ρG)² − λ²)/2ρ, as an `Objective`. It is at most F wherever the constraints hold."""

    isotropic, batch, least = False, 1, -math.inf

    def __init__(self, programme: Programme, multipliers: Array, penalty: float, loss_weight: float = 1.0) -> None:
        self.programme, self.domain = programme, programme.domain
        self.multipliers, self.loss_weight = multipliers, loss_weight
        self.penalties = penalty * programme.units[0] / programme.units[1:] ** 2
        self.smoothed = any(each.smoothed for each in programme.totals)
        self.in_python = programme.in_python
        self._seen: list[tuple[Array, Array, float, Array]] = []

    def minimise(self, start: Array, accuracy: float, regret: float, smoothing: float) -> tuple[Array, float]:
        """The best point found, as a row, and a lower bound that is about `accuracy` times `regret` below it."""
        programme = self.programme
        # `minimise` measures its accuracy from the centre's value, which the penalty may make huge.
        above = self.loss_weight * programme.values[:1, 0] + _HEADROOM * regret
        run = programme.runs[0]._replace(at_center=above)
        mu = np.array([smoothing * programme.units[0] / programme.horizon])
        points, _, bounds = minimise(self, run, accuracy / _HEADROOM, start, mu)
        return points, float(bounds[0])

    def multipliers_at(self, values: Array) -> Array:
        """The slopes in G at the best point. Smoothing shifts them, so then they are those that gave the best bound."""
        if self.in_python or not self.smoothed:
            return self._slopes(values[1:])
        points, gradients, minorants, slopes = map(np.array, zip(*self._seen))
        return np.asarray(slopes[np.nanargmax(minorants - falls(self.domain, points, gradients))])

    def _slopes(self, costs: Array) -> Array:
        return np.asarray(np.maximum(self.multipliers + self.penalties * costs, 0))

    def _heights(self, values: Array) -> Array:
        """For each column of values of F and G."""
        costs = np.maximum(values[1:].T, -self.multipliers / self.penalties)
        return np.asarray(
            self.loss_weight * values[0] + (costs * (self.multipliers + self.penalties * costs / 2)).sum(1)
        )

    def expand(self, stretches: Stretches, points: Array, mu: Array | None = None) -> Expansions:
        programme = self.programme
        assert mu is not None
        parts = [
            each.expand(run, points, mu * (unit / programme.units[0]))
            for each, run, unit in zip(programme.totals, programme.runs, programme.units)
        ]
        values = np.array([part.heights[:, 0] for part in parts]) + programme.offsets[:, None]
        gradients, hessians = (np.concatenate([part[field] for part in parts]) for field in (1, 2))
        slopes, heights = self._slopes(values[1:, SMOOTHED]), self._heights(values)
        prices = np.append(self.loss_weight, slopes)
        heights[MINORANT] = heights[SMOOTHED] + prices @ (values[:, MINORANT] - values[:, SMOOTHED])
        gradient, hessian = prices @ gradients, (prices @ hessians.reshape(len(parts), -1)).reshape(hessians[0].shape)
        hessian += gradients[1:].T * (self.penalties * (slopes > 0)) @ gradients[1:]
        self._seen.append((points[0].copy(), gradient, heights[MINORANT], slopes))
        return Expansions(heights[:, None], gradient[None], hessian[None])
