"""Progress on standard error: a bar in a terminal, and a line now and then in a log or a notebook."""

import functools
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta

from numba.core import event
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn
from rich.progress import TimeRemainingColumn as TimeLeftColumn

from .clock import CompileListener

SECONDS_BETWEEN_LINES = 15


def say(line: str) -> None:
    """What the user must know even with no progress shown."""
    print(line, file=sys.stderr, flush=True)


def announce_compilation() -> AbstractContextManager[object]:
    """Explain the wait if this process has to compile, as building a domain for the first time does."""
    announce = functools.cache(lambda: say("Compiling kernels. They are kept, so the next start is quicker."))
    return event.install_listener("numba:compile", CompileListener(lambda _: announce()))  # type: ignore[no-any-return]


@contextmanager
def progress_bar(total: int, *, visible: bool) -> Iterator[Callable[[int], None]]:
    """Yields the function to call with each number of runs that have just finished."""
    console = Console(stderr=True, quiet=not visible, force_jupyter=False, highlight=False)
    bar = Progress(
        *(SpinnerColumn(), BarColumn(), MofNCompleteColumn(), "runs in", TimeElapsedColumn()),
        *("with", TimeLeftColumn(), "left"),
        console=console,
        transient=True,
        speed_estimate_period=3600,
        refresh_per_second=4,
        disable=not (visible and console.is_terminal),
    )
    runs = bar.add_task("", total=total)
    last_line = time.monotonic()

    def advance(count: int) -> None:
        nonlocal last_line
        bar.advance(runs, count)
        if bar.disable and time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
            last_line, state = time.monotonic(), bar.tasks[0]
            left = f", about {timedelta(seconds=state.time_remaining)} left" if state.time_remaining else ""
            console.print(f"{state.completed:,.0f} of {total:,} runs played{left}.")

    with bar:
        yield advance
