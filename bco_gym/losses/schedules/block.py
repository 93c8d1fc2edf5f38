"""Schedules are evaluated a block of rounds at a time, for one instance or for many side by side."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ...inputs import Array
from ...numerics.sampling import INCREMENT, Stream
from .laws import CHANNELS, Law

if TYPE_CHECKING:
    from .base import Schedule


def instance_key(source: int | np.random.Generator) -> int:
    """The 64 bits that fix an instance: a seed's, or new ones. Hashing sets them apart from any agent's stream."""
    seed = source.bit_generator.random_raw(2).tobytes() if isinstance(source, np.random.Generator) else source
    return int.from_bytes(hashlib.sha256(f"instance {seed!r}".encode()).digest()[:8], "little")


class Draws:
    """The randomness of some instances: their keys, and what schedules have drawn for all rounds."""

    def __init__(self, keys: Sequence[int] | Stream, horizon: int) -> None:
        self.keys, self.horizon = np.array(keys, dtype=np.uint64), horizon
        self.chosen: dict[Schedule, Array] = {}  # by reactive adversaries, with a row a round
        self._channels: dict[Schedule, int] = {}
        self._anchors: dict[Schedule, Array] = {}

    def channel(self, schedule: Schedule) -> int:
        """Random schedules are numbered as they are first met. One that is used twice draws the same values."""
        return self._channels.setdefault(schedule, CHANNELS * len(self._channels))

    def counters(self, indices: NDArray[np.int64]) -> Stream:
        return np.ravel(indices.view(np.uint64) * INCREMENT + self.keys)

    def anchors(self, schedule: Schedule, law: Law, count: int) -> Array:
        """`count` draws for each instance, of shape (dim, count, instances)."""
        if schedule not in self._anchors:
            drawn = law.draw(self.counters(np.arange(count)[:, None]), self.channel(schedule))
            self._anchors[schedule] = drawn.reshape(law.dim, count, -1)
        return self._anchors[schedule]


class Block:
    """`count` rounds of each instance, from its own start. Column j is instance j % k's round j // k."""

    def __init__(self, draws: Draws, starts: int | NDArray[np.int64], count: int) -> None:
        self.draws, self.count, self.columns = draws, count, count * draws.keys.size
        self.starts = np.full(draws.keys.size, starts, dtype=np.int64)
        self._values: dict[Schedule, Array] = {}

    @cached_property
    def rounds(self) -> NDArray[np.int64]:
        """Shape (count, instances). An instance that ends within the block repeats its last round."""
        rounds = np.arange(self.count)[:, None] + self.starts
        within = self.starts.max() + self.count <= self.draws.horizon
        return rounds if within else np.minimum(rounds, self.draws.horizon - 1)

    @cached_property
    def counters(self) -> Stream:
        first = self.draws.counters(self.starts)  # rounds past the horizon draw numbers that nothing reads
        return np.ravel(first + (np.arange(self.count, dtype=np.uint64) * INCREMENT)[:, None])

    def __getitem__(self, schedule: Schedule) -> Array:
        """The schedule's values: a row an entry, and a column a round, or one column if they are all equal."""
        if schedule not in self._values:
            self._values[schedule] = schedule.values(self)
        return self._values[schedule]
