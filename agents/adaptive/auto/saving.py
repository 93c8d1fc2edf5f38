"""`auto`'s saved state: named lists and numbers, which JSON can hold. docs/live.md describes it."""

import hashlib
from typing import TYPE_CHECKING, Any

import numpy as np

from bco_gym.agent import Problem
from bco_gym.domains import Domain
from bco_gym.inputs import InputError, whole_number
from bco_gym.numerics import history
from bco_gym.tickets import Tickets

from ..readings import Readings
from .rounds import State

if TYPE_CHECKING:
    from .agent import Auto

VERSION = 3


def identity(domain: Domain) -> str:
    numbers = b"".join(np.asarray(part, dtype="<f8").tobytes() for part in domain.definition())
    return f"{domain!r} {hashlib.sha256(numbers).hexdigest()[:16]}"


def _sections(state: State) -> dict[str, Any]:
    """Views of all that is saved, under the saved names. Scratch, and what the domain decides, are left out."""
    search, guard, lag = state.search, state.guard, state.lag
    model, step, size = search.model, search.step, search.model.mean.size
    return {
        "options": _numbers(search.options) | {"start": state.start},
        "model": {
            "mean": model.mean,
            "gradient": model.coefficients[:size],
            "curvature": model.coefficients[size, ...],
            "covariance_root": model.design.root[:, : size + 1],
            "axes": model.axes[:, :size],
            "whitening": model.whitening[:, :size],
            **_numbers(model.moments),
        },
        "step": {
            "anchor": step.start,
            "solution": step.solution,
            "top_eigenvector": step.steepest,
            "active_set": _part(step.active_set),
            "recent_draws": _part(search.recent),
            **_numbers(step.numbers),
        },
        "readings": _readings(search.readings) | {"first_plays": search.first_plays},
        "changes": _numbers(search.changes),
        "failures": _numbers(search.failures.tally) | {"side": search.failures.side},
        "guard": {
            **_numbers(guard.account),
            "readings": _readings(guard.readings),
            "start": guard.fallback.start,
            "gradient_sum": guard.fallback.sums,
            "gradient_squares": guard.fallback.squares[0, ...],
        },
        "late_answers": {
            **_numbers(lag.timing),
            "covariance_root": lag.design.root[:, : lag.last.size],
            **{name: array for name, array in lag._asdict().items() if name not in ("timing", "design")},
        },
        "costs": _part(state.costs),
        "holding": _part(state.holding),
        "max_step": _part(state.step_limit),
        "slots": {
            "plays": state.plays,
            "kinds": state.kinds,
            "guard_chances": guard.chances,
            "guard_estimates": guard.fallback.estimates,
        },
    }


def _part(part: Any) -> dict[str, Any]:
    """One that only some problems have."""
    views: dict[str, Any] = {}
    for name, array in part._asdict().items() if part else ():
        views |= {field: array[field] for field in array.dtype.names} if array.dtype.names else {name: array}
    return {name: view for name, view in views.items() if name != "scratch"}


def _history(state: State) -> dict[str, Any]:
    rows = history.rows(state.history)
    return {"count": state.history[-1, 0, ...], "numbers": rows[:, 0], "losses": rows[:, 1], "plays": rows[:, 2:]}


def _numbers(record: Any) -> dict[str, Any]:
    return {name: record[name][0, ...] for name in record.dtype.names}


def _readings(readings: Readings) -> dict[str, Any]:
    return _numbers(readings.scale) | {"first": readings.first, "random_state": readings.stream}


def _as_data(view: Any) -> Any:
    if isinstance(view, dict):
        return {name: _as_data(part) for name, part in view.items()}
    # JSON has no infinity, and some of its readers round large integers.
    return (view.astype(str) if view.dtype == np.uint64 or np.isinf(view).any() else view).tolist()


def _fill(view: Any, data: Any, name: str) -> None:
    """Kernels check no bounds, so every shape must agree. An empty list has lost its shape."""
    if isinstance(view, dict):
        for key, part in view.items():
            _fill(part, data[key], key)
    elif (values := np.array(data, dtype=view.dtype)).size or view.size:
        if values.shape != view.shape or np.isnan(values).any():
            raise InputError(f"its {name!r} is not {view.shape or 'one'} numbers")
        view[...] = values


def saved(agent: "Auto") -> dict[str, Any]:
    tickets = agent.tickets
    return {
        "version": VERSION,
        "domain": identity(agent.problem.domain),
        "point": agent.point.tolist(),
        "tickets": {"issued": tickets.issued, "slots": tickets.slots, "open": [*map(list, tickets.open.items())]},
        "acting": {"x": agent._point.tolist(), "ticket": agent._acting_ticket} if agent._awaiting_loss else None,
        **_as_data(_sections(agent.state)),
        "history": _as_data(_history(agent.state)),
    }


def resumed(kind: "type[Auto]", problem: Problem, data: dict[str, Any]) -> "Auto":
    agent = kind(problem, np.random.default_rng(0), max_step=1.0 if data["max_step"] else None)
    if (bool(data["costs"]), bool(data["holding"])) != (bool(agent.state.costs), bool(agent.state.holding)):
        raise InputError("it was saved for a problem with other constraints, switching costs or memory")
    lag, late = agent.state.lag, data["late_answers"]
    if (len(late["losses"]), len(late["evidence"])) != (lag.losses.size, lag.evidence.size):
        raise InputError("it was saved for a problem with another delay or horizon")
    bound = agent.state.search.readings.scale[0].bound
    reopen(agent, data, len(data["slots"]["kinds"]) - lag.losses.size)
    _fill(_sections(agent.state), data, "state")
    if "history" in data:  # whoever keeps the readings elsewhere may leave it out
        agent.state.history[-1, 0] = whole_number("its count", int(data["history"]["count"]), least=0, most=2**53)
        _fill(_history(agent.state), data["history"], "history")
    agent.state.search.readings.scale[0].bound = agent.state.guard.readings.scale[0].bound = bound
    # Kernels index by these, and check no bounds.
    state, active = agent.state, agent.state.search.step.active_set.active
    whole_number("its delay", int(lag.timing[0].delay), least=0, most=lag.losses.size - 1)
    for readings in (state.search.readings, state.guard.readings):
        whole_number("its count of readings", int(readings.scale[0].count), least=0, most=2**53)
    if active.min() >= 0 or active.max() >= state.coordinates.region.facets.limits.size:
        raise InputError("its list of active facets is not one of this domain")
    return agent


def reopen(agent: "Auto", data: dict[str, Any], room: int) -> None:
    """Restore the tickets, in so many slots, and the act that awaits its loss."""
    book, acting = data["tickets"], data["acting"]
    agent.reserve(room)
    agent.tickets = tickets = Tickets()
    tickets.issued, tickets.slots = book["issued"], whole_number("slots", book["slots"], least=0, most=room)
    for ticket, slot in book["open"]:
        tickets.open[ticket] = whole_number("a slot", slot, least=0, most=tickets.slots - 1)
    tickets.free = sorted(set(range(tickets.slots)) - set(tickets.open.values()))
    agent._acting_ticket, agent._awaiting_loss = acting and acting["ticket"], acting is not None
    if acting:
        agent._point[:] = acting["x"]
