"""Exp3: Auer, Cesa-Bianchi, Freund and Schapire (2002). It is Exp2 on the unit vectors."""

import math
from typing import NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.compiled_agent import Kernels
from bco_gym.inputs import Array, positive
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import copy, total
from bco_gym.numerics.softmin import soft_minimum

from ..requirements import plays
from .arms import ArmLearner, ArmTable, estimate, new_arms, pull


class Exp3State(NamedTuple):
    arms: ArmTable
    costs: Array  # η·Σℓ̂, shifted so that the weights are exp(−costs)
    eta: float
    gamma: float  # zero but for Exp3-IX


@kernel
def observe(state: Exp3State, loss: float) -> None:
    arms, costs, pulled = state.arms, state.costs, state.arms.pulled[0]
    costs[pulled] += state.eta * estimate(arms, loss, state.gamma)
    arms.weights[pulled] = math.exp(-costs[pulled])
    arms.mass[0] = total(arms.weights)
    if not 0.01 < arms.mass[0] < 100.0:  # only now and then are all K exponentials needed
        copy(arms.weights, costs)
        shift, arms.mass[0] = soft_minimum(arms.weights), 1.0
        for i in range(costs.size):
            costs[i] -= shift


class Exp3(ArmLearner):
    """Exp3: exponential weights that treat the actions as unrelated arms. For finite sets.

    It plays any finite set that can be listed, and the vertices of a polytope if losses are linear. With K
    arms and T rounds, η = √(2 ln K/(KT)). Losses are moved from [−C, C] to [0, 1]; the estimates are then
    never negative, so it needs none of Exp2's forced exploration.

    Args:
        step: Multiplies η. The bound covers any value.
    """

    kernels = Kernels(pull, observe)

    def __init__(self, problem: Problem, rng: np.random.Generator, step: float = 1.0) -> None:
        step, rounds, arms = positive("step", step), plays(problem), new_arms(problem, rng)
        k = len(arms.points)
        eta = step * math.sqrt(2 * math.log(k) / (k * rounds))
        super().__init__(problem, Exp3State(arms, np.full(k, math.log(k)), eta, 0.0))

    def theorem(self) -> float:
        """2C·(ln K/η + ηKT/2)."""
        k, eta = self.state.costs.size, self.state.eta
        return self._in_loss_units(math.log(k) / eta + eta * k * plays(self.problem) / 2)
