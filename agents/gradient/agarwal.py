"""Agarwal, Dekel and Xiao (2010): Flaxman's estimate, with the steps that strong convexity allows."""

import math
from typing import NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.compiled_agent import ticket_kernels
from bco_gym.inputs import Array, positive
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import cell

from ..requirements import loss_bound, plays
from .descent import Descent, GradientAgent, bias_slope, descend, explore, feasible_radius, flaxman_tuning, new_descent


class AgarwalState(NamedTuple):
    descent: Descent
    inverse_eta: Array
    growth: float  # of 1/η, each round


@kernel
def tell(state: AgarwalState, slot: int, loss: float) -> None:
    state.inverse_eta[0] += state.growth
    descend(state.descent.offset, state.descent, slot, 1.0 / state.inverse_eta[0], loss)


class Agarwal(GradientAgent):
    """Agarwal–Dekel–Xiao: one-point descent with steps 1/(σt). For Lipschitz, strongly convex losses.

    It needs the horizon, C and L. δ ∝ T^(−1/3) minimises the bound below. With σ = 0 it plays as `fkm` does,
    and claims no bound. Under delay t also counts the plays in flight, so that stale steps do not overshoot.

    Args:
        step: Multiplies η.
        radius: Multiplies δ.
    """

    kernels = ticket_kernels(explore, tell)

    def __init__(self, problem: Problem, rng: np.random.Generator, step: float = 1.0, radius: float = 1.0) -> None:
        eta, delta = flaxman_tuning(problem, step, radius)
        domain, rounds, sigma = problem.domain, plays(problem), problem.strong_convexity
        if sigma and problem.lipschitz:
            variance = (domain.rank * loss_bound(problem)) ** 2 * (1 + math.log(rounds)) / sigma
            delta = feasible_radius(domain, (variance / (bias_slope(problem) * rounds)) ** (1 / 3), radius)
        growth = sigma / positive("step", step)
        inverse_eta = cell(growth * problem.mean_delay if sigma else 1 / eta)
        super().__init__(problem, AgarwalState(new_descent(domain, rng, delta), inverse_eta, growth))

    def theorem(self) -> float | None:
        """(dC/δ)²(1 + ln T)/(2σ) + L(3 + R/r)δT. A step above 1 acts as a smaller σ."""
        problem, descent, growth = self.problem, self.state.descent, self.state.growth
        if not 0 < growth <= problem.strong_convexity:
            return None
        rounds = plays(problem)
        variance = (descent.gain * problem.bound) ** 2 * (1 + math.log(rounds)) / (2 * growth)
        return float(variance + bias_slope(problem) * descent.delta * rounds) / problem.queries
