"""What AdaBCO's schedules for η and δ are told, and the repairs that Algorithms 2 and 3 share."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from bco_gym.inputs import InputError
from bco_gym.numerics.jit import Kernel, kernel


class Round(Protocol):
    """The record that an AdaBCO schedule is given each round.

    Attributes:
        t: The round, from 1.
        d: The domain's rank. `C` bounds |f|, `V` is ν·ln T, and `R` is the domain's radius.
        smoothness: β_t, and `lipschitz` is L_t. Unknown ones are infinite.
        spread: m = √(tr(B²)/d). While η_t is being chosen, B leaves out Q.
        eta: η_t, once it is chosen. `previous_eta` is η_{t−1}.
        delta: δ_t, once it is chosen.
        memory: Starts at zero, and is the schedule's to change.
    """

    t: int
    d: int
    C: float
    V: float
    R: float
    smoothness: float
    lipschitz: float
    spread: float
    eta: float
    previous_eta: float
    delta: float
    memory: float
    # The skeleton's own:
    observed: int  # how many losses
    horizon: int  # the T in V
    spent: float  # the sum in the regret bound
    staleness: float  # κ
    full_spread: float  # m, as last measured
    bare_spread: float  # the same without Q
    bare_at: int  # the round in which that was
    curved: bool  # whether Q_{1:t} is non-zero
    dense: bool  # whether it has been other than a multiple of I
    sigma: float  # Q_t is this times I,
    is_matrix: bool  # unless it is the state's `matrix`


def new_round(**values: float) -> Any:
    """An array of one `Round`."""
    record = tuple(values.get(name, 0) for name in Round.__annotations__)
    return np.array([record], np.dtype(list(Round.__annotations__.items()), align=True)).view(np.recarray)


@kernel
def next_round(now: Round) -> None:
    now.t += 1
    now.previous_eta = now.eta
    if now.t > now.horizon:
        now.V *= math.log(2 * now.horizon) / math.log(now.horizon)
        now.horizon *= 2


@kernel
def checked_eta(now: Round, eta: float) -> float:
    if not eta > 0.0:
        raise InputError("The schedule for eta must return a positive number.")
    return min(eta, now.previous_eta)


@kernel
def checked_delta(delta: float, radius: float) -> float:
    """Above 1, the play would leave the Dikin ellipsoid."""
    if not delta > 0.0:
        raise InputError("The schedule for delta must return a positive number.")
    return min(radius * min(delta, 1.0), 1.0)


@kernel
def is_stable(now: Round, step: float) -> bool:
    """Whether δ_t ≥ 2κdC·η_{t−1}, which the proof needs."""
    return 2.0 * now.staleness * now.d * now.C * step * now.previous_eta <= now.delta * (1.0 + 1e-12)


@kernel
def smooth_bias(now: Round) -> float:
    return now.smoothness * (now.delta * now.spread) ** 2


@kernel
def lipschitz_bias(now: Round) -> float:
    return now.lipschitz * now.delta * now.spread


@kernel
def least_bias(now: Round) -> float:
    return min(smooth_bias(now), lipschitz_bias(now))


@kernel
def no_guarantee(now: Round) -> float:
    return math.inf


class StepRule(NamedTuple):
    """How η_t and δ_t are chosen, and what exploring then costs in the bound."""

    eta: Callable[[Round], float]
    delta: Callable[[Round], float]
    bias: Callable[[Round], float] = least_bias
    by_trace: bool = False  # whether B is measured by tr(B)/d, and not by m

    @property
    def compiled(self) -> bool:
        return isinstance(self.eta, Kernel) and isinstance(self.delta, Kernel)


@kernel
def known_lipschitz(now: Round) -> float:
    """L_t or, if it is unknown, the slope that crosses the losses' range within the domain's radius."""
    return now.lipschitz if now.lipschitz < math.inf else 2.0 * now.C / now.R


@kernel
def capped_step(now: Round, eta: float) -> float:
    """No more than SCRiBLe's step, which is right when β_t or L_t vanishes and δ stops at 1."""
    return min(eta, math.sqrt(now.V / now.t) / (now.d * now.C))


@kernel
def stable_radius(now: Round, delta: float) -> float:
    """The estimate's local norm is at most κdC/δ, and η times that must stay within ½."""
    return max(delta, 2.0 * now.staleness * now.d * now.C * now.previous_eta)
