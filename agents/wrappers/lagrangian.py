"""Any learner under long-term constraints, by drift-plus-penalty (Neely, 2010)."""

import dataclasses
import math
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bco_gym.agent import Problem, Unsupported
from bco_gym.compiled_agent import Extras
from bco_gym.inputs import Array, positive
from bco_gym.lookup import AgentLike
from bco_gym.numerics.jit import kernel
from bco_gym.numerics.linalg import cell, dot

from .inner import Inner
from .wrapper import ANY_RULES, DEFAULT_AGENT, Calls, Wrapper


class Queues(NamedTuple):
    """Readings are the loss and then the costs. Each is measured in a unit of its own."""

    rate: float
    plays: float  # in the whole run, or 0 if that is not known
    queries: int
    told: NDArray[np.int64]
    lengths: Array  # q
    weights: Array  # of the costs, in this round
    costs: Array  # of the play that is about to be told
    units: Array  # by reading
    measured: NDArray[np.bool_]  # by reading: whether its unit is the largest so far, for want of a bound
    first_loss: Array


class LagrangianState(NamedTuple):
    inner: Any
    queues: Queues
    wants_extras: bool  # whether the learner does
    added_smoothness: float


@kernel
def penalise(queues: Queues, loss: float) -> float:
    """Return the loss plus the weighted costs, and then let the queues take those costs."""
    units, costs = queues.units, queues.costs
    if queues.told[0] == 0:
        queues.first_loss[0] = loss
    if queues.told[0] % queues.queries == 0:  # the queries of a round must see one function
        for i in range(costs.size):
            queues.weights[i] = queues.lengths[i] * units[0] / units[1 + i] if units[1 + i] else 0.0
    queues.told[0] += 1
    for i in range(units.size):
        if queues.measured[i]:
            units[i] = max(units[i], abs(costs[i - 1] if i else loss - queues.first_loss[0]))
    step = queues.rate / math.sqrt(queues.plays or float(queues.told[0]))
    for i in range(costs.size):
        if units[1 + i]:
            queues.lengths[i] = max(queues.lengths[i] + step * costs[i] / units[1 + i], 0.0)
    return loss + dot(queues.weights, costs)


def penalising(inner: Calls) -> Calls:
    inner_ask, inner_tell, inner_hint, inner_receive = inner.ask, inner.tell, inner.hint, inner.receive

    @inner.kernel
    def ask(state: LagrangianState, slot: int, x: Array) -> None:
        inner_ask(state.inner, slot, x)

    @inner.kernel
    def receive(state: LagrangianState, extras: Extras) -> None:
        for i in range(state.queues.costs.size):
            state.queues.costs[i] = extras.costs[i]
        if state.wants_extras:
            inner_receive(state.inner, Extras(extras.gradient, extras.costs[:0]))

    @inner.kernel
    def tell(state: LagrangianState, slot: int, loss: float) -> None:
        inner_tell(state.inner, slot, penalise(state.queues, loss))

    @inner.kernel
    def hint(state: LagrangianState, matrix: Array, smoothness: float, lipschitz: float) -> None:
        inner_hint(state.inner, matrix, smoothness + state.added_smoothness, lipschitz)

    return Calls(ask, tell, hint, receive=receive)


class Lagrangian(Wrapper):
    """Tells any learner the loss plus the constraints' costs, weighted by virtual queues.

    It is told f + C·Σ q_i·g_i/G_i, and then q_i ← max(q_i + rate·g_i/(G_i·√T), 0). C bounds the losses and G_i the
    costs, so neither's scale matters. Without a bound the largest reading so far stands in for it, and without a
    horizon, the number of losses so far. The learner is given no constraints and the same constants, except that
    curved constraints add 2C/R² to the smoothness: that of a quadratic that rises by C from the centre to the edge.

    Args:
        agent: The learner, in any form that `play` takes.
        rate: How fast the queues follow the costs.
    """

    logic = staticmethod(penalising)
    covers = ANY_RULES
    search_space: ClassVar[dict[str, Any]] = {"rate": (0.1, 100.0)}

    def __init__(
        self, problem: Problem, rng: np.random.Generator, agent: AgentLike = DEFAULT_AGENT, rate: float = 3.0
    ) -> None:
        rate, count = positive("rate", rate), problem.constraints
        curved = count > 0 and not (problem.linear_costs or problem.domain.finite)
        added = 2 * problem.bound / problem.domain.radius**2 if curved and problem.bound < math.inf else 0.0
        told = dataclasses.replace(
            problem,
            constraints=0,
            cost_bounds=(),
            linear=problem.linear and not curved,
            reactive=problem.reactive or count > 0,
            smoothness=problem.smoothness + added,
        )
        inner = Inner(agent, told, rng)
        if inner.wants_gradient and count:
            inner.close()
            raise Unsupported("its learner follows gradients, and no agent is told those of the constraints")
        bounds = np.array([problem.bound, *problem.cost_bounds])
        measured, plays = np.isinf(bounds), float((problem.horizon or 0) * problem.queries)
        (lengths, weights, costs), units = np.zeros((3, count)), np.where(measured, 0.0, bounds)
        told_count = np.zeros(1, np.int64)
        queues = Queues(rate, plays, problem.queries, told_count, lengths, weights, costs, units, measured, cell())
        state = LagrangianState(inner.state, queues, inner.wants_gradient or inner.wants_costs, added)
        super().__init__(problem, inner, state)
        self.wants_costs = inner.wants_costs or count > 0

    def theorem(self) -> float | None:
        """The learner's own, where there is no constraint."""
        return None if self.problem.constraints else self.inner.regret_bound()
