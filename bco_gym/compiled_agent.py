"""The base of agents that are written as kernels, which `play` can run in one compiled loop."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from .agent import Curvature, Problem, Unsupported, extra_keywords
from .inputs import MAX_HORIZON, MAX_MAGNITUDE, Array, InputError, finite_array, positive, semidefinite
from .numerics.jit import kernel, specialise
from .tickets import Tickets


class Extras(NamedTuple):
    """What a learner can be told of a play beside its loss. Only the fields that it wants are meant to be read."""

    gradient: Array
    costs: Array


def new_extras(problem: Problem) -> Extras:
    return Extras(np.zeros(problem.domain.dim), np.zeros(problem.constraints))


class Kernels(NamedTuple):
    """A learner's mathematics, as functions of its state.

    Attributes:
        act: `act(state, x)` writes the point to play into x.
        observe: `observe(state, loss)`.
        hint: `hint(state, Q, smoothness, lipschitz)`, for a learner that wants curvature.
        ask: `ask(state, slot, x)`, for a learner that handles delay. It works like `act`, and stores what `tell`
            will need at index `slot`, which is below the number last given to `CompiledAgent.reserve`.
            A slot may be reused before its loss arrives. `act` and `observe` may use slot 0.
        tell: `tell(state, slot, loss)` learns from the play in that slot.
        compiled: False if these are plain Python functions, whose state may then be anything.
        receive: `receive(state, extras)`, for a learner that wants gradients or costs. It is called just before
            the `observe` or `tell` of the same play, and should only copy what it needs from those `Extras`.
    """

    act: Callable[[Any, Array], None]
    observe: Callable[[Any, float], None]
    hint: Callable[[Any, Array, float, float], None] | None = None
    ask: Callable[[Any, int, Array], None] | None = None
    tell: Callable[[Any, int, float], None] | None = None
    compiled: bool = True
    receive: Callable[[Any, Extras], None] | None = None


def ticket_kernels(ask: Callable[[Any, int, Array], None], tell: Callable[[Any, int, float], None]) -> Kernels:
    """The kernels of a learner whose `act` and `observe` are its `ask` and `tell` in slot 0."""

    @kernel
    def act(state: Any, x: Array) -> None:
        ask(state, 0, x)

    @kernel
    def observe(state: Any, loss: float) -> None:
        tell(state, 0, loss)

    return Kernels(act, observe, ask=ask, tell=tell)


def most_in_flight(problem: Problem) -> int:
    """How many plays the problem's delay keeps open at once."""
    return min(problem.longest_delay + 1, (problem.horizon or MAX_HORIZON) * problem.queries)


def checked_loss(loss: Any) -> float:
    """`loss` as one finite float."""
    if type(loss) is float and abs(loss) <= MAX_MAGNITUDE:
        return loss
    losses = finite_array("loss", loss, 0, 1)
    if losses.size != 1:
        raise InputError(f"loss must be one number, but has shape {losses.shape}.")
    return float(losses.item())


def _fill(out: Array, name: str, value: Any) -> None:
    if value is None and out.size:
        raise InputError(f"This learner needs {name}= with each loss, of shape {out.shape}.")
    given = finite_array(name, () if value is None else value, 0, 1)
    if given.size != out.size:
        raise InputError(f"{name} must have shape {out.shape}, not {given.shape}.")
    out[:] = given


class CompiledAgent:
    """Runs `kernels` on `state`, a NamedTuple of arrays and numbers. It can be pickled at any moment.

    Attributes:
        covers: The rules, and "reactive" losses, under which `theorem` holds. Under any other, no bound is claimed.
    """

    kernels: Kernels
    wants_curvature = wants_gradient = wants_costs = False
    search_space: ClassVar[dict[str, Any]] = {}
    covers: ClassVar[frozenset[str]] = frozenset({"queries"})
    _acting_ticket: int | None = None  # the ticket behind `act`, when it is called among other plays in flight
    _calls: Mapping[str, Callable[..., None]] = {}
    _released = False

    def __init__(self, problem: Problem, state: Any) -> None:
        self.problem, self.state = problem, state
        self._point, self._awaiting_loss = np.zeros(problem.domain.dim), False

    @property
    def state(self) -> Any:
        return self._state

    @state.setter
    def state(self, state: Any) -> None:
        self._state = state
        self._calls = {}  # machine code checks no types, so it goes with its state

    def _bind(self, name: str, *examples: Any) -> Callable[..., None]:
        """One of the kernels, compiled for this state."""
        function = getattr(self.kernels, name)
        code = specialise(function, self.state, *examples) if self.kernels.compiled else function
        self._calls = {**self._calls, name: code}
        return self._calls[name]

    @cached_property
    def _extras(self) -> Extras:
        return new_extras(self.problem)

    @cached_property
    def tickets(self) -> Tickets:
        return Tickets()

    def act(self) -> Array:
        """The point to play. It stays the same until its loss has been observed."""
        if not self._awaiting_loss:
            if self.tickets.open:
                self._acting_ticket, self._point = self.ask()
            else:
                act = self._calls.get("act") or self._bind("act", self._point)
                act(self._state, self._point)
            self._awaiting_loss = True
        return self._point.copy()

    def observe(self, loss: float, gradient: ArrayLike | None = None, costs: ArrayLike | None = None) -> None:
        """Learn from the loss at the last point. A bad value is refused and leaves the agent as it was."""
        if not self._awaiting_loss:
            raise InputError("observe() needs a call to act() before it.")
        if self._acting_ticket is None:
            loss = checked_loss(loss)
            if self.wants_gradient or self.wants_costs:
                self.receive(gradient, costs)
            observe = self._calls.get("observe") or self._bind("observe", loss)
            observe(self._state, loss)
        else:
            self.tell(self._acting_ticket, loss, **extra_keywords(self, gradient, costs))
            self._acting_ticket = None
        self._awaiting_loss = False

    def ask(self) -> tuple[int, Array]:
        """A ticket and a point to play. Any number may be open, and a ticket need never return."""
        if self.kernels.ask is None:
            raise Unsupported("it takes one play at a time: wrap it, as in pooled(agent=...)")
        x, slot = np.zeros(self._point.size), self._take_slot()
        ask = self._calls.get("ask") or self._bind("ask", slot, x)
        ask(self._state, slot, x)
        return self.tickets.issue(slot), x

    def tell(self, ticket: int, loss: float, gradient: ArrayLike | None = None, costs: ArrayLike | None = None) -> None:
        """Learn from the loss of an open ticket. A bad ticket or loss is refused and leaves the agent as it was."""
        slot, loss = self.tickets.slot_of(ticket), checked_loss(loss)
        if self.wants_gradient or self.wants_costs:
            self.receive(gradient, costs)
        tell = self._calls.get("tell") or self._bind("tell", slot, loss)
        tell(self._state, slot, loss)
        self.tickets.close(ticket)

    def receive(self, gradient: ArrayLike | None, costs: ArrayLike | None) -> None:
        """Check what this learner wants beside the loss that it is about to be told, and give it to its kernel."""
        if self.kernels.receive is not None:
            for name, value in extra_keywords(self, gradient, costs).items():
                _fill(getattr(self._extras, name), name, value)
            receive = self._calls.get("receive") or self._bind("receive", self._extras)
            receive(self._state, self._extras)

    def release(self, ticket: int) -> None:
        """Close an open ticket whose loss will never come, and learn nothing from it."""
        self.tickets.slot_of(ticket)
        self.tickets.close(ticket)
        self._released = True

    def reserve(self, slots: int) -> None:
        """Make room in the state for at least this many plays in flight, and keep those that are."""

    def _take_slot(self) -> int:
        tickets = self.tickets
        if not tickets.free:
            slots = max(2 * tickets.slots, most_in_flight(self.problem))
            self.reserve(slots)
            tickets.add_slots(slots)
        slot = tickets.take_slot()
        if slot == 0 and self._awaiting_loss and self._acting_ticket is None:  # `act` has it
            try:
                return self._take_slot()
            finally:
                tickets.free_slot(0)
        return slot

    def hint(self, curvature: Curvature) -> None:
        """Take the coming round's constants, if this learner wants them."""
        if self.wants_curvature and self.kernels.hint is not None:
            matrix = semidefinite("strong_convexity", curvature["strong_convexity"], self._point.size)
            smoothness = positive("smoothness", curvature["smoothness"], or_zero=True, or_infinite=True)
            lipschitz = positive("lipschitz", curvature["lipschitz"], or_zero=True, or_infinite=True)
            self.kernels.hint(self.state, matrix, smoothness, lipschitz)

    def regret_bound(self) -> float | None:
        """The theorem's bound on expected regret at the horizon, or None where its assumptions fail."""
        if self._released or self.tickets.slots > most_in_flight(self.problem):  # feedback was later than was stated
            return None
        met = {*self.problem.in_force, *["reactive"] * self.problem.reactive}
        return self.theorem() if met <= self.covers else None

    def theorem(self) -> float | None:
        """The bound under the rules that the learner `covers`, or None if the losses or its arguments break it."""
        return None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_calls": {}}


def is_compiled(agent: object) -> TypeGuard[CompiledAgent]:
    """Whether compiled kernels are all of its play. Not if it has put methods of its own over them."""
    methods = ("act", "observe", "hint", "ask", "tell")
    return (
        isinstance(agent, CompiledAgent)
        and agent.kernels.compiled
        and all(getattr(getattr(agent, name), "__func__", None) is getattr(CompiledAgent, name) for name in methods)
    )
