"""AdaBCO-Lipschitz: Algorithm 3 of Mohri and Yang (2016). `now.memory` is the sum in its line 6."""

import math

from bco_gym.agent import Problem
from bco_gym.numerics.jit import kernel

from .adabco import AdaBCOSkeleton
from .step_rules import Round, StepRule, capped_step, known_lipschitz, lipschitz_bias, no_guarantee, stable_radius
from .tradeoffs import lipschitz_cost, lipschitz_radius


@kernel
def printed_term(now: Round) -> float:
    """In units of C, without which the play would depend on the losses' scale."""
    return 2.0 * math.pow(2.0 * known_lipschitz(now) / now.C * now.spread * now.d**2, 1 / 3)


@kernel
def printed_eta(now: Round) -> float:
    """Line 6."""
    return math.pow(0.5 * now.V / (now.memory + printed_term(now)), 3 / 4) / now.C


@kernel
def printed_delta(now: Round) -> float:
    """Line 8."""
    now.memory += printed_term(now)
    return lipschitz_radius(now.eta, now.d * now.C, known_lipschitz(now), now.spread)


@kernel
def repaired_eta(now: Round) -> float:
    cost = lipschitz_cost(now.d * now.C, known_lipschitz(now), now.spread)
    return capped_step(now, math.pow(now.V / (now.memory + cost), 3 / 4))


@kernel
def repaired_delta(now: Round) -> float:
    now.memory += lipschitz_cost(now.d * now.C, known_lipschitz(now), now.spread)
    return stable_radius(now, lipschitz_radius(now.eta, now.d * now.C, known_lipschitz(now), now.spread))


class AdaBCOLipschitz(AdaBCOSkeleton):
    """AdaBCO for Lipschitz losses: η and δ adapt to each round's slope and curvature.

    It needs a bound on the losses, but no horizon. Where L_t is infinite it uses 2C/R and claims no bound.
    Beyond AdaBCO's shared departures, η_t ≤ √(V/t)/(dC) and δ_t ≥ 2dC·η_{t−1}; the sum in line 6 has the power
    2/3 that balances bias and variance, not 1/3; and m replaces tr(B)/d, which does not bound E‖Bu‖.

    Args:
        step, radius: Multiply η and δ.
        hints: Whether to ask for each round's Q_t and L_t, or to use the problem's constants.
        exact: Solve for the leader, as printed, or else take one damped Newton step a round.
        printed: Leave out those four repairs, and with them the bound. tr(B) takes an eigendecomposition.
        lazy: Whether to reuse the Hessian's factorisation on a polytope. The default does from 10 dimensions up.
    """

    rules = (
        StepRule(repaired_eta, repaired_delta, lipschitz_bias),
        StepRule(printed_eta, printed_delta, no_guarantee, by_trace=True),
    )

    def needs_lipschitz(self, problem: Problem) -> bool:
        return True
