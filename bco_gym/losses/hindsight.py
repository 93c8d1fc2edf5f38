"""The best fixed point of an instance, of each prefix on its regret curve, and of each of its pieces."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..inputs import Array, InputError, read_only
from .curve import CURVE_POINTS as CURVE_POINTS
from .curve import curve_rounds, least_losses
from .minimise import Optima, allowance, minimise
from .multipliers import Programme, constrained_optimum, penalized
from .schedules.base import NO_CUTS, Rounds
from .schedules.block import Draws
from .sequence import LossSequence
from .totals import ROUNDING, Stretches, Totals

NEEDED = 1e-4  # the solver has failed if its gap is more than this share of the centre's regret
_ACCURACY, _SMOOTH_ACCURACY = 5e-7, 1e-11  # what it aims for: on smooth losses five more digits cost one more step
_LONG_RUN, _LONG_ACCURACY = 30_000, 5e-6  # kinks are dear to sharpen
_CONSTRAINED_ACCURACY, _SMOOTH_CONSTRAINED_ACCURACY = 1e-6, 1e-8  # of the centre's penalised regret
_NEGLIGIBLE = 1e3  # a gap within this many rounding errors is as good as none
_CHANCE_SHARE, _CHANCE_SAMPLES = 256, 16
_GOLDEN = (5**0.5 - 1) / 2
_NONE = read_only(np.zeros(0))


class Dynamic(NamedTuple):
    """The comparator that plays the best point of each piece. `best_losses` are its own, up to each round."""

    best_losses: Array
    gap: float
    path_length: float
    center_regret: float


class Hindsight(NamedTuple):
    """Attributes:
    rounds, best_losses: Prefixes of the run, and the least loss of each. Only the last is certified, by `gap`.
    center_regret: Zero only if the centre is optimal to within rounding.
    chance_regret: What the centre's regret could be by luck alone. NaN if there is no curve.
    solver_failed: Whether a gap, static or dynamic, is finite and too large a share of the centre's regret.
    multipliers, center_costs: For each constraint, its Lagrange multiplier, and its sum over the run at the centre.
    """

    rounds: Rounds
    best_losses: Array
    center_loss: float
    best_point: Array
    gap: float
    dynamic: Dynamic | None
    center_regret: float
    chance_regret: float
    solver_failed: bool
    multipliers: Array = _NONE
    center_costs: Array = _NONE


class Comparator:
    """Sees an instance's tables once, in order, and then solves for its optima.

    Args:
        points: Of the regret curve. With one there is no curve.
        dynamic: Whether to find the best point of each piece too.
    """

    def __init__(self, sequence: LossSequence, draws: Draws, points: int = CURVE_POINTS, dynamic: bool = False) -> None:
        self.sequence, self.draws, self.dynamic = sequence, draws, dynamic
        self.rounds = curve_rounds(sequence.horizon, points)
        self._samples = _chance_samples(sequence.horizon) if points > 1 else np.zeros((2, 0), np.int64)
        self._begun = False

    def absorb(self, table: Array) -> None:
        """Take the next of the sequence's blocks."""
        if not self._begun:  # schedules can say where they cut only once they have made a table
            self._begun, self._starts = True, self.sequence.piece_starts(self.draws) if self.dynamic else None
            edges = [0], self.rounds, self._samples.ravel(), NO_CUTS if self._starts is None else self._starts
            self._totals = Totals(self.sequence, self.draws, np.unique(np.concatenate(edges)))
        self._totals.absorb(table)

    def solve(self) -> Hindsight:
        """Any adversary that reacts must have made all its choices."""
        if not self._begun:  # the first table also numbers the random streams as they are in play
            self.absorb(self.sequence.table_from(self.draws, 0))
        # The whole run comes first, and then its pieces if there are several.
        horizon = self.sequence.horizon
        starts = NO_CUTS if self._starts is None or self._starts.size == 1 else self._starts
        spans = np.array([np.append(0, starts), np.append(starts[1:], [horizon])[np.arange(-1, starts.size)]])
        totals = self._totals = self._totals.completed(spans)
        if self.sequence.constraints:
            return self._constrained(spans)
        if self.sequence.known_optimum:
            return self._stated()
        rough = _LONG_ACCURACY if horizon > _LONG_RUN else _ACCURACY
        return self._searched(spans, rough if totals.kinked or totals.in_python else _SMOOTH_ACCURACY)

    def _prefixes(self) -> Stretches:
        return self._totals.segments.joined(np.zeros_like(self.rounds), self.rounds)

    def _searched(self, spans: Rounds, accuracy: float) -> Hindsight:
        totals, count = self._totals, spans.shape[1]
        stretches = totals.segments.joined(*np.hstack([spans, self._samples]))
        optima = minimise(totals, stretches, accuracy)
        run, whole = stretches.take(slice(1)), optima.take(slice(1))
        gap, regret, failed = self._judge(run, whole)
        best_losses, chance = whole.values + run.offsets, math.nan
        if self._samples.size:
            prefixes = self._prefixes()
            least = least_losses(totals, prefixes, whole, max(accuracy, 1e-9))
            best_losses = np.append(least[:-1] + prefixes.offsets[:-1], best_losses)
            chance = max(self._chance((stretches.at_center - optima.values)[count:]), self._reach(run, whole.points[0]))
        dynamic = None if self._starts is None else Dynamic(best_losses, gap, 0.0, regret)
        if count > 1:
            dynamic, also_failed = self._dynamic(
                stretches.take(slice(1, count)), optima.take(slice(1, count)), accuracy
            )
            failed |= also_failed
        center_loss, point = float(run.at_center[0] + run.offsets[0]), whole.points[0].copy()
        return Hindsight(self.rounds, best_losses, center_loss, point, gap, dynamic, regret, chance, failed)

    def _judge(self, stretches: Stretches, optima: Optima) -> tuple[float, float, bool]:
        """The gap, the centre's regret and whether the solver failed, for stretches that make up the run."""
        value, magnitude = float(optima.values.sum()), float(np.abs(self._totals.segments.at_center).sum())
        rounding = self._totals.rounding(optima.points, magnitude + abs(value))
        gap = float(np.maximum(optima.values - optima.bounds, 0).sum()) + rounding
        regret = float(stretches.at_center.sum()) - value
        if not self.sequence.has_gradients:
            return math.inf, regret if regret > 100 * _NEGLIGIBLE * rounding else 0.0, False
        return gap, *_verdict(regret, gap, rounding)

    def _dynamic(self, pieces: Stretches, optima: Optima, accuracy: float) -> tuple[Dynamic, bool]:
        totals, segments = self._totals, self._totals.segments
        slack = allowance(0.0 if totals.isotropic else accuracy, pieces.at_center, optima.values)
        slack += totals.rounding(optima.points, 0.0) * (pieces.spans[1] - pieces.spans[0]) / self.rounds[-1]
        points = _shared_points(totals, pieces.spans, optima.points, optima.values + slack, accuracy)
        owners = pieces.spans[0].searchsorted(segments.spans[0], side="right") - 1
        values = totals.values(segments, points[owners])
        held = Optima(points, np.bincount(owners, values).astype(np.float64), optima.bounds)
        gap, regret, failed = self._judge(pieces, held)
        return Dynamic(self._running(values), gap, _path_length(points), regret), failed

    def _running(self, values: Array) -> Array:
        """Up to each of `rounds`, the sum of these values of the segments and of their offsets."""
        segments = self._totals.segments
        firsts = segments.spans[0].searchsorted(np.append(0, self.rounds[:-1]))
        return np.add.reduceat(values + segments.offsets, firsts).cumsum()  # in two steps, to keep the sums short

    def _chance(self, regrets: Array) -> float:
        """The centre's regret if the pulls of stretches like the samples added up as a random walk does."""
        count = float(self.rounds[-1] / (self._samples[1, 0] - self._samples[0, 0]))
        return math.hypot(*regrets) / math.sqrt(regrets.size) * count / math.sqrt(_CHANCE_SHARE)

    def _reach(self, run: Stretches, best_point: Array) -> float:
        """The regret of an optimum so near the centre that the cost of looking for it hides it."""
        domain, way = self.sequence.domain, best_point - self.sequence.domain.center
        if self.sequence.linear or not way.any():
            return 0.0
        edge = domain.project_each((domain.center + domain.radius * way / math.hypot(*way))[None])
        return float((self._totals.values(run, edge) - run.at_center)[0]) / (2 * math.sqrt(self.rounds[-1]))

    def _stated(self) -> Hindsight:
        """The optimum of a `Function` that has been told its minimum."""
        (weight, function), rounds, prefixes = self.sequence.functions[0], self.rounds, self._prefixes()
        assert function.minimum is not None
        at_center, least, horizon = float(prefixes.at_center[-1]), weight * function.minimum, self.sequence.horizon
        gap, regret = ROUNDING * (abs(at_center) + horizon * abs(least)), at_center - horizon * least
        if regret < -_NEGLIGIBLE * gap:
            mean = at_center / weight / horizon
            raise InputError(f"minimum is {function.minimum:g}, but the domain's centre loses only {mean:g} a round.")
        best_losses, regret = prefixes.offsets + least * rounds, regret if regret > gap else 0.0
        point = np.full(self.sequence.domain.dim, math.nan) if function.minimizer is None else function.minimizer
        dynamic = None if self._starts is None else Dynamic(best_losses, gap, 0.0, regret)
        center_loss = at_center + float(prefixes.offsets[-1])
        return Hindsight(rounds, best_losses, center_loss, point, gap, dynamic, regret, 0.0, False)

    def _constrained(self, run: Rounds) -> Hindsight:
        """The best fixed point, or mixture of actions, that keeps each constraint's sum at or below zero.

        A prefix or a piece may have no feasible point, so the curve follows that one, and there is no dynamic regret.
        """
        totals, segments, constraints = self._totals, self._totals.segments, self.sequence.constraints
        programme = Programme([totals, *(Totals(each, self.draws, run[:, 0]).completed(run) for each in constraints)])
        rough = programme.in_python or any(each.kinked for each in programme.totals)
        best = constrained_optimum(programme, _CONSTRAINED_ACCURACY if rough else _SMOOTH_CONSTRAINED_ACCURACY)
        values, at_center, chance = totals.values(segments, best.point), programme.values[0], math.nan
        if self._samples.size:
            chance = self._chance(segments._replace(values=segments.at_center - values).joined(*self._samples).values)
        least = float(values.sum())
        rounding = best.error + totals.rounding(best.point[None], abs(least))
        gap = max(least - best.bound, 0) + rounding
        judged, failed = _verdict(penalized(at_center, least, best.multipliers), gap, rounding)
        if not self.sequence.joint.has_gradients:
            gap, failed = math.inf, False
        center_loss = float(at_center[0] + segments.offsets.sum())
        regret = float(at_center[0] - least) if judged else 0.0
        found = Hindsight(
            self.rounds, self._running(values), center_loss, best.point, gap, None, regret, chance, failed
        )
        return found._replace(multipliers=best.multipliers, center_costs=at_center[1:].copy())


def final_optima(sequence: LossSequence, keys: Iterable[int], sums: Array) -> list[Hindsight]:
    """Many instances' optima, with no curves. For linear losses, each row of `sums` adds up one instance's tables."""
    horizon, cuts = sequence.horizon, sequence.cuts(Draws([0], sequence.horizon))
    if not sequence.linear or sequence.constraints or not (cuts is None or cuts is NO_CUTS):
        return [Comparator(sequence, Draws([key], horizon), 1, dynamic=True).solve() for key in keys]
    totals = Totals(sequence, Draws([], horizon), np.arange(len(sums) + 1))  # each instance stands for a round
    totals.absorb(sums.T)
    runs, rounds, found = totals.segments, curve_rounds(horizon, 1), []
    points, values, _ = minimise(totals, runs, 0.0)
    best_losses, gap = (values + runs.offsets)[:, None], totals.rounding(points, 0.0)
    for point, best, center_loss in zip(points, best_losses, (runs.values + runs.offsets).tolist()):
        regret, failed = _verdict(center_loss - float(best[0]), gap, gap)
        dynamic = None if cuts is None else Dynamic(best, gap, 0.0, regret)
        found.append(Hindsight(rounds, best, center_loss, point, gap, dynamic, regret, math.nan, failed))
    return found


def _verdict(regret: float, gap: float, rounding: float) -> tuple[float, bool]:
    """The centre's regret as it is reported, and whether the solver failed."""
    if gap <= _NEGLIGIBLE * rounding and regret <= gap:
        return 0.0, False
    return max(regret, rounding), not gap <= NEEDED * regret


def _chance_samples(horizon: int) -> Rounds:
    """The spans of a few short stretches, spread so unevenly that no period matches them."""
    length = max(1, horizon // _CHANCE_SHARE)
    places = np.arange(_CHANCE_SAMPLES) * _GOLDEN % 1
    firsts = (
        np.sort((places * (horizon - length + 1)).astype(np.int64))
        if horizon >= _CHANCE_SAMPLES
        else np.arange(horizon)
    )
    return np.array([firsts, firsts + length])


def _path_length(points: Array) -> float:
    return float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum())


def _shared_points(totals: Totals, spans: Rounds, points: Array, limits: Array, accuracy: float) -> Array:
    """Best points for the pieces, shared by neighbours wherever one is best for them all, so that a tie adds no path.

    Neighbours share their joint optimum if its loss is within the sum of their `limits`. If it is not, no longer run
    around them has a common best point either, so each cut is tried once.
    """
    cuts, shared, limits = np.arange(len(points) + 1), points.copy(), limits.copy()
    untried = (cuts > 0) & (cuts < len(points))
    while untried.any():
        tried = np.flatnonzero(untried)[::2]  # so that no piece is in two runs
        pairs = totals.segments.joined(spans[0, cuts[tried - 1]], spans[1, cuts[tried + 1] - 1])
        joint, least, _ = minimise(totals, pairs, accuracy)
        fits = least <= limits[tried - 1] + limits[tried]
        untried[tried], gone = False, tried[fits]
        shared[gone - 1], limits[gone - 1] = joint[fits], limits[gone - 1] + limits[gone]
        cuts, untried = np.delete(cuts, gone), np.delete(untried, gone)
        shared, limits = np.delete(shared, gone, axis=0), np.delete(limits, gone)
    return min(np.repeat(shared, np.diff(cuts), axis=0), points, key=_path_length)
