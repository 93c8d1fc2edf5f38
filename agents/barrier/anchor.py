"""Lazy factorisation: in a polytope, keep the Hessian's factor until the leader has moved enough to matter.

The *anchor* is where the factor was made. It serves while every slack is within a ratio ρ of the anchor's, and ηQ
within ρ², so that the true Hessian is within ρ² of the factored one. A round then costs nd in place of nd².

The anchor's ellipsoid, shrunk by ρ, lies in the true one. The estimate uses the same factor, and so is unbiased; its
local norm is at most ρ² times the textbook's. The factor also preconditions the Newton step, whose gradient is exact.
"""

from typing import NamedTuple

import numpy as np

from bco_gym.domains import Domain
from bco_gym.domains.barrier import FACETED, Barrier, measure_slacks
from bco_gym.inputs import Array, InputError
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import cell, combine_rows, copy, fill, set_inverse

RATIO = 1.1
LEAST_LAZY_RANK = 10  # below it, factoring costs too little to trade any regret for


class Anchor(NamedTuple):
    ratio: float  # ρ, which is 1 for the textbook round
    staleness: float  # κ = ρ²
    slacks: Array  # zero while there is no factor to keep
    step: Array  # the η in the factor's ηQ, or zero if Q has changed other than by a multiple of I
    weight: Array  # the multiple of I in that ηQ
    measured: Array  # 1 once this factor's ellipsoid has been measured
    waiting: Array  # L⁻¹Σĝ, over the estimates that the leader has yet to follow
    waited: Array  # how many they are


def new_anchor(domain: Domain, barrier: Barrier, lazy: bool | None, ratio: float) -> Anchor:
    if lazy not in (None, True, False):
        raise InputError(f"lazy must be True, False or None, not {lazy!r}.")
    kept = barrier.shape == FACETED and (domain.rank >= LEAST_LAZY_RANK if lazy is None else lazy)
    ratio = ratio if kept else 1.0
    return Anchor(
        ratio, ratio**2, np.zeros(barrier.slacks.size * kept), cell(), cell(), cell(), np.zeros(domain.rank), cell()
    )


@kernel
def within(value: float, kept: float, ratio: float) -> bool:
    return (value < ratio * kept) & (kept < ratio * value)


@kernel
def keep_factor(anchor: Anchor, barrier: Barrier, z: Array, least_slack: float) -> bool:
    """Write the barrier's gradient at `z`, and leave its Hessian. False if `z` is too far from the anchor for that."""
    if anchor.ratio == 1.0:
        return False
    near = measure_slacks(barrier, z) > least_slack
    for i in range(anchor.slacks.size):
        near &= within(barrier.slacks[i], anchor.slacks[i], anchor.ratio)
    if near:
        set_inverse(barrier.weights, barrier.slacks)
        combine_rows(barrier.gradient, barrier.facets, barrier.weights)
    return near


@kernel
def move_anchor(anchor: Anchor, barrier: Barrier, factored: bool) -> None:
    """After an attempt to factor where the barrier was last evaluated."""
    copy(anchor.slacks, barrier.slacks)
    anchor.measured[0] = 0.0
    if not factored:
        fill(anchor.slacks, 0.0)
