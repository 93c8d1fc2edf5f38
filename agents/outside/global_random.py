"""Private copies of the global random streams, for libraries that draw from them."""

import random
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class GlobalStream(NamedTuple):
    """How to seed, read and write one global stream."""

    seed: Callable[[int], object]
    get: Callable[[], Any]
    set: Callable[[Any], object]


PYTHON = GlobalStream(random.seed, random.getstate, random.setstate)
NUMPY = GlobalStream(np.random.seed, np.random.get_state, np.random.set_state)


class PrivateStreams:
    """Inside `with`, the global streams are this agent's. Outside, they are as the caller left them."""

    def __init__(self, rng: np.random.Generator, *streams: GlobalStream) -> None:
        self._streams = streams
        self._parked = [stream.get() for stream in streams]
        for stream in streams:
            stream.seed(int(rng.integers(2**32)))
        self._swap()

    def __enter__(self) -> None:
        self._swap()

    def __exit__(self, *exception: object) -> None:
        self._swap()

    def _swap(self) -> None:
        current = [stream.get() for stream in self._streams]
        for stream, state in zip(self._streams, self._parked):
            stream.set(state)
        self._parked = current
