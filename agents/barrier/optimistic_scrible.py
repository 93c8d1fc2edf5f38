"""Optimistic SCRiBLe: Rakhlin and Sridharan (2013), "Online learning with predictable sequences"."""

import math
from typing import NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.compiled_agent import Kernels
from bco_gym.inputs import Array
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import add_scaled, cell, dot, set_scaled

from ..requirements import loss_bound, plays
from .leader import BarrierAgent, Leader, add_estimate, barrier_range, follow, perturb


class OptimisticState(NamedTuple):
    leader: Leader  # its estimates hold Σℓ̂ + M_t
    slope: Array  # M_t
    level: Array  # the loss predicted at the leader
    t: Array
    squares: Array  # Σ(d·residual/δ)²
    spent: Array  # the sum in the regret bound
    eta: Array
    scale: float  # η = scale/√squares
    delta: float


@kernel
def act(state: OptimisticState, x: Array) -> None:
    perturb(x, state.leader, state.delta)


@kernel
def observe(state: OptimisticState, loss: float) -> None:
    leader, d, eta = state.leader, state.slope.size, state.eta[0]
    residual = loss - state.level[0] - (dot(state.slope, leader.scratch) - dot(state.slope, leader.point))
    add_estimate(leader, residual, state.delta)  # with the M_t already there, this adds ℓ̂_t

    state.t[0] += 1.0
    state.level[0] += residual / math.sqrt(state.t[0])
    set_scaled(state.slope, 1.0 / (state.t[0] + d / state.delta**2), leader.estimates)
    add_scaled(leader.estimates, 1.0, state.slope)

    local_norm = d * abs(residual) / state.delta
    longest = leader.anchor.staleness * local_norm
    state.spent[0] += 2.0 * eta * longest**2 if eta * longest <= 0.9 else math.inf
    state.squares[0] += local_norm**2
    state.eta[0] = min(eta, state.scale / math.sqrt(state.squares[0]))
    follow(leader, None, state.eta[0])


class OptimisticScrible(BarrierAgent):
    """SCRiBLe on what a running prediction of the loss leaves unexplained. For linear losses.

    It needs the horizon and a bound on the losses, and claims no bound on other convex losses. The paper
    leaves the hint M_t open: here it is the mean of the past estimates and d/δ² zeros, with a running level
    for offsets. In place of the doubling trick, η_t = min(δ/(4dC), √(V/(2Σ(d·residual/δ)²))). Sampling is on
    the sphere.

    Args:
        step: Multiplies η.
        radius: δ, the share of the Dikin ellipsoid that it plays on. Above 1 it counts as 1.
        exact: Solve for the leader, in place of one damped Newton step a round.
        lazy: Whether to reuse the Hessian's factorisation on a polytope. The default does from 10 dimensions up.
    """

    kernels = Kernels(act, observe)

    def first_state(self, problem: Problem, leader: Leader) -> OptimisticState:
        domain, step, delta = problem.domain, self.step, min(self.radius, 1.0)
        return OptimisticState(
            leader,
            slope=np.zeros(domain.rank),
            level=cell(),
            t=cell(),
            squares=cell(),
            spent=cell(),
            eta=cell(step * delta / (4 * leader.anchor.staleness * domain.rank * loss_bound(problem))),
            scale=step * math.sqrt(barrier_range(domain, plays(problem)) / 2),
            delta=delta,
        )

    def theorem(self) -> float | None:
        """2C + V/η_T + 2Ση_{t−1}(κd·residual/δ)² on this run. Its mean over runs bounds the mean regret."""
        problem, state = self.problem, self.state
        if not (problem.linear and state.t[0] and state.spent[0] < math.inf):
            return None
        penalty = barrier_range(problem.domain, plays(problem)) / state.eta[0]
        unseen = state.t[0] < plays(problem)  # the last loss of a pooled copy never comes
        return float(2 * problem.bound * (1 + unseen) + penalty + state.spent[0]) / problem.queries
