"""`auto`, the default learner: a model-based search behind the guard. See docs/auto.md."""

import hashlib
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bco_gym.agent import Problem
from bco_gym.compiled_agent import CompiledAgent, Kernels, checked_loss
from bco_gym.domains import Domain, Simplex
from bco_gym.domains.region import project
from bco_gym.inputs import Array, InputError, finite_array, positive, unknown, whole_number
from bco_gym.numerics.jit import kernel
from bco_gym.tickets import Tickets

from ..wrappers.wrapper import Calls
from . import search as searching
from .anneal import Anneal
from .anneal import AnnealState as AutoState  # noqa: F401  # pickles of version 0.1 name these two
from .anneal import Settings as Settings
from .bowl import Prior, prior_root, propose
from .ground import Ground, embed, locate, new_ground, spans
from .guarded import GuardedState, Terms, guarantee, guarding, new_guard, reserved, widened
from .lag import LOST, Lag, finds_delay, new_lag, note_play, slot_of
from .readings import FAILED
from .saving import as_data, from_data
from .search import Probing, Search, new_search

PARTS = ("challenger", "guard", "rewind", "shape", "tether")
SAVED_VERSION = 2
FIRST_WIDTH = 0.27  # of the Gaussian that fills the domain
SIMPLEX_WIDTH = 0.43  # likewise; a simplex's corners lie much further out than that Gaussian
START_WIDTH, FINITE_START_WIDTH = 0.025, 0.3  # of the domain's extent, about a known start
BOLDNESS = 0.75
SIGNIFICANCE = 0.85, 0.9  # the first, and the second over √d
CAUTION = 0.1


class Manner(NamedTuple):
    """How widely it explores."""

    first_width: float  # multiplies FIRST_WIDTH or SIMPLEX_WIDTH
    trust_growth: float
    probe_rate: float
    probe_width: float  # of the first plays'
    credit: float
    grace: float


# A problem that declares no bound is taken to be a live system, where a distant play costs more than it teaches.
BOUNDED = Manner(first_width=1.0, trust_growth=15.0, probe_rate=0.025, probe_width=1.9, credit=200.0, grace=0.0)
LIVE = Manner(first_width=0.78, trust_growth=6.0, probe_rate=0.011, probe_width=1.3, credit=600.0, grace=100.0)

guarded_ask, guarded_tell = guarding(Calls(searching.ask, searching.tell), searching.overhear)[:2]


class State(NamedTuple):
    """`act` takes the first slots, and tickets take those after them."""

    guarded: GuardedState
    lag: Lag


@kernel
def act(state: State, x: Array) -> None:
    guarded, lag = state.guarded, state.lag
    lag.acts[0] += 1.0
    slot = slot_of(lag, 0.0)
    guarded_ask(guarded, slot, x)
    if lag.acts[0] < lag.listening[0]:
        note_play(lag, guarded.steady.played[slot] if guarded.ledger.chances[slot] else guarded.inner.played[slot])


@kernel
def observe(state: State, loss: float) -> None:
    """On finding a delay, it begins again, and hears once more the answers that it still holds."""
    lag, answers = state.lag, 1
    lag.losses[slot_of(lag, 0.0)] = loss
    if lag.acts[0] < lag.listening[0] and finds_delay(lag, state.guarded.inner.readings):
        searching.begin_afresh(state.guarded.inner)
        answers = lag.slots - int(lag.delay[0])
    for ago in range(min(answers, int(lag.acts[0] - lag.delay[0])) - 1, -1, -1):
        answer = lag.losses[slot_of(lag, ago)]
        if answer != LOST:
            guarded_tell(state.guarded, slot_of(lag, lag.delay[0] + ago), answer)


@kernel
def ask(state: State, slot: int, x: Array) -> None:
    guarded_ask(state.guarded, state.lag.slots + slot, x)


@kernel
def tell(state: State, slot: int, loss: float) -> None:
    guarded_tell(state.guarded, state.lag.slots + slot, loss)


@kernel
def best_guess(point: Array, search: Search, zeros: Array) -> None:
    propose(point, search.bowl, zeros, search.readings.seen[0])
    project(point, search.ground.region)


def _checked_point(domain: Domain, name: str, value: ArrayLike) -> Array:
    point = np.atleast_1d(finite_array(name, value, 0, 1))
    if not domain.contains(np.atleast_1d(value)):
        raise InputError(f"{name} must be a point of {domain!r}, with {domain.dim} entries, but is {point.tolist()}.")
    return domain.project(point)


def _manner(problem: Problem) -> Manner:
    return BOUNDED if problem.bound < math.inf else LIVE


def _new_search(
    problem: Problem, rng: np.random.Generator, start: Array | None, width: float | None, without: str | None
) -> Search:
    domain, ground, manner = problem.domain, new_ground(problem.domain), _manner(problem)
    filling = ground.filling[:, : ground.region.center.size]
    filling_width = float(np.linalg.norm(filling)) / math.sqrt(domain.rank)
    if width is None and start is not None:
        width = FINITE_START_WIDTH if domain.finite else START_WIDTH
    # Losses on a finite set are linear, so unless it is asked to keep near, it plays the best action of each draw.
    roams = domain.finite and width is None
    share = 1.0 if roams else manner.first_width * (SIMPLEX_WIDTH if isinstance(domain, Simplex) else FIRST_WIDTH)
    if width is not None:
        share = width * _extent(domain, ground) / filling_width
    significance = SIGNIFICANCE[0] + SIGNIFICANCE[1] / math.sqrt(domain.rank)
    prior = Prior(
        prior_root(filling, share, curved=not domain.finite and without != "shape"),
        square_width=(share * filling_width) ** 2,
        boldness=1.0 if roams else BOLDNESS,
        significance=0.0 if roams or without == "tether" else significance,
        trust_growth=manner.trust_growth,
        reach=1e12 if roams else 1.0,
    )
    probing = Probing(0.15, 7.0, 1.0) if roams else Probing(manner.probe_rate, 3.0, manner.probe_width * share)
    home = ground.region.center.copy() if start is None else locate(domain, ground, start)
    return new_search(problem, rng, ground, prior, probing, home)._replace(
        probing=probing._replace(rate=probing.rate * (without != "challenger")),
        rewinds=without != "rewind",
        start=np.zeros(0) if start is None else start,
    )


def _extent(domain: Domain, ground: Ground) -> float:
    widths = np.ptp(spans(domain, ground), axis=0)
    return float(widths[widths > 0].mean())


def _identity(domain: Domain) -> str:
    numbers = b"".join(np.asarray(part, dtype="<f8").tobytes() for part in domain.definition())
    return f"{domain!r} {hashlib.sha256(numbers).hexdigest()[:16]}"


class Auto(CompiledAgent):
    """The default learner: fast on ordinary data, with regret of order T^(3/4) on all bounded convex losses.

    It needs only the domain, plays only feasible points, and plays alike if the losses are scaled or shifted. Unless
    `problem.bound` says that large losses are real, it doubts wild ones. Any number of trials may be open, by `ask`
    and `tell`. Under `problem.delay`, `observe` takes the loss of that many acts before, and ignores the first ones.
    With no delay or bound declared, it looks for a constant lag of up to 40 acts itself.

    Args:
        without: For ablations, one part to leave out: "challenger", "guard", "rewind", "shape" or "tether".
        start: A good point of the domain. It is played first, and left only as evidence builds up.
        width: The standard deviation of the first plays, as a share of the domain's extent. With `start` it is 0.025.
    """

    kernels = Kernels(act, observe, None, ask, tell)
    covers = frozenset({"queries", "reactive"})

    def __init__(
        self,
        problem: Problem,
        rng: np.random.Generator,
        without: str | None = None,
        start: ArrayLike | None = None,
        width: float | None = None,
    ) -> None:
        if without not in (None, *PARTS):
            raise unknown("part", without, PARTS)
        if width is not None and not 1e-9 <= (width := positive("width", width)) <= 1:
            raise InputError(f"width is a share of the domain's extent, from 1e-9 to 1, and cannot be {width:g}.")
        first = None if start is None else _checked_point(problem.domain, "start", start)
        search = _new_search(problem, rng, first, width, without)
        manner = _manner(problem)
        terms = Terms(CAUTION, manner.credit, int(without != "guard"), manner.grace)
        guarded = new_guard(problem, rng, search, search.ground, search.home, terms)
        super().__init__(problem, State(guarded, new_lag(problem, search.bowl)))
        self.reserve(0)

    def reserve(self, slots: int) -> None:
        guarded, slots = self.state.guarded, self.state.lag.slots + slots
        search = widened(guarded.inner, slots, "roles", "played", "normals")
        self.state = self.state._replace(guarded=reserved(guarded, search, slots))

    @property
    def point(self) -> Array:
        """Its present best guess, without exploration."""
        search, x = self.state.guarded.inner, np.empty(self.problem.domain.dim)
        best_guess(point := np.empty_like(search.home), search, np.zeros_like(search.normals[0]))
        if search.start.size and np.array_equal(search.bowl.anchor, search.home) and not search.bowl.fit.any():
            return np.array(search.start)
        embed(x, search.ground, point)
        return x

    def fail(self, ticket: int | None = None) -> None:
        """The trial failed because of its setting: steer away from it. With no ticket, this replaces `observe`."""
        if (ticket := self._answered(ticket)) is None:
            observe(self.state, FAILED)
        else:
            tell(self.state, self.tickets.slot_of(ticket), FAILED)
            self.tickets.close(ticket)

    def forget(self, ticket: int | None = None) -> None:
        """The measurement was lost, which says nothing of the setting. With no ticket, this replaces `observe`."""
        if (ticket := self._answered(ticket)) is None:
            observe(self.state, LOST)
        else:
            self.release(ticket)

    def _answered(self, ticket: int | None) -> int | None:
        """The ticket; or, given none, end the wait for the last `act`, and return its ticket if it has one."""
        if ticket is None:
            if not self._awaiting_loss:
                raise InputError("With no ticket, fail() and forget() need a call to act() before them.")
            ticket, self._acting_ticket, self._awaiting_loss = self._acting_ticket, None, False
        return ticket

    def include(self, x: ArrayLike, loss: float) -> None:
        """Learn from the loss at a point that it did not ask for."""
        domain, search = self.problem.domain, self.state.guarded.inner
        searching.overhear(search, locate(domain, search.ground, _checked_point(domain, "x", x)), checked_loss(loss))

    def theorem(self) -> float | None:
        return guarantee(self.problem, self.state.guarded) if self.state.guarded.ledger.terms.turn else None

    def state_dict(self) -> dict[str, Any]:
        """All that it has learnt, and its trials in flight, as versioned data that `json.dumps` takes."""
        tickets = self.tickets
        return {
            "version": SAVED_VERSION,
            "domain": _identity(self.problem.domain),
            "state": as_data(self.state),
            "tickets": {"issued": tickets.issued, "slots": tickets.slots, "open": [*map(list, tickets.open.items())]},
            "acting": {"x": self._point.tolist(), "ticket": self._acting_ticket} if self._awaiting_loss else None,
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        """Continue exactly from a `state_dict` of the same problem. Any other is refused, and changes nothing."""
        try:
            if saved["version"] != SAVED_VERSION:
                raise InputError(f"it has version {saved['version']!r}, and this bco-gym reads {SAVED_VERSION}")
            if saved["domain"] != _identity(self.problem.domain):
                raise InputError("it was saved for another domain")
            vars(self).update(vars(self._resumed(saved)))
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            cause = error if isinstance(error, InputError) else f"it is damaged ({error!r})"
            raise InputError(f"This is not a state that auto can load: {cause}.") from error

    def _resumed(self, saved: dict[str, Any]) -> "Auto":
        data, book, acting = saved["state"], saved["tickets"], saved["acting"]
        search = data["guarded"]["inner"]
        agent = Auto(self.problem, np.random.default_rng(0), start=search["start"] or None)
        if data["lag"]["slots"] != agent.state.lag.slots:
            raise InputError("it was saved for a problem with another delay or bound")
        agent.reserve(room := len(search["roles"]) - agent.state.lag.slots)
        agent.state, agent.tickets = from_data(agent.state, data), Tickets()
        # Kernels index by these two, and check no bounds.
        whole_number("its delay", int(agent.state.lag.delay[0]), least=0, most=agent.state.lag.slots - 1)
        if agent.state.guarded.inner.foothold.active.min() >= 0:
            raise InputError("its list of facets has no end")
        tickets, slots = agent.tickets, whole_number("slots", book["slots"], least=0, most=room)
        tickets.open = {ticket: whole_number("a slot", slot, least=0, most=slots - 1) for ticket, slot in book["open"]}
        tickets.issued, tickets.slots = book["issued"], slots
        tickets.free = sorted(set(range(slots)) - set(tickets.open.values()))
        agent._acting_ticket, agent._awaiting_loss = acting and acting["ticket"], acting is not None
        if acting:
            agent._point[:] = acting["x"]
        return agent

    def __getstate__(self) -> dict[str, Any]:
        return {"problem": self.problem, "saved": self.state_dict()}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        if "saved" in pickled:
            self.problem = pickled["problem"]
            self.load_state_dict(pickled["saved"])
            return
        # Version 0.1 pickled what is now `anneal`. Start at its point, as widely as it was exploring.
        old = Anneal.__new__(Anneal)
        vars(old).update(pickled)
        domain, stage = old.problem.domain, old.state.stage
        spread = math.sqrt(old.state.step_square[0] / domain.rank) / _extent(domain, new_ground(domain))
        rng, width = np.random.default_rng(old.state.gaussian.stream), min(max(spread, 0.01), FINITE_START_WIDTH)
        Auto.__init__(self, old.problem, rng, start=old.point, width=None if domain.finite else width)
        if old._awaiting_loss:
            self.act()
            self._point[:], self.state.guarded.inner.played[0] = old._point, stage.played
