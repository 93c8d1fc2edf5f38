"""A quadratic model of the losses near the recent plays: level + g·u + ½h·(‖Zu‖² − its mean), for u = x − mean.

The gradient g and the curvature h are fitted by recursive least squares, and the shape Z by least mean squares on the
residuals, so the Hessian h·ZᵀZ is full and a round costs O(d²). The losses, the plays and ‖Zu‖² are each taken less a
running mean with one rate, which removes the level from the fit.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bco_gym.inputs import Array
from bco_gym.numerics.jit import kernel, large_kernel
from bco_gym.numerics.linalg import add_scaled, combine_rows, copy, dot, fill, multiply, padded, set_scaled, set_sum
from bco_gym.numerics.records import Record

from ...gaussian import stretch_axes
from .least_squares import Design, absorb, new_design

GRADIENT_PRIOR, CURVATURE_PRIOR = 1.1, 4.0  # what each may add to the loss across the first plays, over the noise
MISFIT = 0.32  # the model's error beyond the usual plays, as a share of the rise that it predicts there
SHAPE_RATE, SHAPE_PRIOR, MOST_STRETCH = 0.24, 1.5, 0.35  # the last two are of the logarithm of a curvature
SHAPE_EVIDENCE = 1.35  # standard errors by which h must exceed 0 before the shape changes
MEAN_RATE = 0.5  # the running means' rate is at least this, over √memory,
DRIFT_MEMORY, DRIFTED, DRIFT_SCALE = 0.8, 4.0, 6.0  # and more while the residuals' own running mean is large


class Moments(Record):
    memory: float  # the number of plays that the fit is taken to rest on
    mean_rate: float
    mean_square: float  # the running mean of ½‖Zu‖²,
    spread: float  # and the mean of ‖Zu‖² over the memory
    variance: float = 1.0  # of the noise and the misfit,
    recent_variance: float = 1.0  # and over the last few plays
    drift: float


class QuadraticModel(NamedTuple):
    moments: Sequence[Moments]
    mean: Array
    coefficients: Array  # g, and then h
    design: Design
    whitening: Array  # Z, in padded rows
    axes: Array  # likewise, with axesᵀ·Z the identity along the domain
    whitened: Array  # Zu for the present play,
    bent: Array  # ZᵀZu,
    scratch: Array  # and room for one more vector of coefficients


def new_model(mean: Array, axes: Array) -> QuadraticModel:
    """With these axes, one a row. It needs `restart` before use."""
    rank, size = axes.shape
    design, shape = new_design(np.zeros((rank + 1, size + 1))), (padded(np.linalg.pinv(axes).T), padded(axes))
    vectors = np.zeros(rank), np.zeros(size), np.zeros(size + 1)
    return QuadraticModel(Moments.new(), mean.copy(), np.zeros(size + 1), design, *shape, *vectors)


@kernel
def square_sum(rows: Array) -> float:
    result = 0.0
    for i in range(len(rows)):
        result += dot(rows[i], rows[i])
    return result


@large_kernel
def restart(model: QuadraticModel, width: float, memory: float, curved: bool) -> None:
    """Forget all but the mean and the shape, and expect plays about `width` from the mean."""
    moments, root, rank, size = model.moments[0], model.design.root, model.whitened.size, model.mean.size
    moments.spread = rank * width * width / square_sum(model.axes)
    moments.memory, moments.mean_rate, moments.mean_square = memory, 0.5, moments.spread / 2.0
    fill(model.coefficients, 0.0)
    for i in range(rank + 1):
        fill(root[i], 0.0)
    for i in range(rank):
        set_scaled(root[i, :size], GRADIENT_PRIOR / math.sqrt(moments.spread), model.whitening[i])
    root[rank, size] = curved * CURVATURE_PRIOR / moments.spread


@kernel
def predict(model: QuadraticModel, x: Array) -> float:
    """The loss at x, less the level. The kernels below then work on that play."""
    features, offset = model.design.features, model.design.features[: x.size]
    set_sum(offset, x, -1.0, model.mean)
    multiply(model.whitened, model.whitening, offset)
    combine_rows(model.bent, model.whitening, model.whitened)
    features[x.size] = 0.5 * dot(model.whitened, model.whitened) - model.moments[0].mean_square
    return dot(model.coefficients, features)


@kernel
def curvature(model: QuadraticModel) -> float:
    return float(max(model.coefficients[model.mean.size], 0.0))


@kernel
def curvature_variance(model: QuadraticModel) -> float:
    """For a noise of variance one."""
    result = 1e-300
    for i in range(len(model.design.root)):
        result += model.design.root[i, model.mean.size] ** 2
    return result


@kernel
def write_coupling(out: Array, model: QuadraticModel) -> None:
    """How the fitted coefficients would change if h were known to be one larger."""
    column, inverse = model.design.projected, 1.0 / curvature_variance(model)
    for i in range(column.size):
        column[i] = inverse * model.design.root[i, model.mean.size]
    combine_rows(out, model.design.root, column)


@kernel
def weight(model: QuadraticModel) -> float:
    """1 among the usual plays, and less where a quadratic cannot be trusted."""
    moments = model.moments[0]
    rise = 0.5 * curvature(model) * max(dot(model.whitened, model.whitened) - moments.spread, 0.0)
    return float(1.0 / (1.0 + (MISFIT * rise) ** 2 / moments.variance))


@kernel
def fit(model: QuadraticModel, residual: float, weight: float, share: float, forgetting: float) -> None:
    """Update g and h, and then divide the evidence for them by `forgetting`. Convex losses have h ≥ 0."""
    absorb(model.design, weight, share, forgetting)
    add_scaled(model.coefficients, residual, model.design.gain)
    if model.coefficients[model.mean.size] < 0.0:
        write_coupling(model.scratch, model)
        add_scaled(model.coefficients, -model.coefficients[model.mean.size], model.scratch)


@kernel
def move_mean(model: QuadraticModel, rate: float) -> None:
    """Move the mean this share of the way to the play. g stays the same quadratic's gradient at the mean."""
    moments, root, size = model.moments[0], model.design.root, model.mean.size
    add_scaled(model.mean, rate, model.design.features)
    add_scaled(model.coefficients[:size], rate * model.coefficients[size], model.bent)
    for i in range(len(root)):
        add_scaled(root[i, :size], rate * root[i, size], model.bent)
    moments.mean_square = (1.0 - rate) * (moments.mean_square + 0.5 * rate * dot(model.whitened, model.whitened))


@kernel
def reshape(model: QuadraticModel, residual: float, known_curvature: float) -> None:
    """Stiffen the shape along the play if the loss there was above the model's, and soften it if below."""
    moments = model.moments[0]
    error = math.sqrt(moments.variance * curvature_variance(model))
    rise = 0.5 * (known_curvature - SHAPE_EVIDENCE * error) * dot(model.whitened, model.whitened)
    if rise > 0.0:
        noise = max(moments.variance, moments.recent_variance)
        change = SHAPE_RATE * rise * residual / (rise * rise + noise / SHAPE_PRIOR)
        factor = math.exp(0.5 * min(max(change, -MOST_STRETCH), MOST_STRETCH))
        stretch_axes(model.whitening, model.whitened, model.bent, factor, 1.0)
        combine_rows(model.bent, model.axes, model.whitened)
        stretch_axes(model.axes, model.whitened, model.bent, 1.0 / factor, 1.0)


@kernel
def follow_drift(moments: Moments, residual: float) -> None:
    """Set the running means' rate. Residuals that keep to one side show that the level is moving."""
    standard = residual / math.sqrt(max(moments.variance, moments.recent_variance))
    moments.drift = DRIFT_MEMORY * moments.drift + math.sqrt(1.0 - DRIFT_MEMORY**2) * standard
    excess, settling = max(moments.drift**2 - DRIFTED, 0.0), moments.mean_rate / (1.0 + 0.5 * moments.mean_rate)
    moments.mean_rate = max(MEAN_RATE / math.sqrt(moments.memory), settling, excess / (excess + DRIFT_SCALE))


@kernel
def move_to(model: QuadraticModel, x: Array) -> None:
    """Centre the model on x, where the level is about to be measured afresh."""
    predict(model, x)
    move_mean(model, 1.0)
    copy(model.mean, x)
    model.moments[0].mean_rate = 0.5
