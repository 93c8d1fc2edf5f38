"""AdaBCO-Smooth: Algorithm 2 of Mohri and Yang (2016). `now.memory` is the sum in its line 6."""

import math

from bco_gym.agent import Problem
from bco_gym.numerics.jit import kernel

from .adabco import AdaBCOSkeleton
from .step_rules import Round, StepRule, capped_step, known_lipschitz, no_guarantee, smooth_bias, stable_radius
from .tradeoffs import smooth_cost, smooth_radius


@kernel
def beta(now: Round) -> float:
    return now.smoothness if now.smoothness < math.inf else known_lipschitz(now) / now.R


@kernel
def printed_eta(now: Round) -> float:
    """Line 6."""
    return math.pow(now.V / (now.memory + smooth_cost(now.d * now.C, beta(now), now.spread)), 2 / 3)


@kernel
def printed_delta(now: Round) -> float:
    """Line 8."""
    now.memory += smooth_cost(now.d * now.C, beta(now), now.spread)
    return smooth_radius(now.eta, now.d * now.C, beta(now), now.spread)


@kernel
def repaired_eta(now: Round) -> float:
    return capped_step(now, printed_eta(now))


@kernel
def repaired_delta(now: Round) -> float:
    return stable_radius(now, printed_delta(now))


class AdaBCOSmooth(AdaBCOSkeleton):
    """AdaBCO for smooth losses: η and δ adapt to each round's smoothness and curvature.

    It needs a bound on the losses, but no horizon. Where β_t is infinite it uses L_t/R and claims no bound.
    Beyond AdaBCO's shared departures, η_t ≤ √(V/t)/(dC) and δ_t ≥ 2dC·η_{t−1}: the proof needs both.

    Args:
        step, radius: Multiply η and δ.
        hints: Whether to ask for each round's Q_t and β_t, or to use the problem's constants.
        exact: Solve for the leader, as printed, or else take one damped Newton step a round.
        printed: Leave out those two repairs, and with them the bound.
        lazy: Whether to reuse the Hessian's factorisation on a polytope. The default does from 10 dimensions up.
    """

    rules = StepRule(repaired_eta, repaired_delta, smooth_bias), StepRule(printed_eta, printed_delta, no_guarantee)

    def needs_lipschitz(self, problem: Problem) -> bool:
        return problem.smoothness == math.inf
