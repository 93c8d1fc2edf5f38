"""Any learner, started afresh at fixed times."""

import copy
import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bco_gym.agent import Problem, Unsupported
from bco_gym.inputs import MAX_HORIZON, Array, whole_number
from bco_gym.lookup import AgentLike
from bco_gym.numerics.states import restore

from .inner import Inner
from .wrapper import ANY_RULES, DEFAULT_AGENT, Calls, Wrapper


class RestartedState(NamedTuple):
    inner: Any
    fresh: Any  # a compiled learner's state before its first play
    length: int  # of an epoch, in plays
    plays: NDArray[np.int64]
    start: NDArray[np.int64]  # the first play of this epoch
    asked: NDArray[np.int64]  # by slot: the number of its play


def renew(inner: Inner, fresh: None) -> None:
    inner.renew()


def restarting(inner: Calls) -> Calls:
    inner_ask, inner_tell, inner_hint = inner.ask, inner.tell, inner.hint
    restart: Any = restore if inner.compiled else renew

    @inner.kernel
    def restart_if_due(state: RestartedState) -> None:
        if state.plays[0] - state.start[0] == state.length:
            restart(state.inner, state.fresh)
            state.start[0] = state.plays[0]

    @inner.kernel
    def ask(state: RestartedState, slot: int, x: Array) -> None:
        restart_if_due(state)
        state.asked[slot] = state.plays[0]
        state.plays[0] += 1
        inner_ask(state.inner, slot, x)

    @inner.kernel
    def tell(state: RestartedState, slot: int, loss: float) -> None:
        if state.asked[slot] >= state.start[0]:  # the learner of an earlier play is gone
            inner_tell(state.inner, slot, loss)

    @inner.kernel
    def hint(state: RestartedState, matrix: Array, smoothness: float, lipschitz: float) -> None:
        restart_if_due(state)
        inner_hint(state.inner, matrix, smoothness, lipschitz)

    return Calls(ask, tell, hint)


class Restarted(Wrapper):
    """Starts any learner afresh every so many rounds, so that it follows an optimum that moves.

    The learner is told that an epoch is its horizon. A compiled one returns to its first state, with its random
    streams running on. Any other is closed and built anew.

    Args:
        agent: The learner, in any form that `play` takes.
        every: The rounds in an epoch. By default T^(2/3), which balances √T learning against a few changes.
    """

    logic = staticmethod(restarting)
    covers = ANY_RULES
    by_slot = ("asked",)

    def __init__(
        self, problem: Problem, rng: np.random.Generator, agent: AgentLike = DEFAULT_AGENT, every: int | None = None
    ) -> None:
        if every is None:
            if problem.horizon is None:
                raise Unsupported("it needs to know when to restart: give every=..., or a horizon")
            every = round(problem.horizon ** (2 / 3))
        self.every = whole_number("every", every, most=MAX_HORIZON)
        inner = Inner(agent, dataclasses.replace(problem, horizon=min(self.every, problem.horizon or self.every)), rng)
        inner.compiled &= not inner.has_figures  # a restored state would forget them
        shared = {id(inner.problem): inner.problem, id(problem.domain): problem.domain}
        self._fresh = copy.deepcopy(inner.agent, shared) if inner.compiled else None
        self._first_bound = inner.regret_bound() if inner.compiled else None
        length, counts = self.every * problem.queries, np.zeros((3, 1), np.int64)
        super().__init__(
            problem, inner, RestartedState(inner.state, getattr(self._fresh, "state", None), length, *counts)
        )

    def reserve(self, slots: int) -> None:
        super().reserve(slots)
        if self._fresh is not None:
            self._fresh.reserve(slots)
            self.state = self.state._replace(fresh=self._fresh.state)

    def theorem(self) -> float | None:
        """An epoch's bound for each epoch, if the learner is compiled and its bound is known before it plays."""
        bound, horizon = self.inner.regret_bound(), self.problem.horizon
        if bound is None or bound != self._first_bound or horizon is None:
            return None
        return math.ceil(horizon / self.every) * bound
