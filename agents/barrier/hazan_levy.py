"""Hazan and Levy (2014), "Bandit convex optimization: towards tight bounds".

It is AdaBCO's round with δ = 1, Q_t = σI and a constant η.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from bco_gym.agent import Problem
from bco_gym.compiled_agent import Kernels
from bco_gym.inputs import Array
from bco_gym.numerics.jit import kernel

from ..requirements import loss_bound, plays
from .curvature import CurvatureSum, add_identity, new_curvature_sum
from .leader import BarrierAgent, Leader, add_estimate, factor_with, follow, is_factored_with, perturb
from .scrible import leader_bound


class HazanLevyState(NamedTuple):
    leader: Leader
    curvature: CurvatureSum
    sigma: float
    eta: float
    delta: float


@kernel
def act(state: HazanLevyState, x: Array) -> None:
    leader = state.leader
    add_identity(state.curvature, state.sigma, leader.factor.dense, leader.estimates, leader.point)
    if not is_factored_with(leader, state.curvature, state.eta):
        factor_with(leader, state.curvature, state.eta)
    perturb(x, leader, state.delta)


@kernel
def observe(state: HazanLevyState, loss: float) -> None:
    add_estimate(state.leader, loss, state.delta)
    follow(state.leader, state.curvature, state.eta)


@dataclass(eq=False, repr=False)
class HazanLevy(BarrierAgent):
    """Hazan–Levy: an ellipsoid that shrinks as curvature adds up. For smooth, strongly convex losses.

    It needs the horizon and a bound on the losses. η = √((ν + 2β/σ)·ln T/(2d²C²T)), at most 1/(2dC).
    Where β/σ is infinite it drops that term and claims no bound; with σ = 0 it is then SCRiBLe.

    Args:
        step: Multiplies η.
        radius: δ, the share of the ellipsoid that it plays on. Above 1 it counts as 1.
        exact: Solve for the leader, as printed, or else take one damped Newton step a round.
        lazy: Whether to reuse the Hessian's factorisation on a polytope. The default does from 10 dimensions up.
    """

    exact: bool = True

    kernels = Kernels(act, observe)

    def first_state(self, problem: Problem, leader: Leader) -> HazanLevyState:
        domain, rounds = problem.domain, plays(problem)
        beta, sigma = problem.smoothness, problem.strong_convexity
        self._condition = beta / sigma if sigma else math.inf if beta else 0.0
        weight = domain.nu + (2 * self._condition if self._condition < math.inf else 0.0)
        rate = min(0.5 / leader.anchor.staleness, math.sqrt(weight * math.log(max(rounds, 2)) / (2 * rounds)))
        eta = self.step * rate / (domain.rank * loss_bound(problem))
        return HazanLevyState(leader, new_curvature_sum(domain, leader.barrier), sigma, eta, min(self.radius, 1.0))

    def theorem(self) -> float | None:
        """Round t's bias is βδ²m², and m² ≤ 1/(ησt)."""
        eta, delta = self.state.eta, self.state.delta
        bias = self._condition * delta**2 * (1 + math.log(plays(self.problem))) / eta
        return leader_bound(self.problem, self.state, 1, bias) if bias < math.inf else None
