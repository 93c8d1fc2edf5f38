"""The least loss of each prefix of a run, for its regret curve.

A hundred prefixes are fifty runs long together. So on a long run only some are solved. One pass at a solved
prefix's best point gives a quadratic model of each of its neighbours, which is believed if it promises little.
"""

import functools
import math

import numpy as np

from ..inputs import Array
from .expansion import VALUE, Expansions
from .minimise import Optima, allowance, minimise
from .schedules.base import Rounds
from .totals import Stretches, Totals, inner, times

CURVE_POINTS = 100  # evenly spaced; the early rounds get more
_RATIO = 1.25  # at most, between consecutive points
_FEW_COLUMNS = 30_000  # in all the prefixes that are simply solved
_ACCURACY = 1e-4  # of the centre's regret, in up to `_SMALL_DIM` dimensions; passes cost more in more
_SMALL_DIM = 10
_SMOOTHING = 0.03  # of a round's loss: so wide that a model which is held at a kink promises much
_STRIDES, _FUNCTION_STRIDE = (16, 4, 1), 8


@functools.lru_cache
def curve_rounds(horizon: int, points: int) -> Rounds:
    """Numbers of rounds up to the horizon, close enough for a linear axis and for a logarithmic one."""
    even = -(-np.arange(1, points + 1) * horizon // points)
    knee = even[min(points - 1, round(1 / (_RATIO - 1)) - 1)]
    early = np.geomspace(1, knee, 2 + int(math.log(knee, _RATIO))) if points > 1 else knee
    rounds = np.union1d(np.rint(early).astype(np.int64), even)
    rounds.setflags(write=False)
    return rounds


def least_losses(totals: Totals, prefixes: Stretches, whole: Optima, accuracy: float) -> Array:
    """Each prefix's least loss, less offsets. The last prefix is the whole run, which is solved already."""
    values, points = np.repeat(whole.values, prefixes.size), np.repeat(whole.points, prefixes.size, axis=0)
    rounds, numbers = prefixes.spans[1], np.arange(prefixes.size)
    solved, doubted = numbers == numbers[-1], numbers < numbers[-1]

    def solve(chosen: np.ndarray, accuracy: float) -> None:
        if chosen.any():
            points[chosen], values[chosen], _ = minimise(totals, prefixes.take(chosen), accuracy, points[chosen])
            solved[chosen], doubted[chosen] = True, False

    if totals.sequence.functions:  # whose every value is dear, and which have no Hessian for a model
        solve(doubted & ((numbers[::-1] % _FUNCTION_STRIDE == 0) | (rounds <= _FUNCTION_STRIDE)), _ACCURACY)
        anchors, rest = numbers[solved], numbers[doubted]
        if rest.size:
            sides = (anchors[anchors.searchsorted(rest) - side] for side in (0, 1))
            tried = (_expand(totals, prefixes.take(rest), side, points, None).heights[VALUE] for side in sides)
            values[rest] = np.minimum(*tried)
        return values
    columns, rough = rounds * totals.density, _ACCURACY * max(1, totals.domain.dim / _SMALL_DIM)
    if columns.sum() <= _FEW_COLUMNS:
        solve(doubted.copy(), accuracy)
    for stride in _STRIDES:
        anchors, pending = numbers[solved], numbers[doubted]
        for first in range(0, pending.size, totals.batch):
            some = pending[first : first + totals.batch]
            nearest = anchors[np.abs(some[:, None] - anchors).argmin(axis=1)]
            points[some], values[some], gains = _model(totals, prefixes.take(some), nearest, points)
            if not totals.kinked:  # the error is of third order: a share of the gain, as large as a round's move
                gains *= np.sqrt(np.minimum(np.abs(gains) / (rounds[some] * totals.sequence.terms.weights.min()), 1))
            doubted[some] = ~(gains <= allowance(rough, prefixes.at_center[some], values[some]))
        few = columns[doubted].sum() <= _FEW_COLUMNS
        solve(doubted & (few | (doubted.cumsum() % stride == stride // 2)), rough)
    return values


def _expand(totals: Totals, prefixes: Stretches, anchors: Rounds, points: Array, mu: Array | None) -> Expansions:
    """Prefixes about their anchors' points. Those that share an anchor share a pass."""
    lasts, shared = prefixes.spans[1], np.tril(anchors[:, None] == anchors).astype(np.float64)
    firsts = np.append(0, np.where(anchors[1:] == anchors[:-1], lasts[:-1], 0))
    heights, gradients, hessians = totals.stream(np.array([firsts, lasts]), points[anchors], mu)
    out = Expansions(heights @ shared.T, shared @ gradients, np.tensordot(shared, hessians, 1))
    totals.add_polynomials(out, prefixes, points[anchors])
    return out


def _model(totals: Totals, prefixes: Stretches, anchors: Rounds, points: Array) -> tuple[Array, Array, Array]:
    """Where each prefix's model is lowest, its value there, and how much less that is than at the anchor."""
    at_center = prefixes.at_center
    mu = _SMOOTHING * abs(at_center[-1]) / prefixes.spans[1, -1]
    with np.errstate(all="ignore"):
        heights, gradients, hessians = _expand(totals, prefixes, anchors, points, np.full((2, prefixes.size), mu))
        pulls = np.abs(allowance(1e-8, at_center, heights[VALUE])) + 1e-280
        steps = totals.domain.newton_steps(points[anchors], gradients, hessians, pulls)
        gains = -inner(steps, gradients + times(hessians, steps) / 2)
    near = gains <= 0.1 * (at_center - heights[VALUE])  # or else the step is a poor start
    return (
        totals.domain.project_each(points[anchors] + np.where(near[:, None], steps, 0)),
        heights[VALUE] - gains,
        gains,
    )
