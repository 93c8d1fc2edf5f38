import sys

import gymnasium as gym
from sample_agents import constant
from typer.testing import CliRunner

from bco_gym import evaluate, rates
from bco_gym.cli import app


def run(words):
    result = CliRunner().invoke(app, ["run", "--seeds", "1", "--horizon", "20", "--jobs", "1", *words.split()])
    assert result.exit_code == 0, result.output
    return result.output


def test_an_agent_that_declines_the_first_track_is_still_plotted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("--agent exp3 --env BCO-Ball-v0 --env BCO-Arms-v0")
    assert (tmp_path / "results" / "regret.png").exists()


def test_an_id_registered_in_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "my_games.py").write_text(
        "from bco_gym import domains, losses, register\n"
        "register('Slope-v0', lambda: (domains.Ball(2), losses.Linear(losses.Constant([1, 0]))))"
    )
    assert "1.000" in run("--agent center --env my_games:Slope-v0")
    del gym.registry["Slope-v0"]


def test_the_projected_share_counts_every_query():
    results = evaluate([constant(1.0)], envs="BCO-Ball-v0(queries=2)", seeds=1, horizon=5, jobs=1)
    assert results.leaderboard(queries=2)["projected"].item() == 1


def test_rates_keeps_two_agents_of_one_name_apart():
    assert len(rates([constant(0.0), constant(0.1)], horizons=[10, 20], seeds=1, jobs=1).table) == 2
