"""The rules `delay` and `jitter`: each play's record waits in a ring until it is due."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..inputs import Array
from ..numerics.jit import kernel
from ..numerics.sampling import Stream, uniform
from ..rules import Rules

LOSS = 0  # a record begins with it
NO_PLAY = -1
_FIRST, _LAST, _NEXT = range(3)


class Transit(NamedTuple):
    """Play p has the slot p modulo the length of the ring. Under jitter, those that are due together are linked."""

    delay: int
    jitter: int
    plays: int  # in the whole run
    records: Array  # by slot and copy
    links: NDArray[np.int64]  # by slot and copy: the first and last play due then, and the next one due with this
    arrived: NDArray[np.int64]  # by copy: the first of the plays that have just arrived, or a negative number

    def restart(self, copies: NDArray[np.bool_]) -> None:
        self.links[:, copies] = self.arrived[copies] = NO_PLAY

    def arrivals(self, copy: int) -> list[tuple[int, Array]]:
        """Each play that has just arrived, oldest first, and a view of its record."""
        play, found = self.arrived.item(copy), []
        while play >= 0:
            slot = play % len(self.records)
            found.append((play, self.records[slot, copy]))
            play = self.links.item(slot, copy, _NEXT) if self.jitter else NO_PLAY
        return found

    def all_arrivals(self, copies: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64], Array]:
        """Under jitter, the `arrivals` of these copies side by side: each one's copy, its play and its record."""
        waves = [(copies, self.arrived[copies])]
        while (due := waves[-1][1] >= 0).any():
            copies, plays = waves[-1] = waves[-1][0][due], waves[-1][1][due]
            waves.append((copies, self.links[plays % len(self.links), copies, _NEXT]))
        copies, plays = np.hstack([np.zeros((2, 0), np.int64), *waves[:-1]])
        return copies, plays, self.records[plays % len(self.records), copies]


def ring_length(rules: Rules, plays: int) -> int:
    return min(rules.longest_delay + 1, plays)


def new_transit(rules: Rules, plays: int, copies: int, width: int) -> Transit:
    slots = ring_length(rules, plays)
    links = np.full((slots * bool(rules.jitter), copies, 3), NO_PLAY, np.int64)
    records, arrived = np.zeros((slots, copies, width)), np.full(copies, NO_PLAY, np.int64)
    return Transit(rules.delay, rules.jitter, plays, records, links, arrived)


@kernel
def slot_of(transit: Transit, play: int) -> np.uint64:
    slots = np.uint64(transit.records.shape[0])
    return np.uint64(0) if slots == 1 else np.uint64(play) % slots


@kernel
def next_arrival(transit: Transit, copy: int, play: int) -> int:
    return int(transit.links[slot_of(transit, play), copy, _NEXT]) if transit.jitter else NO_PLAY


@kernel
def deliver(transit: Transit, copy: int, play: int, stream: Stream) -> float:
    """Send off the record that this play has just written, and return the sum of the losses that now arrive."""
    if not transit.jitter:
        arrival = transit.arrived[copy] = play - transit.delay
        return float(transit.records[slot_of(transit, arrival), copy, LOSS]) if arrival >= 0 else 0.0
    arrival = transit.arrived[copy] = _due_under_jitter(transit, copy, play, stream)
    observed = 0.0
    while arrival >= 0:
        observed += transit.records[slot_of(transit, arrival), copy, LOSS]
        arrival = next_arrival(transit, copy, arrival)
    return observed


@kernel
def _due_under_jitter(transit: Transit, copy: int, play: int, stream: Stream) -> int:
    links, now = transit.links, slot_of(transit, play)
    due = play + transit.delay + min(int(uniform(stream) * (transit.jitter + 1)), transit.jitter)
    links[now, copy, _NEXT] = NO_PLAY
    if due < transit.plays:
        then = slot_of(transit, due)
        if links[then, copy, _FIRST] == NO_PLAY:
            links[then, copy, _FIRST] = play
        else:
            links[slot_of(transit, links[then, copy, _LAST]), copy, _NEXT] = play
        links[then, copy, _LAST] = play
    first, links[now, copy, _FIRST] = links[now, copy, _FIRST], NO_PLAY
    return int(first)
