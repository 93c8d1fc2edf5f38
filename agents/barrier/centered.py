"""SCRiBLe, Saha–Tewari and AdaBCO on the loss minus its running mean, with steps scaled to what is left.

The papers' steps allow for estimates of size dC/δ. Here the residuals' root mean square takes the place of C in every
formula for η and δ. A residual may be larger than that, which the proofs do not allow, so no bound is claimed.
"""

from typing import NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.compiled_agent import Kernels
from bco_gym.inputs import Array
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import cell

from ..requirements import loss_bound
from ..running_mean import RunningMean, new_running_mean, track, typical_residual
from .adabco import AdaBCOSkeleton
from .adabco_lipschitz import AdaBCOLipschitz
from .adabco_smooth import AdaBCOSmooth
from .leader import WIDER_SEARCH, BarrierAgent, Leader, learn
from .saha_tewari import saha_tewari_tradeoff
from .scrible import Vertices, explore, vertices_of
from .tradeoffs import Tradeoff, balance, linear_tradeoff


class CenteredLeaderState(NamedTuple):
    leader: Leader
    baseline: RunningMean
    tradeoff: Tradeoff
    delta: Array
    step: float
    radius: float
    vertices: Vertices | None


@kernel
def act(state: CenteredLeaderState, x: Array) -> None:
    explore(x, state.leader, state.delta[0], state.vertices, None)


@kernel
def observe(state: CenteredLeaderState, loss: float) -> None:
    leader, residual = state.leader, track(state.baseline, loss)
    eta, delta = balance(state.tradeoff, leader.point.size * typical_residual(state.baseline))
    learn(leader, residual, state.delta[0], state.step * eta)
    state.delta[0] = min(state.radius * delta, 1.0)


class CenteredScrible(BarrierAgent):
    """SCRiBLe on the loss minus its running mean, with its step scaled to what is left. For linear losses.

    Args:
        step, radius, exact, lazy: As for `scrible`.
    """

    kernels = Kernels(act, observe)
    plays_vertices = True

    def first_state(self, problem: Problem, leader: Leader) -> CenteredLeaderState:
        tradeoff, options = self.tradeoff(problem, leader), (self.step, self.radius, vertices_of(problem.domain))
        delta = min(self.radius * balance(tradeoff, problem.domain.rank * loss_bound(problem))[1], 1.0)
        return CenteredLeaderState(leader, new_running_mean(problem), tradeoff, cell(delta), *options)

    def tradeoff(self, problem: Problem, leader: Leader) -> Tradeoff:
        return linear_tradeoff(problem, leader)


class CenteredSahaTewari(CenteredScrible):
    """Saha–Tewari on the loss minus its running mean, with η and δ scaled to what is left. For convex losses.

    Args:
        step, radius, exact, lazy: As for `saha-tewari`.
    """

    search_space = WIDER_SEARCH

    def tradeoff(self, problem: Problem, leader: Leader) -> Tradeoff:
        return saha_tewari_tradeoff(problem, leader, "smooth")


class CenteredAdaBCO(AdaBCOSkeleton):
    """No paper prints these, so they take no `printed`."""

    centered = True

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        step: float = 1.0,
        radius: float = 1.0,
        hints: bool = True,
        exact: bool = True,
        lazy: bool | None = None,
    ) -> None:
        super().__init__(problem, rng, step, radius, hints, exact, lazy=lazy)


class CenteredAdaBCOSmooth(CenteredAdaBCO, AdaBCOSmooth):
    """AdaBCO-Smooth on the loss minus its running mean, with η and δ scaled to what is left.

    Args:
        step, radius, hints, exact, lazy: As for `adabco-smooth`.
    """


class CenteredAdaBCOLipschitz(CenteredAdaBCO, AdaBCOLipschitz):
    """AdaBCO-Lipschitz on the loss minus its running mean, with η and δ scaled to what is left.

    Args:
        step, radius, hints, exact, lazy: As for `adabco-lipschitz`.
    """
