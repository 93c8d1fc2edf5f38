"""The agent that relative regret is measured against."""

from typing import NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.compiled_agent import CompiledAgent, ticket_kernels
from bco_gym.domains.region import HYPERCUBE, Region
from bco_gym.domains.sampler import random_action
from bco_gym.inputs import Array
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import copy
from bco_gym.numerics.sampling import Stream, new_stream

from .uniform import ignore


class CenterState(NamedTuple):
    region: Region
    stream: Stream
    repeated: Stream  # the stream's start, if one draw is to be held; otherwise empty


@kernel
def ask(state: CenterState, slot: int, x: Array) -> None:
    if state.region.kind >= HYPERCUBE:
        if state.repeated.size:
            state.stream[0] = state.repeated[0]
        random_action(x, state.region, state.region.center, state.stream)
    else:
        copy(x, state.region.center)


class Center(CompiledAgent):
    """Stands still at the domain's centre; on a finite set, plays random actions with that mean.

    Under a switching cost it draws one such action, and keeps it.
    """

    kernels = ticket_kernels(ask, ignore)

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        stream = new_stream(rng)
        repeated = stream[: int(problem.switching_cost > 0)].copy()
        super().__init__(problem, CenterState(problem.domain.compiled_region(), stream, repeated))
