"""The order in which runs are handed out."""

import math
import threading
from collections import deque

from .task import Task

_ON_FIRST_RUN = -1.0  # in place of a pace


def by_instance(tasks: list[Task]) -> list[list[Task]]:
    """The tasks of each instance together, the largest instances first."""
    groups: dict[tuple[str, int], list[Task]] = {}
    for task in tasks:
        groups.setdefault((task.env.key, task.seed), []).append(task)
    return sorted(groups.values(), key=lambda group: -_size(group[0]))


def _size(task: Task) -> int:
    return task.env.horizon * task.env.rules.queries * task.env.dim


class RunQueue:
    """Longest first, but a worker stays on one instance, whose comparator it then solves only once.

    How slow each agent is comes from its runs so far. When no instance is left untouched, idle workers
    take the longest runs that the others have yet to start. An agent's first run may have to compile, so
    while that lasts the other workers play other agents, if they can, and come back to the instances that they leave.
    """

    def __init__(self, tasks: list[Task]) -> None:
        self._untouched = deque(by_instance(tasks))
        self._claimed: dict[int, list[Task]] = {}
        self._pace: dict[str, float] = {}
        self._lock = threading.Lock()

    def take(self, worker: int) -> Task | None:
        """The next task for this worker, or None if there are no more."""
        with self._lock:
            own = self._claimed.get(worker)
            if self._untouched and (not own or (self._must_wait(own) and not self._must_wait(self._untouched[0]))):
                self._untouched.extend([own] if own else [])
                own = self._claimed[worker] = self._untouched.popleft()
            groups = [own] if own else [group for group in self._claimed.values() if group]
            if not groups:
                return None
            choices = ((task, group) for group in groups for task in group)
            task, group = max(choices, key=lambda choice: self._expected_seconds(choice[0]))
            group.remove(task)
            self._pace.setdefault(task.agent.key, _ON_FIRST_RUN)
            return task

    def took(self, task: Task, seconds: float) -> None:
        self._pace[task.agent.key] = seconds / _size(task)

    def _must_wait(self, group: list[Task]) -> bool:
        return all(self._pace.get(task.agent.key) == _ON_FIRST_RUN for task in group)

    def _expected_seconds(self, task: Task) -> float:
        return self._pace.get(task.agent.key, math.inf) * _size(task)
