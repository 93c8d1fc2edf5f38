"""The ids of the ill-conditioned track. As in the catalogue, a released id keeps its loss sequences.

The seed draws the axes. The optimum is placed so that each axis costs the centre alike, and a learner therefore gains
little from the steep ones alone. `noise_share` is the standard deviation of the offsets over the centre's gap.
"""

from __future__ import annotations

import functools
import math

import numpy as np
from numpy.random import Generator

from .. import domains
from .. import losses as L
from ..inputs import DEFAULT_HORIZON, Array, InputError, positive, whole_number
from .adversarial import coin, pulses, rhythm_of
from .building import Built, cube, entry

QUIET = 0.01
MAX_CONDITION = 1e10  # beyond it, rounding hides the centre's gap
_REACH = 0.7  # the optimum's distance from the centre

_entry = functools.partial(entry, track="ill-conditioned")


def _axes(rng: Generator, dim: int) -> Array:
    """The columns of a uniformly random orthogonal matrix."""
    axes, triangle = np.linalg.qr(rng.standard_normal((dim, dim)))
    return np.asarray(axes * np.sign(np.diag(triangle)))


def _spectrum(dim: int, condition: float) -> Array:
    if not 1 <= positive("condition", condition) <= MAX_CONDITION:
        raise InputError(f"condition must be from 1 to {MAX_CONDITION:g}, not {condition}.")
    return np.geomspace(1, 1 / condition, dim)


class _Valley:
    """A random H with eigenvalues from 1 to 1/condition, and a point m of norm `_REACH`.

    Attributes:
        steps: Columns along the axes of H, which add up to m and are equally long in the norm of H.
        depth: That norm of m. The centre's gap is half its square.
    """

    def __init__(self, rng: Generator, dim: int, condition: float) -> None:
        spectrum, axes = _spectrum(dim, condition), _axes(rng, dim)
        lengths = _REACH / np.sqrt(spectrum * (1 / spectrum).sum())
        self.hessian, self.steps = axes * spectrum @ axes.T, axes * lengths
        self.bottom, self.depth = self.steps.sum(axis=1), float(np.sqrt(spectrum @ lengths**2))
        self.gap = self.depth**2 / 2


def _in_range(domain: domains.Domain, loss: L.Losses, top: float, spread: float, **bounds: float) -> Built:
    """A loss between 0 and `top`, plus offsets of standard deviation `spread`, moved onto [−1, 1] with its bounds."""
    from ..losses.base import Offset  # loads numba

    reach = math.sqrt(12) * spread  # of `Bell`
    scale = 2 / (top + 2 * reach)
    offsets = Offset(L.Independent(L.Bell(1, scale * reach)) + (scale * reach - 1))
    return domain, scale * loss + offsets, {name: scale * value for name, value in bounds.items()}


def _share(noise_share: float) -> float:
    return positive("noise_share", noise_share, or_zero=True)


@_entry(
    "Valley",
    formula="f_t(x) = c·½(x − m)ᵀH(x − m) + c′ + ε_t on the unit ball, ‖m‖ = 0.7; H is a random rotation of "
    "eigenvalues spaced geometrically from 1 to 1/condition",
    stationary=True,
)
def valley(rng: Generator, dim: int = 5, condition: float = 100, noise_share: float = QUIET) -> Built:
    """A rotated quadratic valley, along which a round search must crawl."""
    shape = _Valley(rng, dim, condition)
    loss, steepest = L.Quadratic(L.Constant(shape.bottom), shape.hessian), 1 + shape.depth
    return _in_range(domains.Ball(dim), loss, steepest**2 / 2, _share(noise_share) * shape.gap, lipschitz=steepest)


@_entry(
    "Ridge",
    formula="f_t(x) = c·(|a·x − s| + s·θ·x) + c′ + ε_t on the unit ball; a ⊥ θ are unit vectors, s = 1/condition",
    stationary=True,
)
def ridge(rng: Generator, dim: int = 5, condition: float = 30, noise_share: float = QUIET) -> Built:
    """A sharp ridge with a gently sloping floor."""
    across, along = _axes(rng, whole_number("dim", dim, least=2)).T[:2]
    slope = float(_spectrum(2, condition)[1])
    loss = L.Absolute(L.Constant(across), slope) + L.Linear(L.Constant(slope * along), slope)
    steepest = math.hypot(1, slope)
    return _in_range(domains.Ball(dim), loss, steepest + 2 * slope, _share(noise_share) * 2 * slope, lipschitz=steepest)


@_entry(
    "Softplus",
    formula="f_t(x) = c·Σ_k (ln(1 + exp(a_k·x)) − p·a_k·x) + c′ + ε_t on the unit ball; the a_k are orthogonal, their "
    "squared lengths span a factor of condition, and at the optimum every a_k·x is 2 and ‖x‖ = 0.7",
    stationary=True,
)
def softplus(rng: Generator, dim: int = 5, condition: float = 100, noise_share: float = 0.1) -> Built:
    """A smooth valley that is not quadratic: each wall is straight, and one side is seven times the steeper."""
    steps, margin = _Valley(rng, dim, condition).steps, 2.0
    features, p = margin * steps / (steps**2).sum(axis=0), 1 / (1 + math.exp(-margin))
    least = dim * (math.log1p(math.exp(margin)) - p * margin)
    loss: L.Losses = L.Linear(L.Constant(-p * features.sum(axis=1)), -least)
    loss = sum((L.Logistic(L.Constant(feature), -1) for feature in features.T), loss)
    gap, steepest = dim * math.log(2) - least, p * float(np.linalg.norm(features))
    bounds = {"lipschitz": steepest, "smoothness": float(features[:, 0] @ features[:, 0]) / 4}
    return _in_range(domains.Ball(dim), loss, gap + steepest, _share(noise_share) * gap, **bounds)


@_entry(
    "Sparse",
    formula="f_t(x) = c·½Σ_k w_k·(x_i(k) − m_k)² + c′ + ε_t on the cube, for three hidden coordinates; "
    "the w_k go from 1 to 1/condition, and the largest |m_k| is 0.7",
    stationary=True,
)
def sparse(rng: Generator, dim: int = 30, condition: float = 4, noise_share: float = 0.1) -> Built:
    """Three settings that matter, among many that do not."""
    roots = np.sqrt(_spectrum(min(dim, 3), condition))
    features = np.eye(dim)[rng.permutation(dim)[:3]] * (roots * rng.choice([-1, 1], roots.size))[:, None]
    target = _REACH * roots[-1]
    first, *others = (L.Squared(L.Constant(feature), target) for feature in features)
    top, gap = float(((roots + target) ** 2).sum()) / 2, roots.size * target**2 / 2
    bounds = {"lipschitz": float(np.linalg.norm(roots * (roots + target))), "smoothness": 1.0}
    return _in_range(cube(dim), sum(others, start=1 * first), top, _share(noise_share) * gap, **bounds)


@_entry(
    "Face",
    formula="f_t(x) = c·(½(x − m)ᵀH(x − m) + g·(1 − m_i·x_i)) + c′ + ε_t on the cube; H is as in Valley, "
    "m is stretched until one m_i is ±1, and g makes the centre's gap the same for every seed",
    stationary=True,
)
def face(rng: Generator, dim: int = 5, condition: float = 100, noise_share: float = 0.1) -> Built:
    """A valley that runs into a face of the cube, where the optimum lies."""
    shape = _Valley(rng, dim, condition)
    wall = int(np.abs(shape.bottom).argmax())
    bottom, hessian = shape.bottom / abs(shape.bottom[wall]), shape.hessian
    depth = shape.depth * math.sqrt(dim) / _REACH  # at the greatest stretch, so that no bound depends on the seed
    gap, steepest = depth**2 / 2, math.sqrt(dim) + depth
    push = max(gap - float(bottom @ hessian @ bottom) / 2, 0.0)
    loss = L.Quadratic(L.Constant(bottom), hessian) + L.Linear(L.Constant(-push * bottom * np.eye(dim)[wall]), push)
    return _in_range(cube(dim), loss, steepest**2 / 2 + 2 * gap, _share(noise_share) * gap, lipschitz=steepest + gap)


@_entry(
    "Meander",
    formula="f_t(x) = c·½(x − m_t)ᵀH(x − m_t) + c′ + ε_t on the unit ball; H is as in Valley, and along each of its "
    "axes m_t drifts within a third of its mean, turning three times",
)
def meander(rng: Generator, dim: int = 5, condition: float = 100, noise_share: float = 0.1, turns: int = 3) -> Built:
    """A valley that moves."""
    shape = _Valley(rng, dim, condition)
    drift = L.Drifting(L.Signs(dim, 1 / 3), whole_number("turns", turns, least=0))
    loss, steepest = L.Quadratic(shape.steps @ (1 + drift), shape.hessian), 1 + 4 / 3 * shape.depth
    return _in_range(domains.Ball(dim), loss, steepest**2 / 2, _share(noise_share) * shape.gap, lipschitz=steepest)


@_entry(
    "Crosswind",
    formula="f_t(x) = c·(½xᵀHx − s_t·mᵀHx) + c′ on the unit ball, with H and m as in Valley; s_t is 4 for 30% of "
    "each period of about 1.6√T, when the loss also moves by ± the centre's gap, and otherwise −2/7",
)
def crosswind(rng: Generator, dim: int = 20, condition: float = 30, horizon: int = DEFAULT_HORIZON) -> Built:
    """An adversary in many dimensions: most rounds pull gently away from the optimum, and a few hard towards it."""
    shape, on = _Valley(rng, dim, condition), pulses(rhythm_of(1.6, horizon), 0.3)
    pull, strongest = shape.hessian @ shape.bottom, 4
    lift = (strongest**2 + 1) * shape.gap  # keeps the loss above zero
    loss = L.Quadratic(L.Constant(np.zeros(dim)), shape.hessian)
    wind = L.Linear(-pull * ((strongest + 2 / 7) * on - 2 / 7), on * coin(shape.gap) + lift)
    push = strongest * float(np.linalg.norm(pull))
    return _in_range(domains.Ball(dim), loss + wind, 0.5 + push + lift + shape.gap, 0.0)
