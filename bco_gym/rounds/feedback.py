"""What the rules add to a round, and the record that an agent is told.

A record is one vector: the loss, then the constraints' costs, and then the gradient if that has been asked for.
"""

import hashlib
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..inputs import MAX_MAGNITUDE, Array, check_memory
from ..losses.compiled import Terms, add_gradient, loss_value
from ..losses.sequence import LossSequence
from ..numerics import linalg
from ..numerics.jit import kernel
from ..numerics.sampling import Stream, normal, uniform
from ..rules import Rules
from .delay import LOSS, Transit, deliver, new_transit, next_arrival, ring_length, slot_of
from .past import Past, kept_plays, new_past, remember

FIRST_COST = LOSS + 1
# Each use has a stream of its own, so that switching one rule on changes no other's draws.
_STREAMS = "noise", "cost noise", "jitter"
_NOISE, _COST_NOISE, _JITTER = range(len(_STREAMS))
_STREAM_OFFSETS = np.array([int.from_bytes(hashlib.sha256(use.encode()).digest()[:8]) for use in _STREAMS], np.uint64)


class ExtrasSource(NamedTuple):
    """What the costs and the gradient of a record are made from."""

    joint_terms: Terms  # of the losses, and then of each constraint
    term_edges: NDArray[np.int64]  # where each constraint's terms begin and end
    from_python: Array  # what `Function`s add to the record of the play in hand
    received: Array  # by copy: the sum of the records that have just arrived


class Feedback(NamedTuple):
    """A part that is not in use is None, and its code is then not compiled."""

    noise: float
    tails: float
    streams: Stream  # a row a copy
    transit: Transit
    constraints: int
    past: Past | None
    source: ExtrasSource | None

    def restart(self, copies: NDArray[np.bool_], keys: Any) -> None:
        """Make these copies ready for the instances with these keys."""
        self.streams[copies] = np.asarray(keys, dtype=np.uint64)[:, None] + _STREAM_OFFSETS
        self.transit.restart(copies)

    def parts(self, record: Array) -> tuple[Array, Array]:
        """Views of the gradient and the costs in a record, or in an array whose rows are records."""
        edge = FIRST_COST + self.constraints
        return record[..., edge:], record[..., FIRST_COST:edge]

    def extras(self, records: Array) -> dict[str, Array]:
        """Copies of those `parts` that there are, under their names in `info`."""
        named = zip(("gradient", "cost"), self.parts(records))
        return {name: part.copy() for name, part in named if part.shape[-1]}


def new_feedback(rules: Rules, sequence: LossSequence, copies: int, with_gradient: bool) -> Feedback:
    joint, count = sequence.joint, len(sequence.constraints)
    plays, dim = joint.horizon * rules.queries, joint.domain.dim
    width = FIRST_COST + count + dim * with_gradient
    numbers = ring_length(rules, plays) * (width + 3 * bool(rules.jitter)) + kept_plays(rules, plays) * dim
    check_memory(f"The plays that {copies:,} copies must keep", copies * numbers, "Shorten the delay or the memory.")
    streams, transit = np.zeros((copies, len(_STREAMS)), np.uint64), new_transit(rules, plays, copies, width)
    past, source = new_past(rules, plays, copies, joint.domain), None
    if width > FIRST_COST:
        edges = np.cumsum([len(part.placed) for part in (sequence, *sequence.constraints)], dtype=np.int64)
        source = ExtrasSource(joint.terms, edges, np.zeros(width), np.zeros((copies, width)))
    return Feedback(rules.noise, rules.tails or math.inf, streams, transit, count, past, source)


@kernel
def charge_and_report(
    feedback: Feedback,
    past: Past | None,
    source: ExtrasSource | None,
    terms: Terms,
    table: Array,
    column: int,
    copy: int,
    play: int,
    x: Array,
    python_loss: float,
    costs: Array,
) -> tuple[float, float]:
    """Write a play's true `costs` and send its record. Return what it is charged, and what is observed now.

    `past` and `source` are the feedback's own: numba drops the code for a None only if that is an argument.
    """
    transit, streams, loss_point, charge = feedback.transit, feedback.streams[copy], x, python_loss
    if past is not None:
        charge += remember(past, copy, play, x)
        loss_point = past.mean
    charge += loss_value(terms, table, column, loss_point)
    reading = _with_noise(charge, feedback.noise, feedback.tails, streams[_NOISE:])
    if source is None and not (transit.delay or transit.jitter):
        return charge, reading
    record = transit.records[slot_of(transit, play), copy]
    if source is not None:
        _write_extras(record, source, table, column, x, loss_point)
        for i in range(feedback.constraints):
            costs[i] = record[FIRST_COST + i]
            record[FIRST_COST + i] = _with_noise(costs[i], feedback.noise, feedback.tails, streams[_COST_NOISE:])
    record[LOSS] = reading
    observed = deliver(transit, copy, play, streams[_JITTER:])
    if source is not None:
        _sum_arrivals(source.received[copy], transit, copy)
    return charge, observed


@kernel
def _student(stream: Stream, freedom: float) -> float:
    """A coordinate of the bivariate t law, whose radius has a distribution that can be inverted."""
    square_radius = freedom * math.expm1(-2.0 * math.log1p(-uniform(stream)) / freedom)
    return math.sqrt(square_radius) * math.cos(2.0 * math.pi * uniform(stream))


@kernel
def _with_noise(value: float, scale: float, tails: float, stream: Stream) -> float:
    """`tails` is infinite for a normal draw."""
    if scale == 0.0:
        return value
    draw = normal(stream) if tails == math.inf else _student(stream, tails)
    return float(min(max(value + scale * draw, -MAX_MAGNITUDE), MAX_MAGNITUDE))


@kernel
def _write_extras(record: Array, source: ExtrasSource, table: Array, column: int, x: Array, loss_point: Array) -> None:
    """The true costs at the play `x`, and the gradient at the point where its loss is taken."""
    linalg.copy(record, source.from_python)
    (layout, weights, matrices), edges = source.joint_terms, source.term_edges
    for i in range(edges.size - 1):
        own = Terms(layout[edges[i] : edges[i + 1]], weights[edges[i] : edges[i + 1]], matrices)
        record[FIRST_COST + i] += loss_value(own, table, column, x)
    gradient = record[FIRST_COST + edges.size - 1 :]
    if gradient.size:
        add_gradient(gradient, Terms(layout[: edges[0]], weights[: edges[0]], matrices), table, column, loss_point)


@kernel
def _sum_arrivals(received: Array, transit: Transit, copy: int) -> None:
    linalg.fill(received, 0.0)
    play = transit.arrived[copy]
    while play >= 0:
        linalg.add_scaled(received, 1.0, transit.records[slot_of(transit, play), copy])
        play = next_arrival(transit, copy, play)
