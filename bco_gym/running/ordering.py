"""The order in which runs are handed out."""

import threading
from collections import deque

from .task import Task


class RunQueue:
    """A worker stays on one instance, whose optimum it then finds only once, and helps the others when none is left.

    It stays with one group too, since another takes a new process, and then joins the one with the fewest workers.
    It prefers an agent that no other worker is playing, since that one may be compiling it.
    """

    def __init__(self, tasks: list[Task]) -> None:
        instances: dict[object, list[Task]] = {}
        for task in tasks:
            instances.setdefault((task.group, task.key.env, task.key.seed), []).append(task)
        self._untouched: dict[tuple[str, ...], deque[list[Task]]] = {}
        for instance in instances.values():
            self._untouched.setdefault(instance[0].group, deque()).append(instance)
        self._claimed: dict[int, list[Task]] = {}
        self._playing: dict[int, Task] = {}
        self._lock = threading.Lock()

    def take(self, worker: int) -> Task | None:
        """The next task for this worker, or None if there are no more."""
        with self._lock:
            last = self._playing.pop(worker, None)
            if not self._claimed.get(worker):
                begun = {instance[0].group: instance for instance in self._claimed.values() if instance}
                unfinished = [each for each, untouched in self._untouched.items() if untouched or each in begun]
                if not unfinished:
                    return None
                served = [task.group for task in self._playing.values()]
                group = last.group if last and last.group in unfinished else min(unfinished, key=served.count)
                self._claimed[worker] = self._untouched[group].popleft() if self._untouched[group] else begun[group]
            busy, instance = [task.key.agent for task in self._playing.values()], self._claimed[worker]
            self._playing[worker] = min(instance, key=lambda task: busy.count(task.key.agent))
            instance.remove(self._playing[worker])
            return self._playing[worker]
