import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from bco_gym import InputError
from bco_gym.envs import vector
from bco_gym.envs.catalogue import CATALOGUE

PROTOCOLS = [
    {},
    {"queries": 2, "reveal_curvature": True},
    {"noise": 0.5, "pieces": 3},
    {"noise": 2, "tails": 1.5, "delay": 3, "queries": 2},
    {"delay": 50},
    {"delay": 1, "jitter": 4, "noise": 1, "reveal_gradient": True},
    {"memory": 3, "switching_cost": 0.5, "queries": 2},
    {"max_episode_steps": 5, "delay": 2},
    {"max_episode_steps": 19},
    {"record": True, "noise": 1, "queries": 2},
]


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = [ours[key] for key in theirs], list(theirs.values())
    if isinstance(theirs, list | tuple) or getattr(theirs, "dtype", None) == np.dtype(object):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif theirs is None or type(theirs) in (int, float):
        assert ours == theirs
    else:
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        if ours.tobytes() != theirs.tobytes():
            np.testing.assert_allclose(ours.astype(float), theirs.astype(float), rtol=1e-12, atol=1e-12)


def compare(env_id, mode, steps, **keywords):
    ours = gym.make_vec(env_id, 3, autoreset_mode=mode, **keywords)
    theirs = gym.make_vec(env_id, 3, "sync", vector_kwargs={"autoreset_mode": mode}, **keywords)
    in_turn = theirs.envs[0].unwrapped.problem.reactive or theirs.envs[0].unwrapped.builder is not None
    assert isinstance(ours, vector.BCOVectorEnv) != in_turn
    assert ours.metadata["autoreset_mode"] is mode
    assert_same(ours.reset(seed=5), theirs.reset(seed=5))
    ours.action_space.seed(0)
    for t in range(steps):
        actions = ours.action_space.sample()
        step = ours.step(actions)
        assert_same(step, theirs.step(actions))
        mask = np.array([False, True, t == 9]) if t in (2, 9) else np.zeros(3, bool)
        mask |= (step[2] | step[3]) & (mode is AutoresetMode.DISABLED)
        if mask.any():
            seeds, options = [None, 99 if t == 2 else None, None], {"reset_mask": mask}
            expected = theirs.reset(seed=seeds, options=dict(options))
            assert_same(ours.reset(seed=seeds, options=options), expected)
            assert "reset_mask" in options or isinstance(ours, SyncVectorEnv)  # which takes it out


@pytest.mark.parametrize("env_id", CATALOGUE)
def test_every_id_matches_its_single_form(env_id):
    compare(env_id, AutoresetMode.NEXT_STEP, steps=11, horizon=7)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("env_id", ["BCO-Simplex-v0", "BCO-Polytope-v0"])
@pytest.mark.parametrize("protocol", PROTOCOLS, ids=str)
def test_autoreset_modes_across_blocks(env_id, mode, protocol, monkeypatch):
    monkeypatch.setattr(vector, "_BLOCK_NUMBERS", 1)
    compare(env_id, mode, steps=50, horizon=19, **protocol)


def test_errors_play_no_copy():
    envs = gym.make_vec("BCO-Ball-v0", 2, horizon=1, autoreset_mode="Disabled")
    with pytest.raises(ResetNeeded):
        envs.step(np.zeros((2, 5)))
    with pytest.raises(InputError, match="3 seeds for 2"):
        envs.reset(seed=[1, 2, 3])
    envs.reset(seed=0)
    with pytest.raises(InputError, match=r"action\[1, 0\] is nan"):
        envs.step([[0] * 5, [np.nan] * 5])
    assert envs.step(np.zeros((2, 5)))[2].all()
    with pytest.raises(ResetNeeded, match=r"\[0, 1\]"):
        envs.step(np.zeros((2, 5)))


@pytest.mark.parametrize("env_id", ["BCO-Arms-v0", "BCO-Hypercube-v0"])
def test_discrete_actions_match_the_single_form(env_id):
    compare(env_id, AutoresetMode.NEXT_STEP, steps=11, horizon=7, discrete=True)


def test_copies_that_need_python_are_stepped_in_turn():
    envs = gym.make_vec("BCO-Ball-v0", 2, horizon=2, dim=2, record=True, render_mode="rgb_array_list")
    envs.reset(seed=0)
    infos = [envs.step(np.full((2, 2), x))[4] for x in (0.25, -0.5)]
    assert infos[-1]["points"].tolist() == [[[0.25, 0.25], [-0.5, -0.5]]] * 2
    assert [len(frames) for frames in envs.render()] == [3, 3]


def test_records_outlast_scoring_and_share_one_limit():
    envs = gym.make_vec("BCO-Ball-v0", 2, horizon=2, dim=2, record=True)
    envs.scored = False
    envs.reset(seed=0)
    info = [envs.step(np.full((2, 2), x))[4] for x in (0.25, -0.5)][-1]
    assert info["points"].tolist() == [[[0.25, 0.25], [-0.5, -0.5]]] * 2 and "regret" not in info
    with pytest.raises(InputError, match=r"A record of 10,000 copies would take 5\.6 GB"):
        gym.make_vec("BCO-Ball-v0", 10_000, record=True)


def test_no_two_environments_share_their_metadata():
    """Gymnasium 1.2.0 writes a vector environment's autoreset mode into its first copy's."""
    first, second = (gym.make("BCO-Ball-v0", horizon=3) for _ in range(2))
    first.metadata["autoreset_mode"] = AutoresetMode.SAME_STEP
    assert "autoreset_mode" not in second.metadata | type(second.unwrapped).metadata
