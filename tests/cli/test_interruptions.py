"""The real command, stopped in mid-run."""

import resource
import signal
import subprocess
import sys

import pytest
import sample_agents
from evaluation.waiting import is_running, wait_until
from sample_agents import Wander, process_ids

from bco_gym import Results, evaluate, play
from bco_gym.storing.store import FILE_NAME, Store

SEEDS, FREE = 40, 3
SETTINGS = {"envs": "BCO-Ball-v0", "seeds": SEEDS, "horizon": 50, "jobs": 1, "progress": False}


@pytest.fixture(scope="module")
def unbroken():
    return [play("BCO-Ball-v0", Wander, horizon=50, seed=10**10 + seed).regret for seed in range(SEEDS)]


def agent(folder):
    return f"{sample_agents.__file__}:gated(folder={str(folder)!r}, free={FREE})"


def start(folder, before):
    options = f"--env BCO-Ball-v0 --seeds {SEEDS} --horizon 50 --jobs 1 --out".split()
    command = [sys.executable, "-m", "bco_gym", "run", "--agent", agent(folder), *options, folder]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=before)


def assert_resumes(folder, unbroken):
    wait_until(lambda: not any(map(is_running, process_ids(folder))))
    kept, begun = Results.load(folder), len(process_ids(folder))
    assert set(kept.runs.status) <= {"ok"}
    assert "runs are missing" in kept.render()
    (folder / "open").touch()
    assert evaluate(agent(folder), out=folder, reuse=True, **SETTINGS).runs.regret.tolist() == unbroken
    assert len(process_ids(folder)) - begun == SEEDS - len(kept.runs)


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_signal_loses_no_run_and_leaves_no_worker(tmp_path, unbroken, stop, status):
    with start(tmp_path, lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        try:
            wait_until(lambda: len(process_ids(tmp_path)) > FREE and len(Store(tmp_path).read().runs) == FREE)
        finally:
            process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == status
    assert len(Results.load(tmp_path).runs) == FREE
    assert_resumes(tmp_path, unbroken)


def test_a_full_disk(tmp_path, unbroken):
    Store(tmp_path, create=True)
    (tmp_path / "open").touch()
    room = (tmp_path / FILE_NAME).stat().st_size + 8192
    with start(tmp_path, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))) as process:
        last_line = process.communicate()[1].splitlines()[-1]
    assert process.returncode == 2
    assert last_line.startswith("Error: Cannot write to")
    assert_resumes(tmp_path, unbroken)
