import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import numpy as np
import pytest
import sample_agents
from distributed import Client, LocalCluster
from evaluation.waiting import is_running, wait_until
from pandas.testing import assert_frame_equal
from sample_agents import Wander, faulty, forks, process_ids

import bco_gym
from bco_gym import BCOEnv, InputError, domains, evaluate, losses
from bco_gym.running import pool

SMALL = {"envs": ["BCO-Ball-v0"], "seeds": 2, "horizon": 50, "progress": False}


def timeless(results):
    return results.runs.drop(columns="seconds")


def test_suites():
    standard = bco_gym.suite("standard")
    assert (len(standard.envs), standard.seeds) == (19, 10)
    assert set(bco_gym.suite("quick").envs) < set(standard.envs)
    assert (bco_gym.suite("long").envs, bco_gym.suite("long").horizon) == (standard.envs, 10**6)


def test_runs_match_play_however_they_are_shared_out():
    agents = ["uniform", partial(Wander, step=0.2)]
    settings = SMALL | {"envs": ["BCO-Ball-v0(dim=3)", "BCO-Simplex-v0"], "seeds": [5, 2**62 + 1]}
    alone = evaluate(agents, jobs=1, **settings)
    assert_frame_equal(timeless(evaluate(agents, jobs=2, **settings)), timeless(alone))
    with ThreadPoolExecutor(1) as executor:
        assert_frame_equal(timeless(evaluate(agents, executor=executor, **settings)), timeless(alone))

    first, run = alone.runs.iloc[0], bco_gym.play("BCO-Ball-v0", "uniform", seed=5, dim=3, horizon=50)
    assert (first.env, first.regret, first.arguments) == (
        "BCO-Ball-v0(dim=3)",
        run.regret,
        {"dim": 3, "horizon": 50},
    )
    assert alone.curves.regret[: len(run.curve.regret)].tolist() == run.curve.regret.tolist()
    assert alone.runs.parameters[1] == {"step": 0.2}
    assert alone.provenance[0]["versions"]["numpy"] == np.__version__


def test_each_fault_costs_only_its_own_run():
    expected = {
        "raises": ("failed", "RuntimeError: on purpose"),
        "declines": ("unsupported", "not my kind"),
        "exits": ("failed", "SystemExit: 3"),
        "vanishes": ("failed", "exited with status 7"),
        "crashes": ("failed", "signal 11"),
    }
    agents = [*(partial(faulty, fault=fault) for fault in expected), Wander]
    runs = evaluate(agents, jobs=1, **SMALL | {"seeds": 1}).runs
    for run, (status, reason) in zip(runs.itertuples(), [*expected.values(), ("ok", "")], strict=True):
        assert run.status == status
        assert reason in run.reason
    assert "sample_agents.py" in runs.traceback[0]


def test_an_agent_that_forks_hangs_nothing_and_leaves_no_orphan(tmp_path):
    endings = ["exits", "plays on", "hangs", "kills itself"]
    agents = [*(partial(forks, folder=str(tmp_path), then=then) for then in endings), Wander]
    runs = evaluate(agents, jobs=1, **SMALL | {"seeds": 1}).runs
    assert runs.status.tolist() == ["ok", "ok", "ok", "failed", "ok"]
    assert "signal 9" in runs.reason[3]
    assert runs.regret.dropna().nunique() == 1
    wait_until(lambda: not any(map(is_running, process_ids(tmp_path))))


def test_rules_and_pieces_reach_every_environment(tmp_path):
    own = BCOEnv(domains.Ball(1), losses.Linear([[1.0]] * 5 + [[-1.0]] * 5), name="mine")
    settings = {"seeds": [0], "horizon": 10, "out": tmp_path, "jobs": 1, "progress": False}
    runs = evaluate("uniform", envs=["BCO-Ball-v0", own], noise=1, pieces=2, **settings).runs
    assert runs.env.tolist() == ["BCO-Ball-v0(noise=1, pieces=2)", "mine(pieces=2)"]
    assert runs.rules.tolist() == [bco_gym.Rules(noise=1)] * 2
    assert runs.dynamic_regret[1] == bco_gym.play(own, "uniform", noise=1, pieces=2).dynamic_regret
    written = evaluate("uniform", envs="BCO-Ball-v0(pieces=2, noise=1.0, delay=0)", **settings).runs
    assert written.seconds[0] == runs.seconds[0]  # it is the same game, so the run is reused


def test_hanging_counts_towards_the_time_limit_and_compiling_does_not():
    agents = [partial(faulty, fault=fault) for fault in ("compiles slowly", "hangs")]
    runs = evaluate(agents, timeout=2, jobs=1, **SMALL | {"seeds": 1}).runs
    assert runs.status.tolist() == ["unsupported", "timeout"]
    assert runs.reason[1] == "still running after 2 s"


def test_dask_survives_a_worker_killed_in_mid_run(tmp_path):
    agent = f"{sample_agents.__file__}:gated(folder={str(tmp_path)!r}, free=0)"
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path / "dask"}
    with LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        (worker,) = client.run(os.getpid).values()
        with ThreadPoolExecutor(1) as background:
            pending = background.submit(evaluate, agent, executor=client.get_executor(pure=False), **SMALL)
            wait_until(lambda: process_ids(tmp_path) or pending.done())
            (tmp_path / "open").touch()
            os.kill(worker, 9)
            runs = pending.result().runs
        assert runs.status.tolist() == ["ok", "ok"]
        assert len(process_ids(tmp_path)) == 3
    wait_until(lambda: not any(map(is_running, process_ids(tmp_path))))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"agents": []}, "at least one agent"),
        ({"agents": "scribble"}, "Did you mean 'scrible'"),
        ({"reuse": "never"}, "reuse must be"),
        ({"suite": "standrad"}, "Did you mean 'standard'"),
        ({"seeds": 0}, "at least 1"),
        ({"seeds": [1, 1]}, "none twice"),
        ({"seeds": [-1]}, "at least 0"),
        ({"nois": 1}, "Did you mean 'noise'"),
        ({"noise": -1}, "noise must be"),
        ({"envs": "BCO-Ball-v0(record=True)"}, "no record of plays"),
        ({"jobs": 0}, "jobs must be"),
        ({"timeout": -1}, "timeout must be"),
        ({"executor": "dask"}, "get_executor"),
    ],
)
def test_mistakes_are_found_before_anything_is_written(tmp_path, mistake, message):
    with pytest.raises(InputError, match=message):
        evaluate(**{"agents": "center", "out": tmp_path / "out"} | SMALL | mistake)
    assert not (tmp_path / "out").exists()


def test_a_count_means_seeds_that_training_cannot_be_given():
    counted, listed = (
        evaluate("uniform", envs="BCO-Ball-v0", seeds=seeds, horizon=20, jobs=1) for seeds in (2, [0, 1])
    )
    assert counted.runs["seed"].tolist() == [10**10, 10**10 + 1] and listed.runs["seed"].tolist() == [0, 1]
    for run in (*counted.runs.itertuples(), *listed.runs.itertuples()):
        assert run.regret == pytest.approx(bco_gym.play("BCO-Ball-v0", "uniform", seed=run.seed, horizon=20).regret)
    assert counted.select(seeds=1).runs["seed"].tolist() == [10**10]
    with pytest.raises(InputError, match="They hold seeds 0 to 1; a count"):
        listed.select(seeds=1)


def test_the_largest_runs_are_played_first(tmp_path):
    envs = [f"BCO-Ball-v0(horizon={horizon})" for horizon in (10, 30, 20)]
    evaluate("center", envs=envs, seeds=1, jobs=1, out=tmp_path, progress=False)
    with closing(sqlite3.connect(tmp_path / "results.sqlite")) as database:
        played = database.execute("SELECT horizon FROM runs JOIN envs ON env = key ORDER BY runs.rowid").fetchall()
    assert played == [(30,), (20,), (10,)]


def test_only_the_packages_own_workers_outlast_an_evaluation_or_a_study(monkeypatch):
    started, start = [], pool.Worker.__init__
    monkeypatch.setattr(pool.Worker, "__init__", lambda self, *given: started.append(self) or start(self, *given))
    monkeypatch.setenv("ANOTHER", "variable")  # which no idle worker has
    for _ in range(2):
        evaluate("center", jobs=1, **SMALL)
    bco_gym.tune(Wander, space={"step": (0.1, 1.0)}, trials=3, envs="BCO-Ball-v0", horizon=50, jobs=1)
    assert [worker.is_alive for worker in started] == [True, False]
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.01)
    evaluate("center", jobs=1, **SMALL | {"seeds": 1})
    wait_until(lambda: not any(worker.is_alive for worker in started))


def test_a_forked_caller_leaves_the_idle_workers_to_its_parent():
    regrets = evaluate("uniform", jobs=1, **SMALL).runs.regret.tolist()
    workers = list(pool._idle)
    if (child := os.fork()) == 0:
        os._exit(len(pool._idle))
    assert os.waitpid(child, 0)[1] == 0 and workers[-1].is_alive
    assert evaluate("uniform", jobs=1, **SMALL).runs.regret.tolist() == regrets
