"""Flaxman, Kalai and McMahan (2005), "Online convex optimization in the bandit setting"."""

from typing import NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.compiled_agent import ticket_kernels
from bco_gym.numerics.jit import kernel

from ..requirements import plays
from .descent import Descent, GradientAgent, descend, descent_bound, explore, flaxman_tuning, new_descent


class FKMState(NamedTuple):
    descent: Descent
    eta: float


@kernel
def tell(state: FKMState, slot: int, loss: float) -> None:
    descend(state.descent.offset, state.descent, slot, state.eta, loss)


class FKM(GradientAgent):
    """Flaxman–Kalai–McMahan: gradient descent on a one-point estimate. For Lipschitz convex losses.

    It needs the horizon, C and L. Shrinking the domain is charged at LR·δ/r a round, and δ is capped.

    Args:
        step: Multiplies η.
        radius: Multiplies δ, to which η is proportional.
    """

    kernels = ticket_kernels(explore, tell)
    covers = frozenset({"queries", "delay", "jitter"})
    reach = 1  # the most that it descends on, in units of C

    def __init__(self, problem: Problem, rng: np.random.Generator, step: float = 1.0, radius: float = 1.0) -> None:
        eta, delta = flaxman_tuning(problem, step, radius)
        super().__init__(problem, FKMState(new_descent(problem.domain, rng, delta), eta))

    def theorem(self) -> float:
        problem, descent = self.problem, self.state.descent
        size = descent.gain * self.reach * problem.bound
        return descent_bound(problem, plays(problem), self.state.eta, descent.delta, size) / problem.queries
