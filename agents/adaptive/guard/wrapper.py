"""`guarded`: the guard around any learner."""

from typing import Any, NamedTuple

import numpy as np

from bco_gym.agent import Problem, Unsupported
from bco_gym.inputs import Array
from bco_gym.lookup import AgentLike

from ...wrappers.inner import Inner
from ...wrappers.wrapper import Calls, Wrapper
from ..coordinates import Coordinates, embed, filling_axes, new_coordinates
from .account import Guard, enter, guarantee, new_guard, takes_turn, with_slots


class GuardedState(NamedTuple):
    inner: Any
    coordinates: Coordinates
    guard: Guard
    play: Array


def guarding(inner: Calls) -> Calls:
    inner_ask, inner_tell = inner.ask, inner.tell

    @inner.kernel
    def ask(state: GuardedState, slot: int, x: Array) -> None:
        if takes_turn(state.guard, state.coordinates.region, slot, 1.0, 0.0, state.play):
            embed(x, state.coordinates, state.play)
        else:
            inner_ask(state.inner, slot, x)

    @inner.kernel
    def tell(state: GuardedState, slot: int, loss: float) -> None:
        if not state.guard.chances[slot]:
            inner_tell(state.inner, slot, loss)
        enter(state.guard, slot, loss)

    return Calls(ask, tell)


class Guarded(Wrapper):
    """Gives any learner a regret of order T^(3/4) on all bounded convex losses, reactive ones included.

    A fallback learner with a proven bound takes some rounds at random: one in a thousand or fewer while the agent is
    far ahead, and all of them when the agent has fallen too far behind. Each learns from its own plays.

    Args:
        agent: The learner, in any form that `play` takes.
    """

    CAUTION, CREDIT = 0.5, 20.0  # stricter than `auto`'s, since nothing is known of this learner
    logic = staticmethod(guarding)
    covers = frozenset({"reactive"})

    def __init__(self, problem: Problem, rng: np.random.Generator, agent: AgentLike = "anneal") -> None:
        coordinates, own_rng = new_coordinates(problem.domain), rng.spawn(1)[0]
        center, reach = coordinates.region.center, float(np.linalg.norm(filling_axes(problem.domain, coordinates)))
        terms = {"caution": self.CAUTION, "credit": self.CREDIT, "turn": problem.queries}
        guard = new_guard(problem, own_rng, coordinates, center, reach, **terms)
        inner = Inner(agent, problem, rng)
        if getattr(inner.agent, "limits_its_steps", False):
            raise Unsupported("the guard's own plays may be anywhere, which would break its learner's max_step")
        super().__init__(problem, inner, GuardedState(inner.state, coordinates, guard, center.copy()))

    def reserve(self, slots: int) -> None:
        super().reserve(slots)
        self.state = self.state._replace(guard=with_slots(self.state.guard, slots))

    def theorem(self) -> float | None:
        return guarantee(self.problem, self.state.coordinates, self.state.guard, most_cost_ratio=1.0)
