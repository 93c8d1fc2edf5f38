"""Saha and Tewari (2011), as Algorithm 3 of Luo's lecture 9: SCRiBLe's round, on a smaller ellipsoid."""

import math

import numpy as np

from bco_gym.agent import Problem
from bco_gym.compiled_agent import Kernels
from bco_gym.domains import Domain
from bco_gym.domains.barrier import UNIT_BALL, UNIT_CUBE
from bco_gym.inputs import unknown

from ..requirements import convex_domain, lipschitz_bound, loss_bound, plays
from .leader import WIDER_SEARCH, BarrierAgent, Leader, postpones
from .scrible import ScribleState, act, leader_bound, observe
from .tradeoffs import Tradeoff, balance, linear_tradeoff

TUNINGS = ("smooth", "lipschitz")


def central_spread(domain: Domain) -> float:
    """m = √(tr(B²)/d) at the centre."""
    return float(np.linalg.norm(domain.rounding)) / math.sqrt(domain.rank)


def largest_spread(domain: Domain) -> float:
    """A bound on m everywhere. In a polytope it follows from the Dikin ellipsoid lying inside."""
    if domain.compiled_barrier().shape in (UNIT_BALL, UNIT_CUBE):  # these barriers are flattest at the centre
        return central_spread(domain)
    return min(domain.radius, float(np.linalg.norm(domain.high - domain.low)) / (2 * math.sqrt(domain.rank)))


def saha_tewari_tradeoff(problem: Problem, leader: Leader, tuning: str) -> Tradeoff:
    if tuning not in TUNINGS:
        raise unknown("tuning", tuning, TUNINGS)
    spread, smooth = central_spread(convex_domain(problem)), tuning == "smooth" and problem.smoothness < math.inf
    constant = problem.smoothness if smooth else lipschitz_bound(problem)
    return linear_tradeoff(problem, leader)._replace(smooth=smooth, constant=constant, spread=spread)


class SahaTewari(BarrierAgent):
    """Saha–Tewari: SCRiBLe on a shrunken ellipsoid. For smooth or Lipschitz convex losses.

    It needs the horizon, a bound on the losses, and β or L. The lecture gives no η or δ: these minimise
    bias·T + η(dC/δ)²T + V/η, with η at most SCRiBLe's and 2dCη ≤ δ ≤ 1, so that linear losses give SCRiBLe.

    Args:
        step: Multiplies η.
        radius: Multiplies δ, up to 1.
        exact: Solve for the leader, in place of one damped Newton step a round.
        tuning: "smooth" for T^(2/3), or "lipschitz" for T^(3/4), which is also used where β is infinite.
        lazy: Whether to reuse the Hessian's factorisation on a polytope. The default does from 10 dimensions up.
    """

    kernels = Kernels(act, observe)
    search_space = WIDER_SEARCH

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        step: float = 1.0,
        radius: float = 1.0,
        exact: bool = False,
        tuning: str = "smooth",
        lazy: bool | None = None,
    ) -> None:
        self.tuning = tuning
        super().__init__(problem, rng, step, radius, exact, lazy)

    def first_state(self, problem: Problem, leader: Leader) -> ScribleState:
        self._tradeoff = saha_tewari_tradeoff(problem, leader, self.tuning)
        eta, delta = balance(self._tradeoff, problem.domain.rank * loss_bound(problem))
        return ScribleState(leader, self.step * eta, min(self.radius * delta, 1.0))

    def theorem(self) -> float | None:
        problem, state = self.problem, self.state
        if postpones(state.leader):
            return None
        reach = state.delta * largest_spread(problem.domain)
        bias = problem.smoothness * reach**2 if self._tradeoff.smooth else problem.lipschitz * reach
        return leader_bound(problem, state, 1, bias * plays(problem))
