"""Two-point feedback: Agarwal, Dekel and Xiao (2010), with the step of Shamir (2017)."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bco_gym.agent import Problem, Unsupported
from bco_gym.compiled_agent import ticket_kernels
from bco_gym.inputs import Array, positive
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import add_scaled, cell, copy, set_scaled, set_sum
from bco_gym.numerics.states import with_rows

from ..requirements import convex_domain, lipschitz_bound, plays
from .descent import (
    Descent,
    GradientAgent,
    bias_slope,
    descend,
    descent_bound,
    draw_direction,
    feasible_radius,
    new_descent,
)

UNASKED, GONE = -2, -1


class TwoPointState(NamedTuple):
    descent: Descent
    eta: float
    side: Array  # 1 if the next play is a pair's first, and −1 if it is the second
    first_slot: NDArray[np.int64]  # of the latest pair
    first_loss: Array  # NaN until it is told
    center: Array  # x − centre, for the latest pair
    # By slot, like the ±u that `descent` holds:
    partners: NDArray[np.int64]  # the slot of the pair's other play, UNASKED or GONE
    other_losses: Array  # the other play's loss, or NaN until it is told


@kernel
def ask(state: TwoPointState, slot: int, x: Array) -> None:
    """Play x + δu, and then x − δu."""
    descent, first = state.descent, state.first_slot[0]
    unpair(state, slot)
    state.other_losses[slot] = math.nan
    if state.side[0] > 0.0:
        draw_direction(descent)
        copy(state.center, descent.offset)
        state.first_slot[0], state.first_loss[0], state.partners[slot] = slot, math.nan, UNASKED
    elif state.partners[first] == UNASKED:
        state.partners[slot], state.partners[first] = first, slot
    else:
        state.other_losses[slot] = state.first_loss[0]
    set_scaled(descent.held[slot], state.side[0], descent.directions[descent.row[0]])
    set_sum(x, descent.region.center, descent.delta, descent.held[slot])
    add_scaled(x, 1.0, state.center)
    state.side[0] = -state.side[0]


@kernel
def tell(state: TwoPointState, slot: int, loss: float) -> None:
    """Descend on half the difference of a pair's losses, once both are known."""
    partner, other = state.partners[slot], state.other_losses[slot]
    unpair(state, slot)
    if partner == UNASKED:
        state.first_loss[0] = loss
    elif partner != GONE:
        state.other_losses[partner] = loss
    elif not math.isnan(other):
        descend(state.descent.offset, state.descent, slot, state.eta, 0.5 * (loss - other))


@kernel
def unpair(state: TwoPointState, slot: int) -> None:
    """Forget who shares a pair with this slot."""
    if state.partners[slot] >= 0:
        state.partners[state.partners[slot]] = GONE
    state.partners[slot] = GONE


class TwoPoint(GradientAgent):
    """Descent on the difference of two plays of the same loss. For Lipschitz losses, with queries=2.

    It needs the horizon and L, but not C. η = R/(L√(dT)), and δ = r/(2√T) keeps the bias of order LR√T.
    With more queries, which must be even, each pair is a round. Under delay it steps when a pair's losses arrive.

    Noise σ does not cancel between the plays, and adds (dσ/δ)²/2 to the estimate's mean square. δ is then wide
    enough to balance that against the bias, and η is shortened to match.

    Args:
        step: Multiplies η.
        radius: Multiplies δ.
    """

    kernels = ticket_kernels(ask, tell)

    def __init__(self, problem: Problem, rng: np.random.Generator, step: float = 1.0, radius: float = 1.0) -> None:
        if problem.queries % 2:
            raise Unsupported("it plays each loss twice: give queries=2")
        domain, pairs, slope = convex_domain(problem), plays(problem) // 2, lipschitz_bound(problem) or 1.0
        noise_size = domain.rank * problem.noise / math.sqrt(2)
        balanced = math.sqrt(domain.radius * noise_size / (bias_slope(problem) or slope)) * pairs**-0.25
        delta = feasible_radius(domain, max(domain.inner_radius / (2 * math.sqrt(pairs)), balanced), radius)
        size = math.hypot(slope * math.sqrt(domain.rank), noise_size / delta)
        eta = positive("step", step) * domain.radius / (size * math.sqrt(pairs))
        latest = cell(1.0), np.zeros(1, np.int64), cell(), np.zeros(domain.dim)
        by_slot = np.full(1, GONE), cell()
        super().__init__(problem, TwoPointState(new_descent(domain, rng, delta), eta, *latest, *by_slot))

    def reserve(self, slots: int) -> None:
        super().reserve(slots)
        state = self.state
        self.state = state._replace(
            partners=with_rows(state.partners, slots, GONE),
            other_losses=with_rows(state.other_losses, slots),
        )

    def theorem(self) -> float:
        """The difference is odd in u, so Poincaré's inequality on the sphere gives E‖g‖² ≤ d²L²/(d − 1)."""
        problem, d = self.problem, self.problem.domain.rank
        size = d * problem.lipschitz / math.sqrt(max(d - 1, 1))
        bound = descent_bound(problem, plays(problem) // 2, self.state.eta, self.state.descent.delta, size)
        return bound / (problem.queries // 2)
