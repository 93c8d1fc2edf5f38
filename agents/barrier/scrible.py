"""SCRiBLe: Abernethy, Hazan and Rakhlin (2008), as Algorithm 2 of Luo's lecture 9."""

import math
from typing import Any, NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.compiled_agent import Kernels
from bco_gym.domains import Domain
from bco_gym.domains.region import Region
from bco_gym.domains.sampler import random_action
from bco_gym.inputs import Array, unknown
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import set_scaled
from bco_gym.numerics.sampling import uniform

from ..requirements import convex_domain, loss_bound, plays
from .leader import BarrierAgent, Leader, displace, find_semi_axes, learn, new_semi_axes, perturb, postpones
from .tradeoffs import balance, linear_tradeoff

SAMPLINGS = ("sphere", "eigenbasis")


class Vertices(NamedTuple):
    """For a finite set, which is played by a random vertex with a given mean."""

    region: Region
    mean: Array


class ScribleState(NamedTuple):
    leader: Leader
    eta: float
    delta: float
    vertices: Vertices | None = None
    semi_axes: Array | None = None  # for sampling="eigenbasis"


def vertices_of(domain: Domain) -> Vertices | None:
    return Vertices(domain.compiled_region(), np.zeros(domain.dim)) if domain.finite else None


@kernel
def explore(x: Array, leader: Leader, delta: float, vertices: Vertices | None, semi_axes: Array | None) -> None:
    if semi_axes is not None:
        find_semi_axes(semi_axes, leader)
        end = int(uniform(leader.stream) * 2 * leader.point.size)
        set_scaled(leader.direction, 1.0 - 2.0 * (end % 2), semi_axes[end // 2, x.size :])
        displace(x, leader, delta)
    elif vertices is not None:
        perturb(vertices.mean, leader, delta)
        random_action(x, vertices.region, vertices.mean, leader.stream)
    else:
        perturb(x, leader, delta)


@kernel
def act(state: ScribleState, x: Array) -> None:
    explore(x, state.leader, state.delta, state.vertices, state.semi_axes)


@kernel
def observe(state: ScribleState, loss: float) -> None:
    learn(state.leader, loss, state.delta, state.eta)


def leader_bound(problem: Problem, state: Any, stability: float, bias: float) -> float | None:
    """2C + ν·ln(T + 1)/η + stability·η(κdC/δ)²T + bias, provided that 2κdCη ≤ δ."""
    domain, rounds, eta = problem.domain, plays(problem), float(state.eta)
    size: float = state.leader.anchor.staleness * domain.rank * problem.bound / state.delta
    if 2 * eta * size > 1 + 1e-12:
        return None
    penalty = 2 * problem.bound + domain.nu * math.log(rounds + 1) / eta
    return (penalty + stability * eta * size**2 * rounds + bias) / problem.queries


class Scrible(BarrierAgent):
    """SCRiBLe: follows the barrier-regularised leader, exploring its Dikin ellipsoid. For linear losses.

    It needs the horizon and a bound on the losses. On other convex losses it still plays, but claims no bound.
    On a hypercube, m-sets or paths it plays a random vertex with that mean (the lecture's Question 1).

    Args:
        step: Multiplies η.
        radius: δ, the share of the Dikin ellipsoid that it plays on. Above 1 it counts as 1.
        exact: Solve for the leader, in place of the lecture's one damped Newton step a round.
        sampling: "sphere" as in the lecture, or "eigenbasis" for the original's 2d ends of the axes.
        lazy: Whether to reuse the Hessian's factorisation on a polytope. The default does from 10 dimensions up.
    """

    kernels = Kernels(act, observe)
    plays_vertices = True

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        step: float = 1.0,
        radius: float = 1.0,
        exact: bool = False,
        sampling: str = "sphere",
        lazy: bool | None = None,
    ) -> None:
        self.sampling = sampling
        super().__init__(problem, rng, step, radius, exact, lazy)

    def first_state(self, problem: Problem, leader: Leader) -> ScribleState:
        if self.sampling not in SAMPLINGS:
            raise unknown("sampling", self.sampling, SAMPLINGS)
        eta, _ = balance(linear_tradeoff(problem, leader), problem.domain.rank * loss_bound(problem))
        semi_axes = new_semi_axes(convex_domain(problem)) if self.sampling == "eigenbasis" else None
        return ScribleState(leader, self.step * eta, min(self.radius, 1.0), vertices_of(problem.domain), semi_axes)

    def theorem(self) -> float | None:
        """The lecture's Theorem 2."""
        if not self.problem.linear or postpones(self.state.leader):
            return None
        return leader_bound(self.problem, self.state, 2, 0)
