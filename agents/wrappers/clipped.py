"""Any learner, on observations that are held within a limit."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from bco_gym.agent import Problem, Unsupported
from bco_gym.inputs import Array, positive
from bco_gym.lookup import AgentLike

from .inner import Inner
from .wrapper import ANY_RULES, DEFAULT_AGENT, Calls, Wrapper


class ClippedState(NamedTuple):
    inner: Any
    limit: float


def clipping(inner: Calls) -> Calls:
    inner_ask, inner_tell = inner.ask, inner.tell

    @inner.kernel
    def ask(state: ClippedState, slot: int, x: Array) -> None:
        inner_ask(state.inner, slot, x)

    @inner.kernel
    def tell(state: ClippedState, slot: int, loss: float) -> None:
        inner_tell(state.inner, slot, min(max(loss, -state.limit), state.limit))

    return Calls(ask, tell)


class Clipped(Wrapper):
    """Clips any learner's observed losses to ±limit, to protect it from heavy-tailed noise.

    The learner is told that `limit` bounds the losses.

    Args:
        agent: The learner, in any form that `play` takes.
        limit: By default the bound on the losses plus the noise's scale, which cuts nothing if there is no noise.
    """

    logic = staticmethod(clipping)
    covers = ANY_RULES

    def __init__(
        self, problem: Problem, rng: np.random.Generator, agent: AgentLike = DEFAULT_AGENT, limit: float | None = None
    ) -> None:
        limit = problem.bound + problem.noise if limit is None else positive("limit", limit)
        if limit == math.inf:
            raise Unsupported("it needs to know where to clip: give limit=..., or a bound on the losses")
        inner = Inner(agent, dataclasses.replace(problem, bound=limit, tails=None), rng)
        super().__init__(problem, inner, ClippedState(inner.state, limit))

    def theorem(self) -> float | None:
        """The learner's own, if no loss can have been cut."""
        uncut = not self.problem.noise and self.state.limit >= self.problem.bound
        return self.inner.regret_bound() if uncut else None
