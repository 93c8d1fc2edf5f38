"""`auto`, the default learner: a model-based search behind the guard. See docs/auto.md."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bco_gym.agent import Problem, Unsupported
from bco_gym.compiled_agent import CompiledAgent, Kernels, checked_loss
from bco_gym.domains import Domain
from bco_gym.inputs import Array, InputError, finite_array, positive, unknown
from bco_gym.numerics.history import new_history
from bco_gym.numerics.states import copied, with_rows

from ..coordinates import embed, extent, filling_axes, locate, new_coordinates
from ..guard.account import MOST_COST_RATIO, guarantee, new_guard, with_slots
from ..readings import FAILED
from . import migrations, rounds, saving
from .costs import new_costs
from .holding import new_holding
from .lag import LOST, new_lag
from .max_step import StepLimit, new_step_limit
from .rounds import State
from .search import Options, is_fitted, new_search, propose

if TYPE_CHECKING:
    from bco_gym.summary import Summary

PARTS = ("challenger", "guard", "rewind", "shape", "tether")
FIRST_WIDTH, RADIUS = 0.09, 0.72  # of the Gaussian that fills the domain
START_WIDTH, FINITE_START_WIDTH = 0.025, 0.45  # of the domain's extent, about a known start
GUESS_STEPS = 50  # along a boundary, for the best guess
CAUTION, CREDIT, GRACE = 0.1, 300.0, 100.0  # the guard's


def _checked_point(domain: Domain, name: str, value: ArrayLike) -> Array:
    point = np.atleast_1d(finite_array(name, value, 0, 1))
    if not domain.contains(np.atleast_1d(value)):
        raise InputError(f"{name} must be a point of {domain!r}, with {domain.dim} entries, but is {point.tolist()}.")
    return domain.project(point)


def _checked_share(name: str, value: float | None) -> float | None:
    if value is not None and not 1e-9 <= (value := positive(name, value)) <= 1:
        raise InputError(f"{name} is a share of the domain's extent, from 1e-9 to 1, and cannot be {value:g}.")
    return value


def _new_state(
    problem: Problem,
    rng: np.random.Generator,
    without: str | None,
    start: Array | None,
    width: float | None,
    max_step: float | None,
) -> State:
    domain, coordinates = problem.domain, new_coordinates(problem.domain)
    axes = filling_axes(domain, coordinates)
    reach = float(np.linalg.norm(axes))
    if width is None and start is not None:
        width = FINITE_START_WIDTH if domain.finite else START_WIDTH
    # Losses on a finite set are linear, so unless it is asked to keep near, it plays the best action of each draw.
    first, radius = (reach, math.inf) if domain.finite else (FIRST_WIDTH * reach, RADIUS * reach)
    if width is not None:
        first = radius = width * extent(domain, coordinates) * math.sqrt(domain.rank)
    if max_step is not None:
        step = max_step * extent(domain, coordinates) * math.sqrt(domain.rank)
        first, radius = min(first, step / 2), min(radius, 2 * step)
    options = Options.new(
        width=first,
        reach=reach,
        known_start=start is not None,
        curved=not domain.finite,
        shaped=without != "shape",
        watchful=without != "rewind",
        challenged=without != "challenger",
    )
    home = coordinates.region.center.copy() if start is None else locate(domain, coordinates, start)
    search = new_search(problem, rng, coordinates.region, home, axes, options, radius, anchored=without != "tether")
    first_guess = domain.project(domain.center) if start is None else start
    costs, holding = new_costs(problem, home, axes, first), new_holding(problem, home.size)
    parts = costs, holding, new_step_limit(domain, max_step, home, first_guess)
    # The fallback learner would break limits and pay for its moves, and its theorem covers none of these.
    terms = {"caution": CAUTION, "credit": CREDIT, "grace": GRACE, "turn": without != "guard" and not any(parts)}
    guard = new_guard(problem, rng, coordinates, home, reach, **terms)
    lag = new_lag(problem, home.size, min(radius, reach))
    plays, kinds, received = np.zeros((0, home.size)), np.zeros(0), np.zeros(problem.constraints)
    return State(coordinates, first_guess, search, guard, lag, new_history(home.size), plays, kinds, received, *parts)


class Auto(CompiledAgent):
    """The default learner: fast on ordinary data, with regret of order T^(3/4) on all bounded convex losses.

    It needs only the domain, and plays only feasible points. Unless `problem.bound` says that large losses are real, it
    clips outliers. Any number of trials may be open, by `ask` and `tell`. Under `problem.delay`, `observe` takes the
    loss of the play made `delay` calls earlier, and ignores the first `delay` losses. With no delay or horizon
    declared, it looks for a constant delay of up to 40 plays.

    Args:
        without: For ablations, one part to leave out: "challenger", "guard", "rewind", "shape" or "tether".
        start: A good point of the domain. It is played first, and left only as evidence builds up.
        width: The standard deviation of the first plays, as a share of the domain's extent. With `start` it is 0.025.
        max_step: A hard limit: no play differs from `point` by more than this share of any coordinate's range, and
            no result moves `point` further. No regret bound is then claimed.
    """

    kernels = Kernels(rounds.act, rounds.observe, None, rounds.ask, rounds.tell, receive=rounds.receive)
    covers = frozenset({"queries", "reactive"})

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        without: str | None = None,
        start: ArrayLike | None = None,
        width: float | None = None,
        max_step: float | None = None,
    ) -> None:
        if without not in (None, *PARTS):
            raise unknown("part", without, PARTS)
        width, max_step = _checked_share("width", width), _checked_share("max_step", max_step)
        if max_step is not None and problem.domain.finite:
            raise Unsupported("max_step needs a convex domain, since a finite set has no small steps")
        first = None if start is None else _checked_point(problem.domain, "start", start)
        super().__init__(problem, _new_state(problem, rng, without, first, width, max_step))
        self.wants_costs = problem.constraints > 0
        self.reserve(0)

    def reserve(self, slots: int) -> None:
        state, slots = self.state, self.state.lag.losses.size + slots
        by_slot = {"plays": with_rows(state.plays, slots), "kinds": with_rows(state.kinds, slots)}
        holding = state.holding and state.holding._replace(by_slot=with_rows(state.holding.by_slot, slots))
        self.state = state._replace(guard=with_slots(state.guard, slots), holding=holding, **by_slot)

    @property
    def limits_its_steps(self) -> bool:
        return self.state.step_limit is not None

    @property
    def point(self) -> Array:
        """Its present best guess, without exploration."""
        state, x = self.state, self.state.start.copy()
        if state.step_limit:
            return np.array(state.step_limit.user_guess)
        if is_fitted.py_func(state.search):  # type: ignore[attr-defined]
            guess, search, costs = state.search.model.mean.copy(), copied(state.search), copied(state.costs)
            propose(guess, search, state.coordinates.region, costs, 0.0, GUESS_STEPS)
            embed(x, state.coordinates, guess)
        return np.asarray(x)

    def summary(self, names: Sequence[str] | None = None) -> "Summary":
        """Whether tuning has helped, how sure that is, and which settings matter. `names` label the coordinates."""
        from .summary import summary_of  # it needs pandas, which playing does not

        return summary_of(self.problem.domain, self.state, self.point, names)

    def fail(self, ticket: int | None = None) -> None:
        """The trial failed because of its setting: steer away from it. With no ticket, this replaces `observe`."""
        if (ticket := self._answered(ticket)) is None:
            rounds.observe(self.state, FAILED)
        else:
            rounds.tell(self.state, self.tickets.slot_of(ticket), FAILED)
            self.tickets.close(ticket)

    def forget(self, ticket: int | None = None) -> None:
        """The measurement was lost, which says nothing of the setting. With no ticket, this replaces `observe`."""
        if (ticket := self._answered(ticket)) is None:
            rounds.observe(self.state, LOST)
        else:
            self.release(ticket)

    def _answered(self, ticket: int | None) -> int | None:
        """The ticket; or, given none, end the wait for the last `act`, and return its ticket if it has one."""
        if ticket is None:
            if not self._awaiting_loss:
                raise InputError("With no ticket, fail() and forget() need a call to act() before them.")
            ticket, self._acting_ticket, self._awaiting_loss = self._acting_ticket, None, False
        return ticket

    def include(self, x: ArrayLike, loss: float, costs: ArrayLike | None = None) -> None:
        """Learn from the loss, and any costs, at a point that it did not ask for."""
        domain, state = self.problem.domain, self.state
        play = locate(domain, state.coordinates, _checked_point(domain, "x", x))
        loss = checked_loss(loss)
        if self.wants_costs:
            self.receive(None, costs)
        rounds.include(state, play, loss)

    def theorem(self) -> float | None:
        return guarantee(self.problem, self.state.coordinates, self.state.guard, MOST_COST_RATIO)

    def state_dict(self) -> dict[str, Any]:
        """All that it has learnt, and its trials in flight, as versioned data that `json.dumps` takes."""
        return saving.saved(self)

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        """Continue exactly from a `state_dict` of the same problem. Any other is refused, and changes nothing.

        If this agent was given a `max_step`, that holds in place of the saved one.
        """
        limit = self.state.step_limit
        self._load(saved)
        if limit:
            state, point = self.state, self.point
            guess = locate(self.problem.domain, state.coordinates, point)
            kept = state.step_limit or StepLimit(limit.largest, guess, point, guess.copy(), point.copy())
            state.guard.account[0].turn = state.guard.account[0].tossed = 0.0
            self.state = state._replace(step_limit=kept._replace(largest=limit.largest))

    def _load(self, saved: dict[str, Any]) -> None:
        try:
            if saved["domain"] != saving.identity(self.problem.domain):
                raise InputError("it was saved for another domain")
            readers = {2: migrations.from_state_2, saving.VERSION: saving.resumed}
            if saved["version"] not in readers:
                raise InputError(f"it has version {saved['version']!r}, and this bco-gym reads {list(readers)}")
            vars(self).update(vars(readers[saved["version"]](Auto, self.problem, saved)))
        except (KeyError, IndexError, TypeError, ValueError, OverflowError) as error:
            cause = error if isinstance(error, InputError) else f"it is damaged ({error!r})"
            raise InputError(f"This is not a state that auto can load: {cause}.") from error

    def __getstate__(self) -> dict[str, Any]:
        return {"problem": self.problem, "saved": self.state_dict()}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        if "saved" in pickled:
            self.problem = pickled["problem"]
            self._load(pickled["saved"])
        else:
            vars(self).update(vars(migrations.from_first_pickle(Auto, pickled)))
