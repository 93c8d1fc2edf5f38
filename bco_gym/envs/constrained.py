"""The ids of the constrained tracks. As in the catalogue, a released id keeps its loss sequences.

The centre is feasible in each, and every cost lies in [−1, 1]. The limits that bind are less than half way to the free
optimum, so that ignoring them scores worse than standing still.
"""

from __future__ import annotations

import functools

import numpy as np

from .. import domains
from .. import losses as L
from .building import Built, cube, entry, noise

_entry = functools.partial(entry, track="constrained")


def _orthogonal(dim: int, count: int) -> list[L.Schedule]:
    """Unit vectors of random signs, which share out the coordinates. Any beyond the dimension are zero."""
    signs, masks = L.Fixed(L.Signs(dim)), np.arange(dim) % count == np.arange(count)[:, None]
    return [signs * (mask / max(mask.sum(), 1) ** 0.5) for mask in masks]


@_entry(
    "Budget",
    formula="f_t(x) = 0.6‖x − 0.7·s‖²/d − 0.87 + ε_t on the cube, s_i = ±1; g_t(x) = a·x − 0.1 + ε′_t, "
    "where the a_i·s_i·d lie between 0.2 and 0.8",
    stationary=True,
)
def budget(dim: int = 5) -> Built:
    """One budget that binds, with a price for each setting."""
    signs = L.Fixed(L.Signs(dim))
    prices = signs * (0.5 / dim + L.Fixed(L.Uniform(dim, 0.3 / dim)))
    bowl = L.Quadratic(0.7 * signs, 1.2 / dim, offsets=noise(0.13) - 0.87)
    return cube(dim), bowl, [L.Linear(prices, noise(0.05) - 0.1)]


@_entry(
    "Limits",
    formula="f_t(x) = −0.3·(2u + 2v + w)·x + ε_t on the unit ball, for orthonormal u, v and w; "
    "the g_t are half of u·x − 0.1, −u·x − 0.4, v·x − 0.15 and (w − v)·x/√2 − 0.8, each with noise",
    stationary=True,
)
def limits(dim: int = 6) -> Built:
    """Four limits, of which two bind."""
    u, v, w = _orthogonal(dim, 3)
    walls = (u, 0.1), (-u, 0.4), (v, 0.15), ((w - v) * 0.5**0.5, 0.8)
    costs = [L.Linear(0.5 * normal, noise(0.05) - 0.5 * level) for normal, level in walls]
    return domains.Ball(dim), L.Linear(-0.3 * (2 * u + 2 * v + w), noise(0.1)), costs


@_entry(
    "Fence",
    formula="f_t(x) = θ·x + ε_t on the unit ball, ‖θ‖ = 0.8; g_t(x) = 0.7·(‖x − m‖² − 0.16) + ε′_t, ‖m‖ = 0.2",
    stationary=True,
)
def fence(dim: int = 5) -> Built:
    """A curved limit: stay near a point that is not told."""
    distance = L.Quadratic(L.Fixed(L.Sphere(dim, 0.2)), 1.4, offsets=noise(0.05) - 0.112)
    return domains.Ball(dim), L.Linear(L.Fixed(L.Sphere(dim, 0.8)), noise(0.2)), [distance]


@_entry(
    "Exposure",
    formula="f_t(x) = −ln(r_t·x) on the simplex, r_t = (0.7 + 0.7·e_i + 0.2·e_j)·(1 ± 0.4); "
    "g_t(x) = 0.6·(x_i − 1/d − 0.15) + ξ_t·x, where each entry of ξ_t is ±0.4",
    stationary=True,
)
def exposure(dim: int = 5) -> Built:
    """A portfolio whose best asset has a limit, which each round reports with noise far larger than its slack."""
    best = L.Fixed(L.Subset(dim))
    relatives = (0.7 + 0.7 * best + L.Fixed(L.Subset(dim, 1, 0.2))) * (1 + L.Independent(L.Signs(dim, 0.4)))
    risk = L.Linear(0.6 * best + L.Independent(L.Signs(dim, 0.4)), -0.6 * (1 / dim + 0.15))
    return domains.Simplex(dim), L.LogWealth(relatives), [risk]


@_entry(
    "Trespass",
    formula="f_t(x) = −0.1·u·x on the unit ball, and from about 0.25·T on −(0.7·u + 0.3·v)·x + ε_t, for orthonormal u "
    "and v; g_t(x) = max(0, u·x − 0.2) − 0.02",
)
def trespass(dim: int = 5) -> Built:
    """A quiet lure across the limit, before a change that makes every violation dear.

    Staying far inside earns no credit, so an early violation cannot be repaid.
    """
    (u, v), late = _orthogonal(dim, 2), L.Change((0.2, 0.3))
    excess = 0.5 * (L.Absolute(u, 0.2) + L.Linear(u, -0.2))
    return domains.Ball(dim), L.Linear(-0.1 * u - late * (0.6 * u + 0.3 * v), late * noise(0.2)), [excess + -0.02]


@entry(
    "Knapsack",
    "constrained-finite",
    "f_t(a) = (0.65 − e_i − 0.3·e_j + ξ_t)·a for one of d arms; g_t(a) = 0.8·(a_i − 1/d − 0.15) + ε_t",
    stationary=True,
)
def knapsack(dim: int = 8) -> Built:
    """The best arm may be pulled in only a share of the rounds, so the best fixed play is a mixture."""
    best = L.Fixed(L.Subset(dim))
    costs = 0.65 - best - L.Fixed(L.Subset(dim, 1, 0.3)) + noise(0.35, dim)
    return domains.Arms(dim), L.Linear(costs), [L.Linear(0.8 * best, noise(0.2) - 0.8 * (1 / dim + 0.15))]
