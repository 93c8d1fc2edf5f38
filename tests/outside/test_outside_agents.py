import functools
import gc
import os
import pickle
import random
import subprocess
import sys
import tempfile
import threading
import traceback

import numpy as np
import pytest
import stable_baselines3 as sb3
import torch

from bco_agents.outside.action_map import ActionMap
from bco_agents.outside.sb3 import DQN, SB3Agent
from bco_gym import InputError, Problem, Unsupported, domains, make_agent, play

RL = ["ppo", "a2c", "sac", "td3"]
OUTSIDE = ["cma-es", "tbpsa", "spsa", "ngopt", *RL]
BALL = Problem(domains.Ball(3), horizon=303)
DOMAINS = {
    "interval": lambda: domains.Box([2.0], [5.0]),
    "simplex": lambda: domains.Simplex(4),
    "thin and far": lambda: domains.Polytope([[1, 1], [-1, -1], [1, -1], [-1, 1]], [200.001, -200, 1, 1]),
    "m-sets": lambda: domains.MSets(5, 2),
    "finite": lambda: domains.Finite([[0, 0, 1], [1, 0, 1], [0, 3, 1]]),
}


def drive(agent, rounds, loss=lambda x: float(x[0])):
    plays = []
    for _ in range(rounds):
        plays.append(agent.act())
        agent.observe(loss(plays[-1]))
    return np.array(plays)


def surroundings():
    states = random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()
    return pickle.dumps(states), torch.get_num_threads()


@pytest.mark.parametrize("name", DOMAINS)
def test_the_cube_of_actions_just_covers_the_domain(name):
    domain, rng = DOMAINS[name](), np.random.default_rng(0)
    actions = ActionMap(domain)
    vertices = np.array([domain.minimize_linear(rng.normal(size=domain.dim)) for _ in range(40)])
    assert np.abs(actions.action(vertices)).max() == pytest.approx(1, abs=1e-3)
    np.testing.assert_allclose([actions.point(u) for u in actions.action(vertices)], vertices, atol=1e-6)
    assert all(domain.contains(actions.point(u)) for u in 3 * rng.normal(size=(50, actions.dim)))


@pytest.mark.parametrize("name", OUTSIDE)
@pytest.mark.parametrize("horizon", [1, 103])
def test_a_run_has_its_rounds_repeats_and_leaves_no_trace(name, horizon, tmp_path, monkeypatch):
    run = functools.partial(play, "BCO-Polytope-v0", name, horizon=horizon)
    first = run(seed=1)  # libraries set themselves up on first use
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    random.random(), np.random.normal(), torch.rand(1)
    before, threads = surroundings(), set(threading.enumerate())
    assert run(seed=1).total_loss == first.total_loss
    assert (first.curve.rounds[-1], first.projected_rounds) == (horizon, 0)
    assert surroundings() == before
    assert set(threading.enumerate()) <= threads
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", OUTSIDE)
def test_each_learns_on_the_ball(name):
    assert play("BCO-Ball-v0(dim=2)", name, seed=10**6, horizon=1500 if name == "td3" else 600).relative_regret < 0.6


@pytest.mark.parametrize("name", ["cma-es", "tbpsa", "ppo", "td3"])
@pytest.mark.parametrize("domain", DOMAINS)
def test_they_play_every_kind_of_domain_without_a_horizon(name, domain):
    domain = DOMAINS[domain]()
    assert all(map(domain.contains, drive(make_agent(name, Problem(domain), seed=0), 110)))


@pytest.mark.parametrize("name", ["ppo", "sac", "nevergrad(optimizer='CMA')"])
def test_live_agents_disturb_neither_each_other_nor_the_caller(name):
    alone = drive(make_agent(name, BALL, seed=0), 40)
    same, other = make_agent(name, BALL, seed=0), make_agent(name, BALL, seed=1)
    before = surroundings()
    together = np.array([(drive(same, 1)[0], drive(other, 1)[0]) for _ in range(40)])
    assert surroundings() == before
    np.testing.assert_array_equal(together[:, 0], alone)
    assert (together[:, 1] != alone).any()


@pytest.mark.parametrize("name", ["cma-es", "spsa", "ppo", "td3"])
def test_the_losses_units_do_not_matter(name):
    plain = drive(make_agent(name, BALL, seed=0), 60)
    tiny = drive(make_agent(name, BALL, seed=0), 60, lambda x: 1e-9 * (x[0] + 5))
    np.testing.assert_allclose(tiny, plain, atol=1e-3)


@pytest.mark.parametrize("name", ["spsa(radius=1.5)", "tbpsa(sigma=1.5)", "ngopt"])  # the first play overshoots
@pytest.mark.parametrize("scale", [1e-90, 1e-200, 1e90])
def test_nevergrad_plays_alike_on_losses_of_any_size(name, scale):
    def plays(size):
        problem = Problem(domains.Ball(3), horizon=60, bound=size)
        return drive(make_agent(name, problem, seed=0), 60, lambda x: size * x[0])

    np.testing.assert_allclose(plays(scale), plays(1.0), atol=1e-6)


@pytest.mark.parametrize("loss", [lambda x: 1e-90 * x[0], lambda x: 5 + 1e-9 * x[0]])
def test_spsa_learns_from_tiny_differences_with_no_bound_given(loss):
    agent = make_agent("spsa(radius=1.2)", Problem(domains.Ball(3), horizon=600), seed=0)
    assert drive(agent, 600, loss)[-100:, 0].mean() < -0.3


@pytest.mark.parametrize("noisy", [True, False])
def test_ngopt_learns_in_one_dimension_and_leaves_the_others_as_they_were(noisy):
    def plays(dim):
        agent = make_agent("ngopt", Problem(domains.Ball(dim), horizon=60), seed=0, noisy=noisy)
        return drive(agent, 60, lambda x: float(np.sum((x - 0.5) ** 2)))

    before = plays(2)
    assert np.abs(plays(1) - 0.5).min() < 0.05
    np.testing.assert_array_equal(plays(2), before)


def test_the_first_agent_of_a_process_leaves_the_global_streams_alone():
    code = """
import pickle, random, numpy as np, bco_gym
states = lambda: pickle.dumps((random.getstate(), np.random.get_state()))
before = states()
for name in ("tbpsa", "cma-es", "ngopt"):
    agent = bco_gym.make_agent(name, bco_gym.Problem(bco_gym.domains.Ball(5), horizon=20), seed=0)
    for _ in range(20):
        agent.observe(agent.act()[0])
    assert states() == before, name
"""
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})


@pytest.mark.parametrize("name", ["ppo", "sac"])
def test_a_schedule_runs_its_course_over_the_horizon_and_then_rests(name):
    remaining = []
    problem = Problem(domains.Ball(2), horizon=40)
    drive(make_agent(name, problem, seed=0, batch=4, learning_rate=lambda left: remaining.append(left) or 0.01), 48)
    assert sorted(set(remaining))[:7] == pytest.approx(np.arange(7) / 10) and remaining == sorted(remaining)[::-1]


@pytest.mark.parametrize("name", RL)
def test_a_batch_may_be_one_play(name):
    plays = drive(make_agent(name, BALL, seed=0, batch=1), 30)
    assert all(map(BALL.domain.contains, plays))


def test_dqn_learns_the_best_arm_and_declines_a_convex_set():
    plays = drive(make_agent(DQN, Problem(domains.Arms(5), horizon=600), seed=0), 600, lambda x: -float(x[3]))
    assert plays[-200:, 3].mean() > 0.7
    with pytest.raises(Unsupported, match="finite set"):
        make_agent(DQN, BALL)


@pytest.mark.parametrize("options", [{}, {"lr_adapt": True}, {"restarts": True}])
def test_cma_es_converges_and_then_follows_a_move(options):
    agent = make_agent("cma-es", Problem(domains.Box([-1, -1], [1, 1])), seed=0, **options)
    for target in ([0.3, -0.2], [3.0, 3.0], [-0.5, 0.1]):
        plays = drive(agent, 1500, lambda x, target=target: float(np.sum((x - target) ** 2)))
        assert np.abs(plays - np.clip(target, -1, 1)).max(axis=1).min() < 1e-3


def test_cma_es_resumes_from_a_pickle():
    agent = make_agent("cma-es", BALL, seed=0)
    drive(agent, 31)
    restored = pickle.loads(pickle.dumps(agent))
    np.testing.assert_allclose(drive(restored, 50), drive(agent, 50), atol=1e-9)


def test_another_algorithm_plugs_in_with_one_line():
    ddpg = functools.partial(SB3Agent, algorithm=sb3.DDPG)
    assert drive(make_agent(ddpg, BALL, seed=0), 600)[-100:, 0].mean() < -0.3


def test_an_error_in_training_surfaces_with_its_traceback_and_nothing_hangs():
    class Faulty(sb3.A2C):
        def train(self):
            raise ZeroDivisionError

    agent = make_agent(SB3Agent, BALL, algorithm=Faulty, batch=4)
    with pytest.raises(ZeroDivisionError) as raised:
        drive(agent, 4)
    assert traceback.extract_tb(raised.tb)[-1].name == "train"
    agent.close()


def test_a_nevergrad_optimiser_that_owns_its_loop_leaves_no_thread():
    before = set(threading.enumerate())
    assert play("BCO-Ball-v0", "nevergrad(optimizer='Powell')", horizon=30).projected_rounds == 0
    for thread in set(threading.enumerate()) - before:
        thread.join(timeout=30)
        assert not thread.is_alive()


def test_torch_trains_on_one_thread_whatever_the_caller_uses():
    seen, original = [], torch.get_num_threads()

    class Watched(sb3.A2C):
        def train(self):
            seen.append(torch.get_num_threads())

    torch.set_num_threads(2)
    try:
        drive(make_agent(SB3Agent, BALL, algorithm=Watched, batch=4), 8)
        assert (seen, torch.get_num_threads()) == ([1, 1], 2)
    finally:
        torch.set_num_threads(original)


def test_an_abandoned_agent_takes_its_thread_with_it():
    before = set(threading.enumerate())
    agent = make_agent("ppo", BALL)
    (thread,) = set(threading.enumerate()) - before
    del agent
    gc.collect()
    assert not thread.is_alive()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("cma-es(population=1)", "at least 4"),
        ("cma-es(sigma=0)", "positive"),
        ("nevergrad(optimizer='TwoPointDE')", "Did you mean 'TwoPointsDE'"),
        ("ppo(learnin_rate=0.1)", "Did you mean 'learning_rate'"),
        ("ppo(algorithm='DDPG')", "class such as DDPG"),
    ],
)
def test_mistakes_are_explained(spec, message):
    with pytest.raises(InputError, match=message):
        make_agent(spec, BALL)
