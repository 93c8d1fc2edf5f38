"""The online Newton method of Lattimore and György (2023), extended to constrained domains."""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.compiled_agent import CompiledAgent, Kernels
from bco_gym.domains.barrier import Barrier, embed, gauge
from bco_gym.inputs import Array, positive
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import add_scaled, cell, dot, set_scaled

from ..gaussian import Gaussian, draw, mean_reach, new_gaussian, stretch
from ..requirements import convex_domain, loss_bound, needs_barrier, plays


class OnlineNewtonState(NamedTuple):
    barrier: Barrier
    gaussian: Gaussian  # N(μ, P⁻¹), in the barrier's coordinates
    overshoot: Array  # π = max(1, gauge(X))
    previous: Array  # Y_{t−1}
    eta: float
    bound: float
    wall: float  # M


@kernel
def act(state: OnlineNewtonState, x: Array) -> None:
    gaussian = state.gaussian
    draw(gaussian, gaussian.mean, gaussian.axes, 1.0)
    state.overshoot[0] = max(1.0, gauge(state.barrier, gaussian.sample) * (1.0 + 1e-9))
    set_scaled(gaussian.sample, 1.0 / state.overshoot[0], gaussian.sample)
    embed(x, state.barrier, gaussian.sample)


@kernel
def observe(state: OnlineNewtonState, loss: float) -> None:
    gaussian, overshoot = state.gaussian, state.overshoot[0]
    extended = overshoot * loss / state.bound + state.wall * (overshoot - 1.0)
    difference, state.previous[0] = extended - state.previous[0], extended
    add_scaled(gaussian.mean, -state.eta * difference, gaussian.step)  # μ −= ηP⁻¹Dv
    set_scaled(gaussian.mean, 1.0 / max(1.0, gauge(state.barrier, gaussian.mean)), gaussian.mean)
    # P += c(vvᵀ − P) multiplies P by 1 − c, and by 1 − c + c‖u‖² along the draw.
    square = dot(gaussian.normal, gaussian.normal)
    limit = 0.5 / max(square, 1.0)
    c = min(max(state.eta * difference / (4.0 * gaussian.normal.size), -limit), limit)
    if overshoot > 3.0:
        stretch(gaussian, 0.5, 1.0)
    else:
        stretch(gaussian, 1.0 / math.sqrt(1.0 + c * square / (1.0 - c)), 1.0 / math.sqrt(1.0 - c))


class OnlineNewton(CompiledAgent):
    """Online Newton: a Gaussian whose precision gathers estimates of the Hessian. For stochastic convex losses.

    With X ~ N(μ, P⁻¹), D = Y_t − Y_{t−1} and v = P(X − μ), it sets P += (ηλ/4)·D·(vvᵀ − P) and μ −= ηP⁻¹Dv,
    from P = (d/r)²I, with λ = 1/d and η = √(d/T)/(1 + r/d). It needs the horizon and a bound C on the losses.

    The paper's problem has no constraints, so its theorem does not apply and no bound is claimed. Departures:

    - It plays X/π, where π = max(1, gauge(X)), and learns from Y = π·f(X/π) + M(π − 1). That extension is
      convex for M = C + LR, which is capped at 3C. Extending the loss by the gauge follows Fokkema, van der Hoeven,
      Lattimore and Mayo (2024). Their restarts, which give a bound against an adversary, are left out.
    - It works in rounded coordinates, in which r is the domain's mean half-width and the unit of length.
    - μ is drawn back into the domain along its ray. A step that would more than halve P in some direction is
      shortened, and a draw with π > 3 narrows the Gaussian along it, so that no step size makes it diverge.

    Args:
        step: Multiplies η.
        radius: Multiplies the first standard deviation.
    """

    kernels = Kernels(act, observe)
    search_space: ClassVar[dict[str, Any]] = {"step": (0.03, 30.0), "radius": (0.1, 10.0)}

    def __init__(self, problem: Problem, rng: np.random.Generator, step: float = 1.0, radius: float = 1.0) -> None:
        domain, rounds, bound = convex_domain(problem), plays(problem), loss_bound(problem)
        needs_barrier(domain)
        d = domain.rank
        rounding = np.array([domain.local(domain.center + axis) for axis in domain.rounding.T])
        gaussian = new_gaussian(np.zeros(d), positive("radius", radius) * mean_reach(domain, rng) / d * rounding, rng)
        eta = positive("step", step) * min(math.sqrt(d / rounds) / (1 + 1 / d), 0.5)
        wall = min(1 + problem.lipschitz * domain.radius / bound, 3.0)
        super().__init__(
            problem, OnlineNewtonState(domain.compiled_barrier(), gaussian, cell(1), cell(), eta, bound, wall)
        )

    @property
    def point(self) -> Array:
        """μ"""
        return np.asarray(self.problem.domain.center + self.state.gaussian.mean @ self.problem.domain.axes)
