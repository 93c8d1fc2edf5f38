"""What a change of setting does to the loss and the constraints: a Gaussian process on a few dozen trials.

Its kernel has a term for each parameter, one for all of them together, one for the exact setting and one for drift in
time. The noise, and whether there is drift, are chosen by marginal likelihood (Rasmussen and Williams 2006, §5.4).
"""

import numpy as np

from ...inputs import Array
from .space import Space

LENGTH, JOINT_LENGTH = 0.3, 0.5  # as shares of a range
SMOOTH, JOINT, EXACT, DRIFT = 1.0, 1.0, 0.02, 0.5  # prior variances, beside 1 for a discrete parameter's own term
ALIKE = 0.5  # the joint term's correlation between two categories
DRIFT_TIME = 100.0  # trials
LEVEL = 100.0  # the prior variance of the mean, which is in effect unknown
NOISES = np.geomspace(1e-7, 30, 30)
NOISE_PRIOR = 0.3, 4.0  # the median of its log-normal prior, and the deviation of its logarithm
WILD = 3.0  # readings count in full up to this many times as far above the median as the best is below it


def compress_outliers(readings: Array) -> Array:
    """Wild readings grow only logarithmically, so that they keep their order and do not set the scale."""
    finite = readings[np.isfinite(readings)]
    if not finite.size:
        return np.zeros_like(readings)
    middle = np.median(finite)
    spread = (middle - finite.min()) or np.min(finite[finite > middle] - middle, initial=np.inf)
    spread = spread if spread < np.inf else 1.0
    limit = middle + WILD * spread
    readings = np.minimum(readings, max(finite.max(), limit))  # a failure is as bad as the worst
    return np.asarray(np.minimum(readings, limit) + spread * np.log1p(np.maximum(readings - limit, 0) / spread))


class Effects:
    """Fitted to `readings`, which has a column for the loss and one for each constraint, at the settings `rows`."""

    def __init__(self, space: Space, rows: Array, numbers: Array, readings: Array) -> None:
        self.space, self.rows = space, rows
        self.readings = np.column_stack([compress_outliers(readings[:, 0]), readings[:, 1:]])
        self.mean, self.spread = self.readings.mean(axis=0), self.readings.std(axis=0)
        self.spread[self.spread == 0] = 1.0
        standard, prior = (self.readings - self.mean) / self.spread, self._kernel(rows[:, None], rows) + LEVEL
        drift = DRIFT * np.exp(-np.abs(numbers[:, None] - numbers) / DRIFT_TIME)
        fits = [(*_fit(prior + share * drift, standard), share) for share in (0, 1)]
        _, self.root, variances, share = max(fits, key=lambda fit: fit[0])
        self.weights = self.root @ (self.root.T @ standard) * self.spread
        self.level = self.mean + (LEVEL + share * drift[-1]) @ self.weights
        self.scale = np.sqrt(variances) * self.spread

    def predict(self, rows: Array) -> Array:
        return np.asarray(self.level + self._kernel(rows[:, None], self.rows) @ self.weights)

    def change(self, base: Array, rows: Array) -> tuple[Array, Array]:
        """For each row, its readings less those of `base`, and their standard errors."""
        cross = self._kernel(rows[:, None], self.rows) - self._kernel(base, self.rows)
        prior = self._kernel(rows, rows) + self._kernel(base, base) - 2 * self._kernel(base, rows)
        variance = np.maximum(prior - np.sum((cross @ self.root) ** 2, axis=1), 0)
        return cross @ self.weights, np.sqrt(variance)[:, None] * self.scale

    def _kernel(self, a: Array, b: Array) -> Array:
        gap, one_unused = np.abs(a - b), np.isnan(a) != np.isnan(b)
        both, gap = ~np.isnan(gap), np.nan_to_num(gap)
        square = np.where(self.space.categorical, 0.0, gap * gap)
        other = self.space.categorical & (gap > 0)
        own = (both & ~other) * np.exp(-0.5 * square / LENGTH**2) @ np.where(self.space.discrete, 1.0, SMOOTH)
        joint = np.exp(-0.5 * square.sum(axis=-1) / JOINT_LENGTH**2) * ALIKE ** (other + 0.5 * one_unused).sum(axis=-1)
        return np.asarray(own + JOINT * joint + EXACT * ~((gap > 0) | one_unused).any(axis=-1))


def _fit(prior: Array, standard: Array) -> tuple[float, Array, Array]:
    """For the likeliest noise: its log-likelihood, a root of the inverse covariance, and each column's variance."""
    spectrum, basis = np.linalg.eigh(prior)
    spectra, count = np.maximum(spectrum, 0) + NOISES[:, None], len(prior)
    variances = ((1 / spectra) @ (basis.T @ standard) ** 2 + 1e-9) / count
    likelihoods = -0.5 * (count * np.log(variances).mean(axis=1) + np.log(spectra).sum(axis=1))
    likelihoods -= 0.5 * (np.log(NOISES / NOISE_PRIOR[0]) / NOISE_PRIOR[1]) ** 2
    best = np.argmax(likelihoods)
    return likelihoods[best], basis / np.sqrt(spectra[best]), variances[best]
