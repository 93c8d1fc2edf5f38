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

While every Q_t is a multiple of I, a ball, box or simplex keeps its O(d) factor. The first other matrix makes it dense.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.compiled_agent import Kernels
from bco_gym.inputs import Array, InputError
from bco_gym.numerics.factor import Factor, new_factor
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import norm, padded, padded_square
from bco_gym.numerics.spectral import dense_inverse_trace, is_scalar, spiked_inverse_trace

from ..requirements import lipschitz_bound, loss_bound
from ..running_mean import RunningMean, new_running_mean, track, typical_residual
from .curvature import CurvatureSum, add_identity, add_matrix, localise, make_dense, new_curvature_sum
from .leader import (
    WIDER_SEARCH,
    BarrierAgent,
    Leader,
    add_estimate,
    barrier_range,
    factor_with,
    find_semi_axes,
    follow,
    is_factored_with,
    new_semi_axes,
    perturb,
    with_factor,
)
from .step_rules import Round, StepRule, checked_delta, checked_eta, is_stable, new_round, next_round

LAZY_RATIO = 1.15  # its early steps are the longest that are stable, and would leave a nearer anchor every other round


class AdaBCOState(NamedTuple):
    leader: Leader  # x_t and ĝ_{1:t}
    curvature: CurvatureSum  # Q_{1:t}
    dense_factor: Factor
    rounds: Any  # one `Round`, which holds t, η_t and δ_t
    unhinted: tuple[float, float, float]  # the problem's own β, L and σ
    matrix: Array  # Q_t in the barrier's coordinates, if it is no multiple of I
    localising: tuple[Array, Array]  # the last two arguments of `localise`
    measuring: tuple[Array, Array, Array]  # the lower root of the curvature's metric, scratch, and B's semi-axes
    baseline: RunningMean | None  # the loss's running mean, if that is taken from it
    step: float
    radius: float


@kernel
def hint(state: AdaBCOState, matrix: Array, smoothness: float, lipschitz: float) -> None:
    now, (columns, work) = state.rounds[0], state.localising
    now.smoothness, now.lipschitz, now.sigma, now.is_matrix = smoothness, lipschitz, matrix[0, 0], not is_scalar(matrix)
    if now.is_matrix:
        localise(state.matrix, matrix, state.leader.barrier, columns, work)


@kernel
def add_curvature(state: AdaBCOState) -> None:
    """Add ½‖x − x_t‖²_{Q_t} to the leader's objective."""
    now, leader = state.rounds[0], state.leader
    if now.is_matrix:
        if not now.dense:
            make_dense(state.curvature)
        now.dense = now.curved = True
        add_matrix(state.curvature, 1.0, state.matrix, leader.estimates, leader.point)
        leader.anchor.step[0] = 0.0
    elif now.sigma > 0.0:
        now.curved = True
        add_identity(state.curvature, now.sigma, now.dense, leader.estimates, leader.point)


@kernel
def curved(state: AdaBCOState) -> Leader:
    """The leader, with the factor that can hold ∇²R + ηQ_{1:t}."""
    return with_factor(state.leader, state.dense_factor if state.rounds[0].dense else state.leader.factor)


@kernel
def rms_axis(state: AdaBCOState, leader: Leader) -> float:
    """m = √(tr(B²)/d), in the user's coordinates."""
    if leader.factor.dense:
        trace = dense_inverse_trace(leader.factor, state.measuring[0], state.measuring[1])
    else:
        trace = spiked_inverse_trace(leader.factor, state.curvature.metric_diagonal, state.curvature.coupling)
    return math.sqrt(trace / leader.point.size)


@kernel
def mean_axis(state: AdaBCOState, leader: Leader) -> float:
    """tr(B)/d, which takes an eigendecomposition."""
    semi_axes, trace = state.measuring[2], 0.0
    find_semi_axes(semi_axes, leader)
    for i in range(leader.point.size):
        trace += norm(semi_axes[i, : leader.barrier.center.size])
    return trace / leader.point.size


@functools.cache
def act_for(rule: StepRule) -> Callable[[AdaBCOState, Array], None]:
    """Lines 3 to 9. A kernel if the rule's functions are, and otherwise Python that calls kernels."""
    choose_eta, choose_delta, bias, by_trace = rule
    measure = mean_axis if by_trace else rms_axis

    @kernel
    def set_bare_ellipsoid(state: AdaBCOState) -> None:
        """η_t depends on B_t, which depends on η_t. So it is chosen from the B that leaves out Q.

        Any η_t keeps the bound, so a lazy round measures this B only when t has grown by its ratio.
        """
        now, leader, curvature = state.rounds[0], state.leader, state.curvature
        if now.t > leader.anchor.ratio * now.bare_at:
            if now.curved:
                factor_with(leader, curvature, 0.0)
            now.bare_spread, now.bare_at = measure(state, leader), now.t
        now.spread = now.bare_spread

    @kernel
    def set_ellipsoid(state: AdaBCOState) -> None:
        now, leader, curvature = state.rounds[0], curved(state), state.curvature
        if now.curved and not is_factored_with(leader, curvature, state.step * now.eta):
            factor_with(leader, curvature, state.step * now.eta)
        if not now.curved and now.bare_at == now.t:
            now.full_spread = now.bare_spread
        elif not leader.anchor.measured[0]:
            now.full_spread = measure(state, leader)
        now.spread, leader.anchor.measured[0] = now.full_spread, 1.0

    @kernel
    def explore(state: AdaBCOState, y: Array) -> None:
        now = state.rounds[0]
        perturb(y, curved(state), now.delta)
        now.spent += bias(now) if is_stable(now, state.step) else math.inf
        (now.smoothness, now.lipschitz, now.sigma), now.is_matrix = state.unhinted, False  # until the next hint

    def act(state: AdaBCOState, y: Array) -> None:
        now = state.rounds[0]
        next_round(now)  # 3
        add_curvature(state)  # 4
        set_bare_ellipsoid(state)
        now.eta = checked_eta(now, choose_eta(now))  # 5
        set_ellipsoid(state)  # 6
        now.delta = checked_delta(choose_delta(now), state.radius)  # 8
        explore(state, y)  # 7 to 9

    return kernel(act) if rule.compiled else act


@kernel
def less_its_mean(loss: float, now: Round, baseline: RunningMean | None) -> float:
    """With a `baseline`, the residual is learned from, and its typical size takes the place of C."""
    if baseline is not None:
        loss, size = track(baseline, loss), typical_residual(baseline)
        now.eta *= now.C / size  # it is η·C that may never rise
        now.C = size
    return loss


@kernel
def observe(state: AdaBCOState, loss: float) -> None:
    now, leader = state.rounds[0], curved(state)
    loss = less_its_mean(loss, now, state.baseline)
    add_estimate(leader, loss, now.delta)  # 10
    follow(leader, state.curvature, state.step * now.eta)  # 11
    now.spent += state.step * now.previous_eta * (now.staleness * now.d * loss / now.delta) ** 2
    now.observed += 1


class AdaBCOSkeleton(BarrierAgent):
    """Algorithm 1, around the `rules` for η and δ that a subclass provides.

    Q_t, β_t and L_t come from `hint`, and in a round without one from the problem. Q_t must hold over the
    whole domain, since smoothing moves the point at which it is needed. Every schedule is kept feasible: η is
    a running minimum from 1/(2dC), and δ is at most 1. V = ν·ln T doubles its T whenever t passes it.
    """

    search_space = WIDER_SEARCH
    lazy_ratio = LAZY_RATIO
    rules: tuple[StepRule, StepRule]  # repaired, and as printed
    centered: ClassVar[bool] = False

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        step: float = 1.0,
        radius: float = 1.0,
        hints: bool = True,
        exact: bool = True,
        printed: bool = False,
        lazy: bool | None = None,
    ) -> None:
        self.wants_curvature, self._printed = bool(hints), bool(printed)
        super().__init__(problem, rng, step, radius, exact, lazy=lazy)  # 2
        if not hints and self.needs_lipschitz(problem):
            lipschitz_bound(problem)

    def first_state(self, problem: Problem, leader: Leader) -> AdaBCOState:
        domain, horizon, bound = problem.domain, max((problem.horizon or 0) * problem.queries, 2), loss_bound(problem)
        now = new_round(
            d=domain.rank,
            C=bound,
            V=barrier_range(domain, horizon),
            R=domain.radius,
            eta=1 / (2 * leader.anchor.staleness * domain.rank * bound),  # 1
            staleness=leader.anchor.staleness,
            horizon=horizon,
            dense=leader.factor.dense,
        )
        known = problem.smoothness, problem.lipschitz, problem.strong_convexity
        now.smoothness, now.lipschitz, now.sigma = known
        curvature, columns = new_curvature_sum(domain, leader.barrier), padded(domain.axes.T)
        return AdaBCOState(
            leader,
            curvature,
            dense_factor=leader.factor if leader.factor.dense else new_factor(domain.rank, True),
            rounds=now,
            unhinted=known,
            matrix=np.zeros_like(curvature.metric),
            localising=(columns, np.zeros_like(columns)),
            measuring=(np.linalg.qr(domain.axes.T).R.T.copy(), padded_square(domain.rank), new_semi_axes(domain)),
            baseline=new_running_mean(problem) if self.centered else None,
            step=self.step,
            radius=self.radius,
        )

    def needs_lipschitz(self, problem: Problem) -> bool:
        """Whether its rule needs the problem's L, if it takes no hints."""
        return False

    @property
    def kernels(self) -> Kernels:  # type: ignore[override]
        rule = self.rules[self._printed]
        return Kernels(act_for(rule), observe, hint, compiled=rule.compiled)

    def theorem(self) -> float | None:
        """Σ bias_t + Ση_{t−1}(κd·f_t/δ_t)² + V/η_T + 2C on this run. Its mean bounds the mean regret."""
        now = self.state.rounds[0]
        if self.centered or now.t == 0 or not now.spent < math.inf:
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
        lazy: Whether to reuse the Hessian's factorisation on a polytope. The default does from 10 dimensions up.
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
        self.rules = StepRule(eta, delta), StepRule(eta, delta)
        super().__init__(problem, rng, step, radius, hints, exact, lazy=lazy)
