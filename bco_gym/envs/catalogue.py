"""The built-in environments. A released id keeps its loss sequences: a change needs a new version.

Every domain lies in [−1, 1]^d and every loss in [−1, 1]. The scales below are explicit, so that a sequence
never depends on how tight the derived bounds are.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from .. import domains
from .. import losses as L
from ..inputs import DEFAULT_HORIZON, MAX_CHANGES, Array, whole_number
from .building import Built, cube, cut_box, entry, noise, portable, rotation
from .registration import CATALOGUE as CATALOGUE
from .registration import Entry as Entry


def _switches(count: int) -> int:
    return whole_number("switches", count, least=0, most=MAX_CHANGES)


def _times(switches: int, usual: Sequence[float] | Array) -> Array | int:
    """An id's own times for its own number of switches, and evenly spaced ones for any other."""
    return np.array(usual) if _switches(switches) == len(usual) else _switches(switches)


def _flips(switches: int, share: float) -> Array:
    """When to change back and forth so that the first of two states holds `share` of the run in all."""
    second = np.arange(_switches(switches) + 1) % 2 == 1
    lengths = np.where(second, (1 - share) / max(second.sum(), 1), share / (~second).sum())
    return lengths.cumsum()[:-1]


def _shifting_costs(dim: int, cheap: int, switches: int) -> L.Schedule:
    """Costs in [−1, 1]: `cheap` items are always a little cheaper, and a changing `cheap` are cheaper again."""
    lasting, passing = (
        L.Fixed(L.Subset(dim, cheap, 0.6)),
        L.Switching(L.Subset(dim, cheap, 0.7), _times(switches, [0.15, 0.4, 0.55, 0.8])),
    )
    return 0.65 - lasting - passing + noise(0.35, dim)


@entry("Ball", "linear", "f_t(x) = (θ + ξ_t)·x + ε_t on the unit ball, ‖θ‖ = 0.5", stationary=True)
def ball(dim: int = 5) -> Built:
    """A fixed linear loss under noise."""
    vectors = L.Fixed(L.Sphere(dim, 0.5)) + noise(0.3 / dim**0.5, dim)
    return domains.Ball(dim), L.Linear(vectors, noise(0.2))


@entry("Simplex", "linear", "f_t(x) = (0.65 − 0.6·e_i − 0.7·e_j(t) + ξ_t)·x on the simplex; j changes four times")
def simplex(dim: int = 5, switches: int = 4) -> Built:
    """Linear losses whose leader switches."""
    return domains.Simplex(dim), L.Linear(_shifting_costs(dim, 1, switches))


@entry("Trap", "linear", "f_t(x) = (±θ + ξ_t)·x + ε_t on the cube, θ_i = ±0.6/d; the sign flips at 0.3·T")
def trap(dim: int = 5, switches: int = 1) -> Built:
    """The first stretch rewards the wrong corner."""
    vectors = L.Fixed(L.Signs(dim, 0.6 / dim)) * L.Trap(_flips(switches, 0.3)) + noise(0.3 / dim, dim)
    return cube(dim), L.Linear(vectors, noise(0.1))


@entry(
    "Skewed",
    "linear",
    "f_t(My) = (θ + ξ_t)·y + ε_t, y in a cut box; M rotates, and shrinks axes up to 1,000 times",
    stationary=True,
)
def skewed(dim: int = 5) -> Built:
    """A thin, rotated polytope whose short axes matter as much as its long ones."""
    rows, limits = cut_box(dim)
    squeeze = rotation(dim) * np.geomspace(1, 1e-3, dim)
    unsqueeze = portable(np.linalg.inv(squeeze / np.abs(squeeze).sum(axis=1).max()))
    vectors = unsqueeze.T @ (L.Fixed(L.Signs(dim, 0.6 / dim)) + noise(0.3 / dim, dim))
    return domains.Polytope(portable(rows @ unsqueeze), limits), L.Linear(vectors, noise(0.1))


@entry(
    "Offset",
    "linear",
    "f_t(x) = θ·x + c_t + ε_t on the cube, θ_i = ±0.3/d; c_t jumps 40 times within ±0.45, |ε_t| ≤ 0.25",
)
def offset(dim: int = 5, switches: int = 40) -> Built:
    """Large irregular shifts of the whole loss, some of them in every round."""
    jumps = L.Switching(L.Uniform(1, 0.45), _times(switches, np.sort(np.arange(1, 41) ** 2 * math.sqrt(2) % 1)))
    return cube(dim), L.Linear(L.Fixed(L.Signs(dim, 0.3 / dim)), jumps + noise(0.25))


@entry("HighDim", "linear", "f_t(x) = (θ + ξ_t)·x + ε_t on the unit ball, ‖θ‖ = 0.7", stationary=True)
def high_dim(dim: int = 50) -> Built:
    """A noisy linear loss in many dimensions."""
    vectors = L.Fixed(L.Sphere(dim, 0.7)) + noise(0.2 / dim**0.5, dim)
    return domains.Ball(dim), L.Linear(vectors, noise(0.1))


@entry(
    "Polytope",
    "convex",
    "f_t(x) = ½q‖x − m_t‖² − 1 on a cut box; m_t is a bias, a drift, four jumps and noise",
)
def polytope(dim: int = 5, switches: int = 4, turns: int = 3) -> Built:
    """Quadratics whose centres drift and jump, on an irregular polytope."""
    drift = L.Drifting(L.Uniform(dim, 0.15), whole_number("turns", turns, least=0))
    moves = drift + L.Switching(L.Uniform(dim, 0.15), _times(switches, [0.1, 0.35, 0.6, 0.85]))
    centers = L.Fixed(L.Signs(dim, 0.45)) + moves + noise(0.05, dim)
    return domains.Polytope(*cut_box(dim)), L.Quadratic(centers, 4 / (1.8**2 * dim), offsets=-1)


@entry(
    "Quadratic",
    "convex",
    "f_t(x) = ½q‖x − m − ξ_t‖² − 0.95 + ε_t on the unit ball, ‖m‖ = 0.6",
    stationary=True,
)
def quadratic(dim: int = 5) -> Built:
    """Smooth and strongly convex, with an interior optimum."""
    centers = L.Fixed(L.Sphere(dim, 0.6)) + noise(0.15 / dim**0.5, dim)
    return domains.Ball(dim), L.Quadratic(centers, 3.8 / 1.75**2, offsets=noise(0.05) - 0.95)


@entry(
    "Decoy",
    "convex",
    "f_t(x) = ‖x + m‖ − 0.85 on the unit ball, ‖m‖ = 0.7; from 0.25·T on, ‖x − m‖ − 0.85 + ε_t",
)
def decoy(dim: int = 5, switches: int = 1) -> Built:
    """A sharp early minimum that later rounds punish."""
    flips = _flips(switches, 0.25)
    centers = L.Fixed(L.Sphere(dim, 0.7)) * L.Trap(flips)
    return domains.Ball(dim), L.Distance(centers, offsets=noise(0.15) * L.Trap(flips, 0, 1) - 0.85)


@entry(
    "Logistic",
    "convex",
    "f_t(x) = c·ln(1 + exp(−y_t·a_t·x)) − 1 on the unit ball, ‖a_t‖ = 4, y_t = sign(a_t·w + ε_t)",
    stationary=True,
)
def logistic(dim: int = 5) -> Built:
    """Classification: smooth, but not strongly convex."""
    features = L.Independent(L.Signs(dim, 4 / dim**0.5))
    labels = (features.dot(L.Fixed(L.Sphere(dim))) + noise(2 / dim**0.5)).sign()
    return domains.Ball(dim), 2 / math.log1p(math.exp(4)) * L.Logistic(features, labels) + -1


@entry(
    "Absolute",
    "convex",
    "f_t(x) = c·|a_t·(x − w) − ε_t| − 1 on the unit ball, ‖a_t‖ = 1, ‖w‖ = 0.7",
    stationary=True,
)
def absolute(dim: int = 5) -> Built:
    """Robust regression: Lipschitz, and nothing more."""
    features = L.Independent(L.Signs(dim, dim**-0.5))
    targets = features.dot(L.Fixed(L.Sphere(dim, 0.7))) + noise(0.1)
    return domains.Ball(dim), 2 / 1.8 * L.Absolute(features, targets) + -1


@entry(
    "Kink",
    "convex",
    "f_t(x) = 0.6‖x − m‖ + 0.3‖x − m‖² − 0.87 + ε_t on the unit ball, ‖m‖ = 0.6",
    stationary=True,
)
def kink(dim: int = 5) -> Built:
    """Strongly convex, with a kink at the optimum."""
    center = L.Fixed(L.Sphere(dim, 0.6))
    return domains.Ball(dim), 0.6 * L.Distance(center) + L.Quadratic(center, 0.6, offsets=noise(0.13) - 0.87)


@entry(
    "Regression",
    "convex",
    "f_t(x) = c·½(a_t·(x − w) − ε_t)² − 1 on the unit ball; the features' scales span a factor of 30",
    stationary=True,
)
def regression(dim: int = 5) -> Built:
    """Rank-one curvature and ill-conditioned features, where a matrix Q_t beats a scalar."""
    scales = np.geomspace(1, 1 / 30, dim)
    scales /= np.linalg.norm(scales)
    features = portable(rotation(dim) * scales) @ L.Independent(L.Signs(dim, 0.999))
    weights = portable(rotation(dim) * np.sqrt(scales / scales.sum())) @ L.Fixed(L.Signs(dim, 0.7))
    losses = 4 / 1.8**2 * L.Squared(features, features.dot(weights) + noise(0.1)) + -1
    return domains.Ball(dim), losses, {"lipschitz": 4 / 1.8, "smoothness": 4 / 1.8**2}


@entry(
    "Curvature",
    "convex",
    "f_t(x) = ½q_t‖x − m‖² + θ·x − 0.65 + ε_t on the unit ball, q_t ∝ t^exponent, ‖θ‖ = 0.25",
)
def curvature(dim: int = 5, exponent: float = -0.25) -> Built:
    """β_t and Q_t follow a power law, as in Mohri and Yang's corollaries."""
    bowl = L.Quadratic(L.Fixed(L.Sphere(dim, 0.5)), 2.6 / 1.5**2 * L.PowerLaw(exponent))
    return domains.Ball(dim), bowl + L.Linear(L.Fixed(L.Sphere(dim, 0.25)), noise(0.1) - 0.65)


@entry(
    "Portfolio",
    "convex",
    "f_t(x) = −ln(r_t·x) on the simplex; r_t = (0.65 + 0.6·e_i + 0.4·e_j(t))·(1 ± 0.4), j drifting",
)
def portfolio(dim: int = 5, switches: int = 4) -> Built:
    """Log-wealth in an exaggerated market."""
    trend = 0.65 + L.Fixed(L.Subset(dim, 1, 0.6)) + L.Drifting(L.Subset(dim, 1, 0.4), _switches(switches))
    relatives = trend * (1 + L.Independent(L.Signs(dim, 0.4)))
    return domains.Simplex(dim), L.LogWealth(relatives)


@entry(
    "Arms",
    "combinatorial",
    "f_t(a) = (0.65 − 0.6·e_i − 0.7·e_j(t) + ξ_t)·a for one of d arms; j changes four times",
)
def arms(dim: int = 10, switches: int = 4) -> Built:
    """A multi-armed bandit."""
    return domains.Arms(dim), L.Linear(_shifting_costs(dim, 1, switches))


@entry(
    "Hypercube",
    "combinatorial",
    "f_t(a) = (θ + θ_t + ξ_t)·(2a − 1) for a in {0, 1}^d; θ_t changes three times",
)
def hypercube(dim: int = 8, switches: int = 3) -> Built:
    """Any subset of the items."""
    costs = (
        L.Fixed(L.Signs(dim, 0.4 / dim))
        + L.Switching(L.Signs(dim, 0.4 / dim), _times(switches, [0.2, 0.5, 0.7]))
        + noise(0.2 / dim, dim)
    )
    return domains.Hypercube(dim), L.Linear(2 * costs, -costs.dot(np.ones(dim)))


@entry(
    "MSet",
    "combinatorial",
    "f_t(a) = the mean cost of m of d items; m items are always cheap, and a changing m cheaper",
)
def m_set(dim: int = 12, m: int | None = None, switches: int = 4) -> Built:
    """Exactly m of the items; by default a quarter of them."""
    sets = domains.MSets(dim, max(1, dim // 4) if m is None else m)
    return sets, L.Linear(_shifting_costs(dim, sets.m, switches) * (1 / sets.m))


@entry(
    "ShortestPath",
    "combinatorial",
    "f_t(a) = the mean cost of a path's edges; a third are always cheap, and a changing third cheaper",
)
def shortest_path(size: int = 4, switches: int = 4) -> Built:
    """A route across a grid of size × size nodes."""
    grid = domains.Paths.grid(size := whole_number("size", size, least=2))
    return grid, L.Linear(_shifting_costs(grid.dim, grid.dim // 3, switches) * (1 / (2 * size - 2)))


@entry(
    "MinimaxLinear",
    "unscored",
    "f_t(x) = θ·x + ε_t on the cube, θ_i = ±0.2/√T; ε_t has a smooth density",
    stationary=True,
)
def minimax_linear(dim: int = 5, horizon: int = DEFAULT_HORIZON) -> Built:
    """Hidden signs too faint to learn, after Dani, Hayes and Kakade (2008): regret of order d√T."""
    signs = L.Fixed(L.Signs(dim, min(0.2 / horizon**0.5, 0.3 / dim)))
    return cube(dim), L.Linear(signs, L.Independent(L.Bell(1, 0.7)))


@entry(
    "MinimaxQuadratic",
    "unscored",
    "f_t(x) = 0.3‖x − e‖² − 0.33 + ε_t on the unit ball, e_i = ±T^(−1/4)/2",
    stationary=True,
)
def minimax_quadratic(dim: int = 5, horizon: int = DEFAULT_HORIZON) -> Built:
    """A centre too close to find, after Shamir (2013): regret of order d√T."""
    center = L.Fixed(L.Signs(dim, 0.5 * min(horizon**-0.25, dim**-0.5)))
    return domains.Ball(dim), L.Quadratic(center, 0.6, offsets=L.Independent(L.Bell(1, 0.65)) - 0.33)


@entry("Stocks", "convex", "f_t(x) = −c·ln(r_t·x) + c′ on the simplex", extra="data", package="skfolio")
def stocks(dim: int | None = None, horizon: int | None = None) -> Built:
    """Daily prices of 20 S&P 500 stocks, as skfolio ships them."""
    from ..data import shipped

    return shipped.stocks(dim=dim, horizon=horizon)


@entry("Diabetes", "convex", "f_t(x) = c·½(a_t·x − b_t)² − 1 on the unit ball", stationary=True, extra="data")
def diabetes(dim: int | None = None, horizon: int | None = None) -> Built:
    """Regression on the diabetes data of Efron, Hastie, Johnstone and Tibshirani, as scikit-learn ships it."""
    from ..data import shipped

    return shipped.diabetes(dim=dim, horizon=horizon)


@entry(
    "BreastCancer",
    "convex",
    "f_t(x) = ½·ln(1 + exp(−y_t·a_t·x)) − 1.009 on the unit ball",
    stationary=True,
    extra="data",
)
def breast_cancer(dim: int | None = None, horizon: int | None = None) -> Built:
    """Classification on the Wisconsin data of Wolberg, Street and Mangasarian, as scikit-learn ships it."""
    from ..data import shipped

    return shipped.breast_cancer(dim=dim, horizon=horizon)
