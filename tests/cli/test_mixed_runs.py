import sys

import gymnasium as gym
import pytest
from sample_agents import constant
from typer.testing import CliRunner

from bco_gym import Results, evaluate, rates
from bco_gym.cli import app


def run(words):
    result = CliRunner().invoke(app, ["run", "--seeds", "1", "--horizon", "20", "--jobs", "1", *words.split()])
    assert result.exit_code == 0, result.output
    return result.output


def test_an_agent_that_declines_the_first_track_is_still_plotted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("--agent exp3 --env BCO-Ball-v0 --env BCO-Arms-v0")
    assert (tmp_path / "results" / "regret.png").exists()


def test_an_id_registered_in_a_file_or_a_module_that_also_holds_the_agent(tmp_path, monkeypatch, capfd, recwarn):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "my_games.py").write_text(
        "from bco_gym import domains, losses, make_agent, register\n"
        "register('Slope-v0', lambda: (domains.Ball(2), losses.Linear(losses.Constant([1, 0]))))\n"
        "def still(problem, rng): return make_agent('center', problem)"
    )
    run("--agent my_games.py:still --env my_games:Slope-v0 --env my_games.py:Slope-v0(noise=1)")
    del gym.registry["Slope-v0"]
    assert Results.load("results").runs.regret.tolist() == pytest.approx([20, 20])
    assert "Overriding" not in capfd.readouterr().err + "".join(str(each.message) for each in recwarn)


def test_the_projected_share_counts_every_query():
    results = evaluate([constant(1.0)], envs="BCO-Ball-v0(queries=2)", seeds=1, horizon=5, jobs=1)
    assert results.leaderboard(queries=2)["projected"].item() == 1


def test_rates_keeps_two_agents_of_one_name_apart():
    assert len(rates([constant(0.0), constant(0.1)], horizons=[10, 20], seeds=1, jobs=1).table) == 2
