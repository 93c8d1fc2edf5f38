"""The loss as a Gaussian process fitted to readings, from which differences between points are read with their errors.

The covariance is a quadratic's plus a Brownian field's, for kinks, walls and plateaus. Neither has a length
scale, so one fit serves a run whose plays narrow a thousandfold. The level has a flat prior, and takes a random walk
in time if the readings show that it drifts. The sizes of the signal and the noise are integrated out.
"""

from copy import copy
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import linalg, stats
from scipy.ndimage import uniform_filter1d
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

from ..inputs import Array

# The search chose its point for looking good on these readings, and a real loss is no draw from the prior. So 95%
# coverage takes a wider quantile, and this share of the estimate besides. benchmarks/summary.py measures it.
QUANTILE, MISFIT = 0.99, 0.08
RATIOS = np.geomspace(1e-2, 1e7, 46)  # of the signal's variance to the noise's, which are equally likely beforehand
NEIGHBOURS, WILD = 15, 7.0  # a reading is wild at this multiple of the upper quartile of its neighbours' deviations,
EXPLAINED = 0.5  # unless a fit to the others leaves less than this share of its own
WILD_ELSEWHERE = 200.0
NOISE_WINDOW = 21  # readings over which the noise is taken to be steady
NEEDED = 2.0  # the logarithm of the Bayes factor at which a direction is held to matter, or the level to drift
DRIFTS = np.geomspace(1, 1e5, 6)  # the variances that the level may gain over the run, as multiples of the noise's


class Contrast(NamedTuple):
    value: Array
    margin: Array  # half of its 95% interval


def are_wild(plays: Array, losses: Array) -> NDArray[np.bool_]:
    """Which readings lie far from those around them in time, for no reason that the other plays show."""
    width = min(NEIGHBOURS, losses.size)
    windows = sliding_window_view(losses, width)[np.clip(np.arange(losses.size) - width // 2, 0, losses.size - width)]
    medians = np.median(windows, axis=1)
    deviations = np.sort(np.abs(windows - medians[:, None]), axis=1)
    repeats = (deviations == 0).sum(axis=1)  # these, as of "no click", must not set the scale
    quartiles = np.minimum(repeats + 3 * (width - repeats - 1) // 4, width - 1).clip(0)
    # Where most plays are one point, as on a finite set, the deviations are only noise, and others may well differ.
    usual = (plays == np.median(plays, axis=0)).all(axis=1)
    multiples = np.where(usual | (usual.mean() < 0.5), WILD, WILD_ELSEWHERE)
    wild = np.abs(losses - medians) > multiples * deviations[np.arange(losses.size), quartiles]
    if wild.any():
        errors = Surface(plays, losses, np.median(plays, axis=0)).prediction_errors()
        wild &= np.abs(errors) > EXPLAINED * np.abs(losses - medians)
    return np.asarray(wild)


class Surface:
    """Fitted twice: where the first fit finds readings noisier than the rest, the second gives them less weight.

    Args:
        plays: In order of time, in coordinates of like ranges.
        losses: Finite, and not all equal.
        origin: The point from whose loss differences are taken.
        times: Of the readings, from 0 to 1. Without them the level is taken to be steady.
    """

    def __init__(self, plays: Array, losses: Array, origin: Array, times: Array | None = None) -> None:
        self.origin, self.reach = origin, float(np.sqrt(np.mean(np.sum((plays - origin) ** 2, axis=1)))) or 1.0
        self.offsets, self.unit = (plays - origin) / self.reach, float(np.ptp(losses))
        self.losses = (losses - np.median(losses)) / self.unit
        self.quantile = float(stats.t.ppf(QUANTILE, losses.size - 1))
        gram = self._covariance(self.offsets, self.offsets)
        self._set_noise(np.ones(losses.size), np.zeros_like(gram))
        self._fit(gram)
        drifting = self if times is None else self._with_drift(gram, np.minimum.outer(times, times))
        loudness = uniform_filter1d(drifting._left_out_residuals() ** 2, min(NOISE_WINDOW, losses.size))
        self._set_noise(np.maximum(loudness / max(np.median(loudness), 0.01 * loudness.mean()), 1), drifting.walk)
        self._fit(gram)

    @staticmethod
    def _covariance(a: Array, b: Array) -> Array:
        """Of the losses at these offsets, each less that at the origin."""
        inner, (from_a, from_b) = a @ b.T, (np.sum(each**2, axis=1) for each in (a, b))
        rough = np.sqrt(from_a)[:, None] + np.sqrt(from_b) - cdist(a, b)
        return np.asarray(inner + inner**2 + np.outer(from_a, from_b) + rough)

    @staticmethod
    def _variance(a: Array) -> Array:
        square = np.sum(a**2, axis=1)
        return np.asarray(square + 2 * square**2 + 2 * np.sqrt(square))

    def _with_drift(self, gram: Array, walk: Array) -> Self:
        """The fit under ever larger random walks while each does better, or this one if none does clearly better."""
        best = self
        for size in DRIFTS:
            trial = copy(self)
            trial._set_noise(self.loudness, size * walk)
            trial._fit(gram)
            if trial.evidence < best.evidence:
                break
            best = trial
        return best if best.evidence > self.evidence + NEEDED else self

    def _set_noise(self, loudness: Array, walk: Array) -> None:
        """`loudness` is each reading's variance, and `walk` the level's covariance, as multiples of the noise's."""
        self.loudness, self.walk = loudness, walk
        self.whitening = linalg.lapack.dtrtri(np.linalg.cholesky(np.diag(loudness) + walk), lower=True)[0]

    def _fit(self, gram: Array) -> None:
        """In the eigenvectors of the contrasts between readings, every ratio of signal to noise costs O(n)."""
        whitening, ones = self.whitening, self.whitening.sum(axis=1)
        length = np.linalg.norm(ones)
        level, weighted = ones / length, whitening @ gram @ whitening.T
        along = weighted @ level
        # The level's direction gets the eigenvalue −1, so that it comes first, and is dropped.
        weighted += np.outer(level, (along @ level - 1) * level - along) - np.outer(along, level)
        values, vectors = np.linalg.eigh(weighted)
        self.contrasts = whitening.T @ vectors[:, 1:]
        self.data = self.losses @ self.contrasts
        self.precisions = 1 / (1 + RATIOS[:, None] * np.maximum(values[1:], 0))
        self.noise = self.precisions @ self.data**2 / self.data.size
        evidence = 0.5 * (np.log(self.precisions).sum(axis=1) - self.data.size * np.log(self.noise))
        evidence += np.log(whitening.diagonal()).sum() - np.log(length)
        self.chances, self.evidence = softmax(evidence), float(logsumexp(evidence))

    def _left_out_residuals(self) -> Array:
        """Standardised, from predicting each reading by all the others."""
        precision = self.precisions[self.chances.argmax()]
        return np.asarray(self.contrasts @ (precision * self.data) / np.sqrt(self.contrasts**2 @ precision))

    def prediction_errors(self) -> Array:
        """The same residuals, in the units of the losses."""
        precision = self.precisions[self.chances.argmax()]
        return np.asarray(self.unit * self._left_out_residuals() / np.sqrt(self.contrasts**2 @ precision))

    def residuals(self) -> Array:
        """Each reading less the fit at the first level: its noise, and the drift until then."""
        return np.asarray(self.unit * (np.diag(self.loudness) + self.walk) @ self._solved())

    def _solved(self) -> Array:
        """The readings less the level, times the inverse of their covariance."""
        return np.asarray(self.contrasts @ (self.chances @ self.precisions * self.data))

    def rise(self, points: Array) -> Contrast:
        """The loss at each point, less that at the origin."""
        offsets = (points - self.origin) / self.reach
        return self._estimate(self._covariance(offsets, self.offsets), self._variance(offsets))

    def depends_on(self, points: Array) -> bool:
        """Whether the readings are explained less well without the main directions from the origin to these points."""
        _, sizes, directions = np.linalg.svd(points - self.origin, full_matrices=False)
        directions, without = directions[sizes > 0.3 * sizes[0]], copy(self)
        offsets = self.offsets - self.offsets @ directions.T @ directions
        without._fit(self._covariance(offsets, offsets))
        return self.evidence > without.evidence + NEEDED

    def excess(self, chosen: NDArray[np.bool_], point: Array) -> Contrast:
        """The mean of the chosen readings, less the loss at a point."""
        offsets = np.vstack([self.offsets[chosen], (point - self.origin) / self.reach])
        shares = np.append(np.full(chosen.sum(), 1 / chosen.sum()), -1.0)
        cross, prior = self._covariance(offsets, self.offsets), self._covariance(offsets, offsets)
        fitted = self._estimate((shares @ cross)[None], (shares @ prior @ shares)[None])
        residuals = self.residuals()[chosen]
        margin = np.hypot(fitted.margin, self.quantile * residuals.std() / np.sqrt(residuals.size))
        return Contrast(fitted.value + residuals.mean(), margin)

    def drift(self) -> float:
        """How far the level is seen to have risen and fallen with time alone."""
        return float(self.unit * np.ptp(self.walk @ self._solved()))

    def _estimate(self, covariances: Array, prior_variances: Array) -> Contrast:
        """Of some linear functions of the loss, from their covariances with the readings."""
        cross = covariances @ self.contrasts
        means = RATIOS * (cross @ (self.precisions * self.data).T)
        variances = self.noise * RATIOS * (prior_variances[:, None] - RATIOS * (cross**2 @ self.precisions.T))
        mean = means @ self.chances
        error = np.sqrt((variances.clip(0) + (means - mean[:, None]) ** 2) @ self.chances)
        return Contrast(self.unit * mean, self.unit * (self.quantile * error + MISFIT * np.abs(mean)))
