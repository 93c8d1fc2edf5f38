"""This process's workers. Each is a child process, so that an agent that hangs or crashes costs only its own run.

A pool from the standard library would not do: one dead process breaks it, none can be stopped alone, and a
Dask worker, being a daemon, may not start one.
"""

import atexit
import functools
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

from ..lookup.loading import import_path
from ..storing.records import RunRecord
from . import watchdog
from .clock import Clock
from .task import Task

IDLE_SECONDS = 5.0  # an executor never says that the work is over, and another evaluation may follow
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# Importing and compiling make millions of objects, among which Python would look for garbage far too often.
_PROGRAM = f"import gc; gc.set_threshold(20_000); from {__package__}.worker import serve; gc.freeze(); serve()"

_idle: list["Worker"] = []
_busy: dict["Worker", str] = {}  # with the session that each is playing for


class Worker:
    """A fresh interpreter, which never runs the user's script. It serves one group, with one set of variables."""

    def __init__(self, group: tuple[str, ...], variables: dict[str, str]) -> None:
        self.group, self.variables, self.last_used = group, variables, time.monotonic()
        self._killed = threading.Event()
        self._process = _python(["-P", "-u", "-c", _PROGRAM], variables)
        self._watchdog: subprocess.Popen[bytes] | None = None
        self._held: set[str] = set()
        threading.Thread(target=self._retire_when_unused, daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return not self._killed.is_set() and self._process.poll() is None

    def run(self, task: Task) -> RunRecord:
        clock, requests, replies = Clock(task.timeout, self.kill), self._process.stdin, self._process.stdout
        assert requests and replies
        try:
            if self._watchdog is None:
                self._watchdog = _python(["-I", "-S", watchdog.__file__, str(pickle.load(replies))], self.variables)
                assert self._watchdog.stdout
                self._watchdog.stdout.read(1)
            sent = tuple(each._replace(pickled=None) if each.token in self._held else each for each in task.payloads)
            self._held = {each.token for each in sent}
            pickle.dump((os.getcwd(), task._replace(payloads=sent)), requests)
            requests.flush()
            while not isinstance(message := pickle.load(replies), RunRecord):
                clock.set_running(message)
            return message
        except (EOFError, OSError, pickle.UnpicklingError):
            self.close()
            cause = _cause_of_death(self._process.returncode)
            return task.timed_out() if clock.expired else task.ended("failed", cause)
        finally:
            clock.set_running(False)

    def kill(self) -> None:
        """End the process, and any that the agent started. Any thread may call this."""
        self._killed.set()
        if self._watchdog is not None and self._watchdog.stdin:
            with suppress(OSError, ValueError):  # it has ended already
                self._watchdog.stdin.write(b".")
                self._watchdog.stdin.flush()
        else:
            self._process.kill()

    def close(self) -> None:
        self.kill()
        for process in filter(None, (self._watchdog, self._process)):
            with suppress(OSError), process:  # closes the pipes and waits
                pass

    def claim(self) -> bool:
        """Take it off the idle list, unless another thread has."""
        with suppress(ValueError):
            _idle.remove(self)
            return True
        return False

    def retire(self) -> None:
        if self.claim():
            self.close()

    def _retire_when_unused(self) -> None:
        while not self._killed.wait(1.0):
            if time.monotonic() - self.last_used > IDLE_SECONDS:
                self.retire()


def run_isolated(task: Task) -> RunRecord:
    """Play a task in an idle worker of its group, or else in a new one. This is what an executor is given."""
    variables = variables_for(task.session, task.import_path)
    suitable = (each for each in _idle[::-1] if (each.group, each.variables) == (task.group, variables))
    if (worker := next((each for each in suitable if each.is_alive and each.claim()), None)) is None:
        for other in [each for each in _idle if bool(each.group) == bool(task.group)][:1]:  # which bounds their number
            other.retire()
        worker = Worker(task.group, variables)
    _busy[worker] = task.session
    try:
        return worker.run(task)
    except BaseException:  # its next message may belong to this task
        worker.kill()
        raise
    finally:
        del _busy[worker]
        worker.last_used = time.monotonic()
        if worker.is_alive:
            _idle.append(worker)
        else:
            worker.close()


@functools.lru_cache(maxsize=1)
def variables_for(session: str, path: tuple[str, ...]) -> dict[str, str]:
    """A worker's. Reading them is slow beside a short run, so they are kept until the harness has more to send."""
    variables = {"PYTHONHASHSEED": "0", **os.environ}  # on which the order of a set depends
    variables["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([*import_path(), *path]))
    return variables | dict.fromkeys(THREAD_LIMITS, "1")


def interrupt(session: str) -> None:
    """Kill the workers that are playing for it."""
    for worker, served in list(_busy.items()):
        if served == session:
            worker.kill()


@atexit.register
def retire(session: str | None = None) -> None:
    """End the idle workers that have played the user's code in a session, or else all."""
    for worker in list(_idle):
        if session is None or session in worker.group:
            worker.retire()


if sys.platform != "win32":  # the workers stay the parent's
    os.register_at_fork(after_in_child=_idle.clear)


def _python(arguments: list[str], variables: dict[str, str]) -> subprocess.Popen[bytes]:
    """In a group of processes of its own, which keeps Ctrl-C from it, and in no folder that the user may delete."""
    return subprocess.Popen(
        [sys.executable, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=variables,
        cwd=sys.prefix,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _cause_of_death(code: int) -> str:
    if code < 0:
        return f"its process was ended by signal {-code} ({signal.strsignal(-code)})"
    return f"its process exited with status {code}"
