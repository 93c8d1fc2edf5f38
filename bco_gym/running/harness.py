"""Playing the runs of a plan that are missing, and keeping each as it ends."""

import ctypes
import math
import os
import sys
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from ..inputs import InputError, positive, whole_number
from ..lookup.loading import import_path
from ..storing.records import Records, RunKey, RunRecord
from ..storing.store import Store
from . import pool
from .clock import Clock, timed
from .ordering import RunQueue
from .packing import Form, Packer
from .pickling import NotCopied
from .plan import PlannedRun, RunPlan
from .progress import progress_bar, say
from .reuse import Reuse
from .task import NOT_COPIED, Task

POLL_SECONDS = 0.05  # runs that end this close together share a transaction
CONTAINER_QUOTA = Path("/sys/fs/cgroup/cpu.max")

Keep = Callable[[list[RunRecord]], object]


def core_count() -> int:
    """The cores that this process may use, which in a container can be far fewer than the machine has."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # there is no quota
        quota, period = map(int, CONTAINER_QUOTA.read_text().split())
        return min(cores, math.ceil(quota / period))
    return cores


class _OutOfTime(BaseException):
    """An agent's `except Exception` does not catch it."""


@dataclass
class Harness:
    """How to run, as `evaluate` documents it. The workers of the user's code last until its `with` block ends."""

    jobs: int | None = None
    timeout: float | None = None
    out: str | os.PathLike[str] | None = None
    reuse: bool | None = None
    executor: Executor | None = None
    progress: bool = True
    _session: str = field(default_factory=lambda: uuid.uuid4().hex)
    _explained: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        if not isinstance(self.executor, Executor | None):
            raise InputError(
                f"executor must be a concurrent.futures.Executor, not {type(self.executor).__name__}. "
                "For Dask, pass client.get_executor(pure=False)."
            )
        if self.reuse not in (None, True, False):
            raise InputError(f"reuse must be True, False or None, not {self.reuse!r}.")
        self.jobs = None if self.jobs is None else whole_number("jobs", self.jobs)
        self.timeout = None if self.timeout is None else positive("timeout", self.timeout)

    @classmethod
    def taken_from(cls, keywords: dict[str, Any]) -> Self:
        """With those of the keywords that are its own, which are removed."""
        return cls(**{each.name: keywords.pop(each.name) for each in fields(cls) if each.name in keywords})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pool.retire(self._session)

    def report(self, line: str) -> None:
        if self.progress:
            say(line)

    def complete(self, plan: RunPlan) -> Records:
        """The plan's records, with all its runs."""
        store, packer = None if self.out is None else Store(self.out, create=True), Packer()

        def replay(runs: list[PlannedRun]) -> list[RunRecord]:
            played: list[RunRecord] = []
            self._play(runs, packer, played.extend, f"Replaying {len(runs):,} of the stored runs, to check them.")
            return played

        def keep(runs: list[RunRecord]) -> None:
            if store and runs:
                store.add(Records(runs=runs))
            done.update({run.key: run for run in runs})

        stored = Reuse(plan, store, self.reuse, replay)
        plan, records = stored.keyed()
        if store:
            store.add(records)
        done, planned = {run.key: run for run in [*records.runs, *stored.reusable()]}, plan.runs()
        missing = [run for run in planned if run.key not in done]
        already = f"; {len(planned) - len(missing):,} already done" * (len(missing) < len(planned))
        self._play(missing, packer, keep, f"{len(missing):,} run{'s' * (len(missing) != 1)} to play{already}.")
        return replace(records, runs=[done[run.key] for run in planned])

    def _play(self, runs: list[PlannedRun], packer: Packer, keep: Keep, heading: str) -> None:
        self.report(heading)
        with progress_bar(len(runs), visible=self.progress) as advance:

            def keep_and_count(records: list[RunRecord]) -> None:
                keep(records)
                advance(len(records))

            # These come last, since they may change what the others are copied from.
            for run, reason in self.play_in_workers(runs, packer, keep_and_count):
                names = " with ".join(each.name for each in reversed(run.parts.values()) if each.owner)
                if (notice := f"{names} cannot be copied to a worker ({reason})") not in self._explained:
                    self._explained.add(notice)
                    say(
                        f"{notice}, so it plays in this process, one run at a time. "
                        "A crash is not contained there, and a time limit stops only Python code."
                    )
                keep_and_count([self._play_here(run)])

    def play_in_workers(self, runs: list[PlannedRun], packer: Packer, keep: Keep) -> list[tuple[PlannedRun, str]]:
        """Each in the first form that can travel, the largest first. Returns those for which none can, and why."""
        runs, path = sorted(runs, key=lambda run: -run.size), tuple(import_path())
        pool.variables_for.cache_clear()  # they may have changed since a study's last evaluation
        reasons: dict[RunKey, str] = {}
        for form in Form:
            tasks, reasons = [], {}
            for run in runs:
                group = (self._session, *run.owners) if any(run.owners) else ()
                try:
                    tasks.append(Task(run.key, self.timeout, group, packer.payloads(run, form), path, self._session))
                except NotCopied as reason:
                    reasons[run.key] = str(reason)
            reasons |= {record.key: record.reason for record in self._send(tasks, keep)}
            runs = [run for run in runs if run.key in reasons]
        return [(run, reasons[run.key]) for run in runs]

    def _send(self, tasks: list[Task], keep: Keep) -> list[RunRecord]:
        """Returns the records of those that did not arrive as they were."""
        arrived: list[RunRecord] = []
        queue, stopping, finished, saved = RunQueue(tasks), threading.Event(), threading.Event(), 0

        def deliver(task: Task, result: Callable[[], RunRecord]) -> None:
            try:
                record = result()
            except Exception as error:
                record = task.ended("failed", f"its worker was lost ({type(error).__name__}: {error})")
            if not (stopping.is_set() and record.failed):  # being stopped is not the agent's failure
                arrived.append(record)
            if len(arrived) == len(tasks):
                finished.set()

        def feed(worker: int) -> None:
            while not stopping.is_set() and (task := queue.take(worker)):
                deliver(task, partial(pool.run_isolated, task))

        def save() -> None:
            nonlocal saved
            batch = arrived[saved:]
            keep([record for record in batch if record.status != NOT_COPIED])
            saved += len(batch)

        jobs = self.jobs or core_count()
        feeders: list[Future[None]] = []
        submitted: list[Future[RunRecord]] = []
        with ThreadPoolExecutor(jobs) as threads:
            try:
                if self.executor is None:
                    feeders.extend(threads.submit(feed, worker) for worker in range(min(jobs, len(tasks))))
                else:
                    while task := queue.take(0):
                        submitted.append(self.executor.submit(pool.run_isolated, task))
                        submitted[-1].add_done_callback(lambda future, task=task: deliver(task, future.result))  # type: ignore[misc]
                while saved < len(tasks):
                    finished.wait(POLL_SECONDS)
                    save()
            finally:
                stopping.set()
                for future in submitted:
                    future.cancel()
                while wait(feeders, POLL_SECONDS).not_done:  # a feeder may have been about to start a process
                    pool.interrupt(self._session)
                save()  # what had finished when an interrupt came
        return [record for record in arrived if record.status == NOT_COPIED]

    def _play_here(self, run: PlannedRun) -> RunRecord:
        """With the user's very objects. The time limit is an exception raised in this thread, between two bytecodes."""
        task, interrupt = Task(run.key, self.timeout), ctypes.pythonapi.PyThreadState_SetAsyncExc
        thread = ctypes.c_ulong(threading.get_ident())
        clock = Clock(self.timeout, partial(interrupt, thread, ctypes.py_object(_OutOfTime)))
        with suppress(_OutOfTime), redirect_stdout(sys.stderr), timed(clock.set_running):
            record = task.attempt(**{role: part.value for role, part in run.parts.items()})
        return task.timed_out() if clock.expired else record
