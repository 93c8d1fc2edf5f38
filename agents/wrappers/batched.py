"""Any learner under switching costs or memory, by the mini-batches of Arora, Dekel and Tewari (2012)."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bco_gym.agent import Problem, Unsupported
from bco_gym.compiled_agent import Extras, Kernels
from bco_gym.inputs import MAX_HORIZON, Array, whole_number
from bco_gym.lookup import AgentLike
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import add_scaled, copy, fill, set_scaled
from bco_gym.numerics.states import with_rows

from .inner import Inner
from .wrapper import ANY_RULES, DEFAULT_AGENT, Calls, Wrapper, calls_of, copy_extras, wrapped_kernels

Counts = NDArray[np.int64]
FREE = -1
BLUR = 0.1  # of the losses' spread: about what a play loses by being averaged with the last batch's


class Batches(NamedTuple):
    """Those whose losses are awaited. Each has a row, which is its slot in the learner."""

    numbers: Counts  # which batch has the row, or FREE
    told: Counts
    losses: Array  # the sums of what has been told
    gradients: Array
    costs: Array


class BatchedState(NamedTuple):
    inner: Any
    length: int  # of a batch, in plays
    plays: Counts
    point: Array
    row: Counts  # of the batch that is being played
    batches: Batches
    wants_extras: bool
    extras: Extras  # those that the learner wants, of the play that is about to be told
    matrix: Array  # with the next two, the hint that holds for every batch; empty if none is wanted
    smoothness: float
    lipschitz: float
    rows: Counts  # by slot: its batch's row
    numbers: Counts  # by slot: its batch


@kernel
def next_row(batches: Batches, last: int) -> int:
    """The first free row after the last or, if none is free, the very next."""
    count = batches.numbers.size
    for ahead in range(1, count + 1):
        if batches.numbers[(last + ahead) % count] == FREE:
            return (last + ahead) % count
    return (last + 1) % count


def batching(inner: Calls) -> Calls:
    inner_ask, inner_tell, inner_hint, inner_receive = inner.ask, inner.tell, inner.hint, inner.receive

    @inner.kernel
    def tell_mean(state: BatchedState, row: int) -> None:
        batches, share = state.batches, 1.0 / state.batches.told[row]
        if state.wants_extras:
            set_scaled(batches.gradients[row], share, batches.gradients[row])
            set_scaled(batches.costs[row], share, batches.costs[row])
            inner_receive(state.inner, Extras(batches.gradients[row], batches.costs[row]))
        inner_tell(state.inner, row, share * batches.losses[row])
        batches.numbers[row] = FREE

    @inner.kernel
    def begin_batch(state: BatchedState) -> None:
        batches = state.batches
        row = state.row[0] = next_row(batches, state.row[0])
        if batches.numbers[row] != FREE and batches.told[row]:  # the rest of its losses have been given up
            tell_mean(state, row)
        batches.numbers[row], batches.told[row], batches.losses[row] = state.plays[0] // state.length, 0, 0.0
        fill(batches.gradients[row], 0.0)
        fill(batches.costs[row], 0.0)
        if state.matrix.size:
            inner_hint(state.inner, state.matrix, state.smoothness, state.lipschitz)
        inner_ask(state.inner, row, state.point)

    @inner.kernel
    def ask(state: BatchedState, slot: int, x: Array) -> None:
        if state.plays[0] % state.length == 0:
            begin_batch(state)
        state.rows[slot], state.numbers[slot] = state.row[0], state.plays[0] // state.length
        state.plays[0] += 1
        copy(x, state.point)

    @inner.kernel
    def receive(state: BatchedState, extras: Extras) -> None:
        copy_extras(state.extras, extras)

    @inner.kernel
    def tell(state: BatchedState, slot: int, loss: float) -> None:
        batches, row = state.batches, state.rows[slot]
        if batches.numbers[row] == state.numbers[slot]:
            batches.told[row] += 1
            batches.losses[row] += loss
            if state.wants_extras:
                add_scaled(batches.gradients[row], 1.0, state.extras.gradient)
                add_scaled(batches.costs[row], 1.0, state.extras.costs)
            if batches.told[row] == state.length:
                tell_mean(state, row)

    return Calls(ask, tell, receive=receive)


def default_size(problem: Problem) -> int:
    """(h²T)^(1/3), which balances √(size·T) of learning against h·T/size, if a change costs as much as h rounds."""
    if problem.memory == 1 and not problem.switching_cost:
        return 1
    if problem.horizon is None:
        raise Unsupported("it needs to know how long to hold a play: give size=..., or a horizon")
    spread = 2 * min(problem.bound, problem.lipschitz * problem.domain.radius)
    switch = problem.largest_switch / spread if 0 < spread < math.inf else float(problem.switching_cost > 0)
    overhead = (switch + BLUR * (problem.memory - 1)) / problem.queries
    return min(max(round((overhead**2 * problem.horizon) ** (1 / 3)), 1), problem.horizon)


def problem_of_batches(problem: Problem, size: int) -> Problem:
    """What the learner is told. A batch's mean depends on the play before, if the rules look back."""
    length = size * problem.queries
    delay, longest = (math.ceil(plays / length) for plays in (problem.delay, problem.longest_delay))
    return dataclasses.replace(
        problem,
        horizon=problem.horizon and math.ceil(problem.horizon / size),
        queries=1,
        noise=problem.noise / (1 if problem.tails else math.sqrt(length)),
        delay=delay,
        jitter=longest - delay,
        switching_cost=0.0,
        memory=1,
        reactive=problem.reactive or problem.memory > 1 or problem.switching_cost > 0,
        bound=problem.bound + problem.largest_switch / length,
        strong_convexity=problem.strong_convexity * max(1 - (problem.memory - 1) / length, 0.0),
    )


class Batched(Wrapper):
    """Repeats each of a learner's plays for some rounds and tells it their mean, so that it seldom pays for a change.

    The learner sees each batch as one round, without switching costs or memory. Costs and gradients are averaged too.

    Args:
        agent: The learner, in any form that `play` takes.
        size: The rounds in a batch. By default it grows as T^(1/3), and with what a change costs beside the losses.
    """

    logic = staticmethod(batching)
    covers = ANY_RULES - {"jitter", "switching_cost", "reactive"}  # these give the learner a game that no theorem has
    by_slot = ("rows", "numbers")

    def __init__(
        self, problem: Problem, rng: np.random.Generator, agent: AgentLike = DEFAULT_AGENT, size: int | None = None
    ) -> None:
        self.size = default_size(problem) if size is None else whole_number("size", size, most=MAX_HORIZON)
        inner, domain = Inner(agent, problem_of_batches(problem, self.size), rng), problem.domain
        extras, (plays, row, told, rows, numbers) = inner.new_extras(), np.zeros((5, 1), np.int64)
        batches = Batches(np.full(1, FREE), told, np.zeros(1), *(np.zeros((1, part.size)) for part in extras))
        # The harness's hints are for single rounds, so the learner is given the constants that hold for all.
        basis = domain.basis if inner.wants_curvature else np.zeros((0, 0))
        state = BatchedState(
            inner=inner.state,
            length=self.size * problem.queries,
            plays=plays,
            point=np.zeros(domain.dim),
            row=row,
            batches=batches,
            wants_extras=inner.wants_gradient or inner.wants_costs,
            extras=extras,
            matrix=inner.problem.strong_convexity * basis.T @ basis,
            smoothness=problem.smoothness,
            lipschitz=problem.lipschitz,
            rows=rows,
            numbers=numbers,
        )
        super().__init__(problem, inner, state)
        self.wants_curvature = False
        self.reserve(1)

    @property
    def kernels(self) -> Kernels:  # type: ignore[override]
        """A batch may be begun by `act` and ended by `tell`, so a learner that takes tickets is always given them."""
        ticketed = self._inner.kernels.ask is not None
        calls = calls_of(self._inner.kernels, ticketed)
        return wrapped_kernels(batching, calls, calls if ticketed else None)

    def reserve(self, slots: int) -> None:
        inner, batches = self.inner, self.state.batches
        rows = max(math.ceil((slots - 1) / self.state.length) + 1, batches.numbers.size)
        inner.reserve(rows)
        batches = Batches(with_rows(batches.numbers, rows, FREE), *(with_rows(part, rows) for part in batches[1:]))
        self.state = self.state._replace(inner=inner.state, batches=batches, **self._padded(slots))

    def theorem(self) -> float | None:
        """`size` times the learner's bound, plus what the start of each batch and a short last one can cost.

        The learner's bound is against a fixed point that is played after its own plays. Under memory that point pays
        at most 2C more, in each of a batch's first m − 1 plays, than it would if it had been held all along.
        """
        problem, bound = self.problem, self.inner.regret_bound()
        if bound is None or problem.horizon is None or (problem.memory > 1 and self.wants_gradient):
            return None
        batches = math.ceil(problem.horizon / self.size)
        rounds_lost = batches * (problem.memory - 1) / problem.queries + batches * self.size - problem.horizon
        return self.size * bound + (2 * problem.bound * rounds_lost if rounds_lost else 0.0)
