import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from evaluation.synthetic import altered, change, make_records

from bco_gym import Results
from bco_gym.running.suites import Suite
from bco_gym.storing import reference
from bco_gym.storing.records import pack_curve, unpack_curve
from bco_gym.studies import freshness


@pytest.fixture
def scratch_file(tmp_path, monkeypatch):
    monkeypatch.setattr(reference, "FILE", tmp_path / "reference.json.xz")


needs_shipped = pytest.mark.skipif(not reference.FILE.exists(), reason="run `bco-gym reference` first")


@needs_shipped
def test_shipped_results_are_up_to_date():
    assert freshness.stale_environments() + freshness.stale_agents(jobs=1) == []
    assert reference.FILE.stat().st_size < 3_500_000


@needs_shipped
def test_shipped_results_load_no_agent():
    code = "import sys, bco_gym; bco_gym.Results.reference().select(envs=['BCO-Ball-v0']).show(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "nevergrad", "bco_agents"} & set(loaded)


def test_update_keeps_other_agents_and_staleness_is_noticed(scratch_file, tmp_path):
    update = {"out": tmp_path, "jobs": 1, "suite": Suite("tiny", "", ("BCO-Ball-v0",), 2, 100)}
    assert freshness.update(["center"], **update) == []
    (failure,) = freshness.update(["uniform", "sample_agents:faulty(fault='raises')"], **update)
    assert "on purpose" in failure
    assert Results.reference().runs.agent.tolist() == ["center", "center", "uniform", "uniform"]
    assert freshness.stale_environments() == []

    records, probes = reference.read()
    probes["uniform"]["BCO-Ball-v0"] += 1
    runs = [altered(run, best_loss=run.figure("best_loss") + 0.01) for run in records.runs[:-1]]
    reference.write(replace(records, runs=runs), probes)
    assert freshness.stale_environments() == ["BCO-Ball-v0: its losses have changed."]
    probes["BCO-Ball-v0 T=100"]["lipschitz"] *= 2
    reference.write(replace(records, runs=runs), probes)
    assert freshness.stale_environments() == ["BCO-Ball-v0: its constants have changed."]
    replayed, missing = freshness.stale_agents(jobs=1)
    assert replayed.startswith("uniform: regret on a short run of BCO-Ball-v0")
    assert missing == "uniform: 1 runs are missing."


def test_the_file_keeps_several_suites_but_no_runs_of_an_agent_that_has_changed(scratch_file, tmp_path):
    def update(env):
        freshness.update(["center", "uniform"], out=tmp_path, jobs=1, suite=Suite("tiny", "", (env,), 1, 100))
        return sorted(Results.reference().runs[["env", "agent"]].itertuples(index=False, name=None))

    update("BCO-Ball-v0")
    records, probes = reference.read()
    probes["uniform"]["BCO-Ball-v0"] += 1
    reference.write(records, probes)
    assert update("BCO-Arms-v0") == [("BCO-Arms-v0", "center"), ("BCO-Arms-v0", "uniform"), ("BCO-Ball-v0", "center")]


def test_shipped_curves_are_true_to_a_thousandth(scratch_file):
    regrets = np.random.default_rng(0).normal(size=100).cumsum() * np.geomspace(1, 1e6, 100)
    records = change(make_records({"a": [[0.5]]}), "a", dynamic_curve=pack_curve([range(100), regrets]))
    reference.write(records, {})
    (run,) = reference.read()[0].runs
    assert run.figures == records.runs[0].figures
    assert unpack_curve(run.curves["dynamic_curve"]) == pytest.approx(np.array([range(100), regrets]), rel=1.01e-3)


def test_shipped_agents_join_only_tracks_that_they_cover(scratch_file):
    reference.write(make_records({"shipped": [[0.2, 0.4, 0.9]]}), {})

    def board(figures, **settings):
        return Results(make_records({"mine": figures}, **settings)).with_reference().leaderboard()

    joined = board([[0.5, 0.5]])
    assert joined.score.to_dict() == pytest.approx({"shipped": 0.3, "mine": 0.5})
    assert joined.reference.tolist() == [True, False]
    assert list(board([[0.5] * 4]).index) == ["mine"]
    assert list(board([[0.5], [0.5]]).index) == ["mine"]
    assert list(board([[0.5], [0.5]], tracks=["linear", "combinatorial"]).index) == ["shipped", "mine"]


@pytest.mark.parametrize("key", ["e0", "as rounded elsewhere"])
@pytest.mark.parametrize(("best_loss", "joins"), [(1e-9, True), (1.0, False)])
def test_the_losses_decide_whether_an_environment_is_the_same(scratch_file, key, best_loss, joins):
    shipped = change(make_records({"shipped": [[0.2]]}), "shipped", best_loss=best_loss)
    envs, runs = [shipped.envs[0]._replace(key=key)], [shipped.runs[0]._replace(env=key)]
    reference.write(replace(shipped, envs=envs, runs=runs), {})
    board = Results(make_records({"mine": [[0.5]]})).with_reference().leaderboard()
    assert ("shipped" in board.index) == joins


@pytest.mark.parametrize(("builtin", "shown"), [(True, ["a"]), (False, ["a (reference)", "a"])])
def test_only_a_built_in_agent_displaces_its_shipped_runs(scratch_file, builtin, shown):
    reference.write(make_records({"a": [[0.2]]}), {})
    own = make_records({"a": [[0.5]]})
    own.agents[0] = own.agents[0]._replace(builtin=builtin)
    assert list(Results(own).with_reference().with_reference().leaderboard().index) == shown
