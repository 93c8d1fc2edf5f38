"""`auto`'s state and its rounds: the search behind the guard, with the losses paired to their plays."""

from typing import NamedTuple

from bco_gym.compiled_agent import Extras
from bco_gym.inputs import Array
from bco_gym.numerics import history
from bco_gym.numerics.jit import kernel, large_kernel
from bco_gym.numerics.linalg import copy

from ..coordinates import Coordinates, embed
from ..guard.account import Guard, enter, takes_turn
from ..readings import FAILED, FIRST, begin_again
from . import search as searching
from .costs import Costs, learn_costs
from .holding import NUMBER, Holding, add_reading, begin_hold, note_held, take_means
from .lag import LOST, Lag, finds_delay, is_looking, note_play, slot_of
from .lazy import forget_draws, note_asked, note_told
from .max_step import StepLimit, draw_in, follow
from .search import DRAWN, GUARDS, INCLUDED, LEAP, Search

WELL_FITTED = 1e-4  # a residuals' variance, as a share of the first losses', that no mispaired losses would allow
COST_SHARE = 0.7  # of `far_cost_ratio`: the guard plays that many times more rarely
FEW_CHANGES = 2.0  # restarts that the guard is not told of


class State(NamedTuple):
    """`act` takes the first slots, and tickets take those after them. A part that is None is not compiled in."""

    coordinates: Coordinates
    start: Array  # the best guess until there is a model, in the user's coordinates
    search: Search
    guard: Guard
    lag: Lag
    history: Array  # for the summary alone
    plays: Array  # these two are by slot
    kinds: Array
    received: Array  # the costs of the play that is about to be told
    costs: Costs | None
    holding: Holding | None
    step_limit: StepLimit | None


@kernel
def _ask(state: State, slot: int, x: Array) -> None:
    note_asked(state.search.recent, slot)
    _choose_or_hold(state, state.holding, state.step_limit, slot, x)


@large_kernel
def _choose_or_hold(state: State, holding: Holding | None, limit: StepLimit | None, slot: int, x: Array) -> None:
    play = state.plays[slot]
    if holding is None:
        _choose(state, slot, x)
    elif holding.hold[0].left > 0.0:
        copy(play, holding.play)
        copy(x, holding.action)
        state.kinds[slot] = holding.hold[0].kind
    else:
        _choose(state, slot, x)
        begin_hold(holding, state.kinds[slot], searching.regret_rate(state.search), state.search.model.whitened.size)
    if limit is not None:
        draw_in(limit, play, x)
    if holding is not None:
        note_held(holding, slot, play, x)


@kernel
def _choose(state: State, slot: int, x: Array) -> None:
    search, region, play = state.search, state.coordinates.region, state.plays[slot]
    changes = max(search.changes[0].restarts - FEW_CHANGES, 0.0)
    if takes_turn(state.guard, region, slot, COST_SHARE * searching.far_cost_ratio(search), changes, play):
        state.kinds[slot] = GUARDS
    else:
        state.kinds[slot] = LEAP if searching.ask(search, region, state.costs, play) else DRAWN
    embed(x, state.coordinates, play)
    if state.guard.account[0].plays == 1.0 and search.options[0].known_start:
        copy(x, state.start)


@kernel
def _tell(state: State, slot: int, loss: float) -> None:
    note_told(state.search.recent, slot)
    _learn_or_gather(state, state.holding, slot, loss)
    enter(state.guard, slot, loss)


@large_kernel
def _learn_or_gather(state: State, holding: Holding | None, slot: int, loss: float) -> None:
    play, kind, received = state.plays[slot], state.kinds[slot], state.received
    if holding is None:
        _learn(state, state.costs, state.step_limit, play, play, kind, loss, received)
        return
    hold = holding.hold[0]
    if hold.count and hold.heard != holding.by_slot[slot, NUMBER]:  # the rest of the last hold's are late or lost
        _learn_means(state, holding)
    if loss == FAILED:
        hold.left = 0.0 if hold.number == holding.by_slot[slot, NUMBER] else hold.left
        _learn(state, state.costs, state.step_limit, play, play, kind, loss, received)
    elif add_reading(holding, slot, play, kind, loss, received):
        _learn_means(state, holding)


@kernel
def _learn_means(state: State, holding: Holding) -> None:
    loss, kind = take_means(holding), holding.hold[0].heard_kind
    _learn(state, state.costs, state.step_limit, holding.sums[0], holding.sums[1], kind, loss, holding.cost_sums)


@large_kernel
def _learn(
    state: State,
    costs: Costs | None,
    limit: StepLimit | None,
    point: Array,
    play: Array,
    kind: float,
    loss: float,
    received: Array,
) -> None:
    """The loss was taken at `point`, and the costs at `play`. Those differ only under memory."""
    search, may_lead = state.search, kind in (LEAP, INCLUDED)
    history.remember(state.history, point, loss)
    if costs is not None:  # noqa: SIM102
        if loss != FAILED:
            learn_costs(costs, play, received)
            for i in range(received.size):
                may_lead &= received[i] <= 0.0
    if not (may_lead and searching.challenge(search, point, loss)):
        searching.tell(search, point, loss, kind)
    if limit is not None:
        follow(limit, search.model.moments[0].mean_rate * (loss != FAILED and searching.is_fitted(search)))


@kernel
def receive(state: State, extras: Extras) -> None:
    copy(state.received, extras.costs)


@kernel
def ask(state: State, slot: int, x: Array) -> None:
    _ask(state, state.lag.losses.size + slot, x)


@kernel
def tell(state: State, slot: int, loss: float) -> None:
    _tell(state, state.lag.losses.size + slot, loss)


@kernel
def act(state: State, x: Array) -> None:
    state.lag.timing[0].acts += 1.0
    slot = slot_of(state.lag, 0.0)
    _ask(state, slot, x)
    if is_looking(state.lag):
        note_play(state.lag, state.plays[slot], state.guard.fallback.start)


@kernel
def observe(state: State, loss: float) -> None:
    """On finding a delay, the search begins again, and hears once more the answers that are still held."""
    lag, timing, scale, answers = state.lag, state.lag.timing[0], state.search.readings.scale[0], 1
    lag.losses[slot_of(lag, 0.0)] = loss
    if state.search.model.moments[0].variance < WELL_FITTED:  # a lag could then be found only by mistake
        timing.looks_until = 0.0
    if is_looking(lag) and finds_delay(lag, scale.unit if scale.count >= FIRST else 0.0):
        begin_again(scale)
        history.clear(state.history)
        copy(state.search.model.mean, state.search.step.start)
        answers = lag.losses.size - int(timing.delay)
    for ago in range(min(answers, int(timing.acts - timing.delay)) - 1, -1, -1):
        answer = lag.losses[slot_of(lag, ago)]
        if answer != LOST:
            _tell(state, slot_of(lag, timing.delay + ago), answer)


@kernel
def include(state: State, play: Array, loss: float) -> None:
    forget_draws(state.search.recent)
    _learn(state, state.costs, None, play, play, INCLUDED, loss, state.received)
