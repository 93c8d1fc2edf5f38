"""Minimise the losses of many stretches of rounds side by side, each with a certificate.

Every expansion holds a linear function below the sum. Its minimum over the domain is a lower bound, and the
gap is the best value seen less the best such bound. The certificate does not depend on the search being right.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..domains import Domain
from ..inputs import Array
from ..numerics.active_set import new_facets, optimise
from .expansion import MINORANT, SMOOTHED, VALUE, Expansions
from .schedules.base import Rounds
from .totals import ROUNDING, Choice, Stretches, inner, times

FIRST_SMOOTHING = 0.03  # of a round's loss at the centre
_NEWTON_STEPS, _BALANCING_STEPS, _LEVEL_STEPS = 300, 4, 1000
_PROBE_RISE = 1e-12  # of the centre's regret: far above rounding, and well within the quadratic model
_FAINT = 1e-8  # a quadratic that is this shallow beside its slope is taken to be linear


class Objective(Protocol):
    """What is minimised, such as `Totals`, which describes these."""

    domain: Domain
    isotropic: bool
    smoothed: bool
    in_python: bool
    least: float
    batch: int

    def expand(self, stretches: Stretches, points: Array, mu: Array | None = None) -> Expansions: ...


class Optima(NamedTuple):
    """For each stretch: the best point found, its loss less offsets, and a lower bound on that loss."""

    points: Array
    values: Array
    bounds: Array

    def take(self, chosen: Choice) -> "Optima":
        return Optima(*(part[chosen] for part in self))


def falls(domain: Domain, points: Array, gradients: Array) -> Array:
    """How far each linear function falls over the domain, from its point."""
    return inner(gradients, points - domain.minimize_each(gradients))


def allowance(accuracy: Array | float, at_center: Array, values: Array) -> Array:
    """The gap that is wanted: a share of the centre's regret, or what rounding leaves."""
    return np.asarray(accuracy * (at_center - values) + ROUNDING * (np.abs(at_center) + np.abs(values)))


def minimise(
    totals: Objective,
    stretches: Stretches,
    accuracy: float,
    starts: Array | None = None,
    smoothing: Array | None = None,
) -> Optima:
    """Aim for gaps of `accuracy` times the centre's regret.

    `starts` and `smoothing` are each stretch's first point, and the first width of its kinks.
    """
    if totals.isotropic:
        return _closed_form(totals.domain, stretches)
    points = np.tile(totals.domain.center, (stretches.size, 1)) if starts is None else starts.copy()
    optima = Optima(points, np.full(stretches.size, np.inf), np.full(stretches.size, totals.least))
    if smoothing is None:
        size = np.abs(stretches.at_center) + np.linalg.norm(stretches.gradients, axis=1) * totals.domain.radius
        smoothing = FIRST_SMOOTHING * (size / np.diff(stretches.spans, axis=0)[0] + 1e-140)
    with np.errstate(all="ignore"):  # a trial step may overflow, and is then refused
        for first in range(0, stretches.size, totals.batch):
            batch = slice(first, first + totals.batch)
            _NewtonSearch(totals, stretches.take(batch), accuracy, optima.take(batch), smoothing[batch]).run()
    return optima


def _closed_form(domain: Domain, stretches: Stretches) -> Optima:
    """A linear sum is least at a vertex, and an isotropic quadratic at the projection of its free minimiser."""
    gradients, curvatures = stretches.gradients, stretches.curvatures
    if not curvatures.any():
        points = domain.minimize_each(gradients)
        values = stretches.values + inner(gradients, points - domain.center)
        return Optima(points, values, values)
    flat = curvatures * domain.radius <= _FAINT * np.sqrt(inner(gradients, gradients))
    curvatures = np.where(flat, np.inf, curvatures)
    points = domain.project_each(domain.center - gradients / curvatures[:, None])
    points[flat] = domain.minimize_each(gradients[flat])
    values, slopes = stretches.expand(points - domain.center)
    by_curvature = np.where(flat, np.inf, inner(slopes, slopes) / (2 * curvatures))
    return Optima(points, values, values - np.minimum(falls(domain, points, slopes), by_curvature))


class _NewtonSearch:
    """Damped Newton steps on smoothed losses, whose smoothing shrinks. It writes what it finds into `best`."""

    def __init__(self, totals: Objective, stretches: Stretches, accuracy: float, best: Optima, mu: Array) -> None:
        self.totals, self.domain, self.stretches = totals, totals.domain, stretches
        self.at_center, self.accuracy, self.best = stretches.at_center, accuracy, best
        self.x, self.steps = best.points.copy(), np.zeros_like(best.points)
        self.mu = np.outer([1, np.inf], mu)
        # At x: the smoothed sum, which is infinite until it is known, and its slope and curvature along the step.
        self.heights, self.slopes, self.bends = np.outer([np.inf, 0, np.inf], np.ones(stretches.size))

    def run(self) -> None:
        functions = self.totals.in_python
        live = np.arange(self.stretches.size)
        self._learnt = _learn_hessians(live.size, self.domain.dim) if functions else None
        for _ in range(20 + 4 * self.domain.rank if functions else _NEWTON_STEPS):
            if not (live := self._advance(live)).size:
                break
        unsolved = np.flatnonzero(self._open(slice(None)))
        if functions:
            for problem in unsolved:
                self._cut_planes(unsolved[unsolved == problem])
        elif unsolved.size:
            self._balance(unsolved)

    def _wanted(self, live: Choice) -> Array:
        return allowance(self.accuracy, self.at_center[live], self.best.values[live])

    def _open(self, live: Choice) -> np.ndarray:
        return self.best.values[live] - self.best.bounds[live] > self._wanted(live)

    def _ask(self, live: Rounds, points: Array) -> tuple[Expansions, Array]:
        """The expansions at feasible points, and how far their linear parts fall over the domain."""
        best, here = self.best, self.totals.expand(self.stretches.take(live), points, self.mu[:, live])
        fall, values = falls(self.domain, points, here.gradients), here.heights[VALUE]
        best.bounds[live] = np.fmax(best.bounds[live], here.heights[MINORANT] - fall)
        better = values <= best.values[live] + 4e-16 * np.abs(values)  # in a tie, the later point is the more accurate
        best.points[live[better]], best.values[live[better]] = points[better], values[better]
        return here, fall

    def _newton_steps(self, live: Rounds, points: Array, gradients: Array, hessians: Array, fall: Array) -> Array:
        pulls = 1e-10 * np.abs(fall) + 1e-3 * np.abs(self._wanted(live)) + 1e-280  # make a step unique where it is flat
        return self.domain.newton_steps(points, gradients, hessians, pulls)

    def _advance(self, live: Rounds) -> Rounds:
        """Try each problem's step, and choose its next. Returns the problems that go on."""
        tried, slope = self.steps[live], self.slopes[live]
        points = self.domain.project_each(self.x[live] + tried)
        (heights, gradients, hessians), fall = self._ask(live, points)
        going: NDArray[np.bool_] = self._open(live)
        if not going.any():
            return live[going]
        rise = heights[SMOOTHED] - self.heights[live]
        noise = ROUNDING * (np.abs(self.at_center[live]) + np.abs(heights[SMOOTHED]))
        taken = rise <= 0.01 * np.minimum(slope, 0) + noise
        if self._learnt:
            hessians = self._learnt(live, taken, points, gradients, hessians)
        steps = self._newton_steps(live, points, gradients, hessians, fall)
        slopes, bends = inner(gradients, steps), inner(steps, times(hessians, steps))
        # Close to the optimum the values differ by less than their rounding, but the steps still shorten.
        stalled = ~(-slopes > noise) & ~(bends < 0.8 * self.bends[live])
        if not taken.all():
            # Go back to where the tangents cross, which is the minimum if a kink was passed.
            end_slope, refused = inner(gradients, tried), ~taken
            share = np.fmin(np.fmax((end_slope - rise) / (end_slope - slope), 1e-4), 0.9)[refused]
            points[refused], heights[SMOOTHED, refused] = self.x[live[refused]], self.heights[live[refused]]
            steps[refused], slopes[refused] = share[:, None] * tried[refused], share * slope[refused]
            bends[refused], stalled[refused] = np.inf, ~(-slope > noise)[refused]
        self.x[live], self.steps[live] = points, steps
        self.heights[live], self.slopes[live], self.bends[live] = heights[SMOOTHED], slopes, bends
        if self.totals.smoothed:
            stalled &= ~self._sharpen(live, taken, heights[VALUE] - heights[MINORANT], noise)
        return np.asarray(live[going & ~stalled])

    def _sharpen(self, live: Rounds, taken: np.ndarray, blur: Array, noise: Array) -> np.ndarray:
        """Shrink the smoothing where the smoothed problem is solved about as well as it stands for the real one."""
        (mu, looser), wanted, gain = self.mu[:, live], self._wanted(live), -self.slopes[live]
        sharper = taken & (looser == mu) & (blur > wanted / 2) & (gain < blur / 4 + noise)
        self.mu[:, live] = np.where(sharper, mu * np.clip(0.5 * np.sqrt(np.abs(wanted) / blur), 0.1, 0.5), mu), mu
        self.steps[live[sharper & (gain > blur / 100)]] = 0.0
        self.heights[live[sharper]] = self.bends[live[sharper]] = np.inf
        self.bends[live[looser != mu]] = np.inf
        return sharper | (looser != mu)  # type: ignore[no-any-return]

    def _balance(self, live: Rounds) -> None:
        """Cancel the gradient that rounding leaves along large features, which would fall far over a wide domain.

        The Newton step that removes it is too short for float64 to take. So go c times as far, and mix 1/c of the
        linear function found there into this one: the mixture is still below the sum.
        """
        stretches, x, mu = self.stretches.take(live), self.x[live], self.mu[[0, 0]][:, live]
        heights, gradients, hessians = self.totals.expand(stretches, x, mu)
        height, fall = heights[MINORANT], falls(self.domain, x, gradients)
        rise = allowance(_PROBE_RISE, self.at_center[live], self.best.values[live])
        for _ in range(_BALANCING_STEPS):
            steps = self._newton_steps(live, x, gradients, hessians, fall)
            shares = np.clip(np.sqrt(inner(steps, times(hessians, steps)) / rise), 1e-12, 1)
            probes = x + steps / shares[:, None]
            there = self.totals.expand(stretches, probes, mu)
            height = height + shares * (there.heights[MINORANT] - inner(there.gradients, probes - x) - height)
            gradients = gradients + shares[:, None] * (there.gradients - gradients)
            fall = falls(self.domain, x, gradients)
            self.best.bounds[live] = np.fmax(self.best.bounds[live], height - fall)

    def _cut_planes(self, one: Rounds) -> None:
        """Python functions may have kinks that cannot be smoothed, and then Newton's method stalls."""
        self.mu[:, one] = self._wanted(one) / np.diff(self.stretches.spans[:, one], axis=0)

        def cut(x: Array) -> tuple[float, Array]:
            here, _ = self._ask(one, x[None].copy())
            return here.heights[MINORANT, 0], here.gradients[0]

        for bound in _level_method(self.domain, cut, self.best.points[one[0]], lambda: self.best.values[one[0]]):
            self.best.bounds[one] = np.fmax(self.best.bounds[one], bound)
            if not self._open(one)[0]:
                return


def _learn_hessians(count: int, dim: int) -> Callable[[Rounds, np.ndarray, Array, Array, Array], Array]:
    """For losses in Python: a function that completes the known part of some problems' Hessians by BFGS."""
    learnt, last = np.zeros((count, dim, dim)), np.full((count, 2, dim), np.nan)

    def complete(live: Rounds, taken: np.ndarray, points: Array, gradients: Array, known: Array) -> Array:
        for problem, x, gradient, hessian in zip(live[taken], points[taken], gradients[taken], known[taken]):
            step, change = np.array([x, gradient]) - last[problem]
            last[problem] = x, gradient
            change -= hessian @ step
            if (curvature := step @ change) > 1e-12 * np.linalg.norm(step) * np.linalg.norm(change):
                if not learnt[problem].any():
                    learnt[problem] = curvature / (step @ step) * np.eye(dim)
                image = learnt[problem] @ step
                learnt[problem] += np.outer(change, change) / curvature - np.outer(image, image) / (
                    step @ image + 1e-300
                )
        return np.asarray(known + learnt[live])

    return complete


def _level_method(
    domain: Domain, cut: Callable[[Array], tuple[float, Array]], x: Array, best: Callable[[], float]
) -> Iterator[float]:
    """Step to the nearest point where the cuts allow a value half way down to their minimum, and yield that minimum.

    `cut(x)` gives the height at x and the gradient of a line below the sum, and `best()` the least value seen.
    """
    rank, (axes, walls) = domain.rank, domain.enclosure()  # a curved set is approached by adding tangent planes
    z, up, cuts = (x - domain.center) @ np.linalg.pinv(axes), np.eye(rank + 1)[-1], np.zeros((0, rank + 1))
    for _ in range(_LEVEL_STEPS):
        x = domain.project(aimed := domain.center + z @ axes)
        if np.linalg.norm(outward := aimed - x) > 1e-12 * domain.radius:
            wall = axes @ outward / (outward @ (domain.minimize_linear(-outward) - domain.center))
            walls, z = np.vstack([walls, wall]), z / max(1.0, wall @ z)
        height, gradient = cut(x)
        cuts = np.vstack([cuts, np.append(axes @ gradient, height + gradient @ (domain.center - x))])
        unit = float(np.linalg.norm(cuts[:, :-1], axis=1).max()) or 1.0
        slopes, heights = cuts[:, :-1] / unit, (cuts[:, -1] - best()) / unit
        rows = np.block([[slopes, -np.ones((len(slopes), 1))], [walls, np.zeros((len(walls), 1))]])
        limits = np.append(-heights, np.ones(len(walls)))
        lowest = optimise(new_facets(rows, limits), np.append(z, (slopes @ z + heights).max()), -up, linear=True)
        assert lowest is not None
        yield best() + unit * (lowest[-1] - 1e-13)
        if lowest[-1] > -1e-13:  # the programme can resolve no more
            return
        limits[: len(slopes)] += 0.5 * lowest[-1]
        sloped = rows[:, :-1].any(axis=1)
        nearest = optimise(new_facets(rows[sloped, :-1], limits[sloped]), lowest[:-1], z, linear=False)
        assert nearest is not None
        z = nearest
