"""A run's time limit, which does not count compiling."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event


class Clock:
    """Calls `stop_run`, from another thread, once it has been left running for `seconds` in all."""

    def __init__(self, seconds: float | None, stop_run: Callable[[], object]) -> None:
        self.expired = False
        self._left, self._stop_run = math.inf if seconds is None else seconds, stop_run
        self._alarm: threading.Timer | None = None

    def set_running(self, running: bool) -> None:
        if self._alarm is not None:
            self._alarm.cancel()
            self._alarm = None
            self._left -= time.monotonic() - self._started
        if running and self._left < threading.TIMEOUT_MAX:
            self._started: float = time.monotonic()
            self._alarm = threading.Timer(self._left, self._expire)
            self._alarm.daemon = True
            self._alarm.start()

    def _expire(self) -> None:
        self.expired = True
        self._stop_run()


class CompileListener(event.Listener):  # type: ignore[misc]
    """Calls `notify` with False as numba's outermost event starts, and with True as it ends."""

    def __init__(self, notify: Callable[[bool], None]) -> None:
        self._notify, self._depth = notify, 0

    def on_start(self, _: object) -> None:
        self._depth += 1
        if self._depth == 1:
            self._notify(False)

    def on_end(self, _: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._notify(True)


@contextmanager
def timed(set_running: Callable[[bool], None]) -> Iterator[None]:
    """Keep a clock running through the block, but for while numba compiles."""
    with event.install_listener("numba:compiler_lock", CompileListener(set_running)):
        set_running(True)
        try:
            yield
        finally:
            set_running(False)
