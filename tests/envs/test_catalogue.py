import copy
import json
import pickle
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from properties import check_constants_and_hints

from bco_gym import suite
from bco_gym.envs.catalogue import CATALOGUE
from bco_gym.envs.resolve import resolve_env
from bco_gym.losses.hindsight import Comparator
from bco_gym.losses.schedules.block import Draws, instance_key

SYNTHETIC = [env for env, entry in CATALOGUE.items() if entry.extra is None]
SCORED = suite("standard").envs
PINNED = Path(__file__).with_name("sequences.json")


@pytest.mark.parametrize("env_id", CATALOGUE)
def test_both_checkers_are_silent(env_id):
    from stable_baselines3.common.env_checker import check_env as sb3_check_env

    env = gym.make(env_id)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env, skip_render_check=env_id != "BCO-Polytope-v0", skip_close_check=True)
        sb3_check_env(env)
    assert env.action_space == gym.spaces.Box(-1, 1, (env.problem.domain.dim,), np.float32)
    assert gym.envs.registration.EnvSpec.from_json(env.spec.to_json()).id == env_id


def test_ppo_runs_on_the_environment_as_it_is():
    from stable_baselines3 import PPO

    model = PPO("MlpPolicy", gym.make("BCO-Polytope-v0", horizon=50), n_steps=128, n_epochs=1).learn(128)
    assert [episode["l"] for episode in model.ep_info_buffer] == [50, 50]


@pytest.mark.parametrize("env_id", CATALOGUE)
def test_copies_made_in_mid_episode_carry_on_alike(env_id):
    env = gym.make(env_id, horizon=12)
    env.reset(seed=1)
    actions = np.random.default_rng(0).uniform(-1, 1, (12, env.problem.domain.dim))
    for action in actions[:5]:
        env.step(action)
    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    for action in actions[5:]:
        step = env.step(action)
        assert all(data_equivalence(step, twin.step(action), exact=True) for twin in twins)
    assert step[2]


def probe_reactive(env_id, horizon=600):
    """The losses of plays that swing slowly and then settle, summed over stretches, and their optimum."""
    env, values, totals = gym.make(env_id, horizon=horizon), [], []
    phases = np.minimum(np.arange(horizon), 150 + np.arange(horizon) // 400 * 300)
    plays = np.sin(np.outer(phases, np.arange(1, env.unwrapped.problem.domain.dim + 1)) / 50 + 1)
    for seed in (0, 7):
        env.reset(seed=seed)
        steps = [env.step(x) for x in plays]
        values += np.reshape([-step[1] for step in steps], (6, -1)).mean(axis=1).tolist()
        totals.append(steps[-1][-1]["best_loss"] / horizon)
    return values, totals


def probe(env_id):
    """Losses at fixed points in the first, the last and some other rounds, for two seeds."""
    sequence = resolve_env(env_id).sequence
    if sequence.reactives:
        return probe_reactive(env_id)
    domain = sequence.domain
    points = np.array([domain.project(np.sin(k * np.arange(1.0, domain.dim + 1))) for k in (1, 2)])
    rounds = np.linspace(0, sequence.horizon - 1, 7).astype(int)
    keys = [instance_key(seed) for seed in (0, 7)]
    drawn = [(resolve_env(env_id).instance(key).sequence, Draws([key], sequence.horizon)) for key in keys]
    totals = [Comparator(own, draws, points=1).solve().best_losses[-1] / own.horizon for own, draws in drawn]
    return [float(own.values(draws, int(t), points).sum()) for own, draws in drawn for t in rounds], totals


@pytest.mark.parametrize("env_id", CATALOGUE)
def test_an_id_keeps_its_loss_sequences(env_id):
    """If this fails, give the changed environment a new version. Pin a new id with `probe`."""
    (values, optima), (pinned_values, pinned_optima) = probe(env_id), json.loads(PINNED.read_text())[env_id]
    assert values == pytest.approx(pinned_values, abs=1e-12, rel=0)
    assert optima == pytest.approx(pinned_optima, abs=1e-6, rel=0)


def test_released_ids_keep_their_fingerprints():
    """Stored runs are recognised by them. They cover the modules, names and attributes of families and schedules."""
    pinned = json.loads(PINNED.with_name("fingerprints.json").read_text())
    assert {env: resolve_env(env).fingerprint() for env in pinned} == pinned


@pytest.mark.parametrize("env_id", SYNTHETIC)
def test_losses_are_convex_and_constants_are_valid_and_tight(env_id):
    env = gym.make(env_id, horizon=120, reveal_curvature=True)
    seen, problem = check_constants_and_hints(env, seeds=8, rounds=6), env.problem
    assert problem.bound <= min(1 + 1e-12, 1.7 * seen["bound"])
    assert seen["range"] >= (1.1 if env_id in SCORED else 0.8)
    assert problem.lipschitz <= 2.5 * seen["lipschitz"]
    assert problem.smoothness in (0, np.inf) or problem.smoothness <= 4 * seen["smoothness"]
    assert problem.domain.dim >= 20 or seen["flattest"] <= 2 * problem.strong_convexity + 0.01  # chords miss it there
    # A hint does not give away an adversary's choice, and adds up the bounds of Softplus's six terms.
    assert problem.reactive or (seen["hint_slack"] <= (5 if "Softplus" in env_id else 2)).all()


@pytest.mark.parametrize("env_id", SYNTHETIC)
@pytest.mark.parametrize("size", [2, 3, 23])
def test_other_sizes_stay_in_the_cube_and_in_range(env_id, size):
    keyword = "dim" if "dim" in CATALOGUE[env_id].arguments else "size"
    env = gym.make(env_id, horizon=4, reveal_curvature=True, **{keyword: min(size, 6) if keyword == "size" else size})
    assert check_constants_and_hints(env, seeds=1, rounds=4)["bound"] - 1e-12 <= env.problem.bound <= 1
    assert max(-env.problem.domain.low.min(), env.problem.domain.high.max()) <= 1 + 1e-12
