"""Pure exploration."""

from typing import Any, NamedTuple

import numpy as np

from bco_gym.agent import Problem
from bco_gym.compiled_agent import CompiledAgent, ticket_kernels
from bco_gym.domains.sampler import Sampler, sample
from bco_gym.inputs import Array
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.sampling import Stream, new_stream


class UniformState(NamedTuple):
    sampler: Sampler
    stream: Stream


@kernel
def ask(state: UniformState, slot: int, x: Array) -> None:
    sample(x, state.sampler, state.stream, 1)


@kernel
def ignore(state: Any, slot: int, loss: float) -> None:
    pass


class Uniform(CompiledAgent):
    """Plays uniformly random points; in a general polytope, the steps of a hit-and-run walk."""

    kernels = ticket_kernels(ask, ignore)

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        super().__init__(problem, UniformState(problem.domain.compiled_sampler(), new_stream(rng)))
