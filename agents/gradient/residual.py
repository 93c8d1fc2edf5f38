"""Residual feedback: Zhang, Zhou, Ji and Zavlanos (2020)."""

from typing import NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.compiled_agent import ticket_kernels
from bco_gym.inputs import Array
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import cell

from .descent import Descent, descend, explore
from .fkm import FKM


class ResidualState(NamedTuple):
    descent: Descent
    eta: float
    last_loss: Array


@kernel
def tell(state: ResidualState, slot: int, loss: float) -> None:
    descend(state.descent.offset, state.descent, slot, state.eta, loss - state.last_loss[0])
    state.last_loss[0] = loss


class Residual(FKM):
    """Flaxman's descent on the change in loss since the last round. For Lipschitz convex losses.

    It needs the horizon, C and L. The paper's η and δ depend on how fast the losses vary, which a `Problem`
    does not say, so these are Flaxman's, and the bound is Flaxman's for a change of at most 2C.

    Args:
        step: Multiplies η.
        radius: Multiplies δ, to which η is proportional.
    """

    kernels = ticket_kernels(explore, tell)
    reach = 2

    def __init__(self, problem: Problem, rng: np.random.Generator, step: float = 1.0, radius: float = 1.0) -> None:
        super().__init__(problem, rng, step, radius)
        self.state = ResidualState(self.state.descent, self.state.eta, cell())
