"""A set in a user's file, through each way of playing and of showing a run."""

import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from own_domains import HalfDisc, Spectraplex, half_disc
from typer.testing import CliRunner

import bco_gym
from bco_gym import BCOEnv, domains, losses, play
from bco_gym.cli import app

GAME = """
import numpy as np
from bco_gym import domains, losses, register

class Slab(domains.Domain):
    center = np.zeros(2)
    def project(self, x):
        return np.clip(x, [-1, -{height}], [1, {height}])
    def minimize_linear(self, cost):
        return np.where(cost > 0, -1, 1) * [1, {height}]

register("Slab-v0", lambda: (Slab(), losses.Linear(losses.Constant([0.0, 1.0]))))
"""


@pytest.fixture(scope="module")
def name():
    bco_gym.register("HalfDisc-v0", half_disc)
    yield "HalfDisc-v0"
    del gym.registry["HalfDisc-v0"]


@pytest.mark.filterwarnings("ignore:.*(normalized|infinity)")
def test_gymnasium_and_the_vector_form_project_an_action_alike(name):
    env, copies = gym.make(name), gym.make_vec(name, 2)
    check_env(env.unwrapped, skip_render_check=True)
    assert (env.action_space.low.tolist(), env.action_space.high.tolist()) == ([-1, 0], [1, 1])
    rewards = []
    for action in ([1.0, 1.0], [0.5**0.5] * 2):
        env.reset(seed=3)
        rewards.append(env.step(np.array(action))[1])
    copies.reset(seed=3)
    assert [rewards[1], copies.step(np.ones((2, 2)))[1][0]] == pytest.approx([rewards[0]] * 2)


def test_evaluate_gives_the_number_that_play_gives_and_says_who_declined(name, tmp_path):
    results = bco_gym.evaluate(["fkm", "scrible"], envs=name, seeds=[4], jobs=1, out=tmp_path)
    regrets = results.runs.set_index("agent").regret
    assert regrets["fkm"] == play(name, "fkm", seed=4).regret
    assert "needs a barrier" in str(results.runs.set_index("agent").reason["scrible"])
    assert "needs a barrier" in results.render("html")


def test_the_command_line_plays_again_when_the_set_is_edited(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for height in (1, 0.25):
        (tmp_path / "slab.py").write_text(GAME.format(height=height))
        words = "run --agent center --env slab:Slab-v0 --seeds 1 --horizon 20 --jobs 1"
        result = CliRunner().invoke(app, words.split())
        del sys.modules["slab"], gym.registry["Slab-v0"]
        assert result.exit_code == 0, result.output
        assert bco_gym.Results.load("results").runs.regret.tolist() == pytest.approx([20 * height])


@pytest.mark.parametrize("domain", [HalfDisc(), Spectraplex(2), domains.L1Ball(3), domains.NuclearBall(2, 2)], ids=repr)
def test_frames_and_pictures_are_drawn(domain, tmp_path):
    env = BCOEnv(domain, losses.Quadratic(losses.Constant(np.ones(domain.dim))), horizon=30, render_mode="rgb_array")
    env.reset(seed=0)
    before = env.render().copy()
    env.step(domain.minimize_linear(-np.ones(domain.dim)))
    assert (env.render() != before).any()
    play(env, "fkm", record=True).plot().savefig(tmp_path / "run.png", dpi=60)
    assert (tmp_path / "run.png").stat().st_size > 10_000
