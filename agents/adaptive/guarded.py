"""The guard: any learner plays for as long as its lead over a proved one allows. See docs/guarantee.md."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bco_gym.agent import Problem
from bco_gym.inputs import Array
from bco_gym.lookup import AgentLike
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.sampling import uniform

from ..wrappers.inner import Inner
from ..wrappers.wrapper import Calls, Wrapper
from . import steady as proved
from .ground import Ground, new_ground
from .readings import (
    FAILED,
    FIRST,
    WIDEST,
    Readings,
    believe,
    deviation,
    is_ready,
    new_readings,
    raise_level,
    take_first,
)
from .steady import Steady, new_steady, steady_bound

LEAST_CHANCE = 0.001  # γ
ALLOWANCE = 2.0
LEVEL_GAIN = 0.05
S = TypeVar("S", bound=Any)


class Terms(NamedTuple):
    """The proved learner's chance is the stake over what is left of the debt's limit."""

    caution: float  # the stake is caution·√Σr² + max|r|
    credit: float  # the limit is ALLOWANCE·√Σr² + credit·max|r|
    turn: int  # the plays that one toss decides; with 0 the guard is off
    grace: float = 0.0  # plays before the first toss


class Ledger(NamedTuple):
    """r is a loss less the level. The debt estimates, without bias, what has been paid beyond the proved learner."""

    readings: Readings
    terms: Terms
    rounds: Array  # t, counted from the first toss
    weights: Array  # Σ1/p
    debt: Array
    squares: Array  # Σr²
    largest: Array  # max|r|
    plays: Array
    tossed: Array  # the chance at the last toss, if the proved learner won it, and otherwise 0
    chances: Array  # likewise, by slot


class GuardedState(NamedTuple):
    inner: Any
    ledger: Ledger
    steady: Steady


def new_guard(
    problem: Problem, rng: np.random.Generator, inner: Any, ground: Ground, start: Array, terms: Terms
) -> GuardedState:
    ledger = Ledger(new_readings(problem, rng), terms, *np.zeros((8, 1)))
    return GuardedState(inner, ledger, new_steady(problem.domain, ground, start, rng))


def widened(state: S, slots: int, *fields: str) -> S:
    """The state, with at least this many rows in each of the fields."""
    arrays = {field: getattr(state, field) for field in fields}
    return state._replace(  # type: ignore[no-any-return]
        **{
            field: np.concatenate([array, np.zeros((max(slots - len(array), 0), *array.shape[1:]))])
            for field, array in arrays.items()
        }
    )


def reserved(state: GuardedState, inner: Any, slots: int) -> GuardedState:
    ledger, steady = widened(state.ledger, slots, "chances"), widened(state.steady, slots, "played", "estimates")
    return GuardedState(inner, ledger, steady)


@kernel
def chance(ledger: Ledger) -> float:
    """p, the proved learner's chance to play. It is 1 before the credit is used up."""
    terms, root, largest = ledger.terms, math.sqrt(ledger.squares[0]), ledger.largest[0]
    if largest == 0.0:
        return 1.0 / terms.credit
    stake, credit = terms.caution * root + largest, ALLOWANCE * root + terms.credit * largest - ledger.debt[0]
    return float(max(stake / credit, LEAST_CHANCE)) if credit > stake else 1.0


@kernel
def toss(ledger: Ledger, slot: int) -> float:
    """Decide who plays. Return p if it is the proved learner, and otherwise 0."""
    if ledger.terms.turn > 0 and is_ready(ledger.readings) and ledger.plays[0] >= ledger.terms.grace:
        p = chance(ledger)
        ledger.rounds[0] += 1.0
        ledger.weights[0] += 1.0 / p
        if ledger.terms.turn == 1 or ledger.plays[0] % ledger.terms.turn == 0.0:
            ledger.tossed[0] = p if uniform(ledger.readings.stream) < p else 0.0
    ledger.plays[0] += 1.0
    ledger.chances[slot] = ledger.tossed[0]
    return float(ledger.tossed[0])


@kernel
def enter(ledger: Ledger, slot: int, loss: float) -> float:
    """Account for a loss, and return its deviation, undoubted. A failure counts as the worst loss so far."""
    readings, p = ledger.readings, ledger.chances[slot]
    if not is_ready(readings):
        if loss != FAILED:
            take_first(readings, loss)
        return 0.0
    r = undoubted = ledger.largest[0]
    if loss != FAILED:
        undoubted = deviation(readings, loss)
        r = believe(readings, loss, undoubted, ledger.largest[0], 1.0)
        raise_level(readings, max(LEVEL_GAIN, 1.0 / readings.seen[0]) * r)
    ledger.squares[0] += r * r
    ledger.largest[0] = max(ledger.largest[0], abs(r))
    ledger.debt[0] += r - r / p if p else r
    ledger.debt[0] -= min(ledger.debt[0], 0.0) / readings.seen[0]  # an old lead fades
    return float(undoubted)


@kernel
def ignore(state: Any, point: Array, loss: float) -> None:
    pass


def guarding(inner: Calls, overhear: Callable[[Any, Array, float], None] = ignore) -> Calls:
    """`overhear(state, point, loss)` tells a compiled learner of the proved one's plays, on the ground."""
    inner_ask, inner_tell, listens = inner.ask, inner.tell, overhear is not ignore

    @inner.kernel
    def ask(state: GuardedState, slot: int, x: Array) -> None:
        p = toss(state.ledger, slot)
        if p:
            proved.ask(state.steady, slot, p, state.ledger.weights[0] / state.ledger.rounds[0] ** 2, x)
        else:
            inner_ask(state.inner, slot, x)

    @inner.kernel
    def tell(state: GuardedState, slot: int, loss: float) -> None:
        if not state.ledger.chances[slot]:
            inner_tell(state.inner, slot, loss)
        elif listens:
            overhear(state.inner, state.steady.played[slot], loss)
        r = enter(state.ledger, slot, loss)
        if state.ledger.chances[slot]:
            proved.tell(state.steady, slot, r)

    return Calls(ask, tell)


def guarantee(problem: Problem, state: GuardedState) -> float | None:
    """The theorem of docs/guarantee.md."""
    if problem.horizon is None or problem.bound == math.inf or (problem.domain.finite and not problem.linear):
        return None
    plays = problem.horizon * problem.queries
    debt = FIRST + ALLOWANCE * math.sqrt(plays) + state.ledger.terms.credit + 1 / LEAST_CHANCE
    proved_regret = steady_bound(problem.domain, state.steady.geometry, plays, LEAST_CHANCE)
    return WIDEST * problem.bound * (debt + proved_regret) / problem.queries


class Guarded(Wrapper):
    """Gives any learner a regret of order T^(3/4) on all bounded convex losses, reactive ones included.

    A proved learner takes some rounds at random: one in a thousand while the other is far ahead, and all of them
    when it has fallen too far behind. Each learns from its own plays. The guard needs only the domain.

    Args:
        agent: A name or other SPEC, a class, or a factory.
    """

    CAUTION, CREDIT = 0.5, 20.0  # stricter than `auto`'s, since nothing is known of this learner
    logic = staticmethod(guarding)
    covers = frozenset({"reactive"})

    def __init__(self, problem: Problem, rng: np.random.Generator, agent: AgentLike = "anneal") -> None:
        ground, own_rng = new_ground(problem.domain), rng.spawn(1)[0]
        guard = new_guard(
            problem, own_rng, None, ground, ground.region.center, Terms(self.CAUTION, self.CREDIT, problem.queries)
        )
        inner = Inner(agent, problem, rng)
        super().__init__(problem, inner, guard._replace(inner=inner.state))

    def reserve(self, slots: int) -> None:
        inner = self.inner
        inner.reserve(slots)
        self.state = reserved(self.state, inner.state, slots)

    def theorem(self) -> float | None:
        return guarantee(self.problem, self.state)
