"""Any learner, on the loss less a prediction of it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bco_gym.agent import Problem
from bco_gym.inputs import Array
from bco_gym.lookup import AgentLike
from bco_gym.numerics.linalg import cell

from ..running_mean import RunningMean, new_running_mean, track
from .inner import Inner
from .wrapper import DEFAULT_AGENT, Calls, Wrapper


class CenteredState(NamedTuple):
    inner: Any
    baseline: RunningMean
    queries: int
    plays: NDArray[np.int64]
    current: Array  # this round's prediction
    predicted: Array  # by slot


def centering(inner: Calls) -> Calls:
    inner_ask, inner_tell = inner.ask, inner.tell

    @inner.kernel
    def ask(state: CenteredState, slot: int, x: Array) -> None:
        if state.plays[0] % state.queries == 0:  # one prediction a round, so that it cancels between queries
            state.current[0] = state.baseline.prediction[0]
        state.plays[0] += 1
        state.predicted[slot] = state.current[0]
        inner_ask(state.inner, slot, x)

    @inner.kernel
    def tell(state: CenteredState, slot: int, loss: float) -> None:
        inner_tell(state.inner, slot, loss - state.predicted[slot])
        track(state.baseline, loss)

    return Calls(ask, tell)


class Centered(Wrapper):
    """Tells any learner the loss minus a running mean, which is fixed before the play.

    The learner is given the same problem, and so takes the same steps. What it is told can reach 2C, and depends
    on its earlier plays, so no bound is claimed.

    Args:
        agent: The learner, in any form that `play` takes.
    """

    logic = staticmethod(centering)
    by_slot = ("predicted",)

    def __init__(self, problem: Problem, rng: np.random.Generator, agent: AgentLike = DEFAULT_AGENT) -> None:
        inner = Inner(agent, problem, rng)
        state = CenteredState(
            inner.state, new_running_mean(problem), problem.queries, np.zeros(1, np.int64), cell(), cell()
        )
        super().__init__(problem, inner, state)
