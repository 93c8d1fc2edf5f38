import pytest

from bco_gym.running.harness import Harness


@pytest.fixture(autouse=True)
def without_workers(monkeypatch):
    """A module that imports this evaluates in this process, since starting workers would take most of its time."""
    monkeypatch.setattr(Harness, "play_in_workers", lambda self, runs, *_: [(run, "this is a test") for run in runs])
