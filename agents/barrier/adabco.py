"""AdaBCO: Algorithm 1 of Mohri and Yang (2016), the skeleton that their Algorithms 2 and 3 fill in.

 1  Input: η_0 = 1/(2dC), and a barrier R
 2  x_1 = argmin R
 3  for t = 1, ..., T:
 4      take Q_t, the curvature of f_t
 5      choose η_t ≤ η_{t−1}
 6      B_t = (∇²R(x_t) + η_t·Q_{1:t})^(−1/2)
 7      draw u on the sphere
 8      choose δ_t, and set y_t = x_t + δ_t·B_t·u
 9      play y_t, and pay f_t(y_t)
10      ĝ_t = d·f_t(y_t)·(δ_t·B_t)⁻¹u
11      x_{t+1} = argmin ĝ_{1:t}·x + ½Σ‖x − x_s‖²_{Q_s} + R(x)/η_t
"""

import functools
import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.compiled_agent import Kernels
from bco_gym.inputs import Array, InputError, positive
from bco_gym.numerics.jit import kernel

from ..requirements import convex_domain, loss_bound
from .curvature import Curvature, add_curvature, curved, new_curvature, take_hint
from .ellipsoid import Ruler, new_ruler
from .leader import (
    BarrierAgent,
    Leader,
    add_estimate,
    barrier_range,
    factor_with,
    follow,
    is_factored_with,
    new_leader,
    newton_steps,
    perturb,
)
from .pacing import Pacing, Round, checked_delta, checked_eta, is_stable, new_record, next_round

LAZY_RATIO = 1.15  # its early steps are the longest that are stable, and would leave a nearer anchor every other round


class AdaBCOState(NamedTuple):
    leader: Leader  # x_t and ĝ_{1:t}
    curvature: Curvature  # Q_t and Q_{1:t}
    ruler: Ruler  # measures B_t
    rounds: Any  # one `Round`, which holds t, η_t and δ_t
    step: float
    radius: float
    newton_steps: int


@kernel
def hint(state: AdaBCOState, matrix: Array, smoothness: float, lipschitz: float) -> None:
    take_hint(state.curvature, state.leader, matrix, smoothness, lipschitz)


@functools.cache
def act_for(pacing: Pacing) -> Callable[[AdaBCOState, Array], None]:
    """Lines 3 to 9. A kernel if the pacing's functions are, and otherwise Python that calls kernels."""
    choose_eta, choose_delta, bias, measure = pacing

    @kernel
    def set_bare_ellipsoid(state: AdaBCOState) -> None:
        """η_t depends on B_t, which depends on η_t. So it is chosen from the B that leaves out Q.

        Any η_t keeps the bound, so a lazy round measures this B only when t has grown by its ratio.
        """
        now, leader, bowl = state.rounds[0], state.leader, state.curvature.bowl
        if now.t > leader.anchor.ratio * now.bare_at:
            if now.curved:
                factor_with(leader, bowl, 0.0)
            now.bare_spread, now.bare_at = measure(leader, bowl, state.ruler), now.t
        now.spread = now.bare_spread

    @kernel
    def set_ellipsoid(state: AdaBCOState) -> None:
        now, bowl = state.rounds[0], state.curvature.bowl
        leader = curved(state.leader, state.curvature, now)
        if now.curved and not is_factored_with(leader, bowl, state.step * now.eta):
            factor_with(leader, bowl, state.step * now.eta)
        if not now.curved and now.bare_at == now.t:
            now.full_spread = now.bare_spread
        elif not leader.anchor.measured[0]:
            now.full_spread = measure(leader, bowl, state.ruler)
        now.spread, leader.anchor.measured[0] = now.full_spread, 1.0

    @kernel
    def explore(state: AdaBCOState, y: Array) -> None:
        now = state.rounds[0]
        perturb(y, curved(state.leader, state.curvature, now), now.delta)
        now.spent += bias(now) if is_stable(now, state.step) else math.inf

    def act(state: AdaBCOState, y: Array) -> None:
        now = state.rounds[0]
        next_round(now)  # 3
        add_curvature(state.curvature, state.leader, now)  # 4
        set_bare_ellipsoid(state)
        now.eta = checked_eta(now, choose_eta(now))  # 5
        set_ellipsoid(state)  # 6
        now.delta = checked_delta(choose_delta(now), state.radius)  # 8
        explore(state, y)  # 7 to 9

    return kernel(act) if pacing.compiled else act


@kernel
def observe(state: AdaBCOState, loss: float) -> None:
    now = state.rounds[0]
    leader = curved(state.leader, state.curvature, now)
    add_estimate(leader, loss, now.delta)  # 10
    follow(leader, state.curvature.bowl, state.step * now.eta, state.newton_steps)  # 11
    now.spent += state.step * now.previous_eta * (now.staleness * now.d * loss / now.delta) ** 2
    now.observed += 1


class AdaBCOSkeleton(BarrierAgent):
    """Algorithm 1, around the `pacing` that a subclass provides.

    Q_t, β_t and L_t come from `hint`, and in a round without one from the problem. Q_t must hold over the
    whole domain, since smoothing moves the point at which it is needed. Every schedule is kept feasible: η is
    a running minimum from 1/(2dC), and δ is at most 1. V = ν·ln T doubles its T whenever t passes it.
    """

    search_space: ClassVar[dict[str, Any]] = {"step": (0.03, 300.0), "radius": (0.1, 4.0)}

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        step: float,
        radius: float,
        hints: bool,
        exact: bool,
        lazy: bool | None,
    ) -> None:
        domain, self.wants_curvature = convex_domain(problem), bool(hints)
        horizon, bound = max((problem.horizon or 0) * problem.queries, 2), loss_bound(problem)
        leader = new_leader(domain, rng, lazy, LAZY_RATIO)  # 2
        now = new_record(
            Round,
            d=domain.rank,
            C=bound,
            V=barrier_range(domain, horizon),
            R=domain.radius,
            eta=1 / (2 * leader.anchor.staleness * domain.rank * bound),  # 1
            staleness=leader.anchor.staleness,
            horizon=horizon,
            dense=leader.factor.dense,
        )
        options = positive("step", step), positive("radius", radius), newton_steps(exact)
        super().__init__(problem, AdaBCOState(leader, new_curvature(problem, leader), new_ruler(domain), now, *options))

    @property
    def pacing(self) -> Pacing:
        raise NotImplementedError

    @property
    def kernels(self) -> Kernels:  # type: ignore[override]
        return Kernels(act_for(self.pacing), observe, hint, compiled=self.pacing.compiled)

    def theorem(self) -> float | None:
        """Σ bias_t + Ση_{t−1}(κd·f_t/δ_t)² + V/η_T + 2C on this run. Its mean bounds the mean regret."""
        now = self.state.rounds[0]
        if now.t == 0 or not now.spent < math.inf:
            return None
        unseen = 2 * now.C * (now.t - now.observed)  # a play whose loss has not come
        return float(now.spent + now.V / (self.state.step * now.eta) + 2 * now.C + unseen) / self.problem.queries


class AdaBCO(AdaBCOSkeleton):
    """AdaBCO with schedules of your own.

    Args:
        eta, delta: Functions of a `Round` that return η_t and δ_t. If both are `@kernel`s, `play` compiles
            the whole loop; plain Python functions work too.
        step, radius: Multiply η and δ.
        hints: Whether to ask for each round's Q_t, β_t and L_t.
        exact: Solve for the leader, as printed, or else take one damped Newton step a round.
        lazy: Whether to keep a polytope's factor while the leader stays near. By default, from 10 dimensions up.
    """

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        eta: Callable[[Round], float],
        delta: Callable[[Round], float],
        step: float = 1.0,
        radius: float = 1.0,
        hints: bool = True,
        exact: bool = True,
        lazy: bool | None = None,
    ) -> None:
        if not (callable(eta) and callable(delta)):
            raise InputError("eta and delta must be functions of the round, such as lambda now: now.t**-0.5.")
        self._pacing = Pacing(eta, delta)
        super().__init__(problem, rng, step, radius, hints, exact, lazy)

    @property
    def pacing(self) -> Pacing:
        return self._pacing
