"""Tsallis-INF: Zimmert and Seldin (2021), with α = ½ and importance-weighted estimates."""

import math
from typing import NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.compiled_agent import Kernels
from bco_gym.inputs import Array, positive
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import cell, dot, set_inverse, set_product, set_scaled, smallest

from ..requirements import plays
from .arms import ArmLearner, ArmTable, estimate, new_arms, pull

_NEWTON_STEPS = 50  # a safeguard: from the last round's z, two or three suffice


class TsallisState(NamedTuple):
    arms: ArmTable
    gaps: Array  # L̂ − z, which stays accurate for the leading arm however large L̂ grows
    roots: Array  # √p
    t: Array
    step: float


@kernel
def normalise(state: TsallisState, eta: float) -> None:
    """Find the z for which p = 4/(η(L̂ − z))² sums to 1, by Newton's method on the nearly linear (Σp)^(−½)."""
    gaps, roots, p = state.gaps, state.roots, state.arms.weights
    move = 0.0
    for _ in range(_NEWTON_STEPS):
        least = smallest(gaps)
        new_least = max(least - move, 2.0 / eta)  # no probability is above 1
        for i in range(gaps.size):
            gaps[i] = (gaps[i] - least) + new_least
        set_inverse(roots, gaps)
        set_scaled(roots, 2.0 / eta, roots)
        set_product(p, roots, roots)
        mass = state.arms.mass[0] = dot(roots, roots)
        if abs(mass - 1.0) < 1e-10:
            break
        move = 2.0 * mass * (1.0 - math.sqrt(mass)) / (eta * dot(p, roots))


@kernel
def observe(state: TsallisState, loss: float) -> None:
    state.gaps[state.arms.pulled[0]] += estimate(state.arms, loss, 0.0)
    state.t[0] += 1.0
    normalise(state, 2.0 * state.step / math.sqrt(state.t[0]))


class TsallisINF(ArmLearner):
    """Tsallis-INF: √T regret on unrelated arms, and logarithmic if they are stochastic. For finite sets.

    It follows the leader regularised by −4Σ√p/η, with η = 2/√t, and so needs no horizon. It plays any finite
    set that can be listed, and the vertices of a polytope if losses are linear. Losses are moved from [−C, C]
    to [0, 1].

    Args:
        step: Multiplies η. The bound covers any value.
    """

    kernels = Kernels(pull, observe)

    def __init__(self, problem: Problem, rng: np.random.Generator, step: float = 1.0) -> None:
        step, arms = positive("step", step), new_arms(problem, rng)
        roots = np.sqrt(arms.weights)
        super().__init__(problem, TsallisState(arms, 1 / (step * roots), roots, cell(1.0), step))

    def theorem(self) -> float | None:
        """2C·(penalty + stability): 4√K/η_T and Σ η_t√K/2, each 2√(KT) at the default step."""
        if self.problem.horizon is None:
            return None
        k, step = self.state.gaps.size, self.state.step
        return self._in_loss_units(2 * math.sqrt(k * plays(self.problem)) * (1 / step + step))
