"""What the barrier learners share: the regularised leader, and the one-point estimate on its Dikin ellipsoid.

The leader is x = argmin η·Σĝ·x + R(x), in the barrier's coordinates. With LLᵀ = ∇²R(x) and u on the sphere,
a learner plays x + δ·L⁻ᵀu and estimates ĝ = (d/δ)·f·Lu. Any root L gives the papers' distribution of play.
A `CurvatureSum` adds ½η·Σ‖x − x_s‖²_{Q_s} to the objective; without one, its branches are not compiled at all.
"""

import math
from dataclasses import InitVar, dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.compiled_agent import CompiledAgent
from bco_gym.domains import Domain
from bco_gym.domains.barrier import FACETED, Barrier, embed, evaluate, factor_hessian
from bco_gym.inputs import Array, positive
from bco_gym.numerics.factor import Factor, multiply_lower, new_factor, solve_lower, solve_upper
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import add_scaled, combine_rows, copy, fill, norm, set_scaled, set_sum
from bco_gym.numerics.sampling import Stream, new_stream, sample_sphere
from bco_gym.numerics.spectral import orthogonalise_rows

from ..requirements import convex_domain, needs_barrier
from .anchor import RATIO, Anchor, keep_factor, move_anchor, new_anchor, within
from .curvature import CurvatureSum, add_pull, factor_sum

LEAST_SLACK = 1e-6  # of the centre's; nearer the boundary, the Hessian can no longer be factored
EXACT_STEPS, EXACT_DECREMENT = 100, 1e-9
LAZY_DECREMENT = 1e-2  # of the round's first: on an old factor, Newton's method gains only a digit a step
WIDER_SEARCH = {"step": (0.03, 300.0), "radius": (0.1, 4.0)}  # where `radius` multiplies a δ that is below 1
MOST_LAG, MOST_WAIT = 0.1, 0.25  # in the local norm, and in rounds for each dimension


class Leader(NamedTuple):
    barrier: Barrier
    factor: Factor  # L at `point`, or near it
    anchor: Anchor
    stream: Stream
    point: Array
    previous: Array
    estimates: Array  # Σĝ, less ΣQ_s·x_s under curvature
    direction: Array  # u
    scratch: Array  # after `displace`, the point played
    newton_steps: int  # the most in a round


def postpones(leader: Leader) -> bool:
    """Whether `learn` puts Newton steps off, which no theorem allows for."""
    return leader.anchor.ratio > 1.0 and leader.newton_steps == 1


def barrier_range(domain: Domain, rounds: int) -> float:
    """V = ν·ln T, the barrier's range over the domain shrunk by 1/T."""
    return domain.nu * math.log(max(rounds, 2))


@dataclass(eq=False, repr=False)
class BarrierAgent(CompiledAgent):
    """A learner whose state has a `leader`. A subclass may be a dataclass, to change defaults."""

    problem: Problem
    rng: InitVar[np.random.Generator]
    step: float = 1.0
    radius: float = 1.0
    exact: bool = False
    lazy: bool | None = None

    search_space: ClassVar[dict[str, Any]] = {"step": (0.03, 300.0), "radius": (0.1, 1.0)}
    plays_vertices: ClassVar[bool] = False  # of a finite set, which the others decline
    lazy_ratio: ClassVar[float] = RATIO

    def __post_init__(self, rng: np.random.Generator) -> None:
        self.step, self.radius = positive("step", self.step), positive("radius", self.radius)
        needs_barrier(domain := self.problem.domain if self.plays_vertices else convex_domain(self.problem))
        barrier, steps = domain.compiled_barrier(), EXACT_STEPS if self.exact else 1
        factor = new_factor(domain.rank, barrier.shape == FACETED)
        anchor = new_anchor(domain, barrier, self.lazy, self.lazy_ratio)
        leader = Leader._make([barrier, factor, anchor, new_stream(rng), *np.zeros((5, domain.rank)), steps])
        refactor(leader, None, 0.0)
        super().__init__(self.problem, self.first_state(self.problem, leader))

    def first_state(self, problem: Problem, leader: Leader) -> Any:
        raise NotImplementedError

    @property
    def point(self) -> Array:
        """x_t, the leader about which it explores."""
        domain = self.problem.domain
        return np.asarray(domain.center + self.state.leader.point @ domain.axes)


@kernel
def with_factor(leader: Leader, factor: Factor) -> Leader:
    """`leader._replace(factor=factor)`, which kernels cannot call."""
    return Leader(
        barrier=leader.barrier,
        factor=factor,
        anchor=leader.anchor,
        stream=leader.stream,
        point=leader.point,
        previous=leader.previous,
        estimates=leader.estimates,
        direction=leader.direction,
        scratch=leader.scratch,
        newton_steps=leader.newton_steps,
    )


@kernel
def refactor(leader: Leader, curvature: CurvatureSum | None, step: float) -> bool:
    """After the point has moved. False if it is too near the boundary."""
    if keep_factor(leader.anchor, leader.barrier, leader.point, LEAST_SLACK):
        return True
    if not evaluate(leader.barrier, leader.point, LEAST_SLACK):
        return False
    if curvature is None:
        factored = factor_hessian(leader.factor, leader.barrier)
    else:
        factored = factor_with(leader, curvature, step)
    move_anchor(leader.anchor, leader.barrier, factored)
    return factored


@kernel
def factor_with(leader: Leader, curvature: CurvatureSum, step: float) -> bool:
    """Factor ∇²R + η·Q_{1:t}, for η = `step`."""
    leader.anchor.step[0], leader.anchor.weight[0] = step, step * curvature.scalar[0]
    leader.anchor.measured[0] = 0.0
    return factor_sum(leader.factor, leader.barrier, curvature, step)


@kernel
def is_factored_with(leader: Leader, curvature: CurvatureSum, step: float) -> bool:
    """Whether the factor's η·Q_{1:t} is still near enough. Never, in the textbook round."""
    anchor, weight = leader.anchor, step * curvature.scalar[0]
    near = weight == anchor.weight[0] or within(weight, anchor.weight[0], anchor.staleness)
    return near and within(step, anchor.step[0], anchor.staleness)


@kernel
def displace(x: Array, leader: Leader, radius: float) -> None:
    """Write the point to play for the leader's u."""
    set_scaled(leader.scratch, radius / leader.anchor.ratio, leader.direction)
    solve_upper(leader.scratch, leader.factor)
    add_scaled(leader.scratch, 1.0, leader.point)
    embed(x, leader.barrier, leader.scratch)


@kernel
def perturb(x: Array, leader: Leader, radius: float) -> None:
    sample_sphere(leader.direction, leader.stream)
    displace(x, leader, radius)


def new_semi_axes(domain: Domain) -> Array:
    return np.zeros((domain.rank, domain.dim + domain.rank))


@kernel
def find_semi_axes(rows: Array, leader: Leader) -> None:
    """Each row becomes a semi-axis of B, followed by the direction u that plays it."""
    dim = leader.barrier.center.size
    for i in range(rows.shape[0]):
        axis, direction = rows[i, :dim], rows[i, dim:]
        fill(direction, 0.0)
        direction[i] = 1.0
        copy(leader.scratch, direction)
        solve_upper(leader.scratch, leader.factor)
        combine_rows(axis, leader.barrier.axes, leader.scratch)
    orthogonalise_rows(rows, dim)


@kernel
def add_estimate(leader: Leader, loss: float, radius: float) -> None:
    multiply_lower(leader.scratch, leader.factor, leader.direction)
    add_scaled(leader.estimates, leader.point.size * loss * leader.anchor.ratio / radius, leader.scratch)


@kernel
def follow(leader: Leader, curvature: CurvatureSum | None, step: float) -> None:
    """Take damped Newton steps towards the leader for η = `step`.

    One that comes too near the boundary is undone, and Σĝ is reset to make the old point the leader.
    """
    newton, ratio, enough = leader.scratch, leader.anchor.ratio, EXACT_DECREMENT
    for taken in range(leader.newton_steps):
        set_sum(newton, leader.barrier.gradient, step, leader.estimates)
        if curvature is not None:
            add_pull(newton, step, curvature, leader.factor.dense, leader.point)
        solve_lower(newton, leader.factor)
        decrement = norm(newton)
        if decrement < enough:
            return
        if taken == 0 and ratio > 1.0:
            enough = max(enough, LAZY_DECREMENT * min(decrement, 1.0))
        solve_upper(newton, leader.factor)
        copy(leader.previous, leader.point)
        add_scaled(leader.point, -1.0 / (1.0 + ratio * decrement), newton)
        for attempt in range(2):  # a loop, so that the factorisation is compiled in once
            if refactor(leader, curvature, step) and attempt == 0:
                break
            copy(leader.point, leader.previous)
        else:
            set_scaled(leader.estimates, -1.0 / step, leader.barrier.gradient)
            if curvature is not None:
                add_pull(leader.estimates, -1.0, curvature, leader.factor.dense, leader.point)
            return


@kernel
def learn(leader: Leader, loss: float, radius: float, step: float) -> None:
    """Add the estimate and follow the leader, which has no curvature.

    On a kept factor, a lone Newton step waits until it would be long enough to matter. Until then a round costs d².
    """
    anchor, d = leader.anchor, leader.point.size
    if anchor.ratio == 1.0 or leader.newton_steps > 1:
        add_estimate(leader, loss, radius)
    else:
        add_scaled(anchor.waiting, d * loss * anchor.ratio / radius, leader.direction)
        anchor.waited[0] += 1.0
        if step * norm(anchor.waiting) < MOST_LAG and anchor.waited[0] < MOST_WAIT * d:
            return
        multiply_lower(leader.scratch, leader.factor, anchor.waiting)
        add_scaled(leader.estimates, 1.0, leader.scratch)
        fill(anchor.waiting, 0.0)
        anchor.waited[0] = 0.0
    follow(leader, None, step)
