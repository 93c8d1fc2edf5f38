"""The guard's fallback learner. It is played at a chance p, and learns of every round by weighting its own by 1/p.

It follows the leader of its estimates: a regularised one on a convex set, and a perturbed one on a finite set. Its
steps come from the estimates themselves, so it needs no constant of the losses. See docs/guarantee.md.
"""

import math
from typing import NamedTuple

import numpy as np

from bco_gym import domains
from bco_gym.domains.region import HYPERCUBE, Region, project
from bco_gym.inputs import Array
from bco_gym.numerics.jit import large_kernel
from bco_gym.numerics.linalg import (
    add_scaled,
    cell,
    combine_rows,
    copy,
    dot,
    fill,
    move_towards,
    padded,
    set_scaled,
    set_sum,
)
from bco_gym.numerics.sampling import Stream, sample_normal, sample_sphere, uniform

from ..coordinates import FAR, Coordinates, inner_radius, outer_radius

SPREAD, STEP = 1.5, 0.6  # on a convex set: the factors of its exploration and of its step
PERTURBATION = 0.5  # on a finite set


class Fallback(NamedTuple):
    frame: Array  # padded rows: an orthonormal basis, or the gradients of an action's weights on the `corners`
    corners: Array  # a finite set's actions that span it, one more than its rank
    radius: float  # ρ: d/(d + 1) of that of a ball about the centre that a convex set holds
    step: float  # κ
    start: Array
    sums: Array  # Σĝ: a gradient, or the loss of each corner
    squares: Array  # Σ‖ĝ‖²
    draw: Array
    estimates: Array  # by slot: ĝ for a deviation of one


def new_fallback(domain: domains.Domain, coordinates: Coordinates, start: Array, reach: float) -> Fallback:
    """`reach` is about the radius of the domain."""
    d = domain.rank
    if domain.finite:
        corners, radius = _spanning_actions(domain), 0.0
        gradients = np.linalg.pinv(corners[1:] - corners[0]).T
        frame = np.vstack([-gradients.sum(axis=0), gradients])
    else:
        corners, radius = np.zeros((0, 0)), inner_radius(domain, coordinates) * d / (d + 1)
        frame = np.eye(d) if coordinates.axes.size else domain.basis
    sums = np.zeros(d + 1 if domain.finite else start.size)
    learnt = sums, cell(), np.zeros(len(frame)), np.zeros((1, sums.size))
    return Fallback(padded(frame), corners, radius, STEP * reach, start.copy(), *learnt)


def _spanning_actions(domain: domains.Domain) -> Array:
    """Each is the farthest, along some direction, from the affine hull of those before it."""
    unspanned, actions = np.array(domain.basis), [domain.minimize_linear(domain.basis[0])]
    while len(unspanned):
        ends = [domain.minimize_linear(sign * unspanned[0]) for sign in (1, -1)]
        actions.append(max(ends, key=lambda end: abs(unspanned[0] @ (end - actions[0]))))
        mirror = unspanned @ (actions[-1] - actions[0])  # Householder's reflection turns the new edge to the first row
        mirror[0] += math.copysign(np.linalg.norm(mirror), mirror[0])
        unspanned = (unspanned - np.outer(mirror, 2 * mirror @ unspanned / (mirror @ mirror)))[1:]
    return np.array(actions)


@large_kernel
def ask(
    fallback: Fallback, region: Region, stream: Stream, slot: int, chance: float, scarcity: float, play: Array
) -> None:
    """Play, at this chance. `scarcity` is (Σ1/p)/t², the inverse of the number of rounds that its plays are worth."""
    estimate, d = fallback.estimates[slot], fallback.draw.size
    rate = 1.0 / math.sqrt(fallback.squares[0]) if fallback.squares[0] > 0.0 else 0.0
    if region.kind < HYPERCUBE:
        set_sum(play, fallback.start, -fallback.step * rate, fallback.sums)
        project(play, region)
        spread = SPREAD * math.sqrt(d * math.sqrt(scarcity))
        sample_sphere(fallback.draw, stream)
        combine_rows(estimate, fallback.frame, fallback.draw)
        move_towards(play, region.center, 1.0 / (1.0 + spread))
        add_scaled(play, fallback.radius * spread / (1.0 + spread), estimate)
        set_scaled(estimate, d / (spread * fallback.radius * chance), estimate)
    else:
        spread = (d * d * scarcity) ** (1.0 / 3.0)
        fill(estimate, 0.0)
        if uniform(stream) * (1.0 + spread) < spread:
            corner = int(uniform(stream) * d)
            copy(play, fallback.corners[corner])
            estimate[corner] = d * (1.0 + spread) / (spread * chance)
        else:
            sample_normal(fallback.draw, stream)
            add_scaled(fallback.draw, -rate / PERTURBATION, fallback.sums)
            combine_rows(play, fallback.frame, fallback.draw)
            set_scaled(play, FAR, play)
            project(play, region)


@large_kernel
def tell(fallback: Fallback, slot: int, deviation: float) -> None:
    estimate = fallback.estimates[slot]
    add_scaled(fallback.sums, deviation, estimate)
    fallback.squares[0] += deviation**2 * dot(estimate, estimate)


def norm_bound(domain: domains.Domain, coordinates: Coordinates, fallback: Fallback) -> float:
    """D: a bound on the distance from the centre to a point, or on the norm of an action's weights."""
    if not domain.finite:
        return outer_radius(domain, coordinates)
    gradients = fallback.frame[:, : domain.dim].T
    ranges = np.array(domain.span(gradients)) - fallback.corners[0] @ gradients + np.eye(1, len(fallback.frame))
    return float(np.linalg.norm(np.abs(ranges).max(axis=0)))


def fallback_regret(
    domain: domains.Domain, coordinates: Coordinates, fallback: Fallback, rounds: float, q: float
) -> float:
    """Its expected regret, if Σ1/p is at most q, and no deviation and no difference between two losses exceeds one."""
    d, outer = len(fallback.frame), norm_bound(domain, coordinates, fallback)
    if domain.finite:
        exploring = 3 * (d**2 * q * rounds) ** (1 / 3)
        return float(exploring + outer * (PERTURBATION * math.sqrt(d) + 7) * math.sqrt(d**2 * q + exploring**2 / 6))
    size, farthest = math.sqrt(d * rounds) * q**0.25, outer + np.linalg.norm(fallback.start - coordinates.region.center)
    exploring, root_squares = 2 * SPREAD * size, math.sqrt(2) / (SPREAD * fallback.radius) * size
    return float(exploring + (farthest**2 / (2 * fallback.step) + 7 * outer) * root_squares)
