"""Any learner under delay, by a copy for each play in flight: BOLD of Joulani, György and Szepesvári (2013)."""

import dataclasses
import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bco_gym.agent import Problem, takes_tickets
from bco_gym.compiled_agent import Extras, Kernels, most_in_flight
from bco_gym.inputs import Array
from bco_gym.lookup import AgentLike
from bco_gym.numerics.linalg import cell
from bco_gym.numerics.states import layout, view

from .copies import Copies
from .inner import Inner
from .wrapper import DEFAULT_AGENT, Calls, Wrapper, calls_of, copy_extras, wrapped_kernels

Counts = NDArray[np.int64]


class PooledState(NamedTuple):
    """A *turn* is the plays that a copy is given together: one, or all the queries of a round."""

    inner: Any  # the copies
    turn: int  # its length
    plays: Counts  # how many have been asked
    current: Counts  # the copy whose turn it is
    started: Counts  # how many copies have played
    idle: Counts  # how many of those are waiting for a turn
    queue: Counts  # which they are; the last goes first
    owed: Counts  # by copy: the losses of its turn that are still to come
    played: Counts  # by copy
    holder: Counts  # by slot: one more than the copy, or 0 if it is free
    place: Counts  # by slot: the play's place in its turn
    hinted: Array  # 1 if the next three fields are waiting for the next play's copy
    matrix: Array
    smoothness: Array
    lipschitz: Array
    wants_extras: bool
    extras: Extras  # those wanted, of the play that is about to be told; the others are empty


def pooling(inner: Calls) -> Calls:
    inner_ask, inner_tell, inner_hint, inner_receive = inner.ask, inner.tell, inner.hint, inner.receive

    @inner.kernel
    def settle(state: PooledState, slot: int) -> None:
        copy, state.holder[slot] = state.holder[slot] - 1, 0
        state.owed[copy] -= 1
        if state.owed[copy] == 0:
            state.queue[state.idle[0]] = copy
            state.idle[0] += 1

    @inner.kernel
    def begin_turn(state: PooledState) -> None:
        if state.idle[0]:
            state.idle[0] -= 1
            state.current[0] = state.queue[state.idle[0]]
        else:
            state.current[0] = state.started[0]
            state.started[0] += 1
        state.owed[state.current[0]] = state.turn

    @inner.kernel
    def ask(state: PooledState, slot: int, x: Array) -> None:
        if state.holder[slot]:  # its last play was given up
            settle(state, slot)
        place = state.plays[0] % state.turn
        if place == 0:
            begin_turn(state)
        copy = state.current[0]
        state.holder[slot], state.place[slot] = copy + 1, place
        state.plays[0] += 1
        state.played[copy] += 1
        learner = view(state.inner, copy)
        if state.hinted[0]:
            state.hinted[0] = 0.0
            inner_hint(learner, state.matrix, state.smoothness[0], state.lipschitz[0])
        inner_ask(learner, place, x)

    @inner.kernel
    def tell(state: PooledState, slot: int, loss: float) -> None:
        learner = view(state.inner, state.holder[slot] - 1)
        if state.wants_extras:
            inner_receive(learner, state.extras)
        inner_tell(learner, state.place[slot], loss)
        settle(state, slot)

    @inner.kernel
    def hint(state: PooledState, matrix: Array, smoothness: float, lipschitz: float) -> None:
        state.hinted[0], state.smoothness[0], state.lipschitz[0] = 1.0, smoothness, lipschitz
        for i in range(state.matrix.shape[0]):
            for j in range(state.matrix.shape[1]):
                state.matrix[i, j] = matrix[i, j]

    @inner.kernel
    def receive(state: PooledState, extras: Extras) -> None:
        copy_extras(state.extras, extras)

    return Calls(ask, tell, hint, receive=receive)


def share_of(problem: Problem, turn: int, equal: bool, copy: int) -> Problem:
    """What a copy is told: its share of the turns, which the delay deals out in rotation.

    With `equal` shares, and for a copy beyond those that the delay needs, it is the largest share. Under
    jitter it is that of a copy that plays whenever its last loss has come.
    """
    queries = turn if problem.longest_delay else problem.queries
    horizon = problem.horizon
    if horizon is not None:
        turns, copies = horizon * problem.queries // queries, math.ceil(problem.mean_delay / turn) + 1
        horizon = math.ceil((turns - (0 if equal or copy >= min(copies, turns) else copy)) / copies)
    delay = min(problem.longest_delay, turn - 1)
    return dataclasses.replace(problem, horizon=horizon, queries=queries, delay=delay, jitter=0)


class Pooled(Wrapper):
    """Plays any learner under delay, with a copy for each outstanding play.

    Each play goes to a copy that is not waiting for a loss, so that no copy sees a delay. With `delay=k` there are
    k + 1 copies, each with its own randomness and its share of the horizon. With `queries`, a learner that takes
    tickets is given whole rounds, and any other is given single plays.

    Args:
        agent: The learner, in any form that `play` takes.
    """

    logic = staticmethod(pooling)
    by_slot = ("queue", "owed", "played", "holder", "place")  # there are as many copies as slots

    def __init__(self, problem: Problem, rng: np.random.Generator, agent: AgentLike = DEFAULT_AGENT) -> None:
        turn = problem.queries
        first = Inner(agent, share_of(problem, turn, False, 0), rng)
        if turn > 1 and not takes_tickets(first.agent):
            turn = 1
            if problem.longest_delay:
                first.close()
                first = Inner(agent, share_of(problem, turn, False, 0), rng)
        equal = problem.jitter > 0 or (problem.delay > 0 and _sized_by_horizon(first))
        self._share = functools.partial(share_of, problem, turn, equal)
        self._copies, side = Copies(first, self._share, turn), problem.domain.dim * first.wants_curvature
        counts: dict[str, Any] = {
            name: np.zeros(1, np.int64) for name in ("plays", "current", "started", "idle", *self.by_slot)
        }
        hints: dict[str, Any] = {
            "hinted": cell(),
            "matrix": np.zeros((side, side)),
            "smoothness": cell(),
            "lipschitz": cell(),
            "wants_extras": first.wants_gradient or first.wants_costs,
            "extras": first.new_extras(),
        }
        super().__init__(problem, first, PooledState(self._copies.state_for(1), turn, **counts, **hints))
        try:
            self.reserve(most_in_flight(problem))
        except BaseException:
            self.close()
            raise

    @property
    def kernels(self) -> Kernels:  # type: ignore[override]
        calls = calls_of(self._inner.kernels, bool(self.state.turn > 1))
        return wrapped_kernels(pooling, calls, calls)

    @property
    def inner(self) -> Inner:
        """The first copy."""
        return self.members()[0]

    def members(self) -> list[Inner]:
        return self._copies.members(self.state.inner)

    def reserve(self, slots: int) -> None:
        if slots > self.state.holder.size:
            self.members()
            self.state = self.state._replace(inner=self._copies.state_for(slots), **self._padded(slots))

    def regret_bound(self) -> float | None:
        """The sum of the copies' bounds: no fixed point beats each copy's own best point on that copy's rounds."""
        if self._released:
            return None
        total, state = 0.0, self.state
        self.members()
        for copy in range(max(state.started[0], math.ceil(most_in_flight(self.problem) / state.turn))):
            told, bound = self._copies[copy].problem, self._copies[copy].regret_bound()
            if bound is None or state.played[copy] > (told.horizon or math.inf) * told.queries:
                return None
            total += bound * told.queries / self.problem.queries
        return total


def _sized_by_horizon(first: Inner) -> bool:
    """Whether a share that is one round shorter would give a compiled learner other arrays, which no stack holds."""
    horizon = first.problem.horizon
    if not first.compiled or horizon is None or horizon == 1:
        return False
    shorter = Inner(first.spec, dataclasses.replace(first.problem, horizon=horizon - 1), np.random.default_rng(0))
    shorter.close()
    return layout(shorter.state) != layout(first.state)
