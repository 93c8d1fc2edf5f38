"""A stored run is reused only if it still plays as it did, and different things keep their own runs."""

import functools
import importlib
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from evaluation.test_isolation import LINE, QUIET, write
from pandas.testing import assert_frame_equal
from sample_parts import READERS, Reader, loss_from_a_file

from bco_gym import BCOEnv, Results, domains, evaluate, losses
from bco_gym.running import pool, reuse
from bco_gym.storing.merge import merge_folders

pytestmark = pytest.mark.usefixtures("folder")


def test_a_change_to_anything_that_a_run_reads_plays_all_its_runs_again(monkeypatch, capsys):
    def set_everything(point):
        Path(f"runs/{point}.ckpt").write_text(str(point))
        Path("latest").unlink(missing_ok=True)
        Path("latest").symlink_to(f"runs/{point}.ckpt")
        database.execute("UPDATE settings SET point = ?", [point])  # which stays in the log while it is open
        Path("point.dat").write_text(str(point))
        monkeypatch.setenv("POINT", str(point))

    def again(**settings):
        agents = [functools.partial(Reader, source=source) for source in READERS if source != "chance"]
        return evaluate(agents, envs=LINE, seeds=3, out="out", **QUIET | settings).runs

    Path("runs").mkdir()
    with closing(sqlite3.connect("settings.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE settings AS SELECT 0.0 AS point")
        set_everything(0.1)
        first = again()
        set_everything(0.2)
        assert_frame_equal(again(reuse=True), first)  # down to the timings
        second = again()
        assert (first.total_loss.tolist(), second.total_loss.tolist()) == ([0.1] * 18, ([0.2] * 5 + [0.1]) * 3)
        assert (first.seconds == second.seconds).tolist() == ([False] * 5 + [True]) * 3
        assert Path("runs/log.txt").read_text() == "x" * 6  # the run that was a check is kept
        said = capsys.readouterr().err
        assert said.count("has changed") == 5 and "on line with seed 10000000000 was 1.1 and is now 1.2" in said
        assert Results.load("out").runs.total_loss.sum() == pytest.approx(second.total_loss.sum())
        assert len(Results.load("out", history=True).runs) == 33

        Path("runs/0.2.ckpt").unlink()
        set_everything(0.1)
        assert_frame_equal(again(), first)


def test_an_agent_is_checked_on_what_it_played_before_and_afresh_is_a_new_version():
    def run(env, **settings):
        agents = [functools.partial(Reader, source=source) for source in ("nothing", "chance")]
        evaluate(agents, envs=env, seeds=1, horizon=1, out="out", **QUIET | settings)
        return Results.load("out").runs.groupby("agent").size().to_dict()

    run("BCO-Ball-v0(dim=2)")
    assert run(LINE) == {"Reader(source='nothing')": 2, "Reader(source='chance')": 1}
    assert set(run(LINE, reuse=False).values()) == {1}
    assert len(Results.load("out", history=True).runs) == 6


class Scaled:
    def __init__(self, function, scale):
        functools.update_wrapper(self, function)
        self.scale = scale

    def __call__(self, t, x):
        return self.scale * self.__wrapped__(t, x)


def test_what_wraps_a_function_is_part_of_the_key():
    one, ten = (BCOEnv(domains.Ball(1), losses.Function(Scaled(lambda t, x: x[0], by), 1)) for by in (1, 10))
    assert one.fingerprint() != ten.fingerprint()


SCHEDULES = """
import numpy as np
from bco_gym import losses

class Level(losses.Constant):
    def values(self, block):
        return self.column * {level}

class Adversary:
    def __init__(self, rng):
        self.value = np.loadtxt("strength.txt", ndmin=1)
    def choose(self):
        return self.value
    def see(self, x):
        pass
"""


def test_edited_losses_are_played_again_and_supersede_the_old(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for level in (0.1, 0.9):
        Path("own_schedules.py").write_text(SCHEDULES.format(level=level))
        Path("strength.txt").write_text(str(level))
        own = importlib.reload(importlib.import_module("own_schedules"))
        games = {"data": [[level]] * 10, "level": own.Level([1.0]), "foe": losses.Reactive(own.Adversary, 1, 1)}
        envs = [BCOEnv(domains.Ball(1), losses.Linear(each), name=name) for name, each in games.items()]
        evaluate("center", envs=envs, seeds=1, horizon=10, out="out", **QUIET)
        regrets = Results.load("out").runs.set_index("env").regret.to_dict()
        assert regrets == pytest.approx(dict.fromkeys(games, 10 * level))


def test_losses_that_have_changed_unseen_do_not_rank_a_new_agent_with_the_old_runs():
    env = BCOEnv(domains.Ball(1), losses.Function(loss_from_a_file, 1), name="own")
    for slope, agent in ((1, "uniform"), (2, "center")):
        Path("slope").write_text(str(slope))
        evaluate(agent, envs=env, seeds=1, out="out", **QUIET)
    runs = Results.load("out").runs
    assert runs.agent.tolist() == ["center"] and runs.regret[0] == pytest.approx(2)


def test_the_packages_own_runs_are_reused_unplayed_until_it_or_their_library_changes(tmp_path, monkeypatch):
    def keys():
        records = evaluate(["center", "cma-es"], envs=LINE, seeds=1, out="out", **QUIET).records
        return np.array([agent.key for agent in records.agents])

    first = keys()
    pool.retire()
    monkeypatch.setattr(sys, "executable", "no worker can start")
    copy = shutil.copytree(reuse.PACKAGE, tmp_path / "copy", ignore=shutil.ignore_patterns("*.pyc", "*.xz"))
    monkeypatch.setattr(reuse, "PACKAGE", copy)
    assert (keys() == first).all() and set(Results.load("out").runs.status) == {"ok"}
    installed = reuse.version
    monkeypatch.setattr(reuse, "version", lambda name: "99" if name == "cmaes" else installed(name))
    assert (keys() == first).tolist() == [True, False]
    (copy / "losses/hindsight.py").write_text("fixed = True")
    assert (keys() != first).all()


def test_different_things_keep_their_own_runs_and_merge(tmp_path):
    for person, point in (("alice", 0.1), ("bob", 0.2)):
        agent = write(tmp_path / person / "agent.py", "import utils; return [utils.POINT]")
        (tmp_path / person / "utils.py").write_text(f"POINT = {point}")
        unnamed = BCOEnv(domains.Ball(1), losses.Linear([[point]]))
        evaluate([agent, "center"], envs=[LINE, unnamed], seeds=1, out="out", **QUIET)
        if person == "alice":
            shutil.copytree("out", "early")
    runs = Results.load("out").runs
    assert set(runs.agent) == {"alice/agent.py:Agent", "bob/agent.py:Agent", "center"}
    assert (len(runs), runs.env.nunique()) == (7, 3)

    shutil.copytree("bob", "carol")  # the same agent at another path, on one seed more
    evaluate("carol/agent.py:Agent", envs=LINE, seeds=2, out="theirs", **QUIET)
    assert merge_folders([Path("early"), Path("theirs"), Path("out")], Path("all")) == 8
    assert Results.load("all").runs.agent.nunique() == 3

    Path("bob").rename("moved")
    moved = evaluate("moved/agent.py:Agent", envs=LINE, seeds=1, out="out", reuse=True, **QUIET).runs
    assert moved.seconds[0] in runs.seconds.tolist()
    assert set(Results.load("out").runs.agent) == {"alice/agent.py:Agent", "moved/agent.py:Agent", "center"}
