"""Zinkevich (2003), "Online convex programming and generalized infinitesimal gradient ascent"."""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.compiled_agent import CompiledAgent, Extras, ticket_kernels
from bco_gym.domains.region import POLYTOPE, Region, project_near_last
from bco_gym.inputs import Array, positive
from bco_gym.numerics.active_set import WarmStart, new_warm_start
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import add_scaled, cell, copy, move_towards, norm

from ..requirements import convex_domain, plays


class OGDState(NamedTuple):
    region: Region
    warm_start: WarmStart
    x: Array
    gradient: Array
    t: Array
    lipschitz: Array  # L; if it is not declared, the longest gradient so far
    measures: bool  # whether it is not
    reach: float  # η_t·L·√t
    growth: float  # of 1/η each round, in place of that if it is positive
    in_flight: float


@kernel
def ask(state: OGDState, slot: int, x: Array) -> None:
    copy(x, state.x)


@kernel
def receive(state: OGDState, extras: Extras) -> None:
    copy(state.gradient, extras.gradient)


@kernel
def tell(state: OGDState, slot: int, loss: float) -> None:
    """x = Π(x − η_t·∇f_t)"""
    state.t[0] += 1.0
    if state.measures:
        state.lipschitz[0] = max(state.lipschitz[0], norm(state.gradient))
    if state.growth:
        add_scaled(state.x, -1.0 / (state.growth * (state.t[0] + state.in_flight)), state.gradient)
    elif state.lipschitz[0]:
        add_scaled(state.x, -state.reach / (state.lipschitz[0] * math.sqrt(state.t[0])), state.gradient)
    project_near_last(state.x, state.region, state.warm_start)
    if state.region.kind == POLYTOPE:  # so that its rounding leaves the play inside
        move_towards(state.x, state.region.center, 1.0 - 1e-11)


class OGD(CompiledAgent):
    """Online gradient descent. It is told each gradient, so it shows what full information would give.

    η_t = D/(L√(2t)) for the diameter D = 2R, or 1/(σt) on strongly convex losses (Hazan, Agarwal and Kale, 2007)
    unless σ is so small that its bound is the larger. Under a delay of up to k, the first step is divided by
    √(1 + 2k), and in the second t also counts the plays in flight. It needs no constant.

    Args:
        step: Multiplies η.
    """

    kernels = ticket_kernels(ask, tell)._replace(receive=receive)
    wants_gradient = True
    search_space: ClassVar[dict[str, Any]] = {"step": (0.03, 30.0)}
    covers = frozenset({"queries", "noise", "tails", "delay", "jitter", "reactive"})

    def __init__(self, problem: Problem, rng: np.random.Generator, step: float = 1.0) -> None:
        domain, step, measures = convex_domain(problem), positive("step", step), problem.lipschitz == math.inf
        reach = 2 * domain.radius / math.sqrt(2 + 4 * problem.longest_delay)
        unknown = measures or problem.horizon is None
        strong = unknown or _strongly_convex_bound(problem, problem.strong_convexity) < _convex_bound(problem, reach)
        vectors = domain.center.copy(), np.zeros(domain.dim)
        steps = step * reach, strong * problem.strong_convexity / step, problem.mean_delay
        lipschitz = cell(0.0 if measures else problem.lipschitz)
        region = domain.compiled_region()
        state = OGDState(region, new_warm_start(region.facets), *vectors, cell(), lipschitz, measures, *steps)
        super().__init__(problem, state)

    @property
    def point(self) -> Array:
        return np.array(self.state.x)

    def theorem(self) -> float | None:
        problem, state = self.problem, self.state
        if state.measures or problem.horizon is None:
            return None
        if not state.growth:
            return _convex_bound(problem, state.reach)
        proved = state.growth <= problem.strong_convexity and not problem.longest_delay
        return _strongly_convex_bound(problem, state.growth) if proved else None


def _convex_bound(problem: Problem, reach: float) -> float:
    """D²/(2η_T) + (1 + 2k)·L²·Ση_t/2. Each step moves x under at most k other plays, and adds ηL² to each."""
    per_root = 2 * problem.domain.radius**2 / reach + (1 + 2 * problem.longest_delay) * reach
    return per_root * problem.lipschitz * math.sqrt(plays(problem)) / problem.queries


def _strongly_convex_bound(problem: Problem, sigma: float) -> float:
    """L²(1 + ln T)/(2σ)"""
    return problem.lipschitz**2 * (1 + math.log(plays(problem))) / (2 * sigma * problem.queries) if sigma else math.inf
