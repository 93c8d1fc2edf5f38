from bco_gym.running.ordering import RunQueue
from bco_gym.running.task import Task
from bco_gym.storing.records import RunKey

TASKS = [Task(RunKey(agent, env, 0)) for env in ("e1", "e0") for agent in ("fast", "slow", "middling")]


def test_workers_keep_to_an_instance():
    queue = RunQueue(TASKS)
    assert [queue.take(worker).key.env for worker in (0, 1, 1, 0, 0, 1)] == ["e1", "e0", "e0", "e1", "e1", "e0"]
    assert queue.take(0) is None


def test_workers_play_different_agents_and_idle_ones_share_what_is_left():
    queue = RunQueue(TASKS)
    assert len({queue.take(worker).key.agent for worker in (0, 1, 2)}) == 3
    assert len({queue.take(3).key for _ in range(3)}) == 3 and queue.take(0) is None


def test_workers_start_on_different_groups_and_leave_one_only_when_it_is_done():
    queue = RunQueue([task._replace(group=(group,)) for group in "ab" for task in TASKS])
    first, second = queue.take(0).group, queue.take(1).group
    assert first != second
    assert [queue.take(0).group for _ in range(6)] == [first] * 5 + [second]
