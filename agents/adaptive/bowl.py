"""A Bayesian fit of the losses by a round bowl, g·v + ½h‖v‖² for v = x − anchor, and Thompson sampling from it.

It is recursive least squares in Potter's square-root form, so a round costs O(d²). Losses and features are both taken
less a running mean with one gain, which removes the level of the losses from the fit.
"""

import math
from typing import NamedTuple

import numpy as np

from bco_gym.inputs import Array
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import (
    add_scaled,
    cell,
    combine_rows,
    copy,
    dot,
    fill,
    multiply,
    padded,
    set_scaled,
    set_sum,
)

SLOPE_PRIOR, CURVATURE_PRIOR = 1.2, 2.6  # what each may add to the loss across the first plays, in units of the noise
# Too large an h narrows the plays, and then is never corrected. So its draws lean low, though not below a share of it.
CURVATURE_SPREAD, CURVATURE_LEAN, LEAST_CURVATURE = 0.6, 0.3, 0.35  # the first two in standard errors
LEAST_NOISE = 0.05  # of a plane's rise over the first width, so that exploration goes on at a noiseless boundary
CONVINCING = 4.0  # with this multiple of a significant slope, the trusted radius keeps what it has gained
PATIENCE = 200.0  # plays for each dimension, after which a weak slope is half as doubted as it will ever be


class Prior(NamedTuple):
    root: Array  # padded
    square_width: float  # the variance of the first plays, in each direction
    boldness: float  # a draw's standard deviations, as a share of the posterior's
    significance: float  # the slope's signal-to-noise ratio, below which the trusted radius does not grow
    trust_growth: float  # its square gains this multiple of the square distance travelled on evidence
    reach: float  # multiplies every step; huge, to go straight to the boundary


class Bowl(NamedTuple):
    """Vectors of features or coefficients have one entry for each coordinate, and then one for the curvature."""

    prior: Prior
    anchor: Array
    fit: Array  # g and h
    root: Array  # padded rows; the fit's covariance is variance·rootᵀ·root
    usual: Array  # the running mean of the features
    variance: Array  # of the noise
    earned: Array  # the greatest square distance travelled on convincing evidence
    features: Array  # less `usual`
    by_row: Array  # scratch
    by_feature: Array


def prior_root(axes: Array, width: float, curved: bool) -> Array:
    """For first plays that have `width` times these axes."""
    rank, size = axes.shape
    root = np.zeros((rank + 1, size + 1))
    root[:rank, :size] = SLOPE_PRIOR / math.sqrt(rank) * np.linalg.pinv(width * axes).T
    root[rank, size] = curved * CURVATURE_PRIOR / np.sum((width * axes) ** 2)
    return padded(root)


def new_bowl(prior: Prior, anchor: Array) -> Bowl:
    fit, usual, features = np.zeros((3, anchor.size + 1))
    usual[-1] = prior.square_width * (len(prior.root) - 1) / 2
    scratch = np.zeros(len(prior.root)), np.zeros((2, anchor.size + 1))
    return Bowl(prior, anchor.copy(), fit, prior.root.copy(), usual, cell(), cell(), features, *scratch)


@kernel
def begin_again(bowl: Bowl, anchor: Array) -> None:
    copy(bowl.anchor, anchor)
    fill(bowl.fit, 0.0)
    fill(bowl.usual, 0.0)
    bowl.usual[anchor.size] = bowl.prior.square_width * (bowl.by_row.size - 1) / 2.0
    for i in range(bowl.by_row.size):
        copy(bowl.root[i], bowl.prior.root[i])


@kernel
def propose(out: Array, bowl: Bowl, normal: Array, plays: float) -> float:
    """Write the minimiser, before projection, of the bowl that a standard normal vector draws from the posterior.

    Returns what `earned` should become.
    """
    prior, size, rank = bowl.prior, out.size, normal.size - 1
    slope, curvature, drawn, coupling = bowl.fit[:size], bowl.fit[size], bowl.by_feature[0], bowl.by_feature[1]
    flatness = max(1.0 - 2.0 * curved_share(bowl), 0.0)
    least_variance = (LEAST_NOISE * flatness) ** 2 * prior.square_width * dot(slope, slope)
    noise = math.sqrt(max(bowl.variance[0], least_variance)) or 1.0
    combine_rows(drawn, bowl.root, normal)
    slope_variance, curvature_variance = _decouple(bowl, coupling)
    error = noise * math.sqrt(curvature_variance)

    # A curvature other than the fitted one brings with it the slope that the data then imply.
    set_sum(out, slope, max(curvature - error, 0.0) - curvature, coupling)
    signal, travelled = dot(out, out) / (noise * noise * slope_variance), dot(bowl.usual[:size], bowl.usual)
    earned = max(bowl.earned[0], travelled if signal > CONVINCING * prior.significance else 0.0)
    travelled *= 1.0 - prior.significance / signal if signal > prior.significance else 0.0
    trusted = rank * prior.square_width + prior.trust_growth * max(earned, travelled)

    chosen = curvature + CURVATURE_SPREAD * noise * drawn[size] - CURVATURE_LEAN * error
    chosen = max(chosen, LEAST_CURVATURE * curvature, 0.0)
    set_sum(out, slope, chosen - curvature, coupling)
    # James and Stein's shrinkage, which comes in once a real slope has had time to show.
    doubt = plays / (plays + PATIENCE * rank) if prior.significance else 0.0
    set_scaled(out, 1.0 - doubt / signal if signal > doubt else 0.0, out)
    add_scaled(out, -prior.boldness * noise * drawn[size], coupling)
    add_scaled(out, prior.boldness * noise, drawn)
    # With no curvature to stop it, a slope that is all error is followed for about the trusted radius.
    stiffness = math.sqrt(chosen * chosen + (prior.boldness * noise) ** 2 * slope_variance / trusted)
    set_sum(out, bowl.anchor, -prior.reach / stiffness, out)
    return float(earned)


@kernel
def _decouple(bowl: Bowl, coupling: Array) -> tuple[float, float]:
    """Write the regression of g on h. Return the total variance of g given h, and that of h, for a noise of one."""
    size, trace = bowl.anchor.size, 0.0
    for i in range(bowl.by_row.size):
        bowl.by_row[i] = bowl.root[i, size]
        trace += dot(bowl.root[i], bowl.root[i])
    combine_rows(coupling, bowl.root, bowl.by_row)
    variance = coupling[size] + 1e-300
    set_scaled(coupling, 1.0 / variance, coupling)
    return max(trace - variance * dot(coupling, coupling), 1e-12 * trace), variance


@kernel
def predict(bowl: Bowl, point: Array) -> float:
    """The loss at the point, less the usual loss. It leaves the point's `features` for `absorb`."""
    offset = bowl.features[: point.size]
    set_sum(offset, point, -1.0, bowl.anchor)
    bowl.features[point.size] = 0.5 * dot(offset, offset)
    add_scaled(bowl.features, -1.0, bowl.usual)
    return dot(bowl.fit, bowl.features)


@kernel
def curved_part(bowl: Bowl) -> float:
    """After `predict`, how much of its answer is owed to the curvature between the usual play and that point."""
    offset = bowl.features[: bowl.anchor.size]
    return float(0.5 * max(bowl.fit[offset.size], 0.0) * dot(offset, offset))


@kernel
def curved_share(bowl: Bowl) -> float:
    """How much of the slope at the anchor the curvature has spent at the usual play: 1 at a minimum, 0 on a plane."""
    size = bowl.anchor.size
    ratio = dot(bowl.usual[:size], bowl.usual) / (dot(bowl.fit[:size], bowl.fit) + 1e-300)
    return float(min(max(bowl.fit[size], 0.0) * math.sqrt(ratio), 1.0))


@kernel
def concavity(bowl: Bowl) -> float:
    """The square of the standard errors by which h is below 0, which no convex losses can explain."""
    size, variance = bowl.anchor.size, 0.0
    if bowl.fit[size] >= 0.0:
        return 0.0
    for i in range(bowl.by_row.size):
        variance += bowl.root[i, size] ** 2
    return float(bowl.fit[size] ** 2 / (variance * bowl.variance[0] + 1e-300))


@kernel
def absorb(bowl: Bowl, surprise: float, credence: float, forgetting: float) -> float:
    """Fit a loss whose noise is the usual over `credence`, and then multiply the covariance by `forgetting`.

    Returns the surprise, scaled to have the variance of the noise.
    """
    spread, direction = bowl.by_row, bowl.by_feature[0]
    multiply(spread, bowl.root, bowl.features)
    set_scaled(spread, credence, spread)
    combine_rows(direction, bowl.root, spread)
    share = 1.0 / math.sqrt(1.0 + dot(spread, spread))
    add_scaled(bowl.fit, share * share * credence * surprise, direction)
    growth, cut = math.sqrt(forgetting), share * share / (1.0 + share)
    for i in range(spread.size):
        row = bowl.root[i, : direction.size]
        add_scaled(row, -cut * spread[i], direction)
        set_scaled(row, growth, row)
    return float(share * credence * surprise)
